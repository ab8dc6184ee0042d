--!strict
-- The facts about a playtest that placeguard relies on, physics among them. The chunk's data names a step.
-- A step returns a line for each fact: the fact, a tab, and how Studio differs, if it does.

local step: string, home: any = ...

local MARK = "placeguard's self-test is running"
-- Far above the game, on a floor of its own.
local GROUND = Vector3.new(0, 2000, 0)

local tests, players = game:GetService("StudioTestService"), game:GetService("Players")
local lines = {}

local function same(found: any, expected: any)
	if found ~= expected then
		error(`expected {expected}, found {found}`, 0)
	end
end

local function fact(name: string, check: () -> ())
	local held, problem = pcall(check)
	table.insert(lines, `{name}\t{if held then "" else (string.gsub(`{problem} `, "%c", " "))}\n`)
end

local function await(otherwise: string, frames: number, get: () -> any): any
	for _ = 1, frames do
		local value = get()
		if value then
			return value
		end
		task.wait()
	end
	error(otherwise, 0)
end

local function scriptFacts()
	fact("Code that comes as a ModuleScript has a plugin's rights", function()
		same(game:GetService("RunService"):IsEdit(), false)
	end)
	fact("The server gets the test's arguments", function()
		same(tests:GetTestArgs(), MARK)
	end)
	fact("A script that is disabled loses its connections, and starts afresh with its new text", function()
		local probe = Instance.new("Script")
		probe.Source = "game:GetService('RunService').Heartbeat:Connect(function() script.Name = 'Old' end)"
		probe.Parent = game:GetService("ServerScriptService")
		await("it never ran", 120, function()
			return probe.Name == "Old"
		end)
		probe.Disabled = true
		probe.Source = "script.Name = 'New' script:SetAttribute('Ran', true)"
		probe.Disabled = false
		await("it did not run again", 120, function()
			return probe:GetAttribute("Ran")
		end)
		task.wait()
		task.wait()
		same(probe.Name, "New")
	end)
end

local function worldFacts()
	-- With streaming on, the client would otherwise get the floor only once its character is falling.
	local stage: any = Instance.new("Model")
	stage.ModelStreamingMode, stage.Parent = Enum.ModelStreamingMode.Persistent, workspace
	local function part(offset: Vector3, size: Vector3): any
		local made = Instance.new("Part")
		made.Anchored, made.Size, made.Position = true, size, GROUND + offset
		made.Parent = stage
		return made
	end
	part(Vector3.new(0, -1, 0), Vector3.new(100, 2, 100))
	fact("A loose part falls, and comes to rest on the ground", function()
		local probe = part(Vector3.new(-30, 4, -30), Vector3.one * 2)
		probe.Anchored = false
		await("it did not land", 240, function()
			return math.abs(probe.Position.Y - GROUND.Y - 1) < 0.2
				and probe.AssemblyLinearVelocity.Magnitude < 1
		end)
	end)
	fact("A path leads around a wall", function()
		part(Vector3.new(0, 10, 25), Vector3.new(2, 20, 20))
		local path = game:GetService("PathfindingService"):CreatePath()
		await("no waypoint is beside the wall", 120, function()
			path:ComputeAsync(GROUND + Vector3.new(-10, 2, 25), GROUND + Vector3.new(10, 2, 25))
			for _, waypoint in path:GetWaypoints() do
				if math.abs(waypoint.Position.Z - 25) > 9 then
					return true
				end
			end
			return false
		end)
	end)
	fact("A character walks where the server sends it, and touches what is on the way", function()
		local player = await("no player has joined", 1200, function()
			return players:GetPlayers()[1]
		end)
		if not (players.CharacterAutoLoads or player.Character) then
			player:LoadCharacter()
		end
		local humanoid = await("the player has no character", 1200, function()
			local character = player.Character
			return character and character.Parent and character:FindFirstChildOfClass("Humanoid")
		end)
		local coin, touched, reached = part(Vector3.new(6, 3, 0), Vector3.one), false, nil
		coin.CanCollide = false
		coin.Touched:Connect(function(limb)
			touched = touched or limb.Parent == humanoid.Parent
		end)
		humanoid.Parent:PivotTo(CFrame.new(GROUND + Vector3.new(0, 4, 0)))
		task.wait(0.3)
		humanoid.MoveToFinished:Once(function(arrived)
			reached = arrived
		end)
		humanoid:MoveTo(GROUND + Vector3.new(10, 3, 0))
		await("the walk never ended", 3000, function()
			return reached ~= nil
		end)
		same(`reached {reached}, touched {touched}`, "reached true, touched true")
	end)
end

local function clientFacts()
	local service = game:GetService("UserInputService")
	local function virtual(): any
		return service:CreateVirtualInput() or error("CreateVirtualInput gave nil", 0)
	end
	fact("The server's output shows in a solo client, whose player has an id that is not negative", function()
		same(players.LocalPlayer.UserId >= 0, true)
		await("the line is not there", 120, function()
			for _, entry in game:GetService("LogService"):GetLogHistory() do
				if entry.message == MARK then
					return true
				end
			end
			return false
		end)
	end)
	fact("A virtual key reaches UserInputService", function()
		local input = virtual()
		input:SendKey(true, Enum.KeyCode.K)
		local came = pcall(await, "", 120, function()
			return service:IsKeyDown(Enum.KeyCode.K)
		end)
		input:SendKey(false, Enum.KeyCode.K)
		same(came, true)
	end)
	fact("A virtual click at AbsolutePosition and the GUI inset hits a button", function()
		local input, screen, hit = virtual(), Instance.new("ScreenGui"), false
		local button = Instance.new("TextButton", screen)
		button.Position, button.Size = UDim2.new(0.5, 0, 0.5, 0), UDim2.new(0, 20, 0, 20)
		button.Activated:Connect(function()
			hit = true
		end)
		screen.DisplayOrder, screen.Parent = 1e9, players.LocalPlayer.PlayerGui
		task.wait()
		local at = button.AbsolutePosition
			+ button.AbsoluteSize / 2
			+ game:GetService("GuiService"):GetGuiInset()
		for _, down in { true, false } do
			input:SendMouseButton(at, Enum.UserInputType.MouseButton1, down)
			task.wait()
		end
		await("it missed, or the window is minimised", 120, function()
			return hit
		end)
	end)
end

if step == "start" then
	local test = {}
	home.kept.selfTest = test
	task.spawn(function()
		test.ending = table.pack(pcall(tests.ExecutePlayModeAsync, tests, MARK))
	end)
	task.wait()
	task.wait()
	if test.ending and not test.ending[1] then
		error(test.ending[2], 0)
	end
elseif step == "server" then
	scriptFacts()
	worldFacts()
	print(MARK)
elseif step == "client" then
	clientFacts()
elseif step == "stop" then
	-- As `playtest stop` does.
	tests:EndTest({ stoppedBy = "placeguard" })
else
	fact("EndTest stops the playtest", function()
		await("it is still running: press Stop", 1800, function()
			return home.kept.selfTest.ending
		end)
	end)
end
return table.concat(lines)
