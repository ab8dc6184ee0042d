--!strict
-- What the runtime remembers between calls: the session, handles and receipts. All of it is bounded.
-- With no store it is made afresh for each call, and nothing in it outlives that call.

local Text = require("./text")

local State = {}

local HANDLES = 250000
local OPERATIONS = 20000
-- More than the writes that can be under way, and than the calls that can wait.
local RECEIPTS, CHAIN = 256, 512

-- A map that forgets the older half of its entries when it is full.
export type Recent =
	{ young: { [any]: any }, old: { [any]: any }, count: number, size: number, full: boolean }

export type Playtest = { mode: string, running: boolean, problem: string? }

export type State = {
	lasting: boolean,
	session: string,
	prefix: string,
	minted: number,
	-- Strong references: Studio collects an instance's wrapper even while it is in the place.
	instances: Recent,
	handles: Recent,
	-- The latest removal of each removed instance.
	departures: Recent,
	-- "running", "finished" or "never", by operation.
	operations: Recent,
	receipts: Recent,
	-- How the latest runs have ended, for those that were sent behind them.
	chain: Recent,
	-- What `capture` saw, by operation.
	watches: Recent,
	replies: Recent,
	-- The runs that wait for an answer, by operation.
	paused: { [string]: any },
	-- The logs of those whose edits are in the place.
	exposed: { [string]: any },
	endsAtClose: boolean?,
	-- The `_G` and `shared` of guarded code.
	globals: { [string]: any },
	-- Whether guarded code has ever loaded a model, which it may have left there.
	loaded: boolean?,
	-- The last playtest that we started.
	playtest: Playtest?,
}

local function recent(size: number): Recent
	return { young = {}, old = {}, count = 0, size = size, full = false }
end

function State.get(map: Recent, key: any): any
	return map.young[key] or map.old[key]
end

function State.drop(map: Recent, key: any)
	if map.young[key] then
		map.count -= 1
	end
	map.young[key], map.old[key] = nil, nil
end

function State.put(map: Recent, key: any, value: any)
	if map.young[key] or map.old[key] then
		State.drop(map, key)
	end
	if map.count >= map.size then
		map.full = map.full or next(map.old) ~= nil
		map.young, map.old, map.count = {}, map.young, 0
	end
	map.young[key] = value
	map.count += 1
end

-- Names a DataModel by what is made anew each time a place is opened or played. It needs no store.
function State.mark(): string
	local _, debugId = pcall(game.GetDebugId, game, 40)
	return "vm-" .. Text.digest(`{string.len} {Text.reason(debugId)} {game.JobId}`)
end

function State.open(store: any, requestId: string): State
	if store and store.state then
		-- A Studio that stays open across an upgrade has an earlier release's state.
		local kept: any = store.state
		kept.paused, kept.exposed = kept.paused or {}, kept.exposed or {}
		kept.chain, kept.receipts.size = kept.chain or recent(CHAIN), RECEIPTS
		return kept
	end
	local state: State = {
		lasting = store ~= nil,
		session = if store then requestId else State.mark(),
		prefix = string.sub(requestId, 1, 10),
		minted = 0,
		instances = recent(HANDLES),
		handles = recent(HANDLES),
		departures = recent(HANDLES),
		operations = recent(OPERATIONS),
		receipts = recent(RECEIPTS),
		chain = recent(CHAIN),
		watches = recent(16),
		replies = recent(32),
		paused = {},
		exposed = {},
		globals = {},
	}
	if store then
		store.state = state
	end
	return state
end

function State.instanceOf(state: State, handle: string): Instance?
	return State.get(state.instances, handle)
end

function State.knownHandle(state: State, instance: Instance): string?
	local handles, instances = state.handles, state.instances
	local handle = handles.young[instance] or handles.old[instance]
	return if handle and (instances.young[handle] or instances.old[handle]) == instance then handle else nil
end

function State.bind(state: State, handle: string, instance: Instance)
	State.put(state.instances, handle, instance)
	if not State.knownHandle(state, instance) then
		State.put(state.handles, instance, handle)
	end
end

function State.mint(state: State): string
	state.minted += 1
	return `{state.prefix}:{state.minted}`
end

function State.handleOf(state: State, instance: Instance): string
	local known = State.knownHandle(state, instance)
	if known then
		return known
	end
	local handle = State.mint(state)
	State.put(state.instances, handle, instance)
	State.put(state.handles, instance, handle)
	return handle
end

return State
