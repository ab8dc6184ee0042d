--!strict
-- Finds the instances that a record names. See `model::Target`.

local Digest = require("./digest")
local State = require("./state")
local Studio = require("./studio")
local Target = require("./target")
local View = require("./view")
local Wire = require("./wire")

local Resolver = {}

type Target = Wire.Target

-- A mark is spelled `digest~references!2/3`: the second of three twins. It has references if a sibling of its name
-- may have the same digest. A bare "!" is for one with no twin, and with no "!" that is not known. A "-"
-- before it says that a saved place leaves the instance out.
type Mark = {
	digest: string,
	isSpot: boolean,
	references: string?,
	alone: boolean,
	ordinal: number?,
	twins: number?,
}

local function readMark(target: Target): Mark
	local digest, separator, references, rest = string.match(target.mark or "", "^-?([^~!]*)(~?)([^!]*)(.*)$")
	local ordinal, twins = string.match(rest :: string, "(%d+)/(%d+)")
	return {
		digest = digest :: string,
		isSpot = string.sub(digest :: string, 1, 1) == "@",
		references = if separator ~= "" then references else nil,
		alone = rest == "!",
		ordinal = tonumber(ordinal or ""),
		twins = tonumber(twins or ""),
	}
end

-- The instance, or nil and why: "gone" if its parent has nothing of that name, "unsaved" if no
-- file would have kept it, else "unsure".
-- With `passing`, finding it gives its handle no meaning.
export type Resolve = (Target, passing: boolean?) -> (Instance?, string?)

export type Options = {
	-- Handles that the view gives a new meaning. What is found by path is added.
	bound: { [string]: Instance },
	-- For targets named a moment ago in this session, whose marks the call in between has changed.
	byPosition: boolean?,
	-- Whether nothing points into any of these twins, so that it is no matter which is which.
	unreferenced: (({ Instance }) -> boolean)?,
}

-- Gives those of a list that have a digest. It reads each list once.
local function grouper(
	reader: Digest.Reader,
	digestOf: (Digest.Reader, Instance) -> string
): ({ Instance }, string) -> { Instance }
	local byList: { [{ Instance }]: { [string]: { Instance } } } = {}
	return function(list, digest)
		if not byList[list] then
			local groups = {}
			for _, instance in list do
				local own = digestOf(reader, instance)
				groups[own] = groups[own] or {}
				table.insert(groups[own], instance)
			end
			byList[list] = groups
		end
		return byList[list][digest] or {}
	end
end

-- Those of a list that have one digest, last first, and how many of them are known to be taken.
type Group = { positions: { number }, passed: number }

