--!strict
-- The code's own `_G` and `shared`. Studio's hold the runtime.

local Call = require("./call")
local Frames = require("./frames")
local Membrane = require("./membrane")

local Shared = {}

export type Shared = {
	_G: any,
	shared: any,
	-- Both have it, and the code must not see that.
	metatable: any,
	-- Keeps their data for the next call.
	save: (hasModules: boolean) -> (),
}

local NAMES = { "_G", "shared" }

local function tell(call: Call.Call, sentence: string)
	table.insert(call.cleanups, function()
		return sentence
	end)
end

-- A copy of what the last call left.
local function restore(call: Call.Call, membrane: Membrane.Membrane, mode: string): any
	-- What is too deep to be copied out again is dropped, or it would fail every later call.
	local copied, tables: any = pcall(membrane.outward, call.state.globals[mode] or {}, nil)
	if not copied then
		call.state.globals[mode], tables = nil, {}
		tell(call, "The data in _G and shared was nested too deeply, so it was cleared.")
	end
	for _, real in membrane.reals do
		call.carried[real] = true
		if call.log and call.state.loaded and typeof(real) == "Instance" and real ~= game then
			call.log.loaded = call.log.loaded or not real:IsDescendantOf(game) or nil
		end
	end
	return tables
end

function Shared.new(call: Call.Call, membrane: Membrane.Membrane): Shared
	if call.live then
		-- There they are the game's, from `Game.addTables`.
		return { _G = nil, shared = nil, metatable = nil, save = function() end }
	end
	-- Apart, so that code with no right to edit cannot steer code that has it.
	local mode = if call.readOnly then "safe" else "edit"
	local tables = restore(call, membrane, mode)

	-- By table, the keys that a caller's own code has added. A module loads afresh in each call, and must
	-- not find there what it left the last time.
	local lasting: { [any]: { [any]: any } } = {}
	local metatable = {}
	function metatable.__newindex(target: any, key: any, value: any)
		rawset(target, key, value)
		if lasting[target] then
			local writer = Frames.at(call.frames, nil, 1)
			lasting[target][key] = if writer and writer.unit == call.frames.units[1] then true else nil
		end
	end
	for _, name in NAMES do
		local own = tables[name] or {}
		tables[name], lasting[own] = own, table.clone(own)
		setmetatable(own, metatable)
	end

	local function withoutModules(own: any): (any, boolean)
		local left, hasLost = if table.isfrozen(own) then table.clone(own) else own, false
		for key in next, own do
			if lasting[own][key] == nil then
				rawset(left, key, nil)
				hasLost = true
			end
		end
		return left, hasLost
	end

	local function save(hasModules: boolean)
		for _, name in if hasModules then NAMES else {} do
			local left, hasLost = withoutModules(tables[name])
			tables[name] = left
			if hasLost then
				tell(
					call,
					`What modules added to {name} was cleared when the call ended. The next call loads them again.`
				)
			end
		end
		local kept, dropped = membrane.keepable(tables)
		call.state.globals[mode] = if call.dryRun then call.state.globals[mode] else kept
		if dropped > 0 then
			tell(
				call,
				"Functions stored in _G or shared were removed when the call ended. Other data there is kept."
			)
		end
	end
	return { _G = tables._G, shared = tables.shared, metatable = metatable, save = save }
end

return Shared
