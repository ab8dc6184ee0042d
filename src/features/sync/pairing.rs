//! Pairing a script with the file that it has become.

use std::collections::HashMap;
use std::hash::Hash;

use crate::project::names::Names;

/// Each old script and new file that share a key which no other of either has.
pub(super) fn one_to_one<'a, K: Eq + Hash>(
    olds: impl Iterator<Item = (K, &'a Names)>,
    news: impl Iterator<Item = (K, &'a Names)>,
) -> Vec<(&'a Names, &'a Names)> {
    let mut alike = HashMap::<K, (Vec<_>, Vec<_>)>::new();
    olds.for_each(|(key, old)| alike.entry(key).or_default().0.push(old));
    news.for_each(|(key, new)| alike.entry(key).or_default().1.push(new));
    let pair = |(olds, news): (Vec<_>, Vec<_>)| match (olds.as_slice(), news.as_slice()) {
        (&[old], &[new]) => Some((old, new)),
        _ => None,
    };
    alike.into_values().filter_map(pair).collect()
}
