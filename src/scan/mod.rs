//! Looks for backdoors in a tree of instances, and for what its scripts reach outside the place.
//!
//! It reads text and runs nothing. `docs/assets.md` lists the patterns, and what they miss.

mod calls;
mod classes;
mod code;
mod expression;
mod file;
mod fold;
mod instances;
mod layout;
mod literal;
mod patterns;
mod uses;
mod value;
mod walk;

use serde::{Deserialize, Serialize};

pub use code::{Analysis, Destination, DestinationKind, MAX_SCRIPT, analyse};
pub use file::tree_of;
pub use patterns::Patterns;
pub use uses::{How, Use, uses};

use crate::problem::Result;
use crate::text;

const LONGEST_DETAIL: usize = 100;

/// One instance of a file or of a live place. A tree is a list of these, parents first.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Node {
    /// Its parent's position in the list, from 0.
    pub parent: Option<usize>,
    pub name: String,
    pub class: String,
    /// `None` for a script means that it could not be read.
    pub source: Option<String>,
    pub linked_source: Option<String>,
    /// `Legacy`, `Server`, `Client` or `Plugin`.
    pub run_context: Option<String>,
    pub disabled: bool,
    /// The numbers and the text in its `Value` and its attributes, each behind its name.
    pub values: Vec<(String, String)>,
    /// It only says where the rest is, and is not itself looked at.
    pub context: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Suspicious,
    Information,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    pub severity: Severity,
    pub pattern: String,
    pub path: String,
    pub line: Option<u32>,
    /// What was found there. Text from the place: not yet escaped.
    pub detail: String,
    pub reason: String,
    /// Its instance's position in the tree.
    #[serde(skip)]
    pub node: usize,
}

/// A pattern that was met, before `policy/scan.toml` has had its say.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Hit {
    pub pattern: &'static str,
    pub line: Option<u32>,
    pub detail: String,
}

impl Hit {
    fn new(pattern: &'static str, line: Option<u32>, detail: &str) -> Self {
        let detail = text::shorten(&text::mask(detail), LONGEST_DETAIL).into_owned();
        Self {
            pattern,
            line,
            detail,
        }
    }
}

impl Finding {
    pub fn is_suspicious(&self) -> bool {
        self.severity == Severity::Suspicious
    }

    /// Like `Cart.Weld.Script:3`.
    pub fn location(&self) -> String {
        match self.line {
            Some(line) => format!("{}:{line}", self.path),
            None => self.path.clone(),
        }
    }
}

/// All that is found in a tree, the suspicious first.
pub fn scan(nodes: &[Node]) -> Result<Vec<Finding>> {
    let patterns = Patterns::built_in()?;
    let tree = instances::Tree::new(nodes, patterns);
    let mut findings = Vec::new();
    for (index, hits) in tree.hits() {
        let path = tree.path(index);
        findings.extend(
            hits.iter()
                .filter_map(|hit| judge(patterns, (index, &path), hit, &hits)),
        );
    }
    findings.sort_by_key(|finding| finding.severity);
    Ok(findings)
}

/// `beside` is all that was met in the same instance.
fn judge(
    patterns: &Patterns,
    (node, path): (usize, &str),
    hit: &Hit,
    beside: &[Hit],
) -> Option<Finding> {
    let has = |names: &[String]| {
        let named = |other: &Hit| names.iter().any(|name| name == other.pattern);
        beside.iter().any(named)
    };
    let (severity, reason) = match patterns.get(hit.pattern) {
        Some(pattern) if !pattern.only_with.is_empty() && !has(&pattern.only_with) => return None,
        Some(pattern) if has(&pattern.suspicious_with) => (Severity::Suspicious, &*pattern.reason),
        Some(pattern) => (pattern.severity, &*pattern.reason),
        None => (Severity::Suspicious, "No rule describes it."),
    };
    Some(Finding {
        severity,
        pattern: hit.pattern.to_owned(),
        path: path.to_owned(),
        line: hit.line,
        detail: hit.detail.clone(),
        reason: reason.to_owned(),
        node,
    })
}

/// Whether instances of this class hold code.
pub fn is_script(class: &str) -> bool {
    classes::is_a(class, "LuaSourceContainer")
}
