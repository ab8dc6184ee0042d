//! The port: the Studios that have joined it, and the way of a call to one of them.

use std::collections::HashMap;
use std::net::Ipv4Addr;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use futures_util::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{mpsc, oneshot};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;

use super::{Args, Build, catalogue};

const UNREACHABLE: &str = "Unable to reach Roblox Studio right now. \
    Ask the user to confirm that Studio is open and that its MCP server is enabled.";

type Reply = Result<String, String>;

/// The other end of a socket: a Studio's DataModel, or another double.
struct Peer {
    id: String,
    outbox: mpsc::UnboundedSender<Value>,
    waiting: Mutex<HashMap<u64, oneshot::Sender<Reply>>>,
}

#[derive(Clone)]
struct DataModel {
    peer: Arc<Peer>,
    /// What its plugin said of it: `name`, `placeId`, `gameId` and `dataModel`.
    hello: Value,
}

pub struct Hub {
    pub args: Args,
    data_models: Mutex<Vec<DataModel>>,
    /// The double that had the port first.
    host: Mutex<Option<Arc<Peer>>>,
    active: Mutex<Option<String>>,
    announces: AtomicBool,
}

impl Peer {
    async fn ask(&self, mut call: Value) -> Reply {
        static LAST_ID: AtomicU64 = AtomicU64::new(0);
        let id = LAST_ID.fetch_add(1, Ordering::Relaxed);
        let (sender, reply) = oneshot::channel();
        self.waiting.lock().unwrap().insert(id, sender);
        call["id"] = json!(id);
        self.outbox.send(call).map_err(|_| UNREACHABLE)?;
        reply.await.map_err(|_| UNREACHABLE)?
    }

    fn settle(&self, message: &Value) {
        // As base64, since a result may be cut in the middle of a character.
        let bytes = BASE64_STANDARD
            .decode(message["text"].as_str().unwrap())
            .unwrap();
        let text = String::from_utf8_lossy(&bytes).into_owned();
        let waiter = self
            .waiting
            .lock()
            .unwrap()
            .remove(&message["id"].as_u64().unwrap());
        waiter
            .unwrap()
            .send(if message["ok"] == true {
                Ok(text)
            } else {
                Err(text)
            })
            .ok();
    }
}

impl Hub {
    pub async fn start(args: Args) -> Arc<Self> {
        let address = (Ipv4Addr::LOCALHOST, args.port);
        let hub = Arc::new(Self {
            args,
            data_models: Mutex::default(),
            host: Mutex::default(),
            active: Mutex::default(),
            announces: AtomicBool::new(false),
        });
        if let Ok(listener) = TcpListener::bind(address).await {
            tokio::spawn(Arc::clone(&hub).accept(listener));
        } else {
            let stream = TcpStream::connect(address).await.unwrap();
            let (socket, _) = tokio_tungstenite::client_async("ws://127.0.0.1/", stream)
                .await
                .unwrap();
            *hub.host.lock().unwrap() = Some(hub.adopt(socket));
        }
        hub
    }

    async fn accept(self: Arc<Self>, listener: TcpListener) {
        while let Ok((stream, _)) = listener.accept().await {
            stream.set_nodelay(true).ok();
            if let Ok(socket) = tokio_tungstenite::accept_async(stream).await {
                self.adopt(socket);
            }
        }
    }

    fn adopt(self: &Arc<Self>, mut socket: WebSocketStream<TcpStream>) -> Arc<Peer> {
        let (outbox, mut outgoing) = mpsc::unbounded_channel::<Value>();
        let id = placeguard::model::fresh_id();
        let peer = Arc::new(Peer {
            id,
            outbox,
            waiting: Mutex::default(),
        });
        let (hub, other) = (Arc::clone(self), Arc::clone(&peer));
        tokio::spawn(async move {
            loop {
                tokio::select! {
                    Some(message) = outgoing.recv() => {
                        socket.send(Message::text(message.to_string())).await.ok();
                    }
                    message = socket.next() => match message {
                        Some(Ok(Message::Text(text))) => hub.hear(&other, serde_json::from_str(&text).unwrap()),
                        Some(Ok(_)) => {}
                        _ => break,
                    },
                }
            }
            drop(outgoing);
            hub.data_models
                .lock()
                .unwrap()
                .retain(|it| it.peer.id != other.id);
            other.waiting.lock().unwrap().clear();
        });
        peer
    }

    fn hear(self: &Arc<Self>, peer: &Arc<Peer>, message: Value) {
        let (hub, peer) = (Arc::clone(self), Arc::clone(peer));
        if message.get("dataModel").is_some() {
            let joined = DataModel {
                peer,
                hello: message,
            };
            hub.data_models.lock().unwrap().push(joined);
            if hub.announces.load(Ordering::Relaxed) {
                super::send(json!({"method": "notifications/tools/list_changed"}));
            }
        } else if let Some(tool) = message["tool"].as_str().map(str::to_owned) {
            tokio::spawn(async move {
                let reply = hub.call(&tool, &message["arguments"]).await;
                let (Ok(text) | Err(text)) = &reply;
                let text = BASE64_STANDARD.encode(text);
                peer.outbox
                    .send(json!({"id": message["id"], "ok": reply.is_ok(), "text": text}))
                    .ok();
            });
        } else {
            peer.settle(&message);
        }
    }

    pub fn announce_changes(&self) {
        self.announces.store(true, Ordering::Relaxed);
    }

