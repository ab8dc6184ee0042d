//! Who may use the HTTP front: a program on this machine that can read the home.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use axum::http::HeaderMap;
use axum::http::header::{HOST, ORIGIN};
use axum::http::uri::Authority;

use super::headers::{bearer, single};
use crate::home::Home;
use crate::problem::{Context, Problem, Result};

const TOKEN_FILE: &str = "http-token";
const SHORTEST_TOKEN: usize = 32;
const LOOPBACK_NAMES: [&str; 3] = ["127.0.0.1", "localhost", "[::1]"];

/// The bearer token. Only its hash is held, so it cannot end up in a log.
pub struct Token(blake3::Hash);

impl Token {
    /// Each name of `serve --as` has a token of its own, since rules can give it more rights.
    pub fn path(home: &Home, entry: Option<&str>) -> PathBuf {
        match entry {
            Some(entry) => home.file(&format!("{TOKEN_FILE}-{entry}")),
            None => home.file(TOKEN_FILE),
        }
    }

    /// Reads the home's token, and makes one the first time.
    pub fn load(home: &Home, entry: Option<&str>) -> Result<Self> {
        let path = Self::path(home, entry);
        if !path.exists() {
            create(home, &path).context(format!("Cannot write {}", path.display()))?;
        }
        let bytes = std::fs::read(&path).context(format!("Cannot read {}", path.display()))?;
        let text = String::from_utf8_lossy(&bytes);
        let token = text.trim_start_matches('\u{feff}').trim();
        if token.len() < SHORTEST_TOKEN || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            let cause = format!(
                "{} must contain one word of at least {SHORTEST_TOKEN} ASCII characters.",
                path.display()
            );
            return Err(
                Problem::new(cause).hint("Delete it, and `placeguard serve` makes a new one.")
            );
        }
        Ok(Self(blake3::hash(token.as_bytes())))
    }

    pub(super) fn is_in(&self, headers: &HeaderMap) -> bool {
        // blake3's hashes compare in constant time.
        bearer(headers).is_some_and(|token| blake3::hash(token.as_bytes()) == self.0)
    }
}

/// Of two that start at once, both use the token of the first.
fn create(home: &Home, path: &Path) -> std::io::Result<()> {
    let mut draft = tempfile::NamedTempFile::new_in(home.root())?;
    draft.write_all(hex::encode(rand::random::<[u8; 32]>()).as_bytes())?;
    draft.as_file().sync_all()?;
    match draft.persist_noclobber(path) {
        Err(failed) if failed.error.kind() != ErrorKind::AlreadyExists => Err(failed.error),
        _ => Ok(()),
    }
}

/// A web page can reach a loopback port under its own name (DNS rebinding), or from its own
/// origin. Either shows in a header that the page cannot set.
pub(super) fn is_local(headers: &HeaderMap) -> bool {
    let Some(host) = single(headers, HOST).filter(|host| !host.contains('@')) else {
        return false;
    };
    let is_loopback = host.parse::<Authority>().is_ok_and(|authority| {
        LOOPBACK_NAMES.contains(&authority.host().to_ascii_lowercase().as_str())
    });
    let own = format!("http://{host}");
    let mut origins = headers.get_all(ORIGIN).iter();
    is_loopback && origins.all(|origin| origin.as_bytes().eq_ignore_ascii_case(own.as_bytes()))
}
