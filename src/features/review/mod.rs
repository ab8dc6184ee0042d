//! The net change between two points, and one instance's history, from the journal alone.
//! `docs/review.md` says what they show.

mod diff;
mod history;
mod net;
mod render;
mod wording;
mod writes;

pub use diff::{Diff, of_record};
pub use history::{Event, History, Search, Snapshot};
pub use net::{Difference, Entry, Status};
pub use render::{Detail, Look, render};
pub use writes::Gap;
