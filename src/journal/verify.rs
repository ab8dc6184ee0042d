//! Checks the chain, every stored value and the index.

use rusqlite::{Connection, OptionalExtension};
use serde::Serialize;

use super::account::{self, Account};
use super::blobs::Hash;
use super::block::Block;
use super::fault::{Attempt, Fault};
use super::index::{self, Rows};
use super::link::{self, Link};
use super::pruned::Pruned;
use super::schema::number;
use super::{chain, entry, reads};

/// How many entries a controller checks as it starts.
const TAIL: i64 = 256;

const IN_INDEX: &str = "was altered in the journal's index";

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Verdict {
    pub records: i64,
    pub entries: i64,
    /// The hash of the last entry that the chain vouches for.
    pub head: String,
    pub pruned: Option<Account>,
    pub damage: Option<Damage>,
}

/// The first thing that is not as it was written.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Damage {
    pub record: Option<i64>,
    pub what: String,
    /// False if the file is sound in itself, and only not the one that was expected.
    #[serde(skip)]
    pub in_file: bool,
}

impl Damage {
    fn of(record: i64, what: impl std::fmt::Display) -> Self {
        Self {
            record: Some(record),
            what: format!("Record {record} {what}."),
            in_file: true,
        }
    }

    fn elsewhere(what: String) -> Self {
        Self {
            record: None,
            what,
            in_file: true,
        }
    }
}

pub(super) fn run(db: &Connection, expect: Option<&Hash>) -> Attempt<Verdict> {
    let mut walk = Walk::default();
    let damage = match first_damage(db, &mut walk, expect) {
        Err(fault) if fault.is_damage() => {
            Some(Damage::elsewhere(format!("The file is damaged: {fault}.")))
        }
        other => other?,
    };
    Ok(Verdict {
        records: walk.records,
        pruned: walk.account,
        entries: walk.entries,
        head: hex::encode(walk.head),
        damage,
    })
}

/// How far the chain holds.
#[derive(Default)]
struct Walk {
    records: i64,
    entries: i64,
    last_record: i64,
    last_entry: i64,
    head: Hash,
    met_expected: bool,
    pruned: Pruned,
    account: Option<Account>,
}

fn first_damage(
    db: &Connection,
    walk: &mut Walk,
    expect: Option<&Hash>,
) -> Attempt<Option<Damage>> {
    // It is taken on trust for now: the walk checks its entries like any others.
    (walk.pruned, walk.account) = match account::latest(db) {
        Err(fault) if fault.is_damage() => Default::default(),
        latest => latest?,
    };
    if let Some(damage) = links(db, walk, expect)? {
        return Ok(Some(damage));
    }
    if let Some(id) = reads::first_misfiled(db)? {
        return Ok(Some(Damage::of(
            id,
            "was altered, or is misplaced among the reads",
        )));
    }
    let mut id = walk.pruned.next_after(0);
    while id <= walk.last_record {
        if let Some(damage) = record(db, id, walk.last_entry)? {
            return Ok(Some(damage));
        }
        id = walk.pruned.next_after(id);
    }
    if let Some(id) = stray(db, walk)? {
        return Ok(Some(Damage::of(id, "is missing")));
    }
    if let Some(id) = index::hidden(db)? {
        return Ok(Some(Damage::of(id, IN_INDEX)));
    }
    // This compares SQLite's own indexes with their tables.
    let report: String = db.query_row("PRAGMA integrity_check(1)", [], |row| row.get(0))?;
    if report != "ok" {
        return Ok(Some(Damage::elsewhere(format!(
            "The file is damaged: {report}."
        ))));
    }
    let causes = match walk.account {
        Some(_) => {
            "it is older than what was pruned, or the journal was cut short, rewritten or replaced"
        }
        None => "the journal was cut short, rewritten or replaced",
    };
    Ok((expect.is_some() && !walk.met_expected).then(|| Damage {
        in_file: false,
        ..Damage::elsewhere(format!("The expected hash is not in the chain: {causes}."))
    }))
}

fn links(db: &Connection, walk: &mut Walk, expect: Option<&Hash>) -> Attempt<Option<Damage>> {
    walk.met_expected = expect == Some(&walk.head);
    chain::walk(db, i64::MIN, |link| {
        let Link { seq, record, .. } = link;
        let previous = match seq == walk.last_entry + 1 {
            true => Some(walk.head),
            false => walk.pruned.bridge(walk.last_entry, &walk.head, seq),
        };
        let Some(previous) = previous else {
            return gap(db, walk).map(Some);
        };
        let hash = link.following(&previous);
        let Some(hash) = hash.filter(|_| !walk.pruned.covers(record)) else {
            return Ok(Some(altered(record, seq)));
        };
        let next = walk.pruned.next_after(walk.last_record);
        if record > next {
            return Ok(Some(Damage::of(next, "is missing")));
        }
        walk.records += i64::from(record == next);
        walk.entries += 1;
        walk.last_record = walk.last_record.max(record);
        walk.last_entry = seq;
        walk.head = hash;
        walk.met_expected |= expect == Some(&hash) || expect == Some(&previous);
        Ok(None)
    })
}

