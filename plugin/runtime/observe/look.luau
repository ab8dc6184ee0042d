--!strict
-- One look at the place: the page that it fills, and walks that never hold a frame for long.

local Paths = require("../paths")
local Protocol = require("../protocol")
local Rules = require("../rules")
local Studio = require("../studio")
local Target = require("../target")
local Text = require("../text")
local Value = require("../value")

local Look = {}

export type Look = {
	id: string,
	arguments: Protocol.Arguments,
	root: Instance,
	-- What goes with the rows.
	seen: { [string]: any },
	rows: { string },
	-- How many rows have been offered, and the first that did not fit.
	count: number,
	next: number?,
	from: number,
	room: number,
	sliceEnds: number,
	givenUp: number,
	segments: { [Instance]: string },
	spellings: { [string]: string },
}

-- In seconds: how much is taken of the first frame, and of later ones, which leave room for the engine
-- to grow its own tables; and how long a look may go on. Bridges wait for 30.
local FIRST_SLICE, SLICE = 0.006, 0.005
local LONGEST = 25
-- How much of that is left when a look that can do without some of its work begins to.
local RESERVE = 7

-- When the looks that took more than a frame last went on. They share each frame's slice.
local long: { [string]: number } = {}
local STALE = 0.25

local function countLong(now: number): number
	local count = 0
	for id, time in long do
		if now - time < STALE then
			count += 1
		else
			long[id] = nil
		end
	end
	return count
end

-- In bytes of JSON.
local PAGE = 8000
local BESIDE_ROWS = 700
local ROW = 1000

function Look.new(id: string, root: Instance, arguments: Protocol.Arguments): Look
	local now = os.clock()
	return {
		id = id,
		arguments = arguments,
		root = root,
		seen = {},
		rows = {},
		count = 0,
		next = nil,
		from = arguments.from or 1,
		room = (arguments.max_bytes or PAGE) - BESIDE_ROWS,
		sliceEnds = now + FIRST_SLICE / (countLong(now) + 1),
		givenUp = now + LONGEST,
		segments = {},
		spellings = {},
	}
end

function Look.stop(why: string): never
	error({ stopped = why })
end

-- Runs a step with the camera or with a picture. Whatever it throws is why it stopped.
function Look.attempt<R, A...>(step: (A...) -> R, ...: A...): R | Protocol.Stopped
	local done, reply: any = pcall(step, ...)
	if done or type(reply) == "table" then
		return reply
	end
	return { stopped = `The engine refused: {Text.reason(reply)}` }
end

function Look.resolve(path: string): Instance
	local found = Paths.resolve("native", path)
	if Rules.isInternal(found.instance) then
		Look.stop(Rules.INTERNAL)
	elseif #found.rest > 0 then
		local parent, name = Target.describe(found.instance), found.rest[1]
		Look.stop(
			if found.several
				then `{parent} has {found.several} children named "{name}". Add #1, #2 and so on to pick one.`
				else `{parent} has no child named "{name}".`
		)
	end
	return found.instance
end

-- Call this between small pieces of work. It waits for the next frame once this one's share is spent.
function Look.pace(look: Look)
	if os.clock() > look.sliceEnds then
		if os.clock() > look.givenUp then
			Look.stop(`This took more than {LONGEST} s. Give a \`path\` that contains fewer instances.`)
		end
		long[look.id] = os.clock()
		task.wait()
		local now = os.clock()
		long[look.id] = now
		look.sliceEnds = now + SLICE / countLong(now)
	end
end

function Look.isLate(look: Look): boolean
	return look.sliceEnds > look.givenUp - RESERVE
end

-- The rows as one text, which costs much less to send than a list.
function Look.finish(look: Look): string
	-- Sending takes time too, so a look that has been long anyway leaves that to a frame of its own.
	if long[look.id] then
		long[look.id] = nil
		task.wait()
	end
	return table.concat(look.rows, "\n")
end

-- Counts a row, and answers whether it belongs on this page. Only then need its text be made.
function Look.wants(look: Look): boolean
	look.count += 1
	if not look.next and #look.rows == look.arguments.limit then
		look.next = look.count
	end
	return look.count >= look.from and not look.next
end

