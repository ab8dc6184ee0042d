//! Files that have taken each other's names: a swap, or a new version that takes the name of the old.

use std::collections::{BTreeMap, BTreeSet};

use super::base::Base;
use super::folder::Scan;
use super::pairing::one_to_one;
use super::place::{Move, Place};
use crate::problem::Result;
use crate::project::names::Names;

/// What a script's name ends in while another takes its place in a swap.
const ASIDE: &str = " (being renamed)";

/// The moves that follow them, in an order in which each finds its target free.
pub(super) async fn find(
    place: &mut Place,
    scan: &Scan,
    base: &Base,
    gone: &[Names],
) -> Result<Vec<Move>> {
    let mut pairs = pairs(scan, base, gone);
    if pairs.is_empty() {
        return Ok(Vec::new());
    }
    let ends = BTreeSet::from_iter(pairs.iter().flat_map(|(from, to)| [from, to]));
    let rows = place.describe(&Vec::from_iter(ends), false).await?;
    if rows
        .iter()
        .any(|row| row.problem.is_some() || row.is_there() != pairs.contains_key(&row.names))
    {
        return Ok(Vec::new());
    }
    let mut moves = Vec::new();
    while let Some((first, _)) = pairs.first_key_value() {
        let free = pairs.iter().find(|(_, to)| !pairs.contains_key(*to));
        let (is_free, from) = (free.is_some(), free.map_or(first, |(from, _)| from).clone());
        let Some(mut to) = pairs.remove(&from) else {
            break;
        };
        if !is_free {
            let mut aside = from.clone();
            aside
                .last_mut()
                .into_iter()
                .for_each(|name| name.push_str(ASIDE));
            pairs.insert(aside.clone(), std::mem::replace(&mut to, aside));
        }
        moves.push(Move { from, to });
    }
    Ok(moves)
}

/// From each script to the file that has its very text now. Only whole chains and rings count: a
/// file that was copied and then edited has not been renamed.
fn pairs(scan: &Scan, base: &Base, gone: &[Names]) -> BTreeMap<Names, Names> {
    let changed = (scan.texts.iter().map(|(names, text)| (&text.digest, names)))
        .filter(|&(now, names)| base.digests.get(names) != Some(now));
    let olds = gone.iter().chain(changed.clone().map(|(_, names)| names));
    let olds = olds.filter_map(|names| Some((base.digests.get(names)?, names)));
    let pairs = one_to_one(olds, changed).into_iter();
    let mut pairs = BTreeMap::from_iter(pairs.map(|(from, to)| (from.clone(), to.clone())));
    // One from a file that is gone to one that is new is an ordinary rename.
    pairs.retain(|from, to| scan.texts.contains_key(from) || base.digests.contains_key(to));
    loop {
        let sources = BTreeSet::from_iter(pairs.keys().cloned());
        let targets = BTreeSet::from_iter(pairs.values().cloned());
        pairs.retain(|from, to| {
            (!scan.texts.contains_key(from) || targets.contains(from))
                && (!base.digests.contains_key(to) || sources.contains(to))
        });
        if pairs.len() == sources.len() {
            return pairs;
        }
    }
}
