//! `placeguard doctor`

use std::process::ExitCode;

use serde_json::{Value, json};

use super::bridge::{self, BridgeArgs};
use super::person::Presence;
use super::{progress, say};
use crate::config::Config;
use crate::features::doctor::{Report, Request};
use crate::front::client;
use crate::front::socket::Purpose;
use crate::home::Home;
use crate::kernel::gate::Modes;
use crate::model::{Mode, VERSION};
use crate::policy::StudioSelector;
use crate::problem::Result;
use crate::setup::Machine;
use crate::setup::doctor::{Bridges, Check, Link, Status, examine};
use crate::studio::BridgeSpec;
use crate::text;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Instead, test the engine in the open Studio; among several, the one with this name, place id or id
    #[arg(long, value_name = "NAME")]
    studio: Option<Option<String>>,

    /// With --studio, also start a playtest, which runs the place's scripts, and test the engine there
    #[arg(long, requires = "studio")]
    playtest: bool,

    /// Print the report as JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    bridge: BridgeArgs,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let home = Home::locate()?;
    let findings = match args.studio {
        Some(studio) => test_studio(&home, args.bridge, studio, args.playtest)?,
        None => check_links(&home, args.bridge)?,
    };
    let system = format!("{} {}", std::env::consts::OS, std::env::consts::ARCH);
    let (failed, (key, value)) = (findings.failed, findings.json);
    if args.json {
        let mut whole =
            json!({ "version": VERSION, "system": system, "failed": failed, key: value });
        text::mask_json(&mut whole);
        say(&text::json(&whole))?;
    } else {
        let lines = format!("placeguard {VERSION} on {system}\n{}", findings.text);
        say(&text::escape_lines(&text::mask(&lines)))?;
    }
    Ok(if failed == 0 {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

struct Findings {
    failed: usize,
    text: String,
    /// A key of the report, and its value.
    json: (&'static str, Value),
}

fn check_links(home: &Home, bridge: BridgeArgs) -> Result<Findings> {
    let machine = Machine::here(home)?;
    let bridges = match bridge.named()? {
        Some(named) => Bridges::Named(named),
        None => Bridges::OfClients(Config::load(home).and_then(|it| bridge::configured(&it))),
    };
    let examine = || super::block_on(async { Ok(examine(home, &machine, bridges).await) });
    let checks = progress::during("Checking", examine)?;
    let failed = checks.iter().filter(|it| it.status == Status::Failed);
    let failed = failed.count();
    let mut text = String::from_iter(checks.iter().map(describe_link));
    let is_doubt = |it: &Check| it.link == Link::Bypass && it.status == Status::Warning;
    text += &match failed {
        0 if checks.iter().any(is_doubt) => {
            "\n\nNothing is broken, but see the `bypass` warnings for what is not covered."
                .to_owned()
        }
        0 => "\n\nNothing is broken.".to_owned(),
        _ => format!("\n\n{} failed.", text::count(failed as u64, "check")),
    };
    Ok(Findings {
        failed,
        text,
        json: ("checks", json!(checks)),
    })
}

fn describe_link(check: &Check) -> String {
    let status = match check.status {
        Status::Ok => "ok",
        Status::Skipped => "skipped",
        Status::Warning => "warning",
        Status::Failed => "FAILED",
    };
    let link = format!("{:?}", check.link).to_lowercase();
    let fix = check.fix.as_ref().map(|fix| format!("\n-> {fix}"));
    let said = format!("{}{}", check.finding, fix.unwrap_or_default());
    // Indented, a line from a config or a bridge cannot pass for a check of ours.
    let said = said.replace('\n', &format!("\n{:21}", ""));
    format!("\n{status:<9}{link:<12}{said}")
}

fn test_studio(
    home: &Home,
    bridge: BridgeArgs,
    studio: Option<String>,
    playtest: bool,
) -> Result<Findings> {
    let config = Config::load(home)?;
    let presence = Presence::here(&config);
    let may_be_safe = Modes::in_force(home).mode(StudioSelector::Unknown) == Mode::Safe;
    let attended = match presence.takes_a_window() && (playtest || may_be_safe) {
        true => presence
            .require("Testing Studio with an edit", "")
            .map(|()| true)?,
        false => presence.is_proven(),
    };
    let request = Request {
        bridge: match bridge.named()? {
            Some(named) => named,
            None => BridgeSpec::last_used(home).or_else(|_| bridge::configured(&config))?,
        },
        studio,
        playtest,
        attended,
    };
    // An undo of the test's own record looks its bridge up.
    request.bridge.remember(home)?;
    let test = || super::block_on(client::ask(home, &Purpose::Doctor(request)));
    let report: Report = progress::during("Testing Studio", test)?;
    let failed = report.checks.iter().filter(|it| it.problem.is_some());
    let failed = failed.count();
    Ok(Findings {
        failed,
        text: describe(&report, failed),
        json: ("studio", json!(report)),
    })
}

fn describe(report: &Report, failed: usize) -> String {
    let way = match (report.bridge, report.by_plugin) {
        (None, _) => "the plugin".to_owned(),
        (Some(kind), true) => format!("the {kind} bridge, with the plugin beside it"),
        (Some(kind), false) => format!("the {kind} bridge"),
    };
    let mut lines = vec![format!("Studio {}, through {way}\n", report.studio_version)];
    lines.extend(
        report
            .checks
            .iter()
            .map(|check| match (&check.problem, &check.finding) {
                (None, None) => format!("ok      {}", check.name),
                (None, Some(finding)) => format!("ok      {}: {finding}", check.name),
                (Some(problem), _) => format!("FAILED  {}: {problem}", check.name),
            }),
    );
    lines.extend(report.shortfalls.iter().map(|it| format!("limit   {it}")));
    let all = report.checks.len();
    lines.push(match failed {
        0 => format!("\nAll {all} checks passed."),
        _ => format!("\n{failed} of {all} checks failed. Please post this report in placeguard's bug tracker."),
    });
    lines.join("\n")
}
