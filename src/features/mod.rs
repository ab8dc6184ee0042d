//! What placeguard does, a folder each. None of it can write but through the kernel.

pub mod admin;
pub mod assets;
pub mod bridge;
pub mod calls;
pub mod cloud;
pub mod doctor;
pub mod events;
pub mod health;
pub mod history;
pub mod jobs;
pub mod look;
pub mod luau;
pub mod observe;
pub mod panel;
pub mod playtest;
pub mod protect;
mod recorded;
pub mod redo;
pub mod review;
pub mod skills;
pub mod sync;
pub mod tasks;
pub mod undo;
