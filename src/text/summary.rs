//! A record in one line, which names the things that it is about.

use std::collections::{BTreeMap, HashSet};

use super::changes::line_counts;
use super::names::{name, own_name};
use super::{count, escape, mask, shorten};
use crate::model::{Change, Field, Intent, Outcome, Segment, Settlement, Target};

const LONGEST_LINE: usize = 160;
const LONGEST_LABEL: usize = 80;

/// In one list.
const MOST_NAMES: usize = 3;

pub(super) fn one_line(text: &str) -> String {
    escape(&shorten(&mask(text), LONGEST_LINE)).into_owned()
}

/// What a record changed; if nothing, why not, or else what it was about.
pub fn headline(intent: &Intent, settlement: &Settlement) -> String {
    if !settlement.changes.is_empty() {
        // What was observed comes before what the agent calls it.
        let label = undo_label(intent).map(|label| format!(", labelled {label:?}"));
        return summary(&settlement.changes) + &escape(&label.unwrap_or_default());
    }
    if let (Some(call), Outcome::Approved | Outcome::Done) = (intent.resumes, settlement.outcome) {
        let what = intent.reason.as_deref().unwrap_or_default();
        return one_line(&format!("approved for record {call}: {what}"));
    }
    let asked = intent.decision == crate::model::Decision::Ask;
    let ran = matches!(
        settlement.outcome,
        Outcome::Pending | Outcome::Done | Outcome::Unchanged
    );
    // Once an approved call runs, why it had to wait is no longer news.
    let reason = intent.reason.as_ref().filter(|_| !(asked && ran));
    match settlement.error.as_ref().or(reason) {
        Some(text) => one_line(text.trim_start().lines().next().unwrap_or_default()),
        None => subject(&intent.arguments),
    }
}

/// What the agent has called its write. Masked and short, and not escaped.
pub fn undo_label(intent: &Intent) -> Option<String> {
    let label = mask(intent.arguments.get("undo_label")?.as_str()?.trim());
    (!label.is_empty()).then(|| shorten(&label, LONGEST_LABEL).into_owned())
}

/// The short text arguments, which are mostly paths and actions.
fn subject(arguments: &serde_json::Value) -> String {
    let arguments = arguments.as_object().into_iter().flatten();
    let words = arguments.filter_map(|(name, value)| {
        let text = value
            .as_str()
            .filter(|text| text.len() <= 100 && !text.contains('\n'))?;
        let routes = matches!(
            name.as_str(),
            "instance_id" | "studio" | "studio_id" | "operation_id"
        );
        let text = (!routes).then(|| super::mask::mask_named(name, text))?;
        // A number alone says nothing.
        Some(match text.parse::<u64>() {
            Ok(_) => format!("{name} {text}"),
            Err(_) => text.into_owned(),
        })
    });
    one_line(&words.take(3).collect::<Vec<_>>().join(" "))
}

/// Like "Added Shop (6 instances) and the script ShopHandler". Escaped, masked and short.
pub fn summary(changes: &[Change]) -> String {
    let mut line = sentence(changes, Verb::past).unwrap_or_else(|| "no change".to_owned());
    if let Some(first) = line.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    line
}

/// As [`summary`], to follow "would": "add Shop (6 instances) and the script ShopHandler".
pub fn forecast(changes: &[Change]) -> String {
    sentence(changes, Verb::infinitive).unwrap_or_else(|| "change nothing".to_owned())
}

/// In the order in which they are told.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Verb {
    Add,
    Remove,
    Rename,
    Move,
    Reorder,
    Edit,
    Set,
}

impl Verb {
    fn of(change: &Change) -> Self {
        match (change.entry_texts(), change) {
            (Some(("", _)), _) | (_, Change::Create { .. }) => Self::Add,
            (Some((_, "")), _) | (_, Change::Remove { .. }) => Self::Remove,
            (Some(_), _) => Self::Edit,
            (_, Change::Move { from, to, .. }) if from == to => Self::Reorder,
            (_, Change::Move { .. }) => Self::Move,
            (_, Change::Set { field, .. }) => match field {
                Field::Source | Field::Voxels(_) => Self::Edit,
                Field::Property(name) if name == "Name" => Self::Rename,
                _ => Self::Set,
            },
        }
    }

