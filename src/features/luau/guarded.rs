//! A call that runs the caller's Luau behind the guard.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use serde::de::IgnoredAny;
use tokio_util::sync::CancellationToken;

use super::preview::question_after;
use super::result::result;
use crate::config::{Config, Geometry};
use crate::features::calls::{
    Handler, Read, add_findings, add_note, answer_in_doubt, failure, handle, heed, late, note,
};
use crate::journal::JournalWriter;
use crate::kernel::gate::{Lease, ReadPermit, Revoked, WritePermit};
use crate::kernel::{
    self, Attempt, CallContext, Effect, Kernel, Sending, Sent, Stop, WriteTarget, Written, receipt,
};
use crate::model::{Outcome, asks_dry_run, fresh_id};
use crate::problem::{Problem, Result};
use crate::rpc::{Answer, ToolResult};
use crate::studio::runtime::{Ending, Fault, Mutation, Need, Run};
use crate::studio::{Exchange, Guarded, Vm};

/// Between tries to tell running code that it must stop.
const RETRY_TIME: Duration = Duration::from_millis(500);

pub struct Guard {
    journal: Arc<JournalWriter>,
    deadline: Duration,
    /// For our own tools, and for a bridge's.
    geometry: (Geometry, Geometry),
}

struct GuardedCall<'a> {
    guard: &'a Guard,
    call: &'a CallContext,
}

impl Guard {
    pub fn new(config: &Config, journal: Arc<JournalWriter>) -> Self {
        Self {
            journal,
            deadline: config.luau_deadline,
            geometry: (config.geometry, config.bridge_geometry),
        }
    }

    pub async fn answer(&self, kernel: &Kernel, call: &CallContext) -> Answer {
        handle(kernel, call, GuardedCall { guard: self, call }).await
    }
}

impl GuardedCall<'_> {
    fn run(&self, operation: &str, session: Option<&str>, geometry: Geometry) -> Result<Run> {
        let checked = &self.call.checked;
        let code = checked.guarded_code().unwrap_or_default();
        Run::of(
            checked.call(),
            code,
            operation,
            session,
            self.guard.deadline,
            geometry,
        )
    }
}

impl Effect for GuardedCall<'_> {
    type Payload = Mutation;
    type Reply = ToolResult;

    /// Nothing is rolled back in a playtest, and a call that is a dry run will change nothing.
    fn rehearses(&self, target: &WriteTarget) -> bool {
        target.is_editor() && !asks_dry_run(self.call.arguments())
    }

    async fn prepare(&mut self, attempt: &mut Attempt) -> Result<Mutation, Stop> {
        let (is_ours, (ours, theirs)) = (self.call.is_native(), self.guard.geometry);
        let session = Some(attempt.target.session()).filter(|session| !session.is_empty());
        let operation = attempt.intent.operation.insert(fresh_id());
        Ok(Mutation::Run {
            run: self.run(operation, session, if is_ours { ours } else { theirs })?,
            dry_run: is_ours && asks_dry_run(self.call.arguments()),
        })
    }

    async fn send(
        &mut self,
        permit: WritePermit<Mutation>,
        sending: &mut Sending,
    ) -> Sent<ToolResult> {
        let (call, lease, is_dry_run) = (
            self.call,
            permit.lease().clone(),
            sending.pending.is_dry_run,
        );
        let vm = match sending.target.require_vm() {
            Ok(vm) => vm,
            Err(problem) => return Sent::NotRun(Fault::NotRun(problem)),
        };
        let brake = Brake {
            vm: vm.clone(),
            lease: lease.clone(),
            operation: sending.pending.operation().to_owned(),
            interrupt: call.interrupt.clone(),
        };
        let mut running = Box::pin(brake.run(permit, call.exchange.clone(), self.guard.deadline));
        let mut guarded = match call.await_reply(running.as_mut()).await {
            Some(Ok(guarded)) => guarded,
            Some(Err(fault)) => return fault.into(),
            None => {
                return late(call, async move {
                    let settlement = receipt::of_run(&running.await?.ran, is_dry_run);
                    Ok(Some(kernel::Ending::Settled(Box::new(settlement))))
                });
            }
        };
        heed(&self.guard.journal, &mut guarded.ran).await;
        let mut settlement = receipt::of_run(&guarded.ran, is_dry_run);
        let Some(question) = question_after(&lease, &guarded.ran, &settlement) else {
            return Sent::Settled(settlement, result(call, vm, guarded));
        };
        // A try that left nothing behind is listed with the reads, since the request tells its story.
        if settlement.outcome == Outcome::Unchanged {
            settlement.error = None;
        }
        Sent::Asks(settlement, question)
    }
}

