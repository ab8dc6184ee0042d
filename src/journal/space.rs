//! The room that records take, and getting it back once they are gone.

use std::cmp::Reverse;
use std::collections::HashSet;

use rusqlite::{Connection, OptionalExtension};

use super::blobs::Hash;
use super::block::Block;
use super::fault::Attempt;
use super::schema::number;
use super::{chain, pack};

pub(super) const VALUES_AT_ONCE: usize = 2_000;

/// About what an entry's hash and its share of the indexes take, beside its body.
const ENTRY_OVERHEAD: i64 = 300;
/// About what the tables take when they are empty, and the prune's own record.
const LEAST_SIZE: u64 = 160 * 1024;
/// Pages that lose some of their rows stay, so a prune by size aims this much lower.
const MARGIN: f64 = 0.9;

/// The stored values that entries need, those that are only the base of a delta included.
#[derive(Default)]
pub(super) struct Live {
    values: HashSet<Hash>,
    /// The entries up to this one have been looked at.
    seq: i64,
}

impl Live {
    pub fn unneeded(&mut self, db: &Connection) -> Attempt<Vec<Hash>> {
        self.catch_up(db)?;
        let mut select = db.prepare("SELECT hash FROM blobs ORDER BY rowid DESC")?;
        let all = select.query_map([], |row| row.get(0))?;
        let mut all: Vec<Hash> = all.collect::<Result<_, _>>()?;
        all.retain(|hash| !self.values.contains(hash));
        Ok(all)
    }

    /// A record that was added meanwhile may have come to lean on one of them.
    pub fn drop_unneeded(&mut self, db: &Connection, values: &[Hash]) -> Attempt<()> {
        self.catch_up(db)?;
        let mut delete = db.prepare_cached("DELETE FROM blobs WHERE hash = ?")?;
        for hash in values.iter().filter(|hash| !self.values.contains(*hash)) {
            delete.execute([hash])?;
        }
        Ok(())
    }

    fn catch_up(&mut self, db: &Connection) -> Attempt<()> {
        let walked = chain::walk::<()>(db, self.seq, |link| {
            self.add(db, &link.body)?;
            self.seq = link.seq;
            Ok(None)
        });
        walked.map(drop)
    }

    /// Marks what a body needs, and gives the bytes of what nothing needed before.
    fn add(&mut self, db: &Connection, body: &[u8]) -> Attempt<i64> {
        let mut select =
            db.prepare_cached("SELECT base, length(data) FROM blobs WHERE hash = ?")?;
        let (mut open, mut bytes) = (pack::references(db, body)?, 0);
        while let Some(hash) = open.pop() {
            if self.values.insert(hash) {
                let found = select.query_row([hash], |row| row.try_into()).optional()?;
                let (base, length): (Option<Hash>, i64) = found.unwrap_or_default();
                open.extend(base);
                bytes += length;
            }
        }
        Ok(bytes)
    }
}

pub(super) fn size(db: &Connection) -> Attempt<u64> {
    Ok((number(db, "PRAGMA page_count")? * number(db, "PRAGMA page_size")?).unsigned_abs())
}

/// The last record that must go for the rest to fit into `bytes`; 0 if all fit.
pub(super) fn last_beyond(db: &Connection, bytes: u64) -> Attempt<i64> {
    let free = number(db, "PRAGMA freelist_count")? * number(db, "PRAGMA page_size")?;
    let used = size(db)?.saturating_sub(free.unsigned_abs());
    if used <= bytes {
        return Ok(0);
    }
    // A value that several records share counts for the newest, with which it would stay.
    let mut select = db.prepare(&format!(
        "SELECT record, CAST(body AS BLOB), {ENTRY_OVERHEAD} + octet_length(body)
            FROM entries ORDER BY record DESC"
    ))?;
    let rows = select.query_and_then([], |row| Ok(row.try_into()?))?;
    let reads = chain::flattened(Block::newest_first(db).map(|block| {
        let block = block?;
        let query = "SELECT length(data) / count FROM read_blocks WHERE id = ?";
        let share: i64 = db.query_row(query, [block.id], |row| row.get(0))?;
        let lines = block.lines.iter().rev();
        Ok(lines
            .map(|line| (line.record, block.body(line).to_vec(), share))
            .collect())
    }));
    let (mut live, mut total, mut totals) = (Live::default(), 0, Vec::new());
    for entry in chain::merged(rows, reads, |(record, ..)| Reverse(*record)) {
        let (record, body, own) = entry?;
        total += own + live.add(db, &body)?;
        totals.push((record, total));
    }
    let room = |bytes: u64| bytes.saturating_sub(LEAST_SIZE) as f64;
    let allowed = total as f64 * MARGIN * room(bytes) / room(used).max(1.0);
    let beyond = totals.iter().find(|(_, total)| *total as f64 > allowed);
    Ok(beyond.map_or(0, |(record, _)| *record))
}

/// Does some of the work of making the file smaller, and says whether more is left.
pub(super) fn shrink(db: &Connection) -> Attempt<bool> {
    // The trigram index only notes a deletion, until its parts are merged.
    let before = db.total_changes();
    db.execute(
        "INSERT INTO changed (changed, rank) VALUES ('merge', -1000)",
        [],
    )?;
    if db.total_changes() - before >= 2 {
        return Ok(true);
    }
    // It frees a page for each row that it gives.
    let mut vacuum = db.prepare("PRAGMA incremental_vacuum(5000)")?;
    let freed = vacuum.query_map([], |_| Ok(()))?;
    Ok(freed.collect::<Result<Vec<()>, _>>()?.len() >= 5000)
}

pub(super) fn finish(db: &Connection) -> Attempt<()> {
    // If a reader is in the way, the space comes back at a later checkpoint.
    Ok(db.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(()))?)
}
