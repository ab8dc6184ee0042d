//! Putting placeguard into MCP clients' configs, taking it out again, and checking the result.

mod change;
pub mod chrrxs;
pub mod clients;
mod config_file;
pub mod doctor;
mod document;
mod entry;
mod locations;
mod machine;
mod preview;
mod receipt;
mod unwrap;
mod wrap;

pub use change::{Action, Change, Plan};
pub use machine::{Machine, System};
pub use unwrap::plan_removal;
pub use wrap::plan_setup;
