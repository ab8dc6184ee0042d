//! What a scan is given, and what it finds.

use serde::{Deserialize, Serialize};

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
    pub(super) fn new(pattern: &'static str, line: Option<u32>, detail: &str) -> Self {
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
