//! What `run` takes and gives.

use serde_json::json;

use super::{Place, lines};
use crate::scenarios::rig::{failed, succeeded};

#[test]
fn a_result_holds_the_value_output_counts_duration_and_warnings() {
    let mut place = Place::editing("");
    let mut ran = place.ran(
        "local model = Instance.new('Model', workspace)
         Instance.new('Folder', model)
         workspace.Floor.Transparency = 0.5
         workspace.Map.Crate.Parent = workspace
         workspace.Pile:Destroy()
         print('made', model)
         task.delay(60, print)
         task.wait(0.5)
         return { 1, model }",
    );
    assert!(ran["duration_ms"].take().as_u64().unwrap() >= 500);
    assert!(
        ran["placeguard"]
            .take()
            .as_str()
            .unwrap()
            .contains("applied")
    );
    assert_eq!(
        ran,
        json!({
            "ok": true,
            "value": "[1,\"Workspace.Model\"]",
            "output": ["made\tModel"],
            "changes": { "created": 2, "removed": 3, "reparented": 1, "set": 1 },
            "duration_ms": null,
            "warnings": ["1 waiting thread ended with the call, unfinished. To let a thread finish, wait for it before the code returns."],
            "placeguard": null,
        })
    );
    assert_eq!(place.holds("workspace.Floor.Transparency"), "0.5");
}

#[test]
fn arguments_arrive_as_data_whatever_their_shape() {
    let mut place = Place::safe("");
    let args = json!({
        "text": "\"]] .. error('run') --\né\0",
        "list": [1, 2.5, true],
        "like_a_target": { "path": [], "n": 7 },
        "like_a_buffer": { "m": null, "t": "buffer", "base64": "AA==" },
    });
    let code = "return args.text, args.list, args.like_a_target.n, args.like_a_buffer.t";
    let result = succeeded(
        place
            .agent
            .call("run", json!({ "code": code, "args": args })),
    );
    let value = result["structuredContent"]["value"].as_str().unwrap();
    assert_eq!(
        serde_json::from_str::<serde_json::Value>(value).unwrap(),
        json!([args["text"], args["list"], 7, "buffer"])
    );
    assert_eq!(place.ran("return next(args) == nil")["value"], "true");
    failed(
        &place.agent.call("run", json!({})),
        "either `code` or `code_file`",
    );
}

#[test]
fn a_label_that_names_no_step_is_reported() {
    let mut place = Place::editing("");
    let code = "game.ServerScriptService.Spawner.Source = 'print(1)'";
    let call = json!({ "code": code, "undo_label": "Rewrite" });
    let dry = json!({ "code": code, "undo_label": "Rewrite", "dry_run": true });
    let dry = succeeded(place.agent.call("run", dry));
    assert_eq!(dry["structuredContent"]["changes"]["set"], 1);
    assert!(lines(&dry["structuredContent"]["warnings"]).is_empty());
    assert_eq!(
        place.holds("#game.ServerScriptService.Spawner.Source > 8"),
        "true"
    );

    // The engine is told to record nothing, as it does during a drag or a playtest.
    let off = "--!unguarded\ngame:GetService('ChangeHistoryService'):SetEnabled(false)";
    let waiting = place.agent.send_call("run", json!({ "code": off }));
    let request = place.rig.await_request().to_string();
    place.rig.ok(&["approve", &request]);
    succeeded(place.agent.wait(waiting));
    let result = succeeded(place.agent.call("run", call));
    assert_eq!(
        lines(&result["structuredContent"]["warnings"]),
        ["undo_label was not used: Studio made no Ctrl+Z step with that name."]
    );
}

#[test]
fn the_definitions_are_small_and_plain() {
    fn check(schema: &serde_json::Value) {
        assert!(schema["type"].is_string(), "{schema}");
        assert!(schema["type"] != "array" || schema["items"].is_object());
        let properties = schema["properties"].as_object().into_iter().flatten();
        properties.for_each(|(_, property)| check(property));
    }
    let listed = Place::safe("").agent.request("tools/list", json!({}));
    assert!(listed["tools"].to_string().len() < 11_000);
    let tools = listed["tools"].as_array().unwrap();
    assert!(tools.iter().any(|tool| tool["name"] == "run"));
    tools.iter().for_each(|tool| check(&tool["inputSchema"]));
}
