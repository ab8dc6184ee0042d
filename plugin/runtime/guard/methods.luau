--!strict
-- Decides each method call by the kind that `policy/engine.toml` gives it.

local Call = require("./call")
local Grant = require("../grant")
local Membrane = require("./membrane")
local Rules = require("../rules")
local Target = require("../target")
local TimedApproval = require("./timed_approval")
local Writes = require("./writes")

local Methods = {}

-- Marks what the engine has just made for the code, and passes it on.
function Methods.adopt(call: Call.Call, ...: any): ...any
	for _, value in { ... } do
		if type(value) == "table" then
			for _, item in value do
				Methods.adopt(call, item)
			end
		elseif
			typeof(value) == "Instance"
			and value.Parent == nil
			and value ~= game
			and not Rules.isInternal(value)
		then
			call.fresh[value] = true
			for _, descendant in value:GetDescendants() do
				call.fresh[descendant] = true
			end
		elseif typeof(value) == "Object" then
			call.fresh[value] = true
		end
	end
	return ...
end

-- From a Luau frame, so that an engine error has a position for `Frames.blame` to put right.
local function invoke(method: any, ...: any): ...any
	return method(...)
end

local function describe(real: any, name: string): string
	return `calls {if typeof(real) == "Instance" then Target.describe(real) else Rules.classOf(real)}:{name}`
end

-- Gives the function that stands for every method of a name.
function Methods.new(
	call: Call.Call,
	membrane: Membrane.Membrane,
	writes: Writes.Writes,
	recorders: { [string]: any }
): (string) -> any
	local reals, allInward, allOutward = membrane.reals, membrane.allInward, membrane.allOutward
	local fresh, vet, tracking = call.fresh, call.hooks.vet, writes.tracking

	local function isScratch(subject: any): boolean
		if type(subject) ~= "table" then
			return fresh[subject] == true
		end
		for _, item in subject do
			if not fresh[item] then
				return false
			end
		end
		return true
	end

	-- Returns if the call may go ahead. It answers whether what the method returns is newly made.
	local function decide(rule: any, real: any, name: string, ...: any): boolean
		local kind = rule.kind
		local scratch = isScratch(if rule.subject == "argument" then (...) else real)
		if kind == "make" and rule.loads and Call.playsUnseen(call) then
			local why =
				"A model file may contain scripts, and placeguard cannot check what they do in a playtest."
			Call.need(call, `{describe(real, name)}({Grant.spell(...)})`, why, true)
			return true
		elseif kind == "read" or kind == "make" then
			return kind == "make"
		elseif kind == "record" then
			-- A recorder would refuse too. This does not depend on it noting all that it should.
			if call.readOnly and not scratch then
				local subject = if rule.subject and typeof((...)) == "Instance"
					then Target.describe((...))
					else ""
				Call.refuse(call, `{describe(real, name)}({subject})`)
			end
			return false
		elseif kind == "own" and scratch then
			return false
		elseif
			kind == "session"
			or (call.live and (kind == "play" or kind == "own"))
			-- Looked at each time, since the place can gain an id while the code runs.
			or (rule.needs_id and game.PlaceId == 0 and game.GameId == 0 and not call.readOnly)
		then
			Call.requireEffects(call, `{describe(real, name)}()`)
			call.unrepeatable = true
			return false
		end
		local member = TimedApproval.member(rule, real, name, (...))
		local arguments = table.pack(...)
		Call.need(call, function()
			return `{describe(real, name)}({Grant.spell(table.unpack(arguments, 1, arguments.n))})`
		end, rule.reason, kind == "load", member)
		return true
	end

	-- Nothing is rolled back in a playtest.
	local function written(...: any): ...any
		call.unrepeatable = true
		return ...
	end

	local function perform(real: any, name: string, ...: any): ...any
		-- First, so that a member that the object lacks is the engine's error, and no question for a person.
		local method = real[name]
		local rule = Rules.method(real, name)
		if vet then
			vet(real, name, rule)
		end
		local makes = decide(rule, real, name, ...)
		if rule.loads then
			call.state.loaded = true
			if call.log then
				call.log.loaded = true
			end
		end
		if call.log and (name == "Clone" or name == "clone") then
			call.log.cloned = true
		end
		if call.live and rule.kind == "record" and not fresh[real] then
			return written(recorders[rule.how :: string](real, name, ...))
		elseif rule.how then
			return recorders[rule.how](real, name, ...)
		elseif
			tracking
			and rule.kind ~= "read"
			and rule.kind ~= "make"
			and fresh[real]
			and typeof(real) == "Instance"
		then
			-- Nothing says what it changes in something that the call has made.
			local expose = tracking.release(real)
			local results = table.pack(Call.await(call, invoke, method, real, ...))
			expose()
			Methods.adopt(call, if makes then results else nil)
			return table.unpack(results, 1, results.n)
		elseif makes then
			return Methods.adopt(call, Call.await(call, invoke, method, real, ...))
		end
		return Call.await(call, invoke, method, real, ...)
	end

	local function realOf(standIn: any, name: string): any
		if call.ending then
			Call.check(call)
		end
		local real = reals[standIn]
		-- Anything else is the game's own table or function, whose fields are not the engine's methods.
		if type(real) ~= "userdata" then
			if Rules.universal[name] then
				-- For the engine's own wording.
				(game :: any)[name]()
			end
			error(`Expected ':' not '.' calling member function {name}`)
		end
		return real
	end

	local function general(name: string): any
		return function(standIn: any, ...: any): ...any
			return allOutward(false, perform(realOf(standIn, name), name, allInward(false, ...)))
		end
	end

	-- The hot path: a read that every instance has, mostly with one string, as `IsA` takes.
	local function universal(name: string): any
		local slow, outward = general(name), membrane.outward
		local listsBelow = name == "GetChildren" or name == "GetDescendants"
		local has, method = pcall(function()
			return (game :: any)[name]
		end)
		return if not has
			then slow
			else function(standIn: any, ...: any): ...any
				local real, count = reals[standIn], select("#", ...)
				if typeof(real) ~= "Instance" or count > 1 or (count == 1 and type((...)) ~= "string") then
					return slow(standIn, ...)
				end
				local result = if listsBelow and call.destroyed[real] then {} else method(real, ...)
				if listsBelow and writes.admitsAllBelow(real) then
					return membrane.outwardAdmitted(result)
				end
				return if type(result) == "boolean" then result else outward(result)
			end
	end

	local byName = {}
	return function(name)
		local method = byName[name]
		if not method then
			method = (if Rules.universal[name] then universal else general)(name)
			byName[name] = method
		end
		return method
	end
end

return Methods
