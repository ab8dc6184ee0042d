//! The tables of `rules.toml` that are no `[[rule]]`. They are there, and not in `config.toml`, so
//! that loosening them needs a person.

use serde::{Deserialize, Deserializer};

use super::rule::words;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Settings {
    /// The only hosts that assets may come from, in lower case; `None` for any public one.
    pub hosts: Option<Vec<String>>,
    /// Whether a playtest asks if an agent has changed any script.
    pub changed_code_asks: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Assets {
    #[serde(deserialize_with = "hosts")]
    hosts: Option<Vec<String>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Playtest {
    changed_code: ChangedCode,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum ChangedCode {
    #[default]
    Allow,
    Ask,
}

impl Settings {
    pub(super) fn new(assets: Assets, playtest: &Playtest) -> Self {
        Self {
            hosts: assets.hosts,
            changed_code_asks: playtest.changed_code == ChangedCode::Ask,
        }
    }

    /// Each way in which `new` is looser, in words that read on from "It ".
    pub(super) fn loosenings(&self, new: &Self) -> Vec<String> {
        let mut ways = match (&self.hosts, &new.hosts) {
            (None, _) => Vec::new(),
            (Some(_), None) => vec!["allows assets from any host".to_owned()],
            (Some(old), Some(new)) => {
                let more = new.iter().filter(|host| !old.contains(host));
                more.map(|host| format!("allows assets from {host}"))
                    .collect()
            }
        };
        if self.changed_code_asks && !new.changed_code_asks {
            ways.push("no longer asks before a playtest runs an agent's code".to_owned());
        }
        ways
    }

    /// The stricter of each of the two.
    pub(super) fn and(&self, other: &Self) -> Self {
        let mut hosts = self.hosts.clone().or_else(|| other.hosts.clone());
        if let (Some(hosts), Some(others)) = (&mut hosts, &other.hosts) {
            hosts.retain(|host| others.contains(host));
        }
        Self {
            hosts,
            changed_code_asks: self.changed_code_asks || other.changed_code_asks,
        }
    }
}

fn hosts<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Vec<String>>, D::Error> {
    let is_label = |label: &str| {
        !label.is_empty() && label.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
    };
    let is_host = |host: &String| {
        let name = host.strip_prefix("*.").unwrap_or(host);
        (name.contains('.') || host == "localhost") && name.split('.').all(is_label)
    };
    let hosts = words(&serde_json::Value::deserialize(input)?);
    let hosts = hosts.filter(|hosts| hosts.iter().all(is_host));
    hosts.map(Some).ok_or_else(|| {
        serde::de::Error::custom(
            "expected host names with no scheme, port or path, like \"example.com\" or \"*.example.com\"",
        )
    })
}
