//! The one process for a home. It wires the kernel, the bridges and the features together.

pub mod activity;
mod first_call;
mod fits;
pub mod nearby;
mod pipeline;
mod probe;
mod status;
mod tools;
mod wiring;

pub use fits::{Fit, fits};
pub use probe::{Probe, probe};
pub use status::{BridgeStatus, StudioStatus, status};
pub use wiring::Controller;
