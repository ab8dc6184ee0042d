--!strict
-- Reads ahead, over several frames, the removed instances that a large undo is to bring back. They are out of
-- everyone's reach, and while Studio still has them all, no copy need be loaded.

local Digest = require("../digest")
local Pace = require("../pace")
local Receipt = require("../receipt")
local State = require("../state")
local View = require("../view")

-- Fewer instances than this are read within the frame.
local MANY = 200

-- Yields. It gives nothing unless each subtree that the step brings back is as its removal left it.
return function(state: State.State, step: { Receipt.Change }): Digest.Reader?
	local roots, count = {}, 0
	for _, change in step do
		local subtree: any = change.subtree
		if subtree then
			local root = change.kind == "create" and State.instanceOf(state, change.target.handle or "")
			local departure = root and not root.Parent and State.get(state.departures, root)
			if not (root and departure and departure == subtree.departure) or subtree.whole then
				return nil
			end
			table.insert(roots, root)
			count += subtree.count
		end
	end
	if count < MANY then
		return nil
	end
	-- Ctrl+Z may put one back meanwhile, where a person can change it.
	local wasReached = false
	local reader = Digest.reader(View.new(), function(amount)
		local hasWaited = Pace.step(amount)
		for _, root in if hasWaited then roots else {} do
			wasReached = wasReached or root.Parent ~= nil
		end
		return hasWaited
	end)
	for _, root in roots do
		Digest.readAhead(reader, root)
		reader.pace()
	end
	return if wasReached then nil else reader
end
