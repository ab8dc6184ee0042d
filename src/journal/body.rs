//! What an entry says, and how a record's entries add up.

use std::borrow::Cow;
use std::collections::BTreeMap;

use jiff::Timestamp;
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use super::db::{Db, is_open};
use super::fault::{Attempt, Fault};
use super::origin::Origin;
use super::pack;
use super::pruned::Pruned;
use crate::model::{Decision, Forward, Grant, Intent, Outcome, Place, Record, Settlement};
use crate::text;

/// What one entry says. A field that is added later must be optional.
#[derive(Serialize, Deserialize)]
pub(super) struct Body<'a> {
    /// In a record's first entry, and in no other.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    intent: Option<Cow<'a, Intent>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    start: Option<Start>,
    /// What a person has allowed since the record's first entry.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    grants: Vec<Grant>,
    settlement: Cow<'a, Settlement>,
    /// Stored, so that a release that words it differently still verifies this entry's index.
    summary: String,
    /// When a request or an approval began to age, by a clock that is never set back.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    since: Option<Timestamp>,
    /// In the entries of a prune: all that is gone by then.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pruned: Option<Pruned>,
    /// In the first entry that gives a write a lasting outcome.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    origin: Option<Origin>,
}

/// The part of an intent that is known only when an approved call is about to be sent.
#[derive(Serialize, Deserialize)]
pub(super) struct Start {
    pub place: Option<Place>,
    pub operation: Option<String>,
    pub pre_state: Option<Value>,
}

/// One outcome in the life of a record.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Step {
    pub time: Timestamp,
    pub outcome: Outcome,
}

/// A record as stored: not yet expired, and with no `undone_by`.
pub(super) struct Folded {
    pub record: Record,
    pub summary: String,
    pub since: Option<Timestamp>,
    pub last_entry: i64,
    pub steps: Vec<Step>,
    pub pruned: Option<Pruned>,
}

impl<'a> Body<'a> {
    pub(super) fn opening(
        intent: &'a Intent,
        settlement: &'a Settlement,
        since: Timestamp,
    ) -> Self {
        Self {
            intent: Some(Cow::Borrowed(intent)),
            ..Self::settling(intent, settlement, since)
        }
    }

    pub(super) fn settling(intent: &Intent, settlement: &'a Settlement, since: Timestamp) -> Self {
        Self {
            intent: None,
            start: None,
            grants: Vec::new(),
            settlement: Cow::Borrowed(settlement),
            summary: text::headline(intent, settlement),
            since: is_open(settlement.outcome).then_some(since),
            pruned: None,
            origin: None,
        }
    }

    /// The fields that grow with a write are read apart from the rest.
    pub(super) fn unpack(db: &Connection, json: &str) -> Attempt<Self> {
        let mut body: Value = serde_json::from_str(json)?;
        let mut lift = |field| match body.get_mut("settlement") {
            Some(settlement) => pack::lift(db, settlement, field),
            None => Ok(None),
        };
        let changes = lift("changes")?.map(|json| pack::items(db, &json));
        let forward = lift("forward")?.map(|json| unpack_forward(db, &json));
        pack::unpack(db, &mut body)?;
        let mut body: Self = serde_json::from_value(body)?;
        if let Some(changes) = changes {
            body.settlement.to_mut().changes = changes?;
        }
        if let Some(forward) = forward {
            body.settlement.to_mut().forward = Some(Box::new(forward?));
        }
        Ok(body)
    }

    pub(super) fn steadied(self, db: &Db) -> Self {
        let since = self.since.map(|since| db.steady(since));
        Self { since, ..self }
    }

    pub(super) fn starting(self, start: Option<Start>) -> Self {
        Self { start, ..self }
    }

    pub(super) fn granting(self, grants: Vec<Grant>) -> Self {
        Self { grants, ..self }
    }

    pub(super) fn coming_from(self, origin: Option<Origin>) -> Self {
        Self { origin, ..self }
    }

    pub(super) fn after(self, pruned: Pruned) -> Self {
        Self {
            pruned: Some(pruned),
            ..self
        }
    }
}

impl Folded {
    pub(super) fn outcome_now(&self, db: &Db) -> Outcome {
        db.aged(self.record.settlement.outcome, self.since)
    }

    pub(super) fn add(
        so_far: Option<Self>,
        id: i64,
        seq: i64,
        time: Timestamp,
        body: Body,
    ) -> Attempt<Self> {
        let (opened, mut intent, mut steps) = match (so_far, body.intent) {
            (None, Some(intent)) => (time, intent.into_owned(), Vec::new()),
            (Some(Self { record, steps, .. }), None) => (record.time, record.intent, steps),
            _ => return Err(Fault::Damaged(format!("entry {seq} is out of place"))),
        };
        if let Some(start) = body.start {
            intent.place = start.place;
            intent.operation = start.operation;
            intent.pre_state = start.pre_state;
        }
        // Code that removes its client's own work goes on with nobody asked.
        let is_own = |grant: &Grant| matches!(grant, Grant::OwnWork { .. });
        if !body.grants.is_empty() && !body.grants.iter().any(is_own) {
            intent.decision = Decision::Ask;
        }
        intent.grants.extend(body.grants);
        let outcome = body.settlement.outcome;
        steps.push(Step { time, outcome });
        Ok(Self {
            record: Record {
                id,
                time: opened,
                intent,
                settlement: body.settlement.into_owned(),
                undone_by: None,
                partly_undone_by: Vec::new(),
                undo_partly_undone_by: Vec::new(),
            },
            summary: body.summary,
            since: body.since,
            last_entry: seq,
            steps,
            pruned: body.pruned,
        })
    }
}

fn unpack_forward(db: &Connection, json: &[u8]) -> Attempt<Forward> {
    let mut fields: BTreeMap<String, &RawValue> = serde_json::from_slice(json)?;
    let earlier = fields.remove("earlier").map_or("[]", RawValue::get);
    Ok(Forward {
        earlier: pack::items(db, earlier.as_bytes())?,
        rest: pack::read(db, &serde_json::to_string(&fields)?)?,
    })
}

pub(super) fn timestamp(microseconds: i64) -> Attempt<Timestamp> {
    Timestamp::from_microsecond(microseconds).map_err(|error| Fault::Damaged(error.to_string()))
}
