//! `placeguard undo`

use std::io::{IsTerminal, stdin};
use std::process::ExitCode;

use super::person::restore::{self, Restore};
use super::person::{Presence, confirm};
use super::{say, stdout};
use crate::config::Config;
use crate::features::tasks::{self, Point};
use crate::features::undo::{self, Choice, Report, Request, Status};
use crate::front::socket::Purpose;
use crate::home::Home;
use crate::journal::{Direction, Journal, order};

use crate::outside::Keys;
use crate::problem::{Problem, Result};
use crate::text;

const TASKS_LOOKED_AT: usize = 20;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The records to take back, such as 41 or 40-42 [default: the latest change; with --only or --except, the latest task]
    #[arg(value_name = "ID", value_parser = ids, conflicts_with_all = ["since", "to", "client"])]
    ids: Vec<Ids>,

    /// Take back this task from `placeguard log`, and keep later ones
    #[arg(long, value_name = "N", conflicts_with_all = ["ids", "since", "to", "client"])]
    task: Option<i64>,

    /// Go back to a checkpoint or a time, or to before a task (task:40) or a record (40)
    #[arg(long, value_name = "POINT", conflicts_with = "since")]
    to: Option<String>,

    /// Take back all since then, such as 10m, 2h or a date
    #[arg(long, value_name = "TIME")]
    since: Option<String>,

    /// Take back all that this AI client did
    #[arg(long, value_name = "NAME")]
    client: Option<String>,

    /// Take back only the changes to this instance and inside it; may be repeated
    #[arg(long, value_name = "PATH")]
    only: Vec<String>,

    /// Keep the changes to this instance and inside it; may be repeated
    #[arg(long, value_name = "PATH")]
    except: Vec<String>,

    /// Take back these later records too, such as one that is in the way
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    also: Vec<i64>,

    /// Only this place, by its name or an id from `placeguard status`
    #[arg(long, value_name = "NAME")]
    studio: Option<String>,

    /// Show what would change, and change nothing
    #[arg(long)]
    dry_run: bool,

    /// Overwrite later work that is in the way; you can undo that too
    #[arg(long)]
    force: bool,

    /// Take back what does not conflict with later work, and leave the rest
    #[arg(long)]
    partial: bool,

    /// Do just what a dry run showed; PLAN is the `plan` in its JSON
    #[arg(long, value_name = "PLAN")]
    plan: Option<String>,

    /// Answer yes to every question
    #[arg(long)]
    yes: bool,

    /// Print the report as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Debug, Clone, Copy)]
enum Ids {
    One(i64),
    /// Both ends count.
    Range(i64, i64),
}

fn ids(text: &str) -> Result<Ids, String> {
    let id = |text: &str| {
        let unreadable = |_| "write an id like 41 or a range like 40-42. To go back to a checkpoint, use `placeguard undo --to NAME`";
        text.parse().map_err(unreadable)
    };
    match text.split_once(['-', '–']) {
        None => Ok(Ids::One(id(text)?)),
        Some((first, last)) => match (id(first)?, id(last)?) {
            (first, last) if first <= last => Ok(Ids::Range(first, last)),
            (first, last) => Err(format!("write the lower id first: {last}-{first}")),
        },
    }
}

pub fn run(args: Args) -> Result<ExitCode> {
    let home = Home::locate()?;
    let mut presence = Presence::here(&Config::load(&home)?);
    if args.force && !args.dry_run {
        presence = presence.unless_absent("Forcing an undo")?;
    }
    let mut request = Request {
        also: args.also.clone(),
        only: args.only.iter().cloned().map(Choice::Path).collect(),
        except: args.except.iter().cloned().map(Choice::Path).collect(),
        client: args.client.clone(),
        studio: args.studio.clone(),
        dry_run: args.dry_run,
        force: args.force,
        partial: args.partial,
        plan: args.plan.clone(),
        attended: presence.is_proven(),
        confirmed: None,
        keys: Keys::here(),
        ..args.choice(&home)?
    };

    let several =
        args.ids.len() > 1 || request.is_range() || args.client.is_some() || !args.also.is_empty();
    let is_agreed = args.dry_run || args.yes || args.plan.is_some();
    if is_agreed || !(several || args.force || request.has_paths()) {
        return args.show(&carry_out(&home, &presence, &mut request, args.yes)?, None);
    }
    let dry_run = Request {
        dry_run: true,
        ..request.clone()
    };
    let mut report = Report::ask(&home, &dry_run)?;
    let mut asked = None;
    while report.is_preview() {
        let is_wide = several && (report.undoes.len() > 1 || !report.gaps.is_empty());
        let is_news = report.status == Status::Changed;
        // With no terminal, the config has let `--force` stand for the answer.
        let is_risky = report.overwrites() || !report.warnings.is_empty();
        if is_wide || is_news || (is_risky && stdin().is_terminal()) {
            eprint!("{}", report.describe(false));
            go_on(confirm("Go on?", false)?)?;
            asked = Some(report.caveats(false));
        }
        pin(&mut request, &report);
        request.plan = report.plan;
        report = carry_out(&home, &presence, &mut request, false)?;
    }
    args.show(&report, asked.as_deref())
}

