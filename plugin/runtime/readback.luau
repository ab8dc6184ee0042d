--!strict
-- The `read_back` query: compares the place with what `capture` read before a bridge's tool ran.

local Digest = require("./digest")
local Field = require("./field")
local Log = require("./log")
local Order = require("./order")
local Paths = require("./paths")
local Protocol = require("./protocol")
local Receipt = require("./receipt")
local Rehearsal = require("./rehearsal")
local State = require("./state")
local Studio = require("./studio")
local Resolver = require("./resolver")
local Target = require("./target")
local Text = require("./text")
local Value = require("./value")
local View = require("./view")
local Wire = require("./wire")

-- Called with each insertion that lies outside the workspace, before it is recorded.
type Unstage = (instance: Instance, isOurFolder: (Instance) -> boolean) -> ()

type Reading = {
	state: State.State,
	request: Protocol.Comparison,
	pre: Protocol.PreState,
	unstage: Unstage?,
	log: Log.Log,
	resolve: Resolver.Resolve,
	gaps: { string },
}

local function named(parent: Instance, name: string): { Instance }
	local matches = {}
	for _, child in Studio.children(parent) do
		if Text.clean(child.Name) == name then
			table.insert(matches, child)
		end
	end
	return matches
end

local function find(reading: Reading, target: Wire.Target): Instance?
	local moved = reading.pre.moved
	local instance = reading.resolve(target)
	if instance or not moved or moved.target ~= target then
		return instance
	end
	-- The tool may have made either half of a rename and a move.
	local candidates = {}
	for _, parent in
		{ reading.resolve(moved.parent) or false, reading.resolve(target.parent :: any) or false } :: any
	do
		for _, name in { moved.name, target.name } do
			for _, candidate in if parent then named(parent, name) else {} do
				if candidate.ClassName == target.class and not table.find(candidates, candidate) then
					table.insert(candidates, candidate)
				end
			end
		end
	end
	return if #candidates == 1 then candidates[1] else nil
end

local function readFields(reading: Reading)
	for _, field in reading.pre.fields do
		local instance, key = find(reading, field.target), Field.decode(field.field)
		local made, before
		if field.value.to then
			before = reading.resolve(field.value.to)
			made = before ~= nil or field.value.to.index == 0
		else
			made, before = pcall(Value.decode, field.value)
		end
		local name = `{Target.show(field.target)}{Field.describe(key)}`
		if not instance or not instance:IsDescendantOf(game) and instance ~= game then
			table.insert(reading.gaps, `{name} could not be read back, because the instance was not found.`)
		elseif made then
			reading.log.add(instance, key, before)
		elseif not Value.spells(field.value, Field.read(instance, key)) then
			table.insert(
				reading.gaps,
				`{name} may have changed, and placeguard cannot recreate its old value.`
			)
		end
	end
end

-- Tells the log what order the tool's targets and their siblings had.
local function readPositions(reading: Reading)
	local slots: { Order.Slot }, parent: Instance? = {}, nil
	for _, position in reading.pre.positions or {} do
		local child, after =
			find(reading, position.target), position.after and reading.resolve(position.after)
		parent = reading.resolve(position.target.parent :: Wire.Target)
		if child and (child.Parent == parent or Log.isNoted(reading.log, child, "Parent")) then
			table.insert(slots, { child = child, position = position.was, after = after })
		end
	end
	if parent and not reading.pre.subtrees then
		reading.log.noteOrder(parent, Order.insert(parent:GetChildren(), slots))
	end
end

local function readSideEffects(reading: Reading)
	for _, seen in reading.pre.seen or {} do
		local instance = find(reading, seen.target)
		for _, gap in if instance then Rehearsal.compare(seen, instance, reading.log, reading.resolve) else {} do
			table.insert(reading.gaps, gap)
		end
	end
end

-- Gives a function that says whether an instance came after the capture: true, false, or nil if unsure.
local function novelty(reading: Reading): (Instance) -> boolean?
	local present = State.get(reading.state.watches, reading.request.operation)
	if present then
		return function(instance)
			return not present[instance]
		end
	end
	local counts: { [Instance]: { [string]: number } } = {}
	for _, place in reading.pre.census or {} do
		local parent = reading.resolve(place.target)
		if parent then
			counts[parent] = {}
			for _, child in place.children do
				counts[parent][child.name] = child.count
			end
		end
	end
	local function isNew(instance: Instance): boolean?
		local parent, name = instance.Parent, Text.clean(instance.Name)
		if not parent or counts[instance] then
			return false
		elseif not counts[parent] then
			return isNew(parent) or nil
		end
		-- A new child comes after the old ones.
		return (table.find(named(parent, name), instance) or 0) > (counts[parent][name] or 0)
	end
	return isNew
