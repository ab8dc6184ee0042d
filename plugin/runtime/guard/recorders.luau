--!strict
-- How each recorded method is carried out. `how` in `policy/engine.toml` names one of these.
-- Each takes the real object, the method's name and the real arguments, and gives real results.

local BOUNDS = require("./terrain")
local Call = require("./call")
local Field = require("../field")
local Grant = require("../grant")
local Lasting = require("./lasting")
local Log = require("../log")
local Reach = require("../reach")
local Rules = require("../rules")
local Target = require("../target")
local Text = require("../text")
local Threads = require("./threads")
local Voxels = require("../voxels")
local Writes = require("./writes")

local Recorders = {}

export type Recorder = (real: any, name: string, ...any) -> ...any
type Recorders = { [string]: Recorder }

-- For one call. Enough for 4,000 by 4,000 studs of flat ground.
local MOST_CUBES = 8192
local IN_PARTS =
	`One call can record up to {MOST_CUBES} cubes of terrain, each 64 studs wide: about 4,000 by 4,000 studs of flat ground.`
-- How long, in seconds, `Terrain:Clear` looks for the terrain that it is to record.
local CLEARING = 3

-- A table could answer for any class, and the rules remember each class's answers.
local function instance(value: any): any
	return if typeof(value) == "Instance" then value else error(`Instance expected, got {typeof(value)}`, 0)
end

local text = Text.argument

-- The engine takes an item, its name or its value.
local function materialName(material: any): string
	for _, item in Enum.Material:GetEnumItems() do
		if item == material or item.Name == material or item.Value == material then
			return item.Name
		end
	end
	error(`{material} is not a material`, 0)
end

local function fieldRecorders(call: Call.Call, writes: Writes.Writes): Recorders
	local touch = writes.touch

	local function watch(real: any, name: string, own: { string }?): (() -> ())?
		return writes.tracking and writes.tracking.watch(real, name, own, nil)
	end

	local function compared(compare: (() -> ())?, ...: any): ...any
		if compare then
			compare()
		end
		return ...
	end

	-- `note` takes the method's object and arguments. If the method sets one field, it gives the instance and that key.
	local function noting(note: (...any) -> ...any): Recorder
		return function(real, name, ...)
			writes.noteJoined()
			local subject, key = note(real, ...)
			local compare = watch(subject or real, name, if key then { key } else nil)
			return compared(compare, real[name](real, ...))
		end
	end

	local function keyed(key: (any) -> string): Recorder
		return noting(function(real, argument)
			if not call.fresh[real] then
				writes.admit(real, key(argument))
			end
			touch(real, key(argument))
			return real, key(argument)
		end)
	end

	local cubes: { [string]: boolean }, cubeCount = {}, 0

	-- Counts those that are new to the call, and answers whether its record has room for them.
	local function hasRoom(more: { string }): boolean
		for _, cube in more do
			cubeCount += if cubes[cube] then 0 else 1
			cubes[cube] = true
		end
		return cubeCount <= MOST_CUBES
	end

	-- The engine does not say where its terrain is. This empties it outwards from the origin, for a
	-- while, and answers whether that was all of it.
	local function clearNearby(terrain: any): boolean
		local giveUp, ring = os.clock() + CLEARING, 0
		while terrain:CountCells() > 0 do
			local around = Voxels.ring(ring)
			if os.clock() > giveUp or cubeCount + #around > MOST_CUBES then
				return false
			end
			hasRoom(around)
			for _, cube in around do
				if os.clock() <= giveUp then
					touch(terrain, "~" .. cube)
					Voxels.clear(terrain, cube)
				end
			end
			ring += 1
		end
		return true
	end

	local function touchGroup(service: any, group: string)
		touch(service, `CollisionGroup({group})`)
		for _, other in service:GetRegisteredCollisionGroups() do
			touch(service, Field.collidable(group, other.name))
		end
	end

	return {
		attribute = keyed(function(name)
			return "@" .. text(name)
		end),
		tag = keyed(function(tag)
			return "#" .. text(tag)
		end),
		["tag argument"] = noting(function(_, tagged, tag)
			touch(instance(tagged), "#" .. text(tag))
			return tagged, "#" .. text(tag)
		end),
		["material color"] = keyed(function(material)
			return `MaterialColor({materialName(material)})`
		end),
		["material override"] = keyed(function(material)
			return `BaseMaterialOverride({materialName(material)})`
		end),
		style = noting(function(rule: any, names: any)
			if type(names) == "table" then
				for _, properties in { names, rule:GetProperties() } :: { any } do
					for name in properties do
						touch(rule, `Style({text(name)})`)
					end
				end
			else
				touch(rule, `Style({text(names)})`)
			end
		end),
		["collision group"] = noting(function(service, group)
			touchGroup(service, text(group))
		end),
		collidable = noting(function(service, first, second)
			touch(service, Field.collidable(text(first), text(second)))
		end),
		fields = function(real, name, ...)
			for _, field in Rules.method(real, name).fields :: { string } do
				writes.prepare(real, field, nil)
			end
			return compared(watch(real, name, nil), real[name](real, ...))
		end,
		reset = noting(function(real, property)
			writes.prepare(real, property, nil)
		end),
		pivot = noting(function(real)
			Reach.pivot(real, touch)
		end),
		scale = noting(function(real)
			Reach.scale(real, touch)
		end),
		["bulk move"] = noting(function(_, parts)
			for _, part in parts do
				Reach.assembly(instance(part), touch)
			end
		end),
		voxels = function(terrain, name, ...)
			local touched: { string }?, why = {}, nil
			if call.log and BOUNDS[name] then
				local count
				local low, high = BOUNDS[name](...)
				count, touched = Voxels.cubes(low, high, MOST_CUBES)
				local parts = if count < math.huge
					then `{count // MOST_CUBES + 1} calls or more`
					else "smaller calls"
				why = not touched and `{IN_PARTS} To be able to undo it, split it into {parts}.`
			elseif call.log and not clearNearby(terrain) then
				why = `{IN_PARTS} To be able to undo it, fill each area with Enum.Material.Air instead.`
			end
			if why then
				local what = `calls {Target.describe(terrain)}:{name}({Grant.spell(...)})`
				Call.need(call, what, `That is more terrain than placeguard can record. {why}`)
			elseif not hasRoom(touched or {}) then
				Call.halt(
					call,
					{ failed = `The call writes too much terrain. {IN_PARTS} Split it into several calls.` }
				)
			end
			for _, cube in touched or {} do
				Call.check(call)
				touch(terrain, "~" .. cube)
			end
			return compared(watch(terrain, name, nil), terrain[name](terrain, ...))
		end,
	}
