//! Taking records back. An undo is a write like any other: gated, recorded first, and read back.

mod apply;
mod asker;
mod blockers;
mod choice;
mod cut;
mod cutter;
mod dangling;
mod earlier;
mod folded;
pub mod merge;
mod merges;
mod pieces;
mod place;
mod plan;
mod range;
pub mod redone;
mod references;
mod report;
mod request;
mod round_trips;
mod seats;
mod select;
mod service;
mod step;

pub use asker::Asker;
pub use choice::{Choice, End};
pub use range::are_of_one_place;
pub use report::{Conflict, LaterRecord, Report, Status, left_behind, plain, records};
pub use request::Request;
pub use select::Selection;
pub use service::{OutsideUndo, Undo};
