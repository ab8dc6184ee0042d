//! `placeguard approvals`, `approve` and `deny`

use std::fmt::Display;
use std::process::ExitCode;
use std::time::Duration;

use serde_json::json;

use super::person::Presence;
use super::{say, stdout};
use crate::config::Config;
use crate::features::admin::actions::{self, Action, Done, Extent, Via};
use crate::features::admin::requests::{self, Labels, Request, Shown};
use crate::home::Home;
use crate::journal::Journal;
use crate::kernel::gate::TimedApproval;
use crate::policy::StudioSelector;
use crate::problem::Result;
use crate::text;

const APPROVING: &str = "Approving a call";

#[derive(Debug, clap::Args)]
pub struct ListArgs {
    /// Show only this request, with nothing cut short
    #[arg(value_parser = id)]
    id: Option<i64>,

    /// Only this place, by its name or an id from `placeguard status`
    #[arg(long, value_name = "NAME", conflicts_with = "id")]
    studio: Option<String>,

    /// Print JSON, one object a line
    #[arg(long)]
    json: bool,
}

#[derive(Debug, clap::Args)]
pub struct ApproveArgs {
    /// The request's id, from `placeguard approvals`
    #[arg(value_parser = id)]
    id: i64,

    /// Also allow requests like it for this long, such as 10m; at most 1h
    #[arg(long = "for", value_name = "TIME", value_parser = text::parse_duration)]
    duration: Option<Duration>,

    /// Also let the same code do this again, on the same store or website, until it ends
    #[arg(long, conflicts_with = "duration")]
    rest_of_call: bool,

    /// Answer yes to every question
    #[arg(long)]
    yes: bool,
}

#[derive(Debug, clap::Args)]
pub struct DenyArgs {
    /// The id of the request or approval, from `placeguard approvals`
    #[arg(value_parser = id)]
    id: i64,
}

fn id(text: &str) -> Result<i64, &'static str> {
    (text.parse()).map_err(|_| "write the number that `placeguard approvals` shows for the request")
}

pub fn list(args: ListArgs) -> Result<ExitCode> {
    let home = Home::locate()?;
    let journal = Journal::open(&home)?;
    let (mut requests, timed) = match args.id {
        Some(id) => (vec![journal.waiting(id)?.into()], Vec::new()),
        None => (requests::list(&journal)?, TimedApproval::all(&home)),
    };
    if let Some(studio) = &args.studio {
        requests.retain(|it| StudioSelector::from(it.place.as_ref()).is(studio));
    }
    // A reader takes each line for a request, so standing approvals are in `status --json`.
    if args.json {
        for request in &requests {
            stdout::print(&stdout::json_line(request)?)?;
        }
        return Ok(ExitCode::SUCCESS);
    }
    for request in &requests {
        let shown = match args.id {
            Some(_) => request.in_full(),
            None => request.brief(),
        };
        let answers = indented(&answers(request));
        stdout::print(&format!("{}\n{answers}\n", describe(request, &shown)))?;
    }
    if requests.is_empty() {
        say("Nothing is waiting.")?;
    }
    for line in timed_lines(&timed) {
        say(&line)?;
    }
    Ok(ExitCode::SUCCESS)
}

pub fn approve(args: ApproveArgs) -> Result<ExitCode> {
    let ApproveArgs {
        id, duration, yes, ..
    } = args;
    let extent = match duration {
        Some(duration) => Extent::For(duration),
        None if args.rest_of_call => Extent::RestOfCall,
        None => Extent::Once,
    };
    let (home, act) = (Home::locate()?, Action::Approve { id, extent });
    let config = Config::load(&home)?;
    let presence = Presence::here(&config).unless_absent(APPROVING)?;
    let record = Journal::open(&home)?.waiting(id)?;
    let more = match extent {
        Extent::Once => None,
        Extent::RestOfCall => {
            let words = requests::rest_of_call_words(&actions::rest_of_call(&record)?);
            Some(format!("If you agree, {words}. Allow that?"))
        }
        Extent::For(duration) => {
            let TimedApproval { until, kind, .. } = actions::timed_approval(&record, duration)?;
            Some(format!(
                "Until {}, also allow {}?",
                text::when(until),
                kind.words
            ))
        }
    };
    let request = Request::from(record);
    let brief = request.brief();
    let unread = (!brief.whole)
        .then_some("This request is longer than `placeguard approvals` showed. Approve all of it?");
    let request_shown = if brief.whole {
        brief
    } else {
        request.in_full()
    };
    let details = describe(&request, &request_shown);
    stdout::print(&details)?;
    let more = more.as_deref().map(text::shown);
    let questions = unread.into_iter().chain(more.as_deref());
    // Where no terminal is needed, nobody may be there to ask.
    let yes = yes || !config.require_terminal;
    if !presence.confirm(APPROVING, &details, &Vec::from_iter(questions), yes)? {
        say("Nothing was approved.")?;
        return Ok(ExitCode::FAILURE);
    }
    report(&actions::perform(&home, Via::Terminal, &act)?)?;
    if duration.is_some() {
        say(&format!("To end that sooner: placeguard deny {id}"))?;
    }
    Ok(ExitCode::SUCCESS)
}

pub fn deny(DenyArgs { id }: DenyArgs) -> Result<ExitCode> {
    let done = actions::perform(&Home::locate()?, Via::Terminal, &Action::Deny { id })?;
    report(&done).map(|()| ExitCode::SUCCESS)
}

pub fn report(done: &Done) -> Result<()> {
    if let Some(warning) = &done.warning {
        eprintln!("warning: {}", text::escape_lines(warning));
    }
    say(&text::shown(&done.said))
}

/// For `approvals` and `status`.
pub fn timed_lines(timed: &[TimedApproval]) -> Vec<String> {
    let each = timed.iter().map(|timed| {
        let (id, until) = (timed.id, text::when(timed.until));
        text::shown(&format!("  {id}  until {until}: {}", timed.kind.words))
    });
    let heading = "Standing approvals (`placeguard deny ID` ends one):".to_owned();
    let heading = (!timed.is_empty()).then_some(heading);
    heading.into_iter().chain(each).collect()
}

/// For `status --json`.
pub fn timed_json(timed: &[TimedApproval]) -> serde_json::Value {
    let each = timed.iter().map(|timed| {
        let kind = text::mask(&timed.kind.words);
        json!({ "id": timed.id, "until": timed.until, "kind": kind })
    });
    each.collect()
}

fn describe(request: &Request, Shown { heading, lines, .. }: &Shown) -> String {
    let when = text::when(request.time);
    format!("{}  {when}  {heading}\n{}", request.id, indented(lines))
}

/// The two plain answers come before those that allow more.
fn answers(request: &Request) -> Vec<String> {
    let id = request.id;
    let plain = vec![
        format!("To allow it once:  placeguard approve {id}"),
        format!("To refuse it:      placeguard deny {id}"),
        request.expiry(),
    ];
    let commands = Labels {
        rest_of_call: &format!("placeguard approve {id} --rest-of-call"),
        for_a_time: &format!("placeguard approve {id} --for 10m"),
    };
    [plain, request.offers(&commands, '`')].concat()
}

fn indented(lines: &[impl Display]) -> String {
    lines.iter().map(|line| format!("    {line}\n")).collect()
}
