//! The net change between two points, and one instance's history, from the journal alone.
//! `docs/reference/review.md` says what they show.

mod alike;
mod branches;
mod diff;
mod event;
mod history;
mod listing;
mod net;
mod outline;
mod page;
mod render;
pub mod scene;
mod sharing;
mod summary;
mod undone;
mod wording;
mod writes;

pub use diff::{Diff, of_record};
pub use event::Event;
pub use history::{History, Search, Snapshot, path, pattern};
pub use listing::{Listing, client_aliases};
pub use net::{Difference, Entry, Status};
pub use outline::{Outline, outline, script_diff};
pub use page::Remark;
pub use render::{Detail, Look, render};
pub use summary::summary;
pub use writes::Gap;
