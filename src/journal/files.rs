//! Which files a connection has open. Unix lets them be deleted or replaced under it, and SQLite
//! then goes on writing where nobody can read.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use super::fault::{Attempt, Fault};
use crate::os::{self, FileId};

/// What SQLite adds to a database's name for its write-ahead log, and for the index of that.
pub(super) const LOG_ENDINGS: [&str; 2] = ["-shm", "-wal"];

#[derive(Debug)]
pub(super) struct OpenFiles {
    database: OpenFile,
    logs: [OpenFile; 2],
    /// It is never cleared, since a new file can get the id of one that has been closed.
    is_lost: AtomicBool,
}

#[derive(Debug)]
struct OpenFile {
    path: PathBuf,
    id: FileId,
}

impl OpenFile {
    fn at(path: PathBuf) -> io::Result<Self> {
        let id = os::file_id(&path)?;
        Ok(Self { path, id })
    }

    /// `None` if nothing has its name now.
    fn is_in_place(&self) -> Option<bool> {
        os::file_id(&self.path).ok().map(|id| id == self.id)
    }
}

impl OpenFiles {
    /// The connection must have read something, which opens the log.
    pub fn of(database: &Path) -> io::Result<Self> {
        // SQLite keeps the log beside the file that a link leads to.
        let real = match database.is_symlink() {
            true => std::fs::canonicalize(database)?,
            false => database.to_owned(),
        };
        let [index, log] = LOG_ENDINGS.map(|ending| OpenFile::at(beside(&real, ending)));
        Ok(Self {
            database: OpenFile::at(database.to_owned())?,
            logs: [index?, log?],
            is_lost: AtomicBool::new(false),
        })
    }

    pub fn are_in_place(&self) -> bool {
        let mut all = self.logs.iter().chain([&self.database]);
        if !all.all(|file| file.is_in_place() == Some(true)) {
            self.give_up();
        }
        !self.is_lost.load(Ordering::Relaxed)
    }

    pub fn require_in_place(&self) -> Attempt<()> {
        self.are_in_place().then_some(()).ok_or(Fault::Lost)
    }

    pub fn give_up(&self) {
        self.is_lost.store(true, Ordering::Relaxed);
    }

    /// Whether these are lost, and a new connection would find a journal.
    pub fn have_successor(&self) -> bool {
        !self.are_in_place() && self.database.is_in_place().is_some()
    }

    /// Closing folds the log into the database, which saves the records of a log that was deleted.
    /// It then deletes whatever has the log's name, which must not be another journal's.
    pub fn may_checkpoint(&self) -> bool {
        let is_anothers = |log: &OpenFile| log.is_in_place() == Some(false);
        self.database.is_in_place() == Some(true) && !self.logs.iter().any(is_anothers)
    }
}

pub(super) fn beside(database: &Path, ending: &str) -> PathBuf {
    let mut name = database.as_os_str().to_owned();
    name.push(ending);
    name.into()
}
