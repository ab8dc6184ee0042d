--!strict
-- Hundreds of edits of a script may all conflict with one text, which a reply then holds only once.
-- `with_repeats` in `src/studio/runtime/replies.rs` is the other end.

local Plan = require("./plan")

local SHORTEST = 1000

-- Call it once nothing more reads the fits. A repeat says how many values come before the one that it stands for.
return function(fits: { { Plan.Fit } })
	local firsts: { [string]: number }, count = {}, 0
	for _, step in fits do
		for _, fit in step do
			local now = if fit.kind == "conflict" then fit.now else nil
			local text = now and now.t == "string" and now.v
			if text and firsts[text] then
				fit.now = { t = "repeat", v = tostring(firsts[text]) }
			elseif text and #text >= SHORTEST then
				firsts[text] = count
			end
			count += if now then 1 else 0
		end
	end
end
