--!strict
-- Decides whether what a record created is to be made again. Nothing must ever be made twice.

local Digest = require("../digest")
local Pack = require("../pack")
local Reach = require("../reach")
local Plan = require("../restore/plan")
local Studio = require("../studio")
local Resolver = require("../resolver")
local Target = require("../target")
local View = require("../view")
local Wire = require("../wire")

local Stage = {}

export type Course = {
	-- Whether the save is known to be older than the step. If not, a person may have had the
	-- instance, and have renamed or moved it before they saved.
	sure: boolean,
	-- What bears the name of something that was not made, and is not to be taken for it.
	strangers: { [Instance]: boolean },
	-- What the place had already when a step came to make it.
	present: { [Instance]: boolean },
	-- The items that Studio kept no copy for.
	uncopied: { [Plan.Item]: boolean },
	-- By name, all of the place as it is. Few plans need it.
	everything: { [string]: { Instance } }?,
}

local BY_ID = "If that is a different instance, redo this record by its id"

function Stage.course(sure: boolean): Course
	return { sure = sure, strangers = {}, present = {}, uncopied = {} }
end

local function resembles(reader: Digest.Reader, instance: Instance, change: any): boolean
	local subtree = change.subtree
	return instance.ClassName == change.target.class
		and (
			Digest.subtree(reader, instance) == subtree.digest
			or (subtree.count > 1 and Pack.members(subtree, instance) ~= nil)
		)
end

-- Finds a sibling that is the same but for its name, where there is one more of its class than there was.
local function renamedFinder(
	reader: Digest.Reader
): (parent: Instance, subtree: any, copy: Instance) -> Instance?
	local kinOf = Resolver.kin(reader.view)
	local byMark = Resolver.searcher(function(sibling)
		return if sibling.Parent then Digest.mark(reader, sibling) else ""
	end, {})
	return function(parent, subtree, copy)
		local kin = kinOf(parent, copy.ClassName)
		local before = subtree.kin or #kin
		local position = if #kin > before then byMark(kin, Digest.mark(reader, copy), before) else 0
		return if position > before then kin[position] else nil
	end
end

-- The one instance of the place that has its name, if that is just like it. A name that the engine
-- gave, or that others had already, says nothing.
local function moved(course: Course, reader: Digest.Reader, parent: Instance, change: any): Instance?
	local target = change.target
	if change.subtree.common or target.name == target.class then
		return nil
	elseif not course.everything then
		local byName = {}
		for _, instance in Studio.descendants(game) do
			pcall(function()
				byName[instance.Name] = byName[instance.Name] or {}
				table.insert(byName[instance.Name], instance)
			end)
		end
		course.everything = byName
	end
	local bearers = (course.everything :: any)[target.name] or {}
	local only = #bearers == 1 and bearers[1]
	local isElsewhere = only and View.inPlace(reader.view, only) and only.Parent ~= parent
	return if isElsewhere and resembles(reader, only, change) then only else nil
end

-- An undo that brought something back is recorded as making it. If an earlier step has just taken that
-- very instance out, it returns as itself.
local function revived(plan: Plan.Plan, reader: Digest.Reader, change: any): Instance?
	local original = plan.bound[change.target.handle]
	if not original or View.read(plan.view, original, "Parent") ~= nil then
		return nil
	end
	for _, member in Reach.members(original) do
		local writes: any = plan.view.byInstance[member] or {}
		if
			plan.view.arrivals[member]
			or plan.view.arranged[member]
			or (member ~= original and writes.Parent)
		then
			return nil
		end
	end
	local isSame = Digest.subtree(reader, original) == change.subtree.digest
	return if isSame and Pack.members(change.subtree, original) then original else nil
end

local function screened(course: Course, view: View.View, resolve: Resolver.Resolve): Resolver.Resolve
	return function(target, passing)
		local instance, why = resolve(target, passing)
		local above: Instance? = if next(course.strangers) and View.inPlace(view, instance)
			then instance
			else nil
		while above do
			if course.strangers[above] then
				return nil, "unsure"
			end
			above = View.read(view, above, "Parent")
		end
		return instance, why
	end
end

