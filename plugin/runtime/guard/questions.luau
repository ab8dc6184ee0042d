--!strict
-- Puts a call's questions to the controller, and takes in the answers. It runs on the call's
-- supervising thread, never on the code's.

local Call = require("./call")
local Grant = require("../grant")
local Pause = require("../pause")
local Protocol = require("../protocol")
local Receipt = require("../receipt")
local Studio = require("../studio")

local Questions = {}

local function send(call: Call.Call, question: unknown): Protocol.Answer
	local ending = call.ending
	local answer = (call.pause :: any)(question, function()
		return call.ending ~= ending
	end)
	-- A bridge gathers what is printed for each request by itself.
	call.host = answer.host or call.host
	return answer
end

-- The call's own unused grants stay. Those for every use of a member are as the controller has them now.
local function authorize(call: Call.Call, authority: Protocol.Authority)
	local grants = {}
	for _, grant in call.grants do
		if grant.once then
			table.insert(grants, grant)
		end
	end
	for _, grant in authority.grants do
		if not grant.once then
			table.insert(grants, grant)
		end
	end
	call.grants, call.protected = grants, authority.protected
end

-- Waits for a person, who sees `preview`. With `shelved`, the code has finished and was rolled back.
function Questions.ask(call: Call.Call, need: Grant.Need, preview: any, shelved: boolean): Protocol.Answer
	local began, deadline = os.clock(), call.deadline
	call.deadline, call.hasAsked = math.huge, true
	local answer = send(call, {
		place = Studio.place(call.state),
		ending = { paused = need },
		receipt = { changes = {}, gaps = call.gaps },
		preview = preview,
		rolled_back = shelved,
		output = {},
		cut_short = {},
		temporary = call.playtest,
	})
	call.waited += os.clock() - began
	call.deadline = deadline + os.clock() - began
	if answer.approved then
		authorize(call, answer.approved)
	end
	return answer
end

local function askMidway(call: Call.Call, need: Grant.Need): Protocol.Answer
	local log, preview = call.log, nil
	if log then
		local listed, soFar = pcall(Receipt.of, call.state, log, Receipt.sort(log), true)
		preview = if listed then soFar.changes else nil
		log.wasExposed = true
		for _, listener in call.onPause do
			listener()
		end
	end
	-- An open step would take in all that anyone does meanwhile.
	local wasOpen = Call.endStep(call, true)
	if wasOpen then
		Pause.expose(call.state, call.request.operation, log)
	end
	local answer = Questions.ask(call, need, preview, false)
	if wasOpen then
		call.hooks.split = true
		Call.beginStep(call)
	end
	return answer
end

-- Has the question of a paused call answered, and lets it go on or ends it.
function Questions.serve(call: Call.Call, question: Call.Question)
	local answer = if question.need
		then askMidway(call, question.need)
		else send(call, { operation = call.request.operation, awaits = question.sources })
	if answer.stop then
		Call.finish(call, { failed = answer.stop })
	else
		Call.answer(call, answer)
	end
end

-- A call that could not wait has ended with its question, and has been rolled back. It may start again
-- with the answer only if that repeats nothing. This gives how it ends otherwise.
function Questions.deadEnd(call: Call.Call, ending: any): any
	local need, wants = ending.needs, ending.wants
	if not (need or wants) then
		return nil
	end
	local why = if call.unrepeatable or (wants and (call.hasAsked or call.hooks.drive))
		then "it has already done something that must not happen twice.\nMove that step to the start of the code, or into a separate call."
		elseif
			call.isInexact
		then "its edits could not be rolled back exactly.\nIf the code does not depend on what has changed, send it again."
		else nil
	local what = if wants
		then `the code loads {wants.name}`
		else `{if need.line then `line {need.line}` else "the code"} {need.what}, which needs the user's approval`
	local where = if call.pause then "in an assignment, a metamethod or a callback" else "through this bridge"
	return why
		and {
			failed = `Stopped: {what}. The code cannot pause for that {where}, and it cannot be restarted, because {why}`,
		}
end

return Questions
