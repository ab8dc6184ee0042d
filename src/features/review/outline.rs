//! A diff as the rows that `dashboard/tree.js` draws, in the shapes of `dashboard/outline.d.ts`.
//! All of it is masked.

use std::borrow::Cow;
use std::collections::HashMap;

use serde::Serialize;

use super::alike::{self, Clause, share, tally};
use super::branches::{self, Branch, ROOT};
use super::diff::Diff;
use super::net::{Difference, Entry, Status};
use super::page::Remark;
use super::wording;
use crate::model::{Field, Value};
use crate::text::{self, count, shown};

#[derive(Debug, Serialize)]
pub struct Outline<'a> {
    place: Option<String>,
    /// Like "3 tasks, 11 writes".
    extent: String,
    records: &'a [i64],
    remarks: Vec<Remark>,
    /// Those that follow a row with a greater `depth` are inside it.
    rows: Vec<Row<'a>>,
    /// Thousands of parts have the same few values, so rows name them by their index here.
    values: Vec<Pair>,
}

#[derive(Debug, Default, Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Instance,
    /// An instance that has not changed itself.
    #[default]
    Holder,
    /// Siblings with the same change.
    Group,
}

#[derive(Debug, Default, Serialize)]
struct Row<'a> {
    kind: Kind,
    depth: usize,
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<Status>,
    #[serde(skip_serializing_if = "Option::is_none")]
    path: Option<Cow<'a, str>>,
    /// Its class, or the names in a group.
    #[serde(skip_serializing_if = "String::is_empty")]
    about: String,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    foreign: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    undone: Option<&'static str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
    /// The values that no note speaks of.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    headline: Vec<usize>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    values: Vec<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<Source<'a>>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize)]
struct Pair {
    name: String,
    before: Option<Shown>,
    after: Option<Shown>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize)]
struct Shown {
    text: String,
    colours: Vec<[u8; 3]>,
}

/// Whole, since a line's colours depend on what came before it.
#[derive(Debug, Serialize)]
struct Source<'a> {
    before: Option<Cow<'a, str>>,
    after: Option<Cow<'a, str>>,
    /// Unified. There is none for a script that came or went.
    diff: Option<String>,
}

pub fn outline(diff: &Diff) -> Outline<'_> {
    let mut page = Page::of(diff);
    let mut rows = Vec::new();
    let mut open = Vec::from_iter(page.lines(ROOT).into_iter().rev().map(|it| (it, 0)));
    while let Some((line, depth)) = open.pop() {
        let (row, inside) = match line.as_slice() {
            &[own] => page.branch(own),
            group => (
                page.group(group),
                group.iter().map(|&it| vec![it]).collect(),
            ),
        };
        rows.push(Row { depth, ..row });
        open.extend(inside.into_iter().rev().map(|line| (line, depth + 1)));
    }
    let mut values = Vec::from_iter(page.values);
    values.sort_unstable_by_key(|&(_, at)| at);
    Outline {
        place: diff.place.as_ref().map(|it| shown(&it.name)),
        extent: diff.extent(),
        records: &diff.records,
        remarks: diff.remarks(),
        rows,
        values: values.into_iter().map(|(pair, _)| pair).collect(),
    }
}

struct Page<'a> {
    branches: Vec<Branch<'a>>,
    /// For each branch that was there before and after.
    clauses: Vec<Vec<Clause<'a>>>,
    /// For each branch, whether a group may hide it with all that it holds.
    is_plain: Vec<bool>,
    values: HashMap<Pair, usize>,
    outside_of: &'static str,
}

