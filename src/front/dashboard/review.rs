//! The Review view's list of tasks, and its diffs.

use std::collections::{BTreeSet, HashSet};

use serde::Deserialize;
use serde_json::{Value, json};

use super::places::Places;
use super::reviewed::Reviewed;
use crate::features::review::{self, Diff};
use crate::features::tasks::{self, Task};
use crate::home::Home;
use crate::journal::checkpoints::{self, Checkpoint};
use crate::journal::order::{self, Position};
use crate::journal::{Filter, Journal};
use crate::problem::{Problem, Result};
use crate::text;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Query {
    limit: usize,
    studio: Option<String>,
}

/// A task, or else a record and all that ran after it.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Wanted {
    task: Option<i64>,
    from: Option<i64>,
    studio: Option<String>,
    /// Which of the places that were written, the latest first.
    #[serde(default)]
    place: usize,
}

impl Wanted {
    /// `None` if nothing was written.
    pub fn diff(&self, journal: &Journal) -> Result<Option<Diff>> {
        Ok(self.diffs(journal)?.1.into_iter().nth(self.place))
    }

    fn diffs(&self, journal: &Journal) -> Result<(Option<Task>, Vec<Diff>)> {
        match (self.task, self.from) {
            (Some(number), None) => {
                let task = tasks::find(journal, number)?;
                let diff = Diff::of_task(journal, &task, task.end, None)?;
                Ok((Some(task), vec![diff]))
            }
            (None, Some(id)) => {
                let stretch = (order::position(journal, id)?.just_before(), Position::END);
                let studio = self.studio.as_deref();
                Ok((None, Diff::between(journal, stretch, studio, None)?))
            }
            _ => Err(Problem::new("Name either a task or a first record.")),
        }
    }
}

pub(super) fn diff(journal: &Journal, wanted: Wanted) -> Result<Value> {
    let (task, diffs) = wanted.diffs(journal)?;
    let name = |diff: &Diff| diff.place.as_ref().map(|it| text::shown(&it.name));
    let diff = diffs.get(wanted.place);
    Ok(json!({
        "task": task.map(|task| describe(journal, &task)).transpose()?,
        "places": Vec::from_iter(diffs.iter().map(name)),
        "outline": diff.map(review::outline),
    }))
}

/// Apart from the list, which must not wait for a task that has changed a whole map.
pub(super) fn summary(journal: &Journal, wanted: Wanted) -> Result<Value> {
    Ok(json!(wanted.diff(journal)?.as_ref().map(review::summary)))
}

/// The newest tasks, with the checkpoints between them.
pub(super) fn tasks(
    home: &Home,
    journal: &Journal,
    places: &Places,
    Query { limit, studio }: Query,
) -> Result<Value> {
    let mut tasks = tasks::list(journal, limit.saturating_add(1), studio.as_deref())?;
    let has_more = tasks.len() > limit;
    tasks.truncate(limit);
    let reviewed = Reviewed::load(home, journal);
    let mut checkpoints = checkpoints::list(journal)?.into_iter().peekable();
    let (mut items, mut news) = (Vec::new(), Vec::new());
    for task in &tasks {
        let is_later = |it: &Checkpoint| task.records.iter().all(|&id| id < it.record);
        let later = std::iter::from_fn(|| checkpoints.next_if(is_later));
        items.extend(later.map(|it| json!({ "checkpoint": it })));
        let first_new = reviewed.first_new(journal, task)?;
        if let Some(id) = first_new {
            news.push((order::position(journal, id)?, id));
        }
        items.push(json!({ "task": describe(journal, task)?, "new": first_new.is_some() }));
    }
    let earliest = checkpoints.filter(|_| !has_more);
    items.extend(earliest.map(|it| json!({ "checkpoint": it })));
    let latest = tasks.iter().max_by_key(|task| task.end);
    Ok(json!({
        "items": items,
        "more": has_more,
        "first_new": news.into_iter().min().map(|(_, id)| id),
        "last": latest.and_then(|task| task.records.last()),
        "places": places.choices(journal)?,
    }))
}

fn describe(journal: &Journal, task: &Task) -> Result<Value> {
    let ids = HashSet::<i64>::from_iter(task.records.iter().copied());
    let mut rows = journal.list(&Filter {
        after_id: ids.iter().min().map(|id| id.saturating_sub(1)),
        before_id: ids.iter().max().map(|id| id.saturating_add(1)),
        client: Some(task.client.clone()),
        hide_reads: true,
        ..Filter::default()
    })?;
    // A write that the task itself took back is no part of its net change, and nor is that undo.
    let is_own = |id: &i64| ids.contains(id);
    rows.retain(|row| {
        let undoes_own = !row.undoes.is_empty() && row.undoes.iter().all(is_own);
        is_own(&row.id) && !undoes_own && !row.undone_by.as_ref().is_some_and(is_own)
    });
    let undos = rows
        .iter()
        .flat_map(|row| row.undone_by.iter().chain(&row.partly_undone_by));
    let undos = BTreeSet::from_iter(undos.filter(|id| !is_own(id)));
    let undone = match rows.iter().all(|row| row.undone_by.is_some()) {
        _ if undos.is_empty() => None,
        true => Some("undone"),
        false => Some("partly undone"),
    };
    Ok(json!({
        "number": task.number,
        "title": task.title,
        "client": task.client,
        "place": task.place.as_ref().map(|it| &it.name),
        "time": task.time,
        "writes": task.records.len(),
        "last": task.records.last(),
        "undone": undone,
        "undone_by": undos,
    }))
}
