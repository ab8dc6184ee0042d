//! What a person does to the gate: modes, approvals and denials, and how they hear of a request.

pub mod actions;
mod choices;
pub mod classify;
mod consequence;
mod desk;
mod notifier;
pub mod remarks;
pub mod requests;

pub use notifier::Notices;