impl<'a> Page<'a> {
    fn of(diff: &'a Diff) -> Self {
        let outside_of = diff.outside_of();
        let branches = branches::grow(&diff.entries);
        let mut is_plain = vec![false; branches.len()];
        for (at, branch) in branches.iter().enumerate().rev() {
            let goes_with = |entry: &Entry, child: usize| {
                let own = branches.get(child).and_then(|it| it.entry);
                own.is_some_and(|it| it.status == entry.status && it.status != Status::Changed)
                    && is_plain.get(child) == Some(&true)
            };
            let verdict = branch.entry.is_some_and(|entry| {
                let is_own_plain = match entry.status {
                    Status::Changed => entry.source().is_none(),
                    _ => alike::is_plain(entry),
                };
                is_own_plain && branch.children.iter().all(|&it| goes_with(entry, it))
            });
            if let Some(own) = is_plain.get_mut(at) {
                *own = verdict;
            }
        }
        let clauses = branches.iter().map(|branch| {
            let changed = branch.entry.filter(|it| it.status == Status::Changed);
            changed.map_or_else(Vec::new, |it| alike::clauses(it, outside_of))
        });
        Self {
            clauses: clauses.collect(),
            branches,
            is_plain,
            values: HashMap::new(),
            outside_of,
        }
    }

    fn entry(&self, own: usize) -> Option<&'a Entry> {
        self.branches.get(own)?.entry
    }

    fn children(&self, own: usize) -> &[usize] {
        self.branches.get(own).map_or(&[], |it| &it.children)
    }

    fn clauses(&self, own: usize) -> &[Clause<'a>] {
        self.clauses.get(own).map_or(&[], Vec::as_slice)
    }

    /// The children of a branch, a line at a time, and what may be skimmed last. A row has one
    /// checkbox, so an instance is in a group only if all of its changes are the group's.
    fn lines(&self, parent: usize) -> Vec<Vec<usize>> {
        let is_plain = |own: usize| self.is_plain.get(own) == Some(&true);
        let mut children = self.children(parent).to_vec();
        children.sort_by_key(|&own| (is_plain(own), self.entry(own).map(|it| it.status)));
        let lines = share(children.iter().map(|&own| {
            let key = self.entry(own).filter(|_| is_plain(own)).map(|entry| {
                let class = (entry.status != Status::Changed).then_some(&entry.class);
                let keys = Vec::from_iter(self.clauses(own).iter().map(likeness));
                (entry.status, entry.undone, class, keys)
            });
            (key, own)
        }));
        let is_whole = (self.entry(parent)).is_some_and(|it| it.status != Status::Changed);
        match is_whole && lines.len() == 1 {
            // Its own row has counted them.
            true => children.into_iter().map(|own| vec![own]).collect(),
            false => lines,
        }
    }

    fn value(&mut self, pair: Pair) -> usize {
        let next = self.values.len();
        *self.values.entry(pair).or_insert(next)
    }

    /// Its row, and the lines inside it.
    fn branch(&mut self, mut own: usize) -> (Row<'a>, Vec<Vec<usize>>) {
        if let Some(entry) = self.entry(own) {
            return (self.instance(own, entry), self.lines(own));
        }
        let step = |own: usize| self.branches.get(own).map_or("", |it| it.step);
        let mut name = step(own).trim_start_matches('.').to_owned();
        while let &[only] = self.children(own)
            && self.entry(only).is_none()
        {
            own = only;
            name += step(own);
        }
        let row = Row {
            name: shown(&name),
            path: self
                .branches
                .get(own)
                .and_then(|it| it.path)
                .map(text::mask),
            ..Row::default()
        };
        (row, self.lines(own))
    }

    fn instance(&mut self, own: usize, entry: &'a Entry) -> Row<'a> {
        let mut warnings = Vec::from_iter(alike::others_work(entry, self.outside_of));
        let (valued, worded): (Vec<_>, Vec<_>) =
            self.clauses(own).iter().partition(|it| it.value.is_some());
        let headline = Vec::from_iter(valued.iter().filter_map(|it| it.value.map(pair)));
        let mut notes = Vec::from_iter(worded.iter().map(|it| it.words.clone()));
        notes.retain(|note| !warnings.contains(note));
        if entry.status != Status::Changed {
            let source = entry.source().and_then(Difference::value);
            notes.extend(source.map(|it| count(it.text.lines().count() as u64, "line")));
            let inside = self.children(own).iter().filter_map(|&it| self.entry(it));
            notes.extend(tally(inside.filter(|it| it.status == entry.status)));
            warnings.extend(match entry.uncopied {
                Some(all) => Some(wording::uncopied(all)),
                None => (!entry.complete).then(|| wording::INCOMPLETE.to_owned()),
            });
        }
        let values = entry.values.iter().filter(|it| it.field != Field::Source);
        let number = self.branches.get(own).and_then(|it| {
            let (_, number) = it.step.rsplit_once('#')?;
            Some(format!("#{}", number.parse::<u32>().ok()?))
        });
        Row {
            kind: Kind::Instance,
            depth: 0,
            name: shown(&entry.name) + &number.unwrap_or_default(),
            status: Some(entry.status),
            path: Some(text::mask(&entry.path)),
            about: shown(&entry.class),
            foreign: entry.foreign,
            undone: entry.undone,
            notes,
            warnings,
            headline: headline.into_iter().map(|it| self.value(it)).collect(),
            values: values.map(|it| self.value(pair(it))).collect(),
            source: entry.source().map(source),
        }
    }

    fn group(&mut self, group: &[usize]) -> Row<'a> {
        let entries = Vec::from_iter(group.iter().filter_map(|&it| self.entry(it)));
        let mut row = Row {
            kind: Kind::Group,
            name: tally(entries.iter().copied()).unwrap_or_default(),
            status: entries.first().map(|it| it.status),
            undone: entries.first().and_then(|it| it.undone),
            about: alike::names(entries.iter().copied()),
            ..Row::default()
        };
        let warning = (entries.first()).and_then(|it| alike::others_work(it, self.outside_of));
        let mut headline = Vec::new();
        let clauses = group.first().map_or(&[][..], |&it| self.clauses(it));
        for (at, clause) in clauses.iter().enumerate() {
            let like = || group.iter().filter_map(|&it| self.clauses(it).get(at));
            if like().any(|it| it.key != clause.key) {
                row.notes.push(likeness(clause).to_owned());
                continue;
            }
            let Some(mut common) = clause.value.map(pair) else {
                match warning.as_ref() == Some(&clause.words) {
                    true => row.warnings.push(clause.words.clone()),
                    false => row.notes.push(clause.words.clone()),
                }
                continue;
            };
            if clause.among(like()) != clause.words {
                common.before = Some(Shown {
                    text: "various".to_owned(),
                    colours: Vec::new(),
                });
            }
            headline.push(common);
        }
        row.headline = headline.into_iter().map(|it| self.value(it)).collect();
        row
    }
}

