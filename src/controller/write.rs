//! The path of a call that may change something: find its Studio, wait for a person if it must,
//! wait for its turn, put its intent on disk, and only then send it.

use std::pin::Pin;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures_util::future::{BoxFuture, OptionFuture};

use super::aim::ResolvedStudio;
use super::approval::Question;
use super::call_off::Sent;
use super::cloud;
use super::pipeline::{CallContext, failure, plain};
use super::queue::{Ticket, Turn, line_of};
use super::tools::Write;
use crate::gate::{Cleared, Modes, Permit, Refusal, TimedApproval, UNGUARDED_RULE, Verdict};
use crate::model::{Decision, Intent, Mode, Outcome, Place, Scope, Settlement, fresh_id};
use crate::problem::{Problem, Result};
use crate::rpc::{Answer, ToolResult};
use crate::studio::Vm;
use crate::studio::adapter::Adapter;
use crate::studio::adapter::EDIT;
use crate::studio::runtime::{Experience, Fault};

/// A cancelled write is waited for this much longer, since its reply is the best evidence.
const CANCEL_GRACE: Duration = Duration::from_secs(2);

/// Where a write is going, once that is known.
pub(super) struct WriteTarget {
    pub destination: Option<ResolvedStudio>,
    /// `None` when the call is for no Studio that we can reach.
    pub vm: Option<Vm>,
    pub place: Option<Place>,
    /// For a call of `cloud`.
    pub experience: Option<Experience>,
    /// The line that it must wait in, if it can touch the place or a DataStore.
    line: Option<String>,
}

/// A write whose turn it is.
pub(super) struct Attempt<'a> {
    pub site: &'a WriteTarget,
    pub cleared: Cleared,
    pub intent: Intent,
    pub operation: String,
    pub turn: Option<Turn>,
}

/// Why an attempt gave no answer.
pub(super) enum Stop {
    Refused(Box<Refusal>),
    /// It was rolled back or never sent, and a person must allow more.
    Needs(Question),
    /// A standing approval has come to cover it while it waited.
    Again,
    /// Studio is not the one that we knew, and nothing ran.
    OtherPlace,
    /// Over before the gate's decision mattered.
    Answered(Answer),
}

impl From<Box<Refusal>> for Stop {
    fn from(refusal: Box<Refusal>) -> Self {
        Self::Refused(refusal)
    }
}

fn turn_of(ticket: Option<Ticket>) -> impl Future<Output = Option<Turn>> {
    OptionFuture::from(ticket.map(Ticket::turn))
}

/// A bridge that stops waiting for Studio answers with an error, though the call may have run.
fn unless_given_up(
    adapter: Option<&'static dyn Adapter>,
    flight: BoxFuture<'static, Result<Answer>>,
) -> BoxFuture<'static, Result<Answer>> {
    Box::pin(async move {
        let answer = flight.await?;
        let failure = ToolResult::reports_error(&answer).then(|| ToolResult::open(&answer));
        match failure.filter(|reply| adapter.is_some_and(|adapter| adapter.gave_up(reply))) {
            Some(reply) => Err(Problem::new(reply.joined_text())),
            None => Ok(answer),
        }
    })
}

impl CallContext {
    pub(super) async fn write(&self) -> Answer {
        let mut question = None;
        let mut swapped = false;
        loop {
            match self.try_write(question.take()).await {
                Ok(answer) | Err(Stop::Answered(answer)) => return answer,
                Err(Stop::Refused(refusal)) => return self.refuse(refusal),
                Err(Stop::Needs(asked)) => question = Some(asked),
                Err(Stop::Again) => {}
                Err(Stop::OtherPlace) if !swapped => swapped = true,
                Err(Stop::OtherPlace) => {
                    return failure(&Problem::new(Fault::OtherPlace.to_string()));
                }
            }
        }
    }

