//! Pre-state and read-back around a bridge's own tools, which raw code stands in for.

use placeguard::headless::Options;
use placeguard::model::{Change, Field, Grant, Receipt, Value};
use placeguard::studio::runtime::*;
use serde_json::json;

use super::rig::{CHRRXS, OFFICIAL, Rig, assert_same, both_engines};

const SPAWNER: &str = "game.ServerScriptService.Spawner";

#[track_caller]
fn pre_state(rig: &Rig, watch: &Watch) -> serde_json::Value {
    let captured = rig.capture(watch, &[]);
    let Captured::Ready {
        pre_state, gaps, ..
    } = captured
    else {
        panic!("{captured:?}");
    };
    assert_eq!(gaps, [""; 0]);
    pre_state
}

fn read_back(rig: &Rig, pre_state: &serde_json::Value, added: &Added) -> Receipt {
    rig.query(Query::ReadBack {
        operation: "operation",
        pre_state,
        added,
    })
    .unwrap()
}

#[track_caller]
pub fn tool(rig: &Rig, watch: &Watch, code: &str, added: &Added) -> Receipt {
    let pre_state = pre_state(rig, watch);
    rig.person(code);
    read_back(rig, &pre_state, added)
}

fn source(path: &str) -> Watch {
    Watch::Source {
        path: path.to_owned(),
        may_create: false,
    }
}

pub fn properties(path: &str, values: serde_json::Value) -> Watch {
    let values = values.as_object().unwrap().clone();
    Watch::Properties {
        path: path.to_owned(),
        names: values.keys().cloned().collect(),
        values,
    }
}

fn paths(paths: &[&str]) -> Added {
    Added {
        paths: paths.iter().map(|&path| path.to_owned()).collect(),
        ..Added::default()
    }
}

fn targets(receipt: &Receipt) -> Vec<String> {
    receipt
        .changes
        .iter()
        .map(|change| change.target().to_string())
        .collect()
}

fn update(script: &str, text: &str) -> String {
    format!(
        "game:GetService('ScriptEditorService'):UpdateSourceAsync({script}, function() return {text} end)"
    )
}

#[test]
fn a_source_edit_is_read_back_and_undone_after_a_restart() {
    for options in both_engines() {
        let mut rig = Rig::scene(options).speaking(CHRRXS);
        let before = rig.dump();
        let code = update(SPAWNER, r"'local RATE = 5\r\n-- é \u{1F600} \0 ]]'");
        let receipt = tool(&rig, &source(SPAWNER), &code, &Added::default());
        let [
            Change::Set {
                field: Field::Source,
                after,
                ..
            },
        ] = receipt.changes.as_slice()
        else {
            panic!("{receipt:?}");
        };
        assert_eq!(
            *after,
            Value::string("local RATE = 5\r\n-- é \u{1F600} \0 ]]")
        );
        rig.restart();
        rig.undo(&[&receipt]);
        assert_same(&before, &rig.dump(), "after the undo");
    }
}

#[test]
fn an_unsaved_draft_is_what_an_undo_brings_back() {
    for draft in ["v2", ""] {
        let rig = Rig::scene(Options::default()).speaking(CHRRXS);
        rig.person(&format!("Headless.draft({SPAWNER}, '{draft}')"));
        let receipt = tool(
            &rig,
            &source(SPAWNER),
            &update(SPAWNER, "'v3'"),
            &Added::default(),
        );
        rig.undo(&[&receipt]);
        let text = rig.person(&format!(
            "return game:GetService('ScriptEditorService'):GetEditorSource({SPAWNER})"
        ));
        assert_eq!(text, draft);
    }
}

#[test]
fn a_tool_that_changes_nothing_has_an_empty_receipt() {
    let rig = Rig::scene(Options::default()).speaking(CHRRXS);
    let elsewhere = "workspace.Map.Gate.Transparency = 1";
    assert_eq!(
        tool(&rig, &source(SPAWNER), elsewhere, &Added::default()),
        Receipt::default()
    );
}

#[test]
fn a_rename_and_a_move_are_read_back_in_a_reopened_place() {
    for options in both_engines() {
        let mut rig = Rig::scene(options).speaking(CHRRXS);
        let before = rig.dump();
        let values = json!({
            "Name": "Portal", "Parent": "game.Workspace[\"Coins\"]", "Position": [1, 2, 3],
            "BrickColor": "Lime green", "Nothing": 1,
        });
        let pre_state = pre_state(&rig, &properties("game.Workspace.Map.Gate", values));
        rig.person(
            "local gate = workspace.Map.Gate gate.Name = 'Portal' gate.Parent = workspace.Coins
             gate.Position = Vector3.new(1, 2, 3) gate.BrickColor = BrickColor.new('Lime green')",
        );
        rig.restart();
        let receipt = read_back(&rig, &pre_state, &Added::default());
        assert_eq!(
            (targets(&receipt), &receipt.gaps),
            (vec!["Workspace.Coins.Portal".to_owned(); 4], &vec![])
        );
        rig.undo(&[&receipt]);
        assert_same(&before, &rig.dump(), "after the undo");
    }
}

