//! Holding a call for a person. A request is a record, which a person answers from any process.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use tokio::time::Instant;

use super::call::CallContext;
use super::effect::Stop;
use super::gate::{NOTHING_CHANGED, Refusal, TimedApproval};
use super::question::Question;
use super::scope;
use super::target::WriteTarget;
use crate::home::Home;
use crate::journal::{APPROVAL_LIFETIME, Filter, JournalWriter};
use crate::luau;
use crate::model::{Decision, Grant, Intent, Outcome, Record};
use crate::problem::Problem;

const POLL: Duration = Duration::from_millis(100);
/// The names under which tools take a whole chunk or script.
const LUAU_ARGUMENTS: [&str; 3] = ["code", "predicate", "source"];

/// Tells a person of a request. Their answer reaches the kernel through the journal alone.
pub trait Notifier: Send + Sync {
    fn opened(&self, request: &Record);

    /// The asking in the call's own client, if it can be asked. It says whether any answer came.
    fn prompt<'a>(&'a self, call: &'a CallContext, request: &Record)
    -> Option<BoxFuture<'a, bool>>;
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
        let asking = Intent {
            decision: Decision::Ask,
            reason: Some(question.reason),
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
        let answer = self.await_answer(call, target, request, Instant::now() + self.wait);
        let Some(prompt) = self.notifier.prompt(call, request) else {
            return answer.await;
        };
        if call.exchange.extras.parks {
            // Until the client comes back, nobody would hear the result, so the call must not run.
            return match prompt.await {
                true => answer.await,
                false => Err(Problem::new(self.pending(request).await).into()),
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
        let ending = loop {
            if cancel.is_cancelled() {
                let _ = writer.run(move |journal| journal.withdraw(id)).await;
                return Err(call.abandoned().into());
            }
            match writer.run(move |journal| journal.outcome(id)).await {
                Ok(Some(Outcome::Approved)) => return Ok(()),
                Ok(Some(Outcome::Waiting)) if self.is_covered(call, target, request) => {
                    // A denial that came in between stands.
                    if writer.run(move |journal| journal.supersede(id)).await == Ok(true) {
                        return Err(Stop::Again);
                    }
                }
                Ok(Some(Outcome::Waiting)) if Instant::now() < deadline => {}
                Ok(Some(Outcome::Waiting)) => break self.pending(request).await,
                Ok(Some(Outcome::Denied)) => {
                    break format!(
                        "Blocked: the user denied this call (record {id}). {NOTHING_CHANGED}\nDo not send it again unless they ask you to."
                    );
                }
                Ok(Some(Outcome::Expired) | None) => {
                    break format!(
                        "Blocked: request {id} has expired, which denies it. {NOTHING_CHANGED}\nSend it again only if the user wants to be asked anew."
                    );
                }
                Ok(Some(outcome)) => {
                    break format!(
                        "Blocked: this call did not run, as request {id} is now {outcome}.\nSend it again to ask anew."
                    );
                }
                Err(Problem { cause, .. }) => {
                    break format!("Blocked: {cause} {NOTHING_CHANGED}");
                }
            }
            cancel.run_until_cancelled(tokio::time::sleep(POLL)).await;
        };
        Err(Problem::new(ending).into())
    }

    /// Whether the answer to another request has approved this one's kind since it was made.
    /// Starting again must repeat nothing, so the try must have been rolled back whole.
    fn is_covered(&self, call: &CallContext, target: &WriteTarget, request: &Record) -> bool {
        let Intent { grants, kind, .. } = &request.intent;
        let repeats_nothing = grants.is_empty() || (grants.len() == 1 && target.is_editor());
        let covers =
            |timed: &TimedApproval| timed.id != request.id && Some(&timed.kind) == kind.as_ref();
        let timed = || scope::in_force(&self.home, call, target, true);
        repeats_nothing && kind.is_some() && timed().iter().any(covers)
    }

    async fn pending(&self, Record { id, intent, .. }: &Record) -> String {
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
        // Luau is tried, and rolled back, before each of its requests.
        let mut earlier = earlier.into_iter().flatten();
        let earlier = earlier.find(|row| row.outcome != Outcome::Unchanged);
        let fate = match earlier.map(|row| (row.id, row.outcome)) {
            Some((id, Outcome::Expired)) => {
                format!(" Its earlier request, {id}, expired, which denied it.")
            }
            Some((id, Outcome::Denied)) => format!(" The user denied its earlier request, {id}."),
            _ => String::new(),
        };
        format!(
            "Pending: this call waits for a person. {} {NOTHING_CHANGED}{fate}\n\
             Ask the user to run `placeguard approve {id}` in their own terminal, then send \
             exactly this call again. A request with no answer is denied after {} minutes.",
            intent.reason.as_deref().unwrap_or_default(),
            APPROVAL_LIFETIME.as_mins()
        )
    }
}

/// Whether approving a request gives all of these. The same grant may be needed more than once.
pub(super) fn asks_for(request: &Record, grants: &[Grant]) -> bool {
    let count = |all: &[Grant], grant: &Grant| all.iter().filter(|&own| own == grant).count();
    let mut needed = grants.iter().filter(|grant| !grant.is_timed());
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
        "this call needs a person's approval, and line {line} of `{name}` looks like a key \
         outside any string, so they would be shown it masked."
    ));
    let hint = "Write that line another way, then send the call again.";
    Err(call.checked.refuse_by("masked", problem.hint(hint)))
}
