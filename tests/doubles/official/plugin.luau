--!strict
-- The Studio half of the official bridge's double. The headless Studio gives a plugin of one script
-- what only Roblox's own plugin has, as the argument of its chunk.

type Call = {
	id: number,
	tool: string,
	arguments: any,
	sandbox: boolean,
	july: boolean,
	jobSeconds: number,
	waitSeconds: number,
}
type Host = {
	port: number?,
	load: (code: string, name: string, sandboxed: boolean) -> ((() -> any)?, string?),
}

local host: Host = ...

local LONGEST_RESULT = 100000
-- The least that a JPEG can be: its two end marks.
local JPEG = "/9j/2Q=="
local LEAVES_THE_MACHINE = " http_get open_cloud_invoke save_place search_asset store_image upload_image "
	.. "submit_feedback create_skill edit_skill subagent "

local dataModel: any = game
local History = dataModel:GetService("ChangeHistoryService")
local Http = dataModel:GetService("HttpService")
local Run = dataModel:GetService("RunService")

local tools: { [string]: (arguments: any, call: Call) -> string } = {}

local function fail(message: string): never
	error(message, 0)
end

local function index(parent: any, name: string): any
	return parent[name]
end

-- Split on dots with no escape, and stepped by indexing: `Parent` and `workspace` are names too.
local function segments(path: string): { string }
	local names = string.split(path, ".")
	if names[1] == "game" then
		table.remove(names, 1)
	end
	return names
end

local function step(parent: any, name: string): any
	local ok, found = pcall(index, parent, name)
	return if ok and typeof(found) == "Instance" then found else nil
end

local function resolve(path: string): any
	local found = dataModel
	for _, name in segments(path) do
		found = found and step(found, name)
	end
	return found
end

-- The recording is committed even when the work fails.
local function recorded(name: string, work: () -> string): string
	local recording = History:TryBeginRecording(name)
	local ok, result = pcall(work)
	if recording then
		pcall(History.FinishRecording, History, recording, Enum.FinishRecordingOperation.Commit)
	end
	return if ok then result else fail(result)
end

local function plain(value: any, depth: number): any
	if type(value) ~= "table" then
		return if type(value) == "number" or type(value) == "boolean" then value else tostring(value)
	elseif depth > 20 then
		fail("too deep")
	end
	local copy = {}
	for key, item in value do
		copy[tostring(key)] = plain(item, depth + 1)
	end
	return copy
end

-- Both cuts pass for success.
local function show(value: any): string
	if type(value) == "table" then
		local ok, text = pcall(function(): string
			return Http:JSONEncode(plain(value, 0))
		end)
		return if ok and #text <= LONGEST_RESULT then text else "[Complex Table]"
	end
	local text = tostring(value)
	return if #text > LONGEST_RESULT then string.sub(text, 1, LONGEST_RESULT) .. "... (truncated)" else text
end

local queue: { thread } = {}

local function inTurn(work: () -> string): string
	table.insert(queue, coroutine.running())
	if #queue > 1 then
		coroutine.yield()
	end
	local ok, result = pcall(work)
	table.remove(queue, 1)
	if queue[1] then
		task.defer(queue[1])
	end
	return if ok then result else fail(result)
end

-- In a thread of its own, which alone loses its rights.
local function runCommand(body: () -> any): string
	local caller = coroutine.running()
	task.defer(function()
		task.spawn(caller, pcall(body))
	end)
	local ok, result = coroutine.yield()
	return if ok then show(result) else fail(`Assistant.Tools.ExecuteLuauTool:66: {tostring(result)}`)
end

function tools.execute_luau(arguments: any, call: Call): string
	local body = host.load(arguments.code, "=AssistantCommand", call.sandbox)
	if not body then
		return fail("Failed to parse command code")
	end
	return inTurn(function()
		return recorded("Assistant", function()
			return runCommand(body)
		end)
	end)
end

