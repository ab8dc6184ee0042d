//! What each script held when its file and the place last agreed, which tells who has changed it.

use std::collections::BTreeMap;

use super::folder::Folder;
use super::names::Names;
use crate::home::Home;
use crate::problem::{Context, Result};

/// While this is held, no other sync works on the same folder and place.
pub struct Base {
    pub digests: BTreeMap<Names, String>,
    name: String,
    home: Home,
    _lock: std::fs::File,
}

/// How a script stands, seen from the side that is copied.
#[derive(PartialEq)]
pub enum SyncState {
    Same,
    SourceChanged,
    TargetChanged,
    BothChanged,
}

impl Base {
    pub fn open(home: &Home, folder: &Folder, place: &str) -> Result<Self> {
        const DOING: &str = "Cannot open what sync remembers";
        let root = folder.root.canonicalize();
        let root = root.context(format!("Cannot read {}", folder.root.display()))?;
        let key = serde_json::json!([root.to_string_lossy(), folder.mounts, place]).to_string();
        let stem = format!(
            "sync/{:.32}",
            blake3::hash(key.as_bytes()).to_hex().as_str()
        );
        std::fs::create_dir_all(home.file("sync")).context(DOING)?;
        let lock = std::fs::File::create(home.file(&format!("{stem}.lock"))).context(DOING)?;
        lock.lock().context(DOING)?;
        let name = format!("{stem}.json");
        // With nothing remembered, every difference is a conflict, so nothing can be lost.
        let kept = std::fs::read(home.file(&name)).unwrap_or_default();
        let pairs: Vec<(Names, String)> = serde_json::from_slice(&kept).unwrap_or_default();
        Ok(Self {
            digests: pairs.into_iter().collect(),
            name,
            home: home.clone(),
            _lock: lock,
        })
    }

    /// Each side is a digest, or `None` where there is no such script. Agreement is remembered.
    pub fn compare(
        &mut self,
        names: &Names,
        source: Option<&str>,
        target: Option<&str>,
    ) -> SyncState {
        let base = self.digests.get(names).map(String::as_str);
        if source == target {
            self.agree(names, source.map(str::to_owned));
            SyncState::Same
        } else if target == base {
            SyncState::SourceChanged
        } else if source == base {
            SyncState::TargetChanged
        } else {
            SyncState::BothChanged
        }
    }

    pub fn agree(&mut self, names: &Names, digest: Option<String>) {
        match digest {
            Some(digest) => self.digests.insert(names.clone(), digest),
            None => self.digests.remove(names),
        };
    }

    pub fn save(&self) -> Result<()> {
        let pairs = serde_json::to_vec(&Vec::from_iter(&self.digests));
        (self.home).update(&self.name, &pairs.context("Cannot write JSON")?)
    }
}
