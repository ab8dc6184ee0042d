--!strict
-- Terrain voxels. They are kept in chunks of 16³ cells, in a format of this engine's own: Studio's
-- is not published. A cell is three bytes: its solid material, how solid it is, how much water.

local classes = require("./classes")
local datatypes = require("./datatypes")
local errors = require("./errors")
local tree = require("./tree")
local values = require("./values")

type Node = tree.Node
type Grid = {
	read: (vector) -> (number, number, number),
	write: (vector, number, number, number) -> (),
	-- A cell's chunk, if it has one yet, and its offset in that.
	find: (vector) -> (buffer?, number),
	-- The same for a write. It makes a chunk only if the cell is to hold something.
	claim: (vector, holds: boolean) -> (buffer?, number),
}

local STUDS, EDGE, CELL = 4, 16, 3
local CHUNK_BYTES = EDGE ^ 3 * CELL
local MOST_CELLS = 4194304
-- In the order of the colours in `MaterialColors`.
local MATERIALS = string.split(
	"Water Grass Slate Concrete Brick Sand WoodPlanks Rock Glacier Snow Sandstone Mud Basalt Ground "
		.. "CrackedLava Asphalt Cobblestone Ice LeafyGrass Salt Limestone Pavement",
	" "
)
local AIR, WATER = 0, 1

local Material, expect, fail = datatypes.Enum.Material, errors.expect, errors.fail
local behaviour = classes.define("Terrain")
local methods = behaviour.methods
local terrain = {}

local function materialCode(given: any): number
	local name = values.expectItem("Material", given).Name
	return if name == "Air"
		then AIR
		else table.find(MATERIALS, name) or fail(`Unsupported terrain material {name}`)
end

local function materialOf(code: number): any
	return Material[MATERIALS[code] or "Air"]
end

local function chunksOf(node: Node): { [string]: buffer }
	if node.props.SmoothGrid and #node.props.SmoothGrid > 2 then
		errors.missing("the voxels that Studio saved in this place")
	elseif not node.voxels then
		local chunks, saved, position = {}, node.savedVoxels or "", 1
		while position <= #saved do
			local key: string, bytes: string, after: number = (string.unpack :: any)(
				`zc{CHUNK_BYTES}`,
				saved,
				position
			)
			chunks[key], position = buffer.fromstring(bytes), after
		end
		node.voxels = chunks
	end
	return node.voxels :: any
end

-- Cell access for one operation. A chunk is copied before its first write, as the history keeps the old one.
local function grid(node: Node): Grid
	local chunks, own, keys = chunksOf(node), {}, {}
	local function locate(cell: vector): (string, number)
		local chunk = cell // EDGE + vector.zero
		local within = cell - chunk * EDGE
		keys[chunk] = keys[chunk] or tostring(chunk)
		return keys[chunk], ((within.x * EDGE + within.y) * EDGE + within.z) * CELL
	end
	local function claim(cell: vector, holds: boolean): (buffer?, number)
		local key, offset = locate(cell)
		if not own[key] and (chunks[key] or holds) then
			tree.note(node, "$" .. key, chunks[key])
			own[key] = if chunks[key]
				then buffer.fromstring(buffer.tostring(chunks[key]))
				else buffer.create(CHUNK_BYTES)
			chunks[key] = own[key]
		end
		return own[key], offset
	end
	return {
		read = function(cell)
			local key, offset = locate(cell)
			local bits = if chunks[key] then buffer.readbits(chunks[key], offset * 8, 24) else 0
			return bits % 256, bits // 256 % 256, bits // 65536
		end,
		write = function(cell, material, solid, water)
			local key, offset = locate(cell)
			local chunk = own[key] or claim(cell, solid + water > 0)
			if chunk then
				local bits = if solid == 0 or material == AIR then 0 else material + solid * 256
				buffer.writebits(chunk, offset * 8, 24, bits + water * 65536)
			end
		end,
		find = function(cell)
			local key, offset = locate(cell)
			return chunks[key], offset
		end,
		claim = claim,
	}
end

local function toByte(occupancy: any): number
	return if expect(occupancy, "number", 4) > 0 then math.round(math.min(occupancy, 1) * 255) else 0
end

local function checkSize(size: vector)
	if not (size.x * size.y * size.z <= MOST_CELLS) then
		fail("Region is too large")
	end
end

local function eachCell(
	low: vector,
	size: vector,
	visit: (cell: vector, x: number, y: number, z: number) -> ()
)
	checkSize(size)
	for x = 1, size.x do
		for y = 1, size.y do
			for z = 1, size.z do
				visit(low + vector.create(x - 1, y - 1, z - 1), x, y, z)
			end
		end
	end
end

