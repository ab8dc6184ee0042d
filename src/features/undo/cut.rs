//! How much of its records an undo takes: all, the rest of what is partly undone, or some paths.

use std::cmp::Reverse;
use std::collections::HashSet;

use super::choice::Marks;
use super::cutter::Cutter;
use super::dangling;
use super::earlier::EarlierParts;
use super::folded::Folded;
use super::redone::lighten;
use super::report::Conflict;
use super::request::Request;
use super::select::Selection;
use super::step::{Source, Step};
use crate::features::recorded::fold::Fold;
use crate::journal::{Journal, order};
use crate::model::{Portion, Record, Units};
use crate::problem::{Problem, Result};

/// What an undo is to do.
pub(super) struct Cut {
    /// The last record first. A record of which it takes nothing has none.
    pub steps: Vec<Step>,
    pub warnings: Vec<String>,
    earlier: EarlierParts,
    /// Whether it leaves anything of its records out.
    pub is_part: bool,
    /// Whether something that it was asked for stays, for the sake of what it holds.
    is_held: bool,
}

impl Cut {
    /// It may add the earlier undos of a record to the selection, if its rest cannot go without them.
    pub fn of(journal: &Journal, request: &Request, selection: &mut Selection) -> Result<Self> {
        let cut = Self::of_just(journal, request, selection)?;
        if request.has_paths() || !cut.is_held {
            return Ok(cut);
        }
        // A part has come back into an instance that is to be replaced. All of it goes then, and comes back with the rest.
        let ids = HashSet::<i64>::from_iter(selection.records.iter().map(|it| it.id));
        for id in cut
            .earlier
            .undos()
            .into_iter()
            .filter(|id| !ids.contains(id))
        {
            let undo = journal.existing(id)?;
            if undo.intent.undoes.iter().any(|id| !ids.contains(id)) {
                let cause = format!(
                    "Record {id} already undid part of this together with other records, so \
                     the rest cannot be undone separately."
                );
                return Err(Problem::new(cause).hint(format!("Undo {id} first.")));
            }
            selection.records.push(undo);
        }
        selection
            .records
            .sort_by_cached_key(|it| Reverse(order::position(journal, it.id).ok()));
        Self::of_just(journal, request, selection)
    }

    fn of_just(journal: &Journal, request: &Request, selection: &Selection) -> Result<Self> {
        let earlier = EarlierParts::of(journal, &selection.records)?;
        let selected = HashSet::<i64>::from_iter(selection.records.iter().map(|it| it.id));
        let undone = |record: &Record| earlier.units(record.id, |undo| !selected.contains(&undo));
        if !request.has_paths()
            && selection
                .records
                .iter()
                .all(|it| undone(it) == Units::default())
        {
            let steps = selection.records.iter().map(Step::whole).collect();
            return Ok(Self {
                steps,
                warnings: Vec::new(),
                earlier,
                is_part: false,
                is_held: false,
            });
        }

        let beside = selection
            .beside
            .iter()
            .map(|&id| journal.existing(id).map(lighten));
        let beside = beside.collect::<Result<Vec<_>>>()?;
        let placed = selection
            .records
            .iter()
            .chain(&beside)
            .map(|it| Ok((order::position(journal, it.id)?, it)));
        let mut placed = placed.collect::<Result<Vec<_>>>()?;
        placed.sort_by_key(|(position, _)| *position);
        // The paths are those of a diff of the records that were asked for.
        let last_named = placed
            .iter()
            .rposition(|(_, it)| !request.also.contains(&it.id));

        let (mut fold, mut marks, mut records) = (Fold::new(), None, Vec::new());
        for (at, (_, record)) in placed.into_iter().enumerate() {
            let is_selected = selected.contains(&record.id);
            let is_gone = |undo| {
                !is_selected && !selection.beside.contains(&undo) && !selected.contains(&undo)
            };
            records.push(Folded {
                record,
                touches: fold.apply(record, |_| ()),
                undone: match record.undone_by.is_some_and(is_gone) {
                    true => Units::from_iter(Units::of_each(&record.settlement.changes)),
                    false => undone(record),
                },
                is_selected,
            });
            if Some(at) == last_named {
                fold.tree.renumber();
                marks = Some(Marks::of(&fold.tree, &request.only, &request.except)?);
            }
        }
        fold.tree.renumber();
        records.reverse();
        let tree = &fold.tree;
        let chosen = marks.map_or_else(|| tree.ids().collect(), |marks| marks.chosen(tree));
        let mut cutter = Cutter::new(tree, &records, chosen);
        let found = cutter.seats.clone();
        let steps = records
            .iter()
            .filter(|it| it.is_selected)
            .map(|it| cutter.step(it));
        let mut steps = steps.collect::<Result<Vec<_>>>()?;
        steps.retain(|step| !step.changes.is_empty() || !request.has_paths());
        let mut warnings = dangling::warnings(tree, &cutter.chosen, &found, &cutter.seats);
        warnings.splice(0..0, dangling::held(tree, &cutter.held));
        Ok(Self {
            steps,
            warnings,
            earlier,
            is_part: true,
            is_held: !cutter.held.is_empty(),
        })
    }

    /// What the undo's record is to say that it takes of `records`, if it leaves those conflicts.
    pub fn portions(&self, records: &[Record], conflicts: &[Conflict]) -> Vec<Portion> {
        let left = conflicts.iter().filter(|it| !it.overwritten);
        let key = |record, source: &Source| {
            (
                record,
                source.change,
                source.members.as_ref().and_then(|it| it.first().copied()),
            )
        };
        let left = HashSet::<_>::from_iter(left.map(|it| key(it.record, &it.source)));
        let undone = HashSet::<i64>::from_iter(records.iter().map(|it| it.id));
        let portion = |(record, step): (&Record, &Step)| {
            let all = Units::of_each(&record.settlement.changes);
            let taken = step
                .sources
                .iter()
                .filter(|it| !left.contains(&key(record.id, it)));
            let taken = Vec::from_iter(taken.filter_map(|it| Some(it.units(all.get(it.change)?))));
            let units = Units::from_iter(taken.iter().flat_map(Units::ranges));
            let earlier = self
                .earlier
                .units(record.id, |undo| !undone.contains(&undo));
            let both = Units::from_iter(units.ranges().chain(earlier.ranges()));
            let is_last = all.iter().all(|own| both.covers(own));
            let is_whole = all.iter().all(|own| units.covers(own));
            (!is_whole).then_some(Portion {
                record: record.id,
                units,
                is_last,
            })
        };
        records
            .iter()
            .zip(&self.steps)
            .filter_map(portion)
            .collect()
    }
}
