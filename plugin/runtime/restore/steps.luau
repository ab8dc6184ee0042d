--!strict
-- Works out an undo, or a redo, on a view of the place, a record at a time. It writes nothing.

local Digest = require("../digest")
local Pace = require("../pace")
local Pack = require("../pack")
local Pointers = require("../pointers")
local Receipt = require("../receipt")
local State = require("../state")
local Resolver = require("../resolver")
local Target = require("../target")
local View = require("../view")
local Wire = require("../wire")
local Arrange = require("./arrange")
local Changes = require("./changes")
local Later = require("./later")
local Pieces = require("./pieces")
local Plan = require("./plan")
local Staging = require("./staging")
local loadCopies = require("./copies")
local readOriginals = require("./originals")

local Restore = {}

type Fit = Plan.Fit
type Item = Plan.Item
type Plan = Plan.Plan
type Step = Plan.Step

local UNCUT = " cannot be undone separately, because there is no exact copy of the instance that contains it"

local WORDS: Plan.Words = {
	redone = false,
	move = "cannot move back, because its old parent",
	set = "cannot be restored",
	changed = "since it was made",
}

-- Every path of a step describes one moment, so all are resolved before any change is made.
local function resolveAll(step: Step, resolve: Resolver.Resolve)
	local function find(target: Wire.Target?)
		if target then
			step.found[target] = resolve(target) :: any
		end
	end
	local inPlace, pace = View.rooted(step.view), step.plan.pace
	for kind, items in step.items do
		for _, item in items do
			local change = item.change
			pace()
			if kind ~= "set" then
				Arrange.find(step, change, resolve)
			end
			if kind == "create" then
				for _, link in change.subtree.links or {} do
					find(link.holder)
					find(link.to)
				end
				continue
			end
			item.instance, item.missing = resolve(change.target)
			if item.instance and not inPlace(item.instance) then
				item.missing = "gone"
			end
			find(change.from or (change.before and change.before.to))
			find(change.to or (change.after and change.after.to))
		end
	end
	Later.note(step, resolve)
end

-- Adds one record's changes to a plan, and gives them back in their order.
function Restore.step(plan: Plan, changes: { Receipt.Change }): { Item }
	local items = { create = {}, move = {}, set = {}, remove = {} } :: { [string]: { Item } }
	local step: Step =
		{ plan = plan, view = plan.view, items = items, found = {}, children = {}, decoded = {} }
	local fits: { Fit }, all: { Item } = {}, {}
	for position, change in changes do
		fits[position] = { kind = "fits" }
		all[position] = { change = change, fit = fits[position] }
		local subtree: any = change.subtree
		if subtree and subtree.piece and not subtree.digest then
			Plan.conflict(plan, all[position], UNCUT)
		else
			table.insert(items[change.kind], all[position])
		end
	end
	table.insert(plan.fits, fits)

	local function unreferenced(twins: { Instance }): boolean
		for _, pointers in Pointers.into(plan.pointers, plan.view, twins, {}) do
			if #pointers > 0 then
				return false
			end
		end
		return true
	end
	local resolve = Resolver.new(plan.state, plan.view, { bound = plan.bound, unreferenced = unreferenced })
	resolveAll(step, plan.stage(step, resolve))
	for _, item in items.create do
		Changes.create(step, item)
	end
	Changes.moveAll(step)
	-- Before the sets, which may expect one of these references and then replace it.
	for _, item in items.create do
		Changes.relink(step, item)
	end
	for _, item in items.set do
		Changes.set(step, item)
		plan.pace()
	end
	Changes.removeAll(step)
	for _, item in items.create do
		-- What takes the place of its like gets the references that led to that.
		local subtree = item.change.subtree
		if item.instance and (subtree.inherited or subtree.piece) then
			Plan.bind(plan, item, item.instance, subtree.inherited)
			Changes.relink(step, item)
		end
	end
	Arrange.all(step)
	return all
end

function Restore.begin(state: State.State, copies: { [Pack.Subtree]: Instance }, force: boolean): Plan
	return {
		state = state,
		force = force,
		view = View.new(),
		copies = copies,
		bound = {},
		locate = Target.locator(state).locate,
		pointers = Pointers.index(),
		fits = {},
		conflicts = 0,
		remainder = {},
		pace = Pace.never,
		stage = Staging.removed,
		words = WORDS,
	}
end

-- A plan that starts from the place as another leaves it, and finds every target afresh.
function Restore.fork(plan: Plan): Plan
	local fork = table.clone(plan)
	fork.view, fork.bound, fork.fits, fork.remainder = View.new(), {}, {}, {}
	Digest.remember(fork.view, plan.view)
	for _, write in plan.view.writes do
		View.write(fork.view, write.instance, write.key, write.value)
	end
	fork.view.arranged, fork.view.arrivals = table.clone(plan.view.arranged), {}
	for parent, arrivals in plan.view.arrivals do
		fork.view.arrivals[parent] = table.clone(arrivals)
	end
	return fork
end

-- Yields only at the start, to read originals and load copies. So the plan is true of the place when it is returned. A preview, which
-- gives `laterWork`, may yield throughout.
function Restore.plan(
	state: State.State,
	steps: { { Receipt.Change } },
	force: boolean,
	laterWork: Plan.LaterWork?
): Plan
	local copies = {}
	local function begin(): Plan
		local plan = Restore.begin(state, copies, force)
		plan.laterWork, plan.pace = laterWork, if laterWork then Pace.step else Pace.never
		return plan
	end
	local originals = #steps == 1 and readOriginals(state, steps[1])
	if originals then
		local plan = begin()
		plan.ahead = table.clone(originals.own)
		Digest.startFrom(plan.view, originals)
		Restore.step(plan, steps[1])
		-- Otherwise a copy may be what it lacks.
		if plan.conflicts == 0 then
			return plan
		end
	end
	for _, changes in steps do
		local subtrees = {}
		for _, change in changes do
			local subtree: any = change.subtree
			if subtree and (subtree.whole or change.kind == "create") then
				table.insert(subtrees, subtree.whole or subtree)
			end
		end
		for subtree, copy in loadCopies(subtrees) do
			copies[subtree] = copy
		end
		Pieces.fillIn(state, changes, copies)
	end
	local plan = begin()
	for _, changes in steps do
		Restore.step(plan, changes)
	end
	return plan
end

return Restore
