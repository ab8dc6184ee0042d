--!strict
-- Writes each change to the place into ServerStorage.Witness. So a dump shows even a change that was
-- reversed at once, or that no file would hold.

local witness = Instance.new("StringValue")
witness.Name, witness.Parent = "Witness", game:GetService("ServerStorage")

local function note(instance: Instance, what: string)
	witness.Value ..= `{instance.Name}: {what}; `
end

local function watch(instance: any)
	for _, event in { "Changed", "AttributeChanged", "ChildAdded", "ChildRemoved" } do
		instance[event]:Connect(function(detail)
			note(instance, `{event} {detail}`)
		end)
	end
end

for _, instance in game:GetDescendants() do
	if instance ~= witness then
		watch(instance)
	end
end

game:GetService("Selection").SelectionChanged:Connect(function()
	note(game, "SelectionChanged")
end)
