--!strict
-- The actions of the `input` tool and of `ctx.input`. This file is guarded code, as `tools/library` is.

local BUTTONS: { [string]: string } =
	{ left = "MouseButton1", right = "MouseButton2", middle = "MouseButton3" }

-- What people call a key whose KeyCode has another name.
local KEY_NAMES: { [string]: string } = {
	["0"] = "zero",
	["1"] = "one",
	["2"] = "two",
	["3"] = "three",
	["4"] = "four",
	["5"] = "five",
	["6"] = "six",
	["7"] = "seven",
	["8"] = "eight",
	["9"] = "nine",
	[" "] = "space",
	enter = "return",
	shift = "leftshift",
	ctrl = "leftcontrol",
	alt = "leftalt",
}

local function fail(message: string): never
	error(message, 0)
end

local function given(text: any): boolean
	return type(text) == "string" and text ~= ""
end

local function keyCode(key: any): EnumItem
	if typeof(key) == "EnumItem" then
		return key
	end
	local name = string.lower(if given(key) then key else fail("it needs `key`"))
	for _, item in Enum.KeyCode:GetEnumItems() do
		if string.lower(item.Name) == (KEY_NAMES[name] or name) then
			return item
		end
	end
	return fail(`"{key}" is not a KeyCode. Use a name such as W, Space or LeftShift`)
end

local function vectorOf(action: any, otherwise: string): Vector2
	return if type(action.x) == "number" and type(action.y) == "number"
		then Vector2.new(action.x, action.y)
		else fail(`it needs \`x\` and \`y\`{otherwise}`)
end

local function isHidden(layer: any): boolean
	return not (
		if layer:IsA("GuiObject")
			then layer.Visible
			elseif layer:IsA("LayerCollector") then layer.Enabled
			else true
	)
end

local function centreOf(target: any): Vector2
	if target:IsA("PVInstance") then
		local point, inView = workspace.CurrentCamera:WorldToScreenPoint(target:GetPivot().Position)
		return if inView then Vector2.new(point.X, point.Y) else fail(`{target:GetFullName()} is out of view`)
	elseif not target:IsA("GuiObject") then
		fail(`{target:GetFullName()} is a {target.ClassName}, which has no position on the screen`)
	elseif not target:FindFirstAncestorOfClass("PlayerGui") then
		fail(`{target:GetFullName()} is not in the player's PlayerGui`)
	end
	local layer: any = target
	while not layer:IsA("PlayerGui") do
		if isHidden(layer) then
			fail(`{layer:GetFullName()} is hidden`)
		end
		layer = layer.Parent
	end
	local corner, size = target.AbsolutePosition, target.AbsoluteSize
	return Vector2.new(corner.X + size.X / 2, corner.Y + size.Y / 2)
end

return function(S: any, device: any): (actions: any) -> number
	-- It is looked for when its turn comes: an earlier action may open it.
	local function aim(action: any): () -> Vector2
		local path = action.path
		if typeof(path) ~= "Instance" and not given(path) then
			local at = vectorOf(action, ", or `path`")
			return function()
				return at
			end
		end
		return function()
			local player = game:GetService("Players").LocalPlayer
			local gui = type(path) == "string" and player and player:FindFirstChildOfClass("PlayerGui")
			local own = gui
				and S.find(
					(string.gsub(path, "^%a+Gui%.", { ["PlayerGui."] = "", ["StarterGui."] = "" })),
					gui
				)
			return centreOf(own or S.get(path))
		end
	end

	local function stroke(action: any, send: (down: boolean) -> ())
		if action.down ~= false then
			send(true)
			task.wait(action.seconds)
		end
		if action.down ~= true then
			send(false)
		end
	end

	-- Each checks an action, and gives the function that performs it.
	local plans: { [string]: (action: any) -> () -> () } = {}

	function plans.key(action)
		local key = keyCode(action.key)
		return function()
			stroke(action, function(down)
				device.key(key, down)
			end)
		end
	end

	function plans.click(action)
		local name = BUTTONS[action.button or "left"] or fail("`button` must be left, right or middle")
		local locate = aim(action)
		return function()
			local at = locate()
			-- A button takes a click only once the mouse is over it.
			device.move(at)
			task.wait()
			stroke(action, function(down)
				device.button(Enum.UserInputType[name], at, down)
			end)
		end
	end

	function plans.move(action)
		local locate = aim(action)
		return function()
			device.move(locate())
		end
	end

	function plans.look(action)
		local by = vectorOf(action, "")
		return function()
			device.look(by)
		end
	end

	function plans.text(action)
		local text = if given(action.text) then action.text else fail("it needs `text`")
		return function()
			device.text(text)
		end
	end

	function plans.wait(action)
		local seconds = action.seconds or fail("it needs `seconds`")
		return function()
			task.wait(seconds)
		end
	end

	local function plan(action: any): () -> ()
		local planner = type(action) == "table" and plans[action.type]
		return (planner or fail("its `type` must be key, click, move, look, text or wait"))(action)
	end

	return function(actions)
		local planned = {}
		for position, action in ipairs(actions) do
			local fits, perform: any = pcall(plan, action)
			planned[position] = if fits
				then perform
				else fail(`action {position}: {perform}. Nothing was sent.`)
		end
		for position, perform in planned do
			local sent, problem = pcall(perform)
			if not sent then
				fail(`action {position}: {problem}. The actions before it were sent.`)
			end
			-- The game's handlers run before the next action, and before the reply.
			task.wait()
		end
		return #planned
	end
end
