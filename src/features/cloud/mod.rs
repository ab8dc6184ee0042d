//! Open Cloud. An entry's write is planned from a read, recorded, sent and read back; any other call
//! is served plainly.

mod client;
mod pending;
mod plan;
mod request;
mod reversal;
mod serve;
mod service;
mod tool;
mod undo;
mod write;

pub use service::Cloud;
pub use tool::CloudTool;
