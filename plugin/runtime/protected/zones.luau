--!strict
-- The user's protected subtrees, resolved to instances. See `policy::ProtectedPaths` in Rust.

local Field = require("../field")
local Log = require("../log")
local Studio = require("../studio")
local Target = require("../target")

local Zones = {}

export type Zone = {
	path: string,
	-- In lower case, from the service down.
	names: { string },
	grant: string,
	rule: string,
	reason: string,
	decision: string,
}

-- `what` reads like "sets Workspace.Door.Anchored".
export type Breach = { zone: Zone, what: string }

-- A zone as the call found it. Its roots stay its own wherever a person moves them meanwhile.
export type Zones = { { zone: Zone, roots: { Instance }, depths: { [Instance]: number } } }

-- What an ancestor cannot change without taking the subtree along, or leaving it out of the file.
local STRUCTURAL = { Parent = true, Name = true, Archivable = true }

local function bears(instance: Instance?, name: string, names: { string }, depth: number): boolean
	-- A service may have been renamed.
	return string.lower(name) == names[depth]
		or (depth == 1 and instance ~= nil and string.lower(instance.ClassName) == names[1])
end

-- Adds to `found` what is at the end of the path, given an instance that is `depth` names along it.
local function follow(instance: Instance, names: { string }, depth: number, found: { Instance }): { Instance }
	if depth == #names then
		table.insert(found, instance)
		return found
	end
	for _, child in Studio.children(instance) do
		if bears(child, child.Name, names, depth + 1) then
			follow(child, names, depth + 1, found)
		end
	end
	return found
end

function Zones.resolve(zones: { Zone }): Zones
	local resolved = {}
	for position, zone in zones do
		local roots, depths = follow(game, zone.names, 0, {}), { [game :: Instance] = 0 }
		for _, root in roots do
			local at: any = root
			for depth = #zone.names, 1, -1 do
				depths[at], at = depth, at.Parent
			end
		end
		resolved[position] = { zone = zone, roots = roots, depths = depths }
	end
	return resolved
end

-- How many names of the path lead to an instance: all of them for what is inside, nil for what is off it.
local function depthOf(held: any, instance: Instance?): number?
	if instance == nil or held.depths[instance] then
		return held.depths[instance]
	end
	local names, depth = held.zone.names, depthOf(held, instance.Parent)
	if depth == nil or depth == #names then
		return depth
	end
	return if bears(instance, instance.Name, names, depth + 1) then depth + 1 else nil
end

local function holdsRoot(held: any, instance: Instance): boolean
	for _, root in held.roots do
		if root:IsDescendantOf(instance) then
			return instance ~= game
		end
	end
	return false
end

-- For a change to one field.
function Zones.field(zones: Zones, instance: Instance, key: string): Breach?
	for _, held in zones do
		if depthOf(held, instance) == #held.zone.names or (STRUCTURAL[key] and holdsRoot(held, instance)) then
			local path = Target.describe(instance)
			return {
				zone = held.zone,
				what = if key == "Parent"
					then `moves or removes {path}`
					else `sets {path}{Field.describe(key)}`,
			}
		end
	end
	return nil
end

local function takesPath(held: any, instance: Instance?, depth: number, rest: { string }): boolean
	local names = held.zone.names
	for _, name in rest do
		depth += 1
		if not bears(instance, name, names, depth) then
			return false
		-- Beside a real ancestor, a namesake is enough to make the path mean something else.
		elseif depth == #names or #held.roots > 0 then
			return true
		end
	end
	return instance ~= nil and #follow(instance, names, depth, {}) > 0
end

-- For something that comes to be at the names `rest` below `parent`. It is `instance`, if it exists yet.
function Zones.arrival(zones: Zones, instance: Instance?, parent: Instance?, rest: { string }): Breach?
	for _, held in zones do
		local depth = depthOf(held, parent)
		if depth and (depth == #held.zone.names or takesPath(held, instance, depth, rest)) then
			local name = if #rest > 0 then `"{table.concat(rest, ".")}"` else "something"
			return { zone = held.zone, what = `puts {name} in {Target.describe(parent :: Instance)}` }
		end
	end
	return nil
end

-- For the changes that a call has made. It leans on nothing that was checked before them.
function Zones.net(zones: Zones, log: Log.Log): Breach?
	log.seal()
	for _, entry in log.entries do
		if not Log.isChange(log, entry) then
			continue
		end
		local instance, key = entry.instance, entry.key
		local breach = Zones.field(zones, instance, key)
		if not breach and (key == "Parent" or key == "Name") then
			breach = Zones.arrival(zones, instance, instance.Parent, { instance.Name })
		end
		local left = not breach and key == "Parent" and Zones.arrival(zones, nil, entry.before, {})
		if left then
			breach =
				{ zone = left.zone, what = `takes "{instance.Name}" out of {Target.describe(entry.before)}` }
		end
		if breach then
			return breach
		end
	end
	return nil
end

return Zones
