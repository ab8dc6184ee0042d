--!strict
-- Finds the later work that would be lost with an instance that a step removes.

local Digest = require("../digest")
local Field = require("../field")
local Pointers = require("../pointers")
local Resolver = require("../resolver")
local Target = require("../target")
local Value = require("../value")
local View = require("../view")
local Plan = require("./plan")

local Later = {}

local MOST_NAMED = 20

type Item = Plan.Item
type Plan = Plan.Plan
type Step = Plan.Step

-- By a reference's name, what a record's exits point at, and "unsure" if one of those cannot be found.
type Meant = { [string]: { [any]: boolean } }

-- It resolves each list once, since all the pieces of a subtree share one.
local function exitReader(resolve: Resolver.Resolve): (exits: any) -> Meant
	local byList: { [any]: Meant } = {}
	return function(exits)
		if exits and not byList[exits] then
			local meant: Meant = {}
			for _, exit in exits do
				meant[exit.name] = meant[exit.name] or {}
				meant[exit.name][resolve(exit.to) or "unsure"] = true
			end
			byList[exits] = meant
		end
		return byList[exits] or {}
	end
end

local function isMeant(meant: Meant, exit: Digest.Exit): boolean
	local ends: any = meant[exit.name] or {}
	return ends[exit.to] or ends.unsure
end

-- Whether something created has since been moved, pointed at something else, or given a new pivot.
local function isBuiltOn(
	step: Step,
	item: Item,
	resolve: Resolver.Resolve,
	meantBy: (exits: any) -> Meant,
	reader: Digest.Reader,
	moved: any
): boolean
	local view, subtree = step.view, item.change.subtree
	local parent = subtree.parent and resolve(subtree.parent)
	if parent and parent ~= View.read(view, item.instance, "Parent") then
		return true
	elseif subtree.pivot and #view.writes == 0 then
		-- Only of the place itself: a pivot that was never set follows the parts, which a view does not do.
		if not Value.alike(Value.decode(subtree.pivot), Field.read(item.instance, "WorldPivot")) then
			return true
		end
	end
	local shared, own = meantBy(subtree.sharedExits), meantBy(subtree.exits)
	local _, _, exits = Digest.subtree(reader, item.instance, function(child)
		return moved[child] == true
	end)
	for _, exit in exits do
		if not (isMeant(own, exit) or isMeant(shared, exit)) then
			return true
		end
	end
	return false
end

-- Finds the references that others have since pointed at what is to be removed.
local function findUsers(step: Step, moved: { [any]: boolean })
	local roots, own = {}, {} :: { [Instance]: { [string]: boolean } }
	for _, item in step.items.remove do
		-- An older record does not say how many there were before.
		if not item.missing and item.change.subtree.pointers then
			table.insert(roots, item.instance)
		end
	end
	for _, item in step.items.set do
		if item.instance and item.change.before.to then
			own[item.instance] = own[item.instance] or {}
			own[item.instance][Field.decode(item.change.field)] = true
		end
	end
	local found = Pointers.into(step.plan.pointers, step.view, roots, moved)
	for _, item in step.items.remove do
		local others, excused = {}, {} :: { [string]: number }
		-- An undo of some paths has warned of these.
		for _, name in item.change.subtree.excused or {} do
			excused[name] = (excused[name] or 0) + 1
		end
		for _, pointer in found[item.instance] or {} do
			local name = `{pointer.name} {View.read(step.view, pointer.holder, "Name")}`
			if (excused[name] or 0) > 0 then
				excused[name] -= 1
			elseif not (own[pointer.holder] and own[pointer.holder][pointer.name]) then
				table.insert(others, pointer)
			end
		end
		item.users = if #others > (item.change.subtree.pointers or 0) then others else nil
	end
end

-- Notes on each removal what its digest will not show. It must come before the step changes the view.
function Later.note(step: Step, resolve: Resolver.Resolve)
	local reader, meantBy, moved = Digest.reader(step.view), exitReader(resolve), {}
	for _, item in step.items.move do
		moved[item.instance or item] = true
	end
	for _, item in step.items.remove do
		item.built = not item.missing and isBuiltOn(step, item, resolve, meantBy, reader, moved)
	end
	findUsers(step, moved)
end

-- Whether anything of a subtree in the view is in the place now.
local function isPresent(view: View.View, root: Instance): boolean
	local members = { root }
	for _, member in ipairs(members) do
		if member:IsDescendantOf(game) then
			return true
		end
		local children = View.children(view, member)
		table.move(children, 1, #children, #members + 1, members)
	end
	return false
end

local function inUse(users: { Pointers.Pointer }): string
	local names, show = {}, Target.shower()
	for position, user in users do
		names[position] = show(user.holder) .. Field.describe(user.name)
	end
	table.sort(names)
	local listed = table.concat(names, ", ", 1, math.min(#names, MOST_NAMED))
	local more = if #names > MOST_NAMED then ` and {#names - MOST_NAMED} more` else ""
	return ` is in use: {listed}{more} {if #names == 1 then "points" else "point"} at it now`
end

-- Why the instance must stay, if it must.
function Later.work(plan: Plan, item: Item, reader: Digest.Reader): string?
	local subtree = item.change.subtree
	if item.remade then
		return " was made again later, so it is not removed"
	elseif subtree.undone and not isPresent(plan.view, item.instance) then
		-- An undo has removed it before, and only the plan has brought it back.
		return nil
	end
	local use = item.users and inUse(item.users)
	if
		not item.built
		and table.find({ subtree.digest, subtree.saved }, (Digest.subtree(reader, item.instance)))
	then
		return use
	end
	item.fit.later = plan.laterWork and plan.laterWork(plan.view, subtree, item.instance)
	return ` has been changed, or added to, {plan.words.changed}{if use then `, and{use}` else ""}`
end

return Later
