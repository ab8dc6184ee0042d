--!strict
-- Gives an unparented copy of each subtree that has one.

local Pack = require("../pack")

-- Yields.
return function(subtrees: { Pack.Subtree }): { [Pack.Subtree]: Instance }
	local files, copies = {}, {}
	for _, subtree in subtrees do
		if subtree.data then
			local loaded, roots = pcall(Pack.open, subtree.data)
			files[subtree.file :: string] = if loaded then roots else nil
		end
	end
	for _, subtree in subtrees do
		local roots = subtree.file and files[subtree.file]
		local copy = roots and roots[subtree.slot :: number]
		if copy then
			Pack.finishCopy(subtree, copy)
			copies[subtree] = copy
		end
	end
	return copies
end
