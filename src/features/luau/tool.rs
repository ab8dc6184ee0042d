//! The `run` tool. Its calls go to the guard, but for those that a person lets run bare.

use std::pin::pin;

use futures_util::future::BoxFuture;
use serde_json::Value;

use super::code_file;
use crate::features::calls::{Handler, Read, Tool, answer_plainly, handle, read_of, sent_plainly};
use crate::home::Home;
use crate::kernel::gate::{ReadPermit, WritePermit};
use crate::kernel::{Attempt, CallContext, Caller, Effect, Kernel, Sending, Sent, Stop, Written};
use crate::model::Call;
use crate::problem::{Problem, Result};
use crate::rpc::Answer;
use crate::studio::Unguarded;
use crate::studio::runtime::Fault;

pub struct RunTool(pub Home);

impl Tool for RunTool {
    fn prepare<'a>(&'a self, caller: &'a Caller, call: &'a mut Call) -> BoxFuture<'a, Result<()>> {
        Box::pin(code_file::prepare(&self.0, caller, call))
    }

    fn answer<'a>(&'a self, kernel: &'a Kernel, call: &'a CallContext) -> BoxFuture<'a, Answer> {
        Box::pin(handle(kernel, call, UnguardedCall(call)))
    }
}

struct UnguardedCall<'a>(&'a CallContext);

impl Effect for UnguardedCall<'_> {
    type Payload = Unguarded;
    type Reply = Answer;

    async fn prepare(&mut self, _: &mut Attempt) -> Result<Unguarded, Stop> {
        let code = self.0.arguments().get("code").and_then(Value::as_str);
        Ok(Unguarded(code.unwrap_or_default().to_owned()))
    }

    async fn send(
        &mut self,
        permit: WritePermit<Unguarded>,
        sending: &mut Sending,
    ) -> Sent<Answer> {
        let running = pin!(async {
            let vm = sending.target.require_vm().map_err(Fault::NotRun)?;
            vm.run_unguarded(permit, &self.0.exchange).await
        });
        match self.0.await_reply(running).await {
            Some(ended) => ended.map_or_else(Sent::from, sent_plainly),
            None => Sent::unknown(self.0.abandoned()),
        }
    }
}

impl Handler for UnguardedCall<'_> {
    async fn read(&mut self, _: ReadPermit) -> Read {
        Ok(read_of(Err(Problem::new(
            "A rule classifies this call as a read, so it cannot run `--!unguarded` code.",
        ))))
    }

    fn answer(self, written: Written<Answer>) -> Answer {
        answer_plainly(self.0, written)
    }
}
