--!strict
-- Reads and writes one field of an instance. See `model::Field`. Inside the runtime a field is a key:
--   Anchored    a property          @Speed   an attribute     #Enemy     a tag
--   $           a script's text     ~0, 0, 0 a terrain cube   Scale()    state behind a pair of methods
--   !MeshId     a saved property that no plugin can set

local Studio = require("./studio")
local Voxels = require("./voxels")
local attempt = require("./attempt")

local Field = {}

export type Field = { kind: string, name: string? }

-- Whether a model has a pivot of its own. Until it has, its pivot follows its parts.
Field.PINNED = "!WorldPivot"

type Access = { read: (any, string) -> any, write: (any, string, any) -> () }

local function readSource(script: any): string
	local service = Studio.service("ScriptEditorService")
	local open, text = attempt(function()
		return service:GetEditorSource(script)
	end)
	return if open then text else script.Source
end

-- Yields. The text is replaced only while it is still `expected`.
function Field.writeSource(script: any, text: string, expected: string)
	local _, problem = attempt(function()
		-- Studio may call this more than once, and nil cancels the update.
		Studio.service("ScriptEditorService"):UpdateSourceAsync(script, function(now: string): string?
			return if now == expected then text else nil
		end)
	end :: () -> ...any)
	-- The editor is out of reach, or has dropped an edit to line endings alone.
	if text ~= expected and readSource(script) == expected then
		script.Source = text
	end
	if readSource(script) ~= text then
		error(problem or "its text changed while it was being written", 0)
	end
end

local function byMaterial(getter: string, setter: string): Access
	return {
		read = function(owner, material)
			return owner[getter](owner, (Enum.Material :: any)[material])
		end,
		write = function(owner, material, value)
			owner[setter](owner, (Enum.Material :: any)[material], value)
		end,
	}
end

-- Two names in one argument: the first behind its length.
local function groups(pair: string): (string, string)
	local length, both: any = string.match(pair, "^(%d+):(.*)$")
	local split = tonumber(length) :: number
	return string.sub(both, 1, split), string.sub(both, split + 3)
end

function Field.collidable(first: string, second: string): string
	if second < first then
		first, second = second, first
	end
	return `Collidable({#first}:{first}, {second})`
end

-- Nothing says so, but a copy without children shows it: an unset pivot goes to a part that is put into it.
local function isPinned(model: Instance): boolean
	local made, copy: any = attempt(Instance.fromExisting, model)
	if not made then
		return true
	elseif copy.PrimaryPart then
		copy.PrimaryPart = nil
	end
	local pivot, part = copy:GetPivot(), Instance.new("Part")
	part.Position = pivot.Position + Vector3.one * 64
	part.Parent = copy
	return copy:GetPivot() == pivot
end

-- While it is unset, `WorldPivot` may read as the identity.
local PIVOT: Access = {
	read = function(model)
		local stored, pivot = model.WorldPivot, model:GetPivot()
		return if stored == pivot or isPinned(model) then stored else pivot
	end,
	write = function(model, _, pivot)
		model.WorldPivot = pivot
	end,
}

local PAIRS: { [string]: Access } = {
	Scale = {
		read = function(model)
			return model:GetScale()
		end,
		write = function(model, _, scale)
			model:ScaleTo(scale)
		end,
	},
	MaterialColor = byMaterial("GetMaterialColor", "SetMaterialColor"),
	BaseMaterialOverride = byMaterial("GetBaseMaterialOverride", "SetBaseMaterialOverride"),
	Style = {
		read = function(rule, name)
			return rule:GetProperty(name)
		end,
		write = function(rule, name, value)
			rule:SetProperty(name, value)
		end,
	},
	CollisionGroup = {
		read = function(service, name)
			return service:IsCollisionGroupRegistered(name)
		end,
		write = function(service, name, registered)
			service[if registered then "RegisterCollisionGroup" else "UnregisterCollisionGroup"](
				service,
				name
			)
		end,
	},
	Collidable = {
		-- A group that does not exist collides with everything.
		read = function(service, pair)
			local first, second = groups(pair)
			local exist = service:IsCollisionGroupRegistered(first)
				and service:IsCollisionGroupRegistered(second)
			return not exist or service:CollisionGroupsAreCollidable(first, second)
		end,
		write = function(service, pair, collidable)
			local first, second = groups(pair)
			service:CollisionGroupSetCollidable(first, second, collidable)
		end,
	},
}

