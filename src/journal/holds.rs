//! Inserts that were taken out again to wait for a person. A hold is an undo like any other, and
//! undoing it releases the insert.

use super::db::Db;
use super::fault::Attempt;
use super::pruned::HOLDER;
use super::{Filter, Journal, Summary, search};
use crate::model::Outcome;
use crate::problem::Result;

/// The tool of a hold's record. Its client is [`HOLDER`].
pub const HOLD: &str = "hold";

pub fn is_hold(client: &str, tool: &str) -> bool {
    (client, tool) == (HOLDER, HOLD)
}

impl Journal {
    /// Those that are neither released nor discarded, newest first.
    pub fn holds(&self) -> Result<Vec<Summary>> {
        self.read(open)
    }
}

/// The fingerprint of the record by which a person gives a hold up.
pub fn discarding(id: i64) -> String {
    format!("discards {id}")
}

pub(super) fn open(db: &Db) -> Attempt<Vec<Summary>> {
    let holds = Filter {
        client: Some(HOLDER.to_owned()),
        tool: Some(HOLD.to_owned()),
        ..Filter::default()
    };
    let mut open = Vec::new();
    for row in search::list(db, &holds)? {
        let discards = Filter {
            fingerprint: Some(discarding(row.id)),
            ..Filter::default()
        };
        let holds = row.undone_by.is_none() && row.outcome != Outcome::Unchanged;
        if holds && search::list(db, &discards)?.is_empty() {
            open.push(row);
        }
    }
    Ok(open)
}
