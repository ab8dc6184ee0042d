//! Names for points in the history. Each is a record, which its fingerprint finds.

use jiff::Timestamp;
use serde::Serialize;

use super::body::Body;
use super::db::Db;
use super::fault::{Attempt, Fault};
use super::{Filter, Journal, entry, existing, now, search};
use crate::model::{Class, Decision, Intent, Outcome, SHELL, Settlement};
use crate::problem::{Problem, Result};
use crate::text;

const TOOL: &str = "checkpoint";

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Checkpoint {
    pub name: String,
    pub record: i64,
    pub time: Timestamp,
}

/// Names the present point. A name is never moved: an agent may run this, and a person counts on it.
pub fn add(journal: &Journal, name: Option<&str>) -> Result<Checkpoint> {
    journal.write(|db| {
        let numbered = format!("{TOOL}-{}", super::link::last_id(db)?.saturating_add(1));
        let name = name.map_or(numbered, str::to_owned);
        if let Some(taken) = matching(db, named(&name))?.first() {
            let (name, when) = (&taken.name, text::when(taken.time));
            let cause = format!("There is a checkpoint \"{name}\" already, from {when}.");
            let hint = "Choose another name. `placeguard checkpoint --list` lists them.";
            return Err(Fault::Refused(Problem::new(cause).hint(hint)));
        }
        let intent = Intent {
            arguments: serde_json::json!({ "name": name }),
            fingerprint: named(&name).fingerprint,
            ..Intent::new(SHELL, TOOL, Class::Admin, Decision::Allow, TOOL)
        };
        let (done, time) = (Settlement::bare(Outcome::Done), now());
        let record = entry::open(db, time, Body::opening(&intent, &done, time))?;
        Ok(Checkpoint { name, record, time })
    })
}

/// Newest first.
pub fn list(journal: &Journal) -> Result<Vec<Checkpoint>> {
    journal.read(all)
}

/// The ids of their records, newest first.
pub fn records(journal: &Journal) -> Result<Vec<i64>> {
    let rows = journal.list(&among_checkpoints(Filter::default()))?;
    Ok(rows.iter().map(|row| row.id).collect())
}

/// In any letter case.
pub fn find(journal: &Journal, name: &str) -> Result<Option<Checkpoint>> {
    journal.read(|db| Ok(matching(db, named(name))?.pop()))
}

pub(super) fn all(db: &Db) -> Attempt<Vec<Checkpoint>> {
    matching(db, Filter::default())
}

fn named(name: &str) -> Filter {
    Filter {
        fingerprint: Some(format!("{TOOL} {}", name.to_lowercase())),
        ..Filter::default()
    }
}

fn among_checkpoints(filter: Filter) -> Filter {
    Filter {
        tool: Some(TOOL.to_owned()),
        class: Some(Class::Admin),
        ..filter
    }
}

fn matching(db: &Db, filter: Filter) -> Attempt<Vec<Checkpoint>> {
    let filter = among_checkpoints(filter);
    let load = |row: search::Summary| {
        let arguments = existing(db, row.id)?.record.intent.arguments;
        let name = arguments.get("name").and_then(|name| name.as_str());
        Ok(Checkpoint {
            name: name.unwrap_or_default().to_owned(),
            record: row.id,
            time: row.time,
        })
    };
    search::list(db, &filter)?.into_iter().map(load).collect()
}
