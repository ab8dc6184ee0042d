--!strict
-- Reads requests and writes replies. `src/studio/runtime/wire.rs` is the other end.
-- Studio's own JSON is not used: it drops keys, refuses some strings and revives some tables.

local Pace = require("./pace")
local Text = require("./text")

local Wire = {}

-- A bridge's `loadstring` makes every use of a global a lookup.
local type, next, string, tonumber = type, next, string, tonumber :: any
local byte, find, match, sub = string.byte, string.find, string.match :: any, string.sub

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

local STRING, SEMICOLON, ZERO, SET, ROW, START, END = byte("s;0=r[]", 1, 7)

-- Like changes come to share the tables of their fields and values, so nothing may change those.
function Wire.decode(text: string, pace: Pace.Step?): any
	local at, step = 1, pace or Pace.never
	local nodes: { any } = {}

	local function number(): number
		local stop = find(text, ";", at, true) :: number
		local value = tonumber(sub(text, at, stop - 1))
		at = stop + 1
		return value
	end

	local function value(): any
		-- Most of a request is keys and words of under ten bytes.
		local first, digit, after = byte(text, at, at + 2)
		if first == STRING and after == SEMICOLON then
			local start = at + 3
			at = start + digit - ZERO
			return sub(text, start, at - 1)
		elseif first == SET then
			local target, field, old, new, stop = match(text, "^=(%d+),(%d+),(%d+),(%d+);()", at)
			at = stop
			step()
			return {
				kind = "set",
				target = nodes[target + 0],
				field = nodes[field + 0],
				before = nodes[old + 0],
				after = nodes[new + 0],
			}
		end
		local tag = sub(text, at, at)
		at += 1
		if tag == "s" then
			local length = number()
			at += length
			return sub(text, at - length, at - 1)
		elseif tag == "n" then
			return number()
		elseif tag == "@" then
			return nodes[number()]
		elseif tag == "+" then
			local pieces = value()
			for position, piece in pieces do
				pieces[position] = nodes[piece]
			end
			return table.concat(pieces)
		elseif tag == "t" or tag == "f" then
			return tag == "t"
		elseif tag == "z" then
			return nil
		end
		assert(tag == "[" or tag == "{", "the request is damaged")
		local items: { [any]: any }, count = {}, 0
		local close = byte(if tag == "[" then "]" else "}")
		while byte(text, at) ~= close do
			count += 1
			local key: any = if tag == "[" then count else value()
			items[key] = value()
		end
		at += 1
		step()
		return items
	end

	local function node(tag: number): any
		if tag ~= ROW then
			local shared = value()
			return if tag == START then Wire.GAME else shared
		end
		local parent, index, count, stop = match(text, "^r(%d+),(%d+),(%d+);()", at)
		at = stop
		local name, class, mark, handle = value(), value(), value(), value()
		return {
			parent = nodes[parent + 0],
			name = name,
			class = class,
			index = index + 0,
			count = count + 0,
			mark = mark,
			handle = handle,
			isTarget = true,
		}
	end

	at += 1
	while byte(text, at) ~= END do
		nodes[#nodes + 1] = node(byte(text, at))
		step()
	end
	at += 1
	return value()
end

local ESCAPES = { ['"'] = '\\"', ["\\"] = "\\\\", ["\n"] = "\\n", ["\t"] = "\\t" }
for code = 0, 127 do
	local character = string.char(code)
	if code < 32 or code == 127 then
		ESCAPES[character] = ESCAPES[character] or string.format("\\u%04x", code)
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
	if find(text, "^[ !#-Z_a-~]*$") == nil then
		text = string.gsub(Text.clean(text), '[%c"\\]', ESCAPES)
		if utf8.len(text) ~= #text then
			text = string.gsub(text, "[\194-\244][\128-\191]*", escapeWide)
		end
	end
	return '"' .. text .. '"'
end

-- Whether it is a change of a value, and no instance is that value.
local function isPlainSet(change: any): boolean
	local target, before, after = change.target, change.before, change.after
	return change.kind == "set"
		and type(target) == "table"
		and (target :: any).isTarget == true
		and not (before.to or after.to)
end

-- JSON: the reply, the rows of its targets, and the fields and values of its changes. An empty table is an array.
function Wire.encode(reply: any, pace: Pace.Step?): string
	local parts, rows, shared, step = {}, {}, {}, pace or Pace.never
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
		local number = numbers[target]
		if number or not target.parent then
			return number or 0
		end
		local parent = numberOf(target.parent :: Target)
		local name, class =
			quoted[target.name] or short(target.name), quoted[target.class] or short(target.class)
		local mark = if target.mark then `"{target.mark}"` else "null"
		local handle = if target.handle then quoted[target.handle] or quote(target.handle) else "null"
		number = #rows + 1
		rows[number], numbers[target] =
			`[{parent},{name},{class},{target.index},{target.count},{mark},{handle}]`, number
		return number
	end

	-- For a field or a value. Each table is written once.
	local sharedNumbers: { [any]: number } = {}
	local function share(piece: { [string]: string }): number
		local members = {}
		for key, text in piece do
			members[#members + 1] = `{short(key)}:{quote(text)}`
		end
		shared[#shared + 1] = `\{{table.concat(members, ",")}}`
		sharedNumbers[piece] = #shared
		return #shared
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
		elseif isPlainSet(value) then
			local field = sharedNumbers[value.field] or share(value.field)
			local before = sharedNumbers[value.before] or share(value.before)
			local after = sharedNumbers[value.after] or share(value.after)
			parts[#parts + 1] = `\{"@=":[{numberOf(value.target)},{field},{before},{after}]}`
		elseif value[1] ~= nil or next(value) == nil then
			parts[#parts + 1] = "["
			for position, item in ipairs(value) do
				if position > 1 then
					parts[#parts + 1] = ","
				end
				write(item)
				step()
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
	return `[{table.concat(parts)},[{table.concat(rows, ",")}],[{table.concat(shared, ",")}]]`
end

return Wire
