//! The hash-chained entries, and how a record's entries add up.

use std::borrow::Cow;

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, params};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::blobs::{self, Hash};
use super::db::{Db, is_open};
use super::fault::{Attempt, Fault};
use super::pruned::Pruned;
use super::{index, now, pack, schema};
use crate::model::{Intent, Outcome, Place, Record, Settlement};
use crate::text;

/// What one entry says. A field that is added later must be optional.
#[derive(Serialize, Deserialize)]
pub(super) struct Body<'a> {
    /// In a record's first entry, and in no other.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    intent: Option<Cow<'a, Intent>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    start: Option<Start>,
    settlement: Cow<'a, Settlement>,
    /// Stored, so that a release that words it differently still verifies this entry's index.
    summary: String,
    /// When a request or an approval began to age, by a clock that is never set back.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    since: Option<Timestamp>,
    /// In the entries of a prune: all that is gone by then.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pruned: Option<Pruned>,
}

/// The part of an intent that is known only when an approved call is about to be sent.
#[derive(Serialize, Deserialize)]
pub(super) struct Start {
    pub place: Option<Place>,
    pub operation: Option<String>,
    pub pre_state: Option<serde_json::Value>,
}

/// One outcome in the life of a record.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Step {
    pub time: Timestamp,
    pub outcome: Outcome,
}

/// A record as stored: not yet expired, and with no `undone_by`.
pub(super) struct Folded {
    pub record: Record,
    pub summary: String,
    pub since: Option<Timestamp>,
    pub last_entry: i64,
    pub steps: Vec<Step>,
    pub pruned: Option<Pruned>,
}

impl<'a> Body<'a> {
    pub(super) fn opening(
        intent: &'a Intent,
        settlement: &'a Settlement,
        since: Timestamp,
    ) -> Self {
        Self {
            intent: Some(Cow::Borrowed(intent)),
            ..Self::settling(intent, settlement, since)
        }
    }

    pub(super) fn settling(intent: &Intent, settlement: &'a Settlement, since: Timestamp) -> Self {
        Self {
            intent: None,
            start: None,
            settlement: Cow::Borrowed(settlement),
            summary: text::headline(intent, settlement),
            since: is_open(settlement.outcome).then_some(since),
            pruned: None,
        }
    }

    fn steadied(self, db: &Db) -> Self {
        let since = self.since.map(|since| db.steady(since));
        Self { since, ..self }
    }

    pub(super) fn after(self, pruned: Pruned) -> Self {
        Self {
            pruned: Some(pruned),
            ..self
        }
    }
}

impl Folded {
    pub(super) fn outcome_now(&self, db: &Db) -> Outcome {
        db.aged(self.record.settlement.outcome, self.since)
    }

    fn add(so_far: Option<Self>, id: i64, seq: i64, time: Timestamp, body: Body) -> Attempt<Self> {
        let (opened, mut intent, mut steps) = match (so_far, body.intent) {
            (None, Some(intent)) => (time, intent.into_owned(), Vec::new()),
            (Some(Self { record, steps, .. }), None) => (record.time, record.intent, steps),
            _ => return Err(Fault::Damaged(format!("entry {seq} is out of place"))),
        };
        if let Some(start) = body.start {
            intent.place = start.place;
            intent.operation = start.operation;
            intent.pre_state = start.pre_state;
        }
        let outcome = body.settlement.outcome;
        steps.push(Step { time, outcome });
        Ok(Self {
            record: Record {
                id,
                time: opened,
                intent,
                settlement: body.settlement.into_owned(),
                undone_by: None,
            },
            summary: body.summary,
            since: body.since,
            last_entry: seq,
            steps,
            pruned: body.pruned,
        })
    }
}

/// Starts a record, and returns its id.
pub(super) fn open(db: &Db, time: Timestamp, body: Body) -> Attempt<i64> {
    open_as(db, last_id(db)?.saturating_add(1), time, body)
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
    let body = Body {
        start,
        ..Body::settling(&so_far.record.intent, settlement, Timestamp::now())
    };
    extend_by(db, so_far, body)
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
        let mut body = serde_json::from_str(&body)?;
        pack::unpack(db, &mut body)?;
        let body = serde_json::from_value(body)?;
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
    let mut body = serde_json::to_value(body)?;
    pack::pack(db, &mut body, 0)?;
    let body = serde_json::to_string(&body)?;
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

pub(super) fn timestamp(microseconds: i64) -> Attempt<Timestamp> {
    Timestamp::from_microsecond(microseconds).map_err(|error| Fault::Damaged(error.to_string()))
}
