//! An admitted socket. Tools go to the controller as from any MCP client. Nothing here approves.

use std::time::Duration;

use futures_util::SinkExt;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use tokio::task::JoinSet;
use tokio::time::{Instant, timeout_at};
use tokio_tungstenite::tungstenite::Message as Frame;

use super::Extension;
use super::pairings::{Browser, Pairings};
use crate::features::admin::actions::{self, Action, Via};
use crate::front::client;
use crate::front::daemon::Running;
use crate::front::session::internal;
use crate::front::socket::Purpose;
use crate::home::Home;
use crate::journal::Journal;
use crate::kernel::gate::Modes;
use crate::model::Mode;
use crate::problem::{Context, Problem, Result};
use crate::rpc::{self, Message, Params, meta};
use crate::studio::plugin::{Socket, receive};

/// The worker pings every 20 s.
const LONGEST_SILENCE: Duration = Duration::from_secs(90);
/// How many of the requests that are answered here may be under way.
const MOST_OWN: usize = 64;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Switch {
    mode: Mode,
    minutes: Option<u32>,
}

/// Ends with either side. The controller then withdraws what has not been sent to Studio.
pub(super) async fn converse(
    front: &Extension,
    mut socket: Socket,
    browser: &Browser,
) -> Option<()> {
    let mut channel = front.channel().await.ok()?;
    let mut own = JoinSet::new();
    let mut heard = Instant::now();
    loop {
        let reply = tokio::select! {
            said = timeout_at(heard + LONGEST_SILENCE, receive(&mut socket)), if own.len() < MOST_OWN => {
                let said = said.ok()?.ok()?;
                heard = Instant::now();
                // `--unpair` takes effect at once.
                Pairings::load(&front.home).ok()?.knows(browser).then_some(())?;
                match Message::parse(said.as_bytes()).map(for_controller) {
                    Ok(Ok(message)) => {
                        let line = message.encode() + "\n";
                        channel.writer.write_all(line.as_bytes()).await.ok()?;
                        continue;
                    }
                    Ok(Err(message)) => {
                        if let Message::Request { id, method, params } = *message {
                            own.spawn(respond(front.home.clone(), id, method, params));
                        }
                        continue;
                    }
                    Err(owed) => owed.encode(),
                }
            }
            line = channel.lines.next() => String::from_utf8(line?.bytes().ok()?).ok()?,
            Some(response) = own.join_next() => response.ok()?.encode(),
        };
        socket.send(Frame::text(reply)).await.ok()?;
    }
}

/// The message as the controller gets it, or else unchanged. It is written afresh, so a chat can
/// declare no capability, and is never asked to approve.
fn for_controller(message: Message) -> Result<Message, Box<Message>> {
    match message {
        Message::Request { id, method, params }
            if ["tools/list", "tools/call"].contains(&method.as_str()) =>
        {
            let keys = json!({
                meta::VERSION: rpc::MODERN_VERSION,
                meta::CAPABILITIES: {},
                meta::CLIENT_INFO: { "name": params.get("site") },
            });
            let mut params: Params = params
                .into_iter()
                .filter(|(key, _)| key == "name" || key == "arguments")
                .collect();
            params.insert("_meta".to_owned(), keys);
            Ok(Message::request(id, &method, params))
        }
        Message::Notification { ref method, .. } if method == rpc::CANCELLED => Ok(message),
        other => Err(Box::new(other)),
    }
}

async fn respond(home: Home, id: Value, method: String, params: Params) -> Message {
    let answer = match method.as_str() {
        "ping" => Ok(json!({})),
        "status" => blocking(move || Ok(status(&home))).await,
        "mode" => blocking(move || switch(&home, params)).await,
        "studios" => studios(&home).await,
        _ => Err(Problem::new("The extension cannot ask for that.")),
    };
    let answer = answer.map_err(internal).and_then(|value| rpc::raw(&value));
    Message::Response { id, answer }
}

async fn blocking(work: impl FnOnce() -> Result<Value> + Send + 'static) -> Result<Value> {
    let done = tokio::task::spawn_blocking(work).await;
    done.context("The request was interrupted")?
}

fn status(home: &Home) -> Value {
    let general = Modes::in_force(home).general();
    let waiting = Journal::open(home).and_then(|journal| journal.all_waiting());
    let waiting = waiting.map_or(0, |ids| ids.len());
    json!({ "mode": general.mode, "until": general.until, "waiting": waiting })
}

fn switch(home: &Home, params: Params) -> Result<Value> {
    let Switch { mode, minutes } =
        serde_json::from_value(params.into()).context("Unreadable request")?;
    let act = match mode {
        Mode::Safe => Action::Safe {
            studio: None,
            lock: false,
        },
        Mode::Edit => Action::Edit {
            studio: None,
            duration: minutes.map(|minutes| Duration::from_secs(u64::from(minutes) * 60)),
            unlock: false,
            allow: Default::default(),
            away: false,
        },
    };
    Ok(json!(actions::perform(home, Via::Extension, &act)?))
}

async fn studios(home: &Home) -> Result<Value> {
    let running: Running = client::ask(home, &Purpose::Status).await?;
    let studios = running.bridges.iter().flat_map(|bridge| &bridge.studios);
    Ok(studios
        .map(|studio| json!({ "name": studio.name, "mode": studio.mode }))
        .collect())
}
