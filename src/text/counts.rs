//! Many changes, counted by parent and class.

use std::collections::{BTreeMap, HashSet};

use super::summary::one_line;
use crate::model::{Change, Segment, Target};

/// With more groups than this, the deepest parents are counted under their ancestors.
const MOST_LINES: usize = 200;

/// In the order in which a person would want to hear of them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Verb {
    Removes,
    Changes,
    Moves,
    Adds,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Group<'a> {
    verb: Verb,
    parent: String,
    /// Whether its instances lie deeper than directly in `parent`.
    is_deeper: bool,
    class: &'a str,
}

/// Lines like "removes 550 × Part in Workspace.Map". Each change is in exactly one.
pub(super) fn counts(changes: &[Change]) -> Vec<String> {
    let deepest = changes
        .iter()
        .map(|change| change.target().path.len())
        .max();
    let mut depth = deepest.unwrap_or_default();
    let mut groups = grouped(changes, depth);
    while groups.len() > MOST_LINES && depth > 0 {
        depth -= 1;
        groups = grouped(changes, depth);
    }
    let line = |(group, (roots, all)): (Group, (u64, u64))| {
        let verb = match group.verb {
            Verb::Removes => "removes",
            Verb::Changes => "changes",
            Verb::Moves => "moves",
            Verb::Adds => "adds",
        };
        let within = if all > roots {
            format!(" ({all} instances)")
        } else {
            String::new()
        };
        let relation = if group.is_deeper { "under" } else { "in" };
        one_line(&format!(
            "{verb} {roots} × {}{within} {relation} {}",
            group.class, group.parent
        ))
    };
    groups.into_iter().map(line).collect()
}

/// For each group, how many instances it names, and how many that is with their descendants.
fn grouped(changes: &[Change], depth: usize) -> BTreeMap<Group<'_>, (u64, u64)> {
    let (mut groups, mut seen) = (BTreeMap::<_, (u64, u64)>::new(), HashSet::new());
    for change in changes {
        let (verb, instances) = match change {
            Change::Remove { subtree, .. } => (Verb::Removes, subtree.count),
            Change::Set { .. } => (Verb::Changes, 1),
            Change::Move { .. } => (Verb::Moves, 1),
            Change::Create { subtree, .. } => (Verb::Adds, subtree.count),
        };
        let Target { path, handle } = change.target();
        // One instance may have many fields set.
        if verb == Verb::Changes && !seen.insert((path, handle)) {
            continue;
        }
        let (class, parent) = path
            .split_last()
            .map_or(("DataModel", &[] as &[Segment]), |(own, parent)| {
                (&own.class, parent)
            });
        let path = parent.iter().take(depth).cloned().collect();
        let group = Group {
            verb,
            parent: Target { path, handle: None }.to_string(),
            is_deeper: parent.len() > depth,
            class,
        };
        let (roots, all) = groups.entry(group).or_default();
        (*roots, *all) = (*roots + 1, all.saturating_add(instances));
    }
    groups
}