    async fn try_write(&self, question: Option<Question>) -> Result<Answer, Stop> {
        let admission = self.caller.attachment.admission.lock().await;
        let destination = self.destination().await;
        let destination =
            destination.map_err(|problem| self.checked.refuse_by("studio", problem))?;
        self.checked.place(self.aim(destination.as_ref()))?;
        let must_ask = match self.checked.decide(self.mode(destination.as_ref()), None) {
            Verdict::Read(permit) => {
                drop(admission);
                return Ok(self.read(permit).await);
            }
            Verdict::Deny(refusal) => return Err(refusal.into()),
            Verdict::Ask => true,
            Verdict::Write(_) => false,
        };
        // Asking a Studio which place it holds can take long, and must hold up no other Studio.
        let window = destination
            .as_ref()
            .map(|found| format!("{} {}", self.link().bridge.key, found.window.id));
        let lobby = self.join(window)?;
        drop(admission);
        self.check_reach().await?;
        let lobby = self.unless_cancelled(turn_of(lobby)).await?;
        let site = self.unless_cancelled(self.survey(destination)).await??;
        let mut ticket = self.join(site.line.clone())?;
        drop(lobby);

        let mut intent = Intent {
            place: site.place.clone(),
            fingerprint: Some(self.fingerprint(&site).await),
            undoes: self.undoes_in_cloud(),
            ..self.intent(Decision::Allow)
        };
        let asks = must_ask
            && !self
                .standing(&site, true)
                .iter()
                .any(TimedApproval::answers_a_rule);
        if asks && question.is_none() {
            let mode = self.mode(site.destination.as_ref());
            if let Some(cleared) = self.rehearsal(&site, &intent, mode).await {
                let turn = self.unless_cancelled(turn_of(ticket)).await?;
                return self.rehearse(&site, cleared, turn).await;
            }
        }
        let question = match question {
            None if asks && self.is_ours(cloud::TOOL) => {
                let asking = Box::pin(self.cloud_question(&site));
                Some(self.unless_cancelled(asking).await??)
            }
            None if asks => Some(self.unless_cancelled(self.first_question(&site)).await?),
            other => other,
        };
        if question.is_some() {
            // Once there is a new request, that is the latest record of this call.
            self.refuse_repeat(&intent).await?;
        }
        let request = self.open_request(&site, &intent, question).await?;
        let mut approval = None;
        if let Some(request) = request {
            // Nobody waits behind a person, and the file that was approved must be the one sent.
            drop(ticket);
            approval = Some(self.await_person(&site, request).await?);
            ticket = self.join(site.line.clone())?;
            intent.fingerprint = Some(self.fingerprint(&site).await);
        }
        let turn = self.unless_cancelled(turn_of(ticket)).await?;
        // An earlier write that is still in doubt is read back before this one can blur it.
        if let (Some(turn), Some(vm)) = (&turn, &site.vm) {
            self.controller.reconcile_in(vm, turn).await;
        }
        self.refuse_repeat(&intent).await?;

        // The mode may have changed during either wait.
        let (mode, standing) = (
            self.mode(site.destination.as_ref()),
            self.standing(&site, must_ask),
        );
        let cleared = match self
            .checked
            .decide_under(mode, approval.as_ref(), &standing)
        {
            Verdict::Write(cleared) => cleared,
            Verdict::Read(permit) => return Ok(self.read(permit).await),
            Verdict::Deny(refusal) => return Err(refusal.into()),
            Verdict::Ask => return Err(Stop::Needs(self.rule_question())),
        };
        let outlook = self.unless_cancelled(self.outlook(&site)).await?;
        if let Some(question) = self.question_of(&site, &outlook, cleared.grants()) {
            return Err(Stop::Needs(question));
        }
        intent.preflight = outlook.preflight;
        let operation = fresh_id();
        intent.grants = cleared.grants().to_vec();
        if cleared.is_approved() || standing.iter().any(TimedApproval::answers_a_rule) {
            intent.decision = Decision::Ask;
        }
        let attempt = Attempt {
            site: &site,
            cleared,
            intent,
            operation,
            turn,
        };
        let rule = self.checked.classification();
        let ended = match (&site.vm, &rule.recording) {
            _ if self.is_ours(cloud::TOOL) => Box::pin(self.send_to_cloud(attempt)).await,
            (Some(vm), _) if rule.luau.is_some() => self.run_guarded(vm, attempt).await,
            (Some(vm), Some(recording)) => self.send_recorded(vm, recording, attempt).await,
            _ => self.send_logged(attempt).await,
        };
        if let (Err(Stop::OtherPlace), Some(vm)) = (&ended, &site.vm) {
            let _ = vm.identify().await;
        }
        ended
    }

    fn mode(&self, destination: Option<&ResolvedStudio>) -> Mode {
        Modes::in_force(&self.controller.home).mode(self.aim(destination))
    }

