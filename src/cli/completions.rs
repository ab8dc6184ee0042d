//! `placeguard completions`

use std::process::ExitCode;

use clap_complete::Shell;

use super::stdout;
use crate::model::VERSION;
use crate::problem::Result;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Your shell
    shell: Shell,
}

pub fn run(args: &Args, whole: &clap::Command) -> Result<ExitCode> {
    // clap_complete would offer the hidden commands too.
    let shown = whole.get_subcommands().filter(|it| !it.is_hide_set());
    let mut command = clap::Command::new("placeguard")
        .version(VERSION)
        .subcommands(shown.cloned());
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "placeguard", &mut script);
    stdout::print(&String::from_utf8_lossy(&script))?;
    Ok(ExitCode::SUCCESS)
}
