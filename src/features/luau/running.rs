//! Guarded code in Studio, from its start to its end, with each pause for a person on the way.

use std::pin::pin;
use std::time::Duration;

use serde::de::IgnoredAny;
use tokio_util::sync::CancellationToken;

use crate::kernel::gate::{Approval, Lease, Revoked, WritePermit};
use crate::problem::Problem;
use crate::studio::runtime::{Ending, Fault, Mutation, Resumption, Run};
use crate::studio::{Exchange, Guarded, Vm};

/// Between tries to tell running code that it must stop.
const RETRY_TIME: Duration = Duration::from_millis(500);
/// Between the visits without which paused code ends. It waits at least ten seconds for the next.
const VISIT_TIME: Duration = Duration::from_secs(3);
const MOST_FAILED_VISITS: usize = 3;

#[derive(Clone)]
pub(super) struct Running {
    pub vm: Vm,
    pub lease: Lease,
    pub run: Run,
    pub exchange: Exchange,
    /// Cancelled along with its job.
    pub interrupt: CancellationToken,
}

/// What sets code going.
pub(super) enum Go {
    Start(Box<WritePermit<Mutation>>),
    Resume(WritePermit<Approval>),
}

impl Running {
    /// Until the code ends or pauses. It rolls back at its next wait once Safe mode is on or its job
    /// is cancelled.
    pub async fn go(self, go: Go) -> Result<Guarded, Fault> {
        let mut running = pin!(async {
            match go {
                Go::Start(permit) => self.vm.run(*permit, &self.exchange).await,
                // It has begun, whether or not this arrives.
                Go::Resume(permit) => (self.vm.resume(permit, &self.run, &self.exchange).await)
                    .map_err(|fault| Fault::Lost(fault.into())),
            }
        });
        let (ran, has_braked) = tokio::select! {
            biased;
            ran = &mut running => (ran, false),
            () = self.brake_when_due() => (running.await, true),
        };
        // With its reply lost, the code may still be running.
        if let (Err(Fault::Lost(_)), false) = (&ran, has_braked) {
            let this = self.clone();
            tokio::spawn(async move {
                tokio::time::timeout(this.run.deadline, this.brake_when_due()).await
            });
        }
        let mut guarded = ran?;
        if let Ending::Failed(error) = &mut guarded.ran.ending
            && let Err(why @ Revoked::SafeMode) = self.lease.test()
        {
            *error = format!("{error}\n{}", Problem::from(why));
        }
        Ok(guarded)
    }

    async fn brake_when_due(&self) {
        self.interrupt
            .run_until_cancelled(self.lease.safe_mode())
            .await;
        let stop = Mutation::Interrupt {
            operation: self.run.operation.clone(),
        };
        while self
            .vm
            .wind_down::<IgnoredAny>(&self.lease, stop.clone())
            .await
            .is_err()
        {
            tokio::time::sleep(RETRY_TIME).await;
        }
    }

    /// Keeps paused code waiting. It returns only when that is out of reach, or has ended.
    pub async fn keep_paused(&self) -> Problem {
        let mut failed = 0;
        loop {
            tokio::time::sleep(if failed == 0 { VISIT_TIME } else { RETRY_TIME }).await;
            match self.vm.wind_down(&self.lease, self.answer(None)).await {
                Ok(IgnoredAny) => failed = 0,
                Err(fault) if failed + 1 == MOST_FAILED_VISITS => {
                    let cause = format!(
                        "Stopped: placeguard lost contact with the paused code, so its \
                         approval request was cancelled. {fault}"
                    );
                    return Problem::new(cause);
                }
                Err(_) => failed += 1,
            }
        }
    }

    /// Has paused code end, and roll back.
    pub async fn stop(&self, why: &Problem) -> Result<Guarded, Fault> {
        let stopped = self
            .vm
            .wind_down(&self.lease, self.answer(Some(why.cause.clone())));
        stopped.await.map_err(|_| Fault::Lost(why.clone()))
    }

    fn answer(&self, stop: Option<String>) -> Mutation {
        Mutation::Resume {
            operation: self.run.operation.clone(),
            answer: Resumption {
                stop,
                ..Resumption::default()
            },
        }
    }
}
