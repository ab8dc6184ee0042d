//! Which later records are in the way of an undo.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::merge;
use super::range::are_of_one_place;
use super::report::{Conflict, LaterRecord, Report};
use crate::features::recorded::fold::Fold;
use crate::features::recorded::touch::Touch;
use crate::features::recorded::tree::{Id, Side};
use crate::journal::{Filter, Journal, Summary, order};
use crate::model::{Change, Field, Outcome};
use crate::problem::Result;

/// So many writes after the first conflict's are read.
const MOST_WRITES: usize = 5_000;

/// The change of a record that has a conflict.
struct Blocked {
    conflict: usize,
    change: Change,
    nodes: HashSet<Id>,
    /// Where it would go back to.
    home: Option<Id>,
}

impl Blocked {
    fn of(conflict: usize, own: &Conflict, change: &Change, touch: &Touch) -> Self {
        let members = match &own.source.members {
            Some(positions) => {
                Vec::from_iter(positions.iter().filter_map(|&at| touch.members.get(at)))
            }
            None => Vec::from_iter(&touch.members),
        };
        Self {
            conflict,
            change: change.clone(),
            nodes: members.iter().map(|it| it.instance.id).collect(),
            home: match change {
                Change::Move { .. } => touch.other,
                Change::Remove { .. } => members.first().map(|it| it.parent),
                Change::Set { .. } | Change::Create { .. } => None,
            },
        }
    }

    /// Whether a later change, which concerns one of its nodes or its home, is in its way.
    fn is_blocked_by(&self, later: &Change, touch: &Touch) -> bool {
        let is_own = touch.ids().any(|id| self.nodes.contains(&id));
        match (&self.change, later) {
            (Change::Create { .. }, _) => true,
            (Change::Remove { .. }, Change::Create { .. })
            | (Change::Move { .. }, Change::Move { .. }) => is_own,
            (_, Change::Remove { .. }) => touch
                .ids()
                .any(|id| self.nodes.contains(&id) || Some(id) == self.home),
            (
                Change::Set {
                    field: Field::Source,
                    ..
                },
                Change::Set {
                    field: Field::Source,
                    before,
                    after,
                    ..
                },
            ) => {
                let merges = |text| merge::onto(&mut self.change.reversed(), text).is_some();
                is_own && merges(before) && !merges(after)
            }
            (
                Change::Set {
                    field: Field::Voxels(_),
                    ..
                },
                Change::Set {
                    field: Field::Voxels(_),
                    ..
                },
            ) => is_own,
            (Change::Set { field, .. }, Change::Set { field: other, .. }) => {
                is_own && field == other
            }
            _ => false,
        }
    }
}

/// The writes to that place from the first record with a conflict on, in the order in which they ran.
fn writes_since(journal: &Journal, conflicts: &[Conflict]) -> Result<Vec<Summary>> {
    let records = HashSet::<i64>::from_iter(conflicts.iter().map(|it| it.record));
    let positions = records.into_iter().map(|id| order::position(journal, id));
    let Some(first) = positions.collect::<Result<Vec<_>>>()?.into_iter().min() else {
        return Ok(Vec::new());
    };
    let filter = Filter {
        outcomes: vec![Outcome::Applied, Outcome::Partial],
        hide_reads: true,
        ..Filter::default()
    };
    let mut rows = order::after(journal, first.just_before(), &filter)?;
    rows.reverse();
    if let Some(first) = rows.first().cloned() {
        rows.retain(|row| are_of_one_place(row, &first));
    }
    rows.truncate(MOST_WRITES);
    Ok(rows)
}

/// Fills in the report's `later_records`, and those of its conflicts.
pub(super) fn name(journal: &Journal, report: &mut Report) -> Result<()> {
    let rows = writes_since(journal, &report.conflicts)?;
    let taken = HashSet::<i64>::from_iter(report.undoes.iter().copied().chain(report.record));
    let others = HashSet::<i64>::from_iter(
        rows.iter()
            .map(|row| row.id)
            .filter(|id| !taken.contains(id)),
    );
    // An undo of later records has only put back what they found, and one of these is no work of its own.
    let stands = |row: &Summary| {
        let is_return = !row.undoes.is_empty()
            && row
                .undoes
                .iter()
                .all(|id| others.contains(id) || taken.contains(id));
        others.contains(&row.id) && row.undone_by.is_none() && !is_return
    };
    let (mut fold, mut blocked, mut named) = (Fold::new(), Vec::new(), BTreeMap::new());
    let mut watchers = HashMap::<Id, Vec<usize>>::new();
    let mut by_record = HashMap::<i64, Vec<usize>>::new();
    for (at, conflict) in report.conflicts.iter().enumerate() {
        by_record.entry(conflict.record).or_default().push(at);
    }
    let Some(last) = rows.iter().rposition(stands) else {
        return Ok(());
    };
    for row in rows.iter().take(last + 1) {
        let record = journal.existing(row.id)?;
        let (changes, touches) = (&record.settlement.changes, fold.apply(&record, |_| ()));
        for (change, touch) in changes.iter().zip(&touches).filter(|_| stands(row)) {
            let parent = touch
                .members
                .first()
                .filter(|_| !matches!(change, Change::Set { .. }))
                .map(|it| it.parent);
            let made = touch
                .ids()
                .filter(|_| matches!(change, Change::Create { .. }));
            let pointees = made
                .flat_map(|id| fold.tree.node(id).values.values())
                .filter_map(|slot| fold.tree.pointee(&slot.now, Side::Now));
            let near = touch.ids().chain(parent).chain(touch.other).chain(pointees);
            let near = near.filter_map(|id| watchers.get(&id)).flatten();
            for own in HashSet::<&usize>::from_iter(near)
                .into_iter()
                .filter_map(|&at| blocked.get(at))
            {
                let own: &Blocked = own;
                let conflict = report.conflicts.get_mut(own.conflict);
                if let Some(conflict) =
                    conflict.filter(|it| it.later_records.last() != Some(&row.id))
                    && own.is_blocked_by(change, touch)
                {
                    conflict.later_records.push(row.id);
                    named.insert(row.id, row);
                }
            }
        }
        for &at in by_record.get(&row.id).into_iter().flatten() {
            let Some(conflict) = report.conflicts.get(at) else {
                continue;
            };
            let source = conflict.source.change;
            if let Some((change, touch)) = changes.get(source).zip(touches.get(source)) {
                let own = Blocked::of(at, conflict, change, touch);
                for &id in own.nodes.iter().chain(&own.home) {
                    watchers.entry(id).or_default().push(blocked.len());
                }
                blocked.push(own);
            }
        }
    }
    report.later_records = Vec::from_iter(named.into_values().map(|row| LaterRecord {
        id: row.id,
        client: row.client.clone(),
        summary: row.summary.clone(),
    }));
    Ok(())
}
