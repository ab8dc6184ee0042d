--!strict
-- Stand-ins for the physics step, the Device Simulator and the Script Profiler, which the headless
-- Studio lacks. They follow Roblox's reference, and note each call that would change something.

local HttpService = game:GetService("HttpService")
local log: { string } = {}

local function simulator(): any
	local device, orientation = "default", Enum.ScreenOrientation.LandscapeLeft
	return {
		GetDeviceListAsync = function()
			return { "phone_1" }
		end,
		GetDeviceInfoAsync = function(_, id)
			return { DeviceId = id, Name = "Small Phone", Width = 640, Height = 360 }
		end,
		GetDeviceAsync = function()
			return device
		end,
		GetOrientationAsync = function()
			return orientation
		end,
		GetResolutionAsync = function()
			assert(device ~= "default", "no device is active")
			return Vector2.new(640, 360)
		end,
		SetDeviceAsync = function(_, id)
			device = id
			table.insert(log, `SetDeviceAsync {id}`)
		end,
		SetOrientationAsync = function(_, item)
			orientation = item
			table.insert(log, `SetOrientationAsync {item.Name}`)
		end,
	}
end

local function profiler(): any
	local data = Instance.new("BindableEvent")
	local functions = {
		{ Name = "Shop", TotalDuration = 9000 },
		{ Name = "quick", Source = "Workspace.Shop", Line = 2, TotalDuration = 1500 },
		{ Name = "slow", Source = "Workspace.Shop", Line = 9, TotalDuration = 7500 },
		{ Name = "draw", Source = "SomePlugin.Main", Line = 1, TotalDuration = 8000, Flags = 2 },
	}
	local service: any = { OnNewData = data.Event }
	for _, name in { "ServerStart", "ServerStop", "ServerRequestData" } do
		service[name] = function()
			table.insert(log, name)
			if name == "ServerRequestData" then
				task.delay(0, data.Fire, data, nil, HttpService:JSONEncode({ Functions = functions }))
			end
		end
	end
	return service
end

local function yes(): boolean
	return true
end

local function looseOrNew(): number
	local count = #workspace:GetDescendants()
	for _, member in workspace:GetDescendants() do
		count += if member:IsA("BasePart") and not member.Anchored then 1 else 0
	end
	return count
end

return function(skill: any, given: any): string
	local services = {
		StudioDeviceSimulatorService = simulator(),
		ScriptProfilerService = profiler(),
		RunService = { IsRunning = yes, IsServer = yes },
		HttpService = HttpService,
	}
	local world = {
		FallenPartsDestroyHeight = -500,
		StepPhysics = function(_, seconds, parts)
			local loose = 0
			for _, part in parts do
				loose += if part.Anchored then 0 else 1
				part.Position -= Vector3.new(0, given.drop or 2, 0)
			end
			table.insert(log, `StepPhysics {seconds} with {loose} loose`)
		end,
	}
	local helpers = {
		get = function(name)
			return workspace:FindFirstChild(name, true)
		end,
		create = function(class)
			return Instance.new(class, workspace)
		end,
	}
	local provider = {
		GetService = function(_, name)
			return services[name]
		end,
	}
	local before = looseOrNew()
	local done, result = pcall(skill, provider, world, helpers, given)
	return HttpService:JSONEncode({
		[if done then "result" else "error"] = result,
		log = log,
		loose_or_new = looseOrNew() - before,
	})
end
