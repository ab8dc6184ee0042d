--!strict
-- The `screen` request: the engine's own picture of the viewport, and the camera that it is taken by.
-- No step needs what an earlier one left in Studio, since some Studios keep nothing.

local Look = require("./look")
local Shapes = require("../tools/shapes")
local State = require("../state")
local Text = require("../text")

-- In seconds. The engine never answers while its window is minimised.
local PATIENCE = 5
-- Should the controller die meanwhile, the camera goes back by itself after this long.
local LONGEST_LOAN = 20
-- The engine reads no more than this many pixels across at once.
local TILE = 1024
-- How much room is left around what is framed.
local MARGIN = 1.1

local steps = {}
local safeguard: thread?

local function putBack(camera: any, was: any)
	camera.CFrame, camera.Focus = CFrame.new(table.unpack(was.frame)), CFrame.new(table.unpack(was.focus))
end

local function bounds(look: Look.Look): (Vector3, number)
	local low, high = Shapes.NO_LOW, Shapes.NO_HIGH
	Look.walk(look, function(instance)
		if Shapes.isPart(instance) and instance:IsDescendantOf(workspace) then
			low, high = Shapes.widen(low, high, Shapes.of(instance))
		end
	end)
	if low.x > high.x then
		Look.stop("There is nothing to frame: that path holds no part of the workspace.")
	end
	local centre = (low + high) / 2
	return Vector3.new(centre.x, centre.y, centre.z), vector.magnitude(high - low) / 2
end

-- Backs the camera away from an instance until all of it shows, looking the way that it looked before.
function steps.frame(request: any): any
	local centre, radius = bounds(Look.new(request.id, Look.resolve(request.path), {}))
	local camera = workspace.CurrentCamera
	local was = { frame = { camera.CFrame:GetComponents() }, focus = { camera.Focus:GetComponents() } }
	local distance = MARGIN * radius / math.sin(math.rad(camera.FieldOfView / 2))
	local position = centre + camera.CFrame.ZVector * distance
	safeguard = task.delay(LONGEST_LOAN, function()
		safeguard = nil
		-- By now, anywhere else is where a person has put it.
		if (camera.CFrame.Position - position).Magnitude < 0.1 then
			putBack(camera, was)
		end
	end)
	camera.CFrame, camera.Focus = CFrame.new(position) * camera.CFrame.Rotation, CFrame.new(centre)
	-- The view is drawn in the next frame, and on the screen in the one after.
	for _ = 1, 3 do
		task.wait()
	end
	return { was = was }
end

function steps.put_back(request: any): any
	if safeguard then
		pcall(task.cancel, safeguard)
		safeguard = nil
	end
	putBack(workspace.CurrentCamera, request.was)
	return { done = true }
end

function steps.shoot(): any
	local picture: string?
	game:GetService("CaptureService"):CaptureScreenshot(function(id: any)
		picture = tostring(id)
	end)
	local waited = 0
	while not picture do
		if waited > PATIENCE then
			Look.stop(
				`The engine took no picture in {PATIENCE} s. It takes none while Studio is minimised or `
					.. "another tab hides the viewport, and in a playtest only with `dm` set to client."
			)
		end
		waited += task.wait()
	end
	return { picture = picture }
end

-- Takes the nearest pixel, so that no more travels than will be kept.
local function sample(image: any, longest: number): any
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

function steps.develop(request: any): any
	local assets = game:GetService("AssetService")
	local made, image = pcall(assets.CreateEditableImageAsync, assets, Content.fromUri(request.picture))
	if not (made and image) then
		Look.stop(
			`The engine's picture cannot be read: {Text.reason(image or "no memory is left for it")}. `
				.. 'The place may need "Allow Mesh / Image APIs", in its security settings.'
		)
	end
	local done, sampled = pcall(sample, image, request.longest)
	image:Destroy()
	return if done then sampled else error(sampled, 0)
end

return function(_: State.State, request: any): any
	local done, reply: any = pcall((steps :: any)[request.query or request.mutation], request)
	if done or type(reply) == "table" then
		return reply
	end
	return { stopped = `The engine refused: {Text.reason(reply)}` }
end
