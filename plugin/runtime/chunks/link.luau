--!strict
-- Stands in for `require` among the bundled modules, and starts the runtime.

return function(modules: { [string]: any }): any
	-- `protocol` holds only types, and stays behind.
	local loaded: { [string]: any } = { ["/protocol"] = {} }
	local function load(path: string): any
		if loaded[path] == nil then
			loaded[path] = modules[path](function(relative: string)
				local folder = string.match(path, "^(.*)/") :: string
				local name, up = string.gsub(relative, "^%.%./", "./")
				return load((if up > 0 then "" else folder) .. string.sub(name, 2))
			end)
		end
		return loaded[path]
	end
	load("/rules").load(load("/wire").decode(modules.rules))
	return load("/main")
end
