//! `placeguard status`

use std::process::ExitCode;

use serde_json::json;

use super::say;
use crate::controller::BridgeStatus;
use crate::features::admin::{classify, remarks};
use crate::features::health::Health;
use crate::front::daemon::Running;
use crate::front::socket::Purpose;
use crate::front::{client, health};
use crate::home::Home;
use crate::journal::Journal;
use crate::kernel::gate::{Modes, Setting};
use crate::model::Mode;
use crate::policy::novelty::Novelty;
use crate::problem::{Problem, Result};
use crate::text;

const LONGEST_LIST: usize = 160;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Print it as JSON
    #[arg(long)]
    json: bool,
}

/// What the controller says, if one runs. This never starts one.
pub fn running(home: &Home) -> Result<Option<Running>> {
    super::block_on(client::ask_running(home, &Purpose::Status))
}

pub fn run(args: Args) -> Result<ExitCode> {
    let home = Home::locate()?;
    let modes = Modes::in_force(&home);
    let running = running(&home)?;
    let journal = Journal::open(&home);
    let waiting = journal.as_ref().ok().and_then(|it| it.all_waiting().ok());
    let waiting = waiting.map_or(0, |requests| requests.len());
    let missed = journal.as_ref().ok().and_then(remarks::missed);
    let held = journal
        .and_then(|it| it.holds())
        .map_or(0, |holds| holds.len());
    let timed = crate::kernel::gate::TimedApproval::all(&home);
    let problems = Vec::from_iter(health::problems(&home).iter().map(Problem::to_string));
    // A broken file of rules is among the problems.
    let new = Vec::from_iter(
        classify::waiting(&home)
            .unwrap_or_default()
            .iter()
            .map(Novelty::name),
    );
    let (gap_lines, gaps) = crate::setup::not_covered(&home);
    let code = if problems.is_empty() {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    };

    if args.json {
        let studios: serde_json::Map<_, _> = modes
            .studios()
            .map(|(name, setting)| (name.to_owned(), json!(setting)))
            .collect();
        say(&text::json(&json!({
            "mode": modes.general().mode,
            "until": modes.general().until,
            "allow": modes.general().allow,
            "away": modes.general().away,
            "studios": studios,
            "locked": modes.locks(),
            "waiting": waiting,
            "held": held,
            "new": new,
            "standing": super::approvals::timed_json(&timed),
            "home": home.root().to_string_lossy(),
            "controller": running,
            "not_covered": gaps,
            "problems": problems,
        })))?;
        return Ok(code);
    }
    let mut lines = vec![format!("Mode: {}", describe(modes.general()))];
    lines.extend(remarks::terms(modes.general()).map(|it| format!("  {it}")));
    for (name, setting) in modes.studios() {
        lines.push(format!("  {name}: {}", describe(setting)));
        lines.extend(remarks::terms(setting).map(|it| format!("    {it}")));
    }
    lines.extend(
        modes
            .locks()
            .iter()
            .map(|name| format!("  {name}: locked to Safe")),
    );
    if waiting > 0 {
        lines.push(format!(
            "Waiting for you: {} (placeguard approvals)",
            text::count(waiting as u64, "call")
        ));
    }
    lines.extend(missed);
    if held > 0 {
        let inserts = text::count(held as u64, "suspicious insert");
        lines.push(format!("Held for you: {inserts} (placeguard held)"));
    }
    if !new.is_empty() {
        let names = text::escape(&text::shorten(&new.join(", "), LONGEST_LIST)).into_owned();
        lines.push(format!(
            "New tools or arguments with no rule yet: {names} (placeguard policy accept)"
        ));
    }
    lines.extend(super::approvals::timed_lines(&timed));
    lines.push(format!("Home: {}", home.root().display()));
    match &running {
        Some(running) => {
            lines.push(format!("Controller: running (pid {})", running.pid));
            lines.extend(running.bridges.iter().flat_map(describe_bridge));
            lines.extend(running.studios.iter().filter_map(describe_trouble));
        }
        None => {
            lines.push("Controller: not running. It starts when your AI client does.".to_owned())
        }
    }
    lines.extend(gap_lines);
    lines.extend(problems.iter().map(|problem| format!("Problem: {problem}")));
    say(&text::escape_lines(&lines.join("\n")))?;
    Ok(code)
}

pub fn describe(setting: Setting) -> String {
    match (setting.mode, setting.until) {
        (Mode::Safe, _) => "Safe".to_owned(),
        (Mode::Edit, None) => "Edit".to_owned(),
        (Mode::Edit, Some(until)) => format!("Edit until {}", text::when(until)),
    }
}

fn describe_trouble(studio: &Health) -> Option<String> {
    let problem = text::escape(studio.problem.as_ref()?);
    Some(format!("At {}: {problem}", text::when(studio.since)))
}

fn describe_bridge(bridge: &BridgeStatus) -> Vec<String> {
    let mut lines = vec![format!("Bridge ({}): {}", bridge.kind, bridge.command)];
    lines.extend(bridge.problem.iter().map(|problem| format!("  {problem}")));
    for studio in &bridge.studios {
        let place = match studio.place_id {
            0 => "unpublished".to_owned(),
            id => format!("place {id}"),
        };
        let mode = describe(Setting {
            mode: studio.mode,
            ..Setting::default()
        });
        let lock = if studio.locked { ", locked" } else { "" };
        lines.push(
            text::escape(&format!(
                "  {} ({place}, id {}): {mode}{lock}",
                studio.name, studio.id
            ))
            .into_owned(),
        );
        lines.extend(
            studio
                .shortfalls
                .iter()
                .map(|shortfall| format!("    {}", text::escape(shortfall))),
        );
    }
    lines
}
