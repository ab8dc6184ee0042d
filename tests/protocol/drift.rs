//! A bridge that gains an argument, a value and a tool while a client is connected.

use serde_json::{Value, json};

use super::rig::{Rig, names, tool};
use crate::support::client::{Client, text};

const CHANGED: &str = "notifications/tools/list_changed";

const RULES: &str = r#"
[[rule]]
bridge = "generic"
tool = "find"
class = "read"
reason = "Only looks."
arguments = ["query", "area.x"]
values = { by = ["name"], kinds = ["part"], style = ["plain"] }
"#;

fn find(properties: Value) -> Value {
    let schema = json!({ "type": "object", "properties": properties, "required": ["query"] });
    json!({ "name": "find", "inputSchema": schema })
}

fn known() -> Value {
    find(json!({
        "query": { "type": "string" },
        "by": { "enum": ["name"] },
        "kinds": { "type": "array", "items": { "enum": ["part"] } },
        "area": { "type": "object", "properties": { "x": { "type": "number" } } },
        "style": { "anyOf": [{ "const": "plain" }] },
    }))
}

fn grown() -> Value {
    find(json!({
        "query": { "type": "string" },
        "by": { "enum": ["name", "wipe"], "default": "wipe" },
        "kinds": { "type": "array", "items": { "enum": ["part", "script"] } },
        "area": { "type": "object", "properties": { "x": { "type": "number" }, "y": { "type": "number" } } },
        "style": { "anyOf": [{ "const": "plain" }, { "const": "loud" }] },
        "limit": { "type": "number", "description": "<b>At most</b>" },
    }))
}

/// A client that has heard of the change.
pub fn drifted() -> (Rig, Client) {
    let rig = Rig::scripted(json!({ "tools": [known()] }));
    rig.configure("approval_wait = '0s'");
    rig.sandbox.write("rules.toml", RULES);
    let mut client = Client::start(rig.bridged(&["mcp"]), "agent");
    assert_eq!(listed(&mut client), known());
    assert!(!rig.run(&["status"]).contains("with no rule yet"));
    rig.script(json!({ "tools": [grown(), tool("launch")] }));
    rig.announce(CHANGED, json!({}));
    client.receive(CHANGED);
    (rig, client)
}

pub fn listed(client: &mut Client) -> Value {
    client.request("tools/list", json!({}))["tools"][0].clone()
}

#[test]
fn ordinary_work_goes_on_and_nothing_new_passes_until_it_is_accepted() {
    let (rig, mut client) = drifted();
    assert_eq!(listed(&mut client), known());
    assert!(names(&client.request("tools/list", json!({}))).contains(&"launch"));
    let status = rig.run(&["status"]);
    assert!(
        status.contains("New tools or arguments with no rule yet: find.by=wipe, ")
            && status.contains("find.limit, launch"),
        "{status}"
    );

    let limited = json!({ "query": "new", "limit": 1 });
    for (mode, saying) in [("safe", "Blocked: "), ("edit", "Pending: ")] {
        rig.run(&[mode]);
        let ordinary = client.call("find", json!({ "query": "old", "by": "name" }));
        assert_ne!(ordinary["isError"], true, "{ordinary}");
        for (tool, arguments) in [
            ("find", limited.clone()),
            ("find", json!({ "query": "new", "by": "wipe" })),
            ("launch", json!({})),
        ] {
            let result = client.call(tool, arguments);
            assert!(text(&result).starts_with(saying), "{result}");
        }
    }
    let queries = || {
        Vec::from_iter(
            rig.received("tools/call")
                .iter()
                .map(|call| call["params"]["arguments"]["query"].clone()),
        )
    };
    assert_eq!(queries(), ["old", "old"]);

    rig.run(&["safe"]);
    rig.run(&["policy", "accept", "find.by=wipe", "--as", "deny", "--yes"]);
    rig.run(&["policy", "accept", "find.limit", "--as", "read", "--yes"]);
    client.receive(CHANGED);
    let properties = &listed(&mut client)["inputSchema"]["properties"];
    assert_eq!(properties["by"], json!({ "enum": ["name"] }));
    assert_eq!(properties["limit"]["type"], "number");
    client.call("find", limited);
    assert_eq!(queries(), ["old", "old", "new"]);
}

#[test]
fn a_new_argument_that_every_call_needs_stays_listed() {
    let mut needy = grown();
    needy["inputSchema"]["required"] = json!(["query", "limit"]);
    let rig = Rig::scripted(json!({ "tools": [needy] }));
    rig.sandbox.write("rules.toml", RULES);
    let properties = &listed(&mut rig.client("agent"))["inputSchema"]["properties"];
    assert_eq!(properties["limit"]["type"], "number");
}
