--!strict
-- What the controller sends to the installed plugin on each connection. It runs the controller's
-- chunks, passes on those for a playtest, and shows the panel. The messages are listed in docs/internals/formats.md.

local Frames = require("./frames")
local Panel = require("./panel")
local Relay = require("./relay")
local Worker = require("./worker")

-- Ticks, not seconds: while Studio is frozen it is not the controller that is silent.
local TICK, MOST_SILENT_TICKS = 5, 12

local http = game:GetService("HttpService")

local function start(link: any, version: string, playCode: string): any
	local kept, frames = link.kept, Frames.new(link.socket, link.sign)
	local open, silentTicks = true, 0
	kept.id = kept.id or string.lower(string.sub(http:GenerateGUID(false), 1, 8))

	local function sendBatch(batch: string)
		if not pcall(frames.send, batch) then
			link.close()
		end
	end
	local worker = Worker.start(link, "edit", sendBatch)
	local function sendPlace()
		worker.send("place", `{kept.id} {string.format("%d", game.PlaceId)} {game.Name}`)
	end
	sendPlace()

	local relay = Relay.start(playCode, worker.send)
	local panel = Panel.connect(link.plugin, kept, version, function(act)
		worker.send("press", act)
	end)
	-- Modes and locks go by these two.
	local listeners = {
		game:GetPropertyChangedSignal("Name"):Connect(sendPlace),
		game:GetPropertyChangedSignal("PlaceId"):Connect(sendPlace),
	}

	local function serve(kind: string, number: string, text: string)
		if kind == "to" then
			relay.pass(number, text)
		elseif kind == "view" then
			task.spawn(panel.show :: any, http:JSONDecode(text))
		elseif kind == "ping" then
			sendPlace()
		end
	end

	local function receive(frame: string)
		silentTicks = 0
		worker.receive(frames.receive(frame) or "", serve)
	end

	local function closing(unloading: boolean)
		if unloading then
			worker.send("bye", "")
		end
		open = false
		worker.stop()
		relay.stop()
		for _, listener in listeners do
			listener:Disconnect()
		end
		panel.show(nil)
	end

	task.spawn(function()
		while open and silentTicks < MOST_SILENT_TICKS do
			silentTicks += 1
			task.wait(TICK)
		end
		link.close()
	end)
	return { receive = receive, closing = closing }
end

return start
