//! A write that has been sent, and what Studio can show of it. Finding out only ever reads.

use std::time::{Duration, Instant};

use super::bridge_job::BridgeJob;
use super::gate::Lease;
use super::receipt::{self, PREVIEW_RULE};
use crate::model::{
    BridgeKind, Change, EvidenceSource, Intent, Outcome, Receipt, Settlement, asks_dry_run,
};
use crate::policy::{Classification, ProtectedPaths, Recording};
use crate::problem::Problem;
use crate::studio::Vm;
use crate::studio::runtime::{Added, Fault, Finished, Kept};

/// A call that has shown no effect for this long, in a Studio that answers, had none.
const QUIET_TIME: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct PendingWrite {
    pub id: i64,
    pub intent: Intent,
    /// How a bridge's tool is watched.
    pub recording: Option<Recording>,
    /// What no person has let it past.
    pub protected: ProtectedPaths,
    pub is_dry_run: bool,
    /// It is guarded Luau.
    pub runs_code: bool,
    /// What the runtime said beforehand that an undo would miss.
    pub gaps: Vec<String>,
    pub ending: Option<Ending>,
    /// The job that it began, until that has ended.
    pub job: Option<BridgeJob>,
    /// For a generator, how long its rule says that it may take to show an effect.
    patience: Option<Duration>,
    /// No reply will come, and there is no job to ask after.
    is_orphan: bool,
    pub(super) since: Instant,
    /// It was read back after others could have written the same values.
    pub(super) is_blurred: bool,
}

/// What a write's reply has said.
#[derive(Clone)]
pub enum Ending {
    /// A bridge's tool has ended, and can now be read back.
    Replied { added: Added, error: Option<String> },
    /// It goes on after its reply. This becomes the write's `job`.
    Began(BridgeJob),
    /// It has said all that there is to know.
    Settled(Box<Settlement>),
}

impl PendingWrite {
    pub(super) fn under(lease: &Lease, intent: Intent) -> Self {
        let checked = lease.checked();
        Self::new(
            lease.record(),
            intent,
            checked.call().bridge,
            checked.classification(),
        )
    }

    pub(super) fn new(id: i64, intent: Intent, owner: BridgeKind, rule: &Classification) -> Self {
        let asks_for_one = intent.arguments.as_object().is_some_and(asks_dry_run);
        let has_jobs = matches!(
            rule.recording,
            Some(Recording::Insertion { job: Some(_), .. })
        );
        Self {
            id,
            recording: rule
                .recording
                .clone()
                .filter(|_| intent.pre_state.is_some()),
            protected: rule.protected.less(&intent.grants),
            is_dry_run: (asks_for_one && owner == BridgeKind::Native)
                || intent.rule == PREVIEW_RULE,
            runs_code: rule.luau.is_some(),
            intent,
            gaps: Vec::new(),
            ending: None,
            job: None,
            patience: Some(rule.timeout(Duration::ZERO)).filter(|time| has_jobs && !time.is_zero()),
            is_orphan: false,
            since: Instant::now(),
            is_blurred: false,
        }
    }

    /// The bridge's word is lost. Whatever appears in the place from now on could be a person's.
    pub(super) fn orphan(&mut self) {
        (self.job, self.is_orphan, self.since) = (None, true, Instant::now());
    }

    pub(super) fn is_generator(&self) -> bool {
        self.patience.is_some()
    }

    /// Whether its record will hold what it changed.
    pub(super) fn is_read_back(&self) -> bool {
        self.intent.operation.is_some() || self.intent.pre_state.is_some()
    }

