--!strict
-- Turns a log into the net changes that a call made, and writes nothing. See `model::Receipt`.

local Classes = require("./classes")
local Digest = require("./digest")
local Field = require("./field")
local Forward = require("./forward")
local Log = require("./log")
local Losses = require("./losses")
local Pace = require("./pace")
local Pack = require("./pack")
local Positions = require("./positions")
local State = require("./state")
local Studio = require("./studio")
local Target = require("./target")
local Text = require("./text")
local Value = require("./value")
local Wire = require("./wire")

local Receipt = {}

export type Change = {
	kind: string,
	target: Wire.Target,
	field: Field.Field?,
	before: Value.Value?,
	after: Value.Value?,
	subtree: Pack.Subtree?,
	from: Wire.Target?,
	to: Wire.Target?,
	order: Positions.Position?,
}

export type Receipt = { changes: { Change }, gaps: { string }, notes: { string }?, forward: Forward.Forward? }

local MOST_GAPS = 50
-- To a pace. Naming an instance may take all its siblings.
local NAMING = 4

-- Gives a function that says whether an instance reaches `game` by the parents that `parentOf` gives.
local function rooted(parentOf: (Instance) -> Instance?): (Instance?) -> boolean
	local known: { [Instance]: boolean } = { [game] = true }
	local function reaches(instance: Instance?): boolean
		if instance == nil then
			return false
		elseif known[instance] == nil then
			-- A person's moves during the call can make a loop of old parents.
			known[instance] = false
			known[instance] = reaches(parentOf(instance))
		end
		return known[instance]
	end
	return reaches
end

export type Sorted = Forward.Net & {
	-- What the call did to things that it, or someone else, has removed.
	moot: { Log.Entry },
	-- What must come away from a parent that is outside the place.
	strays: { Log.Entry },
	-- Changes of what no plugin can write.
	fixed: { Log.Entry },
}

function Receipt.sort(log: Log.Log): Sorted
	log.seal()
	local is = rooted(function(instance)
		return instance.Parent
	end)
	local was = if Log.movesNothing(log) and not next(log.departed)
		then is
		else rooted(function(instance)
			local move = Log.entry(log, instance, "Parent")
			if move then
				return move.before
			end
			local isOlder = not (log.isNew(instance) or log.exposed[instance])
			return if isOlder and Log.isTaken(log, instance) then game else instance.Parent
		end)
	local sorted: Sorted = {
		created = {},
		removed = {},
		homes = {},
		moves = {},
		sets = {},
		moot = {},
		strays = {},
		fixed = {},
		was = was,
	}
	for _, entry in log.entries do
		local instance = entry.instance
		if not Log.isChange(log, entry) then
			continue
		elseif entry.key ~= "Parent" then
			if was(instance) then
				table.insert(
					if Field.isFixed(entry.key)
						then sorted.fixed
						elseif is(instance) then sorted.sets
						else sorted.moot,
					entry
				)
			end
		elseif is(instance) then
			if was(instance) then
				table.insert(sorted.moves, entry)
			elseif was(instance.Parent) then
				table.insert(sorted.created, instance)
			end
		elseif instance.Parent ~= entry.after then
			-- A person removed it, after the call had put it somewhere.
			continue
		elseif not was(instance) then
			if was(entry.after) then
				table.insert(sorted.strays, entry)
			end
		elseif is(entry.before) then
			sorted.homes[instance] = entry.before
			table.insert(sorted.removed, instance)
			table.insert(sorted.strays, entry)
		else
			table.insert(sorted.moot, entry)
		end
	end
	return sorted
end

function Receipt.addGap(receipt: Receipt, gap: string)
	if table.find(receipt.gaps, gap) then
		return
	elseif #receipt.gaps < MOST_GAPS then
		table.insert(receipt.gaps, gap)
	elseif #receipt.gaps == MOST_GAPS then
		table.insert(receipt.gaps, "There are more problems like these.")
	end
end

function Receipt.encode(key: string, raw: any, locate: (Instance) -> Wire.Target): Value.Value
	return if string.sub(key, 1, 1) == "~" then { t = "voxels", v = raw } else Value.encode(raw, locate)
end

