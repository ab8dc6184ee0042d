//! Plain reads, which are most of all records. Each is one entry of the chain like any other, but
//! is kept in a [`Block`], with no row of its own in any table or index.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, params};

use super::blobs::Hash;
use super::block::{Block, Line};
use super::body::{Body, Folded, timestamp};
use super::db::Db;
use super::fault::{Attempt, Fault};
use super::link::Head;
use super::{index, pack};
use crate::model::{Class, Intent, Outcome, Place, Settlement, Undoable};

/// A read's client, tool, class and outcome: what a listing picks blocks by.
type Kind<'a> = (&'a str, &'a str, Class, Outcome);

/// Whether a record that is over has only read, and no other record will look for it.
pub(super) fn is_plain(intent: &Intent, settlement: &Settlement) -> bool {
    index::only_read(intent, settlement)
        && intent.fingerprint.is_none()
        && intent.undoes.is_empty()
        && settlement.changes.is_empty()
        && settlement.undoable == Undoable::None
}

/// Adds reads to the newest block, within one transaction. [`Self::finish`] stores it.
#[derive(Default)]
pub(super) struct Appender<'a> {
    open: Option<Block>,
    /// The ids of the kinds that the open block is already listed under.
    kinds: HashMap<Kind<'a>, i64>,
    places: Vec<(&'a Place, i64)>,
}

impl<'a> Appender<'a> {
    /// Gives the record's id.
    pub fn add(
        &mut self,
        db: &Connection,
        head: &mut Head,
        (time, intent, settlement): &'a (Timestamp, Intent, Settlement),
    ) -> Attempt<i64> {
        let id = head.next_id();
        let block = match self.open.take() {
            Some(full) if full.is_full() => {
                full.store(db)?;
                self.kinds.clear();
                Block::new(id)
            }
            Some(open) => open,
            None => with_room(db)?.unwrap_or_else(|| Block::new(id)),
        };
        let block = self.open.insert(block);
        let kind = kind_of(intent, settlement);
        let kind = match self.kinds.get(&kind) {
            Some(&known) => known,
            None => *self
                .kinds
                .entry(kind)
                .or_insert(list_under(db, kind, block.id)?),
        };
        match (&intent.place, self.places.last_mut()) {
            (Some(place), Some((same, last))) if place == *same => *last = id,
            (Some(place), _) => self.places.push((place, id)),
            (None, _) => {}
        }
        let body = pack::pack(db, &Body::opening(intent, settlement, *time))?;
        let (previous, time) = (head.hash, time.as_microsecond());
        head.advance(id, time, body.as_bytes());
        block.push(&previous, head, time, kind, body.as_bytes());
        Ok(id)
    }

    pub fn finish(self, db: &Connection) -> Attempt<()> {
        for (place, id) in self.places {
            db.prepare_cached("REPLACE INTO read_places VALUES (?, ?)")?
                .execute(params![serde_json::to_string(place)?, id])?;
        }
        self.open.map_or(Ok(()), |block| block.store(db))
    }
}

/// The newest block, unless it is full. A damaged one is left as it is, for `verify` to find.
fn with_room(db: &Connection) -> Attempt<Option<Block>> {
    match Block::newest_first(db).next() {
        Some(Err(Fault::Damaged(_))) => Ok(None),
        newest => Ok(newest.transpose()?.filter(|block| !block.is_full())),
    }
}

fn kind_of<'a>(intent: &'a Intent, settlement: &Settlement) -> Kind<'a> {
    (
        &intent.client,
        &intent.tool,
        intent.class,
        settlement.outcome,
    )
}

fn kind_id(db: &Connection, (client, tool, class, outcome): Kind) -> Attempt<Option<i64>> {
    let query = "SELECT id FROM read_kinds WHERE (client, tool, class, outcome) = (?, ?, ?, ?)";
    let values = params![client, tool, class.to_string(), outcome.to_string()];
    let mut select = db.prepare_cached(query)?;
    Ok(select.query_row(values, |row| row.get(0)).optional()?)
}

/// Notes that a block holds reads of this kind, and gives the kind's id.
fn list_under(db: &Connection, kind: Kind, block: i64) -> Attempt<i64> {
    let id = match kind_id(db, kind)? {
        Some(id) => id,
        None => {
            let (client, tool, class, outcome) = kind;
            db.prepare_cached("INSERT INTO read_kinds VALUES (NULL, ?, ?, ?, ?)")?
                .insert(params![
                    client,
                    tool,
                    class.to_string(),
                    outcome.to_string()
                ])?
        }
    };
    db.prepare_cached("INSERT OR IGNORE INTO blocks_by_kind VALUES (?, ?)")?
        .execute([id, block])?;
    Ok(id)
}

/// The record, if it is a plain read.
pub(super) fn find(db: &Db, id: i64) -> Attempt<Option<Folded>> {
    let Some(block) = block_around(db, id)? else {
        return Ok(None);
    };
    let line = block.line_of(id);
    line.map(|line| fold(db, &block, line)).transpose()
}

