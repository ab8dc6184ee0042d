//! Noticing that a Studio has crashed or hangs. `docs/reference/studios.md` says by what evidence.

mod failure;
mod known;
mod monitor;
mod process_map;
mod roster;
mod state;

pub use failure::explain;
pub use known::{Health, Sighting};
pub use monitor::Monitor;
pub use state::{AFTERWARDS, State};
