//! What follows a write. The same checks run on every settlement, prompt or late.

use futures_util::future::BoxFuture;
use serde_json::json;

use super::effect::Finding;
use super::gate::Location;
use super::pending::PendingWrite;
use super::restore::Restore;
use super::target::WriteTarget;
use crate::model::{Intent, Settlement};
use crate::problem::{Problem, Result};
use crate::studio::Vm;
use crate::studio::runtime::{Applied, Apply};

pub trait Check: Send + Sync {
    fn run<'a>(&'a self, write: &'a Settled<'a>) -> BoxFuture<'a, Option<Finding>>;
}

/// A write that has changed a place. It still has its turn, so no other write comes between.
pub struct Settled<'a> {
    pub vm: &'a Vm,
    pub write: &'a PendingWrite,
    pub settlement: &'a Settlement,
    pub(super) kernel: &'a dyn Rollback,
}

pub(super) trait Rollback: Send + Sync {
    fn roll_back(
        &self,
        target: WriteTarget,
        restore: Restore,
    ) -> BoxFuture<'_, Result<(i64, Applied)>>;
}

impl Settled<'_> {
    /// Undoes this write, whole or not at all, in its client's name. It gives the undo's record.
    pub async fn undo(&self) -> Result<i64> {
        if self.write.is_blurred {
            return Err(Problem::new(
                "placeguard saw its result late, so an undo could overwrite a person's edit.",
            ));
        }
        let arguments = json!({ "ids": [self.write.id], "force": false, "partial": false });
        let describe = move |intent: &mut Intent| intent.arguments = arguments;
        match self.roll_back(Apply::default(), describe).await? {
            (id, applied) if applied.done && applied.remainder.is_empty() => Ok(id),
            (_, applied) => Err(Problem::new(super::receipt::trouble(&applied))),
        }
    }

    /// Reverses this write's changes and no others. `describe` completes the intent.
    pub async fn roll_back(
        &self,
        how: Apply,
        describe: impl FnOnce(&mut Intent) + Send + 'static,
    ) -> Result<(i64, Applied)> {
        let target = WriteTarget {
            location: Location::Studio(self.vm.window.clone()),
            vm: Some(self.vm.clone()),
            place: self.write.intent.place.clone(),
            ..WriteTarget::nowhere()
        };
        let restore = Restore {
            client: self.write.intent.client.clone(),
            record: self.write.id,
            changes: self.settlement.reversal(),
            how,
            describe: Some(Box::new(describe)),
        };
        self.kernel.roll_back(target, restore).await
    }

    pub(super) async fn check(&self, checks: &[Box<dyn Check>]) -> Vec<Finding> {
        let mut findings = Vec::new();
        for check in checks {
            findings.extend(check.run(self).await);
            if matches!(
                findings.last(),
                Some(Finding::Rejected(_) | Finding::Held(_))
            ) {
                break;
            }
        }
        findings
    }
}
