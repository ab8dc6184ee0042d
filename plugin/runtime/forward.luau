--!strict
-- What a redo needs besides a record's changes, which describe the place as the call left it: where their
-- targets were before, and copies of what was created. See `model::Receipt::forward`.

local Classes = require("./classes")
local Digest = require("./digest")
local Log = require("./log")
local Order = require("./order")
local Pace = require("./pace")
local Pack = require("./pack")
local Reach = require("./reach")
local Spots = require("./spots")
local State = require("./state")
local Studio = require("./studio")
local Target = require("./target")
local Text = require("./text")
local View = require("./view")
local Wire = require("./wire")

local Forward = {}

-- In bytes of a model file.
local LARGEST = 4 * 1024 * 1024
-- Each search for a name reads the whole place.
local MOST_SOUGHT = 3

-- Of a created subtree, without what was moved into it.
export type Copy = {
	handle: string,
	-- How many children of its name, and of its class, the parent had before.
	namesakes: number,
	kin: number,
	links: { Pack.Link },
	handles: { { position: number, handle: string } },
	-- Where it is in `data`. Studio may have made none.
	slot: number?,
	shape: string?,
	-- Whether it takes the place of an instance that a bridge's tool rewrote.
	replaces: boolean?,
}

export type Forward = {
	-- Each has the handle of a target in the changes. A target that is not listed had the path that it has there.
	earlier: { Wire.Target },
	copies: { Copy },
	data: string?,
	-- Whether the place may have held the like of what the call made, as when it cloned something.
	common: boolean?,
}

export type Net = {
	created: { Instance },
	removed: { Instance },
	homes: { [Instance]: Instance },
	moves: { Log.Entry },
	sets: { Log.Entry },
	was: (Instance?) -> boolean,
}

local function rewound(net: Net, orders: Order.Orders, pace: Pace.Step): View.View
	local view = View.new()
	for _, root in net.created do
		View.write(view, root, "Parent", nil)
	end
	for _, entries in { net.sets, net.moves } do
		for _, entry in entries do
			View.write(view, entry.instance, entry.key, entry.before)
			pace()
		end
	end
	for _, root in net.removed do
		View.write(view, root, "Parent", net.homes[root])
	end
	for parent, children in orders do
		View.arrange(view, parent, children)
	end
	return view
end

local function hasSpot(target: Wire.Target): boolean
	return string.sub(target.mark or "", 1, 1) == "@"
end

local function changesSpot(fields: any): boolean
	return (fields.CFrame or fields.Size or fields.Color or fields.Archivable) ~= nil
end

-- Whether a path depends on a mark. With `butSpots`, those do not count.
local function isMarked(target: Wire.Target?, butSpots: boolean): boolean
	return target ~= nil
		and ((target.count > 1 and not (butSpots and hasSpot(target))) or isMarked(target.parent, butSpots))
end

-- Whether a change of values alone may have changed a mark that its path depends on. `keys` are all that were set.
local function isRemarked(
	log: Log.Log,
	keys: { [string]: boolean },
	instance: Instance,
	target: Wire.Target
): boolean
	local keepsSpot = hasSpot(target)
		and not changesSpot(log.byInstance[instance] or {})
		and instance:IsA("BasePart")
	return isMarked(if keepsSpot then target.parent else target, not changesSpot(keys))
end

-- The members of a created subtree that are new and would be saved, and an instance that holds just those.
local function ownPart(root: Instance, was: (Instance?) -> boolean): ({ Instance }, Instance?)
	local own, left, older, position = {}, {} :: { [any]: string }, {}, 0
	for _, member in Reach.members(root) do
		if left[member.Parent] == "unsaved" or not member.Archivable then
			left[member] = "unsaved"
			continue
		end
		position += 1
		if left[member.Parent] then
			left[member] = "older"
		elseif was(member) then
			left[member] = "older"
			table.insert(older, position)
		else
			table.insert(own, member)
		end
	end
	if not next(left) then
		return own, root
	end
	local made, clone = pcall(function()
		local copy: any = root:Clone()
		local members = Reach.members(copy)
		for _, at in older do
			members[at].Parent = nil
		end
		return copy
	end)
	return own, if made then clone else nil
end

-- It can miss one that comes later in the same service, since only the engine's own search is quick enough.
local function sharesName(root: Instance): boolean
	for _, service in if root.Name == root.ClassName then {} else Studio.roots() do
		local searched, found = pcall(game.FindFirstChild, service, root.Name, true)
		if searched and found and found ~= root then
			return true
		end
	end
	return false
end

-- Yields if something was created. Call it once every target of the record has been named.
-- `pointers` are the references that led into each created subtree while it was outside the place.
function Forward.of(
	state: State.State,
	log: Log.Log,
	net: Net,
	locator: Target.Locator,
	pointers: { [Instance]: { Pack.Link } },
	orders: Order.Orders,
	pace: Pace.Step
): Forward?
	local locate, owns, models = locator.locate, {}, {}
	local forward: Forward = { earlier = {}, copies = {}, common = log.cloned or log.loaded }
	for number, root in net.created do
		local own, model = ownPart(root, net.was)
		local copy: any, inside = { handle = locate(root).handle, links = pointers[root] or {} }, {}
		for _, member in own do
			inside[member] = true
		end
		Classes.eachReference(own, function(holder, name, other)
			if not inside[other] and other:IsDescendantOf(game) then
				table.insert(copy.links, { holder = locate(holder), name = name, to = locate(other) })
			end
		end)
		if model then
			table.insert(models, model :: Instance)
			copy.slot, copy.shape = #models, Pack.shape(Reach.members(model :: Instance))
		end
		forward.copies[number], owns[number] = copy, own
		forward.common = forward.common or (number <= MOST_SOUGHT and sharesName(root)) or nil
	end

	local keys: { [string]: boolean } = {}
	for _, entry in net.sets do
		keys[entry.key] = true
	end
	local reshaped = #net.created + #net.removed + #net.moves > 0 or keys.Name
	local before: Target.Locator?
	local function earlier(): Target.Locator
		if not before then
			local read = table.clone(locator.read)
			read.crowds = if keys.CFrame or keys.Archivable then Spots.crowds() else read.crowds
			local made = Target.locator(
				state,
				nil,
				rewound(net, orders, pace),
				if reshaped or next(orders) then nil else read
			)
			Digest.inherit(made.reader, locator.reader)
			before = made
		end
		return before :: any
	end
	for _, instance in locator.named do
		if net.was(instance) and (reshaped or isRemarked(log, keys, instance, locate(instance))) then
			table.insert(forward.earlier, earlier().locate(instance))
		end
		pace()
	end
	local kin: { [Instance]: { [string]: number } } = {}
	for number, root in net.created do
		local copy, parent = forward.copies[number], root.Parent :: Instance
		if not kin[parent] then
			kin[parent] = {}
			for _, child in if parent == game then {} else View.children(earlier().reader.view, parent) do
				kin[parent][child.ClassName] = (kin[parent][child.ClassName] or 0) + 1
			end
		end
		copy.namesakes = #earlier().namesakes(parent, Text.clean(root.Name))
		copy.kin, copy.handles = kin[parent][root.ClassName] or 0, Pack.handles(state, owns[number])
	end
	if #models > 0 then
		-- Without a copy the record is still whole for an undo, and a redo says what it lacks.
		pcall(function()
			local file = Studio.service("SerializationService"):SerializeInstancesAsync(models)
			forward.data = if buffer.len(file) <= LARGEST then Text.toBase64(file) else nil
		end)
	end
	return if before then forward else nil
end

return Forward
