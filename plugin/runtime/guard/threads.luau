--!strict
-- The threads that guarded code starts. None outlives the call, and it can reach no other.

local Call = require("./call")
local Frames = require("./frames")
local Text = require("../text")

local Threads = {}

-- How deep Roblox lets one deferred event fire another.
local DEFERRED_ROUNDS = 10

export type Threads = {
	-- The code's `task`, `coroutine`, `pcall` and their kin, by global name.
	globals: { [string]: any },
	-- Runs `body` on this thread, as a thread of the call with nobody to catch its errors.
	enter: (body: any, ...any) -> (),
	-- Says that the engine may queue some of the code, to run when the present thread has stopped.
	expectDeferred: () -> (),
	-- Lets that run, as it would right after unguarded code has returned.
	drain: () -> (),
}

-- `onError` is told whether the call has written anything since the thread began.
function Threads.new(call: Call.Call, onError: (problem: any, hasWritten: boolean) -> ()): Threads
	local known, pinned = call.threads, call.pinned

	local function blame(problem: any): any
		return Frames.blame(call.frames, problem)
	end

	-- Whatever has yielded, or has run another thread, returns through here.
	local function caught(...: any): ...any
		if call.question then
			Call.park(call)
		end
		if call.ending then
			Call.check(call)
		end
		return ...
	end

	local function rethrow(done: boolean, ...: any): ...any
		if not done then
			error((...), 0)
		end
		return ...
	end

	local function enter(body: any, ...: any)
		known[coroutine.running()] = true
		Call.park(call)
		local log = call.log
		local before = log and log.total()
		xpcall(body, function(problem)
			onError(problem, log ~= nil and log.total() ~= before)
		end, ...)
	end

	local function own(thread: any): any
		if type(thread) == "thread" and known[thread] == nil and coroutine.status(thread) ~= "dead" then
			error("that thread was not started by this call", 3)
		end
		return thread
	end

	local function schedulable(body: any): any
		Call.check(call)
		local thread = own(body)
		if type(body) == "function" then
			thread = coroutine.create(function(...)
				enter(body, ...)
			end)
		end
		if type(thread) == "thread" and coroutine.status(thread) ~= "dead" then
			known[thread] = true
		end
		return thread
	end

	local function create(body: any): thread
		Call.check(call)
		local thread = coroutine.create(if type(body) ~= "function"
			then body
			else function(...)
				return rethrow(xpcall(body, blame, ...))
			end)
		known[thread] = false
		return thread
	end

	local function waiting(wait: any): any
		return function(...)
			Call.check(call)
			local thread = coroutine.running()
			known[thread] = known[thread] ~= nil or nil :: any
			-- Whoever resumes the thread chooses what this returns.
			local seconds = caught(wait(...))
			return if type(seconds) == "number" then seconds else 0
		end
	end

	local mayHaveDeferred = false
	local function expectDeferred()
		mayHaveDeferred = true
	end

	local function drain()
		for _ = 1, if mayHaveDeferred then DEFERRED_ROUNDS else 0 do
			task.defer(coroutine.running())
			caught(coroutine.yield())
		end
	end

	local function notParallel()
		error("placeguard does not let code run in parallel", 2)
	end

	local tasks = {
		wait = waiting(task.wait),
		spawn = function(body: any, ...)
			-- It may wait for an event.
			expectDeferred()
			local thread = schedulable(body)
			-- It may wait alone only where no code of the call's would go on without it.
			if known[coroutine.running()] == nil or Call.canPark(call) or type(thread) ~= "thread" then
				return caught(task.spawn(thread, ...))
			end
			pinned[thread] = true
			task.spawn(thread, ...)
			pinned[thread] = nil
			return caught(thread)
		end,
		defer = function(body: any, ...)
			expectDeferred()
			return task.defer(schedulable(body), ...)
		end,
		delay = function(seconds: any, body: any, ...)
			return task.delay(seconds, schedulable(body), ...)
		end,
		cancel = function(thread: any)
			task.cancel(own(thread))
		end,
		synchronize = notParallel,
		desynchronize = notParallel,
	}

	local coroutines = table.clone(coroutine) :: any
	coroutines.create = create
	function coroutines.yield(...: any): ...any
		-- In a callback on someone else's thread, that would trade values with them unguarded.
		if known[coroutine.running()] == nil then
			error("a callback cannot use coroutine.yield", 2)
		end
		return caught(coroutine.yield(...))
	end

	local function resumed(thread: any, ...: any): ...any
		pinned[thread] = nil
		if not call.parked[thread] then
			return caught(...)
		end
		-- It has not yielded, as far as the code knows. So this thread waits in its place.
		call.parked[thread] = nil
		Call.park(call)
		return resumed(thread, coroutine.resume(thread))
	end
	function coroutines.resume(thread: any, ...: any): ...any
		if type(own(thread)) ~= "thread" or coroutine.status(thread) ~= "suspended" then
			return coroutine.resume(thread, ...)
		end
		pinned[thread] = not Call.canPark(call)
		return resumed(thread, coroutine.resume(thread, ...))
	end
	function coroutines.close(thread: any): ...any
		return coroutine.close(own(thread))
	end
	function coroutines.wrap(body: any): any
		local thread = create(body)
		return function(...)
			return rethrow(coroutines.resume(thread, ...))
		end
	end

	local function protected(body: any, ...: any): ...any
		return caught(xpcall(body, blame, ...))
	end

	table.insert(call.cleanups, function(): string?
		local count = 0
		for thread, scheduled in table.clone(known) do
			if coroutine.status(thread) == "suspended" then
				count += if scheduled then 1 else 0
				pcall(task.cancel, thread)
			end
		end
		return if count > 0
			then `{Text.count(count, "waiting thread")} ended with the call, unfinished. To let a thread finish, wait for it before the code returns.`
			else nil
	end)

	local globals = {
		task = table.freeze(tasks),
		coroutine = table.freeze(coroutines),
		pcall = protected,
		ypcall = protected,
		xpcall = function(body: any, handler: any, ...: any): ...any
			local function handle(problem: any): any
				return if call.ending then problem else handler(blame(problem))
			end
			call.frames.unseen[handle] = true
			return caught(xpcall(body, handle, ...))
		end,
		wait = waiting(wait or task.wait),
		spawn = function(body: any)
			tasks.delay(0, body)
		end,
		delay = function(seconds: any, body: any)
			tasks.delay(seconds, body)
		end,
	}
	return { globals = globals, enter = enter, expectDeferred = expectDeferred, drain = drain }
end

return Threads
