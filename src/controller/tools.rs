//! placeguard's own tools. Each has a feature, an [`Entry`] in the pipeline, its definition in
//! `tools.json` and its rules in `policy/native.toml`.

use std::sync::Arc;

use serde_json::Value;

use crate::config::Config;
use crate::features::calls::Tool;
use crate::rpc::Params;
use crate::studio::{OwnTools, runtime};

const OUR_TOOLS: &str = include_str!("tools.json");

pub(super) struct Entry {
    pub name: &'static str,
    pub tool: Arc<dyn Tool>,
    pub may_be_a_job: bool,
}

impl Entry {
    pub fn new(name: &'static str, tool: Arc<dyn Tool>) -> Self {
        Self {
            name,
            tool,
            may_be_a_job: true,
        }
    }

    /// For a tool that limits its own waiting, or that cannot be cancelled.
    pub fn never_a_job(self) -> Self {
        Self {
            may_be_a_job: false,
            ..self
        }
    }
}

pub(super) fn offered(config: &Config) -> OwnTools {
    let listed = |alone: bool| {
        let mut tools = definitions();
        tools.retain(|name, _| match name.as_str() {
            "history" | "undo" => true,
            "cloud" => config.cloud.enabled,
            "look" => config.look.enabled,
            _ => alone || config.native_tools,
        });
        tools
    };
    OwnTools {
        beside_a_bridge: listed(false),
        alone: listed(true),
    }
}

fn definitions() -> Params {
    let mut tools: Params = serde_json::from_str(OUR_TOOLS).unwrap_or_default();
    let mut observe: Value = serde_json::from_str(runtime::OBSERVE_SCHEMA).unwrap_or_default();
    for name in ["dm", "studio"] {
        let run = tools.get("run");
        let shared = run.and_then(|run| run.pointer("/inputSchema/properties")?.get(name));
        if let (Some(Value::Object(own)), Some(shared)) = (observe.get_mut("properties"), shared) {
            own.entry(name).or_insert_with(|| shared.clone());
        }
    }
    if let Some(Value::Object(tool)) = tools.get_mut("observe") {
        tool.insert("inputSchema".to_owned(), observe);
    }
    tools
}