-- Gives the text of the row that was just counted. A `plain` one is short, and has nothing to escape.
function Look.add(look: Look, text: string, plain: boolean?)
	local row = text
	if not plain and (#row > ROW or not string.find(row, "^[_-~#-Z ]*$")) then
		row = string.gsub(Text.clean(row), "\n", "\\n")
		row = Text.cut(row, ROW, `... (cut, of {#text} bytes)`)
		local _, short = string.gsub(row, '["\\\t]', "")
		local _, wide = string.gsub(row, "[^%C\t]", "")
		look.room -= short + wide * 5
	end
	look.room -= #row + 3
	if look.room < 0 and #look.rows > 0 then
		look.next = look.count
	else
		table.insert(look.rows, row)
	end
end

-- Offers rows that are made already.
function Look.list(look: Look, rows: { string })
	look.count = look.from - 1
	while look.count < #rows and Look.wants(look) do
		Look.add(look, rows[look.count])
		Look.pace(look)
	end
	look.seen.total = #rows
end

-- Visits the root, unless it is `game`, and then all under it, parents first.
function Look.walk(look: Look, visit: (Instance) -> ())
	local function enter(instance: Instance): { Instance }
		visit(instance)
		return instance:GetChildren()
	end
	local function descend(instances: { Instance })
		for _, instance in instances do
			Look.pace(look)
			local readable, children: any = pcall(enter, instance)
			if readable then
				descend(children)
			elseif type(children) == "table" then
				error(children)
			else
				-- Studio keeps some instances of its own from plugins.
				look.seen.unreadable = (look.seen.unreadable or 0) + 1
			end
		end
	end
	descend(if look.root == game then Studio.roots() else { look.root })
end

-- A name as a path spells it.
function Look.spell(name: string): string
	return Target.spell(Text.clean(name), true)
end

function Look.isBracketed(segment: string): boolean
	return string.byte(segment) == 91
end

function Look.join(above: string, segment: string): string
	return above .. (if Look.isBracketed(segment) then "" else ".") .. segment
end

-- The last part of each one's path: its name, and its position if others share that.
function Look.segmentsOf(look: Look, siblings: { Instance }): { string }
	local segments: { string } = {}
	local spellings = look.spellings
	-- By name: the position of the only one so far, or minus how many there have been.
	local met: { [string]: number } = {}
	for position, sibling in siblings do
		local name = sibling.Name
		local spelt, earlier = spellings[name], met[name]
		if not spelt then
			spelt = Look.spell(name)
			spellings[name] = spelt
		end
		if not earlier then
			met[name], segments[position] = position, spelt
		elseif earlier > 0 then
			met[name], segments[earlier], segments[position] = -2, spelt .. "#1", spelt .. "#2"
		else
			met[name], segments[position] = earlier - 1, `{spelt}#{1 - earlier}`
		end
		if position % 16 == 0 then
			Look.pace(look)
		end
	end
	return segments
end

-- As `Target.describe`, but paced.
function Look.path(look: Look, instance: Instance): string
	local parent = instance.Parent
	if not parent or parent == game then
		return if instance == game then "game" else Look.spell(instance.Name)
	elseif not look.segments[instance] then
		local siblings = parent:GetChildren()
		for position, segment in Look.segmentsOf(look, siblings) do
			look.segments[siblings[position]] = segment
		end
	end
	return Look.join(Look.path(look, parent), look.segments[instance])
end

local UNTURNED = ", 1, 0, 0, 0, 1, 0, 0, 0, 1$"

-- With the digits that a float32 has.
function Look.number(number: number): string
	return string.format("%.7g", number + 0)
end

function Look.value(look: Look, value: any): string
	if typeof(value) == "Instance" then
		return Look.path(look, value)
	elseif type(value) == "string" then
		return `"{Text.cut(value, 300)}"`
	elseif value == nil then
		return "nil"
	end
	local encoded = Value.encode(value, error :: any)
	local kind, text = encoded.t, encoded.v or ""
	if string.find(text, "^[-+%de., ]+$") then
		text = string.gsub(text, "[^, ]+", function(digits: string): string
			local number = tonumber(digits) :: number
			return if number % 1 == 0 then tostring(number + 0) else Look.number(number)
		end)
		text = if kind == "CFrame" then string.gsub(text, UNTURNED, "") else text
	end
	local bare = kind == "number" or kind == "boolean" or kind == "EnumItem" or kind == "opaque"
	return if bare then text else `{kind}({text})`
end

return Look
