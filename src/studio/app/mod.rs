//! Studio as a program on this machine: its processes, and the place files that they hold.

mod census;
mod contact;
mod lock;
mod process;
mod program;
mod vacancy;

pub use census::Census;
pub use contact::{Contact, Ends, Pulse};
pub use process::{Process, Vitals};
pub use program::{Opening, Program, Started};
