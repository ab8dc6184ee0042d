//! One client's conversation, whatever carries it.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use super::era;
use super::instructions::instructions;
use super::mode_news::ModeNews;
use super::questions::Parking;
use crate::controller::Controller;
use crate::kernel::Caller;
use crate::model::BridgeKind;
use crate::problem::Problem;
use crate::rpc::{self, Answer, Era, ErrorData, Message, Params, meta, text_at};
use crate::studio::Exchange;

/// Claude Code gives `server/discover` about three seconds.
const DISCOVERY_PATIENCE: Duration = Duration::from_millis(800);

static ORIGINS: AtomicU64 = AtomicU64::new(1);

/// Where messages for a client go.
pub type Sink = mpsc::UnboundedSender<Message>;

pub struct Session {
    pub(super) controller: Arc<Controller>,
    pub(super) caller: Arc<Caller>,
    /// A number that no other session of this process has.
    pub(super) origin: u64,
    /// Fired when the client has gone. Every request's cancellation descends from it.
    pub(super) closed: CancellationToken,
    pub(super) parking: Arc<Parking>,
    pub(super) mode_news: Arc<ModeNews>,
    pub(super) state: Mutex<State>,
}

#[derive(Default)]
pub(super) struct State {
    /// What a legacy client said at its start. A modern one says it in each request.
    pub hello: Params,
    pub log_level: Option<String>,
    pub resources: HashSet<String>,
    /// Its requests under way, by id.
    pub running: HashMap<String, CancellationToken>,
    /// Our requests to it, by id.
    pub asked: HashMap<String, oneshot::Sender<Answer>>,
}

pub(super) fn internal(problem: Problem) -> ErrorData {
    ErrorData::internal_error(problem.to_string(), None)
}

impl Session {
    pub fn new(controller: Arc<Controller>, caller: Caller) -> Arc<Self> {
        let closed = CancellationToken::new();
        Arc::new(Self {
            mode_news: Arc::new(ModeNews::new(&controller.home)),
            controller,
            caller: Arc::new(caller),
            origin: ORIGINS.fetch_add(1, Ordering::Relaxed),
            parking: Parking::new(closed.clone()),
            closed,
            state: Mutex::default(),
        })
    }

    /// Another client, with ids of its own. It shares this one's rate limit and ends with it, and
    /// can resume what a sibling parked. A modern one lasts for one request, so this one remembers
    /// what it was told of the mode.
    pub(super) fn sibling(&self, era: Era) -> Arc<Self> {
        Arc::new(Self {
            mode_news: match era {
                Era::Legacy => Arc::new(ModeNews::new(&self.controller.home)),
                Era::Modern => Arc::clone(&self.mode_news),
            },
            controller: Arc::clone(&self.controller),
            caller: Arc::new(self.caller.sibling()),
            origin: ORIGINS.fetch_add(1, Ordering::Relaxed),
            parking: Arc::clone(&self.parking),
            closed: self.closed.child_token(),
            state: Mutex::default(),
        })
    }

    /// Cancels all that the client had under way.
    pub fn close(&self) {
        self.closed.cancel();
    }

    /// Answers a request. `subject` holds what placeguard reads of its parameters.
    pub(super) async fn serve(
        self: Arc<Self>,
        client: String,
        method: String,
        mut subject: Params,
        exchange: Exchange,
    ) -> Answer {
        let attachment = &self.caller.attachment;
        match method.as_str() {
            "ping" => rpc::raw(&Params::new()),
            "initialize" => {
                let bridge = self.bridge_greeting().await.map_err(internal)?;
                rpc::raw(&era::greeting(&bridge, subject.get("protocolVersion")))
            }
            "server/discover" => {
                let bridge = tokio::time::timeout(DISCOVERY_PATIENCE, self.bridge_greeting()).await;
                // A bridge that is slow to start is taken to have all that either known one has.
                let assumed = json!({
                    "capabilities": { "resources": {} },
                    "instructions": instructions(None),
                });
                rpc::raw(&era::discovery(
                    &bridge.unwrap_or(Ok(assumed)).map_err(internal)?,
                ))
            }
            "tools/list" => {
                let toolbox = attachment.toolbox().await.map_err(internal)?;
                rpc::raw(&json!({ "tools": toolbox.listing(&self.controller.gate.policy()) }))
            }
            "tools/call" => {
                let (name, arguments) = match (subject.remove("name"), subject.remove("arguments"))
                {
                    (Some(Value::String(name)), Some(Value::Object(arguments))) => {
                        (name, arguments)
                    }
                    (Some(Value::String(name)), None | Some(Value::Null)) => (name, Params::new()),
                    _ => {
                        return Err(ErrorData::invalid_params(
                            "A call needs a `name`, and `arguments` that are an object.",
                            None,
                        ));
                    }
                };
                let (calls, caller) =
                    (Arc::clone(&self.controller.calls), Arc::clone(&self.caller));
                let cancel = exchange.cancel.clone();
                let answer = calls
                    .call_tool(caller, client.clone(), name.clone(), arguments, exchange)
                    .await;
                match cancel.is_cancelled() {
                    // Nobody reads it.
                    true => answer,
                    false => {
                        self.mode_news
                            .tell(&self.caller, &client, &name, answer)
                            .await
                    }
                }
            }
            "logging/setLevel" => {
                // The bridge may still be starting, and the client need not wait for that.
                let link = Arc::clone(&attachment.link);
                tokio::spawn(async move { link.relay(&method, subject, &exchange).await });
                rpc::raw(&Params::new())
            }
            // The bridge stays subscribed, since other clients may be.
            "resources/unsubscribe" => {
                self.state.lock().resources.remove(
                    subject
                        .get("uri")
                        .and_then(Value::as_str)
                        .unwrap_or_default(),
                );
                rpc::raw(&Params::new())
            }
            _ => {
                if method == "resources/subscribe" {
                    self.state.lock().resources.extend(
                        subject
                            .get("uri")
                            .and_then(Value::as_str)
                            .map(str::to_owned),
                    );
                }
                attachment.link.relay(&method, subject, &exchange).await
            }
        }
    }

    /// What the bridge said of itself, with our instructions. The headless Studio is part of
    /// placeguard, and says nothing.
    async fn bridge_greeting(&self) -> Result<Value, Problem> {
        let toolbox = self.caller.attachment.toolbox().await?;
        let mut greeting = match toolbox.catalogue.kind {
            BridgeKind::Native => Params::new(),
            _ => rpc::object(toolbox.catalogue.greeting.clone()),
        };
        greeting.insert("instructions".to_owned(), instructions(Some(&toolbox)));
        Ok(greeting.into())
    }
}

impl State {
    /// The name that a request's `_meta` declares, or else the one from the handshake.
    pub fn client(&self, keys: &Params) -> String {
        let info = keys.get(meta::CLIENT_INFO).or(self.hello.get("clientInfo"));
        Caller::label(info.and_then(|info| text_at(info, "name")))
    }
}
