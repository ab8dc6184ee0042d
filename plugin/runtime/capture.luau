--!strict
-- The `capture` query: reads what a bridge's tool is about to change. `readback` takes it from there.

local Classes = require("./classes")
local Field = require("./field")
local Grant = require("./grant")
local Order = require("./order")
local Pack = require("./pack")
local Paths = require("./paths")
local ProtectedPaths = require("./protected/tools")
local Protocol = require("./protocol")
local Reach = require("./reach")
local Receipt = require("./receipt")
local Rehearsal = require("./rehearsal")
local Rules = require("./rules")
local State = require("./state")
local Studio = require("./studio")
local Target = require("./target")
local Text = require("./text")
local Value = require("./value")

type Capture = {
	state: State.State,
	request: Protocol.Capture,
	pre: Protocol.PreState,
	receipt: Receipt.Receipt,
	locator: Target.Locator,
	note: Reach.Note,
}

-- An insertion's census goes into this many of the parent's folders, where bridges stage their results.
local CENSUS_FOLDERS = 64

-- So many of the scripts that a tool may write are read whole.
local MOST_SEEN = 16

-- Ends the capture with this reply.
local function stop(reply: Protocol.Captured): never
	error({ reply = reply })
end

local function need(capture: Capture, what: string, why: string)
	local needed = Grant.need(capture.request.grants, what, why)
	if needed then
		stop({ need = needed })
	end
	Receipt.addGap(
		capture.receipt,
		`With approval, it {Text.cut(what, 200)}. Any effects of that are not recorded.`
	)
end

local function find(capture: Capture, path: string): Paths.Found
	local found = Paths.resolve(capture.request.dialect.paths, path)
	if found.several then
		local parent = Target.describe(found.instance)
		stop({
			refused = `{path} is ambiguous: {parent} has {found.several} children named "{found.rest[1]}".`,
			hint = "Rename one of them with Luau, or make the whole change with Luau, which can pick one.",
		})
	elseif Rules.isInternal(found.instance) then
		need(capture, `changes {Target.describe(found.instance)}`, Rules.INTERNAL)
	end
	return found
end

local function existing(capture: Capture, path: string): Instance
	local found = find(capture, path)
	return if #found.rest == 0 then found.instance else stop({})
end

local function checkAssignment(capture: Capture, instance: Instance, name: string, value: any)
	local why = Rules.objection(instance, name, value)
	if why then
		need(capture, `sets {Target.describe(instance)}.{name} to {Grant.spell(value)}`, why)
	end
end

local function requireAbility(able: boolean, what: string)
	if not able then
		stop({
			refused = `Studio does not let Luau {what} through this bridge, so the change could not be undone.`,
			hint = "Run `placeguard status` to see what this bridge can do at the moment.",
		})
	end
end

local function see(capture: Capture, instance: Instance, members: { string })
	local seen = capture.pre.seen or {}
	capture.pre.seen = seen
	if #seen < MOST_SEEN and instance ~= game then
		table.insert(seen, Rehearsal.see(instance, members, capture.locator.locate))
	end
end

