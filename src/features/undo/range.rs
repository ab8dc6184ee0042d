//! Which records take a place back to where a range starts.
//!
//! All of them do, the last first: each write, each undo, and each write that was undone. Leaving
//! out a write together with its undo would be wrong, since those between them may count on it.

use std::collections::BTreeSet;

use super::redone::{self, Redone};
use crate::journal::order::{self, Position};
use crate::journal::{self, Filter, Journal, Summary};
use crate::model::{Outcome, Scope, Undoable};
use crate::problem::Result;
use crate::studio::places;

/// `rows` ran after `start`, the last first.
pub(super) fn records(
    journal: &Journal,
    start: Position,
    rows: &[Summary],
    is_meant: impl Fn(&Summary) -> bool,
) -> Result<Vec<i64>> {
    let unchanged = Filter {
        outcomes: vec![Outcome::Unchanged],
        hide_reads: true,
        ..Filter::default()
    };
    // An undo that found nothing to do has left the place as its records had it.
    let idle = order::after(journal, start, &unchanged)?;
    let mut passed = BTreeSet::from_iter(idle.iter().map(|row| row.id));
    let holds = rows
        .iter()
        .filter(|it| journal::is_hold(&it.client, &it.tool));
    let holds = BTreeSet::from_iter(holds.map(|row| row.id));

    let mut taken = Vec::new();
    for row in rows.iter().filter(|it| it.undoable != Undoable::None) {
        // A hold stays, and so must its release, and whatever is undone by an undo that stays.
        let is_release = row.undoes.iter().any(|id| holds.contains(id));
        if is_meant(row) && !is_release && row.undone_by.is_none_or(|by| passed.contains(&by)) {
            passed.insert(row.id);
            taken.push(row);
        }
    }

    // A redo stands for its records. But it may also hold records from before the range, or a person's
    // work that a record has a gap for. The way back is then through its records instead.
    let mut wider = BTreeSet::new();
    for redo in taken.iter().filter(|row| row.tool == redone::TOOL) {
        let ids = Redone::of(&journal.existing(redo.id)?)
            .unwrap_or_default()
            .ids;
        let within = Vec::from_iter(rows.iter().filter(|row| ids.contains(&row.id)));
        let has_gaps = within.iter().any(|row| row.undoable == Undoable::Partial);
        if has_gaps || (1..ids.len()).contains(&within.len()) {
            wider.insert(redo.id);
        }
    }
    taken.retain(|row| !wider.contains(&row.id));

    // One undo is for one place, and a place where all has been undone need not be open for it.
    let standing = standing(taken.iter().map(|it| (it.id, it.undone_by, &*it.undoes)));
    let mut chosen = Vec::from_iter(taken.iter().filter(|row| standing.contains(&row.id)));
    chosen.extend(taken.first().filter(|_| standing.is_empty()));
    chosen.dedup_by(|one, other| are_of_one_place(one, other));
    let is_there = |row: &&&Summary| chosen.iter().any(|other| are_of_one_place(row, other));
    Ok(taken.iter().filter(is_there).map(|row| row.id).collect())
}

/// Of some records, each as its id, its undo and what it undoes: those that are not undone, and
/// are more than the undo of others among them.
pub(super) fn standing<'a>(
    records: impl Iterator<Item = (i64, Option<i64>, &'a [i64])> + Clone,
) -> BTreeSet<i64> {
    let ids = BTreeSet::from_iter(records.clone().map(|(id, ..)| id));
    let is_work = |undoes: &[i64]| undoes.is_empty() || undoes.iter().any(|id| !ids.contains(id));
    let standing = records.filter(|(_, undone_by, undoes)| undone_by.is_none() && is_work(undoes));
    standing.map(|(id, ..)| id).collect()
}

pub fn are_of_one_place(one: &Summary, other: &Summary) -> bool {
    let is_outside = |row: &Summary| row.scope == Some(Scope::External);

    match (&one.place, &other.place) {
        _ if is_outside(one) || is_outside(other) => is_outside(one) == is_outside(other),
        (Some(one), Some(other)) => one.session == other.session || places::is_same(one, other),
        (one, other) => one.is_some() == other.is_some(),
    }
}
