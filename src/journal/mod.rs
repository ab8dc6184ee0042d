//! The append-only record of every call. `docs/internals/formats.md` describes the file.
//!
//! A record is the fold of its entries ([`entry`]), whose large values live in [`blobs`]. Plain
//! [`reads`] are kept in compressed blocks. [`index`] serves a [`search`], and [`verify`] checks all of
//! these. [`prune`] drops old records, and [`aside`] starts anew after damage or a deletion.

mod account;
mod approval;
mod aside;
mod blobs;
mod block;
mod body;
mod chain;
pub mod checkpoints;
mod clock;
mod damaged;
mod db;
mod entry;
mod fault;
mod files;
mod holds;
mod index;
mod last_id;
mod link;
mod listing;
pub mod names;
pub mod order;
mod origin;
mod pack;
mod pinned;
pub mod places;
mod polls;
pub mod prompts;
mod prune;
mod pruned;
mod reads;
mod rights;
mod schema;
mod search;
mod space;
mod undone;
mod verify;
mod writer;
mod writes;

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;
use rusqlite::{Transaction, TransactionBehavior};

pub use account::Account;
pub use approval::Answer;
pub use body::Step;
pub use clock::Setback;
pub use db::APPROVAL_LIFETIME;
pub use fault::SET_ASIDE;
pub use holds::{HOLD, discarding, is_hold};
pub use origin::Sender;
pub use pinned::{JournalWatch, PinnedJournal};
pub use prune::{Plan, Retention};
pub use pruned::HOLDER;
pub use rights::RightsLock;
pub use search::{Filter, Summary};
pub use verify::{Damage, Verdict};
pub use writer::JournalWriter;
pub use writes::{Direction, WriteRow};

use self::body::{Body, Folded};
use self::db::Db;
use self::fault::{Attempt, Fault};
use self::files::OpenFiles;
use self::link::Head;
use self::origin::Origins;
use self::schema::Format;
use crate::home::Home;
pub use crate::model::now;
use crate::model::{Intent, Outcome, Record, Settlement};
use crate::problem::{Problem, Result};

pub const FILE: &str = "journal.db";

/// One connection to the journal. Any number of processes may hold one.
#[derive(Debug)]
pub struct Journal {
    db: Db,
    path: PathBuf,
    files: Arc<OpenFiles>,
    format: Format,
    origins: RefCell<Origins>,
}

/// Proof that a write's intent is on disk. Only the journal makes one, and it cannot be copied.
#[derive(Debug)]
#[must_use]
pub struct Recorded {
    id: i64,
    files: Arc<OpenFiles>,
}

impl Recorded {
    pub fn id(&self) -> i64 {
        self.id
    }

    /// Whether the file that holds the record is still the home's journal. It does not wait for
    /// the journal's thread, and is false once the [`Journal`] that made it has been closed.
    pub fn is_kept(&self) -> bool {
        self.files.are_in_place()
    }
}

impl Journal {
    pub fn open(home: &Home) -> Result<Self> {
        let journal = Self::connect(home)?;
        journal.follow_deleted()?;
        Ok(journal)
    }

    fn connect(home: &Home) -> Result<Self> {
        let path = home.file(FILE);
        if !path.exists() {
            // A person has moved a damaged one away.
            damaged::unmark(&path);
        }
        let (db, files, format) = schema::open(&path).map_err(|fault| explain(fault, &path))?;
        let (db, files) = (Db::new(db, home), Arc::new(files));
        Ok(Self {
            db,
            path,
            files,
            format,
            origins: RefCell::default(),
        })
    }

    /// Adds finished records, all or none, and returns their ids.
    pub fn log(&self, records: &[(Timestamp, Intent, Settlement)]) -> Result<Vec<i64>> {
        self.write(|db| {
            let (mut head, mut plain) = (Head::of(db)?, reads::Appender::default());
            let mut ids = Vec::with_capacity(records.len());
            for record @ (time, intent, settlement) in records {
                ids.push(if reads::is_plain(intent, settlement) {
                    plain.add(db, &mut head, record)?
                } else {
                    let body = Body::opening(intent, settlement, *time);
                    entry::open_after(db, &mut head, *time, body)?
                });
            }
            plain.finish(db)?;
            Ok(ids)
        })
    }

    /// Records a person's deed and then does it. If that fails, so does the record.
    pub fn log_before(&self, deed: Intent, work: impl FnOnce() -> Result<()>) -> Result<()> {
        let ids = self.log(&[(now(), deed, Settlement::bare(Outcome::Done))])?;
        work().or_else(|problem| {
            let failed = Settlement {
                error: Some(problem.cause.clone()),
                ..Settlement::bare(Outcome::Failed)
            };
            ids.iter().try_for_each(|&id| self.settle(id, &failed))?;
            Err(problem)
        })
    }

