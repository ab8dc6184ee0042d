--!strict
-- Screenshots. Nothing is drawn here, so as in a minimised Studio a capture never answers, unless the
-- `test_card` switch asks for a fixed picture: red, green, blue and white quarters, in reading order.
-- With `Lighting.Brightness` at 0 they are all black.

local classes = require("./classes")
local datatypes = require("./datatypes")
local errors = require("./errors")
local native = require("./native")
local objects = require("./objects")
local scheduler = require("./scheduler")
local tree = require("./tree")

local WIDTH, HEIGHT, LARGEST_READ = 1280, 720, 1024
local CARD = "rbxtemp://test-card"
-- Red is the first byte, and the last is opacity.
local QUARTERS = { 0xFF0000FF, 0xFF00FF00, 0xFFFF0000, 0xFFFFFFFF }
local BLACK = 0xFF000000

local image = classes.define("EditableImage")
local cards: { [tree.Node]: boolean } = setmetatable({}, { __mode = "k" }) :: any

classes.define("CaptureService").methods.CaptureScreenshot = function(_, callback: any)
	errors.expect(callback, "function", 1)
	if native.options.test_card then
		scheduler.task.delay(0.1, callback, CARD)
	end
end

classes.define("AssetService").methods.CreateEditableImageAsync = function(_, content: any): any
	if objects.Contents.states[errors.expect(content, "Content", 1)].stored ~= CARD then
		errors.missing("an EditableImage of anything but a screenshot")
	end
	local node = tree.new("EditableImage")
	cards[node] = true
	return tree.handle(node)
end

function image.get.Size(node: tree.Node): any
	return if cards[node] then datatypes.Vector2.new(WIDTH, HEIGHT) else datatypes.Vector2.new(0, 0)
end

function image.methods.Destroy(node: tree.Node)
	cards[node] = nil
end

function image.methods.ReadPixelsBuffer(node: tree.Node, position: any, size: any): buffer
	local left, top = errors.expect(position, "Vector2", 1).X, position.Y
	local wide, high = errors.expect(size, "Vector2", 2).X, size.Y
	if
		not cards[node]
		or math.min(left, top, wide, high) < 0
		or left + wide > WIDTH
		or top + high > HEIGHT
	then
		errors.fail("ReadPixelsBuffer: the region is outside the image")
	elseif math.max(wide, high) > LARGEST_READ then
		errors.fail(`ReadPixelsBuffer: a region has at most {LARGEST_READ} pixels a side`)
	end
	local isDark = tree.get(tree.service("Lighting"), "Brightness") == 0
	local pixels = buffer.create(wide * high * 4)
	for y = 0, high - 1 do
		for x = 0, wide - 1 do
			local quarter = 1 + (left + x) * 2 // WIDTH + 2 * ((top + y) * 2 // HEIGHT)
			buffer.writeu32(pixels, (y * wide + x) * 4, if isDark then BLACK else QUARTERS[quarter])
		end
	end
	return pixels
end

return {}
