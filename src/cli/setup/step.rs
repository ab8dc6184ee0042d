//! What `placeguard setup` installs or deletes, beside its changes to the clients' configs.

use std::path::{Path, PathBuf};

use super::report::Report;
use crate::cli::executor::block_on;
use crate::cli::progress;
use crate::front::socket::{Channel, Purpose};
use crate::home::Home;
use crate::model::VERSION;
use crate::os;
use crate::problem::{Context, Result};
use crate::setup::chrrxs::{self, Chrrxs};
use crate::setup::program::Program;
use crate::studio::plugin::Install;

pub enum Step {
    Program(Program),
    Chrrxs(Chrrxs),
    /// Into this folder.
    Plugin(PathBuf),
    RemovePlugin,
    RemoveChrrxs,
    RemoveProgram(PathBuf),
}

impl Step {
    /// What it would do, a sentence each.
    pub fn preview(&self, home: &Home) -> Vec<String> {
        let sentence = match self {
            Self::Program(program) => program.missing(),
            Self::Chrrxs(chrrxs) => return chrrxs.missing(),
            Self::Plugin(folder) => Some(format!(
                "Install placeguard's plugin in {}.",
                folder.display()
            )),
            Self::RemovePlugin => (Install::load(home).ok().flatten())
                .map(|it| format!("Remove placeguard's plugin, {}.", it.file.display())),
            Self::RemoveChrrxs => Some(format!(
                "Delete {}, and give Studio back the chrrxs plugin that it had before, if any.",
                chrrxs::folder(home).display()
            )),
            Self::RemoveProgram(file) => Some(format!(
                "Delete placeguard itself, {}. A client that you set up by hand will stop working.",
                file.display()
            )),
        };
        Vec::from_iter(sentence)
    }

    pub fn needs_consent(&self) -> bool {
        match self {
            Self::Program(program) => program.replaces_one(),
            Self::Chrrxs(chrrxs) => !chrrxs.missing().is_empty(),
            _ => self.deletes_a_program(),
        }
    }

    pub fn deletes_a_program(&self) -> bool {
        matches!(self, Self::RemoveChrrxs | Self::RemoveProgram(_))
    }

    pub fn take(&self, home: &Home, report: &mut Report) -> Result<()> {
        match self {
            Self::Program(program) => return upgrade(home, program, report),
            Self::Chrrxs(chrrxs) if chrrxs.missing().is_empty() => {}
            Self::Chrrxs(chrrxs) => {
                progress::during("Installing chrrxs", || chrrxs.install())?;
                report.did(format!(
                    "Installed chrrxs {} and its plugin.",
                    chrrxs::VERSION
                ));
                report.ask_for("Restart Studio, so that it loads chrrxs's plugin.");
            }
            Self::Plugin(folder) => {
                let file = Install::create(home, folder)?.file;
                report.did(format!("Installed {}.", file.display()));
                report.tell("That file holds a secret: do not share it.");
                report.ask_for("Restart Studio, so that it loads placeguard's plugin.");
            }
            Self::RemovePlugin => {
                if let Some(file) = Install::remove(home)? {
                    report.did(format!("Removed {}.", file.display()));
                    report.tell("A Studio that is open can no longer connect.");
                }
            }
            Self::RemoveChrrxs => {
                chrrxs::remove(home)?;
                report.did("Removed placeguard's copy of chrrxs.".to_owned());
            }
            Self::RemoveProgram(file) => {
                delete(file)?;
                report.did(format!("Deleted {}.", file.display()));
            }
        }
        Ok(())
    }
}

/// Puts the binary in its place, and has it take over from an older controller.
fn upgrade(home: &Home, program: &Program, report: &mut Report) -> Result<()> {
    let replaced = program.install()?;
    if program.missing().is_some() {
        report.did(format!(
            "Installed placeguard {VERSION} as {}.",
            program.file
        ));
    }
    let restart = || block_on(restart(home, Path::new(&program.file), replaced.is_some()));
    let restarted = progress::during("Restarting placeguard", restart);
    if let Some(Err(problem)) = replaced.as_deref().map(delete) {
        problem.to_string().lines().for_each(|it| report.tell(it));
    }
    let again = "Close your MCP clients, wait a few seconds, and run `placeguard setup` again.";
    if restarted.map_err(|problem| problem.hint(again))? {
        let deed = format!("Restarted placeguard in the background, as {VERSION}.");
        report.did(format!("{deed} Open clients reconnect by themselves."));
    }
    Ok(())
}

/// Says whether there was a controller to restart.
async fn restart(home: &Home, program: &Path, is_replaced: bool) -> Result<bool> {
    match Channel::to_running(home).await {
        Some(running) if running.is_older => drop(Channel::to_controller_of(program, home).await?),
        // Another build of this release. Its clients start the next.
        Some(mut running) if is_replaced => running.ask(&Purpose::Stop).await?,
        _ => return Ok(false),
    }
    Ok(true)
}

fn delete(program: &Path) -> Result<()> {
    let deleted = os::remove_program(program);
    let deleted = deleted.context(format!("Cannot delete {}", program.display()));
    deleted.map_err(|it| it.hint("Close your MCP clients, and delete it yourself."))
}
