//! Once damage is found, a note beside the file stops every process from writing to it, until a
//! person starts a new journal or `audit verify` finds a sound one there.

use std::path::{Path, PathBuf};

use rusqlite::Connection;
use rusqlite::config::DbConfig;

use super::fault::{Attempt, Fault};

pub(super) fn note(journal: &Path) -> PathBuf {
    journal.with_extension("damaged")
}

pub(super) fn mark(journal: &Path, why: &str) {
    // Where even this cannot be written, neither can the journal.
    let _ = std::fs::write(note(journal), why.trim_end_matches('.'));
}

pub(super) fn unmark(journal: &Path) {
    let _ = std::fs::remove_file(note(journal));
}

pub(super) fn require_unmarked(journal: &Path) -> Attempt<()> {
    match std::fs::read(note(journal)) {
        Ok(why) => Err(Fault::SetAside(String::from_utf8_lossy(&why).into_owned())),
        Err(_) => Ok(()),
    }
}

/// Closing it would otherwise fold the write-ahead log into the file.
pub(super) fn leave_untouched(db: &Connection) {
    let _ = db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true);
}
