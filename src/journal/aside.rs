//! Starting a new journal, in place of one that is damaged or has been deleted.

use std::path::{Path, PathBuf};

use rusqlite::{Connection, OpenFlags};

use super::body::Body;
use super::damaged::{note, require_unmarked};
use super::db::Db;
use super::entry;
use super::fault::Attempt;
use super::pruned::{HOLDER, PERSON, Pruned, RENEW, RESET};
use super::{FILE, Journal, last_id, link, now, schema};
use crate::home::Home;
use crate::model::{Class, Decision, Intent, Outcome, Settlement};
use crate::os;
use crate::problem::{Context, Result};

impl Journal {
    /// The reason for which this home's journal takes no writes, if damage has been found in it.
    pub fn require_sound(home: &Home) -> Result<()> {
        let path = home.file(FILE);
        require_unmarked(&path).map_err(|fault| fault.explain(&path))
    }

    /// Moves the journal's files into a new folder, which it gives, and starts a new journal. No
    /// controller may be running.
    pub fn reset(home: &Home) -> Result<PathBuf> {
        let path = home.file(FILE);
        let through = last_legible_id(&path).max(last_id::load(&path));
        let folder = new_folder(home)?;
        // The journal last: a new one must never meet the log of the old.
        for name in ["-shm", "-wal", ""].map(|ending| format!("{FILE}{ending}")) {
            let from = home.file(&name);
            if from.exists() {
                os::rename(&from, &folder.join(name))
                    .context(format!("Cannot move {}", from.display()))?;
            }
        }
        let _ = std::fs::rename(note(&path), folder.join("why.txt"));
        let intent = Intent {
            reason: Some(format!(
                "Started a new journal. The damaged one is in {}.",
                folder.display()
            )),
            ..Intent::new(PERSON, RESET, Class::Admin, Decision::Allow, "person")
        };
        Self::connect(home)?.write(|db| match link::last_id(db)? {
            0 => begin_after(db, through, &intent),
            // Another command has got in first.
            _ => {
                let (done, time) = (Settlement::bare(Outcome::Done), now());
                entry::open(db, time, Body::opening(&intent, &done, time))
            }
        })?;
        Ok(folder)
    }

    /// If this journal is empty and the home has had records, its first record says so.
    pub(super) fn follow_deleted(&self) -> Result<()> {
        let through = last_id::load(&self.path);
        if through == 0 || !self.last_id().is_ok_and(|last| last == 0) {
            return Ok(());
        }
        let intent = Intent {
            reason: Some(format!(
                "Started a new journal. The one with the records up to {through} was gone."
            )),
            ..Intent::new(HOLDER, RENEW, Class::Admin, Decision::Allow, "journal")
        };
        self.write(|db| match link::last_id(db)? {
            0 => begin_after(db, through, &intent).map(drop),
            _ => Ok(()),
        })
    }
}

/// Adds a new journal's first record, which accounts for the ids up to `through`.
fn begin_after(db: &Db, through: i64, intent: &Intent) -> Attempt<i64> {
    let (done, time) = (Settlement::bare(Outcome::Done), now());
    let pruned = Pruned {
        through,
        ..Pruned::default()
    };
    let body = Body::opening(intent, &done, time).after(pruned);
    let mut head = link::Head {
        record: through,
        ..link::Head::of(db)?
    };
    entry::open_after(db, &mut head, time, body)
}

fn last_legible_id(path: &Path) -> i64 {
    let db = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY);
    // A journal of format 2 has no blocks of reads.
    let in_rows = |db| schema::number(db, "SELECT ifnull(max(record), 0) FROM entries");
    let db = db.as_ref().ok();
    last_id::plausible(db.and_then(|db| link::last_id(db).or_else(|_| in_rows(db)).ok()))
}

fn new_folder(home: &Home) -> Result<PathBuf> {
    let prefix = format!("damaged-{}-", now().strftime("%Y-%m-%d"));
    let folder = tempfile::Builder::new()
        .prefix(&prefix)
        .tempdir_in(home.root());
    Ok(folder
        .context("Cannot make a folder for the damaged journal")?
        .keep())
}
