--!strict
-- Finds the spots that tell parts, and groups of them, from all their siblings. See `Digest.spot`.

local Digest = require("./digest")
local View = require("./view")

local Spots = {}

-- The parts among a parent's children, or the others that have a landmark. Only those at one position can have
-- one spot, so `crowded` lists each with just those.
type Layout = {
	positions: { [Instance]: Vector3 },
	landmarks: { [Instance]: Instance },
	crowded: { [Instance]: { Instance } },
}

export type Crowds = { parts: { [Instance]: Layout }, groups: { [Instance]: Layout } }

function Spots.crowds(): Crowds
	return { parts = {}, groups = {} }
end

local function layOut(view: View.View, parent: Instance, ofParts: boolean): Layout
	local positions, landmarks, crowded, firsts = {}, {}, {}, {}
	for _, child in View.children(view, parent) do
		local part = child:IsA("BasePart") == ofParts
			and (if ofParts then child else Digest.landmark(view, child))
		if not part then
			continue
		elseif not ofParts then
			landmarks[child] = part
		end
		local at = Digest.position(view, part)
		local sum = at.X + at.Y * 3.14159 + at.Z * 1013.77
		-- NaN cannot be a key.
		local key = if sum == sum then sum else 0
		local first = firsts[key]
		if first then
			local crowd = crowded[first] or { first }
			crowded[first], crowded[child], crowd[#crowd + 1] = crowd, crowd, child
		else
			firsts[key] = child
		end
		positions[child] = at
	end
	return { positions = positions, landmarks = landmarks, crowded = crowded }
end

-- Gives a function that gives an instance's spot: nothing if it has none, or if a sibling of any name has the same.
function Spots.finder(
	view: View.View,
	crowds: Crowds
): (instance: Instance, parent: Instance) -> string | false
	local inCrowds: { [Instance]: string | false } = {}

	local function spotIn(layout: Layout, instance: Instance): string
		return Digest.spotAt(
			view,
			instance,
			layout.landmarks[instance] or instance,
			layout.positions[instance]
		)
	end

	return function(instance, parent)
		local layout = crowds.parts[parent]
		if not (layout and layout.positions[instance]) then
			local isPart = instance:IsA("BasePart")
			if not isPart and not Digest.isGroup(instance) then
				return false
			end
			local layouts = if isPart then crowds.parts else crowds.groups
			layout = layouts[parent] or layOut(view, parent, isPart)
			layouts[parent] = layout
		end
		local crowd = layout.crowded[instance]
		if not crowd then
			return layout.positions[instance] ~= nil and spotIn(layout, instance)
		end
		local holders: { [string]: Instance } = {}
		for _, member in if inCrowds[instance] == nil then crowd else {} do
			local spot = spotIn(layout, member)
			local other = holders[spot]
			if other then
				inCrowds[other], inCrowds[member] = false, false
			else
				holders[spot], inCrowds[member] = member, spot
			end
		end
		return inCrowds[instance]
	end
end

return Spots
