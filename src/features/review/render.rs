//! Entries as text for a terminal: what matters first, and like changes on one line.

use std::collections::BTreeMap;

use anstyle::Style;

use super::alike::{self, FEWEST_ALIKE, others_work, outside, tally};
use super::net::{Difference, Entry, Status};
use super::sharing::{self, Line};
use super::wording;
use crate::model::Field;
use crate::scan::is_script;
use crate::text::{self, count, shown};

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
    let (scripts, others): (Vec<_>, _) = changed.iter().partition(|it| it.source().is_some());
    page.changes(&others);
    for script in scripts {
        page.changes(&[script]);
    }
    page.out
}

struct Page {
    out: String,
    look: Look,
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
        let mut by_class = BTreeMap::<_, Vec<_>>::new();
        for &subtree in siblings {
            let shares = self.look.detail != Detail::Open && subtree.iter().all(alike::is_plain);
            match subtree.first().filter(|_| shares) {
                Some(root) => by_class.entry(&root.class).or_default().push(subtree),
                None => self.subtree(subtree),
            }
        }
        for group in by_class.into_values() {
            let roots = || group.iter().filter_map(|subtree| subtree.first());
            let Some(first) = roots().next().filter(|_| group.len() >= FEWEST_ALIKE) else {
                group.into_iter().for_each(|subtree| self.subtree(subtree));
                continue;
            };
            let inside = tally(group.iter().flat_map(|subtree| subtree.iter().skip(1)));
            let words = format!(
                "{}: {} ({}){}",
                shown(&first.parent),
                tally(roots()).unwrap_or_default(),
                alike::names(roots()),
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
            let source = source.map(|it| &*it.text);
            let facts = [
                Some(shown(&entry.class)),
                source.map(|text| count(text.lines().count() as u64, "line")),
                match entry.uncopied {
                    Some(all) => Some(wording::uncopied(all)),
                    None if !entry.complete
                        && entry.status != Status::Present
                        && detail == Detail::Open =>
                    {
                        Some(wording::INCOMPLETE.to_owned())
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
            let mut marked = hidden
                .iter()
                .filter_map(|it| others_work(it, self.look.outside_of));
            let inside = marked
                .next()
                .map(|_| outside("something in it", self.look.outside_of));
            let note = others_work(entry, self.look.outside_of).or(inside);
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

    /// Of instances that were there before and after.
    fn changes(&mut self, entries: &[&Entry]) {
        let together = match self.look.detail {
            Detail::Open => 1,
            Detail::Stat | Detail::Normal => usize::MAX,
        };
        for entries in entries.chunks(together) {
            for line in sharing::lines(entries, self.look.outside_of) {
                match line {
                    Line::Own(entry, clauses) => self.change(entry, &clauses),
                    Line::Shared(words) => self.line(Status::Changed, 0, &words),
                }
            }
        }
    }

    fn change(&mut self, entry: &Entry, clauses: &[String]) {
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
