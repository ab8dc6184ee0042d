//! Calls to services beyond this machine, and the keys that they take.

mod address;
mod https;
mod key;

pub use address::{Address, is_loopback};
pub use https::{Failure, Limits, get, send};
pub use key::{Key, Keys, Service};
pub use ureq::http;
