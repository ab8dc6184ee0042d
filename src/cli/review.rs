//! What `diff`, `log` and `show` share.

use super::progress;
pub use crate::features::review::path;
use crate::home::Home;
use crate::journal::Journal;
use crate::model::Place;
use crate::problem::Result;
use crate::text;

/// Runs `work`, which may read the whole journal.
pub fn reading<T>(work: impl FnOnce() -> T) -> T {
    progress::during("Reading the history", work)
}

pub fn open() -> Result<Journal> {
    super::audit::open(&Home::locate()?)
}

pub fn place_name(place: Option<&Place>) -> String {
    place.map_or_else(|| "No place".to_owned(), |it| text::shown(&it.name))
}
