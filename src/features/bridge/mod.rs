//! A bridge's own tools. A call goes on as it was sent, and what it changes is read before and after.

mod checks;
mod forwarded;
mod pre_state;
mod preview;
mod read;
mod recorded;
mod source;
mod watch;

pub use checks::{GeometryRules, ProtectedSubtrees};
pub use forwarded::answer;
