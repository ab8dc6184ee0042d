//! One open Studio.

use serde::Serialize;

/// A Studio window, as its bridge lists it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Window {
    pub id: String,
    pub name: String,
    /// 0 for a place that was never published.
    pub place_id: u64,
    /// Other ids that reach it, such as those of its multiplayer test.
    #[serde(skip)]
    pub aliases: Vec<String>,
}
