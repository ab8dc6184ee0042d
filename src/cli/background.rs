//! The processes that placeguard starts for itself.

use std::path::PathBuf;
use std::process::ExitCode;

use super::stdout;
use crate::desktop;
use crate::front::{daemon, socket};
use crate::home::Home;
use crate::problem::{Context, Result};

#[derive(Debug, clap::Args)]
pub struct ControllerArgs {
    home: Option<PathBuf>,
}

pub fn controller(args: ControllerArgs) -> Result<ExitCode> {
    let home = args
        .home
        .map_or_else(Home::locate, |root| Home::at(&root))?;
    let ending = with_usual_stack(|| super::block_on(daemon::run(&home)));
    socket::report(&home, &ending);
    ending.map(|()| ExitCode::SUCCESS)
}

/// A main thread has 8 MB of stack elsewhere. On Windows it has one or two, which a write can outgrow.
fn with_usual_stack(work: impl FnOnce() -> Result<()> + Send) -> Result<()> {
    if !cfg!(windows) {
        return work();
    }
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(8 << 20);
        let running = thread.spawn_scoped(scope, work);
        let ended = running.context("Cannot start the controller")?.join();
        ended.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

pub fn window() -> Result<ExitCode> {
    stdout::print(&stdout::json_line(&desktop::serve()?)?)?;
    Ok(ExitCode::SUCCESS)
}

#[cfg(windows)]
pub fn keeper() -> Result<ExitCode> {
    crate::os::keep().context("The keeper was given no bridge")?;
    Ok(ExitCode::SUCCESS)
}
