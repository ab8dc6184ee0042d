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
mod help;
mod hook;
mod html;
mod log;
mod mcp;
mod mode;
mod overview;
pub mod person;
mod policy;
mod progress;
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

use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser, Subcommand};

use self::executor::{block_on, runtime};
use self::stdout::say;
use crate::problem::Result;
use crate::text;

/// A read-only mode, a history and an undo for AI agents in Roblox Studio
#[derive(Debug, Parser)]
#[command(name = "placeguard", version)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Debug, Subcommand)]
enum Command {
    /// Be the MCP server that an AI client starts
    Mcp(mcp::Args),
    /// Be an MCP server over HTTP, on this computer only
    Serve(serve::Args),
    /// Let a chat website work in Studio (experimental)
    Extension(extension::Args),
    /// Watch a short example, which needs no Studio
    Demo,
    /// Let agents look at your place, but not change it
    Safe(mode::SafeArgs),
    /// Let agents change your place
    Edit(mode::EditArgs),
    /// Show the mode, what is connected, and any problems
    Status(status::Args),
    /// Review, undo and approve in your browser
    Dashboard(dashboard::Args),
    /// Show what agents have changed
    Diff(diff::Args),
    /// List agents' tasks, or the history of one instance
    Log(log::Args),
    /// Show a script or an instance as it was earlier
    Show(show::Args),
    /// List every call that agents have made
    Audit(Box<audit::Args>),
    /// Name this point, so that you can come back to it
    Checkpoint(checkpoint::Args),
    /// Take changes back
    Undo(undo::Args),
    /// Get back the agents' changes that a crash of Studio lost
    Redo(redo::Args),
    /// List the requests that wait for your answer
    Approvals(approvals::ListArgs),
    /// Allow a request
    Approve(approvals::ApproveArgs),
    /// Refuse a request, or end an approval early
    Deny(approvals::DenyArgs),
    /// List the suspicious models that were kept out of your place
    Held(held::ListArgs),
    /// Put one of those models into your place after all
    Release(held::ReleaseArgs),
    /// Throw one of those models away
    Discard(held::DiscardArgs),
    /// Keep agents from changing a script, a model or a folder
    Protect(protect::Args),
    /// Check and explain the rules for what agents may do
    Policy(policy::Args),
    /// Look for backdoors in a model or place file
    Scan(scan::Args),
    /// Manage skills, which are saved Luau programs
    Skills(skills::Args),
    /// Call one tool yourself, as an agent would
    Call(call::Args),
    /// Copy scripts between files and your place
    Sync(sync::Args),
    /// Open a place file in a second Studio
    Twin(studios::twin::Args),
    /// Reopen your place when Studio has frozen or crashed
    Restart(studios::restart::Args),
    /// Connect placeguard to your AI clients, or remove it
    Setup(setup::Args),
    /// Check that it all works, and say how to fix what does not
    Doctor(doctor::Args),
    /// Start a new task; your AI client runs this at each prompt
    Hook(hook::Args),
    /// Print a script that adds Tab completion to your shell
    Completions(completions::Args),
    /// Run a place in placeguard's imitation of Studio, for tests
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
            Self::Completions(args) => completions::run(&args, &command()),
            Self::Headless(args) => headless::run(args),
            Self::Controller(args) => background::controller(args),
            Self::Window => background::window(),
            #[cfg(windows)]
            Self::Keeper => background::keeper(),
        }
    }
}

/// The whole command line, with its help.
pub fn command() -> clap::Command {
    help::add_to(Cli::command())
}

fn parse(typed: &[String]) -> Result<Cli, clap::Error> {
    // The groups and examples are loaded only when there is help or an error to show.
    let matches = Cli::command().try_get_matches().or_else(|_| {
        let parsed = command().try_get_matches();
        parsed.map_err(|error| help::advise(error, &command(), typed))
    })?;
    if wants_json(&matches) {
        progress::turn_off();
    }
    Cli::from_arg_matches(&matches)
}

fn wants_json(matches: &ArgMatches) -> bool {
    let inner = matches.subcommand();
    matches!(matches.try_get_one("json"), Ok(Some(true)))
        || inner.is_some_and(|(_, inner)| wants_json(inner))
}

pub fn main() -> ExitCode {
    let typed = std::env::args_os().skip(1);
    let typed = Vec::from_iter(typed.map(|word| word.to_string_lossy().into_owned()));
    let cli = match parse(&typed) {
        Ok(cli) => cli,
        // To a client, a usage error's exit code means that the prompt is to be blocked.
        Err(error) if typed.first().is_some_and(|it| it == "hook") && error.use_stderr() => {
            let _ = error.print();
            return ExitCode::SUCCESS;
        }
        Err(error) => error.exit(),
    };
    let ended = cli.command.map_or_else(overview::run, Command::run);
    ended.unwrap_or_else(|problem| {
        eprintln!(
            "error: {}",
            text::escape_lines(&text::mask(&problem.to_string()))
        );
        ExitCode::FAILURE
    })
}
