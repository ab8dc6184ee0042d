//! The controller's side of the panel in Studio.

mod presses;
mod view;

pub use presses::Panels;
