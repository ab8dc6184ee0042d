//! A gate between AI agents and Roblox Studio.
//!
//! `docs/internals/architecture.md` says what may import what. The library serves the binary and its tests;
//! it is no stable API.

pub mod cli;
pub mod config;
pub mod controller;
pub mod desktop;
pub mod events;
pub mod features;
pub mod front;
pub mod headless;
pub mod home;
pub mod journal;
pub mod kernel;
pub mod luau;
pub mod model;
mod os;
pub mod outside;
pub mod policy;
pub mod problem;
pub mod project;
pub mod rpc;
pub mod scan;
pub mod setup;
pub mod studio;
pub mod text;
pub mod toml_file;
