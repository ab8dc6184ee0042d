//! What an undo, or a redo, is asked for.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::outside::Keys;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Request {
    pub ids: Vec<i64>,
    pub since: Option<Timestamp>,
    pub client: Option<String>,
    pub studio: Option<String>,
    pub dry_run: bool,
    pub force: bool,
    pub partial: bool,
    /// Whether a person is known to be the one asking.
    pub attended: bool,
    /// The session that a person has confirmed to hold the records' unpublished place.
    pub confirmed: Option<String>,
    /// Those of the front that asks, for records of Open Cloud.
    pub keys: Keys,
}

impl Request {
    pub(super) fn wants_latest(&self) -> bool {
        self.ids.is_empty() && self.since.is_none() && self.client.is_none()
    }
}
