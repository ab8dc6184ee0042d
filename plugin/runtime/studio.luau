--!strict
-- Which place this is, and what the carrier lets Luau do in it.

local Rules = require("./rules")
local State = require("./state")
local Text = require("./text")
local attempt = require("./attempt")

local Studio = {}

export type Place = { name: string, place_id: number, session: string, data_model: string }

-- A service, or nil where a sandbox or an older engine withholds it.
function Studio.service(class: string): any
	local found, service = attempt(game.GetService, game, class)
	return if found then service else nil
end

-- Whether the request was sent to a playtest.
Studio.aimedAtPlaytest = false

-- A paused playtest is not running, and its client then looks just like editing in Team Create.
local function isPaused(service: any): boolean
	return Studio.aimedAtPlaytest and (service:IsRunMode() or service:IsServer() ~= service:IsClient())
end

function Studio.dataModel(): string
	local service = game:GetService("RunService")
	-- First, since IsServer is false in Team Create. A sandbox may refuse it.
	local asked, editing = attempt(service.IsEdit, service)
	if if asked then editing else not (service:IsRunning() or isPaused(service)) then
		return "edit"
	end
	return if service:IsServer() then "server" else "client"
end

-- Runs a step of a playtest in the DataModel that it was meant for. What the step throws is why it stopped.
function Studio.within<R, A...>(dataModel: string, step: (A...) -> R, ...: A...): R | { stopped: string }
	-- A bridge that is given a DataModel which it lacks may pick another.
	if dataModel ~= Studio.dataModel() then
		return { stopped = `The request reached the {Studio.dataModel()} DataModel, not the {dataModel}.` }
	end
	local done, reply = pcall(step, ...)
	return if done then reply else { stopped = Text.reason(reply) }
end

function Studio.place(state: State.State): Place
	return {
		name = game.Name,
		place_id = game.PlaceId,
		session = state.session,
		data_model = Studio.dataModel(),
	}
end

-- The services that belong to the place. Reading some of the others throws.
function Studio.roots(): { Instance }
	local roots = {}
	for _, child in game:GetChildren() do
		local readable, internal = attempt(Rules.isInternal, child)
		if readable and not internal then
			table.insert(roots, child)
		end
	end
	return roots
end

function Studio.children(parent: Instance): { Instance }
	return if parent == game then Studio.roots() else parent:GetChildren()
end

function Studio.descendants(root: Instance): { Instance }
	if root ~= game then
		return root:GetDescendants()
	end
	local all = {}
	for _, service in Studio.roots() do
		table.insert(all, service)
		local descendants = service:GetDescendants()
		table.move(descendants, 1, #descendants, #all + 1, all)
	end
	return all
end

-- Each works on scratch objects, and throws if it may not. A sandbox comes and goes, so nothing is cached.
local PROBES: { [string]: () -> () } = {
	loadstring = function()
		assert(loadstring("return"), "no chunk")
	end,
	serialize = function()
		local service = Studio.service("SerializationService")
		service:DeserializeInstancesAsync(service:SerializeInstancesAsync({ Instance.new("Folder") }))
	end,
	script_editor = function()
		Studio.service("ScriptEditorService"):GetScriptDocuments()
	end,
	script_source = function()
		(Instance.new("ModuleScript") :: any).Source = "return nil"
	end,
	parent_scripts = function()
		Instance.new("ModuleScript").Parent = Instance.new("Folder")
	end,
	reflection = function()
		assert(#Studio.service("ReflectionService"):GetPropertiesOfClass("Folder") > 0, "no properties")
	end,
}

function Studio.can(ability: string): boolean
	return (attempt(PROBES[ability]))
end

function Studio.abilities(state: State.State): { [string]: boolean }
	local abilities = { state = state.lasting }
	for ability in PROBES do
		abilities[ability] = Studio.can(ability)
	end
	return abilities
end

-- Makes one step in Studio's own undo stack, where that is allowed, and gives the function that ends it.
-- It is never cancelled: that would miss sources, and take a person's edits with it.
function Studio.record(name: string): (changed: boolean) -> ()
	local service = Studio.service("ChangeHistoryService")
	local began, recording = attempt(function()
		return service:TryBeginRecording(name)
	end)
	return function(changed)
		if began and recording then
			local operations = Enum.FinishRecordingOperation
			attempt(
				service.FinishRecording,
				service,
				recording,
				if changed then operations.Commit else operations.Append
			)
		end
	end
end

return Studio
