//! `placeguard held`, `release` and `discard`

use std::process::ExitCode;

use super::person::{Presence, require_person};
use super::{say, stdout};
use crate::config::Config;
use crate::features::admin::actions::{self, Action, Via};
use crate::features::assets::held::{self, Held};
use crate::features::undo::{Request, Status};
use crate::home::Home;
use crate::journal::Journal;
use crate::policy::StudioSelector;
use crate::problem::Result;
use crate::text;

/// The list shows this many findings of each insert.
const FEW: usize = 5;

#[derive(Debug, clap::Args)]
pub struct ListArgs {
    /// Show only this one, with every finding and the text of its suspicious scripts
    id: Option<i64>,

    /// Only this place, by its name or an id from `placeguard status`
    #[arg(long, value_name = "NAME", conflicts_with = "id")]
    studio: Option<String>,

    /// Print JSON, one object a line
    #[arg(long)]
    json: bool,
}

#[derive(Debug, clap::Args)]
pub struct ReleaseArgs {
    /// Its id, from `placeguard held`
    id: i64,

    /// Answer yes to every question
    #[arg(long)]
    yes: bool,
}

#[derive(Debug, clap::Args)]
pub struct DiscardArgs {
    /// Its id, from `placeguard held`
    id: i64,
}

pub fn list(args: ListArgs) -> Result<ExitCode> {
    let journal = Journal::open(&Home::locate()?)?;
    let mut all = match args.id {
        Some(id) => vec![held::find(&journal, id)?],
        None => held::list(&journal)?,
    };
    if let Some(studio) = &args.studio {
        all.retain(|it| StudioSelector::from(it.place.as_ref()).is(studio));
    }
    for held in &all {
        stdout::print(&match args.json {
            true => stdout::json_line(held)?,
            false => describe(held, args.id.is_some()) + "\n",
        })?;
    }
    if !args.json {
        say(match (all.is_empty(), args.id) {
            (true, _) => "No suspicious model is being held.",
            (false, None) => "Read one with `placeguard held ID`, then `release` or `discard` it.",
            (false, Some(_)) => "Answer with `placeguard release ID` or `placeguard discard ID`.",
        })?;
    }
    Ok(ExitCode::SUCCESS)
}

pub fn release(args: ReleaseArgs) -> Result<ExitCode> {
    let home = Home::locate()?;
    let act = "Releasing a held insert";
    let presence = Presence::here(&Config::load(&home)?).unless_absent(act)?;
    let held = held::find(&Journal::open(&home)?, args.id)?;
    let details = describe(&held, false);
    stdout::print(&details)?;
    let question = "Put it into the place as it is?";
    if !presence.confirm(act, &details, &[question], args.yes)? {
        say("Nothing was released.")?;
        return Ok(ExitCode::FAILURE);
    }
    let mut request = Request {
        ids: vec![held.id],
        attended: true,
        ..Request::default()
    };
    let report = super::undo::carry_out(&home, &Presence::Proven, &mut request, args.yes)?;
    let (Status::Undone, Some(record)) = (report.status, report.record) else {
        say(report.describe(stdout::has_colour()).trim_end())?;
        return Ok(ExitCode::FAILURE);
    };
    stdout::print(&report.caveats(false))?;
    let (id, summary) = (held.id, text::summary(&report.changes));
    say(&format!(
        "Released {id}: {summary}. To take it out again: placeguard undo {record}"
    ))?;
    Ok(ExitCode::SUCCESS)
}

pub fn discard(DiscardArgs { id }: DiscardArgs) -> Result<ExitCode> {
    let home = Home::locate()?;
    require_person(&Config::load(&home)?, "Discarding a held insert")?;
    say(&actions::perform(&home, Via::Terminal, &Action::Discard { id })?.said)?;
    Ok(ExitCode::SUCCESS)
}

fn describe(held: &Held, whole: bool) -> String {
    let evidence = &held.evidence;
    let place = held.place.as_ref();
    let place = place.map_or(String::new(), |place| format!(" in {}", place.name));
    let mut lines = vec![format!(
        "{}  {}  {}, from {} by {}{place}",
        held.id,
        text::when(held.time),
        held.summary,
        evidence.tool,
        evidence.client
    )];
    let most = if whole { usize::MAX } else { FEW };
    for finding in evidence.findings.iter().take(most) {
        let (pattern, location) = (&finding.pattern, finding.location());
        lines.push(format!("    {pattern} at {location}"));
        // The bar keeps the model's text from passing for ours.
        lines.extend((!finding.detail.is_empty()).then(|| format!("      | {}", finding.detail)));
        lines.push(format!("      {}", finding.reason));
    }
    let more = evidence.findings.len().saturating_sub(most) + evidence.omitted;
    lines.extend((more > 0).then(|| format!("    And {more} more.")));
    lines.extend(held.gaps.iter().map(|gap| format!("    {gap}")));
    for script in evidence.scripts.iter().filter(|_| whole) {
        lines.extend([String::new(), format!("    {}", script.path)]);
        let source = text::mask(&script.text).replace('\t', "    ");
        let numbered = (1..).zip(source.lines());
        // Blank space is how a backdoor keeps its line out of view.
        let filled = numbered.filter(|(_, line)| !line.trim().is_empty());
        lines.extend(filled.map(|(number, line)| format!("    {number:>4} | {line}")));
    }
    let plain = |line: &String| format!("{}\n", text::shown(line));
    lines.iter().map(plain).collect()
}
