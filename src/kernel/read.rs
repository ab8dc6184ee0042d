//! The path of a call that changes nothing.

use std::sync::Arc;

use super::admission::Admission;
use super::call::CallContext;
use super::effect::Unsent;
use super::gate::{ReadPermit, Refusal, Verdict};
use super::reach;
use crate::model::{Decision, Intent, Mode, Outcome, Place, Settlement};
use crate::problem::Result;

pub struct Reads(pub(super) Arc<Admission>);

impl Reads {
    /// The quick way of a call that plainly only reads: it waits in no queue. `None` means that
    /// [`Kernel::write`](super::Kernel::write) must decide.
    pub async fn permit(&self, call: &CallContext) -> Result<Option<ReadPermit>, Box<Refusal>> {
        let Admission { gate, started, .. } = &*self.0;
        // Reads are alike in both modes, and with Safe everywhere no Studio need be asked which it is.
        if gate.may_write(&call.checked) || started.may_be_own_stop(call) {
            return Ok(None);
        }
        call.place_for_rules().await?;
        match call.checked.decide(Mode::Safe) {
            Verdict::Deny(refusal) => Err(refusal),
            Verdict::Read { ask: false } => {
                let (checked, record) = (call.checked.clone(), None);
                Ok(Some(ReadPermit { checked, record }))
            }
            Verdict::Read { .. } | Verdict::Write { .. } => Ok(None),
        }
    }

    /// Runs a read, and journals it afterwards. `read` gives its result, how it ended and where.
    pub async fn run<T, F>(
        &self,
        call: &CallContext,
        permit: ReadPermit,
        read: impl FnOnce(ReadPermit) -> F,
    ) -> Result<T, Unsent>
    where
        F: Future<Output = Result<(T, Outcome, Option<Place>), Box<Refusal>>>,
    {
        let (journal, record) = (&self.0.settler.journal, permit.record);
        let ended = match reach::check(&self.0.home, call).await {
            Ok(()) => read(permit).await,
            Err(refusal) => Err(refusal),
        };
        match (ended, record) {
            (Ok((result, outcome, place)), None) => {
                let intent = Intent {
                    place,
                    ..call.intent(Decision::Allow)
                };
                journal.log(intent, Settlement::bare(outcome));
                Ok(result)
            }
            (Ok((result, outcome, _)), Some(id)) => {
                let _ = journal.settle(id, &Settlement::bare(outcome)).await;
                Ok(result)
            }
            (Err(refusal), None) => Err(self.0.refusals.log(Some(call), refusal)),
            (Err(refusal), Some(id)) => Err(self.0.refusals.withhold(id, refusal).await),
        }
    }
}
