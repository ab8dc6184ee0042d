--!strict
-- Which instances a recorded call's log follows field by field, and what its writes are seen to do besides.
--
-- What the call has made is recorded whole at its end. It is followed too once it is exposed: in the place while
-- the call waits, where others can work on it.

local Call = require("./call")
local Created = require("../created")
local Field = require("../field")
local Log = require("../log")
local Observer = require("../observer")
local Reach = require("../reach")
local Rules = require("../rules")
local Snapshot = require("../snapshot")
local Target = require("../target")

local Tracking = {}

export type Tracking = {
	skips: (instance: any, member: string) -> boolean,
	-- As `Observer.watch`.
	watch: (instance: any, member: string, own: { string }?, parent: any) -> (() -> ())?,
	-- For an instance that the engine writes on its own, as a tween's target. Call what it gives once that has ended.
	watchUntilEnd: (instance: Instance) -> () -> (),
	-- It is about to come into the place.
	enter: (root: Instance) -> (),
	-- The code has changed a joint that it made.
	join: (joint: Instance) -> (),
	-- Call it before the engine rebuilds something that the call has made, and what it gives afterwards.
	release: (root: Instance) -> () -> (),
	-- Whether the code may really destroy all of these, which it has made. They are then followed no longer.
	discard: (members: { Instance }) -> boolean,
}

-- `onJoined` hears of each part that is followed, and that one which is not can drag along.
function Tracking.new(call: Call.Call, log: Log.Log, onJoined: (Instance) -> ()): Tracking
	local fresh, exposed: { [any]: any } = call.fresh, log.exposed
	local entered: { Instance }, joints: { [Instance]: boolean? } = {}, {}

	local function isFollowed(instance: any): boolean
		return not fresh[instance] or exposed[instance] ~= nil
	end

	local function exposeAll()
		local roots = entered
		entered = {}
		if call.ending then
			return
		end
		Created.expose(log, roots)
		for joint in joints do
			local followed = {}
			for _, part in Reach.ends(joint, nil) do
				if isFollowed(part) then
					table.insert(followed, part)
				end
			end
			if #followed == 1 then
				onJoined(followed[1])
			end
			joints[joint] = #followed == 0 or nil
		end
		for _, listener in call.onPause do
			listener()
		end
	end

	local function enter(root: Instance)
		if #entered == 0 then
			pcall(task.defer, exposeAll)
		end
		table.insert(entered, root)
	end

	local observer = Observer.new({
		cares = isFollowed,
		expects = function(instance, key)
			return key ~= "Parent" and Log.isNoted(log, instance, key)
		end,
		changed = function(instance, key, before)
			-- A CFrame that is noted has had its assembly noted too.
			(if key == "CFrame" then log.jot else log.add)(instance, key, before)
			if key == "Parent" and before == nil then
				enter(instance)
			end
		end,
		reordered = log.noteOrder,
		lost = function(gap)
			table.insert(log.gaps, gap)
		end,
	})

	local function watchUntilEnd(instance: Instance): () -> ()
		local old = not fresh[instance] and Snapshot.take(instance)
		local function check(changed: Instance, key: string)
			if not Log.entry(log, changed, key) then
				local name = Target.describe(changed) .. Field.describe(key)
				table.insert(
					log.gaps,
					`{name} changed while a tween played, and placeguard cannot tell what changed it.`
				)
			end
		end
		return function()
			if old then
				log.seal()
				local new = Snapshot.take(instance)
				for _, key in Snapshot.changed(old.values, new.values) do
					check(instance, key)
				end
				for _, lists in { { old.children, new.children }, { new.children, old.children } } do
					for _, child in Snapshot.without(lists[1], lists[2]) do
						check(child, "Parent")
					end
				end
			end
		end
	end

	return {
		skips = observer.skips,
		watch = function(instance, member, own, parent)
			local matters = isFollowed(instance)
				or (parent ~= nil and isFollowed(parent))
				or (member ~= "Parent" and Rules.reach(instance, member) == "siblings")
			return if matters then observer.watch(instance, member, own, parent) else nil
		end,
		watchUntilEnd = watchUntilEnd,
		enter = enter,
		join = function(joint)
			joints[joint] = true
		end,
		release = function(root)
			for _, member in if next(exposed) then Reach.members(root) else {} do
				Created.check(log, member)
				exposed[member] = nil
			end
			return function()
				enter(root)
			end
		end,
		discard = function(members)
			for _, member in members do
				if Created.check(log, member) then
					return false
				end
			end
			for _, member in members do
				exposed[member] = nil
			end
			return true
		end,
	}
end

return Tracking
