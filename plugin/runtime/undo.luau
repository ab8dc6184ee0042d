--!strict
-- The `plan` and `apply` requests. `apply` makes a redo if it is given records in place of steps.

local Fence = require("./fence/tools")
local Field = require("./field")
local Log = require("./log")
local Receipt = require("./receipt")
local Replay = require("./redo/replay")
local Restore = require("./restore/steps")
local Settle = require("./settle")
local State = require("./state")
local Studio = require("./studio")
local Target = require("./target")
local View = require("./view")

local Undo = {}

function Undo.plan(state: State.State, request: any): any
	return { list = Restore.plan(state, request.steps, false).fits }
end

local TOO_LARGE = "Nothing was changed: the record of this %s does not fit in one of this bridge's replies. "
	.. "Name fewer records at once."

-- One step may bring an instance back and change it, and the next remove it again. Those changes would
-- be in no record, and a later undo would bring it back with them.
local function relevant(view: View.View): { View.Write }
	local writes, place = {}, View.new()
	for _, write in view.writes do
		if
			write.key == "Parent"
			or View.inPlace(view, write.instance)
			or View.inPlace(place, write.instance)
		then
			table.insert(writes, write)
		end
	end
	return writes
end

function Undo.apply(state: State.State, request: any, fits: (any) -> boolean): any
	local how, deed = request.how or { partial = request.partial }, if request.records then "redo" else "undo"
	local plan = if request.records
		then Replay.plan(request.records :: any)
		else Restore.plan(state, request.steps, how.force)
	local reply =
		{ done = false, fits = plan.fits, receipt = { changes = {}, gaps = {} }, remainder = plan.remainder }
	if plan.conflicts > 0 and not how.partial then
		return reply
	end

	local writes = relevant(plan.view)
	local forbidden = Fence.undo(request.protected, plan.view, writes, deed)
	if forbidden then
		reply.remainder = { forbidden }
		return reply
	end

	local finish: ((boolean) -> ())?
	local log = Log.new(function()
		finish = Studio.record(`placeguard {deed}`)
	end)
	log.revives = true
	local worked, failures: any, disturbed = pcall(Settle.write, writes, log)
	failures = if worked then failures else { `The {deed} stopped: {failures}` }
	table.move(failures, 1, #failures, #reply.remainder + 1, reply.remainder)

	reply.done = worked and (#failures == 0 or how.partial)
	if reply.done then
		for _, write in disturbed do
			local name = Target.describe(write.instance) .. Field.describe(write.key)
			table.insert(reply.remainder, `The engine changed {name} as well, to keep a weld whole.`)
		end
		-- First, so that the receipt names a copy by the handle that its original had.
		for handle, instance in plan.bound do
			State.bind(state, handle, instance)
		end
		local recorded, receipt: any = pcall(Receipt.of, state, log, false)
		if recorded then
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
		reply.receipt = Receipt.rollBack(state, log)
	end
	if finish then
		finish(#reply.receipt.changes > 0)
	end
	return reply
end

return Undo
