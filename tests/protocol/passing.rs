//! What passes through unchanged, and the exceptions.

use serde_json::{Value, json};

use super::rig::{Rig, names, steps, tool, tools};
use crate::support::client::{text, until};

#[test]
fn a_result_returns_byte_for_byte() {
    let rig = Rig::new();
    let mut client = rig.client("agent");
    let result = r#"{"z":1.50, "content":[{"type":"hologram","n":123456789012345678901234567890},{"type":"text","text":"\u00e9\ud800","new":true}],"_meta":{"vendor/key":1}}"#;
    let id = client.send_call("look", steps(json!([{ "result": result }])));
    let expected = format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{result}}}"#);
    assert_eq!(client.next_line(), expected);
}

#[test]
fn a_call_arrives_as_sent_but_for_what_the_gate_could_not_see() {
    let rig = Rig::new();
    let arguments = json!({ "z": [1, 0.1, null], "a": { "é": "\u{0}" }, "big": u64::MAX });
    let call = json!({
        "name": "look", "arguments": arguments, "future": { "field": 1 },
        "Name": "poke", "argumentſ": { "smuggled": 1 }, "task": { "ttl": 1 },
        "_meta": { "traceparent": "00-1-2-01", "vendor/studio": "Live" },
    });
    rig.client("agent").request("tools/call", call);

    let arrived = &rig.received("tools/call")[0]["params"];
    let expected = json!({
        "name": "look", "arguments": arguments, "future": { "field": 1 },
        "_meta": { "traceparent": "00-1-2-01" },
    });
    assert_eq!(*arrived, expected);
    assert_eq!(arrived["arguments"].to_string(), arguments.to_string());
}

#[test]
fn a_repeated_key_reaches_the_bridge_as_the_gate_read_it() {
    let rig = Rig::new();
    let mut client = rig.client("agent");
    client.send_line(
        r#"{"jsonrpc":"2.0","id":9,"method":"tools/call","params":{"name":"poke","name":"look"}}"#,
    );
    assert_eq!(text(&client.wait(9)), "done");
    assert!(!rig.transcript().contains("poke"));
}

#[test]
fn tools_instructions_resources_prompts_and_completions_keep_every_field() {
    let listed = json!({
        "name": "look", "inputSchema": { "type": "object", "x-new": 1 },
        "execution": { "mode": "new" }, "annotations": { "newHint": true }, "_meta": { "a/b": 1 },
    });
    let results = json!({
        "resources/list": { "resources": [{ "uri": "a://b", "name": "b", "new": 1 }], "nextCursor": "2" },
        "resources/templates/list": { "resourceTemplates": [], "new": 2 },
        "resources/read": { "contents": [{ "uri": "a://b", "blob": "AA==", "new": 3 }] },
        "prompts/list": { "prompts": [{ "name": "p", "new": 4 }] },
        "prompts/get": { "messages": [{ "role": "user", "content": { "type": "new" } }] },
        "completion/complete": { "completion": { "values": ["x"], "new": 5 } },
    });
    let greeting = json!({
        "protocolVersion": "2025-06-18", "instructions": "Look before you poke.",
        "capabilities": { "prompts": {}, "tasks": {} }, "serverInfo": { "name": "s", "version": "2" },
    });
    let rig = Rig::scripted(json!({ "tools": [listed], "results": results, "greeting": greeting }));
    let mut client = rig.client("agent");

    let instructions = client.greeting["instructions"].take();
    assert!((instructions.as_str().unwrap()).ends_with(".\n\nLook before you poke."));
    let expected = json!({
        "protocolVersion": "2025-11-25", "instructions": null,
        "capabilities": { "prompts": {}, "tools": { "listChanged": true } },
        "serverInfo": { "name": "s", "version": "2" },
    });
    assert_eq!(client.greeting, expected);
    assert_eq!(client.request("tools/list", json!({}))["tools"][0], listed);
    for (method, result) in results.as_object().unwrap() {
        let params = json!({ "name": "p", "uri": "a://b", "cursor": "1", "new": [] });
        assert_eq!(client.request(method, params.clone()), *result);
        assert_eq!(rig.received(method)[0]["params"], params);
    }
}

