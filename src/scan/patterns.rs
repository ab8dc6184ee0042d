//! `policy/scan.toml`: the names, severities and reasons of what the scanner finds.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use super::{DestinationKind, Severity};
use crate::problem::Result;
use crate::toml_file::TomlFile;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Patterns {
    pub(super) telling_words: Vec<String>,
    pub(super) opcodes: Vec<String>,
    pub(super) script_services: Vec<String>,
    pub(super) destinations: BTreeMap<DestinationKind, Vec<String>>,
    pub(super) services: BTreeMap<String, DestinationKind>,
    pattern: BTreeMap<String, Pattern>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pattern {
    pub severity: Severity,
    pub reason: String,
    #[serde(default)]
    pub globals: Vec<String>,
    #[serde(default)]
    pub members: Vec<String>,
    #[serde(default)]
    pub texts: Vec<String>,
    #[serde(default)]
    pub names: Vec<String>,
    #[serde(default)]
    pub parents: Vec<String>,
    #[serde(default)]
    pub only_with: Vec<String>,
    #[serde(default)]
    pub suspicious_with: Vec<String>,
    #[serde(default)]
    pub hides_code: bool,
}

static LOADED: LazyLock<Result<Patterns>> = LazyLock::new(|| {
    let source = TomlFile {
        name: "policy/scan.toml".to_owned(),
        text: include_str!("../../policy/scan.toml").to_owned(),
    };
    source.parse()
});

impl Patterns {
    pub fn built_in() -> Result<&'static Self> {
        LOADED.as_ref().map_err(Clone::clone)
    }

    pub fn get(&self, name: &str) -> Option<&Pattern> {
        self.pattern.get(name)
    }

    /// The names of the patterns that pass `test`.
    pub fn matching(&self, test: impl Fn(&Pattern) -> bool) -> Vec<&str> {
        let passing = self.pattern.iter().filter(|(_, pattern)| test(pattern));
        passing.map(|(name, _)| name.as_str()).collect()
    }
}
