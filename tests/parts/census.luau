-- Every instance of the random scene by its stamp, read with no placeguard in between.
local lines = {}
local function stamp(it)
	return it and it:IsDescendantOf(game) and it:GetAttribute("Stamp") or ""
end
local function round(...)
	local numbers = { ... }
	for position, number in numbers do
		numbers[position] = math.round(number * 50.3) + 0
	end
	return table.concat(numbers, " ")
end
local function visit(it, path)
	local values = { it.ClassName, it.Name, tostring(it:GetAttribute("Level")) }
	local tags, references = it:GetTags(), {}
	table.sort(tags)
	table.insert(values, table.concat(tags, ","))
	if it:IsA("Part") then
		table.insert(
			values,
			round(it.CFrame:GetComponents()) .. ` {it.Color:ToHex()} {round(it.Size.X, it.Size.Y)}`
		)
	elseif it:IsA("Attachment") then
		table.insert(values, round(it.CFrame:GetComponents()))
	elseif it:IsA("ModuleScript") then
		table.insert(values, (string.gsub(it.Source, "\n", " ")))
	elseif it:IsA("ObjectValue") then
		references = { stamp(it.Value) }
	elseif it:IsA("Model") then
		references = { stamp(it.PrimaryPart) }
	elseif it:IsA("Weld") then
		references = { stamp(it.Part0), stamp(it.Part1) }
	end
	local fields =
		{ stamp(it), stamp(it.Parent), path, table.concat(values, " "), table.concat(references, ",") }
	table.insert(lines, table.concat(fields, "|"))
	local counts, seen = {}, {}
	for _, child in it:GetChildren() do
		counts[child.Name] = (counts[child.Name] or 0) + 1
	end
	for _, child in it:GetChildren() do
		local name = child.Name
		seen[name] = (seen[name] or 0) + 1
		local own = if string.find(name, ".", 1, true) then `["{name}"]` else `.{name}`
		visit(child, path .. own .. (if counts[name] > 1 then `#{seen[name]}` else ""))
	end
end
visit(workspace.Root, "Workspace.Root")
visit(game:GetService("ServerStorage"), "ServerStorage")
return table.concat(lines, "\n")
