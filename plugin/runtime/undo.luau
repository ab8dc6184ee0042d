--!strict
-- The `apply` and `redo` mutations: each works out a plan, writes it, and records what it wrote.

local Conclude = require("./conclude")
local Effect = require("./restore/effect")
local Log = require("./log")
local Plan = require("./restore/plan")
local ProtectedPaths = require("./protected/tools")
local Protocol = require("./protocol")
local Reach = require("./reach")
local Receipt = require("./receipt")
local Replay = require("./redo/replay")
local Restore = require("./restore/steps")
local Settle = require("./settle")
local State = require("./state")
local Studio = require("./studio")
local markRepeats = require("./restore/repeats")

local Undo = {}

local TOO_LARGE = "Nothing was changed: this %s is too large for one reply from this bridge. "
	.. "Try fewer records at a time."

local PAUSED = "Part of this seems to be done already, but a call that is waiting for approval may have done it, "
	.. "and could still be rolled back. Answer its request first: `placeguard approvals` lists it."

local OUTDATED = "Nothing was undone, because the place has changed since the preview."

-- A range may replace an instance by a copy of it as it once was, which takes over its handles. They go back to it if
-- this undo is undone.
local function noteInherited(state: State.State, receipt: Receipt.Receipt, ceded: { [Instance]: string })
	for _, change in if next(ceded) then receipt.changes else {} do
		local root = change.kind == "remove" and State.instanceOf(state, change.target.handle :: string)
		local subtree: any = change.subtree
		for position, member in if root then Reach.members(root) else {} do
			if ceded[member] then
				subtree.inherited = subtree.inherited or {}
				table.insert(subtree.inherited, { position = position, handle = ceded[member] })
			end
		end
	end
end

-- If Studio has changed one of the rest unseen, the record's digest is not the place's, and its undo has a conflict.
local function unchanged(digests: { [Instance]: string }, log: Log.Log): { [Instance]: string }
	local rest = {}
	for instance, digest in digests do
		rest[instance] = digest
		for key, entry in log.byInstance[instance] or {} do
			if key ~= "Parent" and entry.before ~= entry.after then
				rest[instance] = nil
			end
		end
	end
	return rest
end

local function carryOut(
	context: Protocol.Context,
	authority: Protocol.Authority,
	deed: "undo" | "redo",
	plan: Plan.Plan,
	partial: boolean
): Protocol.Applied
	local state, fits = context.state, context.fits
	markRepeats(plan.fits)
	local reply: Protocol.Applied =
		{ done = false, fits = plan.fits, receipt = { changes = {}, gaps = {} }, remainder = plan.remainder }
	if plan.conflicts > 0 and not partial then
		return reply
	end

	for _, step in if next(state.exposed) then plan.fits else {} do
		for _, fit in step do
			if fit.kind == "already" then
				reply.remainder = { PAUSED }
				return reply
			end
		end
	end

	local writes = Effect.writes(plan.view)
	local forbidden = ProtectedPaths.undo(authority.protected, plan.view, writes, deed)
	if forbidden then
		reply.remainder = { forbidden }
		return reply
	end

	local finish: ((boolean) -> ())?
	local log = Log.new(function()
		finish = Studio.record(`placeguard {deed}`)
	end)
	log.revives = true
	local worked, failures: any, notes = pcall(Settle.write, writes, log, Effect.orders(plan.view))
	failures = if worked then failures else { `The {deed} stopped: {failures}` }
	table.move(failures, 1, #failures, #reply.remainder + 1, reply.remainder)

	reply.done = worked and (#failures == 0 or partial)
	if reply.done then
		table.move(notes, 1, #notes, #reply.remainder + 1, reply.remainder)
		-- First, so that the receipt names a copy by the handle that its original had.
		local ceded: { [Instance]: string } = {}
		for handle, instance in plan.bound do
			local former = State.instanceOf(state, handle)
			if former and former ~= instance and State.knownHandle(state, former) == handle then
				ceded[former] = handle
			end
			State.bind(state, handle, instance)
		end
		log.seal()
		log.digests = plan.ahead and unchanged(plan.ahead, log)
		local recorded, receipt: any = pcall(Conclude.keep, state, log, false)
		log.digests = nil
		if recorded then
			noteInherited(state, receipt, ceded)
			reply.receipt = receipt
			Receipt.shed(receipt, fits, reply)
		end
		if not recorded then
			-- A change without a record must not stay.
			reply.done, reply.remainder =
				false, { `The {deed} could not be recorded, and was rolled back: {receipt}` }
		elseif not fits(reply) then
			reply.done, reply.remainder, reply.fits = false, { string.format(TOO_LARGE, deed) }, {}
		end
	end
	if not reply.done then
		reply.receipt = Conclude.rollBack(state, log)
	end
	if finish then
		finish(#reply.receipt.changes > 0)
	end
	return reply
end

function Undo.apply(context: Protocol.Context, mutation: Protocol.Apply): Protocol.Applied
	local plan = Restore.plan(context.state, mutation.steps, mutation.how.force)
	-- Nothing yields from here until all is written, or for a script, read.
	if mutation.shown and mutation.shown ~= select(2, Effect.of(plan)) then
		local nothing: Receipt.Receipt = { changes = {}, gaps = {} }
		return { done = false, outdated = true, fits = {}, receipt = nothing, remainder = { OUTDATED } }
	end
	return carryOut(context, mutation, "undo", plan, mutation.how.partial)
end

function Undo.redo(context: Protocol.Context, mutation: Protocol.Redo): Protocol.Applied
	return carryOut(context, mutation, "redo", (Replay.plan(mutation.records)), mutation.partial)
end

return Undo
