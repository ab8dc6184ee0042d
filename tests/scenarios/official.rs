//! What only the official bridge has, on its test double.

use placeguard::model::BridgeKind;
use placeguard::policy::Catalogue;
use serde_json::json;

use super::rig::*;

#[test]
fn scripts_and_folders_that_multi_edit_makes_are_undone_also_after_it_fails() {
    let (rig, mut studio, mut agent) = Rig::new(OFFICIAL).editing();
    let before = studio.dump();
    for (old, outcome) in [("", "applied"), ("not there", "partial")] {
        let result = agent.call("multi_edit", json!({
            "file_path": "game.ServerScriptService.Shop.Stock.Prices", "className": "ModuleScript", "datamodel_type": "Edit",
            "edits": [{ "old_string": old, "new_string": "return {}" }],
        }));
        assert_eq!(rig.record(record_id(&result))["outcome"], outcome);
        assert_eq!(
            studio.eval("return game.ServerScriptService.Shop.Stock.Prices.ClassName"),
            "ModuleScript"
        );
        assert!(result["structuredContent"].is_null());
        rig.ok(&["undo"]);
        studio.is(&before);
    }
}

#[test]
fn a_path_that_steps_through_a_property_is_resolved_as_the_bridge_does() {
    let (rig, mut studio, mut agent) = Rig::new(OFFICIAL).editing();
    let before = studio.dump();
    succeeded(rig.replace(
        &mut agent,
        "game.workspace.Door.Parent.Parent.ServerScriptService.CoinService",
        "RATE = 1",
        "RATE = 5",
    ));
    assert!(
        rig.ok(&["undo"])
            .contains("ServerScriptService.CoinService")
    );
    studio.is(&before);
}

#[test]
fn results_and_pre_states_pass_the_hundred_thousand_byte_cut() {
    let (rig, mut studio, mut agent) = Rig::new(OFFICIAL).editing();
    let long = succeeded(rig.luau(&mut agent, "return string.rep('é', 150000)"));
    assert!(rig.value(&long) == "é".repeat(150_000));

    studio.eval(&format!(
        "Headless.draft({COIN_SERVICE}, 'local RATE = 1' .. string.rep('\\n-- more', 40000))"
    ));
    let before = studio.source(COIN_SERVICE);
    succeeded(rig.replace(&mut agent, COIN_SERVICE, "RATE = 1", "RATE = 5"));
    rig.ok(&["undo"]);
    assert!(studio.source(COIN_SERVICE) == before);
}

#[test]
fn the_first_list_is_complete_while_studio_is_closed() {
    let (rig, studio, mut agent) = Rig::new(OFFICIAL).editing();
    let names = |agent: &mut Client| {
        agent.request("tools/list", json!({}))["tools"]
            .as_array()
            .unwrap()
            .len()
    };
    let all = until("every tool is listed", || {
        Some(names(&mut agent)).filter(|count| *count > 30)
    });
    drop(studio);
    rig.crash(agent);
    rig.ok(&["safe"]);

    let mut agent = rig.agent("agent");
    assert_eq!(names(&mut agent), all);
    let mut studio = rig.studio(&[]);
    rig.await_studios(&mut agent, 1);
    rig.ok(&["edit"]);
    succeeded(rig.replace(&mut agent, COIN_SERVICE, "RATE = 1", "RATE = 5"));
    assert!(studio.source(COIN_SERVICE).contains("RATE = 5"));
}

#[test]
fn on_a_july_build_each_agent_keeps_the_studio_that_it_picked() {
    let rig = Rig::new(Bridge::Official(&["--build", "july"]));
    let (mut one, mut other) = (rig.agent("one"), rig.agent("other"));
    let mut dev = rig.studio(&["name=Dev"]);
    let dev_id = rig.await_studios(&mut one, 1).remove(0);
    let mut live = rig.studio(&["name=Live"]);
    let live_id = rig
        .await_studios(&mut one, 2)
        .into_iter()
        .find(|id| *id != dev_id)
        .unwrap();
    let (dev_before, live_before) = (dev.dump(), live.dump());
    rig.ok(&["edit"]);
    failed(
        &rig.replace(&mut one, COIN_SERVICE, "RATE = 1", "RATE = 5"),
        "set_active_studio",
    );

    succeeded(one.call("set_active_studio", json!({ "studio_id": dev_id })));
    succeeded(other.call("set_active_studio", json!({ "studio_id": live_id })));
    succeeded(rig.replace(&mut one, COIN_SERVICE, "RATE = 1", "RATE = 5"));
    assert_eq!(rig.value(&rig.luau(&mut other, "return game.Name")), "Live");
    assert!(dev.source(COIN_SERVICE).contains("RATE = 5"));
    rig.ok(&["undo"]);
    dev.is(&dev_before);
    live.is(&live_before);
}

