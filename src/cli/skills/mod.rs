//! `placeguard skills`

mod show;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use serde_json::json;

use super::bridge::BridgeArgs;
use super::person::Presence;
use super::say;
use super::stdout::{json_line, print};
use crate::config::Config;
use crate::features::admin::actions::Via;
use crate::features::skills::admin::{self, Action};
use crate::features::skills::{Details, Name, Skill, Store, Summary, read_source};
use crate::front::once::require_skills;
use crate::home::Home;
use crate::policy::{Permission, Permissions};
use crate::problem::{Problem, Result};
use crate::rpc::object;
use show::{advice, describe, list, show};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    /// Print JSON, one object a line
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    /// List your skills and the built-in ones (the default)
    List,
    /// Show a skill: its permissions, what it seems to need, its snapshots and its source
    Show {
        /// The skill
        name: Name,
        /// Show it as it was in this snapshot
        #[arg(long, value_name = "N")]
        snapshot: Option<u32>,
    },
    /// Check that a file declares the permissions that its code seems to need
    Check {
        /// A Luau file
        file: PathBuf,
    },
    /// Save a Luau file as a skill
    Save {
        /// A Luau file
        file: PathBuf,
        /// Its name, if not the file's
        #[arg(long)]
        name: Option<Name>,
    },
    /// Run a skill, under the same rules as an agent's code
    Run {
        /// The skill
        name: Name,
        /// Its `args`, as a JSON object
        #[arg(value_name = "JSON", conflicts_with = "args_file")]
        args: Option<String>,
        /// Read its `args` from a JSON file
        #[arg(long, value_name = "FILE")]
        args_file: Option<PathBuf>,
        /// Run it in a playtest: server, client or client:N
        #[arg(long)]
        dm: Option<String>,
        /// The Studio's id, when several are open
        #[arg(long, value_name = "ID")]
        studio: Option<String>,
        /// Report its changes, and roll them back
        #[arg(long)]
        dry_run: bool,
        #[command(flatten)]
        bridge: BridgeArgs,
    },
    /// Let a skill use the permissions that it declares
    Grant {
        /// The skill
        name: Name,
        /// Only these
        #[arg(ignore_case = true)]
        permissions: Vec<Permission>,
        /// Answer yes to every question
        #[arg(long)]
        yes: bool,
    },
    /// Take a skill's permissions away
    Revoke {
        /// The skill
        name: Name,
        /// Only these
        #[arg(ignore_case = true)]
        permissions: Vec<Permission>,
    },
    /// Take a snapshot of a skill whose file you have edited
    Snapshot {
        /// The skill
        name: Name,
    },
    /// Go back to a snapshot; doing it again reverses that
    Rollback {
        /// The skill
        name: Name,
        /// The snapshot, if not the one before the latest
        #[arg(value_name = "N")]
        snapshot: Option<u32>,
    },
    /// Delete a skill and its grants, and keep its snapshots
    Delete {
        /// The skill
        name: Name,
    },
}

pub fn run(Args { command, json }: Args) -> Result<ExitCode> {
    let home = Home::locate()?;
    let store = Store::of(&home);
    let (name, act) = match command.unwrap_or(Command::List) {
        Command::List => return list(&store, json),
        Command::Show { name, snapshot } => return show(&store, &name, snapshot, json),
        Command::Check { file } => return check(&file, json),
        Command::Run {
            name,
            args,
            args_file,
            dm,
            studio,
            dry_run,
            bridge,
        } => {
            return super::call::run_tool("skills", bridge, json, require_skills, |limit| {
                let args = super::call::json_object(args, args_file.as_deref(), limit)?;
                let dry_run = dry_run.then_some(true);
                let mut all = object(json!({
                    "action": "run", "name": name, "args": args,
                    "dm": dm, "studio": studio, "dry_run": dry_run,
                }));
                all.retain(|_, value| !value.is_null());
                Ok(all)
            });
        }
        Command::Save { file, name } => {
            let skill = load(&file)?;
            let stem = file.file_stem().unwrap_or_default().to_string_lossy();
            let name = name.map_or_else(|| stem.parse(), Ok);
            let name = name.map_err(|problem| problem.hint("Give another with --name."))?;
            (name, Action::Save(skill))
        }
        Command::Grant {
            name,
            permissions,
            yes,
        } => match ask_to_grant(&home, &name, permissions, yes, json)? {
            Some(grant) => (name, grant),
            None => return say("Nothing was granted.").map(|()| ExitCode::FAILURE),
        },
        Command::Revoke { name, permissions } => {
            let permissions = or_all(permissions, Permission::all().collect());
            (name, Action::Revoke(permissions))
        }
        Command::Snapshot { name } => (name, Action::Snapshot),
        Command::Rollback { name, snapshot } => (name, Action::Rollback(snapshot)),
        Command::Delete { name } => (name, Action::Delete),
    };
    let attended = is_attended(&home, &name, &act)?;
    let said = admin::perform(&home, Via::Terminal, attended, &name, &act)?;
    let details = store.details(&name, None)?;
    match json {
        true => drop(print(&json_line(&details)?)?),
        false => say(&[vec![said], advice(&details)].concat().join("\n"))?,
    }
    Ok(ExitCode::SUCCESS)
}

