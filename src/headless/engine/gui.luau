--!strict
-- Where a client's ScreenGuis lie on its screen. Only Position, Size and AnchorPoint count: what a layout,
-- a constraint or an automatic size would decide is lacking.

local classes = require("./classes")
local datatypes = require("./datatypes")
local errors = require("./errors")
local players = require("./players")
local tree = require("./tree")

type Node = tree.Node

local SCREEN, INSET = vector.create(1280, 720, 0), vector.create(0, 58, 0)

local get = tree.get
local gui = { INSET = INSET, SCREEN = SCREEN }

function gui.flat(point: vector): any
	return datatypes.Vector2.new(point.x, point.y)
end

local function measure(length: any, whole: vector): vector
	return whole * vector.create(length.X.Scale, length.Y.Scale, 0)
		+ vector.create(length.X.Offset, length.Y.Offset, 0)
end

local function hasAny(node: Node, ...: string): boolean
	for _, child in tree.children(node) do
		for _, className in { ... } do
			if child.class.isA[className] then
				return true
			end
		end
	end
	return false
end

-- Its corner, measured from below the inset, and its size.
local function bounds(node: Node): (vector?, vector)
	local parent = node.parent
	if not players.localPlayer then
		return nil, vector.zero
	elseif node.className == "ScreenGui" then
		local above = if tree.handle(node).IgnoreGuiInset then INSET else vector.zero
		return vector.zero - above, SCREEN - INSET + above
	elseif
		not parent
		or not node.class.isA.GuiObject
		or get(node, "AutomaticSize") ~= 0
		or hasAny(node, "UIConstraint", "UIScale")
		or hasAny(parent, "UILayout", "UIPadding")
	then
		return nil, vector.zero
	end
	while parent.className == "Folder" and parent.parent do
		parent = parent.parent
	end
	local corner, whole = bounds(parent :: Node)
	local size, anchor = measure(get(node, "Size"), whole), get(node, "AnchorPoint")
	return corner and corner + measure(get(node, "Position"), whole) - size * vector.create(
		anchor.X,
		anchor.Y,
		0
	),
		size
end

for _, name in { "AbsolutePosition", "AbsoluteSize" } do
	classes.define("GuiBase2d").get[name] = function(node: Node)
		local corner, size = bounds(node)
		if not corner then
			errors.missing(`GuiBase2d.{name}`)
		end
		return gui.flat(if name == "AbsoluteSize" then size else corner :: vector)
	end
end

local function layer(node: Node): number
	return if node.className == "ScreenGui"
		then get(node, "DisplayOrder")
		elseif node.class.isA.GuiObject then get(node, "ZIndex")
		else 0
end

local function topmost(node: Node, point: vector): Node?
	local isObject = node.class.isA.GuiObject
	if
		(isObject and not get(node, "Visible"))
		or (node.class.isA.LayerCollector and not get(node, "Enabled"))
	then
		return nil
	end
	local found, height = nil, -math.huge
	for _, child in tree.children(node) do
		local hit = layer(child) >= height and topmost(child, point)
		if hit then
			found, height = hit, layer(child)
		end
	end
	if
		found
		or not isObject
		or not (node.class.isA.GuiButton or node.className == "TextBox" or get(node, "Active"))
	then
		return found
	end
	local corner, size = bounds(node)
	local within = corner and vector.min(point - corner, corner + size - point)
	return if within and math.min(within.x, within.y) >= 0 then node else nil
end

-- What takes a click at this point of the screen, inset included.
function gui.at(point: vector): Node?
	local own = players.localPlayer and tree.childOfClass(players.localPlayer, "PlayerGui")
	return own and topmost(own, point - INSET)
end

classes.define("GuiService").methods.GetGuiInset = function()
	return gui.flat(INSET), gui.flat(vector.zero)
end

classes.define("Camera").get.ViewportSize = function()
	return if players.localPlayer then gui.flat(SCREEN) else errors.missing("Camera.ViewportSize")
end

local starter = classes.define("StarterGui").methods
local hidden: { [any]: boolean } = {}

function starter.SetCoreGuiEnabled(_, kind: any, enabled: any)
	hidden[errors.expect(kind, "EnumItem", 1).Name] = not enabled
end

function starter.GetCoreGuiEnabled(_, kind: any): boolean
	return not (hidden[errors.expect(kind, "EnumItem", 1).Name] or hidden.All)
end

return gui
