//! Work that goes on after its request is answered: a Luau task, or an upload.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tokio::time::Instant;

use super::api::{Api, Body, Fault, universe_path};
use super::json;
use super::listing::Paging;
use crate::kernel::gate::Lease;
use crate::outside::http::Method;
use crate::problem::{Problem, Result};

const FIRST_PAUSE: Duration = Duration::from_millis(200);
/// A task may be asked about 45 times a minute.
const LAST_PAUSE: Duration = Duration::from_secs(2);
const LONGEST_PAGE_OF_LOGS: u32 = 10_000;
const MOST_PAGES_OF_LOGS: usize = 10;

/// The path of an upload, or of a task of the open place. It goes into a URL as it is.
pub struct Operation(String);

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Progress {
    /// What `status` takes.
    #[serde(skip_deserializing)]
    id: String,
    done: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    state: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    output: Option<Box<RawValue>>,
    #[serde(alias = "response", skip_serializing_if = "Option::is_none")]
    asset: Option<Box<RawValue>>,
    #[serde(skip_deserializing, skip_serializing_if = "Vec::is_empty")]
    logs: Vec<String>,
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    note: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Logs {
    luau_execution_session_task_logs: Option<Vec<Chunk>>,
    next_page_token: Option<String>,
}

#[derive(Deserialize)]
struct Chunk {
    messages: Option<Vec<String>>,
}

impl Operation {
    /// Neither an agent nor a reply can make this reach anything else that the key may read.
    pub fn at(path: &str, universe: u64, place: u64) -> Result<Self> {
        let is_plain =
            |id: &&str| !id.is_empty() && id.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
        let own = path.strip_prefix(&format!("universes/{universe}/places/{place}/"));
        let segments = Vec::from_iter(own.unwrap_or(path).split('/'));
        let is_known = matches!(
            (own, segments.as_slice()),
            (None, ["operations", _])
                | (Some(_), [.., "luau-execution-sessions", _, "tasks", _])
                | (Some(_), [.., "luau-execution-session-tasks", _])
        );
        (is_known && segments.iter().all(is_plain))
            .then(|| Self(path.to_owned()))
            .ok_or_else(|| {
                Problem::new(
                    "That `id` does not belong to an upload, or to a Luau task of this place.",
                )
            })
    }

    /// The operation that a write's reply names. Without one, the write may still have been taken.
    pub(super) fn begun(reply: &str, universe: u64, place: u64) -> Result<Self, Fault> {
        #[derive(Deserialize)]
        struct Named {
            path: String,
        }
        let named = json::reply::<Named>(reply);
        let begun = named.and_then(|named| Self::at(&named.path, universe, place));
        begun.map_err(|_| Fault::unclear(json::unexpected()))
    }

    fn is_upload(&self) -> bool {
        self.0.starts_with("operations/")
    }

    fn path(&self) -> String {
        match self.is_upload() {
            true => format!("/assets/v1/{}", self.0),
            false => format!("/cloud/v2/{}", self.0),
        }
    }

    /// For one that has been taken, and cannot be asked about just now.
    pub fn out_of_sight(&self, why: &Problem) -> Progress {
        Progress {
            id: self.0.clone(),
            note: Some(format!("It has started. {} {ASK_AGAIN}", why.cause)),
            ..Progress::default()
        }
    }
}

const ASK_AGAIN: &str = "Do not send it again: call `status` with this id.";

impl Progress {
    pub fn has_failed(&self) -> bool {
        self.error.is_some() || matches!(self.state.as_deref(), Some("FAILED" | "CANCELLED"))
    }
}

impl Api {
    pub async fn run_luau(
        &self,
        lease: &Lease,
        universe: u64,
        place: u64,
        code: &str,
    ) -> Result<Operation, Fault> {
        let root = universe_path(universe);
        let path = format!("{root}/places/{place}/luau-execution-session-tasks");
        let body = Body::json(serde_json::json!({ "script": code }).to_string());
        let reply = self.write(lease, Method::POST, &path, body).await?;
        Operation::begun(&reply, universe, place)
    }

    /// Asks until it has ended, or for about `patience`.
    pub async fn follow(&self, operation: &Operation, patience: Duration) -> Result<Progress> {
        let (deadline, mut pause) = (Instant::now() + patience, FIRST_PAUSE);
        loop {
            let mut progress: Progress = json::reply(&self.get(&operation.path()).await?)?;
            progress.id.clone_from(&operation.0);
            progress.done |= progress.has_failed() || progress.state.as_deref() == Some("COMPLETE");
            if !progress.done && Instant::now() + pause < deadline {
                tokio::time::sleep(pause).await;
                pause = (pause * 2).min(LAST_PAUSE);
                continue;
            }
            if !progress.done {
                progress.note = Some(format!("It is still running. {ASK_AGAIN}"));
            } else if !operation.is_upload()
                && let Err(problem) = self.logs(operation, &mut progress.logs).await
            {
                progress.note = Some(format!("Its logs are incomplete. {}", problem.cause));
            }
            return Ok(progress);
        }
    }

    async fn logs(&self, task: &Operation, lines: &mut Vec<String>) -> Result<()> {
        let mut cursor = String::new();
        for _ in 0..MOST_PAGES_OF_LOGS {
            let paging = Paging {
                prefix: "",
                cursor: &cursor,
                limit: LONGEST_PAGE_OF_LOGS,
            };
            let path = format!("{}/logs{}", task.path(), paging.query(paging.limit));
            let page: Logs = json::reply(&self.get(&path).await?)?;
            let chunks = page.luau_execution_session_task_logs.into_iter().flatten();
            lines.extend(chunks.filter_map(|chunk| chunk.messages).flatten());
            cursor = page.next_page_token.unwrap_or_default();
            if cursor.is_empty() {
                return Ok(());
            }
        }
        Err(Problem::new("There are too many pages of them."))
    }
}
