//! What `diff`, `log` and `show` share.

use std::io::{IsTerminal, stderr};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

pub use crate::features::review::path;
use crate::home::Home;
use crate::journal::Journal;
use crate::model::Place;
use crate::problem::Result;
use crate::text;

const NOTICE_AFTER: Duration = Duration::from_secs(2);

/// Runs `work`, which may read the whole journal, and says so if a person has to wait for it.
pub fn with_notice<T>(work: impl FnOnce() -> T) -> T {
    let (running, wait) = mpsc::channel::<()>();
    let _ = std::thread::Builder::new().spawn(move || {
        if wait.recv_timeout(NOTICE_AFTER) == Err(RecvTimeoutError::Timeout)
            && stderr().is_terminal()
        {
            eprintln!("Reading the whole journal.");
        }
    });
    let result = work();
    drop(running);
    result
}

pub fn open() -> Result<Journal> {
    super::audit::open(&Home::locate()?)
}

pub fn place_name(place: Option<&Place>) -> String {
    place.map_or_else(|| "No place".to_owned(), |it| text::shown(&it.name))
}
