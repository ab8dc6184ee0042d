--!strict
-- One guarded call: its rights, and the ways in which it waits and ends.

local Frames = require("./frames")
local Grant = require("../grant")
local Log = require("../log")
local Protocol = require("../protocol")
local Rules = require("../rules")
local State = require("../state")
local Studio = require("../studio")
local Text = require("../text")
local TimedApproval = require("./timed_approval")
local Zones = require("../protected/zones")

local Call = {}

-- What our tools and the user's rules add to the guard.
export type Hooks = {
	-- The code may yet be run with the right to edit, so it ends before all that must not happen twice.
	isTrial: boolean?,
	-- The name of the call's step in Studio's own history.
	step: string?,
	-- Set once its edits are in more than one such step.
	split: boolean?,
	zones: Zones.Zones?,
	-- Goes around the guard's ways to write and to wait, before the code has any of them.
	enclose: ((call: Call, reals: { [any]: any }, writes: any, threadGlobals: any) -> ())?,
	-- Adds to the code's globals.
	extend: ((globals: any, tick: () -> number) -> ())?,
	-- Gives what runs in place of the caller's code.
	drive: ((Call) -> Protocol.Program)?,
	-- These may end the call: before a method, before an event is read, and before another script's function.
	vet: ((real: any, name: string, rule: Rules.Method) -> ())?,
	vetRead: ((real: any, name: any) -> ())?,
	vetForeign: (() -> ())?,
	-- Adds to the reply, as far as that has room.
	report: ((reply: any, hasRoom: (unknown) -> boolean) -> ())?,
	-- Why the net changes may not be kept, if they may not.
	judge: ((Log.Log) -> string?)?,
}

-- What the code waits for: a person, or the rewritten text of these sources.
export type Question = { need: Grant.Need?, sources: { string }?, answer: Protocol.Answer? }

export type Call = {
	state: State.State,
	request: Protocol.Code,
	-- One that allows something once is used up by it.
	grants: { Grant.Grant },
	protected: Protocol.ProtectedPaths,
	role: Protocol.Role?,
	host: Protocol.Host,
	hooks: Hooks,
	programs: { Protocol.Program },
	frames: Frames.Frames,
	readOnly: boolean,
	dryRun: boolean,
	playtest: boolean,
	-- Edit rights in a playtest: changes are real, and nothing is recorded.
	live: boolean,
	-- Absent if the call is read-only, or live.
	log: Log.Log?,
	-- What the call itself made. Changing that is no change to the place.
	fresh: { [any]: boolean },
	-- What the code has destroyed, as far as it knows.
	destroyed: { [any]: boolean },
	-- What an earlier call left in `_G`.
	carried: { [any]: boolean },
	-- The scripts whose text the code has set.
	rewritten: { [any]: boolean },
	deadline: number,
	-- When the code must have yielded by. Nil if it has done so since the last check.
	yieldBy: number?,
	-- Set once. From then on the code can reach nothing.
	ending: any,
	-- Each may be called more than once.
	onEnd: { () -> () },
	-- Each is called when the log has lost track of fields that the engine may still be writing.
	onPause: { () -> () },
	-- Each stops something that would outlive the call, and names it if it was still going.
	cleanups: { () -> string? },
	-- The code's own threads: true for one that the scheduler will wake, and false for one that only the code can.
	threads: { [thread]: boolean },
	-- Those that were resumed from where nothing can yield.
	pinned: { [thread]: boolean? },
	-- Absent where the carrier lets nothing wait.
	pause: ((question: unknown, isOver: () -> boolean) -> Protocol.Answer)?,
	-- Whether its rollback has left something changed.
	isInexact: boolean?,
	-- Whether it has waited for a person.
	hasAsked: boolean?,
	-- Ends its step in Studio's own history, if one is open.
	endStep: ((changed: boolean) -> ())?,
	-- While there is one, each of the code's threads is parked as soon as it wakes.
	question: Question?,
	-- Each parked thread's number in the order in which they go on.
	parked: { [thread]: number? },
	parkings: number,
	-- For how many seconds it has waited for people. Its deadline has moved by as much.
	waited: number,
	-- Our threads that wait in the engine on the code's behalf.
	workers: { [thread]: boolean },
	-- How many of the engine's yielding writes are under way.
	busy: number,
	-- Whether it did something that a rollback does not undo, and so must not start again.
	unrepeatable: boolean,
	gaps: { string },
	output: { { warning: boolean, values: any } },
}

local ENDED = "placeguard has ended this call"

-- How many loop turns and function calls pass between two looks at the clock.
local FUEL = 64

function Call.beginStep(call: Call)
	call.endStep = Studio.record(call.hooks.step or "Luau from an agent")
end

function Call.newLog(call: Call): Log.Log
	call.log = Log.new(function()
		Call.beginStep(call)
	end, call.fresh)
	return call.log :: Log.Log
end

-- Says whether one was open.
function Call.endStep(call: Call, changed: boolean): boolean
	local endStep = call.endStep
	call.endStep = nil
	if endStep then
		-- Otherwise the rollback of its earlier part would join the step of whoever came between.
		endStep(changed or call.hooks.split == true)
	end
	return endStep ~= nil
end

function Call.finish(call: Call, ending: any)
	if not call.ending then
		call.ending = ending
		for _, listener in call.onEnd do
			listener()
		end
	end
end

-- Catching this error does not help: the call has ended either way.
function Call.halt(call: Call, ending: any): never
	Call.finish(call, ending)
	error(ENDED, 0)
end

-- Studio's watchdog kills a thread that has not yielded for this long, wherever it is. We stop first.
local function longestStretch(): number
	local known, seconds = pcall(function()
		return settings().Studio.ScriptTimeoutLength
	end)
	local limit = if known and type(seconds) == "number" then seconds else 10
	return if limit > 0 then limit * 0.8 else math.huge
