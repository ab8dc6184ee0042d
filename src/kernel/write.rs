//! The one path of a write: wait for its turn, prepare, decide, record, send and settle.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use futures_util::future::OptionFuture;
use tokio_util::sync::CancellationToken;

use super::admission::{Admission, Retry, turn_of};
use super::call::CallContext;
use super::effect::{Actor, Attempt, Effect, Sending, Sent, Stop, Unsent, Written};
use super::gate::{
    Authorization, BoundBy, Checked, Lease, Location, ReadPermit, Refusal, Revoked, Verdict,
    WritePermit,
};
use super::inquiry::Inquirer;
use super::pause::Pauses;
use super::pending::PendingWrite;
use super::question::Question;
use super::queue::{Position, Turn};
use super::started::Started;
use super::target::WriteTarget;
use super::{own_work, reach, receipt};
use crate::journal::{Recorded, Sender};
use crate::model::{Decision, Grant, Intent, Mode, Outcome, Settlement};
use crate::policy::Recording;
use crate::problem::{Problem, Result};
use crate::studio::runtime::Fault;

const OWN_STOP: &str = "stops what the same client started";

/// One call of [`Kernel::write`](super::Kernel::write).
pub(super) struct Write<'a> {
    admission: &'a Admission,
    actor: Actor<'a>,
    checked: Checked,
    bound_by: BoundBy,
    cancel: CancellationToken,
}

impl<'a> Write<'a> {
    pub fn new(admission: &'a Admission, actor: Actor<'a>, checked: &Checked) -> Self {
        let (bound_by, cancel) = match actor {
            Actor::Client(call) => (BoundBy::ModeAndRules, call.exchange.cancel.clone()),
            Actor::Unattended(_, cancel) | Actor::Agent(_, cancel, _) => {
                (BoundBy::ModeAndRules, cancel.clone())
            }
            Actor::Lease(_, lease) => (BoundBy::ModeAndRules, lease.cancel().clone()),
            Actor::Person(_, cancel) => (BoundBy::Rules, cancel.clone()),
        };
        let restores = checked.classification().recording == Some(Recording::Itself);
        let checked = match actor {
            Actor::Client(call) => call.checked.clone(),
            Actor::Lease(_, lease) => lease.checked().clone(),
            // A person who takes work back is not kept out of what they have protected.
            Actor::Person(..) if restores => checked.unprotected(),
            Actor::Person(..) | Actor::Unattended(..) | Actor::Agent(..) => checked.clone(),
        };
        Self {
            admission,
            actor,
            checked,
            bound_by,
            cancel,
        }
    }

    /// The rollback of a call under way. No client asks for it, so neither the mode nor a rule
    /// stands in its way, and it has its write's turn.
    pub fn rollback(
        admission: &'a Admission,
        target: &'a WriteTarget,
        never: &'a CancellationToken,
        checked: &Checked,
    ) -> Self {
        Self {
            bound_by: BoundBy::Nothing,
            ..Self::new(admission, Actor::Person(target, never), checked)
        }
    }

