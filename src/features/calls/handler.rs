//! A client's call, from the kernel's decision to its answer.

use futures_util::future::BoxFuture;

use super::note::answer_in_doubt;
use super::unseen;
use crate::kernel::gate::{ReadPermit, Refusal};
use crate::kernel::{Actor, CallContext, Effect, Ending, Kernel, Sent, Unsent, Written, receipt};
use crate::model::{Outcome, Place, Settlement};
use crate::problem::{Problem, Result};
use crate::rpc::{Answer, ToolResult};
use crate::studio::runtime::Fault;

/// A read's answer, how it ended, and where it ran if that is known.
pub type Read = Result<(Answer, Outcome, Option<Place>), Box<Refusal>>;

/// One call, which the kernel may let read or write.
pub trait Handler: Effect {
    fn read(&mut self, permit: ReadPermit) -> impl Future<Output = Read> + Send;

    fn answer(self, written: Written<Self::Reply>) -> Answer;

    /// The answer to a call that has written nothing.
    fn unsent(&mut self, why: Unsent) -> Answer {
        failure(&why.into())
    }
}

pub async fn handle(kernel: &Kernel, call: &CallContext, mut handler: impl Handler) -> Answer {
    let permit = match kernel.reads.permit(call).await {
        Ok(Some(permit)) => permit,
        Err(refusal) => return failure(&kernel.refuse(Some(call), refusal).into()),
        // Boxed, so that a plain read allocates and moves none of a write's path.
        Ok(None) => {
            match Box::pin(kernel.write(Actor::Client(call), &call.checked, &mut handler)).await {
                Ok(written) => {
                    unseen::note_write(call, None, &written);
                    return handler.answer(written);
                }
                Err(Unsent::Reads(permit)) => permit,
                Err(unsent) => return handler.unsent(unsent),
            }
        }
    };
    let read = kernel
        .reads
        .run(call, permit, |permit| handler.read(permit))
        .await;
    let read = read.inspect(|answer| unseen::note_read(call, answer));
    read.unwrap_or_else(|unsent| failure(&unsent.into()))
}

/// The answer to a write that has only its reply to go by.
pub fn answer_plainly(call: &CallContext, written: Written<Answer>) -> Answer {
    let in_doubt = |why| answer_in_doubt(call, written.id, &why, &written.settlement, &[]);
    written.reply.unwrap_or_else(in_doubt)
}

pub fn failure(problem: &Problem) -> Answer {
    ToolResult::error(problem.to_string()).close()
}

/// A read that has only its reply to go by.
pub fn read_of(answer: Result<Answer>) -> (Answer, Outcome, Option<Place>) {
    let answer = answer.unwrap_or_else(|problem| failure(&problem));
    let outcome = receipt::outcome_of(&answer);
    (answer, outcome, None)
}

/// A write that has only its reply to go by.
pub fn sent_plainly(answer: Answer) -> Sent<Answer> {
    Sent::Settled(Settlement::bare(receipt::outcome_of(&answer)), answer)
}

/// A write whose client must be answered before `reply` has come.
pub fn late<R>(
    call: &CallContext,
    reply: impl Future<Output = Result<Option<Ending>, Fault>> + Send + 'static,
) -> Sent<R> {
    let late: BoxFuture<'static, _> = Box::pin(async {
        match reply.await {
            Ok(ending) => ending,
            Err(Fault::Lost(_)) => None,
            Err(fault) => Some(Ending::Settled(Box::new(receipt::not_run(&fault)))),
        }
    });
    Sent::Unknown {
        why: call.abandoned(),
        reply: None,
        late: Some(late),
    }
}
