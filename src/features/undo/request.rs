//! What an undo, or a redo, is asked for.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::choice::Choice;
use crate::journal::Journal;
use crate::journal::order::{self, Position};
use crate::outside::Keys;
use crate::problem::{Problem, Result};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Request {
    pub ids: Vec<i64>,
    /// Whether the `ids` are a stretch of work, such as a task, and are undone as a range is.
    pub ids_are_range: bool,
    pub since: Option<Timestamp>,
    /// As `since`, for that record and all that ran after it.
    pub from: Option<i64>,
    /// Later records to take back with those, such as one that is in their way.
    pub also: Vec<i64>,
    /// Takes back only what the records did to these instances.
    pub only: Vec<Choice>,
    pub except: Vec<Choice>,
    pub client: Option<String>,
    pub studio: Option<String>,
    pub dry_run: bool,
    pub force: bool,
    pub partial: bool,
    /// The `plan` of the report that was shown. If the undo has another by now, it writes nothing.
    pub plan: Option<String>,
    /// Whether a person is known to be the one asking.
    pub attended: bool,
    /// The session that a person has confirmed to hold the records' unpublished place.
    pub confirmed: Option<String>,
    /// Those of the front that asks, for records of Open Cloud.
    pub keys: Keys,
}

impl Request {
    pub fn is_range(&self) -> bool {
        self.since.is_some() || self.from.is_some() || self.ids_are_range
    }

    pub fn has_paths(&self) -> bool {
        !(self.only.is_empty() && self.except.is_empty())
    }

    /// Whether each of its records was asked for, so that none may be passed over.
    pub(super) fn names_records(&self) -> bool {
        !self.ids.is_empty() && !self.ids_are_range
    }

    /// Whether it must do just what its plan says. Otherwise it may do whatever still fits.
    pub(super) fn is_bound(&self) -> bool {
        self.force || self.plan.is_some()
    }

    pub(super) fn wants_latest(&self) -> bool {
        self.ids.is_empty() && !self.is_range() && self.client.is_none()
    }

    /// Where its range begins, if it is for one.
    pub fn start(&self, journal: &Journal) -> Result<Option<Position>> {
        if self.ids_are_range {
            let positions = self.ids.iter().map(|&id| order::position(journal, id));
            let first = positions.collect::<Result<Vec<_>>>()?.into_iter().min();
            let first = first.ok_or_else(|| Problem::new("There is nothing to undo."))?;
            return Ok(Some(first.just_before()));
        }
        Ok(match (self.from, self.since) {
            (Some(id), _) => Some(order::position(journal, id)?.just_before()),
            (None, Some(time)) => Some(order::at(journal, time)?),
            (None, None) => None,
        })
    }
}
