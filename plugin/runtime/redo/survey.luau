--!strict
-- The `survey` query: finds how many records of each closed session the place holds. It writes nothing.
--
-- A save holds all the records up to some moment, and none after it. Each such moment is a guess, which is
-- tried on two views: the records before it must fit as an undo, and those after it as a redo. The guess
-- that is least contradicted wins. With no work by hand, the true one is not contradicted at all.

local Digest = require("../digest")
local Field = require("../field")
local Lines = require("./lines")
local Pack = require("../pack")
local Protocol = require("../protocol")
local Receipt = require("../receipt")
local Replay = require("./replay")
local Plan = require("../restore/plan")
local Restore = require("../restore/steps")
local Stage = require("./stage")
local State = require("../state")
local Steps = require("./steps")
local Target = require("../target")
local Value = require("../value")
local View = require("../view")

-- How long, in seconds, Studio is held at a time.
local SLICE = 0.1

-- How much a change speaks against a guess if the place is as the other side of it would have it. People
-- delete things and take changes back all the time, and seldom make the very thing that an agent made.
type Weights = { [string]: number }
local SAVED_YET_MISSING: Weights = { create = 0.7, set = 1, source = 1, move = 1, remove = 1 }
local UNSAVED_YET_THERE: Weights = { create = 3, set = 1.5, source = 3, move = 1.5, remove = 0.75 }
-- A value that is neither says nothing. It then counts as unsaved, so that it shows as a conflict.
local SAVED_YET_CHANGED, UNSAVED_YET_CHANGED = 0.51, 0.5

-- So that a guess which needs no work by hand wins over one which does.
local BY_HAND = 0.001

type Entry = { record: Steps.Record, forwards: { any }?, backwards: { any } }

type Guess = {
	-- It has this many records in the save, and has tried this many on either side.
	saved: number,
	tried: number,
	cost: number,
	back: Plan.Plan?,
	forth: Plan.Plan?,
	reverted: { number },
}

-- See `runtime::Saved`.
type Saved = { count: number, reverted: { number }, anchored: boolean }

local function kindOf(change: Receipt.Change): string
	return if change.field and change.field.kind == "source" then "source" else change.kind
end

-- In a saved file, a reference to something outside the place points at nothing.
local function isSavedAsNothing(change: any, value: Value.Value?): boolean
	return value ~= nil
		and if value.to
			then value.to.index == 0
			else Value.spells(value, Field.nothing(Field.decode(change.field)))
end

-- "fits", "already", "conflict", or nothing for what is no evidence. It goes on past work by hand that
-- leaves the answer plain.
local function verdict(view: View.View, item: Plan.Item): string?
	local change, fit = item.change, item.fit
	local isCamera = item.instance ~= nil and item.instance == workspace.CurrentCamera
	if isCamera or item.missing == "unsaved" then
		return nil
	elseif
		fit.kind == "already"
		and isSavedAsNothing(change, change.before)
		and isSavedAsNothing(change, change.after)
	then
		return nil
	elseif fit.now and kindOf(change) == "source" then
		local after = Value.decode(change.after)
		local side = Lines.side(Value.decode(fit.now), Value.decode(change.before), after)
		if side == "before" then
			View.write(view, item.instance, "$", after)
		end
		return if side == "before" then "fits" elseif side then "already" else "conflict"
	elseif fit.kind == "conflict" and change.kind == "remove" and not item.missing then
		View.write(view, item.instance, "Parent", nil)
	end
	return fit.kind
end

local function stepBack(plan: Plan.Plan, entry: Entry): (number, boolean)
	local cost, evidence, missing = 0, 0, 0
	local items = Restore.step(plan, entry.backwards)
	local named = Target.namesakes(plan.view)
	for position, item in items do
		local found = verdict(plan.view, item)
		local earlier = entry.forwards and entry.forwards[position].target
		-- What was removed has come back beside one of its name, which may be it, changed.
		if item.change.kind == "create" and item.home and earlier and earlier.count == 1 then
			found = if #named(item.home, earlier.name) > 1 then "conflict" else found
		end
		evidence += if found then 1 else 0
		cost += if found and item.fit.now then BY_HAND else 0
		if found == "already" then
			cost += SAVED_YET_MISSING[kindOf(entry.record.changes[position])]
			missing += 1
		elseif found == "conflict" then
			cost += SAVED_YET_CHANGED
		end
	end
	return cost / math.max(evidence, 1), missing > 0 and missing == evidence
end

local function stepForth(plan: Plan.Plan, entry: Entry): number
	if not entry.forwards then
		return UNSAVED_YET_CHANGED
	end
	local cost, evidence = 0, 0
	for _, item in Restore.step(plan, entry.forwards) do
		local found = verdict(plan.view, item)
		evidence += if found then 1 else 0
		cost += if found and item.fit.now then BY_HAND else 0
		if found == "already" then
			cost += UNSAVED_YET_THERE[kindOf(item.change)]
		elseif found == "conflict" then
			cost += UNSAVED_YET_CHANGED
		end
	end
	return cost / math.max(evidence, 1)
