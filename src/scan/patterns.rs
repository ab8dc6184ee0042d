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
    pub(super) require: RequireRules,
    pattern: BTreeMap<String, Pattern>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RequireRules {
    pub class_methods: Vec<String>,
    pub class_properties: Vec<String>,
    pub id_properties: Vec<String>,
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
    pub also_texts: Vec<String>,
    #[serde(default)]
    pub names: Vec<String>,
    #[serde(default)]
    pub script_names: Vec<String>,
    #[serde(default)]
    pub module_names: Vec<String>,
    #[serde(default)]
    pub parents: Vec<String>,
    #[serde(default)]
    pub only_with: Vec<String>,
    #[serde(default)]
    pub suspicious_with: Vec<String>,
    #[serde(default)]
    pub hides_code: bool,
}

impl Pattern {
    /// Whether a string, given in lower case, has this pattern.
    pub fn is_in(&self, lower: &str) -> bool {
        let has = |parts: &[String]| {
            parts
                .iter()
                .any(|it| lower.contains(&it.to_ascii_lowercase()))
        };
        has(&self.texts) && (self.also_texts.is_empty() || has(&self.also_texts))
    }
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
