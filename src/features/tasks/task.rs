//! One task, and its title.

use std::collections::HashSet;

use jiff::Timestamp;
use serde::Serialize;

use crate::journal::order::{self, Position};
use crate::journal::{Filter, Journal, Summary, WriteRow, prompts};
use crate::model::{Place, Record};
use crate::problem::{Problem, Result};
use crate::text;

/// A task with no prompt is named by this many of its first writes.
const NAMING_WRITES: usize = 10;

/// What one client wrote to one place, for one prompt or without a pause.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Task {
    /// The id of its first write. So numbers rise and skip, and no prune or later task moves one.
    pub number: i64,
    /// One line, masked and escaped.
    pub title: String,
    pub client: String,
    pub place: Option<Place>,
    /// When its first write was asked for.
    pub time: Timestamp,
    /// Its writes and undos, in the order in which they ran, undone or not. Never empty.
    pub records: Vec<i64>,
    /// `undone` or `partly undone`, if later undos have taken back all or some of what it left.
    pub undone: Option<&'static str>,
    /// Just before its first write. Others' writes may lie between this and `end` too.
    #[serde(skip)]
    pub start: Position,
    /// Just after its last write.
    #[serde(skip)]
    pub end: Position,
}

impl Task {
    /// Like "Add a shop (partly undone)".
    pub fn marked_title(&self) -> String {
        let mark = self.undone.map(|it| format!(" ({it})"));
        format!("{}{}", self.title, mark.unwrap_or_default())
    }

    /// Like `task 40 "Add a shop" (14:02:10)`.
    pub fn heading(&self) -> String {
        let when = text::when(self.time);
        format!("task {} \"{}\" ({when})", self.number, self.title)
    }

    pub(super) fn of(journal: &Journal, writes: &[WriteRow]) -> Result<Self> {
        let placed = in_order(journal, writes)?;
        let (Some(&(start, first)), Some(&(end, _))) = (placed.first(), placed.last()) else {
            return Err(Problem::new("A task has no writes."));
        };
        let records = Vec::from_iter(placed.iter().map(|(_, write)| write.id));
        Ok(Self {
            number: first.id,
            title: match first
                .prompt
                .as_ref()
                .filter(|prompt| !prompt.title.is_empty())
            {
                Some(prompt) => text::shown(&prompt.title),
                None => title(journal, &records)?,
            },
            client: first.client.clone(),
            place: first.place.clone(),
            time: first.time,
            undone: undone(journal, &first.client, &records)?,
            records,
            start: start.just_before(),
            end,
        })
    }
}

/// The first to have run first.
pub(super) fn in_order<'a>(
    journal: &Journal,
    writes: &'a [WriteRow],
) -> Result<Vec<(Position, &'a WriteRow)>> {
    let placed = writes
        .iter()
        .map(|write| Ok((order::position(journal, write.id)?, write)));
    let mut placed: Vec<_> = placed.collect::<Result<_>>()?;
    placed.sort_unstable_by_key(|(position, _)| *position);
    Ok(placed)
}

fn undone(journal: &Journal, client: &str, ids: &[i64]) -> Result<Option<&'static str>> {
    let mut rows = journal.list(&Filter {
        after_id: ids.iter().min().map(|id| id.saturating_sub(1)),
        before_id: ids.iter().max().map(|id| id.saturating_add(1)),
        client: Some(client.to_owned()),
        hide_reads: true,
        ..Filter::default()
    })?;
    let ids = HashSet::<&i64>::from_iter(ids);
    let is_own = |id: &i64| ids.contains(id);
    // A write that the task itself took back is no part of what it left, and nor is that undo.
    rows.retain(|row| {
        let undoes_own = !row.undoes.is_empty() && row.undoes.iter().all(is_own);
        is_own(&row.id) && !undoes_own && !row.undone_by.as_ref().is_some_and(is_own)
    });
    let is_undone = |row: &Summary| row.undone_by.is_some();
    let is_touched = |row: &Summary| is_undone(row) || !row.partly_undone_by.iter().all(is_own);
    let words = if rows.iter().all(is_undone) {
        "undone"
    } else {
        "partly undone"
    };
    Ok(rows.iter().any(is_touched).then_some(words))
}

fn title(journal: &Journal, ids: &[i64]) -> Result<String> {
    let (mut changes, mut only_undoes) = (Vec::new(), true);
    for &id in ids.iter().take(NAMING_WRITES) {
        let record = journal.existing(id)?;
        if let Some(label) = label(&record) {
            return Ok(label);
        }
        only_undoes &= !record.intent.undoes.is_empty();
        changes.extend(record.settlement.changes);
    }
    let what = match changes.is_empty() {
        true => "Outcome unknown".to_owned(),
        false => text::summary(&changes),
    };
    let undo = if only_undoes { "Undo: " } else { "" };
    Ok(match ids.len().saturating_sub(NAMING_WRITES) {
        0 => format!("{undo}{what}"),
        more => format!(
            "{undo}{what}, and {}",
            text::count(more as u64, "more write")
        ),
    })
}

fn label(record: &Record) -> Option<String> {
    let label = record.intent.arguments.get("undo_label")?.as_str()?;
    Some(prompts::title(label)).filter(|label| !label.is_empty())
}