-- Gives the position of the last of a list that has a digest and is not `taken`, or 0. It reads each list
-- once, from the end, and only as far as it must. It may overlook the first `skipped`.
function Resolver.searcher(
	digestOf: (Instance) -> string,
	taken: { [Instance]: boolean }
): (list: { Instance }, digest: string?, skipped: number) -> number
	local searches: { [{ Instance }]: { unread: number, groups: { [string]: Group } } } = {}
	return function(list, digest, skipped)
		local search = searches[list] or { unread = #list, groups = {} }
		searches[list] = search
		while true do
			local group: Group? = search.groups[digest :: string]
			local position = group and group.positions[group.passed + 1]
			if group and position then
				if not taken[list[position]] then
					return position
				end
				group.passed += 1
			elseif search.unread > skipped then
				local own = digestOf(list[search.unread])
				search.groups[own] = search.groups[own] or { positions = {}, passed = 0 }
				table.insert(search.groups[own].positions, search.unread)
				search.unread -= 1
			else
				return 0
			end
		end
	end
end

-- Gives the children of a parent that are of a class. It reads each parent once for each class.
function Resolver.kin(view: View.View): (Instance, string) -> { Instance }
	local byParent: { [Instance]: { [string]: { Instance } } } = {}
	return function(parent, class)
		byParent[parent] = byParent[parent] or {}
		if not byParent[parent][class] then
			byParent[parent][class] = {}
			for _, child in View.children(view, parent) do
				if child.ClassName == class then
					table.insert(byParent[parent][class], child)
				end
			end
		end
		return byParent[parent][class]
	end
end

-- For the view as it is now. An instance found by its handle may have left the place.
function Resolver.new(state: State.State, view: View.View, options: Options): Resolve
	local reader, named = Digest.reader(view), Target.namesakes(view)
	local identical: { [{ Instance }]: boolean } = {}
	local found: { [Target]: Instance } = { [Wire.GAME] = game }

	local byMark, bySpot = grouper(reader, Digest.mark), grouper(reader, Digest.spot)
	local byReferences = grouper(reader, Digest.references)
	local function bearers(list: { Instance }, mark: Mark): { Instance }
		return (if mark.isSpot then bySpot else byMark)(list, mark.digest)
	end
	local owners: { [Instance]: string } = {}
	for handle, instance in options.bound do
		owners[instance] = handle
	end

	-- Within one session, two handles never mean one instance.
	local function isAnother(instance: Instance, target: Target): boolean
		local own = owners[instance] or State.knownHandle(state, instance)
		return own ~= nil
			and target.handle ~= nil
			and own ~= target.handle
			and string.match(own, "^[^:]*") == string.match(target.handle, "^[^:]*")
	end

	local function areIdentical(twins: { Instance }): boolean
		if identical[twins] == nil then
			local first = Digest.subtree(reader, twins[1])
			identical[twins] = true
			for _, twin in twins do
				identical[twins] = identical[twins] and Digest.subtree(reader, twin) == first
			end
		end
		return identical[twins]
	end

	local kin = Resolver.kin(view)

	-- Whether something of another name beside it looks as the target did, and so may be it, renamed.
	local function seemsRenamed(target: Target, parent: Instance): boolean
		return target.mark ~= nil and #bearers(kin(parent, target.class), readMark(target)) > 0
	end

	-- Order decides only between instances that nothing else tells apart.
	local function chooseTwin(
		mark: Mark,
		twins: { Instance },
		atPosition: Instance?,
		fits: boolean
	): Instance?
		if not atPosition or #twins == 0 or not areIdentical(twins) then
			return nil
		elseif #twins ~= mark.twins then
			return if fits then atPosition else nil
		end
		local twin, unreferenced = twins[mark.ordinal :: number], options.unreferenced
		return if twin == atPosition or (unreferenced and unreferenced(twins)) then twin else nil
	end

	local function choose(target: Target, parent: Instance, siblings: { Instance }): Instance?
		local atPosition = if #siblings == target.count then siblings[target.index] else nil
		if atPosition and (options.byPosition or (target.count == 1 and not target.mark)) then
			return atPosition
		end
		local mark = readMark(target)
		local fits = atPosition ~= nil
			and (if mark.isSpot then Digest.spot else Digest.mark)(reader, atPosition) == mark.digest
		if atPosition and target.count == 1 then
			-- Later work on it changes its mark too, so that alone is no reason for doubt.
			return if fits or not seemsRenamed(target, parent) then atPosition else nil
		end
		local matches, alone = bearers(siblings, mark), mark.alone
		if mark.references and #byReferences(matches, mark.references) > 0 then
			matches = byReferences(matches, mark.references)
			fits = fits and Digest.references(reader, atPosition :: Instance) == mark.references
		elseif mark.references then
			-- What it points at has changed since.
			alone = false
		end
		if #matches == 1 then
			-- If it had a twin, this may be the twin of one that is gone, or that has been changed.
			local hadNone = alone or (target.count > Target.FEW and #siblings >= target.count)
			return if hadNone or fits then matches[1] else nil
		end
		local twin = chooseTwin(mark, matches, atPosition, fits)
		return if twin and not isAnother(twin, target) then twin else nil
	end

	local function byHandle(handle: string?): Instance?
		local function meaning(own: string?): Instance?
			return own and (options.bound[own] or State.instanceOf(state, own)) :: any
		end
		local live = meaning(handle)
		-- A record from before a reopening may have given it a second handle. Only the first passes to its copy.
		return live and (meaning(State.get(state.handles, live)) or live)
	end

	local function byPath(target: Target): (Instance?, string?)
		local known = found[target] or (target.isAnchor and byHandle(target.handle))
		if known then
			return known, nil
		elseif target.index == 0 then
			return nil, "gone"
		end
		local parent, why = byPath(target.parent :: Target)
		if not parent then
			return nil, if why == "unsaved" then why else "unsure"
		end
		local instance = if parent == game then Studio.service(target.class) else nil
		local siblings = if instance then {} else named(parent, target.name)
		instance = instance or choose(target, parent, siblings)
		if not instance or instance.ClassName ~= target.class then
			if string.sub(target.mark or "", 1, 1) == "-" and #siblings < target.count then
				return nil, "unsaved"
			end
			return nil, if #siblings == 0 and not seemsRenamed(target, parent) then "gone" else "unsure"
		end
		found[target] = instance
		return instance, nil
	end

	return function(target, passing)
		local handle = target.handle
		local live = byHandle(handle)
		if live then
			return live, nil
		end
		local instance, why = byPath(target)
		if instance and handle and not passing then
			options.bound[handle], owners[instance] = instance, handle
		end
		return instance, why
	end
end

return Resolver
