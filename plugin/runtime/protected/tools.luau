--!strict
-- Holds a bridge's own tool, and an agent's undo, to the user's protected subtrees and thresholds,
-- before either has changed anything.

local Paths = require("../paths")
local Protocol = require("../protocol")
local Reach = require("../reach")
local Rules = require("../rules")
local Verdict = require("./verdict")
local View = require("../view")
local Zones = require("./zones")

local Tools = {}

-- The fields that a capture has read, which are those that the tool may change.
type Noted = { [Instance]: { [string]: boolean } }

-- Where a tool that sets properties is told to put its target, and under what name.
local function destination(
	instance: Instance,
	watch: Protocol.WatchProperties,
	dialect: string
): (Instance?, string)
	local parent, name = instance.Parent, instance.Name
	for _, key in watch.names do
		local property, value = Rules.property(instance, key).name, watch.values[key]
		if property == "Name" then
			name = tostring(value)
		elseif property == "Parent" then
			local found = if type(value) == "string" and value ~= ""
				then Paths.resolve(dialect, value)
				else nil
			parent = if not found then nil elseif #found.rest == 0 then found.instance else parent
		end
	end
	return parent, name
end

local function assignments(
	zones: Zones.Zones,
	instance: Instance,
	watch: Protocol.WatchProperties,
	dialect: string
): Zones.Breach?
	for _, key in watch.names do
		local breach = Zones.field(zones, instance, Rules.property(instance, key).name)
		if breach then
			return breach
		end
	end
	-- The tool may make either half of a rename and a move.
	local parent, name = destination(instance, watch, dialect)
	local moved, renamed = parent ~= instance.Parent, name ~= instance.Name
	return moved and Zones.arrival(zones, instance, parent, { name })
		or moved and Zones.arrival(zones, instance, parent, { instance.Name })
		or renamed and Zones.arrival(zones, instance, instance.Parent, { name })
		or nil
end

local function breachOf(request: Protocol.Capture, found: Paths.Found, noted: Noted): Zones.Breach?
	local zones, watch, breach = Zones.resolve(request.protected.zones), request.watch, nil :: Zones.Breach?
	if watch.kind == "properties" then
		breach = assignments(zones, found.instance, watch, request.dialect.paths)
	elseif watch.kind == "insertion" or #found.rest > 0 then
		breach = Zones.arrival(zones, nil, found.instance, found.rest)
	elseif watch.kind == "subtree" then
		-- Its record replaces the instance whole, and so would an undo.
		local held = Zones.field(zones, found.instance, "Parent")
		breach = held and { zone = held.zone, what = `rewrites {found.instance:GetFullName()}` }
	end
	for instance, keys in noted do
		for key in keys do
			breach = breach or Zones.field(zones, instance, key)
		end
	end
	return breach
end

local function pathOf(watch: Protocol.Watch): string
	if watch.kind == "insertion" then
		return watch.parent
	elseif watch.kind == "sources" then
		return watch.under
	end
	return watch.path
end

-- The reply that ends a capture, if a rule stops the call.
function Tools.capture(request: Protocol.Capture, noted: Noted): Protocol.Captured?
	local protected, watch, dialect = request.protected, request.watch, request.dialect.paths
	local found = Paths.resolve(dialect, pathOf(watch))
	local verdict = Verdict.ofBreach(if #protected.zones > 0 then breachOf(request, found, noted) else nil)
		or Verdict.ofSize(protected.limits, function(verb)
			local instance, count = found.instance, 0
			if
				watch.kind == "properties"
				and instance.Parent
				and not destination(instance, watch, dialect)
			then
				return #Reach.members(instance)
			end
			for _ in noted do
				count += 1
			end
			return if verb == "changes" then count else 0
		end)
	if not verdict then
		return nil
	elseif verdict.need then
		return { need = verdict.need }
	end
	return { refused = `this call {verdict.cause}`, hint = Verdict.HINT, rule = verdict.rule }
end

-- Why an undo or a redo may not make these writes, if it may not. It has no way to ask, so an ask stops it too.
function Tools.undo(
	protected: Protocol.ProtectedPaths,
	view: View.View,
	writes: { View.Write },
	deed: string
): string?
	local zones = Zones.resolve(protected.zones)
	for _, write in if #zones > 0 then writes else {} do
		local instance = write.instance
		local breach = Zones.field(zones, instance, write.key)
		if not breach and (write.key == "Parent" or write.key == "Name") then
			local parent, name = View.read(view, instance, "Parent"), View.read(view, instance, "Name")
			breach = Zones.arrival(zones, instance, parent, { name })
		end
		local verdict = Verdict.ofBreach(breach)
		if verdict then
			return `The {deed} {verdict.cause} (Rule: {verdict.rule}) The user can run \`placeguard {deed}\` themselves.`
		end
	end
	return nil
end

-- How many instances each zone's path fits.
function Tools.roots(protected: Protocol.ProtectedPaths): { number }
	local counts = {}
	for position, held in Zones.resolve(protected.zones) do
		counts[position] = #held.roots
	end
	return counts
end

return Tools
