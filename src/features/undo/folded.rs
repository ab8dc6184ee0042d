//! A record, with the nodes of the tree that each of its changes concerns.

use std::collections::HashMap;
use std::ops::Range;

use super::seats::Seats;
use crate::features::recorded::touch::Touch;
use crate::features::recorded::tree::Id;
use crate::model::{Change, Record, Units};

pub(super) struct Folded<'a> {
    pub record: &'a Record,
    pub touches: Vec<Touch>,
    /// What an undo that is not among the records has taken back.
    pub undone: Units,
    pub is_selected: bool,
}

/// One change of such a record.
pub(super) struct Own<'a> {
    pub at: usize,
    pub change: &'a Change,
    pub touch: &'a Touch,
    pub units: Range<u64>,
}

impl Folded<'_> {
    /// In the order in which to take them back.
    pub fn changes(&self) -> impl Iterator<Item = Own<'_>> {
        let changes = &self.record.settlement.changes;
        let each = changes
            .iter()
            .zip(&self.touches)
            .zip(Units::of_each(changes))
            .enumerate();
        each.rev().map(|(at, ((change, touch), units))| Own {
            at,
            change,
            touch,
            units,
        })
    }

    /// Whether that member's part in the change has been taken back before.
    pub fn is_undone(&self, own: &Own, member: usize) -> bool {
        let unit = own.units.start + member as u64;
        self.undone.covers(&if own.touch.is_copied {
            unit..unit + 1
        } else {
            own.units.clone()
        })
    }

    /// Takes back, on the seats, each member's part that `wanted` says. Gives those by the position of the
    /// change, and then the instances that cannot go, since something in them stays.
    pub fn reverse(
        &self,
        seats: &mut Seats,
        wanted: impl Fn(&Own, usize, Id) -> bool,
    ) -> (HashMap<usize, Vec<usize>>, Vec<Id>) {
        let mut changes = Vec::from_iter(self.changes());
        // What was moved into a new instance leaves it first. What has replaced another makes room for it.
        changes.sort_by_key(|own| match own.change {
            Change::Set { .. } | Change::Move { .. } => 0,
            Change::Create { .. } => 1,
            Change::Remove { .. } => 2,
        });
        let (mut taken, mut blocked) = (HashMap::<_, Vec<_>>::new(), Vec::new());
        for own in &changes {
            let mut members = Vec::from_iter(own.touch.members.iter().enumerate());
            members.retain(|(at, member)| wanted(own, *at, member.instance.id));
            if matches!(own.change, Change::Create { .. }) {
                members.reverse();
            }
            for (at, member) in members {
                let id = member.instance.id;
                match own.change {
                    Change::Set { .. } => {}
                    Change::Move { .. } => {
                        seats.shift(id, own.touch.other.unwrap_or(member.parent))
                    }
                    Change::Create { .. } if seats.is_empty(id) => seats.remove(id),
                    Change::Remove { .. } if !seats.has(id) => seats.restore(member),
                    Change::Create { .. } => {
                        blocked.push(id);
                        continue;
                    }
                    Change::Remove { .. } => continue,
                }
                taken.entry(own.at).or_default().push(at);
            }
        }
        taken
            .values_mut()
            .for_each(|members| members.sort_unstable());
        (taken, blocked)
    }
}