end

local function treeRecorders(call: Call.Call, writes: Writes.Writes, threads: Threads.Threads): Recorders
	return {
		destroy = writes.destroy :: Recorder,
		remove = function(real)
			writes.move(real, nil)
		end,
		clear = function(real)
			for _, child in real:GetChildren() do
				if not child:IsA("Terrain") then
					writes.destroy(child)
				end
			end
		end,
		adopt = function(real, _, child)
			writes.move(instance(child), real)
		end,
		disown = function(real, _, child)
			if instance(child).Parent == real then
				writes.move(child, nil)
			end
		end,
		["break joints"] = function(real)
			for _, part: any in Reach.members(real) do
				for _, joint in if part:IsA("BasePart") then part:GetJoints() else {} do
					-- The engine leaves constraints, and the old hinges.
					if not (joint:IsA("Constraint") or joint:IsA("Rotate") or joint:IsA("DynamicRotate")) then
						writes.destroy(joint)
					end
				end
			end
		end,
		debris = function(service, name, item, lifetime)
			if call.live then
				writes.admit(instance(item), "Parent")
				service[name](service, item, lifetime)
			else
				threads.globals.task.delay(lifetime or 10, writes.destroy, instance(item))
			end
		end,
		-- These rebuild a character in ways that cannot be followed, which is no matter if all of it is new.
		rig = function(humanoid, name, ...)
			local rig, scratch = humanoid.Parent or humanoid, true
			for _, member in Reach.members(rig) do
				scratch = scratch and call.fresh[member] == true
			end
			for _, argument in { ... } do
				scratch = scratch
					and (
						typeof(argument) ~= "Instance"
						or call.fresh[argument]
						or argument:IsA("HumanoidDescription")
					)
			end
			if not scratch and not call.live then
				local what = `calls {Target.describe(humanoid)}:{name}({Grant.spell(...)})`
				Call.need(call, what, "It changes a character in ways that cannot be recorded.")
			end
			local arguments = table.pack(...)
			return Call.awaitWrite(call, function()
				local expose = writes.tracking and writes.tracking.release(rig)
				local results = table.pack(humanoid[name](humanoid, table.unpack(arguments, 1, arguments.n)))
				for _, member in if scratch then Reach.members(rig) else {} do
					call.fresh[member] = true
				end
				if expose then
					expose()
				end
				return table.unpack(results, 1, results.n)
			end)
		end,
	}
end

local function scriptRecorders(call: Call.Call, writes: Writes.Writes): Recorders
	local log = call.log
	return {
		source = function(service, name, script, update)
			writes.prepare(instance(script), "Source", nil)
			Call.awaitWrite(call, function()
				local before
				local done, problem = pcall(service[name], service, script, function(old: string): any
					local new = update(old)
					before = if new ~= nil then old else nil
					return new
				end)
				-- Only now, and from what the editor handed over: a person may have typed while it waited.
				if
					log
					and before
					and (not call.fresh[script] or log.exposed[script])
					and not Log.isNoted(log, script, "$")
				then
					log.add(script, "$", before)
				end
				if not done then
					error(problem, 0)
				end
			end)
		end,
		document = function(document, name, ...)
			local arguments = table.pack(...)
			writes.prepare(document:GetScript(), "Source", nil)
			local release = log and log.hold()
			return Call.awaitWrite(call, function()
				local results =
					table.pack(pcall(document[name], document, table.unpack(arguments, 1, arguments.n)))
				if release then
					release()
				end
				if not results[1] then
					error(results[2], 0)
				end
				return table.unpack(results, 2, results.n)
			end)
		end,
	}
end

function Recorders.new(call: Call.Call, writes: Writes.Writes, threads: Threads.Threads): Recorders
	local all = {}
	local groups: { any } =
		{ fieldRecorders, treeRecorders, scriptRecorders, Lasting.bindings, Lasting.others }
	for _, group in groups do
		for how, recorder in group(call, writes, threads) do
			all[how] = recorder
		end
	end
	return all
end

return Recorders
