//! `placeguard serve`

use std::convert::Infallible;
use std::process::ExitCode;
use std::time::Duration;

use serde_json::json;

use super::bridge::BridgeArgs;
use super::say;
use crate::front::http::{DEFAULT_PORT, Token};
use crate::front::socket::{Channel, Purpose};
use crate::home::Home;
use crate::problem::Result;
use crate::studio::BridgeSpec;
use crate::text;

/// A dead controller's port can outlast its socket by a moment.
const RETRIES: usize = 10;
const RETRY_PAUSE: Duration = Duration::from_millis(200);

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The port on 127.0.0.1; 0 picks a free one
    #[arg(long, value_name = "N", default_value_t = DEFAULT_PORT)]
    port: u16,

    /// Print the address as JSON
    #[arg(long)]
    json: bool,

    /// The name that your rules use for these clients; it gets its own token
    #[arg(long = "as", value_name = "NAME", value_parser = super::policy::entry)]
    entry: Option<String>,

    #[command(flatten)]
    bridge: BridgeArgs,
}

struct Front {
    bridge: BridgeSpec,
    entry: Option<String>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let (home, _, bridge) = super::mcp::prepare(args.bridge)?;
    let front = Front {
        bridge,
        entry: args.entry,
    };
    match super::block_on(serve(&home, &front, args.port, args.json))? {}
}

/// The controller does the serving, for as long as this stays connected to it.
async fn serve(home: &Home, front: &Front, port: u16, json: bool) -> Result<Infallible> {
    let (mut channel, port) = connect(home, front, port).await?;
    let (url, token) = (
        format!("http://127.0.0.1:{port}/mcp"),
        Token::path(home, front.entry.as_deref()),
    );
    let token = token.to_string_lossy();
    say(&match json {
        true => text::json(&json!({ "url": url, "token_file": token })),
        false => format!(
            "Serving MCP at {url}\nClients send `Authorization: Bearer TOKEN`. The token is in {}\n\
             Press Ctrl+C to stop.",
            text::escape(&token)
        ),
    })?;
    loop {
        channel.lines.next().await;
        eprintln!("placeguard: the controller stopped; starting another");
        channel = reconnect(home, front, port).await?;
    }
}

async fn connect(home: &Home, front: &Front, port: u16) -> Result<(Channel, u16)> {
    let mut channel = Channel::to_controller(home).await?;
    let (bridge, entry) = (front.bridge.clone(), front.entry.clone());
    let port = channel
        .ask(&Purpose::Serve {
            bridge,
            port,
            entry,
        })
        .await?;
    Ok((channel, port))
}

async fn reconnect(home: &Home, front: &Front, port: u16) -> Result<Channel> {
    let mut connected = connect(home, front, port).await;
    for _ in 0..RETRIES {
        if connected.is_ok() {
            break;
        }
        tokio::time::sleep(RETRY_PAUSE).await;
        connected = connect(home, front, port).await;
    }
    Ok(connected?.0)
}
