//! One server in a client's config, and whether it leads to Studio.

use std::path::Path;

use serde_json::{Value, json};
use url::{Host, Url};

use super::clients::{Bridge, Client, bridge_in, plain};
use super::document::{self, Edit, at};
use super::machine::Machine;
use crate::front::http::DEFAULT_PORT as SERVE_PORT;
use crate::home::HOME_VARIABLE;
use crate::rpc::text_at;

/// Where chrrxs serves MCP of its own, unless told otherwise.
const CHRRXS_PORT: u16 = 58741;

/// Clients differ on the name of an address.
const URL_KEYS: [&str; 3] = ["url", "serverUrl", "httpUrl"];

#[derive(Debug, Clone)]
pub struct Entry {
    /// The keys from the top of the file to it.
    pub path: Vec<String>,
    pub value: Value,
}

#[derive(Debug, Clone, Copy)]
pub enum Route {
    /// Its command is `placeguard mcp`.
    Gated,
    /// It reaches placeguard through a shell, or over HTTP.
    GatedOtherwise,
    Direct(&'static Bridge),
    /// It is chrrxs's own HTTP port.
    DirectHttp,
    /// Only its name speaks of Roblox.
    Unsure,
    Unrelated,
}

impl Entry {
    /// Every server in one of this client's files.
    pub fn all(client: &Client, config: &Value) -> Vec<Self> {
        let mut tables = vec![vec![client.key.clone()]];
        if let Some(nested) = &client.nested {
            let folders = members(config.get(nested));
            tables
                .extend(folders.map(|(it, _)| [nested, it, &client.key].map(String::clone).into()));
        }
        let entries = tables.iter().flat_map(|table| {
            members(at(config, table)).map(|(name, value)| Self {
                path: [table.as_slice(), std::slice::from_ref(name)].concat(),
                value: value.clone(),
            })
        });
        entries.collect()
    }

    /// None if the text is not valid.
    pub fn in_text(client: &Client, file: &Path, text: &str) -> Vec<Self> {
        Self::all(client, &document::read(file, text).unwrap_or_default())
    }

    pub fn name(&self) -> &str {
        self.path.last().map_or("", String::as_str)
    }

    /// The folder that a nested entry is for.
    pub fn project(&self) -> Option<&str> {
        match self.path.as_slice() {
            [_, folder, _, _] => Some(folder),
            _ => None,
        }
    }

    pub fn label(&self) -> String {
        match self.project() {
            Some(folder) => format!("`{}` (for {folder})", self.name()),
            None => format!("`{}`", self.name()),
        }
    }

    pub fn is_disabled(&self) -> bool {
        let flag = |key| self.value.get(key).and_then(Value::as_bool);
        flag("disabled") == Some(true) || flag("enabled") == Some(false)
    }

    pub fn variables(&self) -> impl Iterator<Item = (&String, String)> {
        members(self.value.get("env")).map(|(name, value)| (name, word(value)))
    }

    pub fn home(&self) -> Option<&str> {
        text_at(self.value.get("env")?, HOME_VARIABLE)
    }

    pub fn url(&self) -> Option<&str> {
        URL_KEYS.iter().find_map(|key| text_at(&self.value, key))
    }

    /// Its program and arguments.
    pub fn words(&self) -> Vec<String> {
        let command = text_at(&self.value, "command").unwrap_or_default();
        // Some clients take a whole line as the command. A space in a path is no such line.
        let first = command.split_whitespace().next().unwrap_or_default();
        let mut words = match first.contains(['/', '\\', '"', '$']) {
            true => vec![command.to_owned()],
            false => command.split_whitespace().map(str::to_owned).collect(),
        };
        let arguments = self.value.get("args").and_then(Value::as_array);
        words.extend(arguments.into_iter().flatten().map(word));
        words
    }

    /// Whether [`Self::words`] is sure to be what the client starts.
    pub fn is_plain(&self) -> bool {
        let command = text_at(&self.value, "command").unwrap_or_default();
        let is_line_with_path = command.contains(['/', '\\'])
            && self.words().first().is_some_and(|first| first == command)
            && [" -", " /", " @"].iter().any(|it| command.contains(it))
            && !Path::new(command).exists();
        !command.contains('"')
            && !command.contains(" '")
            && !is_line_with_path
            && self.value.get("args").is_none_or(Value::is_array)
    }

    pub fn route(&self, machine: &Machine) -> Route {
        let words = self.words();
        let is_named = plain(self.name()).contains("roblox");
        if let Some(url) = self.url() {
            return match local_port(url) {
                Some(CHRRXS_PORT) => Route::DirectHttp,
                Some(SERVE_PORT) => Route::GatedOtherwise,
                Some(_) if is_named => Route::Unsure,
                _ => Route::Unrelated,
            };
        }
        if let [program, verb, ..] = words.as_slice()
            && verb == "mcp"
            && (is_placeguard(program) || machine.is_this_program(program))
        {
            return Route::Gated;
        }
        let line = words.join(" ");
        let parts = Vec::from_iter(line.split([' ', '"', '\'']).filter(|it| !it.is_empty()));
        let starts_us = |pair: &[&str]| matches!(pair, [program, "mcp"] if is_placeguard(program));
        match bridge_in(&words) {
            _ if parts.windows(2).any(starts_us) => Route::GatedOtherwise,
            Some(bridge) => Route::Direct(bridge),
            // A relay such as `mcp-remote`.
            None if parts.iter().any(|it| local_port(it) == Some(CHRRXS_PORT)) => Route::DirectHttp,
            None if is_named => Route::Unsure,
            None => Route::Unrelated,
        }
    }

    /// The edit of one of its keys.
    pub fn set(&self, keys: &[&str], value: Option<Value>) -> Edit {
        let mut path = self.path.clone();
        path.extend(keys.iter().map(|&key| key.to_owned()));
        Edit { path, value }
    }

    /// The edits that have it start these words.
    pub fn start(&self, words: &[String]) -> [Edit; 2] {
        let arguments = words.get(1..).filter(|rest| !rest.is_empty());
        [
            self.set(&["command"], Some(json!(words.first()))),
            self.set(&["args"], arguments.map(|words| json!(words))),
        ]
    }
}

/// The bridge's command in `placeguard mcp -- CMD…`.
pub fn behind_the_gate(words: &[String]) -> Option<&[String]> {
    let dashes = words.iter().position(|word| word == "--")?;
    words.get(dashes + 1..).filter(|rest| !rest.is_empty())
}

/// A download may be named for its version or its system.
pub fn is_placeguard(program: &str) -> bool {
    let program = plain(program);
    let name = program.rsplit('/').next().unwrap_or_default();
    name.starts_with("placeguard")
}

pub(super) fn members(table: Option<&Value>) -> impl Iterator<Item = (&String, &Value)> {
    table.and_then(Value::as_object).into_iter().flatten()
}

fn word(value: &Value) -> String {
    let text = value.as_str();
    text.map_or_else(|| value.to_string(), str::to_owned)
}

fn local_port(address: &str) -> Option<u16> {
    let url = Url::parse(address).ok()?;
    let is_local = match url.host()? {
        Host::Domain(name) => name == "localhost",
        Host::Ipv4(address) => address.is_loopback() || address.is_unspecified(),
        Host::Ipv6(address) => address.is_loopback(),
    };
    url.port().filter(|_| is_local)
}
