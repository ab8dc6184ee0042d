--!strict
-- `S`, the helpers of the `run` tool. `docs/reference/tools.md` describes them.
--
-- This file is guarded code. The bundle holds it rewritten as the caller's own is, so `game` and
-- `Instance` here are the call's stand-ins, and it can do nothing that the caller could not.

local Paths = require("../paths")
local Shapes = require("./shapes")

local S = {}

-- With no position, an error is put down to the caller's line.
local function fail(message: string): never
	error(message, 0)
end

local function namesOf(path: any): { string }
	return (if type(path) == "string" then Paths.split("native", path) else nil)
		or fail(`{path} is not a path, such as Workspace.Map["v1.2"].Door#2`)
end

local function childrenNamed(parent: Instance, name: string): { Instance }
	local matches = {}
	for _, child in parent:GetChildren() do
		-- Some of Studio's own services cannot be read.
		local readable, own = pcall(function()
			return child.Name
		end)
		if readable and own == name then
			table.insert(matches, child)
		end
	end
	return matches
end

local function step(parent: Instance, name: string): Instance?
	if parent == game then
		local isService, service = pcall(function()
			return game:GetService(if name == "workspace" then "Workspace" else name)
		end)
		if isService and service then
			return service
		end
	end
	local matches = childrenNamed(parent, name)
	local bare, position = string.match(name, "^(.*)#(%d+)$")
	local numbered = bare and childrenNamed(parent, bare)[tonumber(position) :: number]
	if numbered and #matches > 0 then
		fail(
			`"{name}" matches two children of {parent:GetFullName()}: one with exactly that name, and one named "{bare}"`
		)
	elseif #matches > 1 then
		fail(
			`{parent:GetFullName()} has {#matches} children named "{name}". Add #1, #2 and so on to pick one`
		)
	end
	return matches[1] or numbered
end

function S.find(path: any, root: any): any
	local at: Instance? = if root == nil then game else S.get(root)
	for _, name in namesOf(path) do
		at = at and step(at, name)
	end
	return at
end

function S.get(path: any, root: any): any
	return if typeof(path) == "Instance" then path else S.find(path, root) or fail(`nothing is at {path}`)
end

local function setOne(instance: any, properties: any)
	-- In a fixed order, which puts CFrame before Position and Shape before Size.
	local names = {}
	for name in properties do
		if type(name) ~= "string" then
			fail(`{name} is not the name of a property. S.create takes children as its third argument`)
		end
		table.insert(names, name)
	end
	table.sort(names)
	for _, name in names do
		local value = properties[name]
		if name == "Attributes" then
			for attribute, item in value do
				instance:SetAttribute(attribute, item)
			end
		elseif name == "Tags" then
			for _, tag in value do
				instance:AddTag(tag)
			end
		elseif name ~= "Parent" then
			instance[name] = value
		end
	end
	if properties.Parent ~= nil then
		instance.Parent = S.get(properties.Parent)
	end
end

function S.set(targets: any, properties: any): any
	if type(targets) ~= "table" then
		local instance = S.get(targets)
		setOne(instance, properties)
		return instance
	end
	-- All are found first, since a new name or parent changes what a path leads to.
	local instances = {}
	for position, target in targets do
		instances[position] = S.get(target)
	end
	for _, instance in instances do
		setOne(instance, properties)
	end
	return instances
end

function S.create(class: string, properties: any, children: any): any
	local instance = Instance.new(class)
	for _, child in children or {} do
		S.get(child).Parent = instance
	end
	return S.set(instance, properties or {})
end

function S.ensure(path: any, class: string?, properties: any): (any, boolean)
	local names, at, made = namesOf(path), game, false
	for position, name in names do
		local child = step(at, name)
		if not child and (at == game or string.find(name, "#%d+$")) then
			fail(`{at:GetFullName()} has no child "{name}", and one cannot be made under that name`)
		end
		made = child == nil
		local own = if position == #names then class or "Folder" else "Folder"
		at = child or S.create(own, { Name = name, Parent = at })
	end
	if class and not at:IsA(class) then
		fail(`{path} is a {at.ClassName}, not a {class}`)
	end
	return S.set(at, properties or {}), made
end

-- The script, its text, and the editor unless the bridge withholds that.
local function open(target: any): (any, string, any)
	local script = S.get(target)
	if not script:IsA("LuaSourceContainer") then
		fail(`{script:GetFullName()} is a {script.ClassName}, not a script`)
	end
	local reached, editor, text = pcall(function()
		local service = game:GetService("ScriptEditorService")
		return service, service:GetEditorSource(script)
	end)
	return script, if reached then text else script.Source, if reached then editor else nil
end

