//! A client's Luau: behind the guard, or bare once a person has approved that.

mod code_file;
mod guarded;
mod preview;
mod reading;
mod result;
mod running;
mod scripts;
mod tool;

pub use guarded::Guard;
pub use tool::RunTool;
