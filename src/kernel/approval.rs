//! Holding a call for a person. A request is a record, which a person answers from any process.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use futures_util::future::BoxFuture;
use tokio::time::Instant;

use super::call::CallContext;
use super::effect::Stop;
use super::gate::{Modes, NOTHING_CHANGED, Refusal, TimedApproval};
use super::question::Question;
use super::scope;
use super::target::WriteTarget;
use crate::home::Home;
use crate::journal::{APPROVAL_LIFETIME, Filter, JournalWriter};
use crate::luau;
use crate::model::{Decision, Grant, Intent, Outcome, Record};
use crate::policy::{Allowance, StudioSelector};
use crate::problem::Problem;
use crate::studio::adapter::EDIT;

pub(super) const POLL: Duration = Duration::from_millis(100);
/// The names under which tools take a whole chunk or script.
const LUAU_ARGUMENTS: [&str; 3] = ["code", "predicate", "source"];

/// Tells a person of a request. Their answer reaches the kernel through the journal alone.
pub trait Notifier: Send + Sync {
    fn opened(&self, request: &Record);

    /// The asking in the call's own client, if it can be asked. It says whether any answer came.
    fn prompt<'a>(&'a self, call: &'a CallContext, request: &Record)
    -> Option<BoxFuture<'a, bool>>;
}

/// What has become of a request so far.
pub(super) enum Reply {
    None,
    Approved,
    /// A timed approval, or a kind that is allowed in advance, has come to cover it.
    Covered,
    /// It does not say what became of the call's edits.
    Refused(Problem),
}

pub(super) struct Approvals {
    pub home: Home,
    pub journal: Arc<JournalWriter>,
    /// How long a call waits for its answer.
    pub wait: Duration,
    pub notifier: Box<dyn Notifier>,
}

impl Approvals {
    /// The request that this very call has open.
    pub async fn find(
        &self,
        call: &CallContext,
        intent: &Intent,
    ) -> Result<Option<Record>, Box<Refusal>> {
        let fingerprint = intent.fingerprint.clone().unwrap_or_default();
        let found = self
            .journal
            .run(move |journal| journal.request(&fingerprint));
        (found.await).map_err(|problem| call.checked.refuse_by("journal", problem))
    }

    /// Puts a question, in place of any lesser request of the same call.
    pub async fn open(
        &self,
        call: &CallContext,
        target: &WriteTarget,
        intent: &Intent,
        question: Question,
    ) -> Result<Record, Box<Refusal>> {
        // One that is allowed already has not been enough.
        let allowed = scope::allowed(&self.home, call, target);
        let allowable = question
            .kind(&call.checked)
            .filter(|it| !it.is_among(&allowed));
        let hint = allowable.map(|Allowance { name, .. }| {
            format!(" (`placeguard edit --allow {name}` approves this kind in advance.)")
        });
        let asking = Intent {
            decision: Decision::Ask,
            reason: Some(question.reason + &hint.unwrap_or_default()),
            allowable: allowable.map(|kind| kind.name.clone()),
            grants: question.grants,
            kind: scope::offered(call, target, question.offer),
            preview: question.preview.map(|preview| *preview),
            preflight: question.preflight.map(|preflight| *preflight),
            ..intent.clone()
        };
        let opened = self.journal.run(move |journal| {
            // The same call may have been sent twice at once.
            match journal.request(asking.fingerprint.as_deref().unwrap_or_default())? {
                Some(open) if asks_for(&open, &asking.grants) => return Ok((open, false)),
                Some(lesser) => journal.withdraw(lesser.id)?,
                None => {}
            }
            Ok((journal.existing(journal.ask(&asking)?)?, true))
        });
        let (request, is_new) =
            (opened.await).map_err(|problem| call.checked.refuse_by("journal", problem))?;
        if is_new {
            self.notifier.opened(&request);
        }
        Ok(request)
    }

    /// Returns once a person has approved. It waits no longer than a client waits for a call.
    pub async fn await_person(
        &self,
        call: &CallContext,
        target: &WriteTarget,
        request: &Record,
    ) -> Result<(), Stop> {
        let answer = self.await_answer(call, target, request, self.deadline(request));
        self.prompting(call, request, answer).await
    }

