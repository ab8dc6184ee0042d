//! What a write to entries found and means to leave, which is its record's pre-state, and what
//! that comes to in the journal.

use serde::{Deserialize, Serialize};

use super::client::{Api, Fault, Step, Version};
use crate::kernel::gate::Lease;
use crate::kernel::receipt;
use crate::model::{Change, Evidence, EvidenceSource, Field, Intent, Receipt, Settlement, Value};
use crate::problem::{Context, Problem, Result};

const ORDERED: &str = "Open Cloud takes no condition in an ordered store: a write by someone else in the instant between placeguard's read and its own write, or its undo, is lost.";
const DELETES: &str = "Open Cloud takes no condition on a delete: a write by someone else in the instant between placeguard's read and its delete of this entry, be it an undo's, is lost.";
pub(super) const CAVEATS: [&str; 2] = [ORDERED, DELETES];
const STAND_INS: &str = "The old value contains inf, nan or a buffer, which Open Cloud shows as a \
    tagged object. An undo writes that object, and the game may read it as a \
    table.";

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Plan {
    #[serde(rename = "cloud")]
    pub steps: Vec<Step>,
    /// Why an undo leaves part of its records as they are.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub left_out: Vec<String>,
}

/// A step that is known to have been taken.
pub(super) struct Taken {
    pub step: Step,
    pub left: Option<Version>,
}

/// How far a plan got, when nothing is in doubt.
pub(super) struct Ending {
    pub taken: Vec<Taken>,
    pub refusal: Option<Problem>,
    pub evidence: Evidence,
}

pub(super) fn content(version: Option<&Version>) -> Option<&str> {
    version.map(|version| version.content.as_str())
}

fn change(step: &Step, after: Option<&str>, etag: Option<String>) -> Change {
    Change::Set {
        target: step.entry.target(etag),
        field: Field::Property("entry".to_owned()),
        before: Value::entry(content(step.found.as_ref())),
        after: Value::entry(after),
    }
}

impl Taken {
    fn change(&self) -> Change {
        let etag = self.left.as_ref().and_then(|left| left.etag.clone());
        change(&self.step, content(self.left.as_ref()), etag)
    }

    fn caveat(&self) -> Option<&'static str> {
        match self.step.entry.store.ordered {
            true => Some(ORDERED),
            false => (self.step.found.is_none() || self.left.is_none()).then_some(DELETES),
        }
    }
}

impl Plan {
    /// `None` for a record that wrote no entries.
    pub fn of(intent: &Intent) -> Option<Self> {
        Self::deserialize(intent.pre_state.as_ref()?).ok()
    }

    pub fn pre_state(&self) -> Result<Option<serde_json::Value>> {
        let state = serde_json::to_value(self).context("Cannot write JSON");
        state.map(Some)
    }

    pub fn foreseen(&self) -> Vec<Change> {
        let foreseen = |step: &Step| change(step, step.wanted.as_deref(), None);
        self.steps.iter().map(foreseen).collect()
    }

    /// Stops at the first step that fails. An error means that nothing shows what that one did.
    pub async fn carry_out(&self, api: &Api, lease: &Lease) -> Result<Ending> {
        let (mut taken, mut refusal, mut evidence) = (Vec::new(), None, EvidenceSource::ReadBack);
        for step in &self.steps {
            if let Err(problem) = require_unchanged(api, step).await {
                refusal = Some(problem);
                break;
            }
            let mut left = match api.take(lease, step).await {
                Ok(left) => left,
                Err(fault) if fault.may_be_done => return Err(fault.problem),
                Err(Fault { problem, .. }) => {
                    (refusal, evidence) = (Some(problem), EvidenceSource::Reply);
                    break;
                }
            };
            let step = as_it_ran(step.clone(), left.as_ref());
            // What someone has written since must not pass for this write's.
            match api.read(&step.entry).await {
                Ok(now) if is_same(now.as_ref(), left.as_ref()) => left = now,
                // A delete's reply is empty, and so is no evidence against this.
                Ok(now) if left.is_none() && is_same(now.as_ref(), step.found.as_ref()) => {
                    let cause = "Open Cloud accepted the delete, but the entry is still there.";
                    return Err(Problem::new(cause));
                }
                _ => evidence = EvidenceSource::Reply,
            }
            taken.push(Taken { step, left });
        }
        Ok(Ending {
            taken,
            refusal,
            evidence: Evidence {
                source: evidence,
                late: false,
            },
        })
    }

    pub fn settlement(&self, ending: &Ending) -> Settlement {
        let caveats = CAVEATS.into_iter();
        let applies = |caveat: &&str| ending.taken.iter().any(|it| it.caveat() == Some(caveat));
        let mut receipt = Receipt {
            changes: ending.taken.iter().map(Taken::change).collect(),
            gaps: caveats.filter(applies).map(str::to_owned).collect(),
            ..Receipt::default()
        };
        let mut old = ending.taken.iter().filter_map(|it| it.step.found.as_ref());
        if old.any(Version::has_stand_ins) {
            receipt.gaps.push(STAND_INS.to_owned());
        }
        let refusal = ending.refusal.iter().map(|problem| problem.cause.as_str());
        let trouble = Vec::from_iter(refusal.chain(self.left_out.iter().map(String::as_str)));
        let error = (!trouble.is_empty()).then(|| trouble.join(" "));
        Settlement {
            evidence: Some(ending.evidence),
            ..receipt::settlement(receipt, error, ending.evidence.source)
        }
    }
}

/// Stands in for the condition that the service does not take. The plan's own read may be old by now.
async fn require_unchanged(api: &Api, step: &Step) -> Result<()> {
    if step.is_conditional() || is_same(api.read(&step.entry).await?.as_ref(), step.found.as_ref())
    {
        return Ok(());
    }
    Err(Problem::new("Someone else has just written this entry."))
}

/// Whether nobody has written the entry in between, as far as the store can show.
pub(super) fn is_same(a: Option<&Version>, b: Option<&Version>) -> bool {
    match (a, b) {
        (Some(a), Some(b)) if a.etag.is_some() => a.etag == b.etag,
        _ => a == b,
    }
}

/// The service adds to whatever the entry holds by then, which is what an undo must go back to.
fn as_it_ran(mut step: Step, left: Option<&Version>) -> Step {
    let earlier = || {
        let earlier = left?.integer()?.checked_sub(step.add?)?;
        step.entry.holding(&earlier.to_string(), None).ok()
    };
    if let Some(content) = earlier().filter(|_| !step.explains(left)) {
        step.found = Some(Version {
            etag: None,
            content,
        });
    }
    step
}
