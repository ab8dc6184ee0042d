--!strict
-- The panel. It draws what the controller sends and reports presses; it decides nothing.
-- Every instance is made at once and kept, so that the guard can know them all (runtime/guard/panel.luau).

local Panel = {}

-- `View` in src/features/panel/view.rs.
export type Row = { id: number, text: string, acts: { [string]: string } }
export type View = { status: string, mode: string, notice: string, waiting: { Row }, recent: { Row } }

local WAITING_ROWS, RECENT_ROWS = 3, 8
local ANSWERS = { "Approve", "Rest of call", "For 10 min", "Deny" }
-- An agent can make rows move. A press that comes this soon after was aimed at what was there before.
local SETTLING_TIME = 0.7
local MOVED = "The list changed just as you clicked, so nothing was done. Check it, then click again."
local OFFLINE: View = {
	status = "Not connected. placeguard starts when your AI app (its MCP client) uses it.",
	mode = "",
	notice = "",
	waiting = {},
	recent = {},
}

-- In pixels, at most, in the panel's monospaced font.
local LETTER_WIDTH = 8

-- In shades of grey, by the name of Studio's theme.
local DARK = { page = 0.18, card = 0.24, button = 0.34, bar = 0.55, text = 0.92 }
local LIGHT = { page = 1, card = 0.94, button = 0.83, bar = 0.6, text = 0.1 }
local CHOSEN: { [string]: Color3 } =
	{ Safe = Color3.new(0.13, 0.45, 0.25), Edit = Color3.new(0.66, 0.36, 0.05) }

local function make(class: string, name: string, parent: Instance, properties: { [string]: any }): any
	local instance = Instance.new(class)
	instance.Name = name
	if instance:IsA("GuiObject") then
		instance.BorderSizePixel, instance.BackgroundTransparency = 0, 1
		instance.LayoutOrder = #parent:GetChildren()
		instance.Size = UDim2.new(1, 0, 0, 0)
	end
	if class == "TextLabel" or class == "TextButton" then
		-- What an agent wrote is shown as it is, never as markup or a translation.
		instance.RichText, instance.AutoLocalize = false, false
		instance.TextSize, instance.Font = 14, Enum.Font.Code
	end
	for property, value in properties do
		instance[property] = value
	end
	instance.Parent = parent
	return instance
end

local function stack(frame: Instance, direction: any): any
	make("UIListLayout", "Layout", frame, {
		FillDirection = direction,
		SortOrder = Enum.SortOrder.LayoutOrder,
		Padding = UDim.new(0, 6),
		-- In a narrow panel, the last button would be out of reach.
		Wraps = direction == Enum.FillDirection.Horizontal,
	})
	return frame
end

local function pad(frame: Instance, pixels: number): any
	local margin = UDim.new(0, pixels)
	return make("UIPadding", "Margin", frame, {
		PaddingTop = margin,
		PaddingBottom = margin,
		PaddingLeft = margin,
		PaddingRight = margin,
	})
end

local function grey(shade: number): Color3
	return Color3.new(shade, shade, shade)
end

local function paint(root: any, mode: string)
	local theme = settings().Studio.Theme
	local shades = if theme and theme.Name == "Light" then LIGHT else DARK
	root.BackgroundColor3, root.ScrollBarImageColor3 = grey(shades.page), grey(shades.bar)
	for _, instance in root:GetDescendants() do
		if instance:IsA("TextButton") then
			local chosen = string.lower(instance.Name) == mode and CHOSEN[instance.Name]
			instance.BackgroundColor3 = chosen or grey(shades.button)
			instance.TextColor3 = grey(if chosen then 1 else shades.text)
		elseif instance:IsA("TextLabel") then
			instance.TextColor3 = grey(shades.text)
		elseif instance:IsA("Frame") then
			instance.BackgroundColor3 = grey(shades.card)
		end
	end
end

local function label(name: string, parent: Instance, text: string): any
	return make("TextLabel", name, parent, {
		Text = text,
		TextWrapped = true,
		TextXAlignment = Enum.TextXAlignment.Left,
		TextYAlignment = Enum.TextYAlignment.Top,
		AutomaticSize = Enum.AutomaticSize.Y,
	})
end