    fn forms(self) -> (&'static str, &'static str) {
        match self {
            Self::Add => ("add", "added"),
            Self::Remove => ("remove", "removed"),
            Self::Rename => ("rename", "renamed"),
            Self::Move => ("move", "moved"),
            Self::Reorder => ("reorder", "reordered"),
            Self::Edit => ("edit", "edited"),
            Self::Set => ("set", "set"),
        }
    }

    fn infinitive(self) -> &'static str {
        self.forms().0
    }

    fn past(self) -> &'static str {
        self.forms().1
    }
}

fn sentence(changes: &[Change], word: fn(Verb) -> &'static str) -> Option<String> {
    let mut by_verb = BTreeMap::<_, Vec<_>>::new();
    for change in changes {
        by_verb.entry(Verb::of(change)).or_default().push(change);
    }
    // One instance goes by its path. Several go by their names, and where they all are.
    let verbs = Vec::from_iter(by_verb.keys().copied());
    let by_path = !matches!(verbs.as_slice(), [Verb::Rename | Verb::Move] | [_, _, ..])
        && instances(&Vec::from_iter(changes)).len() == 1;
    let home = common_ancestor(changes).filter(|_| !by_path && verbs != [Verb::Move]);
    let home = home.map(|it| format!(" in {it}")).unwrap_or_default();
    let line = |is_terse| {
        let naming = Naming { by_path, is_terse };
        let clauses = (by_verb.iter())
            .map(|(&verb, changes)| format!("{} {}", word(verb), naming.object(verb, changes)));
        Vec::from_iter(clauses).join("; ") + &home
    };
    let full = Some(line(false)).filter(|it| by_path || it.chars().count() <= LONGEST_LINE);
    (!changes.is_empty()).then(|| one_line(&full.unwrap_or_else(|| line(true))))
}

/// The first change of each instance. Removed siblings can share a path, and are all there.
fn instances<'a>(changes: &[&'a Change]) -> Vec<&'a Change> {
    let mut seen = HashSet::new();
    let firsts = changes.iter().copied().filter(|change| {
        let Target { path, handle } = change.target();
        let path = handle.is_none().then(|| {
            let steps = path.iter().map(|it| (&it.name, it.index));
            Vec::from_iter(steps)
        });
        seen.insert((handle, path)) || matches!(change, Change::Remove { .. })
    });
    firsts.collect()
}

struct Naming {
    by_path: bool,
    /// Each verb gets one name, so that the last is not cut off.
    is_terse: bool,
}

impl Naming {
    /// What follows the verb.
    fn object(&self, verb: Verb, changes: &[&Change]) -> String {
        let all = instances(changes);
        let (scripts, others): (Vec<_>, _) = all.iter().partition(|it| noun(it) == "script");
        let things = match verb {
            Verb::Add | Verb::Remove if !self.is_terse => [others, scripts],
            _ => [all.clone(), Vec::new()],
        };
        let things = and(things.iter().flat_map(|it| self.things(verb, it)).collect());
        match (verb, changes) {
            (Verb::Edit, [only]) => match edited_texts(only) {
                Some((before, after)) => {
                    let (added, removed) = line_counts(before, after);
                    format!("{things} +{added} −{removed}")
                }
                None => things,
            },
            (Verb::Rename, [Change::Set { before, after, .. }]) => {
                format!("{} to {}", name(&before.text), name(&after.text))
            }
            (Verb::Move, [Change::Move { from, to, .. }, ..]) => {
                let ways = changes.iter().filter_map(|change| match change {
                    Change::Move { from, to, .. } => Some((from, to)),
                    _ => None,
                });
                let (froms, tos): (Vec<_>, Vec<_>) = ways.unzip();
                let shared = |word, own: &Target, all: Vec<&Target>| {
                    let is_shared = !self.is_terse && all.iter().all(|it| *it == own);
                    String::from_iter(is_shared.then(|| format!(" {word} {own}")))
                };
                things + &shared("from", from, froms) + &shared("to", to, tos)
            }
            (Verb::Set, _) => format!("{} of {things}", self.fields(changes)),
            _ => things,
        }
    }

