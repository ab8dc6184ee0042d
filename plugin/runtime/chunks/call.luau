--!strict
-- Hands one request to the runtime: the cached one, or the one that came with it.

return function(store: any, call: any): string
	local runtime = store and store[call.part]
	if not runtime or runtime.hash ~= call.hash or runtime.room < call.lines then
		local build: ((string, any) -> any)? = call.build
		if build == nil then
			return "absent"
		end
		local rules = call.rules or store.uploads[call.rulesUpload]
		local ahead = call.ahead and store and store.uploads[call.ahead]
		if type(rules) ~= "string" or (call.ahead and not ahead) then
			return "unable"
		end
		runtime = { hash = call.hash, room = call.room, serve = build(rules, ahead) }
	end
	if store then
		store[call.part] = runtime
		call.request = call.request or store.uploads[call.upload]
		store.uploads[call.upload or ""], store.uploads[call.rulesUpload or ""] = nil, nil
		store.uploads[call.ahead or ""] = nil
	end
	if type(call.request) ~= "string" then
		return "unable"
	end
	-- A bridge may give each call its own.
	call.host = { print = print, warn = warn, require = require, plugin = plugin, script = script }
	call.host.home = call.home
	return runtime.serve(store, call)
end
