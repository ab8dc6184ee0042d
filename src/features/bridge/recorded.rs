//! A bridge's write tool whose rule says what to watch: read that, record, send, and read it again.

use std::sync::Arc;

use super::pre_state;
use super::preview::preview;
use super::read::read;
use super::watch::watch;
use crate::features::calls::{
    Handler, Read, add_findings, answer_in_doubt, late, note, unseen, with_note,
};
use crate::kernel::gate::{Lease, ReadPermit, WritePermit};
use crate::kernel::replies::{added, error_of, gave_up};
use crate::kernel::{
    Attempt, BridgeJob, CallContext, Effect, Ending, PendingWrite, Question, Sending, Sent, Stop,
    WriteTarget, Written,
};
use crate::model::{Field, Grant, Preview, Settlement, Target, fresh_id};
use crate::policy::Recording;
use crate::problem::{Problem, Result};
use crate::rpc::{Answer, ToolResult};
use crate::studio::runtime::{Added, Captured, Fault, Mutation, Watch};
use crate::studio::{Forward, Link, Vm};

pub(super) struct Recorded<'a> {
    pub call: &'a CallContext,
    pub recording: &'a Recording,
    /// What the runtime has said that an undo would miss.
    pub gaps: Vec<String>,
}

impl Effect for Recorded<'_> {
    type Payload = Forward;
    type Reply = Answer;

    async fn preview(
        &mut self,
        target: &WriteTarget,
        grants: &[Grant],
    ) -> Result<Option<Preview>, Stop> {
        Ok(preview(self.call, target, grants).await)
    }

    async fn prepare(&mut self, attempt: &mut Attempt) -> Result<Forward, Stop> {
        let checked = &self.call.checked;
        let refuse = |problem| Stop::from(checked.refuse_by("pre-state", problem));
        let unwatched = || {
            checked.refuse(Problem::new(
                "this tool's rule does not say what it changes, so it cannot be recorded.",
            ))
        };
        let watch = watch(self.recording).ok_or_else(unwatched)?;
        let (vm, operation) = (attempt.target.require_vm().map_err(refuse)?, fresh_id());
        let protected = attempt.protected(self.call);
        let pre_state = match vm
            .capture(&operation, &watch, attempt.grants(), &protected)
            .await
        {
            Ok(Captured::Ready {
                place,
                pre_state,
                gaps,
            }) if place.session == attempt.target.session() => {
                self.gaps = gaps;
                pre_state
            }
            Ok(Captured::Ready { .. }) | Err(Fault::OtherPlace) => return Err(Stop::OtherPlace),
            // Sent on, it could meet an instance that has appeared since, with nothing recorded.
            Ok(Captured::Missing { .. }) => {
                let problem = Problem::new("no instance is at the path that this call names.");
                return Err(refuse(problem.hint("Check the path.")));
            }
            Ok(Captured::Refused(problem)) => return Err(refuse(problem)),
            Ok(Captured::Forbidden { rule, problem }) => {
                return Err(checked.refuse_by(&rule, problem).into());
            }
            Ok(Captured::Needs { need, .. }) => {
                let question = Question::for_need(&need, attempt.grants());
                let removed = match question.removes() {
                    Some(count) => unparented(vm, &watch, attempt.grants())
                        .await
                        .zip(Some(count)),
                    None => None,
                };
                return Err(Stop::Ask(question.removing(removed)));
            }
            Err(Fault::NotRun(Problem { cause, hint }) | Fault::Lost(Problem { cause, hint })) => {
                let cause =
                    format!("placeguard could not read what this call would change. {cause}");
                return Err(refuse(Problem { cause, hint }));
            }
        };
        if let Some(problem) = overwrites_unseen(self.call, &attempt.target, &pre_state).await {
            return Err(checked.refuse_by(unseen::RULE, problem).into());
        }
        let studio = Some(vm.window.id.clone());
        (attempt.intent.operation, attempt.intent.pre_state) = (Some(operation), Some(pre_state));
        Ok(Forward { studio })
    }

    async fn send(&mut self, permit: WritePermit<Forward>, sending: &mut Sending) -> Sent<Answer> {
        let (call, recording, lease) = (self.call, self.recording.clone(), permit.lease().clone());
        let (vm, pending) = match sending.target.require_vm() {
            Ok(vm) => (vm.clone(), &mut sending.pending),
            Err(problem) => return Sent::NotRun(Fault::NotRun(problem)),
        };
        pending.gaps = std::mem::take(&mut self.gaps);
        // It can outlive its client, and does not keep the bridge running.
        let (link, exchange) = (Arc::clone(call.link()), call.exchange.clone());
        let mut sent = Box::pin(async move { link.send(permit, &exchange).await });
        let answer = match call.await_reply(sent.as_mut()).await {
            Some(Ok(answer)) => answer,
            Some(Err(fault)) => return fault.into(),
            None => {
                return late(call, async move {
                    Ok(ending_of(
                        vm.link(),
                        &recording,
                        &ToolResult::open(&sent.await?),
                    ))
                });
            }
        };
        let reply = ToolResult::open(&answer);
        let added = match ending_of(call.link(), &recording, &reply) {
            Some(Ending::Began(job)) => {
                pending.job = Some(job);
                return Sent::Unknown {
                    why: Problem::new(
                        "The job is still running. placeguard records its result when it ends.",
                    ),
                    // As an error, it would have the agent begin the job again.
                    reply: (!gave_up(call.link(), &reply)).then_some(answer),
                    late: None,
                };
            }
            Some(ending) => {
                pending.ending = Some(ending);
                added(&recording, &reply)
            }
            None => return Sent::unknown(Problem::new(reply.joined_text())),
        };
        match read_back(&vm, &lease, pending, added).await {
            Ok(settlement) => Sent::Settled(settlement, answer),
            Err(fault) => Sent::Unknown {
                why: Problem::new(format!("placeguard could not see what it changed. {fault}")),
                reply: Some(answer),
                late: None,
            },
        }
    }
}

