--!strict
-- The views of instances: status, tree, props, find, stats, selection and geometry.

local Classes = require("../classes")
local Field = require("../field")
local Geometry = require("../tools/geometry")
local Look = require("./look")
local Rules = require("../rules")
local Shapes = require("../tools/shapes")
local Studio = require("../studio")
local Text = require("../text")
local Value = require("../value")
local View = require("../view")

type Look = Look.Look

local Place = {}

local function filledServices(): { Instance }
	local filled = {}
	for _, service in Studio.roots() do
		if service:FindFirstChildWhichIsA("Instance") then
			table.insert(filled, service)
		end
	end
	return filled
end

local function addInstance(look: Look, instance: Instance)
	if Look.wants(look) then
		Look.add(look, `{Look.path(look, instance)} ({instance.ClassName})`)
	end
end

function Place.status(look: Look)
	local rows, seen = {}, look.seen
	for _, service in filledServices() do
		table.insert(rows, `{Look.path(look, service)} +{#service:GetChildren()}`)
		Look.pace(look)
	end
	Look.list(look, rows)
	seen.place, seen.place_id, seen.data_model = Text.cut(game.Name, 100), game.PlaceId, Studio.dataModel()
end

function Place.tree(look: Look)
	local deepest = look.arguments.depth or 2
	local function visit(children: { Instance }, depth: number)
		local indent, segments = string.rep("  ", depth - 1), Look.segmentsOf(look, children)
		for position, child in children do
			local below, segment = child:GetChildren(), segments[position]
			if #below > 0 or position % 16 == 0 then
				Look.pace(look)
			end
			if Look.wants(look) then
				local ending = if depth == deepest and #below > 0 then `) +{#below}` else ")"
				local plain = #segment <= 100 and not Look.isBracketed(segment)
				Look.add(look, indent .. segment .. " (" .. child.ClassName .. ending, plain)
			end
			if #below > 0 and depth < deepest and not look.next then
				visit(below, depth + 1)
			end
			-- The rest is not walked, so a page costs the same in a place of any size.
			if look.next then
				return
			end
		end
	end
	visit(if look.root == game then filledServices() else look.root:GetChildren(), 1)
	look.seen.total = if look.next then nil else look.count
end

local function ownProperties(look: Look, instance: any): { string }
	local class, rows, labels = Classes.of(instance), {}, {}
	for _, names in { class.values, class.references } do
		for _, name in names do
			if not Value.same(instance[name], class.defaults[name]) then
				table.insert(rows, `{name} = {Look.value(look, instance[name])}`)
			end
		end
	end
	for key, value in View.labels(View.new(), instance) do
		local field = Field.encode(key)
		local shown = if field.kind == "tag" then "" else ` = {Look.value(look, value)}`
		table.insert(labels, `{field.kind} {field.name}{shown}`)
	end
	table.sort(labels)
	return table.move(labels, 1, #labels, #rows + 1, rows)
end

function Place.props(look: Look)
	local instance: any, names = look.root, look.arguments.names
	local rows = if names then {} else ownProperties(look, instance)
	for _, name in names or {} do
		local readable, value = pcall(function()
			return instance[name]
		end)
		local shown = if readable then ` = {Look.value(look, value)}` else `: {Text.reason(value)}`
		table.insert(rows, name .. shown)
	end
	Look.list(look, rows)
	look.seen.class = instance.ClassName
end

-- `IsA` takes any name, so a misspelt class would pass for one that the place has none of.
local function checkClass(name: string)
	local asked, class = pcall(function()
		return Studio.service("ReflectionService"):GetClass(name)
	end)
	if asked and not class then
		Look.stop(`Studio has no class named "{Text.cut(name, 100)}". Letter case matters.`)
	end
end

function Place.find(look: Look)
	local class, tag = look.arguments.class, look.arguments.tag
	local name = look.arguments.name and string.lower(look.arguments.name)
	Look.walk(look, function(instance)
		-- CollectionService has a HasTag of its own, which takes an instance.
		if
			instance ~= look.root
			and (not name or string.find(string.lower(instance.Name), name, 1, true) ~= nil)
			and (not class or instance:IsA(class))
			and (not tag or game.HasTag(instance, tag))
		then
			addInstance(look, instance)
		end
	end)
	if class and look.count == 0 then
		checkClass(class)
	end
	look.seen.total = look.count
end

function Place.stats(look: Look)
	local counts: { [string]: number }, classes = {}, {}
	local instances, parts, unanchored, scripts = 0, 0, 0, 0
	Look.walk(look, function(instance: any)
		local class = instance.ClassName
		if instance.Parent == game then
			return
		elseif not counts[class] then
			table.insert(classes, class)
		end
		instances, counts[class] = instances + 1, (counts[class] or 0) + 1
		if Shapes.isPart(instance) then
			parts += 1
			unanchored += if instance.Anchored then 0 else 1
		elseif instance:IsA("LuaSourceContainer") then
			scripts += 1
		end
	end)
	table.sort(classes, function(first: string, second: string)
		return counts[first] > counts[second] or (counts[first] == counts[second] and first < second)
	end)
	for position, class in classes do
		classes[position] = `{class}: {counts[class]}`
	end
	Look.list(look, classes)
	local seen = look.seen
	seen.instances, seen.parts, seen.unanchored, seen.scripts = instances, parts, unanchored, scripts
end

function Place.selection(look: Look)
	local readable, selected: any = pcall(function()
		return game:GetService("Selection"):Get()
	end)
	if not readable then
		Look.stop(`Studio does not show the selection through this bridge: {Text.reason(selected)}`)
	end
	for _, instance in selected do
		Look.pace(look)
		if not Rules.isInternal(instance) then
			addInstance(look, instance)
		end
	end
	look.seen.total = look.count
end

local function triple(point: vector): string
	return `{Look.number(point.x)}, {Look.number(point.y)}, {Look.number(point.z)}`
end

function Place.geometry(look: Look)
	look.root = if look.root == game then workspace else look.root
	local inWorld = look.root == workspace or look.root:IsDescendantOf(workspace)
	local done, parts, low, high = {}, 0, Shapes.NO_LOW, Shapes.NO_HIGH
	local function show(instance: Instance): string
		return Look.path(look, instance)
	end
	local function pace()
		Look.pace(look)
	end
	local function report(finding: Geometry.Finding): boolean
		if Look.wants(look) then
			Look.add(look, Geometry.sentence(finding, show))
		end
		return look.next ~= nil
	end
	Look.walk(look, function(instance)
		if not Shapes.isPart(instance) then
			return
		end
		local solid = Shapes.of(instance)
		parts += 1
		low, high = Shapes.widen(low, high, solid)
		if Geometry.isNested(instance) then
			report({ part = instance, certain = true })
		end
		if inWorld and not look.next and Shapes.isSolid(instance) then
			if Look.isLate(look) then
				look.seen.unchecked = (look.seen.unchecked or 0) + 1
			else
				Geometry.intersections(instance, solid, done, report, pace)
			end
		end
	end)
	local seen = look.seen
	seen.parts, seen.total = parts, if look.next or seen.unchecked then nil else look.count
	if parts > 0 then
		seen.min, seen.max, seen.size = triple(low), triple(high), triple(high - low)
	end
end

return Place
