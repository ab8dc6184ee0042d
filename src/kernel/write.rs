//! The one path of a write: wait for its turn, prepare, decide, record, send and settle.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};

use futures_util::future::{BoxFuture, OptionFuture};
use tokio_util::sync::CancellationToken;

use super::admission::{Admission, Retry, turn_of};
use super::approval::{Approvals, Notifier};
use super::call::CallContext;
use super::checks::{Check, Rollback};
use super::effect::{Actor, Attempt, Effect, Sending, Sent, Stop, Unsent, Written};
use super::gate::{
    Authorization, BoundBy, Checked, Gate, Lease, Location, Modes, ReadPermit, Refusal, Verdict,
    WritePermit,
};
use super::inquiry::Inquirer;
use super::pause::Pauses;
use super::pending::PendingWrite;
use super::pre_send::PreSendCheck;
use super::question::Question;
use super::queue::{Position, Queues, Turn};
use super::restore::{self, Restore};
use super::settle::Settler;
use super::started::Started;
use super::target::WriteTarget;
use super::{own_work, reach, receipt};
use crate::config::Config;
use crate::journal::{JournalWriter, Recorded, Sender};
use crate::model::{Class, Decision, Grant, Intent, Mode, Outcome, Place, Record, Settlement};
use crate::policy::Recording;
use crate::problem::{Problem, Result};
use crate::studio::Bridges;
use crate::studio::runtime::{Applied, Fault};

const OWN_STOP: &str = "stops what the same client started";

pub struct Kernel {
    pub gate: Arc<Gate>,
    pub queues: Arc<Queues>,
    pub settler: Arc<Settler>,
    admission: Admission,
}

/// What the features add to every write's path. None of it can let a write through.
pub struct Extensions {
    pub notifier: Box<dyn Notifier>,
    pub pre_send_checks: Vec<Box<dyn PreSendCheck>>,
    pub checks: Vec<Box<dyn Check>>,
}

/// One call of [`Kernel::write`].
struct Write<'a> {
    actor: Actor<'a>,
    checked: Checked,
    bound_by: BoundBy,
    cancel: CancellationToken,
}

impl<'a> Write<'a> {
    fn new(actor: Actor<'a>, checked: &Checked) -> Self {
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
            actor,
            checked,
            bound_by,
            cancel,
        }
    }

    fn client(&self) -> Option<&'a CallContext> {
        match self.actor {
            Actor::Client(call) => Some(call),
            _ => None,
        }
    }
}

impl Kernel {
    /// Only one may run for a home: it takes every `pending` record for a dead controller's.
    pub async fn start(
        gate: Gate,
        config: &Config,
        journal: Arc<JournalWriter>,
        bridges: Arc<Bridges>,
        extensions: Extensions,
    ) -> Arc<Self> {
        let (gate, queues) = (Arc::new(gate), Arc::<Queues>::default());
        let kernel = Arc::new_cyclic(|kernel: &Weak<Self>| {
            let checks = (extensions.checks, kernel.clone() as Weak<dyn Rollback>);
            let settler = Settler::new(
                gate.home.clone(),
                Arc::clone(&journal),
                bridges,
                Arc::clone(&queues),
                checks,
            );
            let approvals = Approvals {
                home: gate.home.clone(),
                journal,
                wait: config.approval_wait,
                notifier: extensions.notifier,
            };
            let admission = Admission {
                home: gate.home.clone(),
                gate: Arc::clone(&gate),
                queues: Arc::clone(&queues),
                settler: Arc::clone(&settler),
                approvals,
                started: Started::default(),
                pre_send_checks: extensions.pre_send_checks,
            };
            Self {
                gate,
                queues,
                settler,
                admission,
            }
        });
        kernel.settler.adopt(&kernel.gate).await;
        kernel
    }

    /// Every change to a place or to the outside is made here, or not at all.
    pub async fn write<E: Effect>(
        &self,
        actor: Actor<'_>,
        checked: &Checked,
        effect: &mut E,
    ) -> Result<Written<E::Reply>, Unsent> {
        self.run(&Write::new(actor, checked), effect).await
    }

