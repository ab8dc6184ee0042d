//! A client's call of `cloud`: what the person is shown, and then read, record, send, read back.

use std::pin::pin;

use super::client::{Api, Step, json};
use super::pending::QUEUE;
use super::plan::{Ending, Plan, content};
use super::request::{Action, Request};
use super::reversal::Reversal;
use super::serve::{self, shown};
use super::service::Cloud;
use crate::features::calls::{
    Handler, Read, answer_in_doubt, answer_plainly, failure, handle, note, read_of, sent_plainly,
};
use crate::features::undo::Status;
use crate::kernel::gate::{ReadPermit, WritePermit};
use crate::kernel::{
    Attempt, CallContext, Effect, Kernel, Sending, Sent, Stop, WriteTarget, Written,
};
use crate::model::{Grant, Intent, Preview, Record, Settlement};
use crate::problem::{Problem, Result};
use crate::rpc::{Answer, ToolResult};
use crate::studio::runtime::{Experience, Fault};

pub(super) async fn answer(cloud: &Cloud, kernel: &Kernel, call: &CallContext) -> Answer {
    let request = match Request::of(call.arguments()) {
        Ok(request) => request,
        Err(problem) => return failure(&problem),
    };
    let experience = Experience {
        universe: 0,
        place: 0,
    };
    let served = CloudCall {
        cloud,
        call,
        request,
        experience,
    };
    match served.request.action.writes_entries() {
        true => handle(kernel, call, EntryWrite { served, undo: None }).await,
        false => handle(kernel, call, served).await,
    }
}

/// A call that leaves nothing to undo.
struct CloudCall<'a> {
    cloud: &'a Cloud,
    call: &'a CallContext,
    request: Request,
    /// Known once its Studio has been surveyed.
    experience: Experience,
}

struct EntryWrite<'a> {
    served: CloudCall<'a>,
    undo: Option<Reversal>,
}

impl CloudCall<'_> {
    fn api(&self) -> Result<Api> {
        self.cloud.api(&self.call.caller.keys)
    }

    fn stop(&self, problem: Problem) -> Stop {
        self.call.checked.refuse_by("pre-state", problem).into()
    }
}

impl Effect for CloudCall<'_> {
    type Payload = Request;
    type Reply = Answer;

    /// A request for approval must name already the records that it takes back.
    async fn survey(&mut self, target: &mut WriteTarget, intent: &mut Intent) -> Result<()> {
        self.experience = self.cloud.experience(target.vm.as_ref()).await?;
        let Experience { universe, place } = self.experience;
        target.identity = serde_json::json!([universe, place]);
        target.queue = Some(QUEUE.to_owned());
        intent.undoes.clone_from(&self.request.ids);
        Ok(())
    }

    /// Nobody is asked about a call that could not run.
    async fn preview(&mut self, _: &WriteTarget, _: &[Grant]) -> Result<Option<Preview>, Stop> {
        self.api().map_err(|it| self.stop(it))?;
        let Experience { universe, place } = self.experience;
        let note = format!("it affects the live experience: universe {universe}, place {place}.");
        Ok(Some(Preview::new(note, Vec::new())))
    }

    async fn prepare(&mut self, _: &mut Attempt) -> Result<Request, Stop> {
        self.api().map_err(|it| self.stop(it))?;
        Ok(self.request.clone())
    }

    async fn send(&mut self, permit: WritePermit<Request>, sending: &mut Sending) -> Sent<Answer> {
        let (call, turn) = (self.call, sending.turn.take());
        let _keeps_its_own_time = call.exchange.busy();
        let sent = pin!(async {
            serve::send(self.cloud, &self.api()?, permit, self.experience, turn).await
        });
        let ended = call.await_reply(sent).await;
        ended
            .unwrap_or_else(|| Err(call.abandoned()))
            .map_or_else(Sent::unknown, sent_plainly)
    }
}

impl Handler for CloudCall<'_> {
    async fn read(&mut self, _: ReadPermit) -> Read {
        let _keeps_its_own_time = self.call.exchange.busy();
        let read = async {
            let (api, studio) = (self.api()?, self.call.resolve().await?);
            let vm = studio
                .map(|studio| self.call.vm(studio.window))
                .transpose()?;
            serve::read(
                self.cloud,
                &api,
                &self.request,
                self.cloud.experience(vm.as_ref()).await?,
            )
            .await
        };
        Ok(read_of(self.call.with_timeout(read).await))
    }

    fn answer(self, written: Written<Answer>) -> Answer {
        answer_plainly(self.call, written)
    }
}

