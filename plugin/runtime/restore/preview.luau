--!strict
-- The `plan` query: what the `apply` mutation would do now. It writes nothing.

local Forward = require("../forward")
local Pack = require("../pack")
local Protocol = require("../protocol")
local Receipt = require("../receipt")
local State = require("../state")
local View = require("../view")
local Effect = require("./effect")
local Restore = require("./steps")
local compare = require("./compare")
local loadCopies = require("./copies")
local markRepeats = require("./repeats")

-- Yields. Loads the copies of what a record created, by the subtrees that its step removes.
local function load(
	step: { Receipt.Change },
	forward: Forward.Forward,
	originals: { [Pack.Subtree]: Instance }
)
	local stored: { any }, byHandle = {}, {} :: { [string]: any }
	for _, copy in forward.copies do
		if copy.slot then
			byHandle[copy.handle] =
				{ file = "forward", slot = copy.slot, data = if #stored == 0 then forward.data else nil }
			table.insert(stored, byHandle[copy.handle])
		end
	end
	local copies = loadCopies(stored)
	for _, change in step do
		if change.kind == "remove" then
			originals[change.subtree :: Pack.Subtree] = copies[byHandle[change.target.handle or ""]]
		end
	end
end

return function(state: State.State, query: Protocol.Plan): Protocol.Planned
	local originals: { [Pack.Subtree]: Instance } = {}
	for number, forward in query.forwards do
		load(query.steps[number], forward, originals)
	end
	local function laterWork(view: View.View, subtree: Pack.Subtree, root: Instance)
		return compare(view, subtree, subtree.original or originals[subtree], root)
	end
	local plan = Restore.plan(state, query.steps, query.force, laterWork)
	local changes: { Receipt.Change }, digest = {}, ""
	if query.effect then
		changes, digest = Effect.of(plan)
	end
	markRepeats(plan.fits)
	return { fits = plan.fits, changes = changes, remainder = plan.remainder, digest = digest }
end
