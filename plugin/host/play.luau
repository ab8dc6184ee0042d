--!strict
-- What the edit copy sends to each copy of the plugin in a playtest, on every connection to the controller.
-- `relay.luau` is the other end. The marks of their messages are listed in docs/internals/formats.md.

local Pieces = require("./pieces")
local Worker = require("./worker")

-- In seconds. A client's plugins can load before its player has joined.
local PLAYER_TIME = 10

local function wantedName(link: any): string
	if link.kept.home then
		return link.kept.home.dataModel
	elseif game:GetService("RunService"):IsServer() then
		return "server"
	end
	local players, givenUp = game:GetService("Players"), os.clock() + PLAYER_TIME
	while not players.LocalPlayer and os.clock() < givenUp do
		task.wait()
	end
	-- In a multiplayer test, Player2 has the id -2.
	local id = if players.LocalPlayer then (players.LocalPlayer :: any).UserId else 0
	return `client-{math.max(1, -id)}`
end

local function start(link: any): any
	local worker: Worker.Worker?

	local function closing()
		if worker then
			worker.stop()
		end
	end

	local function receive(mark: string, text: string)
		if mark == "." and worker then
			worker.receive(text, function() end)
		elseif mark == "?" then
			task.spawn(function()
				Pieces.post(link.connection, "?", text .. wantedName(link))
			end)
		elseif mark == "=" then
			worker = Worker.start(link, text, function(batch)
				Pieces.post(link.connection, ".", batch)
			end)
		elseif mark == "x" then
			closing()
		end
	end

	return { receive = receive, closing = closing }
end

return start
