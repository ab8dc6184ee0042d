//! A call of `look` that goes on after its first answer, and asks again whenever the picture changes.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

use super::Query;
use super::lookout::Lookout;
use crate::controller::pipeline::CallContext;
use crate::controller::screenshot::Shot;
use crate::events::{Event, EventKind};
use crate::gate::Verdict;
use crate::model::{Decision, Intent, Mode, Outcome, Settlement};
use crate::problem::{Context, Result};
use crate::rpc::object;
use crate::studio::adapter::Window;
use crate::studio::{Exchange, Extras};
use crate::vision::Glance;

/// So many tries in a row with no picture end a watch.
const MOST_MISSES: u32 = 3;

/// One at most for each Studio.
#[derive(Default)]
pub struct Watches(Mutex<Vec<Arc<Watch>>>);

struct Watch {
    /// That of the record which started it.
    id: i64,
    studio: Window,
    client: String,
    frames: AtomicU32,
    calls: AtomicU32,
    stop: CancellationToken,
}

struct Watcher {
    job: CallContext,
    lookout: Lookout,
    watch: Arc<Watch>,
    every: Duration,
    until: Instant,
    most_calls: u32,
}

impl Watches {
    fn of(&self, studio: Option<&str>) -> Vec<Arc<Watch>> {
        let is_meant = |Window { id, aliases, .. }: &Window| {
            studio.is_none_or(|named| id == named || aliases.iter().any(|alias| alias == named))
        };
        let mut watches = self.0.lock().clone();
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

/// Goes on from a first picture and its answer. Gives the watch's id.
pub(super) async fn start(
    call: &CallContext,
    lookout: Lookout,
    query: &Query,
    shot: &Shot,
    answer: &str,
) -> Result<i64> {
    let seconds = |seconds| Duration::try_from_secs_f64(seconds).context("Unreadable arguments");
    let (every, until) = (
        seconds(query.every)?,
        Instant::now() + seconds(query.seconds)?,
    );
    let sent = Glance::of(&shot.picture).await?;
    // The call's own exchange ends with its client, whose name must not stay on the list either.
    let job = CallContext {
        controller: Arc::clone(&call.controller),
        caller: Arc::new(call.caller.sibling()),
        checked: call.checked.clone(),
        tool: call.tool.clone(),
        exchange: Exchange::new(Extras::default()).0,
        sent: Mutex::default(),
    };
    let id = lookout.permit.record().unwrap_or_default();
    let watch = Arc::new(Watch {
        id,
        studio: lookout.vm.window.clone(),
        client: job.checked.call().client.clone(),
        frames: 1.into(),
        calls: 1.into(),
        stop: job.exchange.cancel.clone(),
    });
    let watches = &call.controller.watches;
    watches.stop(Some(&watch.studio.id));
    watches.0.lock().push(Arc::clone(&watch));
    let watcher = Watcher {
        job,
        lookout,
        watch,
        every,
        until,
        most_calls: query.calls as u32,
    };
    watcher.tell("answer", answer);
    tokio::spawn(async move {
        let why = watcher.run(sent).await;
        let why = why.map_or_else(|problem| problem.to_string(), str::to_owned);
        let watches = &watcher.job.controller.watches;
        watches.0.lock().retain(|watch| watch.id != id);
        watcher.tell("ended", &format!("Watch {id} has ended. {why}"));
    });
    Ok(id)
}

impl Watcher {
    /// Says why it ended. A picture is held against the last that was sent, so a slow change adds up.
    async fn run(&self, mut sent: Glance) -> Result<&'static str> {
        let (job, lookout, watch) = (&self.job, &self.lookout, &self.watch);
        let mut misses = 0;
        while watch.calls.load(Relaxed) < self.most_calls {
            let pause = sleep_until(self.until.min(Instant::now() + self.every));
            lookout.while_allowed(job, pause).await?;
            if Instant::now() >= self.until {
                return Ok("Its time is up.");
            }
            let shot = match lookout.picture(job).await? {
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
                self.tell("answer", &self.ask(&shot).await?);
                sent = seen;
            }
        }
        Ok("It has made all its calls.")
    }

    /// Each paid call has a record of its own, on disk before the picture leaves.
    async fn ask(&self, shot: &Shot) -> Result<String> {
        let (job, watch) = (&self.job, &self.watch);
        let decision = match job.checked.decide(Mode::Edit, None) {
            Verdict::Ask => Decision::Ask,
            _ => Decision::Allow,
        };
        let number = watch.calls.fetch_add(1, Relaxed) + 1;
        let intent = Intent {
            place: self.lookout.place.clone(),
            grants: self.lookout.permit.grants().to_vec(),
            reason: Some(format!("Call {number} of watch {}.", watch.id)),
            ..job.intent(decision)
        };
        let ledger = &job.controller.ledger;
        let begun = ledger.run(move |journal| journal.begin(&intent)).await;
        let record = begun.context("No picture is sent unless that is recorded first")?;
        let answer = self.lookout.ask(job, shot).await;
        let settlement = match &answer {
            Ok(_) => Settlement::bare(Outcome::Done),
            Err(problem) => Settlement {
                error: Some(problem.to_string()),
                ..Settlement::bare(Outcome::Failed)
            },
        };
        let _ = ledger.settle(record.id(), &settlement).await;
        answer
    }

    fn tell(&self, state: &str, message: &str) {
        let mut data = object(self.watch.status());
        data.remove("studio");
        data.insert("state".to_owned(), state.into());
        let dm = self.lookout.vm.data_model().replace('-', ":");
        let event = Event::new(EventKind::Look, message).at(&self.watch.studio.id, dm);
        self.job.controller.events.emit(event.with(data.into()));
    }
}
