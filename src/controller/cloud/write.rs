//! A client's write to entries: what the person is shown, and then read, record, send, read back.

use super::no_studio;
use super::plan::{Ending, Plan, content};
use super::request::{Action, Request};
use super::serve::shown;
use super::undo::Reversal;
use crate::cloud::{Api, Leave, Step, json};
use crate::controller::approval::Question;
use crate::controller::pipeline::CallContext;
use crate::controller::undo::Status;
use crate::controller::write::{Attempt, Stop, WriteTarget};
use crate::model::{Intent, Outcome, Preview, Record, Settlement};
use crate::problem::{Problem, Result};
use crate::rpc::{Answer, ToolResult};
use crate::studio::runtime::Experience;

enum Planned {
    Write(Plan),
    Undo(Box<Reversal>),
}

impl Planned {
    fn plan(&self) -> &Plan {
        match self {
            Self::Write(plan) => plan,
            Self::Undo(reversal) => &reversal.plan,
        }
    }
}

impl CallContext {
    /// The records that this call takes back. A request for approval must name them already.
    pub(in crate::controller) fn undoes_in_cloud(&self) -> Vec<i64> {
        let request = || Request::of(&self.checked.call().arguments).ok();
        let request = self.is_ours(super::TOOL).then(request).flatten();
        request.map(|request| request.ids).unwrap_or_default()
    }

    /// Nobody is asked about a call that could not run.
    pub(in crate::controller) async fn cloud_question(
        &self,
        site: &WriteTarget,
    ) -> Result<Question, Stop> {
        let (request, api) = self.cloud_request().map_err(|it| self.stop(it))?;
        let Experience { universe, place } = self.experience_at(site)?;
        let preview = match request.action.writes_entries() {
            true => Preview::new(
                format!(
                    "the live data of universe {universe} as it is now, and what the call asks for."
                ),
                self.plan(&api, &request, site).await?.plan().foreseen(),
            ),
            false => Preview::new(
                format!("it acts on the live experience: universe {universe}, place {place}."),
                Vec::new(),
            ),
        };
        Ok(self.rule_question().with_preview(preview))
    }

    pub(in crate::controller) async fn send_to_cloud(
        &self,
        attempt: Attempt<'_>,
    ) -> Result<Answer, Stop> {
        let (request, api) = self.cloud_request().map_err(|it| self.stop(it))?;
        let site = attempt.site;
        self.experience_at(site)?;
        let (true, Some(turn)) = (request.action.writes_entries(), &attempt.turn) else {
            return self.send_logged(attempt).await;
        };
        let planned = self.plan(&api, &request, site).await?;
        let (controller, plan) = (&self.controller, planned.plan());
        let settled = controller.require_settled(&api, plan, turn).await;
        let mut intent = attempt.intent;
        if attempt.cleared.is_approved() && request.action != Action::Increment {
            self.require_as_shown(&intent, plan).await?;
        }
        intent.pre_state = (settled.and_then(|()| plan.pre_state())).map_err(|it| self.stop(it))?;
        let (id, permit) = self.record(site, attempt.cleared, &intent).await?;
        self.caller.note_write(id);
        let leave = Leave {
            permit: &permit,
            holds: &|| self.may_go_on(site),
        };
        let (settlement, ending) = controller.send_plan(&api, leave, plan).await;
        if settlement.outcome == Outcome::Unchanged {
            self.caller.written.lock().remove(&id);
        }
        Ok(match (planned, ending) {
            (_, None) => {
                let why = Problem::new(settlement.error.clone().unwrap_or_default());
                self.answer_in_doubt(id, &why, &settlement)
            }
            (Planned::Undo(reversal), Some(ending)) => {
                reversal.ended(id, settlement, &ending).answer()
            }
            (Planned::Write(_), Some(ending)) => self.written(&api, id, &settlement, &ending),
        })
    }

