//! Changes in full: a diff for scripts and entries, before → after for the rest.

use anstyle::{AnsiColor, Style};
use diffy::{Line, Patch};

use super::mask::mask_named;
use super::names::{name, own_name};
use super::{count, escape, escape_lines, mask, shorten, shown};
use crate::model::{Change, Field, Subtree, Target, Value};

pub const REMOVED: Style = AnsiColor::Red.on_default();
pub const ADDED: Style = AnsiColor::Green.on_default();
const HUNK: Style = AnsiColor::Cyan.on_default();
const HEADING: Style = Style::new().bold();

/// Finding the shortest diff takes time in the square of the lines that differ. Past this many,
/// the stretch from the first difference to the last is shown as replaced.
const MOST_DIFFERING_LINES: usize = 4_000;

/// This many siblings with the same change share a line.
const FEWEST_ALIKE: usize = 3;

const LONGEST_VALUE: usize = 400;

pub fn paint(text: &str, style: Style, colour: bool) -> String {
    if colour {
        format!("{style}{text}{style:#}")
    } else {
        text.to_owned()
    }
}

/// Each target on a line, with its changes under it. Siblings whose values changed alike share
/// that line. Escaped and masked.
pub fn changes(changes: &[Change], colour: bool) -> String {
    let targets = changes.chunk_by(|a, b| a.target() == b.target());
    let targets = Vec::from_iter(targets.filter_map(|own| {
        let lines = own.iter().map(|change| describe(change, colour));
        let body =
            lines.flat_map(|it| Vec::from_iter(it.lines().map(|line| format!("  {line}\n"))));
        Some((own.first()?, String::from_iter(body)))
    }));
    let is_alike = |(one, body): &(&Change, String), (next, same): &(&Change, String)| {
        matches!(one, Change::Set { .. }) && body == same && parent(one) == parent(next)
    };
    let mut out = String::new();
    for alike in targets.chunk_by(is_alike) {
        let is_shared = alike.len() >= FEWEST_ALIKE;
        for (first, body) in alike.iter().take(if is_shared { 1 } else { alike.len() }) {
            let heading = match is_shared {
                false => first.target().to_string(),
                true => {
                    let names = alike.iter().map(|(it, _)| name(own_name(it.target())));
                    let number = count(alike.len() as u64, "instance");
                    let names = Vec::from_iter(names).join(", ");
                    format!("{}: {number} ({names})", parent(first))
                }
            };
            out += &format!("{}\n{body}", paint(&shown(&heading), HEADING, colour));
        }
    }
    out
}

fn parent(change: &Change) -> Target {
    let mut path = change.target().path.clone();
    path.pop();
    Target { path, handle: None }
}

fn describe(change: &Change, colour: bool) -> String {
    if let Some((before, after)) = change.entry_texts() {
        return diff(before, after, colour);
    }
    let whole = |verb: &str, subtree: &Subtree, style| {
        let class = change.target().path.last().map_or("", |own| &own.class);
        let inside = match subtree.count {
            0 | 1 => String::new(),
            all => format!(" with {}", count(all - 1, "descendant")),
        };
        paint(&format!("{verb}: {}{inside}", shown(class)), style, colour)
    };
    match change {
        Change::Set {
            field,
            before,
            after,
            ..
        } => set(field, before, after, colour),
        Change::Create { subtree, .. } => whole("created", subtree, ADDED),
        Change::Remove { subtree, .. } => whole("removed", subtree, REMOVED),
        Change::Move { from, to, .. } if from == to => "moved among its siblings".to_owned(),
        Change::Move { from, to, .. } => arrow(
            "moved",
            &shown(&from.to_string()),
            &shown(&to.to_string()),
            colour,
        ),
    }
}

fn set(field: &Field, before: &Value, after: &Value, colour: bool) -> String {
    let (kind, name) = match field {
        Field::Source => match (before.as_str(), after.as_str()) {
            (Some(before), Some(after)) => return diff(before, after, colour),
            _ => ("", "Source"),
        },
        Field::Voxels(region) => return format!("terrain changed in {}", shown(region)),
        Field::Property(name) => ("", name.as_str()),
        Field::Attribute(name) => ("attribute ", name.as_str()),
        Field::Tag(name) => ("tag ", name.as_str()),
    };
    let label = format!("{kind}{}", shown(name));
    arrow(&label, &value(name, before), &value(name, after), colour)
}

fn arrow(label: &str, before: &str, after: &str, colour: bool) -> String {
    let (before, after) = (paint(before, REMOVED, colour), paint(after, ADDED, colour));
    format!("{label}: {before} → {after}")
}

