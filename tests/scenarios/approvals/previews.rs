//! A request shows what its call would change, and the place stays as it was.

use serde_json::{Value, json};

use super::save;
use crate::scenarios::rig::*;

on_both_bridges!(
    luau_for_which_a_rule_asks_is_dry_run_with_no_effect,
    a_script_edit_is_previewed_as_it_then_turns_out,
);

/// Edit mode, with a rule that asks for each call of these tools.
fn asking_for(bridge: Bridge, tools: &[&str]) -> (Rig, Studio, Client) {
    let rig = Rig::with_config(bridge, QUICK);
    let rule = format!("[[rule]]\ntool = {tools:?}\ndecision = 'ask'\nreason = 'Show me first.'\n");
    rig.sandbox.write("rules.toml", rule);
    rig.editing()
}

fn preview(rig: &Rig, id: &str) -> Value {
    rig.record(id.parse().unwrap())["preview"].take()
}

#[test]
fn luau_that_stops_for_a_person_shows_what_it_had_done_with_no_controller_running() {
    let (rig, mut studio, mut agent) = Rig::with_config(OFFICIAL, QUICK).editing();
    let before = studio.dump();
    let code = "workspace.Coins.Coin1:Destroy()
        workspace.Door.Transparency = 1
        workspace.Door.Sandboxed = true
        workspace.Door.Name = 'Later'";
    let id = pending(&rig.luau(&mut agent, code));
    studio.is(&before);
    let rows = rig.rows(&["audit", "--tool", "execute_luau", "--json"]);
    let outcomes = Vec::from_iter(rows.iter().map(|row| &row["outcome"]));
    assert_eq!(outcomes, ["waiting", "unchanged"]);
    assert_eq!(rig.ok(&["audit"]).matches("execute_luau").count(), 1);

    rig.crash(agent);
    let shown = rig.ok(&["approvals"]);
    let (_, shown) = shown.split_once("Preview:").unwrap();
    for part in [
        "up to line 3",
        "Transparency: 0 → 1",
        "Workspace.Coins.Coin1\n    |   removed: Part",
    ] {
        assert!(shown.contains(part), "{part} is not in {shown}");
    }
    assert!(!shown.contains("Later"), "{shown}");
    assert_eq!(rig.record(id.parse().unwrap())["changes"], json!([]));
    assert_eq!(rig.applied(), [] as [Value; 0]);
}

fn luau_for_which_a_rule_asks_is_dry_run_with_no_effect(bridge: Bridge) {
    let (rig, mut studio, mut agent) = asking_for(bridge, &["execute_luau"]);
    let before = studio.dump();
    let code = "print('un' .. 'seen') workspace.Door.Name = 'Gate' return 'un' .. 'seen'";
    let asked = rig.luau(&mut agent, code);
    let id = pending(&asked);
    assert!(!asked.to_string().contains("unseen"));
    let log = "return game:GetService('HttpService'):JSONEncode(game:GetService('LogService'):GetLogHistory())";
    assert!(!studio.eval(log).contains("unseen"));
    assert_eq!(preview(&rig, &id)["changes"][0]["after"]["v"], "Gate");

    let outside = preview(&rig, &pending(&rig.luau(&mut agent, &save("a"))));
    assert!(
        outside["note"]
            .as_str()
            .unwrap()
            .contains("until line 2 calls"),
        "{outside}"
    );
    assert_eq!(
        outside["summary"],
        "It would set Transparency of Workspace.Door"
    );
    let broken = "workspace.Door.Name = 'X' error('no')";
    let broken = preview(&rig, &pending(&rig.luau(&mut agent, broken)));
    assert!(
        broken["note"].as_str().unwrap().contains("an error"),
        "{broken}"
    );
    studio.is(&before);
    assert_eq!((studio.effects(), rig.applied().len()), (0, 0));

    rig.ok(&["approve", &id]);
    assert_eq!(
        record_id(&succeeded(rig.luau(&mut agent, code))).to_string(),
        id
    );
    assert_eq!(studio.eval("return workspace.Gate.Name"), "Gate");
    assert!(studio.eval(log).contains("unseen"));

    // In Safe mode the code is not even tried.
    rig.ok(&["safe"]);
    let sent = rig.calls_of("execute_luau").len();
    let id = pending(&rig.luau(&mut agent, "workspace.Gate.Name = 'Safe'"));
    assert_eq!(preview(&rig, &id), Value::Null);
    let since = rig.calls_of("execute_luau").split_off(sent);
    assert!(!json!(since).to_string().contains("Gate"));
}

