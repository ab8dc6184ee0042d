--!strict
-- The facts about the engine that placeguard relies on, each tried on scratch objects.
-- It returns Studio's version, and then a line for each: the fact, a tab, how Studio differs if it does,
-- a tab, and what was found where Studio may do one thing or another.

local folder = Instance.new("Folder")
-- Should Studio stop in the middle, this keeps it out of the saved place.
folder.Name, folder.Archivable = "placeguard-doctor", false
folder.Parent = workspace

local function part(name: string): any
	local made = Instance.new("Part")
	made.Name, made.CFrame = name, CFrame.new(0, 50000, 0)
	made.Parent = folder
	return made
end

local function same(found: any, expected: any)
	if found ~= expected then
		error(`expected {expected}, found {found}`, 0)
	end
end

local function throws(work: () -> ())
	if pcall(work) then
		error("it did not throw", 0)
	end
end

local knowsVersion, studioVersion = pcall(version)
local lines = { if knowsVersion then studioVersion else "unknown" }

-- Roblox turns its sandbox on and off from afar. placeguard does without what that withholds.
-- selene: allow(global_usage)
local isSandboxed = _G == nil

-- `check` throws only where placeguard would then be wrong. It may return what it has found.
local function fact(name: string, check: () -> ...string?)
	local held, result = pcall(check)
	folder:ClearAllChildren()
	local said = string.gsub(if held then result or "" else `{result} `, "%c", " ")
	if not held and isSandboxed and string.find(said, "[Cc]apabilit") then
		held, said = true, "not tried, because Roblox's sandbox does not allow it"
	end
	table.insert(lines, if held then `{name}\t\t{said}` else `{name}\t{said}`)
end

local function luauFacts()
	fact("RunService:IsEdit() is true outside a playtest", function()
		same(game:GetService("RunService"):IsEdit(), true)
	end)
	fact("`shared` can be written", function()
		if not shared then
			return "not tried, because `shared` does not exist here"
		end
		return same(table.isfrozen(shared), false)
	end)
	fact("debug.info gives a loaded chunk's name and line", function()
		local loads, chunk: any = pcall(loadstring, "\nreturn debug.info(1, 'sl')", "=probe")
		if not loads then
			return "not tried, since there is no loadstring here"
		end
		local source, line = chunk()
		return same(`{source}:{line}`, "probe:2")
	end)
	fact("The string library cannot be changed", function()
		same(table.isfrozen(string), true)
	end)
	fact("A cancelled thread never runs", function()
		local ran = false
		task.cancel(task.defer(function()
			ran = true
		end))
		task.wait()
		same(ran, false)
	end)
	fact("Datatypes cannot be changed in place", function()
		throws(function()
			(CFrame.new() :: any).X = 1
		end)
	end)
end

