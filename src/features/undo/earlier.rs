//! What other undos have taken back of a record already.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap};

use crate::journal::Journal;
use crate::model::{Outcome, Record, Units};
use crate::problem::Result;

/// By record: each undo that has taken a part of it, with that part.
#[derive(Default)]
pub(super) struct EarlierParts(HashMap<i64, Vec<(i64, Units)>>);

impl EarlierParts {
    pub fn of(journal: &Journal, records: &[Record]) -> Result<Self> {
        let (mut parts, mut undos) = (HashMap::<_, Vec<_>>::new(), HashMap::new());
        let touched = |it: &&Record| it.undone_by.is_some() || !it.partly_undone_by.is_empty();
        for record in records.iter().filter(touched) {
            for id in journal.partial_undos(record.id)? {
                let (portions, is_exact) = match undos.entry(id) {
                    Entry::Occupied(known) => known.into_mut(),
                    Entry::Vacant(room) => {
                        let undo = journal.existing(id)?;
                        let is_exact = undo.settlement.outcome != Outcome::Partial
                            && undo.partly_undone_by.is_empty();
                        room.insert((undo.intent.portions.unwrap_or_default(), is_exact))
                    }
                };
                let Some(own) = portions.iter().find(|it| it.record == record.id) else {
                    continue;
                };
                let units = match is_exact {
                    true => own.units.clone(),
                    false => pieces_of(&own.units, record),
                };
                parts.entry(record.id).or_default().push((id, units));
            }
        }
        Ok(Self(parts))
    }

    pub fn undos(&self) -> BTreeSet<i64> {
        self.0.values().flatten().map(|(undo, _)| *undo).collect()
    }

    /// Those of the undos that `stays`.
    pub fn units(&self, record: i64, stays: impl Fn(i64) -> bool) -> Units {
        let parts = self.0.get(&record).into_iter().flatten();
        let parts = parts.filter(|(undo, _)| stays(*undo));
        parts.flat_map(|(_, units)| units.ranges()).collect()
    }
}

/// An undo may have done less than it set out to. A whole change is then tried again, and the place shows
/// whether it is needed. A piece of a subtree must be taken at its word.
fn pieces_of(units: &Units, record: &Record) -> Units {
    let each = Units::of_each(&record.settlement.changes).into_iter();
    let cut = each.filter(|own| !units.covers(own)).flatten();
    cut.map(|unit| unit..unit + 1)
        .filter(|unit| units.covers(unit))
        .collect()
}
