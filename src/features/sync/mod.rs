//! Mirrors a folder of scripts into a place, or a place into a folder. `docs/sync.md` describes it.

mod base;
pub mod digest;
mod folder;
mod git;
mod mirror;
pub mod names;
mod place;
mod pull;
mod push;
mod watch;

pub use folder::Folder;
pub use mirror::{Mirror, Options, Report};
pub use place::Place;
