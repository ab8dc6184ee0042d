--!strict
-- Spreads long work of our own over frames. Whoever uses it must hold nothing that others can make untrue meanwhile.

local Pace = {}

export type Step = (amount: number?) -> boolean

-- In seconds: how long a frame is kept. Where Studio's own frames are slow it is kept as long as they take, up to
-- the second figure, so that waiting does not eat the call's deadline.
local SLICE, LONGEST_SLICE = 0.04, 0.25
-- The clock is first read after so much work, so that a small request never waits, however slow Studio is. Then
-- it is read at each stride.
local FREE, STRIDE = 500, 32

local clock = os.clock
local due, left = clock() + SLICE, FREE

-- Call it when a request arrives.
function Pace.begin()
	due, left = clock() + SLICE, FREE
end

-- Counts work, in instances or changes. It yields if this frame has had its share, and answers whether it did.
function Pace.step(amount: number?): boolean
	left -= amount or 1
	if left > 0 then
		return false
	end
	left = STRIDE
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
