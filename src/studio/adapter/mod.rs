//! What differs between bridges: how to name a Studio, and how to carry Luau there and back.

mod chrrxs;
mod headless;
mod interface;
mod official;

pub use interface::{Adapter, EDIT, Evaluation, JobState, Route};

use crate::model::BridgeKind;

/// A generic server has no adapter: nothing is known of how to reach a Studio through it.
pub fn of(kind: BridgeKind) -> Option<&'static dyn Adapter> {
    match kind {
        BridgeKind::Chrrxs => Some(&chrrxs::Chrrxs),
        BridgeKind::Official => Some(&official::Official),
        BridgeKind::Native => Some(&headless::Headless),
        BridgeKind::Generic => None,
    }
}
