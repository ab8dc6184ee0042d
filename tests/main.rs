//! The one integration-test binary.

#![expect(
    clippy::unwrap_used,
    clippy::indexing_slicing,
    clippy::panic,
    reason = "a test that meets the unexpected should stop there"
)]

#[macro_use]
mod scenarios;

mod architecture;
mod assets;
mod cloud;
mod commands;
mod config;
mod dashboard;
mod docs;
mod events;
mod extension;
mod guard;
mod headless;
mod journal;
mod kernel;
mod launch;
mod look;
mod model;
mod outside;
mod parts;
#[cfg(target_os = "linux")]
mod person;
mod playtests;
mod plugin;
mod policy;
mod protocol;
mod redo;
mod review;
mod setup;
mod skills;
#[cfg(unix)]
mod studios;
mod support;
mod sync;
mod tasks;
mod text;
mod tools;
mod trust;
mod unattended;