local function instanceFacts()
	fact("A method taken from one instance works on another", function()
		same((game :: any).IsA(part("Any"), "BasePart"), true)
	end)
	fact("A name with a small first letter means the same property, or none", function()
		local probe = part("Alias")
		local isWritten = pcall(function()
			probe.anchored = true
		end)
		same(probe.Anchored, isWritten)
		probe.brickColor = BrickColor.new("Lime green")
		same(probe.BrickColor.Name, "Lime green")
		return if isWritten then "`anchored` can be set" else "`anchored` cannot be set, and `brickColor` can"
	end)
	fact("A number is stored as float32", function()
		local probe, bytes = part("Float"), buffer.create(4)
		probe.Reflectance = 0.1
		buffer.writef32(bytes, 0, 0.1)
		same(probe.Reflectance, buffer.readf32(bytes, 0))
	end)
	fact("A CFrame and a colour that are read can be written back exactly", function()
		local first, second = part("First"), part("Second")
		first.Orientation, first.Color = Vector3.new(11, 23, 37), Color3.new(0.123, 0.456, 0.789)
		second.CFrame, second.Color = first.CFrame, first.Color
		same(second.CFrame, first.CFrame)
		same(second.Color, first.Color)
		-- Studio cuts a colour down to bytes, so one that reads a little low would lose a step.
		for byte = 0, 255 do
			first.Color = Color3.new((byte + 0.25) / 255 % 1, 0, 0)
			second.Color = first.Color
			same(second.Color, first.Color)
		end
	end)
	fact("An unparented instance can come back, and a destroyed one cannot", function()
		local probe = part("Removed")
		probe.Parent = nil
		probe.Parent = folder
		probe:Destroy()
		throws(function()
			probe.Parent = folder
		end)
	end)
	fact("Children are listed in the order of their parenting", function()
		local first, second = part("First"), part("Second")
		first.Parent = nil
		first.Parent = folder
		same(table.find(folder:GetChildren(), second), 1)
	end)
	fact("Clone leaves out what is not Archivable", function()
		local probe = part("Cloned")
		Instance.new("Folder", probe).Archivable = false
		same(#probe:Clone():GetChildren(), 0)
	end)
	fact("Attributes and tags are listed as they were set", function()
		local probe = part("Marked")
		probe:SetAttribute("Probe", 7)
		probe:AddTag("placeguard-doctor")
		same(`{probe:GetAttributes().Probe} {probe:GetTags()[1]}`, "7 placeguard-doctor")
	end)
	fact("A part that moves with a weld is among the connected parts", function()
		local first, second = part("First"), part("Second")
		local weld = Instance.new("Weld")
		weld.Part0, weld.Part1, weld.Parent = first, second, first
		first.CFrame = CFrame.new(0, 50010, 0)
		local moved = second.Position.Y ~= 50000
		same(not moved or table.find(first:GetConnectedParts(true), second) ~= nil, true)
	end)
end

local function orderFacts()
	local function names(parent: Instance): string
		local all = {}
		for position, child in parent:GetChildren() do
			all[position] = child.Name
		end
		return table.concat(all, " ")
	end
	local function list(length: number): (Instance, { Instance })
		local parent, children = Instance.new("Folder", folder), {}
		for position = 1, length do
			children[position] = Instance.new("Folder")
			children[position].Name, children[position].Parent = tostring(position), parent
		end
		return parent, children
	end
	fact("A child that leaves a long list changes the order in a way that an undo knows", function()
		local shortest: number?
		for _, length in { 3, 19, 20, 21, 22, 40, 100 } do
			local parent, children = list(length)
			local before = names(parent)
			children[2].Parent = nil
			local closed = string.gsub(before, " 2 ", " ", 1)
			local filled = string.gsub(before, " 2 (.*) (%d+)$", " %2 %1", 1)
			if names(parent) ~= closed then
				same(names(parent), filled)
				shortest = shortest or length
			end
		end
		return if shortest
			then `with {shortest} children or more, the last fills the gap`
			else "the gap closes, however long the list"
	end)
	fact("Children that step into a sibling and out again come last, in their turn", function()
		local parent, children = list(40)
		local before = names(parent)
		children[5].Parent = nil
		children[5].Parent = parent
		for _, home in { children[5], parent } do
			for position = 6, #children do
				children[position].Parent = home
			end
		end
		same(names(parent), before)
	end)
	fact("A copy from SerializationService keeps the order of a long list", function()
		local service, parent = game:GetService("SerializationService"), list(40)
		same(
			names(service:DeserializeInstancesAsync(service:SerializeInstancesAsync({ parent }))[1]),
			names(parent)
		)
	end)
end

local function pivotFacts()
	local SET = CFrame.new(7, 50007, 7)
	local function model(): (any, any)
		local made, inside = Instance.new("Model", folder), part("Inside")
		inside.Parent = made
		return made, inside
	end
	-- As `runtime/field.luau` finds it out.
	local function seemsSet(original: Instance): boolean
		local copy: any, probe = Instance.fromExisting(original), Instance.new("Part")
		if copy.PrimaryPart then
			copy.PrimaryPart = nil
		end
		local pivot = copy:GetPivot()
		probe.Position, probe.Parent = pivot.Position + Vector3.one * 64, copy
		return copy:GetPivot() == pivot
	end
	local function follows(made: any, inside: any): boolean
		local pivot = made:GetPivot()
		inside.Position += Vector3.new(16, 0, 0)
		return made:GetPivot() ~= pivot
	end
	fact("A pivot follows its model's parts until it is set", function()
		local made, inside = model()
		local reads = if made.WorldPivot == made:GetPivot()
			then "the middle of the parts"
			elseif made.WorldPivot == CFrame.identity then "the identity"
			else tostring(made.WorldPivot)
		same(follows(made, inside), true)
		made.WorldPivot = SET
		same(follows(made, inside), false)
		same(made.WorldPivot, SET)
		return `until then, WorldPivot reads as {reads}`
	end)
	fact("Instance.fromExisting shows whether a model's pivot has been set", function()
		local made, inside = model()
		same(seemsSet(made), false)
		-- Looking must not set it.
		same(follows(made, inside), true)
		for _, pivot in { CFrame.identity, SET } do
			made = model()
			made.WorldPivot = pivot
			same(seemsSet(made), true)
		end
	end)
	fact("A model that loses its primary part can be given its old pivot again", function()
		local made, inside = model()
		made.WorldPivot = SET
		made.PrimaryPart = inside
		made.PrimaryPart = nil
		local isReset = made.WorldPivot ~= SET
		made.WorldPivot = SET
		same(made:GetPivot(), SET)
		-- A record says so where this sets a pivot for good, and must be able to tell.
		made, inside = model()
		made.PrimaryPart = inside
		made.PrimaryPart = nil
		local isSet = seemsSet(made)
		same(follows(made, inside), not isSet)
		return `clearing PrimaryPart {if isReset then "resets" else "keeps"} a pivot that was set, `
			.. `and {if isSet then "sets" else "leaves"} one that was not`
	end)
end

local function attributeFacts()
	fact("An attribute that points at an instance can be read, emptied and copied", function()
		local holder, inside, outside = part("Holder"), part("Twin"), part("Twin")
		inside.Parent = holder
		if not pcall(holder.SetAttribute, holder, "In", inside) then
			return "this Studio has no such attributes"
		end
		holder:SetAttribute("Out", outside)
		holder:SetAttribute("None", InstanceHandle.new())
		local read = holder:GetAttributes()
		same(`{typeof(read.In)} {typeof(read.None)}`, "InstanceHandle InstanceHandle")
		same(read.In:Get() == inside and read.Out:Get() == outside, true)
		same(read.None == InstanceHandle.new(), true)
		outside.Parent = nil
		same(holder:GetAttribute("Out"):Get(), outside)
		local service = game:GetService("SerializationService")
		local copy: any = service:DeserializeInstancesAsync(service:SerializeInstancesAsync({ holder }))[1]
		same(copy:GetAttribute("In"):Get() == copy.Twin, true)
		local out = copy:GetAttribute("Out")
		same(out and out:Get(), nil)
		return `in a copy, one that pointed outside it {if out then "points at nothing" else "is gone"}`
	end)
end

-- No script can make a package, so this only looks at those that the place has.
local function packageFacts()
	fact("A package can be told by its PackageLink", function()
		local link: any = nil
		for _, name in
			{ "Workspace", "ReplicatedStorage", "ServerStorage", "ServerScriptService", "StarterGui" }
		do
			link = link or game:GetService(name):FindFirstChildWhichIsA("PackageLink", true)
		end
		if not link then
			return "not tried, since the place has none"
		end
		same(link.Parent:FindFirstChildOfClass("PackageLink"), link)
		local isReadable = pcall(function()
			return link.Status
		end)
		return `a plugin {if isReadable then "can" else "cannot"} read whether it is modified. `
			.. "placeguard assumes that an edit inside a package marks it as modified, and has not tried that on yours"
	end)
end

local function geometryFacts()
	fact("A spatial query finds a part that has only just moved into its box", function()
		local probe, box = part("Moved"), CFrame.new(0, 50100, 0)
		probe.Size, probe.CFrame = Vector3.one, CFrame.new(0.95, 50100, 0)
		same(workspace:GetPartBoundsInBox(box, Vector3.one)[1], probe)
	end)
	fact("A wedge is tall at its back", function()
		local probe = part("Wedge")
		probe.Shape, probe.Size = Enum.PartType.Wedge, Vector3.one * 8
		local hit = workspace:Raycast(Vector3.new(0, 50010, 2), Vector3.new(0, -20, 0))
		same(hit and math.round(hit.Position.Y), 50002)
	end)
end

local function serviceFacts()
	fact("EncodingService hashes to raw bytes", function()
		local service = game:GetService("EncodingService")
		local hash = service:ComputeBufferHash(buffer.fromstring("abc"), Enum.HashAlgorithm.Sha256)
		same(string.format("%d %08x", buffer.len(hash), buffer.readu32(hash, 0)), "32 bf1678ba")
	end)
	fact("EncodingService writes padded Base64, and Zstandard", function()
		local service, bytes = game:GetService("EncodingService"), buffer.fromstring("\255\254")
		same(buffer.tostring(service:Base64Encode(bytes)), "//4=")
		same(buffer.readu32(service:CompressBuffer(bytes, Enum.CompressionAlgorithm.Zstd, 3), 0), 0xFD2FB528)
	end)
	fact("SerializationService keeps the order of roots, and references among them", function()
		local service, pointer = game:GetService("SerializationService"), Instance.new("ObjectValue")
		pointer.Value, pointer.Parent = part("Pointed"), folder
		local copies =
			service:DeserializeInstancesAsync(service:SerializeInstancesAsync({ pointer, pointer.Value }))
		same(copies[1].Value, copies[2] or false)
	end)
	fact("ReflectionService lists properties with their rights", function()
		local anchored: any = nil
		for _, property in game:GetService("ReflectionService"):GetPropertiesOfClass("Part") do
			anchored = if property.Name == "Anchored" then property else anchored
		end
		same(anchored ~= nil and anchored.Permits.Write ~= nil, true)
	end)
	fact("A script can be written and parented, and its editor sees the text", function()
		local probe = Instance.new("ModuleScript")
		-- In Drafts mode, text that a script is given before its parent is lost.
		probe.Parent = folder
		probe.Source = "return 1"
		same(game:GetService("ScriptEditorService"):GetEditorSource(probe), "return 1")
	end)
	fact("UpdateSourceAsync stores more than 200,000 bytes", function()
		local service, probe = game:GetService("ScriptEditorService"), Instance.new("ModuleScript", folder)
		local long = string.rep("-- a line\n", 21000)
		service:UpdateSourceAsync(probe, function()
			return long
		end)
		same(#service:GetEditorSource(probe), #long)
	end)
	fact("StudioTestService and PluginConnectionService are there, for playtests", function()
		same(type(game:GetService("StudioTestService").ExecuteMultiplayerTestAsync), "function")
		local service = game:GetService("PluginConnectionService")
		same(service:CanHaveConnectionType(Enum.PluginConnectionTargetType.Test), true)
	end)
	fact("ChangeHistoryService gives a plugin one recording at a time", function()
		local service = game:GetService("ChangeHistoryService")
		-- Roblox's bridge runs all Luau inside a recording of its own.
		if service:IsRecordingInProgress() then
			return same(service:TryBeginRecording("placeguard doctor"), nil)
		end
		local recording = service:TryBeginRecording("placeguard doctor")
			or error("TryBeginRecording returned nil", 0)
		local second = service:TryBeginRecording("placeguard doctor")
		service:FinishRecording(recording, Enum.FinishRecordingOperation.Append)
		same(second, nil)
	end)
end

luauFacts()
instanceFacts()
orderFacts()
pivotFacts()
attributeFacts()
packageFacts()
geometryFacts()
serviceFacts()
folder:Destroy()
return table.concat(lines, "\n")
