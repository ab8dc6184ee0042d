//! How to start a bridge, and what makes two clients' bridges the same one.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::home::Home;
use crate::outside::Service;
use crate::problem::{Context, Problem, Result};
use crate::text;

const LAST_USED: &str = "bridges/last-used";

/// Variables that choose which Studio a bridge reaches, such as its port.
const ROUTING_PREFIX: &str = "ROBLOX_";

/// What a bridge that is started again later keeps of its client's environment. The rest, such as
/// the `SystemRoot` that Windows programs need, comes from the process that starts it.
const KEPT_PREFIXES: [&str; 2] = [ROUTING_PREFIX, "MCP_"];
const KEPT_NAMES: [&str; 3] = ["PATH", "HOME", "USERPROFILE"];

/// A variable or an option with one of these in its name is taken to hold a secret.
pub const SECRET_WORDS: [&str; 9] = [
    "KEY",
    "TOKEN",
    "SECRET",
    "PASS",
    "COOKIE",
    "SECURITY",
    "CREDENTIAL",
    "AUTH",
    "HEADER",
];
const MASK_START: &str = "[masked";

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Launch {
    Command(Vec<String>),
    /// The built-in headless Studio on a place file.
    Place {
        file: PathBuf,
        save_to: Option<PathBuf>,
    },
    /// No process: the Studios that have placeguard's own plugin.
    Plugin,
}

impl Launch {
    fn without_secrets(&self) -> Self {
        let Self::Command(words) = self else {
            return self.clone();
        };
        let previous = std::iter::once("").chain(words.iter().map(String::as_str));
        Self::Command(previous.zip(words).map(without_secret).collect())
    }
}

/// A secret follows an option that is named like one, or has the shape of one. A few digits of its
/// hash stay, so that two commands which differ are never taken for one bridge.
fn without_secret((previous, word): (&str, &String)) -> String {
    let mask = format!("{MASK_START} {}]", digest(word, 6));
    let is_value = previous.starts_with('-') && !previous.contains('=') && !word.starts_with('-');
    match word.split_once('=') {
        _ if word.contains(MASK_START) => word.clone(),
        _ if is_value && is_named_secret(previous, word) => mask,
        Some((name, value)) if !name.contains('/') && is_named_secret(name, value) => {
            format!("{}={mask}", text::mask(name))
        }
        _ => text::mask(word).replacen(&format!("{MASK_START}]"), &mask, 1),
    }
}

