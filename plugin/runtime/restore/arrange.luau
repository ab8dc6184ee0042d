--!strict
-- Puts what a step has brought back, or moved, where it belongs among its siblings. The paths of the next step
-- count on that, and so does `parent.Door`.

local Order = require("../order")
local Positions = require("../positions")
local Resolver = require("../resolver")
local View = require("../view")
local Plan = require("./plan")

local Arrange = {}

local function positionOf(change: any): Positions.Position?
	return (change.subtree or change).order
end

-- Finds the siblings that a change's position names. It must come before the step changes the view.
function Arrange.find(step: Plan.Step, change: any, resolve: Resolver.Resolve)
	local function findAnchor(position: Positions.Position)
		if position.after then
			local anchor, why = resolve(position.after, true)
			-- `game` is nobody's sibling.
			step.found[position.after] = anchor or (why == "gone" and game or nil) :: any
		end
	end
	local own = positionOf(change)
	for _, position in if own then own.shifted or {} else {} do
		local target = position.target
		local child, parent = resolve(target, true), resolve(target.parent :: any, true)
		step.found[target.parent :: any] = step.found[target.parent :: any] or parent :: any
		-- Among twins, only its position tells.
		if parent and not child then
			step.children[parent] = step.children[parent] or View.children(step.view, parent)
		end
		local there = not child and parent and step.children[parent][position.is :: number]
		step.found[target] = child or (there and there.ClassName == target.class and there or nil) :: any
		findAnchor(position)
	end
	if own then
		findAnchor(own)
	end
end

-- A record of release 0.1.0 has only a rank: the position among the siblings of its name.
local function ranked(step: Plan.Step, parent: Instance, ranks: { [Instance]: number }, slots: { Order.Slot })
	local view, staying, returning = step.view, {}, {}
	local children = View.children(view, parent)
	local positions = Order.index(children)
	for _, child in children do
		local byName = if ranks[child] then returning else staying
		local name = View.read(view, child, "Name")
		byName[name] = byName[name] or {}
		table.insert(byName[name], child)
	end
	for name, group in returning do
		table.sort(group, function(first, second)
			return ranks[first] < ranks[second]
		end)
		local others: { Instance }, previous = staying[name] or {}, 0
		for count, child in group do
			local after = others[math.min(ranks[child] - count, #others)]
			-- An undo brings them back last first.
			local last = if step.plan.words.redone then positions[child] else 2 * #children - positions[child]
			previous = if #others == 0 then math.max(#children + last, previous + 1) else count
			table.insert(slots, { child = child, position = previous, after = after })
		end
	end
end

function Arrange.all(step: Plan.Step)
	local view = step.view
	local slots: { [Instance]: { Order.Slot } }, ranks: { [Instance]: { [Instance]: number } } = {}, {}
	local function add(child: Instance, parent: Instance, position: Positions.Position)
		slots[parent] = slots[parent] or {}
		local after = position.after and step.found[position.after]
		table.insert(slots[parent], { child = child, position = position.was :: number, after = after })
	end
	for kind, items in step.items do
		for _, item in if kind == "set" then {} else items do
			local change, home = item.change, item.home
			local own, rank = positionOf(change), (change.subtree or change).rank
			local isHome = home and View.read(view, item.instance, "Parent") == home
			if home and isHome and own and own.was then
				add(item.instance, home, own)
			elseif home and isHome and rank then
				slots[home], ranks[home] = slots[home] or {}, ranks[home] or {}
				ranks[home][item.instance] = rank
			end
			local isMade = isHome
				or (
					item.instance
					and change.kind == "remove"
					and item.fit.kind ~= "already"
					and not View.inPlace(view, item.instance)
				)
			for _, position in if own and isMade then own.shifted or {} else {} do
				local child = step.found[position.target]
				local parent = child and View.read(view, child, "Parent")
				if parent and parent == step.found[position.target.parent :: any] then
					add(child, parent, position)
				end
			end
		end
	end
	for parent, own in slots do
		if ranks[parent] then
			ranked(step, parent, ranks[parent], own)
		end
		View.arrange(view, parent, Order.insert(View.children(view, parent), own))
	end
end

return Arrange
