--!strict
-- Guarded code never holds an engine object, only a stand-in: an empty table whose
-- metamethods come here. Values cross `outward` to the code, and `inward` to the engine.

local Call = require("./call")
local Game = require("./game")
local Rules = require("../rules")
local panelInstances = require("./panel")

local Membrane = {}

export type Membrane = {
	-- By stand-in. It is emptied when the call ends, and that is what kills them.
	reals: { [any]: any },
	-- With `shared`, a table is the game's own and is passed by reference, not copied.
	outward: (value: any, shared: boolean?) -> any,
	inward: (value: any, shared: boolean?) -> any,
	-- For a list of instances that the code may change, so that a write need not ask where each is.
	outwardAdmitted: (instances: { Instance }) -> { any },
	allOutward: (shared: boolean, ...any) -> ...any,
	allInward: (shared: boolean, ...any) -> ...any,
	-- Calls what is not the code's own, with real arguments, and brings its results or its error out.
	callShared: (work: any, ...any) -> ...any,
	-- As `inward`, leaving out functions. It also gives how many there were.
	keepable: (value: any) -> (any, number),
}

export type Handlers = {
	-- Gives the function that stands for every method of this name.
	method: (name: string) -> any,
	-- The `__newindex` of every stand-in.
	assign: (standIn: any, key: any, value: any) -> (),
	assignAdmitted: (standIn: any, key: any, value: any) -> (),
	-- Given the `__index` of instances, gives the one to use.
	aroundIndex: (((any, any) -> any) -> (any, any) -> any)?,
}

Membrane.LOCKED = "The metatable is locked"

local type, typeof, setmetatable = type, typeof, setmetatable :: any

-- Each is tried on the real value, so that the engine gives its own result or its own error.
local OPERATORS: { [string]: (any, any) -> any } = {
	__add = function(a, b)
		return a + b
	end,
	__sub = function(a, b)
		return a - b
	end,
	__mul = function(a, b)
		return a * b
	end,
	__div = function(a, b)
		return a / b
	end,
	__concat = function(a, b)
		return a .. b
	end,
	__lt = function(a, b)
		return a < b
	end,
	__le = function(a, b)
		return a <= b
	end,
	__len = function(a)
		return #a
	end,
	__tostring = function(a)
		return tostring(a)
	end,
}

local function index(real: any, key: any): any
	return real[key]
end

local function assign(real: any, key: any, value: any)
	real[key] = value
end

local function convertAll(convert: (any, boolean?) -> any, shared: boolean, ...: any): ...any
	local count = select("#", ...)
	if count == 1 then
		return convert((...), shared)
	end
	local values = { ... }
	for position = 1, count do
		values[position] = convert(values[position], shared)
	end
	return table.unpack(values, 1, count)
end

-- Copies a table with its keys and values converted, and without its metatable.
local function copy(source: any, convert: (any, any) -> any, copies: { [any]: any }): any
	-- A clone keeps an array with holes an array, which matters to JSONEncode.
	local result = if getmetatable(source) == nil then table.clone(source) else {}
	copies[source] = result
	for key, value in next, source do
		if type(key) == "number" or type(key) == "string" then
			result[key] = convert(value, copies)
			continue
		end
		result[key] = nil
		local converted = convert(key, copies)
		if converted ~= nil then
			result[converted] = convert(value, copies)
		end
	end
	return result
end

