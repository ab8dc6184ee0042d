//! The links to Studio: bridges, and the Luau runtime that travels through them.

pub mod adapter;
pub mod app;
mod attachment;
mod bridge;
mod bridges;
mod callers;
mod connection;
mod exchange;
pub mod launcher;
mod link;
pub mod locate;
mod memory;
pub mod places;
pub mod plugin;
mod process;
pub mod runtime;
pub mod screen;
mod spec;
mod toolbox;
mod vm;
pub mod working_copy;

pub use attachment::{Attachment, RECONNECT_TIME};
pub use bridge::{Bridge, TOOLS_CHANGED};
pub use bridges::{Bridges, LINGER};
pub use connection::Notice;
pub use exchange::{ANSWER_TIME, Event, Exchange, Extras};
pub use link::{Forward, Link};
pub use spec::{BridgeSpec, Launch, SECRET_WORDS};
pub use toolbox::{OwnTools, Tool, Toolbox};
pub use vm::{Guarded, OPERATION_ID, PLUGIN_LAG, Reply, SERVER, SelfTest, Unguarded, Vm};
