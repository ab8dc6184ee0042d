--!strict
-- Turns what the code returned, or threw, into the text that its bridge would have made of it.
-- This runs inside the call, since `tostring` can run the code's own metamethods.

local Frames = require("./frames")
local Membrane = require("./membrane")
local Text = require("../text")

local Results = {}

-- What each bridge calls the caller's code.
Results.NAMES =
	{ chrrxs = "user_code", official = "AssistantCommand", native = "code" } :: { [string]: string }

local DEEPEST = 100

local MOST_VALUES = 1000000

-- A table that holds another twice, forty deep, is a trillion values as text. Counting those is quick.
local function size(value: any, sizes: { [any]: number }): number
	if type(value) ~= "table" then
		return 1
	elseif not sizes[value] then
		sizes[value] = 1
		local total = 1
		for _, item in next, value do
			total += size(item, sizes)
		end
		sizes[value] = total
	end
	return sizes[value]
end

local function toJson(value: any): string
	return game:GetService("HttpService"):JSONEncode(value)
end

-- A table as data that JSON can hold. With `arrays` false, a list is keyed by "1", "2" and so on.
local function plain(value: any, arrays: boolean, above: { [any]: any }, depth: number): any
	if type(value) == "boolean" or (type(value) == "number" and math.abs(value) < math.huge) then
		return value
	elseif typeof(value) == "Instance" and arrays then
		return value:GetFullName()
	elseif type(value) ~= "table" then
		return Text.clean(tostring(value))
	elseif above[value] or depth > DEEPEST then
		return "[cycle]"
	end
	-- Tables that hold each other multiply in the same way, and `size` cannot see that.
	above.visits = (above.visits or 0) + 1
	assert(above.visits <= MOST_VALUES, "the result has more than a million values; return less")
	local count = 0
	for _ in next, value do
		count += 1
	end
	local isList, result = arrays and count == rawlen(value), {}
	above[value] = true
	for key, item in next, value do
		result[if isList then key else Text.clean(tostring(key))] = plain(item, arrays, above, depth + 1)
	end
	above[value] = nil
	return result
end

-- False for nil.
function Results.returned(dialect: string, membrane: Membrane.Membrane, ...: any): string | false
	local value = if dialect == "native" and select("#", ...) > 1 then { ... } else (...)
	if value == nil then
		return false
	end
	local real = membrane.inward(value)
	if type(real) ~= "table" then
		return if dialect == "native" and typeof(real) == "Instance"
			then real:GetFullName()
			else tostring(value)
	elseif size(real, {}) > MOST_VALUES then
		error("the result has more than a million values; return less", 0)
	elseif dialect ~= "chrrxs" then
		return toJson(plain(real, dialect == "native", {}, 0))
	end
	local encoded, text = pcall(toJson, real)
	return if encoded then text else tostring(value)
end

-- For an error handler.
function Results.message(frames: Frames.Frames, problem: any): string
	local shown, text = pcall(tostring, Frames.blame(frames, problem))
	return Frames.rename(frames, if shown then text else "an error that cannot be shown")
end

-- The same, with what the bridge adds.
function Results.failure(dialect: string, frames: Frames.Frames, problem: any): string
	local message = Results.message(frames, problem)
	if dialect == "chrrxs" then
		local lines = Frames.trace(frames)
		table.insert(lines, 1, message)
		return table.concat(lines, "\n")
	end
	-- Many of the engine's errors name no line.
	local line = Frames.current(frames)
	return if dialect == "native"
			and line
			and not string.find(message, "^[^\n]-:%d+: ")
		then `{Results.NAMES.native}:{line}: {message}`
		else message
end

-- `problem` is "line: message".
function Results.syntaxError(dialect: string, problem: string): string
	return `{if dialect == "chrrxs" then "Compile error: " else ""}{Results.NAMES[dialect]}:{problem}`
end

return Results
