//! `placeguard diff`

use std::process::ExitCode;

use super::review::{open, reading};
use super::stdout::{has_colour, json_line, print};
use crate::features::review::{Detail, Diff, Entry, Status, pattern};
use crate::features::tasks::{self, Point};
use crate::journal::Journal;
use crate::journal::order::Position;
use crate::model::PathPattern;
use crate::policy::Subtree;
use crate::problem::{Problem, Result};
use crate::text;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Where to start: a checkpoint, a task (task:40), a record (40) or a time (10m, 14:30)
    #[arg(value_name = "POINT")]
    from: Option<String>,

    /// Where to end; by default, now
    #[arg(value_name = "POINT")]
    to: Option<String>,

    /// Show this task from `placeguard log` [default: the latest]
    #[arg(long, value_name = "N", conflicts_with = "from")]
    task: Option<i64>,

    /// Show only this instance and what is inside it, in full
    #[arg(long, value_name = "PATH")]
    only: Option<String>,

    /// Show a short list, without the lines of scripts
    #[arg(long)]
    stat: bool,

    /// Only this place, by its name or an id from `placeguard status`
    #[arg(long, value_name = "NAME")]
    studio: Option<String>,

    /// Print one JSON object for each place
    #[arg(long, conflicts_with = "stat")]
    json: bool,

    /// Write a web page to share, with a picture of the parts
    #[arg(long, value_name = "FILE", value_parser = super::html::file, conflicts_with_all = ["stat", "json"])]
    html: Option<std::path::PathBuf>,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let only = args.only.as_deref().map(pattern).transpose()?;
    let journal = open()?;
    let (what, diffs) = reading(|| match &args.from {
        Some(from) => of_points(&journal, args, &from.parse()?, only.as_ref()),
        None => of_task(&journal, args, only.as_ref()),
    })?;
    if let Some(file) = &args.html {
        let within = only.map(|it| format!(", only {}", text::shown(&it.to_string())));
        super::html::write(file, &(what + &within.unwrap_or_default()), &diffs)?;
        return Ok(ExitCode::SUCCESS);
    }
    let detail = match (args.stat, &only) {
        (true, _) => Detail::Stat,
        (false, None) => Detail::Normal,
        (false, Some(_)) => Detail::Open,
    };
    let pages = diffs
        .iter()
        .map(|diff| page(diff, &what, detail, only.as_ref()));
    let there = args
        .studio
        .as_ref()
        .map(|it| format!(" to {}", text::shown(it)));
    print(&match (args.json, diffs.is_empty()) {
        (true, _) => diffs.iter().map(json_line).collect::<Result<_>>()?,
        (false, true) => format!("Nothing was written{} {what}.\n", there.unwrap_or_default()),
        (false, false) => Vec::from_iter(pages).join("\n"),
    })?;
    Ok(ExitCode::SUCCESS)
}

fn of_task(
    journal: &Journal,
    args: &Args,
    only: Option<&PathPattern>,
) -> Result<(String, Vec<Diff>)> {
    let studio = args.studio.as_deref();
    let task = match args.task {
        Some(number) => Some(tasks::find(journal, number)?),
        None => tasks::latest(journal, studio)?,
    };
    let Some(task) = task else {
        let all = Diff::between(journal, (Position::default(), Position::END), studio, only)?;
        return Ok(("so far".to_owned(), all));
    };
    let end = args.task.map_or(Position::END, |_| task.end);
    Ok((
        task.heading(),
        vec![Diff::of_task(journal, &task, end, only)?],
    ))
}

fn of_points(
    journal: &Journal,
    args: &Args,
    from: &Point,
    only: Option<&PathPattern>,
) -> Result<(String, Vec<Diff>)> {
    let named = |point: &Point| match point {
        Point::Time(_) => Ok(point.to_string()),
        _ => Result::<_>::Ok(format!("{point} ({})", text::when(point.time(journal)?))),
    };
    let start = from.resolve(journal).map_err(|problem| match from {
        Point::Checkpoint(name) if Subtree::parse(name).is_ok() => problem.hint(
            "To see one instance, run `placeguard diff --only PATH` or `placeguard log PATH`.",
        ),
        _ => problem,
    })?;
    let (end, what) = match args.to.as_deref().map(str::parse::<Point>).transpose()? {
        None => (Position::END, format!("since {}", named(from)?)),
        Some(to) => match to.resolve_end(journal)? {
            end if end < start => {
                let problem =
                    Problem::new(format!("The end, {to}, comes before the start, {from}."));
                return Err(problem.hint("Give the earlier point first."));
            }
            end => (end, format!("from {} to {}", named(from)?, named(&to)?)),
        },
    };
    let diffs = Diff::between(journal, (start, end), args.studio.as_deref(), only)?;
    Ok((what, diffs))
}

fn page(diff: &Diff, what: &str, detail: Detail, only: Option<&PathPattern>) -> String {
    let page = diff.page(what, detail, has_colour(), only);
    let opens = |it: &Entry| it.complete && it.status != Status::Changed;
    if detail != Detail::Normal || !diff.entries.iter().any(opens) {
        return page;
    }
    let gap = if diff.remarks().is_empty() { "\n" } else { "" };
    format!("{page}{gap}To see inside what was added or removed, add --only PATH.\n")
}
