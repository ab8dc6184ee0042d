//! Starting, growing and stopping a playtest, waiting in it, and what stops all that.

use serde_json::json;

use super::{Game, data, is_playing};
use crate::scenarios::rig::{failed, pending, until};

#[test]
fn each_mode_starts_with_its_data_models_and_stops() {
    let mut game = Game::open("", &[]);
    let before = game.studio.dump();
    let (status, stop) = (json!({ "action": "status" }), json!({ "action": "stop" }));
    assert_eq!(
        game.ok(status.clone()),
        json!({ "running": false, "peers": [] })
    );
    assert_eq!(game.ok(stop.clone())["stopped"], false);
    let wait = json!({ "action": "run_until", "predicate": "true" });
    failed(&game.call(wait), "No playtest is running");

    let started = game.ok(json!({ "action": "start", "mode": "run" }));
    assert_eq!(started["peers"], json!(["server"]));
    assert_eq!(game.next_event(&started, "playtest")["message"], "started");
    failed(&game.call(json!({ "action": "start" })), "running already");
    failed(
        &game.call(json!({ "action": "add_players" })),
        "only be added to a multiplayer",
    );
    game.ok(stop.clone());
    assert!(!is_playing(&mut game.studio));

    game.ok(json!({ "action": "start", "mode": "multiplayer", "players": 1 }));
    let grown = game.ok(json!({ "action": "add_players" }));
    assert_eq!(grown["peers"], json!(["server", "client:1", "client:2"]));
    assert_eq!(
        game.eval("server", "return #game.Players:GetPlayers()"),
        "2"
    );
    let crowd = json!({ "action": "add_players", "players": 7 });
    failed(&game.call(crowd), "at most 8 players, and this one has 2");
    assert_eq!(game.ok(status)["mode"], "multiplayer");
    game.ok(stop);
    assert!(!is_playing(&mut game.studio));
    game.studio.is(&before);
}

#[test]
fn a_stuck_test_and_one_with_no_plugin_in_it_are_reported() {
    let mut game = Game::open("", &["stuck_test=true"]);
    game.ok(json!({ "action": "start", "mode": "run" }));
    let stop = json!({ "action": "stop", "timeout": 0.2 });
    failed(&game.call(stop), "The playtest is stuck");
    assert!(is_playing(&mut game.studio));

    let mut game = Game::open("", &["plugins_in_play=false"]);
    let start = json!({ "action": "start", "mode": "run", "timeout": 0.2 });
    failed(&game.call(start), "Load User Plugins In Run Modes");
}

#[test]
fn in_safe_mode_nothing_starts_and_nothing_enters_a_persons_playtest() {
    let mut game = Game::open("", &[]);
    game.rig.ok(&["safe"]);
    let code = "workspace:SetAttribute('Reached', true)";
    for action in ["start", "test"] {
        let start = json!({ "action": action, "code": code });
        failed(&game.call(start), "Safe mode is on");
    }
    assert!(!is_playing(&mut game.studio));

    game.studio.eval("Headless.play('solo')");
    game.await_value("server", "#game.Players:GetPlayers()", "1");
    let path = "ServerScriptService.CoinService";
    for arguments in [
        json!({ "action": "stop" }),
        json!({ "action": "add_players" }),
        json!({ "action": "run_until", "predicate": code }),
        json!({ "action": "install", "name": "a", "code": code, "persist": true }),
        json!({ "action": "uninstall", "name": "a" }),
        json!({ "action": "hotpatch", "path": path, "source": code }),
        json!({ "action": "push", "paths": [path] }),
    ] {
        failed(&game.call(arguments), "Safe mode is on");
    }
    let press = json!({ "actions": [{ "type": "key", "key": "W" }] });
    failed(&game.agent.call("input", press), "Safe mode is on");
    assert_eq!(
        game.eval("server", "return workspace:GetAttribute('Reached')"),
        "nil"
    );
    assert_eq!(game.ok(json!({ "action": "status" }))["running"], true);
    assert_eq!(game.ok(json!({ "action": "list" }))["persisted"], json!([]));
}

