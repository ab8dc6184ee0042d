//! `cloud`, against a server on loopback. What was written is read from that server.

mod actions;
mod faults;
mod gate;
mod openapi;
mod routes;
pub mod server;
pub mod stored;
mod undo;

use serde_json::{Value, json};

use self::server::Server;
use crate::scenarios::rig::{
    Bridge, Client, OFFICIAL, Rig, Studio, number_after, record_id, succeeded, text,
};

pub const KEY: &str = "kQ7+vX2/mZ9pL4wN8rT1yB6cF3hJ5dS0+aE/gU7i";
pub const UNIVERSE: u64 = 9_876_543_210;
pub const PLACE: u64 = 134_567_890_123_456;

/// An agent in Edit mode beside a bridge, in a published place.
struct Live {
    agent: Client,
    studio: Studio,
    rig: Rig,
    server: Server,
}

fn configure(rig: &Rig, server: &Server, more: &str) {
    let (workspace, address) = (rig.file("workspace"), &server.service.address);
    std::fs::create_dir(&workspace).unwrap();
    let config = format!(
        "require_terminal = false\nnotify = false\napproval_wait = '0s'\nworkspace = '{}'\n{more}
        cloud.enabled = true\ncloud.address = '{address}'",
        workspace.display()
    );
    rig.sandbox.write("config.toml", config);
    rig.sandbox.write("cloud.key", format!("\u{feff}{KEY}\r\n"));
}

fn published(rig: &Rig) -> Studio {
    rig.studio(&[&format!("place_id={PLACE}"), &format!("game_id={UNIVERSE}")])
}

/// A call about one key of the DataStore `Players`.
fn player(action: &str, key: &str, value: &str) -> Value {
    json!({ "action": action, "store": "Players", "key": key, "value": value })
}

/// The same for the ordered store `Top`.
fn score(action: &str, key: &str, value: &str) -> Value {
    json!({ "action": action, "store": "Top", "ordered": true, "key": key, "value": value })
}

impl Live {
    fn new() -> Self {
        Self::with("")
    }

    fn with(config: &str) -> Self {
        Self::over(OFFICIAL, config)
    }

    fn over(bridge: Bridge, config: &str) -> Self {
        let (server, rig) = (Server::start(), Rig::new(bridge));
        configure(&rig, &server, config);
        let (studio, mut agent) = (published(&rig), rig.agent("agent"));
        rig.await_studios(&mut agent, 1);
        rig.ok(&["edit"]);
        Self {
            agent,
            studio,
            rig,
            server,
        }
    }

    fn call(&mut self, arguments: Value) -> Value {
        self.agent.call("cloud", arguments)
    }

    #[track_caller]
    fn read(&mut self, arguments: Value) -> Value {
        serde_json::from_str(&text(&succeeded(self.call(arguments)))).unwrap()
    }

    /// The id of the request that a call makes, having written nothing.
    #[track_caller]
    fn ask(&mut self, tool: &str, arguments: &Value) -> String {
        let written = self.server.writes().len();
        let pending = text(&self.agent.call(tool, arguments.clone()));
        assert_eq!(self.server.writes().len(), written);
        number_after(&pending, "placeguard approve ").to_string()
    }

    #[track_caller]
    fn approve(&mut self, tool: &str, arguments: &Value) -> i64 {
        let id = self.ask(tool, arguments);
        self.rig.ok(&["approve", &id]);
        id.parse().unwrap()
    }

    #[track_caller]
    fn approved(&mut self, arguments: Value) -> Value {
        self.approve("cloud", &arguments);
        self.call(arguments)
    }

    /// The record of a write that must succeed.
    #[track_caller]
    fn write(&mut self, arguments: Value) -> i64 {
        record_id(&succeeded(self.approved(arguments)))
    }

    /// A person's undo, and its own record.
    #[track_caller]
    fn undo(&self, id: i64) -> i64 {
        number_after(&self.rig.ok(&["undo", &id.to_string()]), "is record ")
    }

    fn put(&self, key: &str, value: &str) {
        self.server.state().put(key, value);
    }

    #[track_caller]
    fn holds(&self, key: &str, value: &str) {
        assert_eq!(self.server.state().value(key).as_deref(), Some(value));
    }
}
