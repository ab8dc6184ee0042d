//! The way back to a client while one of its requests is under way.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use serde_json::Value;
use tokio::sync::{Notify, mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use crate::kernel::gate::Lease;
use crate::problem::Problem;
use crate::rpc::{Answer, ErrorData, Params};

/// How long a client has to answer a question.
pub const ANSWER_TIME: Duration = Duration::from_secs(5 * 60);

/// What a request gives rise to, in order. `Done` is the last.
#[derive(Debug)]
pub enum Event {
    Progress(Params),
    Log(Params),
    /// Questions for the client: requests by key, answered under the same keys.
    Input {
        requests: Params,
        reply: oneshot::Sender<Result<Params, ErrorData>>,
        /// They are placeguard's own, and not the bridge's.
        ours: bool,
    },
    Done(Answer),
}

/// What the client sent beside the request's subject, which goes on to the bridge.
#[derive(Debug, Default)]
pub struct Extras {
    /// Tells one client's requests from another's.
    pub origin: u64,
    /// Parameters that placeguard does not interpret.
    pub params: Params,
    /// The `_meta` keys that may be forwarded.
    pub meta: Params,
    pub wants_progress: bool,
    pub capabilities: Value,
    /// A question ends this request, and the client comes back with another.
    pub parks: bool,
    /// The level that the client chose, if it did.
    pub log_level: Option<String>,
}

#[derive(Debug, Clone)]
pub struct Exchange {
    pub extras: Arc<Extras>,
    pub cancel: CancellationToken,
    events: mpsc::UnboundedSender<Event>,
    activity: Arc<Activity>,
    lease: Option<Lease>,
}

#[derive(Debug, Default)]
struct Activity {
    stirred: Notify,
    /// How many [`Busy`] are held.
    excuses: AtomicUsize,
}

/// While it is held, silence is no fault: a client owes an answer, or a tool keeps its own time.
pub struct Busy<'a>(&'a Activity);

impl Drop for Busy<'_> {
    fn drop(&mut self) {
        self.0.excuses.fetch_sub(1, Ordering::Relaxed);
        self.0.stirred.notify_one();
    }
}

impl Exchange {
    pub fn new(extras: Extras) -> (Self, mpsc::UnboundedReceiver<Event>) {
        let (events, receiver) = mpsc::unbounded_channel();
        let exchange = Self {
            extras: Arc::new(extras),
            cancel: CancellationToken::new(),
            events,
            activity: Arc::default(),
            lease: None,
        };
        (exchange, receiver)
    }

    pub fn emit(&self, event: Event) {
        self.activity.stirred.notify_one();
        // A client that has left hears nothing, and the work goes on to its end.
        let _ = self.events.send(event);
    }

    pub fn busy(&self) -> Busy<'_> {
        self.activity.excuses.fetch_add(1, Ordering::Relaxed);
        Busy(&self.activity)
    }

    /// The same exchange, for a write.
    #[must_use]
    pub fn under(&self, lease: &Lease) -> Self {
        let lease = Some(lease.clone());
        Self {
            lease,
            ..self.clone()
        }
    }

    /// Passes on a bridge's questions. An answer lets a write go on, so its lease must still hold.
    pub async fn ask(&self, requests: Params) -> Result<Params, ErrorData> {
        let responses = self.put(requests, false).await?;
        match self.lease.as_ref().map(Lease::test) {
            Some(Err(revoked)) => Err(ErrorData::internal_error(
                Problem::from(revoked).cause,
                None,
            )),
            _ => Ok(responses),
        }
    }

    /// Puts questions of placeguard's own.
    pub async fn ask_ourselves(&self, requests: Params) -> Result<Params, ErrorData> {
        self.put(requests, true).await
    }

    async fn put(&self, requests: Params, ours: bool) -> Result<Params, ErrorData> {
        let (reply, answered) = oneshot::channel();
        let _asking = self.busy();
        self.emit(Event::Input {
            requests,
            reply,
            ours,
        });
        let answered = tokio::time::timeout(ANSWER_TIME, answered);
        match self.cancel.run_until_cancelled(answered).await {
            Some(Ok(Ok(responses))) if !self.cancel.is_cancelled() => responses,
            _ => Err(ErrorData::internal_error(
                "The client did not answer.",
                None,
            )),
        }
    }

    /// Waits for `work` until the client cancels or `silence` passes with no progress.
    /// The caller keeps `work`, and can still learn how it ends.
    pub async fn wait<F: Future + ?Sized>(
        &self,
        mut work: Pin<&mut F>,
        silence: Duration,
    ) -> Option<F::Output> {
        loop {
            tokio::select! {
                biased;
                output = &mut work => return Some(output),
                () = self.cancel.cancelled() => return None,
                () = self.activity.stirred.notified() => {}
                () = tokio::time::sleep(silence) => {
                    if self.activity.excuses.load(Ordering::Relaxed) == 0 {
                        return None;
                    }
                }
            }
        }
    }
}