local function cellsOf(region: any, resolution: any): (vector, vector)
	local size = expect(region, "Region3", 1).Size / STUDS
	local low = region.CFrame.Position / STUDS - size / 2
	if resolution ~= STUDS then
		fail("Resolution has to be 4")
	elseif low ~= vector.floor(low) or size ~= vector.floor(size) then
		fail("Region has to be aligned to the grid (use Region3:ExpandToGrid)")
	elseif size.x <= 0 or size.y <= 0 or size.z <= 0 then
		fail("Region cannot be empty")
	end
	return low, size
end

local function readArray(node: Node, region: any, resolution: any, pick: (number, number, number) -> any): any
	local cells, low, size = grid(node), cellsOf(region, resolution)
	local array: any = { Size = size }
	eachCell(low, size, function(cell, x, y, z)
		array[x] = array[x] or {}
		array[x][y] = array[x][y] or {}
		array[x][y][z] = pick(cells.read(cell))
	end)
	return array
end

local function checkShape(array: any, size: vector)
	local fits = type(array) == "table" and #array == size.x
	for x = 1, if fits then size.x else 0 do
		fits = fits and #array[x] == size.y
		for y = 1, if fits then size.y else 0 do
			fits = fits and #array[x][y] == size.z
		end
	end
	if not fits then
		fail("The voxel array's size does not match the region")
	end
end

-- These two show one thing a cell, so the water that shares a cell with land is lost on the way.
function methods.ReadVoxels(node: Node, region: any, resolution: any): (any, any)
	local materials = readArray(node, region, resolution, function(material, solid, water)
		return materialOf(if solid == 0 and water > 0 then WATER else material)
	end)
	return materials,
		readArray(node, region, resolution, function(_, solid, water)
			return values.float32((if solid > 0 then solid else water) / 255)
		end)
end

function methods.WriteVoxels(node: Node, region: any, resolution: any, materials: any, occupancies: any)
	local cells, low, size = grid(node), cellsOf(region, resolution)
	checkShape(materials, size)
	checkShape(occupancies, size)
	eachCell(low, size, function(cell, x, y, z)
		local material, amount = materialCode(materials[x][y][z]), toByte(occupancies[x][y][z])
		cells.write(
			cell,
			material,
			if material == WATER then 0 else amount,
			if material == WATER then amount else 0
		)
	end)
end

local CHANNELS: { [string]: number } = { SolidMaterial = 1, SolidOccupancy = 2, LiquidOccupancy = 3 }

local function channelNumber(name: any): number
	return CHANNELS[name] or fail(`Unknown channel id {name}`)
end

-- Visits each stretch of a row that lies in one chunk, by its first cell and its positions in the arrays.
local function eachStretch(
	low: vector,
	size: vector,
	visit: (cell: vector, x: number, y: number, first: number, last: number) -> ()
)
	checkSize(size)
	for x = 1, size.x do
		for y = 1, size.y do
			local first = 1
			while first <= size.z do
				local cell = low + vector.create(x - 1, y - 1, first - 1)
				local last = math.min(first + EDGE - 1 - cell.z % EDGE, size.z)
				visit(cell, x, y, first, last)
				first = last + 1
			end
		end
	end
end

-- What each byte stands for, from 0.
local MATERIAL_OF, OCCUPANCY_OF = {}, {}
for byte = 0, 255 do
	MATERIAL_OF[byte + 1] = if byte <= #MATERIALS then materialOf(byte) else nil
	OCCUPANCY_OF[byte + 1] = values.float32(byte / 255)
end

function methods.ReadVoxelChannels(node: Node, region: any, resolution: any, names: any): any
	local cells, low, size = grid(node), cellsOf(region, resolution)
	local channels: any, arrays: { [number]: any } = { Size = size }, {}
	for _, name in expect(names, "table", 3) do
		channels[name] = {}
		arrays[channelNumber(name)] = channels[name]
	end
	eachStretch(low, size, function(cell, x, y, first, last)
		local chunk, offset = cells.find(cell)
		for channel, array in arrays do
			local meanings = if channel == 1 then MATERIAL_OF else OCCUPANCY_OF
			local plane = array[x] or {}
			local row = plane[y] or table.create(size.z, meanings[1])
			array[x], plane[y] = plane, row
			if chunk then
				local at = offset + channel - 1
				for z = first, last do
					row[z] = meanings[buffer.readu8(chunk, at) + 1]
					at += CELL
				end
			end
		end
	end)
	return channels
end

