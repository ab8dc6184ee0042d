//! The tools that a client sees: a bridge's, mended where they must be, and then ours.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::{Value, json};

use super::adapter;
use crate::model::{BridgeKind, SYNC_ENTRY};
use crate::policy::{Catalogue, Policy, hide_new};
use crate::rpc::{self, Params, Schema, object, text_at};

const FOR_SYNC: [&str; 2] = ["run", "playtest"];

/// The definitions of the tools that placeguard offers, by name.
pub struct OwnTools {
    pub beside_a_bridge: Params,
    pub alone: Params,
}

pub struct Toolbox {
    pub catalogue: Arc<Catalogue>,
    pub listed: Vec<Value>,
    tools: HashMap<String, Arc<Tool>>,
    /// `placeguard sync` has these beside any bridge, whether or not clients are offered them.
    for_sync: HashMap<String, Arc<Tool>>,
}

pub struct Tool {
    pub owner: BridgeKind,
    /// Its name in the rules, which for ours has no prefix.
    pub name: String,
    pub input: Schema,
    pub output: Option<Schema>,
}

impl Tool {
    fn new(owner: BridgeKind, name: &str, tool: &Params) -> Arc<Self> {
        let mut input = tool.get("inputSchema").cloned().unwrap_or_default();
        // The official bridge declares `studio_id` required, yet does without it for one Studio.
        if let (Some(adapter), Some(Value::Array(required))) =
            (adapter::of(owner), input.get_mut("required"))
            && adapter.switching_tool() != Some(name)
        {
            required.retain(|argument| argument != adapter.studio_argument());
        }
        Arc::new(Self {
            owner,
            name: name.to_owned(),
            input: Schema::new(input),
            output: tool.get("outputSchema").cloned().map(Schema::new),
        })
    }
}

impl Toolbox {
    pub(super) fn new(catalogue: Arc<Catalogue>, own: &OwnTools) -> Self {
        let mut toolbox = Self {
            catalogue: Arc::clone(&catalogue),
            listed: Vec::new(),
            tools: HashMap::new(),
            for_sync: HashMap::new(),
        };
        for (name, tool) in own
            .alone
            .iter()
            .filter(|(name, _)| FOR_SYNC.contains(&name.as_str()))
        {
            let tool = Tool::new(BridgeKind::Native, name, &object(tool.clone()));
            toolbox.for_sync.insert(name.clone(), tool);
        }
        for tool in &catalogue.tools {
            let name = text_at(tool, "name").unwrap_or_default();
            if name.is_empty() || toolbox.tools.contains_key(name) {
                tracing::warn!(
                    "A tool is hidden, because its name is empty or already taken: {name:?}"
                );
                continue;
            }
            let mut tool = object(tool.clone());
            if rpc::repair(&mut tool) {
                tracing::warn!("The schema of {name:?} was repaired.");
            }
            toolbox.add(catalogue.kind, name, name, tool);
        }
        let own = match catalogue.kind {
            BridgeKind::Native => &own.alone,
            _ => &own.beside_a_bridge,
        };
        for (name, tool) in own {
            let listed_as = match toolbox.tools.contains_key(name) {
                true => format!("placeguard_{name}"),
                false => name.clone(),
            };
            let mut named = object(json!({ "name": listed_as }));
            named.extend(object(tool.clone()));
            toolbox.add(BridgeKind::Native, name, &listed_as, named);
        }
        toolbox
    }

    fn add(&mut self, owner: BridgeKind, name: &str, listed_as: &str, tool: Params) {
        self.tools
            .insert(listed_as.to_owned(), Tool::new(owner, name, &tool));
        self.listed.push(tool.into());
    }

    /// What `tools/list` answers under these rules.
    pub fn listing(&self, policy: &Policy) -> Vec<Value> {
        let mut listed = self.listed.clone();
        for tool in &mut listed {
            let own = text_at(tool, "name").and_then(|name| self.tools.get(name));
            if let Some(bridge) = own
                .map(|it| it.owner)
                .filter(|it| *it != BridgeKind::Native)
            {
                hide_new(policy, bridge, tool);
            }
        }
        listed
    }

    /// The name under which a tool of ours is offered, if it is.
    pub fn listed_as(&self, name: &str) -> Option<&str> {
        let is_it = |tool: &Tool| tool.owner == BridgeKind::Native && tool.name == name;
        let found = self.tools.iter().find(|(_, tool)| is_it(tool));
        found.map(|(listed_as, _)| listed_as.as_str())
    }

    /// `entry` is what the caller's front was started as.
    pub fn tool(&self, listed_as: &str, entry: Option<&str>) -> Option<Arc<Tool>> {
        let tools = if entry == Some(SYNC_ENTRY) {
            &self.for_sync
        } else {
            &self.tools
        };
        tools.get(listed_as).cloned()
    }
}

/// How a bridge's tools differ from what it listed before, a line each.
pub(super) fn differences(old: &[Value], new: &[Value]) -> Vec<String> {
    let find =
        |tools: &'_ [Value], name| tools.iter().find(|tool| tool.get("name") == name).cloned();
    let name_of = |tool: &Value| text_at(tool, "name").unwrap_or_default().to_owned();
    let mut lines = Vec::new();
    for tool in new {
        let Some(before) = find(old, tool.get("name")) else {
            lines.push(format!("{} was added", name_of(tool)));
            continue;
        };
        let (before, after) = (object(before), object(tool.clone()));
        let mut keys: Vec<_> = before
            .keys()
            .chain(after.keys())
            .map(String::as_str)
            .collect();
        keys.sort_unstable();
        keys.dedup();
        keys.retain(|key| before.get(*key) != after.get(*key));
        if !keys.is_empty() {
            lines.push(format!(
                "{} changed its {}",
                name_of(tool),
                keys.join(" and ")
            ));
        }
    }
    let removed = old
        .iter()
        .filter(|tool| find(new, tool.get("name")).is_none());
    lines.extend(removed.map(|tool| format!("{} was removed", name_of(tool))));
    lines
}
