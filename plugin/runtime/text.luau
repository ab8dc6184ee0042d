--!strict
-- Strings: digests, base64, and making any bytes fit for JSON.

local Pace = require("./pace")

local Text = {}

local readu8, readu32, writeu8 = buffer.readu8, buffer.readu32, buffer.writeu8
local create, writestring, format = buffer.create, buffer.writestring, string.format
local byteswap, extract = bit32.byteswap, bit32.extract

-- In bytes, or groups of them: how much is done between two steps of a pace.
local BLOCK = 4096

-- The same sum as `wire::checksum`. Every product stays under 2^53, so doubles hold it exactly.
function Text.digest(text: string, pace: Pace.Step?): string
	local length = #text
	local bytes = create(length + 3)
	writestring(bytes, 0, text)
	local first, second = length, 1
	for start = 0, length - 1, BLOCK do
		for at = start, (if start + BLOCK < length then start + BLOCK else length) - 1, 4 do
			local word = readu32(bytes, at)
			first = (first * 1000003 + word) % 4294967291
			second = (second * 999331 + word) % 4294967279
		end
		if pace then
			pace(BLOCK // 256)
		end
	end
	return format("%08x%08x", first, second)
end

-- Spells out the bytes that are not UTF-8, as `\xFF`.
function Text.clean(text: string): string
	if utf8.len(text) then
		return text
	end
	local parts, from = {}, 1
	while true do
		local valid, bad: any = utf8.len(text, from)
		if valid then
			return table.concat(parts) .. string.sub(text, from)
		end
		table.insert(
			parts,
			string.sub(text, from, bad - 1) .. string.format("\\x%02X", string.byte(text, bad))
		)
		from = bad + 1
	end
end

-- At most `length` bytes, cut between characters, and then `ending`.
function Text.cut(text: string, length: number, ending: string?): string
	if #text <= length then
		return text
	end
	while length > 0 and extract(string.byte(text, length + 1), 6, 2) == 2 do
		length -= 1
	end
	return string.sub(text, 1, length) .. (ending or "...")
end

function Text.count(count: number, noun: string): string
	return `{count} {noun}{if count == 1 then "" else "s"}`
end

-- An error without the position in our own code that Luau puts before it.
function Text.reason(problem: any): string
	return (string.gsub(tostring(problem), "^[^\n]-:%d+: ", ""))
end

local DIGITS = buffer.fromstring("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/")
local VALUES = buffer.create(256)
for value = 0, 63 do
	writeu8(VALUES, readu8(DIGITS, value), value)
end

-- Ours, because a carrier's sandbox may withhold EncodingService.
function Text.toBase64(data: buffer, pace: Pace.Step?): string
	local length = buffer.len(data)
	local groups = math.ceil(length / 3)
	local padded, out = create(groups * 3 + 1), create(groups * 4)
	buffer.copy(padded, 0, data)
	for group = 0, groups - 1 do
		local bits = byteswap(readu32(padded, group * 3))
		for digit = 0, 3 do
			writeu8(out, group * 4 + digit, readu8(DIGITS, extract(bits, 26 - digit * 6, 6)))
		end
		if pace and group % BLOCK == BLOCK - 1 then
			pace(BLOCK // 16)
		end
	end
	local padding = groups * 3 - length
	buffer.writestring(out, groups * 4 - padding, string.rep("=", padding))
	return buffer.tostring(out)
end

function Text.fromBase64(text: string, pace: Pace.Step?): buffer
	local digits, groups = buffer.fromstring(text), #text // 4
	local padded = buffer.create(groups * 3 + 1)
	for group = 0, groups - 1 do
		local bits = 0
		for digit = 0, 3 do
			bits = bits * 64 + readu8(VALUES, readu8(digits, group * 4 + digit))
		end
		buffer.writeu32(padded, group * 3, byteswap(bits * 256))
		if pace and group % BLOCK == BLOCK - 1 then
			pace(BLOCK // 16)
		end
	end
	local _, padding = string.gsub(string.sub(text, -2), "=", "")
	local out = buffer.create(groups * 3 - padding)
	buffer.copy(out, 0, padded, 0, buffer.len(out))
	return out
end

-- A method's string argument, as the engine reads it. It takes a number too.
function Text.argument(value: any): string
	if type(value) ~= "string" and type(value) ~= "number" then
		error(`string expected, got {typeof(value)}`, 0)
	end
	-- It also stops reading some names at a NUL, and would then change another field than we noted.
	return if string.find(value :: string, "\0", 1, true)
		then error("a name cannot contain a NUL character", 0)
		else `{value}`
end

return Text
