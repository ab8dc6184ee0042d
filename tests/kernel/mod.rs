//! The one path of a write: what stops a write that waits or runs, and what follows one that ends late.

mod bursts;
mod commands;
mod generators;
mod late;
mod running;
mod staged;
mod table;
mod trials;
mod tries;
