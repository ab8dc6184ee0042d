//! Which changed instances share a line of a diff's text, and under which ancestor.

use std::collections::{BTreeMap, HashSet};

use super::alike::{self, Clause, FEWEST_ALIKE};
use super::net::Entry;
use crate::model::{Segment, Target};
use crate::text::shown;

/// `game` and a service hold unrelated things, so only their own children share a line there.
const SERVICE_DEPTH: usize = 1;

pub(super) enum Line<'a> {
    /// What an instance has in common with no others.
    Own(&'a Entry, Vec<String>),
    Shared(String),
}

#[derive(Clone, Copy)]
struct Member<'a> {
    /// Of its entry, and of the clause among that entry's.
    position: (usize, usize),
    entry: &'a Entry,
    clause: &'a Clause<'a>,
}

/// In the order of the entries. A shared line stands where its first member would.
pub(super) fn lines<'a>(entries: &[&'a Entry], outside_of: &str) -> Vec<Line<'a>> {
    let clauses = Vec::from_iter(entries.iter().map(|it| alike::clauses(it, outside_of)));
    let each = entries.iter().zip(&clauses).enumerate();
    let mut left = Vec::from_iter(each.flat_map(|(at, (entry, own))| {
        own.iter().enumerate().map(move |(nth, clause)| Member {
            position: (at, nth),
            entry,
            clause,
        })
    }));
    drop_following_pivots(&mut left);

    // By their members, so that all that is common to the same instances is one line.
    let mut shared = BTreeMap::<Vec<usize>, Vec<_>>::new();
    let loosely = take_groups(&mut left, |it| Some(&it.sort.as_ref()?.words), is_varied);
    let exactly = take_groups(&mut left, |it| Some(&it.key), |_| true);
    for (depth, group) in loosely.into_iter().chain(exactly) {
        let members = group.iter().map(|it| it.position.0).collect();
        shared.entry(members).or_default().push((depth, group));
    }
    let mut lines = Vec::new();
    for (members, mut groups) in shared {
        groups.sort_by_key(|(_, group)| group.first().map(|it| it.position));
        lines.extend(
            members
                .first()
                .map(|&at| (at, Line::Shared(words(&groups)))),
        );
    }
    for own in left.chunk_by(|one, next| one.position.0 == next.position.0) {
        let words = own.iter().map(|it| it.clause.words.clone()).collect();
        if let Some(at) = own.first().map(|it| it.position.0)
            && let Some(entry) = entries.get(at)
        {
            lines.push((at, Line::Own(entry, words)));
        }
    }
    lines.sort_by_key(|(at, _)| *at);
    lines.into_iter().map(|(_, line)| line).collect()
}

/// A model's pivot that has gone the way of its parts is no news.
fn drop_following_pivots(members: &mut Vec<Member>) {
    fn way<'a>(clause: &'a Clause) -> &'a str {
        let turn = clause.sort.as_ref().filter(|it| it.fewest_ways == 1);
        turn.map_or(&clause.words, |it| &it.words)
    }
    let mut moved = HashSet::new();
    for member in members.iter() {
        let path = &member.entry.target.path;
        let ancestors = (1..path.len()).filter_map(|depth| path.get(..depth));
        moved.extend(ancestors.map(|above| (above, way(member.clause))));
    }
    members.retain(|it| {
        let own = way(it.clause).strip_prefix("pivot ");
        own.is_none_or(|way| !moved.contains(&(it.entry.target.path.as_slice(), way)))
    });
}

/// Whether they would otherwise take too many lines.
fn is_varied(group: &[Member]) -> bool {
    let ways = HashSet::<&String>::from_iter(group.iter().map(|it| &it.clause.key));
    let sort = group.first().and_then(|it| it.clause.sort.as_ref());
    sort.is_some_and(|it| ways.len() >= it.fewest_ways)
}

/// Takes from `left` those that have the same `key` and lie together, each group with the depth of its ancestor.
fn take_groups<'a>(
    left: &mut Vec<Member<'a>>,
    key: impl Fn(&'a Clause) -> Option<&'a String>,
    is_wanted: impl Fn(&[Member]) -> bool,
) -> Vec<(usize, Vec<Member<'a>>)> {
    let mut by_key = BTreeMap::<_, Vec<_>>::new();
    for &member in left.iter() {
        if let Some(key) = key(member.clause) {
            // "Here" must be one place.
            let home = member.clause.is_move.then_some(&member.entry.parent);
            by_key.entry((key, home)).or_default().push(member);
        }
    }
    let mut groups = Vec::from_iter(by_key.into_values().flat_map(gather));
    groups.retain(|(_, group)| is_wanted(group));
    let taken = groups.iter().flat_map(|(_, group)| group);
    let taken = HashSet::<(usize, usize)>::from_iter(taken.map(|it| it.position));
    left.retain(|it| !taken.contains(&it.position));
    groups
}

/// Under the highest ancestors that have them in several of their children.
fn gather(members: Vec<Member>) -> Vec<(usize, Vec<Member>)> {
    let (mut groups, mut open) = (Vec::new(), vec![(0, members)]);
    while let Some((depth, mut members)) = open.pop() {
        members.retain(|it| it.entry.target.path.len() > depth);
        if depth <= SERVICE_DEPTH {
            let is_child = |it: &Member| it.entry.target.path.len() == depth + 1;
            let children;
            (children, members) = members.into_iter().partition::<Vec<_>, _>(is_child);
            groups.extend((children.len() >= FEWEST_ALIKE).then_some((depth, children)));
        }
        let mut branches = BTreeMap::<_, Vec<_>>::new();
        for &member in &members {
            let branch = branch(&member, depth).map(|it| (&it.name, it.index));
            branches.entry(branch).or_default().push(member);
        }
        if depth > SERVICE_DEPTH && branches.len() >= FEWEST_ALIKE {
            groups.push((depth, members));
        } else {
            let large = branches.into_values().filter(|it| it.len() >= FEWEST_ALIKE);
            open.extend(large.map(|members| (depth + 1, members)));
        }
    }
    groups
}

/// The child of the ancestor at that depth that it is, or lies in.
fn branch<'a>(member: &Member<'a>, depth: usize) -> Option<&'a Segment> {
    member.entry.target.path.get(depth)
}

/// The line of some groups that have the same members.
fn words(groups: &[(usize, Vec<Member>)]) -> String {
    let Some((depth, members @ [first, ..])) = groups.first().map(|(at, all)| (*at, &all[..]))
    else {
        return String::new();
    };
    let common = groups.iter().filter_map(|(_, group)| {
        let clause = group.first()?.clause;
        Some(match &clause.sort {
            Some(sort) if group.iter().any(|it| it.clause.key != clause.key) => &sort.words,
            _ => clause.among(group.iter().map(|it| it.clause)),
        })
    });
    let path = first
        .entry
        .target
        .path
        .iter()
        .take(depth)
        .cloned()
        .collect();
    let home = shown(&Target { path, handle: None }.to_string());
    let number = alike::tally(members.iter().map(|it| it.entry)).unwrap_or_default();
    let is_deep = |it: &Member| it.entry.target.path.len() > depth + 1;
    let mut all = groups.iter().flat_map(|(_, group)| group);
    let names = all.any(|it| is_deep(it) || it.clause.is_move).then(|| {
        let branches = members.iter().filter_map(|it| branch(it, depth));
        format!(" ({})", alike::first_names(branches.map(|it| &it.name)))
    });
    let common = Vec::from_iter(common).join("; ");
    format!("{home}: {number}{}, {common}", names.unwrap_or_default())
}