impl Handler for GuardedCall<'_> {
    async fn read(&mut self, _: ReadPermit) -> Read {
        let call = self.call;
        let ran = call.with_timeout(async {
            call.link().bridge.ready().await?;
            let (vm, run) = (
                call.vm_unlisted()?,
                self.run(&fresh_id(), None, Geometry::Off)?,
            );
            Ok((vm.run_read_only(&run, Some(&call.exchange)).await?, vm))
        });
        let (mut guarded, vm) = match ran.await {
            Ok(ran) => ran,
            Err(problem) => return Ok((failure(&problem), Outcome::Failed, None)),
        };
        heed(&self.guard.journal, &mut guarded.ran).await;
        if let Ending::Refused { line, what } | Ending::Needs(Need { line, what, .. }) =
            &guarded.ran.ending
        {
            return Err(call
                .checked
                .refuse_in_safe_mode(&receipt::action_at(*line, what)));
        }
        let (place, result) = (guarded.ran.place.clone(), result(call, &vm, guarded));
        let outcome = if result.is_error {
            Outcome::Failed
        } else {
            Outcome::Done
        };
        Ok((result.close(), outcome, Some(place)))
    }

    fn answer(self, written: Written<ToolResult>) -> Answer {
        let (call, id, settlement) = (self.call, written.id, &written.settlement);
        let mut result = match written.reply {
            Ok(result) => result,
            Err(why) => return answer_in_doubt(call, id, &why, settlement, &written.findings),
        };
        // Code that only read, or that was rolled back whole, answers as it would have bare.
        let has_changed = !matches!(settlement.outcome, Outcome::Unchanged | Outcome::Temporary);
        if add_findings(call, &mut result, &written.findings) && has_changed {
            add_note(call, &mut result, &note(call, id, settlement));
        }
        result.close()
    }
}

/// Has running code roll back at its next wait, once Safe mode is on or its job is cancelled.
#[derive(Clone)]
struct Brake {
    vm: Vm,
    lease: Lease,
    operation: String,
    interrupt: CancellationToken,
}

impl Brake {
    async fn apply_when_due(self) {
        self.interrupt
            .run_until_cancelled(self.lease.safe_mode())
            .await;
        let stop = Mutation::Interrupt {
            operation: self.operation,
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

    async fn run(
        self,
        permit: WritePermit<Mutation>,
        exchange: Exchange,
        deadline: Duration,
    ) -> Result<Guarded, Fault> {
        let mut running = pin!(self.vm.run(permit, &exchange));
        let (ran, has_braked) = tokio::select! {
            biased;
            ran = &mut running => (ran, false),
            () = self.clone().apply_when_due() => (running.await, true),
        };
        // With its reply lost, the code may still be running.
        if let (Err(Fault::Lost(_)), false) = (&ran, has_braked) {
            tokio::spawn(tokio::time::timeout(
                deadline,
                self.clone().apply_when_due(),
            ));
        }
        let mut guarded = ran?;
        if let Ending::Failed(error) = &mut guarded.ran.ending
            && let Err(why @ Revoked::SafeMode) = self.lease.test()
        {
            *error = format!("{error}\n{}", Problem::from(why));
        }
        Ok(guarded)
    }
}
