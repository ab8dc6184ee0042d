//! What a reopened place lacks, and what a redo did, would do, or could not do.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::features::undo::{Conflict, left_behind, plain};
use crate::model::Change;
use crate::text;

/// More ids than this are counted, not listed.
const MOST_LISTED: usize = 12;

/// How it is with a record that the place lacks something of.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RedoStatus {
    Redoable,
    /// The place has neither what it found nor what it left.
    Conflict,
    /// The record holds too little to be applied.
    Lost,
    /// The save is newer than it, so someone has taken it back by hand.
    Reverted,
}

/// What one reopened place lacks.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Missing {
    pub place: String,
    /// Its window's id, if others are open.
    pub studio: Option<String>,
    /// False for an unpublished place, which is known by its name alone.
    pub certain: bool,
    /// When the oldest record that a redo would apply was sent.
    pub since: Option<Timestamp>,
    pub records: BTreeMap<i64, RedoStatus>,
    /// Why it could not be found out.
    pub problem: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Redone,
    /// Some of it was applied, and the rest is in `conflicts` and `gaps`.
    Partial,
    /// Nothing was changed, and it would fit.
    DryRun,
    /// Nothing was changed, because of later work or of what a record does not hold.
    Conflict,
    /// Nothing was changed: a person must first say that the open place is the records'.
    Unconfirmed,
    /// The place lacks nothing of what was asked for.
    #[default]
    Nothing,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Report {
    pub status: Status,
    /// The records that the place lacks something of, oldest first.
    pub redoes: Vec<i64>,
    /// The redo's own record.
    pub record: Option<i64>,
    /// The name of the place, and the session that it is open in. Empty if none was reopened.
    pub place: String,
    pub session: String,
    pub changes: Vec<Change>,
    pub conflicts: Vec<Conflict>,
    /// What of it only a person may allow, a sentence each.
    pub asks: Vec<String>,
    /// What is not applied, a sentence each.
    pub gaps: Vec<String>,
}

/// "record 4", "records 4, 5" or "30 records".
pub fn which(ids: &[i64]) -> String {
    let listed = Vec::from_iter(ids.iter().take(MOST_LISTED).map(i64::to_string)).join(", ");
    match ids.len() {
        1 => format!("record {listed}"),
        2..=MOST_LISTED => format!("records {listed}"),
        count => format!("{count} records"),
    }
}

impl Report {
    /// The report for a terminal, escaped and masked.
    pub fn describe(&self, colour: bool) -> String {
        let diff = (self.status == Status::DryRun).then(|| text::changes(&self.changes, colour));
        self.headline() + &diff.unwrap_or_default() + &self.caveats(colour)
    }

    pub fn headline(&self) -> String {
        let (which, place) = (which(&self.redoes), &self.place);
        let summary = text::summary(&self.changes);
        let own = self.record.map(|id| format!(" This redo is record {id}."));
        let own = own.unwrap_or_default();
        plain(match self.status {
            Status::Redone => format!("Redid {which}: {summary}.{own}"),
            Status::Partial => format!("Redid part of {which}: {summary}.{own}"),
            Status::DryRun => format!(
                "Redoing {which} in {place} would {}.",
                text::forecast(&self.changes)
            ),
            Status::Conflict => format!(
                "Cannot redo {which}. {}",
                left_behind(self.record, &self.changes)
            ),
            Status::Unconfirmed => format!(
                "{place} is unpublished and has been reopened, so a person must confirm that \
                 it is the same place as in {which}. Nothing was changed."
            ),
            Status::Nothing if place.is_empty() => {
                "There is nothing to redo: placeguard found no matching changes from a Studio \
                 that has since closed."
                    .to_owned()
            }
            Status::Nothing => format!("There is nothing to redo in {place}."),
        })
    }

    /// What conflicts, what needs a person, and what is not applied.
    pub fn caveats(&self, colour: bool) -> String {
        let conflicts = self.conflicts.iter().map(|it| it.describe(colour));
        let asks = self.asks.iter().filter(|_| self.record.is_none());
        let asks = asks.map(|ask| plain(format!("Needs a person: {ask}")));
        let gaps = self
            .gaps
            .iter()
            .map(|gap| plain(format!("Not redone: {gap}")));
        conflicts.chain(asks).chain(gaps).collect()
    }
}