-- `leaving` are siblings. The last child may fill a gap that they leave.
local function notePositions(capture: Capture, leaving: { Instance })
	local parent = leaving[1] and leaving[1].Parent
	if not parent or parent == game then
		return
	end
	local children, locate, positions = parent:GetChildren(), capture.locator.locate, {}
	local loose = Order.index(leaving)
	if #children >= Order.LONG then
		loose[children[#children]] = 0
	end
	for number, slot in Order.slots(children, children, loose) do
		positions[number] =
			{ target = locate(slot.child), was = slot.position, after = slot.after and locate(slot.after) }
	end
	capture.pre.positions = positions
end

local function noteScript(capture: Capture, script: Instance)
	checkAssignment(capture, script, "Source", nil)
	requireAbility(pcall(capture.note, script, "$"), "read scripts")
	see(capture, script, { "Source" })
end

local function requireScriptWrites()
	requireAbility(Studio.can("script_editor") or Studio.can("script_source"), "write scripts")
end

local WATCHES = {}

function WATCHES.source(capture: Capture, watch: Protocol.WatchSource)
	local found = find(capture, watch.path)
	if #found.rest > 0 and watch.may_create then
		requireAbility(Studio.can("parent_scripts"), "parent scripts")
		capture.pre.absent = { parent = capture.locator.locate(found.instance), name = found.rest[1] }
	elseif #found.rest == 0 and found.instance:IsA("LuaSourceContainer") then
		requireScriptWrites()
		noteScript(capture, found.instance)
	else
		stop({})
	end
end

local function matches(text: string, matching: Protocol.Matching): boolean
	local wanted = matching.text
	if not matching.case_sensitive then
		if matching.pattern then
			return true
		end
		text, wanted = string.lower(text), string.lower(wanted)
	end
	local valid, at = pcall(string.find, text, wanted, 1, not matching.pattern)
	return not valid or at ~= nil
end

function WATCHES.sources(capture: Capture, watch: Protocol.WatchSources)
	local root = existing(capture, watch.under)
	requireScriptWrites()
	-- All of it, since the bridge also searches Studio's own scripts.
	for _, member in Reach.members(root) do
		local readable, text = pcall(function()
			return member:IsA("LuaSourceContainer") and Field.read(member, "$")
		end)
		if readable and text and (not watch.matching or matches(text, watch.matching)) then
			if root == game and Rules.isInternal(member) then
				need(capture, "changes scripts outside the place", Rules.INTERNAL)
				root = member
			end
			noteScript(capture, member)
		end
	end
end

local function noteMove(capture: Capture, instance: Instance, path: unknown): Instance?
	local members = Reach.members(instance)
	for _, member in members do
		if member:IsA("LuaSourceContainer") then
			requireAbility(Studio.can("parent_scripts"), "parent scripts")
		end
	end
	local found = if type(path) == "string" then find(capture, path) else nil
	local parent = if found and #found.rest == 0 then found.instance else nil
	Reach.move(instance, members, parent, capture.note)
	capture.note(instance, "Parent")
	notePositions(capture, { instance })
	return parent
end

function WATCHES.properties(capture: Capture, watch: Protocol.WatchProperties)
	local instance = existing(capture, watch.path)
	local parent, name = instance.Parent, instance.Name
	for _, key in watch.names do
		local value = watch.values[key]
		if not Field.isProperty(key) then
			stop({ refused = `{Grant.spell(key)} is not the name of a property.` })
		end
		local rule = Rules.property(instance, key)
		if rule.name == "Parent" then
			parent = noteMove(capture, instance, value) or parent
			continue
		elseif rule.name == "Name" and value ~= nil then
			name = tostring(value)
		elseif rule.name == "PrimaryPart" and type(value) == "string" then
			find(capture, value)
		end
		checkAssignment(capture, instance, key, value)
		-- A name that cannot be read cannot be written either, and the bridge will say so.
		pcall(Reach.property, instance, rule, nil, capture.note)
	end
	see(capture, instance, watch.names)
	-- A hat's handle moves, and gets a weld.
	for _, child in
		if Rules.reach(instance, "Parent") and parent ~= instance.Parent then instance:GetChildren() else {}
	do
		see(capture, child, {})
	end
	if parent and (parent ~= instance.Parent or name ~= instance.Name) then
		local locate = capture.locator.locate
		capture.pre.moved = { target = locate(instance), parent = locate(parent), name = name }
	end
end

local function takeCensus(capture: Capture, parent: Instance)
	local places, census = { parent }, {}
	for _, child in Studio.children(parent) do
		if #places <= CENSUS_FOLDERS and (parent == game or child:IsA("Folder")) then
			table.insert(places, child)
		end
	end
	for position, place in places do
		local children, byName = {}, {}
		for _, child in Studio.children(place) do
			local name = Text.clean(child.Name)
			if not byName[name] then
				byName[name] = { name = name, count = 0 }
				table.insert(children, byName[name])
			end
			byName[name].count += 1
		end
		census[position] = { target = capture.locator.locate(place), children = children }
	end
	capture.pre.census = census
	-- While Studio stays open there is no need to count: a bridge may put its result anywhere.
	if capture.state.lasting then
		local present = { [game :: Instance] = true }
		for _, instance in Studio.descendants(game) do
			present[instance] = true
		end
		State.put(capture.state.watches, capture.request.operation, present)
	end
end

-- Looks into a model file before the bridge inserts it. Nothing in it runs while it has no parent.
local function checkModel(capture: Capture, model: string)
	local what = `inserts a model ({Text.digest(model)})`
	local loaded, roots = pcall(function()
		-- A bridge that reads stray characters in another way would get another model.
		assert(#model % 4 == 0 and string.find(model, "^[%w+/]*=?=?$"), "not base64")
		return Studio.service("SerializationService"):DeserializeInstancesAsync(Text.fromBase64(model))
	end)
	if not loaded then
		need(capture, `{what} that placeguard cannot read`, "It may contain code that runs inside Studio.")
	end
	for _, root in if loaded then roots else {} do
		for _, member in Reach.members(root) do
			local why = Rules.objection(member, "Parent", nil)
			if why then
				need(capture, `{what} that holds the {member.ClassName} {Target.describe(member)}`, why)
				return
			end
		end
	end
end

function WATCHES.insertion(capture: Capture, watch: Protocol.WatchInsertion)
	if watch.model then
		checkModel(capture, watch.model)
	end
	-- A parent that is missing may be made on the way.
	local parent = find(capture, watch.parent).instance
	takeCensus(capture, parent)
	Reach.limbs(parent, capture.note)
end

function WATCHES.subtree(capture: Capture, watch: Protocol.WatchSubtree)
	local root = existing(capture, watch.path)
	local roots: { any }, parents = { root }, {}
	if not pcall(Instance.new, root.ClassName, nil) then
		-- A service stays where it is, so its values and its children are watched one by one.
		roots = if root == game then {} else root:GetChildren()
		for _, name in Classes.of(root).values do
			capture.note(root, name)
		end
	end
	local subtrees = {}
	for position = #roots, 1, -1 do
		parents[roots[position]] = roots[position].Parent :: Instance
		if roots[position]:IsA("Terrain") or roots[position]:IsA("Camera") then
			table.remove(roots, position)
		end
	end
	local described = Pack.outline(roots, parents, capture.locator)
	Pack.weigh(roots, described, capture.locator.reader)
	for slot, member in roots do
		subtrees[slot] = { target = capture.locator.marked(member), subtree = described[slot] }
	end
	capture.pre.subtrees = subtrees
	notePositions(capture, roots)
	takeCensus(capture, if roots[1] == root then root.Parent :: Instance else root)
	Pack.store(capture.state, roots, described, function(slot, loss)
		Receipt.addGap(capture.receipt, `{Target.show(subtrees[slot].target)} {loss}.`)
	end)
end

return function(state: State.State, request: Protocol.Capture): Protocol.Captured
	local locator = Target.locator(state)
	local pre: Protocol.PreState = { session = state.session, fields = {} }
	local receipt: Receipt.Receipt = { changes = {}, gaps = {} }
	local noted: { [Instance]: { [string]: boolean } } = {}

	local function note(instance: Instance, key: string): boolean
		noted[instance] = noted[instance] or {}
		if noted[instance][key] then
			return false
		end
		local raw = Field.read(instance, key)
		noted[instance][key] = true
		local target, value = locator.locate(instance), Value.encode(raw, locator.locate)
		table.insert(pre.fields, { target = target, field = Field.encode(key), value = value })
		Receipt.noteInexact(receipt, target, instance, key, raw, value)
		return true
	end

	local capture: Capture =
		{ state = state, request = request, pre = pre, receipt = receipt, locator = locator, note = note }
	local done, stopped: any = pcall((WATCHES :: any)[request.watch.kind], capture, request.watch)
	if not done and type(stopped) ~= "table" then
		error(stopped, 0)
	end
	local reply: Protocol.Captured = if done
		then ProtectedPaths.capture(request, noted) or { pre_state = pre, gaps = receipt.gaps }
		else stopped.reply
	reply.place = Studio.place(state)
	return reply
end
