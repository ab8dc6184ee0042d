--!strict
-- What a call has done that is no change of a field, and that neither an undo nor a rollback takes back.

local Field = require("./field")
local Log = require("./log")
local Target = require("./target")

local Losses = {}

-- These may differ between the copies of a package, on its root.
local ROOTS_OWN =
	{ Name = true, CFrame = true, WorldPivot = true, Position = true, Rotation = true, Enabled = true }

local MARKED = "counts as modified from now on, which stops its automatic updates."
local CARRIED =
	"is moved back in one piece, so that it does not count as modified. Its parts may be off by a rounding error."

local function pinned(model: string): string
	return `{model} had no pivot of its own before, and Studio cannot remove a pivot once it is set.`
end

local function pinsWhenPrimaryIsCleared(): boolean
	local model, part: any = Instance.new("Model"), Instance.new("Part")
	part.Parent = model
	model.PrimaryPart = part
	model.PrimaryPart = nil
	return Field.read(model, Field.PINNED)
end

-- `fixed` are changes of what no plugin can write, and `sets` the others.
function Losses.ofFields(log: Log.Log, fixed: { Log.Entry }, sets: { Log.Entry }): { string }
	local gaps, show = table.clone(log.gaps), Target.shower()
	for _, entry in sets do
		local model = entry.key == "PrimaryPart" and entry.before == nil and entry.instance
		if model and not Field.read(model, Field.PINNED) and pinsWhenPrimaryIsCleared() then
			table.insert(gaps, `An undo clears the PrimaryPart, which sets a pivot: {pinned(show(model))}`)
		end
	end
	for _, entry in fixed do
		local name = show(entry.instance)
		table.insert(
			gaps,
			if entry.key == Field.PINNED
				then pinned(name)
				else `Studio changed {name}{Field.describe(entry.key)}, and does not let plugins set it back.`
		)
	end
	return gaps
end

-- What Studio does about these changes by itself, maybe a frame later. `was` says what was in the place before.
function Losses.following(log: Log.Log, was: (Instance?) -> boolean): { string }
	local gaps, packages: { [Instance]: Instance | false }, told = {}, { [game] = false }, {}
	local touched: { Instance } = {}
	local function packageOf(instance: Instance?): Instance | false
		if instance and packages[instance] == nil then
			packages[instance] = if instance:FindFirstChildOfClass("PackageLink")
				then instance
				else packageOf(instance.Parent)
		end
		return instance ~= nil and packages[instance]
	end
	local function isCarried(entry: Log.Entry, package: Instance): boolean
		local own: any = log.byInstance[package] or {}
		return (entry.key == "CFrame" or entry.key == "WorldPivot") and (own.WorldPivot or own.CFrame) ~= nil
	end
	local function tell(entry: Log.Entry, inside: Instance?)
		local package: any = packageOf(inside)
		if package and told[package] ~= MARKED and Log.isChange(log, entry) and was(package) then
			if not told[package] then
				table.insert(touched, package)
			end
			told[package] = if isCarried(entry, package) then CARRIED else MARKED
		end
	end
	for _, entry in log.entries do
		local instance, key = entry.instance, entry.key
		if
			key == "CurrentCamera"
			and instance == workspace
			and entry.before
			and not entry.before:IsDescendantOf(workspace)
		then
			table.insert(
				gaps,
				"When the current camera leaves Workspace, Studio makes a new one. After an undo there may be two."
			)
		elseif Field.isFixed(key) then
			continue
		elseif key == "Parent" then
			tell(entry, entry.before)
			tell(entry, entry.after)
		else
			tell(entry, if ROOTS_OWN[key] or string.sub(key, 1, 1) == "@" then instance.Parent else instance)
		end
	end
	local show = Target.shower()
	for _, package in touched do
		table.insert(gaps, `The package {show(package)} {told[package]}`)
	end
	return gaps
end

-- What the call has worked on, and someone else has taken out of the place. They may have a copy to paste.
function Losses.taken(log: Log.Log): { string }
	local gaps, seen: { [Instance]: boolean } = {}, {}
	local function climb(instance: Instance?)
		while instance and not seen[instance] do
			seen[instance] = true
			if Log.isTaken(log, instance) then
				table.insert(
					gaps,
					`Someone took {Target.describe(instance)} out of the place during the call, so this record leaves out what the call did to it. If it comes back, check it for those changes.`
				)
			end
			instance = instance.Parent
		end
	end
	for _, entry in if next(log.departed) then log.entries else {} do
		if Log.isChange(log, entry) then
			climb(entry.instance)
			climb(if entry.key == "Parent" then entry.before else nil)
		end
	end
	return gaps
end

return Losses
