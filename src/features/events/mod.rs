//! The `events` tool, and the events that tell of a person's acts.

mod news;
mod tool;

pub use news::{announce, keep_mode_news};
pub use tool::{EventsTool, Subscription};
