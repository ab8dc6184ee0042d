--!strict
-- Engine values as a type and one canonical text. See `model::Value`.

local Text = require("./text")
local Wire = require("./wire")
local attempt = require("./attempt")

local Value = {}

local typeof, rawequal, concat = typeof, rawequal, table.concat

export type Value = { t: string, v: string?, to: Wire.Target? }

-- A datatype that is a list of numbers.
type Numeric = { split: (any) -> ...number, join: (...number) -> any }

local function numeric(library: any, split: (any) -> ...number): Numeric
	return { split = split, join = library and library.new }
end

local function xy(value: any): ...number
	return value.X, value.Y
end

local function xyz(value: any): ...number
	return value.X, value.Y, value.Z
end

local function sequence(library: any, width: number, split: (any) -> { number }, join: any): Numeric
	return {
		split = function(value)
			local numbers: { number } = {}
			for _, keypoint in value.Keypoints do
				table.move(split(keypoint), 1, width, #numbers + 1, numbers)
			end
			return table.unpack(numbers)
		end,
		join = function(...)
			local numbers: { number }, keypoints: { any } = { ... }, {}
			for first = 1, #numbers, width do
				table.insert(keypoints, (join(table.unpack(numbers, first, first + width - 1))))
			end
			return library.new(keypoints)
		end,
	}
end

local NUMERIC: { [string]: Numeric } = {
	Vector2 = numeric(Vector2, xy),
	Vector3 = numeric(Vector3, xyz),
	Vector2int16 = numeric(Vector2int16, xy),
	Vector3int16 = numeric(Vector3int16, xyz),
	CFrame = numeric(CFrame, function(value)
		return value:GetComponents()
	end),
	Color3 = numeric(Color3, function(value)
		return value.R, value.G, value.B
	end),
	BrickColor = numeric(BrickColor, function(value)
		return value.Number
	end),
	UDim = numeric(UDim, function(value)
		return value.Scale, value.Offset
	end),
	UDim2 = numeric(UDim2, function(value)
		return value.X.Scale, value.X.Offset, value.Y.Scale, value.Y.Offset
	end),
	Rect = numeric(Rect, function(value)
		return value.Min.X, value.Min.Y, xy(value.Max)
	end),
	NumberRange = numeric(NumberRange, function(value)
		return value.Min, value.Max
	end),
	PhysicalProperties = numeric(PhysicalProperties, function(value)
		local numbers = { value.Density, value.Friction, value.Elasticity, value.FrictionWeight }
		numbers[5] = value.ElasticityWeight
		-- Older engines lack it.
		attempt(function()
			numbers[6] = value.AcousticAbsorption
		end)
		return table.unpack(numbers)
	end),
	Ray = {
		split = function(value)
			return value.Origin.X, value.Origin.Y, value.Origin.Z, xyz(value.Direction)
		end,
		join = function(x: number, y: number, z: number, ...)
			return Ray.new(Vector3.new(x, y, z), Vector3.new(...))
		end :: any,
	},
	NumberSequence = sequence(NumberSequence, 3, function(keypoint)
		return { keypoint.Time, keypoint.Value, keypoint.Envelope }
	end, NumberSequenceKeypoint.new),
	ColorSequence = sequence(ColorSequence, 4, function(keypoint)
		return { keypoint.Time, keypoint.Value.R, keypoint.Value.G, keypoint.Value.B }
	end, function(time: number, ...)
		return ColorSequenceKeypoint.new(time, Color3.new(...))
	end),
}

-- Any other type that can be brought back from its text.
type Spelled = { spell: (any) -> string?, read: (string) -> any }

local function flags(library: any, enum: any, names: { string }): Spelled
	return {
		spell = function(value)
			local set = {}
			for _, name in names do
				if value[name] then
					table.insert(set, name)
				end
			end
			return table.concat(set, ", ")
		end,
		read = function(text)
			local items = {}
			for name in string.gmatch(text, "%a+") do
				table.insert(items, enum[name])
			end
			return library.new(table.unpack(items))
		end,
	}
end

local SPELLED: { [string]: Spelled } = {
	-- Luau prints the shortest text that reads back as the same double; -0, nan and inf too.
	number = { spell = tostring, read = tonumber :: any },
	boolean = {
		spell = tostring,
		read = function(text)
			return text == "true"
		end,
	},
	EnumItem = {
		spell = tostring,
		read = function(text)
			local enum, name = string.match(text, "^Enum%.([^.]+)%.(.+)$")
			return (Enum :: any)[enum][name]
		end,
	},
	Faces = flags(Faces, Enum.NormalId, { "Right", "Top", "Back", "Left", "Bottom", "Front" }),
	Axes = flags(Axes, Enum.Axis, { "X", "Y", "Z" }),
	Font = {
		spell = function(value)
			return `{value.Family}, {value.Weight.Name}, {value.Style.Name}`
		end,
		read = function(text)
			local family, weight, style = string.match(text, "^(.*), (%a+), (%a+)$")
			return Font.new(family, (Enum.FontWeight :: any)[weight], (Enum.FontStyle :: any)[style])
		end,
	},
	InstanceHandle = {
		-- Only the empty one. `Field` gives any other as the instance that it points at.
		spell = function(value)
			return if value:Get() then nil else ""
		end,
		read = function()
			return InstanceHandle.new()
		end,
	},
	Content = {
		-- One that holds an object lasts only as long as the object.
		spell = function(value)
			return if value.SourceType.Name == "None" then "" else value.Uri
		end,
		read = function(text)
			return if text == "" then Content.none else Content.fromUri(text)
		end,
	},
}

local function spell(raw: any): (string, string)
	local kind = typeof(raw)
	if kind == "string" then
		if utf8.len(raw) then
			return kind, raw
		end
		return "bytes", Text.toBase64(buffer.fromstring(raw))
	elseif NUMERIC[kind] then
		return kind, concat({ NUMERIC[kind].split(raw) }, ", ")
	elseif raw == nil then
		return kind, ""
	end
	local text = SPELLED[kind] and SPELLED[kind].spell(raw)
	if text then
		return kind, text
	end
	return "opaque", `{kind} {raw}`
end

function Value.encode(raw: any, locate: (Instance) -> Wire.Target): Value
	if typeof(raw) == "Instance" then
		return { t = "Instance", to = locate(raw) }
	end
	local kind, text = spell(raw)
	return { t = kind, v = text }
end

-- As `encode`, but equal values share one table, which a reply then holds once.
function Value.encoder(locate: (Instance) -> Wire.Target): (any) -> Value
	local known: { [string]: Value } = {}
	return function(raw)
		if typeof(raw) == "Instance" then
			return Value.encode(raw, locate)
		end
		local kind, text = spell(raw)
		if not known[text] or known[text].t ~= kind then
			known[text] = { t = kind, v = text }
		end
		return known[text]
	end
end

-- Not for `Instance` values, which need a resolver. It throws on an opaque one.
function Value.decode(value: Value): any
	local kind, text = value.t, value.v or ""
	if kind == "string" or kind == "voxels" then
		return text
	elseif kind == "nil" then
		return nil
	elseif kind == "bytes" then
		return buffer.tostring(Text.fromBase64(text))
	elseif SPELLED[kind] then
		return SPELLED[kind].read(text)
	elseif not NUMERIC[kind] then
		error(`a plugin cannot recreate the value {text}`, 0)
	end
	local numbers: { any } = string.split(text, ", ")
	for position, number in numbers do
		numbers[position] = tonumber(number)
	end
	return NUMERIC[kind].join(table.unpack(numbers))
end

-- Whether `raw` is bit for bit what `value` spells.
function Value.spells(value: Value, raw: any): boolean
	local kind, text = spell(raw)
	return (kind == value.t or value.t == "voxels") and text == (value.v or "")
end

-- For these, `==` compares each number exactly. So it is wrong only about NaN, and the sign of a zero.
local COMPARED_EXACTLY: { [string]: boolean } = { Vector3 = true, Color3 = true, CFrame = true }

-- Many values in a row are compared with one.
local latest: any, latestNumbers: { number }, latestHasZero = nil, {}, false

local function sameZeros(first: any, second: any): boolean
	local split = NUMERIC[typeof(first)].split
	if not rawequal(second, latest) or typeof(second) == "Vector3" then
		latest, latestNumbers = second, { split(second) }
		latestHasZero = table.find(latestNumbers, 0) ~= nil
	end
	if latestHasZero then
		for position, number in { split(first) } do
			if 1 / number ~= 1 / latestNumbers[position] then
				return false
			end
		end
	end
	return true
end

-- Bit for bit: NaN equals itself, and 0 is not -0.
function Value.same(first: any, second: any): boolean
	local kind = typeof(first)
	if kind ~= typeof(second) then
		return false
	elseif kind == "string" or kind == "boolean" or kind == "Instance" or kind == "nil" then
		return first == second
	elseif kind == "number" then
		return if first == second then 1 / first == 1 / second else first ~= first and second ~= second
	elseif kind == "InstanceHandle" then
		return first == second
	elseif COMPARED_EXACTLY[kind] then
		if first == second then
			return sameZeros(first, second)
		elseif first == first then
			return false
		end
	end
	return select(2, spell(first)) == select(2, spell(second))
end

-- A text that saving and reopening the place leaves alone. A file drops the sign of a zero, and
-- stores a rotation that is nearly square to the axes as exactly so.
function Value.lasting(raw: any): string
	local kind = typeof(raw)
	if kind == "number" or kind == "boolean" then
		return `{raw}`
	elseif not NUMERIC[kind] then
		return (select(2, spell(raw)))
	end
	local numbers = { NUMERIC[kind].split(raw) }
	for position, number in numbers do
		local rotation = position > 3 and kind == "CFrame"
		numbers[position] = (if rotation then math.round(number * 100003) else number) + 0
	end
	return table.concat(numbers, ",")
end

function Value.alike(first: any, second: any): boolean
	local kind = typeof(first)
	if COMPARED_EXACTLY[kind] and first == second then
		return true
	elseif kind == "CFrame" and kind == typeof(second) then
		-- The engine works out where a welded part is, and rounds on the way.
		local others = { second:GetComponents() }
		for position, number in { first:GetComponents() } :: { number } do
			local near = math.abs(number - others[position]) <= 1e-5 + math.abs(number) * 4e-7
			if not near and tostring(number) ~= tostring(others[position]) then
				return false
			end
		end
		return true
	elseif kind == typeof(second) and NUMERIC[kind] then
		return Value.lasting(first) == Value.lasting(second)
	end
	return Value.same(first, second)
end

return Value