/// Holds the preview of each call to what the bridge itself then makes of the script.
fn a_script_edit_is_previewed_as_it_then_turns_out(bridge: Bridge) {
    let of = |mut arguments: Value| {
        arguments["instancePath"] = COIN_SERVICE.into();
        arguments
    };
    let calls = match bridge {
        Bridge::Chrrxs => vec![
            (
                "set_script_source",
                of(json!({ "source": "local a = 1\r\nlocal b = 1\r\nlocal A = 1" })),
            ),
            (
                "insert_script_lines",
                of(json!({ "afterLine": 3, "newContent": "\nlocal b = 1\n" })),
            ),
            (
                "edit_script_lines",
                of(json!({ "old_string": "local b", "new_string": "local c", "line_range": "5" })),
            ),
            (
                "edit_script_lines",
                of(json!({ "old_string": "b = 1", "new_string": "b = '%1'" })),
            ),
            (
                "find_and_replace_in_scripts",
                json!({ "pattern": "LOCAL a", "replacement": "local é" }),
            ),
            ("delete_script_lines", of(json!({ "line_range": "2-4" }))),
        ],
        Bridge::Official(_) => vec![(
            "multi_edit",
            json!({ "file_path": COIN_SERVICE, "datamodel_type": "Edit", "edits": [
                { "old_string": "RATE = 1", "new_string": "RATE = 2" },
                { "old_string": "RATE", "new_string": "GAIN", "replace_all": true },
            ] }),
        )],
    };
    let tools = Vec::from_iter(calls.iter().map(|(tool, _)| *tool));
    let (rig, mut studio, mut agent) = asking_for(bridge, &tools);
    for (tool, arguments) in calls {
        let before = studio.source(COIN_SERVICE);
        let id = pending(&agent.call(tool, arguments.clone()));
        assert_eq!(studio.source(COIN_SERVICE), before);
        assert!(rig.ok(&["approve", &id]).contains("|   @@ -"), "{tool}");
        succeeded(agent.call(tool, arguments));
        let changes = preview(&rig, &id)["changes"].take();
        assert_eq!(changes.as_array().unwrap().len(), 1);
        assert_eq!(changes[0]["before"]["v"], before);
        assert_eq!(
            changes[0]["after"]["v"],
            studio.source(COIN_SERVICE),
            "{tool}"
        );
    }
    let missing = rig.replace(&mut agent, COIN_SERVICE, "not there", "");
    assert_eq!(preview(&rig, &pending(&missing))["changes"], json!([]));
}

