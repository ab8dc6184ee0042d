//! A write that has been sent, and what Studio can show of it.

use std::time::{Duration, Instant};

use super::{luau, recorded, undo};
use crate::model::{Change, EvidenceSource, Intent, Outcome, Receipt, Settlement};
use crate::policy::Recording;
use crate::problem::Problem;
use crate::studio::Vm;
use crate::studio::runtime::{Added, Authority, Fault, Finished, Kept, Mutation, Ran};

/// A call that has shown no effect for this long, in a Studio that answers, had none.
const QUIET_TIME: Duration = Duration::from_secs(10);

/// A write that has been sent and is not settled.
#[derive(Clone)]
pub(super) struct PendingWrite {
    pub id: i64,
    pub intent: Intent,
    recording: Option<Recording>,
    /// What the runtime said beforehand that an undo would miss.
    gaps: Vec<String>,
    pub ending: Option<Ending>,
    /// It began a job, which may take minutes to show an effect.
    pub job: bool,
    pub since: Instant,
}

#[derive(Clone)]
pub(super) enum Ending {
    Replied { added: Added, error: Option<String> },
    Ran(Box<Ran>),
}

pub(super) enum Finding {
    Settled(Settlement, EvidenceSource),
    NotYet,
    Never,
}

pub(super) fn unknown(why: &Problem) -> Settlement {
    Settlement {
        error: Some(why.cause.clone()),
        ..Settlement::bare(Outcome::Unknown)
    }
}

impl PendingWrite {
    pub fn new(id: i64, intent: Intent, recording: Option<Recording>, gaps: Vec<String>) -> Self {
        Self {
            id,
            intent,
            recording,
            gaps,
            ending: None,
            job: false,
            since: Instant::now(),
        }
    }

    pub fn operation(&self) -> &str {
        self.intent.operation.as_deref().unwrap_or_default()
    }

    pub fn session(&self) -> &str {
        self.intent
            .place
            .as_ref()
            .map_or("", |place| &place.session)
    }

    pub fn inserts(&self) -> bool {
        matches!(self.recording, Some(Recording::Insertion { .. }))
    }

    /// Compares the place with the pre-state.
    pub async fn read_back(
        &self,
        vm: &Vm,
        prompt: Option<&Authority>,
    ) -> Result<Settlement, Fault> {
        let (added, error) = match &self.ending {
            Some(Ending::Replied { added, error }) => (added.clone(), error.clone()),
            _ => (Added::default(), None),
        };
        let pre_state = self.intent.pre_state.clone().unwrap_or_default();
        let mut receipt = match (prompt, &self.recording) {
            (Some(authority), Some(Recording::Insertion { staged: true, .. })) => {
                let operation = self.operation().to_owned();
                let unstage = Mutation::Unstage {
                    operation,
                    pre_state,
                    added,
                };
                vm.mutate(&unstage, authority, None).await?
            }
            _ => vm.read_back(self.operation(), &pre_state, &added).await?,
        };
        if receipt.changes.is_empty() {
            // Something may have appeared, and only the bridge's word could make it this call's.
            let claimed = self.ending.is_some() && error.is_none();
            if self.inserts() && (claimed || !receipt.gaps.is_empty()) {
                let why = Problem::new("What it inserted, if anything, could not be identified.");
                return Ok(Settlement {
                    gaps: receipt.gaps,
                    ..unknown(&why)
                });
            }
        } else {
            let foreseen = self.gaps.iter().filter(|gap| !receipt.gaps.contains(gap));
            receipt.gaps.extend(foreseen.cloned().collect::<Vec<_>>());
        }
        Ok(recorded::settlement(receipt, error))
    }

    pub async fn examine(&self, vm: &Vm, reopened: bool) -> Result<Finding, Fault> {
        if self.intent.pre_state.is_none() {
            return Ok(match vm.receipt(self.session(), self.operation()).await? {
                Kept::Finished(Finished::Ran(ran)) => Finding::Settled(
                    luau::settlement(&self.intent, &ran),
                    EvidenceSource::Receipt,
                ),
                Kept::Finished(Finished::Applied(applied)) => {
                    Finding::Settled(undo::settlement(&applied), EvidenceSource::Receipt)
                }
                Kept::NeverStarted => {
                    let never = Some("It never reached Studio.".to_owned());
                    Finding::Settled(
                        recorded::settlement(Receipt::default(), never),
                        EvidenceSource::Receipt,
                    )
                }
                Kept::Running => Finding::NotYet,
                Kept::Unknowable => Finding::Never,
            });
        }
        let replied = self.ending.is_some();
        let over = replied || reopened || (!self.job && self.since.elapsed() > QUIET_TIME);
        let at_once = matches!(
            self.recording,
            Some(Recording::Source { .. } | Recording::Properties { .. })
        );
        if !over && !at_once {
            return Ok(Finding::NotYet);
        }
        let settlement = self.read_back(vm, None).await?;
        // A working copy is saved after each call. Studio goes back to whenever it last saved.
        let in_studio = self
            .intent
            .place
            .as_ref()
            .is_none_or(|it| it.file.is_none());
        if reopened && in_studio && settlement.outcome != Outcome::Unchanged {
            let why =
                "The place was reopened, and what differs there may be work that was never saved.";
            return Ok(Finding::Settled(
                unknown(&Problem::new(why)),
                EvidenceSource::ReadBack,
            ));
        }
        // One script or one instance changes in one go, so a change there is the whole of it. A
        // new script is not: the official bridge makes it first, and fills it later.
        let is_whole = |change: &Change| !matches!(change, Change::Create { .. });
        Ok(match over || settlement.changes.iter().any(is_whole) {
            true => Finding::Settled(
                settlement,
                if replied {
                    EvidenceSource::Reply
                } else {
                    EvidenceSource::ReadBack
                },
            ),
            false => Finding::NotYet,
        })
    }

    /// A late read-back also sees what others have done since. This leaves out all that is known
    /// not to be the call's, and says that the rest may not be.
    pub fn own_part(&self, settlement: Settlement, later: &[Change], is_late: bool) -> Settlement {
        let Settlement {
            mut changes,
            mut gaps,
            forward,
            error,
            ..
        } = settlement;
        changes.retain_mut(|change| predates(change, later));
        let is_set = |change: &Change| matches!(change, Change::Set { .. });
        // Both bridges write a script's text whole or not at all.
        if is_late && error.is_some() && matches!(self.recording, Some(Recording::Source { .. })) {
            changes.retain(|change| !is_set(change));
        }
        if is_late && changes.iter().any(is_set) {
            gaps.push("It was read back later, so a person's edit of the same values in between would count as its own.".to_owned());
        }
        recorded::settlement(
            Receipt {
                changes,
                gaps,
                forward,
            },
            error,
        )
    }
}

/// Winds a change back through later records, the newest first, and says if any of it is left:
/// what one of them found in a field is what this call had left there.
fn predates(change: &mut Change, later: &[Change]) -> bool {
    let Change::Set {
        target,
        field,
        before,
        after,
    } = change
    else {
        return !later.contains(change);
    };
    for other in later {
        if let Change::Set {
            target: its,
            field: its_field,
            before: found,
            after: left,
        } = other
            && (its.path == target.path || (its.handle.is_some() && its.handle == target.handle))
            && (its_field, left) == (&*field, &*after)
        {
            after.clone_from(found);
        }
    }
    before != after
}
