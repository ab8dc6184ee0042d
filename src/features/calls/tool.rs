//! One of placeguard's own tools. The rules alone decide whether a call of it reads, is recorded
//! first, waits for a person or runs behind the guard.

use std::pin::pin;
use std::sync::OnceLock;
use std::time::Duration;

use futures_util::future::BoxFuture;

use super::handler::{Handler, Read, answer_plainly, handle, read_of, sent_plainly};
use crate::kernel::gate::{Lease, ReadPermit, WritePermit};
use crate::kernel::{
    Attempt, CallContext, Caller, Effect, Inquirer, Kernel, Question, Routing, Sending, Sent, Stop,
    Turn, WriteTarget, Written,
};
use crate::model::{Arguments, Call};
use crate::problem::{Problem, Result};
use crate::rpc::Answer;
use crate::studio::Vm;
use crate::studio::runtime::Need;

/// Clients commonly give a call up after a minute.
const LONGEST_WAIT: f64 = 45.0;

pub trait Tool: Send + Sync {
    /// Runs once the client's arguments fit the schema, and before any rule. What it adds, such as
    /// the `code` of a guarded run, is classified, approved and journalled with them. It must change
    /// nothing, and its problem reads on from "Blocked: ".
    fn prepare<'a>(&'a self, _: &'a Caller, _: &'a mut Call) -> BoxFuture<'a, Result<()>> {
        Box::pin(async { Ok(()) })
    }

    fn routing(&self, _: &Arguments) -> Routing {
        Routing::default()
    }

    /// Answers a call that the kernel has let through. After a write, an `Err` settles the record as
    /// `unknown`, so a failure that is certain is an error result.
    fn serve<'a>(&'a self, _: Served<'a>) -> BoxFuture<'a, Result<Answer>> {
        Box::pin(async {
            Err(Problem::new(
                "placeguard has no tool that handles this call.",
            ))
        })
    }

    /// Takes a call whose rule holds no Luau through the kernel.
    fn answer<'a>(&'a self, kernel: &'a Kernel, call: &'a CallContext) -> BoxFuture<'a, Answer> {
        Box::pin(handle(kernel, call, Plain { tool: self, call }))
    }
}

/// A call that the kernel has let through.
pub struct Served<'a> {
    pub call: &'a CallContext,
    pub write: Option<Write<'a>>,
}

/// What a tool has of a write. Its intent is on disk.
pub struct Write<'a> {
    pub lease: Lease,
    pub target: &'a WriteTarget,
    /// Other writes to the place wait until this is dropped.
    pub turn: Option<Turn>,
    pub inquirer: &'a Inquirer,
    /// For code that has done nothing and cannot wait. Once a person agrees, the call starts again.
    pub need: &'a OnceLock<Need>,
}

impl Served<'_> {
    /// For a write, this is in the Studio whose mode was checked.
    pub fn vm(&self) -> Result<Vm> {
        match &self.write {
            Some(write) => write.target.require_vm().cloned(),
            None => self.call.vm_unlisted(),
        }
    }

    pub fn lease(&self) -> Option<Lease> {
        self.write.as_ref().map(|write| write.lease.clone())
    }
}

/// Whether it is one of our own fronts, such as `placeguard call`. Brackets mark their entries.
pub fn is_command(caller: &Caller) -> bool {
    (caller.entry.as_ref()).is_some_and(|entry| entry.starts_with('('))
}

/// The `wait` that a client asked for, as far as it is likely to wait.
pub fn wait_time(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds.min(LONGEST_WAIT)).unwrap_or_default()
}

/// Has a tool serve a write of which nothing can be read back.
async fn serve_plainly(
    tool: &(impl Tool + ?Sized),
    call: &CallContext,
    lease: Lease,
    sending: &mut Sending,
) -> Sent<Answer> {
    let (need, granted) = (OnceLock::new(), lease.grants().to_vec());
    let (target, turn) = (&sending.target, sending.turn.take());
    let write = Some(Write {
        lease,
        target,
        turn,
        inquirer: &sending.inquirer,
        need: &need,
    });
    let ended = call
        .await_reply(pin!(tool.serve(Served { call, write })))
        .await;
    match (ended.map(|answer| answer.map(sent_plainly)), need.get()) {
        (Some(Ok(Sent::Settled(settlement, _))), Some(need)) => {
            Sent::Asks(settlement, Question::for_need(need, &granted))
        }
        (Some(Ok(sent)), _) => sent,
        (Some(Err(why)), _) => Sent::unknown(why),
        (None, _) => Sent::unknown(call.abandoned()),
    }
}

struct Plain<'a, T: ?Sized> {
    tool: &'a T,
    call: &'a CallContext,
}

impl<T: Tool + ?Sized> Effect for Plain<'_, T> {
    /// Its lease holds the call, and each of its steps is tested against that.
    type Payload = ();
    type Reply = Answer;

    async fn prepare(&mut self, _: &mut Attempt) -> Result<(), Stop> {
        Ok(())
    }

    async fn send(&mut self, permit: WritePermit<()>, sending: &mut Sending) -> Sent<Answer> {
        serve_plainly(self.tool, self.call, permit.open().1, sending).await
    }
}

impl<T: Tool + ?Sized> Handler for Plain<'_, T> {
    async fn read(&mut self, _: ReadPermit) -> Read {
        let (call, write) = (self.call, None);
        Ok(read_of(
            call.with_timeout(self.tool.serve(Served { call, write }))
                .await,
        ))
    }

    fn answer(self, written: Written<Answer>) -> Answer {
        answer_plainly(self.call, written)
    }
}
