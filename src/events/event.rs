//! One thing that happened.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::text;

/// In characters.
const LONGEST_MESSAGE: usize = 1000;
const LONGEST_NAME: usize = 100;
/// In bytes of JSON.
const LARGEST_DATA: usize = 4000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum EventKind {
    Error,
    /// A print or a warning.
    Log,
    Assertion,
    Milestone,
    Playtest,
    /// A Studio, or a DataModel of a playtest, came or went.
    Peer,
    /// A Studio crashed, closed, fell silent or answered again.
    Studio,
    Job,
    /// A watch has a new answer, or has ended.
    Look,
    Approval,
    Mode,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Event {
    /// Its place in the stream, which gives it.
    pub seq: u64,
    pub time: Timestamp,
    pub kind: EventKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub studio: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dm: Option<String>,
    pub message: String,
    #[serde(skip_serializing_if = "Value::is_null")]
    pub data: Value,
}

impl Event {
    pub fn new(kind: EventKind, message: impl AsRef<str>) -> Self {
        Self {
            seq: 0,
            time: Timestamp::now(),
            kind,
            studio: None,
            dm: None,
            message: text::shorten(message.as_ref(), LONGEST_MESSAGE).into_owned(),
            data: Value::Null,
        }
    }

    /// `dm` is spelt as tools take it: `edit`, `server` or `client:N`.
    #[must_use]
    pub fn at(self, studio: impl AsRef<str>, dm: impl AsRef<str>) -> Self {
        let name = |name: &str| Some(text::shorten(name, LONGEST_NAME).into_owned());
        Self {
            studio: name(studio.as_ref()),
            dm: name(dm.as_ref()),
            ..self
        }
    }

    #[must_use]
    pub fn with(self, data: Value) -> Self {
        let data = match data.to_string().len() {
            ..=LARGEST_DATA => data,
            bytes => json!({ "omitted_bytes": bytes }),
        };
        Self { data, ..self }
    }
}
