--!strict
-- The keyboard and mouse of one program. VirtualInput itself stays out of guarded code's reach, since it
-- can also be aimed at a plugin's window.

local Call = require("../guard/call")
local Studio = require("../studio")

local Input = {}

-- Positions are as in AbsolutePosition.
export type Device = {
	key: (key: EnumItem, down: boolean) -> (),
	button: (button: EnumItem, at: Vector2, down: boolean) -> (),
	move: (to: Vector2) -> (),
	look: (by: Vector2) -> (),
	text: (text: string) -> (),
}

local function create(): any
	if Studio.dataModel() ~= "client" then
		error("input can only be sent to a client: set dm to client or client:N", 0)
	end
	return game:GetService("UserInputService"):CreateVirtualInput()
		or error("VirtualInput is not available here. Studio may need an update", 0)
end

-- The screen begins above the top bar, and AbsolutePosition below it.
local function onScreen(at: Vector2): Vector2
	local inset = game:GetService("GuiService"):GetGuiInset()
	return Vector2.new(at.X + inset.X, at.Y + inset.Y)
end

function Input.new(call: Call.Call): Device
	local made: any
	local releases: { [EnumItem]: (() -> ())? } = {}

	local function virtual(): any
		Call.check(call)
		made = made or create()
		return made
	end

	local function press(item: EnumItem, down: boolean, send: (any, boolean) -> ())
		send(virtual(), down)
		releases[item] = if down
			then function()
				send(made, false)
			end
			else nil
	end

	table.insert(call.cleanups, function(): string?
		for _, release in releases do
			pcall(release :: any)
		end
		return nil
	end)

	return {
		key = function(key, down)
			press(key, down, function(device, isDown)
				device:SendKey(isDown, key, false)
			end)
		end,
		button = function(button, at, down)
			press(button, down, function(device, isDown)
				device:SendMouseButton(onScreen(at), button, isDown, 0)
			end)
		end,
		move = function(to)
			virtual():SendMousePosition(onScreen(to))
		end,
		look = function(by)
			virtual():SendMouseDelta(by)
		end,
		text = function(text)
			virtual():SendTextInput(text)
		end,
	}
end

return Input
