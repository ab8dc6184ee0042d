//! From a bridge's command, as a client's configuration spells it, to the program to start.

mod names;
pub mod official;
pub mod windows;

use std::path::PathBuf;

use tokio::process::Command;

use self::names::not_found;
use super::spec::BridgeSpec;
use crate::problem::{Problem, Result};

pub fn command(words: &[String], spec: &BridgeSpec) -> Result<Command> {
    let (program, arguments) = words
        .split_first()
        .ok_or_else(|| Problem::new("The bridge's command is empty."))?;
    if !spec.folder.is_dir() {
        let folder = spec.folder.display();
        return Err(
            Problem::new(format!("The bridge's working folder, {folder}, is gone."))
                .hint("Restart the MCP client that uses this bridge."),
        );
    }
    let (program, arguments) = match cfg!(windows) {
        true => windows::resolve(program, arguments, spec)?,
        false => (find(program, spec)?, arguments.to_vec()),
    };
    // For a batch file std starts cmd.exe, and escapes the arguments so that they stay text.
    let mut command = Command::new(program);
    command.args(arguments);
    Ok(command)
}

/// Looks on the client's `PATH`, which need not be the controller's.
fn find(program: &str, spec: &BridgeSpec) -> Result<PathBuf> {
    which::which_in(program, spec.variable("PATH"), &spec.folder).map_err(|_| not_found(program))
}
