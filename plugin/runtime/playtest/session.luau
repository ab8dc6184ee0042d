--!strict
-- The `playtest` request: the steps of starting, watching and ending a test. None runs an agent's code.
-- `src/studio/runtime/protocol.rs` says what each is for.

local Board = require("./board")
local Paths = require("../paths")
local Rules = require("../rules")
local State = require("../state")
local Studio = require("../studio")
local Text = require("../text")

local MOST_ERRORS = 10
local LONGEST_ERROR = 400
local LARGEST_PUSH = 16 * 1024 * 1024

local steps: { [string]: (request: any, state: any, home: any) -> any } = {}

local function fail(message: string): never
	error(message, 0)
end

local function tests(): any
	return Studio.service("StudioTestService") or fail("This Studio has no StudioTestService.")
end

local function endTest()
	tests():EndTest(nil)
end

local function hasLeftEditing(): boolean
	local known, editing = pcall(function()
		return tests().EditModeActive
	end)
	return known and editing == false
end

function steps.start(request, state)
	local service, test = tests(), { mode = request.mode, running = true, problem = nil :: string? }
	state.playtest = test
	-- Each of these yields until the test has ended.
	task.spawn(function()
		local ran, problem = pcall(function()
			if request.mode == "multiplayer" then
				service:ExecuteMultiplayerTestAsync(request.players, "")
			elseif request.mode == "run" then
				service:ExecuteRunModeAsync("")
			else
				service:ExecutePlayModeAsync("")
			end
		end)
		test.running, test.problem = false, if ran then nil else Text.reason(problem)
	end)
	if test.problem then
		state.playtest = nil
		fail(`Studio did not start the playtest: {test.problem}`)
	end
	return {}
end

function steps.playtest_state(_, state)
	local test = state.playtest or {}
	-- EditModeActive stays true in a multiplayer test.
	return {
		running = test.running or hasLeftEditing(),
		mode = if test.running then test.mode else nil,
		problem = test.problem,
	}
end

function steps.hello()
	local players = game:GetService("Players")
	local own = if Studio.dataModel() == "client" then players.LocalPlayer else nil
	return { players = #players:GetPlayers(), player = own and own.Name }
end

function steps.finish()
	endTest()
	return {}
end

function steps.add_players(request)
	local problem: string?
	task.spawn(function()
		local added, why = pcall(function()
			tests():AddPlayers(request.players)
		end)
		problem = if added then nil else Text.reason(why)
	end)
	return if problem then fail(`Studio added no players: {problem}`) else {}
end

function steps.fuse(request, _, home)
	local board, deadline = Board.open(home), os.clock() + request.seconds
	task.spawn(function()
		if board then
			Board.begin(board, request.program)
			Board.hold(board, request.program, home, function()
				return os.clock() > deadline
			end)
		else
			task.wait(request.seconds)
		end
		pcall(endTest)
	end)
	return {}
end

function steps.errors()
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
	if Rules.isProtected(instance) then
		fail(Rules.PROTECTED)
	elseif found.several then
		fail(`{instance:GetFullName()} has {found.several} children named "{name}". Add #1, #2 and so on.`)
	elseif name then
		fail(`{instance:GetFullName()} has no child named "{name}" in the place.`)
	elseif instance == game or instance.Parent == game or instance:IsA("Terrain") then
		fail(`{instance:GetFullName()} cannot be copied. Push what is in it.`)
	elseif not instance.Archivable then
		fail(`{instance:GetFullName()} is not Archivable, so it cannot be copied.`)
	end
	return instance
end

function steps.pack(request)
	local roots, parents = {}, {}
	for position, path in request.paths do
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
		fail(`That is {buffer.len(model)} bytes, and a push takes 16 MiB. Start the playtest again instead.`)
	end
	return { model = Text.toBase64(model), parents = parents }
end

function steps.visit(request, _, home)
	return Board.visit(Board.open(home) or {}, request)
end

return function(state: State.State, request: any, _fits: any, chunk: any): any
	-- A bridge that is given a DataModel which it lacks may pick another.
	if request.within ~= Studio.dataModel() then
		return {
			stopped = `The request reached the {Studio.dataModel()} DataModel, not the {request.within}.`,
		}
	end
	local done, reply = pcall(steps[request.query or request.mutation], request, state, chunk.host.home)
	return if done then reply else { stopped = Text.reason(reply) }
end
