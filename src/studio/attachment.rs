//! A bridge as the controller holds it.

use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::link::Link;
use super::toolbox::{OwnTools, Toolbox};
use crate::problem::{Problem, Result};

/// chrrxs's plugin looks for a new server every five seconds.
pub const RECONNECT_TIME: Duration = Duration::from_secs(12);
/// By this age of a bridge, every open Studio has looked for it.
const GATHERING_TIME: Duration = Duration::from_secs(6);

pub struct Attachment {
    pub link: Arc<Link>,
    /// Held from finding a write's Studio until it has joined a queue, to keep arrival order.
    pub arrival: tokio::sync::Mutex<()>,
    own_tools: Arc<OwnTools>,
    toolbox: Mutex<Option<Arc<Toolbox>>>,
    /// Held while a call waits for Studio to find the bridge.
    first_wait: tokio::sync::Mutex<Option<Wait>>,
    idle_since: Mutex<Option<Instant>>,
    /// The names of its clients. Each lives as long as its client.
    names: Mutex<Vec<Weak<str>>>,
}

/// A finished wait for Studio.
#[derive(Clone, Copy)]
struct Wait {
    ended: Instant,
    /// Whether no Studio was there at first.
    was_needed: bool,
}

impl Attachment {
    pub(super) fn new(link: Arc<Link>, own_tools: Arc<OwnTools>) -> Arc<Self> {
        Arc::new(Self {
            link,
            arrival: tokio::sync::Mutex::default(),
            own_tools,
            toolbox: Mutex::default(),
            first_wait: tokio::sync::Mutex::default(),
            idle_since: Mutex::default(),
            names: Mutex::default(),
        })
    }

    /// How long nobody but the controller has held it, as far as the calls of this have seen.
    pub(super) fn idle_for(this: &Arc<Self>) -> Duration {
        let mut since = this.idle_since.lock();
        if Arc::strong_count(this) > 1 {
            *since = None;
            return Duration::ZERO;
        }
        since.get_or_insert_with(Instant::now).elapsed()
    }

    pub fn list_client(&self, name: &Arc<str>) {
        let mut names = self.names.lock();
        names.retain(|name| name.strong_count() > 0);
        names.push(Arc::downgrade(name));
    }

    pub fn clients(&self) -> Vec<String> {
        let names = self.names.lock();
        let live = names.iter().filter_map(Weak::upgrade);
        live.map(|name| name.to_string()).collect()
    }

    /// The tools as last seen. Only a bridge that has never been seen is waited for.
    pub async fn toolbox(&self) -> Result<Arc<Toolbox>> {
        let catalogue = self.link.bridge.catalogue();
        if catalogue.borrow().is_none() {
            self.link.bridge.ready().await?;
        }
        let catalogue = catalogue.borrow().clone();
        let catalogue = catalogue.ok_or_else(|| Problem::new("The bridge has listed no tools."))?;
        let mut toolbox = self.toolbox.lock();
        toolbox.take_if(|toolbox| !Arc::ptr_eq(&toolbox.catalogue, &catalogue));
        let build = || Arc::new(Toolbox::new(catalogue, &self.own_tools));
        Ok(Arc::clone(toolbox.get_or_insert_with(build)))
    }

    /// As they were for the latest call.
    pub fn known_toolbox(&self) -> Option<Arc<Toolbox>> {
        self.toolbox.lock().clone()
    }

    /// Whether a call that comes now need not go through [`Self::await_first_studio`].
    pub fn is_past_first_wait(&self) -> bool {
        let is_old = self
            .link
            .bridge
            .uptime()
            .is_ok_and(|age| age >= RECONNECT_TIME);
        is_old && self.first_wait.try_lock().is_ok()
    }

    /// Holds a call until Studio has found a new bridge. Calls leave in the order in which they
    /// came. `needs_all` says that it matters to the call which Studios there are.
    pub async fn await_first_studio(&self, needs_all: impl FnOnce() -> bool) -> Option<()> {
        let (came, bridge) = (Instant::now(), &self.link.bridge);
        let mut last = self.first_wait.lock().await;
        bridge.ready().await.ok()?;
        let age = bridge.uptime().ok().filter(|&age| age < RECONNECT_TIME)?;
        // An older wait was for an earlier process.
        if last.is_none_or(|wait| wait.ended.elapsed() > age) {
            let was_needed = self.await_studio().await;
            let ended = Instant::now();
            *last = Some(Wait { ended, was_needed });
        }
        // The first Studio to come may be the wrong one, and must not pass for the only one.
        if last.is_some_and(|wait| wait.was_needed && came < wait.ended) && needs_all() {
            tokio::time::sleep(GATHERING_TIME.saturating_sub(bridge.uptime().ok()?)).await;
        }
        Some(())
    }

    /// Gives Studio time to find a bridge that has only just started. Says whether it took any.
    pub async fn await_studio(&self) -> bool {
        let mut waited = false;
        while self
            .link
            .windows()
            .await
            .is_ok_and(|windows| windows.is_empty())
            && self
                .link
                .bridge
                .uptime()
                .is_ok_and(|uptime| uptime < RECONNECT_TIME)
        {
            tokio::time::sleep(Duration::from_millis(100)).await;
            waited = true;
        }
        waited
    }
}
