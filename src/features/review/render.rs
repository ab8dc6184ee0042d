//! Entries as text for a terminal: what matters first, and like changes on one line.

use std::collections::{BTreeMap, HashMap, HashSet};

use anstyle::Style;

use super::net::{Difference, Entry, Status};
use super::wording;
use crate::model::Field;
use crate::scan::{is_a, is_script};
use crate::text::{self, count, shown};

/// This many siblings with the same change share a line.
const FEWEST_ALIKE: usize = 3;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    /// A line for each change, and no line of a script.
    Stat,
    /// Also the edited lines, and the scripts inside what came or went.
    Normal,
    /// Every instance by itself, with its values and its source.
    Open,
}

#[derive(Debug, Clone, Copy)]
pub struct Look {
    pub detail: Detail,
    pub colour: bool,
    /// What the records are, for a change that is in none of them.
    pub outside_of: &'static str,
}

pub fn render(entries: &[Entry], look: Look) -> String {
    let mut page = Page {
        out: String::new(),
        look,
    };
    let (whole, changed) =
        entries.split_at(entries.partition_point(|it| it.status != Status::Changed));
    let subtrees = Vec::from_iter(whole.chunk_by(|_, next| next.depth > 0));
    let home = |subtree: &[Entry]| subtree.first().map(|it| (it.status, it.parent.clone()));
    for siblings in subtrees.chunk_by(|one, next| home(one) == home(next)) {
        page.subtrees(siblings);
    }
    let mut scripts = Vec::new();
    for siblings in changed.chunk_by(|one, next| one.parent == next.parent) {
        let (own, others): (Vec<_>, _) = siblings.iter().partition(|it| it.source().is_some());
        scripts.extend(own);
        page.changes(&others);
    }
    for script in scripts {
        page.changes(&[script]);
    }
    page.out
}

struct Page {
    out: String,
    look: Look,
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
fn tally<'a>(entries: impl Iterator<Item = &'a Entry>) -> Option<String> {
    let nouns = Vec::from_iter(entries.map(|it| noun(&it.class)));
    let first = nouns.first()?;
    let is_one_kind = nouns.iter().all(|it| it == first);
    Some(count(
        nouns.len() as u64,
        if is_one_kind { first } else { "instance" },
    ))
}

/// For each of a subtree, whether it is a script or holds one.
fn script_holders(subtree: &[Entry]) -> Vec<bool> {
    let mut wanted = 0;
    let backwards = subtree.iter().rev().map(|entry| {
        let holds = is_script(&entry.class) || entry.depth < wanted;
        wanted = if holds { entry.depth } else { wanted };
        holds
    });
    let mut holders = Vec::from_iter(backwards);
    holders.reverse();
    holders
}

/// One thing that has happened to an instance.
struct Clause {
    /// What it has in common with like changes.
    key: String,
    words: String,
    /// For like changes that differ in their words.
    in_general: String,
}

impl Clause {
    fn fixed(words: String) -> Self {
        Self {
            key: words.clone(),
            in_general: words.clone(),
            words,
        }
    }
}

impl Page {
    fn line(&mut self, status: Status, depth: usize, words: &str) {
        let (sign, style) = match status {
            Status::Added => ("+ ", text::ADDED),
            Status::Removed => ("- ", text::REMOVED),
            Status::Changed => ("~ ", Style::new()),
            Status::Present => ("", Style::new()),
        };
        let line = format!("{sign}{}{words}", "    ".repeat(depth));
        self.out += &text::paint(line.trim_end(), style, self.look.colour);
        self.out.push('\n');
    }

