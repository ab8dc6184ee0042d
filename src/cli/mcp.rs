//! `placeguard mcp`

use std::process::ExitCode;

use super::bridge::{BridgeArgs, nothing_found};
use crate::config::Config;
use crate::front::socket::Purpose;
use crate::front::stdio;
use crate::home::Home;
use crate::problem::Result;
use crate::studio::plugin::Install;
use crate::studio::{BridgeSpec, Launch, working_copy};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The name that your rules use for this client
    #[arg(long = "as", value_name = "NAME", value_parser = super::policy::entry)]
    entry: Option<String>,

    #[command(flatten)]
    bridge: BridgeArgs,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let (home, config, bridge) = prepare(args.bridge)?;
    if bridge.launch == Launch::Plugin && matches!(Install::load(&home), Ok(None)) {
        eprintln!("warning: {}", nothing_found());
    }
    let purpose = Purpose::Mcp {
        bridge,
        await_studio: false,
        entry: args.entry,
    };
    let limit = config.limits.message_bytes;
    stdio::run(super::runtime()?, &home, &purpose, limit)?;
    Ok(ExitCode::SUCCESS)
}

/// What a front checks before it takes a client.
pub(super) fn prepare(bridge: BridgeArgs) -> Result<(Home, Config, BridgeSpec)> {
    let home = Home::locate()?;
    let config = Config::load(&home)?;
    super::policy::in_force(&home, &config)?;
    let bridge = bridge.or_configured(&config)?;
    if let Launch::Place { file, save_to } = &bridge.launch {
        let copy = working_copy::path(&home, file, save_to.as_deref())?;
        eprintln!("placeguard: edits are saved to {}", copy.display());
    }
    Ok((home, config, bridge))
}
