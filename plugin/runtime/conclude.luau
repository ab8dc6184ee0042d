--!strict
-- Ends a write: keeps what its log holds, or rolls it back. Either may change the place once more.

local Created = require("./created")
local Field = require("./field")
local Log = require("./log")
local Losses = require("./losses")
local Receipt = require("./receipt")
local Settle = require("./settle")
local State = require("./state")
local Target = require("./target")
local Value = require("./value")
local merge = require("./merge")

local Conclude = {}

-- Call it before anything is put back.
local function noteTaken(log: Log.Log)
	for _, gap in Losses.taken(log) do
		table.insert(log.gaps, gap)
	end
end

-- As `Receipt.of`. First it puts what was removed back as the call found it, so that its copy is all
-- that an undo needs.
function Conclude.keep(state: State.State, log: Log.Log, brief: boolean?): Receipt.Receipt
	Created.checkAll(log, false)
	noteTaken(log)
	local sorted, orders = Receipt.sort(log), {}
	for _, parent in log.reordered do
		if not parent:IsDescendantOf(game) and sorted.was(parent) then
			orders[parent] = log.order(parent)
		end
	end
	local strays = {}
	for _, entry in sorted.strays do
		if entry.after ~= nil then
			table.insert(strays, entry)
		end
	end
	if #strays + #sorted.moot > 0 or next(orders) then
		Settle.revert(log, sorted.moot, orders, strays)
		sorted = Receipt.sort(log)
	end
	for dead, heir in log.heirs do
		local handle = State.knownHandle(state, dead)
		if handle then
			State.bind(state, handle, heir)
		end
	end
	return Receipt.of(state, log, sorted, brief)
end

-- Undoes the whole call, and spares what others have done. The receipt holds what is left. It also answers
-- whether the place is as it was.
function Conclude.rollBack(state: State.State, log: Log.Log): (Receipt.Receipt, boolean)
	Created.checkAll(log, true)
	noteTaken(log)
	local was, holders = Receipt.sort(log).was, Log.holders(log)
	local gaps = Losses.following(log, was)
	local own, earlier, show = {}, {}, Target.shower()
	for _, entry in log.entries do
		local instance, key = entry.instance, entry.key
		local isWatched = Log.outlasts(log, key) and Log.isChange(log, entry)
		local readable, now = false, nil
		if isWatched then
			readable, now = pcall(Field.read, instance, key)
		end
		local isWrittenOver = isWatched and (entry.claimed or not (readable and Value.same(now, entry.after)))
		local merged = isWrittenOver
			and readable
			and key == "$"
			and not entry.claimed
			and merge(entry.after, entry.before, now)
		if merged then
			entry.before, entry.after = merged, now
		end
		if isWrittenOver and not merged and not (readable and Value.same(now, entry.before)) then
			-- It stays in the record, for an undo to take out.
			local field = show(instance) .. Field.describe(key)
			table.insert(
				gaps,
				`Someone changed {field} after the call did, so that edit was not rolled back.`
			)
		elseif not (key == "Parent" and holders[instance] and not was(instance)) then
			table.insert(own, entry)
			earlier[entry] = entry.earlier
		end
	end
	Settle.revert(log, own, Log.orders(log), {})
	for entry, edit in earlier do
		entry.before, entry.after, entry.earlier = edit.before, edit.after, nil
	end
	local left = Conclude.keep(state, log)
	local isExact = #left.changes + #left.gaps == 0 and not left.notes
	for _, gap in gaps do
		Receipt.addGap(left, gap)
	end
	return left, isExact
end

return Conclude
