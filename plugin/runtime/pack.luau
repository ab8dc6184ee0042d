--!strict
-- Copies removed subtrees out of Studio, and brings them back. See `model::Subtree`.

local Classes = require("./classes")
local Digest = require("./digest")
local Pace = require("./pace")
local Reach = require("./reach")
local State = require("./state")
local Studio = require("./studio")
local Target = require("./target")
local Text = require("./text")
local Value = require("./value")
local View = require("./view")
local Wire = require("./wire")

local Pack = {}

-- A reference that crosses the edge of a subtree, in either direction. A copy loses those.
export type Link = { holder: Wire.Target, name: string, to: Wire.Target }

export type Subtree = {
	count: number,
	digest: string,
	parent: Wire.Target?,
	-- A `Positions.Position`.
	order: any,
	-- If it was created: what a digest leaves out, and later work can change.
	exits: { { name: string, to: Wire.Target } }?,
	pivot: Value.Value?,
	-- Its digest in a saved place, if that differs.
	saved: string?,
	-- How many references into it are neither changes of the same record nor later work.
	pointers: number?,
	-- The rest is there only if it was removed.
	-- How many of its name the parent was left with.
	namesakes: number?,
	-- Its position among those before, in a record of release 0.1.0.
	rank: number?,
	-- Which removal this was. An instance can be removed, brought back, changed and removed again.
	departure: string?,
	links: { Link }?,
	-- Its members' handles, by their position in `shape`, so that older records find the copies.
	handles: { { position: number, handle: string } }?,
	-- If it was rewritten in place: the handles that pass to its copy once the new version is gone.
	inherited: { { position: number, handle: string } }?,
	shape: string?,
	unarchivable: { number }?,
	-- One record's subtrees share one model file, since each call to make one may take a frame.
	-- The first of them holds it.
	file: string?,
	slot: number?,
	data: string?,
	-- If it is a piece of a larger one: its part of that one's copy. See `restore/pieces`.
	original: Instance?,
	-- And that one's exits, which count as its own.
	sharedExits: { { name: string, to: Wire.Target } }?,
}

function Pack.shape(members: { Instance }): string
	local parts = {}
	for position, member in members do
		parts[position] = `{member.ClassName} {member.Name} {#member:GetChildren()}`
	end
	return Text.digest(table.concat(parts, "\0"))
end

local function findLinks(roots: { Instance }, subtrees: { Subtree }, locate: (Instance) -> Wire.Target)
	local slots: { [Instance]: number } = {}
	local holders = {}
	for slot, root in roots do
		subtrees[slot].links = {}
		for _, member in Reach.members(root) do
			slots[member] = slot
			table.insert(holders, member)
		end
	end
	for _, instance in Studio.descendants(game) do
		if not slots[instance] then
			table.insert(holders, instance)
		end
	end
	Classes.eachReference(holders, function(holder, name, other)
		if slots[other] ~= slots[holder] then
			local link = { holder = locate(holder), name = name, to = locate(other) }
			-- With both ends, since an undo may bring back only one of them.
			for _, slot in { slots[holder] or 0, slots[other] or 0 } do
				if slot > 0 then
					table.insert(subtrees[slot].links :: any, link)
				end
			end
		end
	end)
end

-- Says where subtrees were, and what joins them to the place, without yielding. `Pack.weigh` completes that.
function Pack.outline(
	roots: { Instance },
	parents: { [Instance]: Instance },
	locator: Target.Locator
): { Subtree }
	local subtrees: { Subtree } = {}
	for slot, root in roots do
		local namesakes = #locator.namesakes(parents[root], Text.clean(root.Name))
		subtrees[slot] = {
			count = 0,
			digest = "",
			parent = locator.locate(parents[root]),
			namesakes = if root.Parent then namesakes - 1 else namesakes,
		}
	end
	if #roots > 0 then
		findLinks(roots, subtrees, locator.locate)
	end
	return subtrees
end

function Pack.weigh(roots: { Instance }, subtrees: { Subtree }, reader: Digest.Reader)
	for slot, root in roots do
		subtrees[slot].digest, subtrees[slot].count = Digest.subtree(reader, root)
	end
end

