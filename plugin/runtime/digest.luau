--!strict
-- Digests of instances, which show later work and tell same-named siblings apart.
-- They ignore the order of siblings.

local Classes = require("./classes")
local Pace = require("./pace")
local Text = require("./text")
local Value = require("./value")
local View = require("./view")
local attempt = require("./attempt")

local Digest = {}

-- A mark reads all of this many instances, and the name and place of this many more.
local MARK_IN_FULL = 64
local MARK_IN_BRIEF = 2000
-- To a pace, reading one instance in full is as much work as this many changes.
local WEIGHT = 4

-- It remembers what it has read, so the view must not change while it is in use.
export type Reader = {
	view: View.View,
	own: { [Instance]: string },
	named: { [Instance]: string },
	marks: { [Instance]: string },
	pace: Pace.Step,
}

export type Exit = { name: string, to: Instance }

-- With a `pace` it may yield, and so is only for what nobody can change meanwhile, or for a preview.
function Digest.reader(view: View.View, pace: Pace.Step?): Reader
	return { view = view, own = {}, named = {}, marks = {}, pace = pace or Pace.never }
end

local remembered: { [View.View]: { [Instance]: string } } = setmetatable({}, { __mode = "k" }) :: any

-- Lets a view's readers share what they read of the instances that it does not write, also with those of
-- `beside`. So many steps among many siblings read each once.
function Digest.remember(view: View.View, beside: View.View?)
	remembered[view] = beside and remembered[beside] or {}
end

-- Its values that differ from a new instance's, so that a property added to the engine changes nothing.
local function nameless(reader: Reader, instance: any): string
	local view, writes = reader.view, reader.view.byInstance[instance]
	local known = not writes and remembered[view] or reader.own
	if known[instance] then
		return known[instance]
	end
	local class = Classes.of(instance)
	local parts, defaults = { instance.ClassName }, class.defaults
	for _, name in class.values do
		local value = if writes and writes[name] then writes[name].value else instance[name]
		if value ~= defaults[name] then
			local text = Value.lasting(value)
			if text ~= class.defaultTexts[name] then
				table.insert(parts, name .. "=" .. text)
			end
		end
	end
	local labels = {}
	for key, value in View.labels(view, instance) do
		-- What an attribute points at is among the references, since a copy may come to point at nothing.
		local text = if typeof(value) == "Instance"
			then "InstanceHandle "
			else `{typeof(value)} {Value.lasting(value)}`
		table.insert(labels, `{key}={text}`)
	end
	table.sort(labels)
	table.insert(parts, table.concat(labels, "\0"))
	if class.isScript then
		local readable, text = attempt(View.read, view, instance, "$")
		table.insert(parts, if readable then text else "")
	end
	known[instance] = Text.digest(table.concat(parts, "\0"))
	return known[instance]
end

local function own(reader: Reader, instance: Instance): string
	local digest = reader.named[instance]
		or Text.digest(nameless(reader, instance) .. View.read(reader.view, instance, "Name"))
	reader.named[instance] = digest
	return digest
end

-- Reads the values of a subtree ahead, for a later reader to start from.
function Digest.readAhead(reader: Reader, root: Instance)
	nameless(reader, root)
	for _, member in root:GetDescendants() do
		nameless(reader, member)
		reader.pace(WEIGHT)
	end
end

-- Lets all of a view's readers start from what `reader` has read.
function Digest.startFrom(view: View.View, reader: Reader)
	remembered[view] = reader.own
end

-- The keys of its references: its class's, and the attributes that point at an instance.
local function references(view: View.View, instance: Instance): { string }
	local names, keys = Classes.of(instance).references, {}
	if not view.byInstance[instance] and next(instance:GetAttributes()) == nil then
		return names
	end
	for key, value in View.labels(view, instance) do
		if typeof(value) == "Instance" then
			table.insert(keys, key)
		end
	end
	table.sort(keys)
	return if #keys > 0 then table.move(names, 1, #names, #keys + 1, keys) else names
end

