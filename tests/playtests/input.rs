//! `input`, as a script of the game sees it.

use serde_json::json;

use super::Game;
use crate::scenarios::rig::{failed, succeeded};

const LISTENER: &str = "
    local gui, input = game.Players.LocalPlayer.PlayerGui:WaitForChild('Hud'), game:GetService('UserInputService')
    local function note(word) gui:SetAttribute('Seen', `{gui:GetAttribute('Seen') or ''}{word} `) end
    for position, class in {'TextButton', 'TextBox'} do
        local made = Instance.new(class)
        made.Position, made.Size, made.Parent = UDim2.fromOffset(300 * position, 10), UDim2.fromOffset(80, 20), gui
    end
    gui.TextButton.Activated:Connect(function() note('click') end)
    for sign, signal in {['+'] = input.InputBegan, ['-'] = input.InputEnded} do
        signal:Connect(function(event)
            if event.UserInputType == Enum.UserInputType.Keyboard then note(sign .. event.KeyCode.Name) end
        end)
    end";

const HUD: &str = "game.Players.LocalPlayer.PlayerGui.Hud";

#[test]
fn keys_clicks_and_text_reach_the_game_and_nothing_stays_held() {
    let mut game = Game::playing("", 1);
    game.eval("client-1", LISTENER);
    let mut send = |actions| game.agent.call("input", json!({ "actions": actions }));
    succeeded(send(json!([
        { "type": "key", "key": "shift", "down": true },
        { "type": "key", "key": "e", "seconds": 0.05 },
        { "type": "click", "path": "Hud.TextButton" },
        // The button is 20 high, so this misses if the inset is left out.
        { "type": "click", "x": 340, "y": 20 },
        { "type": "wait", "seconds": 0.01 },
    ])));
    let typo = json!([{ "type": "key", "key": "Q" }, { "type": "key", "key": "Hyper" }]);
    failed(&send(typo), r#"action 2: "Hyper" is not a KeyCode"#);
    failed(
        &send(json!([{ "type": "click" }])),
        "needs `x` and `y`, or `path`",
    );
    succeeded(send(json!([
        { "type": "click", "path": "StarterGui.Hud.TextBox" },
        { "type": "text", "text": "hé \"]]" },
    ])));
    let seen = "+LeftShift +E -E click click -LeftShift ";
    game.await_value("client-1", &format!("{HUD}:GetAttribute('Seen')"), seen);
    assert_eq!(
        game.eval("client-1", &format!("return {HUD}.TextBox.Text:sub(-7)")),
        "hé \"]]"
    );

    game.eval("client-1", &format!("{HUD}.Enabled = false"));
    let hidden = json!({ "actions": [{ "type": "click", "path": "Hud.TextButton" }] });
    failed(&game.agent.call("input", hidden), "Hud is hidden");
}

#[test]
fn a_studio_with_no_virtual_input_says_so() {
    let mut game = Game::open("", &["virtual_input=false"]);
    game.ok(json!({ "action": "start", "players": 1 }));
    let key = json!({ "actions": [{ "type": "key", "key": "E" }] });
    failed(
        &game.agent.call("input", key),
        "VirtualInput is not available",
    );
}
