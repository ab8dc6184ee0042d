//! Storing what a write did, and finding that out when its reply did not say. It is never sent again.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use tokio::sync::{Notify, OwnedMutexGuard};

use super::bridge_job::{BridgeJob, Progress};
use super::checks::{Check, Rollback, Settled};
use super::effect::Finding;
use super::gate::Gate;
use super::pending::{Ending, PendingWrite};
use super::queue::{Queues, Turn, queue_of};
use super::target::WriteTarget;
use super::{adoption, receipt};
use crate::home::Home;
use crate::journal::{Filter, Journal, JournalWriter, order};
use crate::model::{Change, Evidence, EvidenceSource, Outcome, Settlement};
use crate::problem::{Problem, Result};
use crate::studio::locate::{self, Found, OpenPlace};
use crate::studio::{Attachment, Bridges, Vm};

/// How long the first look may keep the caller waiting.
const FIRST_LOOK: Duration = Duration::from_millis(1500);
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LAST_PAUSE: Duration = Duration::from_secs(5);
/// Between two questions about a job, since a bridge may answer them at once.
const JOB_PAUSE: Duration = Duration::from_millis(500);
/// How long a reply, or a Studio, is waited for.
const LONGEST_WAIT: Duration = Duration::from_secs(60 * 60);

pub struct Settler {
    home: Home,
    pub(super) journal: Arc<JournalWriter>,
    bridges: Arc<Bridges>,
    queues: Arc<Queues>,
    checks: Vec<Box<dyn Check>>,
    kernel: Weak<dyn Rollback>,
    unsettled: Mutex<BTreeMap<i64, PendingWrite>>,
    nudged: Notify,
}

impl Settler {
    pub(super) fn new(
        home: Home,
        journal: Arc<JournalWriter>,
        bridges: Arc<Bridges>,
        queues: Arc<Queues>,
        (checks, kernel): (Vec<Box<dyn Check>>, Weak<dyn Rollback>),
    ) -> Arc<Self> {
        let (unsettled, nudged) = (Mutex::default(), Notify::new());
        Arc::new(Self {
            home,
            journal,
            bridges,
            queues,
            checks,
            kernel,
            unsettled,
            nudged,
        })
    }

    /// Whether a Studio may yet show what that record did.
    pub fn is_unsettled(&self, id: i64) -> bool {
        self.unsettled.lock().contains_key(&id)
    }

    /// Whether an earlier write to that place may still be running, or be paused with nobody to end it.
    pub(super) fn has_unsettled(&self, target: &WriteTarget) -> bool {
        let unsettled = self.unsettled.lock();
        (unsettled.values()).any(|write| write.session() == target.session())
    }

    /// Stores what a write did, lets Studio drop its receipt, and runs the checks that follow.
    /// `is_late` says that its client never heard. The caller holds the write's turn.
    pub(super) async fn conclude(
        &self,
        vm: Option<&Vm>,
        write: &PendingWrite,
        mut settlement: Settlement,
        is_late: bool,
    ) -> (Settlement, Vec<Finding>) {
        if let Some(evidence) = &mut settlement.evidence {
            evidence.late |= is_late;
        }
        let shared = Arc::new(settlement);
        let stored = (self.journal.settle_shared(write.id, Arc::clone(&shared))).await;
        let mut settlement = Arc::unwrap_or_clone(shared);
        let vm = vm.filter(|_| write.intent.operation.is_some());
        match (stored, vm) {
            (Ok(()), Some(vm)) => vm.forget(write.operation()),
            (Ok(()), None) => {}
            (Err(Problem { cause, .. }), _) => {
                (settlement.gaps).push(format!("This is not in the journal yet. {cause}"));
            }
        }
        let findings = match (vm, self.kernel.upgrade()) {
            (Some(vm), Some(kernel)) if !settlement.changes.is_empty() => {
                let (settlement, kernel) = (&settlement, &*kernel);
                Settled {
                    vm,
                    write,
                    settlement,
                    kernel,
                }
                .check(&self.checks)
                .await
            }
            _ => Vec::new(),
        };
        // A reply that has come meanwhile may prove a conclusion from silence wrong.
        let mut unsettled = self.unsettled.lock();
        let has_news = write.ending.is_none()
            && unsettled
                .get(&write.id)
                .is_some_and(|it| it.ending.is_some());
        if !(has_news && settlement.changes.is_empty()) {
            let was_kept = unsettled.remove(&write.id).is_some();
            if was_kept && write.inserts() {
                BridgeJob::keep_only(&self.home, unsettled.values().map(PendingWrite::operation));
            }
        }
        (settlement, findings)
    }

