//! Holding a call for a person.

use std::time::Duration;

use tokio::time::Instant;

use super::pipeline::{CallContext, failure};
use super::write::{Stop, WriteTarget};
use crate::gate::{Refusal, TimedApproval};
use crate::journal::{APPROVAL_LIFETIME, Filter};
use crate::luau;
use crate::model::{
    ApprovalScope, Decision, Grant, Intent, Outcome, Preflight, Preview, Record, Scope,
};
use crate::os::notify_desktop;
use crate::problem::Problem;
use crate::rpc::ToolResult;
use crate::studio::Vm;
use crate::studio::runtime::Need;

/// A person answers from another process, through the journal.
const POLL: Duration = Duration::from_millis(100);
/// The names under which tools take a whole chunk or script.
const LUAU_ARGUMENTS: [&str; 3] = ["code", "predicate", "source"];

/// What a person is asked to allow.
pub(super) struct Question {
    reason: String,
    grants: Vec<Grant>,
    preview: Option<Box<Preview>>,
    preflight: Option<Box<Preflight>>,
    offer: Offer,
}

/// What a person may approve for a time, besides the call itself.
enum Offer {
    Nothing,
    Rule,
    Member(String),
    ApprovalScope(Box<ApprovalScope>),
}

impl Question {
    /// Asks for one more grant, on top of those that this call has already. Once a person has
    /// agreed, the call starts again with all of them. No standing approval covers it.
    pub fn new(reason: String, grant: Grant, granted: &[Grant]) -> Self {
        let grants = granted.iter().cloned().chain([grant]).collect();
        Self::for_grants(reason, grants, None)
    }

    /// `kind` is what a person may approve with them, for a time.
    pub fn for_grants(reason: String, grants: Vec<Grant>, kind: Option<ApprovalScope>) -> Self {
        Self {
            reason,
            grants,
            preview: None,
            preflight: None,
            offer: kind
                .map(Box::new)
                .map_or(Offer::Nothing, Offer::ApprovalScope),
        }
    }

    /// Asks for one more engine member.
    pub fn for_need(need: &Need, granted: &[Grant]) -> Self {
        let subject = need
            .line
            .map_or("It".to_owned(), |line| format!("Line {line}"));
        let mut reason = format!("{subject} {}. {}", need.what, need.why);
        if !granted.is_empty() {
            reason.push_str(
                " The code starts again from the top, so what was approved before happens again.",
            );
        }
        Self {
            offer: need.member.clone().map_or(Offer::Nothing, Offer::Member),
            ..Self::new(reason, need.grant.clone(), granted)
        }
    }

    #[must_use]
    pub fn with_preview(mut self, preview: Preview) -> Self {
        self.preview = Some(Box::new(preview));
        self
    }

    #[must_use]
    pub fn with_preflight(mut self, preflight: Option<Preflight>) -> Self {
        self.preflight = preflight.map(Box::new);
        self
    }
}

impl CallContext {
    pub(super) fn rule_question(&self) -> Question {
        let rule = self.checked.classification();
        let lasting = match (rule.scope, &rule.recording) {
            (Some(Scope::Place), None) => " It cannot be undone.",
            _ => "",
        };
        Question {
            offer: Offer::Rule,
            ..Question::for_grants(format!("{}{lasting}", rule.reason), Vec::new(), None)
        }
    }

    /// The request that this very call has open.
    pub(super) async fn find_request(&self, intent: &Intent) -> Result<Option<Record>, Stop> {
        let fingerprint = intent.fingerprint.clone().unwrap_or_default();
        let ledger = &self.controller.ledger;
        let found = ledger.run(move |journal| journal.request(&fingerprint));
        Ok(found
            .await
            .map_err(|problem| self.checked.refuse_by("journal", problem))?)
    }

    /// The open request of this very call, or a new one if that does not put the question.
    pub(super) async fn open_request(
        &self,
        site: &WriteTarget,
        intent: &Intent,
        question: Option<Question>,
    ) -> Result<Option<Record>, Stop> {
        let open = self.find_request(intent).await?;
        let is_new = |question: &Question| {
            let open = open.as_ref();
            open.is_none_or(|open| !asks_for(open, &question.grants))
        };
        let Some(question) = question.filter(is_new) else {
            return Ok(open);
        };
        self.require_legible()?;
        let asking = self.request_for(site, intent, question).await;
        let opened = self.controller.ledger.run(move |journal| {
            // The same call may have been sent twice at once.
            match journal.request(asking.fingerprint.as_deref().unwrap_or_default())? {
                Some(open) if asks_for(&open, &asking.grants) => return Ok((Some(open), false)),
                Some(lesser) => journal.withdraw(lesser.id)?,
                None => {}
            }
            Ok((journal.record(journal.ask(&asking)?)?, true))
        });
        let (request, is_new) = opened
            .await
            .map_err(|problem| self.checked.refuse_by("journal", problem))?;
        if let (Some(request), true) = (&request, is_new) {
            self.controller.announce(request);
        }
        if let Some(request) = request
            .as_ref()
            .filter(|_| is_new && self.controller.config.notify)
        {
            let id = request.id;
            notify_desktop(&format!(
                "An agent waits for approval {id}. Run: placeguard approvals"
            ));
        }
        Ok(request)
    }

    /// Nobody is asked about code of which they would not be shown all.
    fn require_legible(&self) -> Result<(), Box<Refusal>> {
        let arguments = &self.checked.call().arguments;
        let hidden = LUAU_ARGUMENTS
            .iter()
            .find_map(|&name| Some((name, luau::masked_line(arguments.get(name)?.as_str()?)?)));
        let Some((name, line)) = hidden else {
            return Ok(());
        };
        let problem = Problem::new(format!(
            "this call needs a person's approval, and line {line} of `{name}` looks like a key \
             outside any string, so they would be shown it masked."
        ));
        let hint = "Write that line another way, then send the call again.";
        Err(self.checked.refuse_by("masked", problem.hint(hint)))
    }

