--!strict
-- Studio's side of `placeguard sync`. It is sent as the code of a `run`, so the guard binds it as it does
-- an agent's. `src/features/sync/place.rs` has the other side of each shape.

type Row = {
	names: { string },
	class: string?,
	context: string?,
	other: string?,
	digest: string?,
	size: number?,
	text: string?,
	problem: string?,
	changed: boolean?,
	unset: { string }?,
}
type Values = { properties: { [string]: any }, attributes: { [string]: any } }
type Edit = {
	names: { string },
	old: string?,
	removes: boolean,
	class: string,
	replaces: boolean,
	text: string?,
	values: Values,
	before: Values,
	within: number,
}
type Move = { from: { string }, to: { string } }

local SLICE = 0.02

local function plain(text: string): string
	while string.sub(text, 1, 3) == "\239\187\191" do
		text = string.sub(text, 4)
	end
	return if string.find(text, "\r", 1, true) then (string.gsub(text, "\r+\n", "\n")) else text
end

-- As `digest` in `src/features/sync/digest.rs`. Each product stays below 2^53, and so is exact.
local function digest(text: string): string
	local bytes, first, second = buffer.fromstring(text .. "\0\0\0"), 0, 0
	local word = buffer.readu32
	for at = 0, #text - 1, 4 do
		local value = word(bytes, at)
		first = (first * 1000003 + value) % 4294967291
		second = (second * 999331 + value) % 4294967279
	end
	return `{#text}-{first}-{second}`
end

local function isScript(instance: Instance): boolean
	local class = instance.ClassName
	return class == "Script" or class == "LocalScript" or class == "ModuleScript"
end

local function numbers(written: any, into: { number }): { number }
	if type(written) ~= "table" then
		table.insert(into, written)
	else
		for _, part in if written.position then { written.position, written.orientation } else written do
			numbers(part, into)
		end
	end
	return into
end

local MAKERS: { [string]: any } = {
	BrickColor = BrickColor.new,
	CFrame = CFrame.new,
	Color3 = Color3.new,
	Color3uint8 = Color3.fromRGB,
	NumberRange = NumberRange.new,
	Rect = Rect.new,
	UDim = UDim.new,
	UDim2 = UDim2.new,
	Vector2 = Vector2.new,
	Vector3 = Vector3.new,
}

-- A value as Rojo writes it: bare, where `like` shows its type, or as `{ Type = value }`.
local function valueOf(written: any, like: any): any
	local kind: any = typeof(like)
	if type(written) == "table" and type((next(written))) == "string" then
		kind, written = next(written)
	end
	if typeof(like) == "EnumItem" then
		for _, item in (like :: any).EnumType:GetEnumItems() do
			if item.Name == written or item.Value == written then
				return item
			end
		end
	elseif MAKERS[kind] then
		return MAKERS[kind](table.unpack(numbers(written, {})))
	elseif type(written) ~= "table" and (like == nil or type(like) == type(written)) then
		return written
	end
	error("sync cannot set it to that value", 0)
end

local function isSame(a: any, b: any): boolean
	if type(a) ~= "table" or type(b) ~= "table" then
		return a == b
	end
	for key in a do
		if not isSame(a[key], b[key]) then
			return false
		end
	end
	return #a == #b
end

-- Each of these sets what is `written`, or with nil takes back what was, and says whether that changed anything.
local function setTags(instance: any, written: any, before: any): boolean
	local wanted, changed = written and (written.Tags or written) or {}, false
	for _, tag in before and (before.Tags or before) or {} do
		if not table.find(wanted, tag) and instance:HasTag(tag) then
			instance:RemoveTag(tag)
			changed = true
		end
	end
	for _, tag in wanted do
		if not instance:HasTag(tag) then
			instance:AddTag(tag)
			changed = true
		end
	end
	return changed
end

local function setProperty(instance: any, name: string, written: any, before: any): boolean
	if name == "Tags" then
		return setTags(instance, written, before)
	elseif name == "Name" or name == "Parent" or name == "Source" then
		return false
	end
	local now = instance[name]
	local wanted = if written == nil
		then (Instance.new(instance.ClassName) :: any)[name]
		else valueOf(written, now)
	if wanted ~= now then
		instance[name] = wanted
	end
	return wanted ~= now
end