/// `None` if the bridge has only given up waiting, and has no job to ask after.
fn ending_of(link: &Link, recording: &Recording, reply: &ToolResult) -> Option<Ending> {
    let job = BridgeJob::begun_by(link, recording, reply);
    job.map(Ending::Began).or_else(|| {
        (!gave_up(link, reply)).then(|| Ending::Replied {
            added: added(recording, reply),
            error: error_of(reply),
        })
    })
}

/// The one instance whose parent the call sets.
async fn unparented(vm: &Vm, watch: &Watch, grants: &[Grant]) -> Option<Target> {
    let Ok(Captured::Ready { pre_state, .. }) = vm.peek(watch, grants).await else {
        return None;
    };
    let mut reads = pre_state::values(&pre_state)?;
    reads.retain(|read| matches!(&read.field, Field::Property(name) if name == "Parent"));
    Some(reads.pop().filter(|_| reads.is_empty())?.target)
}

/// Why the call must not go on, if it would replace a script's text that its client has not seen.
async fn overwrites_unseen(
    call: &CallContext,
    target: &WriteTarget,
    pre_state: &serde_json::Value,
) -> Option<Problem> {
    let new = call.checked.classification().new_script_text.as_ref()?;
    let mut reads = pre_state::values(pre_state)?.into_iter();
    let script = reads.find(|read| read.field == Field::Source)?;
    let now = script.value.as_str().filter(|now| now != new)?;
    let studio = unseen::studio_of_write(call, target).await;
    unseen::objection(call, studio.as_deref(), &script.target, now)
}

/// A model that a bridge has left in its staging folder is moved to the workspace, if the lease
/// still holds. Otherwise it is recorded where it lies.
async fn read_back(
    vm: &Vm,
    lease: &Lease,
    pending: &PendingWrite,
    added: Added,
) -> Result<Settlement, Fault> {
    if let Some(Recording::Insertion { staged: true, .. }) = pending.recording {
        let unstage = Mutation::Unstage {
            operation: pending.operation().to_owned(),
            pre_state: pending.intent.pre_state.clone().unwrap_or_default(),
            added,
        };
        match vm.step(lease, unstage).await {
            Err(Fault::NotRun(_)) => {}
            moved => return moved.map(|receipt| pending.settlement(receipt)),
        }
    }
    pending.read_back(vm).await
}

impl Handler for Recorded<'_> {
    async fn read(&mut self, permit: ReadPermit) -> Read {
        read(self.call, permit).await
    }

    fn answer(self, written: Written<Answer>) -> Answer {
        let (call, id, settlement) = (self.call, written.id, &written.settlement);
        let answer = match written.reply {
            Ok(answer) => answer,
            Err(why) => return answer_in_doubt(call, id, &why, settlement, &written.findings),
        };
        let mut reply = ToolResult::open(&answer);
        match add_findings(call, &mut reply, &written.findings) {
            true => with_note(call, answer, reply, &note(call, id, settlement)),
            false => reply.close(),
        }
    }
}