    /// Whether a Studio could show what it did. A playtest cannot, as it records nothing.
    pub(super) fn is_in_editor(&self) -> bool {
        !self.session().is_empty() && self.intent.operation.is_some()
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

    /// What the bridge says that it inserted, and the error that it ended with.
    fn replied(&self) -> (Added, Option<String>) {
        match &self.ending {
            Some(Ending::Replied { added, error }) => (added.clone(), error.clone()),
            _ => (Added::default(), None),
        }
    }

    /// Compares the place with the pre-state.
    pub async fn read_back(&self, vm: &Vm) -> Result<Settlement, Fault> {
        let pre_state = self.intent.pre_state.clone().unwrap_or_default();
        let receipt = vm
            .read_back(self.operation(), &pre_state, &self.replied().0)
            .await?;
        Ok(self.settlement(receipt))
    }

    /// What a comparison with the pre-state amounts to.
    pub fn settlement(&self, mut receipt: Receipt) -> Settlement {
        let (_, error) = self.replied();
        if receipt.changes.is_empty() {
            // Something may have appeared, and only the bridge's word could make it this call's.
            let claimed = self.ending.is_some() && error.is_none();
            if self.inserts() && (claimed || !receipt.gaps.is_empty()) {
                let why = Problem::new("What it inserted, if anything, could not be identified.");
                return Settlement {
                    gaps: receipt.gaps,
                    ..receipt::unknown(&why, Some(EvidenceSource::ReadBack))
                };
            }
        } else {
            let foreseen = self.gaps.iter().filter(|gap| !receipt.gaps.contains(gap));
            receipt.gaps.extend(foreseen.cloned().collect::<Vec<_>>());
        }
        receipt::settlement(receipt, error, EvidenceSource::ReadBack)
    }

    /// `None` while it is too early to tell.
    pub(super) async fn examine(
        &self,
        vm: &Vm,
        reopened: bool,
    ) -> Result<Option<Settlement>, Fault> {
        if let Some(Ending::Settled(settlement)) = &self.ending {
            return Ok(Some(Settlement::clone(settlement)));
        }
        if self.intent.pre_state.is_none() {
            return Ok(self.by_receipt(vm.receipt(self.session(), self.operation()).await?));
        }
        let replied = self.ending.is_some();
        let is_quiet = match (&self.job, self.patience) {
            (Some(_), _) => false,
            (None, Some(patience)) => self.is_orphan && self.since.elapsed() > patience,
            (None, None) => self.since.elapsed() > QUIET_TIME,
        };
        let over = replied || reopened || is_quiet;
        let at_once = matches!(
            self.recording,
            Some(Recording::Source { .. } | Recording::Properties { .. })
        );
        if !over && !at_once {
            return Ok(None);
        }
        let mut settlement = self.read_back(vm).await?;
        // A working copy is saved after each call. Studio goes back to whenever it last saved.
        let in_studio = self
            .intent
            .place
            .as_ref()
            .is_none_or(|it| it.file.is_none());
        if reopened && in_studio && settlement.outcome != Outcome::Unchanged {
            let why =
                "The place was reopened, and what differs there may be work that was never saved.";
            return Ok(Some(receipt::unknown(
                &Problem::new(why),
                Some(EvidenceSource::ReadBack),
            )));
        }
        if self.is_generator() && !(replied || reopened) && settlement.outcome == Outcome::Unchanged
        {
            let why = Problem::new(
                "Nothing has appeared, and the bridge cannot say whether it has ended.",
            );
            return Ok(Some(receipt::unknown(&why, Some(EvidenceSource::ReadBack))));
        }
        if let (Some(evidence), true) = (&mut settlement.evidence, replied) {
            evidence.source = EvidenceSource::Reply;
        }
        // One script or one instance changes in one go, so a change there is the whole of it. A
        // new script is not: the official bridge makes it first, and fills it later.
        let is_whole = |change: &Change| !matches!(change, Change::Create { .. });
        Ok((over || settlement.changes.iter().any(is_whole)).then_some(settlement))
    }

    fn by_receipt(&self, kept: Kept) -> Option<Settlement> {
        let source = EvidenceSource::Receipt;
        Some(match kept {
            Kept::Finished(Finished::Ran(ran)) => receipt::of_run(&ran, self.is_dry_run),
            Kept::Finished(Finished::Applied(mut applied)) => receipt::of_restore(&mut applied),
            Kept::NeverStarted => {
                let never = Some("It never reached Studio.".to_owned());
                receipt::settlement(Receipt::default(), never, source)
            }
            Kept::Running => return None,
            Kept::Unknowable => receipt::unknown(
                &Problem::new("Studio no longer remembers what it did."),
                Some(source),
            ),
        })
    }

    /// A late read-back also sees what others have done since. This leaves out all that is known
    /// not to be the call's, and says that the rest may not be.
    pub(super) fn own_part(
        &self,
        settlement: Settlement,
        later: &[Change],
        is_late: bool,
    ) -> Settlement {
        let Settlement {
            mut changes,
            mut gaps,
            forward,
            error,
            evidence,
            ..
        } = settlement;
        changes.retain_mut(|change| predates(change, later));
        let is_set = |change: &Change| matches!(change, Change::Set { .. });
        // Both bridges write a script's text whole or not at all.
        if is_late && error.is_some() && matches!(self.recording, Some(Recording::Source { .. })) {
            changes.retain(|change| !is_set(change));
        }
        if is_late && changes.iter().any(is_set) {
            gaps.push("placeguard saw its result late. If a person changed the same values before that, their edit is recorded as this call's.".to_owned());
        }
        let source = evidence.map_or(EvidenceSource::ReadBack, |evidence| evidence.source);
        receipt::settlement(
            Receipt {
                notes: Vec::new(),
                changes,
                gaps,
                forward,
            },
            error,
            source,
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
