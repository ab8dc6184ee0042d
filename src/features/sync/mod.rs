//! Mirrors a folder of scripts into a place, or a place into a folder. `docs/reference/sync.md` describes it.

mod base;
pub mod digest;
mod folder;
mod git;
mod mirror;
mod pairing;
mod place;
mod plan;
mod pull;
mod push;
mod renames;
mod report;
mod shuffles;
mod watch;

pub use folder::Folder;
pub use mirror::{Mirror, Options};
pub use place::Place;
pub use report::{Event, Line, Report};
