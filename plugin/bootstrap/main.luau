--!strict
-- The installed plugin. It finds this home's controller, each proves the secret to the other, and it
-- runs the code that the controller then sends. Installed copies never change, so every release must
-- keep to what this file says and to the `link` that it hands over. docs/plugin.md has the handshake.

-- First, and in a playtest too: whoever finds this script afterwards finds no secret in it.
local pairing = script.Pairing
local port, secret = string.match(pairing.Value, "^(%d+) (%x+)$")
pairing.Value = ""
pairing:Destroy()

-- Gives code as a function, or throws.
local function compile(code: string): any
	local allowed, chunk, problem = pcall(loadstring, code, "=placeguard")
	if allowed then
		return chunk or error(problem, 0)
	end
	local module = Instance.new("ModuleScript")
	module.Source = `return function(...) {code}\nend`
	return (require :: any)(module)
end

-- A playtest's copy has no socket. It takes code from its own edit copy, over a channel that Studio
-- keeps private to this plugin. A message's first byte is `+` for a piece, or `!` for the last one of code.
local function followEditCopy()
	local service, owner, kept = game:GetService("PluginConnectionService"), plugin, {}
	local followed = false
	local function follow(connection: any)
		if followed or connection.Type ~= Enum.PluginConnectionTargetType.Edit then
			return
		end
		followed = true
		local host: any, pieces = nil, {}
		connection:BindToMessage(function(message: string)
			local mark = string.sub(message, 1, 1)
			table.insert(pieces, string.sub(message, 2))
			if mark == "+" then
				return
			end
			local text = table.concat(pieces)
			table.clear(pieces)
			if mark == "!" then
				if host then
					pcall(host.closing)
				end
				host = nil
				host = compile(text)()({
					connection = connection,
					compile = compile,
					plugin = owner,
					kept = kept,
				})
			elseif host then
				host.receive(mark, text)
			end
		end)
	end
	service.Connected:Connect(follow)
	for _, connection in service:GetPluginConnectionsOfType(Enum.PluginConnectionTargetType.Edit) do
		follow(connection)
	end
end

if not game:GetService("RunService"):IsEdit() then
	port, secret = nil, nil
	-- An older Studio lacks the service, and the controller says so when it is asked for a playtest.
	pcall(followEditCopy)
	return
end

local FIRST_PAUSE, LONGEST_PAUSE, HANDSHAKE_TIME = 0.1, 1, 10
local HEX = string.rep("%02x", 32)

local encoding, http = game:GetService("EncodingService"), game:GetService("HttpService")
local owner, kept = plugin, {}
local unloading, hangUp, lastProblem = false, nil :: (() -> ())?, nil :: any

-- As `pcall`, saying what failed, but not again on each new try.
local function attempt(work: any, ...: any): boolean
	local done, problem = pcall(work, ...)
	if not done and problem ~= lastProblem then
		lastProblem = problem
		warn("placeguard's plugin cannot connect:", problem)
	end
	return done
end

local function sha256(text: string): string
	return buffer.tostring(encoding:ComputeBufferHash(buffer.fromstring(text), Enum.HashAlgorithm.Sha256))
end

-- HMAC-SHA256, in hex, under a key of exactly 64 bytes.
local function signer(key: string): (string) -> string
	local function padded(pad: number): string
		return (
			string.gsub(key, ".", function(byte)
				return string.char(bit32.bxor(string.byte(byte), pad))
			end)
		)
	end
	local inner, outer = padded(0x36), padded(0x5c)
	return function(text)
		return string.format(HEX, string.byte(sha256(outer .. sha256(inner .. text)), 1, 32))
	end
end

local function connect(pause: number)
	local socket: any, sign: ((string) -> string)?, host: any
	local ours, over, listeners = http:GenerateGUID(false), false, {} :: { any }

	local function close()
		if over then
			return
		end
		over = true
		for _, listener in listeners do
			listener:Disconnect()
		end
		if host then
			pause = FIRST_PAUSE
			pcall(host.closing, unloading)
		end
		-- Studio has only a few sockets for all plugins, and one that failed still counts.
		pcall(function()
			socket:Close()
		end)
		if not unloading then
			task.delay(pause, connect, math.min(pause * 2, LONGEST_PAUSE))
		end
	end

	local function receive(message: string)
		if host then
			host.receive(message)
		elseif not sign then
			assert(#message == 64, "another program has its port")
			local withKey = signer(signer(secret :: string)(`placeguard 1 {ours} {message}`))
			sign = withKey
			socket:Send(withKey("plugin"))
		else
			local code = string.sub(message, 65)
			assert(string.sub(message, 1, 64) == sign("controller " .. code), "another program has its port")
			local link = {
				socket = socket,
				sign = sign,
				close = close,
				compile = compile,
				plugin = owner,
				kept = kept,
			}
			host = compile(code)()(link)
			if over then
				host.closing(unloading)
			end
		end
	end

	local function open()
		local address = { Url = `ws://127.0.0.1:{port}/` }
		socket = http:CreateWebStreamClient(Enum.WebStreamClientType.WebSocket, address)
		listeners = {
			socket.Opened:Connect(function()
				socket:Send(`placeguard 1 {ours}`)
			end),
			socket.MessageReceived:Connect(function(message: string)
				if not attempt(receive, message) then
					close()
				end
			end),
			-- Either can come without the other.
			socket.Error:Connect(close),
			socket.Closed:Connect(close),
		}
	end

	hangUp = close
	if unloading or not attempt(open) then
		close()
	end
	task.delay(HANDSHAKE_TIME, function()
		if not host then
			close()
		end
	end)
end

-- A recording outlives a reload of its plugin, and would keep this one from making any other.
pcall(function()
	local history = game:GetService("ChangeHistoryService")
	if history:IsRecordingInProgress() then
		history:FinishRecording("", Enum.FinishRecordingOperation.Cancel)
	end
end)

owner.Unloading:Connect(function()
	unloading = true
	if hangUp then
		hangUp()
	end
end)
connect(FIRST_PAUSE)
