//! Cancelling a job: stop its call, and take back what that had changed.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;

use crate::features::undo::Undo;
use crate::journal::JournalWriter;
use crate::kernel::{CallContext, Settler};
use crate::model::{Outcome, Scope};
use crate::problem::{Problem, Result};
use crate::rpc::{Answer, ToolResult};

/// How long guarded code has to stop and answer, before its reply is no longer waited for.
const STOPPING_TIME: Duration = Duration::from_secs(5);
const POLL: Duration = Duration::from_millis(100);

pub struct Canceller {
    pub journal: Arc<JournalWriter>,
    pub settler: Arc<Settler>,
    pub undo: Arc<Undo>,
}

impl Canceller {
    /// `work` is the call's own run.
    pub(super) async fn cancel(
        &self,
        call: &CallContext,
        work: &mut BoxFuture<'_, Answer>,
    ) -> Answer {
        // The guard's own rollback is the cleanest, and its reply the best evidence.
        call.interrupt.cancel();
        let is_running_code = call.record().is_some() && call.checked.guarded_code().is_some();
        let has_ended = is_running_code
            && tokio::time::timeout(STOPPING_TIME, &mut *work)
                .await
                .is_ok();
        call.exchange.cancel.cancel();
        if !has_ended {
            drop(work.await);
        }
        let said = match call.record() {
            Some(id) => self.roll_back(call, id).await,
            None => Ok("Nothing was changed.".to_owned()),
        };
        match said {
            Ok(said) => ToolResult::text(format!("Cancelled. {said}")),
            Err(problem) => ToolResult::error(format!("Cancelled, but not rolled back. {problem}")),
        }
        .close()
    }

    async fn roll_back(&self, call: &CallContext, id: i64) -> Result<String> {
        while self.settler.is_unsettled(id) {
            tokio::time::sleep(POLL).await;
        }
        let record = self
            .journal
            .run(move |journal| journal.existing(id))
            .await?;
        let (settlement, intent) = (record.settlement, record.intent);
        // A write that may touch the place learns its session. So does a playtest's start, which
        // only waits its turn there.
        let in_place = intent.place.is_some_and(|place| !place.session.is_empty())
            && intent.scope != Some(Scope::Session);
        let said = match settlement.outcome {
            Outcome::Applied | Outcome::Partial if !settlement.changes.is_empty() => {
                let undo = self.undo.roll_back(call, id).await.map_err(|mut problem| {
                    problem.cause = format!(
                        "The changes of record {id} are still there: {}",
                        problem.cause
                    );
                    problem
                })?;
                format!("It had been applied as record {id}, and record {undo} has undone that.")
            }
            Outcome::Unchanged | Outcome::Applied | Outcome::Partial => {
                format!("Record {id} was rolled back.")
            }
            Outcome::Unknown | Outcome::Pending if in_place => {
                let cause = format!("placeguard cannot tell what record {id} did to the place.");
                return Err(Problem::new(cause).hint("Check the place."));
            }
            outcome => format!(
                "Record {id} is {outcome}. What it had done in a playtest or outside Studio stays."
            ),
        };
        Ok([vec![said], settlement.gaps].concat().join(" "))
    }
}