    /// The person agreed to lose the value that they were shown, and no later one.
    async fn require_as_shown(&self, intent: &Intent, plan: &Plan) -> Result<(), Stop> {
        let Some(Record { id, intent, .. }) = self.find_request(intent).await? else {
            return Ok(());
        };
        let shown = intent.preview.map(|preview| preview.changes);
        if plan.steps.is_empty() || shown == Some(Preview::new("", plan.foreseen()).changes) {
            return Ok(());
        }
        let ledger = &self.controller.ledger;
        let _ = ledger.run(move |journal| journal.withdraw(id)).await;
        let cause = format!("the entry has changed since request {id} showed it to the user.");
        Err(self.stop(Problem::new(cause).hint("Read it again, and start from what it holds now.")))
    }

    fn written(&self, api: &Api, id: i64, settlement: &Settlement, ending: &Ending) -> Answer {
        let left = ending.taken.first().and_then(|taken| taken.left.as_ref());
        let mut result = match (&ending.refusal, left) {
            (Some(problem), _) => ToolResult::error(problem.to_string()),
            (None, Some(left)) => {
                let etag = serde_json::Value::from(left.etag.clone());
                let entry = json::compact(&left.content).unwrap_or_default();
                shown(api, &format!(r#"{{"etag":{etag},"entry":{entry}}}"#))
            }
            (None, None) if ending.taken.is_empty() => ToolResult::text("It is like that already."),
            (None, None) => ToolResult::default(),
        };
        result.push_text(self.note(id, settlement));
        result.close()
    }

    fn cloud_request(&self) -> Result<(Request, Api)> {
        let request = Request::of(&self.checked.call().arguments)?;
        Ok((request, self.controller.cloud(&self.caller.keys)?))
    }

    fn experience_at(&self, site: &WriteTarget) -> Result<Experience, Stop> {
        let missing = || self.checked.refuse_by("studio", no_studio());
        Ok(site.experience.ok_or_else(missing)?)
    }

    fn stop(&self, problem: Problem) -> Stop {
        self.checked.refuse_by("pre-state", problem).into()
    }

    async fn plan(
        &self,
        api: &Api,
        request: &Request,
        site: &WriteTarget,
    ) -> Result<Planned, Stop> {
        let universe = self.experience_at(site)?.universe;
        if request.action != Action::Undo {
            let plan = plan_write(api, request, universe).await;
            return plan.map(Planned::Write).map_err(|it| self.stop(it));
        }
        let reversal = self
            .controller
            .reversal_of(api, &request.ids, universe)
            .await;
        match reversal.map_err(|it| self.stop(it))? {
            reversal if reversal.report.status == Status::Conflict => {
                Err(Stop::Answered(reversal.report.answer()))
            }
            reversal => Ok(Planned::Undo(Box::new(reversal))),
        }
    }
}

async fn plan_write(api: &Api, request: &Request, universe: u64) -> Result<Plan> {
    let entry = request.entry(universe);
    let found = api.read(&entry).await?;
    let etag = found.as_ref().and_then(|found| found.etag.as_ref());
    if !request.etag.is_empty() && etag != Some(&request.etag) {
        return Err(
            Problem::new("the entry has been written since it had that etag.")
                .hint("Read it again, and start from what it holds now."),
        );
    }
    let amount = json::integer(&request.value).filter(|_| request.action == Action::Increment);
    // In a DataStore the service's own increment takes no etag, so the sum is written as any value.
    let value = match amount {
        None if request.action == Action::Delete => None,
        None => Some(request.value.clone()),
        Some(amount) => {
            let old = found.as_ref().map_or(Some(0), |found| found.integer());
            let old = old.ok_or_else(|| Problem::new("the entry holds no whole number."))?;
            let sum = old.checked_add(amount);
            Some(
                sum.ok_or_else(|| Problem::new("the sum is past 64 bits."))?
                    .to_string(),
            )
        }
    };
    let wanted = value.map(|value| entry.holding(&value, found.as_ref()));
    let step = Step {
        add: amount.filter(|_| entry.store.ordered),
        wanted: wanted.transpose()?,
        entry,
        found,
    };
    let differs = content(step.found.as_ref()) != step.wanted.as_deref();
    Ok(Plan {
        steps: Vec::from_iter(differs.then_some(step)),
        ..Plan::default()
    })
}