local function setAttribute(instance: any, name: string, written: any, _: any): boolean
	local now, wanted = instance:GetAttribute(name), if written == nil then nil else valueOf(written, nil)
	if wanted ~= now then
		instance:SetAttribute(name, wanted)
	end
	return wanted ~= now
end

-- Without these, a script might run where or when it should not.
local VITAL: { [string]: boolean } = { Disabled = true, Enabled = true, RunContext = true }

local function setValues(instance: any, edit: Edit, isNew: boolean, row: Row)
	for kind, set in { properties = setProperty, attributes = setAttribute } :: { [string]: any } do
		local values, before = (edit.values :: any)[kind], if isNew then {} else (edit.before :: any)[kind]
		-- What has left the file goes first, since another name for it may have come.
		local due = {}
		for name in before do
			if values[name] == nil then
				table.insert(due, name)
			end
		end
		for name, value in values do
			if not isSame(value, before[name]) then
				table.insert(due, name)
			end
		end
		for _, name in due do
			local done, changed: any = pcall(set, instance, name, values[name], before[name])
			if done then
				row.changed = row.changed or changed
				continue
			end
			local why = `{name} cannot be set: {string.gsub(tostring(changed), "^.-:%d+: ", "")}`
			if kind == "properties" and VITAL[name] and isScript(instance) then
				row.problem = why
			else
				local unset = row.unset or {}
				table.insert(unset, why)
				row.unset = unset
			end
		end
	end
end

-- Gives a new instance what no file shows of the one whose place it takes.
local function inherit(new: any, old: any)
	for name, value in old:GetAttributes() do
		new:SetAttribute(name, value)
	end
	for _, tag in old:GetTags() do
		new:AddTag(tag)
	end
	if new:IsA("BaseScript") and old:IsA("BaseScript") then
		new.Enabled = old.Enabled
	end
end

