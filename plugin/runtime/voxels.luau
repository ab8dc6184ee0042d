--!strict
-- Terrain as cubes of voxels. A cube's name is its lowest corner in studs, and its value is text.

local Text = require("./text")
local attempt = require("./attempt")

local Voxels = {}

local RESOLUTION = 4
local SIDE = 16
local STUDS = SIDE * RESOLUTION
-- A run of equal voxels: how many, material, solid occupancy, water occupancy.
local RUN = "<I2I2ff"

-- By thread, while it is in `Voxels.remembering`: the cubes that it has read, and not written since.
local memories: { [thread]: { [string]: string }? } = setmetatable({}, { __mode = "k" }) :: any

local function nameOf(x: number, y: number, z: number): string
	return string.format("%d, %d, %d", x * STUDS, y * STUDS, z * STUDS)
end

local function region(name: string): any
	local x, y, z = string.match(name, "^(%S+), (%S+), (%S+)$")
	local corner = Vector3.new(tonumber(x), tonumber(y), tonumber(z))
	return Region3.new(corner, corner + Vector3.new(STUDS, STUDS, STUDS))
end

-- How many cubes a box touches, and their names unless there are more than `limit`.
function Voxels.cubes(low: any, high: any, limit: number): (number, { string }?)
	local first, last, count = {}, {}, 1
	for _, axis in { "X", "Y", "Z" } do
		first[axis] = math.min(low[axis], high[axis]) // STUDS
		last[axis] = math.max(low[axis], high[axis]) // STUDS
		count *= last[axis] - first[axis] + 1
	end
	-- Written so that NaN fails too.
	local fits = count <= limit
	if not fits then
		return count, nil
	end
	local names = {}
	for x = first.X, last.X do
		for y = first.Y, last.Y do
			for z = first.Z, last.Z do
				table.insert(names, nameOf(x, y, z))
			end
		end
	end
	return count, names
end

-- The cubes that are this many out from the origin, at the heights where terrain mostly is.
function Voxels.ring(distance: number): { string }
	local names = {}
	for x = -distance - 1, distance do
		for z = -distance - 1, distance do
			for y = -2, if math.max(x, z, -x - 1, -z - 1) == distance then 2 else -3 do
				table.insert(names, nameOf(x, y, z))
			end
		end
	end
	return names
end

function Voxels.clear(terrain: any, name: string)
	terrain:FillRegion(region(name), RESOLUTION, Enum.Material.Air)
end

-- Only channels show a voxel that holds both ground and water.
local function channels(terrain: any, name: string): (any, any, any)
	local has, read = attempt(function()
		local wanted = { "SolidMaterial", "SolidOccupancy", "LiquidOccupancy" }
		return terrain:ReadVoxelChannels(region(name), RESOLUTION, wanted)
	end)
	if has then
		return read.SolidMaterial, read.SolidOccupancy, read.LiquidOccupancy
	end
	local materials, occupancies = terrain:ReadVoxels(region(name), RESOLUTION)
	return materials, occupancies, nil
end

-- The materials' values, and the materials by those. Both are filled in when they are first needed.
local valueOf: { [any]: number }, materialOf: { [number]: any } = {}, {}
local function listMaterials()
	for _, material in if next(valueOf) then {} else Enum.Material:GetEnumItems() do
		valueOf[material], materialOf[material.Value] = material.Value, material
	end
end

local function encode(materials: any, solids: any, liquids: any): string
	listMaterials()
	local runs: { string }, dry = {}, table.create(SIDE, -1)
	-- Comparing two items is a call, which takes ten times as long as looking one up.
	local values = valueOf
	local start, material, solid, liquid = 0, -1, 0, 0
	for x = 1, SIDE do
		for y = 1, SIDE do
			local materialRow, solidRow = materials[x][y], solids[x][y]
			local liquidRow = if liquids then liquids[x][y] else dry
			for z = 1, SIDE do
				if solidRow[z] ~= solid or values[materialRow[z]] ~= material or liquidRow[z] ~= liquid then
					local at = ((x - 1) * SIDE + y - 1) * SIDE + z - 1
					if at > 0 then
						table.insert(runs, string.pack(RUN, at - start, material, solid, liquid))
					end
					start, material, solid, liquid = at, materialRow[z].Value, solidRow[z], liquidRow[z]
				end
			end
		end
	end
	table.insert(runs, string.pack(RUN, SIDE ^ 3 - start, material, solid, liquid))
	return Text.toBase64(buffer.fromstring(table.concat(runs)))
end

function Voxels.read(terrain: any, name: string): string
	local memory = memories[coroutine.running()]
	local text = memory and memory[name] or encode(channels(terrain, name))
	-- Others may change the terrain once this thread yields.
	if memory and (next(memory) or pcall(task.defer :: any, table.clear, memory)) then
		memory[name] = text
	end
	return text
end

-- Planning and checking read a cube many times over. In `work` it is read once, until it is written or the
-- thread yields. So `work` must change terrain only through `Voxels.write`.
function Voxels.remembering<R..., A...>(work: (A...) -> R..., ...: A...): R...
	local thread = coroutine.running()
	memories[thread] = {}
	local results = table.pack(pcall(work :: any, ...))
	memories[thread] = nil
	if not results[1] then
		error(results[2], 0)
	end
	return (table.unpack :: any)(results, 2, results.n)
end

-- Gives the three channels. Whole rows of one run are one table.
local function decode(text: string): (any, any, any)
	listMaterials()
	local runs, at, done = buffer.tostring(Text.fromBase64(text)), 1, 0
	local rows: { { any } } = { {}, {}, {} }
	while at <= #runs do
		local length, material, solid, liquid, after = (string.unpack :: any)(RUN, runs, at)
		for channel, value in { materialOf[material], solid, liquid } do
			local own, whole = rows[channel], nil
			for row = done // SIDE, (done + length - 1) // SIDE do
				if not own[row + 1] then
					-- A later run may write over the end of the last.
					local isLast = (row + 1) * SIDE > done + length
					whole = if isLast or not whole then table.create(SIDE, value) else whole
					own[row + 1] = whole
				else
					for z = done % SIDE + 1, SIDE do
						own[row + 1][z] = value
					end
				end
			end
		end
		at, done = after, done + length
	end
	local function cube(flat: { any }): any
		local planes = {}
		for x = 1, SIDE do
			planes[x] = table.move(flat, (x - 1) * SIDE + 1, x * SIDE, 1, {})
		end
		return planes
	end
	return cube(rows[1]), cube(rows[2]), cube(rows[3])
end

function Voxels.write(terrain: any, name: string, text: string)
	for _, memory: any in memories do
		memory[name] = nil
	end
	local materials, solids, liquids = decode(text)
	if liquids[1][1][1] < 0 then
		terrain:WriteVoxels(region(name), RESOLUTION, materials, solids)
	else
		local all = { SolidMaterial = materials, SolidOccupancy = solids, LiquidOccupancy = liquids }
		terrain:WriteVoxelChannels(region(name), RESOLUTION, all)
	end
end

return Voxels
