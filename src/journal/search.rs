//! Finding records by the [index](super::index), without reading their entries.

use std::cmp::Reverse;

use jiff::Timestamp;
use rusqlite::types::Value as Sql;
use rusqlite::{OptionalExtension, Row, params_from_iter};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::body::timestamp;
use super::db::Db;
use super::fault::Attempt;
use super::index::FIRST_SINCE;
use super::undone::{Undone, Undos};
use crate::model::{Class, Decision, Outcome, Place, Scope, Undoable};

/// Which records to list. The default is all of them.
#[derive(Debug, Clone, Default)]
pub struct Filter {
    pub since: Option<Timestamp>,
    pub before_id: Option<i64>,
    pub after_id: Option<i64>,
    /// Each is part of the summary, the client, the tool or a changed path. No index serves this.
    pub words: Vec<String>,
    pub client: Option<String>,
    /// As `client`, or the name that a write's front was started under.
    pub client_or_entry: Option<String>,
    pub tool: Option<String>,
    /// Part of a changed instance's dotted path, in any letter case.
    pub target: Option<String>,
    pub class: Option<Class>,
    /// Any of these; empty for any at all.
    pub outcomes: Vec<Outcome>,
    pub fingerprint: Option<String>,
    /// Leaves out the calls that were allowed and only read.
    pub hide_reads: bool,
    pub limit: Option<usize>,
}

/// One line of `audit --json`.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Summary {
    pub id: i64,
    pub time: Timestamp,
    pub client: String,
    pub tool: String,
    pub class: Class,
    pub scope: Option<Scope>,
    pub decision: Decision,
    pub outcome: Outcome,
    pub undoable: Undoable,
    /// One masked line.
    pub summary: String,
    pub undoes: Vec<i64>,
    pub undone_by: Option<i64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub partly_undone_by: Vec<i64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub undo_partly_undone_by: Vec<i64>,
    pub place: Option<Place>,
    pub bridge: Option<String>,
    /// As [`Intent::resumes`](crate::model::Intent::resumes). Such a record is no write itself.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resumes: Option<i64>,
}

pub(super) fn outcome(db: &Db, id: i64) -> Attempt<Option<Outcome>> {
    let mut select = db.prepare_cached("SELECT outcome, since FROM records WHERE id = ?")?;
    select
        .query_and_then([id], |row| current_outcome(db, row))?
        .next()
        .transpose()
}

/// Plain reads are left out, since they have no rows here.
pub(super) fn list(db: &Db, filter: &Filter) -> Attempt<Vec<Summary>> {
    if filter.target.is_some() {
        // The walk goes down the records that changed a path which holds it.
        let tables = "changed CROSS JOIN records ON id = changed.rowid";
        let named = format!(
            "(client = ? COLLATE NOCASE OR {} = ? COLLATE NOCASE)",
            of_origin("entry")
        );
        return select(db, filter, (tables, "changed.rowid"), &named);
    }
    let mut rows = select(db, filter, ("records", "id"), "client = ? COLLATE NOCASE")?;
    if filter.client_or_entry.is_some() {
        // No one index has both names, so each is walked by itself.
        let tables = "origins CROSS JOIN records ON id = record";
        rows.extend(select(
            db,
            filter,
            (tables, "record"),
            "entry = ? COLLATE NOCASE",
        )?);
        rows.sort_by_key(|row| Reverse(row.id));
        rows.dedup_by_key(|row| row.id);
        rows.truncate(filter.limit.unwrap_or(usize::MAX));
    }
    Ok(rows)
}

/// Walks `tables` down the column `id`. `named` is the condition for `client_or_entry`.
fn select(
    db: &Db,
    filter: &Filter,
    (tables, id): (&str, &str),
    named: &str,
) -> Attempt<Vec<Summary>> {
    let (conditions, values) = conditions(db, filter, id, named);
    let limit = filter.limit.and_then(|limit| i64::try_from(limit).ok());
    let limit = limit.unwrap_or(-1);
    let query = format!(
        "SELECT records.* FROM {tables} WHERE {conditions} ORDER BY {id} DESC LIMIT {limit}"
    );
    let mut undone = Undone::default();
    db.prepare(&query)?
        .query_and_then(params_from_iter(values), |row| {
            summary(db, row, undone.by(db, row.get("id")?)?)
        })?
        .collect()
}

