//! `playtest` and `input`. `docs/reference/playtests.md` describes them.

mod action;
mod failure;
mod memory;
mod patch;
mod persisted;
mod program;
mod scripts;
mod session;
mod stage;
mod store;
mod test;
mod tool;

pub use persisted::keep_scripts;
pub use stage::{Dispatcher, Playtests};
pub use tool::PlaytestTool;
