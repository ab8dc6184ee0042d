--!strict
-- Puts a breach of a zone or a limit into words: a refusal, or a question for a person.

local Grant = require("../grant")
local Text = require("../text")
local Zones = require("./zones")

local Verdict = {}

export type Limit = { verb: string, count: number, rule: string, reason: string, decision: string }

-- With a `need`, a person may approve it. `cause` reads on from "Line 3 " or "This call ".
export type Verdict = { rule: string, cause: string, need: Grant.Need? }

Verdict.HINT = "Leave that unchanged, or tell the user. Only they can change the rules."

function Verdict.ofBreach(breach: Zones.Breach?): Verdict?
	if not breach then
		return nil
	end
	local zone, what = breach.zone, Text.cut(breach.what, 2000)
	local why = `A rule protects {zone.path}. {zone.reason} `
		.. `If approved, this one call can change anything there. (Rule: {zone.rule})`
	return {
		rule = zone.rule,
		cause = `{what}, and a rule protects {zone.path}. {zone.reason}`,
		need = if zone.decision == "ask"
			then { grant = { once = zone.grant }, what = what, why = why }
			else nil,
	}
end

-- `size` gives how many instances the call "removes" or "changes".
function Verdict.ofSize(limits: { Limit }, size: (string) -> number): Verdict?
	for _, limit in limits do
		local count = size(limit.verb)
		if count >= limit.count then
			local what = `{limit.verb} {Text.count(count, "instance")}`
			local why = `{limit.reason} (Rule: {limit.rule})`
			return {
				rule = limit.rule,
				cause = `{what}, and a rule forbids {limit.count} or more. {limit.reason}`,
				need = if limit.decision == "ask"
					then { grant = { size = { verb = limit.verb, count = count } }, what = what, why = why }
					else nil,
			}
		end
	end
	return nil
end

return Verdict
