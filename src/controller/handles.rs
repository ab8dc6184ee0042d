//! What clients know as jobs: calls of our own tools that go on after their client has a handle.
//! A bridge's call never becomes one, since its result must return as it was sent.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::pipeline::CallContext;
use crate::events::{Event, EventKind};
use crate::problem::{Problem, Result};
use crate::rpc::{Answer, ToolResult, object};

/// Beyond either, the oldest of those that have ended are forgotten.
const MOST_KEPT: usize = 64;
const MOST_BYTES: usize = 64 << 20;

#[derive(Default)]
pub(super) struct Jobs(Mutex<VecDeque<Arc<Job>>>);

pub(super) struct Job {
    /// Random, so that one from an earlier controller fits none of ours.
    pub id: String,
    tool: String,
    /// What the `job` tool is called for its client.
    asked_by: String,
    owner: Owner,
    started: Instant,
    cancel: CancellationToken,
    ended: tokio::sync::SetOnce<Ended>,
}

/// As for `undo`, a client that has connected anew is still the same one.
#[derive(PartialEq)]
struct Owner {
    client: String,
    entry: Option<String>,
    bridge: String,
}

struct Ended {
    state: &'static str,
    took: Duration,
    answer: Answer,
}

impl Owner {
    fn of(job: &CallContext) -> Self {
        Self {
            client: job.checked.call().client.clone(),
            entry: job.caller.entry.clone(),
            bridge: job.link().bridge.key.clone(),
        }
    }
}

impl Jobs {
    /// Those of the client that made this call, newest first.
    pub fn of(&self, job: &CallContext) -> Vec<Arc<Job>> {
        let (owner, all) = (Owner::of(job), self.0.lock());
        let own = all.iter().filter(|handle| handle.owner == owner);
        own.cloned().collect()
    }

    fn trim(&self) {
        let (mut count, mut bytes) = (0, 0);
        self.0.lock().retain(|handle| {
            let Some(Ended { answer, .. }) = handle.ended.get() else {
                return true;
            };
            count += 1;
            bytes += answer.as_ref().map_or(0, |result| result.get().len());
            count == 1 || (count <= MOST_KEPT && bytes <= MOST_BYTES)
        });
    }
}

impl Job {
    fn state(&self) -> &'static str {
        match self.ended.get() {
            Some(ended) => ended.state,
            None if self.cancel.is_cancelled() => "cancelling",
            None => "running",
        }
    }

    pub fn status(&self) -> Value {
        let took = (self.ended.get()).map_or_else(|| self.started.elapsed(), |ended| ended.took);
        json!({ "job": self.id, "tool": self.tool, "state": self.state(), "seconds": took.as_secs() })
    }

    /// The answer for as long as there is no other.
    pub fn unfinished(&self) -> Answer {
        let (mut status, id, tool) = (object(self.status()), &self.id, &self.asked_by);
        let next = format!(
            "This call goes on: do not send it again. For its result, call {tool} with action \
             wait and id {id}."
        );
        status.insert("next".to_owned(), next.into());
        ToolResult::data(status.into()).close()
    }

    pub async fn answer(&self) -> Answer {
        self.ended.wait().await.answer.clone()
    }

    pub fn cancel(&self) -> Result<()> {
        if self.ended.initialized() && !self.cancel.is_cancelled() {
            return Err(Problem::new("That job has ended already.")
                .hint("`wait` gives its result, and `undo` takes an edit back."));
        }
        self.cancel.cancel();
        Ok(())
    }

    fn event(&self) -> Event {
        let (id, tool, client, state) = (&self.id, &self.tool, &self.owner.client, self.state());
        Event::new(EventKind::Job, format!("Job {id} ({tool}): {state}."))
            .with(json!({ "job": id, "tool": tool, "client": client, "state": state }))
    }
}

impl CallContext {
    /// Brackets mark the entries of our own fronts, such as `placeguard call`, which wait as long
    /// as it takes.
    pub(super) fn may_outlast_its_client(&self) -> bool {
        let entry = self.caller.entry.as_ref();
        self.native().is_some_and(|tool| tool.may_be_a_job)
            && !entry.is_some_and(|entry| entry.starts_with('('))
    }

    /// As [`Self::run`], until the client would give up. Then it answers with a handle, and goes on.
    pub(super) async fn run_or_hand_over(self) -> Answer {
        let (job, started) = (Arc::new(self), Instant::now());
        let running = Arc::clone(&job);
        let mut work = Box::pin(async move { running.run().await });
        let patience = job.controller.config.job_after;
        if let Ok(answer) = tokio::time::timeout(patience, &mut work).await {
            return answer;
        }
        let toolbox = job.caller.attachment.known_toolbox();
        let asked_by = toolbox.as_ref().and_then(|tools| tools.listed_as("job"));
        let Some(asked_by) = asked_by.filter(|_| !job.exchange.cancel.is_cancelled()) else {
            return work.await;
        };
        let handle = Arc::new(Job {
            id: format!("j{}", hex::encode(rand::random::<[u8; 4]>())),
            tool: job.checked.call().tool.clone(),
            asked_by: asked_by.to_owned(),
            owner: Owner::of(&job),
            started,
            cancel: CancellationToken::new(),
            ended: tokio::sync::SetOnce::new(),
        });
        let controller = Arc::clone(&job.controller);
        controller.handles.0.lock().push_front(Arc::clone(&handle));
        controller.events.emit(handle.event());
        let unfinished = handle.unfinished();
        tokio::spawn(async move {
            let (state, answer) = tokio::select! {
                // A cancellation that was accepted stands, even if the work ends in the same moment.
                biased;
                () = handle.cancel.cancelled() => ("cancelled", job.call_off(work.as_mut()).await),
                answer = &mut work => match ToolResult::reports_error(&answer) {
                    true => ("failed", answer),
                    false => ("done", answer),
                },
            };
            let took = started.elapsed();
            let _ = handle.ended.set(Ended {
                state,
                took,
                answer,
            });
            controller.handles.trim();
            controller.events.emit(handle.event());
        });
        unfinished
    }
}
