//! The links to Studio: bridges, and the Luau runtime that travels through them.

pub mod adapter;
pub mod app;
mod bridge;
mod callers;
mod connection;
mod exchange;
pub mod launcher;
mod link;
mod memory;
pub mod plugin;
mod process;
pub mod runtime;
pub mod screen;
mod spec;
mod vm;
pub mod working_copy;

pub use bridge::{Bridge, TOOLS_CHANGED};
pub use connection::Notice;
pub use exchange::{ANSWER_TIME, Event, Exchange, Extras};
pub use link::Link;
pub use spec::{BridgeSpec, Launch, SECRET_WORDS};
pub use vm::{Guarded, OPERATION_ID, Reply, Vm};