#[test]
#[ignore = "needs Node 22 and the chrrxs bridge"]
fn properties_are_previewed_also_when_a_member_rule_asks_after_the_users() {
    let (rig, mut studio, mut agent) = asking_for(Bridge::Chrrxs, &["set_properties"]);
    let before = studio.dump();
    let set = json!({ "instancePath": COIN_SERVICE, "properties": { "Name": "Pay", "RunContext": "Plugin" } });
    let first = pending(&agent.call("set_properties", set.clone()));
    let shown = rig.ok(&["approve", &first]);
    assert!(shown.contains(r#"Name: "CoinService" → "Pay""#), "{shown}");

    // The first approval said nothing of code that runs in Studio.
    let second = pending(&agent.call("set_properties", set.clone()));
    assert_eq!(rig.record(first.parse().unwrap())["outcome"], "cancelled");
    studio.is(&before);
    assert!(
        rig.ok(&["approve", &second])
            .contains(r#"RunContext.Legacy → "Plugin""#)
    );
    succeeded(agent.call("set_properties", set));
    assert_eq!(rig.calls_of("set_properties").len(), 1);
}

#[test]
fn a_change_that_is_too_large_shows_its_start_and_counts_the_rest() {
    let (rig, mut studio, mut agent) = Rig::with_config(OFFICIAL, QUICK).editing();
    studio.eval("for n = 1, 600 do Instance.new('Part', workspace.Coins).Name = `P{n}` end");
    let before = studio.dump();
    let code = "for _, it in workspace.Coins:GetChildren() do it:Destroy() end";
    let id = pending(&rig.luau(&mut agent, code));
    studio.is(&before);
    let all: u64 = studio
        .eval("return #workspace.Coins:GetChildren()")
        .parse()
        .unwrap();
    let preview = preview(&rig, &id);
    assert_eq!(preview["changes"].as_array().unwrap().len(), 200);
    assert_eq!(preview["omitted"], all - 200);
    assert!(
        rig.ok(&["approvals"])
            .contains("To see the rest of the preview")
    );
    assert!(
        rig.ok(&["approvals", &id])
            .contains(&format!("And {} more changes.", all - 200))
    );
    rig.refused(&["approve", &id, "--for", "1m"], "`--for` does not work");
}

/// The counts in the request for removing all that these folders hold.
fn counted(folders: &[usize]) -> (Vec<String>, String) {
    let (rig, mut studio, mut agent) = Rig::with_config(OFFICIAL, QUICK).editing();
    let sizes = Vec::from_iter(folders.iter().map(usize::to_string)).join(",");
    studio.eval(&format!(
        "local map = Instance.new('Folder', workspace) map.Name = 'Map'
        for number, size in {{ {sizes} }} do
            local folder = Instance.new('Folder', map) folder.Name = 'F' .. number
            for _ = 1, size do Instance.new('Part', folder) end
        end"
    ));
    let clear = "for _, folder in workspace.Map:GetChildren() do folder:ClearAllChildren() end
        workspace.Door.Transparency = 1 workspace.Door.Name = 'Gate'";
    let id = pending(&rig.luau(&mut agent, clear));
    let counts = serde_json::from_value(preview(&rig, &id)["counts"].take());
    (counts.unwrap(), rig.ok(&["approvals"]))
}

#[test]
fn a_preview_that_is_cut_counts_what_every_parent_loses() {
    let (counts, listed) = counted(&[550, 47]);
    let expected = [
        "removes 550 × Part in Workspace.Map.F1",
        "removes 47 × Part in Workspace.Map.F2",
        "changes 1 × Part in Workspace",
    ];
    assert_eq!(counts, expected);
    assert!(
        expected.iter().all(|line| listed.contains(line)),
        "{listed}"
    );
}

#[test]
fn too_many_parents_are_counted_under_their_ancestor() {
    let expected = [
        "removes 600 × Part under Workspace.Map",
        "changes 1 × Part in Workspace",
    ];
    assert_eq!(counted(&[2; 300]).0, expected);
}

#[test]
fn a_call_is_told_if_someone_deletes_what_it_changed_before_its_pause() {
    let (rig, mut studio, mut agent) = Rig::with_config(OFFICIAL, QUICK).editing();
    studio.eval("Instance.new('ObjectValue', workspace).Value = workspace.Door");
    let door = "return workspace.Value.Value.Transparency";
    let before = studio.eval(door);
    let id = pending(&rig.luau(&mut agent, &save("a")));
    studio.eval("workspace.Door.Parent = nil");
    rig.ok(&["approve", &id]);
    let said = succeeded(rig.luau(&mut agent, &save("a"))).to_string();
    assert!(
        said.contains("Someone took Door out of the place"),
        "{said}"
    );
    assert_eq!(studio.eval(door), before);
}

#[test]
fn a_diff_calls_a_paused_call_unfinished_and_drops_it_once_it_is_denied() {
    let (rig, _studio, mut agent) = Rig::with_config(OFFICIAL, QUICK).editing();
    succeeded(rig.luau(&mut agent, "workspace.Door.Reflectance = 1"));
    let id = pending(&rig.luau(&mut agent, &save("a")));
    let call = rig.record(id.parse().unwrap())["resumes"].as_i64().unwrap();
    let said = rig.ok(&["diff"]);
    let remark = format!("! Not finished, so any changes are not shown yet: record {call}.");
    assert!(said.contains(&remark), "{said}");

    rig.ok(&["deny", &id]);
    rig.await_outcome(call, "unchanged");
    assert!(!rig.ok(&["diff"]).contains('!'));
}
