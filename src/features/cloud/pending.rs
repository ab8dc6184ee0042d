//! Finding out, by reading, what a write to entries did when its reply did not say. The journal
//! holds all that this needs, so it outlasts the controller.

use std::sync::Arc;
use std::time::Duration;

use jiff::SignedDuration;

use super::client::Api;
use super::plan::{Ending, Plan, Taken, is_same};
use crate::journal::{self, Filter, Journal, JournalWriter, order};
use crate::kernel::gate::WritePermit;
use crate::kernel::{Queues, Sent, Turn, receipt};
use crate::model::{Evidence, EvidenceSource, Outcome, Scope, Settlement, Undoable};
use crate::problem::{Problem, Result};

/// A request that has shown no effect for this long after it was given up had none.
const QUIET_TIME: SignedDuration = SignedDuration::from_mins(1);
const OLDEST: SignedDuration = SignedDuration::from_hours(24);
/// The seconds between the looks that follow a loss. They add up to more than [`QUIET_TIME`].
const PAUSES: [u64; 6] = [1, 2, 4, 8, 16, 32];

const READ_LATER: &str = "Open Cloud's reply was lost. If someone else wrote the same value, this record shows \
     their write as its own.";

/// The one queue of all writes to Open Cloud: several places share a universe.
pub(super) const QUEUE: &str = "cloud";

#[derive(Clone)]
pub(super) struct PendingWrites {
    pub journal: Arc<JournalWriter>,
    pub queues: Arc<Queues>,
}

struct PendingWrite {
    id: i64,
    plan: Plan,
    is_quiet: bool,
}

impl PendingWrites {
    /// Carries a plan out. With no ending, the settlement says why.
    pub async fn send(&self, api: &Api, permit: WritePermit<Plan>) -> Sent<Option<Ending>> {
        let (plan, lease) = permit.open();
        let lost = match plan.carry_out(api, &lease).await {
            Ok(ending) => return Sent::Settled(plan.settlement(&ending), Some(ending)),
            Err(lost) => lost,
        };
        if let Some((settlement, ending)) = examine(api, &plan, false, false).await {
            return Sent::Settled(settlement, ending);
        }
        tokio::spawn(self.clone().keep_settling(api.clone()));
        Sent::unknown(lost)
    }

    async fn keep_settling(self, api: Api) {
        for pause in PAUSES {
            tokio::time::sleep(Duration::from_secs(pause)).await;
            self.settle(&api).await;
        }
    }

    /// It waits for no write unless something is in doubt.
    pub async fn settle(&self, api: &Api) {
        let any = self.journal.run(unsettled).await;
        if any.is_ok_and(|all| !all.is_empty())
            && let Ok(ticket) = self.queues.join(QUEUE.to_owned())
        {
            let _ = self.look_into(api, Some(&ticket.turn().await)).await;
        }
    }

    /// Gives those that are still in doubt.
    async fn look_into(&self, api: &Api, _turn: Option<&Turn>) -> Result<Vec<PendingWrite>> {
        let mut open = Vec::new();
        for write in self.journal.run(unsettled).await? {
            match examine(api, &write.plan, write.is_quiet, true).await {
                Some((settlement, _)) => self.journal.settle(write.id, &settlement).await?,
                None => open.push(write),
            }
        }
        Ok(open)
    }

    /// A second write to an entry would hide what the first did, or pass for it.
    pub async fn require_settled(&self, api: &Api, plan: &Plan, turn: Option<&Turn>) -> Result<()> {
        let shares = |write: &PendingWrite| {
            let mut theirs = write.plan.steps.iter();
            theirs.any(|step| plan.steps.iter().any(|own| own.entry == step.entry))
        };
        match self.look_into(api, turn).await?.into_iter().find(shares) {
            None => Ok(()),
            Some(PendingWrite { id, .. }) => Err(Problem::new(format!(
                "placeguard does not know yet what record {id} did to this entry."
            ))
            .hint("Try again in a minute.")),
        }
    }
}

fn unsettled(journal: &Journal) -> Result<Vec<PendingWrite>> {
    let filter = Filter {
        since: Some(journal::now() - OLDEST),
        outcomes: vec![Outcome::Unknown],
        ..Filter::default()
    };
    let mut found = Vec::new();
    for row in order::list(journal, &filter)? {
        let record = (row.scope == Some(Scope::External)).then(|| journal.record(row.id));
        let record = record.transpose()?.flatten();
        // With evidence it has been looked into, and that is all there is to know.
        let record = record.filter(|record| record.settlement.evidence.is_none());
        if let Some(plan) = record.and_then(|record| Plan::of(&record.intent)) {
            let given_up = journal.steps(row.id)?.last().map(|step| step.time);
            found.push(PendingWrite {
                id: row.id,
                plan,
                is_quiet: given_up.is_some_and(|time| time + QUIET_TIME < journal::now()),
            });
        }
    }
    Ok(found)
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
            let why = "Open Cloud's reply was lost, and someone has written the entry since. The old value is saved in this record.";
            let mut settlement = receipt::unknown(&Problem::new(why), None);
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
