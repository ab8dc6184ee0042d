//! The hash-chained entries.

use jiff::Timestamp;
use rusqlite::{Connection, params};

use super::body::{Body, Folded, Start, timestamp};
use super::db::Db;
use super::fault::{Attempt, Fault};
use super::link::Head;
use super::{index, now, pack};
use crate::model::{Intent, Outcome, Settlement};
use crate::problem::Problem;

/// Starts a record, and returns its id.
pub(super) fn open(db: &Db, time: Timestamp, body: Body) -> Attempt<i64> {
    open_after(db, &mut Head::of(db)?, time, body)
}

/// Starts the record of a write that is about to be sent.
pub(super) fn begin(db: &Db, intent: &Intent) -> Attempt<i64> {
    let (time, pending) = (now(), Settlement::bare(Outcome::Pending));
    open(db, time, Body::opening(intent, &pending, time))
}

pub(super) fn open_after(db: &Db, head: &mut Head, time: Timestamp, body: Body) -> Attempt<i64> {
    let (id, body) = (head.next_id(), body.steadied(db));
    let seq = append(db, head, id, time, &body)?;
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
    // A plain read has no row, and only ever one entry.
    if !(db.prepare_cached("SELECT 1 FROM entries WHERE record = ?")?).exists([id])? {
        let cause = format!("Record {id} only read, and is over.");
        return Err(Fault::Refused(Problem::new(cause)));
    }
    let body = body.steadied(db);
    let seq = append(db, &mut Head::of(db)?, id, time, &body)?;
    let folded = Folded::add(Some(so_far), id, seq, time, body)?;
    index::put(db, &folded)?;
    Ok(folded)
}

/// `None` also for a plain read.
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

fn append(db: &Db, head: &mut Head, id: i64, time: Timestamp, body: &Body) -> Attempt<i64> {
    let (body, time) = (pack::pack(db, body)?, time.as_microsecond());
    head.advance(id, time, body.as_bytes());
    db.prepare_cached(
        "INSERT INTO entries (seq, record, time, body, hash) VALUES (?, ?, ?, ?, ?)",
    )?
    .execute(params![head.seq, id, time, body, head.hash])?;
    Ok(head.seq)
}
