//! From a client's call to its turn: find its Studio, wait for a person if it must, and queue.

use std::sync::Arc;
use std::time::Instant;

use futures_util::future::OptionFuture;

use super::approval::{self, Approvals};
use super::call::CallContext;
use super::effect::{Attempt, Effect, Sharing, Stop, Unsent};
use super::fingerprint::fingerprint;
use super::gate::{Checked, Gate, Location, Modes, ReadPermit, Refusal, TimedApproval, Verdict};
use super::pre_send::{Concerns, PreSendCheck};
use super::question::Question;
use super::queue::{Position, Queues, Role, Ticket, Turn};
use super::receipt::PREVIEW_RULE;
use super::refusals::Refusals;
use super::settle::Settler;
use super::started::Started;
use super::target::WriteTarget;
use super::{reach, repeat, scope, trial};
use crate::home::Home;
use crate::model::{Class, Decision, Grant, Intent, Mode, Outcome, Record, Settlement, fresh_id};

pub(super) struct Admission {
    pub home: Home,
    pub gate: Arc<Gate>,
    pub queues: Arc<Queues>,
    pub settler: Arc<Settler>,
    pub approvals: Approvals,
    pub refusals: Refusals,
    pub started: Started,
    pub pre_send_checks: Vec<Box<dyn PreSendCheck>>,
}

/// What a call's last attempt has left for the next.
#[derive(Default)]
pub(super) struct Retry {
    /// What it stopped for.
    pub question: Option<Question>,
    pub ticket: Option<Ticket>,
}

/// A call that has its place in the queue.
struct Queued {
    target: WriteTarget,
    intent: Intent,
    ticket: Option<Ticket>,
    /// Whether its rule asks, and whether it would change anything in the mode of that moment.
    asks: bool,
    writes: bool,
}

impl Admission {
    pub fn mode(&self, location: &Location) -> Mode {
        Modes::in_force(&self.home).mode(location.selector())
    }

    /// Nothing here allows the write: that is decided afterwards, once all waiting is over.
    pub async fn admit(
        &self,
        call: &CallContext,
        effect: &mut impl Effect,
        Retry { question, ticket }: Retry,
    ) -> Result<Attempt, Stop> {
        let Queued {
            target,
            mut intent,
            mut ticket,
            asks,
            writes,
        } = self
            .enqueue(call, effect, question.is_none(), ticket)
            .await?;
        if let Some(ticket) = &ticket
            && trial::run((&self.gate, &self.settler), call, effect, &target, ticket).await
        {
            return Err(Stop::Unsent(Unsent::Needless));
        }
        let timed = |asks| scope::in_force(&self.home, call, &target, asks);
        let standing = |timed: &[TimedApproval]| -> Vec<Grant> {
            let timed = timed.iter().map(TimedApproval::grant);
            timed
                .chain(scope::allowed(&self.home, call, &target))
                .collect()
        };
        let is_unanswered = asks && !timed(true).iter().any(TimedApproval::answers_a_rule);
        let mut request = self.approvals.find(call, &intent).await?;
        let question = match question {
            None if is_unanswered
                && request.is_none()
                && writes
                && self.rehearses(call, effect, &target) =>
            {
                let turn = self.turn(call, &target, ticket).await?;
                return Ok(rehearsal(call, target, turn));
            }
            None if is_unanswered => {
                let granted = standing(&timed(false));
                Some(
                    self.concerns(call, &target)
                        .await?
                        .first_question(call, &granted),
                )
            }
            other => other,
        };
        if let Some(question) = question {
            // Once there is a new request, that is the latest record of this call.
            repeat::refuse(&self.settler, &call.checked, &intent).await?;
            request = Some(match request {
                Some(open) if approval::asks_for(&open, &question.grants) => open,
                _ => self.ask(call, effect, &target, &intent, question).await?,
            });
        }
        if let Some(request) = &request {
            // Nobody waits behind a person, and the file that was approved must be the one sent.
            drop(ticket);
            self.approvals.await_person(call, &target, request).await?;
            ticket = self.join(&call.checked, target.queue.clone())?;
            intent.fingerprint = Some(fingerprint(call, &target).await);
        }
        let turn = self.unrepeated_turn(call, &target, &intent, ticket).await?;

        // The standing grants that the request names may have ended since.
        let timed = timed(asks);
        let approved = request.iter().flat_map(|request| &request.intent.grants);
        let approved = approved.filter(|grant| !grant.is_standing()).cloned();
        let grants = Vec::from_iter(approved.chain(standing(&timed)));
        let concerns = self.concerns(call, &target).await?;
        if let Some(question) = concerns.question(&grants) {
            return Err(Stop::Ask(question));
        }
        intent.preflight = concerns.preflight;
        Ok(Attempt {
            is_answered: request.is_some() || timed.iter().any(TimedApproval::answers_a_rule),
            is_rehearsal: false,
            is_away: self.approvals.is_away(target.location.selector()),
            approval: request,
            target,
            intent,
            turn,
            grants,
        })
    }

