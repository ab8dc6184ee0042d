//! A diff's parts among their neighbours, as `dashboard/picture.js` draws them.
//!
//! The journal has whole copies of what was added or removed. Of any other part it has only the values
//! that changed, so a [`Sketch`] asks the open place for the rest.

mod known;
mod layers;
mod sketch;
mod told;

pub use layers::Scene;
pub use sketch::{Live, Sketch};
