--!strict
-- The recorders of methods that start something which would outlast the call: connections, bindings,
-- tweens and the like. Each of those ends with it.

local Call = require("./call")
local Grant = require("../grant")
local Log = require("../log")
local Reach = require("../reach")
local Rules = require("../rules")
local Settle = require("../settle")
local Target = require("../target")
local Text = require("../text")
local Threads = require("./threads")
local Writes = require("./writes")

local Lasting = {}

type Recorders = { [string]: (real: any, name: string, ...any) -> ...any }

local text = Text.argument

local function counted(count: number, noun: string, advice: string?): string?
	return if count > 0 then `{Text.count(count, noun)} ended with the call.{advice or ""}` else nil
end

-- Paused code misses these, as if no frame had passed.
-- stylua: ignore
local FRAMES = {
	Heartbeat = true, Stepped = true, RenderStepped = true,
	PreRender = true, PreAnimation = true, PreSimulation = true, PostSimulation = true,
}

-- Whatever these hand to the engine is taken back when the call ends.
function Lasting.bindings(call: Call.Call, _: Writes.Writes, threads: Threads.Threads): Recorders
	local connections = {}
	-- By name, the service that holds the binding. A render step that the code has unbound is false.
	local steps: { [string]: any }, actions: { [string]: any } = {}, {}

	-- Unbinding a name ends every render step that has it, and so must not meet another script's.
	local function private(step: string): string
		return `{step} {call.request.operation}`
	end

	-- `isStale` says whether an event that has had to wait for the call to go on is to be dropped.
	local function spawning(handler: any, isFrame: boolean, isStale: (() -> boolean)?): any
		local function afterPause(...)
			if not (isStale and isStale()) then
				handler(...)
			end
		end
		return if type(handler) ~= "function"
			then handler
			else function(...)
				-- Not on the engine's thread, which it uses again for other scripts' handlers.
				if not call.ending and not (call.question and isFrame) then
					threads.globals.task.spawn(if call.question then afterPause else handler, ...)
				end
			end
	end

	local function bind(real: any, name: string, ...: any): any
		local connection = real[name](real, ...)
		table.insert(connections, connection)
		threads.expectDeferred()
		return connection
	end

	table.insert(call.cleanups, function()
		local count = 0
		for _, connection in connections do
			count += if connection.Connected then 1 else 0
			connection:Disconnect()
		end
		return counted(count, "connection")
	end)
	table.insert(call.cleanups, function()
		local count = 0
		for step, service in steps do
			if service then
				count += 1
				service:UnbindFromRenderStep(private(step))
			end
		end
		for action, service in actions do
			count += 1
			service:UnbindAction(action)
		end
		return counted(count, "binding")
	end)

	return {
		bind = bind,
		connect = function(signal, name, handler)
			local connection: RBXScriptConnection
			local isFrame = FRAMES[string.match(tostring(signal), "%a*$") :: string] == true
			connection = bind(
				signal,
				name,
				spawning(handler, isFrame and name ~= "Once", function()
					return name ~= "Once" and not connection.Connected
				end)
			)
			return connection
		end,
		["bind step"] = function(service, name, step, priority, handler)
			service[name](service, private(text(step)), priority, spawning(handler, true))
			steps[text(step)] = service
		end,
		["unbind step"] = function(service, name, given)
			local step = text(given)
			if steps[step] ~= nil then
				service[name](service, private(step))
				steps[step] = false
			elseif not call.live then
				local what = `calls {Target.describe(service)}:{name}({Grant.spell(step)})`
				Call.need(call, what, "This call did not bind that name, so it may belong to another script.")
				service[name](service, step)
			end
			if call.live then
				call.unrepeatable = true
				service[name](service, step)
			end
		end,
		["bind action"] = function(service, name, action, ...)
			service[name](service, text(action), ...)
			actions[text(action)] = service
		end,
		["unbind action"] = function(service, name, ...)
			service[name](service, ...)
			if string.find(name, "All") then
				table.clear(actions)
			else
				actions[text((...))] = nil
			end
		end,
	}
end

function Lasting.others(call: Call.Call, writes: Writes.Writes): Recorders
	local goals: { [Instance]: { instance: Instance, properties: { [any]: any } } } = {}
	local tweens: { [any]: boolean } = {}
	local watched: { [Instance]: () -> () } = {}
	local ownRecording: { sinceStart: boolean }?

	-- Gives how many were still going.
	local function stopTweens(): number
		local count = 0
		for tween in tweens do
			local state = tween.PlaybackState.Name
			count += if state == "Playing" or state == "Delayed" then 1 else 0
			tween:Cancel()
		end
		return count
	end
	-- They write on while the call waits.
	table.insert(call.onPause, function()
		for tween in tweens do
			local goal, state = goals[tween], tween.PlaybackState.Name
			for key, value in
				if goal and state ~= "Completed" and state ~= "Cancelled" then goal.properties else {}
			do
				Reach.property(goal.instance, Rules.property(goal.instance, key), value, writes.touch)
			end
		end
	end)
	table.insert(call.cleanups, function()
		local count = stopTweens()
		for _, compare in watched do
			compare()
		end
		return counted(count, "tween", " To let a tween finish, wait for its Completed event.")
	end)

	return {
		["create tween"] = function(service, name, target, info, properties)
			local tween = service[name](service, target, info, properties)
			goals[tween], call.fresh[tween] = { instance = target, properties = properties }, true
			return tween
		end,
		["play tween"] = function(tween, name)
			local goal = goals[tween]
			if not goal and not call.live then
				Call.need(
					call,
					"plays a tween that it did not create",
					"placeguard cannot tell what that tween changes."
				)
			end
			for key, value in if goal then goal.properties else {} do
				writes.prepare(goal.instance, key, value)
			end
			if call.log then
				-- It writes on every frame from now on.
				tween.Completed:Once(call.log.hold())
			end
			if goal and writes.tracking and not watched[goal.instance] then
				watched[goal.instance] = writes.tracking.watchUntilEnd(goal.instance)
			end
			tweens[tween] = if call.live then nil else true
			tween[name](tween)
		end,
		-- The whole call is one step of Studio's undo stack already, so the code's own are only pretended.
		history = function(_, name, _recording, operation): ...any
			local log = call.log
			if name == "TryBeginRecording" then
				if ownRecording then
					return nil
				end
				ownRecording = { sinceStart = not log or (#log.entries == 0 and next(log.noted) == nil) }
				return "placeguard"
			elseif name == "IsRecordingInProgress" then
				return ownRecording ~= nil
			elseif name == "FinishRecording" then
				local recording = ownRecording or error("No recording is in progress", 0)
				ownRecording = nil
				if log and (operation == Enum.FinishRecordingOperation.Cancel or operation == "Cancel") then
					if not recording.sinceStart then
						Call.halt(call, {
							failed = "placeguard can cancel a recording only if it began before the first change.",
						})
					end
					Call.awaitWrite(call, function()
						-- What one wrote after the seal would be in no record.
						stopTweens()
						log.seal()
						Settle.revert(log, log.entries, Log.orders(log), {})
						table.clear(call.destroyed)
					end)
				end
			end
		end,
	}
end

return Lasting