/// Keeps a request to the records of a report. A range is not: it is shown again with what has come since.
fn pin(request: &mut Request, report: &Report) {
    // The paths were read against all of the records, also those that have nothing there.
    if !request.is_range() && !request.has_paths() {
        (request.ids, request.client) = (report.undoes.clone(), None);
    }
}

/// Has the controller undo, and asks the person if the place must be confirmed.
pub(super) fn carry_out(
    home: &Home,
    presence: &Presence,
    request: &mut Request,
    yes: bool,
) -> Result<Report> {
    let report: Report = restore::send(home, presence, request)?;
    if report.status != Status::Unconfirmed {
        return Ok(report);
    }
    go_on(restore::confirm_place(presence, &report.place, yes)?)?;
    pin(request, &report);
    (request.attended, request.confirmed) = (true, Some(report.session));
    Report::ask(home, request)
}

impl Restore for Report {
    const ACT: &str = "This undo";
    const PLANNING: &str = "Planning the undo";
    const DOING: &str = "Undoing";
    const PURPOSE: fn(Request) -> Purpose = Purpose::Undo;

    fn was_stopped(&self) -> bool {
        matches!(self.status, Status::Conflict | Status::Unconfirmed)
    }

    fn agree_to(&self, request: &mut Request) -> Option<String> {
        pin(request, self);
        request.plan.clone_from(&self.plan);
        (self.status == Status::DryRun).then(|| self.describe(false))
    }
}

/// Never none, which would ask for the latest write.
fn writes(journal: &Journal, first: i64, last: i64) -> Result<Vec<i64>> {
    // An end that is pruned or mistyped must not quietly make another range.
    for end in [first, last] {
        order::position(journal, end)?;
    }
    let writes = journal.writes(None, Direction::Newer, first.saturating_sub(1));
    let ids = writes.map(|write| write.map(|write| write.id));
    let ids = ids.take_while(|id| !matches!(id, Ok(id) if *id > last));
    match ids.collect::<Result<Vec<_>>>()? {
        ids if ids.is_empty() => Err(Problem::new(format!(
            "Records {first} to {last} did not change the place."
        ))
        .hint("`placeguard audit` lists what was recorded.")),
        ids => Ok(ids),
    }
}

/// The records of the latest task that is more than undos: like a bare `undo`, this never redoes.
fn latest_work(journal: &Journal, studio: Option<&str>) -> Result<Vec<i64>> {
    for task in tasks::list(journal, TASKS_LOOKED_AT, studio)? {
        for &id in &task.records {
            if journal.existing(id)?.intent.undoes.is_empty() {
                return Ok(task.records);
            }
        }
    }
    Err(Problem::new("There is no recent task to undo a part of.")
        .hint("Name one with --task. `placeguard log` lists them."))
}

fn ways_on(conflict: &Report) -> String {
    let ids = Vec::from_iter(conflict.later_records.iter().map(|it| it.id));
    let force = match conflict.conflicts.iter().any(|it| it.forceable) {
        true => " To overwrite the later work, add --force.",
        false => "",
    };
    if ids.is_empty() {
        return format!("To take back what fits, add --partial.{force}");
    }
    let list = Vec::from_iter(ids.iter().map(i64::to_string)).join(",");
    let later = undo::records(&ids);
    format!(
        "To take back {later} too, add --also {list}.\nTo keep that work and take back what fits, add --partial.{force}"
    )
}

fn go_on(agreed: bool) -> Result<()> {
    (agreed.then_some(())).ok_or_else(|| Problem::new("Nothing was undone."))
}

impl Args {
    /// A request that says only which records are meant.
    fn choice(&self, home: &Home) -> Result<Request> {
        let mut request = Request {
            since: self.since.as_deref().map(text::parse_since).transpose()?,
            ..Request::default()
        };
        let journal = || Journal::open(home);
        match self.to.as_deref().map(str::parse).transpose()? {
            Some(Point::Time(time)) => request.since = Some(time),
            Some(point) => request.from = point.first_record(&journal()?)?,
            None => {}
        }
        if let Some(number) = self.task {
            request.ids = tasks::find(&journal()?, number)?.records;
            request.ids_are_range = true;
        }
        let names_none = self.ids.is_empty() && self.client.is_none() && !request.is_range();
        if names_none && !(self.only.is_empty() && self.except.is_empty()) {
            request.ids = latest_work(&journal()?, self.studio.as_deref())?;
            request.ids_are_range = true;
        }
        for ids in &self.ids {
            match *ids {
                Ids::One(id) => request.ids.push(id),
                Ids::Range(first, last) => {
                    request.ids.extend(writes(&journal()?, first, last)?);
                    request.ids_are_range = true;
                }
            }
        }
        Ok(request)
    }

    fn show(&self, report: &Report, asked: Option<&str>) -> Result<ExitCode> {
        if self.json {
            stdout::print(&stdout::json_line(report)?)?;
        } else {
            let text = match restore::is_on_screen(&report.caveats(false), asked) {
                true => report.headline(),
                false => report.describe(stdout::has_colour()),
            };
            say(text.trim_end())?;
            if report.status == Status::Conflict {
                say(&ways_on(report))?;
            }
        }
        let whole = matches!(report.status, Status::Undone | Status::DryRun);
        Ok(if whole {
            ExitCode::SUCCESS
        } else {
            ExitCode::FAILURE
        })
    }
}
