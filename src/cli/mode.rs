//! `placeguard safe` and `placeguard edit`

use std::process::ExitCode;
use std::time::Duration;

use clap::builder::{PossibleValue, PossibleValuesParser};

use super::person::require_person;
use crate::config::Config;
use crate::features::admin::actions::{self, Action, Via};
use crate::features::admin::remarks;
use crate::home::Home;
use crate::kernel::gate::Modes;
use crate::model::Mode;
use crate::policy::{Allowance, Allowances};
use crate::problem::{Problem, Result};
use crate::text;

#[derive(Debug, clap::Args)]
pub struct SafeArgs {
    /// Only this place, by its name or an id from `placeguard status`
    #[arg(long, value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    studio: Option<String>,

    /// Keep it in Safe mode until `placeguard edit --studio NAME --unlock`
    #[arg(long, requires = "studio")]
    lock: bool,
}

#[derive(Debug, clap::Args)]
pub struct EditArgs {
    /// Go back to Safe mode after this long, such as 15m or 2h
    #[arg(long = "for", value_name = "TIME", value_parser = text::parse_duration)]
    duration: Option<Duration>,

    /// Only this place, by its name or an id from `placeguard status`
    #[arg(long, value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    studio: Option<String>,

    /// Remove the lock that `placeguard safe --lock` put on it
    #[arg(long, requires = "studio")]
    unlock: bool,

    /// Allow these kinds of request without asking, until Edit mode ends
    #[arg(long, value_name = "KIND", num_args = 1.., value_delimiter = ',', ignore_case = true, value_parser = kinds())]
    allow: Vec<String>,

    /// Tell agents that you are away, so that they do not wait for your answers
    #[arg(long)]
    away: bool,
}

fn kinds() -> PossibleValuesParser {
    let value = |kind: &'static Allowance| {
        PossibleValue::new(kind.name.as_str()).help(format!("Agents can {}", kind.lets))
    };
    PossibleValuesParser::new(Allowance::all().iter().map(value))
}

/// Lowering rights needs no terminal, no config and no journal.
pub fn safe(SafeArgs { studio, lock }: SafeArgs) -> Result<ExitCode> {
    let act = Action::Safe {
        studio: studio.clone(),
        lock,
    };
    switch(&Home::locate()?, &act, studio.as_deref(), Mode::Safe)
}

pub fn edit(args: EditArgs) -> Result<ExitCode> {
    let home = Home::locate()?;
    let allow = Allowances::try_from(args.allow).map_err(Problem::new)?;
    let doing = match allow.is_empty() {
        true => "Switching to Edit mode".to_owned(),
        false => format!(
            "Switching to Edit mode and allowing {}",
            Vec::from(allow).join(", ")
        ),
    };
    require_person(&Config::load(&home)?, &doing)?;
    let act = Action::Edit {
        studio: args.studio.clone(),
        duration: args.duration,
        unlock: args.unlock,
        allow,
        away: args.away,
    };
    switch(&home, &act, args.studio.as_deref(), Mode::Edit)
}

/// Says what was done, and where the mode is not what the person may now think.
fn switch(home: &Home, act: &Action, studio: Option<&str>, mode: Mode) -> Result<ExitCode> {
    super::approvals::report(&actions::perform(home, Via::Terminal, act)?)?;
    let warn = |warning: String| eprintln!("warning: {}", text::escape(&warning));
    let Some(selector) = studio else {
        let modes = Modes::in_force(home);
        let own = modes
            .studios()
            .filter(|(_, setting)| setting.mode != mode)
            .map(|(name, _)| name);
        let kept: Vec<_> = own
            .chain(modes.locks().iter().map(String::as_str))
            .collect();
        if mode == Mode::Edit && !kept.is_empty() {
            warn(format!(
                "these stay in Safe mode until you name them with --studio: {}.",
                kept.join(", ")
            ));
        }
        let apart = modes.studios().filter(|(_, own)| own.mode == Mode::Edit);
        let apart = Vec::from_iter(apart.map(|(name, _)| name));
        if remarks::terms(modes.general()).next().is_some() && !apart.is_empty() {
            warn(format!(
                "--allow and --away do not apply to these places, which have their own Edit mode: {}. Run this again with --studio NAME for each.",
                apart.join(", ")
            ));
        }
        return Ok(ExitCode::SUCCESS);
    };
    let bridges = super::status::running(home)?
        .map(|running| running.bridges)
        .unwrap_or_default();
    let open: Vec<_> = bridges.iter().flat_map(|bridge| &bridge.studios).collect();
    let named: Vec<_> = open
        .iter()
        .filter(|studio| studio.selector().is(selector))
        .collect();
    // A name is matched when a call arrives, so a slip of the finger would otherwise go unseen.
    if named.is_empty() && !open.is_empty() {
        let names: Vec<_> = open.iter().map(|studio| studio.name.as_str()).collect();
        warn(format!(
            "no open Studio has that name. Open now: {}.",
            names.join(", ")
        ));
    }
    for studio in named.iter().filter(|studio| studio.mode != mode) {
        warn(format!(
            "{} stays in Safe mode, because you set that for it by another name or id. See `placeguard status`.",
            studio.name
        ));
    }
    Ok(ExitCode::SUCCESS)
}
