//! The arguments of `cloud`. What Open Cloud would refuse is refused before a person is asked.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::client::{Asset, Entry, Paging, Store, json};
use super::service::{Cloud, TOOL};
use crate::kernel::Caller;
use crate::kernel::gate::Workspace;
use crate::luau;
use crate::model::{Arguments, Call};
use crate::outside::Key;
use crate::problem::{Context, Problem, Result};

const LONGEST_NAME: usize = 50;
const LONGEST_ORDERED_KEY: usize = 63;
const LONGEST_TOPIC: usize = 80;
const LONGEST_MESSAGE: usize = 1024;
/// Of a value, and of a script.
const LONGEST_TEXT: usize = 4 << 20;
const ALL_SCOPES: &str = "-";

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Action {
    #[default]
    Info,
    List,
    Get,
    Revisions,
    Status,
    Set,
    Increment,
    Delete,
    Publish,
    Upload,
    Luau,
    /// The schema lacks it: only the `undo` tool makes such a call.
    Undo,
}

/// Some clients send an empty or zero value for an argument that they do not use.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub(super) struct Request {
    pub action: Action,
    pub store: String,
    key: String,
    scope: String,
    ordered: bool,
    pub value: String,
    pub etag: String,
    pub id: String,
    cursor: String,
    limit: u32,
    pub topic: String,
    pub code: String,
    pub name: String,
    file: PathBuf,
    r#type: String,
    /// Of the file, when the call came. It is added before the gate, so an approval is bound to it.
    sha256: String,
    pub ids: Vec<i64>,
}

impl Action {
    /// The arguments that it needs, and those that it may take.
    fn arguments(self) -> (&'static [&'static str], &'static [&'static str]) {
        match self {
            Self::Info => (&[], &[]),
            Self::List => (
                &[],
                &["store", "key", "scope", "ordered", "cursor", "limit"],
            ),
            Self::Get => (&["store", "key"], &["scope", "ordered", "id"]),
            Self::Revisions => (&["store", "key"], &["scope", "cursor", "limit"]),
            Self::Status => (&["id"], &[]),
            Self::Set => (&["store", "key", "value"], &["scope", "ordered", "etag"]),
            Self::Increment => (&["store", "key", "value"], &["scope", "ordered"]),
            Self::Delete => (&["store", "key"], &["scope", "ordered", "etag"]),
            Self::Publish => (&["topic", "value"], &[]),
            Self::Upload => (&["file"], &["name", "type"]),
            Self::Luau => (&["code"], &[]),
            Self::Undo => (&["ids"], &[]),
        }
    }

    pub fn writes_entries(self) -> bool {
        matches!(
            self,
            Self::Set | Self::Increment | Self::Delete | Self::Undo
        )
    }
}

impl Request {
    pub fn of(arguments: &Arguments) -> Result<Self> {
        Self::deserialize(arguments).context("the arguments cannot be read")
    }

    pub fn store(&self, universe: u64) -> Store {
        let scope = Some(self.scope.as_str()).filter(|scope| !scope.is_empty());
        Store {
            universe,
            ordered: self.ordered,
            name: self.store.clone(),
            scope: scope.unwrap_or("global").to_owned(),
        }
    }

    pub fn entry(&self, universe: u64) -> Entry {
        Entry {
            store: self.store(universe),
            key: self.key.clone(),
        }
    }

