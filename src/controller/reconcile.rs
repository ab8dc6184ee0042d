//! Finding out what a write did when its reply did not say. It is never sent again.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use jiff::SignedDuration;
use parking_lot::Mutex;
use tokio::sync::Notify;

use super::doubt::{Ending, Finding, PendingWrite, unknown};
use super::locate::{self, Found};
use super::pipeline::{CallContext, plain};
use super::queue::{Turn, line_of};
use super::{Controller, luau, order};
use crate::journal::{self, Filter, Journal};
use crate::model::{Call, Change, Evidence, EvidenceSource, Intent, Outcome, Record, Settlement};
use crate::policy::{Catalogue, Recording};
use crate::problem::{Problem, Result};
use crate::rpc::{Answer, object};
use crate::studio::Vm;

/// How long the first look may keep the caller waiting.
const FIRST_LOOK: Duration = Duration::from_millis(1500);
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LAST_PAUSE: Duration = Duration::from_secs(5);
/// How long a reply, or a Studio, is waited for.
const LONGEST_WAIT: Duration = Duration::from_secs(60 * 60);
const OLDEST_ADOPTED: SignedDuration = SignedDuration::from_hours(24);
pub(super) const LATE: bool = true;

#[derive(Default)]
pub(super) struct Unsettled {
    doubts: Mutex<BTreeMap<i64, PendingWrite>>,
    nudged: Notify,
}

impl Unsettled {
    pub fn nudge(&self) {
        self.nudged.notify_one();
    }

    pub fn holds(&self, id: i64) -> bool {
        self.doubts.lock().contains_key(&id)
    }

    /// Keeps a doubt that a Studio could settle. A playtest cannot, as it records nothing.
    fn keep(&self, doubt: PendingWrite) {
        if !doubt.session().is_empty() && doubt.intent.operation.is_some() {
            self.doubts.lock().insert(doubt.id, doubt);
            self.nudge();
        }
    }

    fn all(&self) -> Vec<PendingWrite> {
        let mut doubts = self.doubts.lock();
        doubts.retain(|_, doubt| doubt.since.elapsed() < LONGEST_WAIT);
        doubts.values().cloned().collect()
    }
}

impl Controller {
    /// Stores what a write did, and lets Studio drop its receipt.
    pub(super) async fn conclude(
        &self,
        vm: &Vm,
        doubt: &PendingWrite,
        mut settlement: Settlement,
        source: EvidenceSource,
        late: bool,
    ) -> Settlement {
        self.unsettled.doubts.lock().remove(&doubt.id);
        settlement.evidence = Some(Evidence { source, late });
        match self.ledger.settle(doubt.id, &settlement).await {
            Ok(()) => vm.forget(doubt.operation()),
            Err(problem) => settlement.gaps.push(format!(
                "The journal has yet to store this. {}",
                problem.cause
            )),
        }
        settlement
    }

    /// Marks a write `unknown`, and keeps it to be looked into.
    pub(super) async fn suspend(&self, doubt: PendingWrite, why: &Problem) -> Settlement {
        let settlement = unknown(why);
        let _ = self.ledger.settle(doubt.id, &settlement).await;
        self.unsettled.keep(doubt);
        settlement
    }

    /// Goes on listening for the reply to a write whose client has been answered.
    pub(super) fn await_late(
        self: &Arc<Self>,
        mut doubt: PendingWrite,
        late: impl Future<Output = Option<Ending>> + Send + 'static,
    ) {
        let controller = Arc::clone(self);
        tokio::spawn(async move {
            doubt.ending = tokio::time::timeout(LONGEST_WAIT, late)
                .await
                .ok()
                .flatten();
            let id = doubt.id;
            let outcome = controller
                .ledger
                .run(move |journal| journal.outcome(id))
                .await;
            // "Unchanged" was concluded from silence, and the reply may now prove it wrong.
            if !matches!(outcome, Ok(Some(Outcome::Unknown | Outcome::Unchanged))) {
                return;
            }
            match &doubt.ending {
                Some(Ending::Ran(ran)) => {
                    controller.unsettled.doubts.lock().remove(&id);
                    let evidence = Some(Evidence {
                        source: EvidenceSource::Reply,
                        late: true,
                    });
                    let settlement = Settlement {
                        evidence,
                        ..luau::settlement(&doubt.intent, ran)
                    };
                    let _ = controller.ledger.settle(id, &settlement).await;
                    controller.scan_late(&doubt, &settlement);
                }
                Some(Ending::Replied { .. }) => controller.unsettled.keep(doubt),
                None if doubt.job => {
                    doubt.job = false;
                    controller.unsettled.keep(doubt);
                }
                None => {}
            }
        });
    }