    /// Puts a write's intent on disk, as `pending`.
    pub fn begin(&self, intent: &Intent) -> Result<Recorded> {
        let id = self.write(|db| entry::begin(db, intent))?;
        Ok(self.recorded(id, intent))
    }

    /// The same for many, all or none, with one sync.
    pub fn begin_all(&self, intents: Vec<(Intent, Option<Sender>)>) -> Result<Vec<Recorded>> {
        let begin = |db: &Db| intents.iter().map(|(it, _)| entry::begin(db, it)).collect();
        let ids: Vec<i64> = self.write(begin)?;
        let recorded = ids.into_iter().zip(intents).map(|(id, (intent, sender))| {
            self.note_sender(&intent.client, sender);
            self.recorded(id, &intent)
        });
        Ok(recorded.collect())
    }

    /// Says who is behind the next writes under the name `client`, if that is known.
    pub fn note_sender(&self, client: &str, sender: Option<Sender>) {
        let senders = &mut self.origins.borrow_mut().senders;
        senders.extend(sender.map(|sender| (client.to_owned(), sender)));
    }

    fn recorded(&self, id: i64, intent: &Intent) -> Recorded {
        self.origins.borrow_mut().begin(&self.db.home, id, intent);
        let files = Arc::clone(&self.files);
        Recorded { id, files }
    }

    /// Says what became of a record. A later settlement supersedes an earlier one, which is kept.
    pub fn settle(&self, id: i64, settlement: &Settlement) -> Result<()> {
        self.settle_all(&[(id, settlement)])
    }

    /// The same for many, all or none, with one sync.
    pub fn settle_all(&self, settlements: &[(i64, &Settlement)]) -> Result<()> {
        if settlements
            .iter()
            .any(|(_, it)| it.outcome == Outcome::Approved)
        {
            return Err(Problem::new("Only a person approves a call."));
        }
        let mut origins = self.origins.borrow_mut();
        self.write(|db| {
            settlements.iter().try_for_each(|&(id, settlement)| {
                let (so_far, origin) =
                    (existing(db, id)?, origins.to_store(id, settlement.outcome));
                let body = Body::settling(&so_far.record.intent, settlement, Timestamp::now());
                entry::extend_by(db, so_far, body.coming_from(origin)).map(drop)
            })
        })?;
        settlements.iter().for_each(|&(id, _)| origins.settled(id));
        Ok(())
    }

    /// `None` if there never was such a record, and an error that says so if it was pruned.
    pub fn record(&self, id: i64) -> Result<Option<Record>> {
        self.read(|db| find(db, id)?.map(|folded| present(db, folded)).transpose())
    }

    /// As [`Self::record`], with an error for an id that names none.
    pub fn existing(&self, id: i64) -> Result<Record> {
        self.read(|db| present(db, existing(db, id)?))
    }

    /// The undos that hold back a part of a record, also if a later one has taken the rest.
    pub fn partial_undos(&self, id: i64) -> Result<Vec<i64>> {
        self.read(|db| Ok(undone::Undone::default().by(db, id)?.parts))
    }

    /// Each outcome that a record has had, oldest first.
    pub fn steps(&self, id: i64) -> Result<Vec<Step>> {
        self.read(|db| Ok(existing(db, id)?.steps))
    }

    /// Cheap enough to poll.
    pub fn outcome(&self, id: i64) -> Result<Option<Outcome>> {
        self.read(|db| match search::outcome(db, id)? {
            None => Ok(reads::find(db, id)?.map(|read| read.record.settlement.outcome)),
            listed => Ok(listed),
        })
    }

    /// Newest first, without loading any large value.
    pub fn list(&self, filter: &Filter) -> Result<Vec<Summary>> {
        self.read(|db| listing::list(db, filter))
    }

