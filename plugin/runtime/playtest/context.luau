--!strict
-- `ctx`, and how each kind of program is run. `docs/reference/playtests.md` describes them.
-- This file is guarded code, as `tools/library` is. `Host` is all that it has beyond a caller's code.

local Patches = require("./patches")
local actions = require("./actions")
local addWalking = require("./walking")

export type Host = {
	-- An assertion, or with no `ok` a milestone.
	note: (name: string, ok: boolean?, detail: string?) -> (),
	-- An error, with the caller's own line numbers.
	explain: (problem: string) -> string,
	done: () -> (),
	-- Absent if a rule of the user's is against input.
	device: any,
}

local DEFAULT_SECONDS = 10

local function describe(detail: any): string?
	if type(detail) ~= "table" then
		return if detail == nil then nil else tostring(detail)
	end
	local encoded, text = pcall(function()
		return game:GetService("HttpService"):JSONEncode(detail)
	end)
	return if encoded then text else tostring(detail)
end

local function named(name: any, usage: string): string
	return if type(name) == "string" and name ~= ""
		then name
		else error(`the first argument must be a name: {usage}`, 0)
end

-- Gives `ctx`, and by kind the functions that run a program's `body`.
return function(S: any, args: any, host: Host): (any, { [string]: (body: any, seconds: number) -> ...any })
	local ctx, heartbeat = { done = host.done } :: any, game:GetService("RunService").Heartbeat

	function ctx.assert(name: any, ok: any, detail: any): boolean
		local holds = if ok then true else false
		host.note(named(name, "ctx.assert(name, ok, detail?)"), holds, describe(detail))
		return holds
	end

	function ctx.milestone(name: any, detail: any)
		host.note(named(name, "ctx.milestone(name, detail?)"), nil, describe(detail))
	end

	function ctx.waitUntil(condition: () -> any, seconds: number?): any
		local deadline, value = os.clock() + (seconds or DEFAULT_SECONDS), condition()
		while not value and os.clock() < deadline do
			heartbeat:Wait()
			value = condition()
		end
		return value or nil
	end

	ctx.input = if host.device
		then actions(S, host.device)
		else function()
			error("one of the user's rules does not let this code send input. Use the input tool", 0)
		end
	addWalking(S, ctx)

	local runners = {}

	function runners.test(body: any): ...any
		return body()
	end

	function runners.predicate(body: any, seconds: number): any
		local checks, problem = 0, nil :: string?
		local value = ctx.waitUntil(function()
			checks += 1
			-- What it waits for may not exist yet.
			local ran, result = pcall(body)
			problem = if ran then nil else host.explain(tostring(result))
			return ran and result
		end, seconds)
		return { met = value ~= nil, value = value, checks = checks, error = problem }
	end

	function runners.script(body: any)
		local step = body()
		while true do
			local elapsed = heartbeat:Wait()
			if type(step) == "function" then
				(step :: any)(elapsed)
			end
		end
	end

	function runners.input(): any
		return { sent = ctx.input(args.actions) }
	end

	for kind, patch in Patches :: any do
		runners[kind] = function()
			return patch(S, args)
		end
	end
	return table.freeze(ctx), runners :: any
end
