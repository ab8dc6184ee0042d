--!strict
-- Works out a redo on a view of the place, and says what of it the place lacks. It writes nothing.

local Digest = require("../digest")
local Field = require("../field")
local Lines = require("./lines")
local Protocol = require("../protocol")
local Reach = require("../reach")
local Plan = require("../restore/plan")
local Restore = require("../restore/steps")
local Rules = require("../rules")
local Stage = require("./stage")
local State = require("../state")
local Steps = require("./steps")
local Target = require("../target")
local Value = require("../value")
local View = require("../view")
local markRepeats = require("../restore/repeats")

local Replay = {}

-- See `runtime::Prospect`.
export type Prospect = { fits: { Plan.Fit }, lasting: { boolean }, lost: boolean }

local MOST_ASKS = 20

Replay.WORDS = {
	redone = true,
	move = "cannot be moved, because its new parent",
	set = "cannot be set",
	changed = "since the place was saved",
}

-- The handles of a closed Studio mean nothing here, and those that an earlier redo gave a meaning may be stale.
function Replay.blank(): State.State
	return State.open(nil, "redo")
end

local function keyOf(change: any): string
	return if change.kind == "set" then Field.decode(change.field) else "Parent"
end

-- Whether anything of a change that fits is left once the later steps have been made too.
local function lasts(plan: Plan.Plan, item: Plan.Item, isLast: boolean): boolean
	local view = plan.view
	local change, instance, key = item.change, item.instance, keyOf(item.change)
	if change.kind == "remove" then
		-- An undo may bring it back as a copy, with other changes.
		local heir = plan.bound[change.target.handle]
		return instance:IsDescendantOf(game)
			and not (View.inPlace(view, instance) or View.inPlace(view, heir))
	elseif not View.inPlace(view, instance) then
		return false
	end
	local now, final = Field.read(instance, key), View.read(view, instance, key)
	if change.kind == "create" then
		return not instance:IsDescendantOf(game)
	elseif Value.same(now, final) then
		return false
	elseif key == "$" and not isLast then
		return Lines.lasts(now, final, Value.decode(change.before), Value.decode(change.after))
	end
	-- Two changes to one cube of terrain are most often to different voxels.
	return isLast or string.sub(key, 1, 1) == "~"
end

-- The writes that a member rule leaves to a person, a sentence each.
function Replay.asks(view: View.View): { string }
	local asks, show = {}, Target.shower()
	local function ask(instance: Instance, what: string, why: string?)
		if why and #asks < MOST_ASKS then
			table.insert(asks, `It {what} {show(instance)}. {why}`)
		end
	end
	for _, write in view.writes do
		local instance, key = write.instance, if write.key == "$" then "Source" else write.key
		local parent = View.read(view, instance, "Parent")
		if Rules.isInternal(instance) or (parent and Rules.isInternal(parent)) then
			ask(instance, "changes", Rules.INTERNAL)
		elseif not View.inPlace(view, instance) then
			continue
		elseif key == "Parent" then
			for _, member in if instance:IsDescendantOf(game) then {} else Reach.members(instance) do
				ask(member, "makes", (Rules.objection(member, key, nil)))
			end
		elseif Field.isProperty(key) then
			ask(instance, `sets {key} of`, (Rules.objection(instance, key, write.value)))
		end
	end
	return asks
end

local function refuse(plan: Plan.Plan, record: Steps.Record): { Plan.Item }
	local items: { Plan.Item }, fits: { Plan.Fit } = {}, {}
	for position, change in record.changes do
		fits[position] = { kind = "fits" }
		items[position] = { change = change, fit = fits[position] }
		Plan.conflict(plan, items[position], " cannot be found: its record does not say where it was before")
	end
	table.insert(plan.fits, fits)
	return items
end

-- Yields only at the start, to load copies. The records come oldest first.
function Replay.plan(records: { Steps.Record }): (Plan.Plan, { Prospect })
	local steps, copies = {}, {}
	for position, record in records do
		steps[position] = Steps.forwards(record) or false :: any
		Steps.load(steps[position] or {}, record, copies)
	end
	local course, isOlder = Stage.course(false), false
	local plan = Restore.begin(Replay.blank(), copies, false)
	plan.stage, plan.words = Stage.of(course), Replay.WORDS
	Digest.remember(plan.view)

	local planned: { { Plan.Item } }, last: { [View.Write]: Plan.Item } = {}, {}
	local function writeOf(item: Plan.Item): View.Write?
		local writes = item.fit.kind == "fits" and plan.view.byInstance[item.instance]
		return if writes then writes[keyOf(item.change)] else nil
	end
	for position, record in records do
		course.sure = isOlder or record.named == true
		planned[position] = if steps[position]
			then Restore.step(plan, steps[position])
			else refuse(plan, record)
		for _, item in planned[position] do
			local write = writeOf(item)
			if write then
				last[write] = item
				-- The place still holds what this record found, so no save came after it.
				isOlder = isOlder or (item.change.kind ~= "create" and item.instance:IsDescendantOf(game))
			end
		end
	end

	local prospects = {}
	for position, items in planned do
		local prospect: Prospect = { fits = plan.fits[position], lasting = {}, lost = not steps[position] }
		for number, item in items do
			local write = writeOf(item)
			prospect.lasting[number] = write ~= nil and lasts(plan, item, last[write] == item)
			prospect.lost = prospect.lost or course.uncopied[item] == true
		end
		prospects[position] = prospect
	end
	return plan, prospects
end

-- The `replay` query.
function Replay.serve(request: Protocol.Replay): { records: { Prospect }, asks: { string } }
	local plan, prospects = Replay.plan(request.records)
	markRepeats(plan.fits)
	return { records = prospects, asks = Replay.asks(plan.view) }
end

return Replay
