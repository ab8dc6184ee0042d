--!strict
-- The `perform` mutation: a guarded run in a playtest that may outlast its request. It goes on for as long
-- as the controller keeps visiting the board, so nothing runs on once the gate is gone.

local Board = require("./board")
local Call = require("../guard/call")
local Frames = require("../guard/frames")
local Input = require("./input")
local Protocol = require("../protocol")
local Studio = require("../studio")
local Text = require("../text")
local Wire = require("../wire")
local run = require("../tools/run")

-- The bundle holds these rewritten as a caller's code is: functions of their globals that name no other.
local GUARDED: { [string]: any } = {
	["./actions"] = require("./actions"),
	["./context"] = require("./context"),
	["./patches"] = require("./patches"),
	["./walking"] = require("./walking"),
}

local LONGEST_NAME, LONGEST_DETAIL, LONGEST_VALUE = 120, 500, 8000
local MOST_NAMES, MOST_LINES = 1000, 20
-- In seconds. A predicate gives up by its own clock, and says what it last saw, before the guard stops it.
local PREDICATE_MARGIN = 2

type Tally = { failures: number, dropped: number, output: { string }, halted: boolean }

local function holdLease(call: Call.Call, board: Board.Board, tally: Tally)
	tally.halted = Board.hold(board, call.request.operation, call.host.home, function()
		return call.ending ~= nil
	end)
	Call.finish(call, { returned = false })
end

local function noter(call: Call.Call, board: Board.Board, tally: Tally): (string, boolean?, string?) -> ()
	local program = call.request.operation
	local posted, names, results = 0, 0, {} :: { [string]: boolean? }
	return function(name, ok, detail)
		Call.check(call)
		tally.failures += if ok == false then 1 else 0
		-- An assertion is made in every frame, and is news only when its result changes.
		if ok ~= nil and results[name] == ok then
			return
		end
		if not Board.hasRoom(board, program, posted + 1) then
			tally.dropped += 1
			return
		end
		local note = Wire.encode({
			name = Text.cut(name, LONGEST_NAME),
			ok = ok,
			detail = detail and Text.cut(detail, LONGEST_DETAIL),
			line = Frames.current(call.frames),
		})
		posted += 1
		Board.post(board, program, posted, note)
		if ok ~= nil then
			names += if results[name] == nil then 1 else 0
			if names > MOST_NAMES then
				names, results = 1, {}
			end
			results[name] = ok
		end
	end
end

-- The guard would hold the lines back until the end.
local function printer(call: Call.Call, tally: Tally, show: (string) -> ()): (...any) -> ()
	return function(...)
		Call.check(call)
		local words = table.pack(...)
		for position = 1, words.n do
			words[position] = tostring(words[position])
		end
		local line = table.concat(words, " ")
		show(line)
		table.insert(tally.output, Text.cut(line, LONGEST_DETAIL))
		if #tally.output > MOST_LINES then
			table.remove(tally.output, 1)
		end
	end
end

local function drive(
	call: Call.Call,
	request: Protocol.Perform,
	board: Board.Board,
	tally: Tally,
	globals: any,
	tick: () -> number
): ...any
	local host = call.host
	globals.print, globals.warn = printer(call, tally, host.print), printer(call, tally, host.warn)
	local own = table.clone(globals)
	-- Its time limits leave out the waits for a person.
	own.os = {
		clock = function(): number
			return os.clock() - call.waited
		end,
	}
	local function load(path: string): any
		return GUARDED[path](own, tick)
	end
	own.require = load
	local ctx, runners = load("./context")(globals.S, globals.args, {
		note = noter(call, board, tally),
		explain = function(problem: string): string
			return Text.cut(Frames.rename(call.frames, problem), LONGEST_DETAIL)
		end,
		done = function()
			Call.halt(call, { returned = false })
		end,
		device = if request.may_send_input then Input.new(call) else nil,
	})
	globals.ctx = ctx
	task.spawn(holdLease, call, board, tally)
	return runners[request.role](function()
		return call.programs[1](globals, tick)
	end, request.seconds)
end

local function summary(ran: boolean, reply: any, tally: any): string
	local ending = if ran then reply.ending else { failed = `placeguard could not run it: {reply}` }
	for key, text in if type(ending) == "table" then ending else {} do
		ending[key] = if type(text) == "string"
			then Text.cut(text, LONGEST_VALUE, "... (truncated)")
			else text
	end
	tally.ending, tally.duration_ms = ending, if ran then reply.report.duration_ms else 0
	tally.gaps = if ran then reply.receipt.gaps else {}
	return Wire.encode(tally)
end

return function(context: Protocol.Context, request: Protocol.Perform): Board.News | Protocol.Stopped
	local lasting = Board.open(context.host.home)
	if Studio.dataModel() == "edit" then
		return { stopped = "The request reached the place itself, not a playtest, and did not run." }
	elseif request.role == "script" and not lasting then
		return {
			stopped = "Playtest scripts do not work through this bridge. Ask the user to run `placeguard setup --plugin`.",
		}
	end
	local board, program = lasting or {}, request.operation
	local code: Protocol.Code = {
		-- A result reads the same through every bridge.
		dialect = { paths = "native", results = "native" },
		operation = program,
		deadline = request.seconds + if request.role == "predicate" then PREDICATE_MARGIN else 0,
		extras = { geometry = "off", arguments = request.arguments },
		units = request.units,
	}
	local tally: Tally = { failures = 0, dropped = 0, output = {}, halted = false }
	local hooks: Call.Hooks = {
		drive = function(call: Call.Call): Protocol.Program
			return function(globals, tick)
				return drive(call, request, board, tally, globals, tick)
			end
		end,
	}
	-- Its ending goes to the board, and in no reply.
	local unlimited = table.clone(context)
	unlimited.fits = function(_: unknown): boolean
		return true
	end

	if context.host.home then
		function unlimited.pause(question: any, isOver: () -> boolean): Protocol.Answer
			if question.awaits then
				return { stop = "Code that keeps running in a playtest cannot use loadstring." }
			end
			local answer = Board.ask(board, program, Wire.encode(question.ending.paused), isOver)
			return if answer then { approved = answer } else { stop = "The code has already ended." }
		end
	end

	Board.begin(board, program, request.name)
	task.spawn(function()
		local rights: Protocol.Rights = { authority = request, dryRun = false, role = request.role }
		local ran, reply = pcall(run, unlimited, code, hooks, rights)
		Board.finish(board, program, summary(ran, reply, tally))
	end)
	return Board.visit(board, { program = program, after = 0, wait = 0, halt = false }, lasting == nil)
end
