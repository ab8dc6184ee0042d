--!strict
-- Names instances for a record. See `model::Target`, and `resolver` for how a mark is spelled.

local Digest = require("./digest")
local State = require("./state")
local Text = require("./text")
local View = require("./view")
local Wire = require("./wire")
local attempt = require("./attempt")

local Target = {}

type Target = Wire.Target

-- Among more siblings of a name than this, the others are not read to make a mark.
Target.FEW = 8

-- A record that marks more instances than this marks the rest of its parts by their spot, if it can.
local MOST_IN_FULL = 100

-- A service is known by its class. Its name can change, and several may be called "Instance".
local function isService(instance: Instance): boolean
	local known, service = attempt(game.FindService, game, instance.ClassName)
	return known and service == instance
end

-- Gives the children of a parent that bear a name. It reads each parent once.
local function namesakes(view: View.View): (Instance, string) -> { Instance }
	local byParent: { [Instance]: { [string]: { Instance } } } = {}
	return function(parent, name)
		if not byParent[parent] then
			local byName = {}
			for _, child in View.children(view, parent) do
				local own = Text.clean(View.read(view, child, "Name"))
				byName[own] = byName[own] or {}
				table.insert(byName[own], child)
			end
			byParent[parent] = byName
		end
		return byParent[parent][name] or {}
	end
end

Target.namesakes = namesakes

export type Locator = {
	reader: Digest.Reader,
	locate: (Instance) -> Target,
	-- For what a change is made to: with a mark, even if it has no namesake today.
	marked: (Instance) -> Target,
	namesakes: (Instance, string) -> { Instance },
	-- All that has been located, in order.
	named: { Instance },
}

-- For the place as it is now, or as a view has it. `homes` gives the former parents of what has been removed.
function Target.locator(state: State.State, homes: { [Instance]: Instance }?, seen: View.View?): Locator
	local view = seen or View.new()
	local reader, named, located = Digest.reader(view), namesakes(view), {}
	local targets: { [Instance]: Target } = { [game] = Wire.GAME }
	local positions: { [Instance]: number } = {}

	local spots: { [Instance]: string | false } = {}
	-- Only parts at one position can have one spot, so each is compared with just those.
	local crowds: { [Instance]: { Instance } } = {}
	local inFull = 0

	-- Nothing if it is no part, or if a sibling of any name has the same.
	local function spotOf(instance: Instance): string | false
		local parent = not crowds[instance] and View.read(view, instance, "Parent")
		if parent and instance:IsA("BasePart") then
			local byPosition: { [number]: { Instance } } = {}
			for _, sibling in View.children(view, parent) do
				if sibling:IsA("BasePart") then
					local at = Digest.position(view, sibling)
					local sum = at.X + at.Y * math.pi + at.Z * 1013.77
					-- NaN cannot be a key.
					local key = if sum == sum then sum else 0
					byPosition[key] = byPosition[key] or {}
					crowds[sibling] = byPosition[key]
					table.insert(byPosition[key], sibling)
				end
			end
		end
		local holders: { [string]: Instance } = {}
		for _, part in spots[instance] == nil and crowds[instance] or {} do
			local spot = Digest.spot(reader, part)
			local other = holders[spot]
			if other then
				spots[other], spots[part] = false, false
			else
				holders[spot], spots[part] = part, spot
			end
		end
		return spots[instance] or false
	end

	local function markAmong(instance: Instance, siblings: { Instance }): string
		local spot = inFull >= MOST_IN_FULL and spotOf(instance)
		if spot then
			return spot .. "!"
		end
		inFull += 1
		local mark = Digest.mark(reader, instance)
		if #siblings > Target.FEW then
			return `{mark}~{Digest.references(reader, instance)}`
		end
		local twins, alike = {}, false
		for _, sibling in siblings do
			if sibling == instance then
				table.insert(twins, sibling)
			elseif Digest.mark(reader, sibling) == mark then
				alike = true
				if Digest.references(reader, sibling) == Digest.references(reader, instance) then
					table.insert(twins, sibling)
				end
			end
		end
		local among = if #twins > 1 then `{table.find(twins, instance)}/{#twins}` else ""
		return if alike then `{mark}~{Digest.references(reader, instance)}!{among}` else mark .. "!"
	end

	local function segment(instance: Instance): Target
		if targets[instance] then
			return targets[instance]
		end
		local parent = View.read(view, instance, "Parent")
		local above = segment(parent or (homes and homes[instance]) or game)
		local name = Text.clean(View.read(view, instance, "Name"))
		local target: Target =
			{ parent = above, name = name, class = instance.ClassName, index = 0, count = 0, isTarget = true }
		if parent == game and isService(instance) then
			target.index, target.count = 1, 1
		elseif parent and above.index > 0 then
			local siblings = named(parent, name)
			if not positions[instance] then
				for position, sibling in siblings do
					positions[sibling] = position
				end
			end
			target.index, target.count = positions[instance] or 0, #siblings
			local isSaved = View.read(view, instance, "Archivable")
			if #siblings > 1 or not isSaved then
				target.mark = (if isSaved then "" else "-") .. markAmong(instance, siblings)
			end
		end
		targets[instance] = target
		return target
	end

	local function locate(instance: Instance): Target
		local target = segment(instance)
		if instance ~= game and not target.handle then
			target.handle = State.handleOf(state, instance)
			table.insert(located, instance)
		end
		return target
	end

	local function marked(instance: Instance): Target
		local target = locate(instance)
		if not target.mark and instance.Parent ~= game and instance ~= game then
			target.mark = markAmong(instance, {})
		end
		return target
	end

	return { reader = reader, locate = locate, marked = marked, namesakes = named, named = located }
end

-- A name as a path has it.
function Target.spell(name: string, first: boolean): string
	if string.find(name, "^[%w_]+$") then
		return if first then name else "." .. name
	end
	local escapes = { ['"'] = '\\"', ["\\"] = "\\\\", ["\n"] = "\\n", ["\r"] = "\\r", ["\t"] = "\\t" }
	return `["{(string.gsub(name, '[%c"\\]', escapes))}"]`
end

-- As `model::Target` is displayed.
function Target.show(target: Target): string
	local parent = target.parent
	if not parent then
		return "game"
	end
	local above = if parent.parent then Target.show(parent) else ""
	return above
		.. Target.spell(target.name, above == "")
		.. (if target.count > 1 then `#{target.index}` else "")
end

-- Gives a function that shows live instances in the same way, and keeps no handle.
function Target.shower(): (Instance) -> string
	local named = namesakes(View.new())
	local function show(instance: Instance): string
		local parent, name = instance.Parent, Text.clean(instance.Name)
		if not parent or parent == game then
			return if instance == game then "game" else Target.spell(name, true)
		end
		local siblings = named(parent, name)
		return show(parent)
			.. Target.spell(name, false)
			.. (if #siblings > 1 then `#{table.find(siblings, instance)}` else "")
	end
	return show
end

function Target.describe(instance: Instance): string
	return Target.shower()(instance)
end

return Target