    /// What came or went under one parent.
    fn subtrees(&mut self, siblings: &[&[Entry]]) {
        let mut alike = BTreeMap::<_, Vec<_>>::new();
        for &subtree in siblings {
            let is_plain = |it: &Entry| {
                !is_script(&it.class) && it.uncopied.is_none() && self.others_work(it).is_none()
            };
            let shares = self.look.detail != Detail::Open && subtree.iter().all(is_plain);
            match subtree.first().filter(|_| shares) {
                Some(root) => alike.entry(&root.class).or_default().push(subtree),
                None => self.subtree(subtree),
            }
        }
        for group in alike.into_values() {
            let roots = || group.iter().filter_map(|subtree| subtree.first());
            let Some(first) = roots().next().filter(|_| group.len() >= FEWEST_ALIKE) else {
                group.into_iter().for_each(|subtree| self.subtree(subtree));
                continue;
            };
            let mut seen = HashSet::new();
            let mut names = roots().map(|it| &it.name).filter(|it| seen.insert(*it));
            let listed = Vec::from_iter(names.by_ref().take(FEWEST_ALIKE).map(|it| shown(it)));
            let inside = tally(group.iter().flat_map(|subtree| subtree.iter().skip(1)));
            let words = format!(
                "{}: {} ({}{}){}",
                shown(&first.parent),
                tally(roots()).unwrap_or_default(),
                listed.join(", "),
                names.next().map_or("", |_| ", …"),
                inside.map(|it| format!(" with {it}")).unwrap_or_default(),
            );
            self.line(first.status, 0, &words);
        }
    }

    fn subtree(&mut self, subtree: &[Entry]) {
        let detail = self.look.detail;
        let listed = subtree.iter().zip(script_holders(subtree));
        let listed = Vec::from_iter(listed.map(|(entry, holds_script)| {
            let is_notable = holds_script && detail == Detail::Normal;
            (
                entry,
                entry.depth == 0 || detail == Detail::Open || is_notable,
            )
        }));
        // Each that is not listed counts towards the nearest ancestor that is.
        let (mut lines, mut above) = (Vec::<(_, Vec<_>)>::new(), Vec::new());
        for (entry, is_listed) in listed {
            above.truncate(entry.depth);
            if is_listed {
                above.push(lines.len());
                lines.push((entry, Vec::new()));
            } else if let Some((_, hidden)) = above.last().and_then(|&at| lines.get_mut(at)) {
                hidden.push(entry);
            }
        }
        let depths = Vec::from_iter(lines.iter().map(|(entry, _)| entry.depth));
        for (at, (entry, hidden)) in lines.into_iter().enumerate() {
            let is_opened = depths.get(at + 1).is_some_and(|next| *next > entry.depth);
            let source = entry.source().and_then(Difference::value);
            let source = source.map(|it| it.text.as_str());
            let facts = [
                Some(shown(&entry.class)),
                source.map(|text| count(text.lines().count() as u64, "line")),
                match entry.uncopied {
                    Some(1) => Some("no copy in the journal".to_owned()),
                    Some(all) => Some(format!("{all} instances, no whole copy in the journal")),
                    None if !entry.complete
                        && entry.status != Status::Present
                        && detail == Detail::Open =>
                    {
                        Some("not all values are known".to_owned())
                    }
                    None if is_opened => {
                        tally(hidden.iter().copied()).map(|it| format!("{it} not listed"))
                    }
                    None => tally(hidden.iter().copied()),
                },
            ];
            let facts = Vec::from_iter(facts.into_iter().flatten()).join(", ");
            let name = if entry.depth == 0 {
                &entry.path
            } else {
                &entry.name
            };
            let mut marked = hidden.iter().filter_map(|it| self.others_work(it));
            let inside = marked.next().map(|_| self.outside("something in it"));
            let note = self.others_work(entry).or(inside);
            let note = note.map(|it| format!("; {it}")).unwrap_or_default();
            let words = format!("{} ({facts}){note}", shown(name));
            self.line(entry.status, entry.depth, &words);
            if detail == Detail::Open {
                self.contents(entry, source.unwrap_or_default());
            }
        }
    }

    fn contents(&mut self, entry: &Entry, source: &str) {
        for own in entry.values.iter().filter(|it| it.field != Field::Source) {
            let value = own.value().map(|it| wording::value(&own.field, it));
            let words = format!(
                "  {} = {}",
                wording::label(&own.field),
                value.unwrap_or_default()
            );
            self.line(entry.status, entry.depth, &words);
        }
        // The bar keeps a line of the text from passing for a part of the diff.
        for line in text::mask(source).lines() {
            let words = format!("  | {}", text::escape_lines(line));
            self.line(entry.status, entry.depth, &words);
        }
    }

