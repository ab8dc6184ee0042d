//! The chain in its order, through the rows of `entries` and the blocks of reads alike.

use rusqlite::{Connection, Row};

use super::blobs::Hash;
use super::block::Block;
use super::fault::Attempt;
use super::link::Link;

/// Shows `visit` each entry after `seq`, until it gives something.
pub(super) fn walk<T>(
    db: &Connection,
    seq: i64,
    mut visit: impl FnMut(Link) -> Attempt<Option<T>>,
) -> Attempt<Option<T>> {
    let mut select = db.prepare_cached(
        "SELECT seq, record, time, CAST(body AS BLOB), hash FROM entries WHERE seq > ? ORDER BY seq",
    )?;
    let rows = select.query_and_then([seq], link)?;
    let reads = flattened(Block::all_after(db, seq).map(|block| Ok(block?.links())));
    let reads = reads.filter(|link| !link.as_ref().is_ok_and(|link| link.seq <= seq));
    for link in merged(rows, reads, |link| link.seq) {
        if let Some(found) = visit(link?)? {
            return Ok(Some(found));
        }
    }
    Ok(None)
}

/// `None` if there is no such entry.
pub(super) fn hash_at(db: &Connection, seq: i64) -> Attempt<Option<Hash>> {
    let next = walk(db, seq.saturating_sub(1), |link| Ok(Some(link)))?;
    Ok(next.filter(|link| link.seq == seq).and_then(|it| it.hash))
}

fn link(row: &Row) -> Attempt<Link> {
    let (seq, record, time, body, hash): (_, _, _, _, Vec<u8>) = row.try_into()?;
    Ok(Link {
        seq,
        record,
        time,
        body,
        hash: hash.try_into().ok(),
    })
}

pub(super) fn flattened<T>(
    lists: impl Iterator<Item = Attempt<Vec<T>>>,
) -> impl Iterator<Item = Attempt<T>> {
    lists.flat_map(|list| match list {
        Ok(items) => Vec::from_iter(items.into_iter().map(Ok)),
        Err(fault) => vec![Err(fault)],
    })
}

/// Two series in which `key` rises, as one. A fault comes as soon as it is met.
pub(super) fn merged<T, K: Ord>(
    one: impl Iterator<Item = Attempt<T>>,
    other: impl Iterator<Item = Attempt<T>>,
    key: impl Fn(&T) -> K,
) -> impl Iterator<Item = Attempt<T>> {
    let (mut one, mut other) = (one.peekable(), other.peekable());
    std::iter::from_fn(move || match (one.peek(), other.peek()) {
        (Some(Ok(first)), Some(Ok(second))) if key(second) < key(first) => other.next(),
        (None, _) | (Some(Ok(_)), Some(Err(_))) => other.next(),
        _ => one.next(),
    })
}
