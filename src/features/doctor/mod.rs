//! `placeguard doctor --studio`.

mod effects;
mod self_test;

pub use self_test::{Check, Doctor, Report, Request};