/// The last one is remembered, since an export asks for each of its records in turn.
pub(super) fn block_around(db: &Db, id: i64) -> Attempt<Option<Arc<Block>>> {
    let query = "SELECT id, count, hash FROM read_blocks WHERE id <= ? ORDER BY id DESC LIMIT 1";
    let mut select = db.prepare_cached(query)?;
    let row = select.query_row([id], |row| row.try_into()).optional()?;
    let Some::<(i64, i64, Hash)>(row) = row else {
        return Ok(None);
    };
    let mut last = db.last_block.borrow_mut();
    if (last.as_ref()).is_none_or(|it| (it.id, it.lines.len() as i64, it.hash) != row) {
        *last = Block::select(db, "id = ?", row.0)?.map(Arc::new);
    }
    Ok(last.clone())
}

pub(super) fn fold(db: &Connection, block: &Block, line: &Line) -> Attempt<Folded> {
    let json = str::from_utf8(block.body(line));
    let json = json.map_err(|error| Fault::Damaged(error.to_string()))?;
    let (body, time) = (pack::read(db, json)?, timestamp(line.time)?);
    Folded::add(None, line.record, line.seq, time, body)
}

/// The first read that is not what its block and the tables make it out to be, if there is one.
/// Nothing but a plain read may be in a block, where `audit` and `undo` would pass over it.
pub(super) fn first_misfiled(db: &Connection) -> Attempt<Option<i64>> {
    let mut is_listed = db.prepare("SELECT 1 FROM blocks_by_kind WHERE (kind, block) = (?, ?)")?;
    let mut is_placed =
        db.prepare("SELECT 1 FROM read_places WHERE place = ? AND last_record >= ?")?;
    let mut has_row = db.prepare("SELECT 1 FROM entries WHERE record = ?")?;
    let mut last = 0;
    for block in Block::all_after(db, i64::MIN) {
        let block = block?;
        if block.id <= last || !block.fits_its_row(db)? {
            return Ok(Some(block.id));
        }
        for line in &block.lines {
            let record = match fold(db, &block, line) {
                Err(fault) if fault.is_damage() => return Ok(Some(line.record)),
                folded => folded?.record,
            };
            let (intent, settlement) = (&record.intent, &record.settlement);
            let place = intent.place.as_ref().map(serde_json::to_string);
            let is_sound = is_plain(intent, settlement)
                && kind_id(db, kind_of(intent, settlement))? == Some(line.kind)
                && is_listed.exists([line.kind, block.id])?
                && !has_row.exists([line.record])?
                && (place.transpose()?).map_or(Ok(true), |place| {
                    is_placed.exists(params![place, line.record])
                })?;
            if !is_sound {
                return Ok(Some(line.record));
            }
            last = line.record;
        }
    }
    Ok(None)
}

/// The first of that time or later.
pub(super) fn first_since(db: &Connection, since: Timestamp) -> Attempt<Option<i64>> {
    let since = since.as_microsecond();
    let block = Block::select(db, "latest >= ? ORDER BY id", since)?;
    let mut lines = block.iter().flat_map(|block| &block.lines);
    Ok(lines.find(|line| line.time >= since).map(|it| it.record))
}

pub(super) fn count_through(db: &Connection, id: i64) -> Attempt<i64> {
    let query = "SELECT ifnull(sum(count), 0) FROM read_blocks WHERE last_record <= ?";
    let whole: i64 = db.query_row(query, [id], |row| row.get(0))?;
    let next = Block::select(db, "last_record > ? ORDER BY id", id)?;
    let lines = next.iter().flat_map(|block| &block.lines);
    Ok(whole + lines.filter(|line| line.record <= id).count() as i64)
}

/// The entries of the reads up to that id.
pub(super) fn entries_through(db: &Connection, id: i64) -> Attempt<Vec<i64>> {
    let mut entries = Vec::new();
    for block in blocks_through(db, id) {
        let lines = block?.lines.into_iter();
        entries.extend(lines.filter(|line| line.record <= id).map(|it| it.seq));
    }
    Ok(entries)
}

/// Drops the reads up to that id, and the names that only they had.
pub(super) fn remove_through(db: &Connection, id: i64) -> Attempt<()> {
    db.execute("DELETE FROM read_places WHERE last_record <= ?", [id])?;
    for block in blocks_through(db, id) {
        let block = block?;
        let rest = block.after(id);
        let kinds = |block: &Block| BTreeSet::from_iter(block.lines.iter().map(|line| line.kind));
        for kind in kinds(&block).difference(&kinds(&rest)) {
            db.prepare_cached("DELETE FROM blocks_by_kind WHERE (kind, block) = (?, ?)")?
                .execute([*kind, block.id])?;
        }
        match rest.lines.is_empty() {
            true => drop(db.execute("DELETE FROM read_blocks WHERE id = ?", [block.id])?),
            false => rest.store(db)?,
        }
    }
    let unused = "DELETE FROM read_kinds
        WHERE NOT EXISTS (SELECT 1 FROM blocks_by_kind WHERE kind = read_kinds.id)";
    Ok(db.execute(unused, []).map(drop)?)
}

fn blocks_through(db: &Connection, id: i64) -> impl Iterator<Item = Attempt<Block>> {
    Block::all_after(db, i64::MIN)
        .take_while(move |block| !block.as_ref().is_ok_and(|it| it.id > id))
}