    /// The same for a write of which nothing can be read back, and so only the reply can tell.
    pub(super) fn await_late_reply(
        self: &Arc<Self>,
        id: i64,
        late: BoxFuture<'static, Result<Answer>>,
    ) {
        let controller = Arc::clone(self);
        // The caller's own settlement is queued before this task first runs.
        tokio::spawn(async move {
            if let Ok(Ok(answer)) = tokio::time::timeout(LONGEST_WAIT, late).await {
                let settlement = Settlement {
                    evidence: Some(Evidence {
                        source: EvidenceSource::Reply,
                        late: true,
                    }),
                    ..plain(&answer)
                };
                let _ = controller.ledger.settle(id, &settlement).await;
            }
        });
    }

    /// Takes over the writes that an earlier controller left open.
    pub(super) async fn adopt_unsettled(&self) -> Result<()> {
        let records = self.ledger.run(|journal| {
            let filter = Filter {
                outcomes: vec![Outcome::Pending, Outcome::Unknown],
                ..Filter::default()
            };
            let recent = journal::now() - OLDEST_ADOPTED;
            let mut rows = journal.list(&filter)?;
            rows.retain(|row| row.outcome == Outcome::Pending || row.time > recent);
            rows.iter()
                .filter_map(|row| journal.record(row.id).transpose())
                .collect::<Result<Vec<_>>>()
        });
        // With a journal that cannot be read, reads go on and writes are refused.
        let records = records
            .await
            .inspect_err(|problem| tracing::error!("{problem}"));
        for Record {
            id,
            intent,
            settlement,
            ..
        } in records.unwrap_or_default()
        {
            let recording = self.recording_of(&intent);
            let doubt = PendingWrite::new(id, intent, recording, Vec::new());
            match settlement.outcome {
                Outcome::Pending => drop(
                    self.suspend(
                        doubt,
                        &Problem::new("placeguard stopped before the reply came."),
                    )
                    .await,
                ),
                // It has been looked into, and that is all there is to know.
                _ if settlement.evidence.is_some() => {}
                _ => self.unsettled.keep(doubt),
            }
        }
        Ok(())
    }

    fn recording_of(&self, intent: &Intent) -> Option<Recording> {
        let catalogue = Catalogue::load(&self.home, intent.bridge.as_deref()?).ok()??;
        let call = Call {
            client: intent.client.clone(),
            bridge: catalogue.kind,
            tool: intent.tool.clone(),
            arguments: object(intent.arguments.clone()),
        };
        self.gate.classify(&call).recording
    }

    pub(super) async fn keep_reconciling(self: Arc<Self>) {
        let mut pause = FIRST_PAUSE;
        loop {
            let doubts = self.unsettled.all();
            for doubt in &doubts {
                self.seek(doubt.id).await;
            }
            let wait = if doubts.is_empty() {
                LONGEST_WAIT
            } else {
                pause
            };
            pause = match tokio::time::timeout(wait, self.unsettled.nudged.notified()).await {
                Ok(()) => FIRST_PAUSE,
                Err(_) => (pause * 2).min(LAST_PAUSE),
            };
        }
    }

    /// Looks into one doubt, if its bridge runs and its place is open.
    pub(super) async fn seek(self: &Arc<Self>, id: i64) -> Option<()> {
        let intent = self
            .unsettled
            .doubts
            .lock()
            .get(&id)
            .map(|doubt| (doubt.intent.bridge.clone(), doubt.intent.place.clone()))?;
        let (Some(bridge), Some(place)) = intent else {
            return None;
        };
        let link = Arc::clone(&self.attachments.lock().get(&bridge)?.link);
        let (site, reopened) = match locate::find(&link, &place, None).await.ok()? {
            Found::Open(site) => (site, false),
            Found::Reopened(site) => (site, true),
            Found::Likely(_) => return None,
        };
        let _turn = self
            .queues
            .join(line_of(&site.identity.place))
            .ok()?
            .turn()
            .await;
        self.look_into(&site.vm, id, reopened, LATE).await.map(drop)
    }