    /// The writes on one side of record `beyond`, the nearest first. They are read as they are taken.
    pub fn writes<'a>(
        &'a self,
        client: Option<&'a str>,
        direction: Direction,
        beyond: i64,
    ) -> impl Iterator<Item = Result<WriteRow>> + 'a {
        writes::walk(beyond, move |id| {
            self.read(|db| writes::page(db, client, direction, id))
        })
    }

    /// The id of the newest record; 0 if there is none.
    pub fn last_id(&self) -> Result<i64> {
        self.read(|db| link::last_id(db))
    }

    /// A number that changes whenever a record is added or settled. Cheap enough to poll.
    pub fn last_entry(&self) -> Result<i64> {
        self.read(|db| link::last_entry(db))
    }

    /// Checks the whole file. `expect` is an earlier head hash, which the chain must still hold.
    ///
    /// Damage ends all writing, and finding none lets it go on.
    pub fn verify(&self, expect: Option<&[u8; 32]>) -> Result<Verdict> {
        // Not `read`: a transaction that has met a corrupt page may fail to commit.
        let verdict = self.db.unchecked_transaction().map_err(Fault::from);
        let verdict = verdict.and_then(|snapshot| {
            self.format.require_unchanged(&snapshot)?;
            verify::run(&snapshot, expect)
        });
        let verdict = verdict.map_err(|fault| self.explain(fault))?;
        match &verdict.damage {
            Some(damage) if damage.in_file => damaged::mark(&self.path, &damage.what),
            _ => damaged::unmark(&self.path),
        }
        Ok(verdict)
    }

    /// Checks the newest links of the chain, in a time that does not grow with the journal.
    pub fn check_tail(&self) -> Result<()> {
        self.read(|db| verify::tail(db))
    }

    /// Whether damage has been found in it, by any process.
    pub fn is_set_aside(&self) -> bool {
        self.require_writable().is_err()
    }

    fn require_writable(&self) -> Attempt<()> {
        damaged::require_unmarked(&self.path)?;
        match self.format.is_old() {
            true => Err(Fault::Mended),
            false => Ok(()),
        }
    }

    /// Runs `work` on one snapshot of the file. It waits for no writer.
    fn read<T>(&self, work: impl FnOnce(&Db) -> Attempt<T>) -> Result<T> {
        self.transaction(TransactionBehavior::Deferred, work)
    }

    /// Runs `work` as the only writer among all processes, and syncs what it wrote.
    fn write<T>(&self, work: impl FnOnce(&Db) -> Attempt<T>) -> Result<T> {
        let refuse = |fault: Fault| fault.explain(&self.path);
        self.files.require_in_place().map_err(refuse)?;
        self.require_writable().map_err(refuse)?;
        let (result, last) = self.transaction(TransactionBehavior::Immediate, |db| {
            Ok((work(db)?, link::last_id(db)?))
        })?;
        // Again, since the wait for another writer and for the disk can be long.
        self.files.require_in_place().map_err(refuse)?;
        last_id::store(&self.path, last);
        Ok(result)
    }

    fn transaction<T>(
        &self,
        behavior: TransactionBehavior,
        work: impl FnOnce(&Db) -> Attempt<T>,
    ) -> Result<T> {
        let attempt = || -> Attempt<T> {
            let transaction = Transaction::new_unchecked(&self.db, behavior)?;
            self.format.require_unchanged(&transaction)?;
            let result = work(&self.db)?;
            transaction.commit()?;
            Ok(result)
        };
        attempt().map_err(|fault| self.explain(fault))
    }

    fn explain(&self, fault: Fault) -> Problem {
        // Whatever is wrong with a lost file must not set its successor aside.
        let lost = self.files.require_in_place().err();
        explain(lost.unwrap_or(fault), &self.path)
    }
}

impl Drop for Journal {
    fn drop(&mut self) {
        if self.is_set_aside() || !self.files.may_checkpoint() {
            damaged::leave_untouched(&self.db);
        }
        self.files.give_up();
    }
}

fn explain(fault: Fault, path: &Path) -> Problem {
    if fault.ends_writing() {
        damaged::mark(path, &fault.to_string());
    }
    fault.explain(path)
}

/// The error for an id that names no record.
pub fn no_such_record(id: i64) -> Problem {
    Problem::new(format!("There is no record {id}.")).hint("`placeguard audit` lists the records.")
}

fn existing(db: &Db, id: i64) -> Attempt<Folded> {
    find(db, id)?.ok_or_else(|| Fault::Refused(no_such_record(id)))
}

fn find(db: &Db, id: i64) -> Attempt<Option<Folded>> {
    let found = match entry::fold(db, id)? {
        None => reads::find(db, id)?,
        found => found,
    };
    match found {
        None => account::why_gone(db, id)?.map_or(Ok(None), |why| Err(Fault::Refused(why))),
        found => Ok(found),
    }
}

/// Adds what depends on the time and on later records.
fn present(db: &Db, folded: Folded) -> Attempt<Record> {
    let outcome = folded.outcome_now(db);
    let mut record = folded.record;
    record.settlement.outcome = outcome;
    (
        record.undone_by,
        record.partly_undone_by,
        record.undo_partly_undone_by,
    ) = undone::Undone::default().by(db, record.id)?.shown();
    Ok(record)
}
