//! The journal on a thread of its own, so that a slow disk holds up writes and never reads.

use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::sync::oneshot;

use super::polls::Polls;
use crate::home::Home;
use crate::journal::{self, Journal, JournalWatch, PinnedJournal, Recorded, Sender};
use crate::model::{Decision, Intent, Settlement};
use crate::problem::{Context, Problem, Result};

/// How long a read may wait for others to share its transaction.
const BATCH_TIME: Duration = Duration::from_millis(100);
const URGENT_TIME: Duration = Duration::from_millis(2);
const RETRY_TIME: Duration = Duration::from_secs(1);
/// While the journal takes nothing, this many reads are kept for it, and later ones are not.
const MOST_BATCHED: usize = 100_000;
/// The most tasks that share a sync.
const MOST_TOGETHER: usize = 256;

type Reply<T> = oneshot::Sender<Result<T>>;

type Work = dyn FnOnce(Result<&Journal>) + Send;

type Finished = (Timestamp, Intent, Settlement);
type Beginning = (Intent, Option<Sender>);

/// Calls that are over gather here, so that the thread is woken once for a batch of them.
type Inbox = Arc<Mutex<Vec<Finished>>>;

enum Task {
    /// The inbox is to be emptied within this time.
    Collect(Duration),
    Begin(Box<Beginning>, Reply<Recorded>),
    Settle(i64, Arc<Settlement>, Reply<()>),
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
    settlements: Vec<(i64, Arc<Settlement>)>,
    /// Who waits to hear of those.
    settling: Vec<Reply<()>>,
    intents: Vec<(Beginning, Reply<Recorded>)>,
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
        self.ask(|reply| Task::Run(Box::new(|journal| drop(reply.send(journal.and_then(job))))))
            .await
    }

    /// Puts a write's intent on disk. Those that come together share a sync, and keep their order.
    pub async fn begin(&self, intent: Intent, sender: Option<Sender>) -> Result<Recorded> {
        self.ask(|reply| Task::Begin(Box::new((intent, sender)), reply))
            .await
    }

    /// The same for a write that a person has approved as request `id`, which this uses up.
    pub async fn begin_approved(
        &self,
        id: i64,
        intent: Intent,
        sender: Option<Sender>,
    ) -> Result<Recorded> {
        self.run(move |journal| {
            journal.note_sender(&intent.client, sender);
            journal.begin_approved(id, &intent)?.ok_or_else(|| {
                Problem::new(format!(
                    "approval {id} has been used, withdrawn or has expired."
                ))
                .hint("Send the call again, and the user will be asked again.")
            })
        })
        .await
    }

    /// Stores what became of a write. The place has changed by now, so if the journal cannot take
    /// it, it is kept and tried again.
    pub async fn settle(&self, id: i64, settlement: &Settlement) -> Result<()> {
        self.settle_shared(id, Arc::new(settlement.clone())).await
    }

    /// The same with no copy, for one that may be large. Once it is stored, nothing here holds it.
    pub async fn settle_shared(&self, id: i64, settlement: Arc<Settlement>) -> Result<()> {
        self.ask(|reply| Task::Settle(id, settlement, reply)).await
    }

    /// Returns once all that was logged has been offered to the journal.
    pub async fn flush(&self) {
        let _ = self.run(|_| Ok(())).await;
    }

    async fn ask<T>(&self, task: impl FnOnce(Reply<T>) -> Task) -> Result<T> {
        let (reply, replied) = oneshot::channel();
        let _ = self.tasks.send(task(reply));
        replied
            .await
            .map_err(|_| Problem::new("The journal's thread has stopped."))?
    }
}

fn work(book: &mut PinnedJournal, mut backlog: Backlog, tasks: &mpsc::Receiver<Task>) {
    loop {
        let wait = backlog
            .due
            .map(|due| due.saturating_duration_since(Instant::now()));
        let first = match tasks.recv_timeout(wait.unwrap_or(Duration::MAX)) {
            Err(RecvTimeoutError::Disconnected) => return drop(backlog.store(book)),
            first => first.ok(),
        };
        for task in first
            .into_iter()
            .chain(tasks.try_iter())
            .take(MOST_TOGETHER)
        {
            match task {
                Task::Collect(time) => backlog.hasten(Instant::now() + time),
                Task::Begin(intent, reply) => backlog.intents.push((*intent, reply)),
                Task::Settle(id, settlement, reply) => {
                    // Behind any that still wait, so that an earlier word never lands on a later one.
                    backlog.settlements.push((id, settlement));
                    backlog.settling.push(reply);
                }
                Task::Run(job) => {
                    backlog.answer(book);
                    job(book.open());
                }
            }
        }
        if !(backlog.settling.is_empty() && backlog.intents.is_empty()) {
            backlog.answer(book);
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

    /// Stores all that someone waits for.
    fn answer(&mut self, book: &mut PinnedJournal) {
        // Earlier calls get the lower ids, unless that would make a write wait twice.
        if !self.failing || !self.settlements.is_empty() {
            let stored = self.store(book);
            let settled = if self.settlements.is_empty() {
                Ok(())
            } else {
                stored
            };
            for reply in self.settling.drain(..) {
                let _ = reply.send(settled.clone());
            }
        }
        if self.intents.is_empty() {
            return;
        }
        let (intents, replies): (Vec<_>, Vec<_>) = self.intents.drain(..).unzip();
        let recorded = match book.open().and_then(|journal| journal.begin_all(intents)) {
            Ok(all) => Vec::from_iter(all.into_iter().map(Ok)),
            Err(problem) => Vec::from_iter(replies.iter().map(|_| Err(problem.clone()))),
        };
        for (reply, recorded) in replies.into_iter().zip(recorded) {
            let _ = reply.send(recorded);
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
        let mut kept = Vec::new();
        for (id, settlement) in &self.settlements {
            // A late word on a record that has been pruned must not hold up all that follow.
            kept.extend(journal.outcome(*id)?.map(|_| (*id, &**settlement)));
        }
        if !kept.is_empty() {
            journal.settle_all(&kept)?;
        }
        self.settlements = Vec::new();
        if !self.finished.is_empty() {
            journal.log(&self.finished)?;
            self.finished = Vec::new();
        }
        Ok(())
    }
}
