--!strict
-- Makes ordinary changes of the pieces of a subtree, by taking the record's copy of it apart.
-- `src/features/undo/pieces.rs` says which pieces.

local Classes = require("../classes")
local Digest = require("../digest")
local Field = require("../field")
local Pack = require("../pack")
local Reach = require("../reach")
local State = require("../state")
local Target = require("../target")
local Text = require("../text")
local View = require("../view")
local Wire = require("../wire")

local Pieces = {}

type Named = { position: number, handle: string }

-- The subtree as its record has it, and where it is now.
export type Whole = Pack.Subtree & {
	root: Wire.Target,
	-- The handles of the members that are in the place.
	known: { Named },
	-- A letter for each member: whether it is taken back, stays in the place, or is absent from it.
	roles: string,
}

type Copy = {
	whole: Whole,
	members: { Instance },
	roles: { [any]: string },
	-- The change of the piece that each taken member is in.
	pieces: { [any]: any },
	-- For a member that is in the place.
	locate: (Instance) -> Wire.Target,
}

-- Names members as a record would, had it found just those that are in the place.
local function locator(
	whole: Whole,
	members: { Instance },
	isThere: (Instance) -> boolean
): (Instance) -> Wire.Target
	local view, handles = View.new(), {} :: { [Instance]: string }
	View.write(view, members[1], "Parent", game)
	for _, member in members do
		if not isThere(member) then
			View.write(view, member, "Parent", nil)
		end
	end
	for _, own in whole.known do
		handles[members[own.position]] = own.handle
	end
	local inCopy, targets = Target.locator(State.open(nil, ""), nil, view).locate, {}
	local function locate(member: Instance): Wire.Target
		if not targets[member] then
			local isRoot = member == members[1]
			local target = table.clone(if isRoot then whole.root else inCopy(member))
			target.handle = handles[member] or (if isRoot then target.handle else nil)
			target.parent = if isRoot then target.parent else locate(member.Parent :: Instance)
			target.isAnchor = true
			targets[member] = target
		end
		return targets[member]
	end
	return locate
end

-- The pieces are in the place, and are to go.
local function describeCreated(copy: Copy, changes: { any })
	for _, change in changes do
		local subtree, whole = change.subtree, copy.whole
		local isRoot = subtree.original == copy.members[1]
		change.target, subtree.exits = copy.locate(subtree.original), table.clone(whole.exits or {})
		if not subtree.astray then
			subtree.parent = if isRoot then whole.parent else change.target.parent
		end
		subtree.order = if isRoot then whole.order else nil
	end
	Classes.eachReference(copy.members, function(holder, name, other)
		local piece = copy.pieces[holder]
		if piece and copy.pieces[other] ~= piece and copy.roles[other] ~= "a" then
			table.insert(piece.subtree.exits, { name = name, to = copy.locate(other) })
		end
	end)
end

-- The pieces are to come back.
local function describeRemoved(state: State.State, copy: Copy, changes: { any }): { [Instance]: string }
	local whole, handles, byHandle = copy.whole, {} :: { [Instance]: string }, {}
	for _, own in whole.handles or {} do
		handles[copy.members[own.position]], byHandle[own.handle] = own.handle, copy.members[own.position]
	end
	local function name(member: Instance): Wire.Target
		if not copy.pieces[member] then
			return copy.locate(member)
		end
		handles[member] = handles[member] or State.mint(state)
		local parent = if member == copy.members[1] then whole.parent else name(member.Parent :: Instance)
		local own, class = Text.clean(member.Name), member.ClassName
		return {
			parent = parent,
			name = own,
			class = class,
			index = 0,
			count = 0,
			handle = handles[member],
			isTarget = true,
		}
	end

	local positions: { [Instance]: number } = {}

	local function count(parent: Instance)
		local position = 0

		for _, child in parent:GetChildren() do
			position += if copy.roles[child] == "a" then 0 else 1
			positions[child] = position
		end
	end
	for _, change in changes do
		local subtree, root = change.subtree, change.subtree.original
		change.target, subtree.links = name(root), {}
		if subtree.astray then
			continue
		end
		subtree.parent, subtree.order = change.target.parent, whole.order
		if root ~= copy.members[1] then
			if not positions[root] then
				count(root.Parent)
			end
			subtree.order = { was = positions[root] }
		end
	end

	for _, link in whole.links or {} do
		local holder, to = byHandle[link.holder.handle or ""], byHandle[link.to.handle or ""]
		local piece = copy.pieces[holder or game] or copy.pieces[to or game]
		if piece then
			table.insert(piece.subtree.links, link)
		end
	end
	Classes.eachReference(copy.members, function(holder, key, other)
		local from, to = copy.pieces[holder], copy.pieces[other]
		if from and not to then
			Field.write(holder, key, Field.nothing(key))
		end
		if (from == nil) ~= (to == nil) and copy.roles[holder] ~= "a" and copy.roles[other] ~= "a" then
			table.insert((from or to).subtree.links, { holder = name(holder), name = key, to = name(other) })
		end
	end)
	return handles
end

local function cut(state: State.State, whole: Whole, root: Instance, changes: { any })
	local members, isCreated = Reach.members(root), changes[1].kind == "remove"
	assert(
		#members == whole.count and Digest.subtree(Digest.reader(View.new()), root) == whole.digest,
		"no exact copy"
	)
	local roles, pieces = {} :: { [any]: string }, {} :: { [any]: any }
	for _, change in changes do
		local member = members[change.subtree.piece.position]
		local isSame = member.ClassName == change.target.class
			and Text.clean(member.Name) == change.subtree.piece.name
		assert(isSame, "another order")
		pieces[member], change.subtree.original = change, member
	end
	for position, member in members do
		roles[member] = string.sub(whole.roles, position, position)
		pieces[member] = pieces[member]
			or (if roles[member] == "t" then pieces[member.Parent or game] else nil)
	end
	local locate = locator(whole, members, function(member)
		return roles[member] == "s" or (isCreated and roles[member] == "t")
	end)
	local copy: Copy = { whole = whole, members = members, roles = roles, pieces = pieces, locate = locate }
	local handles: { [Instance]: string } = {}
	if isCreated then
		describeCreated(copy, changes)
	else
		handles = describeRemoved(state, copy, changes)
	end

	for _, member in members do
		if member.Parent and pieces[member] ~= pieces[member.Parent] then
			member.Parent = nil
		end
	end
	local reader = Digest.reader(View.new())
	for _, change in changes do
		local subtree, own = change.subtree, Reach.members(change.subtree.original)
		subtree.digest, subtree.count = Digest.subtree(reader, subtree.original)
		subtree.shape, subtree.handles = Pack.shape(own), {}
		for position, member in own do
			if handles[member] then
				table.insert(subtree.handles, { position = position, handle = handles[member] })
			end
		end
	end
end

-- `copies` has the copy of each whole subtree of the step, and gets those of the pieces that come back.
-- A piece that cannot be had is left with no digest.
function Pieces.fillIn(state: State.State, step: { any }, copies: { [any]: Instance })
	local groups: { { any } } = {}
	for _, change in step do
		if change.subtree and change.subtree.whole then
			table.insert(groups, { change })
		elseif change.subtree and change.subtree.piece then
			table.insert(groups[#groups], change)
		end
	end
	for _, changes in groups do
		local whole = changes[1].subtree.whole
		local isCut = copies[whole] and pcall(cut, state, whole, copies[whole], changes)
		for _, change in changes do
			if not isCut then
				change.subtree.digest = nil
			elseif change.kind == "create" then
				copies[change.subtree] = change.subtree.original
			end
		end
	end
end

return Pieces
