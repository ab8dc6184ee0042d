--!strict
-- The game's own modules, `_G` and `shared` in a playtest. A plugin has a Luau VM of its own, where `require`
-- would run a module a second time, with the plugin's rights. So a Script does it for us: `helper.luau`.

local Call = require("./call")
local Studio = require("../studio")
local attempt = require("../attempt")

-- The bundle holds these two as text.
local CHANNEL: string, HELPER: string = require("./channel") :: any, require("./helper") :: any

local Game = {}

local NAME = "PlaceguardHelper"
-- In seconds. A Script does not start in the moment that it is parented.
local LONGEST_START = 5

local function read(instance: any, key: string): any
	return instance[key]
end

-- chrrxs's `eval_*_runtime` run us in the game's VM. A sandbox may hide sources too, but it parents no script.
local isGame = not attempt(read, Instance.new("Script"), "Source") and Studio.can("parent_scripts")

-- `offered` has the helper's functions by name, and is also the metatable of what it lends.
type Link = { offered: any, copy: (proxy: any) -> any }

local links: { [Call.Call]: Link? } = {}

local function make(class: string, parent: Instance?): any
	local instance = Instance.new(class)
	instance.Name, instance.Archivable, instance.Parent = NAME, false, parent
	return instance
end

local function connect(call: Call.Call): Link
	local offered, channel = {}, make("ModuleScript")
	channel.Source = CHANNEL
	make("BindableFunction", channel)
	make("BindableFunction", channel)
	local function accept(name: any, work: any)
		-- An instance as `__index` would hand out its methods, with our rights.
		offered[name] = if type(work) == "function" then work else nil
	end
	local _, copy = call.host.require(channel)(1, { "function", "userdata" }, accept, offered)
	local link = { offered = offered, copy = copy }

	-- No game looks there, and it does not replicate. The helper stays until the playtest ends, since
	-- the threads and connections that the game's code has started on it would end with it.
	local service = game:GetService("RunService")
	local helper = service:FindFirstChild(NAME)
	if not helper then
		helper = make("Script")
		helper.Source, helper.RunContext = HELPER, if service:IsServer() then "Server" else "Client"
		helper.Parent = service
	end
	channel.Parent, links[call] = helper, link
	table.insert(call.cleanups, function()
		channel.Parent, links[call] = nil, nil
		return nil
	end)
	return link
end

local function await(call: Call.Call): any
	local offered, deadline = (links[call] or connect(call)).offered, os.clock() + LONGEST_START
	while not offered.require do
		assert(os.clock() < deadline, "it did not start")
		task.wait()
	end
	return offered
end

-- The game's version of a function of ours, such as `require` or `pairs`. It may wait.
function Game.version(call: Call.Call, name: string, ours: any): any
	-- A program never gets our own `shared`, which may hold the board with its lease.
	if not call.live or (isGame and not call.role) then
		return ours
	end
	return function(...)
		Call.check(call)
		local reached, offered = pcall(await, call)
		if not reached then
			local failed = "To reach the game's modules, _G and shared, placeguard must run a Script in the playtest, "
				.. `and could not ({offered}). Use placeguard's plugin, and allow it Script Injection in Studio.`
			Call.halt(call, { failed = failed })
		end
		return offered[name](...)
	end
end

-- Gives the game's `_G` and `shared` to code that can name them. It cannot wait for them when it reads one.
function Game.addTables(call: Call.Call, callShared: (any) -> ...any, globals: any)
	if call.live and call.request.units[1].names_tables then
		globals._G, globals.shared = callShared(Game.version(call, "tables", function()
			-- selene: allow(global_usage)
			return _G, shared
		end))
	end
end

-- `value` as the engine can read it, or a result can show it: a table of the game's is copied.
function Game.readable(call: Call.Call, value: any): any
	local link = links[call]
	if link and getmetatable(value) == link.offered then
		Call.check(call)
		return link.copy(value)
	end
	return value
end

-- Whether guarded code must not have this instance. With a channel it could call the engine unguarded.
function Game.isHidden(call: Call.Call, instance: Instance): boolean
	return call.playtest and select(2, attempt(read, instance, "Name")) == NAME
end

return Game
