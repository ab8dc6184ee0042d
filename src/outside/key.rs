//! A service's secret key: where it comes from, and keeping it out of what is shown.

use std::collections::{BTreeMap, HashSet, VecDeque};
use std::fmt;
use std::io::{ErrorKind, Read};
use std::ops::Range;
use std::path::Path;
use std::process::Command;

use serde::{Deserialize, Serialize};
use ureq::http::HeaderValue;

use crate::problem::{Context, Problem, Result};

const SHORTEST: usize = 8;
const LONGEST: usize = 8192;
/// So many characters of a key in a row give part of it away. They fill a `u128`.
const TELLING: usize = 16;
/// What a key may hold besides letters and digits.
const SIGNS: &[u8] = b"+/=_-.~";
const MASK: &str = "[masked]";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Service {
    Cloud,
    Look,
}

impl Service {
    /// No process that we start for others gets these.
    pub const VARIABLES: [&str; 2] = [Self::Cloud.variable(), Self::Look.variable()];

    /// Keeps [`Self::VARIABLES`] from a child that inherits our environment.
    pub fn withhold_keys(command: &mut Command) {
        for name in Self::VARIABLES {
            command.env_remove(name);
        }
    }

    /// A name of our own, since a bridge may rely on the service's usual one, and a key that was set
    /// for another program is not ours to spend.
    pub const fn variable(self) -> &'static str {
        match self {
            Self::Cloud => "PLACEGUARD_CLOUD_KEY",
            Self::Look => "PLACEGUARD_LOOK_KEY",
        }
    }
}

/// The keys in one front's environment. The controller's own environment is that of whichever front
/// came first, so it is never consulted. This is serialised for the controller's socket alone.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Keys(BTreeMap<String, String>);

#[derive(Clone)]
pub struct Key(HeaderValue);

impl Keys {
    pub fn here() -> Self {
        Self::found(|name| std::env::var(name).ok())
    }

    pub fn among(environment: &BTreeMap<String, String>) -> Self {
        Self::found(|name| environment.get(name).cloned())
    }

    fn found(value: impl Fn(&str) -> Option<String>) -> Self {
        let set = |name: &str| Some((name.to_owned(), value(name)?));
        Self(Service::VARIABLES.into_iter().filter_map(set).collect())
    }

    /// From the service's variable, or else from `file`.
    pub fn get(&self, service: Service, file: &Path) -> Result<Key> {
        let (variable, name) = (service.variable(), file.display());
        if let Some(text) = self.0.get(variable).filter(|text| !text.trim().is_empty()) {
            return Key::parse(text.as_bytes(), service, variable);
        }
        let mut bytes = Vec::new();
        let read = std::fs::File::open(file)
            .and_then(|file| file.take(2 * LONGEST as u64).read_to_end(&mut bytes));
        if matches!(&read, Err(error) if error.kind() == ErrorKind::NotFound) {
            return Err(Problem::new("There is no API key.").hint(format!(
                "Ask the user to save it in {name}, or to set {variable} where placeguard is started."
            )));
        }
        read.context(format!("Cannot read {name}"))?;
        Key::parse(&bytes, service, &name.to_string())
    }
}

impl Key {
    /// No message quotes what was read.
    fn parse(bytes: &[u8], service: Service, source: &str) -> Result<Self> {
        if bytes.contains(&0) {
            return Err(Problem::new(format!("{source} is not UTF-8 text."))
                .hint("Save it as UTF-8. Windows PowerShell's `>` writes UTF-16."));
        }
        let text = String::from_utf8_lossy(bytes);
        let text = text.trim_start_matches('\u{feff}').trim();
        let assigned = text.strip_prefix(&format!("{}=", service.variable()));
        let text = assigned.unwrap_or(text).trim_matches(['"', '\'']);
        let fits = |byte: u8| byte.is_ascii_alphanumeric() || SIGNS.contains(&byte);
        let fault = match text.len() {
            0 => "it is empty",
            length if length > LONGEST => "it is too long",
            _ if !text.bytes().all(fits) => {
                "it contains a space, a line break or an unusual character"
            }
            length if length < SHORTEST => "it is too short",
            _ => return HeaderValue::from_str(text).map(Self).context(source),
        };
        Err(
            Problem::new(format!("{source} is not a valid API key: {fault}."))
                .hint("It must contain only the key, on one line."),
        )
    }

    pub fn header(&self) -> HeaderValue {
        let mut header = self.0.clone();
        header.set_sensitive(true);
        header
    }

    /// Masks the key and any telling part of it, also where it is escaped for JSON or a URL.
    pub fn scrub(&self, text: &str) -> String {
        let (mut clean, mut done) = (String::new(), 0);
        for found in self.find(text.as_bytes()) {
            clean.extend([text.get(done..found.start).unwrap_or_default(), MASK]);
            done = found.end;
        }
        clean + text.get(done..).unwrap_or_default()
    }

    /// Whether [`Self::scrub`] would mask anything.
    pub fn is_in(&self, bytes: &[u8]) -> bool {
        !self.find(bytes).is_empty()
    }

    /// In order, and apart. A key is ASCII, so each starts and ends at a character's boundary.
    fn find(&self, text: &[u8]) -> Vec<Range<usize>> {
        let width = self.0.len().min(TELLING);
        let kept = u128::MAX >> (8 * (TELLING - width));
        let push = |window: u128, byte: u8| ((window << 8) | u128::from(byte)) & kept;
        let pack = |part: &[u8]| part.iter().copied().fold(0, push);
        let parts: HashSet<u128> = self.0.as_bytes().windows(width).map(pack).collect();

        let mut found: Vec<Range<usize>> = Vec::new();
        let (mut window, mut starts, mut at) = (0, VecDeque::new(), 0);
        while let Some((byte, length)) = text.get(at..).and_then(unescape) {
            if starts.len() == width {
                starts.pop_front();
            }
            starts.push_back(at);
            (window, at) = (push(window, byte), at + length);
            if let Some(&start) = starts.front().filter(|_| parts.contains(&window)) {
                match found.last_mut() {
                    Some(last) if last.end >= start => last.end = at,
                    _ => found.push(start..at),
                }
            }
        }
        found
    }
}

/// The first byte that `text` stands for, and how many spell it. Only a key's punctuation is ever
/// escaped, and reading more would let a stray `%` hide the start of a key.
fn unescape(text: &[u8]) -> Option<(u8, usize)> {
    let sign = |digits: [u8; 2], length| {
        let mut byte = [0];
        hex::decode_to_slice(digits, &mut byte).ok()?;
        let [byte] = byte;
        SIGNS.contains(&byte).then_some((byte, length))
    };
    let escaped = match *text {
        [b'\\', b'/', ..] => Some((b'/', 2)),
        [b'\\', b'u', b'0', b'0', high, low, ..] => sign([high, low], 6),
        [b'%', high, low, ..] => sign([high, low], 3),
        _ => None,
    };
    escaped.or_else(|| Some((*text.first()?, 1)))
}

impl fmt::Debug for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(MASK)
    }
}

impl fmt::Debug for Keys {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
    }
}
