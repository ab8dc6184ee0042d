//! `placeguard policy`: check, explain and extend the rules.

mod accept;
mod check;
mod confirm;
mod explain;
mod shared;

use std::process::ExitCode;

pub use shared::{entry, in_force};

use crate::home::Home;
use crate::problem::Result;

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
    /// Check config.toml and the rules, and list tools that have no rule (the default)
    Check,
    /// Show what would be decided for a call, without running it
    Explain(explain::Args),
    /// Confirm rules that let agents do more, and add rules for new tools
    Accept(accept::Args),
}

pub fn run(args: Args) -> Result<ExitCode> {
    let home = Home::locate()?;
    match args.command.unwrap_or(Command::Check) {
        Command::Check => check::run(&home, args.json),
        Command::Explain(own) => explain::run(&home, &own, args.json),
        Command::Accept(own) => accept::run(&home, &own, args.json),
    }?;
    Ok(ExitCode::SUCCESS)
}
