//! The front ends: how clients and commands reach the controller.

mod asking;
pub mod client;
pub mod daemon;
pub mod dashboard;
mod era;
pub mod extension;
pub mod health;
pub mod http;
mod loopback;
mod notices;
pub mod once;
mod one_time;
mod questions;
mod request;
mod session;
pub mod socket;
pub mod stdio;
pub mod studios;
