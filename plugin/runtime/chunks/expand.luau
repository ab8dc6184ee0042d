--!strict
-- Gives back the `size` bytes that `src/studio/runtime/shrink.rs` made `text` from.

return function(text: string, size: number): string
	local out, at = buffer.create(size), 0
	for plain, reference in string.gmatch(text, "([^~]*)~(...)") do
		buffer.writestring(out, at, plain :: string)
		at += #(plain :: string)
		local high, middle, low = string.byte(reference :: string, 1, 3)
		local number = ((high - 35) * 91 + middle - 35) * 91 + low - 35
		local distance, length = number // 48, number % 48
		buffer.copy(out, at, out, at - distance, length)
		at += length
	end
	return buffer.tostring(out)
end
