//! Which records a review reads, and what it must say of those that hold no changes.

use std::collections::HashSet;

use serde::Serialize;

use crate::features::recorded::fold::Fold;
use crate::features::recorded::tree::{Id, Side};
use crate::features::undo::are_of_one_place;
use crate::features::undo::redone::{self, Redone};
use crate::journal::order::{self, Position};
use crate::journal::{Filter, Journal, Summary};
use crate::model::{Class, Outcome, Scope, Undoable};
use crate::policy::StudioSelector;
use crate::problem::Result;

/// Why a write may have done more than a diff shows.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Gap {
    /// It ran, and nothing watched what it did.
    Unrecorded,
    /// It is running, paused or being rolled back.
    Unfinished,
    /// It was sent, and nothing has shown yet what it did.
    Unknown,
    Partial,
    /// It wrote to something other than the place.
    External,
}

/// Open Cloud's records name no session.
fn ran_in_studio(row: &Summary) -> bool {
    row.place.as_ref().is_some_and(|it| !it.session.is_empty())
}

pub(super) fn has_changes(row: &Summary) -> bool {
    matches!(row.outcome, Outcome::Applied | Outcome::Partial) && ran_in_studio(row)
}

pub(super) fn gap(row: &Summary) -> Option<Gap> {
    match (row.outcome, row.undoable) {
        (Outcome::Pending, _) => Some(Gap::Unfinished),
        (Outcome::Unknown, _) => Some(Gap::Unknown),
        (_, Undoable::Partial) => Some(Gap::Partial),
        (_, Undoable::Full) if has_changes(row) => None,
        _ if row.scope == Some(Scope::External) => Some(Gap::External),
        _ => Some(Gap::Unrecorded),
    }
}

/// The writes that ran after `start` and up to `end`, the first to have run first.
pub(super) fn between(
    journal: &Journal,
    (start, end): (Position, Position),
    studio: Option<&str>,
) -> Result<Vec<Summary>> {
    let ran = Filter {
        outcomes: vec![
            Outcome::Pending,
            Outcome::Unknown,
            Outcome::Applied,
            Outcome::Partial,
            Outcome::Done,
            Outcome::Failed,
        ],
        hide_reads: true,
        ..Filter::default()
    };
    let mut rows = order::between(journal, start, end, &ran)?;
    rows.retain(|row| {
        let is_there = |studio| StudioSelector::from(row.place.as_ref()).is(studio);
        !matches!(row.class, Class::Read | Class::Admin)
            && row.scope != Some(Scope::Session)
            && row.resumes.is_none()
            && studio.is_none_or(is_there)
    });
    // Unguarded code may reach beyond Studio, and is a write to its place all the same.
    for row in rows.iter_mut().filter(|row| ran_in_studio(row)) {
        row.scope = Some(Scope::Place);
    }
    rows.reverse();
    Ok(rows)
}

/// Each place's rows, in the same order. The place that was written last comes first.
pub(super) fn by_place(rows: Vec<Summary>) -> Vec<Vec<Summary>> {
    let mut places = Vec::<Vec<Summary>>::new();
    for row in rows.into_iter().rev() {
        let is_own =
            |rows: &&mut Vec<Summary>| rows.last().is_some_and(|it| are_of_one_place(it, &row));
        match places.iter_mut().find(is_own) {
            Some(rows) => rows.push(row),
            None => places.push(vec![row]),
        }
    }
    places.iter_mut().for_each(|rows| rows.reverse());
    places
}

/// Applies them, but for those that a crash lost and a redo among them stands for. It gives the
/// instances that they found where they had left none: someone else has put those there.
pub(super) fn apply(fold: &mut Fold, journal: &Journal, rows: &[Summary]) -> Result<HashSet<Id>> {
    let (mut lost, mut foreign) = (HashSet::new(), HashSet::new());
    for redo in rows
        .iter()
        .filter(|it| it.tool == redone::TOOL && has_changes(it))
    {
        lost.extend(
            Redone::of(&journal.existing(redo.id)?)
                .unwrap_or_default()
                .ids,
        );
    }
    for row in rows
        .iter()
        .filter(|it| has_changes(it) && !lost.contains(&it.id))
    {
        let known = fold.tree.ids().next_back();
        fold.apply(&journal.existing(row.id)?, |_| ());
        let surprises = std::mem::take(&mut fold.tree.surprises);
        for (id, _) in surprises.into_iter().filter(|(_, field)| field.is_none()) {
            if Some(id) > known {
                foreign.insert(id);
            } else if !fold.tree.exists(id, Side::Now) {
                // They have taken it away again.
                foreign.remove(&id);
            }
        }
    }
    fold.tree.renumber();
    Ok(foreign)
}
