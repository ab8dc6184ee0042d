//! What an agent is told of the mode, in front of the scripted server.

use serde_json::{Value, json};

use super::rig::{Rig, modern, steps, tool};
use super::web::Served;
use crate::support::client::{Client, text, until};

const EDIT: &str = "placeguard: the mode has changed. Edit mode is on, with no time limit.";
const SAFE: &str =
    "placeguard: the mode has changed. Safe mode is on: you can read, and change nothing.";

/// A result as it arrived, with any line about the mode still in it.
fn whole(client: &mut Client, tool: &str, arguments: Value) -> Value {
    let id = client.send_call(tool, arguments);
    client.response(id)["result"].take()
}

fn look(client: &mut Client) -> String {
    text(&whole(client, "look", json!({})))
}

#[test]
fn each_client_hears_of_each_change_once() {
    let rig = Rig::new();
    let (mut first, mut second) = (rig.client("agent"), rig.client("agent"));
    assert_eq!(look(&mut first), "done");
    rig.run(&["edit"]);
    for client in [&mut first, &mut second] {
        assert_eq!(look(client), format!("done\n{EDIT}"));
        assert_eq!(look(client), "done");
    }
    assert_eq!(look(&mut rig.client("late")), "done");

    rig.run(&["safe"]);
    let refused = whole(&mut first, "poke", json!({}));
    assert!(refused["isError"] == true && text(&refused).ends_with(SAFE));
    rig.run(&["edit"]);
    assert_eq!(look(&mut second), "done", "for it, nothing has changed");
}

#[test]
fn a_time_limit_is_told_and_so_is_its_end() {
    let rig = Rig::new();
    let mut client = rig.client("agent");
    rig.run(&["edit", "--for", "15m"]);
    assert!(look(&mut client).contains("Edit mode is on, with 14m "));
    assert_eq!(look(&mut client), "done", "time that passes is no change");

    rig.run(&["edit", "--for", "2s"]);
    until("it hears of the end", || {
        (look(&mut client) == format!("done\n{SAFE}")).then_some(())
    });
    assert_eq!(look(&mut client), "done");
}

#[test]
fn a_change_during_a_call_is_in_its_result_and_a_cancelled_call_does_not_use_it_up() {
    let rig = Rig::new();
    let mut client = rig.client("agent");
    let held = |file: &str| steps(json!([{ "await_file": file }]));
    let id = client.send_call("look", held("go"));
    rig.await_received("tools/call", 1);
    rig.run(&["edit"]);
    rig.release("go");
    assert!(text(&client.response(id)["result"]).ends_with(EDIT));

    let id = client.send_call("look", held("never"));
    rig.await_received("tools/call", 2);
    rig.run(&["safe"]);
    client.cancel(id);
    rig.await_received("notifications/cancelled", 1);
    assert_eq!(look(&mut client), format!("done\n{SAFE}"));
}

#[test]
fn structured_content_gains_the_line_only_where_there_is_some_and_its_schema_allows() {
    let mut closed = tool("count");
    closed["outputSchema"] =
        json!({ "type": "object", "properties": { "n": {} }, "additionalProperties": false });
    let rig = Rig::scripted(json!({ "tools": [tool("look"), closed] }));
    let mut client = rig.client("agent");
    let block = |text: &str| json!({ "type": "text", "text": text });
    let mut after = |mode, tool, result: Value| {
        rig.run(&[mode]);
        let arguments = steps(json!([{ "result": result.to_string() }]));
        whole(&mut client, tool, arguments)
    };
    let data = json!({ "content": [block("1")], "structuredContent": { "n": 1 }, "new": 2 });
    assert_eq!(
        after("edit", "look", json!({ "content": [block("1")] })),
        json!({ "content": [block("1"), block(EDIT)] })
    );
    assert_eq!(
        after("safe", "count", data.clone()),
        json!({ "content": [block("1"), block(SAFE)], "structuredContent": { "n": 1 }, "new": 2 })
    );
    assert_eq!(
        after("edit", "look", data)["structuredContent"],
        json!({ "n": 1, "placeguard_mode": EDIT })
    );
    let bare = json!({ "content": [], "structuredContent": { "n": 1 } });
    assert_eq!(
        text(&after("safe", "count", bare)),
        format!("{{\"n\":1}}\n{SAFE}")
    );
}

#[test]
fn over_http_a_session_and_a_modern_client_each_hear_once() {
    let rig = Rig::new();
    let served = Served::scripted(&rig);
    let session = served.open("web");
    rig.run(&["edit"]);
    for call in [
        served.call_in(&session, "look", json!({})),
        served.call("look", json!({})),
    ] {
        assert_eq!(text(&call.send().result()), format!("done\n{EDIT}"));
        assert_eq!(text(&call.send().result()), "done");
    }
}

#[test]
fn a_command_s_result_stays_as_the_bridge_sent_it() {
    let rig = Rig::new();
    let held = steps(json!([{ "await_file": "go" }])).to_string();
    let mut command = Client::spawn(rig.bridged(&["call", "look", &held, "--json"]));
    rig.await_received("tools/call", 1);
    rig.run(&["edit"]);
    rig.release("go");
    assert_eq!(text(&command.next_line().parse().unwrap()), "done");
}

#[test]
fn a_generic_bridge_is_told_that_a_lock_anywhere_binds_it() {
    let rig = Rig::new();
    rig.run(&["edit"]);
    let mut client = rig.client("agent");
    rig.run(&["safe", "--studio", "1818", "--lock"]);
    insta::assert_snapshot!(look(&mut client), @r#"
    done
    placeguard: the mode has changed. "1818" is locked to Safe mode, and only the user can unlock it. Safe mode is on for this whole bridge, because it does not say which place a call goes to: you can read, and change nothing.
    "#);
}

#[test]
fn our_instructions_come_in_both_eras_and_promise_a_rollback_only_where_there_is_one() {
    let rig = Rig::new();
    let place = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/demo.rbxlx");
    for (command, rolls_back) in [
        (rig.bridged(&["mcp"]), false),
        (rig.command(&["mcp", "--place", place]), true),
    ] {
        let mut client = Client::start(command, "agent");
        let discovery = client.request("server/discover", modern(json!({})));
        let said = client.greeting["instructions"].as_str().unwrap();
        assert_eq!(discovery["instructions"], said);
        assert!(said.contains("Every write is recorded") && said.len() < 600);
        assert_eq!(said.contains("are rolled back"), rolls_back);
    }
}