-- Yields.
function Pack.open(data: string): { Instance }
	return Studio.service("SerializationService"):DeserializeInstancesAsync(Text.fromBase64(data, Pace.step))
end

-- Studio leaves out what is not archivable. That is lifted for a moment, but never in the place.
local function serialize(roots: { Instance }): buffer
	local lifted = {}
	for _, root in roots do
		for _, member in if root.Parent then {} else Reach.members(root) do
			if not member.Archivable then
				member.Archivable = true
				table.insert(lifted, member)
			end
		end
	end
	local done, data = pcall(function()
		return Studio.service("SerializationService"):SerializeInstancesAsync(roots)
	end)
	for _, member in lifted do
		member.Archivable = false
	end
	return if done then data else error(data, 0)
end

local function unarchivable(members: { Instance }): { number }?
	local positions = {}
	for position, member in members do
		if not member.Archivable then
			table.insert(positions, position)
		end
	end
	return if #positions > 0 then positions else nil
end

-- A copy's members in the order of the original's, or nil if it did not come back in the same shape.
function Pack.members(subtree: Subtree, copy: Instance): { Instance }?
	local members = Reach.members(copy)
	if Pack.shape(members) ~= subtree.shape then
		return nil
	end
	return members
end

-- Gives a copy back what was lifted to make it.
function Pack.finishCopy(subtree: Subtree, copy: Instance)
	local members = subtree.unarchivable and Pack.members(subtree, copy)
	for _, position in members and subtree.unarchivable or {} do
		(members :: any)[position].Archivable = false
	end
end

-- Copies slots `first` to `last` into one file, and proves it by loading it.
local function store(roots: { Instance }, subtrees: { Subtree }, first: number, last: number, lose: any)
	local done, problem = pcall(function()
		local data = Text.toBase64(serialize(table.move(roots, first, last, 1, {})), Pace.step)
		local copies = Pack.open(data)
		assert(#copies == last - first + 1, "Studio left it out of the copy")
		local reader, file = Digest.reader(View.new(), Pace.step), Text.digest(data, Pace.step)
		for slot, copy in copies do
			local subtree = subtrees[first + slot - 1]
			subtree.file, subtree.slot, subtree.data = file, slot, if slot == 1 then data else nil
			Pack.finishCopy(subtree, copy)
			local digest, count = Digest.subtree(reader, copy)
			if count ~= subtree.count then
				local missing = Text.count(subtree.count - count, "instance")
				lose(
					first + slot - 1,
					`comes back without {missing} that Studio does not copy, and without its references`
				)
			elseif digest ~= subtree.digest then
				lose(
					first + slot - 1,
					"comes back without some values that Studio does not copy, such as an unsaved draft"
				)
			end
		end
	end :: () -> ...any)
	if done then
		return
	elseif first < last and Studio.can("serialize") then
		-- One subtree that cannot be copied must not cost the others theirs.
		local middle = (first + last) // 2
		store(roots, subtrees, first, middle, lose)
		store(roots, subtrees, middle + 1, last, lose)
	else
		for slot = first, last do
			lose(slot, `cannot be brought back: {Text.reason(problem)}`)
		end
	end
end

-- Those of `members` that a record has named.
function Pack.handles(state: State.State, members: { Instance }): { { position: number, handle: string } }
	local handles = {}
	for position, member in members do
		local handle = State.knownHandle(state, member)
		if handle then
			table.insert(handles, { position = position, handle = handle })
		end
	end
	return handles
end

-- Yields. Call it once every target of the record has been named. `lose` hears what a copy lacks.
function Pack.store(
	state: State.State,
	roots: { Instance },
	subtrees: { Subtree },
	lose: (number, string) -> ()
)
	for slot, root in roots do
		local members = Reach.members(root)
		local subtree: any = subtrees[slot]
		subtree.departure = State.mint(state)
		State.put(state.departures, root, subtree.departure)
		subtree.handles, subtree.shape, subtree.unarchivable =
			Pack.handles(state, members), Pack.shape(members), unarchivable(members)
		if not root.Parent then
			Pace.step(#members)
		end
	end
	if #roots > 0 then
		store(roots, subtrees, 1, #roots, lose)
	end
end

return Pack