end

-- Whether a view holds anything that its base does not. If taking the records back changes nothing,
-- the save may be older than all of them.
local function differs(view: View.View, base: View.View): boolean
	for _, write in view.writes do
		local instance = write.instance
		local readable, was = pcall(View.read, base, instance, write.key)
		local stays = write.key == "Parent" or View.inPlace(view, instance)
		if readable and stays and View.inPlace(base, instance) and not Value.alike(was, write.value) then
			return true
		end
	end
	return false
end

-- Whether any of the records can be taken back. If none can, no guess is anchored. And if the save is older than
-- all of them, every guess is as bad as the next, so that `best` would try each to its end.
local function hasAnchor(entries: { Entry }, base: Plan.Plan, pause: () -> ()): boolean
	local back = Restore.fork(base)
	for position = #entries, 1, -1 do
		stepBack(back, entries[position])
		if differs(back.view, base.view) then
			return true
		end
		pause()
	end
	return false
end

-- Of two that are contradicted alike, the later save comes first.
local function isBetter(guess: Guess, other: Guess): boolean
	return if math.abs(guess.cost - other.cost) > 1e-9
		then guess.cost < other.cost
		else guess.saved > other.saved
end

-- The guesses are a binary heap, and the cost of the first has risen.
local function sink(guesses: { Guess })
	local at = 1
	while true do
		local least = at
		for child = 2 * at, math.min(2 * at + 1, #guesses) do
			least = if isBetter(guesses[child], guesses[least]) then child else least
		end
		if least == at then
			return
		end
		guesses[at], guesses[least] = guesses[least], guesses[at]
		at = least
	end
end

-- It always goes on with the guess that is least contradicted so far, so a wrong one is soon left alone.
local function best(entries: { Entry }, base: Plan.Plan, pause: () -> ()): Guess
	local guesses: { Guess } = {}
	for saved = #entries, 0, -1 do
		table.insert(guesses, { saved = saved, tried = 0, cost = 0, reverted = {} })
	end
	while true do
		local guess = guesses[1]
		if not guess.back then
			local forth = Restore.fork(base)
			forth.stage, forth.words = Stage.of(Stage.course(true)), Replay.WORDS
			guess.back, guess.forth = Restore.fork(base), forth
		end
		local older, newer = guess.saved - guess.tried, guess.saved + guess.tried + 1
		if older < 1 and newer > #entries then
			return guess
		elseif older >= 1 then
			local cost, isReverted = stepBack(guess.back :: any, entries[older])
			guess.cost += cost
			if isReverted then
				table.insert(guess.reverted, older - 1)
			end
		end
		if newer <= #entries then
			guess.cost += stepForth(guess.forth :: any, entries[newer])
		end
		guess.tried += 1
		sink(guesses)
		pause()
	end
end

-- Who has since pointed a reference at something is no evidence, and takes the whole place to find out.
local function prepare(step: { any }, record: Steps.Record, copies: { [Pack.Subtree]: Instance }): { any }
	for _, change in step do
		if change.kind == "remove" then
			change.subtree = table.clone(change.subtree)
			change.subtree.pointers = nil
		end
	end
	Steps.load(step, record, copies)
	return step
end

-- `closed` has the records of each closed session, and `open` those of this one. All come oldest first.
return function(state: State.State, request: Protocol.Survey): Protocol.List<Saved>
	local copies, began = {}, os.clock()
	local deadline = began + (request.seconds or math.huge)
	local function pause()
		if os.clock() >= deadline then
			error("The check took too long.", 0)
		end
		if os.clock() - began > SLICE then
			task.wait()
			began = os.clock()
		end
	end

	local base = Restore.begin(state, copies, true)
	Digest.remember(base.view)
	for position = #request.open, 1, -1 do
		local record = request.open[position]
		Restore.step(base, prepare(Steps.backwards(record), record, copies))
		pause()
	end
	base.state, base.force = Replay.blank(), false
	base.locate = Target.locator(base.state).locate

	local sessions: { Saved } = table.create(#request.closed, nil :: any)
	for number = #request.closed, 1, -1 do
		local entries: { Entry } = {}
		for position, record in request.closed[number] do
			local forwards = Steps.forwards(record)
			entries[position] = {
				record = record,
				forwards = forwards and prepare(forwards, record, copies),
				backwards = prepare(Steps.backwards(record), record, copies),
			}
			pause()
		end
		if number == 1 and request.older and not hasAnchor(entries, base, pause) then
			sessions[number] = { count = 0, reverted = {}, anchored = false }
			break
		end
		local guess = best(entries, base, pause)
		local back = guess.back :: Plan.Plan
		sessions[number] =
			{ count = guess.saved, reverted = guess.reverted, anchored = differs(back.view, base.view) }
		-- The place as that session found it, which is what the one before it left.
		base = back
	end
	return { list = sessions }
end
