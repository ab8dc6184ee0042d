//! The place's side. Every step is a call of `run` or `playtest` through the controller, as any
//! client's is.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::front::socket::Channel;
use crate::home::Home;
use crate::model::SYNC_ENTRY;
use crate::problem::{Context, Problem, Result};
use crate::project::Values;
use crate::project::names::{self, Class, Names};
use crate::rpc::{self, ToolResult, object, text_at};
use crate::studio::BridgeSpec;

const PROGRAM: &str = include_str!("../../../plugin/sync/main.luau");
/// The client that these calls are recorded under.
const CLIENT: &str = "sync";

pub struct Place {
    home: Home,
    bridge: BridgeSpec,
    studio: Option<String>,
    channel: Option<Channel>,
    calls: i64,
    /// The id or name of the place that answered first. Any other refuses our calls.
    identity: Option<String>,
    /// Whether it answered the last call.
    has_answered: bool,
}

/// What is at a path: a script, another instance, a problem, or nothing.
#[derive(Deserialize)]
pub struct Row {
    pub names: Names,
    pub class: Option<Class>,
    /// A Script's `RunContext`.
    pub context: Option<String>,
    /// The class of an instance that is no script.
    pub other: Option<String>,
    pub digest: Option<String>,
    #[serde(default)]
    pub size: usize,
    pub text: Option<String>,
    pub problem: Option<String>,
    /// After an edit: whether it has changed anything, and each value that it could not set.
    #[serde(default)]
    pub changed: bool,
    #[serde(default)]
    pub unset: Vec<String>,
}

/// Made only if the digest at that path is still `old`.
#[derive(Default, Serialize)]
pub struct Edit {
    pub names: Names,
    pub old: Option<String>,
    pub removes: bool,
    /// Of a new instance, or of the one that `replaces` what is there and takes its children.
    pub class: Option<String>,
    pub replaces: bool,
    pub text: Option<String>,
    /// A value that is the same `before` is set only on a new instance.
    pub values: Values,
    pub before: Values,
    /// The depth of the nearest instance above it for which no Folder may be made.
    pub within: usize,
}

#[derive(Serialize)]
pub struct Move {
    pub from: Names,
    pub to: Names,
}

impl Row {
    pub fn is_there(&self) -> bool {
        self.class.is_some() || self.other.is_some()
    }
}

#[derive(Deserialize)]
struct Reply {
    place: String,
    #[serde(default)]
    rows: Vec<Row>,
}

impl Place {
    pub fn new(home: &Home, bridge: BridgeSpec, studio: Option<String>) -> Self {
        Self {
            home: home.clone(),
            bridge,
            studio,
            channel: None,
            calls: 0,
            identity: None,
            has_answered: false,
        }
    }

    pub async fn identity(&mut self) -> Result<String> {
        // While Studio is closed or holds another place, this is all that a pass asks.
        if !self.has_answered {
            self.run(json!({ "poll": true }), None).await?;
        }
        Ok(self.identity.clone().unwrap_or_default())
    }

    pub async fn describe(&mut self, paths: &[&Names], texts: bool) -> Result<Vec<Row>> {
        let asked = json!({ "paths": paths, "texts": texts });
        Ok(self.run(asked, None).await?.0)
    }

    pub async fn scripts_under(&mut self, roots: &[&Names]) -> Result<Vec<Row>> {
        Ok(self
            .run(json!({ "under": roots, "poll": true }), None)
            .await?
            .0)
    }

    /// Gives a row for each edit, and the id of the record if anything changed.
    pub async fn apply(&mut self, edits: &[Edit]) -> Result<(Vec<Row>, Option<i64>)> {
        self.write(json!({ "edits": edits })).await
    }

    /// The same, for moves.
    pub async fn rename(&mut self, moves: &[&Move]) -> Result<(Vec<Row>, Option<i64>)> {
        self.write(json!({ "moves": moves })).await
    }

