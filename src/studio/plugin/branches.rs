//! The lines to a Studio's play DataModels.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::line::Line;

#[derive(Default)]
pub(super) struct Playtest {
    /// Each DataModel's name and line, by the number that the edit copy gave it.
    pub(super) branches: BTreeMap<u32, (String, Arc<Line>)>,
    /// Whether every DataModel that Studio has opened has answered, or has been given up.
    pub(super) settled: bool,
}

impl Playtest {
    pub fn names(&self) -> Vec<String> {
        let mut names: Vec<_> = self.branches.values().map(|it| it.0.clone()).collect();
        names.sort_by_key(|name| (name != "server", name.len(), name.clone()));
        names
    }

    pub fn lines(&self) -> Vec<Arc<Line>> {
        self.branches.values().map(|it| Arc::clone(&it.1)).collect()
    }

    pub fn line(&self, wanted: &str) -> Option<Arc<Line>> {
        let wanted = if wanted == "client" {
            "client-1"
        } else {
            wanted
        };
        let found = self.branches.values().find(|(name, _)| name == wanted);
        found.map(|(_, line)| Arc::clone(line))
    }
}
