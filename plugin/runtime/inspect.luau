--!strict
-- The `tree`, `scripts` and `listing` queries: what the asset checks and the preflight read.

local Field = require("./field")
local Protocol = require("./protocol")
local State = require("./state")
local Studio = require("./studio")
local Resolver = require("./resolver")
local Target = require("./target")
local Text = require("./text")
local View = require("./view")
local attempt = require("./attempt")

local Inspect = {}

local function index(instance: any, name: string): any
	return instance[name]
end

-- Nil where the class lacks it, or a sandbox withholds it.
local function property(instance: Instance, name: string): any
	local found, value = attempt(index, instance, name)
	return if found and typeof(value) ~= "Instance" then value else nil
end

local function sourceOf(script: Instance): string?
	local readable, text = attempt(Field.read, script, "$")
	return if readable then text else nil
end

-- The numbers and the text in an instance's `Value` and attributes. `valueless` remembers classes.
local function valuesOf(instance: Instance, valueless: { [string]: boolean }): { { string } }?
	local values = {}
	local function add(name: string, value: any)
		if type(value) == "number" or type(value) == "string" then
			table.insert(values, { name, tostring(value) })
		end
	end
	if not valueless[instance.ClassName] then
		local found, value = attempt(index, instance, "Value")
		valueless[instance.ClassName] = not found
		add("Value", if found then value else nil)
	end
	for name, value in instance:GetAttributes() do
		add(name, value)
	end
	return if #values > 0 then values else nil
end

-- Each root with its descendants and, as context, its ancestors. See `scan::Node`.
function Inspect.tree(state: State.State, request: Protocol.Tree)
	local resolve = Resolver.new(state, View.new(), { bound = {}, byPosition = true })
	local nodes: { any }, positions: { [Instance]: number }, valueless = {}, {}, {}
	local function nodeOf(instance: Instance): any
		if not positions[instance] then
			local parent, node: any = instance.Parent, { name = instance.Name, class = instance.ClassName }
			if parent and parent ~= game then
				nodeOf(parent)
				node.parent = positions[parent] - 1
			end
			node.context = true
			table.insert(nodes, node)
			positions[instance] = #nodes
		end
		return nodes[positions[instance]]
	end
	local function read(instance: Instance)
		local node = nodeOf(instance)
		node.context, node.values = nil, valuesOf(instance, valueless)
		if instance:IsA("LuaSourceContainer") then
			local context = property(instance, "RunContext")
			node.source, node.linked_source = sourceOf(instance), property(instance, "LinkedSource")
			node.run_context, node.disabled = context and context.Name, property(instance, "Disabled")
		end
	end
	for _, target in request.roots do
		local root, why = resolve(target)
		assert(
			root or why == "gone",
			`{Target.show(target)} cannot be told apart from others with the same name`
		)
		if root and root:IsDescendantOf(game) then
			read(root)
			for _, descendant in root:GetDescendants() do
				read(descendant)
			end
		end
	end
	return { list = nodes }
end

-- Gives a function that says whether an instance is, or is inside, something that `deeds` created.
local function maker(resolve: Resolver.Resolve, deeds: { Protocol.Deed }): (Instance?) -> boolean
	local made: { [Instance]: boolean } = {}
	local function isMade(instance: Instance?): boolean
		while instance and made[instance] == nil do
			instance = instance.Parent
		end
		return instance ~= nil and made[instance]
	end
	for _, deed in deeds do
		local instance, from = resolve(deed.target), deed.from
		if instance and not from then
			made[instance] = true
		elseif instance and from and made[instance] == nil then
			-- A move changes nothing about whose it is.
			made[instance] = isMade((resolve(from)))
		end
	end
	return isMade
end

-- Every script of the place, and which of the request's `deeds` and `edits` concern it.
function Inspect.scripts(state: State.State, request: Protocol.Scripts)
	local resolve = Resolver.new(state, View.new(), { bound = {} })
	local isMade, show = maker(resolve, request.deeds), Target.shower()
	local edits: { [Instance]: { number } }, lost = {}, {}
	for position, target in request.edits do
		local script = resolve(target)
		if script then
			edits[script] = edits[script] or {}
		end
		table.insert(if script then edits[script] else lost, position - 1)
	end
	-- A place often has one script in hundreds of copies.
	local scripts, texts, numbers = {}, {}, {}
	for _, instance in Studio.descendants(game) do
		if instance:IsA("LuaSourceContainer") then
			local text = sourceOf(instance)
			if text and not numbers[text] then
				numbers[text] = #texts
				table.insert(texts, text)
			end
			table.insert(scripts, {
				path = show(instance),
				text = if text then numbers[text] else nil,
				made = isMade(instance),
				edits = edits[instance],
			})
		end
	end
	return { scripts = scripts, texts = texts, lost = lost }
end

-- What Roblox says of an asset. Studio asks, since placeguard has no account.
function Inspect.listing(request: Protocol.Listing): unknown
	local found, info = attempt(function()
		return Studio.service("MarketplaceService"):GetProductInfo(request.asset)
	end)
	if not found then
		return { stopped = Text.reason(info) }
	end
	local creator = info.Creator
	local function is(kind: any, id: any): boolean
		return creator.CreatorType == kind and creator.CreatorTargetId == id and id ~= 0
	end
	local _, user = attempt(function()
		return Studio.service("StudioService"):GetUserId()
	end)
	local owner = property(game, "CreatorType")
	local listing = {
		name = info.Name,
		creator = creator.Name,
		price = info.PriceInRobux,
		free = info.IsPublicDomain,
		own = is("User", user) or is(owner and owner.Name, property(game, "CreatorId")),
		published = game.PlaceId ~= 0,
	}
	return listing
end

return Inspect