    /// A few by name, or their number with the first names, or the largest and how many more.
    fn things(&self, verb: Verb, things: &[&Change]) -> Vec<String> {
        let one = |thing: &&Change| {
            let is_new = matches!(verb, Verb::Add | Verb::Remove) && noun(thing) == "script";
            let article = if is_new { "the script " } else { "" };
            let own = match self.by_path {
                true => thing.target().to_string(),
                false => name(own_name(thing.target())),
            };
            match size(thing) {
                1 => format!("{article}{own}"),
                all => format!("{article}{own} ({all} instances)"),
            }
        };
        if self.is_terse {
            let largest = things.iter().rev().max_by_key(|it| size(it)).map(one);
            let rest = things.get(1).map(|_| format!("{} more", things.len() - 1));
            return largest.into_iter().chain(rest).collect();
        }
        let names = distinct(
            things.iter().map(|it| own_name(it.target())),
            MOST_NAMES + 1,
        );
        if things.len() <= MOST_NAMES && names.len() == things.len() {
            return things.iter().map(one).collect();
        }
        let nouns = distinct(things.iter().map(|it| noun(it)), 2);
        let noun = match nouns.as_slice() {
            [only] => only,
            _ => "instance",
        };
        let mut facts = Vec::from_iter(names.iter().take(MOST_NAMES).map(|it| name(it)));
        facts.extend(names.get(MOST_NAMES).map(|_| "…".to_owned()));
        let all = (things.iter()).fold(0, |all, it| size(it).saturating_add(all));
        facts.extend((all > things.len() as u64).then(|| format!("{all} instances in all")));
        let number = count(things.len() as u64, noun);
        vec![format!("{number} ({})", facts.join(", "))]
    }

    fn fields(&self, changes: &[&Change]) -> String {
        let fields = changes.iter().filter_map(|change| match change {
            Change::Set { field, .. } => match field {
                Field::Property(own) => Some(("", own.trim_end_matches("()"))),
                Field::Attribute(own) => Some(("attribute ", own.as_str())),
                Field::Tag(own) => Some(("tag ", own.as_str())),
                Field::Source | Field::Voxels(_) => None,
            },
            _ => None,
        });
        let fields = distinct(fields, usize::MAX);
        if self.is_terse && fields.len() > 1 {
            return count(fields.len() as u64, "value");
        }
        let named = fields.iter().take(MOST_NAMES);
        let mut named = Vec::from_iter(named.map(|(kind, own)| format!("{kind}{}", name(own))));
        let more = fields.len() - named.len();
        named.extend((more > 0).then(|| count(more as u64, "more value")));
        and(named)
    }
}

/// The first `most` that differ.
fn distinct<T: Copy + Eq + std::hash::Hash>(all: impl Iterator<Item = T>, most: usize) -> Vec<T> {
    let mut seen = HashSet::new();
    all.filter(|it| seen.insert(*it)).take(most).collect()
}

/// What follows "undone by": the undo, and any that have taken back a part of it since.
pub fn undo(id: i64, partly_undone_by: &[i64]) -> String {
    let parts = and(partly_undone_by.iter().map(i64::to_string).collect());
    match parts.is_empty() {
        true => id.to_string(),
        false => format!("{id}, which was partly undone by {parts}"),
    }
}

/// Like "a, b and c".
pub fn and(mut words: Vec<String>) -> String {
    let last = words.pop().unwrap_or_default();
    match words.is_empty() {
        true => last,
        false => format!("{} and {last}", words.join(", ")),
    }
}

fn edited_texts(change: &Change) -> Option<(&str, &str)> {
    match change {
        Change::Set {
            field: Field::Source,
            before,
            after,
            ..
        } => Some((&before.text, &after.text)),
        _ => change.entry_texts(),
    }
}

fn size(change: &Change) -> u64 {
    match change {
        Change::Create { subtree, .. } | Change::Remove { subtree, .. } => subtree.count.max(1),
        _ => 1,
    }
}

fn noun(change: &Change) -> &'static str {
    match change.target().path.last().map_or("", |own| &own.class) {
        _ if change.entry_texts().is_some() => "entry",
        "Model" => "model",
        "Folder" => "folder",
        class if class.ends_with("Part") => "part",
        class if class.ends_with("Script") => "script",
        _ => "instance",
    }
}

/// The deepest instance that all of them are inside.
fn common_ancestor(changes: &[Change]) -> Option<Target> {
    fn parent(change: &Change) -> &[Segment] {
        let path = change.target().path.split_last();
        path.map_or(&[], |(_, parent)| parent)
    }
    let mut path = parent(changes.first()?).to_vec();
    for change in changes {
        let pairs = path.iter().zip(parent(change));
        let shared = pairs
            .take_while(|(a, b)| (&a.name, a.index) == (&b.name, b.index))
            .count();
        path.truncate(shared);
    }
    (!path.is_empty()).then_some(Target { path, handle: None })
}