local function findOrCreate(path: string, className: string): (any, boolean)
	local names, found, created = segments(path), dataModel, false
	for position, name in names do
		local child = step(found, name)
		if not child then
			child, created = (Instance :: any).new(if position == #names then className else "Folder"), true
			child.Name, child.Parent = name, found
		end
		found = child
	end
	return found, created
end

local function applyEdit(source: string, edit: any, number: number): string
	local old: string, new: string = edit.old_string, edit.new_string
	if old == "" and source == "" then
		return new
	elseif old ~= "" and edit.replace_all then
		return table.concat(string.split(source, old), new)
	end
	local first, last = string.find(source, old, 1, true)
	if old == "" or not first or not last then
		return fail(`Edit {number} - old_string '{old}' not found in current content`)
	end
	return string.sub(source, 1, first - 1) .. new .. string.sub(source, last + 1)
end

function tools.multi_edit(arguments: any): string
	return recorded("Assistant edit", function()
		-- What is created here stays, even when an edit then fails.
		local target, created = findOrCreate(arguments.file_path, arguments.className or "Script")
		if not target:IsA("LuaSourceContainer") then
			fail(`{arguments.file_path} is not a script`)
		end
		local editor = dataModel:GetService("ScriptEditorService")
		local source = editor:GetEditorSource(target)
		for number, edit in arguments.edits do
			source = applyEdit(source, edit, number)
		end
		editor:UpdateSourceAsync(target, function()
			return source
		end)
		local verb = if created then "Created" else "Modified"
		return `{verb} {target.Name} ({target.ClassName}) with {#arguments.edits} edits applied`
	end)
end

-- It reads `Source`, and so misses what the editor holds.
function tools.script_read(arguments: any): string
	local target = resolve(arguments.target_file)
	if not target or not target:IsA("LuaSourceContainer") then
		fail(`Script not found at path: {arguments.target_file}`)
	end
	local lines, shown = string.split(target.Source, "\n"), {}
	local range: any = if arguments.should_read_entire_file then {} else arguments
	local first: number, last: number =
		range.start_line_one_indexed or 1, range.end_line_one_indexed_inclusive or #lines
	for number = math.max(first, 1), math.min(last, #lines) do
		table.insert(shown, string.format("%6d→%s", number, lines[number]))
	end
	return table.concat(shown, "\n")
end

local function holds(text: string, part: string): boolean
	return string.find(string.lower(text), string.lower(part), 1, true) ~= nil
end

function tools.script_grep(arguments: any): string
	local found = {}
	for _, target in dataModel:QueryDescendants("LuaSourceContainer") do
		for number, line in string.split(target.Source, "\n") do
			if string.find(line, arguments.query, 1, true) then
				table.insert(found, `Path: {target:GetFullName()} | Line: {number} | {line}`)
			end
		end
	end
	return if #found > 0 then table.concat(found, "\n") else "No matches found"
end

local function row(instance: any): any
	return { name = instance.Name, className = instance.ClassName, fullPath = instance:GetFullName() }
end

function tools.script_search(arguments: any): string
	local rows = {}
	for _, target in dataModel:QueryDescendants("LuaSourceContainer") do
		if holds(target.Name, arguments.keywords) then
			table.insert(rows, row(target))
		end
	end
	return Http:JSONEncode(rows)
end

function tools.search_game_tree(arguments: any): string
	local root = resolve(arguments.path or "game") or fail(`Could not find path: {arguments.path}`)
	local rows, total = {}, 0
	local limit: number = arguments.head_limit or 200
	local function visit(parent: any, levels: number)
		for _, child in if levels > 0 then parent:GetChildren() else {} do
			if
				child:IsA(arguments.instance_type or "Instance")
				and holds(child.Name, arguments.keywords or "")
			then
				total += 1
				rows[total] = if total <= limit then row(child) else nil
			end
			visit(child, levels - 1)
		end
	end
	visit(root, arguments.max_depth or 3)
	local note = if total > limit then `Note: Output limited to {limit} of {total} nodes.\n\n` else ""
	return note .. Http:JSONEncode(rows)
end

-- It ignores case, rounds, and reports a miss as success.
function tools.inspect_instance(arguments: any): string
	local wanted = string.lower(table.concat(segments(arguments.path), "."))
	for _, instance in dataModel:GetDescendants() do
		if string.lower(instance:GetFullName()) ~= wanted then
			continue
		end
		local report = row(instance)
		report.attributes, report.properties = plain(instance:GetAttributes(), 0), {}
		for _, property in dataModel:GetService("ReflectionService"):GetPropertiesOfClass(instance.ClassName) do
			local ok, value = pcall(index, instance, property.Name)
			if ok and property.Serialized and property.Name ~= "Source" then
				report.properties[property.Name] = string.gsub(tostring(value), "(%.%d%d%d)%d+", "%1")
			end
		end
		return Http:JSONEncode(report)
	end
	return `Could not find any instances at path '{arguments.path}'`
end

function tools.get_console_output(): string
	local lines = {}
	for number, entry in dataModel:GetService("LogService"):GetLogHistory() do
		lines[number] = entry.message
	end
	return table.concat(lines, "\n")
end

function tools.screen_capture(arguments: any): string
	local from, to = arguments.camera_position, arguments.look_at_position
	if from and to then
		local frame = CFrame.new(Vector3.new(from[1], from[2], from[3]), Vector3.new(to[1], to[2], to[3]))
		dataModel.Workspace.CurrentCamera.CFrame = frame
	end
	return JPEG
end

local function place(roots: { any }, parent: any, name: string?): any
	local tag, rows = "Assistant:" .. string.lower(Http:GenerateGUID(false)), {}
	for number, root in roots do
		root.Name = name or root.Name
		root:AddTag(tag)
		root.Parent = parent
		rows[number] = row(root)
	end
	return { status = "success", tag = tag, insertedInstances = rows }
end

function tools.insert_asset(arguments: any): string
	local parent = resolve(arguments.parentPath or "Workspace")
		or fail(`Parent not found: {arguments.parentPath}`)
	return recorded("Assistant insert", function()
		local roots = dataModel:GetObjects(`rbxassetid://{arguments.assetId}`)
		return Http:JSONEncode(place(roots, parent, arguments.assetName))
	end)
end

-- Here a search's id is its query, and that is the id of the asset that it finds.
function tools.search_creator_store(arguments: any): string
	return Http:JSONEncode({ searchId = arguments.query })
end

function tools.insert_from_creator_store(arguments: any, call: Call): string
	return tools.insert_asset({ assetId = arguments.searchId, assetName = arguments.assetName }, call)
end

local jobs: { [string]: any } = {}

local function generate(arguments: any, call: Call): string
	local id = string.lower(Http:GenerateGUID(false))
	jobs[id] = { status = "running", jobId = id }
	task.delay(call.jobSeconds, function()
		-- A test may have set a model for Studio to generate, and may hold that back.
		local service = dataModel:GetService("GenerationService")
		local isSet, model = pcall(service.GenerateModelAsync, service)
		if not isSet then
			model = Instance.new("Model")
			local body: any = Instance.new("Part")
			body.Name, body.Anchored, body.Parent = "Body", true, model
		end
		jobs[id] = place({ model }, dataModel.Workspace, arguments.textPrompt or arguments.prompt)
		jobs[id].insertedInstances = nil
	end)
	if call.july and call.tool == "generate_procedural_model" then
		return Http:JSONEncode({ generationId = id })
	end
	return if arguments.async
		then Http:JSONEncode({ jobId = id })
		else tools.wait_job_finished({ jobId = id }, call)
end

tools.generate_mesh, tools.generate_procedural_model = generate, generate

function tools.wait_job_finished(arguments: any, call: Call): string
	local id = arguments.jobId or arguments.generationId
	local left: number = math.min(arguments.timeout or 600, call.waitSeconds)
	while (jobs[id] or fail(`No job with id {id}`)).status == "running" and left > 0 do
		left -= task.wait()
	end
	return Http:JSONEncode(jobs[id])
end

function tools.start_stop_play(arguments: any): string
	local service = dataModel:GetService("StudioTestService")
	if arguments.is_start then
		task.spawn(service.ExecutePlayModeAsync, service, {})
	else
		service:EndTest({ stoppedBy = "Assistant" })
	end
	return ""
end

-- No tool of Roblox's: the hub asks it before it says that a test has stopped.
function tools.await_edit_mode(): string
	while not dataModel:GetService("StudioTestService").EditModeActive do
		task.wait()
	end
	return ""
end

local function perform(call: Call): string
	if string.find(LEAVES_THE_MACHINE, ` {call.tool} `, 1, true) then
		return `The double took {call.tool}, and sent nothing anywhere.`
	end
	local tool = tools[call.tool] or fail(`The double lacks {call.tool}`)
	return tool(call.arguments or {}, call)
end

local function connect()
	local url = `ws://127.0.0.1:{host.port or fail("Set official_port to the double's port")}/studio`
	local socket = Http:CreateWebStreamClient(Enum.WebStreamClientType.WebSocket, { Url = url })
	socket.Opened:Connect(function()
		socket:Send(Http:JSONEncode({
			name = dataModel.Name,
			placeId = dataModel.PlaceId,
			gameId = dataModel.GameId,
			dataModel = if Run:IsEdit() then "Edit" elseif Run:IsServer() then "Server" else "Client",
		}))
	end)
	socket.MessageReceived:Connect(function(message: string)
		local call: Call = Http:JSONDecode(message)
		local ok, result = pcall(perform, call)
		local text = dataModel:GetService("EncodingService"):Base64Encode(buffer.fromstring(result))
		pcall(socket.Send, socket, Http:JSONEncode({ id = call.id, ok = ok, text = buffer.tostring(text) }))
	end)
	for _, ending in { socket.Closed, socket.Error } do
		ending:Connect(function()
			task.delay(0.1, connect)
		end)
	end
end

connect()
