//! `placeguard redo`

use std::process::ExitCode;

use super::person::restore::{self, Restore};
use super::person::{Presence, confirm};
use super::{say, stdout};
use crate::config::Config;
use crate::features::redo::{Report, Status};
use crate::features::undo::Request;
use crate::front::socket::Purpose;
use crate::home::Home;
use crate::problem::{Problem, Result};
use crate::text;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The records to apply again [default: all that the reopened place is missing]
    #[arg(value_name = "ID", conflicts_with_all = ["since", "client"])]
    ids: Vec<i64>,

    /// Apply what is missing since then, such as 10m, 2h or a date
    #[arg(long, value_name = "TIME")]
    since: Option<String>,

    /// Only this AI client's changes
    #[arg(long, value_name = "NAME")]
    client: Option<String>,

    /// The reopened place, by its name or an id from `placeguard status`
    #[arg(long, value_name = "NAME")]
    studio: Option<String>,

    /// Show what would change, and change nothing
    #[arg(long)]
    dry_run: bool,

    /// Apply what does not conflict with later work, and leave the rest
    #[arg(long)]
    partial: bool,

    /// Answer yes to every question
    #[arg(long)]
    yes: bool,

    /// Print the report as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let home = Home::locate()?;
    let presence = Presence::here(&Config::load(&home)?);
    let mut request = Request {
        ids: args.ids.clone(),
        since: args.since.as_deref().map(text::parse_since).transpose()?,
        client: args.client.clone(),
        studio: args.studio.clone(),
        dry_run: args.dry_run || !args.yes,
        partial: args.partial,
        attended: presence.is_proven(),
        ..Request::default()
    };
    let mut report: Report = restore::send(&home, &presence, &mut request)?;
    let mut asked = None;
    if report.status == Status::DryRun && !args.dry_run {
        let caveats = report.caveats(false);
        // What a person took back by hand before saving can look lost, so they must see the list.
        if report.redoes.len() > 1 || report.redoes != args.ids || !caveats.is_empty() {
            eprint!("{}{caveats}", report.headline());
            go_on(confirm("Go on?", false)?)?;
            asked = Some(caveats);
        }
        request.dry_run = false;
        report = restore::send(&home, &presence, &mut request)?;
    }
    if report.status == Status::Unconfirmed {
        go_on(restore::confirm_place(&presence, &report.place, args.yes)?)?;
        (request.attended, request.confirmed) = (true, Some(report.session));
        report = Report::ask(&home, &request)?;
    }
    args.show(&report, asked.as_deref())
}

impl Restore for Report {
    const ACT: &str = "This redo";
    const PLANNING: &str = "Looking for lost changes";
    const DOING: &str = "Redoing";
    const PURPOSE: fn(Request) -> Purpose = Purpose::Redo;

    fn was_stopped(&self) -> bool {
        matches!(self.status, Status::Conflict | Status::Unconfirmed)
    }

    fn agree_to(&self, _: &mut Request) -> Option<String> {
        (self.status == Status::DryRun).then(|| self.describe(false))
    }
}

fn go_on(agreed: bool) -> Result<()> {
    (agreed.then_some(())).ok_or_else(|| Problem::new("Nothing was redone."))
}

impl Args {
    fn show(&self, report: &Report, asked: Option<&str>) -> Result<ExitCode> {
        if self.json {
            stdout::print(&stdout::json_line(report)?)?;
        } else {
            let text = match restore::is_on_screen(&report.caveats(false), asked) {
                true => report.headline(),
                false => report.describe(stdout::has_colour()),
            };
            say(text.trim_end())?;
            if report.status == Status::Conflict && !self.partial && !report.conflicts.is_empty() {
                say("Add --partial to apply what fits. A redo never overwrites later work.")?;
            }
        }
        Ok(match report.status {
            Status::Redone | Status::DryRun | Status::Nothing => ExitCode::SUCCESS,
            Status::Partial | Status::Conflict | Status::Unconfirmed => ExitCode::FAILURE,
        })
    }
}
