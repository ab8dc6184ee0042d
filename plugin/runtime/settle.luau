--!strict
-- Makes a set of fields have given values, whatever the engine drags along on the way.

local Classes = require("./classes")
local Field = require("./field")
local Goals = require("./goals")
local Log = require("./log")
local Order = require("./order")
local Reach = require("./reach")
local Rules = require("./rules")
local Studio = require("./studio")
local Target = require("./target")
local Text = require("./text")
local Value = require("./value")
local View = require("./view")

local Settle = {}

type Goal = Goals.Goal
type Goals = Goals.Goals

-- Mending what one write did besides may do something else again. This many times is more than any real chain.
local MOST_ROUNDS = 12

local reached = Goals.reached

-- The engine has destroyed what should come back, as it does an accessory's weld. A copy takes its place.
-- All at once, since it takes the whole place to find what points at them.
local function succeed(goals: Goals, locked: { Goal })
	local heirs: Order.Heirs = {}
	for _, goal in locked do
		local made, heir = pcall(Instance.fromExisting, goal.instance)
		heirs[goal.instance] = if made and goal.instance.Parent == nil then heir else nil
	end
	if not next(heirs) then
		return
	end
	local holders = Studio.descendants(game)
	for dead in heirs do
		table.insert(holders, dead)
	end
	Classes.eachReference(holders, function(holder, name, other)
		if heirs[other] then
			goals.keep(holder, name)
		end
	end)
	goals.replace(heirs)
	for dead, heir in heirs do
		-- A record has put back into it what it held.
		for _, child in dead:GetChildren() do
			goals.assign(child, "Parent", heir)
		end
	end
end

-- Gives those that fail.
local function attemptAll(goals: Goals, moves: { Goal }): { Goal }
	local failed, locked = {}, {}
	for _, goal in moves do
		goals.attempt(goal, Value.same)
		if goal.problem then
			table.insert(if string.find(`{goal.problem}`, "is locked") then locked else failed, goal)
		end
	end
	succeed(goals, locked)
	for _, goal in locked do
		goals.attempt(goal, Value.same)
		if goal.problem then
			table.insert(failed, goal)
		end
	end
	return failed
end

