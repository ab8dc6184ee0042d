//! The one journal of a controller. It knows records by id, so it never moves on to another.

use std::sync::Arc;

use parking_lot::Mutex;

use super::fault::Fault;
use super::files::OpenFiles;
use super::{FILE, Journal};
use crate::home::Home;
use crate::problem::Result;

/// A quarter of SQLite's default. A controller mostly appends, and the system caches the file too.
const CACHE_KILOBYTES: i64 = 500;

/// The journal, while it can be opened. Reads must go on when it cannot.
pub struct PinnedJournal {
    home: Home,
    journal: Option<Journal>,
    watch: JournalWatch,
}

/// Follows a [`PinnedJournal`] from any thread.
#[derive(Clone, Default)]
pub struct JournalWatch(Arc<Mutex<Option<Arc<OpenFiles>>>>);

impl PinnedJournal {
    pub fn new(home: &Home) -> Self {
        Self {
            home: home.clone(),
            journal: None,
            watch: JournalWatch::default(),
        }
    }

    pub fn watch(&self) -> JournalWatch {
        self.watch.clone()
    }

    /// Once the files that it first opened are deleted or replaced, this fails for good.
    pub fn open(&mut self) -> Result<&Journal> {
        let lost = || Fault::Lost.explain(&self.home.file(FILE));
        if self.watch.is_lost() {
            self.journal = None;
            return Err(lost());
        }
        // A damaged file is opened afresh each time, since a person may have put a copy back.
        if self.journal.as_ref().is_none_or(Journal::is_set_aside) {
            let journal = Journal::open(&self.home)?;
            let _ = journal
                .db
                .pragma_update(None, "cache_size", -CACHE_KILOBYTES);
            // What this finds stops the writes, and the rest can still be listed.
            let _ = journal.check_tail();
            *self.watch.0.lock() = Some(Arc::clone(&journal.files));
            self.journal = Some(journal);
        }
        self.journal.as_ref().ok_or_else(lost)
    }
}

impl JournalWatch {
    /// Whether the home has a journal that only a new controller can write to.
    pub fn is_superseded(&self) -> bool {
        let files = self.0.lock();
        files.as_ref().is_some_and(|it| it.have_successor())
    }

    fn is_lost(&self) -> bool {
        self.0.lock().as_ref().is_some_and(|it| !it.are_in_place())
    }
}
