--!strict
-- The views of text: script, grep and logs.

local Field = require("../field")
local Look = require("./look")
local Text = require("../text")

type Look = Look.Look

local Lines = {}

-- How much of a line that matches is shown, and how much of that comes before the match.
local EXCERPT = 160
local LEAD = 60

local LEVELS: { [string]: string } = { MessageWarning = "warning", MessageError = "error" }

local function eachLine(look: Look, text: string, visit: (number: number, first: number, last: number) -> ())
	local number, first = 0, 1
	while first <= #text + 1 do
		Look.pace(look)
		local ending = string.find(text, "\n", first, true) or #text + 1
		number += 1
		visit(number, first, ending - 1)
		first = ending + 1
	end
end

function Lines.script(look: Look)
	local script = look.root
	if not script:IsA("LuaSourceContainer") then
		Look.stop(`{Look.path(look, script)} is a {script.ClassName}, not a script.`)
	end
	local text = Field.read(script, "$")
	eachLine(look, text, function(number, first, last)
		if Look.wants(look) then
			Look.add(look, `{number}: {string.sub(text, first, last)}`)
		end
	end)
	look.seen.total = look.count
end

local function excerpt(text: string, first: number, last: number, match: number): string
	local start = if last - first < EXCERPT then first else math.max(first, match - LEAD)
	-- Not from the middle of a character.
	while start < match and string.byte(text, start) // 64 == 2 do
		start += 1
	end
	local shown = string.match(string.sub(text, start, math.min(last, start + 2 * EXCERPT)), "^%s*(.*)")
	return (if start > first then "..." else "") .. Text.cut(shown or "", EXCERPT)
end

function Lines.grep(look: Look)
	local wanted = string.lower(look.arguments.text or "")
	if wanted == "" then
		Look.stop("grep needs `text`.")
	end
	Look.walk(look, function(script)
		if not script:IsA("LuaSourceContainer") then
			return
		end
		local text = Field.read(script, "$")
		local lower = string.lower(text)
		local match = string.find(lower, wanted, 1, true)
		if not match then
			return
		end
		eachLine(look, text, function(number, first, last)
			if match and match <= last + 1 then
				if Look.wants(look) then
					Look.add(look, `{Look.path(look, script)}:{number}: {excerpt(text, first, last, match)}`)
				end
				match = string.find(lower, wanted, last + 2, true)
			end
		end)
	end)
	look.seen.total = look.count
end

-- Studio's times are whole seconds, so a cursor also says how many lines of its second were seen.
local function logCursor(cursor: string?): (number, number)
	local time, count = string.match(cursor or "0/0", "^([%d.]+)/(%d+)$")
	if not tonumber(time or "") then
		Look.stop("That `cursor` did not come from `logs`. Use one that did, or leave it out.")
	end
	return tonumber(time :: any) :: number, tonumber(count :: any) :: number
end

function Lines.logs(look: Look)
	local arguments = look.arguments
	local readable, history: any = pcall(function()
		return game:GetService("LogService"):GetLogHistory()
	end)
	if not readable then
		Look.stop(`Studio does not show its output through this bridge: {Text.reason(history)}`)
	end
	local seenTime, seenCount = logCursor(arguments.cursor)
	local wanted, rows, time, count = string.lower(arguments.text or ""), {}, 0, 0
	for _, entry in history do
		Look.pace(look)
		time, count = entry.timestamp, if entry.timestamp == time then count + 1 else 1
		local level = LEVELS[entry.messageType.Name]
		if
			(time > seenTime or (time == seenTime and count > seenCount))
			and (not arguments.level or level == arguments.level or level == "error")
			and string.find(string.lower(entry.message), wanted, 1, true)
		then
			local mark = if level then `[{level}] ` else ""
			-- `src/studio/vm/across.rs` sorts by the time in front, and takes it off.
			local order = if arguments.dm == "all" then `{entry.timestamp} ` else ""
			table.insert(rows, `{order}{os.date("%H:%M:%S", math.floor(time))} {mark}{entry.message}`)
		end
	end
	for position = 1, #rows // 2 do
		rows[position], rows[#rows + 1 - position] = rows[#rows + 1 - position], rows[position]
	end
	Look.list(look, rows)
	if arguments.dm == "all" then
		-- Only a multiplayer test's players have ids below zero.
		local player: any = game:GetService("Players").LocalPlayer
		look.seen.solo = player ~= nil and player.UserId >= 0
	end
	look.seen.cursor = if #history > 0 then `{time}/{count}` else arguments.cursor or "0/0"
end

return Lines
