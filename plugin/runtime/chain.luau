--!strict
-- Keeps writes in order that were sent without waiting for each other's replies.

local Protocol = require("./protocol")
local State = require("./state")

-- In seconds. The controller checked the mode as it sent a write, and that word must not go stale.
local LONGEST_WAIT = 0.5

-- `cleared` says whether the next may follow, once that is known.
type Link = { arrived: number, cleared: boolean? }

local function mayFollow(state: State.State, ahead: Protocol.Ahead, arrived: number): boolean
	local first: Link? = State.get(state.chain, ahead.first)
	local latest = (if first then first.arrived else arrived) + LONGEST_WAIT
	while os.clock() < latest do
		local last: Link? = State.get(state.chain, ahead.last)
		if last and last.cleared ~= nil then
			return last.cleared :: boolean
		end
		task.wait()
	end
	return false
end

local function isInterrupted(state: State.State, code: Protocol.Code): boolean
	return State.get(state.operations, `interrupt {code.operation}`) ~= nil
end

-- Gives the first reply of `run`, if it may start.
return function(state: State.State, code: Protocol.Code, run: () -> any): any
	local link: Link = { arrived = os.clock() }
	State.put(state.chain, code.operation, link)
	local mayStart = not code.ahead
		or (mayFollow(state, code.ahead, link.arrived) and not isInterrupted(state, code))
	local reply: any = if mayStart
		then run()
		else { stopped = "An earlier write has not finished, so this one did not run." }
	-- Code that is paused is not over, and a loaded model has yet to be scanned and perhaps taken out.
	-- What has interrupted this one may be Safe mode.
	local holdsUp = reply.loaded or state.paused[code.operation] or isInterrupted(state, code)
	link.cleared = reply.receipt ~= nil and not holdsUp
	return reply
end
