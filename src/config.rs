//! The optional `config.toml`. `docs/reference/config.md` describes each key.

use std::collections::BTreeMap;
use std::num::NonZeroU64;
use std::path::PathBuf;
use std::time::Duration;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};

use crate::home::Home;
use crate::outside::Address;
use crate::problem::Result;
use crate::toml_file::TomlFile;

pub const FILE: &str = "config.toml";

/// Clients commonly give a call up after a minute, and must hear "pending" before that.
const LONGEST_APPROVAL_WAIT: Duration = Duration::from_secs(45);

const LONGEST_TIMEOUT: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// Whether a person's acts need proof of one.
    pub require_terminal: bool,
    /// Whether a call that waits opens a window on the desktop, and a held insert a notification.
    pub notify: bool,
    /// Whether a request is also put to the person by the MCP client that made it.
    pub approve_in_client: bool,
    /// How long a call waits for a person before it answers "pending".
    #[serde(deserialize_with = "approval_wait")]
    pub approval_wait: Duration,
    /// How long a call may go with no reply and no progress.
    #[serde(deserialize_with = "timeout")]
    pub call_timeout: Duration,
    #[serde(deserialize_with = "timeout")]
    pub luau_deadline: Duration,
    /// How long a call of our own tools runs before its client gets a job's handle instead.
    #[serde(deserialize_with = "timeout")]
    pub job_after: Duration,
    /// How long a Studio may be silent before that is reported.
    #[serde(deserialize_with = "timeout")]
    pub hang_after: Duration,
    /// Studio's program, in place of the installed one.
    #[serde(deserialize_with = "workspace")]
    pub studio: Option<PathBuf>,
    /// Whether `run` and `observe` are offered beside a bridge's tools.
    pub native_tools: bool,
    pub look: Look,
    pub cloud: Cloud,
    /// Where `run` may read a `code_file`, in place of each front's working folder.
    #[serde(deserialize_with = "workspace")]
    pub workspace: Option<PathBuf>,
    /// The profiles of `placeguard sync`, by name.
    pub sync: BTreeMap<String, SyncProfile>,
    /// For `run`.
    pub geometry: Geometry,
    /// For a bridge's own tools, its Luau included.
    pub bridge_geometry: Geometry,
    /// The command that a bare `placeguard mcp` starts.
    #[serde(deserialize_with = "command")]
    pub bridge: Option<Vec<String>>,
    pub limits: Limits,
}

/// What follows an edit that makes parts intersect, or puts a part inside a part.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Geometry {
    Off,
    Warn,
    Reject,
}

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Look {
    pub enabled: bool,
    pub provider: Provider,
    pub model: String,
    pub picture: Shown,
    /// The picture's longer side.
    #[serde(deserialize_with = "within::<_, _, 64, 2560>")]
    pub size: u32,
    #[serde(deserialize_with = "timeout")]
    pub timeout: Duration,
    /// Of the API, in place of Anthropic's own.
    pub address: Option<Address>,
    /// In place of the `claude` on the PATH.
    #[serde(deserialize_with = "command")]
    pub command: Option<Vec<String>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Provider {
    Api,
    Cli,
}

/// What `look` may send.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Shown {
    Viewport,
    /// All of Studio's, with any script that is open.
    Window,
}