#[test]
fn a_start_that_waits_behind_a_stop_obeys_safe_mode() {
    let mut game = Game::open("", &["stuck_test=true"]);
    let start = json!({ "action": "start", "mode": "run" });
    game.ok(start.clone());
    let stop = json!({ "action": "stop", "timeout": 600 });
    let mut calls = Vec::new();
    for arguments in [stop, start] {
        calls.push(game.agent.send_call("playtest", arguments));
        until("it is let through", || {
            let mut rows = game.rig.records();
            rows.retain(|row| row["tool"] == "playtest");
            (rows.len() > calls.len()).then_some(())
        });
    }
    game.rig.ok(&["safe"]);
    game.studio.eval("Headless.stop()");
    failed(&game.agent.wait(calls[1]), "Safe mode");
    assert!(!is_playing(&mut game.studio));
}

#[test]
fn a_predicate_is_tried_each_frame_behind_the_guard() {
    let mut game = Game::playing("", 1);
    let count = "args.left -= 1; return args.left == 0 and {at = workspace.Coins}";
    let met = game.ok(json!({ "action": "run_until", "predicate": count, "args": { "left": 5 } }));
    assert_eq!(met["checks"], 5);
    assert_eq!(met["value"], json!({ "at": "Workspace.Coins" }));

    let forgets = "args.probe = args.probe or setmetatable({workspace.Changed}, {__mode = 'v'})
        return #table.create(1e6, 0) > 0 and args.probe[1] == nil";
    game.ok(json!({ "action": "run_until", "predicate": forgets, "timeout": 60 }));

    let late =
        json!({ "action": "run_until", "predicate": "\nworkspace.Door.Anchored", "timeout": 0.1 });
    let late = game.call(late);
    failed(&late, "code:2: Door is not a valid member");
    assert_eq!(data(late)["met"], false);
    let broken = json!({ "action": "run_until", "predicate": "local = 1" });
    failed(&game.call(broken), "`predicate` does not compile: line 1");
    failed(
        &game.call(json!({ "action": "run_until" })),
        "missing field `predicate`",
    );
    let absent = json!({ "action": "run_until", "predicate": "true", "dm": "client:3" });
    failed(&game.call(absent), "no client:3");

    std::fs::write(
        game.rig.file("p.luau"),
        "\u{feff}-- Who?\r\ngame.Players.LocalPlayer.Name\r\n",
    )
    .unwrap();
    let (file, wait) = (
        game.rig.file("p.luau"),
        r#"{"action":"run_until","dm":"client"}"#,
    );
    let file = file.to_str().unwrap();
    let printed = game.rig.ok(&[
        "call",
        "playtest",
        wait,
        "--predicate-file",
        file,
        "--no-bridge",
    ]);
    assert!(printed.contains(r#""value":"Player1""#), "{printed}");

    let store = "pcall(function() game:GetService('DataStoreService'):GetDataStore('s'):SetAsync('k', 1) end) return true";
    let outside = json!({ "action": "run_until", "predicate": store });
    let request = pending(&game.call(outside.clone()));
    assert_eq!(game.eval("server", "return #Headless.effects()"), "0");
    game.rig.ok(&["approve", &request]);
    game.ok(outside);
    assert_eq!(game.eval("server", "return #Headless.effects()"), "1");
}

#[test]
fn code_in_a_playtest_can_read_a_script_and_be_a_dry_run() {
    let mut game = Game::playing("", 1);
    let read = "return #game:FindFirstChildWhichIsA('Script', true).Source > 0";
    let read = game
        .agent
        .call("run", json!({ "dm": "server", "code": read }));
    assert_eq!(data(read)["value"], "true");
    let dry = json!({ "dm": "server", "code": "workspace.Gravity = 1", "dry_run": true });
    assert_eq!(data(game.agent.call("run", dry))["changes"]["set"], 1);
    assert_ne!(game.eval("server", "return workspace.Gravity"), "1");
}

#[test]
#[ignore = "needs Node 22 and the chrrxs bridge"]
fn a_dry_run_fits_in_a_playtest_of_chrrxs_with_the_helpers_or_with_long_code() {
    use crate::scenarios::rig::{Bridge, Rig, succeeded};

    let (_rig, mut studio, mut agent) =
        Rig::with_config(Bridge::Chrrxs, "native_tools = true").editing();
    succeeded(agent.call("solo_playtest", json!({ "action": "start", "mode": "run" })));
    let long = format!("workspace.Gravity = 1 local _ = '{}'", "x".repeat(8_000));
    for code in ["S.set('Workspace', { Gravity = 1 })", &long] {
        let dry = json!({ "dm": "server", "code": code, "dry_run": true });
        let result = succeeded(agent.call("run", dry));
        assert_eq!(result["structuredContent"]["changes"]["set"], 1);
    }
    assert_ne!(studio.eval_in("server", "return workspace.Gravity"), "1");
}
