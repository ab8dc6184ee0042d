//! Controllers: what they report, and everything that ends one.

use serde_json::{Value, json};

use super::Game;
use crate::scenarios::rig::{failed, until};

const TICKER: &str = "return function() workspace:SetAttribute(args.attribute, os.clock()) end";

fn ticker(attribute: &str) -> Value {
    json!({ "action": "install", "name": "ticker", "code": TICKER, "args": { "attribute": attribute } })
}

fn install(code: &str) -> Value {
    json!({ "action": "install", "name": "bot", "code": code })
}

#[test]
fn a_script_reports_changes_and_is_replaced_and_uninstalled() {
    let mut game = Game::playing("", 1);
    let code = "ctx.milestone('begun', {n = 1})
        return function() ctx.assert('lit', workspace:GetAttribute('Lit')) end";
    let installed = game.ok(install(code));
    assert_eq!(
        game.next_event(&installed, "milestone")["data"]["detail"],
        r#"{"n":1}"#
    );
    let expected = json!({ "name": "lit", "ok": false, "line": 2, "controller": "bot" });
    assert_eq!(game.next_event(&installed, "assertion")["data"], expected);
    let list = json!({ "action": "list" });
    assert_eq!(
        game.ok(list.clone())["controllers"][0]["failing"],
        json!(["lit"])
    );
    game.eval(
        "server",
        "for _ = 1, 5 do task.wait() end workspace:SetAttribute('Lit', true)",
    );
    until("it passes", || {
        (game.ok(list.clone())["controllers"][0]["passing"] == 1).then_some(())
    });
    let all = json!({ "cursor": installed["cursor"], "kinds": ["assertion"] });
    let all = super::data(game.agent.call("events", all));
    assert_eq!(all["events"].as_array().unwrap().len(), 2, "{all}");

    game.ok(ticker("First"));
    assert!(game.is_changing("First"));
    game.ok(ticker("Second"));
    assert!(game.is_changing("Second") && !game.is_changing("First"));
    let uninstall = json!({ "action": "uninstall", "name": "ticker" });
    game.ok(uninstall.clone());
    assert!(!game.is_changing("Second"));
    failed(&game.call(uninstall), "no playtest script named");

    failed(&game.call(install("\nerror('early')")), "code:2: early");
    let installed = game.ok(install("task.delay(0, function()\nerror('late') end)"));
    let ended = game.next_event(&installed, "error");
    assert_eq!(ended["message"], "Playtest script bot ended. code:2: late");
    assert_eq!(game.ok(install("ctx.done()"))["running"], false);

    let walk = "ctx.milestone(tostring(ctx.pathTo(Vector3.new(6, 0, 4))), ctx.character():GetPivot().X > 4)";
    let walking = game.ok(install(walk));
    let arrived = game.next_event(&walking, "milestone");
    assert_eq!(
        (&arrived["message"], &arrived["data"]["detail"]),
        (&json!("true"), &json!("true"))
    );
}

#[test]
fn a_script_stops_with_safe_mode_and_with_its_gate() {
    let mut game = Game::playing("", 1);
    let installed = game.ok(ticker("Tick"));
    assert!(game.is_changing("Tick"));
    game.rig.ok(&["safe"]);
    let ended = game.next_event(&installed, "error");
    assert_eq!(
        ended["message"],
        "Playtest script ticker ended. Stopped: Safe mode came on."
    );
    assert!(!game.is_changing("Tick"));
    until("the stop is in the journal", || {
        game.rig
            .records()
            .into_iter()
            .find(|row| row["outcome"] == "refused")
    });

    game.rig.ok(&["edit"]);
    assert!(!game.is_changing("Tick"));
    game.ok(ticker("Tick"));
    game.rig.kill_controller();
    until("its lease runs out", || {
        (!game.is_changing("Tick")).then_some(())
    });
}

#[test]
fn a_script_is_held_to_the_guard_and_to_the_users_rules() {
    let rules = "[[rule]]\nsubtree = 'Workspace.Coins'\ndecision = 'deny'\nreason = 'Mine.'\n\
                 [[rule]]\ntool = 'input'\ndecision = 'deny'\nreason = 'Hands off.'\n";
    let mut game = Game::playing(rules, 1);
    for (code, saying) in [
        (
            "workspace['Co' .. 'ins'].Coin:Destroy()",
            "a rule protects Workspace.Coins",
        ),
        (
            "pcall(game.HttpService.GetAsync, game.HttpService, 'http://127.0.0.1:1/')",
            "GetAsync",
        ),
        (
            "ctx.input({{type = 'key', key = 'W'}})",
            "one of the user's rules",
        ),
    ] {
        let installed = game.ok(install(&format!(
            "--!unguarded\nreturn function() {code} end"
        )));
        let message = game.next_event(&installed, "error")["message"].to_string();
        assert!(message.contains(saying), "{message}");
    }
    assert_eq!(
        game.eval("server", "return #workspace.Coins:GetChildren()"),
        "1"
    );
    assert_eq!(game.eval("server", "return #Headless.effects()"), "0");

    let installed = game.ok(ticker("Tick"));
    let denial =
        "[[rule]]\ntool = 'playtest'\nwhen.action = 'install'\ndecision = 'deny'\nreason = 'No.'\n";
    game.rig
        .sandbox
        .write("rules.toml", format!("{rules}{denial}"));
    let ended = game.next_event(&installed, "error")["message"].to_string();
    assert!(ended.contains("the user's rules changed"), "{ended}");
    assert!(!game.is_changing("Tick"));
}

#[test]
fn a_persisted_script_returns_in_each_playtest_until_it_is_uninstalled() {
    let mut game = Game::open("", &["place_id=1818"]);
    let before = game.studio.dump();
    let mut persist = ticker("Tick");
    persist["persist"] = true.into();
    let stored = game.ok(persist);
    assert_eq!(
        (&stored["running"], &stored["persisted"]),
        (&json!(false), &json!(true))
    );
    let (start, stop) = (
        json!({ "action": "start", "mode": "run" }),
        json!({ "action": "stop" }),
    );
    game.ok(start.clone());
    until("it runs", || game.is_changing("Tick").then_some(()));
    game.ok(stop.clone());

    game.studio.eval("Headless.play('run')");
    until("it runs in a person's playtest", || {
        (super::is_playing(&mut game.studio) && game.is_changing("Tick")).then_some(())
    });
    until("it is listed", || {
        (game.ok(json!({ "action": "list" }))["controllers"][0]["running"] == true).then_some(())
    });
    let installs = game
        .rig
        .records()
        .into_iter()
        .filter(|row| row["summary"].as_str().unwrap().starts_with("install"));
    assert_eq!(
        installs
            .map(|row| row["client"].clone())
            .collect::<Vec<_>>(),
        ["agent"; 3]
    );

    let gone = game.ok(json!({ "action": "uninstall", "name": "ticker" }));
    assert_eq!(gone, json!({ "uninstalled": 1, "forgotten": 1 }));
    game.ok(stop);
    game.ok(start);
    assert!(!game.is_changing("Tick"));
    game.studio.is(&before);
}
