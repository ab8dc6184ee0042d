//! The front ends: how clients and commands reach the controller.

mod asking;
pub mod client;
pub mod daemon;
pub mod dashboard;
mod era;
pub mod extension;
pub mod health;
pub mod http;
mod instructions;
mod loopback;
mod mode_news;
mod notices;
pub mod once;
mod one_time;
mod oversize;
pub mod protect;
mod questions;
mod request;
pub mod scene;
mod session;
pub mod socket;
pub mod stdio;
pub mod studios;
