//! What agents have done to a place's scripts since a preflight last let them be played.

use std::collections::{HashMap, HashSet};

use crate::journal::{Filter, HOLDER, Journal, Summary, order};
use crate::model::{
    Change, Class, Field, Grant, Named, Outcome, PERSON, Place, SharedText, Target,
};
use crate::policy::Cause;
use crate::problem::Result;
use crate::scan;
use crate::studio::runtime::Deed;

const PAGE: usize = 200;

/// The latest playtest whose preflight saw the whole place and asked about all that is at stake
/// now, and the patches and playtests since.
#[derive(Default)]
pub struct Played {
    position: order::Position,
    pub destinations: Vec<Named>,
    /// What a person has approved for them.
    pub grants: HashSet<Grant>,
    /// The places in which stores have been played unasked since, for lack of an id. Publishing can
    /// change a place's name, so any of them may be this one.
    unasked: Vec<Place>,
}

pub struct History {
    pub played: Played,
    /// Oldest first.
    pub deeds: Vec<Deed>,
    pub edits: Vec<Edit>,
}

/// A run of edits to one script.
pub struct Edit {
    pub target: Target,
    pub before: SharedText,
    pub after: SharedText,
}

impl Played {
    /// `unpublished` says that the place has no id now.
    pub fn of(journal: &Journal, place: &Place, unpublished: bool) -> Result<Self> {
        let mut filter = Filter {
            class: Some(Class::Write),
            outcomes: vec![Outcome::Done, Outcome::Failed],
            limit: Some(PAGE),
            ..Filter::default()
        };
        let mut played = Self::default();
        loop {
            let rows = journal.list(&filter)?;
            filter.before_id = rows.last().map(|row| row.id);
            let is_wanted = |row: &&Summary| {
                is_surely_in(row, place) || (!unpublished && may_have_become(row, place))
            };
            for row in rows.iter().filter(is_wanted) {
                let intent = journal.record(row.id)?.map(|record| record.intent);
                let Some((preflight, grants)) =
                    intent.and_then(|intent| Some((intent.preflight?, intent.grants)))
                else {
                    continue;
                };
                let has_gained_id = preflight.unpublished && !unpublished;
                let mut kinds = preflight.destinations.iter().map(|named| named.kind);
                if has_gained_id && (preflight.omitted > 0 || kinds.any(|it| it.is_store())) {
                    played.unasked.extend(row.place.clone());
                    played.unasked.dedup();
                }
                // A `test` that has failed has played the scripts too, but vouches for nothing.
                if row.outcome != Outcome::Done || !is_surely_in(row, place) {
                    continue;
                }
                // What was allowed in advance, nobody has seen.
                let was_unseen = has_gained_id || Cause::NewDestination.is_allowed_by(&grants);
                played.grants.extend(grants);
                if preflight.incomplete.is_none() && !was_unseen {
                    played.position = order::position(journal, row.id)?;
                    played.destinations = preflight.destinations;
                    return Ok(played);
                }
            }
            if rows.len() < PAGE {
                return Ok(played);
            }
        }
    }
}

impl History {
    pub fn of(journal: &Journal, place: &Place, unpublished: bool) -> Result<Self> {
        let played = Played::of(journal, place, unpublished)?;
        let (mut deeds, mut edits) = (Vec::new(), Vec::<Edit>::new());
        let mut runs = HashMap::new();
        for id in writes(journal, place, &played)? {
            let changes = journal.record(id)?.map(|record| record.settlement.changes);
            for change in changes.into_iter().flatten() {
                match change {
                    Change::Create { target, subtree }
                        if subtree.count > 1 || is_script(&target) =>
                    {
                        deeds.push(Deed { target, from: None });
                    }
                    Change::Move { target, from, .. } if !deeds.is_empty() => {
                        let from = Some(from);
                        deeds.push(Deed { target, from });
                    }
                    Change::Set {
                        target,
                        field: Field::Source,
                        before,
                        after,
                    } => {
                        let key = (target.to_string(), target.handle.clone());
                        let at = *runs.entry(key).or_insert(edits.len());
                        let (before, after) = (before.text, after.text);
                        match edits.get_mut(at) {
                            Some(run) => (run.target, run.after) = (target, after),
                            None => edits.push(Edit {
                                target,
                                before,
                                after,
                            }),
                        }
                    }
                    _ => {}
                }
            }
        }
        Ok(Self {
            played,
            deeds,
            edits,
        })
    }

    pub fn is_empty(&self) -> bool {
        self.deeds.is_empty() && self.edits.is_empty()
    }
}

/// The agents' writes since the playtest, in the order in which they were sent.
fn writes(journal: &Journal, place: &Place, played: &Played) -> Result<Vec<i64>> {
    let filter = Filter {
        outcomes: vec![Outcome::Applied, Outcome::Partial],
        ..Filter::default()
    };
    let mut rows = order::after(journal, played.position, &filter)?;
    rows.retain(|row| {
        played
            .unasked
            .iter()
            .chain([place])
            .any(|it| may_be_in(row, it))
    });
    let ids: HashSet<_> = rows.iter().map(|row| row.id).collect();
    let rows = rows.into_iter().rev();
    let counts = |row: &Summary| {
        // An undo of these very records brings back nothing that they do not show already.
        let is_within = !row.undoes.is_empty() && row.undoes.iter().all(|id| ids.contains(id));
        !is_within && ![PERSON, HOLDER].contains(&row.client.as_str())
    };
    Ok(rows.filter(counts).map(|row| row.id).collect())
}

fn is_script(target: &Target) -> bool {
    let own = target.path.last();
    own.is_some_and(|own| scan::is_script(&own.class))
}

/// A playtest of another place must not vouch for this one.
fn is_surely_in(row: &Summary, place: &Place) -> bool {
    row.place.as_ref().is_some_and(|own| {
        own.file == place.file
            && (own.file.is_some()
                || (own.place_id != 0 && own.place_id == place.place_id)
                || (!own.session.is_empty() && own.session == place.session)
                || (own.studio.is_some() && own.studio == place.studio))
    })
}

/// Whether it was made in an unpublished place that may since have been published as this one.
fn may_have_become(row: &Summary, place: &Place) -> bool {
    row.place.as_ref().is_some_and(|own| {
        let was_beside = place
            .studio
            .as_ref()
            .is_some_and(|id| own.beside.contains(id));
        own.place_id == 0 && own.file == place.file && !was_beside
    })
}

/// An unpublished place has no id, so a write to one of its name may be a write to this one.
fn may_be_in(row: &Summary, place: &Place) -> bool {
    let is_namesake =
        |own: &Place| own.place_id == 0 && (&own.name, &own.file) == (&place.name, &place.file);
    is_surely_in(row, place) || row.place.as_ref().is_some_and(is_namesake)
}
