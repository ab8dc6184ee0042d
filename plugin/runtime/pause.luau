--!strict
-- A run that outlasts its request. It answers with a question, and a later request brings the answer.

local Protocol = require("./protocol")
local State = require("./state")

local Pause = {}

-- In seconds of Studio's own frames, so that a frozen Studio ends nothing.
local LEASE, LEASE_WHEN_CUT_OFF, LONGEST_FRAME = 10, 3, 0.1

local ABANDONED = "Stopped: the code was paused, and placeguard never told it to continue."

type Run = {
	readOnly: boolean,
	-- What it has to say, and the request that waits to hear it.
	reply: any,
	listener: thread?,
	answer: Protocol.Answer?,
	visited: boolean?,
}

local function post(run: Run, reply: any)
	local listener = run.listener
	run.reply, run.listener = reply, nil
	if listener then
		-- A bridge may have given that request up.
		pcall(task.spawn, listener)
	end
end

local function listen(run: Run): any
	while not run.reply do
		run.listener = coroutine.running()
		coroutine.yield()
	end
	local reply = run.reply
	run.reply = nil
	return reply
end

-- Gives the reply of `body`, or its first question. It can pause only where state lasts.
function Pause.allow(
	context: Protocol.Context,
	code: Protocol.Code,
	readOnly: boolean,
	body: (Protocol.Context) -> any
): any
	local state = context.state
	if not state.lasting then
		return body(context)
	end
	local run: Run, pausable = { readOnly = readOnly }, table.clone(context)
	function pausable.pause(question: unknown, isOver: () -> boolean): Protocol.Answer
		-- Behind a bridge that runs one chunk at a time, a visit may wait for all of another call.
		local lease = LEASE + code.deadline
		local left = lease
		state.paused[code.operation], run.answer = run, nil
		post(run, question)
		while not run.answer and left > 0 and not isOver() do
			left -= math.min(task.wait(), LONGEST_FRAME)
			left, run.visited = if run.visited then lease else left, nil
			local home: any = context.host.home
			if home and not home.connected() then
				left = math.min(left, LEASE_WHEN_CUT_OFF)
			end
		end
		state.paused[code.operation], state.exposed[code.operation] = nil, nil
		return run.answer or { stop = ABANDONED }
	end
	task.spawn(function()
		local done, reply = pcall(body, pausable)
		post(run, if done then reply else { crashed = tostring(reply) })
	end)
	return listen(run)
end

-- Gives what the run says next. With no answer, this only tells it that one may still come.
function Pause.resume(state: State.State, operation: string, readOnly: boolean, answer: Protocol.Answer?): any
	local run: Run? = state.paused[operation]
	if not run or run.answer or run.readOnly ~= readOnly then
		return { stopped = "The code is no longer paused." }
	end
	run.visited, run.answer = true, answer
	return if answer then listen(run) else {}
end

-- Ends a run whose controller has lost track of it, and waits for its rollback.
function Pause.abandon(state: State.State, operation: string)
	Pause.resume(state, operation, false, { stop = ABANDONED })
end

-- Notes that a run is about to wait with its edits in the place.
function Pause.expose(state: State.State, operation: string, log: unknown)
	state.exposed[operation] = log
	-- Where the place is kept as it closes, as in Team Create, they should not stay in it.
	state.endsAtClose = state.endsAtClose
		or pcall((game :: any).BindToClose, game, function()
			for other in table.clone(state.paused) do
				Pause.abandon(state, other)
			end
		end)
end

return Pause
