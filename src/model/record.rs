//! What the journal keeps of a call.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    ApprovalScope, Change, Class, Evidence, Forward, Grant, Portion, Preflight, Preview, Scope,
};

/// An id for an operation or a message, which nothing else has had and nobody can guess.
pub fn fresh_id() -> String {
    hex::encode(rand::random::<[u8; 16]>())
}

/// Where a call ran.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    pub name: String,
    /// 0 for a place that was never published.
    pub place_id: u64,
    /// Differs each time the place is opened.
    pub session: String,
    /// `edit`, or `server` or `client` in a playtest.
    pub data_model: String,
    /// The bridge's id for the Studio window.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub studio: Option<String>,
    /// The ids of the other windows that were open, none of which can be this place reopened.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub beside: Vec<String>,
    /// The file that a headless Studio keeps the place in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Decision {
    Allow,
    Ask,
    Deny,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    /// The intent is on disk, and the call may be under way.
    Pending,
    Applied,
    /// The call reported a failure, and changed something all the same.
    Partial,
    Unchanged,
    /// The call was sent, and nothing has shown yet what it did.
    Unknown,
    /// Ran, with nothing in the place to read back: a read, a playtest, an upload.
    Done,
    /// As `Done`, but the tool reported an error.
    Failed,
    /// Changed a playtest, and is gone with it.
    Temporary,
    /// Stopped by the gate.
    Refused,
    /// Waits for a person.
    Waiting,
    /// Approved by a person, and not yet sent again.
    Approved,
    /// Denied by a person.
    Denied,
    /// Withdrawn by the client before it was sent.
    Cancelled,
    /// Nobody answered, or nobody used the approval, in time.
    Expired,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Undoable {
    Full,
    Partial,
    None,
}

/// What is known of a call before it is sent.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Intent {
    pub client: String,
    /// The key of the bridge that carries the call.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bridge: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub place: Option<Place>,
    /// The id under which the runtime keeps this call's receipt.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub operation: Option<String>,
    pub tool: String,
    /// The intended change, as the client put it.
    pub arguments: serde_json::Value,
    pub class: Class,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scope: Option<Scope>,
    pub decision: Decision,
    pub rule: String,
    /// Why the call was refused or waits; for an `admin` record, what happened.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// Equal for two calls that would do the same thing in the same place.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fingerprint: Option<String>,
    /// What an approval of this call grants.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub grants: Vec<Grant>,
    /// In a request: what a person may approve with it, for a time.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kind: Option<ApprovalScope>,
    /// In a request: the kind that would have covered it, had that been allowed in advance.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub allowable: Option<String>,
    /// In a request: what the person was told that it would change.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub preview: Option<Preview>,
    /// For a playtest: what its scripts named outside the place.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub preflight: Option<Preflight>,
    /// The targets and their values, as the runtime read them before the send.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pre_state: Option<serde_json::Value>,
    /// The records that this one takes back.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub undoes: Vec<i64>,
    /// Those of them that it takes back only in part. An undo of release 0.1.0 does not say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub portions: Option<Vec<Portion>>,
    /// In a request of code that is paused: the record of that call, which an approval lets go on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resumes: Option<i64>,
    /// Whether `sync` makes this call again and again by itself. It is not stored.
    #[serde(skip)]
    pub is_poll: bool,
}

/// What became of a call.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Settlement {
    pub outcome: Outcome,
    pub undoable: Undoable,
    /// Read back from Studio, never taken from the bridge's reply.
    #[serde(default)]
    pub changes: Vec<Change>,
    /// Why `undoable` is less than full, one sentence each.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub gaps: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub forward: Option<Box<Forward>>,
    /// What settled it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub evidence: Option<Evidence>,
    /// The error that the call ended with, or why its outcome is unknown.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

/// A call as the journal's entries add up to.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub id: i64,
    pub time: Timestamp,
    #[serde(flatten)]
    pub intent: Intent,
    #[serde(flatten)]
    pub settlement: Settlement,
    /// The undo that took this record back, unless that undo was itself undone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub undone_by: Option<i64>,
    /// While some of it stands: the undos that have taken back the rest.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub partly_undone_by: Vec<i64>,
    /// The undos that have taken back a part of `undone_by`, so that some of this may be back.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub undo_partly_undone_by: Vec<i64>,
}

impl Place {
    /// Whether it can be known again once it has been closed.
    pub fn has_id(&self) -> bool {
        self.place_id != 0 || self.file.is_some()
    }
}

impl Intent {
    /// An intent with only what every record has.
    pub fn new(client: &str, tool: &str, class: Class, decision: Decision, rule: &str) -> Self {
        Self {
            client: client.to_owned(),
            bridge: None,
            place: None,
            operation: None,
            tool: tool.to_owned(),
            arguments: serde_json::json!({}),
            class,
            scope: None,
            decision,
            rule: rule.to_owned(),
            reason: None,
            fingerprint: None,
            grants: Vec::new(),
            kind: None,
            allowable: None,
            preview: None,
            preflight: None,
            pre_state: None,
            undoes: Vec::new(),
            portions: None,
            resumes: None,
            is_poll: false,
        }
    }
}

impl Settlement {
    /// The changes that take these back, in the order in which to make them.
    pub fn reversal(&self) -> Vec<Change> {
        self.changes.iter().rev().map(Change::reversed).collect()
    }

    /// An outcome with nothing to undo.
    pub fn bare(outcome: Outcome) -> Self {
        Self {
            outcome,
            undoable: Undoable::None,
            changes: Vec::new(),
            gaps: Vec::new(),
            forward: None,
            evidence: None,
            error: None,
        }
    }
}

display_as_serialized!(Decision, Outcome, Undoable);
