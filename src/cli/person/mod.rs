//! Acts that are a person's. An agent that reads "run `placeguard edit`" will try it from its own
//! shell, and that shell may well have a terminal.

mod origin;
mod presence;
mod prompt;
pub mod restore;

pub use origin::was_double_clicked;
pub use presence::Presence;
pub use prompt::{confirm, prompt};

use crate::config::Config;
use crate::problem::Result;

/// For an act of which the command line says all. `act` reads like "Switching to Edit mode".
pub fn require_person(config: &Config, act: &str) -> Result<()> {
    Presence::here(config).require(act, "")
}
