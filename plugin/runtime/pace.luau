--!strict
-- Spreads long work of our own over frames. Whoever uses it must hold nothing that others can make untrue meanwhile.

local Pace = {}

export type Step = (amount: number?) -> boolean

-- In seconds: how long a frame is kept. Where Studio's own frames are slow it is kept as long as they take, up to
-- the second figure, so that waiting does not eat the call's deadline.
local SLICE, LONGEST_SLICE = 0.04, 0.25
-- The clock is read once for so much work, so that a small request never waits, however slow Studio is.
local BATCH = 500

local clock = os.clock
local due, done = clock() + SLICE, 0

-- Call it when a request arrives.
function Pace.begin()
	due, done = clock() + SLICE, 0
end

-- Counts work, in instances or changes. It yields if this frame has had its share, and answers whether it did.
function Pace.step(amount: number?): boolean
	done += amount or 1
	if done < BATCH then
		return false
	end
	done = 0
	if clock() < due then
		return false
	end
	local waited = task.wait()
	due = clock() + math.clamp(waited, SLICE, LONGEST_SLICE)
	return true
end

-- In the place of `step`, for work that must not yield.
function Pace.never(_: number?): boolean
	return false
end

return Pace
