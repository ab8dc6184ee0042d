--!strict
-- Where a call's changes have taken children from and put them, as its record keeps that.

local Log = require("./log")
local Order = require("./order")
local Studio = require("./studio")
local Target = require("./target")
local Wire = require("./wire")

local Positions = {}

export type Position = {
	-- Among its siblings before the call, and after it.
	was: number?,
	is: number?,
	-- The nearest sibling that it came after, of those that have kept their order.
	after: Wire.Target?,
	-- The siblings that the engine has moved because of it, as into the gap that it left.
	shifted: { Position & { target: Wire.Target } }?,
}

export type Positions = {
	of: { [Instance]: Position },
	-- Those whose only change is their position.
	reordered: { Instance },
	-- The children of each parent before the call.
	before: Order.Orders,
	gaps: { string },
	notes: { string },
}

-- The order as the call found it, but for what others have taken away since.
local function found(log: Log.Log, parent: Instance, order: { Instance }): { Instance }
	local children = {}
	for _, child in order do
		local move = Log.entry(log, child, "Parent")
		if (if move then move.before else child.Parent) == parent then
			table.insert(children, child)
		end
	end
	return children
end

-- The terrain and the camera are no anchors, since the others may come to be on either side of them.
local function movableBefore(order: { Instance }, fixed: Instance, slots: { Order.Slot }): Instance?
	local position, moved = table.find(order, fixed) :: number, {}
	for _, slot in slots do
		if slot.position > position then
			break
		end
		moved[slot.child] = true
	end
	while order[position] and (moved[order[position]] or Order.isFixed(order[position])) do
		position -= 1
	end
	return order[position]
end

-- Why the old order cannot be brought about again, if it cannot.
local function obstacle(before: { Instance }, now: { Instance }, slots: { Order.Slot }): string?
	local first = slots[1]
	for position = first.position, #before do
		local child = before[position]
		if Order.isFixed(child) and (now[position] ~= child or #before < Order.LONG) then
			return `come back after {child.Name}, which no plugin can move`
		end
	end
	for position = if Studio.can("parent_scripts") then math.huge else first.position, #now do
		local child = now[position]
		if child:IsA("LuaSourceContainer") or child:FindFirstChildWhichIsA("LuaSourceContainer", true) then
			return "come back out of order, since Studio does not let Luau move a script through this bridge"
		end
	end
	return nil
end

-- `homes` gives, for each instance that has a change of its own, the parents that the change concerns.
function Positions.of(
	log: Log.Log,
	homes: { { instance: Instance, from: Instance?, to: Instance? } },
	was: (Instance?) -> boolean,
	locate: (Instance) -> Wire.Target
): Positions
	local positions: Positions = { of = {}, reordered = {}, before = {}, gaps = {}, notes = {} }
	local indexes: { [Instance]: { [Instance]: number } }, carriers: { [any]: Position } = {}, {}
	local function now(child: Instance): number?
		local parent = child.Parent
		if parent and parent ~= game then
			indexes[parent] = indexes[parent] or Order.index(parent:GetChildren())
			return indexes[parent][child]
		end
		return nil
	end
	for _, home in homes do
		local position: Position = { is = home.to and now(home.instance) }
		positions.of[home.instance] = position
		for _, parent in { home.from or game, home.to or game } do
			carriers[parent] = carriers[parent] or position
		end
	end

	for _, parent in log.reordered do
		local before, children = found(log, parent, log.order(parent)), parent:GetChildren()
		positions.before[parent] = before
		local slots = if was(parent) then Order.slots(before, children) else {}
		local named, hasShifted = {}, false
		for _, child in if #slots > 0 then before else {} do
			named[child] = Log.entry(log, child, "Parent")
		end
		for _, slot in slots do
			hasShifted = hasShifted or slot.child.Parent == parent
		end
		-- Of two that have changed places, it is the one that the code named that has moved.
		slots = if hasShifted then Order.slots(before, children, named) else slots
		local why = #slots > 0 and obstacle(before, children, slots)
		-- All that has changed is which of them come before the terrain, as after a rollback.
		local isStuck = why and not carriers[parent] and #Order.misplaced(parent, before) == 0
		if why then
			table.insert(
				if isStuck then positions.notes else positions.gaps,
				`Some children of {Target.describe(parent)} {why}.`
			)
		end
		local standIns: { [Instance]: { Instance? } } = {}
		for _, slot in if isStuck then {} else slots do
			local child = slot.child
			local position: any = positions.of[child] or { is = now(child) }
			if slot.after and Order.isFixed(slot.after) then
				standIns[slot.after] = standIns[slot.after] or { movableBefore(before, slot.after, slots) }
				slot.after = standIns[slot.after][1]
			end
			position.was, position.after = slot.position, slot.after and locate(slot.after)
			if positions.of[child] or child.Parent ~= parent or not parent:IsDescendantOf(game) then
				continue
			elseif named[child] or not carriers[parent] then
				positions.of[child], carriers[parent] = position, carriers[parent] or position
				table.insert(positions.reordered, child)
			else
				local carrier: any = carriers[parent]
				position.target, carrier.shifted = locate(child), carrier.shifted or {}
				table.insert(carrier.shifted, position)
			end
		end
	end
	return positions
end

return Positions