function Membrane.new(call: Call.Call, handlersFor: (Membrane) -> Handlers): Membrane
	local inert, destroyed, panel = Rules.inert, call.destroyed, panelInstances()
	local reals: { [any]: any } = {}
	local standIns: { [any]: any } = {}
	-- Code that runs for hours meets new objects in every frame, so there a stand-in that it drops is forgotten.
	local forgets = call.hooks.drive ~= nil
	if forgets then
		setmetatable(reals, { __mode = "kv" })
		setmetatable(standIns, { __mode = "kv" })
	end
	local membrane = { reals = reals } :: any
	local ofInstance: any, ofAdmitted: any, ofObject: any, ofShared: any = {}, {}, {}, {}
	local outward: (any, boolean?) -> any
	local inward: (any, boolean?) -> any

	local function allOutward(shared: boolean, ...: any): ...any
		return convertAll(outward, shared, ...)
	end
	local function allInward(shared: boolean, ...: any): ...any
		return convertAll(inward, shared, ...)
	end

	local function pair(standIn: any, real: any): any
		reals[standIn], standIns[real] = real, standIn
		return standIn
	end

	local function wrap(real: any, metatable: any): any
		if forgets then
			-- Behind the lock, this keeps the object for exactly as long as its stand-in.
			metatable = table.clone(metatable)
			metatable.__real = real
		end
		return pair(setmetatable({}, metatable), real)
	end

	local function crossed(done: boolean, ...: any): ...any
		if not done then
			error(outward((...), true), 0)
		end
		return allOutward(true, ...)
	end

	local function callShared(work: any, ...: any): ...any
		return crossed(pcall(Call.await, call, work, ...))
	end

	-- A function that is not the code's own runs unguarded.
	local function callForeign(real: any, ...: any): ...any
		Call.check(call)
		local vet = call.hooks.vetForeign
		if vet then
			vet()
		end
		if not call.live then
			Call.need(
				call,
				"calls a function of another script",
				"placeguard cannot check or record what that function does."
			)
		end
		call.unrepeatable = true
		return callShared(real, allInward(true, ...))
	end

	local function outwardWith(value: any, copies: any, metatable: any): any
		local kind = typeof(value)
		if inert[kind] then
			return value
		elseif standIns[value] then
			return standIns[value]
		elseif call.ending then
			return Call.check(call)
		elseif kind == "Instance" then
			local real = if panel[value] or Game.isHidden(call, value) then Instance.new("Folder") else value
			return wrap(real, metatable or ofInstance)
		elseif kind == "table" then
			return copies and copies[value] or copy(value, outwardWith :: any, copies or {})
		elseif kind == "function" then
			standIns[value] = function(...)
				return callForeign(value, ...)
			end
			-- Only a playtest hands a function back bare. Elsewhere it goes back as the code's own would.
			return if call.live then pair(standIns[value], value) else standIns[value]
		elseif kind == "Content" and value.SourceType.Name ~= "Object" then
			return value
		end
		return wrap(value, ofObject)
	end

	function outward(value: any, shared: boolean?): any
		if type(value) ~= "table" then
			return outwardWith(value, nil, nil)
		end
		-- One engine call that lists a place can take longer than many turns of a loop.
		Call.check(call)
		if shared then
			return standIns[value] or wrap(value, ofShared)
		end
		return outwardWith(value, nil, nil)
	end

	function membrane.outwardAdmitted(instances: { any }): { any }
		Call.check(call)
		for position, instance in instances do
			instances[position] = outwardWith(instance, nil, ofAdmitted)
		end
		return instances
	end

	local function inwardWith(shared: boolean, onFunction: (any) -> any): (any, any) -> any
		local function convert(value: any, copies: any): any
			local kind = type(value)
			if kind == "thread" or (kind == "userdata" and typeof(value) == "userdata") then
				-- The code's own `newproxy` has metamethods, which would be handed real objects.
				local blank = newproxy()
				standIns[blank] = value
				return blank
			elseif kind ~= "table" and kind ~= "function" then
				return value
			elseif reals[value] ~= nil then
				return if shared then reals[value] else Game.readable(call, reals[value])
			elseif kind == "function" then
				return onFunction(value)
			end
			return copies and copies[value] or copy(value, convert, copies or {})
		end
		return convert
	end

	local function callbacks(shared: boolean): (any, any) -> any
		local function returned(done: boolean, ...: any): ...any
			if not done then
				error(inward((...), shared), 0)
			end
			return allInward(shared, ...)
		end
		return inwardWith(shared, function(callback)
			local function real(...): ...any
				if call.ending then
					return
				elseif shared then
					-- The game may catch an error, and hand it back as one of its own tables.
					return returned(pcall(callback, allOutward(true, ...)))
				end
				return allInward(false, callback(allOutward(false, ...)))
			end
			-- So that it is itself again if it comes back.
			standIns[real] = callback
			return real
		end)
	end
	local toEngine, toGame = callbacks(false), callbacks(true)

	function inward(value: any, shared: boolean?): any
		return (if shared then toGame else toEngine)(value, nil)
	end

	function membrane.keepable(value: any): (any, number)
		local dropped = 0
		local kept = inwardWith(false, function()
			dropped += 1
			return nil
		end)(value, nil)
		return kept, dropped
	end

	membrane.outward, membrane.inward, membrane.callShared = outward, inward, callShared
	membrane.allOutward, membrane.allInward = allOutward, allInward
	local handlers = handlersFor(membrane)
	local vetRead = call.hooks.vetRead

	local function found(real: any, key: any, value: any): any
		if type(value) == "function" then
			return handlers.method(key)
		elseif destroyed[real] and (key == "Parent" or key == "parent") then
			return nil
		elseif vetRead and typeof(value) == "RBXScriptSignal" then
			vetRead(real, key)
		end
		return standIns[value] or outward(value)
	end

	function ofObject.__index(standIn: any, key: any): any
		local real = reals[standIn]
		local value = real[key]
		return if inert[typeof(value)] then value else found(real, key, value)
	end

	-- The hot path. The methods that all instances have are known without asking the engine.
	local universal = {}
	for name in Rules.universal do
		universal[name] = handlers.method(name)
	end
	function ofInstance.__index(standIn: any, key: any): any
		local method = universal[key]
		if method then
			return method
		end
		local value = reals[standIn][key]
		if inert[typeof(value)] then
			return value
		end
		return found(reals[standIn], key, value)
	end

	if handlers.aroundIndex then
		ofInstance.__index = handlers.aroundIndex(ofInstance.__index)
	end

	function ofShared.__index(standIn: any, key: any): any
		return crossed(pcall(index, reals[standIn], inward(key, true)))
	end

	function ofShared.__newindex(standIn: any, key: any, value: any)
		call.unrepeatable = true
		crossed(pcall(assign, reals[standIn], inward(key, true), inward(value, true)))
	end

	ofAdmitted.__index, ofAdmitted.__newindex = ofInstance.__index, handlers.assignAdmitted
	for _, metatable in { ofInstance, ofAdmitted, ofObject, ofShared } do
		local shared = metatable == ofShared
		metatable.__metatable = Membrane.LOCKED
		metatable.__newindex = metatable.__newindex or handlers.assign
		for event, operator in OPERATORS do
			metatable[event] = function(a: any, b: any): any
				return crossed(pcall(operator, inward(a, true), inward(b, true)))
			end
		end
		function metatable.__call(standIn: any, ...: any): ...any
			if not shared then
				error(`attempt to call a {typeof(reals[standIn])} value`)
			end
			return callForeign(reals[standIn], ...)
		end
		function metatable.__iter(standIn: any): any
			local real = reals[standIn]
			if not shared then
				error(`attempt to iterate over a {typeof(real)} value`)
			end
			local step = coroutine.wrap(function()
				for key, value in real do
					coroutine.yield(key, value)
				end
				return nil
			end)
			return function()
				return crossed(pcall(step))
			end
		end
	end
	-- An instance has one stand-in. A signal, say, is a new object each time that it is read.
	function ofObject.__eq(a: any, b: any): boolean
		return reals[a] == reals[b]
	end

	table.insert(call.onEnd, function()
		table.clear(reals)
		table.clear(standIns)
	end)
	return membrane
end

return Membrane
