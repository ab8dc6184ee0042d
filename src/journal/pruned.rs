//! What has been taken out of the journal. The latest prune's last entry says so, and since that
//! entry is in the chain, so is the account.

use serde::{Deserialize, Serialize};

use super::blobs::Hash;

/// No client can take this name.
pub(super) const PERSON: &str = "(person)";
/// The client of a record that placeguard makes of its own accord. No agent can take this name.
pub const HOLDER: &str = "(placeguard)";
pub(super) const PRUNE: &str = "prune";
pub(super) const RESET: &str = "reset";
pub(super) const RENEW: &str = "renew";

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Pruned {
    /// Every record up to this id is gone, but for those that are `kept`.
    pub through: i64,
    /// In rising order.
    pub kept: Vec<i64>,
    /// In rising order.
    pub gaps: Vec<Gap>,
}

/// A run of entries that is gone, with the hashes at which the chain leaves off and goes on.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Gap {
    pub first: i64,
    pub last: i64,
    /// Of the entry before the first.
    pub from: String,
    /// Of the last.
    pub to: String,
}

impl Pruned {
    pub fn covers(&self, id: i64) -> bool {
        (1..=self.through).contains(&id) && self.kept.binary_search(&id).is_err()
    }

    /// The lowest id above `id` that the journal should hold.
    pub fn next_after(&self, id: i64) -> i64 {
        let kept = self.kept.get(self.kept.partition_point(|&kept| kept <= id));
        kept.copied()
            .unwrap_or(id.max(self.through).saturating_add(1))
    }

    /// The hash from which entry `next` goes on, if the entries since `seq` were pruned.
    pub fn bridge(&self, seq: i64, hash: &Hash, next: i64) -> Option<Hash> {
        let gap = self.gaps.iter().find(|gap| gap.first == seq + 1)?;
        let fits = gap.last.checked_add(1) == Some(next) && gap.from == hex::encode(hash);
        hex::decode(&gap.to).ok().filter(|_| fits)?.try_into().ok()
    }

    /// Adds a gap, and joins it to those that it touches.
    pub fn add(&mut self, mut gap: Gap) {
        let touches = |other: &mut Gap| other.last + 1 == gap.first || gap.last + 1 == other.first;
        for other in Vec::from_iter(self.gaps.extract_if(.., touches)) {
            match other.first < gap.first {
                true => (gap.first, gap.from) = (other.first, other.from),
                false => (gap.last, gap.to) = (other.last, other.to),
            }
        }
        let at = self.gaps.partition_point(|other| other.first < gap.first);
        self.gaps.insert(at, gap);
    }
}
