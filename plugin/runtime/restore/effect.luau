--!strict
-- What a plan comes to: its writes, their net changes to the place, and a digest of those.

local Digest = require("../digest")
local Field = require("../field")
local Order = require("../order")
local Receipt = require("../receipt")
local Target = require("../target")
local Text = require("../text")
local Value = require("../value")
local View = require("../view")
local Wire = require("../wire")
local Plan = require("./plan")

local Effect = {}

-- One step may bring an instance back and change it, and the next remove it again. Those changes would
-- be in no record, and a later undo would bring it back with them.
function Effect.writes(view: View.View): { View.Write }
	local writes, is, was = {}, View.rooted(view), View.rooted(View.new())
	for _, write in view.writes do
		if write.key == "Parent" or is(write.instance) or was(write.instance) then
			table.insert(writes, write)
		end
	end
	return writes
end

-- The children of each parent whose children the view changes.
function Effect.orders(view: View.View): Order.Orders
	local orders: Order.Orders = {}
	local function add(parent: Instance?)
		if parent and parent ~= game and not orders[parent] then
			orders[parent] = View.children(view, parent)
		end
	end
	for _, write in view.writes do
		if write.key == "Parent" then
			add(write.instance.Parent)
			add(write.value)
		end
	end
	for parent in view.arranged do
		add(parent)
	end
	return orders
end

-- Names an instance as the place has it now, or else as the view does. Nothing looks for it by that
-- name, so there is no mark, and no handle is given out.
function Effect.namer(view: View.View): (Instance) -> Wire.Target
	local place, targets = View.new(), { [game :: Instance] = Wire.GAME }
	local namesakes = { [place] = Target.namesakes(place), [view] = Target.namesakes(view) }
	local positions = { [place] = {}, [view] = {} } :: { [View.View]: { [Instance]: number } }
	local function name(instance: Instance): Wire.Target
		if targets[instance] then
			return targets[instance]
		end
		local seen = if instance:IsDescendantOf(game) or not View.inPlace(view, instance) then place else view
		local parent, own = View.read(seen, instance, "Parent"), Text.clean(View.read(seen, instance, "Name"))
		local siblings = if parent then namesakes[seen](parent, own) else {}
		for position, sibling in if positions[seen][instance] then {} else siblings do
			positions[seen][sibling] = position
		end
		targets[instance] = {
			parent = name(parent or game),
			name = own,
			class = instance.ClassName,
			index = positions[seen][instance] or 0,
			count = #siblings,
			isTarget = true,
		}
		return targets[instance]
	end
	return name
end

local function spell(value: Value.Value): string
	return `{value.t} {if value.to then Target.show(value.to) else value.v}`
end

-- The digest covers the conflicts, each value that is overwritten, and all of what is deleted.
function Effect.of(plan: Plan.Plan): ({ Receipt.Change }, string)
	local view, changes, lines = plan.view, {}, {}
	local name, place, planned = Effect.namer(view), Digest.reader(View.new()), Digest.reader(view)

	local function was(instance: Instance?): boolean
		return View.inPlace(place.view, instance)
	end
	local function add(change: Receipt.Change, detail: string)
		table.insert(changes, change)
		table.insert(lines, `{change.kind} {Target.show(change.target)} {detail}`)
	end

	local function set(instance: Instance, key: string, value: any)
		local now = Field.read(instance, key)
		if not Value.same(now, value) then
			local before, after = Receipt.encode(key, now, name), Receipt.encode(key, value, name)
			add({
				kind = "set",
				target = name(instance),
				field = Field.encode(key),
				before = before,
				after = after,
			}, `{key} {Text.digest(spell(before))} {spell(after)}`)
		end
	end

	local function create(instance: Instance)
		local digest, count = Digest.subtree(planned, instance, was)
		add(
			{ kind = "create", target = name(instance), subtree = { count = count, digest = digest } },
			digest
		)
	end

	local function remove(instance: Instance)
		local digest, count, exits = Digest.subtree(place, instance, function(member)
			return View.inPlace(view, member)
		end)
		local details = { digest }
		for _, exit in exits do
			table.insert(details, `{exit.name} {Target.show(name(exit.to))}`)
		end
		table.insert(
			details,
			if instance:IsA("Model") then Value.lasting((instance :: any).WorldPivot) else ""
		)
		add(
			{ kind = "remove", target = name(instance), subtree = { count = count, digest = digest } },
			table.concat(details, " ")
		)
	end

	for _, write in view.writes do
		local instance = write.instance
		local before, after = was(instance), View.inPlace(view, instance)
		if write.key ~= "Parent" then
			if before and after then
				set(instance, write.key, write.value)
			end
		elseif before and after then
			if write.value ~= instance.Parent then
				local from, to = name(instance.Parent), name(write.value)
				add({ kind = "move", target = name(instance), from = from, to = to }, Target.show(to))
			end
		elseif after and was(write.value) then
			create(instance)
		elseif before and View.inPlace(view, instance.Parent) then
			remove(instance)
		end
	end
	for parent, children in Effect.orders(view) do
		local staying = {}
		for _, child in if was(parent) and View.inPlace(view, parent) then children else {} do
			if child.Parent == parent then
				table.insert(staying, child)
			end
		end
		for _, slot in Order.slots(staying, parent:GetChildren()) do
			add({ kind = "move", target = name(slot.child), from = name(parent), to = name(parent) }, "")
		end
	end
	for _, step in plan.fits do
		for _, fit in step do
			if fit.why then
				table.insert(lines, fit.why)
			end
		end
	end
	table.sort(lines)
	return changes, Text.digest(table.concat(lines, "\0"))
end

return Effect
