//! Opening the file, and bringing an older format up to date.

use std::fs::File;
use std::io::ErrorKind;
use std::path::Path;
use std::time::Duration;

use rusqlite::{Connection, Transaction, TransactionBehavior};

use super::damaged;
use super::fault::{Attempt, Fault};
use super::files::{self, LOG_ENDINGS, OpenFiles};
use crate::os;

/// The first step makes a file of [`FIRST_FORMAT`], and each later one the next format. A released
/// step is never edited, and no step rewrites an entry, since the chain covers their exact bytes.
const MIGRATIONS: &[&str] = &[include_str!("format-2.sql"), include_str!("format-3.sql")];

/// For each step after the first, what stands in for it in a damaged file, which is never migrated.
const STAND_INS: [&str; MIGRATIONS.len() - 1] = [include_str!("format-2-as-3.sql")];

/// That of the first release.
const FIRST_FORMAT: i64 = 2;

/// "PGRD", in SQLite's header field for the owner of a file.
const APPLICATION_ID: i64 = 0x5047_5244;

/// How long a write waits for another writer before it fails.
const LOCK_WAIT: Duration = Duration::from_secs(2);

/// That of a file when it was opened. Only a damaged one stays in an older format.
#[derive(Debug, Clone, Copy)]
pub(super) struct Format(i64);

impl Format {
    pub fn is_old(self) -> bool {
        self.0 < format_after(MIGRATIONS)
    }

    /// Another process may have migrated the file since.
    pub fn require_unchanged(self, db: &Connection) -> Attempt<()> {
        match number(db, "PRAGMA user_version")? {
            version if version == self.0 => Ok(()),
            version if version == format_after(MIGRATIONS) => Err(Fault::Mended),
            version => Err(Fault::Newer(version)),
        }
    }
}

pub(super) fn open(path: &Path) -> Attempt<(Connection, OpenFiles, Format)> {
    open_with(path, MIGRATIONS)
}

fn open_with(path: &Path, migrations: &[&str]) -> Attempt<(Connection, OpenFiles, Format)> {
    // SQLite does not wait when two processes switch a new file to WAL at once, so they take turns.
    let mut options = File::options();
    options.create(true).write(true).truncate(false);
    let turn = options.open(path.with_extension("lock"))?;
    turn.lock()?;
    // SQLite takes an empty file for a new one. The lock has a byte once the journal has had any.
    match std::fs::metadata(path).map(|file| file.len()) {
        Ok(0) if turn.metadata()?.len() > 0 => return Err(Fault::SetAside("it is empty".into())),
        Err(error) if error.kind() == ErrorKind::NotFound => {
            turn.set_len(0)?;
            // A controller may still use those of a journal that was deleted.
            for ending in LOG_ENDINGS {
                os::remove_file(&files::beside(path, ending))?;
            }
        }
        Err(error) => return Err(error.into()),
        Ok(_) => {}
    }

    let db = Connection::open(path)?;
    match prepare(&db, path, migrations) {
        Ok(()) if turn.metadata()?.len() == 0 => turn.set_len(1)?,
        Ok(()) => {}
        Err(fault) => {
            damaged::leave_untouched(&db);
            return Err(fault);
        }
    }
    let format = Format(number(&db, "PRAGMA user_version")?);
    Ok((db, OpenFiles::of(path)?, format))
}

fn prepare(db: &Connection, path: &Path, migrations: &[&str]) -> Attempt<()> {
    db.busy_timeout(LOCK_WAIT)?;
    db.set_prepared_statement_cache_capacity(48);
    let pending = pending(db, migrations)?;
    let done = migrations.len() - pending.len();
    if done == 0 {
        damaged::require_unmarked(path)?;
        // So that a prune can shrink the file in small steps. It must be chosen before all else.
        db.execute_batch("PRAGMA auto_vacuum = INCREMENTAL")?;
    }
    // Without `fullfsync`, a sync on macOS stops at the drive's cache.
    db.execute_batch("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON")?;
    db.pragma_update(None, "journal_mode", "WAL")?;
    if pending.is_empty() {
        return Ok(());
    }
    let migrate = |()| {
        let transaction = Transaction::new_unchecked(db, TransactionBehavior::Immediate)?;
        for step in pending {
            transaction.execute_batch(step)?;
        }
        transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
        transaction.pragma_update(None, "user_version", format_after(migrations))?;
        Ok(transaction.commit()?)
    };
    match damaged::require_unmarked(path).and_then(migrate) {
        Err(fault) if fault.ends_writing() && done > 0 => {
            damaged::mark(path, &fault.to_string());
            let mut stand_ins = STAND_INS.iter().skip(done - 1);
            Ok(stand_ins.try_for_each(|it| db.execute_batch(it))?)
        }
        migrated => migrated,
    }
}

/// The steps that this file still needs.
fn pending<'a>(db: &Connection, migrations: &'a [&'a str]) -> Attempt<&'a [&'a str]> {
    let ours = number(db, "PRAGMA application_id")? == APPLICATION_ID;
    if !ours && number(db, "SELECT count(*) FROM sqlite_schema")? > 0 {
        return Err(Fault::SetAside("it is another program's database".into()));
    }
    match number(db, "PRAGMA user_version")? {
        0 => Ok(migrations),
        version @ FIRST_FORMAT.. => migrations
            .get((version - FIRST_FORMAT) as usize + 1..)
            .ok_or(Fault::Newer(version)),
        version => Err(Fault::SetAside(format!("no release has format {version}"))),
    }
}

fn format_after(migrations: &[&str]) -> i64 {
    FIRST_FORMAT + migrations.len() as i64 - 1
}

pub(super) fn number(db: &Connection, query: &str) -> Attempt<i64> {
    Ok(db.prepare_cached(query)?.query_row([], |row| row.get(0))?)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::home::Home;
    use crate::journal::{FILE, Journal, verify};
    use crate::model::{Class, Decision, Intent};

    fn journal_with_a_record(folder: &Path) -> Journal {
        let journal = Journal::open(&Home::at(folder).unwrap()).unwrap();
        let intent = Intent::new("agent", "tool", Class::Write, Decision::Allow, "rule");
        assert_eq!(journal.begin(&intent).unwrap().id(), 1);
        journal
    }

    #[test]
    fn a_migration_keeps_the_chain_and_stops_the_older_release() {
        let folder = tempfile::tempdir().unwrap();
        let older = journal_with_a_record(folder.path());
        let before = older.verify(None).unwrap();

        let steps = [MIGRATIONS, &["ALTER TABLE records ADD COLUMN note TEXT"]].concat();
        let (db, ..) = open_with(&folder.path().join(FILE), &steps).unwrap();

        assert_eq!(
            number(&db, "SELECT count(*) - count(note) FROM records").unwrap(),
            1
        );
        assert_eq!(verify::run(&db, None).unwrap(), before);
        assert!(
            older
                .record(1)
                .unwrap_err()
                .cause
                .contains("newer placeguard")
        );
    }

    #[test]
    fn a_migration_that_fails_changes_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let older = journal_with_a_record(folder.path());

        let steps = [MIGRATIONS, &["DELETE FROM entries", "NOT SQL"]].concat();
        assert!(open_with(&folder.path().join(FILE), &steps).is_err());

        assert!(older.record(1).unwrap().is_some());
    }
}
