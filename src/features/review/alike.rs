//! Which changes are alike, and the words that they then share. The terminal and the page both go by this.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use super::net::{Difference, Entry};
use super::wording;
use crate::model::{Field, Value};
use crate::scan::{is_a, is_script};
use crate::text::{count, shown};

/// This many siblings with the same change share a line.
pub(super) const FEWEST_ALIKE: usize = 3;

/// Fewer different results of one property are each worth a line.
const MANY_WAYS: usize = 8;

/// Each by itself, but for enough with one key, which stand together where the first of them stood.
pub(super) fn share<K: Eq + Hash, T>(items: impl Iterator<Item = (Option<K>, T)>) -> Vec<Vec<T>> {
    let (mut groups, mut found) = (Vec::<Vec<T>>::new(), HashMap::new());
    for (key, item) in items {
        let at = key.map_or(groups.len(), |key| {
            *found.entry(key).or_insert(groups.len())
        });
        match groups.get_mut(at) {
            Some(group) => group.push(item),
            None => groups.push(vec![item]),
        }
    }
    let lines = groups.into_iter().flat_map(|group| match group.len() {
        FEWEST_ALIKE.. => vec![group],
        _ => group.into_iter().map(|it| vec![it]).collect(),
    });
    lines.collect()
}

fn noun(class: &str) -> &'static str {
    match class {
        _ if is_script(class) => "script",
        _ if is_a(class, "BasePart") => "part",
        "Model" => "model",
        "Folder" => "folder",
        _ => "instance",
    }
}

/// Like "31 parts", or "40 instances" if they are of several kinds.
pub(super) fn tally<'a>(entries: impl Iterator<Item = &'a Entry>) -> Option<String> {
    let nouns = Vec::from_iter(entries.map(|it| noun(&it.class)));
    let first = nouns.first()?;
    let is_one_kind = nouns.iter().all(|it| it == first);
    Some(count(
        nouns.len() as u64,
        if is_one_kind { first } else { "instance" },
    ))
}

/// Like "Coin1, Coin2, Coin3, …".
pub(super) fn names<'a>(entries: impl Iterator<Item = &'a Entry>) -> String {
    first_names(entries.map(|it| &it.name))
}

pub(super) fn first_names<'a>(names: impl Iterator<Item = &'a String>) -> String {
    let mut seen = HashSet::new();
    let mut names = names.filter(|it| seen.insert(*it));
    let mut listed = Vec::from_iter(names.by_ref().take(FEWEST_ALIKE).map(|it| shown(it)));
    listed.extend(names.next().map(|_| "…".to_owned()));
    listed.join(", ")
}

/// Whether what came or went may be counted in a line with others.
pub(super) fn is_plain(entry: &Entry) -> bool {
    let is_others = entry.outside || entry.values.iter().any(|it| it.outside);
    !is_script(&entry.class) && entry.uncopied.is_none() && !is_others
}

/// One thing that has happened to an instance.
pub(super) struct Clause<'a> {
    /// What it has in common with like changes.
    pub key: String,
    pub words: String,
    /// For like changes that differ in their words.
    in_general: String,
    /// The value that it is about, if its words are only that value's two sides.
    pub value: Option<&'a Difference>,
    pub sort: Option<Sort>,
    /// Whether it says that the instance has another parent.
    pub is_move: bool,
}

/// What a change has in common with others that end differently.
pub(super) struct Sort {
    pub words: String,
    /// With this many different results, they share a line all the same.
    pub fewest_ways: usize,
}

impl Sort {
    fn of(field: &Field, before: &Value, after: &Value) -> Option<Self> {
        let (words, fewest_ways) = match (wording::turn(field, before, after), field) {
            // The parts of a model that is turned each go another way.
            (Some(turn), _) => (turn, 1),
            (_, Field::Property(name)) if name == "CFrame" => {
                ("moved in various ways".to_owned(), MANY_WAYS)
            }
            (_, Field::Property(_) | Field::Attribute(_)) => (
                format!("{}: various values", wording::label(field)),
                MANY_WAYS,
            ),
            _ => return None,
        };
        Some(Self { words, fewest_ways })
    }
}

impl Clause<'_> {
    fn fixed(words: String) -> Self {
        Self {
            key: words.clone(),
            in_general: words.clone(),
            words,
            value: None,
            sort: None,
            is_move: false,
        }
    }

    /// Its words, on a line that it shares with those like it.
    pub fn among<'a>(&'a self, mut group: impl Iterator<Item = &'a Clause<'a>>) -> &'a str {
        match group.all(|it| it.words == self.words) {
            true => &self.words,
            false => &self.in_general,
        }
    }
}

/// `outside_of` is what the records are, such as "this task".
pub(super) fn outside(what: &str, outside_of: &str) -> String {
    format!("someone changed {what} outside {outside_of}")
}

pub(super) fn others_work(entry: &Entry, outside_of: &str) -> Option<String> {
    let fields = entry.values.iter().filter(|it| it.outside);
    let mut fields = Vec::from_iter(fields.map(|it| wording::label(&it.field)));
    fields.dedup();
    match entry.outside {
        true if entry.foreign => Some(format!("someone put this there outside {outside_of}")),
        true => Some(outside("this", outside_of)),
        false => (!fields.is_empty()).then(|| outside(&fields.join(", "), outside_of)),
    }
}

/// Of an instance that was there before and after.
pub(super) fn clauses<'a>(entry: &'a Entry, outside_of: &str) -> Vec<Clause<'a>> {
    let moved = entry.former_parent.as_ref().map(|it| Clause {
        is_move: true,
        ..Clause::fixed(format!("moved here from {}", shown(it)))
    });
    let facts = [
        (entry.former_name.as_ref()).map(|it| Clause::fixed(format!("renamed from {}", shown(it)))),
        moved,
        (entry.reordered).then(|| Clause::fixed("moved among its siblings".to_owned())),
        (entry.replaced).then(|| Clause::fixed("removed and made again".to_owned())),
    ];
    let mut clauses = Vec::from_iter(facts.into_iter().flatten());
    for own in &entry.values {
        let (field, Some(before), Some(after)) = (&own.field, &own.before, &own.after) else {
            continue;
        };
        if own.outside && before == after {
            continue;
        }
        let sort = Sort::of(field, before, after);
        clauses.push(match wording::deed(field, before, after) {
            Some(words) => Clause {
                sort,
                ..Clause::fixed(words)
            },
            None => {
                let (label, result) = (wording::label(field), wording::value(field, after));
                Clause {
                    key: format!("{label}: {result}"),
                    words: wording::change(field, before, after),
                    in_general: format!("{label}: various → {result}"),
                    value: Some(own),
                    sort,
                    is_move: false,
                }
            }
        });
    }
    clauses.dedup_by(|one, other| one.key == other.key);
    clauses.extend(others_work(entry, outside_of).map(Clause::fixed));
    clauses
}