#[test]
fn what_is_welded_to_a_part_is_read_with_it() {
    let rig = Rig::scene(Options::default()).speaking(CHRRXS);
    let before = rig.dump();
    let watch = properties("Workspace.Cart.Body", json!({ "CFrame": null }));
    let receipt = tool(
        &rig,
        &watch,
        "workspace.Cart.Body.CFrame = CFrame.new(0, 9, 0)",
        &Added::default(),
    );
    assert_eq!(receipt.changes.len(), 3, "{receipt:?}");
    rig.undo(&[&receipt]);
    assert_same(&before, &rig.dump(), "after the undo");
}

#[test]
fn paths_are_resolved_as_each_bridge_does() {
    let named = json!({ "Name": "x" });
    for (dialect, path, expected) in [
        (CHRRXS, "game.Workspace.Map[\"v1.2\"]", "ready"),
        (CHRRXS, "game['Workspace'].Map.Gate", "ready"),
        (CHRRXS, "Workspace.Map.v1.2", "missing"),
        (CHRRXS, "Workspace.Map.Gate.Parent.Floor", "missing"),
        (CHRRXS, "Workspace.Map[\"Gate", "missing"),
        (CHRRXS, "Workspace.Map.Door.Panel", "refused"),
        (CHRRXS, "CoreGui", "needs"),
        (OFFICIAL, "game.workspace.Map.Gate.Parent.Floor", "ready"),
        (OFFICIAL, "Workspace.Map[\"v1.2\"]", "missing"),
        (OFFICIAL, "Workspace.Coins.Coin", "refused"),
    ] {
        let rig = Rig::scene(Options::default()).speaking(dialect);
        let found = match rig.capture(&properties(path, named.clone()), &[]) {
            Captured::Ready { .. } => "ready",
            Captured::Missing { .. } => "missing",
            Captured::Refused(_) | Captured::Forbidden { .. } => "refused",
            Captured::Needs { .. } => "needs",
        };
        assert_eq!(found, expected, "{path}");
    }
}

#[test]
fn member_rules_bind_a_property_tool_and_a_grant_covers_only_its_own_value() {
    let rig = Rig::scene(Options::default()).speaking(CHRRXS);
    let watch = |name: &str, value| properties(SPAWNER, json!({ name: value }));
    assert!(matches!(
        rig.capture(&watch("RunContext", json!("Server")), &[]),
        Captured::Ready { .. }
    ));
    for (name, value) in [
        ("RunContext", json!("Plugin")),
        ("runContext", json!(3)),
        ("Sandboxed", json!(false)),
        ("Parent", json!("game.CoreGui")),
    ] {
        let watch = watch(name, value);
        let Captured::Needs { need, .. } = rig.capture(&watch, &[]) else {
            panic!("{name} was a plain edit");
        };
        assert!(matches!(
            rig.capture(&watch, &[Grant::Once(format!("{}!", need.grant))]),
            Captured::Needs { .. }
        ));
        assert!(matches!(
            rig.capture(&watch, &[need.grant]),
            Captured::Ready { .. }
        ));
    }
    assert!(matches!(
        rig.capture(&watch("RunContext\0", json!("Plugin")), &[]),
        Captured::Refused(_)
    ));
}

#[test]
fn a_search_watches_only_the_scripts_that_match() {
    let rig = Rig::scene(Options::default()).speaking(CHRRXS);
    let matching = Matching {
        text: "rate".to_owned(),
        pattern: false,
        case_sensitive: false,
    };
    let watch = Watch::Sources {
        under: String::new(),
        matching: Some(matching),
    };
    let code = update(SPAWNER, "'mine'") + &update("game.ReplicatedStorage.Tuning", "'theirs'");
    assert_eq!(
        targets(&tool(&rig, &watch, &code, &Added::default())),
        ["ServerScriptService.Spawner"]
    );
}

#[test]
fn folders_that_a_failed_edit_leaves_behind_are_recorded() {
    for options in both_engines() {
        let rig = Rig::scene(options).speaking(OFFICIAL);
        let before = rig.dump();
        let watch = Watch::Source {
            path: "ReplicatedStorage.A.B.Main".to_owned(),
            may_create: true,
        };
        let code = "local a = Instance.new('Folder', game.ReplicatedStorage) a.Name = 'A' Instance.new('Folder', a).Name = 'B'";
        let receipt = tool(&rig, &watch, code, &Added::default());
        assert_eq!(targets(&receipt), ["ReplicatedStorage.A"]);
        rig.undo(&[&receipt]);
        assert_same(&before, &rig.dump(), "after the undo");
    }
}

