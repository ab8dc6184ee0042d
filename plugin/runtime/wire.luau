--!strict
-- Reads requests and writes replies. `src/studio/runtime/wire.rs` is the other end.
-- Studio's own JSON is not used: it drops keys, refuses some strings and revives some tables.

local Text = require("./text")

local Wire = {}

-- A bridge's `loadstring` makes every use of a global a lookup.
local type, next, string = type, next, string

-- One segment of a path, and through `parent` the whole of it. See `model::Target`.
export type Target = {
	parent: Target?,
	name: string,
	class: string,
	index: number,
	count: number,
	mark: string?,
	handle: string?,
	isTarget: boolean?,
	-- Whether its handle also serves to find its descendants.
	isAnchor: boolean?,
}

-- A field, and no metatable: a receipt that one bundle keeps is encoded by the other.
local function tagged(target: Target): Target
	target.isTarget = true
	return target
end

Wire.GAME = tagged({ name = "game", class = "DataModel", index = 1, count = 1 })

local STRING, SEMICOLON, ZERO = string.byte("s;0", 1, 3)

function Wire.decode(text: string): any
	local at = 1
	-- Pieces of text, and then targets.
	local targets: { any } = {}

	local function number(): number
		local stop = string.find(text, ";", at, true) :: number
		local value = tonumber(string.sub(text, at, stop - 1)) :: number
		at = stop + 1
		return value
	end

	local function value(): any
		-- Most of a request is keys and words of under ten bytes.
		local first, digit, after = string.byte(text, at, at + 2)
		if first == STRING and after == SEMICOLON then
			local start = at + 3
			at = start + digit - ZERO
			return string.sub(text, start, at - 1)
		end
		local tag = string.sub(text, at, at)
		at += 1
		if tag == "s" then
			local length = number()
			at += length
			return string.sub(text, at - length, at - 1)
		elseif tag == "n" then
			return number()
		elseif tag == "@" then
			return targets[number()]
		elseif tag == "+" then
			local pieces = value()
			for position, piece in pieces do
				pieces[position] = targets[piece]
			end
			return table.concat(pieces)
		elseif tag == "t" or tag == "f" then
			return tag == "t"
		elseif tag == "z" then
			return nil
		end
		assert(tag == "[" or tag == "{", "the request is damaged")
		local items: { [any]: any }, count = {}, 0
		local close = string.byte(if tag == "[" then "]" else "}")
		while string.byte(text, at) ~= close do
			count += 1
			local key: any = if tag == "[" then count else value()
			items[key] = value()
		end
		at += 1
		return items
	end

	for position, row in value() do
		targets[position] = if type(row) == "string"
			then row
			elseif row[1] == nil then Wire.GAME
			else tagged({
				parent = targets[row[1]],
				name = row[2],
				class = row[3],
				index = row[4],
				count = row[5],
				mark = row[6],
				handle = row[7],
			})
	end
	return value()
end

local ESCAPES = { ['"'] = '\\"', ["\\"] = "\\\\", ["\n"] = "\\n", ["\t"] = "\\t" }
for byte = 0, 127 do
	local character = string.char(byte)
	if byte < 32 or byte == 127 then
		ESCAPES[character] = ESCAPES[character] or string.format("\\u%04x", byte)
	end
end

local function escapeWide(character: string): string
	local code = utf8.codepoint(character)
	if code < 0x10000 then
		return string.format("\\u%04x", code)
	end
	code -= 0x10000
	return string.format("\\u%04x\\u%04x", 0xD800 + code // 1024, 0xDC00 + code % 1024)
end

-- ASCII only, so that a reply can be cut anywhere and every carrier counts its length alike.
local function quote(text: string): string
	if string.find(text, "^[ !#-Z_a-~]*$") == nil then
		text = string.gsub(Text.clean(text), '[%c"\\]', ESCAPES)
		if utf8.len(text) ~= #text then
			text = string.gsub(text, "[\194-\244][\128-\191]*", escapeWide)
		end
	end
	return '"' .. text .. '"'
end

-- JSON: the reply, then the rows of its targets. An empty table is an array.
function Wire.encode(reply: any): string
	local parts, rows = {}, {}
	local numbers: { [Target]: number } = {}
	local quoted: { [string]: string } = {}

	local function short(text: string?): string
		if text == nil then
			return "null"
		end
		quoted[text] = quoted[text] or quote(text)
		return quoted[text]
	end

	local function numberOf(target: Target): number
		if not target.parent then
			return 0
		elseif not numbers[target] then
			local parent = numberOf(target.parent :: Target)
			local names = `{short(target.name)},{short(target.class)},{target.index},{target.count}`
			local mark = if target.mark then `"{target.mark}"` else "null"
			table.insert(
				rows,
				`[{parent},{names},{mark},{if target.handle then quote(target.handle) else "null"}]`
			)
			numbers[target] = #rows
		end
		return numbers[target]
	end

	-- By key: how it is written as the first of a table, and after that.
	local firsts: { [string]: string }, laters: { [string]: string } = {}, {}

	local function write(value: any)
		local kind = type(value)
		if kind == "string" then
			parts[#parts + 1] = quoted[value] or if #value < 64 then short(value) else quote(value)
		elseif kind ~= "table" then
			parts[#parts + 1] = tostring(value)
		elseif value.isTarget then
			parts[#parts + 1] = `\{"@":{numberOf(value)}}`
		elseif value[1] ~= nil or next(value) == nil then
			parts[#parts + 1] = "["
			for position, item in ipairs(value) do
				parts[#parts + 1] = if position > 1 then "," else ""
				write(item)
			end
			parts[#parts + 1] = "]"
		else
			local heads = firsts
			for key, item in value do
				if not heads[key] then
					firsts[key], laters[key] = `\{{short(key)}:`, `,{short(key)}:`
				end
				parts[#parts + 1], heads = heads[key], laters
				write(item)
			end
			parts[#parts + 1] = "}"
		end
	end

	write(reply)
	return `[{table.concat(parts)},[{table.concat(rows, ",")}]]`
end

return Wire