    /// Calls join their place's queue in the order in which they came. One that has stopped for a
    /// question shares no turn.
    async fn enqueue(
        &self,
        call: &CallContext,
        effect: &mut impl Effect,
        may_share: bool,
        kept: Option<Ticket>,
    ) -> Result<Queued, Stop> {
        let checked = &call.checked;
        let unreachable = |problem| checked.refuse_by("studio", problem);
        let came = Instant::now();
        let arrival = call.caller.attachment.arrival.lock().await;
        let studio = call.resolve_since(came).await.map_err(unreachable)?;
        let location = call.location(studio.as_ref());
        checked.place(&location)?;
        let mode = match self.mode(&location) {
            Mode::Safe if !self.started.is_own_stop(call, location.window()).await => Mode::Safe,
            _ => Mode::Edit,
        };
        let (asks, writes) = match checked.decide(mode) {
            Verdict::Deny(refusal) => return Err(refusal.into()),
            Verdict::Read { ask: false } => {
                let (checked, record) = (checked.clone(), None);
                return Err(Stop::Unsent(Unsent::Reads(ReadPermit { checked, record })));
            }
            Verdict::Read { ask } => (ask, false),
            Verdict::Write { ask } => (ask, true),
        };
        // Asking a Studio which place it holds can take long, and must hold up no other Studio.
        // So until that is known, a call waits in a queue of its window.
        let window = location
            .window()
            .map(|window| format!("{} {}", call.link().bridge.key, window.id));
        let in_window = self.join(checked, window)?;
        drop(arrival);
        reach::check(&self.home, call).await?;
        let in_window = self.unless_cancelled(call, turn_of(in_window)).await?;
        let mut intent = call.intent(Decision::Allow);
        let survey = async {
            let mut target = WriteTarget::survey(call, studio.as_ref()).await?;
            effect
                .survey(&mut target, &mut intent)
                .await
                .map(|()| target)
        };
        let target = self
            .unless_cancelled(call, survey)
            .await?
            .map_err(unreachable)?;
        intent.place.clone_from(&target.place);
        intent.fingerprint = Some(fingerprint(call, &target).await);
        let sharing = OptionFuture::from((may_share && !asks).then(|| effect.sharing(&target)));
        let role = match sharing.await {
            Some(Sharing::AsReader) => Role::Reader(fresh_id()),
            Some(Sharing::AsBriefWrite) => Role::Brief {
                fingerprint: intent.fingerprint.clone(),
                operation: None,
            },
            Some(Sharing::Never) | None => Role::Alone,
        };
        let ticket = match kept.filter(|kept| Some(&kept.queue) == target.queue.as_ref()) {
            None => self.join_as(checked, target.queue.clone(), role)?,
            kept => kept,
        };
        drop(in_window);

        Ok(Queued {
            target,
            intent,
            ticket,
            asks,
            writes,
        })
    }

    /// Only guarded code can be tried and rolled back.
    fn rehearses(&self, call: &CallContext, effect: &impl Effect, target: &WriteTarget) -> bool {
        call.checked.classification().class == Class::Luau && effect.rehearses(target)
    }