#[test]
fn only_what_the_bridge_reports_counts_as_inserted() {
    for options in both_engines() {
        let rig = Rig::scene(options).speaking(CHRRXS);
        let watch = Watch::Insertion {
            parent: "Workspace".to_owned(),
            model: None,
        };
        let code = "Instance.new('Model', workspace).Name = 'Cart'
            Instance.new('Model', workspace).Name = 'Teammate'
            Instance.new('Part', workspace.Map):AddTag('Assistant:1')";
        let added = Added {
            tags: vec!["Assistant:1".to_owned()],
            ..paths(&["game.Workspace.Cart"])
        };
        let receipt = tool(&rig, &watch, code, &added);
        assert_eq!(
            targets(&receipt),
            ["Workspace.Map.Part", "Workspace.Cart#2"]
        );
        rig.undo(&[&receipt]);
        assert_eq!(
            rig.person("return `{workspace.Teammate} {workspace.Cart.Body}`"),
            "Teammate Body"
        );

        let twice = "for _ = 1, 2 do Instance.new('Model', workspace).Name = 'Tree' end";
        let receipt = tool(&rig, &watch, twice, &paths(&["game.Workspace.Tree"]));
        assert!(
            receipt.changes.is_empty() && receipt.gaps[0].contains("more instances appeared"),
            "{receipt:?}"
        );
    }
}

#[test]
fn a_staged_model_is_recorded_where_it_lies_unless_it_is_unstaged() {
    let code = "local folder = Instance.new('Folder', game:GetService('ServerStorage'))
        folder.Name = 'Staging' Instance.new('Model', folder).Name = 'Tree'";
    for options in both_engines() {
        for (parent, unstage) in [
            ("ServerStorage", false),
            ("ServerStorage", true),
            ("ServerStorage.Staging", false),
            ("ServerStorage.Staging", true),
        ] {
            let rig = Rig::scene(options.clone()).speaking(CHRRXS);
            let before = rig.dump();
            let watch = Watch::Insertion {
                parent: parent.to_owned(),
                model: None,
            };
            let pre_state = pre_state(&rig, &watch);
            rig.person(code);
            let (staged, added) = (rig.dump(), paths(&["game.ServerStorage.Staging.Tree"]));
            let receipt = if unstage {
                let operation = "operation".to_owned();
                let moved = rig
                    .mutate(&Mutation::Unstage {
                        operation,
                        pre_state,
                        added,
                    })
                    .unwrap();
                assert_eq!(targets(&moved), ["Workspace.Tree"]);
                moved
            } else {
                let found = read_back(&rig, &pre_state, &added);
                assert_same(&staged, &rig.dump(), "after the read-back");
                assert_eq!(targets(&found), ["ServerStorage.Staging"]);
                found
            };
            rig.undo(&[&receipt]);
            assert_same(&before, &rig.dump(), "after the undo");
        }
    }
}

#[test]
fn a_subtree_that_a_tool_rewrites_or_replaces_comes_back() {
    let rewrite = "workspace.Map.Gate.Lamp:Destroy() Instance.new('Decal', workspace.Map.Gate)";
    let replace = "workspace.Map.Gate:Destroy() Instance.new('Model', workspace.Map).Name = 'Gate'";
    for options in both_engines() {
        for code in [rewrite, replace] {
            let rig = Rig::scene(options.clone()).speaking(OFFICIAL);
            let before = rig.dump();
            let older = rig.edit("workspace.Map.Gate.Lamp.Range = 3");
            let watch = Watch::Subtree {
                path: "Workspace.Map.Gate".to_owned(),
            };
            assert_eq!(
                tool(&rig, &watch, "", &Added::default()),
                Receipt::default()
            );
            let receipt = tool(&rig, &watch, code, &Added::default());
            rig.undo(&[&receipt]);
            rig.undo(&[&older]);
            assert_same(&before, &rig.dump(), code);
        }
    }
}

#[test]
fn an_edit_that_could_not_be_reversed_is_refused_beforehand() {
    let rig = Rig::scene(Options::default()).speaking(OFFICIAL);
    rig.person("Headless.set('sandbox', true)");
    let watch = Watch::Source {
        path: "ReplicatedStorage.New".to_owned(),
        may_create: true,
    };
    assert!(
        matches!(rig.capture(&watch, &[]), Captured::Refused(why) if why.cause.contains("parent scripts"))
    );
}

#[test]
fn member_rules_look_into_a_model_before_it_is_inserted() {
    let rig = Rig::scene(Options::default()).speaking(CHRRXS);
    let file = |context: &str| {
        rig.person(&format!(
            "local folder = Instance.new('Folder') Instance.new('Script', folder).RunContext = '{context}'
             local bytes = game:GetService('SerializationService'):SerializeInstancesAsync({{ folder }})
             return buffer.tostring(game:GetService('EncodingService'):Base64Encode(bytes))"
        ))
    };
    let asks = |model: String| {
        let watch = Watch::Insertion {
            parent: "Workspace".to_owned(),
            model: Some(model),
        };
        matches!(rig.capture(&watch, &[]), Captured::Needs { .. })
    };
    assert!(!asks(file("Server")));
    assert!(asks(file("Plugin")) && asks(file("Server") + "\n") && asks("AAAA".to_owned()));
}