    fn client(&self) -> Option<&'a CallContext> {
        match self.actor {
            Actor::Client(call) => Some(call),
            _ => None,
        }
    }

    pub async fn run<E: Effect>(&self, effect: &mut E) -> Result<Written<E::Reply>, Unsent> {
        let (mut retry, mut has_swapped) = (Retry::default(), false);
        loop {
            let attempt = match self.actor {
                Actor::Client(call) => {
                    self.admission
                        .admit(call, effect, std::mem::take(&mut retry))
                        .await
                }
                Actor::Unattended(target, _)
                | Actor::Agent(target, ..)
                | Actor::Person(target, _)
                | Actor::Lease(target, _) => self.queue(target).await,
            };
            let ended = match attempt {
                Ok(attempt) => Box::pin(self.attempt(effect, attempt)).await,
                Err(stop) => Err(stop),
            };
            match (ended, self.client()) {
                (Ok(written), _) => return Ok(written),
                (Err(Stop::Unsent(unsent)), _) => return Err(unsent),
                (Err(Stop::Refused(refusal)), client) => {
                    return Err(self.admission.refusals.log(client, refusal));
                }
                (Err(Stop::Ask(asked)), Some(_)) => retry.question = Some(asked),
                (Err(Stop::Behind(ticket)), _) => retry.ticket = Some(ticket),
                (Err(Stop::Again), Some(_)) => {}
                (Err(Stop::Ask(_) | Stop::Again), None) => return Err(Unsent::NeedsPerson),
                (Err(Stop::OtherPlace), Some(_)) if !has_swapped => has_swapped = true,
                (Err(Stop::OtherPlace), _) => {
                    return Err(Unsent::NotRun(Fault::OtherPlace.into()));
                }
            }
        }
    }

    /// The turn of a write whose target is known, and for which nobody can be asked.
    async fn queue(&self, target: &WriteTarget) -> Result<Attempt, Stop> {
        self.checked.place(&target.location)?;
        let ticket = self.admission.join(&self.checked, target.queue.clone())?;
        let turn = self.cancel.run_until_cancelled(turn_of(ticket)).await;
        let turn = turn.ok_or_else(|| Revoked::Cancelled.refuse(&self.checked))?;
        self.admission
            .settler
            .settle_earlier(target, turn.as_ref())
            .await;
        let lease = match self.actor {
            Actor::Lease(_, lease) => Some(lease),
            _ => None,
        };
        let asks = matches!(
            self.checked.decide(Mode::Edit),
            Verdict::Write { ask: true }
        );
        Ok(Attempt {
            intent: Intent {
                bridge: target.vm.as_ref().map(|vm| vm.link().bridge.key.clone()),
                place: target.place.clone(),
                ..self.checked.intent(Decision::Allow)
            },
            target: target.clone(),
            turn,
            approval: None,
            grants: lease.map(Lease::grants).unwrap_or_default().to_vec(),
            is_answered: asks && lease.is_some(),
            is_rehearsal: false,
            is_away: false,
        })
    }

    async fn attempt<E: Effect>(
        &self,
        effect: &mut E,
        mut attempt: Attempt,
    ) -> Result<Written<E::Reply>, Stop> {
        let payload = self.prepare(effect, &mut attempt).await?;
        let starts = self
            .client()
            .map(|call| Started::is_fresh_start(call, &attempt.target));
        let starts =
            (OptionFuture::from(starts).await == Some(true)).then(|| attempt.target.clone());
        let (authorization, recorded) = self.record(&mut attempt).await?;
        let Attempt {
            target,
            intent,
            turn,
            approval,
            ..
        } = attempt;
        let permit = WritePermit::new(payload, authorization, recorded, self.cancel.clone());
        let (lease, client) = (permit.lease().clone(), self.client());
        let (id, pending) = (lease.record(), PendingWrite::under(&lease, intent));
        if let Some(call) = client {
            if let Err(refusal) = self.check_again(call, &target).await {
                return Err(self.withhold(id, refusal).await);
            }
            *call.record.lock() = Some(id);
            if pending.is_read_back() || approval.is_some() {
                call.caller.note_write(id);
            }
        }

        let ((inquirer, questions), over) = (Inquirer::new(), CancellationToken::new());
        let pauses = client.map(|call| Pauses {
            admission: self.admission,
            call,
            target: target.clone(),
            lease: lease.clone(),
            over: &over,
        });
        let behind = turn.as_ref().filter(|turn| turn.ahead.is_some());
        let reached = behind.map(|turn| turn.ticket.reach(Position::Head));
        let mut sending = Sending {
            target,
            inquirer,
            pending,
            turn,
        };
        let send = async {
            let _over = over.drop_guard_ref();
            // Boxed, since it is moved on, and each move would take its room again.
            let sent = Box::pin(effect.send(permit, &mut sending));
            match client.zip(reached) {
                Some((call, reached)) => call.excused_until(reached, sent).await,
                None => sent.await,
            }
        };
        let answer =
            OptionFuture::from(pauses.map(move |pauses| Box::pin(pauses.serve(questions))));
        let (sent, _) = tokio::join!(send, answer);

        let ended = self.settle(&lease, sending, sent).await;
        let stands = ended
            .as_ref()
            .is_ok_and(|it| it.settlement.outcome != Outcome::Unchanged);
        if let (Some(call), false) = (client, stands) {
            call.caller.forget_write(id);
        }
        if let (Some(call), Some(target), Ok(written)) = (client, starts, &ended)
            && written.settlement.outcome == Outcome::Done
        {
            self.admission.started.note(call, &target).await;
        }
        ended
    }

    async fn prepare<E: Effect>(
        &self,
        effect: &mut E,
        attempt: &mut Attempt,
    ) -> Result<E::Payload, Stop> {
        let mut prepared = effect.prepare(attempt).await;
        if let (Err(Stop::Ask(question)), Some(call)) = (&prepared, self.client())
            && let Some(grant) = own_work::grant(
                &self.admission.settler.journal,
                call,
                &attempt.target,
                question,
            )
            .await
        {
            attempt.grants.push(grant);
            prepared = effect.prepare(attempt).await;
        }
        match prepared {
            Err(Stop::OtherPlace) => Err(other_place(&attempt.target).await),
            prepared => prepared,
        }
    }

    /// Decides by the mode of this moment, when all waiting is over, and puts the intent on disk.
    async fn record(&self, attempt: &mut Attempt) -> Result<(Authorization, Recorded), Stop> {
        let (checked, location) = (&self.checked, attempt.target.location.clone());
        let mut bound_by = self.bound_by;
        if let Some(call) = self.client()
            && self
                .admission
                .started
                .is_own_stop(call, location.window())
                .await
        {
            bound_by = BoundBy::Rules;
            attempt.grants.push(Grant::Once(OWN_STOP.to_owned()));
        }
        let verdict = self.decide(checked, bound_by, &location);
        let is_asked_read = matches!(verdict, Verdict::Read { ask: true });
        let reads = match verdict {
            Verdict::Deny(mut refusal) => {
                refusal.intent.tool.clone_from(&attempt.intent.tool);
                return Err(refusal.into());
            }
            Verdict::Write { ask: true } if attempt.is_rehearsal => false,
            Verdict::Read { ask: true } | Verdict::Write { ask: true } if !attempt.is_answered => {
                return Err(Stop::Ask(Question::of_rule(checked)));
            }
            Verdict::Read { .. } => true,
            Verdict::Write { .. } => false,
        };
        attempt.intent.grants.clone_from(&attempt.grants);
        if attempt.is_answered {
            attempt.intent.decision = Decision::Ask;
        }
        let authorization = Authorization {
            gate: Arc::clone(&self.admission.gate),
            checked: checked.clone(),
            location,
            bound_by: if reads { BoundBy::Rules } else { bound_by },
            grants: attempt.grants.clone(),
            dry_run: attempt.is_rehearsal,
        };
        let allowed = match self.actor {
            Actor::Lease(_, lease) => lease.test().and(authorization.test(&self.cancel)),
            _ => authorization.test(&self.cancel),
        };
        allowed.map_err(|revoked| revoked.refuse(checked))?;
        if !reads {
            return Ok((authorization, self.begin(attempt).await?));
        }
        let record = match is_asked_read {
            true => Some(self.begin(attempt).await?.id()),
            false => None,
        };
        let checked = checked.clone();
        Err(Stop::Unsent(Unsent::Reads(ReadPermit { checked, record })))
    }

    fn decide(&self, checked: &Checked, bound_by: BoundBy, location: &Location) -> Verdict {
        match bound_by {
            BoundBy::ModeAndRules => checked.decide(self.admission.mode(location)),
            BoundBy::Rules => checked.decide(Mode::Edit),
            BoundBy::Nothing => Verdict::Write { ask: false },
        }
    }

    /// The journal checks an approval again, and uses it up.
    async fn begin(&self, attempt: &Attempt) -> Result<Recorded, Box<Refusal>> {
        let (intent, approval) = (
            attempt.intent.clone(),
            attempt.approval.as_ref().map(|it| it.id),
        );
        let sender = match self.actor {
            Actor::Client(call) | Actor::Agent(.., call) => Some(Sender {
                entry: call.caller.entry.clone(),
                folder: call.caller.workspace.clone(),
            }),
            _ => None,
        };
        let journal = &self.admission.settler.journal;
        // With no wait between these two, the records of a burst are in the queue's order.
        if let Some(turn) = &attempt.turn {
            turn.ticket.lead(intent.operation.as_ref());
        }
        let recorded = match approval {
            None => journal.begin(intent, sender).await,
            Some(id) => journal.begin_approved(id, intent, sender).await,
        };
        recorded.map_err(|Problem { cause, hint }| {
            let cause = format!(
                "placeguard must record a change before it is made, and could not. {cause}"
            );
            self.checked.refuse_by("journal", Problem { cause, hint })
        })
    }

    /// What a permit cannot test: a link put in the way of a path, and a Studio that was swapped.
    async fn check_again(
        &self,
        call: &CallContext,
        target: &WriteTarget,
    ) -> Result<(), Box<Refusal>> {
        reach::check(&self.admission.gate.home, call).await?;
        // Guarded code names its session, and any other Studio refuses it. Any other call goes on
        // as it was sent, so one that names no Studio lands in whichever is open.
        if call.checked.guarded_code().is_some() && target.queue.is_some() {
            return Ok(());
        }
        let refuse = |problem| call.checked.refuse_by("studio", problem);
        let now = call.resolve().await.map_err(refuse)?;
        if now.map(|it| it.window.id).as_ref() == target.location.window().map(|it| &it.id) {
            return Ok(());
        }
        let cause = "while this call waited, its Studio was closed or replaced by another.";
        Err(refuse(Problem::new(cause).hint("Send the call again.")))
    }

    async fn settle<R>(
        &self,
        lease: &Lease,
        sending: Sending,
        sent: Sent<R>,
    ) -> Result<Written<R>, Stop> {
        let Sending {
            target,
            pending,
            turn,
            ..
        } = sending;
        let is_unheard = self
            .client()
            .is_some_and(|call| call.is_unheard.load(Ordering::Relaxed));
        let (id, vm, is_late) = (
            pending.id,
            target.vm.as_ref(),
            is_unheard || self.cancel.is_cancelled(),
        );
        let ((settlement, findings), reply) = match sent {
            Sent::Settled(settlement, reply) => (
                self.admission
                    .settler
                    .conclude(vm, &pending, settlement, is_late)
                    .await,
                Ok(reply),
            ),
            Sent::Unknown { why, reply, late } => {
                let found = self
                    .admission
                    .settler
                    .suspend(vm, pending, &why, late, is_late)
                    .await;
                (found, reply.ok_or(why))
            }
            Sent::Asks(settlement, question) => {
                self.admission
                    .settler
                    .conclude(vm, &pending, settlement, is_late)
                    .await;
                return Err(Stop::Ask(question));
            }
            Sent::NotRun(fault) => {
                if let Err(revoked) = lease.test() {
                    return Err(self.withhold(id, revoked.refuse(&self.checked)).await);
                }
                if let Some(Turn {
                    ticket,
                    ahead: Some(_),
                }) = turn
                {
                    ticket.stop_sharing();
                    // It is listed with the reads, since its next try tells its story.
                    let unrun = Settlement::bare(Outcome::Unchanged);
                    self.admission
                        .settler
                        .conclude(vm, &pending, unrun, false)
                        .await;
                    return Err(Stop::Behind(ticket));
                }
                self.admission
                    .settler
                    .conclude(vm, &pending, receipt::not_run(&fault), is_late)
                    .await;
                return Err(match fault {
                    Fault::OtherPlace => other_place(&target).await,
                    Fault::NotRun(why) | Fault::Lost(why) => Stop::Unsent(Unsent::NotRun(why)),
                });
            }
        };
        Ok(Written {
            id,
            settlement,
            reply,
            findings,
        })
    }

    async fn withhold(&self, id: i64, refusal: Box<Refusal>) -> Stop {
        Stop::Unsent(self.admission.refusals.withhold(id, refusal).await)
    }
}

/// Learns which place is open now, for the next attempt.
async fn other_place(target: &WriteTarget) -> Stop {
    if let Some(vm) = &target.vm {
        let _ = vm.identify().await;
    }
    Stop::OtherPlace
}
