//! Some of a record's changes.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::Change;

/// What one undo takes back of a record.
///
/// The units of a record are numbered through its changes, from 0. A subtree has one for each of
/// its instances, in the order of its copy, and any other change has one.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Portion {
    pub record: i64,
    pub units: Units,
    /// Whether earlier undos have taken all the others.
    pub is_last: bool,
}

/// A set of units, as sorted ranges that do not touch. Each is its first, and the one after its last.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Units(Vec<(u64, u64)>);

impl Units {
    /// The units of each change.
    pub fn of_each(changes: &[Change]) -> Vec<Range<u64>> {
        let mut next = 0_u64;
        let own = |change: &Change| {
            let first = next;
            next = next.saturating_add(match change {
                Change::Create { subtree, .. } | Change::Remove { subtree, .. } => {
                    subtree.count.max(1)
                }
                Change::Set { .. } | Change::Move { .. } => 1,
            });
            first..next
        };
        changes.iter().map(own).collect()
    }

    pub fn covers(&self, units: &Range<u64>) -> bool {
        let at = self.0.partition_point(|&(_, end)| end <= units.start);
        (self.0.get(at)).is_some_and(|&(start, end)| start <= units.start && units.end <= end)
    }

    pub fn ranges(&self) -> impl Iterator<Item = Range<u64>> {
        self.0.iter().map(|&(start, end)| start..end)
    }
}

impl FromIterator<Range<u64>> for Units {
    fn from_iter<T: IntoIterator<Item = Range<u64>>>(ranges: T) -> Self {
        let mut ranges = Vec::from_iter(ranges.into_iter().map(|it| (it.start, it.end)));
        ranges.sort_unstable();
        ranges.dedup_by(|next, kept| {
            let touches = next.0 <= kept.1;
            if touches {
                kept.1 = kept.1.max(next.1);
            }
            touches
        });
        Self(ranges)
    }
}