function methods.WriteVoxelChannels(node: Node, region: any, resolution: any, channels: any)
	local cells, low, size = grid(node), cellsOf(region, resolution)
	local given = {}
	for name, array in expect(channels, "table", 3) do
		if name ~= "Size" then
			given[channelNumber(name)] = array
			checkShape(array, size)
		end
	end
	-- Most cells are like the one before.
	local item, code, amount, solidByte, wetness, waterByte = Material.Air, AIR, 0, 0, 0, 0
	eachStretch(low, size, function(cell, x, y, first, last)
		local materials, solids, waters =
			given[1] and given[1][x][y], given[2] and given[2][x][y], given[3] and given[3][x][y]
		local chunk, offset = cells.claim(cell, false)
		for z = first, last do
			if materials and not rawequal(materials[z], item) then
				item, code = materials[z], materialCode(materials[z])
			end
			if solids and solids[z] ~= amount then
				amount, solidByte = solids[z], toByte(solids[z])
			end
			if waters and waters[z] ~= wetness then
				wetness, waterByte = waters[z], toByte(waters[z])
			end
			local material = if materials then code elseif chunk then buffer.readu8(chunk, offset) else AIR
			local solid = if solids then solidByte elseif chunk then buffer.readu8(chunk, offset + 1) else 0
			local water = if waters then waterByte elseif chunk then buffer.readu8(chunk, offset + 2) else 0
			chunk = chunk or (solid + water > 0 and cells.claim(cell, true)) or nil
			if chunk then
				buffer.writeu16(
					chunk,
					offset,
					if solid == 0 or material == AIR then 0 else material + solid * 256
				)
				buffer.writeu8(chunk, offset + 2, water)
			end
			offset += CELL
		end
	end)
end

-- `depth` says how far a point, in the shape's own space, lies inside the shape.
local function fill(node: Node, frame: any, size: vector, given: any, depth: (vector) -> number)
	local cells, material, centre = grid(node), materialCode(given), frame.Position
	local x, y, z = frame.XVector, frame.YVector, frame.ZVector
	local half = (vector.abs(x) * size.x + vector.abs(y) * size.y + vector.abs(z) * size.z) / 2
	local low = vector.floor((centre - half) / STUDS)
	eachCell(low, vector.ceil((centre + half) / STUDS) - low, function(cell)
		local offset = (cell + vector.one / 2) * STUDS - centre
		local point = vector.create(vector.dot(offset, x), vector.dot(offset, y), vector.dot(offset, z))
		local amount = toByte(0.5 + depth(point) / STUDS)
		local old, solid, water = cells.read(cell)
		if amount == 0 then
			return
		elseif material == AIR then
			cells.write(cell, old, math.min(solid, 255 - amount), math.min(water, 255 - amount))
		elseif material == WATER then
			cells.write(cell, old, math.min(solid, 255 - amount), math.max(water, amount))
		else
			cells.write(cell, material, math.max(solid, amount), if amount == 255 then 0 else water)
		end
	end)
end

local function boxDepth(size: vector, point: vector): number
	local room = size / 2 - vector.abs(point)
	return math.min(room.x, room.y, room.z)
end

function methods.FillBlock(node: Node, frame: any, size: any, material: any)
	fill(node, expect(frame, "CFrame", 1), expect(size, "Vector3", 2), material, function(point)
		return boxDepth(size, point)
	end)
end

function methods.FillWedge(node: Node, frame: any, size: any, material: any)
	local slope = vector.normalize(vector.create(0, expect(size, "Vector3", 2).z, -size.y))
	fill(node, expect(frame, "CFrame", 1), size, material, function(point)
		return math.min(boxDepth(size, point), -vector.dot(slope, point))
	end)
end

function methods.FillBall(node: Node, centre: any, radius: any, material: any)
	local frame = datatypes.CFrame.new(expect(centre, "Vector3", 1))
	fill(node, frame, vector.one * 2 * expect(radius, "number", 2), material, function(point)
		return radius - vector.magnitude(point)
	end)
end

function methods.FillCylinder(node: Node, frame: any, height: any, radius: any, material: any)
	local size = vector.create(2 * expect(radius, "number", 3), expect(height, "number", 2), 2 * radius)
	fill(node, expect(frame, "CFrame", 1), size, material, function(point)
		return math.min(boxDepth(size, point), radius - math.sqrt(point.x ^ 2 + point.z ^ 2))
	end)
end

function methods.FillRegion(node: Node, region: any, resolution: any, material: any)
	cellsOf(region, resolution)
	methods.FillBlock(node, region.CFrame, region.Size, material)
end

function methods.ReplaceMaterial(node: Node, region: any, resolution: any, from: any, to: any)
	local materials, occupancies = methods.ReadVoxels(node, region, resolution)
	local old = values.expectItem("Material", from)
	eachCell(vector.zero, materials.Size, function(_, x, y, z)
		if materials[x][y][z] == old then
			materials[x][y][z] = to
			occupancies[x][y][z] = if old == Material.Air then 1 else occupancies[x][y][z]
		end
	end)
	methods.WriteVoxels(node, region, resolution, materials, occupancies)