fn digest(text: &str, digits: usize) -> String {
    let whole = hex::encode(Sha256::digest(text));
    whole.chars().take(digits).collect()
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct BridgeSpec {
    pub launch: Launch,
    pub folder: PathBuf,
    pub environment: BTreeMap<String, String>,
    /// It was stored, and so lacks the secrets of the client that it came from.
    #[serde(default)]
    pub recalled: bool,
}

impl BridgeSpec {
    /// A bridge that runs as it would have if this process's parent had started it.
    pub fn here(launch: Launch) -> Result<Self> {
        Ok(Self {
            launch,
            folder: std::env::current_dir().context("Cannot read the working folder")?,
            environment: environment(),
            recalled: false,
        })
    }

    /// The plugin alone, which is the same for every client.
    pub fn plugin() -> Result<Self> {
        let mut spec = Self::here(Launch::Plugin)?;
        spec.environment.retain(|name, _| is_our_key(name));
        Ok(spec)
    }

    /// What a child process gets of the client's environment.
    pub fn inherited(&self) -> impl Iterator<Item = (&String, &String)> {
        (self.environment.iter()).filter(|(name, _)| !is_our_key(name))
    }

    /// A variable of the client's environment, by the system's rule for the case of names.
    pub fn variable(&self, name: &str) -> Option<&str> {
        self.environment.get(&canonical(name)).map(String::as_str)
    }

    /// Equal for clients that can share one process. It rests only on what [`Self::remember`]
    /// stores, so a stored bridge keeps its key.
    pub fn key(&self) -> String {
        let variables = self.environment.iter();
        let routing: Vec<_> = variables
            .filter(|(name, value)| name.starts_with(ROUTING_PREFIX) && !is_secret(name, value))
            .collect();
        let folder = self.names_a_relative_file().then_some(&self.folder);
        let identity =
            serde_json::json!([self.launch.without_secrets(), routing, folder]).to_string();
        digest(&identity, 12)
    }

    fn names_a_relative_file(&self) -> bool {
        let Launch::Command(words) = &self.launch else {
            return false;
        };
        let relative = |word: &&String| Path::new(word).is_relative();
        words
            .iter()
            .filter(relative)
            .any(|word| self.folder.join(word).is_file())
    }

    /// The bridge in a few words, for people.
    pub fn label(&self) -> String {
        match self.launch.without_secrets() {
            Launch::Command(words) => text::mask(&words.join(" ")).into_owned(),
            Launch::Place { file, .. } => format!("headless Studio on {}", file.display()),
            Launch::Plugin => "placeguard's plugin".to_owned(),
        }
    }

    /// Stores it for the commands that start a bridge without a client. Secrets are left out.
    pub fn remember(&self, home: &Home) -> Result<()> {
        let mut kept = self.clone();
        kept.recalled = true;
        kept.launch = self.launch.without_secrets();
        kept.environment.retain(|name, value| {
            let prefixed = KEPT_PREFIXES.iter().any(|prefix| name.starts_with(prefix));
            (prefixed || KEPT_NAMES.contains(&name.as_str())) && !is_secret(name, value)
        });
        let key = self.key();
        let json = serde_json::to_vec_pretty(&kept).context("Cannot store the bridge's command")?;
        home.update(&format!("bridges/{key}.json"), &json)?;
        home.update(LAST_USED, key.as_bytes())
    }

    /// A stored bridge, with this process's environment for all that was not kept.
    pub fn recall(home: &Home, key: &str) -> Result<Self> {
        let path = home.file(&format!("bridges/{key}.json"));
        let doing = format!("Cannot read {}", path.display());
        let json = std::fs::read(&path).context(&doing)?;
        let mut spec: Self = serde_json::from_slice(&json).context(&doing)?;
        let mut variables = environment();
        variables.retain(|name, value| !name.starts_with(ROUTING_PREFIX) || is_secret(name, value));
        variables.append(&mut spec.environment);
        spec.environment = variables;
        Ok(spec)
    }

    pub fn last_used(home: &Home) -> Result<Self> {
        let key = std::fs::read_to_string(home.file(LAST_USED)).map_err(|_| {
            Problem::new("No bridge has been used yet.")
                .hint("Give the bridge's command after `--`, or a place file with --place.")
        })?;
        Self::recall(home, key.trim())
    }
}

fn environment() -> BTreeMap<String, String> {
    std::env::vars_os()
        .filter_map(|(name, value)| Some((canonical(name.to_str()?), value.into_string().ok()?)))
        .collect()
}

/// On Windows `Path` and `PATH` are one variable, and clients spell it both ways.
fn canonical(name: &str) -> String {
    match cfg!(windows) {
        true => name.to_ascii_uppercase(),
        false => name.to_owned(),
    }
}

fn is_our_key(name: &str) -> bool {
    (Service::VARIABLES.iter()).any(|ours| ours.eq_ignore_ascii_case(name))
}

fn is_secret(name: &str, value: &str) -> bool {
    is_named_secret(name, value) || text::mask(value) != value
}

/// A switch such as `ROBLOX_STUDIO_NO_AUTH=1` is none.
fn is_named_secret(name: &str, value: &str) -> bool {
    let name = name.to_uppercase();
    !["0", "1", "true", "false"].contains(&value)
        && SECRET_WORDS.iter().any(|word| name.contains(word))
}
