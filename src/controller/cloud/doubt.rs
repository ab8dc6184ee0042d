//! Finding out, by reading, what a write to entries did when its reply did not say. The journal
//! holds all that this needs, so it outlasts the controller.

use std::sync::Arc;
use std::time::Duration;

use jiff::SignedDuration;

use super::LINE;
use super::plan::{Ending, Plan, Taken, is_same};
use crate::cloud::{Api, Leave};
use crate::controller::doubt::unknown;
use crate::controller::queue::Turn;
use crate::controller::reconcile::LATE;
use crate::controller::{Controller, order};
use crate::journal::{self, Filter, Journal};
use crate::model::{Evidence, EvidenceSource, Outcome, Scope, Settlement, Undoable};
use crate::problem::{Problem, Result};

/// A request that has shown no effect for this long after it was given up had none.
const QUIET_TIME: SignedDuration = SignedDuration::from_mins(1);
const OLDEST: SignedDuration = SignedDuration::from_hours(24);
/// The seconds between the looks that follow a loss. They add up to more than [`QUIET_TIME`].
const PAUSES: [u64; 6] = [1, 2, 4, 8, 16, 32];

const READ_LATER: &str =
    "Its reply was lost, so a write of the same value by someone else would count as its own.";

struct PendingWrite {
    id: i64,
    plan: Plan,
    is_quiet: bool,
}

impl Controller {
    /// Sends a recorded plan, and settles its record. With no ending, the settlement says why.
    pub(super) async fn send_plan(
        self: &Arc<Self>,
        api: &Api,
        leave: Leave<'_>,
        plan: &Plan,
    ) -> (Settlement, Option<Ending>) {
        let id = leave.permit.record().unwrap_or_default();
        let (settlement, ending) = match plan.carry_out(api, leave).await {
            Ok(ending) => (plan.settlement(&ending), Some(ending)),
            Err(lost) => {
                let _ = self.ledger.settle(id, &unknown(&lost)).await;
                let Some(found) = examine(api, plan, false, false).await else {
                    tokio::spawn(Arc::clone(self).keep_settling_cloud(api.clone()));
                    return (unknown(&lost), None);
                };
                found
            }
        };
        let _ = self.ledger.settle(id, &settlement).await;
        (settlement, ending)
    }

    async fn keep_settling_cloud(self: Arc<Self>, api: Api) {
        for pause in PAUSES {
            tokio::time::sleep(Duration::from_secs(pause)).await;
            self.settle_cloud(&api).await;
        }
    }

    /// It waits for no write unless something is in doubt.
    pub(super) async fn settle_cloud(&self, api: &Api) {
        let any = self.ledger.run(doubts).await;
        if any.is_ok_and(|doubts| !doubts.is_empty())
            && let Ok(ticket) = self.queues.join(LINE.to_owned())
        {
            let _ = self.look_into_cloud(api, &ticket.turn().await).await;
        }
    }

    /// Gives the doubts that remain.
    async fn look_into_cloud(&self, api: &Api, _turn: &Turn) -> Result<Vec<PendingWrite>> {
        let mut open = Vec::new();
        for doubt in self.ledger.run(doubts).await? {
            match examine(api, &doubt.plan, doubt.is_quiet, LATE).await {
                Some((settlement, _)) => self.ledger.settle(doubt.id, &settlement).await?,
                None => open.push(doubt),
            }
        }
        Ok(open)
    }

    /// A second write to an entry would hide what the first did, or pass for it.
    pub(super) async fn require_settled(&self, api: &Api, plan: &Plan, turn: &Turn) -> Result<()> {
        let shares = |doubt: &PendingWrite| {
            let mut theirs = doubt.plan.steps.iter();
            theirs.any(|step| plan.steps.iter().any(|own| own.entry == step.entry))
        };
        match self
            .look_into_cloud(api, turn)
            .await?
            .into_iter()
            .find(shares)
        {
            None => Ok(()),
            Some(PendingWrite { id, .. }) => Err(Problem::new(format!(
                "What record {id} did to this entry is not known yet."
            ))
            .hint("Try again in a minute.")),
        }
    }
}

fn doubts(journal: &Journal) -> Result<Vec<PendingWrite>> {
    let filter = Filter {
        since: Some(journal::now() - OLDEST),
        outcomes: vec![Outcome::Unknown],
        ..Filter::default()
    };
    let mut doubts = Vec::new();
    for row in order::list(journal, &filter)? {
        let record = (row.scope == Some(Scope::External)).then(|| journal.record(row.id));
        let record = record.transpose()?.flatten();
        // With evidence it has been looked into, and that is all there is to know.
        let record = record.filter(|record| record.settlement.evidence.is_none());
        if let Some(plan) = record.and_then(|record| Plan::of(&record.intent)) {
            let given_up = journal.steps(row.id)?.last().map(|step| step.time);
            doubts.push(PendingWrite {
                id: row.id,
                plan,
                is_quiet: given_up.is_some_and(|time| time + QUIET_TIME < journal::now()),
            });
        }
    }
    Ok(doubts)
}

/// `None` while it is too early to tell.
async fn examine(
    api: &Api,
    plan: &Plan,
    is_quiet: bool,
    late: bool,
) -> Option<(Settlement, Option<Ending>)> {
    let mut ending = Ending {
        taken: Vec::new(),
        refusal: None,
        evidence: Evidence {
            source: EvidenceSource::ReadBack,
            late,
        },
    };
    for step in &plan.steps {
        let left = api.read(&step.entry).await.ok()?;
        if is_same(left.as_ref(), step.found.as_ref()) {
            ending.refusal = Some(Problem::new("Open Cloud never carried it out."));
        } else if step.explains(left.as_ref()) {
            let step = step.clone();
            ending.taken.push(Taken { step, left });
        } else {
            let why = "Its reply was lost, and someone has written the entry since. The pre-state holds the old value.";
            let mut settlement = unknown(&Problem::new(why));
            settlement.evidence = Some(ending.evidence);
            return Some((settlement, None));
        }
    }
    if ending.refusal.is_some() && !is_quiet {
        return None;
    }
    let mut settlement = plan.settlement(&ending);
    if !ending.taken.is_empty() {
        settlement.gaps.push(READ_LATER.to_owned());
        settlement.undoable = Undoable::Partial;
    }
    Some((settlement, Some(ending)))
}
