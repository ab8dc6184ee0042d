//! A stand-in for Roblox's `StudioMCP`, which cannot run without Studio.
//!
//! It speaks MCP on stdio and hosts a WebSocket port, which headless Studios join by running
//! `plugin.luau`. Its quirks are those that Roblox documents and that its users have reported.

#![expect(
    clippy::unwrap_used,
    clippy::indexing_slicing,
    reason = "a test that meets the unexpected should stop there"
)]

mod catalogue;
mod hub;

use std::io::{BufRead, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use clap::{Parser, ValueEnum};
use serde_json::{Value, json};

use hub::Hub;

const PROTOCOLS: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];

/// More than a pipe holds, so that a parent that does not drain stderr hangs.
const STARTUP_NOISE_LINES: usize = 1500;

#[derive(Parser)]
pub struct Args {
    /// The loopback port to host, or to join when another double hosts it.
    #[arg(long)]
    port: u16,
    #[arg(long, value_enum, default_value = "november")]
    build: Build,
    /// Run `execute_luau` in the capability sandbox.
    #[arg(long)]
    sandbox: bool,
    /// Refuse code of more than this many bytes.
    #[arg(long)]
    code_limit: Option<usize>,
    /// What `tools/list` does until a Studio has joined.
    #[arg(long, value_enum, default_value = "stale")]
    unattached: Unattached,
    /// How long a generator takes.
    #[arg(long, default_value_t = 0.2)]
    job_seconds: f64,
    /// The longest that `wait_job_finished` waits.
    #[arg(long, default_value_t = 600.0)]
    wait_seconds: f64,
    /// How long to live on after stdin closes.
    #[arg(long, default_value_t = 0.0)]
    linger_seconds: f64,
    /// Append each message from the client to this file, a line each.
    #[arg(long)]
    log: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Build {
    July,
    November,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Unattached {
    Stale,
    Empty,
    Block,
}

fn send(mut message: Value) {
    message["jsonrpc"] = json!("2.0");
    writeln!(std::io::stdout().lock(), "{message}").ok();
}

fn main() {
    // One worker, so that calls reach Studio in the order in which they came.
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(1)
        .enable_all()
        .build()
        .unwrap();
    for line in 0..STARTUP_NOISE_LINES {
        writeln!(
            std::io::stderr(),
            "DEBUG rbx_studio_mcp: starting, step {line:>16}"
        )
        .ok();
    }
    let hub = runtime.block_on(Hub::start(Args::parse()));
    let mut initialized = false;
    for line in std::io::stdin().lock().lines().map_while(Result::ok) {
        if let Some(path) = &hub.args.log {
            let log = std::fs::File::options()
                .create(true)
                .append(true)
                .open(path);
            log.unwrap()
                .write_all(format!("{line}\n").as_bytes())
                .unwrap();
        }
        let Ok(message) = serde_json::from_str::<Value>(&line) else {
            continue;
        };
        initialized |= message["method"] == "initialize";
        if !initialized && message["method"] != "ping" {
            eprintln!(
                "Error: expect initialized request, but received: {}",
                message["method"]
            );
            std::process::exit(1);
        }
        if message["method"] == "notifications/initialized" {
            hub.announce_changes();
        } else if message.get("id").is_some() && message.get("method").is_some() {
            runtime.spawn(answer(Arc::clone(&hub), message));
        }
    }
    std::thread::sleep(Duration::from_secs_f64(hub.args.linger_seconds));
    std::process::exit(0);
}

async fn answer(hub: Arc<Hub>, request: Value) {
    let (id, params) = (&request["id"], &request["params"]);
    let result = match request["method"].as_str().unwrap_or_default() {
        "initialize" => json!({
            "protocolVersion": PROTOCOLS
                .into_iter()
                .find(|version| params["protocolVersion"] == *version)
                .unwrap_or(PROTOCOLS[0]),
            "capabilities": {"tools": {"listChanged": true}},
            "serverInfo": {"name": "RobloxStudio", "version": "1.0.0"},
        }),
        "ping" => json!({}),
        "tools/list" => {
            while hub.args.unattached == Unattached::Block && !hub.is_attached() {
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
            let is_empty = hub.args.unattached == Unattached::Empty && !hub.is_attached();
            json!({"tools": if is_empty { Vec::new() } else { catalogue::tools(&hub.args) }})
        }
        "tools/call" => {
            let tool = params["name"].as_str().unwrap_or_default();
            let reply = hub.call(tool, &params["arguments"]).await;
            let (Ok(text) | Err(text)) = &reply;
            let content = match (tool, &reply) {
                ("screen_capture", Ok(_)) => {
                    json!({"type": "image", "mimeType": "image/jpeg", "data": text})
                }
                _ => json!({"type": "text", "text": text}),
            };
            json!({"content": [content], "isError": reply.is_err()})
        }
        _ => {
            return send(
                json!({"id": id, "error": {"code": -32601, "message": "Method not found"}}),
            );
        }
    };
    send(json!({"id": id, "result": result}));
}
