//! JSON-RPC as MCP uses it, with results kept as the bytes that arrived.
//!
//! rmcp's typed messages drop the fields and content types that they do not model, and a proxy
//! may drop nothing. So rmcp supplies the protocol's vocabulary, and this envelope carries it.

mod edge;
mod lines;
mod message;
mod schema;
mod tool_result;

pub use lines::{Line, Lines, too_long, write_lines};
pub use message::{Answer, Message, Params, Raw, raw};
pub use rmcp::model::{ErrorCode, ErrorData};
pub use schema::{Schema, repair};
pub use tool_result::ToolResult;

use crate::model::VERSION;
use rmcp::model::ProtocolVersion;

/// The two families of MCP revisions.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Era {
    /// Opens with `initialize`.
    Legacy,
    /// Has no handshake: each request names its version and capabilities.
    Modern,
}

pub static LEGACY_VERSION: ProtocolVersion = ProtocolVersion::LATEST_WITH_INITIALIZE;
pub static MODERN_VERSION: ProtocolVersion = ProtocolVersion::V_2026_07_28;

pub const CANCELLED: &str = "notifications/cancelled";

/// From the most talkative to the gravest.
const LOG_LEVELS: [&str; 8] = [
    "debug",
    "info",
    "notice",
    "warning",
    "error",
    "critical",
    "alert",
    "emergency",
];

/// How grave a log level is, if it is one.
pub fn gravity(level: &str) -> Option<usize> {
    LOG_LEVELS.iter().position(|known| *known == level)
}

/// The `_meta` keys of the modern era.
pub mod meta {
    pub const VERSION: &str = "io.modelcontextprotocol/protocolVersion";
    pub const CLIENT_INFO: &str = "io.modelcontextprotocol/clientInfo";
    pub const CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
    pub const LOG_LEVEL: &str = "io.modelcontextprotocol/logLevel";
    pub const SERVER_INFO: &str = "io.modelcontextprotocol/serverInfo";
    pub const SUBSCRIPTION: &str = "io.modelcontextprotocol/subscriptionId";
}

/// How placeguard introduces itself, as a client and as a server.
pub fn implementation() -> serde_json::Value {
    serde_json::json!({ "name": "placeguard", "version": VERSION })
}

/// The members of a JSON object; anything else has none.
pub fn object(value: serde_json::Value) -> Params {
    match value {
        serde_json::Value::Object(members) => members,
        _ => Params::new(),
    }
}

/// A string member of a JSON object.
pub fn text_at<'a>(value: &'a serde_json::Value, key: &str) -> Option<&'a str> {
    value.get(key)?.as_str()
}
