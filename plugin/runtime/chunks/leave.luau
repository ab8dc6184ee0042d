--!strict
-- Takes modules of the runtime ahead of the chunk that installs it, where both would be too long for one.

return function(store: any, key: string, modules: { any }): string
	if not store then
		return "unable"
	end
	store.uploads[key] = modules
	return "ok"
end
