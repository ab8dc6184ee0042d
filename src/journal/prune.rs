//! Dropping old records. It works in short transactions, each of which leaves a journal that
//! verifies, so a controller can write between them and a crash can come at any of them.

use std::collections::BTreeSet;
use std::time::Duration;

use jiff::Timestamp;
use rusqlite::Connection;
use serde::Serialize;

use super::body::Body;
use super::checkpoints;
use super::db::Db;
use super::entry;
use super::fault::Attempt;
use super::pruned::{Gap, PERSON, PRUNE};
use super::space::{self, Live};
use super::undone::Undone;
use super::{Filter, Journal, account, chain, existing, holds, index, link, now, reads, search};
use crate::model::{Class, Decision, Intent, Outcome, Settlement};
use crate::problem::Result;

const RECORDS_AT_ONCE: i64 = 5_000;

/// SQLite has no queue of writers. One that waits looks again every 100 ms at the most.
const OTHERS_TURN: Duration = Duration::from_millis(110);

/// How much to keep. A record goes if either bound says so.
#[derive(Debug, Clone, Copy, Default)]
pub struct Retention {
    pub since: Option<Timestamp>,
    pub bytes: Option<u64>,
}

/// What a prune would do.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Plan {
    /// The records up to this id go, but for those that are `kept`.
    pub through: i64,
    pub records: i64,
    /// Unsettled, waiting or held, or bound to such a record by an undo.
    pub kept: Vec<i64>,
    /// The writes among those that go which can be undone until then, newest first.
    pub undoable: Vec<i64>,
    /// The names of the checkpoints that go, newest first.
    pub checkpoints: Vec<String>,
}

impl Journal {
    pub fn plan_prune(&self, retention: Retention) -> Result<Plan> {
        self.read(|db| {
            let by_age = retention.since.map(|since| last_before(db, since));
            let by_size = retention.bytes.map(|bytes| space::last_beyond(db, bytes));
            let through = by_age.transpose()?.max(by_size.transpose()?);
            plan(db, through.unwrap_or(0))
        })
    }

    /// Carries out a plan, and gives the id of the record that says so. The caller has verified
    /// the journal: a prune would otherwise cover up whatever was done to the part that goes.
    pub fn prune(&self, plan: &Plan) -> Result<i64> {
        let intent = Intent {
            arguments: serde_json::json!({ "through": plan.through }),
            reason: Some(format!("Pruned the records up to {}.", plan.through)),
            ..Intent::new(PERSON, PRUNE, Class::Admin, Decision::Allow, "person")
        };
        // Otherwise what is deleted stays readable in the free parts of the file.
        self.read(|db| Ok(db.execute_batch("PRAGMA secure_delete = ON")?))?;
        let mut own = None;
        loop {
            let (id, through) = self.write(|db| batch(db, &intent, own, plan.through))?;
            own = Some(id);
            if through >= plan.through {
                return Ok(id);
            }
            std::thread::sleep(OTHERS_TURN);
        }
    }

    /// Drops the stored values that no record needs, and gives the space back to the disk.
    pub fn compact(&self) -> Result<()> {
        let mut live = Live::default();
        let dead = self.read(|db| live.unneeded(db))?;
        for some in dead.chunks(space::VALUES_AT_ONCE) {
            self.write(|db| live.drop_unneeded(db, some))?;
            std::thread::sleep(OTHERS_TURN);
        }
        while self.write(|db| space::shrink(db))? {
            std::thread::sleep(OTHERS_TURN);
        }
        space::finish(&self.db).map_err(|fault| self.explain(fault))
    }

    /// The bytes that it takes, once its write-ahead log has been folded in.
    pub fn size(&self) -> Result<u64> {
        self.read(|db| space::size(db))
    }
}

/// The last id below every record of that time or later.
fn last_before(db: &Connection, since: Timestamp) -> Attempt<i64> {
    let query = "SELECT min(id) - 1 FROM records WHERE time >= ?";
    let last: Option<i64> = db.query_row(query, [since.as_microsecond()], |row| row.get(0))?;
    let before_reads = reads::first_since(db, since)?.map(|id| id - 1);
    let last = last.into_iter().chain(before_reads).min();
    last.map_or_else(|| link::last_id(db), Ok)
}

