//! What a redo's own record says, and what follows from it for an undo.

use std::collections::{BTreeMap, HashSet};

use serde::{Deserialize, Serialize};

use crate::journal::Journal;
use crate::model::{PERSON, Record, SHELL, Scope};
use crate::problem::Result;

pub const TOOL: &str = "redo";

/// The arguments of a redo's record.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Redone {
    /// The records that it stands for from now on.
    pub ids: Vec<i64>,
    /// By record, the positions of the changes that conflicted, and are still to be made.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub left: BTreeMap<i64, Vec<usize>>,
}

impl Redone {
    /// No agent can take the names that a redo is recorded under.
    pub fn of(record: &Record) -> Option<Self> {
        let intent = &record.intent;
        let is_redo = intent.tool == TOOL && [PERSON, SHELL].contains(&intent.client.as_str());
        is_redo.then(|| serde_json::from_value(intent.arguments.clone()).ok())?
    }
}

/// Drops what a call sent and what was read before it, which may each hold a whole script. An undo
/// or a redo in a place reads neither.
pub fn lighten(mut record: Record) -> Record {
    if record.intent.scope != Some(Scope::External) && Redone::of(&record).is_none() {
        (record.intent.arguments, record.intent.pre_state) = Default::default();
    }
    record
}

/// A redo and its records hold the same changes, which an undo of both must take back only once.
/// This empties one or the other. The records come newest first.
pub(super) fn undo_once(journal: &Journal, records: &mut [Record]) -> Result<()> {
    let selected = HashSet::<i64>::from_iter(records.iter().map(|it| it.id));
    let redos = records
        .iter()
        .filter_map(|it| Some((it.id, Redone::of(it)?.ids)));
    for (redo, ids) in Vec::from_iter(redos) {
        let (mut undone_since, mut left_out) = (false, false);
        for &id in &ids {
            if selected.contains(&id) || journal.outcome(id)?.is_none() {
                continue;
            }
            let Some(other) = journal.record(id)? else {
                continue;
            };
            undone_since |=
                (other.undone_by).is_some_and(|by| by > redo && !selected.contains(&by));
            left_out |= other.undone_by.is_none() && other.intent.undoes.is_empty();
        }
        // Once one of its records has been undone, the redo no longer describes the place.
        let emptied = match undone_since && !left_out {
            true => HashSet::from([redo]),
            false => HashSet::from_iter(ids),
        };
        for record in records.iter_mut().filter(|it| emptied.contains(&it.id)) {
            record.settlement.changes.clear();
        }
    }
    Ok(())
}
