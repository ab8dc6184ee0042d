--!strict
-- Looks things up in `policy/engine.toml`, which arrives with the bundle.

local attempt = require("./attempt")

local Rules = {}

export type Method = {
	kind: string,
	how: string?,
	loads: boolean?,
	subject: string?,
	fields: { string }?,
	standing: string?,
	needs_id: boolean?,
	remote: boolean?,
	reason: string,
}
export type Ask = {
	reason: string,
	unless: { string }?,
	when: { property: string, is: string? }?,
	generator: boolean?,
}

export type Property = {
	name: string,
	-- Where the engine keeps it. These are recorded in its place.
	stores: { string },
	-- Whether it is one of its own stores.
	stored: boolean,
	unsaved: boolean,
	-- Whether scratch may point it at the place without touching what it points at.
	pointer: boolean,
	reach: string?,
	-- The Content that stands behind its string id. While that holds an object, the id is empty.
	content: string?,
	asks: { Ask },
	-- Whether noting its old value is all there is to do.
	plain: boolean,
}

-- By member name, each class that has a rule for it. The strictest comes first.
type Index<T> = { [string]: { { class: string, rule: T } } }

local methods: Index<Method> = {}
local stores: Index<{ string }> = {}
local reaches: Index<string> = {}
local contents: Index<string> = {}
local asks: Index<Ask> = {}
local unsaved: Index<boolean> = {}
local pointers: Index<boolean> = {}
local internal: { string } = {}

Rules.common = {} :: { string }
-- By `typeof`: the values that hold no engine object, and so pass through the guard as they are.
Rules.inert = {} :: { [string]: boolean }
-- The reads that every instance has, and that never yield.
Rules.universal = {} :: { [string]: boolean }

local function add<T>(index: Index<T>, members: { [string]: string }, rule: T)
	for class, names in members do
		for name in string.gmatch(names, "%S+") do
			index[name] = index[name] or {}
			table.insert(index[name], { class = class, rule = rule })
		end
	end
end

function Rules.load(data: any)
	for _, group in data.methods do
		add(methods, group.on, group)
		if group.quick then
			for name in string.gmatch(`{group.on.Object or ""} {group.on.Instance or ""}`, "%S+") do
				Rules.universal[name] = true
			end
		end
	end
	for class, byAliases in data.stores do
		for aliases, names in byAliases do
			add(stores, { [class] = aliases }, string.split(names, " "))
			local content = string.match(aliases, "%a+Content")
			if content then
				add(contents, { [class] = `{aliases} {names}` }, content)
			end
		end
	end
	for reach, members in data.reaches do
		add(reaches, members, reach)
	end
	for _, ask in data.asks do
		add(asks, ask.on, ask)
	end
	add(unsaved, data.unsaved, true)
	add(pointers, data.pointers, true)
	internal = string.split(data.lists.protected, " ")
	Rules.common = string.split(data.lists.common, " ")
	for name in string.gmatch(data.lists.inert, "%S+") do
		Rules.inert[name] = true
	end
end

local function hasClass(object: any): boolean
	local kind = typeof(object)
	return kind == "Instance" or kind == "Object"
end

function Rules.classOf(object: any): string
	return if hasClass(object) then object.ClassName else typeof(object)
end

function Rules.isA(object: any, class: string): boolean
	return if hasClass(object) then object:IsA(class) else typeof(object) == class
end

local function find<T>(index: Index<T>, object: any, name: string): T?
	for _, entry in index[name] or {} do
		if Rules.isA(object, entry.class) then
			return entry.rule
		end
	end
	return nil
end

-- The engine still answers to many members with a small first letter.
local function capitalised(name: string): string
	return (string.gsub(name, "^%l", string.upper))
end

local function cached<T>(look: (any, string) -> T): (any, string) -> T
	local byClass: { [string]: { [string]: T } } = {}
	return function(object, name)
		local class = Rules.classOf(object)
		local byName = byClass[class]
		if not byName then
			byName = {}
			byClass[class] = byName
		end
		local rule = byName[name]
		if not rule then
			rule = look(object, name)
			byName[name] = rule
		end
		return rule
	end
end

local UNKNOWN: Method = { kind = "unknown", reason = "placeguard does not know what this method does." }

