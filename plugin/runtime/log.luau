--!strict
-- The old and new value of every field that a call touches.
--
-- The old value is read just before the first write. The new one is read as soon as the call yields,
-- before a person can edit anything, so that their work is never taken for the call's.

local Field = require("./field")
local Order = require("./order")
local Value = require("./value")
local merge = require("./merge")

local Log = {}

export type Entry = {
	instance: any,
	key: string,
	before: any,
	after: any,
	page: number?,
	-- Another call has set the field too, maybe to the same value, while this one waited.
	claimed: boolean?,
	-- The call's edit from before someone else's, if it has written again since and that one still counts.
	earlier: { before: any, after: any }?,
}

-- Something that the call created, as it was when the call first yielded with it in the place. `home` is its
-- nearest ancestor that is older than the call.
export type Exposed = { values: { [string]: any }, children: { Instance }, parent: Instance?, home: Instance }

export type Log = {
	entries: { Entry },
	byInstance: { [Instance]: { [string]: Entry } },
	-- What was noted since the last seal, by key. It need not hold what was only jotted.
	noted: { [string]: { [Instance]: boolean } },
	-- Notes a value that the caller has just read, and knows not to be noted.
	add: (instance: Instance, key: string, before: any) -> (),
	-- As `add`, for the hot path: the field may have been noted already, and the first value counts.
	jot: (instance: Instance, key: string, before: any) -> (),
	note: (instance: Instance, key: string) -> boolean,
	-- Puts off sealing while the engine works on a change, until the function that it gives is called.
	hold: () -> () -> (),
	seal: () -> (),
	-- How many values have been noted so far.
	total: () -> number,
	-- For a write that is interrupted: gives the function that notes anew all that is noted now.
	bookmark: () -> () -> (),
	-- Call it before a parent's children change their order, or with what they were.
	noteOrder: (parent: Instance, children: { Instance }?) -> (),
	-- The parents that it was called for.
	reordered: { Instance },
	-- The order that one of them would have without the call.
	order: (parent: Instance) -> { Instance },
	-- Goes on with copies of instances that the engine has destroyed.
	replace: (Order.Heirs) -> (),
	heirs: { [Instance]: Instance },
	-- Whether the call has made it.
	isNew: (instance: Instance) -> boolean,
	exposed: { [Instance]: Exposed },
	-- The home of each of those that someone else has worked on.
	shared: { [Instance]: Instance },
	-- What has left the place while the call waited, at anyone's hands.
	departed: { [Instance]: boolean },
	-- What has happened that cannot be recorded, a sentence each.
	gaps: { string },
	-- Whether it has waited for a person with its edits in the place.
	wasExposed: boolean?,
	-- Whether something that is older than the call may have come into the place.
	revives: boolean?,
	-- Whether the code has had a loaded model in hand, so that what it created may be anyone's.
	loaded: boolean?,
	-- Whether the code has cloned anything.
	cloned: boolean?,
	-- What `Digest.readAhead` has read of instances that have not changed since.
	digests: { [Instance]: string }?,
	-- How many seals there have been.
	page: number,
}

-- Beyond this, a loop that sets the same few fields for ever must not fill the memory.
local MOST_JOTTED = 250000

local pcall = pcall

-- Whether an edit still counts once someone has written over it. Part of a script's text or of a cube of
-- terrain may remain. And a call that is recorded during a wait for a person takes it for its own start.
function Log.outlasts(log: Log, key: string): boolean
	return log.wasExposed or key == "$" or string.sub(key, 1, 1) == "~"
end

function Log.entry(log: Log, instance: Instance, key: string): Entry?
	return log.byInstance[instance] and log.byInstance[instance][key]
end

-- Whether all that has been sealed is values.
function Log.movesNothing(log: Log): boolean
	for _, entry in log.entries do
		if entry.key == "Parent" then
			return false
		end
	end
	return true
end

-- Whether someone else has taken it out of the place, with all that it holds. Call it after a seal.
function Log.isTaken(log: Log, instance: Instance): boolean
	if not log.departed[instance] or instance.Parent then
		return false
	end
	local move = Log.entry(log, instance, "Parent")
	if log.exposed[instance] or log.shared[instance] or not log.isNew(instance) then
		return not move or move.after ~= nil
	end
	-- The log does not follow what the call makes and then destroys.
	return false
end

function Log.isNoted(log: Log, instance: Instance, key: string): boolean
	return log.noted[key] ~= nil and log.noted[key][instance] == true
end

