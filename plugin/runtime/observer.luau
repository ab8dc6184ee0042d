--!strict
-- Looks at what a write really does, since the engine does more than `policy/engine.toml` lists.
--
-- It compares the instance before and after each write of a class and member, and at the first also its
-- parent, siblings and descendants. It stops only for a member that has done nothing else many times over.

local Order = require("./order")
local Rules = require("./rules")
local Snapshot = require("./snapshot")
local Target = require("./target")

local Observer = {}

-- Whoever writes, and is told what else has changed.
export type Listener = {
	-- Whether a change to this instance would matter.
	cares: (instance: Instance) -> boolean,
	-- Whether the tables have foreseen that the field may change.
	expects: (instance: Instance, key: string) -> boolean,
	changed: (instance: Instance, key: string, before: any) -> (),
	-- A parent is about to be named in `changed` as having lost a child.
	reordered: (parent: Instance, before: { Instance }) -> (),
	-- Something has happened that cannot be recorded.
	lost: (gap: string) -> (),
}

export type Observer = {
	-- Whether the next such write need not be looked at.
	skips: (instance: any, member: string) -> boolean,
	-- Call it just before a write, and what it gives just after. `own` are the fields that the member is known
	-- to change, and `parent` is where the instance is going.
	watch: (instance: any, member: string, own: { string }?, parent: any) -> (() -> ())?,
	-- How many writes have done something else.
	surprises: number,
}

-- How many quiet writes are looked at, on instances with children and on those without.
local ENOUGH = 64
-- After that, one write in so many is.
local SAMPLE = 256
-- How many of the siblings, and of the descendants, are looked at.
local NEAR = 32

local PLACEMENT = { CFrame = true, C0 = true, C1 = true, PrimaryPart = true }

type Tally = { leaves: number, branches: number, due: number, hasSkipped: boolean? }

-- By class and member, for as long as the runtime is kept: true if it has changed other instances, and
-- false if it has done more to its own.
local restless: { [string]: boolean } = {}

local function hasChildren(instance: Instance): boolean
	return instance:FindFirstChildWhichIsA("Instance") ~= nil
end

local function isRig(parent: any): boolean
	return typeof(parent) == "Instance" and parent:FindFirstChildOfClass("Humanoid") ~= nil
end

local function neighbours(instance: Instance, destination: any): { Instance }
	local near = { instance }
	for _, member in ipairs(near) do
		local children = if #near <= NEAR then member:GetChildren() else {}
		table.move(children, 1, math.min(#children, NEAR), #near + 1, near)
	end
	for _, parent in
		{ instance.Parent or game, if typeof(destination) == "Instance" then destination else game }
	do
		if parent ~= game then
			local children = parent:GetChildren()
			table.insert(near, parent)
			table.move(children, 1, math.min(#children, NEAR), #near + 1, near)
		end
	end
	return near
end

function Observer.new(listener: Listener): Observer
	local tallies: { [string]: { [string]: Tally } } = {}
	local observer = { surprises = 0 } :: Observer

	function observer.skips(instance: any, member: string): boolean
		local byClass = tallies[member]
		local tally = byClass and byClass[instance.ClassName]
		if not tally or tally.due == 0 then
			return false
		elseif tally.leaves < ENOUGH or tally.branches < ENOUGH then
			if (if hasChildren(instance) then tally.branches else tally.leaves) < ENOUGH then
				return false
			end
		end
		tally.due, tally.hasSkipped = tally.due - 1, true
		return true
	end

	function observer.watch(subject: any, member: string, own: { string }?, parent: any): (() -> ())?
		local isInRig = Rules.reach(subject, member) == "siblings"
			and (subject:IsA("Humanoid") or isRig(subject.Parent) or isRig(parent))
		if not isInRig and observer.skips(subject, member) then
			return nil
		end
		local class = subject.ClassName
		local pair = `{class}.{member}`
		tallies[member] = tallies[member] or {}
		local isFirst = not tallies[member][class]
		local tally: Tally = tallies[member][class] or { leaves = 0, branches = 0, due = 0 }
		tallies[member][class] = tally

		local olds: { [Instance]: Snapshot.Snapshot }, watched: { Instance } = {}, {}
		local near: { Instance } = if isFirst
				or isInRig
				or restless[pair]
			then neighbours(subject, parent)
			else { subject }
		for _, instance in near do
			-- Studio keeps some instances in the place that a plugin may not read.
			local readable, old = pcall(function(): any
				return not olds[instance] and listener.cares(instance) and Snapshot.take(instance)
			end)
			if readable and old then
				olds[instance] = old
				table.insert(watched, instance)
			end
		end
		-- Destroying a child takes it apart, and then nothing shows what it held.
		local children: { Instance }, bare = if olds[subject] then olds[subject].children else {}, {}
		for position = 1, math.min(#children, NEAR) do
			local readable, isBranch = pcall(hasChildren, children[position])
			bare[children[position]] = readable and not isBranch
		end

		return function()
			local hasChanged, isSurprise = member == "Parent", false
			-- Whether a write that was skipped could have done the same. One without children loses none.
			local wasPossible = tally.branches >= ENOUGH
			local function report(holder: Instance, instance: Instance, key: string, before: any)
				hasChanged = true
				local isOwn = instance ~= subject or not own or PLACEMENT[key] or table.find(own, key)
				if not (isOwn and listener.expects(instance, key)) then
					restless[pair], isSurprise, wasPossible =
						restless[pair] or (holder ~= subject and not isInRig), true, true
					listener.changed(instance, key, before)
				end
			end
			local arrivals: { [Instance]: Instance }, arrived: { Instance } = {}, {}
			local left: { [Instance]: boolean } = {}
			for _, instance in watched do
				local old, new = olds[instance], Snapshot.take(instance)
				for _, key in Snapshot.changed(old.values, new.values) do
					report(instance, instance, key, Snapshot.value(old.values, key))
				end
				for _, child in Snapshot.without(old.children, new.children) do
					left[child] = true
					if child ~= subject then
						restless[pair], isSurprise =
							restless[pair] or (instance ~= subject and not isInRig), true
						listener.reordered(instance, old.children)
						listener.changed(child, "Parent", instance)
						local held = olds[child]
						if
							listener.cares(child)
							and not (child.Parent or held or bare[child] or hasChildren(child))
						then
							listener.lost(
								`Studio removed {child.Name} from {Target.describe(instance)}. Its contents are not recorded.`
							)
						end
					end
				end
				for _, child in Snapshot.without(new.children, old.children) do
					arrivals[child] = instance
					table.insert(arrived, child)
				end
			end
			for _, child in arrived do
				if child ~= subject and not left[child] then
					report(arrivals[child], child, "Parent", nil)
				end
			end

			observer.surprises += if isSurprise then 1 else 0
			if restless[pair] == nil then
				-- A write that changed nothing shows little. One among many children costs much.
				local weight = (if hasChanged or not olds[subject] then 1 else 1 / 16)
					+ #children // Order.LONG ^ 2
				local kind = if hasChildren(subject) then "branches" else "leaves"
				(tally :: any)[kind] += weight
				tally.due = SAMPLE
			elseif tally.hasSkipped and wasPossible then
				listener.lost(
					`Studio changed other things along with {pair}, and those are recorded for only some instances.`
				)
			end
			if restless[pair] ~= nil then
				tally.due, tally.hasSkipped = 0, nil
			end
		end
	end

	return observer
end

return Observer