impl Default for Look {
    fn default() -> Self {
        Self {
            enabled: false,
            provider: Provider::Api,
            model: "claude-sonnet-5".to_owned(),
            picture: Shown::Viewport,
            size: 1024,
            timeout: Duration::from_secs(45),
            address: None,
            command: None,
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SyncProfile {
    /// The root, in place of `workspace`.
    #[serde(deserialize_with = "workspace")]
    pub folder: Option<PathBuf>,
    /// Folders below the root, and the instance that each stands for.
    pub watch: BTreeMap<String, String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Cloud {
    pub enabled: bool,
    /// These two stand for a place that is not published.
    pub universe_id: Option<NonZeroU64>,
    pub place_id: Option<NonZeroU64>,
    /// In place of Roblox's own.
    pub address: Option<Address>,
}

/// None of these is ever 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    #[serde(deserialize_with = "within::<_, _, 1, 1_000_000>")]
    pub calls_per_second: u32,
    #[serde(deserialize_with = "within::<_, _, 1, 1_000_000>")]
    pub burst: u32,
    #[serde(deserialize_with = "within::<_, _, 1024, { 512 << 20 }>")]
    pub message_bytes: usize,
    /// The JSON parser stops at 128 levels, and a message wraps its arguments in a few.
    #[serde(deserialize_with = "within::<_, _, 1, 120>")]
    pub nesting: usize,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            require_terminal: true,
            notify: true,
            approve_in_client: false,
            approval_wait: LONGEST_APPROVAL_WAIT,
            call_timeout: Duration::from_secs(120),
            luau_deadline: Duration::from_secs(10),
            job_after: Duration::from_secs(50),
            hang_after: Duration::from_secs(20),
            studio: None,
            native_tools: false,
            look: Look::default(),
            cloud: Cloud::default(),
            workspace: None,
            sync: BTreeMap::new(),
            geometry: Geometry::Warn,
            bridge_geometry: Geometry::Off,
            bridge: None,
            limits: Limits::default(),
        }
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            calls_per_second: 500,
            burst: 2000,
            message_bytes: 64 << 20,
            nesting: 64,
        }
    }
}

impl Config {
    pub fn load(home: &Home) -> Result<Self> {
        TomlFile::read(&home.file(FILE))?.parse()
    }
}

fn duration<'de, D: Deserializer<'de>>(input: D) -> Result<Duration, D::Error> {
    // In lower case, since humantime would read `2M` as two months.
    let text = String::deserialize(input)
        .ok()
        .map(|text| text.to_lowercase());
    text.and_then(|text| humantime::parse_duration(&text).ok())
        .ok_or_else(|| Error::custom(r#"expected a duration with its unit, like "30s" or "2m""#))
}

fn approval_wait<'de, D: Deserializer<'de>>(input: D) -> Result<Duration, D::Error> {
    Some(duration(input)?)
        .filter(|&wait| wait <= LONGEST_APPROVAL_WAIT)
        .ok_or_else(|| {
            Error::custom("expected at most 45s, because MCP clients stop waiting after a minute")
        })
}

pub(crate) fn timeout<'de, D: Deserializer<'de>>(input: D) -> Result<Duration, D::Error> {
    Some(duration(input)?)
        .filter(|&limit| !limit.is_zero() && limit <= LONGEST_TIMEOUT)
        .ok_or_else(|| Error::custom("expected more than 0s and at most 24h"))
}

fn workspace<'de, D: Deserializer<'de>>(input: D) -> Result<Option<PathBuf>, D::Error> {
    let path = PathBuf::deserialize(input)?;
    // In double quotes, `C:\new\things` holds a line break and a tab.
    if path.to_string_lossy().contains(char::is_control) {
        return Err(Error::custom("a backslash here was read as an escape"));
    }
    if !path.is_absolute() {
        return Err(Error::custom("expected an absolute path, with no `~`"));
    }
    Ok(Some(path))
}

fn command<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Vec<String>>, D::Error> {
    match Vec::<String>::deserialize(input) {
        Ok(words) if words.iter().any(|word| word.contains(char::is_control)) => {
            Err(Error::custom("a backslash here was read as an escape"))
        }
        Ok(words) if words.first().is_some_and(|program| !program.is_empty()) => Ok(Some(words)),
        _ => Err(Error::custom(
            r#"expected a program and its arguments as a list, like ["node", "bridge.js"]"#,
        )),
    }
}

fn within<'de, D, T, const LEAST: i64, const MOST: i64>(input: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: TryFrom<i64>,
{
    i64::deserialize(input)
        .ok()
        .filter(|number| (LEAST..=MOST).contains(number))
        .and_then(|number| T::try_from(number).ok())
        .ok_or_else(|| Error::custom(format!("expected a whole number from {LEAST} to {MOST}")))
}