    async fn survey(&self, destination: Option<ResolvedStudio>) -> Result<WriteTarget, Stop> {
        let unreachable = |problem| self.checked.refuse_by("studio", problem);
        let Some(found) = &destination else {
            return Ok(WriteTarget {
                destination,
                vm: None,
                place: None,
                experience: None,
                line: None,
            });
        };
        let mut vm = self.vm(found.window.clone()).map_err(unreachable)?;
        let rule = self.checked.classification();
        // No write may come between the preflight and the start, whatever `dm` the call is for.
        let plays_place = rule.starts_playtest && self.patch().is_none();
        if plays_place {
            vm = vm.in_data_model(EDIT).map_err(unreachable)?;
        }
        // A playtest's changes are never read back, so they need not be kept apart.
        let touches_place = vm.is_edit()
            && (self.needs_studio()
                || rule.rule == UNGUARDED_RULE
                || plays_place
                || !matches!(rule.scope, Some(Scope::Session | Scope::External)));
        let identity = match touches_place {
            true => match vm.identity().await {
                Ok(identity) => Some(identity),
                Err(fault) if self.needs_studio() => {
                    let cause =
                        format!("placeguard cannot reach the place to record this. {fault}");
                    return Err(unreachable(Problem::new(cause)).into());
                }
                Err(_) => None,
            },
            false => None,
        };
        let reported = identity.as_ref().map(|identity| &identity.place);
        let in_cloud = self.is_ours(cloud::TOOL).then(|| self.experience(&vm));
        let experience = OptionFuture::from(in_cloud).await;
        let experience = experience.transpose().map_err(unreachable)?;
        let cloud_line = experience.map(|_| cloud::LINE.to_owned());
        Ok(WriteTarget {
            place: Some(found.place(&vm, reported)),
            experience,
            line: cloud_line.or(reported.map(line_of)),
            vm: Some(vm),
            destination,
        })
    }

    fn join(&self, line: Option<String>) -> Result<Option<Ticket>, Stop> {
        let ticket = line
            .map(|line| self.controller.queues.join(line))
            .transpose();
        Ok(ticket.map_err(|busy| self.checked.refuse_by("busy", busy))?)
    }

    async fn unless_cancelled<T>(&self, wait: impl Future<Output = T>) -> Result<T, Stop> {
        self.exchange
            .cancel
            .run_until_cancelled(wait)
            .await
            .ok_or_else(|| {
                let cancelled = Settlement::bare(Outcome::Cancelled);
                self.controller
                    .ledger
                    .log(self.intent(Decision::Allow), cancelled);
                Stop::Answered(failure(&self.abandoned()))
            })
    }

    /// Puts the intent on disk, and gives the permit if nothing has changed since the gate's
    /// decision. The send must follow with no wait between.
    pub(super) async fn record(
        &self,
        site: &WriteTarget,
        cleared: Cleared,
        intent: &Intent,
    ) -> Result<(i64, Permit), Stop> {
        let lasting = intent.operation.is_some() || cleared.is_approved();
        let operation = intent.operation.clone();
        let (intent, ledger) = (intent.clone(), &self.controller.ledger);
        let permit = ledger
            .run(move |journal| cleared.record(journal, &intent))
            .await;
        let permit = permit.map_err(|problem| {
            let cause = format!(
                "no write is sent unless it is recorded first. {}",
                problem.cause
            );
            self.checked
                .refuse_by("journal", Problem { cause, ..problem })
        })?;
        let id = permit.record().unwrap_or_default();
        if let Err(refusal) = self.last_check(site, &permit).await {
            let unsent = Settlement {
                error: refusal.intent.reason,
                ..Settlement::bare(Outcome::Unchanged)
            };
            let _ = ledger.settle(id, &unsent).await;
            return Err(Stop::Answered(ToolResult::error(refusal.message).close()));
        }
        if lasting {
            self.caller.note_write(id);
        }
        let guarded = site.vm.clone().zip(operation);
        *self.sent.lock() = Some(Sent {
            record: id,
            guarded,
        });
        Ok((id, permit))
    }

