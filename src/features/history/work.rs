//! An agent's own tasks and their net change, and one instance's history. A task's title is a line
//! of the user's prompt, so no other client's task is named.

use super::query::{BUDGET, DEFAULT_LIMIT, Query, View};
use crate::features::review::{self, Detail, Diff, Event, Search};
use crate::features::tasks::{self, Point, Task};
use crate::features::undo;
use crate::journal::Journal;
use crate::model::{PathPattern, ScriptPath};
use crate::problem::{Problem, Result};
use crate::text::{self, shown};

/// How many of the newest writes are searched for an instance.
const NEWEST_WRITES: usize = 5_000;

/// In characters.
const LONGEST_LINE: usize = 400;

const NO_TASK: &str = "You have no task yet. One starts when you first change something.";

pub(super) fn answer(journal: &Journal, client: &str, query: &Query) -> Result<String> {
    let path = query.path.as_deref().map(review::pattern).transpose()?;
    let (limit, before) = (
        query.limit.unwrap_or(DEFAULT_LIMIT),
        query.before.unwrap_or(i64::MAX),
    );
    match (query.view, path) {
        (Some(View::Diff), only) => {
            query.takes_only("`view` diff", &["id", "since", "path"])?;
            diff(journal, client, query, only.as_ref())
        }
        (None, Some(path)) => {
            query.takes_only("`path`", &["path", "limit", "before"])?;
            instance(journal, &path.first(), before, limit)
        }
        _ => {
            query.takes_only("`view` tasks", &["limit", "before"])?;
            own_tasks(journal, client, before, limit)
        }
    }
}

/// As many as fit. Each comes with the `before` of a page that starts with it.
fn paged(lines: impl Iterator<Item = (i64, String)>, limit: usize) -> String {
    let mut page = String::new();
    for (index, (before, line)) in lines.enumerate() {
        let line = text::shorten(&line, LONGEST_LINE);
        if index == limit || page.len() + line.len() > BUDGET {
            return format!("{page}There are more: pass before = {before}.\n");
        }
        page += &format!("{line}\n");
    }
    page
}

fn own_tasks(journal: &Journal, client: &str, before: i64, limit: usize) -> Result<String> {
    let line = |task: &Task| {
        let place = task.place.as_ref().map_or("no place", |it| &it.name);
        let (when, records) = (text::when(task.time), undo::records(&task.records));
        let (number, title) = (task.number, task.marked_title());
        let last = task.records.iter().max().unwrap_or(&number);
        let line = format!(
            "task {number} | {when} | {} | {records} | {title}",
            shown(place)
        );
        (last.saturating_add(1), line)
    };
    let tasks = tasks::of_client(journal, client, before, limit.saturating_add(1))?;
    Ok(match tasks.is_empty() {
        true if before == i64::MAX => NO_TASK.to_owned(),
        true => "No tasks.".to_owned(),
        false => paged(tasks.iter().map(line), limit),
    })
}

fn instance(journal: &Journal, path: &ScriptPath, before: i64, limit: usize) -> Result<String> {
    let search = Search { path, studio: None };
    let history = search.recent_history(journal, NEWEST_WRITES)?;
    let line = |event: &Event| {
        let words = Vec::from_iter(event.deed().into_iter().chain(event.finding()));
        let (id, when, client) = (event.id, text::when(event.time), shown(&event.client));
        let line = format!(
            "{id} | {when} | {client} | {}",
            words.join("; before that, ")
        );
        (id.saturating_add(1), line)
    };
    let events = history.events.iter().filter(|it| it.id < before);
    let mut page = paged(events.map(line), limit);
    if history.is_cut {
        page += &format!(
            "Only the newest {NEWEST_WRITES} writes were searched. The user can run \
             `placeguard log PATH` to search them all."
        );
    } else if page.is_empty() {
        page += "No records.";
    }
    let place = history.place.as_ref().map_or("no place", |it| &it.name);
    let heading = shown(&format!("{} in {place}", history.path));
    Ok(format!("{}\n{page}", text::shorten(&heading, LONGEST_LINE)))
}

fn diff(
    journal: &Journal,
    client: &str,
    query: &Query,
    only: Option<&PathPattern>,
) -> Result<String> {
    let (what, diffs) = match (&query.since, query.id) {
        (Some(_), Some(_)) => return Err(Problem::new("Give `id` or `since`, not both.")),
        (Some(since), None) => {
            let point: Point = since.parse()?;
            let diffs = Diff::of_client(journal, client, point.resolve(journal)?, only)?;
            (format!("since {point}"), diffs)
        }
        (None, id) => {
            let task = own_task(journal, client, id)?;
            let diff = Diff::of_task(journal, &task, task.end, only)?;
            (task.heading(), vec![diff])
        }
    };
    if diffs.is_empty() {
        return Ok(format!("You have written nothing {what}."));
    }
    let page = |detail| {
        Vec::from_iter(diffs.iter().map(|it| it.page(&what, detail, false, only))).join("\n")
    };
    let whole = page(only.map_or(Detail::Normal, |_| Detail::Open));
    if whole.len() <= BUDGET {
        return Ok(whole);
    }
    // The first lines of what is opened name its children, which can be opened in turn.
    Ok(cut(&only.map_or_else(|| page(Detail::Stat), |_| whole)))
}

fn own_task(journal: &Journal, client: &str, id: Option<i64>) -> Result<Task> {
    let Some(id) = id else {
        let latest = tasks::of_client(journal, client, i64::MAX, 1)?.pop();
        return latest.ok_or_else(|| Problem::new(NO_TASK));
    };
    let task = tasks::holding(journal, id)?.filter(|task| task.client == client);
    task.ok_or_else(|| {
        Problem::new(format!("Record {id} is not part of any of your tasks."))
            .hint("Set `view` to tasks to list them, or give only `id` to see any record.")
    })
}

/// The first lines that fit, and all the remarks, which say what the diff cannot.
fn cut(page: &str) -> String {
    let (mut kept, mut dropped) = (String::new(), 0);
    for line in page.lines().map(|it| text::shorten(it, LONGEST_LINE)) {
        let room = match line.starts_with("! ") {
            true => BUDGET,
            false if dropped > 0 => 0,
            false => BUDGET - 2 * LONGEST_LINE,
        };
        match kept.len() + line.len() <= room {
            true => kept += &format!("{line}\n"),
            false => dropped += 1,
        }
    }
    let more = match dropped {
        0 => String::new(),
        _ => format!(", and has {}", text::count(dropped, "more line")),
    };
    format!("{kept}The whole diff is too long{more}. To see a part, pass its `path`.")
}
