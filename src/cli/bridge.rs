//! The arguments with which a command names its bridge.

use std::path::PathBuf;

use crate::config::Config;
use crate::home::Home;
use crate::problem::{Context, Problem, Result};
use crate::studio::launcher::official;
use crate::studio::plugin::Install;
use crate::studio::{BridgeSpec, Launch};

#[derive(Debug, clap::Args)]
pub struct BridgeArgs {
    /// Work on a copy of this place file, with no Studio
    #[arg(long, value_name = "FILE", conflicts_with = "command")]
    place: Option<PathBuf>,

    /// Keep that copy in this file, and go on from it next time
    #[arg(long, value_name = "FILE", requires = "place")]
    save_to: Option<PathBuf>,

    /// Reach Studio through placeguard's own plugin alone
    #[arg(long, conflicts_with_all = ["place", "command"])]
    no_bridge: bool,

    /// The command that starts the bridge, which is the MCP server for Studio
    #[arg(last = true, value_name = "CMD")]
    command: Vec<String>,
}

impl BridgeArgs {
    /// The bridge that the arguments name, if they name one.
    pub fn named(self) -> Result<Option<BridgeSpec>> {
        let launch = match self.place {
            Some(file) => {
                let doing = format!("Cannot open {}", file.display());
                std::fs::File::open(&file).context(&doing)?;
                Launch::Place {
                    file: std::path::absolute(file).context(&doing)?,
                    save_to: self
                        .save_to
                        .map(std::path::absolute)
                        .transpose()
                        .context(&doing)?,
                }
            }
            None if self.no_bridge => return BridgeSpec::plugin().map(Some),
            None if self.command.is_empty() => return Ok(None),
            None => Launch::Command(self.command),
        };
        BridgeSpec::here(launch).map(Some)
    }

    /// The bridge that the arguments name, or else the one used last, or else as [`configured`].
    pub fn or_last_used(self, home: &Home, config: &Config) -> Result<BridgeSpec> {
        match self.named()? {
            Some(named) => Ok(named),
            None => {
                BridgeSpec::last_used(home).or_else(|none| configured(config).map_err(|_| none))
            }
        }
    }

    /// The bridge that the arguments name, or else the configured one, or else our plugin alone.
    pub fn or_configured(self, config: &Config) -> Result<BridgeSpec> {
        match self.named()? {
            Some(named) => Ok(named),
            None => found(config)?.map_or_else(BridgeSpec::plugin, Ok),
        }
    }
}

/// As [`found`], or else our plugin if it is installed.
pub fn configured(config: &Config) -> Result<BridgeSpec> {
    match (found(config)?, Install::load(&Home::locate()?)?) {
        (Some(bridge), _) => Ok(bridge),
        (None, Some(_)) => BridgeSpec::plugin(),
        (None, None) => Err(nothing_found()),
    }
}

pub fn nothing_found() -> Problem {
    Problem::new("No bridge is in use, and placeguard's plugin is not installed.").hint(
        "To give placeguard a way to reach Studio, run `placeguard setup --plugin` or `placeguard setup --chrrxs`. You can also give a bridge's command after `--`, set `bridge` in config.toml, or use --place FILE.",
    )
}

/// The bridge in `config.toml`, or else the one that comes with Studio.
fn found(config: &Config) -> Result<Option<BridgeSpec>> {
    let spec = BridgeSpec::here(Launch::Command(Vec::new()))?;
    let command = config.bridge.clone().or_else(|| official::detect(&spec));
    Ok(command.map(|command| BridgeSpec {
        launch: Launch::Command(command),
        ..spec
    }))
}
