//! The net change of a stretch of the journal.

use std::collections::{BTreeMap, HashSet};

use serde::Serialize;

use super::net::{self, Entry};
use super::undone;
use super::writes::{self, Gap};
use crate::features::recorded::finder::Finder;
use crate::features::recorded::fold::Fold;
use crate::features::tasks::{self, Task};
use crate::journal::order::Position;
use crate::journal::{Journal, Summary};
use crate::model::{PathPattern, Place, Record};
use crate::problem::Result;

/// Of one place.
#[derive(Debug, Serialize)]
pub struct Diff {
    pub place: Option<Place>,
    /// The writes that it is made of, in the order in which they ran.
    pub records: Vec<i64>,
    /// The numbers of the tasks that they are part of.
    pub tasks: Vec<i64>,
    /// Those of `records` that may have done more than `entries` show.
    pub gaps: BTreeMap<Gap, Vec<i64>>,
    /// The writes to that place by others, which the diff of a task or of a client leaves out.
    pub left_out: Vec<i64>,
    /// Those of `records` that an undo which is not among them has taken back.
    pub undone: Vec<i64>,
    /// Those of which such an undo has taken back a part.
    pub partly_undone: Vec<i64>,
    pub entries: Vec<Entry>,
    /// What may have been meant, if it was made for a path that no record knows.
    #[serde(skip)]
    pub similar: Vec<String>,
}

impl Diff {
    /// One for each place that was written after `start` and up to `end`, the latest first.
    pub fn between(
        journal: &Journal,
        stretch: (Position, Position),
        studio: Option<&str>,
        only: Option<&PathPattern>,
    ) -> Result<Vec<Self>> {
        let places = writes::by_place(writes::between(journal, stretch, studio)?);
        let each = places.iter().map(|rows| Self::of(journal, rows, only));
        each.collect()
    }

    /// As [`Self::between`] up to now, for one client's writes.
    pub fn of_client(
        journal: &Journal,
        client: &str,
        start: Position,
        only: Option<&PathPattern>,
    ) -> Result<Vec<Self>> {
        let mut diffs = Vec::new();
        for rows in writes::by_place(writes::between(journal, (start, Position::END), None)?) {
            let (own, others): (Vec<_>, _) = rows.into_iter().partition(|it| it.client == client);
            if !own.is_empty() {
                diffs.push(Self::of(journal, &own, only)?.leaving_out(&others));
            }
        }
        Ok(diffs)
    }

    /// A write with no recorded changes is in no task. It counts here if the task's client made it
    /// during the task, or up to `end`.
    pub fn of_task(
        journal: &Journal,
        task: &Task,
        end: Position,
        only: Option<&PathPattern>,
    ) -> Result<Self> {
        let session = |place: &Option<Place>| place.as_ref().map(|it| it.session.clone());
        let mut members = task.records.clone();
        members.sort_unstable();
        let (own, mut others): (Vec<_>, _) = writes::between(journal, (task.start, end), None)?
            .into_iter()
            .partition(|row| match writes::has_changes(row) {
                true => members.binary_search(&row.id).is_ok(),
                false => row.client == task.client,
            });
        others.retain(|row| session(&row.place) == session(&task.place));
        Ok(Self {
            place: task.place.clone(),
            ..Self::of(journal, &own, only)?.leaving_out(&others)
        })
    }

    fn leaving_out(self, others: &[Summary]) -> Self {
        let left_out = others.iter().map(|row| row.id).collect();
        Self { left_out, ..self }
    }

    fn of(journal: &Journal, rows: &[Summary], only: Option<&PathPattern>) -> Result<Self> {
        let (mut fold, mut gaps) = (Fold::new(), BTreeMap::<_, Vec<_>>::new());
        let foreign = writes::apply(&mut fold, journal, rows)?;
        for row in rows {
            if let Some(gap) = writes::gap(row) {
                gaps.entry(gap).or_default().push(row.id);
            }
        }
        let similar = (only.filter(|path| Finder::of(&fold.tree).matching(path).is_empty()))
            .map_or_else(Vec::new, |path| net::similar(&fold.tree, &path.first()));
        let mut entries = net::difference(&fold.tree, only, &foreign);
        undone::mark(&mut entries, fold, &foreign, journal, rows)?;
        let ids = HashSet::<i64>::from_iter(rows.iter().map(|row| row.id));
        let undone = (rows.iter()).filter(|row| row.undone_by.is_some_and(|by| !ids.contains(&by)));
        let partly =
            (rows.iter()).filter(|row| row.partly_undone_by.iter().any(|by| !ids.contains(by)));
        let records = Vec::from_iter(rows.iter().map(|row| row.id));
        Ok(Self {
            partly_undone: partly.map(|row| row.id).collect(),
            undone: undone.map(|row| row.id).collect(),
            place: rows.last().and_then(|row| row.place.clone()),
            tasks: tasks::numbers(journal, &records)?,
            records,
            gaps,
            left_out: Vec::new(),
            similar,
            entries,
        })
    }
}

/// What one record changed.
pub fn of_record(record: &Record) -> Vec<Entry> {
    let mut fold = Fold::new();
    fold.apply(record, |_| ());
    fold.tree.renumber();
    net::difference(&fold.tree, None, &HashSet::new())
}
