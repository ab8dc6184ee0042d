//! The way to one DataModel: requests out, their replies back. Nothing is ever sent twice.
//! The edit DataModel's is an admitted connection, and a playtest's are branches of that.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::stream::SplitStream;
use futures_util::{Sink, SinkExt};
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot, watch};
use tokio_tungstenite::tungstenite::Message;
use tokio_util::sync::CancellationToken;

use super::batch::{self, Request, Shelf};
use super::frames::{Opener, Sealer};
use super::handshake::{self, Socket};
use crate::kernel::gate::Lease;
use crate::problem::{Context, Problem, Result};
use crate::studio::runtime::Fault;

/// Requests that Studio has yet to answer, and of those, the ones not yet on the socket.
/// Further callers wait.
const MOST_IN_FLIGHT: usize = 256;
const MOST_QUEUED: usize = 64;
/// A batch takes no further request once it has this many bytes.
const FULL_BATCH: usize = 64 * 1024;

const HEARTBEAT: Duration = Duration::from_secs(5);
/// Studio may close a socket at 30 minutes, so an idle one is replaced before that.
pub const RENEW_AFTER: Duration = Duration::from_mins(25);

/// What a chunk returned or threw, or why neither is known.
pub type Reply = Result<Result<String, String>, Fault>;

pub struct Line {
    /// Takes each request's messages.
    outgoing: mpsc::Sender<String>,
    /// The number by which the edit copy of the plugin knows this branch.
    branch: Option<u32>,
    slots: Arc<Semaphore>,
    waiting: Mutex<Waiting>,
    pub ended: CancellationToken,
}

#[derive(Default)]
struct Waiting {
    last_id: u64,
    shelf: Shelf,
    /// A slot is free again when Studio has answered, not when the caller has given up.
    by_id: HashMap<u64, (oneshot::Sender<Reply>, OwnedSemaphorePermit)>,
}

pub struct Reader {
    pub frames: SplitStream<Socket>,
    pub opener: Opener,
    /// For how long Studio may send nothing at all.
    pub patience: Duration,
}

pub struct Writer<S> {
    pub frames: S,
    pub sealer: Sealer,
    pub patience: Duration,
    /// The age from which the connection is ended as soon as it is idle.
    pub lifetime: Duration,
}

impl Line {
    pub fn new() -> (Arc<Self>, mpsc::Receiver<String>) {
        let (outgoing, queued) = mpsc::channel(MOST_QUEUED);
        let line = Self {
            outgoing,
            branch: None,
            slots: Arc::new(Semaphore::new(MOST_IN_FLIGHT)),
            waiting: Mutex::default(),
            ended: CancellationToken::new(),
        };
        (Arc::new(line), queued)
    }

    /// It shares this line's limits, and ends with it.
    pub fn branch(&self, number: u32) -> Arc<Self> {
        Arc::new(Self {
            outgoing: self.outgoing.clone(),
            branch: Some(number),
            slots: Arc::clone(&self.slots),
            waiting: Mutex::default(),
            ended: self.ended.child_token(),
        })
    }

    fn ending(&self, before: &str) -> Problem {
        Problem::new(match self.branch {
            None => format!("The plugin's connection ended before {before}."),
            Some(_) => format!("The playtest, or the connection to it, ended before {before}."),
        })
    }

    pub async fn evaluate(&self, code: String, data: String, lease: Option<&Lease>) -> Reply {
        let room = self.ended.run_until_cancelled(async {
            let slot = Arc::clone(&self.slots).acquire_owned().await.ok()?;
            Some((slot, self.outgoing.reserve().await.ok()?))
        });
        let Some((slot, place)) = room.await.flatten() else {
            return Err(Fault::NotRun(self.ending("this was sent")));
        };
        Fault::unless_held(lease)?;
        let (reply, replied) = oneshot::channel();
        {
            let mut waiting = self.waiting.lock();
            waiting.last_id += 1;
            let id = waiting.last_id;
            waiting.by_id.insert(id, (reply, slot));
            let mut messages = String::new();
            waiting.shelf.add(&mut messages, Request { id, code, data });
            if let Some(number) = self.branch {
                let inner = std::mem::take(&mut messages);
                batch::add(&mut messages, &format!("to {number}"), &inner);
            }
            place.send(messages);
        }
        tokio::select! {
            biased;
            Ok(reply) = replied => reply,
            () = self.ended.cancelled() => Err(Fault::Lost(self.ending("it answered"))),
        }
    }

