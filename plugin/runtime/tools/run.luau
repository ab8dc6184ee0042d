--!strict
-- A guarded run with the extras of `src/studio/runtime/payloads.rs`: `S` and `args`, a named step in
-- Studio's history, the geometry rules, and a skill's permissions.

local Call = require("../guard/call")
local Geometry = require("./geometry")
local Log = require("../log")
local Paths = require("../paths")
local Permissions = require("./permissions")
local Protocol = require("../protocol")
local Shapes = require("./shapes")
local Steps = require("./steps")
local Wire = require("../wire")
local run = require("../guard/run")

-- The bundle holds it rewritten as a caller's code is: a function of its globals that names no other.
-- Code that never names `S` may come without it.
local library = require("./library") :: any

-- All that the library may require. Neither can reach anything that it is not handed.
local PURE: { [string]: any } = { ["./shapes"] = Shapes, ["../paths"] = { split = Paths.split } }

local function requirePure(path: string): any
	return PURE[path]
end

return function(
	context: Protocol.Context,
	request: Protocol.Code,
	hooks: Call.Hooks,
	rights: Protocol.Rights?
): any
	local state, extras, began = context.state, request.extras :: Protocol.Extras, os.clock()
	local record = rights and rights.authority.record
	local report = { duration_ms = 0, warnings = {} :: { string }, presses = {} :: { Steps.Press } }
	local step, arguments = extras.step, extras.arguments

	local bounds = if extras.withheld then Permissions.new(extras.withheld) else nil
	if arguments then
		-- The result of `run` reads the same through every bridge.
		request.dialect = { paths = request.dialect.paths, results = "native" }
	end

	local stepName = if step and record then `{step.label} (placeguard {record})` else nil
	hooks.step = stepName
	hooks.enclose = bounds and bounds.enclose
	if arguments then
		hooks.extend = function(globals: any, tick: () -> number)
			local own = table.clone(globals)
			own.require = requirePure
			local hasLibrary = type(library) == "function"
			globals.S, globals.args =
				if hasLibrary then library(own, tick) else nil, Wire.decode(arguments :: string)
			if bounds then
				bounds.withhold(globals)
			end
		end
	end
	if bounds or extras.geometry ~= "off" then
		hooks.judge = function(log: Log.Log): string?
			local objection = if bounds then bounds.judge(log) else nil
			if objection or extras.geometry == "off" then
				return objection
			end
			log.seal()
			local sentences, rejected = Geometry.judge(log.entries, log.byInstance, extras.geometry)
			if rejected then
				return `Rolled back: the user's geometry rules reject this edit.\n{table.concat(
					sentences,
					"\n"
				)}`
			end
			report.warnings = sentences
			return nil
		end
	end

	local withReport = table.clone(context)
	withReport.fits = function(part: unknown): boolean
		return context.fits({ part, report })
	end
	local reply = run(withReport, request, hooks, rights)
	if reply.wants then
		return reply
	end
	if type(reply.ending) ~= "table" or (reply.ending :: any).returned == nil then
		report.warnings = {}
	elseif step and stepName and rights and not rights.dryRun and #reply.receipt.changes > 0 then
		-- Of a call that paused between its edits, one Ctrl+Z takes back only a part.
		if
			not hooks.split
			and not Steps.watch(state, stepName, rights.authority.record, request.operation)
			and step.labelled
		then
			table.insert(
				report.warnings,
				"undo_label was not used: Studio made no Ctrl+Z step with that name."
			)
		end
	end
	report.duration_ms, report.presses = math.round((os.clock() - began) * 1000), Steps.take(state)
	reply.report = report
	return reply
end
