//! The `look` tool: a model answers a question about a picture of Studio. `docs/reference/look.md` describes it.

mod api;
mod cli;
mod glance;
mod message;
mod model;
mod tool;
mod viewer;
mod watch;

pub use glance::Glance;
pub use tool::LookTool;
