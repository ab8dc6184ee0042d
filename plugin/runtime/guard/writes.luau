--!strict
-- Every change that guarded code makes to an instance is refused here, or noted and let through.

local Bounds = require("./bounds")
local Call = require("./call")
local Field = require("../field")
local Grant = require("../grant")
local Log = require("../log")
local Membrane = require("./membrane")
local Reach = require("../reach")
local Rules = require("../rules")
local Studio = require("../studio")
local Target = require("../target")
local Tracking = require("./tracking")

local Writes = {}

export type Writes = {
	-- Call this before the engine changes a field.
	touch: Reach.Note,
	-- Refuses, or asks, unless the code may change this instance.
	admit: (instance: any, key: string) -> (),
	-- All that must happen before a property is assigned, short of assigning it.
	prepare: (instance: any, key: any, value: any) -> (),
	-- Notes the parts that the code has joined to its own, before it moves something of its own.
	noteJoined: () -> (),
	-- Absent where nothing is recorded.
	tracking: Tracking.Tracking?,
	move: (instance: any, parent: any) -> (),
	destroy: (instance: any) -> (),
	admitsAllBelow: (instance: Instance) -> boolean,
	assign: (standIn: any, key: any, value: any) -> (),
	assignAdmitted: (standIn: any, key: any, value: any) -> (),
}

-- Objects that are only values, and belong to whoever holds them.
local LOOSE_VALUES = { RaycastParams = true, OverlapParams = true, CatalogSearchParams = true }

local OUTSIDE = "That is not in the place, so the change cannot be recorded."

local typeof = typeof

local function ruleOf(instance: Instance, key: any): Rules.Property
	if not Field.isProperty(key) then
		error(
			`{Grant.spell(key)} is not a valid member of {instance.ClassName} "{instance:GetFullName()}"`,
			0
		)
	end
	return Rules.property(instance, key)
end