#[test]
fn a_method_that_placeguard_does_not_know_never_reaches_the_bridge() {
    let rig = Rig::scripted(json!({ "results": { "vendor/erase": {} } }));
    let mut client = rig.client("agent");
    let id = client.send("vendor/erase", json!({}));
    assert_eq!(client.response(id)["error"]["code"], -32601);
    client.notify("vendor/erase", json!({}));
    client.notify("tools/call", json!({ "name": "poke" }));
    client.call("look", json!({}));
    assert!(!rig.transcript().contains("erase"));
    assert_eq!(rig.called(), ["look"]);
}

#[test]
fn a_write_s_progress_and_unknown_content_arrive_in_order() {
    let rig = Rig::new();
    rig.run(&["edit"]);
    let mut client = rig.client("agent");
    let result = json!({ "content": [
        { "type": "image", "data": "AA==", "mimeType": "image/png" }, { "type": "hologram" },
    ]});
    let mut script: Vec<_> = (1..=50).map(|step| json!({ "progress": step })).collect();
    script.push(json!({ "result": result.to_string() }));
    let call = json!({
        "name": "poke", "arguments": steps(script.into()), "_meta": { "progressToken": "mine" },
    });
    client.send("tools/call", call);

    for step in 1..=50 {
        let expected = json!({ "progressToken": "mine", "progress": step });
        assert_eq!(client.take(|_| true)["params"], expected);
    }
    assert_eq!(client.take(|_| true)["result"], result);
    assert_eq!(
        rig.await_record(|record| record["tool"] == "poke")["outcome"],
        "done"
    );
}

#[test]
fn two_clients_with_one_id_and_one_token_hear_only_their_own() {
    let rig = Rig::new();
    let mut clients = [rig.client("first"), rig.client("second")];
    let mut id = 0;
    for (number, client) in clients.iter_mut().enumerate() {
        let arguments = steps(json!([{ "await_file": "go" }, { "progress": number }]));
        let call =
            json!({ "name": "look", "arguments": arguments, "_meta": { "progressToken": 1 } });
        id = client.send("tools/call", call);
        rig.await_received("tools/call", number + 1);
    }
    let [first, second] = &mut clients;
    first.cancel(id);
    let cancelled = rig.await_received("notifications/cancelled", 1);
    assert_eq!(
        cancelled[0]["params"]["requestId"],
        rig.received("tools/call")[0]["id"]
    );

    rig.release("go");
    assert_eq!(text(&second.wait(id)), "done");
    let heard: Vec<_> = second
        .notifications()
        .iter()
        .map(|note| note["params"].clone())
        .collect();
    assert_eq!(heard, [json!({ "progressToken": 1, "progress": 1 })]);
    first.call("look", json!({}));
    assert_eq!(first.unread(), [] as [Value; 0]);
}

#[test]
fn what_a_bridge_prints_never_reaches_stdout_nor_ends_a_call() {
    let rig = Rig::scripted(json!({ "on_start": [{ "stdout": "Listening on 58741" }] }));
    let mut client = rig.client("agent");
    let prints =
        (1..20).map(|id| json!({ "stdout": json!({ "id": id, "error": "x" }).to_string() }));
    let noise: Vec<_> = prints.chain([json!({ "stderr": "a warning" })]).collect();
    assert_eq!(text(&client.call("look", steps(noise.into()))), "done");
    assert_eq!(client.unread(), [] as [Value; 0]);
    assert!(client.close().success());
    assert_eq!(client.stderr(), "");
}

