//! `hotpatch` and `push`.

use serde_json::{Value, json};

use super::Game;
use crate::scenarios::rig::failed;

const SERVICE: &str = "ServerScriptService.CoinService";

fn hotpatch(path: &str, source: &str) -> Value {
    json!({ "action": "hotpatch", "path": path, "source": source })
}

#[test]
fn a_hot_patch_restarts_a_script_where_it_runs_and_leaves_the_place_alone() {
    let mut game = Game::open("", &[]);
    game.studio.eval(
        "local module = Instance.new('ModuleScript')
        module.Name, module.Source, module.Parent = 'Rate', 'return 1', game.ServerScriptService
        Instance.new('Folder', module)",
    );
    let before = game.studio.dump();
    game.ok(json!({ "action": "start", "players": 2 }));

    let source = "\u{feff}workspace:SetAttribute('Rate', require(script.Parent.Rate))\r\n";
    std::fs::write(game.rig.file("s.luau"), source).unwrap();
    let (file, restart) = (
        game.rig.file("s.luau"),
        json!({ "action": "hotpatch", "path": SERVICE }),
    );
    let (file, json) = (file.to_str().unwrap(), restart.to_string());
    game.rig.ok(&[
        "call",
        "playtest",
        &json,
        "--source-file",
        file,
        "--no-bridge",
    ]);
    game.await_value("server", "workspace:GetAttribute('Rate')", "1");
    let module = game.ok(hotpatch("ServerScriptService.Rate", "return 2"));
    assert!(module["warning"].to_string().contains("keeps the old one"));
    game.ok(restart);
    game.await_value("server", "workspace:GetAttribute('Rate')", "2");
    assert_eq!(
        game.eval(
            "server",
            "return #game.ServerScriptService.Rate:GetChildren()"
        ),
        "1"
    );

    let display = "StarterGui.Hud.Display";
    game.await_value(
        "client-2",
        "game.Players.LocalPlayer.PlayerGui.Hud.Score.Text",
        "Coins: 0",
    );
    game.ok(hotpatch(display, "script.Parent.Score.Text = 'Patched'"));
    for client in ["client-1", "client-2"] {
        game.await_value(
            client,
            "game.Players.LocalPlayer.PlayerGui.Hud.Score.Text",
            "Patched",
        );
    }

    failed(
        &game.call(hotpatch(SERVICE, "if true then")),
        "`source` does not compile",
    );
    failed(
        &game.call(hotpatch(SERVICE, &"-".repeat(200_000))),
        "must be under 200000",
    );
    failed(
        &game.call(hotpatch("Workspace.Coins", "return")),
        "is a Folder, not a script",
    );
    failed(
        &game.call(hotpatch("Workspace.Nothing", "return")),
        "nothing is at",
    );
    let store = r#"workspace:SetAttribute("Rate", 3) game:GetService("DataStoreService"):GetDataStore("Live")"#;
    let pending = game.call(hotpatch(SERVICE, store));
    failed(&pending, "Pending");
    failed(&pending, r#"names the DataStore "Live""#);
    assert_eq!(
        game.eval("server", "return workspace:GetAttribute('Rate')"),
        "2"
    );
    game.ok(json!({ "action": "stop" }));
    game.studio.is(&before);
}

#[test]
fn a_push_replaces_its_namesake_and_both_keep_out_of_a_protected_subtree() {
    let rules = "[[rule]]\nsubtree = 'ServerScriptService'\ndecision = 'deny'\nreason = 'Mine.'\n";
    let mut game = Game::playing(rules, 1);
    game.studio.eval(
        "workspace.Coins.Coin.Reflectance = 0.5
        local sign = Instance.new('ObjectValue')
        sign.Name, sign.Value, sign.Parent = 'Sign', workspace.Coins.Coin, workspace
        Instance.new('Part', Instance.new('Model', workspace))
        game.ServerScriptService.CoinService.Source = 'return'",
    );
    let push = |paths: &[&str]| json!({ "action": "push", "paths": paths });
    for replaced in [1, 2] {
        let pushed = game.ok(push(&["Workspace.Coins.Coin", "Workspace.Sign"]));
        assert_eq!(
            (&pushed["pushed"], &pushed["replaced"]),
            (&json!(2), &json!(replaced))
        );
    }
    let look = "local coin = workspace.Coins.Coin
        return `{#workspace.Coins:GetChildren()} {coin.Reflectance} {workspace.Sign.Value == coin}`";
    assert_eq!(game.eval("server", look), "1 0.5 true");
    game.await_value("client-1", "workspace:FindFirstChild('Sign')", "Sign");

    failed(&game.call(push(&["Workspace"])), "cannot be copied");
    failed(
        &game.call(push(&["Workspace.Model.Part"])),
        "the playtest has no Workspace.Model",
    );
    failed(
        &game.call(push(&["Workspace.Model", "Workspace.Model.Part"])),
        "overlaps",
    );
    failed(
        &game.call(push(&[SERVICE])),
        "a rule protects ServerScriptService",
    );
    failed(
        &game.call(hotpatch(SERVICE, "return")),
        "a rule protects ServerScriptService",
    );
    let intact = "return #game.ServerScriptService:GetChildren() == 1 and #game.ServerScriptService.CoinService.Source > 100";
    assert_eq!(game.eval("server", intact), "true");
}
