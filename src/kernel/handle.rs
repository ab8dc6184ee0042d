//! Puts the kernel together, and is what the features hold of it.

use std::sync::{Arc, Weak};

use futures_util::future::BoxFuture;
use tokio_util::sync::CancellationToken;

use super::admission::Admission;
use super::approval::{Approvals, Notifier};
use super::call::CallContext;
use super::checks::{Check, Rollback};
use super::effect::{Actor, Effect, Unsent, Written};
use super::gate::{Checked, Gate, Location, Refusal, Verdict};
use super::pre_send::PreSendCheck;
use super::queue::Queues;
use super::read::Reads;
use super::refusals::Refusals;
use super::restore::{self, Restore};
use super::settle::Settler;
use super::started::Started;
use super::target::WriteTarget;
use super::write::Write;
use crate::config::Config;
use crate::journal::JournalWriter;
use crate::model::Record;
use crate::problem::Result;
use crate::studio::Bridges;
use crate::studio::runtime::Applied;

pub struct Kernel {
    pub gate: Arc<Gate>,
    pub queues: Arc<Queues>,
    pub settler: Arc<Settler>,
    pub reads: Reads,
    admission: Arc<Admission>,
}

/// What the features add to every write's path. None of it can let a write through.
pub struct Extensions {
    pub notifier: Box<dyn Notifier>,
    pub pre_send_checks: Vec<Box<dyn PreSendCheck>>,
    pub checks: Vec<Box<dyn Check>>,
}

impl Kernel {
    /// Only one may run for a home: it takes every `pending` record for a dead controller's.
    pub async fn start(
        gate: Gate,
        config: &Config,
        journal: Arc<JournalWriter>,
        bridges: Arc<Bridges>,
        extensions: Extensions,
    ) -> Arc<Self> {
        let (gate, queues) = (Arc::new(gate), Arc::<Queues>::default());
        let kernel = Arc::new_cyclic(|kernel: &Weak<Self>| {
            let checks = (extensions.checks, kernel.clone() as Weak<dyn Rollback>);
            let settler = Settler::new(
                gate.home.clone(),
                Arc::clone(&journal),
                bridges,
                Arc::clone(&queues),
                checks,
            );
            let refusals = Refusals(Arc::clone(&journal));
            let approvals = Approvals {
                home: gate.home.clone(),
                journal,
                wait: config.approval_wait,
                notifier: extensions.notifier,
            };
            let admission = Arc::new(Admission {
                home: gate.home.clone(),
                gate: Arc::clone(&gate),
                queues: Arc::clone(&queues),
                settler: Arc::clone(&settler),
                approvals,
                refusals,
                started: Started::default(),
                pre_send_checks: extensions.pre_send_checks,
            });
            Self {
                gate,
                queues,
                settler,
                reads: Reads(Arc::clone(&admission)),
                admission,
            }
        });
        kernel.settler.adopt(&kernel.gate).await;
        kernel
    }

    /// Every change to a place or to the outside is made here, or not at all.
    pub async fn write<E: Effect>(
        &self,
        actor: Actor<'_>,
        checked: &Checked,
        effect: &mut E,
    ) -> Result<Written<E::Reply>, Unsent> {
        Write::new(&self.admission, actor, checked)
            .run(effect)
            .await
    }

    /// Journals a refusal, and gives what to say of it.
    pub fn refuse(&self, call: Option<&CallContext>, refusal: Box<Refusal>) -> Unsent {
        self.admission.refusals.log(call, refusal)
    }

    /// For a client of a call that is paused: returns once `answered` does, or says that it waits.
    pub async fn await_resumption(
        &self,
        call: &CallContext,
        request: &Record,
        answered: impl Future<Output = ()>,
    ) -> Result<()> {
        self.admission
            .approvals
            .await_resumption(call, request, answered)
            .await
    }

    /// Whether the mode and the rules would let a call write there now, unasked. It permits nothing.
    pub fn would_allow(&self, checked: &Checked, location: &Location) -> Result<(), Unsent> {
        let placed = checked.place(location);
        match placed.map_or_else(Verdict::Deny, |()| {
            checked.decide(self.admission.mode(location))
        }) {
            Verdict::Write { ask: false } => Ok(()),
            Verdict::Deny(refusal) => Err(self.refuse(None, refusal)),
            Verdict::Write { .. } | Verdict::Read { .. } => Err(Unsent::NeedsPerson),
        }
    }
}

impl Rollback for Kernel {
    fn roll_back(
        &self,
        target: WriteTarget,
        mut restore: Restore,
    ) -> BoxFuture<'_, Result<(i64, Applied)>> {
        Box::pin(async move {
            let checked = self.gate.check_rollback(&restore.client, restore.record);
            let never = CancellationToken::new();
            let write = Write::rollback(&self.admission, &target, &never, &checked);
            restore::applied("undo", write.run(&mut restore).await?)
        })
    }
}