#[test]
fn a_reply_that_is_not_json_fails_its_call_and_no_other() {
    let rig = Rig::new();
    let mut client = rig.client("agent");
    let broken = client.call("look", steps(json!([{ "result": r#"{"content":[NaN]}"# }])));
    assert!(
        text(&broken).starts_with("The bridge's reply is unreadable."),
        "{broken}"
    );
    assert_eq!(text(&client.call("look", json!({}))), "done");
}

#[test]
fn a_flood_on_stderr_goes_to_a_rotating_log_with_its_secrets_masked() {
    let rig = Rig::new();
    let mut flood = vec![json!({ "stderr": "chatter ".repeat(1000) }); 150];
    flood.push(json!({ "stderr": "sent Bearer abcdef0123456789abcdef and stopped" }));
    assert_eq!(
        text(&rig.client("agent").call("look", steps(flood.into()))),
        "done"
    );

    let logs = until("the last line is logged", || {
        let files = std::fs::read_dir(rig.sandbox.home.file("logs")).unwrap();
        let files = files.map(|file| file.unwrap().file_name().into_string().unwrap());
        let files = files.filter(|name| name.starts_with("bridge-"));
        let logs: Vec<_> = files.map(|name| rig.home_log(&name)).collect();
        logs.concat().contains("and stopped").then_some(logs)
    });
    assert_eq!(logs.len(), 2);
    assert!(logs.concat().contains("sent Bearer [masked] and stopped"));
}

#[test]
fn a_schema_that_clients_choke_on_is_repaired_and_the_rest_are_untouched() {
    let good: Vec<_> = (0..27)
        .map(|number| tool(&format!("tool_{number}")))
        .chain(tools())
        .collect();
    let list = json!({ "type": "object", "properties": { "paths": { "type": "array" } } });
    let bad = [
        json!({ "name": "count", "inputSchema": list }),
        json!({ "name": "bare" }),
        json!(7),
    ];
    let rig = Rig::scripted(json!({ "tools": ([&good[..], &bad[..]].concat()) }));
    let mut client = rig.client("agent");

    let listing = client.request("tools/list", json!({}));
    assert_eq!(listing["tools"].as_array().unwrap()[..30], good);
    assert_eq!(names(&listing)[30..], ["count", "bare", "history", "undo"]);
    assert_eq!(
        listing["tools"][30]["inputSchema"]["properties"]["paths"]["items"],
        json!({})
    );
    assert_eq!(listing["tools"][31]["inputSchema"]["type"], "object");
    assert_eq!(
        text(&client.call("count", json!({ "paths": ["a"] }))),
        "done"
    );
    let log = rig.home_log("controller.log");
    assert!(
        log.contains(r#""count" was repaired"#) && log.contains("A tool is hidden"),
        "{log}"
    );
}

#[test]
fn a_nullable_type_and_a_null_hint_are_respelled_and_the_same_arguments_fit() {
    let paths = json!({ "type": ["array", "null"], "items": { "type": "string" } });
    let count = json!({
        "name": "count",
        "description": null,
        "annotations": { "title": null, "readOnlyHint": true },
        "inputSchema": { "type": "object", "properties": { "paths": paths } },
    });
    let rig = Rig::scripted(json!({ "tools": [count] }));
    let mut client = rig.client("agent");

    let listed = client.request("tools/list", json!({}))["tools"][0].take();
    assert_eq!(listed.get("description"), None);
    assert_eq!(listed["annotations"], json!({ "readOnlyHint": true }));
    let strings = json!({ "type": "array", "items": { "type": "string" } });
    assert_eq!(
        listed["inputSchema"]["properties"]["paths"],
        json!({ "items": { "type": "string" }, "anyOf": [strings, { "type": "null" }] })
    );
    for (paths, fits) in [
        ("null", true),
        ("[\"a\"]", true),
        ("[1]", false),
        ("1", false),
    ] {
        let paths: serde_json::Value = paths.parse().unwrap();
        let result = client.call("count", json!({ "paths": paths }));
        assert_eq!(text(&result) == "done", fits, "{result}");
    }
}
