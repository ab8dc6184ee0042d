--!strict
-- The `diff` view. It compares two readings of the place, and so sees a change whoever made it.
-- No listener is left behind: tags have no event, and one on each instance would slow Studio down.

local Classes = require("../classes")
local Field = require("../field")
local Look = require("./look")
local State = require("../state")
local Value = require("../value")

type Look = Look.Look

-- By key (see `Field`), what differs from a new instance.
type Fields = { [string]: any }

-- Instances in the order in which they were added, each with a value. It is kept in pieces: Luau
-- grows a table, and its collector marks one, in a single step, which for a whole place takes frames.
type Roll<T> = { { order: { Instance }, values: { [Instance]: T } } }

type Reading = {
	cursor: string,
	root: Instance,
	fields: Roll<Fields>,
	count: number,
	-- The last comparison with it, for the pages after the first.
	rows: { string }?,
	successor: string?,
}

type Change = { instance: Instance, before: Fields, after: Fields }

-- The top of a subtree that was added or removed, and how many instances went with it.
type Top = { instance: Instance, fields: Fields, below: number }

local MOST_READINGS = 8
local PIECE = 8192

-- They last for as long as Studio keeps this code, so no other release ever meets them.
local readings: { Reading } = {}

local function get<T>(roll: Roll<T>, instance: Instance): T?
	for _, piece in roll do
		local value = piece.values[instance]
		if value then
			return value
		end
	end
	return nil
end

