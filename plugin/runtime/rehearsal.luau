--!strict
-- Finds what else a bridge's tool has changed. Frames pass between the reads before and after it, in which a
-- person can work too. So a difference counts as the tool's only if the same write does the same to a copy.

local Field = require("./field")
local Log = require("./log")
local Snapshot = require("./snapshot")
local Resolver = require("./resolver")
local Target = require("./target")
local Value = require("./value")
local Wire = require("./wire")

local Rehearsal = {}

type Spelled = { field: Field.Field, value: Value.Value }

-- An instance as a tool found it, with the properties that the tool was told to set.
export type Seen = {
	target: Wire.Target,
	members: { Spelled },
	values: { Spelled },
	-- Absent if there are too many.
	children: { Wire.Target }?,
	count: number,
}

type Write = { key: string, old: any, new: any }

local MOST_CHILDREN = 64

function Rehearsal.see(instance: any, members: { string }, locate: (Instance) -> Wire.Target): Seen
	local snapshot = Snapshot.take(instance)
	local seen: Seen = { target = locate(instance), members = {}, values = {}, count = #snapshot.children }
	for key, value in snapshot.values do
		table.insert(seen.values, { field = Field.encode(key), value = Value.encode(value, locate) })
	end
	for _, key in members do
		pcall(function()
			table.insert(
				seen.members,
				{ field = Field.encode(key), value = Value.encode(instance[key], locate) }
			)
		end)
	end
	if seen.count <= MOST_CHILDREN then
		local children = {}
		for position, child in snapshot.children do
			children[position] = locate(child)
		end
		seen.children = children
	end
	return seen
end

-- Makes the tool's writes on a copy, back and forth, and answers whether any of them changes what `read` gives.
local function affects(
	instance: Instance,
	writes: { Write },
	prepare: (any) -> (),
	read: (any) -> any
): boolean
	local done, affected = pcall(function()
		for _, write in writes do
			local copy: any = Instance.fromExisting(instance)
			local values = { write.old, write.new }
			if
				write.key == "Parent"
				or typeof(write.old) == "Instance"
				or typeof(write.new) == "Instance"
			then
				-- The copy must not touch the place.
				values = if write.key == "Parent" then { Instance.new("Folder") } else {}
			end
			for _, value in values do
				prepare(copy)
				local before = read(copy)
				copy[write.key] = value
				if not Value.same(before, read(copy)) then
					return true
				end
			end
		end
		return false
	end)
	return done and affected
end

-- Adds the tool's other changes to the log, and gives a sentence for each difference that it cannot account for.
function Rehearsal.compare(seen: Seen, instance: any, log: Log.Log, resolve: Resolver.Resolve): { string }
	local function decode(value: Value.Value, now: any): any
		if value.to then
			return resolve(value.to, true) or now
		end
		local made, raw = pcall(Value.decode, value)
		return if made then raw else now
	end
	local snapshot, old, writes: { Write }, gaps = Snapshot.take(instance), {}, {}, {}
	for _, member in seen.members do
		local key = Field.decode(member.field)
		table.insert(writes, { key = key, old = decode(member.value, instance[key]), new = instance[key] })
	end
	for _, saved in seen.values do
		local key = Field.decode(saved.field)
		old[key] = decode(saved.value, snapshot.values[key])
	end
	local name = Target.show(seen.target)
	local function doubt(what: string)
		table.insert(
			gaps,
			`{name}{what} during the call, and placeguard cannot tell whether the call did it. An undo leaves that alone.`
		)
	end

	for _, key in Snapshot.changed(old, snapshot.values) do
		local before = Snapshot.value(old, key)
		if Log.isNoted(log, instance, key) then
			continue
		elseif
			typeof(before) ~= "Instance"
			and affects(instance, writes, function(copy)
				if Field.isProperty(key) then
					copy[key] = before
				end
			end, function(copy)
				return Field.read(copy, key)
			end)
		then
			log.add(instance, key, before)
		else
			doubt(`{Field.describe(key)} has changed`)
		end
	end

	local children: { Instance } = {}
	for _, target in seen.children or {} do
		local child = resolve(target, true)
		if child then
			table.insert(children, child)
		end
	end
	if #children < seen.count then
		if #snapshot.children ~= seen.count then
			doubt("'s children have changed")
		end
		return gaps
	end
	for _, child in Snapshot.without(snapshot.children, children) do
		local isMade = affects(instance, writes, function(copy)
			copy:ClearAllChildren()
		end, function(copy)
			local found = copy:FindFirstChild(child.Name)
			return found ~= nil and found.ClassName == child.ClassName
		end)
		if isMade then
			log.add(child, "Parent", nil)
		else
			doubt(` has gained {child.Name}`)
		end
	end
	for _, child in Snapshot.without(children, snapshot.children) do
		local standIn: Instance
		local isRemoved = not child.Parent
			and affects(instance, writes, function(copy)
				standIn = Instance.fromExisting(child)
				standIn.Parent = copy
			end, function()
				return standIn.Parent
			end)
		if isRemoved then
			log.noteOrder(instance, children)
			log.add(child, "Parent", instance)
		else
			doubt(` has lost {child.Name}`)
		end
	end
	return gaps
end

return Rehearsal