local function rewrite(target: any, change: (string) -> string)
	local script, old, editor = open(target)
	local new = change(old)
	if not editor then
		script.Source = new
	elseif new ~= old then
		local current = true
		editor:UpdateSourceAsync(script, function(now: string): string?
			current = now == old or now == new
			return if current then new else nil
		end)
		if not current then
			fail(`{script:GetFullName()} changed while it was being edited`)
		end
	end
end

local function checkRange(first: any, last: any, count: number)
	local whole = type(first) == "number" and type(last) == "number" and first % 1 == 0 and last % 1 == 0
	if not whole or first < 1 or last < first - 1 or last > count then
		fail(`lines {first} to {last} are not a range in a script of {count} lines`)
	end
end

function S.read(target: any, first: number?, last: number?): string
	local _, text = open(target)
	local lines = string.split(text, "\n")
	local from, to = first or 1, math.min(last or #lines, #lines)
	checkRange(from, to, #lines)
	return table.concat(lines, "\n", from, to)
end

function S.edit(target: any, first: number, last: number, text: string?)
	rewrite(target, function(old)
		local lines = string.split(old, "\n")
		checkRange(first, last, #lines)
		local kept = table.move(lines, 1, first - 1, 1, {})
		if text then
			table.insert(kept, text)
		end
		return table.concat(table.move(lines, last + 1, #lines, #kept + 1, kept), "\n")
	end)
end

function S.replace(target: any, old: string, new: string)
	rewrite(target, function(text)
		local first, last = string.find(text, old, 1, true)
		if not first or not last then
			return fail("the script does not contain that text")
		elseif string.find(text, old, first + 1, true) then
			fail("the script contains that text more than once. Include more of the text around it")
		end
		return string.sub(text, 1, first - 1) .. new .. string.sub(text, last + 1)
	end)
end

-- The shapes of the parts in `thing` that pass `test`.
local function solidsOf(thing: Instance, test: (any) -> boolean): { Shapes.Solid }
	local solids, members = {}, thing:GetDescendants()
	table.insert(members, thing)
	for _, member in members do
		if test(member) then
			table.insert(solids, Shapes.of(member))
		end
	end
	return solids
end

local function isWithin(instance: Instance, root: Instance?): boolean
	return root ~= nil and (instance == root or instance:IsDescendantOf(root))
end

local function boundsOf(thing: Instance, without: Instance?): (vector, vector)
	local solids = solidsOf(thing, function(member)
		return Shapes.isPart(member) and not isWithin(member, without)
	end)
	if #solids == 0 then
		fail(`{thing:GetFullName()} contains no {if without then "other " else ""}part`)
	end
	local low, high = Shapes.NO_LOW, Shapes.NO_HIGH
	for _, solid in solids do
		low, high = Shapes.widen(low, high, solid)
	end
	return low, high
end

local function obstacles(solids: { Shapes.Solid }, own: Instance?): { Instance }
	local found, listed = {}, {}
	for _, solid in solids do
		for _, other in Shapes.near(workspace, solid) do
			if not isWithin(other, own) and not listed[other] and Shapes.overlap(solid, Shapes.of(other)) then
				listed[other] = true
				table.insert(found, other)
			end
		end
	end
	return found
end

local function movable(target: any): any
	local thing = S.get(target)
	if not thing:IsA("PVInstance") then
		fail(`{thing:GetFullName()} is a {thing.ClassName}, not a part or a Model`)
	end
	return thing
end

function S.placeOn(target: any, support: any, offset: any): any
	local thing = movable(target)
	local low, high = boundsOf(thing)
	-- It may be in the very model that it is put on.
	local supportLow, supportHigh = boundsOf(S.get(support), thing)
	local across = (supportLow + supportHigh - low - high) / 2
	local shift = Vector3.new(across.x, supportHigh.y - low.y, across.z)
	thing:PivotTo(thing:GetPivot() + shift + (offset or Vector3.zero))
	return thing
end

function S.overlaps(target: any): { Instance }
	local thing = S.get(target)
	return obstacles(solidsOf(thing, Shapes.isSolid), thing)
end

function S.fits(target: any, where: any): (boolean, { Instance })
	local isPoint, isSize = typeof(where) == "Vector3", typeof(target) == "Vector3"
	if not isPoint and typeof(where) ~= "CFrame" then
		fail("S.fits needs a CFrame or a position to try")
	end
	local thing = if isSize then nil else movable(target)
	local pivot = if thing then thing:GetPivot() else CFrame.identity
	local move = (if isPoint then pivot.Rotation + where else where) * pivot:Inverse()
	local solids = if thing then solidsOf(thing, Shapes.isSolid) else { Shapes.new("Block", pivot, target) }
	for position, solid in solids do
		solids[position] = Shapes.new(solid.kind, move * solid.frame, solid.size)
	end
	local found = obstacles(solids, thing)
	return #found == 0, found
end

return table.freeze(S)
