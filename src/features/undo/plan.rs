//! The one plan of an undo in a place. A preview shows it, and the undo applies it.

use std::collections::BTreeSet;

use super::merges::Merges;
use super::report::Conflict;
use super::round_trips;
use super::step::{Source, Step};
use crate::model::{Change, Forward, Record};
use crate::studio::Vm;
use crate::studio::runtime::{Fault, Fit, Planned, Query};

pub(super) struct Plan {
    /// Each record's changes, reversed, and merged with later edits where they must be.
    steps: Vec<Step>,
    pub planned: Planned,
    force: bool,
    /// The conflicts in scripts that force has settled, which the steps no longer show.
    forced: Vec<Conflict>,
}

pub(super) struct Planner<'a> {
    pub vm: &'a Vm,
    pub session: &'a str,
    pub force: bool,
    /// As in [`Query::Plan`].
    pub effect: bool,
}

impl Planner<'_> {
    async fn ask(&self, steps: &[Step], forwards: &[Option<&Forward>]) -> Result<Planned, Fault> {
        let steps = &Vec::from_iter(steps.iter().map(|step| step.changes.as_slice()));
        let query = Query::Plan {
            session: self.session,
            steps,
            force: self.force,
            effect: self.effect,
            forwards,
        };
        self.vm.query(&query).await
    }
}

impl Plan {
    /// There is a step for each record, the last first.
    pub async fn of(
        planner: Planner<'_>,
        records: &[Record],
        steps: Vec<Step>,
    ) -> Result<Self, Fault> {
        let mut plan = Self {
            planned: planner.ask(&steps, &[]).await?,
            steps,
            force: planner.force,
            forced: Vec::new(),
        };
        plan.leave_out_round_trips(&planner).await?;
        plan.merge_scripts(&planner).await?;
        let blocked = plan.blocked_removals();
        if !blocked.is_empty() {
            let forwards = records.iter().map(|record| {
                let forward = record.settlement.forward.as_deref();
                forward.filter(|_| blocked.contains(&record.id))
            });
            plan.planned = planner.ask(&plan.steps, &Vec::from_iter(forwards)).await?;
        }
        Ok(plan)
    }

    fn each(&self) -> impl Iterator<Item = (i64, &Change, &Source, &Fit)> {
        self.steps
            .iter()
            .zip(&self.planned.fits)
            .flat_map(|(step, fits)| {
                let each = step.changes.iter().zip(&step.sources).zip(fits);
                each.map(|((change, source), fit)| (step.record, change, source, fit))
            })
    }

    /// Gives the changes to apply. If they are just those of `cut`, it keeps no copy of them.
    pub fn hand_over(&mut self, cut: &[Step]) -> Vec<Vec<Change>> {
        let own = self.steps.iter().map(|step| &step.changes);
        let steps = match own.eq(cut.iter().map(|step| &step.changes)) {
            true => std::mem::take(&mut self.steps),
            false => self.steps.clone(),
        };
        steps.into_iter().map(|step| step.changes).collect()
    }

    /// The conflicts that those changes met when they were applied.
    pub fn conflicts_met(mut self, fits: &[Vec<Fit>], cut: &[Step]) -> Vec<Conflict> {
        let is_conflict = |fit: &Fit| matches!(fit, Fit::Conflict { .. });
        if self.steps.is_empty() && fits.iter().flatten().any(is_conflict) {
            self.steps = cut.to_vec();
        }
        self.planned.fits = fits.to_vec();
        self.conflicts()
    }

    pub fn conflicts(&self) -> Vec<Conflict> {
        let found = self
            .each()
            .filter_map(|(id, it, source, fit)| Conflict::at(id, it, source, fit));
        let all = self.forced.iter().cloned().chain(found).map(|it| Conflict {
            overwritten: self.force && it.forceable,
            ..it
        });
        all.collect()
    }

    /// The records that created something which later work is in.
    fn blocked_removals(&self) -> BTreeSet<i64> {
        let blocked = self.each().filter(|(_, change, _, fit)| {
            matches!(
                (change, fit),
                (
                    Change::Remove { .. },
                    Fit::Conflict {
                        forceable: true,
                        ..
                    }
                )
            )
        });
        blocked.map(|(id, ..)| id).collect()
    }

    fn reasons(&self) -> BTreeSet<(i64, String)> {
        let conflicts = self.conflicts().into_iter();
        conflicts.map(|it| (it.record, it.why)).collect()
    }

    /// Unless another change turns out to count on them.
    async fn leave_out_round_trips(&mut self, planner: &Planner<'_>) -> Result<(), Fault> {
        let out = round_trips::in_conflict(&self.steps, &self.planned.fits);
        if out.is_empty() {
            return Ok(());
        }
        let mut steps = self.steps.clone();
        for (number, step) in steps.iter_mut().enumerate() {
            step.retain(|at| !out.contains(&(number, at)));
        }
        let shorter = Self {
            planned: planner.ask(&steps, &[]).await?,
            steps,
            force: self.force,
            forced: Vec::new(),
        };
        if shorter.reasons().is_subset(&self.reasons()) {
            *self = shorter;
        }
        Ok(())
    }

    /// Fits each edit of a script onto the text that it meets.
    ///
    /// That text depends on the merges before it, and asking after each would take the square of their
    /// number. So all are made at once, and each stands only if the runtime then finds what it counted on.
    async fn merge_scripts(&mut self, planner: &Planner<'_>) -> Result<(), Fault> {
        let mut first = 0;
        loop {
            let merges = Merges::make(&mut self.steps, &self.planned.fits, first, self.force);
            if merges.is_empty() {
                return Ok(());
            }
            self.planned = planner.ask(&self.steps, &[]).await?;
            first = merges.first_doubtful(&self.planned.fits);
            let (forced, has_changed) = merges.keep_before(first, &mut self.steps);
            self.forced.extend(forced);
            if has_changed {
                self.planned = planner.ask(&self.steps, &[]).await?;
            }
        }
    }
}
