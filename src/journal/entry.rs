//! The hash-chained entries.

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, params};
use sha2::{Digest, Sha256};

use super::blobs::{self, Hash};
use super::body::{Body, Folded, Start, timestamp};
use super::db::Db;
use super::fault::Attempt;
use super::{index, now, pack, schema};
use crate::model::{Intent, Outcome, Settlement};

/// Starts a record, and returns its id.
pub(super) fn open(db: &Db, time: Timestamp, body: Body) -> Attempt<i64> {
    open_as(db, last_id(db)?.saturating_add(1), time, body)
}

/// Starts the record of a write that is about to be sent.
pub(super) fn begin(db: &Db, intent: &Intent) -> Attempt<i64> {
    let (time, pending) = (now(), Settlement::bare(Outcome::Pending));
    open(db, time, Body::opening(intent, &pending, time))
}

pub(super) fn open_as(db: &Db, id: i64, time: Timestamp, body: Body) -> Attempt<i64> {
    let body = body.steadied(db);
    let seq = append(db, id, time, &body)?;
    index::put(db, &Folded::add(None, id, seq, time, body)?)?;
    Ok(id)
}

pub(super) fn extend(
    db: &Db,
    so_far: Folded,
    settlement: &Settlement,
    start: Option<Start>,
) -> Attempt<Folded> {
    let body = Body::settling(&so_far.record.intent, settlement, Timestamp::now());
    extend_by(db, so_far, body.starting(start))
}

pub(super) fn extend_by(db: &Db, so_far: Folded, body: Body) -> Attempt<Folded> {
    let (id, time) = (so_far.record.id, now());
    let body = body.steadied(db);
    let seq = append(db, id, time, &body)?;
    let folded = Folded::add(Some(so_far), id, seq, time, body)?;
    index::put(db, &folded)?;
    Ok(folded)
}

pub(super) fn fold(db: &Connection, id: i64) -> Attempt<Option<Folded>> {
    let mut select =
        db.prepare_cached("SELECT seq, time, body FROM entries WHERE record = ? ORDER BY seq")?;
    let mut folded = None;
    for row in select.query_map([id], |row| row.try_into())? {
        let (seq, time, body): (i64, i64, String) = row?;
        let body = Body::unpack(db, &body)?;
        folded = Some(Folded::add(folded, id, seq, timestamp(time)?, body)?);
    }
    Ok(folded)
}

/// Counts the index too, so that the id of a record that someone cut off is not given out again.
pub(super) fn last_id(db: &Connection) -> Attempt<i64> {
    schema::number(
        db,
        "SELECT max(ifnull((SELECT max(record) FROM entries), 0),
                    ifnull((SELECT max(id) FROM records), 0))",
    )
}

fn append(db: &Connection, id: i64, time: Timestamp, body: &Body) -> Attempt<i64> {
    let body = pack::pack(db, body)?;
    let (last, previous): (i64, Hash) = db
        .prepare_cached("SELECT seq, hash FROM entries ORDER BY seq DESC LIMIT 1")?
        .query_row([], |row| row.try_into())
        .optional()?
        .unwrap_or_default();
    let (seq, time) = (last.saturating_add(1), time.as_microsecond());
    let hash = link(&previous, [seq, id, time], body.as_bytes());
    db.prepare_cached(
        "INSERT INTO entries (seq, record, time, body, hash) VALUES (?, ?, ?, ?, ?)",
    )?
    .execute(params![seq, id, time, body, hash])?;
    Ok(seq)
}

/// An entry's hash, from its `seq`, `record` and `time`. The body enters by its own hash, so the
/// chain can be checked without the body.
pub(super) fn link(previous: &Hash, numbers: [i64; 3], body: &[u8]) -> Hash {
    let mut hasher = Sha256::new_with_prefix(previous);
    for number in numbers {
        hasher.update(number.to_be_bytes());
    }
    hasher.chain_update(blobs::hash(body)).finalize().into()
}