    async fn ask(
        &self,
        call: &CallContext,
        effect: &mut impl Effect,
        target: &WriteTarget,
        intent: &Intent,
        mut question: Question,
    ) -> Result<Record, Stop> {
        approval::require_legible(call)?;
        if question.preview.is_none() {
            let preview = effect.preview(target, &question.grants);
            question.preview = self.unless_cancelled(call, preview).await??.map(Box::new);
        }
        Ok(self.approvals.open(call, target, intent, question).await?)
    }

    async fn concerns(&self, call: &CallContext, target: &WriteTarget) -> Result<Concerns, Stop> {
        self.unless_cancelled(call, Concerns::of(&self.pre_send_checks, call, target))
            .await
    }

    pub fn join(
        &self,
        checked: &Checked,
        queue: Option<String>,
    ) -> Result<Option<Ticket>, Box<Refusal>> {
        self.join_as(checked, queue, Role::Alone)
    }

    fn join_as(
        &self,
        checked: &Checked,
        queue: Option<String>,
        role: Role,
    ) -> Result<Option<Ticket>, Box<Refusal>> {
        let ticket = queue
            .map(|queue| self.queues.join_as(queue, role))
            .transpose();
        ticket.map_err(|busy| checked.refuse_by("busy", busy))
    }

    /// The turn of a call that is no accidental repeat.
    async fn unrepeated_turn(
        &self,
        call: &CallContext,
        target: &WriteTarget,
        intent: &Intent,
        mut ticket: Option<Ticket>,
    ) -> Result<Option<Turn>, Stop> {
        let refuse_repeat = || repeat::refuse(&self.settler, &call.checked, intent);
        if let Some(brief) = ticket.take_if(|ticket| ticket.is_brief()) {
            // No twin of it is ahead by then, so a burst can look into the journal all at once.
            self.unless_cancelled(call, brief.reach(Position::Among))
                .await?;
            let is_new = refuse_repeat().await.is_ok();
            let turn = self.unless_cancelled(call, brief.follow()).await?;
            if is_new && !self.settler.has_unsettled(target) {
                return Ok(Some(turn));
            }
            turn.ticket.stop_sharing();
            ticket = Some(turn.ticket);
        }
        let turn = self.turn(call, target, ticket).await?;
        refuse_repeat().await?;
        Ok(turn)
    }

    async fn turn(
        &self,
        call: &CallContext,
        target: &WriteTarget,
        ticket: Option<Ticket>,
    ) -> Result<Option<Turn>, Stop> {
        let turn = self.unless_cancelled(call, turn_of(ticket)).await?;
        self.settler.settle_earlier(target, turn.as_ref()).await;
        Ok(turn)
    }

    async fn unless_cancelled<T>(
        &self,
        call: &CallContext,
        wait: impl Future<Output = T>,
    ) -> Result<T, Stop> {
        let ended = call.exchange.cancel.run_until_cancelled(wait).await;
        ended.ok_or_else(|| {
            let cancelled = Settlement::bare(Outcome::Cancelled);
            (self.settler.journal).log(call.intent(Decision::Allow), cancelled);
            call.abandoned().into()
        })
    }
}

pub(super) fn turn_of(ticket: Option<Ticket>) -> impl Future<Output = Option<Turn>> {
    OptionFuture::from(ticket.map(Ticket::turn))
}

/// A dry run writes and takes it back, so it waits its turn and has a record, as any write. It has
/// no grants, and the guard stops it before anything that it could not take back.
fn rehearsal(call: &CallContext, target: WriteTarget, turn: Option<Turn>) -> Attempt {
    Attempt {
        intent: Intent {
            place: target.place.clone(),
            rule: PREVIEW_RULE.to_owned(),
            reason: Some("A dry run, to show a person what the code would do.".to_owned()),
            ..call.intent(Decision::Allow)
        },
        target,
        turn,
        approval: None,
        grants: Vec::new(),
        is_answered: false,
        is_rehearsal: true,
        is_away: false,
    }
}
