--!strict
-- The `observe` query: short, paged descriptions of the place.

local Lines = require("./lines")
local Look = require("./look")
local Place = require("./place")
local Protocol = require("../protocol")
local State = require("../state")
local Steps = require("../tools/steps")
local diff = require("./diff")
local nearby = require("./nearby")
local players = require("./players")

type View = { fill: (Look.Look, State.State) -> (), takes: { string } }

local function view(fill: any, ...: string): View
	return { fill = fill, takes = { "what", "from", "limit", "max_bytes", "dm", "studio", ... } }
end

local VIEWS: { [string]: View } = {
	status = view(Place.status),
	tree = view(Place.tree, "path", "depth"),
	props = view(Place.props, "path", "names"),
	find = view(Place.find, "path", "name", "class", "tag"),
	script = view(Lines.script, "path"),
	grep = view(Lines.grep, "path", "text"),
	diff = view(diff, "path", "cursor"),
	logs = view(Lines.logs, "text", "level", "cursor"),
	player = view(players),
	stats = view(Place.stats, "path"),
	selection = view(Place.selection),
	geometry = view(Place.geometry, "path"),
}

local function observe(state: State.State, request: Protocol.Observe): { [string]: unknown }
	local chosen = VIEWS[request.arguments.what or ""] or Look.stop("There is no such view.")
	local arguments: any, ignored = {}, {}
	for name, value in request.arguments :: any do
		-- Some clients fill in every argument.
		if value == "" or (type(value) == "table" and #value == 0) then
			continue
		elseif table.find(chosen.takes, name) then
			arguments[name] = value
		else
			table.insert(ignored, name)
		end
	end
	table.sort(ignored)
	local look = Look.new(request.id, Look.resolve(arguments.path or ""), arguments)
	chosen.fill(look, state)
	local seen = look.seen
	seen.rows, seen.next, seen.ignored = Look.finish(look), look.next, if #ignored > 0 then ignored else nil
	return seen
end

return function(state: State.State, request: Protocol.Observe): Protocol.Observed | Protocol.Stopped
	-- Only `Query::Nearby` names a session.
	if request.session then
		return Look.attempt(nearby, state, request.id, request.arguments :: any) :: any
	end
	local done, seen: any = pcall(observe, state, request)
	if not done and type(seen) ~= "table" then
		error(seen, 0)
	end
	return if done then { seen = seen, presses = Steps.take(state) } else seen
end
