--!strict
-- The order of a parent's children: how two orders differ, and how to bring one about. The only way to
-- change it is to parent them again.

local Order = {}

-- By parent.
export type Orders = { [Instance]: { Instance } }

-- By an instance that the engine has destroyed, the copy that takes its place.
export type Heirs = { [any]: Instance? }

-- Where a child belongs: after a sibling, or at a position if that is not known.
export type Slot = { child: Instance, position: number, after: Instance? }

-- Parents a child, and answers whether it could.
type Move = (child: Instance, to: Instance?) -> boolean

-- From this many children on, Studio fills the gap that one leaves with the last.
Order.LONG = 21

function Order.index<T>(list: { T }): { [T]: number }
	local positions = {}
	for position, item in list do
		positions[item] = position
	end
	return positions
end

function Order.replace(list: { any }, heirs: Heirs)
	for position, item in list do
		list[position] = heirs[item] or item
	end
end

-- The most of `numbers` that rise, in their order.
function Order.rising(numbers: { number }): { number }
	local ends: { number }, previous: { [number]: number } = {}, {}
	for _, number in numbers do
		local low, high = if number > (ends[#ends] or 0) then #ends + 1 else 1, #ends + 1
		while low < high do
			local middle = (low + high) // 2
			if ends[middle] < number then
				low = middle + 1
			else
				high = middle
			end
		end
		ends[low], previous[number] = number, ends[low - 1]
	end
	for position = #ends - 1, 1, -1 do
		ends[position] = previous[ends[position + 1]]
	end
	return ends
end

-- The fewest children that must be put somewhere to make `actual` into `wanted`, and all that are `loose`.
function Order.slots(wanted: { Instance }, actual: { Instance }, loose: { [Instance]: any }?): { Slot }
	local positions, numbers = Order.index(actual), {}
	for _, child in wanted do
		if positions[child] and not (loose and loose[child]) then
			table.insert(numbers, positions[child])
		end
	end
	local stays, slots: { Slot }, after: Instance? = Order.index(Order.rising(numbers)), {}, nil
	for position, child in wanted do
		if stays[positions[child] or 0] then
			after = child
		else
			table.insert(slots, { child = child, position = position, after = after })
		end
	end
	return slots
end

-- Gives `list` with each slot's child in its place.
function Order.insert(list: { Instance }, slots: { Slot }): { Instance }
	local present: { [any]: any }, followers: { [any]: { Instance } }, free: { Slot } =
		Order.index(list), {}, {}
	table.sort(slots, function(first: Slot, second: Slot)
		return first.position < second.position
	end)
	for _, slot in slots do
		present[slot.child] = nil
	end
	for _, slot in slots do
		if slot.after and present[slot.after] then
			followers[slot.after] = followers[slot.after] or {}
			table.insert(followers[slot.after], slot.child)
		else
			table.insert(free, slot)
		end
	end
	local merged, taken = {}, 0
	local function fill(upTo: number?)
		for position = taken + 1, #free do
			local slot = free[position]
			-- The sibling that it followed has gone, so it belongs one place earlier.
			if slot.position - (if slot.after then 1 else 0) > (upTo or #merged + 1) then
				break
			end
			table.insert(merged, slot.child)
			taken = position
		end
	end
	for _, child in list do
		if present[child] then
			fill(nil)
			table.insert(merged, child)
			for _, follower in followers[child] or {} do
				table.insert(merged, follower)
			end
		end
	end
	fill(math.huge)
	return merged
end

-- The terrain cannot be moved, and Studio would replace the camera. Neither can come later in the list.
function Order.isFixed(child: Instance): boolean
	return child == workspace.Terrain or child == workspace.CurrentCamera
end

-- The children that can be moved: as they are, and as they should be, with any newcomers last.
local function movable(parent: Instance, order: { Instance }): ({ Instance }, { Instance })
	local actual, wanted = {}, {}
	for _, child in parent:GetChildren() do
		if parent ~= workspace or not Order.isFixed(child) then
			table.insert(actual, child)
		end
	end
	local unplaced: { [Instance]: any } = Order.index(actual)
	for _, children in { order, actual } do
		for _, child in children do
			if unplaced[child] then
				unplaced[child] = nil
				table.insert(wanted, child)
			end
		end
	end
	return actual, wanted
end

-- The children from the first that is out of place on, as they should be.
function Order.misplaced(parent: Instance, order: { Instance }): { Instance }
	local actual, wanted = movable(parent, order)
	for position, child in wanted do
		if child ~= actual[position] then
			return table.move(wanted, position, #wanted, 1, {})
		end
	end
	return {}
end

-- Children step into a sibling and out again, and so never leave their model or the workspace. But a package
-- would count as modified, and a character would put on a hat.
local function host(siblings: { Instance }, last: number, child: Instance?): Instance?
	for position = last, 1, -1 do
		local sibling = siblings[position]
		local isPlain = not (
			sibling:FindFirstChildOfClass("PackageLink") or sibling:FindFirstChildOfClass("Humanoid")
		)
		if isPlain and sibling ~= child then
			return sibling
		end
	end
	return nil
end

-- In a long list, a child that steps out and in changes places with the last. So this moves only those
-- that are out of place.
local function swap(parent: Instance, order: { Instance }, move: Move)
	local actual, wanted = movable(parent, order)
	local positions, last, settled = Order.index(wanted), #actual, 1
	-- Once, since few of the siblings may be fit for it.
	local usual = host(actual, last, nil)
	local spare = host(actual, last, usual)
	while true do
		while settled < last and actual[settled] == wanted[settled] do
			settled += 1
		end
		local position = if positions[actual[last]] < last then positions[actual[last]] else settled
		local child = actual[position]
		local aside = if child == usual then spare else usual
		if position == last or not (move(child, aside) and move(child, parent)) then
			return
		end
		actual[position], actual[last] = actual[last], child
	end
end

function Order.restore(parent: Instance, order: { Instance }, move: Move)
	local children = parent:GetChildren()
	if #children >= Order.LONG and not Order.isFixed(children[#children]) then
		swap(parent, order, move)
	end
	-- This works however the engine fills a gap.
	local misfits = Order.misplaced(parent, order)
	if #misfits == 0 then
		return
	end
	-- The first of them stays where it is.
	local _, wanted = movable(parent, order)
	local aside = host(wanted, #wanted - #misfits + 1, nil)
	table.remove(misfits, 1)
	for _, child in misfits do
		move(child, aside)
	end
	for _, child in misfits do
		move(child, parent)
	end
end

return Order
