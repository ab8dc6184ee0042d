//! How a backlog fits the place, and which part of it a request is for.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::backlog::{Pending, leave_out, slot};
use super::history::History;
use super::place::Reopened;
use super::report::RedoStatus;
use crate::features::undo::redone::Redone;
use crate::features::undo::{Conflict, merge};
use crate::model::{Change, Field, Value};
use crate::problem::{Context, Result};
use crate::studio::runtime::{Fit, Prospect, Replay};

pub(super) struct Plan {
    pub pending: Vec<Pending>,
    pub replay: Replay,
}

fn is_conflict(fit: &Fit) -> bool {
    matches!(fit, Fit::Conflict { .. })
}

impl Plan {
    pub async fn of(place: &Reopened, pending: Vec<Pending>) -> Result<Self> {
        let replay = Replay::default();
        let mut plan = Self { pending, replay };
        while !plan.pending.is_empty() {
            let records = Vec::from_iter(plan.pending.iter().map(Pending::replayed));
            let replay = place.open.vm.replay(place.session(), &records).await;
            plan.replay = replay.context("Cannot compare the records with the place")?;
            if !plan.merge() && !plan.drop_undone() {
                return Ok(plan);
            }
        }
        plan.replay = Replay::default();
        Ok(plan)
    }

    pub fn each(&self) -> impl Iterator<Item = (&Pending, &Prospect)> {
        self.pending.iter().zip(&self.replay.records)
    }

    /// Fits each edit of a script onto the text that it meets, and says if it changed any.
    fn merge(&mut self) -> bool {
        // What a merge leaves is what the next edit of that script meets.
        let (mut texts, mut merged) = (HashMap::<String, Value>::new(), false);
        for (pending, prospect) in self.pending.iter_mut().zip(&self.replay.records) {
            let changes = pending.record.settlement.changes.iter_mut();
            for (change, fit) in changes.zip(&prospect.fits) {
                let (
                    Change::Set {
                        field: Field::Source,
                        target,
                        ..
                    },
                    Fit::Conflict { now: Some(now), .. },
                ) = (&*change, fit)
                else {
                    continue;
                };
                let script = (target.handle.clone()).unwrap_or_else(|| target.to_string());
                let now = texts.get(&script).unwrap_or(now).clone();
                if let Some(text) = merge::onto(change, &now) {
                    merged = true;
                    texts.insert(script, text);
                }
            }
        }
        merged
    }

    /// A record is applied along with its undo, since those between the two may count on it. If
    /// either meets trouble, or the undo would leave any of it, both are left out. So they are if
    /// someone has since made one of its changes again, which the undo would take back.
    fn drop_undone(&mut self) -> bool {
        let mut out = BTreeSet::new();
        for (pending, prospect) in self.each() {
            let (record, conflicts) = (&pending.record, prospect.fits.iter().any(is_conflict));
            // Terrain counts as lasting for as long as anything in its cube does.
            let is_terrain = |change: &Change| {
                matches!(
                    change,
                    Change::Set {
                        field: Field::Voxels(_),
                        ..
                    }
                )
            };
            let mut changes = pending.changes().iter().zip(&prospect.lasting);
            if record.undone_by.is_some() {
                let stays = changes.any(|(change, lasts)| *lasts && !is_terrain(change));
                let is_repeated = prospect.fits.contains(&Fit::Already);
                out.extend((conflicts || stays || is_repeated).then_some(record.id));
            } else if conflicts {
                let undone = self.pending.iter().map(|other| &other.record);
                let undone = undone.filter(|other| other.undone_by == Some(record.id));
                out.extend(undone.map(|other| other.id));
            }
        }
        let any = !out.is_empty();
        leave_out(&mut self.pending, out);
        any
    }

    /// The records that the place lacks something of.
    pub fn statuses(&self) -> BTreeMap<i64, RedoStatus> {
        let each = self.each().filter_map(|(pending, prospect)| {
            let lasts = prospect.lasting.contains(&true) && pending.record.undone_by.is_none();
            let status = match (prospect.lost, prospect.fits.iter().any(is_conflict)) {
                (true, _) => RedoStatus::Lost,
                (false, true) => RedoStatus::Conflict,
                (false, false) => lasts.then_some(RedoStatus::Redoable)?,
            };
            Some((pending.record.id, status))
        });
        each.collect()
    }

    /// Whether applying what fits would change the place.
    pub fn has_effect(&self) -> bool {
        self.each().any(|(pending, prospect)| {
            pending.record.undone_by.is_none() && prospect.lasting.contains(&true)
        })
    }

    pub fn conflicts(&self) -> Vec<Conflict> {
        let each = self.each().flat_map(|(pending, prospect)| {
            let pairs = pending.changes().iter().zip(&prospect.fits);
            pairs.filter_map(|(change, fit)| Conflict::of(pending.record.id, change, fit))
        });
        each.collect()
    }

    pub fn fitting(&self) -> Vec<Change> {
        let pairs =
            (self.each()).flat_map(|(it, prospect)| it.changes().iter().zip(&prospect.fits));
        let fitting = pairs.filter(|(_, fit)| **fit == Fit::Fits);
        fitting.map(|(change, _)| change.clone()).collect()
    }

    /// Leaves the conflicts out, and gives what the redo's record is to say.
    pub fn settle(&mut self) -> Redone {
        let mut redone = Redone::default();
        for (pending, prospect) in self.pending.iter_mut().zip(&self.replay.records) {
            let positions = pending.positions.iter().zip(&prospect.fits);
            let left = positions.filter(|(_, fit)| is_conflict(fit));
            let left = Vec::from_iter(left.map(|(position, _)| *position));
            redone.ids.push(pending.record.id);
            if !left.is_empty() {
                redone.left.insert(pending.record.id, left);
                pending.retain(|at, _| !prospect.fits.get(at).is_some_and(is_conflict));
            }
        }
        redone
    }

    /// Nothing if the request is for all that the place lacks. Otherwise its records, with the
    /// undos of them and the superseded values that they start from.
    pub fn choose(&self, history: &History, named: &[i64]) -> Option<BTreeSet<i64>> {
        let lacking = self.statuses();
        let is_wanted = |pending: &Pending| {
            let record = &pending.record;
            let wanted = |id: &i64| history.is_wanted(*id);
            let redone = Redone::of(record).is_some_and(|redo| redo.ids.iter().all(wanted));
            wanted(&record.id) || redone || record.intent.undoes.iter().any(wanted)
        };
        let lacks = |pending: &Pending| lacking.contains_key(&pending.record.id);
        if self.pending.iter().all(|it| is_wanted(it) || !lacks(it)) {
            return None;
        }
        let (mut chosen, mut slots) = (BTreeSet::new(), HashSet::new());
        for pending in self.pending.iter().rev() {
            let own = Vec::from_iter(pending.changes().iter().filter_map(slot));
            let is_taken = match lacks(pending) {
                true => is_wanted(pending),
                false => own.iter().any(|slot| slots.contains(slot)),
            };
            if is_taken || named.contains(&pending.record.id) {
                chosen.insert(pending.record.id);
                slots.extend(own);
            }
        }
        for Pending { record, .. } in &self.pending {
            if (record.intent.undoes.iter()).any(|undone| chosen.contains(undone)) {
                chosen.insert(record.id);
            }
        }
        Some(chosen)
    }
}