/// The value of a field of that name. Escaped, masked and short.
pub fn value(name: &str, value: &Value) -> String {
    let short = |text: &str| escape(&shorten(text, LONGEST_VALUE)).into_owned();
    match value.as_str() {
        Some(text) => format!("\"{}\"", short(&mask_named(name, text))),
        None => short(&mask(&value.to_string())),
    }
}

/// A run of differences with its context. Lines are counted from 0.
struct Hunk {
    old_start: usize,
    new_start: usize,
    /// `-`, `+` or a space, for each line.
    signs: Vec<char>,
}

fn hunks(before: &str, after: &str) -> Vec<Hunk> {
    let old: Vec<_> = before.split_inclusive('\n').collect();
    let new: Vec<_> = after.split_inclusive('\n').collect();
    if differing(&old, &new) <= MOST_DIFFERING_LINES {
        return shortest(&diffy::create_patch(before, after));
    }
    let start = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
    let ends = old
        .iter()
        .skip(start)
        .rev()
        .zip(new.iter().skip(start).rev());
    let same = start + ends.take_while(|(a, b)| a == b).count();
    vec![Hunk {
        old_start: start,
        new_start: start,
        signs: [vec!['-'; old.len() - same], vec!['+'; new.len() - same]].concat(),
    }]
}

/// An estimate in linear time: the pairs of neighbouring lines that only one side has.
fn differing(old: &[&str], new: &[&str]) -> usize {
    let mut balance = std::collections::HashMap::<_, isize>::new();
    for (lines, step) in [(old, 1), (new, -1)] {
        for pair in lines.windows(2) {
            *balance.entry(pair).or_default() += step;
        }
    }
    balance.values().map(|count| count.unsigned_abs()).sum()
}

fn shortest(patch: &Patch<str>) -> Vec<Hunk> {
    let sign = |line: &Line<str>| match line {
        Line::Context(_) => ' ',
        Line::Delete(_) => '-',
        Line::Insert(_) => '+',
    };
    let hunks = patch.hunks().iter().map(|hunk| Hunk {
        old_start: hunk.old_range().start().saturating_sub(1),
        new_start: hunk.new_range().start().saturating_sub(1),
        signs: hunk.lines().iter().map(sign).collect(),
    });
    hunks.collect()
}

/// How many lines were added, and how many removed.
pub fn line_counts(before: &str, after: &str) -> (usize, usize) {
    let hunks = hunks(before, after);
    let signs = || hunks.iter().flat_map(|hunk| &hunk.signs);
    let count = |wanted| signs().filter(|&&sign| sign == wanted).count();
    (count('+'), count('-'))
}

/// A unified diff, escaped and masked.
pub fn diff(before: &str, after: &str, colour: bool) -> String {
    // The real texts are compared, so a line on which only a key changed still shows as changed.
    let (old, new) = (mask(before), mask(after));
    let old: Vec<_> = old.split_inclusive('\n').collect();
    let new: Vec<_> = new.split_inclusive('\n').collect();
    // A carriage return is worth showing only where it may be the difference.
    let all_crlf = old
        .iter()
        .chain(&new)
        .all(|line| line.ends_with("\r\n") || !line.ends_with('\n'));
    let ending = if all_crlf { "\r\n" } else { "\n" };
    let mut out = String::new();
    for hunk in hunks(before, after) {
        let range = |start: usize, other: char| {
            let length = hunk.signs.iter().filter(|&&sign| sign != other).count();
            format!("{},{length}", start + usize::from(length > 0))
        };
        let (from, to) = (range(hunk.old_start, '+'), range(hunk.new_start, '-'));
        out += &paint(&format!("@@ -{from} +{to} @@"), HUNK, colour);
        out.push('\n');
        let mut old = old.iter().skip(hunk.old_start);
        let mut new = new.iter().skip(hunk.new_start);
        for &sign in &hunk.signs {
            let (line, style) = match sign {
                '-' => (old.next(), REMOVED),
                '+' => (new.next(), ADDED),
                _ => (old.next().and(new.next()), Style::new()),
            };
            let line = line.copied().unwrap_or_default();
            let text = line.strip_suffix(ending);
            out += &paint(
                &format!("{sign}{}", escape_lines(text.unwrap_or(line))),
                style,
                colour,
            );
            out.push('\n');
            if text.is_none() && sign != ' ' && before.ends_with('\n') != after.ends_with('\n') {
                out += "\\ No newline at end of file\n";
            }
        }
    }
    out
}