end

-- What the bridge says it inserted, as far as that is certain.
local function inserted(reading: Reading, isNew: (Instance) -> boolean?): { Instance }
	local request, ours = reading.request, {}
	local claims: { [string]: number } = {}
	for _, tag in request.added.tags do
		for _, instance in game:GetService("CollectionService"):GetTagged(tag) do
			-- The tag is made for one call, so it is proof enough where nothing speaks against it.
			if isNew(instance) ~= false then
				table.insert(ours, instance)
			end
		end
	end
	for _, path in request.added.paths do
		claims[path] = (claims[path] or 0) + 1
	end
	for _, path in request.added.paths do
		local fresh, tagged = {}, 0
		for _, instance in if claims[path] then Paths.all(request.dialect.paths, path) else {} do
			if table.find(ours, instance) then
				tagged += 1
			elseif isNew(instance) then
				table.insert(fresh, instance)
			end
		end
		local owed = (claims[path] or 0) - tagged
		if owed > 0 and #fresh > 0 and #fresh <= owed then
			table.move(fresh, 1, #fresh, #ours + 1, ours)
		elseif owed > 0 then
			local why = if #fresh == 0
				then "placeguard found nothing there that is certainly new"
				else "more instances appeared there than the bridge inserted"
			table.insert(reading.gaps, `The bridge reported {path}, but {why}. An undo leaves it alone.`)
		end
		claims[path] = nil
	end
	return ours
end

-- Something new where the bridge may have put it.
local function newcomer(reading: Reading, isNew: (Instance) -> boolean?): Instance?
	local candidates = if reading.state.lasting then Studio.descendants(game) else {}
	for _, place in reading.pre.census or {} do
		local parent = reading.resolve(place.target)
		for _, child in if parent then Studio.children(parent) else {} do
			table.insert(candidates, child)
		end
	end
	for _, candidate in candidates do
		-- Any read may have made a service.
		if candidate.Parent ~= game and isNew(candidate) then
			return candidate
		end
	end
	return nil
end

local function readInsertions(reading: Reading, isNew: (Instance) -> boolean?)
	local ours, isOurs = inserted(reading, isNew), {}
	local unclaimed = if reading.pre.census and #ours == 0 then newcomer(reading, isNew) else nil
	if unclaimed and #reading.gaps == 0 then
		local where = Target.describe(unclaimed)
		table.insert(
			reading.gaps,
			`{where} has appeared, and placeguard cannot tell whether this call inserted it.`
		)
	end
	for _, instance in ours do
		isOurs[instance] = true
	end
	-- A folder that the bridge made on the way is ours too, unless it holds something that is not.
	local function holdsOnlyOurs(folder: Instance): boolean
		for _, child in folder:GetChildren() do
			if not isOurs[child] then
				return false
			end
		end
		return folder.Parent ~= game and isNew(folder) == true
	end
	for _, instance in ours do
		local unstage = reading.unstage
		if unstage and not instance:IsDescendantOf(workspace) and not isOurs[instance.Parent :: Instance] then
			unstage(instance, holdsOnlyOurs)
		end
		while instance.Parent and not isOurs[instance.Parent] and holdsOnlyOurs(instance.Parent) do
			instance = instance.Parent
			isOurs[instance] = true
		end
		reading.log.add(instance, "Parent", nil)
	end
end

-- A subtree that changed is recorded as replaced: the new one created, and the copy of the old one removed.
local function readSubtrees(reading: Reading, isNew: (Instance) -> boolean?): { Protocol.Watched }
	local reader, changed, files = Digest.reader(View.new()), {}, {}
	for _, watched in reading.pre.subtrees or {} do
		local subtree = watched.subtree
		files[subtree.file or ""] = subtree.data or files[subtree.file or ""]
		local instance = reading.resolve(watched.target)
		local present = instance ~= nil and instance:IsDescendantOf(game)
		if present and Digest.subtree(reader, instance :: Instance) == subtree.digest then
			continue
		end
		local parent = reading.resolve(subtree.parent)
		local siblings = if parent then named(parent, watched.target.name) else {}
		-- One more of its name than it had beside it. If the old one was not followed, that must do.
		local last = if #siblings == subtree.namesakes + 1 then siblings[#siblings] else nil
		local successor = if present
			then instance
			elseif last and (not instance or isNew(last)) then last
			else nil
		if successor then
			reading.log.add(successor, "Parent", nil)
			reading.log.revives = true
		end
		table.insert(changed, watched)
	end
	for _, watched in changed do
		local file = watched.subtree.file or ""
		watched.subtree.data, files[file] = files[file], nil
	end
	return changed
end

-- Gives the old subtree and its members handles of their own: theirs may live on in the new one.
local function removal(reading: Reading, watched: Protocol.Watched, locator: Target.Locator): Receipt.Change
	local subtree, renamed = watched.subtree, {}
	local handles, home = subtree.handles or {}, subtree.parent :: Wire.Target
	for _, member in handles do
		renamed[member.handle] = `{member.handle}/{reading.request.operation}`
	end
	local function departed(target: Wire.Target): Wire.Target
		local handle = target.handle and renamed[target.handle]
		if not handle then
			local instance = reading.resolve(target)
			return if instance then locator.locate(instance) else target
		end
		local copy = table.clone(target)
		copy.index, copy.count, copy.mark, copy.handle = 0, 0, nil, handle
		return copy
	end
	for _, link in subtree.links or {} do
		link.holder, link.to = departed(link.holder), departed(link.to)
	end
	local own = {}
	for position, member in handles do
		own[position] = { position = member.position, handle = renamed[member.handle] }
	end
	subtree.inherited, subtree.handles = handles, own
	local parent = reading.resolve(home)
	subtree.namesakes = if parent then #named(parent, watched.target.name) else 0
	subtree.parent = departed(home)
	local shifted = {}
	for _, position in reading.pre.positions or {} do
		local after = position.after and departed(position.after)
		if position.target.handle == watched.target.handle then
			subtree.order = { was = position.was, after = after, shifted = shifted }
		elseif #(reading.pre.subtrees or {}) == 1 then
			table.insert(
				shifted,
				{ target = departed(position.target), was = position.was, is = position.was, after = after }
			)
		end
	end
	return { kind = "remove", target = departed(watched.target), subtree = subtree }
end

-- The receipt knows only the new subtree, and a redo must also find the old one.
local function replacing(receipt: Receipt.Receipt, watched: Protocol.Watched, change: Receipt.Change)
	local forward: any, earlier =
		receipt.forward or { earlier = {}, copies = {} }, table.clone(watched.target)
	receipt.forward, earlier.handle = forward, change.target.handle
	table.insert(forward.earlier, earlier)
	for position, copy in forward.copies do
		if receipt.changes[position].target.name == earlier.name then
			copy.namesakes, copy.kin, copy.replaces = copy.namesakes + 1, copy.kin + 1, true
		end
	end
end

return function(context: Protocol.Context, request: Protocol.Comparison, unstage: Unstage?): Receipt.Receipt
	local state, pre = context.state, request.pre_state
	local options: Resolver.Options = { bound = {}, byPosition = pre.session == state.session }
	local reading: Reading = {
		state = state,
		request = request,
		pre = pre,
		unstage = unstage,
		log = Log.new(function() end),
		resolve = Resolver.new(state, View.new(), options),
		gaps = {},
	}
	readFields(reading)
	readPositions(reading)
	readSideEffects(reading)
	local parent = pre.absent and reading.resolve(pre.absent.parent)
	local made = if pre.absent and parent then named(parent, pre.absent.name) else {}
	if #made == 1 then
		reading.log.add(made[1], "Parent", nil)
	elseif pre.absent and (#made > 1 or not parent) then
		table.insert(reading.gaps, `placeguard cannot tell whether this call made "{pre.absent.name}".`)
	end
	local isNew = novelty(reading)
	local replaced = readSubtrees(reading, isNew)
	readInsertions(reading, isNew)

	local receipt = Receipt.of(state, reading.log, Receipt.sort(reading.log))
	Log.claim(reading.log, state.exposed)
	local locator = Target.locator(state)
	for _, watched in replaced do
		local change = removal(reading, watched, locator)
		table.insert(receipt.changes, change)
		replacing(receipt, watched, change)
	end
	for _, gap in reading.gaps do
		Receipt.addGap(receipt, gap)
	end
	Receipt.shed(receipt, context.fits, receipt)
	return receipt
end
