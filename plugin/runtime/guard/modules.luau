--!strict
-- `require` and `loadstring`.

local Call = require("./call")
local Frames = require("./frames")
local Game = require("./game")
local Grant = require("../grant")
local Membrane = require("./membrane")
local Sources = require("./sources")
local Target = require("../target")

local Modules = {}

-- Follows a path such as "./Util", "../Shared/Config", "@self/Child" or "@game/ReplicatedStorage/Config".
local function follow(from: any, path: string): any
	local names = string.split(path, "/")
	local starts: { [string]: any } = { ["@game"] = game, ["@self"] = from, ["."] = from and from.Parent }
	local at = if names[1] == ".." then starts["."] else starts[table.remove(names, 1) :: string]
	for _, name in names do
		at = at and (if name == ".." then at.Parent else at:FindFirstChild(name))
	end
	return at or error(`could not resolve the module "{path}"`, 0)
end

export type Modules = {
	-- `from` is the real script whose code asks.
	require: (from: any, module: any) -> any,
	loadstring: (globals: any, source: any, name: any) -> ...any,
}

-- `globalsFor` makes the globals of a module.
function Modules.new(call: Call.Call, membrane: Membrane.Membrane, globalsFor: (Instance) -> any): Modules
	local programOf = Sources.new(call)
	local loaded: { [Instance]: { value: any }? } = {}
	local loading: { [Instance]: thread? } = {}

	local function tick(): number
		return Call.check(call)
	end

	local function blame(problem: any): any
		return Frames.blame(call.frames, problem)
	end

	local function runModule(module: any): any
		local readable, source = pcall(function()
			return module.Source
		end)
		if not readable then
			Call.refuse(
				call,
				`requires {Target.describe(module)}, whose source Studio does not show through this bridge`
			)
		end
		local program, problem = programOf(source, module:GetFullName(), module)
		if not program then
			error(problem, 0)
		end
		loading[module] = coroutine.running()
		local results = table.pack(xpcall(program, blame, globalsFor(module), tick))
		loading[module] = nil
		if not results[1] then
			error(results[2], 0)
		elseif results.n ~= 2 then
			error("Module code did not return exactly one value", 0)
		end
		return results[2]
	end

	local function requireModule(from: any, argument: any): any
		Call.check(call)
		local module = if type(argument) == "string"
			then follow(from, argument)
			else membrane.inward(argument)
		if type(module) == "number" then
			Call.need(
				call,
				`calls require({module})`,
				"It downloads a module and runs it, and placeguard cannot check what the module does."
			)
			return membrane.callShared(Game.version(call, "require", call.host.require), module)
		elseif typeof(module) ~= "Instance" or not module:IsA("ModuleScript") then
			error("Attempted to call require with invalid argument(s).", 0)
		elseif call.playtest then
			Call.requireEffects(
				call,
				`requires {Target.describe(module)}, which in a playtest runs the game's own code`
			)
			if call.fresh[module] or call.rewritten[module] then
				local function what(): string
					return `requires {Target.describe(module)} with the text {Grant.spell(module.Source)}`
				end
				Call.need(
					call,
					what,
					"This call wrote that module, and placeguard cannot check what a module does in a playtest."
				)
			end
			return membrane.callShared(Game.version(call, "require", call.host.require), module)
		elseif loading[module] == coroutine.running() then
			error("Requested module was required recursively", 0)
		end
		while loading[module] do
			Call.await(call, task.wait)
			Call.check(call)
		end
		local result = loaded[module] or { value = runModule(module) }
		loaded[module] = result
		return result.value
	end

	local function load(globals: any, source: any, name: any): ...any
		if type(source) ~= "string" then
			error(`invalid argument #1 to 'loadstring' (string expected, got {typeof(source)})`)
		end
		-- Code that only checks syntax needs no round trip. What the engine compiles is thrown away.
		local available, compiled, problem =
			pcall(loadstring, source, if type(name) == "string" then name else nil)
		if not available then
			error("loadstring() is not available", 0)
		elseif not compiled then
			return nil, problem
		end
		local shown = debug.info(compiled, "s")
		return function(...)
			local program, unparsed = programOf(source, shown)
			if unparsed then
				error(unparsed, 0)
			end
			return program(globals, tick, ...)
		end
	end

	return { require = requireModule, loadstring = load }
end

return Modules
