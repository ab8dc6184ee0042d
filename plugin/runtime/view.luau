--!strict
-- The place as it would be after some changes that have not been made. An empty view is the place.
-- An undo is worked out on a view, so that planning writes nothing and a conflict leaves nothing.

local Field = require("./field")
local Studio = require("./studio")

local View = {}

export type Write = { instance: any, key: string, value: any }

export type View = {
	byInstance: { [Instance]: { [string]: Write } },
	writes: { Write },
	-- The children of a parent when they were last arranged, and what has been given that parent since.
	arranged: { [Instance]: { Instance } },
	arrivals: { [Instance]: { Instance } },
}

-- Deeper than any place: a walk this long is going round a loop of moves.
local DEEPEST = 10000

function View.new(): View
	return { byInstance = {}, writes = {}, arranged = {}, arrivals = {} }
end

function View.read(view: View, instance: any, key: string): any
	local writes = view.byInstance[instance]
	local write = writes and writes[key]
	if write then
		return write.value
	end
	return if key == "Parent" or key == "Name" then instance[key] else Field.read(instance, key)
end

function View.write(view: View, instance: Instance, key: string, value: any)
	local writes = view.byInstance[instance] or {}
	view.byInstance[instance] = writes
	if not writes[key] then
		writes[key] = { instance = instance, key = key }
		table.insert(view.writes, writes[key])
	end
	writes[key].value = value
	if key == "Parent" and value then
		view.arrivals[value] = view.arrivals[value] or {}
		table.insert(view.arrivals[value], instance)
	end
end

function View.children(view: View, parent: Instance): { Instance }
	local actual = view.arranged[parent] or Studio.children(parent)
	if #view.writes == 0 then
		return actual
	end
	local children, listed = {}, {}
	for _, candidates in { actual, view.arrivals[parent] or {} } do
		for _, child in candidates do
			local move: Write? = view.byInstance[child] and view.byInstance[child]["Parent"]
			if not listed[child] and (move == nil or move.value == parent) then
				listed[child] = true
				table.insert(children, child)
			end
		end
	end
	return children
end

function View.arrange(view: View, parent: Instance, children: { Instance })
	view.arranged[parent], view.arrivals[parent] = children, nil
end

function View.inPlace(view: View, instance: Instance?): boolean
	for _ = 1, DEEPEST do
		if instance == nil or instance == game then
			return instance == game
		end
		instance = View.read(view, instance, "Parent")
	end
	return false
end

-- As `inPlace`, for as long as neither the view nor the place changes. It walks up from each parent once.
function View.rooted(view: View): (Instance) -> boolean
	local known: { [Instance]: boolean } = {}
	return function(instance)
		local parent = View.read(view, instance, "Parent")
		if parent and known[parent] == nil then
			known[parent] = View.inPlace(view, parent)
		end
		return if parent then known[parent] else instance == game
	end
end

-- Its attributes and tags, by key.
function View.labels(view: View, instance: Instance): { [string]: any }
	local labels = {}
	for name, value in instance:GetAttributes() do
		labels["@" .. name] = Field.unwrap(value)
	end
	-- Not as a method: CollectionService has another of that name.
	for _, tag in game.GetTags(instance) do
		labels["#" .. tag] = true
	end
	for key, write in view.byInstance[instance] or {} do
		local sigil = string.sub(key, 1, 1)
		if sigil == "@" then
			labels[key] = write.value
		elseif sigil == "#" then
			labels[key] = write.value or nil
		end
	end
	return labels
end

return View
