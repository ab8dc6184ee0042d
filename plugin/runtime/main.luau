--!strict
-- Serves one request. `src/studio/runtime/protocol.rs` says what each of them is for.

local State = require("./state")
local Studio = require("./studio")
local Text = require("./text")
local Wire = require("./wire")

-- No carrier is known to cut a reply shorter than this.
local NEVER_CUT = 2000
-- What a reply needs besides the part that is measured against the carrier's limit.
local ENVELOPE = 1000

local function identify(state: State.State): any
	return { place = Studio.place(state), universe = game.GameId, abilities = Studio.abilities(state) }
end

local function interrupt(state: State.State, request: any): any
	State.put(state.operations, `interrupt {request.operation}`, true)
	return { noted = true }
end

local function receipt(state: State.State, request: any): any
	local status = State.get(state.operations, request.operation)
	if not status and state.lasting and not state.operations.full then
		status = "never"
		State.put(state.operations, request.operation, status)
	end
	local kept = State.get(state.receipts, request.operation) or {}
	return { status = status or "unknown", ran = kept.run, applied = kept.apply or kept.redo }
end

-- A module is required only when it is asked for: a bundle holds only what its requests need.
local function handlerOf(name: string, extras: any): any
	if name == "run" then
		return if extras then require("./tools/run") else require("./guard/run")
	elseif name == "observe" then
		return require("./observe/views")
	elseif string.find(" shoot develop frame put_back ", ` {name} `) then
		return require("./observe/screen")
	elseif name == "perform" then
		return require("./playtest/perform")
	elseif
		string.find(" playtest_state pack hello errors start finish add_players fuse visit ", ` {name} `)
	then
		return require("./playtest/session")
	elseif name == "review" then
		return require("./tools/review")
	elseif string.find(" experience tree scripts listing ", ` {name} `) then
		return require("./inspect")
	end
	local handlers: { [string]: any } = {
		identify = identify,
		interrupt = interrupt,
		capture = require("./capture"),
		read_back = require("./readback"),
		unstage = require("./readback"),
		plan = require("./undo").plan,
		apply = require("./undo").apply,
		redo = require("./undo").apply,
		replay = require("./redo/replay").serve,
		survey = require("./redo/survey"),
		receipt = receipt,
		roots = require("./fence/tools").roots,
	}
	return handlers[name]
end

-- Runs a write at most once, and keeps its reply until the controller has stored it.
local function once(state: State.State, request: any, handle: () -> any): any
	local operation, kind = request.operation, request.mutation
	if State.get(state.operations, operation) then
		local kept = State.get(state.receipts, operation)
		return kept and kept[kind]
			or { stopped = "This call arrived twice, or after it was given up, and did not run." }
	end
	State.put(state.operations, operation, "running")
	local done, reply = pcall(handle)
	State.put(state.operations, operation, "finished")
	if not done then
		error(reply, 0)
	elseif reply.wants then
		-- It was rolled back, and comes again with the modules that it asked for.
		State.drop(state.operations, operation)
	else
		State.put(state.receipts, operation, { [kind] = reply })
	end
	return reply
end

local function compress(body: string): string
	local bytes = Studio.service("EncodingService")
		:CompressBuffer(buffer.fromstring(body), Enum.CompressionAlgorithm.Zstd, 3)
	return "z" .. Text.toBase64(bytes)
end

local function encode(reply: any, limit: number?): string
	local body = Wire.encode(reply)
	if limit and #body > limit then
		local done, packed = pcall(compress, body)
		return if done and #packed < #body then packed else body
	end
	return body
end

return function(store: any, call: any): string
	local request = Wire.decode(call.request)
	Studio.aimedAtPlaytest = request.within ~= "edit"
	request.rights = if request.query then "readonly" elseif request.dry_run then "dryrun" else "edit"
	request.grants = request.grants or {}
	local state = State.open(store, request.id)
	for _, key in request.forget do
		State.drop(state.receipts, key)
		State.drop(state.replies, key)
		State.drop(state.watches, key)
	end

	-- Where nothing is kept, a reply that the carrier cuts is lost for good.
	local function fits(reply: any): boolean
		local limit: number? = request.limit
		return state.lasting or limit == nil or #encode(reply, limit) <= limit - ENVELOPE
	end
	local function handle(): any
		return handlerOf(request.query or request.mutation, request.extras)(state, request, fits, call)
	end
	local _, body = xpcall(function()
		local reply
		if request.session and request.session ~= state.session then
			reply = { stopped = "other place" }
		elseif request.mutation == "apply" or request.mutation == "redo" or request.mutation == "run" then
			reply = once(state, request, handle)
		else
			reply = handle()
		end
		reply.room = store and store[call.part].room
		return encode(reply, request.limit)
	end, function(problem)
		return Wire.encode({ crashed = tostring(problem) })
	end)

	if request.slice then
		return `<{string.sub(body, request.slice[1] + 1, request.slice[1] + request.slice[2])}>`
	end
	local held = state.lasting and #body > NEVER_CUT
	if held then
		State.put(state.replies, request.id, body)
	end
	return `placeguard {#body} {Text.digest(body)} {if held then "held" else "sent"} {body}`
end
