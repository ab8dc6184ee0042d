//! Cancelling a job: stop its call, and take back what that had changed.

use std::pin::Pin;
use std::time::Duration;

use super::pipeline::CallContext;
use crate::model::{Outcome, Scope};
use crate::problem::{Problem, Result};
use crate::rpc::{Answer, ToolResult};
use crate::studio::Vm;

/// How long guarded code has to stop and answer, before its reply is no longer waited for.
const STOPPING_TIME: Duration = Duration::from_secs(5);
const POLL: Duration = Duration::from_millis(100);

/// The latest write of a call whose intent is on disk. Any earlier try was rolled back.
#[derive(Clone)]
pub(super) struct Sent {
    pub record: i64,
    /// Where guarded code runs, and under which operation.
    pub guarded: Option<(Vm, String)>,
}

impl CallContext {
    /// `work` is this call's own run.
    pub(super) async fn call_off(&self, mut work: Pin<&mut impl Future>) -> Answer {
        let guarded = self.sent.lock().clone().and_then(|sent| sent.guarded);
        // The guard's own rollback is the cleanest, and its reply the best evidence.
        let interrupt = async {
            if let Some((vm, operation)) = guarded {
                let _ = vm.interrupt(&operation).await;
                std::future::pending().await
            }
        };
        let has_ended = tokio::select! {
            biased;
            _ = tokio::time::timeout(STOPPING_TIME, interrupt) => false,
            _ = work.as_mut() => true,
        };
        self.exchange.cancel.cancel();
        if !has_ended {
            work.await;
        }
        let sent = self.sent.lock().clone();
        let said = match sent {
            Some(sent) => self.roll_back(sent.record).await,
            None => Ok("Nothing was changed.".to_owned()),
        };
        match said {
            Ok(said) => ToolResult::text(format!("Cancelled. {said}")),
            Err(problem) => ToolResult::error(format!("Cancelled, but not rolled back. {problem}")),
        }
        .close()
    }

    async fn roll_back(&self, id: i64) -> Result<String> {
        let (ledger, unsettled) = (&self.controller.ledger, &self.controller.unsettled);
        while unsettled.holds(id) {
            tokio::time::sleep(POLL).await;
        }
        let record = ledger.run(move |journal| journal.existing(id)).await?;
        let (settlement, intent) = (record.settlement, record.intent);
        // A write that may touch the place learns its session. So does a playtest's start, which
        // only waits its turn there.
        let in_place = intent.place.is_some_and(|place| !place.session.is_empty())
            && intent.scope != Some(Scope::Session);
        let said = match settlement.outcome {
            Outcome::Applied | Outcome::Partial if !settlement.changes.is_empty() => {
                let undo = self.take_back(id).await.map_err(|mut problem| {
                    problem.cause = format!("Record {id} stands: {}", problem.cause);
                    problem
                })?;
                format!("It had been applied as record {id}, and record {undo} has undone that.")
            }
            Outcome::Unchanged | Outcome::Applied | Outcome::Partial => {
                format!("Record {id} was rolled back.")
            }
            Outcome::Unknown | Outcome::Pending if in_place => {
                let cause = format!("Nothing shows what record {id} did to the place.");
                return Err(Problem::new(cause).hint("Check the place."));
            }
            outcome => format!(
                "Record {id} is {outcome}. What it had done in a playtest or outside Studio stays."
            ),
        };
        Ok([vec![said], settlement.gaps].concat().join(" "))
    }
}