    async fn run<E: Effect>(
        &self,
        write: &Write<'_>,
        effect: &mut E,
    ) -> Result<Written<E::Reply>, Unsent> {
        let (mut retry, mut has_swapped) = (Retry::default(), false);
        loop {
            let attempt = match write.actor {
                Actor::Client(call) => {
                    self.admission
                        .admit(call, effect, std::mem::take(&mut retry))
                        .await
                }
                Actor::Unattended(target, _)
                | Actor::Agent(target, ..)
                | Actor::Person(target, _)
                | Actor::Lease(target, _) => self.queue(write, target).await,
            };
            let ended = match attempt {
                Ok(attempt) => Box::pin(self.attempt(write, effect, attempt)).await,
                Err(stop) => Err(stop),
            };
            match (ended, write.client()) {
                (Ok(written), _) => return Ok(written),
                (Err(Stop::Unsent(unsent)), _) => return Err(unsent),
                (Err(Stop::Refused(refusal)), client) => return Err(self.refuse(client, refusal)),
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
    async fn queue(&self, write: &Write<'_>, target: &WriteTarget) -> Result<Attempt, Stop> {
        write.checked.place(&target.location)?;
        let ticket = self.admission.join(&write.checked, target.queue.clone())?;
        let turn = write.cancel.run_until_cancelled(turn_of(ticket)).await;
        let turn = turn.ok_or_else(|| super::gate::Revoked::Cancelled.refuse(&write.checked))?;
        self.settler.settle_earlier(target, turn.as_ref()).await;
        let lease = match write.actor {
            Actor::Lease(_, lease) => Some(lease),
            _ => None,
        };
        let asks = matches!(
            write.checked.decide(Mode::Edit),
            Verdict::Write { ask: true }
        );
        Ok(Attempt {
            intent: Intent {
                bridge: target.vm.as_ref().map(|vm| vm.link().bridge.key.clone()),
                place: target.place.clone(),
                ..write.checked.intent(Decision::Allow)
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
        write: &Write<'_>,
        effect: &mut E,
        mut attempt: Attempt,
    ) -> Result<Written<E::Reply>, Stop> {
        let payload = self.prepare(write, effect, &mut attempt).await?;
        let starts = write
            .client()
            .map(|call| Started::is_fresh_start(call, &attempt.target));
        let starts =
            (OptionFuture::from(starts).await == Some(true)).then(|| attempt.target.clone());
        let (authorization, recorded) = self.record(write, &mut attempt).await?;
        let Attempt {
            target,
            intent,
            turn,
            approval,
            ..
        } = attempt;
        let permit = WritePermit::new(payload, authorization, recorded, write.cancel.clone());
        let (lease, client) = (permit.lease().clone(), write.client());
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
            admission: &self.admission,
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

        let ended = self.settle(write, &lease, sending, sent).await;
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
        write: &Write<'_>,
        effect: &mut E,
        attempt: &mut Attempt,
    ) -> Result<E::Payload, Stop> {
        let mut prepared = effect.prepare(attempt).await;
        if let (Err(Stop::Ask(question)), Some(call)) = (&prepared, write.client())
            && let Some(grant) =
                own_work::grant(&self.settler.journal, call, &attempt.target, question).await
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
    async fn record(
        &self,
        write: &Write<'_>,
        attempt: &mut Attempt,
    ) -> Result<(Authorization, Recorded), Stop> {
        let (checked, location) = (&write.checked, attempt.target.location.clone());
        let mut bound_by = write.bound_by;
        if let Some(call) = write.client()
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
            gate: Arc::clone(&self.gate),
            checked: checked.clone(),
            location,
            bound_by: if reads { BoundBy::Rules } else { bound_by },
            grants: attempt.grants.clone(),
            dry_run: attempt.is_rehearsal,
        };
        let allowed = match write.actor {
            Actor::Lease(_, lease) => lease.test().and(authorization.test(&write.cancel)),
            _ => authorization.test(&write.cancel),
        };
        allowed.map_err(|revoked| revoked.refuse(checked))?;
        if !reads {
            return Ok((authorization, self.begin(write, attempt).await?));
        }
        let record = match is_asked_read {
            true => Some(self.begin(write, attempt).await?.id()),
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
    async fn begin(&self, write: &Write<'_>, attempt: &Attempt) -> Result<Recorded, Box<Refusal>> {
        let (intent, approval) = (
            attempt.intent.clone(),
            attempt.approval.as_ref().map(|it| it.id),
        );
        let sender = match write.actor {
            Actor::Client(call) | Actor::Agent(.., call) => Some(Sender {
                entry: call.caller.entry.clone(),
                folder: call.caller.workspace.clone(),
            }),
            _ => None,
        };
        let journal = &self.settler.journal;
        // With no wait between these two, the records of a burst are in the queue's order.
        if let Some(turn) = &attempt.turn {
            turn.ticket.lead(intent.operation.as_ref());
        }
        let recorded = match approval {
            None => journal.begin(intent, sender).await,
            Some(id) => journal.begin_approved(id, intent, sender).await,
        };
        recorded.map_err(|Problem { cause, hint }| {
            let cause = format!("no write is sent unless it is recorded first. {cause}");
            write.checked.refuse_by("journal", Problem { cause, hint })
        })
    }

    /// What a permit cannot test: a link put in the way of a path, and a Studio that was swapped.
    async fn check_again(
        &self,
        call: &CallContext,
        target: &WriteTarget,
    ) -> Result<(), Box<Refusal>> {
        reach::check(&self.gate.home, call).await?;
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
        let cause = "the Studio that this call was checked for is no longer the one that is open.";
        Err(refuse(Problem::new(cause).hint("Send the call again.")))
    }

    async fn settle<R>(
        &self,
        write: &Write<'_>,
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
        let is_unheard = write
            .client()
            .is_some_and(|call| call.is_unheard.load(Ordering::Relaxed));
        let (id, vm, is_late) = (
            pending.id,
            target.vm.as_ref(),
            is_unheard || write.cancel.is_cancelled(),
        );
        let ((settlement, findings), reply) = match sent {
            Sent::Settled(settlement, reply) => (
                self.settler
                    .conclude(vm, &pending, settlement, is_late)
                    .await,
                Ok(reply),
            ),
            Sent::Unknown { why, reply, late } => {
                let found = self.settler.suspend(vm, pending, &why, late, is_late).await;
                (found, reply.ok_or(why))
            }
            Sent::Asks(settlement, question) => {
                self.settler
                    .conclude(vm, &pending, settlement, is_late)
                    .await;
                return Err(Stop::Ask(question));
            }
            Sent::NotRun(fault) => {
                if let Err(revoked) = lease.test() {
                    return Err(self.withhold(id, revoked.refuse(&write.checked)).await);
                }
                if let Some(Turn {
                    ticket,
                    ahead: Some(_),
                }) = turn
                {
                    ticket.stop_sharing();
                    // It is listed with the reads, since its next try tells its story.
                    let unrun = Settlement::bare(Outcome::Unchanged);
                    self.settler.conclude(vm, &pending, unrun, false).await;
                    return Err(Stop::Behind(ticket));
                }
                self.settler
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

    /// Settles a write that was recorded, and then not sent.
    async fn withhold(&self, id: i64, refusal: Box<Refusal>) -> Stop {
        let unsent = Settlement {
            error: refusal.intent.reason.clone(),
            ..Settlement::bare(Outcome::Unchanged)
        };
        let _ = self.settler.journal.settle(id, &unsent).await;
        Stop::Unsent(unsent_by(&refusal))
    }

    /// Journals a refusal, and gives what to say of it.
    pub fn refuse(&self, call: Option<&CallContext>, mut refusal: Box<Refusal>) -> Unsent {
        if let Some(call) = call {
            refusal.intent.bridge = Some(call.link().bridge.key.clone());
        }
        let unsent = unsent_by(&refusal);
        (self.settler.journal).log(refusal.intent, Settlement::bare(Outcome::Refused));
        unsent
    }

    /// The quick way of a call that plainly only reads: it waits in no queue. `None` means that
    /// [`Self::write`] must decide.
    pub async fn permit_read(
        &self,
        call: &CallContext,
    ) -> Result<Option<ReadPermit>, Box<Refusal>> {
        // Reads are alike in both modes, and with Safe everywhere no Studio need be asked which it is.
        if self.may_write(&call.checked) || self.admission.started.may_be_own_stop(call) {
            return Ok(None);
        }
        call.place_for_rules().await?;
        match call.checked.decide(Mode::Safe) {
            Verdict::Deny(refusal) => Err(refusal),
            Verdict::Read { ask: false } => {
                let (checked, record) = (call.checked.clone(), None);
                Ok(Some(ReadPermit { checked, record }))
            }
            Verdict::Read { .. } | Verdict::Write { .. } => Ok(None),
        }
    }

    /// Runs a read, and journals it afterwards. `read` gives its result, how it ended and where.
    pub async fn read<T, F>(
        &self,
        call: &CallContext,
        permit: ReadPermit,
        read: impl FnOnce(ReadPermit) -> F,
    ) -> Result<T, Unsent>
    where
        F: Future<Output = Result<(T, Outcome, Option<Place>), Box<Refusal>>>,
    {
        let (journal, record) = (&self.settler.journal, permit.record);
        let ended = match reach::check(&self.gate.home, call).await {
            Ok(()) => read(permit).await,
            Err(refusal) => Err(refusal),
        };
        match (ended, record) {
            (Ok((result, outcome, place)), None) => {
                let intent = Intent {
                    place,
                    ..call.intent(Decision::Allow)
                };
                journal.log(intent, Settlement::bare(outcome));
                Ok(result)
            }
            (Ok((result, outcome, _)), Some(id)) => {
                let _ = journal.settle(id, &Settlement::bare(outcome)).await;
                Ok(result)
            }
            (Err(refusal), None) => Err(self.refuse(Some(call), refusal)),
            (Err(refusal), Some(id)) => {
                let unsent = unsent_by(&refusal);
                self.withhold(id, refusal).await;
                Err(unsent)
            }
        }
    }

    /// For a client of a call that is paused: returns once `answered` does, or says that it waits.
    pub async fn await_resumption(
        &self,
        call: &CallContext,
        request: &Record,
        answered: impl Future<Output = ()>,
    ) -> Result<()> {
        self.admission
            .approvals
            .await_resumption(call, request, answered)
            .await
    }

    /// Whether a call could be a write in some Studio now.
    pub fn may_write(&self, checked: &Checked) -> bool {
        checked.classification().class != Class::Read && Modes::in_force(&self.gate.home).any_edit()
    }

    /// The refusal of a call that no Studio would take now, if that can be said without asking any.
    pub fn refusal_anywhere(&self, checked: &Checked) -> Option<Box<Refusal>> {
        match checked.decide(Mode::Safe) {
            Verdict::Deny(refusal) if !checked.awaits_place() && !self.may_write(checked) => {
                Some(refusal)
            }
            _ => None,
        }
    }

    /// Whether the mode and the rules would let a call write there now, unasked. It permits nothing.
    pub fn would_allow(&self, checked: &Checked, location: &Location) -> Result<(), Unsent> {
        let placed = checked.place(location);
        match placed.map_or_else(Verdict::Deny, |()| {
            checked.decide(self.admission.mode(location))
        }) {
            Verdict::Write { ask: false } => Ok(()),
            Verdict::Deny(refusal) => Err(self.refuse(None, refusal)),
            Verdict::Write { .. } | Verdict::Read { .. } => Err(Unsent::NeedsPerson),
        }
    }
}

impl Rollback for Kernel {
    /// The rollback of a call under way. No client asks for it, so neither the mode nor a rule
    /// stands in its way, and it has its write's turn.
    fn roll_back(
        &self,
        target: WriteTarget,
        mut restore: Restore,
    ) -> BoxFuture<'_, Result<(i64, Applied)>> {
        Box::pin(async move {
            let checked = self.gate.check_rollback(&restore.client, restore.record);
            let never = CancellationToken::new();
            let write = Write {
                bound_by: BoundBy::Nothing,
                ..Write::new(Actor::Person(&target, &never), &checked)
            };
            restore::applied("undo", self.run(&write, &mut restore).await?)
        })
    }
}

fn unsent_by(refusal: &Refusal) -> Unsent {
    let problem = Problem::new(refusal.message.clone());
    match refusal.by_safe_mode {
        true => Unsent::SafeMode(problem),
        false => Unsent::Stopped(problem),
    }
}

/// Learns which place is open now, for the next attempt.
async fn other_place(target: &WriteTarget) -> Stop {
    if let Some(vm) = &target.vm {
        let _ = vm.identify().await;
    }
    Stop::OtherPlace
}
