//! The part of the kernel that knows no Studio: what a call is, what the mode and the rules make of
//! it, and the permit that the transports ask for.

mod address;
mod check;
mod checked;
mod limits;
mod location;
mod modes;
mod permit;
mod reload;
mod timed;
mod workspace;

pub use address::{check_local_url, check_url};
pub use check::{Gate, UNGUARDED, classify};
pub(super) use checked::Verdict;
pub use checked::{Checked, NOTHING_CHANGED, Refusal};
pub use limits::RateLimit;
pub use location::Location;
pub use modes::{Modes, Setting};
pub use permit::{Approval, Lease, ReadPermit, Revoked, WritePermit};
pub(super) use permit::{Authorization, BoundBy};
pub use timed::{LONGEST_TIMED_APPROVAL, TimedApproval};
pub use workspace::Workspace;