return function(S: any, args: any): any
	local place = if game.PlaceId ~= 0 then tostring(game.PlaceId) else game.Name
	if args.place and args.place ~= place then
		error("Studio has a different place open now. Start sync again to mirror that one", 0)
	end

	local rested = os.clock()
	local function breathe()
		if os.clock() - rested > SLICE then
			task.wait()
			rested = os.clock()
		end
	end

	-- Each parent's children by name, with `false` for a name that several bear.
	local listings: { [Instance]: { [string]: any } } = {}
	local function listing(parent: Instance): { [string]: any }
		if not listings[parent] then
			local children: { [string]: any } = {}
			for _, child in parent:GetChildren() do
				local name = child.Name
				children[name] = children[name] == nil and child
			end
			listings[parent] = children
		end
		return listings[parent]
	end

	-- The last instance on the way and its depth, and a problem if the way forks.
	local function follow(names: { string }): (any, number, string?)
		local at: any = game:FindFirstChildOfClass(names[1])
		if not at then
			return nil, 0, nil
		end
		for depth = 2, #names do
			local child = listing(at)[names[depth]]
			if not child then
				local forks = child == false
				return at, depth - 1, if forks then "several siblings on its path have the same name" else nil
			end
			at = child
		end
		return at, #names, nil
	end

	local function describe(names: { string }): Row
		local found, depth, problem = follow(names)
		if depth < #names then
			return { names = names, problem = problem }
		elseif not isScript(found) then
			return { names = names, other = found.ClassName }
		end
		local text = plain(S.read(found))
		if not utf8.len(text) then
			return { names = names, problem = "its text in the place is not UTF-8" }
		end
		return {
			names = names,
			class = found.ClassName,
			context = if found.ClassName == "Script" then found.RunContext.Name else nil,
			digest = digest(text),
			size = #text,
			text = if args.texts then text else nil,
		}
	end

	local function namesOf(script: any): ({ string }, boolean)
		local names, readable = {}, true
		while script.Parent ~= game do
			local name = script.Name
			if not utf8.len(name) then
				name, readable = string.gsub(name, "[\128-\255]", "?"), false
			end
			table.insert(names, 1, name)
			script = script.Parent
		end
		table.insert(names, 1, script.ClassName)
		return names, readable
	end

	local function rewrite(script: any, text: string)
		S.edit(script, 1, #string.split(S.read(script), "\n"), text)
	end

	-- With no name, it leaves the place.
	local function put(child: any, parent: any, name: string?): any
		if child.Parent then
			listing(child.Parent)[child.Name] = nil
		end
		if name then
			listing(parent)[name] = child
			child.Name, child.Parent = name, parent
		else
			child:Destroy()
		end
		return child
	end

	-- The parent of the instance at `names`, with a Folder for each that is missing on the way.
	local function parentOf(names: { string }): any
		local at, depth = follow(table.move(names, 1, #names - 1, 1, {}))
		for level = depth + 1, #names - 1 do
			at = if level == 1
				then game:GetService(names[1])
				else put(Instance.new("Folder"), at, names[level])
		end
		return at
	end

	local function succeed(new: any, old: any)
		for _, child in old:GetChildren() do
			child.Parent = new
		end
		listings[new] = nil
		old:Destroy()
	end

	local function create(edit: Edit, old: any, row: Row): any
		local made, new: any = pcall(Instance.new :: any, edit.class)
		if not made then
			row.problem = `Studio cannot create a {edit.class}`
			return nil
		elseif old then
			inherit(new, old)
		end
		setValues(new, edit, true, row)
		if row.problem then
			return nil
		end
		local parent = parentOf(edit.names)
		row.changed = true
		put(new, parent, edit.names[#edit.names])
		if old then
			if isScript(old) and isScript(new) and not edit.text then
				rewrite(new, S.read(old))
			end
			succeed(new, old)
		end
		return new
	end

	-- Nothing yields between the comparison and the write.
	local function apply(edit: Edit): Row
		local now, names = describe(edit.names), edit.names
		local row: Row, at, depth = { names = names }, follow(names)
		if now.problem or now.digest ~= edit.old or (now.other and edit.text and not edit.replaces) then
			row.problem = now.problem or "it changed in the place meanwhile"
		elseif edit.removes and #at:GetChildren() > 0 then
			row.problem = "its file is gone, but it has children in the place"
		elseif edit.removes then
			put(at, nil, nil)
			row.changed = true
		elseif depth < edit.within then
			row.problem = "its parent script is not in the place"
		elseif #names == 1 then
			setValues(game:GetService(names[1]), edit, false, row)
		elseif depth < #names or edit.replaces then
			at = create(edit, if depth == #names then at else nil, row)
		else
			setValues(at, edit, false, row)
		end
		if edit.text and not row.problem then
			rewrite(at, edit.text :: string)
			row.changed = true
		end
		return row
	end

	local function move(wanted: Move): Row
		local from, to = describe(wanted.from), describe(wanted.to)
		local replaces = from.class ~= nil and to.other == "Folder"
		if not (from.class or from.other) or to.class or (to.other and not replaces) or to.problem then
			return { names = wanted.to, problem = "it changed in the place meanwhile" }
		end
		local own, folder = follow(wanted.from), if replaces then follow(wanted.to) else nil
		if own == follow(table.move(wanted.to, 1, #wanted.from, 1, {})) then
			-- It goes into a folder that takes its name.
			listing(own.Parent)[own.Name], own.Parent = nil, nil
		end
		put(own, parentOf(wanted.to), wanted.to[#wanted.to])
		if folder then
			inherit(own, folder)
			succeed(own, folder)
		end
		return { names = wanted.to }
	end

	local rows: { Row } = {}
	for _, names in args.paths or {} do
		table.insert(rows, describe(names))
		breathe()
	end
	for _, root in args.under or {} do
		local top, depth, problem = follow(root)
		if problem then
			table.insert(rows, { names = root, problem = problem })
		elseif depth == #root then
			local all = top:GetDescendants()
			table.insert(all, top)
			for _, instance in all do
				if isScript(instance) and instance:IsDescendantOf(game) then
					local names, readable = namesOf(instance)
					local unreadable: Row = { names = names, problem = "a name on its path is not UTF-8" }
					table.insert(rows, if readable then describe(names) else unreadable)
				end
				breathe()
			end
		end
	end
	for _, wanted in args.moves or {} do
		local row = move(wanted)
		table.insert(rows, row)
		if row.problem then
			break
		end
	end
	for _, edit in args.edits or {} do
		table.insert(rows, apply(edit))
	end
	-- As text, since each bridge writes a returned table in its own way.
	return game:GetService("HttpService")
		:JSONEncode({ place = place, rows = if #rows > 0 then rows else nil })
end