#[test]
fn a_four_kilobyte_code_limit_is_worked_around() {
    let (rig, mut studio, mut agent) =
        Rig::new(Bridge::Official(&["--code-limit", "4096"])).editing();
    let before = studio.dump();
    succeeded(rig.luau(&mut agent, "workspace.Coins:Destroy()"));
    succeeded(rig.replace(&mut agent, COIN_SERVICE, "RATE = 1", "RATE = 5"));
    rig.ok(&["undo", "--since", "1h", "--yes"]);
    studio.is(&before);
}

#[test]
fn in_the_sandbox_status_says_what_cannot_be_kept_and_such_a_write_waits() {
    let (rig, mut studio, mut agent) =
        Rig::with_config(Bridge::Official(&["--sandbox"]), QUICK).editing();
    rig.await_status("A script's Parent cannot be set");
    let before = studio.dump();
    pending(&rig.luau(&mut agent, &format!("{COIN_SERVICE}:Destroy()")));
    studio.is(&before);

    succeeded(rig.luau(&mut agent, "workspace.Door.Transparency = 0.5"));
    succeeded(rig.replace(&mut agent, COIN_SERVICE, "RATE = 1", "RATE = 5"));
    rig.ok(&["undo", "--since", "1h", "--yes"]);
    studio.is(&before);
}

#[test]
fn inserts_are_undone_also_when_they_end_after_the_reply() {
    let (rig, mut studio, mut agent) =
        Rig::new(Bridge::Official(&["--job-seconds", "2"])).editing();
    let folder = tempfile::tempdir().unwrap();
    let model = folder.path().join("cart.rbxmx");
    let cart = r#"<roblox version="4"><Item class="Model"><Properties/><Item class="Part"><Properties/></Item></Item></roblox>"#;
    std::fs::write(&model, cart).unwrap();
    studio.eval(&format!(
        "Headless.asset(7, [[{0}]]); Headless.generated([[{0}]])",
        model.display()
    ));
    let calls = [
        ("insert_asset", json!({ "assetId": "7" })),
        (
            "generate_mesh",
            json!({ "textPrompt": "a cart", "async": true }),
        ),
    ];
    for (tool, arguments) in calls {
        let before = studio.dump();
        let id = record_id(&succeeded(agent.call(tool, arguments)));
        studio.eval("Instance.new('Model', workspace).Name = 'Teammate'");
        rig.await_outcome(id, "applied");
        studio.eval("workspace.Teammate.Name = 'Theirs'");
        rig.ok(&["undo"]);
        studio.eval("workspace.Theirs:Destroy()");
        studio.is(&before);
    }
}

#[test]
fn a_client_that_lists_once_never_gets_the_empty_list_of_an_earlier_run() {
    let rig = Rig::new(Bridge::Official(&["--unattached", "empty"]));
    let has_studios_tools = |agent: &mut Client| {
        let listed = agent.request("tools/list", json!({}));
        listed.to_string().contains("multi_edit")
    };
    let mut agent = rig.agent("agent");
    assert!(!has_studios_tools(&mut agent));
    rig.crash(agent);
    let home = &rig.sandbox.home;
    assert_eq!(Catalogue::all(home).unwrap(), []);

    let _studio = rig.studio(&[]);
    let mut agent = rig.agent("agent");
    assert!(has_studios_tools(&mut agent));
    rig.crash(agent);

    // As release 0.1.0 has stored it.
    let mut stored = Catalogue::all(home).unwrap().remove(0);
    (stored.kind, stored.tools) = (BridgeKind::Generic, Vec::new());
    stored.save(home).unwrap();
    assert!(has_studios_tools(&mut rig.agent("agent")));
}
