//! `placeguard log`

use std::process::ExitCode;

use super::review::{open, path, place_name, reading};
use super::stdout::{json_line, print};
use crate::features::review::{Event, History, Search};
use crate::features::tasks::{self, Task};
use crate::journal::Journal;
use crate::journal::checkpoints::{self, Checkpoint};
use crate::problem::Result;
use crate::text::{self, shown};

const MOST_TASKS: usize = 20;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// An instance, like Workspace.Map.Door, or its name; leave it out to list the tasks
    path: Option<String>,

    /// Only this place, by its name or an id from `placeguard status`
    #[arg(long, value_name = "NAME")]
    studio: Option<String>,

    /// List every task, and not only the newest
    #[arg(long)]
    all: bool,

    /// Print JSON: an object for each task, or one for the instance
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let (path, journal) = (args.path.as_deref().map(path).transpose()?, open()?);
    let studio = args.studio.as_deref();
    let history = (path.as_ref()).map(|path| reading(|| Search { path, studio }.history(&journal)));
    print(&match history.transpose()? {
        Some(history) if args.json => json_line(&history)?,
        Some(history) => events(&history),
        None => reading(|| tasks(&journal, args))?,
    })?;
    Ok(ExitCode::SUCCESS)
}

fn tasks(journal: &Journal, args: &Args) -> Result<String> {
    let limit = if args.all { usize::MAX } else { MOST_TASKS };
    let mut tasks = tasks::list(journal, limit.saturating_add(1), args.studio.as_deref())?;
    let has_more = tasks.len() > limit;
    tasks.truncate(limit);
    if args.json {
        return tasks.iter().map(json_line).collect();
    }
    if tasks.is_empty() {
        return Ok(
            "There is no task yet. One starts when an agent changes your place.\n".to_owned(),
        );
    }
    let mut checkpoints = checkpoints::list(journal)?.into_iter().peekable();
    let mut rows = Vec::new();
    for task in &tasks {
        let is_later = |it: &Checkpoint| task.records.iter().all(|&id| id < it.record);
        rows.extend(std::iter::from_fn(|| checkpoints.next_if(is_later)).map(checkpoint));
        rows.push(row(task));
    }
    rows.extend(checkpoints.filter(|_| !has_more).map(checkpoint));
    let table = text::table(
        &["TASK", "WHEN", "CLIENT", "PLACE", "WRITES", "TITLE"],
        rows,
    );
    let more = if has_more {
        " For older tasks, add --all."
    } else {
        ""
    };
    Ok(format!(
        "{table}To see what one changed: placeguard diff --task N.{more}\n"
    ))
}

fn row(task: &Task) -> [String; 6] {
    [
        task.number.to_string(),
        text::when(task.time),
        shown(&task.client),
        place_name(task.place.as_ref()),
        task.records.len().to_string(),
        task.marked_title(),
    ]
}

fn checkpoint(own: Checkpoint) -> [String; 6] {
    let (when, title) = (
        text::when(own.time),
        format!("checkpoint \"{}\"", shown(&own.name)),
    );
    ["", &when, "", "", "", &title].map(str::to_owned)
}

fn events(history: &History) -> String {
    let heading = format!(
        "{} in {}",
        shown(&history.path),
        place_name(history.place.as_ref())
    );
    let table = match history.events.is_empty() {
        true => "No record has changed it.\n".to_owned(),
        false => text::table(
            &["ID", "WHEN", "CLIENT", "CHANGE"],
            history.events.iter().flat_map(rows),
        ),
    };
    format!("{heading}\n\n{table}")
}

/// Newest first, so what the record found comes below what it did.
fn rows(event: &Event) -> impl Iterator<Item = [String; 4]> {
    let (when, client) = (text::when(event.time), shown(&event.client));
    let own = (event.deed()).map(|deed| [event.id.to_string(), when, client, deed]);
    let found = (event.finding()).map(|found| ["", "", "", &found].map(str::to_owned));
    own.into_iter().chain(found)
}
