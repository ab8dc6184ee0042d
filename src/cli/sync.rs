//! `placeguard sync`

use std::io::IsTerminal;
use std::path::PathBuf;
use std::process::ExitCode;

use super::bridge::BridgeArgs;
use super::person::confirm;
use super::progress::Progress;
use super::stdout::{json_line, print};
use crate::config::{Config, SyncProfile};
use crate::features::sync::{Folder, Line, Mirror, Options, Place, Report};
use crate::home::Home;
use crate::problem::{Problem, Result};
use crate::text;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A Rojo project or its folder, or a folder that holds a folder for each service
    #[arg(required_unless_present = "profile", conflicts_with = "profile")]
    dir: Option<PathBuf>,

    /// Take the folders from `[sync.NAME]` in config.toml
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,

    /// Copy the place into files, instead of files into the place
    #[arg(long)]
    pull: bool,

    /// Copy once, instead of watching for changes
    #[arg(long)]
    once: bool,

    /// Do not update the scripts of a running playtest
    #[arg(long, conflicts_with = "pull")]
    no_hotpatch: bool,

    /// Make a git commit of the files that were pulled
    #[arg(long, requires = "pull")]
    commit: bool,

    /// In a conflict, copy anyway; the text that is replaced is backed up
    #[arg(long, requires = "once")]
    overwrite: bool,

    /// Do not ask before removing many scripts whose files are gone
    #[arg(long, requires = "once", conflicts_with = "pull")]
    yes: bool,

    /// Print a JSON object for each line
    #[arg(long)]
    json: bool,

    /// A Studio's id, when several are open
    #[arg(long, value_name = "ID")]
    studio: Option<String>,

    #[command(flatten)]
    bridge: BridgeArgs,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let home = Home::locate()?;
    let config = Config::load(&home)?;
    super::policy::in_force(&home, &config)?;
    let profile = match args.dir {
        Some(folder) => SyncProfile {
            folder: Some(folder),
            ..SyncProfile::default()
        },
        None => profile(&config, &args.profile.unwrap_or_default())?,
    };
    let root = profile.folder.or_else(|| config.workspace.clone());
    let root = root.ok_or_else(|| {
        Problem::new("This profile does not say where your files are.")
            .hint("Add `folder` to the profile in config.toml, or set `workspace` there.")
    })?;
    let folder = Folder::new(&root, &profile.watch)?;
    let bridge = args.bridge.or_last_used(&home, &config)?;
    let options = Options {
        pull: args.pull,
        hotpatch: !args.no_hotpatch,
        commit: args.commit,
        overwrite: args.overwrite,
        yes: args.yes,
    };
    super::block_on(async {
        let place = Place::new(&home, bridge, args.studio);
        let mut mirror = Mirror::start(&home, folder, place, options)?;
        match args.once {
            true => once(&mut mirror, args.json).await,
            false => mirror
                .watch(|line| say(line, args.json), ask)
                .await
                .map(|()| ExitCode::SUCCESS),
        }
    })
}

fn profile(config: &Config, name: &str) -> Result<SyncProfile> {
    config.sync.get(name).cloned().ok_or_else(|| {
        let known = Vec::from_iter(config.sync.keys().map(String::as_str)).join(", ");
        let problem = Problem::new(format!("config.toml has no [sync.{name}]."));
        match known.is_empty() {
            true => problem,
            false => problem.hint(format!("Its profiles are: {known}.")),
        }
    })
}

async fn once(mirror: &mut Mirror, json: bool) -> Result<ExitCode> {
    loop {
        let mut report = Report::default();
        let progress = Progress::spinner("Syncing");
        let ended = mirror.pass(&mut report).await;
        drop(progress);
        let lines = report.lines();
        lines.iter().try_for_each(|line| say(line, json))?;
        ended?;
        if lines.is_empty() && !json {
            super::say("Nothing to copy.")?;
        }
        if report.held.is_empty() || !ask(report.held.len())? {
            let has_trouble = lines.iter().any(|line| line.event.is_trouble());
            return Ok(ExitCode::from(u8::from(has_trouble)));
        }
        mirror.removable.extend(report.held);
    }
}

fn ask(count: usize) -> Result<bool> {
    let question = format!("Remove these {count} scripts from the place?");
    Ok(std::io::stdin().is_terminal() && confirm(&question, false)?)
}

fn say(line: &Line, json: bool) -> Result<()> {
    if json {
        return print(&json_line(line)?).map(drop);
    }
    // Names come from the place, and may not begin a line of their own.
    super::say(&text::escape_lines(&text::mask(&line.to_string())).replace('\n', "\n  "))
}
