--!strict
-- How much a call may send back. `docs/reference/guard.md` states these limits.

local Receipt = require("../receipt")
local Text = require("../text")
local Wire = require("../wire")

local Bounds = {}

local MOST_BYTES = 4000000
-- A stored record spells out the whole path of each change.
local MOST_NAMES = 4000000
-- In a chain of nested instances those grow with the square of its length, and no game nests so deeply.
local DEEP, MOST_DEEP_NAMES = 100, 100000

-- Cuts what the code returned, or threw. If it has, it gives a sentence that says so.
function Bounds.cut(ending: { [string]: any }): string?
	local key = if ending.failed then "failed" else "returned"
	local text = ending[key]
	if not text or #text <= MOST_BYTES then
		return nil
	end
	ending[key] = Text.cut(text, MOST_BYTES)
	return `The result of {#text} bytes was cut to {MOST_BYTES}. Return less at a time.`
end

-- Gives a function to tell the depth of each write's instance, which says once they are too much. Marking a chain's
-- members takes long, so this does not wait for the receipt.
function Bounds.descent(): (depth: number) -> string?
	local deepNames = 0
	return function(depth)
		deepNames += math.max(depth - DEEP, 0)
		return if deepNames > MOST_DEEP_NAMES
			then `The call was rolled back: it changes too many instances that are nested over {DEEP} levels deep. `
				.. "Split the work into several calls, or nest it less deeply."
			else nil
	end
end

-- Why the call cannot be recorded, if its paths are too much.
function Bounds.refusal(receipt: Receipt.Receipt): string?
	local depths: { [Wire.Target]: number }, names, deepNames = {}, 0, 0
	local function depth(target: Wire.Target): number
		depths[target] = depths[target] or if target.parent then depth(target.parent) + 1 else 0
		return depths[target]
	end
	for _, change in receipt.changes do
		names += depth(change.target)
		deepNames += math.max(depth(change.target) - DEEP, 0)
	end
	local calls = math.ceil(math.max(names / MOST_NAMES, deepNames / MOST_DEEP_NAMES))
	if calls <= 1 then
		return nil
	end
	local count = #receipt.changes
	return `The call was rolled back: {count} changes, nested about {names // count} levels deep, do not fit in one `
		.. `record. Split the work into {calls} calls or more, or nest it less deeply.`
end

return Bounds
