--!strict
-- A guarded run with the extras of `src/studio/runtime/payloads.rs`: `S` and `args`, a named step in
-- Studio's history, the geometry rules, and a capsule's permissions.

local Geometry = require("./geometry")
local Log = require("../log")
local Paths = require("../paths")
local Permissions = require("./permissions")
local Shapes = require("./shapes")
local State = require("../state")
local Steps = require("./steps")
local Wire = require("../wire")
local run = require("../guard/run")

-- The bundle holds it rewritten as a caller's code is: a function of its globals that names no other.
local library = require("./library") :: any

type Extras = {
	geometry: string,
	arguments: string?,
	withheld: { Permissions.Withheld }?,
	step: { label: string, labelled: boolean }?,
}

-- All that the library may require. Neither can reach anything that it is not handed.
local PURE: { [string]: any } = { ["./shapes"] = Shapes, ["../paths"] = { split = Paths.split } }

local function requirePure(path: string): any
	return PURE[path]
end

return function(state: State.State, request: any, fits: (any) -> boolean, chunk: any): any
	local extras: Extras, began = request.extras, os.clock()
	local report = { duration_ms = 0, warnings = {} :: { string }, presses = {} :: { Steps.Press } }
	local step, arguments, operation: string = extras.step, extras.arguments, request.operation

	local record: number = request.record
	local bounds = if extras.withheld then Permissions.new(extras.withheld) else nil
	if arguments then
		-- The result of `run` reads the same through every bridge.
		request.dialect = { paths = request.dialect.paths, results = "native" }
	end

	chunk.host.step = step and record and `{step.label} (placeguard {record})`
	chunk.host.enclose = bounds and bounds.enclose
	chunk.host.extend = arguments
		and function(globals: any, tick: () -> number)
			local own = table.clone(globals)
			own.require = requirePure
			globals.S, globals.args = library(own, tick), Wire.decode(arguments :: string)
			if bounds then
				bounds.withhold(globals)
			end
		end
	chunk.host.judge = (bounds or extras.geometry ~= "off")
		and function(log: Log.Log): string?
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

	local reply = run(state, request, function(part: any): boolean
		return fits({ part, report })
	end, chunk)
	if reply.wants then
		return reply
	end
	if type(reply.ending) ~= "table" or (reply.ending :: any).returned == nil then
		report.warnings = {}
	elseif step and request.rights == "edit" and #reply.receipt.changes > 0 then
		if not Steps.watch(state, chunk.host.step, record, operation) and step.labelled then
			table.insert(
				report.warnings,
				"Studio made no Ctrl+Z step under that name: undo_label went unused."
			)
		end
	end
	report.duration_ms, report.presses = math.round((os.clock() - began) * 1000), Steps.take(state)
	reply.report = report
	return reply
end
