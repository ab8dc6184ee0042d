//! Putting placeguard into MCP clients' configs, taking it out again, and checking the result.

mod binary;
mod change;
pub mod chrrxs;
pub mod clients;
mod config_file;
mod deny;
pub mod doctor;
mod document;
mod entry;
mod gap;
mod gaps;
mod hook;
mod installation;
mod list;
mod locations;
mod machine;
mod plugins;
mod preview;
pub mod program;
mod receipt;
mod script_sync;
pub mod search_path;
mod unwrap;
mod wrap;

pub use change::{Action, Change, Plan};
pub use gap::Gap;
pub use gaps::{find_gaps, not_covered};
pub use machine::{Machine, System};
pub use unwrap::plan_removal;
pub use wrap::{Wishes, plan_setup};