    /// For a client of a call that is paused: returns once `answered` does, or says that it waits.
    pub async fn await_resumption(
        &self,
        call: &CallContext,
        request: &Record,
        answered: impl Future<Output = ()>,
    ) -> Result<(), Problem> {
        let deadline = self.deadline(request);
        let answer = async {
            let (mut answered, id) = (pin!(answered), request.id);
            if tokio::time::timeout_at(deadline, &mut answered)
                .await
                .is_err()
            {
                // The call itself may not have seen the answer yet.
                match self.journal.run(move |journal| journal.outcome(id)).await {
                    Ok(Some(Outcome::Waiting)) => return Err(self.pending(call, request).await),
                    _ => answered.await,
                }
            }
            Ok(())
        };
        self.prompting(call, request, answer).await
    }

    pub fn is_away(&self, studio: StudioSelector) -> bool {
        Modes::in_force(&self.home).setting(studio).away
    }

    fn finds_nobody(&self, request: &Record) -> bool {
        self.is_away(request.intent.place.as_ref().into())
    }

    fn deadline(&self, request: &Record) -> Instant {
        match self.finds_nobody(request) {
            true => Instant::now(),
            false => Instant::now() + self.wait,
        }
    }

    /// Waits for `answer`, and meanwhile asks in the call's own client if that can be done.
    async fn prompting<E: From<Problem>>(
        &self,
        call: &CallContext,
        request: &Record,
        answer: impl Future<Output = Result<(), E>>,
    ) -> Result<(), E> {
        let prompt = (!self.finds_nobody(request)).then(|| self.notifier.prompt(call, request));
        let Some(prompt) = prompt.flatten() else {
            return answer.await;
        };
        if call.exchange.extras.parks {
            // Until the client comes back, nobody would hear the result.
            return match prompt.await {
                true => answer.await,
                false => Err(self.pending(call, request).await.into()),
            };
        }
        let prompting = async {
            prompt.await;
            std::future::pending().await
        };
        // Dropping the prompt withdraws it.
        tokio::select! {
            ended = answer => ended,
            never = prompting => never,
        }
    }

    async fn await_answer(
        &self,
        call: &CallContext,
        target: &WriteTarget,
        request: &Record,
        deadline: Instant,
    ) -> Result<(), Stop> {
        let (id, writer, cancel) = (request.id, &self.journal, &call.exchange.cancel);
        loop {
            if cancel.is_cancelled() {
                let _ = writer.run(move |journal| journal.withdraw(id)).await;
                return Err(call.abandoned().into());
            }
            match self.reply(call, target, request).await {
                Reply::Approved => return Ok(()),
                Reply::Covered => return Err(Stop::Again),
                Reply::Refused(mut problem) => {
                    problem.cause += &format!(" {NOTHING_CHANGED}");
                    return Err(problem.into());
                }
                Reply::None if Instant::now() < deadline => {}
                Reply::None => return Err(self.pending(call, request).await.into()),
            }
            cancel.run_until_cancelled(tokio::time::sleep(POLL)).await;
        }
    }

    pub async fn reply(&self, call: &CallContext, target: &WriteTarget, request: &Record) -> Reply {
        let (id, writer) = (request.id, &self.journal);
        let (cause, hint) = match writer.run(move |journal| journal.outcome(id)).await {
            Ok(Some(Outcome::Approved)) => return Reply::Approved,
            Ok(Some(Outcome::Waiting)) => {
                // A denial that came in between stands.
                let supersede = writer.run(move |journal| journal.supersede(id));
                return match self.is_covered(call, target, request) && supersede.await == Ok(true) {
                    true => Reply::Covered,
                    false => Reply::None,
                };
            }
            Ok(Some(Outcome::Denied)) => (
                format!("the user denied this call (record {id})."),
                "Do not send it again unless they ask you to.",
            ),
            Ok(Some(Outcome::Expired) | None) => (
                format!("request {id} has expired, which counts as a no."),
                "Send it again only if the user wants to be asked again.",
            ),
            Ok(Some(outcome)) => (
                format!("request {id} is now {outcome}."),
                "Send the call again, and the user will be asked again.",
            ),
            Err(Problem { cause, .. }) => (cause, "Tell the user."),
        };
        Reply::Refused(Problem::new(format!("Blocked: {cause}")).hint(hint))
    }

