//! A call that runs the caller's Luau behind the guard.

use std::sync::Arc;
use std::time::Duration;

use super::preview::{question_after, question_of_pause};
use super::reading::{seems_brief, seems_to_read};
use super::result::{result, stopped};
use super::running::{Go, Running};
use super::scripts;
use crate::config::{Config, Geometry};
use crate::features::calls::{
    Handler, Read, add_findings, add_note, answer_in_doubt, failure, handle, heed, late, note,
    unseen,
};
use crate::journal::JournalWriter;
use crate::kernel::gate::{ReadPermit, WritePermit};
use crate::kernel::{
    self, Attempt, CallContext, Effect, Kernel, Sending, Sent, Sharing, Stop, Trial, Tried, Unsent,
    WriteTarget, Written, receipt,
};
use crate::model::{Outcome, Settlement, asks_dry_run, fresh_id};
use crate::problem::{Problem, Result};
use crate::rpc::{Answer, ToolResult};
use crate::studio::Guarded;
use crate::studio::runtime::{Ending, Fault, Mutation, Need, Run, TrialEnd};

pub struct Guard {
    journal: Arc<JournalWriter>,
    deadline: Duration,
    /// For our own tools, and for a bridge's.
    geometry: (Geometry, Geometry),
}

struct GuardedCall<'a> {
    guard: &'a Guard,
    call: &'a CallContext,
    /// What its latest attempt sends.
    run: Option<Run>,
    /// The answer, if a trial was all that it took.
    read: Option<Answer>,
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
        handle(
            kernel,
            call,
            GuardedCall {
                guard: self,
                call,
                run: None,
                read: None,
            },
        )
        .await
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

    async fn sharing(&self, target: &WriteTarget) -> Sharing {
        let (call, code) = (
            self.call,
            self.call.checked.guarded_code().unwrap_or_default(),
        );
        let Some(vm) = target.vm.as_ref().filter(|_| self.rehearses(target)) else {
            return Sharing::Never;
        };
        // Where Studio keeps no state, it could not tell a run how the one ahead has ended.
        if !vm.identity().await.is_ok_and(|it| it.abilities.state) {
            Sharing::Never
        } else if seems_to_read(code) {
            Sharing::AsReader
        // What a client knows of a script depends on how its last write has ended, and only our
        // plugin delivers in order.
        } else if seems_brief(code)
            && scripts::watch(call, None).await.is_none()
            && call.is_native()
            && vm.takes_plugin().await
        {
            Sharing::AsBriefWrite
        } else {
            Sharing::Never
        }
    }

    async fn try_reading(&mut self, _: ReadPermit, trial: Trial<'_>) -> Tried {
        let (call, target) = (self.call, trial.target);
        let run = self.run(trial.operation, Some(target.session()), Geometry::Off);
        let (Some(vm), Ok(mut run)) = (&target.vm, run) else {
            return Tried::NeedsTurn;
        };
        run.scripts = scripts::watch(call, None).await;
        let tried = async { Ok(vm.try_reading(&run, trial.after, &call.exchange).await) };
        let mut guarded = match call.with_timeout(tried).await {
            Ok(Ok(TrialEnd::Read(guarded))) => *guarded,
            Ok(Ok(TrialEnd::Behind)) => return Tried::Behind,
            Ok(Ok(TrialEnd::NeedsTurn) | Err(Fault::NotRun(_) | Fault::OtherPlace)) => {
                return Tried::NeedsTurn;
            }
            // It may have printed, and so is not sent again.
            Ok(Err(Fault::Lost(why))) | Err(why) => {
                self.read = Some(failure(&why));
                return Tried::Read(Settlement::bare(Outcome::Failed));
            }
        };
        heed(&self.guard.journal, &mut guarded.ran).await;
        let settlement = receipt::of_run(&guarded.ran, false);
        scripts::conclude(call, Some(&vm.window.id), &mut guarded.ran);
        self.read = Some(result(call, vm, guarded).close());
        Tried::Read(settlement)
    }

    async fn prepare(&mut self, attempt: &mut Attempt) -> Result<Mutation, Stop> {
        let (is_ours, (ours, theirs)) = (self.call.is_native(), self.guard.geometry);
        let session = Some(attempt.target.session()).filter(|session| !session.is_empty());
        let operation = attempt.intent.operation.insert(fresh_id());
        let dry_run = is_ours && asks_dry_run(self.call.arguments());
        let geometry = match is_ours {
            // The rules are for the place, and a playtest has little room for their code.
            true if dry_run && !attempt.target.is_editor() => Geometry::Off,
            true => ours,
            false => theirs,
        };
        let mut run = self.run(operation, session, geometry)?;
        run.scripts = scripts::watch(self.call, Some(&attempt.target)).await;
        run.away = attempt.is_away;
        run.ahead = attempt.turn.as_ref().and_then(|turn| turn.ahead.clone());
        Ok(Mutation::Run {
            run: self.run.insert(run).clone(),
            dry_run,
        })
    }

    async fn send(
        &mut self,
        permit: WritePermit<Mutation>,
        sending: &mut Sending,
    ) -> Sent<ToolResult> {
        let (call, is_dry_run) = (self.call, sending.pending.is_dry_run);
        let (Some(vm), Some(run)) = (sending.target.vm.clone(), self.run.take()) else {
            return Sent::NotRun(Fault::NotRun(Problem::new("No Studio is connected.")));
        };
        let mut running = Running {
            vm,
            lease: permit.lease().clone(),
            run,
            exchange: call.exchange.clone(),
            interrupt: call.interrupt.clone(),
        };
        let mut go = Go::Start(Box::new(permit));
        let mut guarded = loop {
            let mut going = Box::pin(running.clone().go(go));
            let guarded = match call.await_reply(going.as_mut()).await {
                Some(Ok(guarded)) => guarded,
                Some(Err(fault)) => return fault.into(),
                None => {
                    return late(
                        call,
                        end_unheard(Arc::clone(&self.guard.journal), running, going, is_dry_run),
                    );
                }
            };
            let Some(question) = question_of_pause(&guarded.ran) else {
                break guarded;
            };
            let answer = tokio::select! {
                answer = sending.inquirer.ask(question, &mut sending.turn) => answer,
                why = running.keep_paused() => return Sent::unknown(why),
            };
            match answer {
                Ok(permit) => (running.lease, go) = (permit.lease().clone(), Go::Resume(permit)),
                Err(why) => {
                    let mut ran = match running.stop(&why).await {
                        Ok(ended) => ended.ran,
                        Err(fault) => return fault.into(),
                    };
                    heed(&self.guard.journal, &mut ran).await;
                    return Sent::Settled(receipt::of_run(&ran, is_dry_run), stopped(why, &ran));
                }
            }
        };
        heed(&self.guard.journal, &mut guarded.ran).await;
        let mut settlement = receipt::of_run(&guarded.ran, is_dry_run);
        let Some(question) = question_after(&running.lease, &guarded.ran, &settlement) else {
            let unseen = scripts::conclude(call, Some(&running.vm.window.id), &mut guarded.ran);
            settlement.error = unseen.or(settlement.error);
            return Sent::Settled(settlement, result(call, &running.vm, guarded));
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
            let (vm, mut run) = (
                call.vm_unlisted()?,
                self.run(&fresh_id(), None, Geometry::Off)?,
            );
            run.scripts = scripts::watch(call, None).await;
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
        let studio = unseen::studio_of_read(call);
        scripts::conclude(call, studio.as_deref(), &mut guarded.ran);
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

    fn unsent(&mut self, why: Unsent) -> Answer {
        self.read.take().unwrap_or_else(|| failure(&why.into()))
    }
}

/// For code whose client has had to be answered. Nobody is asked for it any more.
async fn end_unheard(
    journal: Arc<JournalWriter>,
    running: Running,
    going: impl Future<Output = Result<Guarded, Fault>>,
    is_dry_run: bool,
) -> Result<Option<kernel::Ending>, Fault> {
    let mut ran = going.await?.ran;
    if let Ending::Paused(_) = ran.ending {
        let why = Problem::new(
            "Stopped: the code needed the user's approval, but its client had already stopped waiting.",
        );
        ran = running.stop(&why).await?.ran;
    }
    heed(&journal, &mut ran).await;
    let settlement = receipt::of_run(&ran, is_dry_run);
    Ok(Some(kernel::Ending::Settled(Box::new(settlement))))
}