fn plan(db: &Db, through: i64) -> Attempt<Plan> {
    let kept = needed(db, through)?;
    let all: i64 = db.query_row(
        "SELECT count(*) FROM records WHERE id <= ?",
        [through],
        |row| row.get(0),
    )?;
    let mut undone = Undone::default();
    let mut undoable = Vec::new();
    let query = "SELECT id FROM records WHERE id <= ? AND only_read = 0 AND undoable != 'none'
        ORDER BY id DESC";
    for id in ids(db, query, through)? {
        if !kept.contains(&id) && undone.by(db, id)?.whole.is_none() {
            undoable.push(id);
        }
    }
    let lost = checkpoints::all(db)?.into_iter();
    let lost = lost.filter(|checkpoint| checkpoint.record <= through);
    Ok(Plan {
        checkpoints: lost.map(|checkpoint| checkpoint.name).collect(),
        through,
        records: all + reads::count_through(db, through)? - kept.len() as i64,
        kept: kept.into_iter().collect(),
        undoable,
    })
}

/// The records up to `through` that must stay.
fn needed(db: &Db, through: i64) -> Attempt<BTreeSet<i64>> {
    let unsettled = Filter {
        outcomes: vec![
            Outcome::Pending,
            Outcome::Unknown,
            Outcome::Waiting,
            Outcome::Approved,
        ],
        ..Filter::default()
    };
    let mut open = Vec::new();
    for row in [search::list(db, &unsettled)?, holds::open(db)?].concat() {
        if row.undone_by.is_none() {
            open.push(row.id);
            open.extend(row.undoes);
        }
    }
    // Without its undos, a record would seem to stand.
    let mut kept = BTreeSet::new();
    while let Some(id) = open.pop() {
        if id <= through && search::outcome(db, id)?.is_some() && kept.insert(id) {
            open.extend(ids(db, "SELECT undo FROM undos WHERE target = ?", id)?);
        }
    }
    Ok(kept)
}

fn ids(db: &Connection, query: &str, value: i64) -> Attempt<Vec<i64>> {
    let mut select = db.prepare_cached(query)?;
    let rows = select.query_map([value], |row| row.get(0))?;
    Ok(rows.collect::<Result<_, _>>()?)
}

/// Drops the oldest records, and adds the account of all that is now gone to the prune's `own`
/// record. It gives that record's id, and how far it came.
fn batch(db: &Db, intent: &Intent, own: Option<i64>, goal: i64) -> Attempt<(i64, i64)> {
    let (mut pruned, _) = account::latest(db)?;
    let reach = goal.min(pruned.through.saturating_add(RECORDS_AT_ONCE));
    // As of now, and not of the plan: a record may have been reopened since.
    let needed = needed(db, goal)?;
    let mut doomed = ids(db, "SELECT id FROM records WHERE id <= ?", reach)?;
    doomed.retain(|id| !needed.contains(id));
    doomed.sort_unstable();
    for gap in gaps(db, &doomed, reach)? {
        pruned.add(gap);
    }
    pruned.through = pruned.through.max(reach);
    pruned.kept = ids(db, "SELECT id FROM records WHERE id <= ?", pruned.through)?;
    pruned.kept.retain(|id| doomed.binary_search(id).is_err());
    pruned.kept.sort_unstable();

    // First, so that the chain and the ids go on from where they were.
    let (done, time) = (Settlement::bare(Outcome::Done), now());
    let id = match own {
        None => entry::open(db, time, Body::opening(intent, &done, time).after(pruned))?,
        Some(id) => {
            let body = Body::settling(intent, &done, time).after(pruned);
            entry::extend_by(db, existing(db, id)?, body)?.record.id
        }
    };
    let mut delete = db.prepare_cached("DELETE FROM entries WHERE record = ?")?;
    for &id in &doomed {
        delete.execute([id])?;
        index::remove(db, id)?;
    }
    reads::remove_through(db, reach)?;
    index::forget_seconds(db)?;
    Ok((id, reach))
}

/// The runs of entries that these records make up, with the plain reads up to `reach`.
fn gaps(db: &Connection, records: &[i64], reach: i64) -> Attempt<Vec<Gap>> {
    let mut entries = reads::entries_through(db, reach)?;
    for &id in records {
        entries.extend(ids(db, "SELECT seq FROM entries WHERE record = ?", id)?);
    }
    entries.sort_unstable();
    // Before the first entry it is all zeroes. Before any other, an earlier gap has it.
    let hash = |seq: i64| -> Attempt<String> {
        Ok(hex::encode(chain::hash_at(db, seq)?.unwrap_or_default()))
    };
    entries
        .chunk_by(|a, b| a + 1 == *b)
        .filter_map(|run| Some((*run.first()?, *run.last()?)))
        .map(|(first, last)| {
            Ok(Gap {
                first,
                last,
                from: hash(first - 1)?,
                to: hash(last)?,
            })
        })
        .collect()
}
