//! Finding the record that accounts for the missing ones.

use rusqlite::{Connection, OptionalExtension};
use serde::Serialize;

use super::entry;
use super::fault::Attempt;
use super::pruned::{HOLDER, PERSON, PRUNE, Pruned, RENEW, RESET};
use crate::problem::Problem;

/// The record that accounts for the missing ones.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Account {
    pub record: i64,
    pub time: jiff::Timestamp,
    /// `prune`, `reset` where a damaged journal was set aside, or `renew` where one was deleted.
    pub tool: String,
    pub through: i64,
    pub kept: Vec<i64>,
}

pub(super) fn latest(db: &Connection) -> Attempt<(Pruned, Option<Account>)> {
    let query = "SELECT id FROM records WHERE tool COLLATE NOCASE IN (?, ?, ?)
            AND +client IN (?, ?) AND +class = 'admin' ORDER BY last_entry DESC LIMIT 1";
    let names = [PRUNE, RESET, RENEW, PERSON, HOLDER];
    let id = db.query_row(query, names, |row| row.get(0));
    let folded = id.optional()?.map(|id| entry::fold(db, id)).transpose()?;
    let Some((record, pruned)) = folded
        .flatten()
        .and_then(|folded| Some((folded.record, folded.pruned?)))
    else {
        return Ok((Pruned::default(), None));
    };
    let account = Account {
        record: record.id,
        time: record.time,
        tool: record.intent.tool,
        through: pruned.through,
        kept: pruned.kept.clone(),
    };
    Ok((pruned, Some(account)))
}

/// Why there is no record `id`, if there once was.
pub(super) fn why_gone(db: &Connection, id: i64) -> Attempt<Option<Problem>> {
    let (pruned, account) = latest(db)?;
    Ok(account.filter(|_| pruned.covers(id)).map(|account| {
        let fate = match account.tool.as_str() {
            RESET => "was in a damaged journal that has been set aside",
            RENEW => "was in a journal that has been deleted",
            _ => "was pruned",
        };
        Problem::new(format!(
            "Record {id} {fate}, and can no longer be shown or undone."
        ))
        .hint(format!("See `placeguard audit show {}`.", account.record))
    }))
}