    async fn last_check(&self, site: &WriteTarget, permit: &Permit) -> Result<(), Box<Refusal>> {
        self.check_reach().await?;
        // A call goes on as it was sent, so one that names no Studio lands in whichever is open.
        // Guarded code names its session, and any other Studio refuses it.
        let pinned = permit.guarded_code().is_some() && site.line.is_some();
        let id_of = |found: &ResolvedStudio| found.window.id.clone();
        if !pinned {
            let now = self
                .destination()
                .await
                .map_err(|problem| self.checked.refuse_by("studio", problem))?;
            if now.as_ref().map(id_of) != site.destination.as_ref().map(id_of) {
                let problem = Problem::new(
                    "the Studio that this call was checked for is no longer the one that is open.",
                );
                return Err(self
                    .checked
                    .refuse_by("studio", problem.hint("Send the call again.")));
            }
        }
        if self.exchange.cancel.is_cancelled() {
            return Err(self
                .checked
                .refuse(Problem::new("the client cancelled the call.")));
        }
        self.controller.gate.check_again(&self.checked)?;
        if !TimedApproval::still_grant(&self.controller.home, permit.grants()) {
            let problem = Problem::new("a standing approval ended while this call waited.");
            return Err(self.checked.refuse(problem.hint("Send the call again.")));
        }
        match self.mode(site.destination.as_ref()) {
            Mode::Safe if permit.may_edit() => Err(self
                .checked
                .refuse_in_safe_mode("it came on while this call waited")),
            _ => Ok(()),
        }
    }

    /// Waits for a write that has been sent. `None` means that the caller must be answered now.
    pub(super) async fn await_flight<F: Future + ?Sized>(
        &self,
        mut flight: Pin<&mut F>,
    ) -> Option<F::Output> {
        let ended = self
            .exchange
            .wait(flight.as_mut(), self.controller.config.call_timeout)
            .await;
        if ended.is_none() && self.exchange.cancel.is_cancelled() {
            return tokio::time::timeout(CANCEL_GRACE, flight).await.ok();
        }
        ended
    }

    /// Sends a write of which nothing can be read back.
    pub(super) async fn send_logged(&self, attempt: Attempt<'_>) -> Result<Answer, Stop> {
        let (id, permit) = self
            .record(attempt.site, attempt.cleared, &attempt.intent)
            .await?;
        let need = OnceLock::new();
        let ended = if self.is_native() {
            let write = Write {
                site: attempt.site,
                turn: attempt.turn,
                need: &need,
            };
            let serving = self.serve(permit, Some(write));
            self.await_flight(std::pin::pin!(serving)).await
        } else {
            let mut flight = self.launch(permit, self.named_studio());
            // With no Studio to begin with, the same words mean that nothing ran.
            if attempt.site.destination.is_some() {
                flight = unless_given_up(self.link().adapter().ok(), flight);
            }
            let ended = self.await_flight(flight.as_mut()).await;
            if ended.is_none() {
                self.controller.await_late_reply(id, flight);
            }
            ended
        };
        let (settlement, answer) = match ended.unwrap_or_else(|| Err(self.abandoned())) {
            Ok(answer) => (plain(&answer), answer),
            Err(problem) => {
                let settlement = super::doubt::unknown(&problem);
                let answer = self.answer_in_doubt(id, &problem, &settlement);
                (settlement, answer)
            }
        };
        let _ = self.controller.ledger.settle(id, &settlement).await;
        let question = |need| Question::for_need(need, &attempt.intent.grants);
        need.get()
            .map_or(Ok(answer), |need| Err(Stop::Needs(question(need))))
    }

    /// A call of a bridge's tool that can outlive its client without keeping the bridge running.
    pub(super) fn launch(
        &self,
        permit: Permit,
        studio: Option<String>,
    ) -> BoxFuture<'static, Result<Answer>> {
        let (link, exchange) = (Arc::clone(self.link()), self.exchange.clone());
        Box::pin(async move { link.send(permit, studio.as_deref(), &exchange).await })
    }

    /// Stops an attempt for a fault that came before anything could change.
    pub(super) fn unreached(&self, fault: Fault) -> Stop {
        match fault {
            Fault::OtherPlace => Stop::OtherPlace,
            Fault::NotRun(problem) | Fault::Lost(problem) => {
                let cause = format!(
                    "placeguard could not read what this call would change. {}",
                    problem.cause
                );
                self.checked
                    .refuse_by("pre-state", Problem { cause, ..problem })
                    .into()
            }
        }
    }
}
