//! One tool call, from a command or from the dashboard, as a client like any other.

use serde_json::{Value, json};

use super::client::flush_journal;
use super::socket::Channel;
use crate::config::Config;
use crate::home::Home;
use crate::model::{Arguments, SHELL_ENTRY};
use crate::problem::{Problem, Result};
use crate::rpc::{Answer, ToolResult, text_at};
use crate::studio::{BridgeSpec, Launch};

/// Where our `skills` is not offered, the call would be taken for an unknown tool of the bridge.
pub fn require_skills(config: &Config, bridge: &BridgeSpec) -> Result<()> {
    match bridge.launch {
        Launch::Command(_) if !config.native_tools => Err(Problem::new(
            "Skills are turned off, because placeguard's own tools are off for this bridge.",
        )
        .hint("Set `native_tools = true` in config.toml, and restart your MCP clients.")),
        _ => Ok(()),
    }
}

/// `client` is the name that it is recorded under.
pub async fn call(
    home: &Home,
    bridge: BridgeSpec,
    client: &str,
    tool: &str,
    arguments: Arguments,
) -> Result<Answer> {
    let is_skills = tool == "skills" && arguments.get("action").is_some_and(|it| it != "run");
    let await_studio = tool != "history" && !is_skills;
    let mut channel = Channel::for_mcp(home, bridge, SHELL_ENTRY, await_studio).await?;
    let params = json!({ "name": tool, "arguments": arguments });
    let answer = channel.request(1, client, "tools/call", params).await?;
    flush_journal(home).await;
    Ok(answer)
}

/// The request that a call waits on, if `said` is the gate's "Pending".
pub fn pending_request(said: &str) -> Option<i64> {
    // An agent's text is in the reason, which comes before the command.
    let (_, rest) = said
        .strip_prefix("Pending: ")?
        .rsplit_once("`placeguard approve ")?;
    rest.split(|c: char| !c.is_ascii_digit())
        .next()?
        .parse()
        .ok()
}

/// A result as a person reads it.
pub fn plain(result: &ToolResult) -> String {
    let blocks = result.content.iter().map(|block| {
        let block: Value = serde_json::from_str(block.get()).unwrap_or_default();
        let kind = text_at(&block, "type").unwrap_or("unknown");
        text_at(&block, "text").map_or_else(
            || format!("({kind} content: use --json to get it)"),
            str::to_owned,
        )
    });
    let structured = result
        .structured
        .iter()
        .filter(|_| result.content.is_empty())
        .map(Value::to_string);
    blocks.chain(structured).collect::<Vec<_>>().join("\n")
}
