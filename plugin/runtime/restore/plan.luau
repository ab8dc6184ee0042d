--!strict
-- What an undo or a redo has worked out so far, and its conflicts.

local Pace = require("../pace")
local Pack = require("../pack")
local Pointers = require("../pointers")
local Receipt = require("../receipt")
local State = require("../state")
local Resolver = require("../resolver")
local Target = require("../target")
local Value = require("../value")
local View = require("../view")
local Wire = require("../wire")

local Plan = {}

-- See `runtime::Fit`.
export type Fit = {
	kind: string,
	why: string?,
	now: Value.Value?,
	forceable: boolean?,
	later: { Receipt.Change }?,
}

export type Plan = {
	state: State.State,
	force: boolean,
	view: View.View,
	copies: { [Pack.Subtree]: Instance },
	-- Handles that now mean another instance than Studio remembers, or that it has forgotten.
	bound: { [string]: Instance },
	locate: (Instance) -> Wire.Target,
	pointers: Pointers.Index,
	fits: { { Fit } },
	-- Those that stand: force goes past some.
	conflicts: number,
	remainder: { string },
	-- Only in a preview.
	laterWork: LaterWork?,
	-- Only a preview may take several frames: what is applied is planned again, in the frame in which it is written.
	pace: Pace.Step,
	-- What was read of removed instances before the plan began. See `originals`.
	ahead: { [Instance]: string }?,
	-- These two differ for a redo.
	stage: Stage,
	words: Words,
}

-- What has been done to a subtree since a record made it, as a view has it now.
export type LaterWork = (View.View, Pack.Subtree, Instance) -> { Receipt.Change }

export type Words = { redone: boolean, move: string, set: string, changed: string }

-- One change, with what its targets meant before its step began.
export type Item = {
	change: any,
	fit: Fit,
	instance: any,
	-- Why there is no instance.
	missing: string?,
	-- For a removal: later work that its digest does not show.
	built: boolean?,
	users: { Pointers.Pointer }?,
	-- The parent that it was put back in.
	home: Instance?,
	-- For a redo: what it would remove is not the one that a record made, but someone's later work.
	remade: boolean?,
}

export type Step = {
	plan: Plan,
	view: View.View,
	items: { [string]: { Item } },
	found: { [Wire.Target]: Instance },
	-- Those of some parents, as they were before the step began.
	children: { [Instance]: { Instance } },
	-- What its fields and values have been decoded to. Like changes share those.
	decoded: { [any]: any },
}

-- Picks the instance for each subtree that a step creates, and gives the resolver for the rest of it.
export type Stage = (Step, Resolver.Resolve) -> Resolver.Resolve

local UNSURE = "cannot be identified: it was renamed or moved, or it changed and others have the same name"

-- Marks a conflict, and answers whether to go ahead all the same.
function Plan.conflict(plan: Plan, item: Item, why: string, forceable: boolean?): boolean
	local forced = plan.force and forceable == true
	item.fit.kind, item.fit.why = "conflict", `{Target.show(item.change.target)}{why}`
	item.fit.forceable = forceable
	if not forced then
		plan.conflicts += 1
		table.insert(plan.remainder, `{item.fit.why}.`)
	end
	return forced
end

-- Whether a change may be the very reason that a file leaves its target out.
local function madeUnsaved(change: any): boolean
	if change.kind == "move" then
		return string.sub(change.target.mark or "", 1, 1) ~= "-"
	end
	return change.kind == "set" and change.field.name == "Archivable"
end

function Plan.lacksTarget(plan: Plan, item: Item): boolean
	if item.missing == "unsaved" and not plan.words.redone and not madeUnsaved(item.change) then
		-- It went when the place was closed, as it would have without this change.
		item.fit.kind = "already"
	elseif item.missing then
		Plan.conflict(
			plan,
			item,
			if item.missing ~= "unsure" then " is no longer in the place" else ` {UNSURE}`
		)
	end
	return item.missing ~= nil
end

function Plan.bind(plan: Plan, item: Item, root: Instance, handles: any?)
	local subtree = item.change.subtree
	local members = Pack.members(subtree, root) or { root }
	for _, member in handles or subtree.handles or {} do
		plan.bound[member.handle] = members[member.position]
	end
end

return Plan
