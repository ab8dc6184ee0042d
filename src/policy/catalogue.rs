//! The tools that a bridge last listed, kept so that they are known while it is not running.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::home::Home;
use crate::model::BridgeKind;
use crate::problem::{Context, Result};

const FOLDER: &str = "catalogues";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Catalogue {
    /// Tells one configured bridge from another.
    pub key: String,
    pub kind: BridgeKind,
    /// As the bridge listed them.
    pub tools: Vec<Value>,
    /// The bridge's `initialize` result.
    pub greeting: Value,
}

impl Catalogue {
    pub fn load(home: &Home, key: &str) -> Result<Option<Self>> {
        let path = home.file(&file_name(key));
        path.exists().then(|| read(&path)).transpose()
    }

    pub fn save(&self, home: &Home) -> Result<()> {
        let json = serde_json::to_vec(self).context("Cannot save a bridge's tools")?;
        home.write(&file_name(&self.key), &json)
    }

    /// In the order of their keys.
    pub fn all(home: &Home) -> Result<Vec<Self>> {
        let folder = home.file(FOLDER);
        if !folder.exists() {
            return Ok(Vec::new());
        }
        let doing = format!("Cannot read {}", folder.display());
        let mut all = Vec::new();
        for entry in std::fs::read_dir(&folder).context(&doing)? {
            let path = entry.context(&doing)?.path();
            if path
                .extension()
                .is_some_and(|extension| extension == "json")
            {
                all.push(read(&path)?);
            }
        }
        all.sort_by(|a, b| a.key.cmp(&b.key));
        Ok(all)
    }

    /// Whether it is what a bridge lists with Studio closed: nothing, or the official one's routing
    /// tools alone. A client that lists only once must not get that from an earlier run.
    pub fn is_provisional(&self) -> bool {
        match self.kind {
            BridgeKind::Native => false,
            BridgeKind::Official => self.tools.len() <= 2,
            BridgeKind::Chrrxs | BridgeKind::Generic => self.tools.is_empty(),
        }
    }

    /// Each tool's name and description as a whole.
    pub fn named_tools(&self) -> impl Iterator<Item = (&str, &Value)> {
        let tools = self.tools.iter();
        tools.filter_map(|tool| Some((tool.get("name")?.as_str()?, tool)))
    }
}

/// By hash, since a key may hold anything that a command line does.
fn file_name(key: &str) -> String {
    format!("{FOLDER}/{:.16}.json", hex::encode(Sha256::digest(key)))
}

fn read(path: &Path) -> Result<Catalogue> {
    let doing = format!("Cannot read {}", path.display());
    let parsed = serde_json::from_slice(&std::fs::read(path).context(&doing)?).context(&doing);
    parsed.map_err(|problem| {
        problem.hint("Delete it. It is saved again when its bridge next starts.")
    })
}
