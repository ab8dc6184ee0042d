//! The self-test's writes.

use serde_json::json;

use crate::kernel::gate::WritePermit;
use crate::kernel::{Attempt, Effect, Sending, Sent, Stop, receipt};
use crate::model::{Outcome, Settlement};
use crate::problem::Result;
use crate::studio::SelfTest;
use crate::studio::runtime::{Ending, Fault, Mutation, Ran, Run};

/// A part of the test that runs our own bare chunks, and gives what they report.
pub(super) struct Probe(pub SelfTest);

/// The guarded edit.
pub(super) struct Edit(pub Run);

impl Effect for Probe {
    type Payload = SelfTest;
    type Reply = Result<String>;

    async fn prepare(&mut self, attempt: &mut Attempt) -> Result<SelfTest, Stop> {
        "doctor".clone_into(&mut attempt.intent.tool);
        attempt.intent.arguments = match self.0 {
            SelfTest::Facts => json!({}),
            SelfTest::Playtest => json!({ "playtest": true }),
        };
        Ok(self.0)
    }

    async fn send(
        &mut self,
        permit: WritePermit<SelfTest>,
        sending: &mut Sending,
    ) -> Sent<Result<String>> {
        let lines = async { Ok(sending.target.require_vm()?.self_test(permit).await?) }.await;
        let outcome = if lines.is_ok() {
            Outcome::Done
        } else {
            Outcome::Failed
        };
        Sent::Settled(Settlement::bare(outcome), lines)
    }
}

impl Effect for Edit {
    type Payload = Mutation;
    type Reply = Ending;

    async fn prepare(&mut self, attempt: &mut Attempt) -> Result<Mutation, Stop> {
        attempt.intent.operation = Some(self.0.operation.clone());
        Ok(Mutation::Run {
            run: self.0.clone(),
            dry_run: false,
        })
    }

    async fn send(&mut self, permit: WritePermit<Mutation>, sending: &mut Sending) -> Sent<Ending> {
        let ran = async {
            let vm = sending.target.require_vm().map_err(Fault::NotRun)?;
            let ran = tokio::time::timeout(vm.link().timeout, vm.mutate::<Ran>(permit)).await;
            ran.map_err(|_| Fault::Lost(vm.link().silence()))?
        };
        ran.await.map_or_else(Sent::from, |ran| {
            Sent::Settled(receipt::of_run(&ran, false), ran.ending)
        })
    }
}
