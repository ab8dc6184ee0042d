//! Which undos, if any, hold a record back now.

use std::collections::{BTreeSet, HashMap};

use rusqlite::Connection;

use super::fault::Attempt;
use crate::model::{Outcome, Record};

// What the column `applied` of the table `undos` holds.
/// It found nothing left to do.
const IDLE: u8 = 0;

const WHOLE: u8 = 1;
const PART: u8 = 2;
/// It took back what earlier ones had left.
const REST: u8 = 3;

#[derive(Clone, Default)]
pub(super) struct Undos {
    pub whole: Option<i64>,
    /// Those before it that have each taken back a part, or with no such undo, all that have.
    pub parts: Vec<i64>,
    /// Those that have each taken back a part of the `whole` one.
    pub redone_parts: Vec<i64>,
}

impl Undos {
    /// As a record's `undone_by`, `partly_undone_by` and `undo_partly_undone_by`.
    pub(super) fn shown(self) -> (Option<i64>, Vec<i64>, Vec<i64>) {
        match self.whole {
            Some(undo) => (Some(undo), Vec::new(), self.redone_parts),
            None => (None, self.parts, Vec::new()),
        }
    }
}

/// An undo's rows of the table `undos`.
pub(super) fn rows(record: &Record) -> BTreeSet<(i64, u8)> {
    let portions = record.intent.portions.as_deref();
    let applied = match record.settlement.outcome {
        Outcome::Applied => WHOLE,
        Outcome::Unchanged if record.settlement.error.is_none() => IDLE,
        Outcome::Partial if portions.is_some() => PART,
        _ => return BTreeSet::new(),
    };
    let portions = portions.unwrap_or_default().iter();
    let portions = HashMap::<_, _>::from_iter(portions.map(|it| (it.record, it.is_last)));
    let row = |id: &i64| match portions.get(id) {
        Some(true) if applied != PART => (*id, REST),
        Some(_) => (*id, PART),
        None => (*id, applied),
    };
    let earlier = record.intent.undoes.iter().filter(|&&id| id < record.id);
    earlier.map(row).collect()
}

/// Remembers its answers, since the records of one listing share their chains of undos.
#[derive(Default)]
pub(super) struct Undone(HashMap<i64, Undos>);

impl Undone {
    /// A loop and no recursion: undoing an undo again and again makes a chain of any length.
    pub(super) fn by(&mut self, db: &Connection, id: i64) -> Attempt<Undos> {
        let mut select = db.prepare_cached(
            "SELECT undo, applied FROM undos WHERE target = ? AND undo > target ORDER BY undo",
        )?;
        let mut open = vec![id];
        while let Some(&record) = open.last() {
            let undos: Vec<(i64, u8)> = select
                .query_map([record], |row| row.try_into())?
                .collect::<Result<_, _>>()?;
            let depth = open.len();
            let ids = undos.iter().map(|&(undo, _)| undo);
            open.extend(ids.filter(|undo| !self.0.contains_key(undo)));
            if open.len() == depth {
                self.0.insert(record, self.in_force(&undos));
                open.pop();
            }
        }
        Ok(self.0.get(&id).cloned().unwrap_or_default())
    }

    fn in_force(&self, undos: &[(i64, u8)]) -> Undos {
        let (mut found, mut lifted_at, mut part_lifted_at) = (Undos::default(), 0, 0);
        for &(undo, applied) in undos {
            match (self.0.get(&undo).and_then(|own| own.whole), applied) {
                (Some(redo), PART | REST) => part_lifted_at = part_lifted_at.max(redo),
                (Some(redo), _) => lifted_at = lifted_at.max(redo),
                // One that found nothing to do, because an earlier undo still held, falls with it.
                (None, IDLE) if undo <= lifted_at => {}
                (None, PART) => found.parts.push(undo),
                // It took the rest, and the first part has come back since.
                (None, _) if undo < part_lifted_at => found.parts.push(undo),
                (None, _) => {
                    found.whole = Some(undo);
                    let own = self.0.get(&undo).into_iter();
                    found.redone_parts = own.flat_map(|own| &own.parts).copied().collect();
                    break;
                }
            }
        }
        found
    }
}