-- `fresh` holds what the call has made.
function Log.new(onFirst: () -> (), fresh: { [any]: boolean }?): Log
	local log: any = { entries = {}, byInstance = {}, noted = {}, reordered = {}, page = 0 }
	log.heirs, log.exposed, log.shared, log.departed, log.gaps = {}, {}, {}, {}, {}
	local entries, byInstance, noted = log.entries, log.byInstance, log.noted
	local instances, keys, befores, count = {}, {}, {}, 0
	local holds, sealed = 0, 0

	function log.isNew(instance: Instance): boolean
		return fresh ~= nil and fresh[instance] == true
	end

	function log.total(): number
		return sealed + count
	end

	local function sealUnlessHeld()
		if holds == 0 then
			log.seal()
		end
	end

	function log.add(instance: Instance, key: string, before: any)
		if count == 0 then
			if log.page == 0 then
				onFirst()
			end
			-- It throws in a deep chain of deferred threads. The end of the call seals in any case.
			pcall(task.defer, sealUnlessHeld)
		end
		local column = noted[key]
		if not column then
			column = {}
			noted[key] = column
		end
		column[instance] = true
		count += 1
		instances[count], keys[count], befores[count] = instance, key, before
	end

	function log.jot(instance: Instance, key: string, before: any)
		if count > 0 and count < MOST_JOTTED then
			local position = count + 1
			count, instances[position], keys[position], befores[position] = position, instance, key, before
		elseif not (noted[key] and noted[key][instance]) then
			log.add(instance, key, before)
		end
	end

	-- For each parent, its children before the call. And as the call left them, unless it is at work on them.
	local orders: Order.Orders, left: Order.Orders, open: { Instance } = {}, {}, {}

	local function rebased(parent: Instance, children: { Instance }): { Instance }
		for position = 1, math.max(#children, #left[parent]) do
			if children[position] ~= left[parent][position] then
				return Order.insert(children, Order.slots(orders[parent], left[parent]))
			end
		end
		return orders[parent]
	end

	function log.noteOrder(parent: Instance, children: { Instance }?)
		if parent ~= game and (left[parent] or not orders[parent]) then
			local now = children or parent:GetChildren()
			if not orders[parent] then
				table.insert(log.reordered, parent)
			end
			orders[parent], left[parent] = if left[parent] then rebased(parent, now) else now, nil
			table.insert(open, parent)
		end
	end

	function log.order(parent: Instance): { Instance }
		return if left[parent] then rebased(parent, parent:GetChildren()) else orders[parent]
	end

	function log.replace(heirs: Order.Heirs)
		for _, list in { log.heirs, instances, befores } do
			Order.replace(list, heirs)
		end
		for dead, heir in heirs do
			log.heirs[dead], byInstance[heir], byInstance[dead] = heir, byInstance[dead], nil
		end
		for _, entry in entries do
			entry.instance, entry.before =
				heirs[entry.instance] or entry.instance, heirs[entry.before] or entry.before
		end
		for _, order in orders do
			Order.replace(order, heirs)
		end
	end

	function log.note(instance: Instance, key: string): boolean
		-- Also when it is moved again, since it then leaves another gap.
		if key == "Parent" and instance.Parent then
			log.noteOrder(instance.Parent)
		end
		if noted[key] and noted[key][instance] then
			return false
		end
		log.add(instance, key, Field.read(instance, key))
		return true
	end

	function log.hold(): () -> ()
		holds += 1
		return function()
			holds -= 1
			pcall(task.defer, sealUnlessHeld)
		end
	end

	function log.bookmark(): () -> ()
		local marked, markedKeys = table.clone(instances), table.clone(keys)
		return function()
			for position, instance in marked do
				log.note(instance, markedKeys[position])
			end
		end
	end

	function log.seal()
		local page, read = log.page, Field.read
		for position = 1, count do
			local instance, key, before = instances[position], keys[position], befores[position]
			local own = byInstance[instance]
			local entry = own and own[key]
			if entry and entry.page == page then
				continue
			end
			local readable, after = pcall(read, instance, key)
			if not entry then
				entry = { instance = instance, key = key, before = before, page = page }
				if own then
					own[key] = entry
				else
					byInstance[instance] = { [key] = entry }
				end
				entries[#entries + 1] = entry
			end
			local isLater = entry.page ~= page
			entry.page = page
			if isLater and not Value.same(entry.after, before) then
				if not readable or Value.same(after, before) then
					continue
				end
				-- Someone else wrote in between. Theirs is the value that an undo owes them.
				local exposed = key == "Parent" and log.exposed[instance]
				if exposed then
					-- It is the call's creation all the same.
					log.shared[instance], entry.after = exposed.home, after
					continue
				end
				local merged = key == "$" and merge(entry.after, entry.before, before)
				if not merged and Log.outlasts(log, key) and not Value.same(entry.before, entry.after) then
					entry.earlier = entry.earlier or { before = entry.before, after = entry.after }
				end
				entry.before = merged or before
			end
			entry.after = if readable then after else before
		end
		for _, parent in open do
			left[parent] = parent:GetChildren()
		end
		table.clear(open)
		if count > 0 then
			sealed += count
			instances, keys, befores, count = {}, {}, {}, 0
			table.clear(noted)
			log.page += 1
		end
	end

	return log
end

-- Tells each call that waits with its edits in the place which fields the call of `log` has set.
function Log.claim(log: Log, waiting: { [string]: Log })
	for _, other in waiting do
		for _, entry in log.entries do
			local theirs = other.byInstance[entry.instance] and other.byInstance[entry.instance][entry.key]
			if theirs and Value.same(theirs.after, entry.after) then
				theirs.claimed = true
			end
		end
	end
end

-- The instances that would take someone else's work along if they were taken away.
function Log.holders(log: Log): { [Instance]: boolean }
	local holders = {}
	for instance in log.shared do
		local holder: Instance? = instance
		while holder and not holders[holder] do
			holders[holder] = true
			holder = holder.Parent
		end
	end
	return holders
end

function Log.orders(log: Log): Order.Orders
	local orders = {}
	for _, parent in log.reordered do
		orders[parent] = log.order(parent)
	end
	return orders
end

-- Whether an entry is a change of its own.
function Log.isChange(log: Log, entry: Entry): boolean
	local pinned = entry.key == "WorldPivot" and log.byInstance[entry.instance][Field.PINNED]
	if pinned and not pinned.after then
		-- It only follows the parts.
		return false
	end
	if entry.before ~= entry.after and entry.before == entry.before then
		-- `Source` is noted beside the editor's text, and counts only if the editor did not follow it.
		local editor = entry.key == "Source" and log.byInstance[entry.instance]["$"]
		return not editor or (editor.before == editor.after and editor.after ~= entry.after)
	end
	return not Value.same(entry.before, entry.after)
end

return Log