fn altered(record: i64, seq: i64) -> Damage {
    Damage::of(record, format!("was altered (entry {seq})"))
}

/// Fails if the newest entries do not follow from one another, or some were cut off.
pub(super) fn tail(db: &Connection) -> Attempt<()> {
    let last = link::last_entry(db)?;
    let listed = "SELECT ifnull((SELECT last_entry FROM records ORDER BY id DESC LIMIT 1), 0)";
    if number(db, listed)? > last {
        return Err(Fault::SetAside("its newest entries are missing".into()));
    }
    let start = last.saturating_sub(TAIL).max(0);
    let mut before = (start == 0).then(|| (0, Hash::default()));
    let walked = chain::walk::<()>(db, start, |link| {
        let Link { seq, record, .. } = link;
        let previous = match before {
            Some((earlier, hash)) if earlier + 1 == seq => Some(hash),
            Some((earlier, hash)) => {
                let bridged = account::latest(db)?.0.bridge(earlier, &hash, seq);
                let missing = || Fault::SetAside(format!("entry {} is missing", earlier + 1));
                Some(bridged.ok_or_else(missing)?)
            }
            None => None,
        };
        let hash = previous.map_or(link.hash, |previous| link.following(&previous));
        let hash = hash.ok_or_else(|| Fault::SetAside(altered(record, seq).what))?;
        before = Some((seq, hash));
        Ok(None)
    });
    match walked {
        Err(Fault::Damaged(what)) => Err(Fault::SetAside(what)),
        walked => walked.map(drop),
    }
}

/// Works out whose entry is gone, from what is left.
fn gap(db: &Connection, walk: &Walk) -> Attempt<Damage> {
    let (seq, next) = (
        walk.last_entry + 1,
        walk.pruned.next_after(walk.last_record),
    );
    let owner = db
        .query_row(
            "SELECT id FROM records WHERE last_entry = ?",
            [seq],
            |row| row.get(0),
        )
        .optional()?;
    let id = owner.unwrap_or(next);
    let block = Block::select(db, "id <= ? ORDER BY id DESC", id)?;
    let is_read = block.is_some_and(|block| block.line_of(id).is_some());
    Ok(match entry::fold(db, id) {
        Ok(None) if !is_read && id <= link::last_id(db)? => Damage::of(id, "is missing"),
        Err(_) => lacks(id, seq),
        Ok(_) if owner.is_some() => lacks(id, seq),
        Ok(_) => Damage::elsewhere(format!(
            "Entry {seq} is missing, after the start of record {}.",
            walk.last_record
        )),
    })
}

fn lacks(id: i64, seq: i64) -> Damage {
    Damage::of(id, format!("lacks an entry (entry {seq})"))
}

fn record(db: &Connection, id: i64, entries: i64) -> Attempt<Option<Damage>> {
    let folded = match entry::fold(db, id) {
        Ok(Some(folded)) => folded,
        // The chain has it, and so it is a plain read.
        Ok(None) => {
            return Ok((Rows::stored(db, id)? != Rows::default()).then(|| Damage::of(id, IN_INDEX)));
        }
        Err(fault) if fault.is_damage() => {
            return Ok(Some(Damage::of(id, format!("was altered: {fault}"))));
        }
        Err(fault) => return Err(fault),
    };
    if Rows::stored(db, id)? == Rows::derived(&folded)? {
        return Ok(None);
    }
    let cut = "SELECT last_entry FROM records WHERE id = ? AND last_entry > ?";
    let cut = db
        .query_row(cut, [id, entries], |row| row.get(0))
        .optional()?;
    Ok(Some(match cut {
        Some(seq) => lacks(id, seq),
        None => Damage::of(id, IN_INDEX),
    }))
}

/// The first record that the index knows and the entries do not.
fn stray(db: &Connection, walk: &Walk) -> Attempt<Option<i64>> {
    let query = "SELECT id FROM (
            SELECT id FROM records UNION ALL SELECT rowid FROM changed UNION ALL SELECT undo FROM undos
        ) WHERE id <= ? OR id > ? ORDER BY id";
    let mut select = db.prepare(query)?;
    for id in select.query_map([walk.pruned.through, walk.last_record], |row| row.get(0))? {
        let id = id?;
        if !walk.pruned.kept.contains(&id) {
            return Ok(Some(id));
        }
    }
    Ok(None)
}
