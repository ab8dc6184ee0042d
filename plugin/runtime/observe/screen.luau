--!strict
-- The `shoot` and `develop` queries: the engine's own picture of the viewport.
-- The second needs nothing that the first left in Studio, since some Studios keep nothing.

local Look = require("./look")
local Protocol = require("../protocol")
local Text = require("../text")

local Screen = {}

-- In seconds. The engine never answers while its window is minimised.
local PATIENCE = 5
-- The engine reads no more than this many pixels across at once.
local TILE = 1024

function Screen.shoot(): { picture: string }
	local picture: string?
	game:GetService("CaptureService"):CaptureScreenshot(function(id: any)
		picture = tostring(id)
	end)
	local waited = 0
	while not picture do
		if waited > PATIENCE then
			Look.stop(
				`Studio took no screenshot within {PATIENCE} s. Check that it is not minimised, and that no `
					.. "other tab hides the viewport. In a playtest, set `dm` to client."
			)
		end
		waited += task.wait()
	end
	return { picture = picture :: string }
end

-- Takes the nearest pixel, so that no more travels than will be kept.
local function sample(image: any, longest: number): Protocol.Pixels
	local across, down = image.Size.X, image.Size.Y
	local step = math.max(1, across / longest, down / longest)
	local width, height = math.max(1, math.round(across / step)), math.max(1, math.round(down / step))
	local pixels = buffer.create(width * height * 3)
	for top = 0, down - 1, TILE do
		for left = 0, across - 1, TILE do
			local wide, high = math.min(TILE, across - left), math.min(TILE, down - top)
			local tile = image:ReadPixelsBuffer(Vector2.new(left, top), Vector2.new(wide, high))
			for y = 0, height - 1 do
				local row = y * down // height - top
				for x = 0, if row >= 0 and row < high then width - 1 else -1 do
					local column = x * across // width - left
					if column >= 0 and column < wide then
						buffer.copy(pixels, (y * width + x) * 3, tile, (row * wide + column) * 4, 3)
					end
				end
			end
			task.wait()
		end
	end
	return { width = width, height = height, pixels = Text.toBase64(pixels) }
end

function Screen.develop(request: Protocol.Develop): Protocol.Pixels
	local assets = game:GetService("AssetService")
	local made, image = pcall(assets.CreateEditableImageAsync, assets, Content.fromUri(request.picture))
	if not (made and image) then
		Look.stop(
			`Studio's screenshot cannot be read: {Text.reason(image or "there is not enough memory")}. `
				.. 'The place may need "Allow Mesh / Image APIs", in its security settings.'
		)
	end
	local done, sampled = pcall(sample, image, request.longest)
	image:Destroy()
	return if done then sampled else error(sampled, 0)
end

return Screen