/// Only a person's change keeps the skill's grants, so a window opens only where there are some.
fn is_attended(home: &Home, name: &Name, act: &Action) -> Result<bool> {
    let Ok(presence) = Config::load(home).map(|config| Presence::here(&config)) else {
        return Ok(false);
    };
    let store = Store::of(home);
    let new_text = match act {
        Action::Grant(..) => return Ok(true),
        _ if !presence.takes_a_window() => return Ok(presence.is_proven()),
        _ if store.granted(name)?.is_empty() => return Ok(false),
        Action::Save(skill) => skill.source.clone(),
        Action::Rollback(_) => String::new(),
        Action::Snapshot | Action::Delete | Action::Revoke(_) => return Ok(false),
    };
    let act = "Changing a skill and keeping its permissions";
    presence.require(act, &new_text).map(|()| true)
}

fn or_all(named: Vec<Permission>, all: Permissions) -> Permissions {
    match named.is_empty() {
        true => all,
        false => named.into_iter().collect(),
    }
}

fn load(file: &Path) -> Result<Skill> {
    Skill::compiled(&read_source(file)?).map_err(|problem| Problem {
        cause: format!("{}, {}", file.display(), problem.cause),
        ..problem
    })
}

fn check(file: &Path, json: bool) -> Result<ExitCode> {
    let details = Details::of(Summary {
        skill: load(file)?,
        ..Summary::default()
    });
    let Summary { skill, .. } = &details.summary;
    print(&match json {
        true => json_line(&json!({
            "description": skill.description, "permissions": skill.permissions,
            "args": skill.args, "needs": details.needs, "undeclared": details.undeclared,
        }))?,
        false => describe(&details),
    })?;
    Ok(match details.undeclared.is_empty() {
        true => ExitCode::SUCCESS,
        false => ExitCode::FAILURE,
    })
}

/// The grant, if the person agrees.
fn ask_to_grant(
    home: &Home,
    name: &Name,
    named: Vec<Permission>,
    yes: bool,
    json: bool,
) -> Result<Option<Action>> {
    let (config, store) = (Config::load(home)?, Store::of(home));
    let act = "Granting a permission";
    let presence = Presence::here(&config).unless_absent(act)?;
    let skill = store.skill(name)?;
    let seen = skill.digest();
    let permissions = or_all(named, skill.permissions);
    if permissions.is_empty() {
        return Err(
            Problem::new(format!("The skill {name} does not ask for any permission."))
                .hint("You can run it without granting anything."),
        );
    }
    let mut shown = describe(&store.details(name, None)?);
    shown += &format!("\n{name}, until an agent changes it, could then:\n");
    for permission in &permissions {
        shown += &format!("  {} ({permission})\n", permission.coverage()?.lets);
    }
    match json {
        true => eprint!("{shown}"),
        false => drop(print(&shown)?),
    }
    // Where no terminal is needed, nobody may be there to ask.
    let yes = yes || !config.require_terminal;
    let agreed = presence.confirm(act, &shown, &["Grant that?"], yes)?;
    Ok(agreed.then_some(Action::Grant(permissions, seen)))
}
