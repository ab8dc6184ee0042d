--!strict
-- The queries about a playtest. What one of them throws is why it stopped.

local Paths = require("../paths")
local Rules = require("../rules")
local State = require("../state")
local Studio = require("../studio")
local Text = require("../text")

local Status = {}

local MOST_ERRORS = 10
local LONGEST_ERROR = 400
local LARGEST_PUSH = 16 * 1024 * 1024

local function fail(message: string): never
	error(message, 0)
end

local function hasLeftEditing(): boolean
	local known, editing = pcall(function()
		return Studio.service("StudioTestService").EditModeActive
	end)
	return known and editing == false
end

function Status.state(state: State.State): { running: boolean, mode: string?, problem: string? }
	local test: State.Playtest = state.playtest or { mode = "", running = false }
	-- EditModeActive stays true in a multiplayer test.
	return {
		running = test.running or hasLeftEditing(),
		mode = if test.running then test.mode else nil,
		problem = test.problem,
	}
end

function Status.hello(): { players: number, player: string?, mark: string, has_id: boolean }
	local players = game:GetService("Players")
	local own = if Studio.dataModel() == "client" then players.LocalPlayer else nil
	return {
		players = #players:GetPlayers(),
		player = own and own.Name,
		mark = State.mark(),
		has_id = game.PlaceId ~= 0 or game.GameId ~= 0,
	}
end

function Status.errors(): { errors: { string } }
	local errors, seen = {}, {}
	for _, entry in game:GetService("LogService"):GetLogHistory() do
		local text = Text.cut(entry.message, LONGEST_ERROR)
		if
			entry.messageType == Enum.MessageType.MessageError
			and not seen[text]
			and #errors < MOST_ERRORS
		then
			seen[text] = true
			table.insert(errors, text)
		end
	end
	return { errors = errors }
end

local function pushable(path: string): Instance
	local found = Paths.resolve("native", path)
	local instance, name = found.instance, found.rest[1]
	if Rules.isInternal(instance) then
		fail(Rules.INTERNAL)
	elseif found.several then
		fail(`{instance:GetFullName()} has {found.several} children named "{name}". Add #1, #2 and so on.`)
	elseif name then
		fail(`{instance:GetFullName()} has no child named "{name}" in the place.`)
	elseif instance == game or instance.Parent == game or instance:IsA("Terrain") then
		fail(`{instance:GetFullName()} cannot be copied. Push its children instead.`)
	elseif not instance.Archivable then
		fail(`{instance:GetFullName()} is not Archivable, so it cannot be copied.`)
	end
	return instance
end

function Status.pack(paths: { string }): { model: string, parents: { { string } } }
	local roots, parents = {}, {}
	for position, path in paths do
		local root, names = pushable(path), {}
		for _, other in roots do
			if other == root or other:IsAncestorOf(root) or root:IsAncestorOf(other) then
				fail(`{path} overlaps another of the paths. Name only the outer one.`)
			end
		end
		local parent = root.Parent :: Instance
		while parent ~= game do
			table.insert(names, 1, parent.Name)
			parent = parent.Parent :: Instance
		end
		roots[position], parents[position] = root, names
	end
	-- In one file, so that references among them hold.
	local model = Studio.service("SerializationService"):SerializeInstancesAsync(roots)
	if buffer.len(model) > LARGEST_PUSH then
		fail(
			`That is {buffer.len(model)} bytes, and the limit for a push is 16 MiB. Restart the playtest instead.`
		)
	end
	return { model = Text.toBase64(model), parents = parents }
end

return Status
