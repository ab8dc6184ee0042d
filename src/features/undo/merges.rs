//! The merges of all of an undo's edits of scripts, each onto the text that it is expected to meet.

use std::collections::{BTreeMap, HashMap};

use super::merge;
use super::report::Conflict;
use super::round_trips::{Index, identity};
use super::step::Step;
use crate::model::{Change, Field, Value};
use crate::studio::runtime::Fit;

struct Merge {
    original: Change,
    /// The conflict that force has settled.
    forced: Option<Conflict>,
}

#[derive(Default)]
pub(super) struct Merges {
    made: BTreeMap<Index, Merge>,
    /// All the edits of scripts, each with the text onto which it would not go, if one was tried.
    edits: HashMap<Index, Option<Value>>,
}

fn met(fit: &Fit) -> Option<&Value> {
    match fit {
        Fit::Conflict { now, .. } => now.as_ref(),
        Fit::Fits | Fit::Already => None,
    }
}

impl Merges {
    /// Changes the steps from number `first` on. Up to the first merge, `fits` are true of them.
    pub fn make(steps: &mut [Step], fits: &[Vec<Fit>], first: usize, force: bool) -> Self {
        let mut merges = Self::default();
        // By script, the text that an earlier step's merge has led to, unless that cannot be told.
        let mut texts = HashMap::<String, Option<Value>>::new();
        for (number, (step, fits)) in steps.iter_mut().zip(fits).enumerate().skip(first) {
            let mut left = Vec::new();
            let each = step.changes.iter_mut().zip(&step.sources).zip(fits);
            for (at, ((change, source), fit)) in each.enumerate() {
                let Change::Set {
                    target,
                    field: Field::Source,
                    before,
                    after,
                } = &*change
                else {
                    continue;
                };
                merges.edits.insert((number, at), None);
                let script = identity(target);
                let Some(now) = texts.get(&script).map_or(met(fit), Option::as_ref).cloned() else {
                    continue;
                };
                if now == *before || now == *after {
                    left.push((script, Some(after.clone())));
                    continue;
                }
                let (original, mut forced) = (change.clone(), None);
                let mut merged = merge::onto(change, &now);
                if merged.is_none() && force {
                    // Only the runtime can word the conflict, so it must meet this one first.
                    if met(fit) != Some(&now) {
                        left.push((script, None));
                        continue;
                    }
                    forced = Conflict::at(step.record, change, source, fit);
                    merged = merge::over(change, &now);
                }
                match merged {
                    Some(text) => {
                        merges.made.insert((number, at), Merge { original, forced });
                        left.push((script, Some(text)));
                    }
                    None => drop(merges.edits.insert((number, at), Some(now))),
                }
            }
            texts.extend(left);
        }
        merges
    }

    pub fn is_empty(&self) -> bool {
        self.made.is_empty()
    }

    /// By the `fits` of the merged steps: the first step that has met another text than was expected.
    /// It comes after that of the first merge, which counted on nothing.
    pub fn first_doubtful(&self, fits: &[Vec<Fit>]) -> usize {
        let is_expected = |index: Index, fit: &Fit| match met(fit) {
            _ if self.made.contains_key(&index) => *fit == Fit::Fits,
            Some(now) => (self.edits.get(&index)).is_none_or(|tried| tried.as_ref() == Some(now)),
            None => true,
        };
        let certain = self.made.keys().next().map_or(0, |(step, _)| step + 1);
        let mut steps = fits.iter().enumerate().skip(certain);
        let doubtful = steps.find(|&(step, fits)| {
            (fits.iter().enumerate()).any(|(at, fit)| !is_expected((step, at), fit))
        });
        doubtful.map_or(fits.len().max(certain), |(step, _)| step)
    }

    /// Takes back those from that step on. It gives the conflicts that the others have settled, and
    /// whether it has changed a step.
    pub fn keep_before(mut self, step: usize, steps: &mut [Step]) -> (Vec<Conflict>, bool) {
        let doubtful = self.made.split_off(&(step, 0));
        let has_changed = !doubtful.is_empty();
        for ((step, at), Merge { original, .. }) in doubtful {
            if let Some(change) = steps.get_mut(step).and_then(|it| it.changes.get_mut(at)) {
                *change = original;
            }
        }
        let forced = self.made.into_values().filter_map(|it| it.forced);
        (forced.collect(), has_changed)
    }
}
