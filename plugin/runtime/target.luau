--!strict
-- Names instances for a record. See `model::Target`, and `resolver` for how a mark is spelled.

local Digest = require("./digest")
local Spots = require("./spots")
local State = require("./state")
local Text = require("./text")
local View = require("./view")
local Wire = require("./wire")
local attempt = require("./attempt")

local Target = {}

-- A bridge's `loadstring` makes every use of a global a lookup.
local game = game

type Target = Wire.Target

-- Among more siblings of a name than this, the others are not read to make a mark.
Target.FEW = 8

-- A record that marks more instances than this marks the rest of its parts and groups by their spot, if it can.
local MOST_IN_FULL = 100

-- A service is known by its class. Its name can change, and several may be called "Instance".
local function isService(instance: Instance): boolean
	local known, service = attempt(game.FindService, game, instance.ClassName)
	return known and service == instance
end

-- A parent's children at one moment: by name, and each one's position among those of its name.
type Family = {
	byName: { [string]: { Instance } },
	names: { [Instance]: string },
	positions: { [Instance]: number },
}

local function family(view: View.View, parent: Instance, isNumbered: boolean): Family
	local byName: { [string]: { Instance } }, names, positions = {}, {}, {}
	for _, child: any in View.children(view, parent) do
		local own = if view.byInstance[child] then View.read(view, child, "Name") else child.Name
		local name = if byName[own] then own else Text.clean(own)
		local siblings: { Instance } = byName[name] or {}
		byName[name], siblings[#siblings + 1] = siblings, child
		if isNumbered then
			names[child], positions[child] = name, #siblings
		end
	end
	return { byName = byName, names = names, positions = positions }
end

-- Gives the children of a parent that bear a name. It reads each parent once.
local function namesakes(view: View.View): (Instance, string) -> { Instance }
	local families: { [Instance]: Family } = {}
	return function(parent, name)
		families[parent] = families[parent] or family(view, parent, false)
		return families[parent].byName[name] or {}
	end
end

Target.namesakes = namesakes

-- What a locator has read of the place. Another may start from it, where its view has the same.
export type Read = { families: { [Instance]: Family }, crowds: Spots.Crowds }

export type Locator = {
	reader: Digest.Reader,
	locate: (Instance) -> Target,
	-- For what a change is made to: with a mark, even if it has no namesake today.
	marked: (Instance) -> Target,
	namesakes: (Instance, string) -> { Instance },
	-- All that has been located, in order.
	named: { Instance },
	read: Read,
}

-- For the place as it is now, or as a view has it. `homes` gives the former parents of what has been removed.
-- Its caller may yield between two targets. Each step of a path is then true of some moment.
function Target.locator(
	state: State.State,
	homes: { [Instance]: Instance }?,
	seen: View.View?,
	earlier: Read?
): Locator
	local view, read = seen or View.new(), earlier or { families = {}, crowds = Spots.crowds() }
	local reader, families, located = Digest.reader(view), read.families, {}
	local targets: { [Instance]: Target } = { [game] = Wire.GAME }
	local spotOf, inFull = Spots.finder(view, read.crowds), 0

	local function named(parent: Instance, name: string): { Instance }
		families[parent] = families[parent] or family(view, parent, true)
		return families[parent].byName[name] or {}
	end

	local function markAmong(instance: Instance, parent: Instance?, siblings: { Instance }): string
		local spot = inFull >= MOST_IN_FULL and parent and spotOf(instance, parent)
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
		local name, index, count, mark = nil, 0, 0, nil
		if parent == game and isService(instance) then
			index, count = 1, 1
		elseif parent and above.index > 0 then
			local own = families[parent]
			if not (own and own.names[instance]) and (not own or parent ~= game) then
				own = family(view, parent, true)
				families[parent] = own
			end
			name = own.names[instance] or Text.clean(View.read(view, instance, "Name"))
			local siblings: { Instance } = own.byName[name] or {}
			index, count = own.positions[instance] or 0, #siblings
			local isSaved = View.read(view, instance, "Archivable")
			if count > 1 or not isSaved then
				mark = (if isSaved then "" else "-") .. markAmong(instance, parent, siblings)
			end
		end
		local target: Target = {
			parent = above,
			name = name or Text.clean(View.read(view, instance, "Name")),
			class = instance.ClassName,
			index = index,
			count = count,
			mark = mark,
			handle = nil,
			isTarget = true,
		}
		targets[instance] = target
		return target
	end

	local function locate(instance: Instance): Target
		local target = segment(instance)
		if not target.handle and instance ~= game then
			target.handle, located[#located + 1] = State.handleOf(state, instance), instance
		end
		return target
	end

	local function marked(instance: Instance): Target
		local target = locate(instance)
		if not target.mark and instance.Parent ~= game and instance ~= game then
			target.mark = markAmong(instance, View.read(view, instance, "Parent"), {})
		end
		return target
	end

	return {
		reader = reader,
		locate = locate,
		marked = marked,
		namesakes = named,
		named = located,
		read = read,
	}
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
