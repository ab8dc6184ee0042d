--!strict
-- @description Sets the time, light and fog of Lighting. It adds and removes no effects.
-- @arg preset  day, dawn, sunset, night, overcast or indoor. Without it, the presets are listed

local options: { preset: string? } = args

local rgb = Color3.fromRGB
local NO_FOG = 100000

-- Each sets the same properties, so that nothing is left of the one before.
local function preset(
	time: number,
	brightness: number,
	shade: Color3,
	sky: Color3,
	tint: Color3,
	fogEnd: number
)
	return {
		ClockTime = time,
		Brightness = brightness,
		Ambient = shade,
		OutdoorAmbient = sky,
		ColorShift_Top = tint,
		FogColor = sky,
		FogStart = 0,
		FogEnd = fogEnd,
	}
end

local PRESETS: { [string]: any } = {
	day = preset(14, 3, rgb(70, 70, 70), rgb(128, 128, 128), rgb(0, 0, 0), NO_FOG),
	dawn = preset(6.5, 2, rgb(60, 55, 70), rgb(150, 130, 145), rgb(255, 200, 170), 2500),
	sunset = preset(17.5, 2.5, rgb(70, 50, 45), rgb(160, 115, 95), rgb(255, 150, 80), 4000),
	night = preset(0, 0.5, rgb(15, 18, 35), rgb(40, 48, 80), rgb(110, 130, 200), 1200),
	overcast = preset(12, 0.75, rgb(90, 92, 98), rgb(150, 155, 162), rgb(0, 0, 0), 700),
	indoor = preset(12, 1, rgb(150, 145, 135), rgb(150, 145, 135), rgb(0, 0, 0), NO_FOG),
}

local names = {}
for name in PRESETS do
	table.insert(names, name)
end
table.sort(names)
if options.preset == nil then
	return { presets = names } :: any
end

local chosen = PRESETS[string.lower(tostring(options.preset))]
assert(chosen, `there is no preset named {options.preset}. There are {table.concat(names, ", ")}`)
local lighting = game:GetService("Lighting")
S.set(lighting, chosen)

local hidesFog = lighting:FindFirstChildOfClass("Atmosphere") ~= nil
return {
	preset = options.preset,
	note = if hidesFog then "The place has an Atmosphere, so Roblox ignores the fog settings." else nil,
}