local function add<T>(roll: Roll<T>, instance: Instance, value: T)
	if #roll == 0 or #roll[#roll].order == PIECE then
		roll[#roll + 1] = { order = {}, values = {} }
	end
	local piece = roll[#roll]
	table.insert(piece.order, instance)
	piece.values[instance] = value
end

-- Visits each instance that `reading` holds and `other` does not.
local function eachMissing(look: Look, reading: Reading, other: Reading, visit: (Instance, Fields) -> ())
	for _, piece in reading.fields do
		for position, instance in piece.order do
			local isMissing = not get(other.fields, instance)
			if isMissing or position % 64 == 0 then
				Look.pace(look)
			end
			if isMissing then
				visit(instance, piece.values[instance])
			end
		end
	end
end

local function readFields(instance: any, fields: Fields): Fields
	local class = Classes.of(instance)
	local defaults = class.defaults
	fields.Name, fields.Parent = instance.Name, instance.Parent
	-- The camera moves whenever a person looks around.
	if instance.ClassName == "Camera" then
		return fields
	end
	for _, name in class.values do
		local value = instance[name]
		if value ~= defaults[name] then
			fields[name] = value
		end
	end
	for _, name in class.references do
		local value = instance[name]
		if value then
			fields[name] = value
		end
	end
	for name, value in instance:GetAttributes() do
		fields["@" .. name] = Field.unwrap(value)
	end
	-- CollectionService has a GetTags of its own, which takes an instance.
	for _, tag in game.GetTags(instance) do
		fields["#" .. tag] = true
	end
	if class.isScript then
		fields["$"] = Field.read(instance, "$")
	end
	return fields
end

local function differing(old: Fields, new: Fields): { string }
	local keys = {}
	for key, value in old do
		if value ~= new[key] and not Value.same(value, new[key]) then
			table.insert(keys, key)
		end
	end
	for key in new do
		if old[key] == nil then
			table.insert(keys, key)
		end
	end
	return keys
end

-- Gives the changes too, to the instances that `earlier` holds.
local function read(look: Look, cursor: string, earlier: Reading?): (Reading, { Change })
	local reading: Reading = { cursor = cursor, root = look.root, fields = {}, count = 0 }
	local changes: { Change }, scratch: Fields = {}, {}
	local function visit(instance: Instance)
		if get(reading.fields, instance) then
			return
		end
		local old = earlier and get(earlier.fields, instance)
		table.clear(scratch)
		-- Readings share what has not changed, so a second one makes little work for the collector.
		local isSame = old and #differing(old, readFields(instance, scratch)) == 0
		local fields = if old and isSame then old else readFields(instance, {})
		if old and not isSame then
			table.insert(changes, { instance = instance, before = old, after = fields })
		end
		add(reading.fields, instance, fields)
		reading.count += 1
	end
	Look.walk(look, visit)
	if earlier then
		-- One that was moved between two frames of the walk may have been missed.
		eachMissing(look, earlier, reading, function(instance)
			if instance:IsDescendantOf(look.root) then
				visit(instance)
			end
		end)
	end
	return reading, changes
end

local function changedLines(old: string, new: string): string
	local before, after = string.split(old, "\n"), string.split(new, "\n")
	local first, same = 1, 0
	while first <= #before and before[first] == after[first] do
		first += 1
	end
	while first + same <= math.min(#before, #after) and before[#before - same] == after[#after - same] do
		same += 1
	end
	return `Source, from line {first}: -{#before - same - first + 1} +{#after - same - first + 1} lines`
end

local function describe(look: Look, instance: Instance, key: string, old: any, new: any): string
	local field, default = Field.encode(key), Classes.of(instance).defaults[key]
	if field.kind == "source" then
		return changedLines(old, new)
	elseif field.kind == "tag" then
		return `tag {field.name} {if new then "added" else "removed"}`
	end
	local from = Look.value(look, if old == nil then default else old)
	local to = Look.value(look, if new == nil then default else new)
	return `{if field.kind == "attribute" then "attribute " else ""}{field.name}: {from} -> {to}`
end

-- A row for the top of each subtree that `reading` holds and `other` does not.
local function addMissing(look: Look, rows: { string }, sign: string, reading: Reading, other: Reading)
	local tops: Roll<Top>, found: { Top } = {}, {}
	eachMissing(look, reading, other, function(instance, fields)
		local top = get(tops, fields.Parent) or { instance = instance, fields = fields, below = -1 }
		add(tops, instance, top)
		top.below += 1
		if top.below == 0 then
			table.insert(found, top)
		end
	end)
	for _, top in found do
		Look.pace(look)
		local fields, below = top.fields, top.below
		-- Studio makes a service when it is first asked for.
		if fields.Parent ~= game or below > 0 then
			local path = if sign == "+"
				then Look.path(look, top.instance)
				else Look.join(Look.path(look, fields.Parent), Look.spell(fields.Name))
			table.insert(
				rows,
				`{sign} {path} ({top.instance.ClassName}){if below > 0 then ` +{below}` else ""}`
			)
		end
	end
end

local function compare(look: Look, old: Reading, new: Reading, changes: { Change }): { string }
	local rows = {}
	addMissing(look, rows, "-", old, new)
	addMissing(look, rows, "+", new, old)
	for _, change in changes do
		local instance, before, after = change.instance, change.before, change.after
		local path, keys = Look.path(look, instance), differing(before, after)
		table.sort(keys)
		for _, key in keys do
			Look.pace(look)
			table.insert(rows, `~ {path} {describe(look, instance, key, before[key], after[key])}`)
		end
	end
	return rows
end

-- Those that were used last are kept.
local function keep(reading: Reading)
	local position = table.find(readings, reading)
	if position or #readings >= MOST_READINGS then
		table.remove(readings, position or 1)
	end
	table.insert(readings, reading)
end

local function recall(look: Look): Reading
	for _, reading in readings do
		if reading.cursor == look.arguments.cursor then
			if look.arguments.path and look.root ~= reading.root then
				Look.stop(`That cursor is for {Look.path(look, reading.root)}. Leave out \`path\`.`)
			end
			look.root = reading.root
			return reading
		end
	end
	return Look.stop("That `cursor` is unknown or too old. Leave it out to get a new one.")
end

return function(look: Look, state: State.State)
	if not state.lasting then
		Look.stop(
			"diff does not work through this bridge, because Studio cannot store anything between calls."
		)
	end
	local cursor = string.sub(look.id, 1, 12)
	if not look.arguments.cursor then
		local reading = read(look, cursor, nil)
		keep(reading)
		look.seen.cursor, look.seen.instances = cursor, reading.count
		return
	end
	local old = recall(look)
	if look.from == 1 or not old.rows then
		local new, changes = read(look, cursor, old)
		old.rows, old.successor = compare(look, old, new, changes), cursor
		keep(old)
		keep(new)
	end
	look.seen.cursor = old.successor
	Look.list(look, old.rows :: { string })
end