    pub fn paging(&self) -> Paging<'_> {
        Paging {
            prefix: if self.action == Action::List {
                &self.key
            } else {
                ""
            },
            cursor: &self.cursor,
            limit: self.limit,
        }
    }

    /// The very bytes that were approved.
    pub async fn asset(&self) -> Result<Asset> {
        let (asset, sha256) = read(self.file.clone(), self.r#type.clone()).await?;
        let changed = || Problem::new("`file` has changed since this call was made.");
        (sha256 == self.sha256).then_some(asset).ok_or_else(changed)
    }

    /// An argument that would be passed over in silence is refused.
    fn check_presence(&self, arguments: &Arguments) -> Result<()> {
        let (needed, optional) = self.action.arguments();
        let is_given = |name: &str| {
            let is_blank = |value: &Value| value == "" || value == false || value == 0;
            arguments.get(name).is_some_and(|value| !is_blank(value))
        };
        let taken = [needed, optional, &["action", "studio"]].concat();
        let mut names = arguments.keys().map(String::as_str);
        let stray = names.find(|name| is_given(name) && !taken.contains(name));
        let cause = match (needed.iter().find(|name| !is_given(name)), stray) {
            (Some(name), _) => format!("this action needs `{name}`."),
            (None, Some(name)) => format!("this action does not take `{name}`."),
            (None, None) => return Ok(()),
        };
        Err(Problem::new(cause).hint(format!("It takes: {}.", taken.join(", "))))
    }

    fn check_names(&self) -> Result<()> {
        let longest_key = match self.ordered {
            true => LONGEST_ORDERED_KEY,
            false => LONGEST_NAME,
        };
        for (name, text, longest) in [
            ("store", &self.store, LONGEST_NAME),
            ("scope", &self.scope, LONGEST_NAME),
            ("key", &self.key, longest_key),
            ("topic", &self.topic, LONGEST_TOPIC),
        ] {
            if text.chars().count() > longest {
                let cause = format!("`{name}` is over Open Cloud's limit of {longest} characters.");
                return Err(Problem::new(cause));
            }
        }
        let lists = self.action == Action::List;
        let key = if lists { "" } else { &self.key };
        let is_dots = |name: &str| name == "." || name == "..";
        let of_a_store = self.ordered || !self.scope.is_empty();
        let names_a_version = !self.etag.is_empty() || !self.id.is_empty();
        Err(Problem::new(
            if [&self.store, &self.scope, key].into_iter().any(is_dots) {
                "Open Cloud cannot reach a store, a scope or a key named `.` or `..`."
            } else if self.scope == ALL_SCOPES && (!lists || self.ordered) {
                "the scope `-` can only be used to list a DataStore's keys."
            } else if of_a_store && self.store.is_empty() {
                "`scope` and `ordered` need `store`. Open Cloud does not list ordered stores."
            } else if self.ordered && (names_a_version || (lists && !self.key.is_empty())) {
                "an ordered store has no etags, no revisions and no search by prefix."
            } else {
                return Ok(());
            },
        ))
    }

    fn check_content(&self) -> Result<()> {
        let is_number = self.ordered || self.action == Action::Increment;
        match self.action {
            _ if self.value.len().max(self.code.len()) > LONGEST_TEXT => {
                Err(Problem::new("`value` and `code` can be at most 4 MB."))
            }
            Action::Publish if self.value.len() > LONGEST_MESSAGE => {
                Err(Problem::new("a message can be at most 1,024 bytes."))
            }
            Action::Set | Action::Increment if is_number => {
                let cause = "`value` must be a whole number of at most 64 bits, like \"5\".";
                (json::integer(&self.value).map(drop)).ok_or_else(|| Problem::new(cause))
            }
            Action::Set if self.value.trim() == "null" => {
                Err(Problem::new("a DataStore cannot store null.").hint("Use `delete`."))
            }
            Action::Set => serde_json::from_str::<serde::de::IgnoredAny>(&self.value)
                .map(drop)
                .context("`value` is not JSON text")
                .map_err(|problem| problem.hint("A string needs its own quotes inside it.")),
            Action::Luau => luau::check(&self.code).map_err(|error| {
                let (line, message) = (error.line, error.message);
                Problem::new(format!(
                    "the code does not compile: line {line}: {message}."
                ))
            }),
            _ => Ok(()),
        }
    }
}

pub(super) fn keep_key_out(cloud: &Cloud, caller: &Caller, call: &mut Call) -> Result<()> {
    let key = (call.tool == TOOL).then(|| cloud.key(&caller.keys));
    let Some(Ok(key)) = key else {
        return Ok(());
    };
    let masked = scrub_fields(&key, &call.arguments);
    if masked == call.arguments {
        return Ok(());
    }
    call.arguments = masked;
    Err(Problem::new("the arguments contain the API key."))
}

fn scrub_fields(key: &Key, fields: &Arguments) -> Arguments {
    let field = |(name, value): (&String, &Value)| (key.scrub(name), scrub(key, value));
    fields.iter().map(field).collect()
}

fn scrub(key: &Key, value: &Value) -> Value {
    match value {
        Value::String(text) => key.scrub(text).into(),
        Value::Array(items) => items.iter().map(|item| scrub(key, item)).collect(),
        Value::Object(fields) => scrub_fields(key, fields).into(),
        other => other.clone(),
    }
}

pub(super) async fn prepare(cloud: &Cloud, caller: &Caller, call: &mut Call) -> Result<()> {
    let request = Request::of(&call.arguments)?;
    request.check_presence(&call.arguments)?;
    request.check_names()?;
    request.check_content()?;
    if request.action != Action::Upload {
        return Ok(());
    }
    let root = caller.workspace.as_ref();
    let root = root
        .ok_or_else(|| Problem::new("placeguard does not know this client's workspace folder."))?;
    let file = locate(root, cloud.home.root(), &request.file)?;
    let (asset, sha256) = read(file.clone(), request.r#type).await?;
    let mut put = |name: &str, text: &str| call.arguments.insert(name.to_owned(), text.into());
    if request.name.is_empty() {
        put(
            "name",
            &file.file_stem().unwrap_or_default().to_string_lossy(),
        );
    }
    put("file", &file.to_string_lossy());
    put("type", asset.kind);
    put("sha256", &sha256);
    Ok(())
}

fn locate(root: &Path, home: &Path, name: &Path) -> Result<PathBuf> {
    let base = root;
    // One answer for all, so that it does not tell what exists outside the workspace.
    Workspace { root, home, base }.file(name).ok_or_else(|| {
        let root = root.display();
        Problem::new(format!(
            "`file` is not a file in the workspace folder, {root}."
        ))
        .hint("Name one inside it, or ask the user to set `workspace` in config.toml.")
    })
}

async fn read(file: PathBuf, kind: String) -> Result<(Asset, String)> {
    let read = tokio::task::spawn_blocking(move || {
        let asset = Asset::read(&file, &kind)?;
        let sha256 = hex::encode(Sha256::digest(&asset.bytes));
        Ok((asset, sha256))
    });
    read.await.context("`file` cannot be read")?
}
