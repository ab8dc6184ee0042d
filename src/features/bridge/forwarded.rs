//! A bridge's tool of which nothing can be read back.

use std::sync::Arc;

use super::read::read;
use super::recorded::Recorded;
use crate::features::calls::{Handler, Read, answer_plainly, failure, handle, late, sent_plainly};
use crate::kernel::gate::{ReadPermit, WritePermit};
use crate::kernel::replies::gave_up;
use crate::kernel::{
    Attempt, CallContext, Effect, Ending, Kernel, Sending, Sent, Stop, Written, receipt,
};
use crate::model::Settlement;
use crate::problem::Problem;
use crate::rpc::{Answer, ToolResult};
use crate::studio::Forward;
use crate::studio::runtime::Fault;

/// Answers a call of a bridge's tool that runs no guarded code.
pub async fn answer(kernel: &Kernel, call: &CallContext) -> Answer {
    if let Some(problem) = would_be_ignored(call) {
        let refusal = call.checked.refuse_by("unlisted-argument", problem);
        return failure(&kernel.refuse(Some(call), refusal).into());
    }
    match &call.checked.classification().recording {
        Some(recording) => {
            Box::pin(handle(
                kernel,
                call,
                Recorded {
                    call,
                    recording,
                    gaps: Vec::new(),
                },
            ))
            .await
        }
        None => handle(kernel, call, Forwarded(call)).await,
    }
}

/// An older bridge that is asked for a dry run which it does not know makes the change for real.
fn would_be_ignored(call: &CallContext) -> Option<Problem> {
    let is_listed = |name: &&String| {
        call.tool
            .as_ref()
            .is_some_and(|tool| tool.input.declares(name))
    };
    let mut needed = call.checked.classification().only_if_listed.iter();
    let name = needed.find(|name| !is_listed(name))?;
    let cause = format!(
        "this version of the bridge has no `{name}`, and would make the change without it."
    );
    Some(
        Problem::new(cause)
            .hint("Use the arguments that the tool lists, or ask the user to update the bridge."),
    )
}

struct Forwarded<'a>(&'a CallContext);

impl Effect for Forwarded<'_> {
    type Payload = Forward;
    type Reply = Answer;

    async fn prepare(&mut self, _: &mut Attempt) -> Result<Forward, Stop> {
        Ok(Forward {
            studio: self.0.named_studio(),
        })
    }

    async fn send(&mut self, permit: WritePermit<Forward>, sending: &mut Sending) -> Sent<Answer> {
        let (link, exchange) = (Arc::clone(self.0.link()), self.0.exchange.clone());
        let has_studio = sending.target.vm.is_some();
        let mut sent = Box::pin(async move {
            let answer = link.send(permit, &exchange).await?;
            // A bridge that stops waiting for Studio answers with an error, though the call may
            // have run. With no Studio to begin with, the same words mean that nothing did.
            let failure = (has_studio && ToolResult::reports_error(&answer))
                .then(|| ToolResult::open(&answer));
            match failure.filter(|reply| gave_up(&link, reply)) {
                Some(reply) => Err(Fault::Lost(Problem::new(reply.joined_text()))),
                None => Ok(answer),
            }
        });
        match self.0.await_reply(sent.as_mut()).await {
            Some(ended) => ended.map_or_else(Sent::from, sent_plainly),
            None => late(self.0, async {
                let settlement = Settlement::bare(receipt::outcome_of(&sent.await?));
                Ok(Some(Ending::Settled(Box::new(settlement))))
            }),
        }
    }
}

impl Handler for Forwarded<'_> {
    async fn read(&mut self, permit: ReadPermit) -> Read {
        read(self.0, permit).await
    }

    fn answer(self, written: Written<Answer>) -> Answer {
        answer_plainly(self.0, written)
    }
}
