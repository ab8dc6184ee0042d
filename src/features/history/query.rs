//! What an agent may ask, and how long an answer may be.

use serde::Deserialize;

use crate::problem::{Problem, Result};

pub(super) const DEFAULT_LIMIT: usize = 20;
/// Leaves room for the modes under the 8 KB past which some clients move a result to a file.
pub(super) const BUDGET: usize = 7000;

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum View {
    Tasks,
    Diff,
}

#[derive(Deserialize)]
pub(super) struct Query {
    pub view: Option<View>,
    pub path: Option<String>,
    pub id: Option<i64>,
    pub limit: Option<usize>,
    pub before: Option<i64>,
    pub client: Option<String>,
    pub tool: Option<String>,
    pub target: Option<String>,
    pub since: Option<String>,
}

impl Query {
    /// An argument that was passed over would make the answer one to another question.
    pub fn takes_only(&self, what: &str, taken: &[&str]) -> Result<()> {
        let given = [
            ("id", self.id.is_some()),
            ("path", self.path.is_some()),
            ("limit", self.limit.is_some()),
            ("before", self.before.is_some()),
            ("client", self.client.is_some()),
            ("tool", self.tool.is_some()),
            ("target", self.target.is_some()),
            ("since", self.since.is_some()),
        ];
        match given.iter().find(|(name, is)| *is && !taken.contains(name)) {
            Some((name, _)) => Err(Problem::new(format!(
                "`{name}` cannot be used with {what}."
            ))),
            None => Ok(()),
        }
    }
}
