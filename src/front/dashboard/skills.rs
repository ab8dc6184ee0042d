//! The routes of the Skills view.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::config::Config;
use crate::features::admin::actions::Via;
use crate::features::skills::admin::{self, Action};
use crate::features::skills::{Name, Store};
use crate::front::once;
use crate::home::Home;
use crate::model::Arguments;
use crate::policy::Permissions;
use crate::problem::Result;
use crate::rpc::ToolResult;
use crate::studio::BridgeSpec;

/// The client that its runs are recorded under.
const CLIENT: &str = "dashboard";

#[derive(Deserialize)]
pub struct Wanted {
    name: Name,
    snapshot: Option<u32>,
}

#[derive(Deserialize)]
pub struct Press {
    name: Name,
    #[serde(flatten)]
    act: Pressed,
}

/// An [`Act`], as the page words it. A grant names what the person saw, which an agent may have
/// changed since.
#[derive(Deserialize)]
#[serde(tag = "act", rename_all = "lowercase")]
enum Pressed {
    Snapshot,
    Rollback {
        snapshot: Option<u32>,
    },
    Grant {
        permissions: Permissions,
        seen: String,
    },
    Revoke {
        permissions: Permissions,
    },
}

pub fn details(home: &Home, Wanted { name, snapshot }: Wanted) -> Result<Value> {
    let details = Store::of(home).details(&name, snapshot)?;
    let mut lets = BTreeMap::new();
    for permission in &details.summary.skill.permissions {
        lets.insert(permission, &permission.coverage()?.lets);
    }
    let mut answer = crate::rpc::object(json!(details));
    answer.insert("lets".to_owned(), json!(lets));
    answer.insert("seen".to_owned(), details.summary.skill.digest().into());
    Ok(answer.into())
}

pub fn act(home: &Home, Press { name, act }: Press) -> Result<Value> {
    let act = match act {
        Pressed::Snapshot => Action::Snapshot,
        Pressed::Rollback { snapshot } => Action::Rollback(snapshot),
        Pressed::Grant { permissions, seen } => Action::Grant(permissions, seen),
        Pressed::Revoke { permissions } => Action::Revoke(permissions),
    };
    Ok(json!({ "said": admin::perform(home, Via::Dashboard, true, &name, &act)? }))
}

/// It passes the gate as an agent's call does, on the bridge that was last used.
pub async fn run(home: &Home, mut arguments: Arguments) -> Result<Value> {
    let bridge = BridgeSpec::last_used(home)
        .map_err(|problem| problem.hint("Connect an MCP client to placeguard first."))?;
    once::require_skills(&Config::load(home)?, &bridge)?;
    arguments.insert("action".to_owned(), "run".into());
    let result = ToolResult::open(&once::call(home, bridge, CLIENT, "skills", arguments).await?);
    Ok(json!({ "failed": result.is_error, "text": readable(&result) }))
}

/// What a run printed and returned, and then its other facts and its note.
fn readable(result: &ToolResult) -> String {
    let whole = once::plain(result);
    let Some(Value::Object(data)) = &result.structured else {
        return whole;
    };
    let shown = |value: &Value| match value {
        Value::String(text) => match serde_json::from_str::<Value>(text) {
            Ok(table) if table.is_object() || table.is_array() => format!("{table:#}"),
            _ => text.clone(),
        },
        other => other.to_string(),
    };
    let body = json!(data);
    let places = [
        "/output",
        "/value",
        "/error",
        "/warnings",
        "/dry_run/summary",
        "/dry_run/changes",
    ];
    let found = places.iter().filter_map(|place| body.pointer(place));
    let items = found.flat_map(|it| {
        it.as_array()
            .map_or(std::slice::from_ref(it), Vec::as_slice)
    });
    // The first line is the same data, as JSON.
    let notes = whole.lines().skip(1).map(str::to_owned);
    Vec::from_iter(items.map(shown).chain(notes)).join("\n")
}
