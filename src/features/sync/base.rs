//! What each script held when its file and the place last agreed, which tells who has changed it.

use std::collections::{BTreeMap, BTreeSet};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::folder::Folder;
use crate::home::Home;
use crate::problem::{Context, Result};
use crate::project::names::{self, Names, Role};
use crate::project::{Node, Source, Values};

/// What the files say of an instance, besides its text.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Declared {
    pub role: Option<Role>,
    pub class: Option<String>,
    pub values: Values,
}

#[derive(Default, Serialize, Deserialize)]
struct Notes {
    declared: Vec<(Names, Declared)>,
    ignored: BTreeSet<String>,
    stranded: BTreeSet<Names>,
}

impl From<&Node> for Declared {
    fn from(node: &Node) -> Self {
        Self {
            role: node.script.map(|script| script.role),
            class: node.class.clone(),
            values: node.values.clone(),
        }
    }
}

/// While this is held, no other sync works on the same folder and place.
pub struct Base {
    pub digests: BTreeMap<Names, String>,
    /// As of when each was last carried into the place.
    pub declared: BTreeMap<Names, Declared>,
    /// The lines that have said what is not mirrored.
    pub ignored: BTreeSet<String>,
    /// The files that could not be pushed, as of the last pass that missed none.
    pub stranded: BTreeSet<Names>,
    stem: String,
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
        const DOING: &str = "Cannot open sync's notes in placeguard's home";
        let root = folder.root.canonicalize();
        let root = root.context(format!("Cannot read {}", folder.root.display()))?;
        let source = match &folder.source {
            Source::Folders(mounts) => serde_json::json!(mounts),
            Source::Project(file) => file.to_string_lossy().into(),
        };
        let key = serde_json::json!([root.to_string_lossy(), source, place]).to_string();
        let stem = format!(
            "sync/{:.32}",
            blake3::hash(key.as_bytes()).to_hex().as_str()
        );
        std::fs::create_dir_all(home.file("sync")).context(DOING)?;
        let lock = std::fs::File::create(home.file(&format!("{stem}.lock"))).context(DOING)?;
        lock.lock().context(DOING)?;
        let pairs: Vec<(Names, String)> = load(home, &format!("{stem}.json"));
        let Notes {
            declared,
            ignored,
            stranded,
        } = load(home, &format!("{stem}.notes.json"));
        Ok(Self {
            digests: pairs.into_iter().collect(),
            declared: declared.into_iter().collect(),
            ignored,
            stranded,
            stem,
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

    /// Whether anything is remembered at that path, or inside it.
    pub fn reaches(&self, names: &[String]) -> bool {
        names::within(&self.digests, names).next().is_some()
    }

    pub fn rename(&mut self, from: &[String], to: &[String]) {
        rename_in(&mut self.digests, from, to);
        rename_in(&mut self.declared, from, to);
    }

    pub fn save(self) -> Result<()> {
        let (declared, ignored) = (self.declared.into_iter().collect(), self.ignored);
        let pairs = serde_json::to_vec(&Vec::from_iter(&self.digests));
        let notes = serde_json::to_vec(&Notes {
            declared,
            ignored,
            stranded: self.stranded,
        });
        for (ending, json) in [("json", pairs), ("notes.json", notes)] {
            (self.home).update(
                &format!("{}.{ending}", self.stem),
                &json.context("Cannot write JSON")?,
            )?;
        }
        Ok(())
    }
}

/// With nothing remembered, every difference is a conflict, so nothing can be lost.
fn load<T: DeserializeOwned + Default>(home: &Home, name: &str) -> T {
    serde_json::from_slice(&std::fs::read(home.file(name)).unwrap_or_default()).unwrap_or_default()
}

fn rename_in<T>(map: &mut BTreeMap<Names, T>, from: &[String], to: &[String]) {
    let inside = Vec::from_iter(names::within(map, from).cloned());
    let moved = Vec::from_iter(inside.iter().filter_map(|old| {
        let new = to.iter().chain(old.iter().skip(from.len())).cloned();
        Some((new.collect(), map.remove(old)?))
    }));
    map.extend(moved);
}