function Writes.new(call: Call.Call, membrane: Membrane.Membrane): Writes
	local log, fresh, destroyed = call.log, call.fresh, call.destroyed
	-- Instances whose children the code may change.
	local open: { [any]: boolean } = {}
	local approved: { [any]: boolean } = {}
	-- For what the call has made, the properties that a person has been asked about.
	local settled: { [any]: { [string]: boolean } } = {}
	-- What has been approved for those that are not in the place yet. It does nothing until they enter.
	local dormant: { [any]: { string } } = {}
	local joined: { [Instance]: boolean }, joinedOnPage = {}, -1
	local canParentScripts: boolean?

	local exposed: { [any]: any } = if log then log.exposed else {}
	local tracking = log
		and Tracking.new(call, log, function(part)
			joined[part], joinedOnPage = true, -1
		end)

	local function isLogged(instance: any): boolean
		return not fresh[instance] or exposed[instance] ~= nil
	end

	local function write(instance: any, key: any, value: any, rule: Rules.Property)
		local parent = if rule.name == "Parent" then value else nil
		local compare = tracking and tracking.watch(instance, rule.name, rule.stores, parent)
		instance[key] = value
		if compare then
			compare()
		end
	end

	-- Nothing is rolled back in a playtest.
	local function wrote(real: any)
		if call.live and real ~= nil and not fresh[real] then
			call.unrepeatable = true
		end
	end

	local function isOurs(root: any): boolean
		local moved = log
			and (log.byInstance[root] and log.byInstance[root].Parent or (log.noted.Parent or {})[root])
		return root == game or fresh[root] or call.carried[root] or call.live or moved ~= nil
	end

	local descend = Bounds.descent()

	-- A `bystander` is only dragged along. One outside the place, as a weld may still point at, is no matter.
	local function admit(instance: any, key: string, bystander: boolean?)
		if call.readOnly then
			Call.refuse(call, `sets {Target.describe(instance)}{Field.describe(key)}`)
		end
		local parent = instance.Parent
		if open[parent] or approved[instance] then
			return
		end
		local root, depth = instance, 0
		while root.Parent do
			root, depth = root.Parent, depth + 1
			if call.dryRun and not bystander and root:FindFirstChildOfClass("PackageLink") then
				Call.requireEffects(call, `marks the package {Target.describe(root)} as modified`)
			end
		end
		local tooDeep = log and descend(depth)
		if tooDeep then
			Call.halt(call, { failed = tooDeep })
		end
		local why = if Rules.isInternal(instance) then Rules.INTERNAL elseif isOurs(root) then nil else OUTSIDE
		if why == OUTSIDE and bystander then
			return
		elseif why then
			Call.need(call, `changes {Target.describe(instance)}`, why)
			approved[instance] = true
		elseif parent and parent ~= game and not (call.dryRun and bystander) then
			open[parent] = true
		end
	end

	local function touch(instance: any, key: string): boolean
		if not isLogged(instance) or (log and Log.isNoted(log, instance, key)) then
			return false
		elseif not fresh[instance] then
			admit(instance, key, true)
		end
		return log ~= nil and log.note(instance, key)
	end

	-- A fresh part is not recorded, but it drags along whatever it has been joined to.
	local function touchJoined(instance: Instance, key: string): boolean
		if key == "CFrame" and isLogged(instance) then
			joined[instance] = true
		end
		return touch(instance, key)
	end

	local function noteJoined()
		if log and joinedOnPage ~= log.page then
			joinedOnPage = log.page
			for part in joined do
				Reach.assembly(part, touch)
			end
		end
	end

	local function applyRule(instance: any, name: string, value: any)
		local why, subject = Rules.objection(instance, name, value, settled[instance])
		if why and subject and not (call.readOnly and name == "Parent") then
			local what = `sets {Target.describe(instance)}.{name} to {Grant.spell(value)}`
			local isDormant = name ~= "Parent" and fresh[instance] and not instance:IsDescendantOf(game)
			Call.need(call, what, why, isDormant)
			if isDormant then
				dormant[instance] = dormant[instance] or {}
				table.insert(dormant[instance], what)
			end
			-- A new script that may run with Studio's rights may also get its text and its parent.
			if fresh[instance] then
				settled[instance] = settled[instance] or {}
				settled[instance][subject] = true
				applyRule(instance, name, value)
			end
		end
	end

	local function checkScript(script: Instance)
		canParentScripts = if canParentScripts == nil then Studio.can("parent_scripts") else canParentScripts
		if not canParentScripts then
			local why = "This bridge cannot set a script's Parent, so an undo could not put the script back."
			Call.need(call, `moves or removes {Target.describe(script)}`, why)
		end
	end

	local function prepareMove(instance: any, parent: any)
		if not fresh[instance] then
			admit(instance, "Parent")
		end
		if typeof(parent) == "Instance" and not fresh[parent] and not open[parent] then
			if call.readOnly then
				Call.refuse(call, `adds a {instance.ClassName} to {Target.describe(parent)}`)
			end
			admit(parent, "Parent")
		end
		local members = Reach.members(instance)
		local entering = parent ~= nil and not instance:IsDescendantOf(game)
		for _, member in members do
			if log and not fresh[member] and member:IsA("LuaSourceContainer") then
				checkScript(member)
			end
			if entering then
				applyRule(member, "Parent", parent)
			end
		end
		for _, member in if entering and next(dormant) then members else {} do
			for _, what in dormant[member] or {} do
				Call.noteEffect(call, what)
			end
			dormant[member] = nil
		end
		if log then
			for _, member in if entering then members else {} do
				log.revives = log.revives or not fresh[member]
			end
			noteJoined()
			Reach.move(instance, members, parent, touchJoined, fresh)
			-- For a fresh one too: this is how the log learns that it entered the place.
			log.note(instance, "Parent")
			if tracking and entering and typeof(parent) == "Instance" and parent:IsDescendantOf(game) then
				tracking.enter(instance)
			end
		end
	end

	local function move(instance: any, parent: any)
		if destroyed[instance] and parent ~= nil then
			error(
				`The Parent property of {instance.Name} is locked, current parent: NULL, new parent {parent}`,
				0
			)
		elseif not destroyed[instance] then
			prepareMove(instance, parent)
			write(instance, "Parent", parent, Rules.property(instance, "Parent"))
			wrote(if fresh[instance] then parent else instance)
		end
	end

	local function destroy(instance: any)
		if destroyed[instance] then
			return
		end
		prepareMove(instance, nil)
		-- Studio would make another at once, and an undo would then leave two.
		if log and instance == workspace.CurrentCamera then
			return
		end
		local members, scratch = Reach.members(instance), true
		for _, member in members do
			scratch = scratch and fresh[member] == true
		end
		if call.live or (scratch and (not tracking or tracking.discard(members))) then
			local compare = tracking and tracking.watch(instance, "Parent", nil, instance.Parent)
			instance:Destroy()
			if compare then
				compare()
			end
			wrote(instance)
			return
		end
		-- Nothing brings a destroyed instance back.
		write(instance, "Parent", nil, Rules.property(instance, "Parent"))
		for _, member in members do
			destroyed[member] = true
		end
	end

	local function prepareValue(instance: any, rule: Rules.Property, value: any)
		local key = rule.name
		if not fresh[instance] then
			admit(instance, key)
		elseif call.readOnly and typeof(value) == "Instance" and not fresh[value] and not rule.pointer then
			Call.refuse(call, `points a new {instance.ClassName}'s {key} at {Target.describe(value)}`)
		end
		if #rule.asks > 0 then
			applyRule(instance, key, value)
		end
		if key == "Source" then
			if Call.playsUnseen(call) and instance:IsA("LuaSourceContainer") then
				-- The script editor's methods do not give their text beforehand.
				local text = if value == nil then "" else ` to {Grant.spell(value)}`
				local why =
					"placeguard cannot check what a script does in a playtest. Use `hotpatch`, which checks the new text first."
				Call.need(call, `sets {Target.describe(instance)}.Source{text}`, why, true)
			end
			call.rewritten[instance] = true
		end
		if type(value) == "function" then
			if not fresh[instance] then
				local why =
					"An undo cannot restore the old callback, and the new one stops working when this call ends."
				Call.need(call, `sets the callback {Target.describe(instance)}.{key}`, why)
			end
		elseif not call.live then
			if rule.reach then
				noteJoined()
			end
			if tracking and rule.reach == "joint" and fresh[instance] then
				tracking.join(instance)
			end
			Reach.property(instance, rule, value, if rule.reach == "assembly" then touch else touchJoined)
		end
	end

	local function prepare(instance: any, key: any, value: any)
		local rule = ruleOf(instance, key)
		if rule.name == "Parent" then
			prepareMove(instance, value)
		else
			prepareValue(instance, rule, value)
		end
	end

	local function assignObject(object: any, key: any, value: any)
		if not (LOOSE_VALUES[typeof(object)] or fresh[object] or call.live) then
			Call.need(call, `sets {Rules.classOf(object)}.{key} to {Grant.spell(value)}`, OUTSIDE)
		end
		object[key] = value
		wrote(if LOOSE_VALUES[typeof(object)] then nil else object)
	end

	-- By the name of each property that has been set: whether noting the old value is all that any class needs.
	local alwaysPlain: { [any]: boolean } = {}

	local function assignSlowly(real: any, key: any, value: any)
		Call.check(call)
		if typeof(real) ~= "Instance" then
			assignObject(real, key, value)
			return
		end
		local rule = ruleOf(real, key)
		if rule.name == "Parent" then
			move(real, value)
		else
			prepareValue(real, rule, value)
			if alwaysPlain[key] == nil then
				alwaysPlain[key] = Rules.alwaysPlain(key)
			end
			write(real, key, value, rule)
			wrote(real)
		end
	end

	local reals, inward, inert = membrane.reals, membrane.inward, Rules.inert
	local jot, skips = log and log.jot, tracking and tracking.skips

	-- The hot path: a plain value, for a plain property, of an instance that has been admitted.
	local function assigner(admitted: boolean): (any, any, any) -> ()
		return function(standIn, key, value)
			local real, known = reals[standIn], alwaysPlain[key]
			if
				known ~= nil
				and inert[typeof(value)]
				and (if admitted then real else typeof(real) == "Instance")
				and (known or Rules.property(real, key).plain)
			then
				if fresh[real] then
					if not exposed[real] then
						real[key] = value
						return
					end
				elseif jot and skips and (admitted or open[real.Parent]) then
					local before = real[key]
					if before == value or skips(real, key) then
						jot(real, key, before)
						real[key] = value
						return
					end
				end
			end
			assignSlowly(real, key, inward(value))
		end
	end

	local function admitsAllBelow(instance: Instance): boolean
		if log and not (call.dryRun or open[instance]) and instance ~= game then
			open[instance] = open[instance.Parent]
				or (instance:IsDescendantOf(game) and not Rules.isInternal(instance))
		end
		return open[instance] == true
	end

	return {
		touch = touch,
		admit = admit,
		prepare = prepare,
		noteJoined = noteJoined,
		tracking = tracking,
		move = move,
		destroy = destroy,
		admitsAllBelow = admitsAllBelow,
		assign = assigner(false),
		assignAdmitted = assigner(true),
	}
end

return Writes
