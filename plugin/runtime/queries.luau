--!strict
-- Answers each query. None can change the place: nothing that this file requires, however indirectly,
-- writes to it but the guard, and the guard is given no authority.
--
-- A module is required only when it is asked for, since a bundle holds only what its requests need.

local Pause = require("./pause")
local Protocol = require("./protocol")
local State = require("./state")
local Studio = require("./studio")

type Context = Protocol.Context

local Queries = {}

function Queries.identify(context: Context): Protocol.Identity
	local state = context.state
	return { place = Studio.place(state), universe = game.GameId, abilities = Studio.abilities(state) }
end

function Queries.capture(context: Context, query: Protocol.Capture)
	return require("./capture")(context.state, query)
end

function Queries.roots(_: Context, query: Protocol.Roots)
	return { list = require("./protected/tools").roots(query.protected) }
end

function Queries.read_back(context: Context, query: Protocol.ReadBack)
	return require("./readback")(context, query)
end

function Queries.plan(context: Context, query: Protocol.Plan)
	local Voxels = require("./voxels")
	return Voxels.remembering(require("./restore/preview"), context.state, query)
end

function Queries.receipt(context: Context, query: Protocol.Receipt): Protocol.Kept
	local state = context.state
	Pause.abandon(state, query.operation)
	local status = State.get(state.operations, query.operation)
	if not status and state.lasting and not state.operations.full then
		status = "never"
		State.put(state.operations, query.operation, status)
	end
	local kept = State.get(state.receipts, query.operation) or {}
	return { status = status or "unknown", ran = kept.run, applied = kept.apply or kept.redo }
end

function Queries.observe(context: Context, query: Protocol.Observe)
	return require("./observe/views")(context.state, query)
end

function Queries.review(context: Context, query: Protocol.Review)
	return require("./tools/review")(context.state, query)
end

function Queries.experience()
	return { universe = game.GameId, place = game.PlaceId }
end

function Queries.tree(context: Context, query: Protocol.Tree)
	return require("./inspect").tree(context.state, query)
end

function Queries.scripts(context: Context, query: Protocol.Scripts)
	return require("./inspect").scripts(context.state, query)
end

function Queries.listing(_: Context, query: Protocol.Listing)
	return require("./inspect").listing(query)
end

function Queries.survey(context: Context, query: Protocol.Survey)
	local Voxels = require("./voxels")
	return Voxels.remembering(require("./redo/survey"), context.state, query)
end

function Queries.replay(_: Context, query: Protocol.Replay)
	local Voxels = require("./voxels")
	return Voxels.remembering(require("./redo/replay").serve, query)
end

function Queries.shoot()
	return require("./observe/look").attempt(require("./observe/screen").shoot)
end

function Queries.develop(_: Context, query: Protocol.Develop)
	return require("./observe/look").attempt(require("./observe/screen").develop, query)
end

local function runReadOnly(context: Context, code: Protocol.Code, isTrial: boolean?): any
	local run: any = if code.extras then require("./tools/run") else require("./guard/run")
	return run(context, code, { isTrial = isTrial }, nil)
end

function Queries.run(context: Context, query: Protocol.ReadOnlyRun)
	return Pause.allow(context, query, true, function(pausable)
		return runReadOnly(pausable, query)
	end)
end

function Queries.trial(context: Context, query: Protocol.Trial): Protocol.TrialEnd
	local chain = context.state.chain
	if query.after and not State.get(chain, `read {query.after}`) then
		return { trial = "behind" }
	end
	local ran = runReadOnly(context, query, true)
	if ran.wants then
		return { trial = "needs_turn" }
	end
	State.put(chain, `read {query.operation}`, true)
	return { trial = "read", ran = ran }
end

function Queries.supply(context: Context, query: Protocol.Supply)
	return Pause.resume(
		context.state,
		query.operation,
		true,
		{ host = context.host, modules = query.modules }
	)
end

function Queries.playtest_state(context: Context, query: Protocol.PlaytestState)
	return Studio.within(query.within, require("./playtest/status").state, context.state)
end

function Queries.pack(_: Context, query: Protocol.Pack)
	return Studio.within(query.within, require("./playtest/status").pack, query.paths)
end

function Queries.hello(_: Context, query: Protocol.Hello)
	return Studio.within(query.within, require("./playtest/status").hello)
end

function Queries.errors(_: Context, query: Protocol.Errors)
	return Studio.within(query.within, require("./playtest/status").errors)
end

return Queries
