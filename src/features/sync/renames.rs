//! Tells a renamed or moved file from one that was deleted and another that is new.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::base::Base;
use super::folder::{Scan, Text};
use super::pairing::one_to_one;
use super::place::{Move, Place, Row};
use super::plan::FOLDER;
use crate::problem::Result;
use crate::project::names::{self, Names};

/// Texts that differ are compared only among this many on each side.
const MOST_COMPARED: usize = 200;
/// Strangers share a few lines too, such as `return M`. With fewer, the name or the folder must be the same.
const FEWEST_SHARED: usize = 4;

type Pairs<'a> = BTreeMap<&'a Names, &'a Names>;

/// The moves that take each such script to its file's path, in the order in which to make them.
/// Where a whole folder has moved, so does its instance.
pub(super) async fn find(
    place: &mut Place,
    scan: &Scan,
    base: &Base,
    gone: &[Names],
) -> Result<Vec<Move>> {
    let new = scan
        .texts
        .iter()
        .filter(|(names, _)| !base.digests.contains_key(*names));
    let new = BTreeMap::from_iter(new);
    if gone.is_empty() || new.is_empty() {
        return Ok(Vec::new());
    }
    let mut pairs = by_digest(gone, &new, base);
    let taken = HashSet::<&Names>::from_iter(pairs.values().copied());
    let left = Vec::from_iter(
        gone.iter()
            .filter(|old| !pairs.contains_key(old))
            .take(MOST_COMPARED),
    );
    let free = Vec::from_iter(
        new.iter()
            .filter(|(names, _)| !taken.contains(*names))
            .take(MOST_COMPARED),
    );
    if !left.is_empty() && !free.is_empty() {
        let rows = place.describe(&left, true).await?;
        pairs.extend(by_likeness(left.into_iter().zip(&rows), &free));
    }

    let ways = Vec::from_iter(pairs.iter().map(|(old, new)| ways(old, new, scan, base)));
    let ends = ways.iter().flatten().flat_map(|way| [&way.from, &way.to]);
    let rows = place
        .describe(&Vec::from_iter(BTreeSet::from_iter(ends)), false)
        .await?;
    let rows = HashMap::<&Names, &Row>::from_iter(
        (rows.iter().filter(|row| row.problem.is_none())).map(|row| (&row.names, row)),
    );
    let is_open = |Move { from, to }: &Move| match (rows.get(from), rows.get(to)) {
        // A script can take the place of the Folder that holds it, or that its `init` file stands for.
        (Some(own), Some(other))
            if own.class.is_some() && other.other.as_deref() == Some(FOLDER) =>
        {
            from.starts_with(to) || scan.layout.script(to).is_some_and(|(_, it)| it.is_init)
        }
        (Some(own), Some(other)) => own.is_there() && !other.is_there(),
        _ => false,
    };
    let (mut made, mut targets, mut moves) = (HashMap::new(), HashSet::new(), Vec::new());
    for ways in ways {
        // The first way that an earlier move has made, or that can be made now.
        for way in ways {
            let now = after(&made, &way.from);
            if now == way.to {
                break;
            } else if is_open(&way)
                && !made.contains_key(&way.from)
                && targets.insert(way.to.clone())
            {
                made.insert(way.from, way.to.clone());
                moves.push(Move { from: now, ..way });
                break;
            }
        }
    }
    Ok(moves)
}

/// Where an instance is once the moves that are `made` have taken it, or what holds it.
fn after(made: &HashMap<Names, Names>, names: &[String]) -> Names {
    let moved = names::ancestry(names).find_map(|at| Some((at.len(), made.get(at)?)));
    let (depth, to) = moved.map_or((0, &[] as &[String]), |(depth, to)| (depth, to));
    to.iter().chain(names.iter().skip(depth)).cloned().collect()
}

/// The moves that would each take a script from `old` to `new`: of the outermost folder first, and
/// of the script itself last.
fn ways(old: &[String], new: &[String], scan: &Scan, base: &Base) -> Vec<Move> {
    let (mut ways, mut from, mut to) = (Vec::new(), old, new);
    loop {
        ways.push(Move {
            from: from.to_vec(),
            to: to.to_vec(),
        });
        let (Some((own, above)), Some((same, over))) = (from.split_last(), to.split_last()) else {
            break;
        };
        let is_vacated = !scan.layout.folders.contains_key(above) && !scan.layout.reaches(above);
        if own != same || above.len() < 2 || over.len() < 2 || !is_vacated || base.reaches(over) {
            break;
        }
        (from, to) = (above, over);
    }
    // A folder is renamed or moved. With both new, it is likelier that its scripts have left it.
    let is_likely = |way: &Move| match (way.from.split_last(), way.to.split_last()) {
        (Some((own, above)), Some((name, over))) => way.from == old || own == name || above == over,
        _ => false,
    };
    ways.retain(is_likely);
    ways.reverse();
    ways
}

/// Files with the very text that the scripts had. Among several, the name decides, or nothing does.
fn by_digest<'a>(gone: &'a [Names], new: &BTreeMap<&'a Names, &Text>, base: &Base) -> Pairs<'a> {
    let mut pairs = Pairs::new();
    for shared in [3, 2, 1, 0] {
        let ending = |names: &'a Names| names.get(names.len().saturating_sub(shared)..);
        let olds = gone.iter().filter(|old| !pairs.contains_key(old));
        let olds = olds.filter_map(|old| Some(((base.digests.get(old)?, ending(old)), old)));
        let taken = HashSet::<&Names>::from_iter(pairs.values().copied());
        let news = new.iter().filter(|(new, _)| !taken.contains(*new));
        let news = news.map(|(&new, text)| ((&text.digest, ending(new)), new));
        pairs.extend(one_to_one(olds, news));
    }
    pairs
}

/// As git has it: a file that shares half of its lines with the script, the likeliest first.
fn by_likeness<'a, 'r>(
    gone: impl Iterator<Item = (&'a Names, &'r Row)>,
    new: &[(&&'a Names, &&Text)],
) -> Pairs<'a> {
    let new = Vec::from_iter(
        new.iter()
            .map(|(names, text)| (**names, lines(&text.plain))),
    );
    let mut likely = Vec::new();
    for (old, row) in gone {
        let own = lines(row.text.as_deref().unwrap_or_default());
        for (new, theirs) in &new {
            let shared = own.intersection(theirs).count();
            let percent = shared * 100 / own.len().max(theirs.len()).max(1);
            let is_near = old.last() == new.last()
                || old.split_last().map(|it| it.1) == new.split_last().map(|it| it.1);
            if percent >= 50 && (is_near || shared >= FEWEST_SHARED) {
                likely.push((percent, is_near, old, *new));
            }
        }
    }
    likely.sort_unstable();
    let (mut pairs, mut taken) = (Pairs::new(), HashSet::new());
    for (_, _, old, new) in likely.into_iter().rev() {
        if !pairs.contains_key(old) && taken.insert(new) {
            pairs.insert(old, new);
        }
    }
    pairs
}

fn lines(text: &str) -> HashSet<&str> {
    text.lines()
        .map(str::trim)
        .filter(|line| !line.is_empty())
        .collect()
}