    /// Hands a reply to whoever waits for it. A second reply to one request finds nobody.
    pub fn resolve(&self, ending: &str, id: &str, text: &str) {
        let Some((reply, _slot)) = id
            .parse()
            .ok()
            .and_then(|id| self.waiting.lock().by_id.remove(&id))
        else {
            return;
        };
        let _ = reply.send(match ending {
            "returned" => Ok(Ok(text.to_owned())),
            "unloaded" => Err(Fault::NotRun(Problem::new(text))),
            _ => Ok(Err(text.to_owned())),
        });
    }

    fn is_idle(&self) -> bool {
        self.slots.available_permits() == MOST_IN_FLIGHT
    }
}

impl Reader {
    /// The next batch of messages.
    pub async fn next(&mut self) -> Result<String> {
        loop {
            let frame = tokio::time::timeout(self.patience, handshake::receive(&mut self.frames));
            let frame = frame.await.context("Studio stopped responding")??;
            if let Some(batch) = self.opener.open(&frame)? {
                return Ok(batch);
            }
        }
    }
}

impl<S: Sink<Message, Error: std::error::Error> + Unpin> Writer<S> {
    /// Sends requests, the panel's latest view and heartbeats, until it cannot or should not.
    pub async fn run(
        mut self,
        line: &Line,
        mut queued: mpsc::Receiver<String>,
        mut view: watch::Receiver<String>,
    ) -> Result<Infallible> {
        let opened = Instant::now();
        let mut heartbeat = tokio::time::interval(HEARTBEAT.min(self.patience / 4));
        heartbeat.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        if !view.borrow().is_empty() {
            view.mark_changed();
        }
        loop {
            let mut batch = String::new();
            tokio::select! {
                Some(request) = queued.recv() => batch = request,
                Ok(()) = view.changed() => batch::add(&mut batch, "view", &view.borrow_and_update()),
                _ = heartbeat.tick() => match opened.elapsed() >= self.lifetime && line.is_idle() {
                    true => return Err(Problem::new("The connection is due for renewal.")),
                    false => batch::add(&mut batch, "ping", ""),
                },
            }
            while batch.len() < FULL_BATCH
                && let Ok(request) = queued.try_recv()
            {
                batch.push_str(&request);
            }
            let mut rest = batch.as_str();
            while !rest.is_empty() {
                let frame = Message::text(self.sealer.seal(&mut rest));
                let sent = self.frames.send(frame).await;
                sent.context("The connection broke")?;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use tokio::task::unconstrained;

    use super::super::frames::{Key, pair};
    use super::*;

    #[tokio::test]
    async fn callers_wait_while_too_many_requests_are_unsent_or_unanswered() {
        let (line, mut queued) = Line::new();
        let ask = |_| {
            Box::pin(unconstrained(line.evaluate(
                String::new(),
                String::new(),
                None,
            )))
        };
        let mut callers = Vec::from_iter((0..300).map(ask));
        let mut take = || {
            callers.retain_mut(|caller| caller.now_or_never().is_none());
            std::iter::from_fn(|| queued.try_recv().ok()).count()
        };
        assert_eq!([(); 5].map(|()| take()), [64, 64, 64, 64, 0]);
        line.resolve("returned", "1", "");
        assert_eq!(take(), 1);
    }

    #[tokio::test]
    async fn an_old_connection_is_ended_but_not_while_a_request_is_unanswered() {
        let (line, queued) = Line::new();
        let mut asked = std::pin::pin!(line.evaluate("return 1".to_owned(), String::new(), None));
        assert!((&mut asked).now_or_never().is_none());

        let (sent, mut frames) = mpsc::unbounded_channel::<Message>();
        let sink = futures_util::sink::unfold(sent, |sent, frame| {
            std::future::ready(sent.send(frame).map(|()| sent))
        });
        let writer = Writer {
            frames: sink,
            sealer: pair(Key::new("key").unwrap()).0,
            patience: Duration::from_millis(4),
            lifetime: Duration::ZERO,
        };
        let (_view, viewed) = watch::channel(String::new());
        let answer = async {
            for _ in 0..3 {
                while !frames.recv().await.unwrap().to_string().contains("ping") {}
            }
            line.resolve("returned", "1", "1");
        };
        let (ended, ()) = tokio::join!(writer.run(&line, queued, viewed), answer);
        assert!(ended.unwrap_err().cause.contains("renewal"));
        assert_eq!(asked.await, Ok(Ok("1".to_owned())));
    }
}