local function buttons(parent: Instance, names: { string }, press: (name: string) -> ()): { [string]: any }
	local bar = make("Frame", "Buttons", parent, { AutomaticSize = Enum.AutomaticSize.Y })
	stack(bar, Enum.FillDirection.Horizontal)
	local made = {}
	for _, name in names do
		made[name] = make("TextButton", name, bar, {
			Text = name,
			Size = UDim2.new(0, math.max(84, #name * LETTER_WIDTH), 0, 24),
			BackgroundTransparency = 0,
		})
		made[name].Activated:Connect(function()
			press(name)
		end)
	end
	return made
end

-- A list of `count` rows. It gives the function that fills them.
local function list(
	root: Instance,
	name: string,
	count: number,
	names: { string },
	panel: any
): ({ Row }) -> ()
	local slots, shown = {}, {} :: { Row }
	for position = 1, count do
		local card = make("Frame", `{name}{position}`, root, {
			AutomaticSize = Enum.AutomaticSize.Y,
			BackgroundTransparency = 0,
		})
		pad(card, 6)
		local text = label("Words", stack(card, Enum.FillDirection.Vertical), "")
		local made = buttons(card, names, function(pressed)
			local act = shown[position] and shown[position].acts[pressed]
			if os.clock() - panel.moved[name] < SETTLING_TIME then
				panel.notice.Text = MOVED
			elseif act then
				panel.press(act)
			end
		end)
		slots[position] = { card = card, text = text, buttons = made }
	end
	return function(rows)
		for position, slot in slots do
			local row, old = rows[position], shown[position]
			if (row and row.id) ~= (old and old.id) then
				-- The recent records are the lowest, so they move with everything.
				panel.moved[name], panel.moved.Recent = os.clock(), os.clock()
			end
			slot.card.Visible, slot.text.Text = row ~= nil, if row then row.text else ""
			for pressed, button in slot.buttons do
				button.Visible = row ~= nil and row.acts[pressed] ~= nil
			end
		end
		shown = rows
	end
end

local function build(widget: any, panel: any): (View) -> ()
	widget:ClearAllChildren()
	local root = make("ScrollingFrame", "Panel", widget, {
		Size = UDim2.new(1, 0, 1, 0),
		CanvasSize = UDim2.new(),
		AutomaticCanvasSize = Enum.AutomaticSize.Y,
		ScrollingDirection = Enum.ScrollingDirection.Y,
		BackgroundTransparency = 0,
	})
	stack(root, Enum.FillDirection.Vertical)
	-- The scroll bar lies over the right margin.
	pad(root, 8).PaddingRight = UDim.new(0, 20)
	local repainting = settings().Studio.ThemeChanged:Connect(function()
		paint(root, panel.view.mode)
	end)
	root.Destroying:Once(function()
		repainting:Disconnect()
	end)

	local modes = buttons(root, { "Safe", "Edit" }, function(mode)
		panel.press(string.lower(mode))
	end)
	local status = label("Status", root, "")
	panel.notice = label("Notice", root, "")
	local showWaiting = list(root, "Waiting", WAITING_ROWS, ANSWERS, panel)
	local showRecent = list(root, "Recent", RECENT_ROWS, { "Undo" }, panel)
	return function(view)
		for _, button in modes do
			button.Visible = view.mode ~= ""
		end
		paint(root, view.mode)
		status.Text, panel.notice.Text = view.status, view.notice
		showWaiting(view.waiting)
		showRecent(view.recent)
	end
end

-- Studio allows one widget and one toolbar of a name, so they outlast every version of this code.
local function openWidget(owner: any): any
	local info = DockWidgetPluginGuiInfo.new(Enum.InitialDockState.Right, true, false, 340, 480, 240, 200)
	local widget = owner:CreateDockWidgetPluginGuiAsync("placeguard", info)
	widget.Name, widget.Title = "placeguard", "placeguard"
	local button =
		owner:CreateToolbar("placeguard"):CreateButton("Panel", "Show or hide placeguard's panel", "")
	button.ClickableWhenViewportHidden = true
	button:SetActive(widget.Enabled)
	widget:GetPropertyChangedSignal("Enabled"):Connect(function()
		button:SetActive(widget.Enabled)
	end)
	button.Click:Connect(function()
		widget.Enabled = not widget.Enabled
	end)
	return widget
end

-- Points the panel at a new connection. `show(nil)` says that the connection is gone.
function Panel.connect(
	owner: any,
	kept: any,
	version: string,
	press: (act: string) -> ()
): { show: (View?) -> () }
	if not kept.panel or kept.panel.version ~= version then
		kept.panel = { version = version, moved = { Waiting = 0, Recent = 0 } }
	end
	local panel = kept.panel
	panel.press = press

	local function show(view: View?)
		panel.view = view or OFFLINE
		if view and not kept.widget and not kept.opening then
			-- This yields, and later views arrive meanwhile.
			kept.opening = true
			kept.widget = openWidget(owner)
		end
		if kept.widget and kept.panel == panel then
			panel.draw = panel.draw or build(kept.widget, panel)
			panel.draw(panel.view)
		end
	end
	return { show = show }
end

return Panel
