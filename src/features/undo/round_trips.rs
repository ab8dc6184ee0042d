//! Changes that an undo can leave out, since together they end where they begin.
//!
//! A value that was set and set back, as by a write and its undo, needs nothing restored. So later
//! work on it is in nobody's way.

use std::collections::{BTreeSet, HashMap};

use super::step::{Step, UNDONE};
use crate::model::{Change, SharedText, Target, Value};
use crate::studio::runtime::Fit;

/// The number of a step, and of a change in it.
pub(super) type Index = (usize, usize);

/// What one field of one instance holds, or where that instance is.
#[derive(PartialEq)]
enum State<'a> {
    Value(&'a str, &'a SharedText),
    Instance(String),
    Present(bool),
}

struct Leg<'a> {
    index: Index,
    from: State<'a>,
    to: State<'a>,
    fit: &'a Fit,
    /// It removes what a record created, and no undo has done that before.
    is_first_removal: bool,
}

pub(super) fn identity(target: &Target) -> String {
    (target.handle.clone()).unwrap_or_else(|| target.to_string())
}

fn state(value: &Value) -> State<'_> {
    match &value.to {
        Some(to) => State::Instance(identity(to)),
        None => State::Value(&value.kind, &value.text),
    }
}

/// The changes of each round trip that holds a conflict.
pub(super) fn in_conflict(steps: &[Step], fits: &[Vec<Fit>]) -> BTreeSet<Index> {
    let mut journeys = HashMap::<_, Vec<Leg>>::new();
    for (step, (Step { changes, .. }, fits)) in steps.iter().zip(fits).enumerate() {
        for (number, (change, fit)) in changes.iter().zip(fits).enumerate() {
            let (what, from, to) = match change {
                Change::Set {
                    field,
                    before,
                    after,
                    ..
                } => (format!("{field:?}"), state(before), state(after)),
                Change::Move { from, to, .. } => {
                    let [from, to] = [from, to].map(|it| State::Instance(identity(it)));
                    ("parent".to_owned(), from, to)
                }
                Change::Create { .. } | Change::Remove { .. } => {
                    let comes = matches!(change, Change::Create { .. });
                    let (from, to) = (State::Present(!comes), State::Present(comes));
                    ("presence".to_owned(), from, to)
                }
            };
            let legs = journeys.entry((identity(change.target()), what));
            legs.or_default().push(Leg {
                index: (step, number),
                from,
                to,
                fit,
                is_first_removal: matches!(change, Change::Remove { subtree, .. } if !subtree.state.contains_key(UNDONE)),
            });
        }
    }
    // The pieces of a subtree count on one another.
    let is_whole = |&Leg {
                        index: (step, at), ..
                    }: &Leg| {
        let source = steps.get(step).and_then(|it| it.sources.get(at));
        source.is_some_and(|it| it.members.is_none())
    };
    let trips = journeys.values().map(|legs| round_trip(legs));
    let legs = trips.filter(|legs| legs.iter().all(is_whole)).flatten();
    legs.map(|leg| leg.index).collect()
}

/// The longest stretch around the first conflict that ends with what it finds.
fn round_trip<'a>(legs: &'a [Leg<'a>]) -> &'a [Leg<'a>] {
    let mut conflicts = legs
        .iter()
        .enumerate()
        .filter_map(|(at, leg)| match leg.fit {
            Fit::Conflict { now, .. } => Some((at, now.as_ref().map(state))),
            _ => None,
        });
    let Some((conflict, now)) = conflicts.next() else {
        return &[];
    };
    // What has come back holds more than was created: someone's work went with the removal.
    if conflict > 0 && legs.get(conflict).is_some_and(|leg| leg.is_first_removal) {
        return &[];
    }
    // The place may hold neither end of a change, as when a crash has lost several.
    let starts = legs
        .iter()
        .map(|leg| &leg.from)
        .enumerate()
        .take(conflict + 1);
    let mut stretches = starts.chain(now.iter().map(|now| (conflict, now)));
    let stretch = stretches.find_map(|(first, found)| {
        let last = legs.iter().rposition(|leg| leg.to == *found)?;
        legs.get(first..=last)
            .filter(|_| last >= conflict && last > first)
    });
    stretch.unwrap_or_default()
}
