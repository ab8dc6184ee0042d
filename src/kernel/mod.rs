//! The only path of a write. [`Kernel::write`] queues, reads the mode, asks, records, checks again
//! and settles. `docs/internals/architecture.md` gives the order in which to read these files.

mod admission;
mod adoption;
mod approval;
mod bridge_job;
mod call;
mod caller;
mod checks;
mod effect;
mod fingerprint;
pub mod gate;
mod handle;
mod inquiry;
mod own_work;
mod pause;
mod pending;
mod pre_send;
mod question;
mod queue;
mod reach;
mod read;
pub mod receipt;
mod refusals;
mod repeat;
pub mod replies;
pub mod restore;
mod scope;
mod settle;
mod started;
mod target;
mod trial;
mod write;

pub use approval::Notifier;
pub use bridge_job::BridgeJob;
pub use call::{CallContext, Routing};
pub use caller::Caller;
pub use checks::{Check, Settled};
pub use effect::{
    Actor, Attempt, Effect, Finding, Sending, Sent, Sharing, Stop, Trial, Tried, Unsent, Written,
};
pub use handle::{Extensions, Kernel};
pub use inquiry::Inquirer;
pub use pending::{Ending, PendingWrite};
pub use pre_send::{Concern, Concerns, PreSendCheck};
pub use question::Question;
pub use queue::{Queues, Turn, queue_of};
pub use read::Reads;
pub use settle::Settler;
pub use target::WriteTarget;