    fn outside(&self, what: &str) -> String {
        format!("someone changed {what} outside {}", self.look.outside_of)
    }

    fn others_work(&self, entry: &Entry) -> Option<String> {
        let fields = entry.values.iter().filter(|it| it.outside);
        let mut fields = Vec::from_iter(fields.map(|it| wording::label(&it.field)));
        fields.dedup();
        match entry.outside {
            true if entry.foreign => Some(format!(
                "someone put this there outside {}",
                self.look.outside_of
            )),
            true => Some(self.outside("this")),
            false => (!fields.is_empty()).then(|| self.outside(&fields.join(", "))),
        }
    }

    fn clauses(&self, entry: &Entry) -> Vec<Clause> {
        let facts = [
            (entry.former_name.as_ref()).map(|it| format!("renamed from {}", shown(it))),
            (entry.former_parent.as_ref()).map(|it| format!("moved here from {}", shown(it))),
            (entry.reordered).then(|| "moved among its siblings".to_owned()),
            (entry.replaced).then(|| "removed and made anew".to_owned()),
        ];
        let mut clauses = Vec::from_iter(facts.into_iter().flatten().map(Clause::fixed));
        for own in &entry.values {
            let (field, Some(before), Some(after)) = (&own.field, &own.before, &own.after) else {
                continue;
            };
            if own.outside && before == after {
                continue;
            }
            clauses.push(match wording::deed(field, before, after) {
                Some(words) => Clause::fixed(words),
                None => {
                    let (label, result) = (wording::label(field), wording::value(field, after));
                    Clause {
                        key: format!("{label}: {result}"),
                        words: wording::change(field, before, after),
                        in_general: format!("{label}: various → {result}"),
                    }
                }
            });
        }
        clauses.dedup_by(|one, other| one.key == other.key);
        clauses.extend(self.others_work(entry).map(Clause::fixed));
        clauses
    }

    /// Of siblings that were there before and after.
    fn changes(&mut self, siblings: &[&Entry]) {
        let all = Vec::from_iter(siblings.iter().map(|&it| (it, self.clauses(it))));
        let mut alike = HashMap::<_, Vec<_>>::new();
        for (entry, clauses) in &all {
            for clause in clauses {
                alike.entry(&clause.key).or_default().push((*entry, clause));
            }
        }
        alike.retain(|_, group| group.len() >= FEWEST_ALIKE && self.look.detail != Detail::Open);
        let mut said = HashSet::new();
        for (entry, clauses) in &all {
            let mut own = Vec::new();
            for clause in clauses {
                let Some(group) = alike.get(&clause.key) else {
                    own.push(clause.words.as_str());
                    continue;
                };
                if said.insert(&clause.key) {
                    let is_uniform = group.iter().all(|(_, it)| it.words == clause.words);
                    let words = if is_uniform {
                        &clause.words
                    } else {
                        &clause.in_general
                    };
                    let number = tally(group.iter().map(|(it, _)| *it)).unwrap_or_default();
                    let words = format!("{}: {number}, {words}", shown(&entry.parent));
                    self.line(Status::Changed, 0, &words);
                }
            }
            self.change(entry, &own);
        }
    }

    fn change(&mut self, entry: &Entry, clauses: &[&str]) {
        let Some(first) = clauses.first() else {
            return;
        };
        let colon = if first.starts_with('+') { "" } else { ":" };
        let words = format!("{}{colon} {}", shown(&entry.path), clauses.join("; "));
        self.line(Status::Changed, 0, &words);
        let source = entry.source().filter(|_| self.look.detail != Detail::Stat);
        if let Some((before, after)) =
            source.and_then(|it| it.before.as_ref().zip(it.after.as_ref()))
        {
            let lines = text::diff(&before.text, &after.text, self.look.colour);
            self.out
                .extend(lines.lines().map(|line| format!("    {line}\n")));
        }
    }
}
