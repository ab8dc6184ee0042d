//! `placeguard show`

use std::process::ExitCode;

use super::review::{open, path, place_name, reading};
use super::stdout::{json_line, print};
use crate::features::review::{Detail, Difference, Look, Search, render};
use crate::features::tasks::Point;
use crate::journal::order::Position;
use crate::problem::Result;
use crate::text;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The path that the instance had then
    path: String,

    /// A checkpoint or a time, or just after a task (task:40) or a record (40); by default, now
    #[arg(long, value_name = "POINT")]
    at: Option<String>,

    /// The place, by its name or an id from `placeguard status`
    #[arg(long, value_name = "NAME")]
    studio: Option<String>,

    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

/// Remarks go to stderr, so that a script's text can be sent to a file.
pub fn run(args: &Args) -> Result<ExitCode> {
    let (path, journal) = (path(&args.path)?, open()?);
    let point = match &args.at {
        Some(point) => point.parse::<Point>()?.resolve_end(&journal)?,
        None => Position::END,
    };
    let search = Search {
        path: &path,
        studio: args.studio.as_deref(),
    };
    let snapshot = reading(|| search.snapshot(&journal, point, !args.json))?;
    if args.json {
        print(&json_line(&snapshot)?)?;
        return Ok(ExitCode::SUCCESS);
    }
    let root = snapshot.entries.first();
    let source = root.and_then(|it| it.source());
    if let Some(exact) = source.and_then(Difference::value) {
        let lines = exact.text.replace("\r\n", "\n");
        let masked = text::mask(&lines);
        let shown = text::escape_lines(&masked);
        print(&shown)?;
        if shown != lines {
            eprintln!(
                "note: This is not the exact text: secret keys are hidden, and invisible characters are spelled out."
            );
        }
        if source.is_some_and(|it| it.outside) {
            eprintln!("note: Someone changed it outside placeguard, maybe before that point.");
        }
    } else {
        let look = Look {
            detail: Detail::Open,
            colour: false,
            outside_of: "placeguard",
        };
        print(&render(&snapshot.entries, look))?;
        if root.is_some_and(|it| !it.complete) {
            eprintln!(
                "note: The journal has no copy of it, so this shows only the values that were changed."
            );
        }
    }
    if snapshot.has_others {
        let place = place_name(snapshot.place.as_ref());
        eprintln!("note: This is in {place}. For another place, add --studio NAME.");
    }
    Ok(ExitCode::SUCCESS)
}
