--!strict
-- Studio's side of `placeguard sync`. It is sent as the code of a `run`, so the guard binds it as it does
-- an agent's. `src/features/sync/place.rs` has the other side of each shape.

type Row = {
	names: { string },
	class: string?,
	digest: string?,
	size: number?,
	text: string?,
	problem: string?,
}
type Edit = { names: { string }, class: string, old: string?, text: string?, within: number }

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

return function(S: any, args: any): any
	local place = if game.PlaceId ~= 0 then tostring(game.PlaceId) else game.Name
	if args.place and args.place ~= place then
		error("Studio holds another place now. Start sync again to mirror that one", 0)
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
				return at, depth - 1, if forks then "several siblings on its path have one name" else nil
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
			return { names = names, problem = `it is a {found.ClassName} in the place` }
		end
		local text = plain(S.read(found))
		if not utf8.len(text) then
			return { names = names, problem = "its text in the place is not UTF-8" }
		end
		return {
			names = names,
			class = found.ClassName,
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

	local function add(parent: any, class: string, name: string): any
		local child: any = Instance.new(class)
		child.Name = name
		listing(parent)[name] = child
		child.Parent = parent
		return child
	end

	-- Gives the reason if it leaves the script alone. Nothing yields between the comparison and the write.
	local function apply(edit: Edit): string?
		local now, names, text = describe(edit.names), edit.names, edit.text
		if now.problem or now.digest ~= edit.old then
			return now.problem or "it changed in the place meanwhile"
		end
		local at, depth = follow(names)
		if not text then
			if #at:GetChildren() > 0 then
				return "its file is gone, but it has children in the place"
			end
			at:Destroy()
			return nil
		elseif depth < edit.within then
			return "the script that holds it is not in the place"
		end
		for level = depth + 1, #names do
			at = if level == 1
				then game:GetService(names[1])
				else add(at, if level == #names then edit.class else "Folder", names[level])
		end
		rewrite(at, text)
		return nil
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
	for _, edit in args.edits or {} do
		table.insert(rows, { names = edit.names, problem = apply(edit) })
	end
	-- As text, since each bridge writes a returned table in its own way.
	return game:GetService("HttpService")
		:JSONEncode({ place = place, rows = if #rows > 0 then rows else nil })
end
