--!strict
-- Compares each kind of change three ways, and makes on the view those that fit.

local Digest = require("../digest")
local Field = require("../field")
local Receipt = require("../receipt")
local Target = require("../target")
local Text = require("../text")
local Value = require("../value")
local View = require("../view")
local Later = require("./later")
local Plan = require("./plan")

local Changes = {}

type Item = Plan.Item
type Step = Plan.Step

function Changes.create(step: Step, item: Item)
	if item.instance then
		item.home = step.found[item.change.subtree.parent]
		View.write(step.view, item.instance, "Parent", item.home)
	end
end

function Changes.moveAll(step: Step)
	local plan, view = step.plan, step.view
	local former: { [Item]: Instance } = {}
	for _, item in step.items.move do
		if Plan.lacksTarget(plan, item) then
			continue
		end
		local now, to = View.read(view, item.instance, "Parent"), step.found[item.change.to]
		-- One that has only changed its position is left to `Arrange`.
		if now == to and to == step.found[item.change.from] then
			item.home = to
			View.write(view, item.instance, "Parent", to)
		elseif now == to then
			item.fit.kind = "already"
		elseif not to then
			Plan.conflict(plan, item, ` {plan.words.move} is gone or cannot be identified`)
		elseif
			now == step.found[item.change.from] or Plan.conflict(plan, item, " has been moved since", true)
		then
			former[item], item.home = now, to
			View.write(view, item.instance, "Parent", to)
		end
	end
	-- Only now: one move can need another, as when a parent and a child have changed places.
	local stranded = {}
	for _, item in step.items.move do
		if former[item] and not View.inPlace(view, item.instance) then
			table.insert(stranded, item)
		end
	end
	for _, item in stranded do
		Plan.conflict(plan, item, ` {plan.words.move} is gone, or is now inside it`)
		View.write(view, item.instance, "Parent", former[item])
		item.home = nil
	end
end

-- A reference to something outside the place is as good as one to nothing: that is what a saved file holds.
local function isDangling(view: View.View, key: string, raw: any): boolean
	return if typeof(raw) == "Instance" then not View.inPlace(view, raw) else raw == Field.nothing(key)
end

function Changes.relink(step: Step, item: Item)
	for _, link in if item.instance then item.change.subtree.links or {} else {} do
		local holder, to = step.found[link.holder], step.found[link.to]
		if holder and to then
			local now = View.read(step.view, holder, link.name)
			-- Studio may leave out of a copy an attribute that points outside it.
			local isLost = now == nil and not holder:IsDescendantOf(game)
			-- Otherwise someone has pointed it elsewhere since, or has removed the attribute.
			if now ~= to and (isLost or isDangling(step.view, link.name, now)) then
				View.write(step.view, holder, link.name, to)
			end
		elseif (holder or link.holder.index > 0) and (to or link.to.index > 0) then
			local name = Target.show(link.holder) .. Field.describe(link.name)
			table.insert(
				step.plan.remainder,
				`{name} does not point at {Target.show(link.to)}: one of them was not found.`
			)
		end
	end
end

local function decode(step: Step, value: Value.Value): (boolean, any)
	local known = step.decoded[value] or { pcall(Value.decode, value) }
	step.decoded[value] = known
	return known[1], known[2]
end

local function holds(step: Step, key: string, value: Value.Value, now: any, roughly: boolean): boolean
	if value.to then
		local meant = step.found[value.to]
		local left = if meant then isDangling(step.view, key, meant) else value.to.index == 0
		return (meant ~= nil and now == meant) or (roughly and left and isDangling(step.view, key, now))
	elseif not roughly then
		return Value.spells(value, now)
	elseif typeof(now) == "Instance" then
		return Value.spells(value, Field.nothing(key)) and isDangling(step.view, key, now)
	end
	local made, raw = decode(step, value)
	return made and Value.alike(raw, now)
end

function Changes.set(step: Step, item: Item)
	local plan, change = step.plan, item.change
	if Plan.lacksTarget(plan, item) then
		return
	end
	local key = step.decoded[change.field] or Field.decode(change.field)
	step.decoded[change.field] = key
	local readable, now = pcall(View.read, step.view, item.instance, key)
	if not readable then
		Plan.conflict(plan, item, `{Field.describe(key)} cannot be read: {Text.reason(now)}`)
		return
	end
	local exact = holds(step, key, change.before, now, false)
	if not exact and holds(step, key, change.after, now, false) then
		item.fit.kind = "already"
		return
	end
	local fits = exact or holds(step, key, change.before, now, true)
	-- A person moves the camera whenever they look around, and that must not hold up an undo.
	local isViewpoint = (key == "CFrame" or key == "Focus") and item.instance == workspace.CurrentCamera
	if not fits and (isViewpoint or holds(step, key, change.after, now, true)) then
		item.fit.kind = "already"
		return
	end

	local made, wanted
	if change.after.to then
		wanted = step.found[change.after.to]
		made = wanted ~= nil or change.after.to.index == 0
		if made and not wanted then
			wanted = Field.nothing(key)
		end
	else
		made, wanted = decode(step, change.after)
	end
	if not made then
		Plan.conflict(
			plan,
			item,
			`{Field.describe(key)} {plan.words.set}: {wanted or "what it pointed at cannot be found"}`
		)
		return
	elseif not fits then
		item.fit.now = Receipt.encode(key, now, plan.locate)
	end
	if fits or Plan.conflict(plan, item, `{Field.describe(key)} has been changed since`, true) then
		View.write(step.view, item.instance, key, wanted)
	end
end

function Changes.removeAll(step: Step)
	local plan, reader, leaving = step.plan, Digest.reader(step.view), {}
	for _, item in step.items.remove do
		if item.missing == "gone" then
			item.fit.kind = "already"
			if not item.instance and not plan.words.redone then
				local name = Target.show(item.change.target)
				table.insert(
					plan.remainder,
					`{name} was not found. If it was moved, and not deleted, it is still in the place.`
				)
			end
		elseif not Plan.lacksTarget(plan, item) then
			local why = Later.work(plan, item, reader)
			if not why or Plan.conflict(plan, item, why, true) then
				table.insert(leaving, item.instance)
			end
		end
	end
	for _, instance in leaving do
		View.write(step.view, instance, "Parent", nil)
	end
end

return Changes