    pub fn is_attached(&self) -> bool {
        self.host.lock().unwrap().is_some() || !self.of_kind("Edit").is_empty()
    }

    fn of_kind(&self, kind: &str) -> Vec<DataModel> {
        let all = self.data_models.lock().unwrap();
        all.iter()
            .filter(|it| it.hello["dataModel"] == kind)
            .cloned()
            .collect()
    }

    /// A playtest's DataModel belongs to the Studio whose place has the same name.
    fn in_play(&self, studio: &DataModel, kind: &str) -> Option<DataModel> {
        self.of_kind(kind)
            .into_iter()
            .find(|it| it.hello["name"] == studio.hello["name"])
    }

    fn mode(&self, studio: &DataModel) -> &'static str {
        let playing = self.in_play(studio, "Server").is_some();
        if playing { "Play" } else { "Edit" }
    }

    fn listing(&self) -> String {
        let row = |studio: &DataModel| {
            let (name, place) = (
                studio.hello["name"].as_str().unwrap(),
                &studio.hello["placeId"],
            );
            let title = if place == 0 {
                name.to_owned()
            } else {
                format!("{name} (placeId: {place})")
            };
            json!({"id": studio.peer.id, "name": title})
        };
        let rows: Value = self.of_kind("Edit").iter().map(row).collect();
        json!({"studios": rows}).to_string()
    }

    fn pick(&self, wanted: Option<&str>) -> Result<DataModel, String> {
        let studios = self.of_kind("Edit");
        let found = match (wanted, studios.as_slice()) {
            (_, []) => Err(UNREACHABLE),
            (None, [only]) => Ok(only),
            (None, [first, ..]) if self.args.build == Build::July => Ok(first),
            (None, _) => Err("This call is missing the required `studio_id` argument. \
                Call list_roblox_studios to find it."),
            (Some(id), _) => studios.iter().find(|it| it.peer.id == id).ok_or(
                "The requested `studio_id` is not connected. Call list_roblox_studios for the current ones.",
            ),
        };
        Ok(found?.clone())
    }

    pub async fn call(&self, tool: &str, arguments: &Value) -> Reply {
        let host = self.host.lock().unwrap().clone();
        if let Some(host) = host {
            return host
                .ask(json!({"tool": tool, "arguments": arguments}))
                .await;
        }
        if !catalogue::tools(&self.args)
            .iter()
            .any(|known| known["name"] == tool)
        {
            return Err(format!("Unknown tool: {tool}"));
        }
        let named = arguments["studio_id"].as_str();
        match tool {
            "list_roblox_studios" => return Ok(self.listing()),
            "set_active_studio" => {
                *self.active.lock().unwrap() = Some(self.pick(named)?.peer.id.clone());
                return Ok("Active Studio set".to_owned());
            }
            _ => {}
        }
        let active = self.active.lock().unwrap().clone();
        let studio = self.pick(if self.args.build == Build::July {
            active.as_deref()
        } else {
            named
        })?;
        self.call_studio(&studio, tool, arguments).await
    }

    /// Only the edit DataModel can start a test, and only its server can end it.
    async fn start_or_stop(&self, studio: &DataModel, arguments: &Value) -> Reply {
        let (starts, server) = (
            arguments["is_start"] == true,
            self.in_play(studio, "Server"),
        );
        if starts != server.is_some() {
            let call = json!({"tool": "start_stop_play", "arguments": arguments});
            server.as_ref().unwrap_or(studio).peer.ask(call).await?;
            let is_there = |kind| self.in_play(studio, kind).is_some();
            while is_there("Server") != starts || is_there("Client") != starts {
                tokio::time::sleep(std::time::Duration::from_millis(10)).await;
            }
            if !starts {
                studio.peer.ask(json!({"tool": "await_edit_mode"})).await?;
            }
        }
        Ok(if starts {
            "Game Started"
        } else {
            "Game Stopped"
        }
        .to_owned())
    }

    async fn call_studio(&self, studio: &DataModel, tool: &str, arguments: &Value) -> Reply {
        let mode = self.mode(studio);
        let code = arguments["code"].as_str().unwrap_or_default();
        if tool == "get_studio_state" {
            let (available, focused) = if mode == "Play" {
                ("Client, Server", "Client")
            } else {
                ("Edit", "Edit")
            };
            return Ok(format!(
                "- Current Studio Mode: {mode}\n- Available DataModels: {available}\n\
                 - Focused DataModel in the viewport: {focused}"
            ));
        } else if tool == "start_stop_play" {
            return self.start_or_stop(studio, arguments).await;
        } else if self.args.code_limit.is_some_and(|limit| code.len() > limit) {
            return Err("Failed to parse command code".to_owned());
        }
        let target = match arguments["datamodel_type"].as_str() {
            // With none named, the focused one answers.
            None => self
                .in_play(studio, "Client")
                .or(self.in_play(studio, "Server"))
                .unwrap_or(studio.clone()),
            Some("Edit") if mode == "Edit" => studio.clone(),
            Some(kind) => self
                .in_play(studio, kind)
                .filter(|_| kind != "Edit")
                .ok_or(format!("{kind} datamodel is not available in {mode} mode"))?,
        };
        let call = json!({
            "tool": tool,
            "arguments": arguments,
            "sandbox": self.args.sandbox,
            "july": self.args.build == Build::July,
            "jobSeconds": self.args.job_seconds,
            "waitSeconds": self.args.wait_seconds,
        });
        target.peer.ask(call).await
    }
}
