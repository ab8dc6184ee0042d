//! The order in which writes ran. That is the order of their ids, except that an approved write
//! keeps the id of its request, and a paused one goes on later. The clock never decides it.

use std::cmp::Reverse;

use jiff::{SignedDuration, Timestamp};
use rusqlite::OptionalExtension;

use super::body::timestamp;
use super::{Filter, Journal, Summary, existing, now};
use crate::model::Decision;
use crate::problem::Result;

/// A request may wait ten minutes for its answer, and its approval ten more for its use.
const LONGEST_DELAY: SignedDuration = SignedDuration::from_mins(20);

/// A place in the journal's chain of entries.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position(i64);

impl Position {
    /// After all that is or will be in the journal.
    pub const END: Self = Self(i64::MAX);

    #[must_use]
    pub fn just_before(self) -> Self {
        Self(self.0.saturating_sub(1))
    }
}

/// Where a record was sent, or last went on after a pause, and what the clock showed then.
pub fn sent(journal: &Journal, id: i64) -> Result<(Position, Timestamp)> {
    let query = "SELECT seq, time FROM entries WHERE record = ? ORDER BY
        iif(json_valid(body), body ->> '$.settlement.outcome' = 'pending', 0) * seq DESC, seq LIMIT 1";
    journal.read(|db| {
        let mut select = db.prepare_cached(query)?;
        let found = select.query_row([id], |row| row.try_into()).optional()?;
        let Some((seq, time)) = found else {
            // It says so if the record was pruned.
            let read = existing(db, id)?;
            return Ok((Position(read.last_entry), read.record.time));
        };
        Ok((Position(seq), timestamp(time)?))
    })
}

pub fn position(journal: &Journal, id: i64) -> Result<Position> {
    Ok(sent(journal, id)?.0)
}

/// Where the journal stood at `time`: after the last write that the clock stamped as earlier.
pub fn at(journal: &Journal, time: Timestamp) -> Result<Position> {
    // Not the reads, which enter in batches, later than their stamps say.
    let writes = "SELECT seq, entries.time FROM entries CROSS JOIN records ON id = record
        WHERE class NOT IN ('read', 'admin') AND decision != 'deny' AND only_read = 0
        ORDER BY seq DESC";
    let (time, now) = (time.as_microsecond(), now().as_microsecond());
    journal.read(|db| {
        // Stamps that are still to come were made before the clock was set back, and so was such a `time`.
        let (mut is_reached, mut setback, mut next) = (time <= now, 0, now);
        let mut select = db.prepare_cached(writes)?;
        for row in select.query_map([], |row| row.try_into())? {
            let (seq, mut stamp): (i64, i64) = row?;
            if stamp > now && time <= now {
                setback = stamp.saturating_sub(next).max(setback);
                stamp = stamp.saturating_sub(setback);
            }
            if is_reached && stamp < time {
                return Ok(Position(seq));
            }
            (is_reached, next) = (is_reached || stamp >= time, stamp);
        }
        Ok(Position(if is_reached { 0 } else { i64::MAX }))
    })
}

/// The lowest id of a record that has an entry after `start`, plain reads apart.
pub fn first_id_after(journal: &Journal, start: Position) -> Result<Option<i64>> {
    // The `+` has it walk those entries, and not all records from the first.
    let query = "SELECT min(+record) FROM entries WHERE seq > ?";
    journal.read(|db| Ok(db.query_row(query, [start.0], |row| row.get(0))?))
}

/// As [`Journal::list`], for what was sent after `start`, the last to have run first.
pub fn after(journal: &Journal, start: Position, filter: &Filter) -> Result<Vec<Summary>> {
    between(journal, start, Position::END, filter)
}

/// As [`after`], up to and with `end`. It reads no more of the journal than that.
pub fn between(
    journal: &Journal,
    start: Position,
    end: Position,
    filter: &Filter,
) -> Result<Vec<Summary>> {
    let query = "SELECT min(low), max(high) FROM (
        SELECT min(+record) AS low, max(+record) AS high FROM entries WHERE seq > ?1 AND seq <= ?2
        UNION ALL SELECT min(+id), max(last_record) FROM read_blocks WHERE NOT ?3 AND last_entry > ?1)";
    let values = (start.0, end.0, filter.hide_reads);
    let ids: (Option<i64>, Option<i64>) =
        journal.read(|db| Ok(db.query_row(query, values, |row| row.try_into())?))?;
    let (Some(first), Some(last)) = ids else {
        return Ok(Vec::new());
    };
    let beyond = last.saturating_add(1);
    let filter = Filter {
        after_id: Some(first.saturating_sub(1)),
        before_id: Some(filter.before_id.map_or(beyond, |id| id.min(beyond))),
        ..filter.clone()
    };
    let mut rows = Vec::new();
    for row in journal.list(&filter)? {
        let own = position(journal, row.id)?;
        rows.extend((own > start && own <= end).then_some((own, row)));
    }
    rows.sort_unstable_by_key(|(own, _)| Reverse(*own));
    Ok(rows.into_iter().map(|(_, row)| row).collect())
}

/// As [`Journal::list`], with `since` going by when a write was sent. This is for what is recent.
pub fn list(journal: &Journal, filter: &Filter) -> Result<Vec<Summary>> {
    let Some(since) = filter.since else {
        return journal.list(filter);
    };
    let earlier = Filter {
        since: since.checked_sub(LONGEST_DELAY).ok(),
        ..filter.clone()
    };
    let mut rows = Vec::new();
    for row in journal.list(&earlier)? {
        let delayed = row.time < since && row.decision == Decision::Ask;
        if row.time >= since || (delayed && sent(journal, row.id)?.1 >= since) {
            rows.push(row);
        }
    }
    Ok(rows)
}