/// What the rows of a group have in common. The parts of a model that is turned each go another way.
fn likeness<'a>(clause: &'a Clause) -> &'a str {
    let sort = clause.sort.as_ref().filter(|it| it.fewest_ways == 1);
    sort.map_or(&clause.key, |it| &it.words)
}

fn pair(own: &Difference) -> Pair {
    let side = |value: &Option<Value>| {
        value.as_ref().map(|value| Shown {
            text: wording::value(&own.field, value),
            colours: wording::colours(value),
        })
    };
    Pair {
        name: wording::label(&own.field),
        before: side(&own.before),
        after: side(&own.after),
    }
}

fn source(own: &Difference) -> Source<'_> {
    let (before, after) = (own.before.as_ref(), own.after.as_ref());
    Source {
        before: before.map(|it| text::mask(&it.text)),
        after: after.map(|it| text::mask(&it.text)),
        diff: (before.zip(after)).map(|(was, is)| script_diff(&was.text, &is.text)),
    }
}

/// A unified diff for a page, which no one applies as a patch. So a last line has not changed just
/// because another now follows it, and a final line break shows only if it is all that differs.
pub fn script_diff(before: &str, after: &str) -> String {
    let is_crlf = before.contains("\r\n") || after.contains("\r\n");
    let [was, is] = [before, after].map(|own| match own.is_empty() || own.ends_with('\n') {
        true => own.to_owned(),
        false => own.to_owned() + if is_crlf { "\r\n" } else { "\n" },
    });
    match was == is {
        true => text::diff(before, after, false),
        false => text::diff(&was, &is, false),
    }
}