-- A `Plan.Stage` for steps from `Steps.forwards`.
function Stage.of(course: Course): Plan.Stage
	return function(step, unscreened)
		local plan, view = step.plan, step.view
		local resolve = screened(course, view, unscreened)
		local reader, named = Digest.reader(view), Target.namesakes(view)
		local making: { [{ Instance }]: number }, taken: { [Instance]: boolean } = {}, {}
		local parents: { [Plan.Item]: Instance }, lists: { [Plan.Item]: { Instance } } = {}, {}
		local empty: { [Instance]: { [string]: { Instance } } } = {}
		for _, item in step.items.create do
			local parent = item.change.subtree.parent and resolve(item.change.subtree.parent)
			if parent and View.inPlace(view, parent) then
				local name = item.change.target.name
				empty[parent] = empty[parent] or {}
				empty[parent][name] = empty[parent][name] or named(parent, name)
				parents[item], lists[item] = parent, empty[parent][name]
				making[lists[item]] = (making[lists[item]] or 0) + 1
			end
		end

		local spent: { [{ Instance }]: number } = {}
		local renamed = renamedFinder(reader)
		local byContent = Resolver.searcher(function(sibling)
			return (Digest.subtree(reader, sibling))
		end, taken)
		local byShape = Resolver.searcher(function(sibling)
			return Pack.shape(Reach.members(sibling))
		end, taken)

		-- Where there was none of its name before, it is enough that one `resembles` it.
		local function lookalike(siblings: { Instance }, subtree: any): Instance?
			local shaped = if subtree.namesakes == 0 and subtree.count > 1
				then byShape(siblings, subtree.shape, 0)
				else 0
			local found = siblings[math.max(shaped, byContent(siblings, subtree.digest, shaped))]
			if found then
				taken[found], spent[siblings] = true, (spent[siblings] or 0) + 1
			end
			return found
		end

		-- Why it may be in the place already, in another form.
		local function whyNot(item: Plan.Item, copy: Instance?): string?
			local change, parent, siblings = item.change, parents[item], lists[item]
			local before = change.subtree.namesakes
			local maker = change.subtree.remade or (#siblings > before and change.subtree.repeats)
			if (#siblings - before) * 2 >= making[siblings] and before == 0 then
				for _, sibling in siblings do
					course.strangers[sibling] = not taken[sibling] or nil
				end
				return " is not made again: an instance with the same name is there, and may be this one with later edits"
			elseif maker then
				for position = before + 1, #siblings do
					course.strangers[siblings[position]] = not taken[siblings[position]] or nil
				end
				return ` is not made again: record {maker} already made an identical one. {BY_ID}`
			elseif course.sure or not copy then
				return nil
			elseif (#siblings - before) * 2 >= making[siblings] then
				return ` is not made again: there are more instances with its name than before. {BY_ID}`
			end
			local other = renamed(parent, change.subtree, copy) or moved(course, reader, parent, change)
			return other
				and ` is not made again: it may have been renamed or moved to {Target.describe(other)}, which is identical. {BY_ID}`
		end

		local function decide(item: Plan.Item)
			local change, siblings = item.change, lists[item]
			local subtree, target: Wire.Target = change.subtree, change.target
			if not siblings then
				Plan.conflict(
					plan,
					item,
					" cannot be made, because its parent is gone or cannot be identified"
				)
				return
			end
			local hasMore = #siblings - (spent[siblings] or 0) > subtree.namesakes
			local present = hasMore and lookalike(siblings, subtree)
			if present then
				item.fit.kind = "already"
				course.present[present] = present:IsDescendantOf(game) or nil
				Plan.bind(plan, item, present)
				return
			end
			local original = revived(plan, reader, change)
			local copy = original or plan.copies[subtree]
			local why = whyNot(item, not original and copy or nil)
			if why then
				Plan.conflict(plan, item, why)
			elseif not copy or copy.ClassName ~= target.class or not Pack.members(subtree, copy) then
				course.uncopied[item] = true
				Plan.conflict(
					plan,
					item,
					" cannot be made again, because its record has no copy that Studio can load"
				)
			else
				item.instance, step.found[subtree.parent] = copy, parents[item]
				Plan.bind(plan, item, copy)
				if Digest.subtree(reader, copy) ~= subtree.digest then
					local name = Target.show(target)
					table.insert(
						plan.remainder,
						`{name} is made again, but without some content that Studio does not copy.`
					)
				end
			end
		end
		for _, item in step.items.create do
			decide(item)
		end
		for _, item in if next(course.present) then step.items.remove else {} do
			local instance = resolve(item.change.target)
			item.remade = instance ~= nil and course.present[instance]
		end
		return resolve
	end
end

return Stage
