//! The tools over both bridges and over our plugin, with a person at work in the same Studio.

use serde_json::{Value, json};

use super::{lines, observe};
use crate::plugin::rig::Installed;
use crate::scenarios::rig::{
    Bridge, Client, OFFICIAL, Rig, Studio, failed, record_id, succeeded, text, until,
};

const NATIVE: &str = "native_tools = true\n";
const HISTORY: &str = "game:GetService('ChangeHistoryService')";
const SINK: &str = "workspace.Door.Position = workspace.Baseplate.Position";

on_both_bridges!(
    a_persons_work_is_seen,
    bridge_luau_is_held_to_geometry_only_when_asked
);

fn a_persons_work_is_seen(bridge: Bridge) {
    let (rig, studio, agent) = Rig::with_config(bridge, NATIVE).editing();
    work_beside_a_person(&rig, studio, agent, bridge != OFFICIAL);
}

#[test]
fn a_persons_work_is_seen_through_our_plugin() {
    let home = Installed::new("");
    let (studio, agent) = home.connected(&[]);
    home.ok(&["edit"]);
    work_beside_a_person(&home, studio, agent, true);
}

fn work_beside_a_person(rig: &Rig, mut studio: Studio, mut agent: Client, own_steps: bool) {
    let before = studio.dump();
    let list = agent.call("run", json!({ "code": "return 1, workspace.Door" }));
    assert_eq!(
        list["structuredContent"]["value"],
        r#"[1,"Workspace.Door"]"#
    );
    let code = "S.ensure('Workspace.A.B') task.wait() S.set('Workspace.Door', args)";
    let call =
        json!({ "code": code, "args": { "Transparency": 1 }, "undo_label": "Hide the door" });
    let result = succeeded(agent.call("run", call));
    let id = record_id(&result);
    assert_eq!(result["structuredContent"]["changes"]["created"], 2);
    let step = studio.eval(&format!("return select(2, {HISTORY}:GetCanUndo())"));
    let cursor = observe(&mut agent, json!({ "what": "diff" }))["cursor"].take();

    studio.eval(&format!("{HISTORY}:Undo()"));
    studio.is(&before);
    studio.eval("workspace.Door:AddTag('Mine') game.Selection:Set({ workspace.Coins.Coin2 })");
    let seen = observe(&mut agent, json!({ "what": "diff", "cursor": cursor }));
    assert_eq!(
        lines(&seen["rows"]),
        [
            "- Workspace.A (Folder) +1",
            "~ Workspace.Door tag Mine added",
            "~ Workspace.Door Transparency: 1 -> 0"
        ]
    );
    let selected = observe(&mut agent, json!({ "what": "selection" }));
    assert_eq!(
        selected,
        json!({ "total": 1, "rows": ["Workspace.Coins.Coin2 (Part)"] })
    );

    // The official bridge runs all Luau inside a recording of its own.
    if !own_steps {
        assert_eq!(step, "Assistant");
        return assert!(text(&result).contains("undo_label was not used"));
    }
    assert_eq!(step, format!("Hide the door (placeguard {id})"));
    let undone = format!("Record {id} was undone with Studio's own Undo or Redo.");
    assert_eq!(lines(&seen["warnings"]), [&undone]);
    studio.eval(&format!("{HISTORY}:Redo()"));
    let next = agent.call("run", json!({ "code": "return 1" }));
    assert!(text(&next).contains("was redone"), "{next}");
    let noted = until("both are journalled", || {
        let mut rows = rig.rows(&["audit", "--json", "--client", "(person)"]);
        rows.retain(|row| row["tool"].as_str().unwrap().starts_with("studio_"));
        (rows.len() == 2).then_some(rows)
    });
    assert_eq!(noted[1]["summary"], undone);
    assert_eq!(noted[0]["tool"], "studio_redo");
}