-- An attribute that points at an instance reads as a handle. Here it is that instance, as any reference is.
function Field.unwrap(value: any): any
	return typeof(value) == "InstanceHandle" and value:Get() or value
end

-- What a reference holds while it points at nothing. For an attribute, nil would remove it.
function Field.nothing(key: string): any
	return if InstanceHandle and string.sub(key, 1, 1) == "@" then InstanceHandle.new() else nil
end

local KINDS = { ["@"] = "attribute", ["#"] = "tag", ["$"] = "source", ["~"] = "voxels" }

local SIGILS: { [string]: Access } = {
	["@"] = {
		read = function(instance, name)
			return Field.unwrap(instance:GetAttribute(name))
		end,
		write = function(instance, name, value)
			instance:SetAttribute(name, value)
		end,
	},
	["#"] = {
		read = function(instance, tag)
			return game.HasTag(instance, tag)
		end,
		write = function(instance, tag, tagged)
			(game :: any)[if tagged then "AddTag" else "RemoveTag"](instance, tag)
		end,
	},
	["$"] = {
		read = readSource,
		write = function(script, _, text)
			Field.writeSource(script, text, readSource(script))
		end,
	},
	["!"] = {
		read = function(instance, name)
			return if name == "WorldPivot" then isPinned(instance) else instance[name]
		end,
		write = function()
			error("Studio does not let plugins set it", 0)
		end,
	},
	["~"] = { read = Voxels.read, write = Voxels.write },
}

-- Nil for a property.
local function access(key: string): (Access?, string)
	local sigil = SIGILS[string.sub(key, 1, 1)]
	if sigil then
		return sigil, string.sub(key, 2)
	elseif string.sub(key, -1) == ")" then
		local name: any, argument: any = string.match(key, "^(%a+)%((.*)%)$")
		return PAIRS[name], argument
	end
	return if key == "WorldPivot" then PIVOT else nil, key
end

-- The keys that have turned out to be properties, as nearly all do. A call can note a million.
local properties: { [any]: boolean } = {}

function Field.read(instance: any, key: string): any
	if properties[key] then
		return instance[key]
	end
	local special, argument = access(key)
	if special then
		return special.read(instance, argument)
	end
	local value = instance[key]
	properties[key] = Field.isProperty(key)
	return value
end

function Field.write(instance: any, key: string, value: any)
	if properties[key] then
		instance[key] = value
		return
	end
	local special, argument = access(key)
	if special then
		special.write(instance, argument, value)
	else
		instance[key] = value
	end
end

function Field.isProperty(key: any): boolean
	-- The engine stops reading a name at a NUL, which would get any property past its rule.
	return properties[key] or (type(key) == "string" and string.find(key, "^[%w_ ]+$") ~= nil)
end

function Field.isFixed(key: string): boolean
	return string.sub(key, 1, 1) == "!"
end

function Field.encode(key: string): Field
	local kind = KINDS[string.sub(key, 1, 1)]
	if not kind then
		return { kind = "property", name = key }
	end
	return { kind = kind, name = if kind == "source" then nil else string.sub(key, 2) }
end

function Field.decode(field: Field): string
	for sigil, kind in KINDS do
		if kind == field.kind then
			return sigil .. (field.name or "")
		end
	end
	return field.name :: string
end

-- What follows an instance's path in a sentence.
function Field.describe(key: string): string
	local field = Field.encode(if Field.isFixed(key) then string.sub(key, 2) else key)
	if field.kind == "property" or field.kind == "source" then
		return `.{field.name or "Source"}`
	end
	return if field.kind == "voxels" then "'s voxels" else `'s {field.kind} "{field.name}"`
end

return Field
