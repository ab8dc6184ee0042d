--!strict
-- The values that `settle` is to bring about: those that were asked for, and those that its own writes must leave alone.

local Field = require("./field")
local Log = require("./log")
local Observer = require("./observer")
local Order = require("./order")
local Reach = require("./reach")
local Rules = require("./rules")
local Value = require("./value")
local View = require("./view")

local Goals = {}

-- A bystander is a field that we only keep as it is, as far as the engine lets us.
export type Goal = {
	instance: any,
	key: string,
	value: any,
	bystander: boolean?,
	follows: boolean?,
	problem: any,
	-- The count of writes at which it was last seen to hold.
	heldAt: number?,
}

export type Compare = (any, any) -> boolean

export type Goals = {
	moves: { Goal },
	values: { Goal },
	sources: { Goal },
	orders: Order.Orders,
	-- What the writes have done that cannot be mended, a sentence each.
	gaps: { string },
	observer: Observer.Observer,
	-- How many times `assign` has been called.
	writes: number,
	find: (instance: Instance, key: string) -> Goal?,
	-- Makes a bystander of a field that is no goal yet.
	keep: Reach.Note,
	-- `keep` then takes each field for new again, since joints have changed.
	forgetWalks: () -> (),
	-- Writes a field, and makes a bystander of whatever else that changes.
	assign: (instance: any, key: string, value: any) -> (),
	attempt: (goal: Goal, compare: Compare) -> (),
	replace: (Order.Heirs) -> (),
}

function Goals.reached(goal: Goal, compare: Compare): boolean
	local readable, now = pcall(Field.read, goal.instance, goal.key)
	if readable and goal.key == "WorldPivot" and not Value.same(now, goal.value) then
		-- One that follows its parts is as right as they are, and setting it would end that.
		return goal.follows
			or (if Field.read(goal.instance, Field.PINNED) then compare else Value.alike)(now, goal.value)
	end
	return readable and compare(now, goal.value)
end

-- With `records`, every write is noted in the log.
function Goals.new(writes: { View.Write }, orders: Order.Orders, log: Log.Log, records: boolean): Goals
	local goals = {
		moves = {},
		values = {},
		sources = {},
		orders = table.clone(orders),
		gaps = {},
		writes = 0,
	} :: Goals
	local listed: { [Instance]: { [string]: Goal } }, walked: { [Goal]: boolean } = {}, {}
	-- What the engine has made on the way.
	local strangers: { [Instance]: boolean } = {}

	function goals.find(instance: Instance, key: string): Goal?
		return listed[instance] and listed[instance][key]
	end

	local function add(goal: Goal, before: any)
		local instance, key = goal.instance, goal.key
		listed[instance] = listed[instance] or {}
		listed[instance][key] = goal
		table.insert(
			if key == "Parent" then goals.moves elseif key == "$" then goals.sources else goals.values,
			goal
		)
		if records and key ~= "$" then
			log.add(instance, key, before)
		end
	end

	local function bystander(instance: Instance, key: string, before: any)
		if not goals.find(instance, key) then
			strangers[instance] = strangers[instance] or (key == "Parent" and before == nil)
			local follows = key == "WorldPivot" and not Field.read(instance, Field.PINNED)
			add(
				{ instance = instance, key = key, value = before, bystander = true, follows = follows },
				before
			)
		end
	end

	local function keepOrder(parent: Instance, children: { Instance })
		if parent ~= game then
			goals.orders[parent] = goals.orders[parent] or children
			if records then
				log.noteOrder(parent, children)
			end
		end
	end

	function goals.keep(instance: Instance, key: string): boolean
		if not goals.find(instance, key) then
			bystander(instance, key, Field.read(instance, key))
		end
		local goal = listed[instance][key]
		local isNew = not walked[goal]
		walked[goal] = true
		return isNew
	end

	function goals.forgetWalks()
		table.clear(walked)
	end

	goals.observer = Observer.new({
		cares = function(instance)
			return not strangers[instance]
		end,
		expects = function(instance, key)
			return key ~= "Parent" and goals.find(instance, key) ~= nil
		end,
		changed = bystander,
		reordered = keepOrder,
		lost = function(gap)
			table.insert(goals.gaps, gap)
		end,
	})

	function goals.assign(instance: any, key: string, value: any)
		goals.writes += 1
		local own = if Field.isProperty(key) then Rules.property(instance, key).stores else { key }
		local compare = goals.observer.watch(instance, key, if key == "Scale()" then nil else own, value)
		Field.write(instance, key, value)
		if compare then
			compare()
		end
	end

	function goals.attempt(goal: Goal, compare: Compare)
		local done, problem = true, nil
		goal.heldAt = if Goals.reached(goal, compare) then goals.writes else nil
		if not goal.heldAt then
			done, problem = pcall(goals.assign :: any, goal.instance, goal.key, goal.value)
		end
		goal.problem = if done then nil else problem
	end

	function goals.replace(heirs: Order.Heirs)
		for dead, heir in heirs do
			listed[heir :: Instance], listed[dead] = listed[dead], nil
		end
		for _, list in { goals.moves, goals.values } do
			for _, goal in list do
				goal.instance, goal.value =
					heirs[goal.instance] or goal.instance, heirs[goal.value] or goal.value
			end
		end
		for _, order in goals.orders do
			Order.replace(order, heirs)
		end
		log.replace(heirs)
	end

	for parent in orders do
		keepOrder(parent, parent:GetChildren())
	end
	for _, write in writes do
		local instance, key = write.instance, write.key
		local before = if records and key ~= "$" then Field.read(instance, key) else nil
		add({ instance = instance, key = key, value = write.value }, before)
	end
	return goals
end

return Goals
