--!strict
-- @description Samples the scripts of a running playtest, and lists the functions that take the most time. Run it with dm "server" or "client".
-- @permissions frame_loop
-- @arg seconds  Default 3, at most 6
-- @arg top  How many functions to list. Default 20

local options: { seconds: number?, top: number? } = args

-- As the Script Profiler exports it. Durations are in microseconds, and include what a function calls.
type Function = { Name: string?, Source: string?, Line: number?, TotalDuration: number?, Flags: number? }

local IS_PLUGIN = 2
local PATIENCE = 3

local seconds = options.seconds or 3
assert(type(seconds) == "number" and seconds > 0 and seconds <= 6, "`seconds` must be over 0, and at most 6")
local runService = game:GetService("RunService")
assert(runService:IsRunning(), 'no playtest is running here. Start one, and set dm to "server" or "client"')

local profiler = game:GetService("ScriptProfilerService")
local player = if runService:IsServer() then nil else game:GetService("Players").LocalPlayer

local function command(verb: string)
	if player then
		profiler[`Client{verb}`](profiler, player)
	else
		profiler[`Server{verb}`](profiler)
	end
end

command("Start")
task.wait(seconds)
command("Stop")

local report: string?
local connection = profiler.OnNewData:Connect(function(from: Instance?, json: string)
	report = if from == player then json else report
end)
command("RequestData")
local giveUp = os.clock() + PATIENCE
while not report and os.clock() < giveUp do
	task.wait()
end
connection:Disconnect()
assert(report, "the Script Profiler sent no data")

local functions: { Function } = {}
for _, sampled: Function in game:GetService("HttpService"):JSONDecode(report).Functions or {} do
	-- One with no source is only a label for a script or a task.
	if sampled.Source and not bit32.btest(sampled.Flags or 0, IS_PLUGIN) then
		table.insert(functions, sampled)
	end
end
table.sort(functions, function(a: Function, b: Function)
	return (a.TotalDuration or 0) > (b.TotalDuration or 0)
end)

local rows = {}
for rank = 1, math.min(#functions, options.top or 20) do
	local sampled = functions[rank]
	local ms = (sampled.TotalDuration or 0) / 1000
	rows[rank] = { name = sampled.Name, source = sampled.Source, line = sampled.Line, ms = ms }
end
return { seconds = seconds, total = #functions, functions = rows }
