//! Protecting a path without opening `rules.toml`. See `docs/reference/protect.md`.

mod change;
mod listing;
mod rewrite;

pub use change::{Authority, Change, perform};
pub use listing::{Protection, list};
