//! What is remembered of one Studio's playtest.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::action::Dm;
use crate::rpc::object;
use crate::studio::runtime::Note;

const MOST_FAILING_SHOWN: usize = 20;
const MOST_REMEMBERED: usize = 1000;

#[derive(Default)]
pub struct Memory {
    /// Held while a test starts or stops. Starting one before the last has settled can wedge Studio.
    pub transition: tokio::sync::Mutex<()>,
    pub launches: AtomicU64,
    pub scripts: Mutex<Vec<Arc<Installed>>>,
    /// The DataModels that have been given their persisted scripts. It is held while one is.
    pub restored: tokio::sync::Mutex<HashSet<Dm>>,
}

pub struct Installed {
    pub name: String,
    pub dm: Dm,
    pub notes: Arc<Mutex<Notes>>,
    pub uninstall: CancellationToken,
    pub over: CancellationToken,
    /// Why it no longer runs.
    pub ended: Mutex<Option<String>>,
}

/// What a program has asserted and reached, as far as there is room.
#[derive(Default)]
pub struct Notes {
    /// The latest result of each assertion.
    pub results: BTreeMap<String, bool>,
    pub failures: Vec<Note>,
    pub milestones: Vec<String>,
}

impl Memory {
    /// For when no test runs: what is left is of the last one.
    pub async fn forget_scripts(&self) {
        for installed in self.scripts.lock().drain(..) {
            installed.uninstall.cancel();
        }
        self.restored.lock().await.clear();
    }

    pub fn listed_scripts(&self) -> Vec<Value> {
        self.scripts
            .lock()
            .iter()
            .map(|installed| installed.to_json())
            .collect()
    }

    pub fn is_blank(&self) -> bool {
        let restored = self.restored.try_lock();
        self.scripts.lock().is_empty() && restored.is_ok_and(|restored| restored.is_empty())
    }
}

impl Installed {
    pub fn is_running(&self) -> bool {
        !self.over.is_cancelled()
    }

    fn to_json(&self) -> Value {
        let notes = self.notes.lock();
        let with = |wanted| notes.results.iter().filter(move |(_, ok)| **ok == wanted);
        let failing = with(false).map(|(name, _)| name).take(MOST_FAILING_SHOWN);
        let mut body = object(json!({
            "name": self.name,
            "dm": self.dm,
            "running": self.is_running(),
            "passing": with(true).count(),
            "failing": Vec::from_iter(failing),
        }));
        body.extend((self.ended.lock().clone()).map(|why| ("ended".to_owned(), why.into())));
        body.into()
    }
}

impl Notes {
    pub fn add(&mut self, note: Note) {
        let Some(ok) = note.ok else {
            if self.milestones.len() < MOST_REMEMBERED {
                self.milestones.push(note.name);
            }
            return;
        };
        if self.results.len() < MOST_REMEMBERED || self.results.contains_key(&note.name) {
            self.results.insert(note.name.clone(), ok);
        }
        let is_new = self.failures.iter().all(|other| other.name != note.name);
        if !ok && is_new && self.failures.len() < MOST_REMEMBERED {
            self.failures.push(note);
        }
    }
}
