--!strict
-- Turns a record into a step that `restore` can plan forwards: one whose paths describe the place before the call.

local Field = require("../field")
local Forward = require("../forward")
local Pack = require("../pack")
local Receipt = require("../receipt")
local Wire = require("../wire")
local loadCopies = require("../restore/copies")

local Steps = {}

-- See `runtime::Replayed`.
export type Record = { changes: { Receipt.Change }, forward: Forward.Forward?, named: boolean? }

-- A target that only its handle finds, since it is not there until its step makes it.
local function unborn(target: Wire.Target): Wire.Target
	local nowhere: Wire.Target = table.clone(target.parent :: Wire.Target)
	nowhere.index, nowhere.parent = 0, nowhere.parent or Wire.GAME
	local copy = table.clone(target)
	copy.parent, copy.index = nowhere, math.max(target.index, 1)
	return copy
end

-- Gives a function that names a target of the record as it was before the call.
local function rewinder(record: Record): (Wire.Target) -> Wire.Target
	local forward: any = record.forward or { earlier = {}, copies = {} }
	local listed: { [any]: Wire.Target }, made: { [any]: boolean }, created = {}, {}, {}
	for _, target in forward.earlier do
		listed[target.handle] = target
	end
	for _, change in record.changes do
		created[change.target.handle or change] = change.kind == "create"
	end
	for _, copy in forward.copies do
		for _, member in if created[copy.handle] then copy.handles else {} do
			made[member.handle] = true
		end
	end

	local known: { [Wire.Target]: Wire.Target } = { [Wire.GAME] = Wire.GAME }
	-- The mark of one that has no namesake shows what the call made of it.
	local function unmarked(target: Wire.Target): Wire.Target
		if not known[target] then
			local copy = table.clone(target)
			copy.parent, copy.mark =
				unmarked(target.parent :: Wire.Target), if target.count > 1 then target.mark else nil
			known[target] = copy
		end
		return known[target]
	end
	return function(target)
		if made[target.handle] then
			return unborn(target)
		end
		return listed[target.handle] or unmarked(target)
	end
end

-- A position for a step that makes the change, and does not take it back.
local function flipped(position: any, earlier: (Wire.Target) -> Wire.Target): any
	local shifted = {}
	for number, sibling in position and position.shifted or {} do
		shifted[number] = { target = earlier(sibling.target), was = sibling.is, is = sibling.was }
	end
	return position and { was = position.is, shifted = shifted }
end

local function creation(record: Record, change: any, earlier: (Wire.Target) -> Wire.Target, copy: any): any
	local target, links = change.target, {}
	for position, link in copy.links or {} do
		links[position] = { holder = earlier(link.holder), name = link.name, to = earlier(link.to) }
	end
	local subtree = {
		count = change.subtree.count,
		digest = change.subtree.digest,
		parent = change.subtree.parent and earlier(change.subtree.parent),
		rank = target.index,
		order = flipped(change.subtree.order, earlier),
		namesakes = copy.namesakes or target.count - 1,
		kin = copy.kin,
		remade = change.subtree.remade,
		repeats = change.subtree.repeats,
		common = record.forward and record.forward.common,
		links = links,
		handles = copy.handles,
		inherited = copy.replaces and copy.handles,
		shape = copy.shape,
		file = copy.slot and "forward",
		slot = copy.slot,
	}
	return { kind = "create", target = target, subtree = subtree }
end

local function removal(change: any, earlier: (Wire.Target) -> Wire.Target): any
	local recorded, target = change.subtree, earlier(change.target)
	local parent = recorded.parent and earlier(recorded.parent)
	if target.index == 0 then
		-- The record does not say where it was, which is plain only if it had no namesake.
		target = table.clone(target)
		target.parent, target.index, target.count = parent or target.parent, 1, 1
		target = if recorded.namesakes == 0 then target else unborn(target)
	end
	local subtree: any =
		{ count = recorded.count, digest = recorded.digest, parent = parent, exits = {}, pointers = 0 }
	subtree.order = flipped(recorded.order, earlier)
	for _, link in recorded.links or {} do
		if link.holder.index == 0 then
			table.insert(subtree.exits, { name = link.name, to = earlier(link.to) })
		else
			subtree.pointers += 1
		end
	end
	return { kind = "remove", target = target, subtree = subtree }
end

-- Nothing if the record renamed or moved something, and does not say where things were before.
function Steps.forwards(record: Record): { Receipt.Change }?
	local earlier, copies, step = rewinder(record), {}, {}
	for _, copy in if record.forward then record.forward.copies else {} :: any do
		copies[copy.handle] = copy
	end
	local function value(recorded: any): any
		return if recorded.to then { t = recorded.t, to = earlier(recorded.to :: any) } else recorded
	end
	for position, change: any in record.changes do
		local kind, target = change.kind, change.target
		local renames = kind == "set" and Field.decode(change.field) == "Name"
		if not record.forward and (renames or kind == "move") then
			return nil
		elseif kind == "create" then
			step[position] = creation(record, change, earlier, copies[target.handle] or {})
		elseif kind == "remove" then
			step[position] = removal(change, earlier)
		elseif kind == "move" then
			local from, to = earlier(change.from), earlier(change.to)
			step[position] = {
				kind = kind,
				target = earlier(target),
				from = from,
				to = to,
				rank = target.index,
				order = flipped(change.order, earlier),
			}
		else
			local before, after = value(change.before), value(change.after)
			step[position] = {
				kind = kind,
				target = earlier(target),
				field = change.field,
				before = before,
				after = after,
			}
		end
	end
	return step
end

-- As `model::Change::reversed` does, but in the record's own order.
function Steps.backwards(record: Record): { Receipt.Change }
	local step = {}
	for position, change in record.changes do
		local reversed: any = table.clone(change)
		reversed.kind = if change.kind == "create"
			then "remove"
			elseif change.kind == "remove" then "create"
			else change.kind
		reversed.before, reversed.after, reversed.from, reversed.to =
			change.after, change.before, change.to, change.from
		step[position] = reversed
	end
	return step
end

-- Yields. Adds a copy of each subtree that the step creates, if there is one.
function Steps.load(step: { Receipt.Change }, record: Record, copies: { [Pack.Subtree]: Instance })
	local subtrees, data = {}, record.forward and record.forward.data
	for _, change in step do
		local subtree: any = change.subtree
		if change.kind == "create" then
			if subtree.file == "forward" then
				subtree.data, data = data, nil
			end
			table.insert(subtrees, subtree)
		end
	end
	for subtree, copy in loadCopies(subtrees) do
		copies[subtree] = copy
	end
end

return Steps