    async fn write(&mut self, args: Value) -> Result<(Vec<Row>, Option<i64>)> {
        let written = self.run(args, Some("Sync")).await;
        written.map_err(|problem| Problem::new(for_a_person(&problem.to_string())))
    }

    pub async fn is_playing(&mut self) -> bool {
        let status = self.call("playtest", json!({ "action": "status" })).await;
        let status = status.ok().and_then(|status| status.json());
        status.is_some_and(|status| status.get("running") == Some(&Value::Bool(true)))
    }

    /// Gives the tool's warning, if it has one.
    pub async fn hotpatch(&mut self, names: &[String], text: &str) -> Result<Option<String>> {
        let asked = json!({ "action": "hotpatch", "path": names::path(names), "source": text });
        let result = self.call("playtest", asked).await?;
        let done = result.json().filter(|done| done.get("patched").is_some());
        let done = done.ok_or_else(|| Problem::new(result.joined_text()))?;
        Ok(text_at(&done, "warning").map(str::to_owned))
    }

    async fn run(&mut self, args: Value, label: Option<&str>) -> Result<(Vec<Row>, Option<i64>)> {
        let mut args = object(args);
        args.insert("place".to_owned(), json!(self.identity));
        let code = format!("return (function() {PROGRAM}\nend)()(S, args)");
        let mut arguments = object(json!({ "code": code, "args": args }));
        arguments.extend(label.map(|label| ("undo_label".to_owned(), label.into())));
        self.has_answered = false;
        let result = self.call("run", arguments.into()).await?;
        let body = result.structured.clone().unwrap_or_default();
        let value = text_at(&body, "value").ok_or_else(|| Problem::new(result.joined_text()))?;
        let reply: Reply = serde_json::from_str(value).context("Studio's reply is unreadable")?;
        (self.identity, self.has_answered) = (Some(reply.place), true);
        Ok((reply.rows, text_at(&body, "placeguard").and_then(record_in)))
    }

    async fn call(&mut self, tool: &str, arguments: Value) -> Result<ToolResult> {
        let mut arguments = object(arguments);
        arguments.extend((self.studio.clone()).map(|id| ("studio".to_owned(), id.into())));
        let params = json!({ "name": tool, "arguments": arguments });
        let result = ToolResult::open(&self.request("tools/call", params).await?);
        if !result.is_error {
            return Ok(result);
        }
        let said = result
            .structured
            .as_ref()
            .and_then(|it| text_at(it, "error"));
        Err(Problem::new(
            said.map_or_else(|| result.joined_text(), str::to_owned),
        ))
    }

    /// A broken connection is dropped, and the next request makes a new one.
    async fn request(&mut self, method: &str, params: Value) -> Result<rpc::Answer> {
        let mut channel = match self.channel.take() {
            Some(channel) => channel,
            None => Channel::for_mcp(&self.home, self.bridge.clone(), SYNC_ENTRY, true).await?,
        };
        self.calls += 1;
        let answer = channel.request(self.calls, CLIENT, method, params).await?;
        self.channel = Some(channel);
        Ok(answer)
    }
}

/// The gate words its refusals for an agent, who has written the code and must ask the user.
fn for_a_person(said: &str) -> String {
    let first = said.lines().next().unwrap_or_default();
    let command = |start: &str| said.split('`').find(|it| it.starts_with(start));
    match command("placeguard approve ") {
        _ if first.starts_with("Blocked: Safe mode is on") => {
            let edit = command("placeguard edit ").unwrap_or("placeguard edit");
            format!("Safe mode is on. To push, run `{edit}`")
        }
        Some(command) if first.starts_with("Pending: ") => {
            format!("{first} Run `{command}`, then push or save again")
        }
        _ if first.starts_with("Blocked: ") => first.to_owned(),
        _ => said.to_owned(),
    }
}

fn record_in(note: &str) -> Option<i64> {
    let (_, rest) = note.split_once("placeguard record ")?;
    rest.split(',').next()?.parse().ok()
}