fn bridge_luau_is_held_to_geometry_only_when_asked(bridge: Bridge) {
    let (rig, mut studio, mut agent) = Rig::with_config(bridge, "geometry = 'reject'").editing();
    let result = succeeded(rig.luau(&mut agent, &format!("{SINK} return S == nil")));
    assert_eq!(rig.value(&result), "true");
    assert!(!text(&result).contains("intersect"));
    let sunk = "return workspace.Door.Position == workspace.Baseplate.Position";
    assert_eq!(studio.eval(sunk), "true");
    let sent = Value::from(rig.received()).to_string();
    assert!(sent.contains("Guard") && !sent.contains("intersects"));

    let config = "bridge_geometry = 'reject'";
    let (rig, mut studio, mut agent) = Rig::with_config(bridge, config).editing();
    let before = studio.dump();
    let result = rig.luau(&mut agent, &format!("assert(S == nil) {SINK}"));
    assert!(
        text(&result).contains("Workspace.Door intersects Workspace.Baseplate"),
        "{result}"
    );
    studio.is(&before);
}

#[test]
fn an_inserted_model_is_held_to_the_rules_when_asked() {
    for (rule, kept) in [("warn", true), ("reject", false)] {
        let config = format!("bridge_geometry = '{rule}'");
        let (rig, mut studio, mut agent) = Rig::with_config(OFFICIAL, &config).editing();
        let model = rig.file("nest.rbxmx");
        let part = |inner| format!(r#"<Item class="Part"><Properties/>{inner}</Item>"#);
        let xml = format!(
            r#"<roblox version="4">{}</roblox>"#,
            part(part(String::new()))
        );
        std::fs::write(&model, xml).unwrap();
        studio.eval(&format!("Headless.asset(7, [[{}]])", model.display()));
        let before = studio.dump();
        let result = agent.call("insert_asset", json!({ "assetId": "7" }));
        assert!(
            text(&result).contains("is a part inside a part"),
            "{result}"
        );
        assert_eq!(result["isError"] != true, kept);
        assert_eq!(studio.dump() != before, kept);
    }
}

#[test]
#[ignore = "needs Node 22 and the chrrxs bridge"]
fn chrrxs_carries_them_with_no_loadstring_and_its_own_move_is_rejected() {
    let rig = Rig::with_config(
        Bridge::Chrrxs,
        &format!("{NATIVE}bridge_geometry = 'reject'"),
    );
    let (_rig, mut studio, mut agent) = rig.editing_with(&["loadstring=false"]);
    succeeded(agent.call(
        "run",
        json!({ "code": "S.set('Workspace.Door', { Name = 'Gate' })" }),
    ));
    assert_eq!(
        observe(&mut agent, json!({ "what": "find", "name": "gate" }))["total"],
        1
    );

    let before = studio.dump();
    let grow =
        json!({ "instancePath": "game.Workspace.Gate", "properties": { "Size": [90, 90, 90] } });
    failed(&agent.call("set_properties", grow), "has undone it");
    studio.is(&before);
}

#[test]
fn where_studio_keeps_nothing_only_diff_and_the_listener_are_lost() {
    let rig = Rig::with_config(OFFICIAL, NATIVE);
    let switches = [
        "shared=false",
        "global_table=false",
        "loadstring=false",
        "fenv=false",
    ];
    let (_rig, mut studio, mut agent) = rig.editing_with(&switches);
    studio.eval("Headless.set('sandbox', true)");
    let code = format!(
        "S.replace('ServerScriptService.CoinService', S.read('ServerScriptService.CoinService'), 'x()') {SINK}"
    );
    let result = succeeded(agent.call("run", json!({ "code": code })));
    assert!(
        text(&result).contains("Workspace.Door intersects"),
        "{result}"
    );
    let found = observe(&mut agent, json!({ "what": "grep", "text": "x()" }));
    assert_eq!(
        lines(&found["rows"]),
        ["ServerScriptService.CoinService:1: x()"]
    );
    for what in ["status", "tree", "stats", "geometry", "props"] {
        observe(&mut agent, json!({ "what": what }));
    }
    failed(
        &agent.call("observe", json!({ "what": "diff" })),
        "cannot store anything between calls",
    );
}
