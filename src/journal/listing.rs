//! Listings of all records: those that the index has a row for, and the plain reads.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use rusqlite::params;

use super::body::Folded;
use super::db::Db;
use super::fault::Attempt;
use super::reads;
use super::search::{self, Filter, Summary};

pub(super) fn list(db: &Db, filter: &Filter) -> Attempt<Vec<Summary>> {
    let limit = filter.limit.unwrap_or(usize::MAX);
    let mut rows = search::list(db, filter)?;
    let last = rows.last().filter(|_| rows.len() == limit);
    let after = last.map(|row| row.id).or(filter.after_id);
    rows.extend(plain_reads(db, filter, after.unwrap_or(0), limit)?);
    rows.sort_by_key(|row| Reverse(row.id));
    rows.truncate(limit);
    Ok(rows)
}

/// Newest first. It opens only the blocks that hold a kind of read that the filter lets through.
fn plain_reads(db: &Db, filter: &Filter, after: i64, limit: usize) -> Attempt<Vec<Summary>> {
    let (kinds, mut rows) = (kinds(db, filter)?, Vec::new());
    if kinds.is_empty() {
        return Ok(rows);
    }
    let since = filter.since.map_or(i64::MIN, |it| it.as_microsecond());
    let oldest: Option<i64> = match filter.since {
        // The `+` has it walk the index of times, and not the blocks.
        Some(_) => db
            .prepare_cached("SELECT min(+id) FROM read_blocks WHERE latest >= ?")?
            .query_row([since], |row| row.get(0))?,
        None => Some(0),
    };
    let mut next = db.prepare_cached(
        "SELECT max((SELECT max(block) FROM blocks_by_kind WHERE kind = value AND block BETWEEN ?2 AND ?3))
            FROM json_each(?1)",
    )?;
    let listed = serde_json::to_string(&kinds)?;
    let mut newest = filter.before_id.unwrap_or(i64::MAX).saturating_sub(1);
    while newest > after
        && rows.len() < limit
        && let Some(id) = next.query_row(params![listed, oldest, newest], |row| row.get(0))?
        && let Some(block) = reads::block_around(db, id)?
    {
        let lines = block.lines.iter().rev().filter(|line| {
            (after + 1..=newest).contains(&line.record)
                && line.time >= since
                && kinds.contains(&line.kind)
        });
        for line in lines {
            let row = summary(reads::fold(db, &block, line)?);
            rows.extend(has_words(&row, &filter.words).then_some(row));
            if rows.len() == limit {
                break;
            }
        }
        newest = block.id.saturating_sub(1);
    }
    Ok(rows)
}

fn kinds(db: &Db, filter: &Filter) -> Attempt<BTreeSet<i64>> {
    if filter.hide_reads || filter.target.is_some() || filter.fingerprint.is_some() {
        return Ok(BTreeSet::new());
    }
    let mut select = db.prepare_cached(
        "SELECT id FROM read_kinds WHERE client = ifnull(?1, client) COLLATE NOCASE
            AND client = ifnull(?2, client) COLLATE NOCASE AND tool = ifnull(?3, tool) COLLATE NOCASE
            AND class = ifnull(?4, class) AND (?5 = '[]' OR outcome IN (SELECT value FROM json_each(?5)))",
    )?;
    let values = params![
        filter.client,
        filter.client_or_entry,
        filter.tool,
        filter.class.map(|class| class.to_string()),
        serde_json::to_string(&filter.outcomes)?,
    ];
    let ids = select.query_map(values, |row| row.get(0))?;
    Ok(ids.collect::<Result<_, _>>()?)
}

/// As the index searches a record that has changed no path.
fn has_words(row: &Summary, words: &[String]) -> bool {
    words.iter().all(|word| {
        let text = format!("{} {} {}", row.summary, row.client, row.tool);
        (text.to_ascii_lowercase()).contains(&word.to_ascii_lowercase())
    })
}

fn summary(
    Folded {
        record, summary, ..
    }: Folded,
) -> Summary {
    let (intent, settlement) = (record.intent, record.settlement);
    Summary {
        id: record.id,
        time: record.time,
        client: intent.client,
        tool: intent.tool,
        class: intent.class,
        scope: intent.scope,
        decision: intent.decision,
        outcome: settlement.outcome,
        undoable: settlement.undoable,
        summary,
        undoes: intent.undoes,
        undone_by: None,
        partly_undone_by: Vec::new(),
        undo_partly_undone_by: Vec::new(),
        place: intent.place,
        bridge: intent.bridge,
        resumes: None,
    }
}
