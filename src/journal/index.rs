//! The tables that are derived from the entries, to make a [search](super::search) fast.

use std::collections::BTreeSet;

use jiff::Timestamp;
use rusqlite::types::Value as Sql;
use rusqlite::{Connection, OptionalExtension, Row, params, params_from_iter};

use super::body::Folded;
use super::fault::Attempt;
use super::undone;
use crate::model::{Change, Class, Decision, Intent, Outcome, Scope, Settlement, Target};

const COLUMNS: &str = "id, last_entry, time, client, tool, class, scope, decision, outcome, \
    undoable, summary, undoes, place, bridge, fingerprint, since, only_read";

/// All that the index holds for one record.
#[derive(Default, PartialEq)]
pub(super) struct Rows {
    /// In the order of [`COLUMNS`].
    record: Vec<Sql>,
    /// As the table `changed` has them.
    paths: Option<String>,
    undos: BTreeSet<(i64, u8)>,
}

impl Rows {
    pub(super) fn derived(folded: &Folded) -> Attempt<Self> {
        let record = &folded.record;
        let (intent, settlement) = (&record.intent, &record.settlement);
        let place = intent.place.as_ref().map(serde_json::to_string);
        let paths: BTreeSet<_> = settlement.changes.iter().flat_map(paths).collect();
        Ok(Self {
            record: vec![
                record.id.into(),
                folded.last_entry.into(),
                record.time.as_microsecond().into(),
                intent.client.clone().into(),
                intent.tool.clone().into(),
                intent.class.to_string().into(),
                intent.scope.map(|scope| scope.to_string()).into(),
                intent.decision.to_string().into(),
                settlement.outcome.to_string().into(),
                settlement.undoable.to_string().into(),
                folded.summary.clone().into(),
                serde_json::to_string(&intent.undoes)?.into(),
                place.transpose()?.into(),
                intent.bridge.clone().into(),
                intent.fingerprint.clone().into(),
                folded.since.map(Timestamp::as_microsecond).into(),
                only_read(intent, settlement).into(),
            ],
            paths: (!paths.is_empty()).then(|| Vec::from_iter(paths).join("\n")),
            undos: undone::rows(record),
        })
    }

    pub(super) fn stored(db: &Connection, id: i64) -> Attempt<Self> {
        let whole = |row: &Row| {
            (0..row.as_ref().column_count())
                .map(|at| row.get(at))
                .collect()
        };
        let record = db
            .prepare_cached(&format!("SELECT {COLUMNS} FROM records WHERE id = ?"))?
            .query_row([id], whole)
            .optional()?
            .unwrap_or_default();
        let paths = db
            .prepare_cached("SELECT paths FROM changed WHERE rowid = ?")?
            .query_row([id], |row| row.get(0))
            .optional()?;
        let undos = db
            .prepare_cached("SELECT target, applied FROM undos WHERE undo = ?")?
            .query_map([id], |row| row.try_into())?
            .collect::<Result<_, _>>()?;
        Ok(Self {
            record,
            paths,
            undos,
        })
    }
}

pub(super) fn put(db: &Connection, folded: &Folded) -> Attempt<()> {
    let (id, rows) = (folded.record.id, Rows::derived(folded)?);
    if folded.steps.len() > 1 {
        remove(db, id)?;
    } else {
        db.prepare_cached(
            "INSERT INTO seconds SELECT ?1, ?2 WHERE NOT EXISTS (SELECT 1 FROM seconds WHERE second >= ?1)",
        )?
        .execute([folded.record.time.as_second(), id])?;
    }
    let slots = vec!["?"; rows.record.len()].join(", ");
    db.prepare_cached(&format!(
        "REPLACE INTO records ({COLUMNS}) VALUES ({slots})"
    ))?
    .execute(params_from_iter(rows.record))?;

    if let Some(paths) = rows.paths {
        db.prepare_cached("INSERT INTO changed (rowid, paths) VALUES (?, ?)")?
            .execute(params![id, paths])?;
    }
    let mut insert =
        db.prepare_cached("INSERT INTO undos (target, undo, applied) VALUES (?, ?, ?)")?;
    for (target, applied) in rows.undos {
        insert.execute(params![target, id, applied])?;
    }
    Ok(())
}

pub(super) fn remove(db: &Connection, id: i64) -> Attempt<()> {
    // Even a deletion that finds nothing makes the trigram index write out what it holds back.
    let mut has_paths = db.prepare_cached("SELECT 1 FROM changed_content WHERE id = ?")?;
    let changed = has_paths.exists([id])?;
    let deletions = [
        "DELETE FROM records WHERE id = ?",
        "DELETE FROM undos WHERE undo = ?",
    ];
    let paths = changed.then_some("DELETE FROM changed WHERE rowid = ?");
    for deletion in deletions.into_iter().chain(paths) {
        db.prepare_cached(deletion)?.execute([id])?;
    }
    Ok(())
}

/// Drops the seconds in which only pruned records were stamped.
pub(super) fn forget_seconds(db: &Connection) -> Attempt<()> {
    db.execute(
        "DELETE FROM seconds WHERE second < (SELECT min(time) / 1000000 FROM records)",
        [],
    )?;
    Ok(())
}

/// No record of the time `?` or later has a lower id than this.
pub(super) const FIRST_SINCE: &str =
    "(SELECT record FROM seconds WHERE second >= ? / 1000000 ORDER BY second LIMIT 1)";

/// The first record that `--since` would wrongly leave out.
pub(super) fn hidden(db: &Connection) -> Attempt<Option<i64>> {
    let first = FIRST_SINCE.replace('?', "time");
    let query = format!("SELECT min(id) FROM records WHERE NOT ifnull(id >= {first}, 0)");
    let id: Option<i64> = db.query_row(&query, [], |row| row.get(0))?;
    let falls =
        "SELECT min(record) FROM (SELECT record, lag(record) OVER (ORDER BY second) AS earlier
        FROM seconds) WHERE record < earlier";
    Ok(id.or(db.query_row(falls, [], |row| row.get(0))?))
}

pub(super) fn only_read(intent: &Intent, settlement: &Settlement) -> bool {
    let left_no_trace = match settlement.outcome {
        Outcome::Done | Outcome::Failed => true,
        Outcome::Unchanged => settlement.error.is_none(),
        _ => false,
    };
    matches!(intent.class, Class::Read | Class::Luau)
        && intent.decision == Decision::Allow
        && intent.scope != Some(Scope::External)
        && left_no_trace
}

/// Where a change happened. A move happened in two places.
fn paths(change: &Change) -> Vec<String> {
    fn names(target: &Target) -> impl DoubleEndedIterator<Item = String> {
        target
            .path
            .iter()
            .map(|segment| segment.name.to_lowercase())
    }
    let own = names(change.target()).collect::<Vec<_>>().join(".");
    let under = |parent: &Target| {
        let path = names(parent).chain(names(change.target()).next_back());
        path.collect::<Vec<_>>().join(".")
    };
    match change {
        Change::Move { from, to, .. } => vec![own, under(from), under(to)],
        _ => vec![own],
    }
}