    /// Looks into the doubts about the Studio whose turn the caller holds.
    pub(super) async fn reconcile_in(self: &Arc<Self>, vm: &Vm, _turn: &Turn) {
        let doubts = self.unsettled.all();
        if doubts.is_empty() {
            return;
        }
        let Ok(identity) = vm.identity().await else {
            return;
        };
        for doubt in doubts
            .iter()
            .filter(|doubt| doubt.session() == identity.place.session)
        {
            self.look_into(vm, doubt.id, false, LATE).await;
        }
    }

    async fn look_into(
        self: &Arc<Self>,
        vm: &Vm,
        id: i64,
        reopened: bool,
        timing: bool,
    ) -> Option<Settlement> {
        let doubt = self.unsettled.doubts.lock().get(&id).cloned()?;
        let (mut settlement, evidence) = match doubt.examine(vm, reopened).await.ok()? {
            Finding::Settled(settlement, evidence) => (settlement, evidence),
            Finding::NotYet => return None,
            Finding::Never => {
                let why = Problem::new("Studio no longer has its receipt.");
                (unknown(&why), EvidenceSource::Receipt)
            }
        };
        if doubt.intent.pre_state.is_some() && !settlement.changes.is_empty() {
            let later = self
                .ledger
                .run(move |journal| changes_after(journal, id))
                .await
                .ok()?;
            settlement = doubt.own_part(settlement, &later, timing);
        }
        // First, since the caller may give up on this future. The scan waits for the caller's turn.
        self.scan_late(&doubt, &settlement);
        Some(
            self.conclude(vm, &doubt, settlement, evidence, timing)
                .await,
        )
    }
}

/// What the writes that were sent after `id` changed, the newest first.
fn changes_after(journal: &Journal, id: i64) -> Result<Vec<Change>> {
    let own = order::position(journal, id)?;
    let filter = Filter {
        since: own.0,
        outcomes: vec![Outcome::Applied, Outcome::Partial],
        ..Filter::default()
    };
    let positions = order::list(journal, &filter)?
        .into_iter()
        .map(|row| order::position(journal, row.id));
    let mut later = positions.collect::<Result<Vec<_>>>()?;
    later.retain(|position| *position > own);
    later.sort_unstable();
    let mut changes = Vec::new();
    for (_, id) in later.into_iter().rev() {
        changes.extend(
            journal
                .record(id)?
                .into_iter()
                .flat_map(|record| record.settlement.changes),
        );
    }
    Ok(changes)
}

impl CallContext {
    /// As [`Controller::conclude`], noting whether the client is still there to hear it.
    pub(super) async fn conclude(
        &self,
        vm: &Vm,
        doubt: &PendingWrite,
        settlement: Settlement,
        evidence: EvidenceSource,
    ) -> Settlement {
        if settlement.outcome == Outcome::Unchanged {
            self.caller.written.lock().remove(&doubt.id);
        }
        self.controller
            .conclude(vm, doubt, settlement, evidence, self.timing())
            .await
    }

    fn timing(&self) -> bool {
        self.exchange.cancel.is_cancelled()
    }

    /// Answers a write whose reply did not come, after one quick look at what it did.
    pub(super) async fn doubt(
        &self,
        vm: &Vm,
        _turn: Option<Turn>,
        doubt: PendingWrite,
        why: &Problem,
    ) -> Answer {
        let id = doubt.id;
        let unknown = self.controller.suspend(doubt, why).await;
        let look = tokio::time::timeout(
            FIRST_LOOK,
            self.controller.look_into(vm, id, false, self.timing()),
        );
        self.answer_in_doubt(id, why, &look.await.ok().flatten().unwrap_or(unknown))
    }
}