    /// Whether a person has approved this request's kind since it was made.
    fn is_covered(&self, call: &CallContext, target: &WriteTarget, request: &Record) -> bool {
        let kind = &request.intent.kind;
        let covers =
            |timed: &TimedApproval| timed.id != request.id && Some(&timed.kind) == kind.as_ref();
        let timed = || scope::in_force(&self.home, call, target, true);
        (kind.is_some() && timed().iter().any(covers))
            || allowable(request)
                .is_some_and(|it| it.is_among(&scope::allowed(&self.home, call, target)))
    }

    async fn pending(&self, call: &CallContext, request: &Record) -> Problem {
        let Record { id, intent, .. } = request;
        let ask = match self.finds_nobody(request) {
            true => {
                "The user is away, so do not wait for them. Go on with work that does not depend \
                 on this call, and list it when you report back. Once they are here, ask them"
            }
            false => "Ask the user",
        };
        let (reason, minutes) = (
            intent.reason.as_deref().unwrap_or_default(),
            APPROVAL_LIFETIME.as_mins(),
        );
        if let Some(record) = intent.resumes {
            let fate = match intent
                .place
                .as_ref()
                .is_some_and(|place| place.data_model != EDIT)
            {
                true => "what it has changed in the playtest stays",
                false => "its edits are rolled back",
            };
            return Problem::new(format!(
                "Pending: this call waits for a person. {reason} It is paused there, as record {record}, \
                 and goes on as soon as they approve.\n\
                 {ask} to run `placeguard approve {id}` in their own terminal, then send \
                 exactly this call again for its result: it will not run twice. With no answer in \
                 {minutes} minutes it is denied, and {fate}."
            ));
        }
        call.is_held.store(true, Ordering::Relaxed);
        let earlier = Filter {
            fingerprint: intent.fingerprint.clone(),
            before_id: Some(*id),
            limit: Some(3),
            ..Filter::default()
        };
        let earlier = self
            .journal
            .run(move |journal| journal.list(&earlier))
            .await;
        // Luau that cannot wait is tried, and rolled back, before each of its requests.
        let mut earlier = earlier.into_iter().flatten();
        let earlier = earlier.find(|row| row.outcome != Outcome::Unchanged);
        let fate = match earlier.map(|row| (row.id, row.outcome)) {
            Some((id, Outcome::Expired)) => {
                format!(" Its earlier request, {id}, expired, which counts as a no.")
            }
            Some((id, Outcome::Denied)) => format!(" The user denied its earlier request, {id}."),
            _ => String::new(),
        };
        Problem::new(format!(
            "Pending: this call waits for a person. {reason} {NOTHING_CHANGED}{fate}\n\
             {ask} to run `placeguard approve {id}` in their own terminal, then send \
             exactly this call again. A request with no answer is denied after {minutes} minutes."
        ))
    }
}

pub(super) fn allowable(request: &Record) -> Option<&'static Allowance> {
    Allowance::named(request.intent.allowable.as_ref()?)
}

/// Whether approving a request gives all of these. The same grant may be needed more than once.
pub(super) fn asks_for(request: &Record, grants: &[Grant]) -> bool {
    let count = |all: &[Grant], grant: &Grant| all.iter().filter(|&own| own == grant).count();
    let mut needed = grants.iter().filter(|grant| !grant.is_standing());
    needed.all(|grant| count(grants, grant) <= count(&request.intent.grants, grant))
}

/// Nobody is asked about code of which they would not be shown all.
pub(super) fn require_legible(call: &CallContext) -> Result<(), Box<Refusal>> {
    let hidden = (LUAU_ARGUMENTS.iter()).find_map(|&name| {
        Some((
            name,
            luau::masked_line(call.arguments().get(name)?.as_str()?)?,
        ))
    });
    let Some((name, line)) = hidden else {
        return Ok(());
    };
    let problem = Problem::new(format!(
        "this call needs a person's approval, but they could not be shown all of its code: \
         line {line} of `{name}` looks like a key or a password, and placeguard hides those."
    ));
    let hint = "Write that line another way, then send the call again.";
    Err(call.checked.refuse_by("masked", problem.hint(hint)))
}