impl EntryWrite<'_> {
    async fn plan(&mut self) -> Result<(Api, Plan), Stop> {
        let (served, universe) = (&self.served, self.served.experience.universe);
        let api = served.api().map_err(|it| served.stop(it))?;
        if served.request.action != Action::Undo {
            let plan = plan_write(&api, &served.request, universe).await;
            return Ok((api, plan.map_err(|it| served.stop(it))?));
        }
        let reversal =
            Reversal::of_agent(&served.cloud.journal, &api, &served.request.ids, universe);
        let reversal = reversal.await.map_err(|it| served.stop(it))?;
        if reversal.report.status == Status::Conflict {
            return Err(Problem::new(reversal.report.brief()).into());
        }
        Ok((api, self.undo.insert(reversal).plan.clone()))
    }

    /// The person agreed to lose the value that they were shown, and no later one.
    async fn require_as_shown(&self, approval: &Record, plan: &Plan) -> Result<(), Stop> {
        let (id, shown) = (
            approval.id,
            approval
                .intent
                .preview
                .as_ref()
                .map(|preview| &preview.changes),
        );
        if plan.steps.is_empty() || shown == Some(&Preview::new("", plan.foreseen()).changes) {
            return Ok(());
        }
        let _ = self
            .served
            .cloud
            .journal
            .run(move |journal| journal.withdraw(id))
            .await;
        let cause = format!("the entry has changed since request {id} showed it to the user.");
        Err(self
            .served
            .stop(Problem::new(cause).hint("Read it again, and start from its current value.")))
    }

    fn written(&self, id: i64, settlement: &Settlement, ending: &Ending) -> Answer {
        let left = ending.taken.first().and_then(|taken| taken.left.as_ref());
        let mut result = match (&ending.refusal, left, self.served.api()) {
            (Some(problem), ..) => ToolResult::error(problem.to_string()),
            (None, Some(left), Ok(api)) => {
                let etag = serde_json::Value::from(left.etag.clone());
                let entry = json::compact(&left.content).unwrap_or_default();
                shown(&api, &format!(r#"{{"etag":{etag},"entry":{entry}}}"#))
            }
            _ if ending.taken.is_empty() => ToolResult::text("The entry is already in that state."),
            _ => ToolResult::default(),
        };
        result.push_text(note(self.served.call, id, settlement));
        result.close()
    }
}

impl Effect for EntryWrite<'_> {
    type Payload = Plan;
    type Reply = Option<Ending>;

    async fn survey(&mut self, target: &mut WriteTarget, intent: &mut Intent) -> Result<()> {
        self.served.survey(target, intent).await
    }

    async fn preview(&mut self, _: &WriteTarget, _: &[Grant]) -> Result<Option<Preview>, Stop> {
        let universe = self.served.experience.universe;
        let note = format!(
            "the live data of universe {universe} as it is now, and what the call asks for."
        );
        Ok(Some(Preview::new(note, self.plan().await?.1.foreseen())))
    }

    async fn prepare(&mut self, attempt: &mut Attempt) -> Result<Plan, Stop> {
        let ((api, plan), served) = (self.plan().await?, &self.served);
        let settled = served
            .cloud
            .pending
            .require_settled(&api, &plan, attempt.turn.as_ref())
            .await;
        if let Some(approval) = attempt
            .approval
            .as_ref()
            .filter(|_| served.request.action != Action::Increment)
        {
            self.require_as_shown(approval, &plan).await?;
        }
        attempt.intent.pre_state = settled
            .and_then(|()| plan.pre_state())
            .map_err(|it| served.stop(it))?;
        Ok(plan)
    }

    async fn send(&mut self, permit: WritePermit<Plan>, _: &mut Sending) -> Sent<Option<Ending>> {
        match self.served.api() {
            Ok(api) => self.served.cloud.pending.send(&api, permit).await,
            Err(problem) => Sent::NotRun(Fault::NotRun(problem)),
        }
    }
}

impl Handler for EntryWrite<'_> {
    async fn read(&mut self, permit: ReadPermit) -> Read {
        self.served.read(permit).await
    }

    fn answer(
        mut self,
        Written {
            id,
            settlement,
            reply,
            ..
        }: Written<Option<Ending>>,
    ) -> Answer {
        let Ok(Some(ending)) = reply else {
            let why = Problem::new(settlement.error.clone().unwrap_or_default());
            return answer_in_doubt(self.served.call, id, &why, &settlement, &[]);
        };
        match self.undo.take() {
            Some(reversal) => reversal.ended(id, settlement, &ending).answer(),
            None => self.written(id, &settlement, &ending),
        }
    }
}

async fn plan_write(api: &Api, request: &Request, universe: u64) -> Result<Plan> {
    let entry = request.entry(universe);
    let found = api.read(&entry).await?;
    let etag = found.as_ref().and_then(|found| found.etag.as_ref());
    if !request.etag.is_empty() && etag != Some(&request.etag) {
        return Err(
            Problem::new("the entry has changed since it had that etag.")
                .hint("Read it again, and start from its current value."),
        );
    }
    let amount = json::integer(&request.value).filter(|_| request.action == Action::Increment);
    // In a DataStore the service's own increment takes no etag, so the sum is written as any value.
    let value = match amount {
        None if request.action == Action::Delete => None,
        None => Some(request.value.clone()),
        Some(amount) => {
            let old = found.as_ref().map_or(Some(0), |found| found.integer());
            let old =
                old.ok_or_else(|| Problem::new("the entry's value is not a whole number."))?;
            let sum = old.checked_add(amount);
            Some(
                sum.ok_or_else(|| Problem::new("the sum does not fit in 64 bits."))?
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
