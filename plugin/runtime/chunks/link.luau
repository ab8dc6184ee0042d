--!strict
-- Stands in for `require` among the bundled modules, which know each other by number, and starts the runtime.

local MAIN = 1
local RULES = 2
local WIRE = 3

return function(modules: any, ahead: any, rules: string): any
	local loaded: { any } = {}
	local function load(number: number): any
		if loaded[number] == nil then
			loaded[number] = (modules[number] or ahead[number])(load)
		end
		return loaded[number]
	end
	load(RULES).load(load(WIRE).decode(rules))
	return load(MAIN)
end
