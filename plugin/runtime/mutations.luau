--!strict
-- Carries out each mutation. Every way in which the runtime changes the place starts here.
--
-- A module is required only when it is asked for, since a bundle holds only what its requests need.

local Pause = require("./pause")
local Protocol = require("./protocol")
local State = require("./state")
local Studio = require("./studio")

type Context = Protocol.Context

local Mutations = {}

-- Runs a write at most once, and keeps its reply until the controller has stored it.
local function once(state: State.State, kind: string, operation: string, write: () -> any): unknown
	if State.get(state.operations, operation) then
		local kept = State.get(state.receipts, operation)
		return kept and kept[kind]
			or {
				stopped = "This call did not run: it had already arrived once, or it arrived after placeguard gave up on it.",
			}
	end
	State.put(state.operations, operation, "running")
	local done, reply = pcall(write)
	State.put(state.operations, operation, "finished")
	if not done then
		error(reply, 0)
	elseif reply.wants then
		-- It was rolled back, and comes again with the modules that it asked for.
		State.drop(state.operations, operation)
	else
		State.put(state.receipts, operation, { [kind] = reply })
	end
	return reply
end

function Mutations.run(context: Context, mutation: Protocol.Run)
	local rights: Protocol.Rights = { authority = mutation, dryRun = mutation.dry_run }
	local function run(pausable: Context): unknown
		return once(context.state, "run", mutation.operation, function()
			if mutation.extras then
				return require("./tools/run")(pausable, mutation, {}, rights)
			end
			return require("./guard/run")(pausable, mutation, {}, rights)
		end)
	end
	return require("./chain")(context.state, mutation, function()
		return Pause.allow(context, mutation, false, run)
	end)
end

function Mutations.resume(context: Context, mutation: Protocol.Resume)
	local answer: Protocol.Answer = { host = context.host, modules = mutation.modules, stop = mutation.stop }
	answer.approved = if mutation.approved then mutation else nil
	local isVisit = not (answer.approved or answer.modules or answer.stop)
	return Pause.resume(context.state, mutation.operation, false, if isVisit then nil else answer)
end

function Mutations.apply(context: Context, mutation: Protocol.Apply)
	return once(context.state, "apply", mutation.operation, function()
		local Voxels = require("./voxels")
		return Voxels.remembering(require("./undo").apply, context, mutation)
	end)
end

function Mutations.redo(context: Context, mutation: Protocol.Redo)
	return once(context.state, "redo", mutation.operation, function()
		local Voxels = require("./voxels")
		return Voxels.remembering(require("./undo").redo, context, mutation)
	end)
end

function Mutations.unstage(context: Context, mutation: Protocol.Unstage)
	return require("./readback")(context, mutation, function(instance, isOurFolder)
		local folder = instance.Parent :: Instance
		instance.Parent = workspace
		if #folder:GetChildren() == 0 and isOurFolder(folder) then
			folder.Parent = nil
		end
	end)
end

function Mutations.frame(_: Context, mutation: Protocol.Frame)
	return require("./observe/look").attempt(require("./observe/camera").frame, mutation)
end

function Mutations.put_back(_: Context, mutation: Protocol.PutBack)
	return require("./observe/look").attempt(require("./observe/camera").putBack, mutation)
end

function Mutations.interrupt(context: Context, mutation: Protocol.Interrupt)
	State.put(context.state.operations, `interrupt {mutation.operation}`, true)
	return {}
end

function Mutations.start(context: Context, mutation: Protocol.Start)
	return Studio.within(mutation.within, require("./playtest/session").start, context.state, mutation)
end

function Mutations.finish(_: Context, mutation: Protocol.Finish)
	return Studio.within(mutation.within, require("./playtest/session").finish)
end

function Mutations.add_players(_: Context, mutation: Protocol.AddPlayers)
	return Studio.within(mutation.within, require("./playtest/session").addPlayers, mutation.players)
end

function Mutations.fuse(context: Context, mutation: Protocol.Fuse)
	return Studio.within(mutation.within, require("./playtest/session").fuse, context.host, mutation)
end

function Mutations.visit(context: Context, mutation: Protocol.Visit)
	return Studio.within(mutation.within, require("./playtest/session").visit, context.host, mutation)
end

function Mutations.perform(context: Context, mutation: Protocol.Perform)
	return require("./playtest/perform")(context, mutation)
end

return Mutations
