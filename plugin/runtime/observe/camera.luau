--!strict
-- The `frame` and `put_back` mutations, which borrow the camera for a screenshot.
-- The second needs nothing that the first left in Studio, since some Studios keep nothing.

local Look = require("./look")
local Protocol = require("../protocol")
local Shapes = require("../tools/shapes")

local Camera = {}

-- In seconds. Should the controller die meanwhile, the camera goes back by itself after this long.
local LONGEST_LOAN = 20
-- How much room is left around what is framed.
local MARGIN = 1.1

local safeguard: thread?

local function putBack(camera: any, was: Protocol.Viewpoint)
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
		Look.stop("The camera has nothing to point at: that path contains no parts in Workspace.")
	end
	local centre = (low + high) / 2
	return Vector3.new(centre.x, centre.y, centre.z), vector.magnitude(high - low) / 2
end

-- Backs the camera away from an instance until all of it shows, looking the way that it looked before.
function Camera.frame(request: Protocol.Frame): { was: Protocol.Viewpoint }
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

function Camera.putBack(request: Protocol.PutBack): Protocol.Done
	if safeguard then
		pcall(task.cancel, safeguard)
		safeguard = nil
	end
	putBack(workspace.CurrentCamera, request.was)
	return {}
end

return Camera