-- Why an old value cannot be put back exactly, if it cannot.
local function inexact(instance: Instance, key: string, raw: any, value: Value.Value): string?
	if value.t == "opaque" then
		return "a plugin cannot recreate its old value"
	elseif
		type(raw) == "number"
		and math.abs(raw) >= 2 ^ 53
		and key == "Value"
		and instance:IsA("IntValue")
	then
		return "Luau rounds an integer of that size"
	elseif key == "CameraSubject" and raw == nil then
		return "Studio does not allow setting it to nil"
	elseif (key == "Size" or string.sub(key, 1, 1) == "@") and instance:IsA("ProceduralModel") then
		return "Studio regenerates the model's contents, and that is not recorded"
	elseif not utf8.len(key) then
		return "its name is not UTF-8"
	end
	return nil
end

-- Adds a gap for such a value. `value` is `raw` as a record spells it.
function Receipt.noteInexact(
	receipt: Receipt,
	target: Wire.Target,
	instance: Instance,
	key: string,
	raw: any,
	value: Value.Value
)
	local why = inexact(instance, key, raw, value)
	if why then
		Receipt.addGap(
			receipt,
			`{Target.show(target)}{Field.describe(key)} cannot be restored exactly: {why}.`
		)
	end
end

-- For a target that left the place while its record was being made. Only its handle finds it.
local function pathless(target: Wire.Target): string
	local parent = target.parent
	return if parent and parent.index == 0
		then pathless(parent)
		else `Someone took {Target.show(target)} out of the place as the call ended. If it comes back, its changes can be undone only while Studio stays open.`
end

