//! The command line. One file holds one command.

mod approvals;
pub mod audit;
mod background;
mod bridge;
mod call;
mod checkpoint;
mod completions;
mod dashboard;
mod demo;
mod diff;
mod doctor;
mod executor;
mod extension;
mod headless;
mod held;
mod hook;
mod html;
mod log;
mod mcp;
mod mode;
pub mod person;
mod policy;
mod protect;
mod redo;
mod review;
mod scan;
mod serve;
mod setup;
mod show;
mod skills;
mod status;
pub mod stdout;
mod studios;
mod sync;
mod undo;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use self::executor::{block_on, runtime};
use self::stdout::say;
use crate::problem::Result;
use crate::text;

/// A gate between AI agents and Roblox Studio: a read-only mode, a lasting history and an undo.
#[derive(Debug, Parser)]
#[command(name = "placeguard", version)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, Subcommand)]
enum Command {
    /// Speak MCP on stdio, in front of a bridge
    Mcp(mcp::Args),
    /// Speak MCP over HTTP on this machine, in front of a bridge
    Serve(serve::Args),
    /// Let a chat website work in Studio, through the browser extension (experimental)
    Extension(extension::Args),
    /// Show the whole story on a small place, with nothing else installed
    Demo,
    /// Let agents read, and change nothing
    Safe(mode::SafeArgs),
    /// Let agents change the place
    Edit(mode::EditArgs),
    /// Show the mode, the bridges and their Studios
    Status(status::Args),
    /// Watch and steer it all in a browser
    Dashboard(dashboard::Args),
    /// Show the net change of the latest task, since a point, or between two
    Diff(diff::Args),
    /// List the tasks, or all that has happened to one instance
    Log(log::Args),
    /// Print a script, or an instance's recorded values, as of a point
    Show(show::Args),
    /// Review what agents did
    Audit(Box<audit::Args>),
    /// Name the present point in the history, to come back to it
    Checkpoint(checkpoint::Args),
    /// Take recorded writes back
    Undo(undo::Args),
    /// After a crash, apply the recorded writes that the reopened place lacks
    Redo(redo::Args),
    /// List the calls that wait for you
    Approvals(approvals::ListArgs),
    /// Let a waiting call run, once, or calls of its kind for a time
    Approve(approvals::ApproveArgs),
    /// Refuse a waiting call, or end a standing approval
    Deny(approvals::DenyArgs),
    /// List the suspicious inserts that were taken out of the place
    Held(held::ListArgs),
    /// Put a held insert back into the place
    Release(held::ReleaseArgs),
    /// Leave a held insert out for good
    Discard(held::DiscardArgs),
    /// Keep agents from changing an instance and all that is in it
    Protect(protect::Args),
    /// Check, explain and extend the rules
    Policy(policy::Args),
    /// Look for backdoors in a model or place file
    Scan(scan::Args),
    /// List, run and roll back skills, and grant them permissions
    Skills(skills::Args),
    /// Make one gated tool call
    Call(call::Args),
    /// Mirror .luau files into the place, or the place into files
    Sync(sync::Args),
    /// Open a place file in another Studio, and wait for it to connect
    Twin(studios::twin::Args),
    /// End a Studio that hangs, or take one that has crashed, and reopen its place
    Restart(studios::restart::Args),
    /// Put placeguard in front of Studio in your MCP clients, or take it out
    Setup(setup::Args),
    /// Check each link from the clients to Studio, and look for ways around the gate
    Doctor(doctor::Args),
    /// Start a task: a client's prompt hook runs this, with its JSON on stdin
    Hook(hook::Args),
    /// Print the script that completes placeguard's commands in a shell
    Completions(completions::Args),
    /// Run a place in a Studio with no window
    Headless(headless::Args),
    /// Started on demand by the other commands
    #[command(hide = true)]
    Controller(background::ControllerArgs),
    /// Asks on the desktop what another of our processes writes to its stdin
    #[command(hide = true)]
    Window,
    /// Ends a bridge whose controller was killed
    #[cfg(windows)]
    #[command(hide = true)]
    Keeper,
}

impl Command {
    fn run(self) -> Result<ExitCode> {
        match self {
            Self::Mcp(args) => mcp::run(args),
            Self::Serve(args) => serve::run(args),
            Self::Extension(args) => extension::run(args),
            Self::Demo => demo::run(),
            Self::Safe(args) => mode::safe(args),
            Self::Edit(args) => mode::edit(args),
            Self::Status(args) => status::run(args),
            Self::Dashboard(args) => dashboard::run(args),
            Self::Diff(args) => diff::run(&args),
            Self::Log(args) => log::run(&args),
            Self::Show(args) => show::run(&args),
            Self::Audit(args) => audit::run(*args),
            Self::Checkpoint(args) => checkpoint::run(&args),
            Self::Undo(args) => undo::run(args),
            Self::Redo(args) => redo::run(args),
            Self::Approvals(args) => approvals::list(args),
            Self::Approve(args) => approvals::approve(args),
            Self::Deny(args) => approvals::deny(args),
            Self::Held(args) => held::list(args),
            Self::Release(args) => held::release(args),
            Self::Discard(args) => held::discard(args),
            Self::Protect(args) => protect::run(args),
            Self::Policy(args) => policy::run(args),
            Self::Scan(args) => scan::run(args),
            Self::Skills(args) => skills::run(args),
            Self::Call(args) => call::run(args),
            Self::Sync(args) => sync::run(args),
            Self::Twin(args) => studios::twin::run(args),
            Self::Restart(args) => studios::restart::run(args),
            Self::Setup(args) => setup::run(args),
            Self::Doctor(args) => doctor::run(args),
            Self::Hook(args) => Ok(hook::run(args)),
            Self::Completions(args) => completions::run(&args, &Cli::command()),
            Self::Headless(args) => headless::run(args),
            Self::Controller(args) => background::controller(args),
            Self::Window => background::window(),
            #[cfg(windows)]
            Self::Keeper => background::keeper(),
        }
    }
}

pub fn main() -> ExitCode {
    let is_hook = std::env::args_os().nth(1).is_some_and(|it| it == "hook");
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        // To a client, a usage error's exit code means that the prompt is to be blocked.
        Err(error) if is_hook && error.use_stderr() => {
            let _ = error.print();
            return ExitCode::SUCCESS;
        }
        Err(error) => error.exit(),
    };
    cli.command.run().unwrap_or_else(|problem| {
        eprintln!(
            "error: {}",
            text::escape_lines(&text::mask(&problem.to_string()))
        );
        ExitCode::FAILURE
    })
}