-- A move fails while it would make a loop, and works once the moves above it are made.
local function moveAll(goals: Goals)
	local first: { Goal }, later: { Goal } = {}, {}
	-- While Workspace has many children, those that leave do not shift the terrain.
	for _, goal in goals.moves do
		table.insert(if goal.value == workspace then first else later, goal)
	end
	local moves = attemptAll(goals, first)
	table.move(later, 1, #later, #moves + 1, moves)
	while #moves > 0 do
		local failed = attemptAll(goals, moves)
		moves = if #failed < #moves then failed else {}
	end
end

local function depth(instance: Instance?): number
	return if instance then depth(instance.Parent) + 1 else 0
end

-- Scaling comes first, from the top down, since it changes all the rest. A pivot that was never set
-- follows its parts, so it comes last and is then often right already.
local function inOrder(goals: { Goal }): { Goal }
	local scales, values, pivots = {}, {}, {}
	for _, goal in goals do
		table.insert(
			if goal.key == "Scale()" then scales elseif goal.key == "WorldPivot" then pivots else values,
			goal
		)
	end
	table.sort(scales, function(first, second)
		return depth(first.instance) < depth(second.instance)
	end)
	table.move(values, 1, #values, #scales + 1, scales)
	return table.move(pivots, 1, #pivots, #scales + 1, scales)
end

-- Welded parts drag each other, so they can be placed exactly only while their joints are off. They are
-- anchored until those are on again, so that a weld that was out of true before the call stays so.
local function writeUnwelded(goals: Goals, values: { Goal })
	local assign = goals.assign
	local paused: { [any]: boolean }, loose: { [any]: boolean } = {}, {}
	for _, goal in values do
		if goal.key == "CFrame" and goal.instance:IsA("BasePart") then
			for _, joint in goal.instance:GetJoints() do
				if Reach.isJoint(joint) and joint.Enabled then
					paused[joint] = true
					assign(joint, "Enabled", false)
				end
			end
		end
	end
	for _, goal in values do
		if not (goal.key == "Enabled" and paused[goal.instance]) then
			goals.attempt(goal, Value.same)
		end
	end
	for joint in paused do
		for _, part: any in Reach.ends(joint, nil) do
			if not part.Anchored then
				loose[part] = true
				goals.keep(part, "Anchored")
				assign(part, "Anchored", true)
			end
		end
		assign(joint, "Enabled", true)
	end
	for part in loose do
		assign(part, "Anchored", false)
	end
	-- The engine may snap it all the same. These two move a part without its assembly.
	for _, goal in values do
		local part = goal.instance
		if
			goal.key == "CFrame"
			and not goal.bystander
			and part:IsA("BasePart")
			and not reached(goal, Value.alike)
		then
			if not Value.alike(part.CFrame.Rotation, goal.value.Rotation) then
				local x, y, z = goal.value:ToOrientation()
				assign(part, "Orientation", Vector3.new(math.deg(x), math.deg(y), math.deg(z)))
			end
			assign(part, "Position", goal.value.Position)
		end
	end
end

local function writeAll(goals: Goals, compare: Goals.Compare)
	local values = inOrder(goals.values)
	for _, goal in values do
		goals.attempt(goal, compare)
	end
	for _, goal in values do
		if goal.heldAt == goals.writes or reached(goal, compare) then
			goal.heldAt = goals.writes
		elseif not Field.isFixed(goal.key) then
			-- This second round also mends values that clamp each other, as a minimum and a maximum do.
			writeUnwelded(goals, values)
			return
		end
	end
end

-- Answers whether any child had to step aside.
local function arrangeAll(goals: Goals): boolean
	local stepped: { [Instance]: boolean } = {}
	for parent, order in table.clone(goals.orders) do
		Order.restore(parent, order, function(child, to)
			if not stepped[child] then
				stepped[child] = true
				Reach.move(child, Reach.members(child), parent, goals.keep)
			end
			-- A sandbox may refuse it, and then that one stays where it is.
			return (pcall(goals.assign, child, "Parent", to))
		end)
	end
	return next(stepped) ~= nil
end

local function foresee(goals: Goals, asked: { Goal })
	for _, goal in asked do
		local isScale = goal.key == "Scale()"
		-- Nothing else drags anything along, and a cube of terrain is slow to read.
		local mayDrag = isScale or (Field.isProperty(goal.key) and goal.key ~= "Source")
		local rule = mayDrag and not isScale and Rules.property(goal.instance, goal.key)
		if not mayDrag or (rule and rule.plain and rule.name == goal.key) or reached(goal, Value.same) then
			continue
		elseif rule then
			Reach.property(goal.instance, rule, goal.value, goals.keep)
		else
			Reach.scale(goal.instance, goals.keep)
		end
	end
end

-- Studio marks a package as modified if its parts are put back one by one. So it goes back whole, as it came,
-- and what that rounds stays so.
local function carryPackages(goals: Goals, asked: { Goal })
	for _, goal in asked do
		local package: any = goal.key == "WorldPivot"
			and goal.instance:FindFirstChildOfClass("PackageLink")
			and goal.instance
		local part = package and (package.PrimaryPart or package:FindFirstChildWhichIsA("BasePart", true))
		local place = part and goals.find(part, "CFrame")
		if place and not place.bystander then
			Reach.pivot(package, goals.keep)
			package:PivotTo(if package.PrimaryPart then place.value * part.PivotOffset else goal.value)
			for _, member in Reach.members(package) do
				local own = goals.find(member, "CFrame") or goals.find(member, "WorldPivot")
				local now = own and Field.read(member, own.key)
				if own and Value.alike(now, own.value) then
					own.value = now
				end
			end
		end
	end
end

local function settle(goals: Goals)
	local asked = table.clone(goals.values)
	for _, goal in table.clone(goals.moves) do
		Reach.move(goal.instance, Reach.members(goal.instance), goal.value, goals.keep)
	end
	carryPackages(goals, asked)
	for round = 1, MOST_ROUNDS do
		local surprises = goals.observer.surprises
		moveAll(goals)
		goals.forgetWalks()
		foresee(goals, if round == 1 then asked else table.clone(goals.values))
		writeAll(goals, if round == 1 then Value.same else Value.alike)
		goals.forgetWalks()
		-- Stepping aside may snap a weld, which is then written again.
		if arrangeAll(goals) then
			writeAll(goals, Value.same)
		end
		if goals.observer.surprises == surprises then
			return
		end
	end
end

local function nameOf(goal: Goal): string
	return Target.describe(goal.instance) .. Field.describe(goal.key)
end

local function failure(goal: Goal): string
	local why = if goal.problem then Text.reason(goal.problem) else "Studio did not keep the value"
	return `{nameOf(goal)} was not restored: {why}`
end

-- Yields. Adds a sentence to `failures` for each script that could not be written.
local function writeSources(sources: { Goal }, log: Log.Log?, failures: { string })
	-- All that they must still hold is read before the first one yields.
	local expected = {}
	for position, goal in sources do
		expected[position] = Field.read(goal.instance, "$")
	end
	for position, goal in sources do
		if expected[position] == goal.value then
			continue
		end
		local done, problem = pcall(Field.writeSource :: any, goal.instance, goal.value, expected[position])
		if not done then
			goal.problem = problem
			table.insert(failures, failure(goal))
		elseif log then
			-- Only now: after a failure the script may hold someone else's text, which is no change of ours.
			log.add(goal.instance, "$", expected[position])
			log.seal()
		end
	end
end

-- The fields that were not asked for, and that the engine has changed all the same.
local function disturbed(goals: Goals): { Goal }
	local found = {}
	for _, list in { goals.moves, goals.values } do
		for _, goal in list do
			local matters = goal.bystander and (goal.key == "Parent" or goal.instance:IsDescendantOf(game))
			if matters and goal.heldAt ~= goals.writes and not reached(goal, Value.alike) then
				table.insert(found, goal)
			end
		end
	end
	return found
end

-- Yields if a script is among the writes. It reads its result back, and gives a sentence for each write that did
-- not hold, and one for each other thing that is not as it should be.
function Settle.write(writes: { View.Write }, log: Log.Log, orders: Order.Orders): ({ string }, { string })
	local goals = Goals.new(writes, orders, log, true)
	settle(goals)
	local failures, notes = {}, goals.gaps
	for _, list in { goals.moves, goals.values } do
		for _, goal in list do
			if not goal.bystander and goal.heldAt ~= goals.writes and not reached(goal, Value.alike) then
				table.insert(failures, failure(goal))
			end
		end
	end
	local function isAsked(instance: Instance, key: string): boolean
		local goal = goals.find(instance, key)
		return goal ~= nil and not goal.bystander
	end
	for _, goal in disturbed(goals) do
		-- Setting a pivot or a primary part may give a model a pivot of its own. Their record has said so.
		local model = goal.key == Field.PINNED and goal.instance
		if not (model and (isAsked(model, "WorldPivot") or isAsked(model, "PrimaryPart"))) then
			table.insert(notes, `Studio changed {nameOf(goal)} as well.`)
		end
	end
	for parent, order in goals.orders do
		if parent:IsDescendantOf(game) and #Order.misplaced(parent, order) > 0 then
			table.insert(notes, `The children of {Target.describe(parent)} could not be put in order.`)
		end
	end
	writeSources(goals.sources, log, failures)
	return failures, notes
end

-- Undoes those of `entries` that nobody has written over since, and takes `strays` from their parents. What
-- stays a change afterwards could not be undone.
function Settle.revert(log: Log.Log, entries: { Log.Entry }, orders: Order.Orders, strays: { Log.Entry })
	local writes: { View.Write }, tried = {}, {}
	for _, entry in strays do
		table.insert(writes, { instance = entry.instance, key = "Parent", value = nil })
	end
	for position = #entries, 1, -1 do
		local entry = entries[position]
		local readable, now = pcall(Field.read, entry.instance, entry.key)
		if readable and Log.isChange(log, entry) and Value.same(now, entry.after) then
			table.insert(writes, { instance = entry.instance, key = entry.key, value = entry.before })
			tried[entry] = true
		end
	end
	local goals = Goals.new(writes, orders, log, false)
	settle(goals)
	for _, entry in strays do
		entry.after = entry.instance.Parent
	end
	local function readBack(isSource: boolean)
		for _, entry in entries do
			if (entry.key == "$") == isSource then
				local now = if tried[entry] then Field.read(entry.instance, entry.key) else entry.before
				entry.after = if Value.alike(now, entry.before) then entry.before else now
			end
		end
	end
	readBack(false)
	for _, goal in disturbed(goals) do
		log.add(goal.instance, goal.key, goal.value)
	end
	table.move(goals.gaps, 1, #goals.gaps, #log.gaps + 1, log.gaps)
	log.seal()
	writeSources(goals.sources, nil, {})
	readBack(true)
end

return Settle
