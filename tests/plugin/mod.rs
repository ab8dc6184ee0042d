//! The shipped plugin file, unmodified, in the headless Studio and over a real socket.

mod beside;
mod calls;
mod corpora;
mod doctor;
mod faults;
mod handshake;
mod panel;
mod playtest;
pub mod rig;
mod rules;
mod setup;
pub mod tap;