    /// Marks a write `unknown`, keeps it to be looked into, and takes one quick look.
    pub(super) async fn suspend(
        self: &Arc<Self>,
        vm: Option<&Vm>,
        mut write: PendingWrite,
        why: &Problem,
        late: Option<BoxFuture<'static, Option<Ending>>>,
        is_late: bool,
    ) -> (Settlement, Vec<Finding>) {
        if write.is_generator() && write.job.is_none() && late.is_none() {
            write.orphan();
        }
        let unknown = receipt::unknown(why, None);
        let _ = self.journal.settle(write.id, &unknown).await;
        self.keep(write.clone());
        let look = async { self.examine(vm?, write.id, false, is_late).await };
        let found = match tokio::time::timeout(FIRST_LOOK, look).await {
            Ok(Some((_, settlement))) => self.conclude(vm, &write, settlement, is_late).await,
            _ => (unknown, Vec::new()),
        };
        if let Some(late) = late {
            tokio::spawn(Arc::clone(self).await_late(write, late));
        }
        found
    }

    fn keep(&self, write: PendingWrite) {
        if write.is_in_editor() {
            let saved = write
                .job
                .as_ref()
                .map(|job| job.save(&self.home, write.operation()));
            if let Some(Err(problem)) = saved {
                tracing::warn!("{problem}");
            }
            self.unsettled.lock().insert(write.id, write);
            self.nudged.notify_one();
        }
    }

    /// Goes on listening for the reply to a write whose client has been answered.
    async fn await_late(
        self: Arc<Self>,
        mut write: PendingWrite,
        late: BoxFuture<'static, Option<Ending>>,
    ) {
        write.ending = tokio::time::timeout(LONGEST_WAIT, late)
            .await
            .ok()
            .flatten();
        let id = write.id;
        let outcome = self.journal.run(move |journal| journal.outcome(id)).await;
        // "Unchanged" was concluded from silence, and the reply may now prove it wrong.
        if !matches!(outcome, Ok(Some(Outcome::Unknown | Outcome::Unchanged))) {
            return;
        }
        if let Some(Ending::Settled(settlement)) = &mut write.ending {
            let source = EvidenceSource::Reply;
            settlement.evidence = Some(Evidence { source, late: true });
            // It is stored now, since its Studio may be gone by its turn. Its checks wait for that.
            let _ = self.journal.settle(id, settlement).await;
            if settlement.changes.is_empty() {
                self.unsettled.lock().remove(&id);
                return;
            }
        }
        match write.ending.take() {
            Some(Ending::Began(job)) => write.job = Some(job),
            Some(ending) => write.ending = Some(ending),
            None if write.is_generator() => write.orphan(),
            None => return,
        }
        self.keep(write);
        self.look_into(id).await;
    }

    /// Takes over the writes that an earlier controller left open, and looks into all from then on.
    pub(super) async fn adopt(self: &Arc<Self>, gate: &Gate) {
        for write in adoption::take_over(gate, &self.journal).await {
            self.keep(write);
        }
        BridgeJob::keep_only(&self.home, self.all().iter().map(PendingWrite::operation));
        tokio::spawn(Arc::clone(self).keep_looking());
    }

    fn all(&self) -> Vec<PendingWrite> {
        let mut unsettled = self.unsettled.lock();
        unsettled.retain(|_, write| write.since.elapsed() < LONGEST_WAIT);
        unsettled.values().cloned().collect()
    }

    async fn keep_looking(self: Arc<Self>) {
        let mut pause = FIRST_PAUSE;
        loop {
            let unsettled = self.all();
            for write in &unsettled {
                self.look(write.id, Duration::ZERO).await;
            }
            let wait = if unsettled.is_empty() {
                LONGEST_WAIT
            } else {
                pause
            };
            pause = tokio::select! {
                () = self.nudged.notified() => FIRST_PAUSE,
                () = self.bridges.attached_one.notified() => FIRST_PAUSE,
                () = tokio::time::sleep(wait) => (pause * 2).min(LAST_PAUSE),
            };
        }
    }

    /// Looks into one write, if its bridge runs and its place is open.
    pub async fn look_into(self: &Arc<Self>, id: i64) -> Option<()> {
        self.look(id, FIRST_LOOK).await
    }

