//! Which writes make a task. Nothing is stored for it: they share a client, a place and a prompt,
//! and no pause or checkpoint lies between them. So a task is found from any of its writes, by reading only the
//! writes around it.

use std::collections::HashSet;

use jiff::SignedDuration;

use super::task::{Task, in_order};
use crate::journal::{Direction, Journal, WriteRow, checkpoints};
use crate::policy::StudioSelector;
use crate::problem::{Problem, Result};

/// With no prompt to go by, a longer time between two writes starts a task.
const PAUSE: SignedDuration = SignedDuration::from_mins(3);

/// The same within one prompt, whose agent may think, test or wait for a person.
const LONG_PAUSE: SignedDuration = SignedDuration::from_hours(2);

/// Up to `limit` tasks, the one that wrote last first. `studio` is as `--studio` takes it.
pub fn list(journal: &Journal, limit: usize, studio: Option<&str>) -> Result<Vec<Task>> {
    let is_there = |write: &WriteRow| {
        studio.is_none_or(|studio| StudioSelector::from(write.place.as_ref()).is(studio))
    };
    let writes = journal.writes(None, Direction::Older, i64::MAX);
    gather(journal, writes, limit, is_there)
}

/// As [`list`], for one client's tasks with a write before record `before`.
pub fn of_client(journal: &Journal, client: &str, before: i64, limit: usize) -> Result<Vec<Task>> {
    let writes = journal.writes(Some(client), Direction::Older, before);
    gather(journal, writes, limit, |write| write.client == client)
}

fn gather(
    journal: &Journal,
    writes: impl Iterator<Item = Result<WriteRow>>,
    limit: usize,
    is_meant: impl Fn(&WriteRow) -> bool,
) -> Result<Vec<Task>> {
    let (mut tasks, mut seen) = (Vec::<Task>::new(), HashSet::<i64>::new());
    for write in writes {
        if tasks.len() >= limit {
            break;
        }
        let write = write?;
        if !seen.contains(&write.id) && is_meant(&write) {
            let task = Task::of(journal, &around(journal, write)?)?;
            seen.extend(&task.records);
            tasks.push(task);
        }
    }
    Ok(tasks)
}

/// The task that wrote last.
pub fn latest(journal: &Journal, studio: Option<&str>) -> Result<Option<Task>> {
    Ok(list(journal, 1, studio)?.pop())
}

/// The task of that number, or why there is none.
pub fn find(journal: &Journal, number: i64) -> Result<Task> {
    let holder = match holding(journal, number)? {
        Some(task) if task.number == number => return Ok(task),
        Some(task) => format!(" Record {number} is part of task {}.", task.number),
        // It says so if the record was pruned.
        None => journal.record(number).map(|_| String::new())?,
    };
    Err(Problem::new(format!("There is no task {number}.{holder}"))
        .hint("`placeguard log` lists the tasks."))
}

/// The task that a record is part of.
pub fn holding(journal: &Journal, id: i64) -> Result<Option<Task>> {
    let writes = fellows(journal, id)?;
    writes.map(|all| Task::of(journal, &all)).transpose()
}

/// The numbers of the tasks that those records are part of, in their order.
pub fn numbers(journal: &Journal, ids: &[i64]) -> Result<Vec<i64>> {
    let (mut numbers, mut seen) = (Vec::new(), HashSet::new());
    for id in ids {
        if !seen.contains(id)
            && let Some(writes) = fellows(journal, *id)?
        {
            seen.extend(writes.iter().map(|write| write.id));
            numbers.extend(in_order(journal, &writes)?.first().map(|(_, it)| it.id));
        }
    }
    Ok(numbers)
}

/// As [`around`], if that record is a write.
fn fellows(journal: &Journal, id: i64) -> Result<Option<Vec<WriteRow>>> {
    let mut from_there = journal.writes(None, Direction::Newer, id.saturating_sub(1));
    let write = from_there.next().transpose()?.filter(|it| it.id == id);
    write.map(|write| around(journal, write)).transpose()
}

/// All the writes of its task.
fn around(journal: &Journal, write: WriteRow) -> Result<Vec<WriteRow>> {
    let mut writes = follow(journal, &write, Direction::Older)?;
    writes.extend(follow(journal, &write, Direction::Newer)?);
    writes.push(write);
    Ok(writes)
}

/// The other writes of its task on one side of `start`.
fn follow(journal: &Journal, start: &WriteRow, direction: Direction) -> Result<Vec<WriteRow>> {
    let pause = start.prompt.as_ref().map_or(PAUSE, |_| LONG_PAUSE);
    let checkpoints = checkpoints::records(journal)?;
    let stretch = |write: &WriteRow| checkpoints.partition_point(|&id| id > write.id);
    let mut found = Vec::new();
    for next in journal.writes(Some(&start.client), direction, start.id) {
        let (next, last) = (next?, found.last().unwrap_or(start));
        if last.time.duration_since(next.time).abs() > pause || stretch(&next) != stretch(start) {
            break;
        }
        // Another prompt's write does not end it: one that was approved later has its request's id.
        if source(&next) == source(start) {
            found.push(next);
        }
    }
    Ok(found)
}

/// What all of a task's writes share. A place has a new session each time that it is opened.
fn source(write: &WriteRow) -> impl PartialEq {
    let session = write.place.as_ref().map(|place| &place.session);
    (
        &write.client,
        &write.entry,
        session,
        write.is_outside,
        &write.prompt,
    )
}
