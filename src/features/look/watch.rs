//! A call of `look` that goes on after its first answer, and asks again whenever the picture changes.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

use super::glance::Glance;
use super::viewer::Viewer;
use crate::events::{Event, EventKind, Events};
use crate::features::observe::Shot;
use crate::kernel::gate::WritePermit;
use crate::kernel::{Actor, Attempt, Effect, Kernel, Sending, Sent, Stop, WriteTarget};
use crate::model::{Outcome, Settlement, Window};
use crate::problem::Result;
use crate::rpc::object;
use crate::studio::Attachment;

/// So many tries in a row with no picture end a watch.
const MOST_MISSES: u32 = 3;

/// One at most for each Studio.
pub struct Watches {
    kernel: Arc<Kernel>,
    events: Arc<Events>,
    all: Mutex<Vec<Arc<Watch>>>,
}

struct Watch {
    /// That of the record which started it.
    id: i64,
    studio: Window,
    client: String,
    frames: AtomicU32,
    calls: AtomicU32,
    stop: CancellationToken,
}

/// How often a watch looks, for how long, and how many paid calls it may make.
pub struct Bounds {
    pub every: Duration,
    pub until: Instant,
    pub most_calls: u32,
}

struct Watcher {
    kernel: Arc<Kernel>,
    events: Arc<Events>,
    viewer: Viewer,
    target: WriteTarget,
    watch: Arc<Watch>,
    bounds: Bounds,
}

/// A later picture. Each paid call has a record of its own, on disk before the picture leaves.
struct SendPicture<'a> {
    watcher: &'a Watcher,
    shot: Arc<Shot>,
}

impl Watches {
    pub fn new(kernel: Arc<Kernel>, events: Arc<Events>) -> Self {
        Self {
            kernel,
            events,
            all: Mutex::default(),
        }
    }

    /// Goes on from a first picture and its answer, and keeps the bridge running. Gives the watch's id.
    pub fn start(
        self: &Arc<Self>,
        mut viewer: Viewer,
        (bridge, target): (Arc<Attachment>, WriteTarget),
        bounds: Bounds,
        (sent, answer): (Glance, &str),
    ) -> i64 {
        let (id, stop) = (viewer.lease.record(), CancellationToken::new());
        viewer.lease = viewer.lease.outlasting(stop.clone());
        let watch = Arc::new(Watch {
            id,
            studio: viewer.vm.window.clone(),
            client: viewer.lease.checked().call().client.clone(),
            frames: 1.into(),
            calls: 1.into(),
            stop,
        });
        self.stop(Some(&watch.studio.id));
        self.all.lock().push(Arc::clone(&watch));
        let (kernel, events, watches) = (
            Arc::clone(&self.kernel),
            Arc::clone(&self.events),
            Arc::clone(self),
        );
        let watcher = Watcher {
            kernel,
            events,
            viewer,
            target,
            watch,
            bounds,
        };
        watcher.tell("answer", answer);
        tokio::spawn(async move {
            let why = watcher.run(sent).await;
            let why = why.map_or_else(|problem| problem.to_string(), str::to_owned);
            watches.all.lock().retain(|watch| watch.id != id);
            watcher.tell("ended", &format!("Watch {id} has ended. {why}"));
            drop(bridge);
        });
        id
    }

    fn of(&self, studio: Option<&str>) -> Vec<Arc<Watch>> {
        let is_meant = |Window { id, aliases, .. }: &Window| {
            studio.is_none_or(|named| id == named || aliases.iter().any(|alias| alias == named))
        };
        let mut watches = self.all.lock().clone();
        watches.retain(|watch| is_meant(&watch.studio) && !watch.stop.is_cancelled());
        watches
    }

    pub(super) fn status(&self, studio: Option<&str>) -> Vec<Value> {
        self.of(studio).iter().map(|it| it.status()).collect()
    }

    /// Any client's, since stopping takes no rights.
    pub(super) fn stop(&self, studio: Option<&str>) -> Vec<Value> {
        let stop = |watch: &Arc<Watch>| {
            watch.stop.cancel();
            watch.status()
        };
        self.of(studio).iter().map(stop).collect()
    }
}

impl Watch {
    fn status(&self) -> Value {
        json!({
            "watch": self.id,
            "studio": self.studio.id,
            "client": self.client,
            "frames": self.frames.load(Relaxed),
            "calls": self.calls.load(Relaxed),
        })
    }
}

impl Watcher {
    /// Says why it ended. A picture is held against the last that was sent, so a slow change adds up.
    async fn run(&self, mut sent: Glance) -> Result<&'static str> {
        let (viewer, watch, bounds) = (&self.viewer, &self.watch, &self.bounds);
        let mut misses = 0;
        while watch.calls.load(Relaxed) < bounds.most_calls {
            let pause = sleep_until(bounds.until.min(Instant::now() + bounds.every));
            viewer.while_allowed(pause).await?;
            if Instant::now() >= bounds.until {
                return Ok("Its time is up.");
            }
            let shot = match viewer.picture().await? {
                Ok(shot) => shot,
                Err(problem) if misses + 1 == MOST_MISSES => return Err(problem),
                Err(_) => {
                    misses += 1;
                    continue;
                }
            };
            misses = 0;
            let seen = Glance::of(&shot.picture).await?;
            watch.frames.fetch_add(1, Relaxed);
            if !seen.is_like(&sent) {
                self.tell("answer", &self.ask(shot).await?);
                sent = seen;
            }
        }
        Ok("It has reached its limit of `calls`.")
    }

    async fn ask(&self, shot: Arc<Shot>) -> Result<String> {
        let (lease, mut effect) = (
            &self.viewer.lease,
            SendPicture {
                watcher: self,
                shot,
            },
        );
        let written = self.kernel.write(
            Actor::Lease(&self.target, lease),
            lease.checked(),
            &mut effect,
        );
        written.await?.reply?
    }

    fn tell(&self, state: &str, message: &str) {
        let mut data = object(self.watch.status());
        data.remove("studio");
        data.insert("state".to_owned(), state.into());
        let dm = self.viewer.vm.data_model().replace('-', ":");
        let event = Event::new(EventKind::Look, message).at(&self.watch.studio.id, dm);
        self.events.emit(event.with(data.into()));
    }
}

impl Effect for SendPicture<'_> {
    type Payload = Arc<Shot>;
    type Reply = Result<String>;

    async fn prepare(&mut self, attempt: &mut Attempt) -> Result<Arc<Shot>, Stop> {
        let watch = &self.watcher.watch;
        let number = watch.calls.fetch_add(1, Relaxed) + 1;
        attempt.intent.reason = Some(format!("Call {number} of watch {}.", watch.id));
        Ok(Arc::clone(&self.shot))
    }

    async fn send(
        &mut self,
        permit: WritePermit<Arc<Shot>>,
        _: &mut Sending,
    ) -> Sent<Result<String>> {
        let (shot, lease) = permit.open();
        let answer = self.watcher.viewer.ask(&lease, &shot).await;
        let settlement = match &answer {
            Ok(_) => Settlement::bare(Outcome::Done),
            Err(problem) => Settlement {
                error: Some(problem.to_string()),
                ..Settlement::bare(Outcome::Failed)
            },
        };
        Sent::Settled(settlement, answer)
    }
}