    /// A job is left to a task of its own, which is waited for as long as `patience`.
    async fn look(self: &Arc<Self>, id: i64, patience: Duration) -> Option<()> {
        let whereabouts =
            |write: &PendingWrite| write.intent.bridge.clone().zip(write.intent.place.clone());
        let (bridge, place) = self.unsettled.lock().get(&id).and_then(whereabouts)?;
        // Held, so that the bridge outlasts a client that has left until the checks are over.
        let bridge = self.bridges.running(&bridge)?;
        let (open, reopened) = match locate::find(&bridge.link, &place, None).await.ok()? {
            Found::Open(open) => (open, false),
            Found::Reopened(open) => (open, true),
            Found::Likely(_) => return None,
        };
        let job = self.unsettled.lock().get(&id)?.job.clone();
        let Some(BridgeJob { follower, .. }) = job.filter(|_| !reopened) else {
            return self.settle_in_turn(&open, id, reopened).await;
        };
        if let Ok(following) = Arc::clone(&follower).try_lock_owned() {
            tokio::spawn(Arc::clone(self).follow(id, open, (bridge, following)));
        }
        tokio::time::timeout(patience, follower.lock())
            .await
            .ok()
            .map(drop)
    }

    /// Follows a job to its end, and keeps its bridge running until then. If the bridge or Studio
    /// cannot be asked, a later look begins again.
    async fn follow(
        self: Arc<Self>,
        id: i64,
        open: OpenPlace,
        _held: (Arc<Attachment>, OwnedMutexGuard<()>),
    ) -> Option<()> {
        let job_of = |write: &PendingWrite| write.job.clone().zip(write.recording.clone());
        let ending = loop {
            let (job, recording) = self.unsettled.lock().get(&id).and_then(job_of)?;
            match job.progress(&open.vm, &recording).await? {
                Progress::Running => tokio::time::sleep(JOB_PAUSE).await,
                Progress::Ended { added, error } => break Some(Ending::Replied { added, error }),
                Progress::Forgotten => break None,
            }
        };
        match (self.unsettled.lock().get_mut(&id)?, ending) {
            (write, None) => write.orphan(),
            (write, ending) => (write.job, write.ending) = (None, ending),
        }
        self.settle_in_turn(&open, id, false).await
    }

    async fn settle_in_turn(&self, open: &OpenPlace, id: i64, reopened: bool) -> Option<()> {
        let turn = self
            .queues
            .join(queue_of(&open.identity.place))
            .ok()?
            .turn()
            .await;
        self.settle_late(&open.vm, id, reopened, &turn).await
    }

    /// An earlier write to a place is read back before the one whose turn it is can blur it.
    pub(super) async fn settle_earlier(&self, target: &WriteTarget, turn: Option<&Turn>) {
        let (Some(vm), Some(turn)) = (&target.vm, turn) else {
            return;
        };
        for write in self
            .all()
            .iter()
            .filter(|it| it.session() == target.session())
        {
            self.settle_late(vm, write.id, false, turn).await;
        }
    }

    async fn settle_late(&self, vm: &Vm, id: i64, reopened: bool, _turn: &Turn) -> Option<()> {
        let (mut write, settlement) = self.examine(vm, id, reopened, true).await?;
        let is_set = |change: &Change| matches!(change, Change::Set { .. });
        write.is_blurred =
            write.intent.pre_state.is_some() && settlement.changes.iter().any(is_set);
        if let (true, Some(place)) = (reopened, &mut write.intent.place) {
            place
                .session
                .clone_from(&vm.identity().await.ok()?.place.session);
        }

        for finding in self.conclude(Some(vm), &write, settlement, true).await.1 {
            if let Finding::Rejected(said) | Finding::Held(said) = finding {
                tracing::info!("Record {id} ended late. {said}");
            }
        }
        Some(())
    }

    async fn examine(
        &self,
        vm: &Vm,
        id: i64,
        reopened: bool,
        is_late: bool,
    ) -> Option<(PendingWrite, Settlement)> {
        let write = self.unsettled.lock().get(&id).cloned()?;
        let mut settlement = write.examine(vm, reopened).await.ok()??;
        if write.intent.pre_state.is_some() && !settlement.changes.is_empty() {
            let later = self.journal.run(move |journal| changes_after(journal, id));
            settlement = write.own_part(settlement, &later.await.ok()?, is_late);
        }
        Some((write, settlement))
    }
}

/// What the writes that were sent after `id` changed, the newest first.
fn changes_after(journal: &Journal, id: i64) -> Result<Vec<Change>> {
    let filter = Filter {
        outcomes: vec![Outcome::Applied, Outcome::Partial],
        ..Filter::default()
    };
    let mut changes = Vec::new();
    for row in order::after(journal, order::position(journal, id)?, &filter)? {
        changes.extend(
            journal
                .record(row.id)?
                .into_iter()
                .flat_map(|record| record.settlement.changes),
        );
    }
    Ok(changes)
}
