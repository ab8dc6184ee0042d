//! The small MCP server that `--stdio` puts on a headless Studio.

use std::io::Write;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::data_models::EDIT;
use crate::model::VERSION;

const LATEST_PROTOCOL: &str = "2025-11-25";

/// What only the Studio can answer, with [`reply_to_tool`].
pub enum Call {
    Evaluate { data_model: String, code: String },
    Dump,
    Save(PathBuf),
}

/// Gives a tool's call with its id. Any other message is answered here.
pub fn receive(line: &[u8]) -> Option<(Value, Call)> {
    if line.trim_ascii().is_empty() {
        return None;
    }
    let Ok(message) = serde_json::from_slice::<Value>(line) else {
        refuse(&Value::Null, -32700, "Parse error");
        return None;
    };
    let id = message.get("id")?;
    match text(&message, "/method")? {
        "initialize" => reply(id, greeting(&message)),
        "ping" => reply(id, json!({})),
        "tools/list" => reply(id, json!({"tools": tools()})),
        "tools/call" => match call(&message) {
            Some(call) => return Some((id.clone(), call)),
            None => refuse(id, -32602, "Unknown tool, or an argument is missing"),
        },
        _ => refuse(id, -32601, "Method not found"),
    }
    None
}

fn text<'a>(message: &'a Value, pointer: &str) -> Option<&'a str> {
    message.pointer(pointer)?.as_str()
}

fn greeting(message: &Value) -> Value {
    let asked = text(message, "/params/protocolVersion");
    json!({
        "protocolVersion": asked.map_or(LATEST_PROTOCOL, |asked| asked.min(LATEST_PROTOCOL)),
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "placeguard-headless", "version": VERSION},
    })
}

fn call(message: &Value) -> Option<Call> {
    let argument = |name| text(message, &format!("/params/arguments/{name}"));
    Some(match text(message, "/params/name")? {
        "headless_evaluate" => Call::Evaluate {
            data_model: argument("dm").unwrap_or(EDIT).to_owned(),
            code: argument("code")?.to_owned(),
        },
        "headless_dump" => Call::Dump,
        "headless_save" => Call::Save(argument("path")?.into()),
        _ => return None,
    })
}

/// A client that has gone also closes stdin, and that ends the loop.
fn send(message: &Value) {
    let mut stdout = std::io::stdout().lock();
    stdout
        .write_all(format!("{message}\n").as_bytes())
        .and_then(|()| stdout.flush())
        .ok();
}

fn reply(id: &Value, result: Value) {
    send(&json!({"jsonrpc": "2.0", "id": id, "result": result}));
}

fn refuse(id: &Value, code: i32, message: &str) {
    send(&json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}}));
}

pub fn reply_to_tool(id: &Value, content: Value) {
    let failed = content.get("ok") == Some(&json!(false));
    let text = json!({"type": "text", "text": content.to_string()});
    reply(
        id,
        json!({"content": [text], "structuredContent": content, "isError": failed}),
    );
}

fn tools() -> Value {
    let tool = |name: &str, description: &str, arguments: &[&str], optional: &[&str]| {
        let properties: serde_json::Map<_, _> = arguments
            .iter()
            .chain(optional)
            .map(|name| ((*name).to_owned(), json!({"type": "string"})))
            .collect();
        let schema = json!({"type": "object", "properties": properties, "required": arguments});
        json!({"name": name, "description": description, "inputSchema": schema})
    };
    json!([
        tool(
            "headless_evaluate",
            "Runs Luau as the command bar does. `dm` is edit, server or client-N.",
            &["code"],
            &["dm"]
        ),
        tool("headless_dump", "Gives the whole place as text.", &[], &[]),
        tool(
            "headless_save",
            "Saves the place to a file.",
            &["path"],
            &[]
        ),
    ])
}
