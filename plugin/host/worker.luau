--!strict
-- Runs the controller's chunks in one DataModel, for as long as one connection lasts.
-- `src/studio/plugin/batch.rs` is the other end.

local Worker = {}

-- The same table for as long as the DataModel lives. The game's scripts cannot reach it.
export type Home = {
	dataModel: string,
	kept: { [string]: any },
	-- The runtime's, in a playtest. In edit that is in `shared`, where a bridge finds it too.
	store: any,
	-- False if no controller is there, or the text is too long. Nothing is queued.
	push: (topic: string, text: string) -> boolean,
	connected: () -> boolean,
	-- The connection's, while there is one.
	send: ((head: string, text: string) -> ())?,
}

export type Worker = {
	send: (head: string, text: string) -> (),
	-- Messages that are not about chunks go to `other`.
	receive: (batch: string, other: (kind: string, number: string, text: string) -> ()) -> (),
	stop: () -> (),
}

-- A chunk hands these two on to guarded code. It is on the chunk's first line, to keep line numbers.
local WITHOUT_PLUGIN = "local plugin, script; "

-- In bytes. Replies leave this often, so that the controller works on them while Studio does the rest.
local FULL_BATCH = 4096
local LONGEST_REPLY = 128 * 1024 * 1024 - 100
local LONGEST_PUSH = 64 * 1024

local function valid(text: string): string
	return if utf8.len(text) then text else (string.gsub(text, "[\128-\255]", "?"))
end

-- Code as it came, and once it has run, as a function.
type Chunk = { code: string, compiled: any }

local function evaluate(link: any, chunk: Chunk, data: string): (string, string)
	if not chunk.compiled then
		local loaded, compiled = pcall(link.compile, WITHOUT_PLUGIN .. chunk.code)
		if not loaded then
			return "unloaded", tostring(compiled)
		end
		chunk.compiled = compiled
	end
	local ran, value = pcall(function()
		-- Only our own chunks come with data. A caller's bare code gets no home.
		return tostring((chunk.compiled(data, if data ~= "" then link.kept.home else nil)))
	end)
	if not ran then
		value = if type(value) == "string" then value else `an error that is a {typeof(value)}`
	end
	if #value > LONGEST_REPLY then
		return "failed", `its reply is {#value} bytes long, which is too large for the plugin to send`
	end
	return if ran then "returned" else "failed", value
end

local function newHome(dataModel: string): Home
	local home: any = { kept = {}, store = if dataModel ~= "edit" then { uploads = {} } else nil }
	function home.connected(): boolean
		return home.send ~= nil
	end
	function home.push(topic: string, text: string): boolean
		if not home.connected() or #text > LONGEST_PUSH or not string.find(topic, "^[a-z_]+$") then
			return false
		end
		home.send("push " .. topic, text)
		return true
	end
	return home
end

function Worker.start(link: any, dataModel: string, sendBatch: (string) -> ()): Worker
	-- What a chunk loads in turn would find them among the globals that it shares with this one.
	-- selene: allow(incorrect_standard_library_use)
	plugin, script = nil, nil

	local home: Home = link.kept.home or newHome(dataModel)
	link.kept.home, home.dataModel = home, dataModel

	-- Messages are gathered into batches: a signature costs more than a short read does.
	local open, holding, messages, bytes = true, false, {}, 0
	local function flush()
		local batch = table.concat(messages)
		table.clear(messages)
		bytes = 0
		if open and batch ~= "" then
			sendBatch(batch)
		end
	end
	local function send(head: string, text: string)
		if bytes + #text > FULL_BATCH then
			flush()
		end
		table.insert(messages, #text .. " " .. head .. "\n" .. valid(text))
		bytes += #text + #head
		if not holding then
			flush()
		end
	end

	local function run(id: string, chunk: Chunk, data: string)
		local ending, text = evaluate(link, chunk, data)
		send(ending .. " " .. id, text)
	end

	-- The controller says which chunk goes in which slot. That in slot 0 runs once.
	local slots: { [string]: Chunk } = {}
	local function receive(batch: string, other: (string, string, string) -> ())
		local at = 1
		holding = true
		while open and at <= #batch do
			local _, last: any, length: any, kind: any, slot: any, id: any =
				string.find(batch, "^(%d+) (%l+) ?(%d*) ?(%d*)\n", at)
			at = last + length + 1
			local text = string.sub(batch, last + 1, at - 1)
			if kind == "run" then
				local chunk = slots[slot]
				slots["0"] = nil
				task.spawn(run, id, chunk, text)
			elseif kind == "code" then
				slots[slot] = { code = text, compiled = nil }
			else
				other(kind, slot, text)
			end
		end
		holding = false
		flush()
	end

	local function stop()
		flush()
		open, home.send = false, if home.send == send then nil else home.send
	end

	home.send = send
	return { send = send, receive = receive, stop = stop }
end

return Worker
