//! The journal on a thread of its own, so that a slow disk holds up writes and never reads.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::sync::oneshot;

use super::polls::Polls;
use crate::home::Home;
use crate::journal::{self, Journal, JournalWatch, PinnedJournal};
use crate::model::{Decision, Intent, Settlement};
use crate::problem::{Context, Problem, Result};

/// How long a read may wait for others to share its transaction.
const BATCH_TIME: Duration = Duration::from_millis(100);
const URGENT_TIME: Duration = Duration::from_millis(2);
const RETRY_TIME: Duration = Duration::from_secs(1);
/// While the journal takes nothing, this many reads are kept for it, and later ones are not.
const MOST_BATCHED: usize = 100_000;

type Work = dyn FnOnce(Result<&Journal>) + Send;

type Finished = (Timestamp, Intent, Settlement);

/// Calls that are over gather here, so that the thread is woken once for a batch of them.
type Inbox = Arc<Mutex<Vec<Finished>>>;

enum Task {
    /// The inbox is to be emptied within this time.
    Collect(Duration),
    Settle(i64, Box<Settlement>, oneshot::Sender<Result<()>>),
    Run(Box<Work>),
}

pub struct JournalWriter {
    tasks: mpsc::Sender<Task>,
    inbox: Inbox,
    polls: Mutex<Polls>,
    pub watch: JournalWatch,
}

/// What the journal has not taken yet.
#[derive(Default)]
struct Backlog {
    inbox: Inbox,
    finished: Vec<Finished>,
    settlements: VecDeque<(i64, Settlement)>,
    due: Option<Instant>,
    failing: bool,
}

impl JournalWriter {
    pub fn open(home: &Home) -> Result<Self> {
        let mut book = PinnedJournal::new(home);
        let watch = book.watch();
        let (tasks, queued) = mpsc::channel();
        let backlog = Backlog::default();
        let inbox = Arc::clone(&backlog.inbox);
        let thread = std::thread::Builder::new().name("journal".to_owned());
        thread
            .spawn(move || work(&mut book, backlog, &queued))
            .context("Cannot start the journal's thread")?;
        Ok(Self {
            tasks,
            inbox,
            polls: Mutex::default(),
            watch,
        })
    }

    /// Notes a call that is over, without waiting for the disk.
    pub fn log(&self, intent: Intent, settlement: Settlement) {
        if (self.polls.lock()).is_repeat(&intent, &settlement, Instant::now()) {
            return;
        }
        // A person who has just seen a refusal looks for it at once.
        let is_urgent = intent.decision != Decision::Allow;
        let mut inbox = self.inbox.lock();
        if is_urgent || inbox.is_empty() {
            let time = if is_urgent { URGENT_TIME } else { BATCH_TIME };
            let _ = self.tasks.send(Task::Collect(time));
        }
        if inbox.len() < MOST_BATCHED {
            inbox.push((journal::now(), intent, settlement));
        }
    }

    pub async fn run<T: Send + 'static>(
        &self,
        job: impl FnOnce(&Journal) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (reply, replied) = oneshot::channel();
        let _ = self.tasks.send(Task::Run(Box::new(|journal| {
            drop(reply.send(journal.and_then(job)))
        })));
        replied.await.map_err(stopped)?
    }

    /// Stores what became of a write. The place has changed by now, so if the journal cannot take
    /// it, it is kept and tried again.
    pub async fn settle(&self, id: i64, settlement: &Settlement) -> Result<()> {
        let (reply, replied) = oneshot::channel();
        let _ = self
            .tasks
            .send(Task::Settle(id, Box::new(settlement.clone()), reply));
        replied.await.map_err(stopped)?
    }

    /// Returns once all that was logged has been offered to the journal.
    pub async fn flush(&self) {
        let _ = self.run(|_| Ok(())).await;
    }
}

fn stopped(_: oneshot::error::RecvError) -> Problem {
    Problem::new("The journal's thread has stopped.")
}

fn work(book: &mut PinnedJournal, mut backlog: Backlog, tasks: &mpsc::Receiver<Task>) {
    loop {
        let wait = backlog
            .due
            .map(|due| due.saturating_duration_since(Instant::now()));
        match tasks.recv_timeout(wait.unwrap_or(Duration::MAX)) {
            Ok(Task::Collect(time)) => backlog.hasten(Instant::now() + time),
            Ok(Task::Settle(id, settlement, reply)) => {
                // Behind any that still wait, so that an earlier word never lands on a later one.
                backlog.settlements.push_back((id, *settlement));
                let stored = backlog.store(book);
                let _ = reply.send(if backlog.settlements.is_empty() {
                    Ok(())
                } else {
                    stored
                });
            }
            Ok(Task::Run(job)) => {
                // Earlier calls get the lower ids, unless that would make a write wait twice.
                if !backlog.failing || !backlog.settlements.is_empty() {
                    let _ = backlog.store(book);
                }
                job(book.open());
            }
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return drop(backlog.store(book)),
        }
        if backlog.due.is_some_and(|due| due <= Instant::now()) {
            let _ = backlog.store(book);
        }
    }
}

impl Backlog {
    fn hasten(&mut self, due: Instant) {
        if !self.failing {
            self.due = Some(self.due.map_or(due, |earlier| earlier.min(due)));
        }
    }

    fn store(&mut self, book: &mut PinnedJournal) -> Result<()> {
        self.finished
            .extend(std::mem::take(&mut *self.inbox.lock()));
        self.finished.truncate(MOST_BATCHED);
        if self.finished.is_empty() && self.settlements.is_empty() {
            self.due = None;
            return Ok(());
        }
        let stored = book.open().and_then(|journal| self.try_store(journal));
        if let (Err(problem), false) = (&stored, self.failing) {
            tracing::error!("{problem}");
        }
        self.failing = stored.is_err();
        self.due = self.failing.then(|| Instant::now() + RETRY_TIME);
        stored
    }

    fn try_store(&mut self, journal: &Journal) -> Result<()> {
        while let Some((id, settlement)) = self.settlements.front() {
            // A late word on a record that has been pruned must not hold up all that follow.
            if journal.outcome(*id)?.is_some() {
                journal.settle(*id, settlement)?;
            }
            self.settlements.pop_front();
        }
        if !self.finished.is_empty() {
            journal.log(&self.finished)?;
            self.finished = Vec::new();
        }
        Ok(())
    }
}
