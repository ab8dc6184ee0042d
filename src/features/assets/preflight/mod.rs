//! The last look at a place's scripts before a playtest.

mod check;
mod history;
mod mentions;

pub use check::PlaytestPreflight;