local function addSets(receipt: Receipt, entries: { Log.Entry }, locator: Target.Locator, pace: Pace.Step)
	local changes, encode = receipt.changes, Value.encoder(locator.locate)
	local fields: { [string]: Field.Field } = {}
	for _, entry in entries do
		local key, target = entry.key, locator.marked(entry.instance)
		local field = fields[key] or Field.encode(key)
		local before: Value.Value, after: Value.Value
		if field.kind == "voxels" then
			before, after =
				Receipt.encode(key, entry.before, locator.locate),
				Receipt.encode(key, entry.after, locator.locate)
		else
			before, after = encode(entry.before), encode(entry.after)
		end
		fields[key], changes[#changes + 1] =
			field, { kind = "set", target = target, field = field, before = before, after = after }
		Receipt.noteInexact(receipt, target, entry.instance, key, entry.before, before)
		if target.index == 0 then
			Receipt.addGap(receipt, pathless(target))
		end
		pace(NAMING)
	end
end

-- For each created subtree, the references that led into it already while it was outside the place.
local function olderPointers(
	log: Log.Log,
	sorted: Sorted,
	locate: (Instance) -> Wire.Target
): { [Instance]: { Pack.Link } }
	local roots: { [Instance]: Instance }, links: { [Instance]: { Pack.Link } } = {}, {}
	for _, root in sorted.created do
		roots[root], links[root] = root, {}
		for _, member in root:GetDescendants() do
			roots[member] = if sorted.was(member) then nil else root :: any
		end
	end
	Classes.eachReference(if next(roots) then Studio.descendants(game) else {}, function(holder, name, other)
		local entry, root = Log.entry(log, holder, name), roots[other]
		if root and not roots[holder] and (not entry or entry.before == other) then
			table.insert(links[root], { holder = locate(holder), name = name, to = locate(other) })
		end
	end)
	return links
end

local function positionsOf(
	log: Log.Log,
	sorted: Sorted,
	locate: (Instance) -> Wire.Target
): Positions.Positions
	local homes = {}
	for _, root in sorted.removed do
		table.insert(homes, { instance = root, from = sorted.homes[root] } :: any)
	end
	for _, entry in sorted.moves do
		table.insert(homes, { instance = entry.instance, from = entry.before, to = entry.instance.Parent })
	end
	for _, root in sorted.created do
		table.insert(homes, { instance = root, to = root.Parent })
	end
	local positions = Positions.of(log, homes, sorted.was, locate)
	for _, child in positions.reordered do
		table.insert(
			sorted.moves,
			{ instance = child, key = "Parent", before = child.Parent, after = child.Parent }
		)
	end
	return positions
end

-- Yields if something was created or removed, or if there is much to name, unless `brief` says that the receipt will never be undone.
function Receipt.of(state: State.State, log: Log.Log, sorted: Sorted, brief: boolean?): Receipt
	local locator = Target.locator(state, sorted.homes)
	local locate = locator.locate
	locator.reader.own = log.digests or locator.reader.own
	local receipt: Receipt = { changes = {}, gaps = {} }

	local holders, show = Log.holders(log), Target.shower()
	local pointers = if log.revives then olderPointers(log, sorted, locate) else {}
	local positions = positionsOf(log, sorted, locate)
	-- Values are safe in the log. What was created, moved or removed must be placed at one moment.
	local pace = if brief or #sorted.created + #sorted.moves + #sorted.removed > 0
		then Pace.never
		else Pace.step
	receipt.notes = if #positions.notes > 0 then positions.notes else nil
	for _, gaps in
		{ Losses.ofFields(log, sorted.fixed, sorted.sets), Losses.following(log, sorted.was), positions.gaps }
	do
		for _, gap in gaps do
			Receipt.addGap(receipt, gap)
		end
	end

	for _, root in sorted.created do
		-- What was moved into it is not part of it. An undo moves that out first.
		local digest, count, exits = Digest.subtree(locator.reader, root, sorted.was)
		local subtree: any =
			{ count = count, digest = digest, parent = locate(root.Parent :: Instance), exits = {} }
		if holders[root] then
			-- It then counts as changed since, so that only a forced undo removes it.
			subtree.digest = Text.digest(digest)
		end
		subtree.pointers, subtree.loaded = #(pointers[root] or {}), log.loaded
		for position, exit in exits do
			subtree.exits[position] = { name = exit.name, to = locate(exit.to) }
		end
		subtree.pivot = if root:IsA("Model")
			then Value.encode(Field.read(root, "WorldPivot"), locate)
			else nil
		subtree.order = positions.of[root]
		-- A file leaves out what is not archivable.
		subtree.saved = if not holders[root] then Digest.saved(locator.reader, root, sorted.was) else nil
		table.insert(receipt.changes, { kind = "create", target = locator.marked(root), subtree = subtree })
	end
	for _, entry in log.entries do
		if entry.earlier then
			local field = show(entry.instance) .. Field.describe(entry.key)
			Receipt.addGap(
				receipt,
				`Someone changed {field} during the call. An undo does not reverse what the call did to it before that.`
			)
		end
	end
	for root in log.shared do
		Receipt.addGap(
			receipt,
			`The call created {show(root)}, and someone worked on it while the call was waiting.`
		)
	end
	addSets(receipt, sorted.sets, locator, pace)
	for _, entry in sorted.moves do
		local from, to = locate(entry.before), locate(entry.after or entry.instance.Parent)
		table.insert(receipt.changes, {
			kind = "move",
			target = locator.marked(entry.instance),
			from = from,
			to = to,
			order = positions.of[entry.instance],
		})
	end
	local subtrees = Pack.outline(sorted.removed, sorted.homes, locator)
	for slot, root in sorted.removed do
		subtrees[slot].order = positions.of[root]
		table.insert(receipt.changes, { kind = "remove", target = locate(root), subtree = subtrees[slot] })
	end
	if not brief then
		-- An undo needs none of it, so no trouble with it may cost the record.
		local made, forward = pcall(Forward.of, state, log, sorted, locator, pointers, positions.before, pace)
		receipt.forward = if made then forward else nil
	end
	-- What was removed is out of everyone's reach.
	Pack.weigh(sorted.removed, subtrees, Digest.reader(locator.reader.view, if brief then nil else Pace.step))
	if not brief then
		Pack.store(state, sorted.removed, subtrees, function(slot, loss)
			local when = if state.lasting then "Once the place is closed, " else ""
			Receipt.addGap(receipt, `{when}{Target.show(locate(sorted.removed[slot]))} {loss}.`)
		end)
	end
	return receipt
end

-- Where a reply that is cut is lost, what only a redo needs gives way first.
function Receipt.shed(receipt: Receipt, fits: (unknown) -> boolean, reply: unknown)
	if receipt.forward and not fits(reply) then
		receipt.forward.data = nil
		receipt.forward = if fits(reply) then receipt.forward else nil
	end
end

return Receipt