/// The `WHERE` clause, and the values of its parameters. Only our own words enter the text.
fn conditions(db: &Db, filter: &Filter, id: &str, named: &str) -> (String, Vec<Sql>) {
    let mut clauses = vec![
        if filter.hide_reads {
            "only_read = 0"
        } else {
            "1"
        }
        .to_owned(),
    ];
    // There are few classes, so any other index narrows the search more. A `+` forgoes this one.
    let narrower = filter.client.is_some()
        || filter.client_or_entry.is_some()
        || filter.tool.is_some()
        || !filter.outcomes.is_empty();
    let class = if narrower { "+class = ?" } else { "class = ?" };
    let mut values = Vec::new();
    let mut require = |clause: &str, value: Sql| {
        if value != Sql::Null {
            values.push(value);
            clauses.push(clause.replace('?', &format!("?{}", values.len())));
        }
    };
    require(
        // The bound on `id` ends the walk at the oldest match. The `+` keeps the walk in id order.
        &format!("+time >= ? AND {id} >= {FIRST_SINCE}"),
        filter.since.map(Timestamp::as_microsecond).into(),
    );
    require(&format!("{id} < ?"), filter.before_id.into());
    require(&format!("{id} > ?"), filter.after_id.into());
    for word in &filter.words {
        // SQLite folds the case of ASCII alone, so the word goes both as typed and as paths are kept.
        require(
            "(instr(lower(summary || ' ' || client || ' ' || tool), lower(? ->> 0)) \
             OR EXISTS (SELECT 1 FROM changed AS own WHERE own.rowid = records.id AND instr(own.paths, ? ->> 1)))",
            serde_json::json!([word, searched_path(word)])
                .to_string()
                .into(),
        );
    }
    require("client = ? COLLATE NOCASE", filter.client.clone().into());
    require(named, filter.client_or_entry.clone().into());
    require("tool = ? COLLATE NOCASE", filter.tool.clone().into());
    require(class, filter.class.map(|class| class.to_string()).into());
    require("fingerprint = ?", filter.fingerprint.clone().into());
    if let Some(path) = filter.target.as_deref().map(searched_path) {
        // The index knows runs of three characters, and a NUL would end its query.
        match path.chars().count() >= 3 && !path.contains('\0') {
            true => require(
                "changed MATCH ?",
                format!("\"{}\"", path.replace('"', "\"\"")).into(),
            ),
            false => require("instr(changed.paths, ?)", path.into()),
        }
    }
    if !filter.outcomes.is_empty() {
        // Most records are reads that are `done`, so that outcome's index narrows nothing.
        let wide = filter.hide_reads && filter.outcomes.contains(&Outcome::Done);
        let forgo = if wide { "+" } else { "" };
        clauses.push(format!("{forgo}{}", any_outcome(db, &filter.outcomes)));
    }
    (clauses.join(" AND "), values)
}

/// SQL for a field of the [origin](super::origin) of a row of `records`. The format has no column for it.
pub(super) fn of_origin(field: &str) -> String {
    format!(
        "(SELECT max(iif(json_valid(body), body ->> '$.origin.{field}', NULL))
        FROM entries WHERE record = records.id)"
    )
}

fn searched_path(text: &str) -> String {
    let text = text.to_lowercase();
    text.strip_prefix("game.").unwrap_or(&text).to_owned()
}

fn any_outcome(db: &Db, outcomes: &[Outcome]) -> String {
    let (oldest, newest) = db.fresh().into_inner();
    let mut stored: Vec<_> = outcomes.iter().map(|word| format!("'{word}'")).collect();
    let wanted = stored.join(", ");
    if outcomes.contains(&Outcome::Expired) {
        stored.push("'waiting', 'approved'".to_owned());
    }
    format!(
        "outcome IN ({}) AND iif(since NOT BETWEEN {oldest} AND {newest}, 'expired', outcome) IN ({wanted})",
        stored.join(", ")
    )
}

fn summary(db: &Db, row: &Row, undos: Undos) -> Attempt<Summary> {
    let (undone_by, partly_undone_by, undo_partly_undone_by) = undos.shown();
    let place: Option<String> = row.get("place")?;
    let (id, decision) = (row.get("id")?, word(row, "decision")?);
    Ok(Summary {
        id,
        time: timestamp(row.get("time")?)?,
        client: row.get("client")?,
        tool: row.get("tool")?,
        class: word(row, "class")?,
        scope: word(row, "scope")?,
        decision,
        outcome: current_outcome(db, row)?,
        undoable: word(row, "undoable")?,
        summary: row.get("summary")?,
        undoes: serde_json::from_str(&row.get::<_, String>("undoes")?)?,
        undone_by,
        partly_undone_by,
        undo_partly_undone_by,
        place: place.as_deref().map(serde_json::from_str).transpose()?,
        bridge: row.get("bridge")?,
        resumes: match decision {
            Decision::Ask => resumes(db, id)?,
            Decision::Allow | Decision::Deny => None,
        },
    })
}

/// The format has no column for it, so it is read from the request's first entry, even a damaged one.
fn resumes(db: &Db, id: i64) -> Attempt<Option<i64>> {
    let query = "SELECT iif(json_valid(body), body ->> '$.intent.resumes', NULL)
        FROM entries WHERE record = ? ORDER BY seq LIMIT 1";
    let found = db.prepare_cached(query)?.query_row([id], |row| row.get(0));
    Ok(found.optional()?.flatten())
}

fn current_outcome(db: &Db, row: &Row) -> Attempt<Outcome> {
    let since = row.get::<_, Option<i64>>("since")?.map(timestamp);
    Ok(db.aged(word(row, "outcome")?, since.transpose()?))
}

/// An enum, from its JSON name.
fn word<T: DeserializeOwned>(row: &Row, column: &str) -> Attempt<T> {
    let word: Option<String> = row.get(column)?;
    Ok(serde_json::from_value(word.into())?)
}
