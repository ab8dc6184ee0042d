//! What clients know as jobs: calls of our own tools that go on after their client has a handle.
//! A bridge's call never becomes one, since its result must return as it was sent.

mod cancel;
mod running;
mod tool;

pub use cancel::Canceller;
pub use running::Jobs;
