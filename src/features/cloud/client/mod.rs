//! Roblox's Open Cloud, as its OpenAPI description has it. Nothing here decides or records, and a
//! write needs a lease.

mod api;
mod asset;
mod entry;
pub mod json;
mod listing;
mod operation;

pub use api::{Api, Fault};
pub use asset::Asset;
pub use entry::{Entry, Step, Store, Version};
pub use listing::Paging;
pub use operation::{Operation, Progress};
