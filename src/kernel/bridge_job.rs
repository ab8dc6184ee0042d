//! Work that a bridge goes on with after its reply. Asking after it only ever reads.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::replies::{added, job_of, shortened};
use crate::home::Home;
use crate::policy::Recording;
use crate::problem::{Context, Result};
use crate::rpc::ToolResult;
use crate::studio::adapter::JobState;
use crate::studio::runtime::Added;
use crate::studio::{Link, Vm};

/// A file for each job, named for its write's operation, tells the next controller of it.
const FOLDER: &str = "bridge-jobs";

#[derive(Clone, Serialize, Deserialize)]
pub struct BridgeJob {
    id: String,
    /// What its first reply has already named.
    added: Added,
    /// Held by the one task that asks after it.
    #[serde(skip)]
    pub(super) follower: Arc<tokio::sync::Mutex<()>>,
}

/// What asking after a job has shown.
pub(super) enum Progress {
    Running,
    Ended { added: Added, error: Option<String> },
    Forgotten,
}

impl BridgeJob {
    pub fn begun_by(link: &Link, recording: &Recording, reply: &ToolResult) -> Option<Self> {
        Some(Self {
            id: job_of(link, recording, reply)?,
            added: added(recording, reply),
            follower: Arc::default(),
        })
    }

    /// `None` if the bridge or Studio could not be asked.
    pub(super) async fn progress(&self, vm: &Vm, recording: &Recording) -> Option<Progress> {
        let report = vm.link().ask_after_job(&vm.window, &self.id).await.ok()?;
        let error = match vm.link().adapter().ok()?.job_state(&report) {
            JobState::Unreached => return None,
            JobState::Running => return Some(Progress::Running),
            JobState::Forgotten => return Some(Progress::Forgotten),
            JobState::Ended => None,
            JobState::Failed(error) => Some(shortened(&error)),
        };
        // A path that is named twice would stand for two instances.
        let mut added = added(recording, &report);
        if added.paths.is_empty() {
            added.paths.clone_from(&self.added.paths);
        }
        added.tags.extend(self.added.tags.iter().cloned());
        added.tags.sort();
        added.tags.dedup();
        Some(Progress::Ended { added, error })
    }

    pub(super) fn save(&self, home: &Home, operation: &str) -> Result<()> {
        let json = serde_json::to_vec(self).context("Cannot save a bridge's job")?;
        home.write(&file_name(operation), &json)
    }

    pub(super) fn load(home: &Home, operation: &str) -> Option<Self> {
        serde_json::from_slice(&std::fs::read(home.file(&file_name(operation))).ok()?).ok()
    }

    /// Deletes the files of all but these operations.
    pub(super) fn keep_only<'a>(home: &Home, operations: impl Iterator<Item = &'a str>) {
        let kept = Vec::from_iter(operations.map(|it| home.file(&file_name(it))));
        for file in std::fs::read_dir(home.file(FOLDER))
            .into_iter()
            .flatten()
            .flatten()
        {
            if !kept.contains(&file.path()) {
                let _ = std::fs::remove_file(file.path());
            }
        }
    }
}

fn file_name(operation: &str) -> String {
    format!("{FOLDER}/{operation}.json")
}
