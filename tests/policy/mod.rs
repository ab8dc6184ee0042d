mod built_in;
mod demands;
mod loosening;
mod user_rules;

use placeguard::model::{BridgeKind, Call, Mode};
use placeguard::policy::{Catalogue, Classification, Policy, decide, detect};
use placeguard::problem::Result;
use placeguard::toml_file::TomlFile;
use serde_json::Value;

pub fn policy(user_rules: &str) -> Result<Policy> {
    Policy::with_user_rules(&TomlFile {
        name: "rules.toml".to_owned(),
        text: user_rules.to_owned(),
    })
}

/// A file of rules, which ` | ` parts, each with its keys parted by `; `.
pub fn rules(bodies: &str) -> String {
    let bodies = bodies.split(" | ").filter(|body| !body.is_empty());
    let rule = |body: &str| format!("[[rule]]\nreason = 'Mine.'\n{}\n", body.replace("; ", "\n"));
    bodies.map(rule).collect()
}

pub fn catalogues() -> [Catalogue; 4] {
    [
        ("chrrxs", include_str!("schemas/chrrxs-3.1.5.json")),
        ("july", include_str!("schemas/official-2026-07.json")),
        ("november", include_str!("schemas/official-2026-11.json")),
        ("later", include_str!("schemas/chrrxs-later.json")),
    ]
    .map(|(key, json)| {
        let tools: Vec<Value> = serde_json::from_str(json).unwrap();
        Catalogue {
            key: key.to_owned(),
            kind: detect(tools.iter().filter_map(|tool| tool["name"].as_str())),
            tools,
            greeting: Value::Null,
        }
    })
}

/// `call` is a tool's name, a space, and its arguments as JSON.
pub fn classify(policy: &Policy, bridge: BridgeKind, call: &str) -> Classification {
    let (tool, arguments) = call.split_once(' ').unwrap();
    policy.classify(&Call {
        client: "agent".to_owned(),
        bridge,
        tool: tool.to_owned(),
        arguments: serde_json::from_str(arguments).unwrap(),
    })
}

/// Like "write/place deny allow": the class, then the decisions in Safe and in Edit mode.
pub fn verdict(policy: &Policy, bridge: BridgeKind, call: &str) -> String {
    let found = classify(policy, bridge, call);
    let scope = found
        .scope
        .map(|scope| format!("/{scope}"))
        .unwrap_or_default();
    format!(
        "{}{scope} {} {}",
        found.class,
        decide(&found, Mode::Safe),
        decide(&found, Mode::Edit)
    )
}