    async fn request_for(&self, site: &WriteTarget, intent: &Intent, question: Question) -> Intent {
        let preview = match question.preview {
            Some(preview) => Some(*preview),
            None => self.preview_of_tool(site, &question.grants).await,
        };
        Intent {
            decision: Decision::Ask,
            reason: Some(question.reason),
            grants: question.grants,
            kind: match question.offer {
                Offer::Nothing => None,
                Offer::Rule => self.rule_kind(site),
                Offer::Member(member) => Some(self.member_kind(site, &member)),
                Offer::ApprovalScope(kind) => Some(*kind),
            },
            preview,
            preflight: question.preflight.map(|preflight| *preflight),
            ..intent.clone()
        }
    }

    /// Waits for a person's answer, for no longer than a client waits for a call.
    pub(super) async fn await_person(
        &self,
        site: &WriteTarget,
        request: Record,
    ) -> Result<Record, Stop> {
        let id = request.id;
        let deadline = Instant::now() + self.controller.config.approval_wait;
        let Some(prompt) = self.prompt_for(&request) else {
            return self.await_answer(site, request, deadline).await;
        };
        if self.exchange.extras.parks {
            // Until the client comes back, nobody would hear the result, so the call must not run.
            return match self.ask_client(id, prompt).await {
                true => self.await_answer(site, request, deadline).await,
                false => Err(answered(self.pending(&request).await)),
            };
        }
        let prompting = async {
            self.ask_client(id, prompt).await;
            std::future::pending().await
        };
        // Dropping the prompt withdraws it.
        tokio::select! {
            ended = self.await_answer(site, request, deadline) => ended,
            never = prompting => never,
        }
    }

    async fn await_answer(
        &self,
        site: &WriteTarget,
        request: Record,
        deadline: Instant,
    ) -> Result<Record, Stop> {
        let (id, ledger) = (request.id, &self.controller.ledger);
        let ending = loop {
            if self.exchange.cancel.is_cancelled() {
                let _ = ledger.run(move |journal| journal.withdraw(id)).await;
                return Err(Stop::Answered(failure(&self.abandoned())));
            }
            match ledger.run(move |journal| journal.outcome(id)).await {
                Ok(Some(Outcome::Approved)) => return Ok(request),
                Ok(Some(Outcome::Waiting)) if self.is_covered(site, &request) => {
                    // A denial that came in between stands.
                    if ledger.run(move |journal| journal.supersede(id)).await == Ok(true) {
                        return Err(Stop::Again);
                    }
                }
                Ok(Some(Outcome::Waiting)) if Instant::now() < deadline => {}
                Ok(Some(Outcome::Waiting)) => break self.pending(&request).await,
                Ok(Some(Outcome::Denied)) => {
                    break format!(
                        "Blocked: the user denied this call (record {id}). Nothing was changed.\nDo not send it again unless they ask you to."
                    );
                }
                Ok(Some(Outcome::Expired) | None) => {
                    break format!(
                        "Blocked: request {id} has expired, which denies it. Nothing was changed.\nSend it again only if the user wants to be asked anew."
                    );
                }
                Ok(Some(outcome)) => {
                    break format!(
                        "Blocked: this call did not run, as request {id} is now {outcome}.\nSend it again to ask anew."
                    );
                }
                Err(Problem { cause, .. }) => {
                    break format!("Blocked: {cause} Nothing was changed.");
                }
            }
            let pause = tokio::time::sleep(POLL);
            self.exchange.cancel.run_until_cancelled(pause).await;
        };
        Err(answered(ending))
    }

    /// Whether the answer to another request has approved this one's kind since it was made.
    /// Starting again must repeat nothing, so the try must have been rolled back whole.
    fn is_covered(&self, site: &WriteTarget, request: &Record) -> bool {
        let (intent, in_editor) = (&request.intent, site.vm.as_ref().is_some_and(Vm::is_edit));
        let repeats_nothing = intent.grants.is_empty() || (intent.grants.len() == 1 && in_editor);
        let covers = |standing: &TimedApproval| {
            standing.id != request.id && Some(&standing.kind) == intent.kind.as_ref()
        };
        repeats_nothing && intent.kind.is_some() && self.standing(site, true).iter().any(covers)
    }

    async fn pending(&self, Record { id, intent, .. }: &Record) -> String {
        let earlier = Filter {
            fingerprint: intent.fingerprint.clone(),
            before_id: Some(*id),
            limit: Some(3),
            ..Filter::default()
        };
        let ledger = &self.controller.ledger;
        let earlier = ledger.run(move |journal| journal.list(&earlier)).await;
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
            "Pending: this call waits for a person. {} Nothing was changed.{fate}\n\
             Ask the user to run `placeguard approve {id}` in their own terminal, then send \
             exactly this call again. A request with no answer is denied after {} minutes.",
            intent.reason.as_deref().unwrap_or_default(),
            APPROVAL_LIFETIME.as_mins()
        )
    }
}

/// Whether approving a request gives all of these. The same grant may be needed more than once.
fn asks_for(request: &Record, grants: &[Grant]) -> bool {
    let count = |all: &[Grant], grant: &Grant| all.iter().filter(|&own| own == grant).count();
    let mut needed = grants.iter().filter(|grant| !grant.is_timed());
    needed.all(|grant| count(grants, grant) <= count(&request.intent.grants, grant))
}

fn answered(text: String) -> Stop {
    Stop::Answered(ToolResult::error(text).close())
}
