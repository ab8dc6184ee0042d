--!strict
-- Decides, for an undo, whether what was removed is back already, can go back itself, or needs its copy.

local Digest = require("../digest")
local Field = require("../field")
local Pack = require("../pack")
local State = require("../state")
local Resolver = require("../resolver")
local Target = require("../target")
local Value = require("../value")
local View = require("../view")
local Wire = require("../wire")
local Plan = require("./plan")

local Staging = {}

type Item = Plan.Item
type Plan = Plan.Plan
type Step = Plan.Step

local DOUBLED = " may still be there with changes: its parent has more children with that name than expected"

-- Whether it has the pivots and the order of its copy, which a digest does not see.
local function isLaidOutAs(view: View.View, original: Instance, copy: Instance): boolean
	local own, others = View.children(view, original), copy:GetChildren()
	if original:IsA("Model") and copy:IsA("Model") then
		if not Value.alike(View.read(view, original, "WorldPivot"), Field.read(copy, "WorldPivot")) then
			return false
		end
	end
	for position, child in own do
		local other = others[position]
		if
			not (other and other.Name == View.read(view, child, "Name") and isLaidOutAs(view, child, other))
		then
			return false
		end
	end
	return true
end

-- Whether the very instance that was removed can go back. It has what no copy keeps.
local function isIntact(plan: Plan, reader: Digest.Reader, original: any, subtree: Pack.Subtree): boolean
	-- A later removal may have taken it with changes that a digest does not see, such as to a pivot.
	-- One that only this plan would remove may as well stay: records go by its handle.
	local copy = plan.copies[subtree]
	if View.read(plan.view, original, "Parent") ~= nil then
		return false
	elseif copy and original:IsDescendantOf(game) then
		if not isLaidOutAs(plan.view, original, copy) then
			return false
		end
	elseif copy and State.get(plan.state.departures, original) ~= subtree.departure then
		return false
	end
	return Digest.subtree(reader, original) == subtree.digest
end

-- Picks the instance that each removed subtree comes back as, and makes its handles mean that one.
function Staging.removed(step: Step, resolve: Resolver.Resolve): Resolver.Resolve
	local plan, view = step.plan, step.view
	local reader = Digest.reader(view, plan.pace)
	local named = Target.namesakes(view)
	local taken: { [Instance]: boolean }, spent: { [{ Instance }]: number } = {}, {}
	local byContent = Resolver.searcher(function(sibling)
		return (Digest.subtree(reader, sibling))
	end, taken)
	local byClass = Resolver.searcher(function(sibling)
		return sibling.ClassName
	end, taken)

	local function hasMore(siblings: { Instance }, subtree: any): boolean
		return #siblings - (spent[siblings] or 0) > subtree.namesakes
	end

	-- The place was not saved after the removal, or someone has put it back by other means.
	local function lookalike(parent: Instance, target: Wire.Target, subtree: any): Instance?
		local siblings = named(parent, target.name)
		local found = hasMore(siblings, subtree) and siblings[byContent(siblings, subtree.digest, 0)]
		if found then
			taken[found], spent[siblings] = true, (spent[siblings] or 0) + 1
		end
		return found or nil
	end

	-- The same, but someone has changed it since. Asked once each lookalike has been taken.
	local function mayBeBack(parent: Instance, target: Wire.Target, subtree: any): boolean
		local siblings = named(parent, target.name)
		return hasMore(siblings, subtree) and byClass(siblings, target.class, 0) > 0
	end

	local unseen: { Item } = {}
	for _, item in step.items.create do
		local target, subtree = item.change.target, item.change.subtree
		local original = if target.index == 0 then resolve(target) else nil
		local parent, why = nil, nil
		if subtree.parent then
			parent, why = resolve(subtree.parent)
		end
		if (original and View.inPlace(view, original)) or why == "unsaved" then
			item.fit.kind = "already"
		elseif not parent or not View.inPlace(view, parent) then
			Plan.conflict(
				plan,
				item,
				" cannot be restored, because its parent is gone or cannot be identified"
			)
		elseif original and isIntact(plan, reader, original, subtree) then
			item.instance, step.found[subtree.parent] = original, parent
		else
			local present = if original then nil else lookalike(parent, target, subtree)
			local copy = plan.copies[subtree]
			if present then
				item.fit.kind = "already"
				Plan.bind(plan, item, present)
			elseif copy and copy.ClassName == target.class then
				item.instance, step.found[subtree.parent] = copy, parent
				Plan.bind(plan, item, copy)
				if not original then
					table.insert(unseen, item)
				end
			else
				Plan.conflict(
					plan,
					item,
					" cannot be restored, because there is no copy of it that Studio can load"
				)
			end
		end
	end
	for _, item in unseen do
		local target, subtree = item.change.target, item.change.subtree
		if
			mayBeBack(step.found[subtree.parent], target, subtree)
			and not Plan.conflict(plan, item, DOUBLED, true)
		then
			item.instance = nil
		end
	end
	return resolve
end

return Staging
