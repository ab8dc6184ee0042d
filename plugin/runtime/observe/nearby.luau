--!strict
-- The `Nearby` query: where some parts are now, and the parts around them. `src/studio/runtime/nearby.rs`
-- reads the reply.

local Look = require("./look")
local Resolver = require("../resolver")
local Shapes = require("../tools/shapes")
local State = require("../state")
local Text = require("../text")
local View = require("../view")
local Wire = require("../wire")

export type Wanted = {
	parts: { Wire.Target },
	subtrees: { Wire.Target },
	known: { Wire.Target },
	spots: { { number } },
	most_parts: number,
	most_neighbours: number,
}

-- In the order of `Shape`, from 1. Any other is 0.
local SHAPES = { "Block", "Ball", "Cylinder", "Wedge", "CornerWedge" }
local ROW_BYTES = 17 * 4

-- The search starts from no more than this many cells of a grid, which is as coarse as that takes.
local MOST_CELLS, FINEST_CELL = 24, 16
-- In studs: how far around those cells it looks, until it has enough.
local MARGINS = { 8, 24, 64, 160 }
local INVISIBLE = 0.95

local function row(owner: number, part: any): string
	local kind = if part:IsA("Part")
		then part.Shape.Name
		elseif part:IsA("CornerWedgePart") then "CornerWedge"
		else Shapes.of(part).kind
	local size = part.Size
	local numbers =
		{ owner, table.find(SHAPES, kind) or 0, size.X, size.Y, size.Z, part.CFrame:GetComponents() }
	local bytes = buffer.create(ROW_BYTES)
	for position, number in numbers do
		buffer.writef32(bytes, (position - 1) * 4, number)
	end
	-- A row is no multiple of three bytes, so each has its own padding.
	return Text.toBase64(bytes)
end

local function cellsOf(look: Look.Look, spots: { vector }): ({ vector }, number)
	local side = FINEST_CELL
	while true do
		local cells, seen = {}, {}
		for _, spot in spots do
			Look.pace(look)
			-- Not around the origin, where a change so often is.
			local cell = vector.floor(spot / side + vector.one / 2) * side
			if vector.magnitude(cell) < math.huge and not seen[cell] then
				seen[cell] = true
				table.insert(cells, cell)
				if #cells > MOST_CELLS then
					break
				end
			end
		end
		if #cells <= MOST_CELLS then
			return cells, side
		end
		side *= 2
	end
end

-- How far a point is from a part's box, so that the floor under it counts as near.
local function distance(part: any, cells: { vector }): number
	local solid, least = Shapes.new("Bounds", part.CFrame, part.Size), math.huge
	local x, y, z = table.unpack(solid.axes)
	for _, cell in cells do
		local offset = cell - solid.centre
		local own = vector.create(vector.dot(offset, x), vector.dot(offset, y), vector.dot(offset, z))
		least = math.min(least, vector.magnitude(vector.max(vector.abs(own) - solid.half, vector.zero)))
	end
	return least
end

-- The nearest first, and whether more were in reach. The engine's index spares it a walk of the place.
local function neighbours(
	look: Look.Look,
	spots: { vector },
	taken: { [Instance]: boolean },
	most: number
): ({ Instance }, boolean)
	local cells, side = cellsOf(look, spots)
	local found: { Instance } = {}
	for _, margin in MARGINS do
		-- By whole studs of distance, since a sort cannot be paced.
		local rings: { [number]: { Instance } }, order = {}, {}
		for _, cell in cells do
			local centre = CFrame.new(cell.x, cell.y, cell.z)
			for _, part in workspace:GetPartBoundsInBox(centre, Vector3.one * (side + 2 * margin)) do
				Look.pace(look)
				if not taken[part] and Shapes.isPart(part) and part.Transparency < INVISIBLE then
					taken[part] = true
					local ring = math.ceil(distance(part, cells))
					if not rings[ring] then
						rings[ring] = {}
						table.insert(order, ring)
					end
					table.insert(rings[ring], part)
				end
			end
		end
		table.sort(order)
		for _, ring in order do
			for _, part in rings[ring] do
				if #found == most then
					return found, true
				end
				table.insert(found, part)
			end
		end
	end
	return found, false
end

return function(state: State.State, id: string, wanted: Wanted): { [string]: unknown }
	local look = Look.new(id, workspace, {})
	local resolve = Resolver.new(state, View.new(), { bound = {} })
	local rows, spots = {}, {}
	local taken: { [Instance]: boolean } = {}
	for _, spot in wanted.spots do
		table.insert(spots, vector.create(spot[1], spot[2], spot[3]))
	end

	local function visit(target: Wire.Target, isWhole: boolean, owner: number?)
		Look.pace(look)
		local root = resolve(target, true)
		if not root or not root:IsDescendantOf(game) then
			return
		end
		local function take(instance: any)
			if taken[instance] or not Shapes.isPart(instance) then
				return
			end
			taken[instance] = true
			if owner and #rows < wanted.most_parts then
				table.insert(rows, row(owner, instance))
				if instance:IsDescendantOf(workspace) then
					local position = instance.CFrame.Position
					table.insert(spots, vector.create(position.X, position.Y, position.Z))
				end
			end
		end
		if isWhole then
			look.root = root
			Look.walk(look, take)
		else
			take(root)
		end
	end
	for owner, target in wanted.parts do
		visit(target, false, owner)
	end
	for _, target in wanted.known do
		visit(target, true, nil)
	end
	for position, target in wanted.subtrees do
		visit(target, true, #wanted.parts + position)
	end

	local around, hasMore = {}, false
	if wanted.most_neighbours > 0 then
		around, hasMore = neighbours(look, spots, taken, wanted.most_neighbours)
	end
	for _, part in around do
		Look.pace(look)
		table.insert(rows, row(0, part))
	end
	look.rows = rows
	return { rows = Look.finish(look), has_more = hasMore }
end
