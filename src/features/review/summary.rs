//! A diff in one line that names things.

use std::collections::HashSet;

use super::alike::{is_plain, share, tally};
use super::branches::steps;
use super::diff::Diff;
use super::net::{Entry, Status};
use crate::text::{and, shown};

/// Of each status.
const MOST_NAMED: usize = 3;

/// Like "Added Shop. Removed Fountain. Changed Door and 29 parts in Plaza."
pub fn summary(diff: &Diff) -> String {
    let verbs = [
        (Status::Added, "Added"),
        (Status::Removed, "Removed"),
        (Status::Changed, "Changed"),
    ];
    let sentences = verbs.into_iter().filter_map(|(status, verb)| {
        let own = || diff.entries.iter().filter(|it| it.status == status);
        // A model that has moved speaks for its parts.
        let models = own().filter(|it| status == Status::Changed && it.class == "Model");
        let models = HashSet::<&String>::from_iter(models.map(|it| &it.path));
        let roots = own().filter(|it| it.depth == 0 && !models.contains(&it.parent));
        Some(format!("{verb} {}.", listed(&Vec::from_iter(roots))?))
    });
    Vec::from_iter(sentences).join(" ")
}

fn listed(entries: &[&Entry]) -> Option<String> {
    let mut groups = share(entries.iter().map(|&it| {
        let is_counted = is_plain(it) && it.parent != "game";
        (is_counted.then_some((&it.parent, &it.class)), it)
    }));
    let rest = groups.split_off(MOST_NAMED.min(groups.len()));
    let namesakes = |own: &Entry| {
        let firsts = groups.iter().filter_map(|group| group.first());
        firsts.filter(|it| it.name == own.name).count()
    };
    let names = groups.iter().filter_map(|group| {
        Some(match group.as_slice() {
            [only] if namesakes(only) > 1 => shown(&only.path),
            [only] => shown(&only.name),
            // A few models are better named than counted.
            [a, b, c] if groups.len() == 1 && a.name != b.name => {
                and([a, b, c].map(|it| shown(&it.name)).into())
            }
            _ => {
                let (parent, _) = steps(&group.first()?.parent).last()?;
                let parent = shown(parent.trim_start_matches('.'));
                format!("{} in {parent}", tally(group.iter().copied())?)
            }
        })
    });
    let rest: usize = rest.iter().map(Vec::len).sum();
    let names = Vec::from_iter(names.chain((rest > 0).then(|| format!("{rest} more"))));
    (!names.is_empty()).then(|| and(names))
}
