//! Rojo's project files and `.meta.json`. Its own crate would bring its server along.

use std::collections::BTreeMap;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::saved::read_saved;
use crate::text;

const LARGEST: usize = 4 << 20;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Project {
    pub name: Option<String>,
    pub tree: TreeNode,
    pub emit_legacy_scripts: Option<bool>,
    #[serde(default)]
    pub glob_ignore_paths: Vec<String>,
    #[serde(default)]
    pub sync_rules: Vec<SyncRule>,
}

#[derive(Deserialize)]
pub(super) struct SyncRule {
    pub pattern: String,
    pub exclude: Option<String>,
    #[serde(rename = "use")]
    pub middleware: String,
    pub suffix: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct TreeNode {
    #[serde(rename = "$className")]
    pub class: Option<String>,
    #[serde(rename = "$path")]
    pub path: Option<NodePath>,
    #[serde(rename = "$properties", default)]
    pub properties: Map<String, Value>,
    #[serde(rename = "$attributes", default)]
    pub attributes: Map<String, Value>,
    #[serde(rename = "$ignoreUnknownInstances")]
    _ignores_unknown: Option<bool>,
    #[serde(rename = "$id")]
    _id: Option<String>,
    #[serde(flatten)]
    pub children: BTreeMap<String, TreeNode>,
}

#[derive(Deserialize)]
#[serde(
    untagged,
    expecting = "a `$path` must be text, or { \"optional\": text }"
)]
pub(super) enum NodePath {
    Required(String),
    Optional { optional: String },
}

#[derive(Default, Deserialize)]
pub(super) struct Meta {
    #[serde(rename = "className")]
    pub class: Option<String>,
    #[serde(flatten)]
    pub values: Values,
}

/// As Rojo writes them. `plugin/sync/main.luau` makes the engine's values of them.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Values {
    pub properties: Map<String, Value>,
    pub attributes: Map<String, Value>,
}

impl Values {
    pub fn is_empty(&self) -> bool {
        self.properties.is_empty() && self.attributes.is_empty()
    }

    pub(super) fn extend(&mut self, later: Self) {
        self.properties.extend(later.properties);
        self.attributes.extend(later.attributes);
    }
}

/// Comments and trailing commas are allowed, as in Rojo. An error reads on from the file's name.
pub(super) fn read<T: DeserializeOwned>(file: &Path) -> Result<T, String> {
    let saved = read_saved(file, LARGEST).map_err(|error| error.to_string())?;
    let json = Some(text::plain(&saved)).filter(|json| !json.trim().is_empty());
    jsonc_parser::parse_to_serde_value(
        &json.ok_or("it is empty")?,
        &jsonc_parser::ParseOptions::default(),
    )
    .map_err(|error| error.to_string())
}