-- The digest of a subtree, how many instances it holds, and its references to what is outside it.
-- `without` leaves branches out.
function Digest.subtree(
	reader: Reader,
	root: Instance,
	without: ((Instance) -> boolean)?
): (string, number, { Exit })
	local view = reader.view
	local members, parents, inside = { root }, { 0 }, { [root] = true }
	for position, member in ipairs(members) do
		for _, child in View.children(view, member) do
			if not (without and without(child)) then
				inside[child] = true
				table.insert(members, child)
				table.insert(parents, position)
			end
		end
		reader.pace()
	end
	local exits: { Exit } = {}
	local below: { [number]: { string } } = {}
	for position = #members, 1, -1 do
		local member, parts = members[position], below[position] or {}
		table.sort(parts)
		table.insert(parts, own(reader, member))
		for _, name in references(view, member) do
			-- A reference that leaves the subtree is no part of it: a copy does not keep one.
			local other = View.read(view, member, name)
			if other and inside[other] then
				table.insert(parts, name .. own(reader, other))
			elseif other and View.inPlace(view, other) then
				table.insert(exits, { name = name, to = other })
			end
		end
		reader.pace(WEIGHT)
		local parent = parents[position]
		below[parent] = below[parent] or {}
		table.insert(below[parent], if #parts == 1 then parts[1] else Text.digest(table.concat(parts)))
	end
	return below[0][1], #members, exits
end

-- The digest that a subtree has once the place has been saved and opened again, if that is another one.
function Digest.saved(reader: Reader, root: Instance, without: (Instance) -> boolean): string?
	for _, member in root:GetDescendants() do
		if not member.Archivable then
			return (
				Digest.subtree(reader, root, function(child)
					return without(child) or not child.Archivable
				end)
			)
		end
	end
	return nil
end

local function brief(view: View.View, instance: Instance): string
	local place = if instance:IsA("BasePart") then Value.lasting(View.read(view, instance, "CFrame")) else ""
	return View.read(view, instance, "Name") .. place
end

-- The children that a file keeps.
local function saved(view: View.View, parent: Instance): { Instance }
	local children = {}
	for _, child in View.children(view, parent) do
		if if view.byInstance[child] then View.read(view, child, "Archivable") else child.Archivable then
			children[#children + 1] = child
		end
	end
	return children
end

-- As a subtree's digest, at a bounded cost: it reads whole levels from the top, as far as they fit.
-- It leaves out the root's name, so that it still knows one that was renamed.
function Digest.mark(reader: Reader, root: Instance): string
	if reader.marks[root] then
		return reader.marks[root]
	end
	local parts, level, count = { nameless(reader, root) }, saved(reader.view, root), 1
	while #level > 0 do
		count += #level
		if count > MARK_IN_BRIEF then
			table.insert(parts, tostring(count))
			break
		end
		local texts, following = {}, {}
		for _, member in level do
			table.insert(
				texts,
				if count <= MARK_IN_FULL then own(reader, member) else brief(reader.view, member)
			)
			local children = saved(reader.view, member)
			table.move(children, 1, #children, #following + 1, following)
		end
		table.sort(texts)
		table.insert(parts, table.concat(texts, "\0"))
		level = following
	end
	reader.marks[root] = if #parts == 1 then parts[1] else Text.digest(table.concat(parts, "\n"))
	return reader.marks[root]
end

-- What a mark reads of the members that it does not read in full.
local BRIEFLY_READ = { Parent = true, Name = true, CFrame = true, Archivable = true }

-- Gives a view's reader those marks of `place`, a reader of the place itself, that the view leaves as they are.
function Digest.inherit(reader: Reader, place: Reader)
	local marks, dropped = table.clone(place.marks), {}
	local function drop(instance: Instance?)
		while instance and not dropped[instance] do
			marks[instance], dropped[instance] = nil, true
			instance = instance.Parent
		end
	end
	for _, write in reader.view.writes do
		if place.own[write.instance] or BRIEFLY_READ[write.key] then
			drop(write.instance)
			drop(if write.key == "Parent" then write.value else nil)
		end
	end
	for parent in reader.view.arranged do
		drop(parent)
	end
	reader.marks = marks
end

local function address(view: View.View, instance: Instance): string
	local parent = View.read(view, instance, "Parent")
	return if parent then `{address(view, parent)}.{View.read(view, instance, "Name")}` else ""
end

function Digest.isGroup(instance: Instance): boolean
	local class = instance.ClassName
	return class == "Model" or class == "Folder"
end

-- The part that an instance's spot is taken from: itself, or a group's first that a file keeps.
function Digest.landmark(view: View.View, instance: Instance): Instance?
	if instance:IsA("BasePart") then
		return instance
	end
	for _, child in if Digest.isGroup(instance) then View.children(view, instance) else {} do
		if child:IsA("BasePart") and View.read(view, child, "Archivable") then
			return child
		end
	end
	return nil
end

function Digest.position(view: View.View, part: any): Vector3
	local write: View.Write? = view.byInstance[part] and view.byInstance[part]["CFrame"]
	return if write then write.value.Position else part.Position
end

local pack = string.pack

-- `part` is the instance's landmark, and is `at` that position.
function Digest.spotAt(view: View.View, instance: Instance, part: any, at: Vector3): string
	local size, color = View.read(view, part, "Size"), View.read(view, part, "Color")
	-- A saved file drops the sign of a zero, as adding zero does.
	local x, y, z = at.X + 0, at.Y + 0, at.Z + 0
	local numbers = pack("<fffffffff", x, y, z, size.X, size.Y, size.Z, color.R, color.G, color.B)
	return "@" .. Text.digest(if part == instance then numbers else `{numbers} of {#saved(view, instance)}`)
end

-- An instance by where its landmark is, and that part's size and colour, and a group also by how many children it has.
-- That is many times quicker to read than a mark.
function Digest.spot(reader: Reader, instance: Instance): string
	local view = reader.view
	local part = Digest.landmark(view, instance)
	return if part then Digest.spotAt(view, instance, part, Digest.position(view, part)) else ""
end

-- What tells twins apart, which bear one mark: the references that they hold. Empty if there are none.
function Digest.references(reader: Reader, root: Instance): string
	local view, parts = reader.view, {}
	local level, count, inside = { root }, 1, {}
	local members: { Instance } = {}
	while #level > 0 and count <= MARK_IN_FULL do
		local following = {}
		for _, member in level do
			inside[member] = true
			table.insert(members, member)
			local children = View.children(view, member)
			table.move(children, 1, #children, #following + 1, following)
		end
		level, count = following, count + #following
	end
	for _, member in members do
		for _, name in references(view, member) do
			local other = View.read(view, member, name)
			if other and View.inPlace(view, other) then
				local where = if inside[other] then "" else address(view, other)
				table.insert(parts, nameless(reader, member) .. name .. nameless(reader, other) .. where)
			end
		end
	end
	table.sort(parts)
	return if #parts > 0 then Text.digest(table.concat(parts, "\0")) else ""
end

return Digest