end

function methods.Clear(node: Node)
	local chunks = chunksOf(node)
	for key, chunk in chunks do
		tree.note(node, "$" .. key, chunk)
		chunks[key] = nil
	end
end

-- Visits each cell that holds something.
local function eachFilled(node: Node, visit: (cell: vector, number, number, number) -> ())
	local cells = grid(node)
	for key in table.clone(chunksOf(node)) do
		local chunk = datatypes.Vector3.new(table.unpack(string.split(key, ",")))
		eachCell(chunk * EDGE, vector.one * EDGE, function(cell)
			local material, solid, water = cells.read(cell)
			if solid + water > 0 then
				visit(cell, material, solid, water)
			end
		end)
	end
end

function methods.CountCells(node: Node): number
	local count = 0
	eachFilled(node, function()
		count += 1
	end)
	return count
end

local function whole(cell: any): vector
	return vector.create(cell.X, cell.Y, cell.Z)
end

local function isWithin(cell: vector, low: vector, high: vector): boolean
	return vector.min(vector.max(cell, low), high) == cell
end

function methods.CopyRegion(node: Node, region: any): any
	local low, high = whole(expect(region, "Region3int16", 1).Min), whole(region.Max)
	local copy = tree.new("TerrainRegion")
	local cells, saved = grid(copy), {}
	eachFilled(node, function(cell, ...)
		if isWithin(cell, low, high) then
			cells.write(cell - low, ...)
		end
	end)
	for key, chunk in chunksOf(copy) do
		table.insert(saved, key .. "\0" .. buffer.tostring(chunk))
	end
	copy.props.ExtentsMin, copy.props.ExtentsMax = region.Min, region.Max
	copy.savedVoxels = table.concat(saved)
	return tree.handle(copy)
end

local function sizeInCells(copy: Node): vector
	local props = copy.props
	return if props.ExtentsMax
		then whole(props.ExtentsMax) - whole(props.ExtentsMin) + vector.one
		else vector.zero
end
classes.define("TerrainRegion").get.SizeInCells = sizeInCells

function methods.PasteRegion(node: Node, region: any, corner: any, withEmptyCells: any)
	local copy, low = values.node(region, 1), whole(expect(corner, "Vector3int16", 2))
	local cells, high = grid(node), low + sizeInCells(copy) - vector.one
	if withEmptyCells then
		eachFilled(node, function(cell)
			if isWithin(cell, low, high) then
				cells.write(cell, AIR, 0, 0)
			end
		end)
	end
	eachFilled(copy, function(cell, ...)
		cells.write(low + cell, ...)
	end)
end

function behaviour.get.MaxExtents(): any
	local corner = datatypes.Vector3int16.new
	return datatypes.Region3int16.new(corner(-32000, -32000, -32000), corner(32000, 32000, 32000))
end

function methods.WorldToCell(_, position: any): vector
	return expect(position, "Vector3", 1) // STUDS
end

function methods.CellCornerToWorld(_, x: any, y: any, z: any): vector
	return datatypes.Vector3.new(x, y, z) * STUDS
end

function methods.CellCenterToWorld(_, x: any, y: any, z: any): vector
	return (datatypes.Vector3.new(x, y, z) + vector.one / 2) * STUDS
end

local function colorOffset(material: any): number
	local code = materialCode(material)
	return if code > WATER then code * 3 else fail("Unsupported terrain material")
end

function methods.GetMaterialColor(node: Node, material: any): any
	local offset = colorOffset(material)
	return datatypes.Color3.fromRGB(string.byte(tree.get(node, "MaterialColors"), offset + 1, offset + 3))
end

function methods.SetMaterialColor(node: Node, material: any, color: any)
	local colors = buffer.fromstring(tree.get(node, "MaterialColors"))
	local bytes = string.char(toByte(expect(color, "Color3", 2).R), toByte(color.G), toByte(color.B))
	buffer.writestring(colors, colorOffset(material), bytes)
	tree.set(node, "MaterialColors", buffer.tostring(colors))
end

-- Whether a ray passes through a cell that holds something.
function terrain.isCrossed(node: Node, origin: vector, direction: vector): boolean
	local cells, steps = grid(node), math.ceil(vector.magnitude(direction))
	for step = 1, if next(chunksOf(node)) then steps else 0 do
		local _, solid, water = cells.read((origin + direction * (step / steps)) // STUDS)
		if solid + water > 0 then
			return true
		end
	end
	return false
end

return terrain
