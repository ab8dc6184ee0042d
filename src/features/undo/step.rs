//! What an undo asks of the runtime for one record.

use std::collections::HashMap;
use std::ops::Range;

use serde_json::Value;

use crate::model::{Change, Record, Units};

/// Marks a removal that an undo among the records has made before.
pub(super) const UNDONE: &str = "undone";

/// The name that a step has for the file of what its record created.
pub(super) const CREATED: &str = "forward";

/// What one change of a step takes back.
#[derive(Debug, Clone, Default)]
pub struct Source {
    /// The position of the record's change.
    pub change: usize,
    /// If it is a piece of that change's subtree, the positions of its members.
    pub members: Option<Vec<usize>>,
}

#[derive(Clone)]
pub(super) struct Step {
    pub record: i64,
    pub changes: Vec<Change>,
    /// One for each of `changes`.
    pub sources: Vec<Source>,
}

impl Source {
    /// `all` are the units of its change.
    pub fn units(&self, all: &Range<u64>) -> Units {
        let unit = |&at: &usize| all.start + at as u64..all.start + at as u64 + 1;
        match &self.members {
            Some(members) => members.iter().map(unit).collect(),
            None => Units::from_iter([all.clone()]),
        }
    }
}

impl Step {
    pub fn whole(record: &Record) -> Self {
        let changes = record.settlement.changes.iter().enumerate().rev();
        Self::of(
            record,
            changes.map(|(change, it)| {
                (
                    it.reversed(),
                    Source {
                        change,
                        members: None,
                    },
                )
            }),
        )
    }

    /// The changes are reversed already, and in the order in which to make them.
    pub fn of(record: &Record, changes: impl IntoIterator<Item = (Change, Source)>) -> Self {
        let (mut changes, sources): (Vec<_>, _) = changes.into_iter().unzip();
        // The runtime is told which removals have been made before, by an undo among the records.
        for change in changes.iter_mut().filter(|_| record.undone_by.is_some()) {
            if let Change::Remove { subtree, .. } = change {
                subtree.state.insert(UNDONE.to_owned(), true.into());
            }
        }
        let mut files = files(&record.settlement.changes);
        let created = record
            .settlement
            .forward
            .as_deref()
            .and_then(|it| it.rest.get("data"));
        let has_pieces = |sources: &Vec<Source>| sources.iter().any(|it| it.members.is_some());
        files.extend(
            created
                .filter(|_| has_pieces(&sources))
                .map(|data| (CREATED.into(), data.clone())),
        );
        share(files, &mut changes);
        Self {
            record: record.id,
            changes,
            sources,
        }
    }

    pub fn retain(&mut self, keep: impl Fn(usize) -> bool) {
        let files = files(&self.changes);
        let changes = std::mem::take(&mut self.changes).into_iter();
        let pairs = changes.zip(std::mem::take(&mut self.sources)).enumerate();
        let kept = pairs.filter(|(at, _)| keep(*at));
        (self.changes, self.sources) = kept.map(|(_, pair)| pair).unzip();
        share(files, &mut self.changes);
    }
}

/// The model files that the changes hold, by their names.
fn files(changes: &[Change]) -> HashMap<String, Value> {
    let file = |change: &Change| {
        let (Change::Create { subtree, .. } | Change::Remove { subtree, .. }) = change else {
            return None;
        };
        let owner = subtree
            .state
            .get("whole")
            .and_then(Value::as_object)
            .unwrap_or(&subtree.state);
        Some((
            owner.get("file")?.as_str()?.to_owned(),
            owner.get("data")?.clone(),
        ))
    };
    changes.iter().filter_map(file).collect()
}

/// Subtrees share a file, and the one that held it may have been left out. This gives it to the first that needs it.
fn share(mut files: HashMap<String, Value>, changes: &mut [Change]) {
    for change in changes {
        let (Change::Create { subtree, .. } | Change::Remove { subtree, .. }) = change else {
            continue;
        };
        let owner = match subtree.state.contains_key("whole") {
            true => subtree
                .state
                .get_mut("whole")
                .and_then(Value::as_object_mut),
            false => Some(&mut subtree.state),
        };
        if let Some(owner) = owner {
            let data = owner
                .get("file")
                .and_then(|name| files.remove(name.as_str()?));
            owner.remove("data");
            owner.extend(data.map(|data| ("data".to_owned(), data)));
        }
    }
}