Rules.method = cached(function(object, name): Method
	return find(methods, object, name) or find(methods, object, capitalised(name)) or UNKNOWN
end)

local function readable(object: any, name: string): (boolean, any)
	local found, value = attempt(function()
		return object[name]
	end)
	return found, value
end

Rules.property = cached(function(object, key): Property
	local name = if readable(object, capitalised(key)) then capitalised(key) else key
	local kept = {}
	for _, store in find(stores, object, name) or {} do
		-- An engine of another age may lack it.
		local found, value = readable(object, store)
		-- No store is a reference, so an instance is only a child of that name.
		if store == "$" or (found and typeof(value) ~= "Instance") then
			table.insert(kept, store)
		end
	end
	local reach, content, own = find(reaches, object, name), find(contents, object, name), {}
	for _, entry in asks[name] or {} do
		if object:IsA(entry.class) then
			table.insert(own, entry.rule)
		end
	end
	return {
		name = name,
		stores = if #kept > 0 then kept else { name },
		stored = #kept == 0 or table.find(kept, name) ~= nil,
		unsaved = find(unsaved, object, name) ~= nil,
		pointer = find(pointers, object, name) ~= nil,
		reach = reach,
		content = if content and readable(object, content) then content else nil,
		asks = own,
		plain = #kept == 0 and not (reach or content) and #own == 0 and name ~= "Parent",
	}
end)

-- Whether a property of this name is plain on every class, so that the class need not be read.
function Rules.alwaysPlain(key: string): boolean
	local hasRule = stores[key] or reaches[key] or contents[key] or asks[key]
	return key == capitalised(key) and key ~= "Parent" and not hasRule
end

-- For a property or a method.
function Rules.reach(instance: Instance, member: string): string?
	return find(reaches, instance, member)
end

local function nameOf(value: any): any
	return if typeof(value) == "EnumItem" then value.Name else value
end

-- Gives what `look` finds, and looks again only once other threads have had their turn.
function Rules.briefly<T>(look: () -> T): () -> T
	local found: T?
	return function()
		local result = found or look()
		if not found then
			local expires = pcall(task.defer, function()
				found = nil
			end)
			found = if expires then result else nil
		end
		return result
	end
end

local generatorOwners = Rules.briefly(function(): { any }
	local listed, models = attempt((game :: any).QueryDescendants, game, "ProceduralModel")
	return if listed then models else workspace:GetDescendants()
end)

local function isGenerator(module: Instance): boolean
	for _, owner in generatorOwners() do
		local generator = owner.ClassName == "ProceduralModel" and owner.Generator
		if generator and (generator == module or module:IsDescendantOf(generator)) then
			return true
		end
	end
	return false
end

local function applies(ask: Ask, instance: any, value: any): boolean
	if ask.unless and table.find(ask.unless, nameOf(value)) then
		return false
	elseif ask.when then
		local found, now = attempt(function()
			return nameOf(instance[ask.when.property])
		end)
		return found and if ask.when.is then now == ask.when.is else now ~= nil and now ~= ""
	end
	return not ask.generator or isGenerator(instance)
end

-- Why a person has to approve this assignment, if they do, and the property that the question is about.
-- Nothing is asked about the properties in `settled`.
function Rules.objection(
	instance: any,
	key: string,
	value: any,
	settled: { [string]: boolean }?
): (string?, string?)
	for _, ask in Rules.property(instance, key).asks do
		local subject = if ask.when then ask.when.property else key
		if not (settled and settled[subject]) and applies(ask, instance, value) then
			return ask.reason, subject
		end
	end
	return nil, nil
end

Rules.INTERNAL = "That is part of Studio or of a plugin, not of the place."

local internalByClass: { [string]: boolean } = {}

local function isOfInternalClass(instance: Instance): boolean
	local name = instance.ClassName
	if internalByClass[name] == nil then
		local found = false
		for _, class in internal do
			found = found or instance:IsA(class)
		end
		internalByClass[name] = found
	end
	return internalByClass[name]
end

function Rules.isInternal(instance: Instance): boolean
	local at: Instance? = instance
	while at do
		if isOfInternalClass(at) then
			return true
		end
		at = at.Parent
	end
	return false
end

return Rules
