//! The processes that placeguard starts for itself.

use std::path::PathBuf;
use std::process::ExitCode;

use super::stdout;
use crate::desktop;
use crate::front::{daemon, socket};
use crate::home::Home;
use crate::os;
use crate::problem::{Context, Result};

#[derive(Debug, clap::Args)]
pub struct ControllerArgs {
    home: Option<PathBuf>,
}

/// What a main thread has elsewhere. On Windows it has 1 or 2 MB, which a write can outgrow.
const USUAL_STACK: usize = 8 << 20;

pub fn controller(args: ControllerArgs) -> Result<ExitCode> {
    let home = args
        .home
        .map_or_else(Home::locate, |root| Home::at(&root))?;
    let run = || super::block_on(daemon::run(&home));
    let ending = match cfg!(windows) {
        true => os::with_stack(USUAL_STACK, run).context("The controller stopped")?,
        false => run(),
    };
    socket::report(&home, &ending);
    ending.map(|()| ExitCode::SUCCESS)
}

pub fn window() -> Result<ExitCode> {
    stdout::print(&stdout::json_line(&desktop::serve()?)?)?;
    Ok(ExitCode::SUCCESS)
}

#[cfg(windows)]
pub fn keeper() -> Result<ExitCode> {
    os::keep().context("The keeper was given no bridge")?;
    Ok(ExitCode::SUCCESS)
}
