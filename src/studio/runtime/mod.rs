//! Drives the Luau runtime in `plugin/runtime`: it reads state, guards code and restores state.

mod bundle;
mod carrier;
mod compact;
mod driver;
mod exchange;
mod exports;
mod imports;
mod members;
mod nearby;
mod payloads;
mod protocol;
mod replies;
mod shrink;
mod unwire;
pub mod wire;

pub use carrier::{Carrier, Dialect, Fault, Paths, Results};
pub use compact::compact;
pub use exchange::Runtime;
pub use members::needs_turn;
pub use nearby::{Nearby, Shape, Solid, Wanted};
pub use payloads::*;
pub use protocol::{Authority, Mutation, Query};
pub use replies::*;
