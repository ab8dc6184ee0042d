//! The `observe` tool, and the pictures of Studio that `look` and the dashboard share.

mod screenshot;
mod tool;

pub use screenshot::{Camera, Shot, Sitting, Wish};
pub use tool::ObserveTool;