end

-- Throws once the call has ended or is past its deadline.
function Call.check(call: Call): number
	local now = os.clock()
	if call.ending or now > call.deadline or now > (call.yieldBy or now) then
		Call.halt(call, "deadline")
	elseif not call.yieldBy then
		call.yieldBy = now + longestStretch()
		task.delay(0, function()
			call.yieldBy = nil
		end)
	end
	return FUEL
end

function Call.refuse(call: Call, what: string): never
	local line, within = Frames.current(call.frames)
	return Call.halt(call, { refused = { line = line, what = Text.cut(what, 2000) .. within } })
end

-- For what cannot be recorded, and so needs the right to edit for real.
function Call.requireEffects(call: Call, what: string)
	if call.readOnly or call.dryRun then
		Call.refuse(call, if call.dryRun then `{what}, which a dry run could not roll back` else what)
	end
end

-- Not in a metamethod, and not in a callback on a thread of the engine's or the game's.
function Call.canPark(call: Call): boolean
	local thread = coroutine.running()
	return coroutine.isyieldable() and call.threads[thread] ~= nil and not call.pinned[thread]
end

-- Holds this thread for as long as the call has a question. Resuming it early only parks it again.
function Call.park(call: Call)
	while call.question and Call.canPark(call) do
		call.parkings += 1
		call.parked[coroutine.running()] = call.parkings
		coroutine.yield()
	end
end

-- Lets the parked threads go on, the one that asked first.
function Call.answer(call: Call, answer: Protocol.Answer)
	local parked, threads = call.parked, {}
	for thread in parked do
		table.insert(threads, thread)
	end
	table.sort(threads, function(first: thread, second: thread)
		return (parked[first] :: number) < (parked[second] :: number)
	end);
	(call.question :: Question).answer, call.question, call.parked = answer, nil, {}
	for _, thread in threads do
		if not call.ending and coroutine.status(thread) == "suspended" then
			task.spawn(thread)
		end
	end
end

-- Gives the answer, or nil if the code cannot wait here. With no answer, it does not return.
function Call.wait(call: Call, question: Question): Protocol.Answer?
	if not (call.pause and Call.canPark(call)) then
		return nil
	end
	Call.park(call)
	call.question = question
	Call.park(call)
	Call.check(call)
	return question.answer
end

-- Returns once a person has agreed. Where the code cannot wait for that, the call ends with the question.
function Call.ask(call: Call, need: Grant.Need)
	local line, within = Frames.current(call.frames)
	need.line, need.what = line, need.what .. within
	-- The write that asks may have noted old values already, and the wait seals those.
	local noteAgain = call.log and call.log.bookmark()
	-- With nobody there to answer, edits must not lie half done for later calls to build on.
	if
		(call.request.away and call.endStep and not call.unrepeatable) or not Call.wait(call, { need = need })
	then
		Call.halt(call, { needs = need })
	elseif noteAgain then
		noteAgain()
	end
end

-- For what a person has allowed, and no rollback or undo takes back.
function Call.noteEffect(call: Call, what: string, approval: string?)
	call.unrepeatable = true
	table.insert(
		call.gaps,
		`With {approval or "approval"}, it {Text.cut(what, 200)}. An undo cannot reverse that.`
	)
end

-- Returns only if a person has approved exactly this, or every use of `member`. A `harmless` thing leaves
-- nothing to undo. Given as a function, it is described again after the wait, in case it has changed.
function Call.need(
	call: Call,
	subject: string | () -> string,
	why: string,
	harmless: boolean?,
	member: string?
)
	Call.check(call)
	local what: string, approved: string?, approval: string?
	while true do
		what = if type(subject) == "function" then subject() else subject
		Call.requireEffects(call, what)
		local need = what ~= approved and Grant.need(call.grants, what, why)
		approval = if need then TimedApproval.covering(call.grants, member) else "approval"
		if approval or not need then
			break
		end
		need.member = member
		Call.ask(call, need)
		approved = what
	end
	if not harmless then
		Call.noteEffect(call, what, approval)
	end
end

-- Whether script text that this call brings would run with no guard, and with no preflight either. A hot
-- patch and a push have had theirs, and run none of an agent's code.
function Call.playsUnseen(call: Call): boolean
	return call.playtest and not call.readOnly and call.role ~= "hotpatch" and call.role ~= "push"
end

-- Runs something that may yield on a thread of our own. Nothing may ever park the code's thread in
-- the engine: the code can resume its own threads, so it could forge the engine's results, or be
-- elsewhere when they come and get them bare. Here, being resumed early only makes it wait again.
function Call.await(call: Call, work: (...any) -> ...any, ...: any): ...any
	local results: any, waiting: thread?
	local worker = coroutine.create(function(...)
		results = table.pack(pcall(work, ...))
		call.workers[coroutine.running()] = nil
		if waiting and not call.ending and coroutine.status(waiting) == "suspended" then
			task.spawn(waiting)
		end
	end)
	local started, problem = coroutine.resume(worker, ...)
	if not started then
		error(problem, 0)
	end
	while not results do
		call.workers[worker], waiting = true, coroutine.running()
		coroutine.yield()
	end
	Call.park(call)
	if not results[1] then
		error(results[2], 0)
	end
	return table.unpack(results, 2, results.n)
end

-- The same, for a write. The call's record waits for it, even if the code has ended.
function Call.awaitWrite(call: Call, work: () -> ...any): ...any
	local function finish(done: boolean, ...: any): ...any
		call.busy -= 1
		if not done then
			error((...), 0)
		end
		return ...
	end
	return Call.await(call, function()
		call.busy += 1
		return finish(pcall(work))
	end)
end

return Call
