//! Applying recorded changes as data: the kernel's own rollback, and what undo and redo share with it.

use super::effect::{Attempt, Effect, Sending, Sent, Stop, Written};
use super::gate::WritePermit;
use super::receipt;
use crate::model::{Change, Intent, Outcome, fresh_id};
use crate::problem::{Problem, Result};
use crate::studio::runtime::{Applied, Apply, Fault, Mutation};

type Describe = Box<dyn FnOnce(&mut Intent) + Send>;

/// The reversal of one record.
pub(super) struct Restore {
    pub client: String,
    pub record: i64,
    pub changes: Vec<Change>,
    pub how: Apply,
    pub describe: Option<Describe>,
}

impl Effect for Restore {
    type Payload = Mutation;
    type Reply = Applied;

    async fn prepare(&mut self, attempt: &mut Attempt) -> Result<Mutation, Stop> {
        attempt.intent.undoes = vec![self.record];
        if let Some(describe) = self.describe.take() {
            describe(&mut attempt.intent);
        }
        Ok(Mutation::Apply {
            session: attempt.target.session().to_owned(),
            operation: attempt.intent.operation.insert(fresh_id()).clone(),
            steps: vec![std::mem::take(&mut self.changes)],
            how: self.how,
            shown: None,
        })
    }

    async fn send(
        &mut self,
        permit: WritePermit<Mutation>,
        sending: &mut Sending,
    ) -> Sent<Applied> {
        send(permit, sending).await
    }
}

/// The reply has an empty receipt, until [`applied`] gives it its changes back.
pub async fn send(permit: WritePermit<Mutation>, sending: &Sending) -> Sent<Applied> {
    let applied = match sending.target.require_vm() {
        Ok(vm) => vm.mutate(permit).await,
        Err(problem) => Err(Fault::NotRun(problem)),
    };
    applied.map_or_else(Sent::from, |mut applied| {
        Sent::Settled(receipt::of_restore(&mut applied), applied)
    })
}

/// The record and the reply of an undo or a redo, which is what `noun` says.
pub fn applied(noun: &str, written: Written<Applied>) -> Result<(i64, Applied)> {
    let (id, outcome) = (written.id, written.settlement.outcome);
    let applied = written.reply.map_err(|Problem { cause, .. }| {
        let sent =
            format!("The {noun} was sent as record {id}, and its outcome is {outcome}. {cause}");
        Problem::new(sent).hint(match outcome {
            Outcome::Unknown => {
                format!("See `placeguard audit show {id}` once Studio answers again.")
            }
            _ => format!("See `placeguard audit show {id}`."),
        })
    });
    let mut applied = applied?;
    applied.receipt.changes = written.settlement.changes;
    Ok((id, applied))
}
