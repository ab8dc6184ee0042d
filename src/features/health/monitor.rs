//! Watches the Studios. The system is asked once for each Studio, to learn its process, and then only about a Studio
//! that is in question.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::join_all;
use parking_lot::Mutex;
use tokio::sync::MutexGuard;
use tokio::time::timeout;

use super::known::{Health, Known, Sighting, Way};
use super::roster::Roster;
use super::state::State;
use crate::events::Events;
use crate::model::Window;
use crate::studio::adapter::EDIT;
use crate::studio::app::{Census, Contact, Process};
use crate::studio::{Bridges, Link, Vm};

/// How often a Studio in question is looked at: until its state is known, and afterwards.
pub(super) const FIRST_PAUSE: Duration = Duration::from_millis(100);
const PAUSE: Duration = Duration::from_secs(1);
/// How long a bridge, or a Studio, is waited for.
pub(super) const PATIENCE: Duration = Duration::from_secs(3);
/// `netstat` and `lsof` can stall. An empty census ties no Studio to a process.
const LONGEST_CENSUS: Duration = Duration::from_secs(15);

pub struct Monitor {
    pub(super) bridges: Arc<Bridges>,
    events: Arc<Events>,
    /// How long a call may take before Studio is suspected of hanging.
    pub(super) hang_after: Duration,
    roster: tokio::sync::Mutex<Roster>,
    is_used: AtomicBool,
}

#[derive(Clone, Copy, PartialEq)]
enum Depth {
    InQuestion,
    /// Also those by a bridge, which does not say when a Studio goes.
    Bridged,
}

pub(super) async fn census() -> Census {
    let taking = tokio::task::spawn_blocking(Census::take);
    let taken = timeout(LONGEST_CENSUS, taking).await;
    taken.ok().and_then(Result::ok).unwrap_or_default()
}

fn edit_vm(link: &Arc<Link>, window: &Window) -> Option<Vm> {
    let route = link.adapter().ok()?.route_to(EDIT);
    link.vm(window.clone(), route).ok()
}

async fn learn_universe(vm: Vm, contact: Arc<Mutex<Contact>>) {
    if let Ok(identity) = vm.identify().await {
        contact.lock().published = Some((identity.place.place_id, identity.universe));
    }
}

impl Monitor {
    pub fn new(bridges: Arc<Bridges>, events: Arc<Events>, hang_after: Duration) -> Self {
        let (roster, is_used) = Default::default();
        Self {
            bridges,
            events,
            hang_after,
            roster,
            is_used,
        }
    }

    pub async fn run(self: Arc<Self>) {
        loop {
            // Whoever reads events makes no call that could fail, so the system is asked instead.
            let is_read = self.events.until_wanted().now_or_never().is_some();
            let depth = match is_read {
                true => Depth::Bridged,
                false => Depth::InQuestion,
            };
            let pause = {
                let roster = self.review(depth).await;
                let due = roster.0.iter().filter(|it| is_due(it, depth));
                due.map(|it| if it.is_undecided { FIRST_PAUSE } else { PAUSE })
                    .min()
                    .or(roster.has_unseen().then_some(PAUSE))
            };
            tokio::select! {
                () = self.bridges.plugins.news.notified() => {}
                () = self.events.until_wanted(), if !is_read => self.note_use(),
                () = tokio::time::sleep(pause.unwrap_or_default()), if pause.is_some() => {}
            }
        }
    }

    /// Until this, no process is looked up.
    pub fn note_use(&self) {
        if !self.is_used.swap(true, Ordering::Relaxed) {
            self.bridges.plugins.news.notify_one();
        }
    }

    fn links(&self) -> Vec<Arc<Link>> {
        let attached = self.bridges.attached();
        attached.iter().map(|it| Arc::clone(&it.link)).collect()
    }

    async fn review(&self, depth: Depth) -> MutexGuard<'_, Roster> {
        let mut roster = self.roster.lock().await;
        let links = self.links();
        roster.meet_peers(self.bridges.plugins.peers());
        let listed = links.iter().filter_map(|it| Some((it, it.new_listing()?)));
        let listed = Vec::from_iter(listed);
        if !listed.is_empty() {
            self.note_use();
        }
        let (is_used, untraced) = (&self.is_used, roster.untraced());
        let has_new = !listed.is_empty() || !untraced.is_empty() || roster.has_unseen();
        if has_new && is_used.load(Ordering::Relaxed) {
            let census = census().await;
            roster.trace(&untraced, &census);
            for (link, windows) in listed {
                roster.meet_windows(link, windows, &census);
            }
            roster.tie(&links, &census);
            roster.mark_doubles();
            for known in roster.0.iter().filter(|it| !it.is_by_plugin()) {
                lacking_universe(known).map(tokio::spawn);
            }
        }
        for known in roster.0.iter_mut().filter(|it| is_due(it, depth)) {
            if let Some(event) = known.examine().await {
                self.events.emit(event);
            }
        }
        for event in roster.drop_replaced() {
            self.events.emit(event);
        }
        roster.prune(&links);
        roster
    }

    /// As [`Self::review`], for a caller. The watch goes on with whatever this finds.
    pub(super) async fn review_now(&self) -> MutexGuard<'_, Roster> {
        self.note_use();
        let roster = self.review(Depth::Bridged).await;
        if roster.has_unseen() || roster.0.iter().any(|it| is_due(it, Depth::InQuestion)) {
            self.bridges.plugins.news.notify_one();
        }
        roster
    }

    /// For `status`, which has just had the bridges list their Studios.
    pub async fn health(&self) -> Vec<Health> {
        let roster = self.review_now().await;
        let watched = roster.0.iter().filter(|it| it.is_watched());
        let present = watched.filter(|it| !matches!(it.state, State::Closed | State::Ended));
        present.map(Known::health).collect()
    }

    /// Every Studio, with all that can be learnt of it now.
    pub async fn survey(&self) -> Vec<Sighting> {
        let links = self.links();
        join_all(links.iter().map(|link| timeout(PATIENCE, link.windows()))).await;
        let (mut universes, mut untied) = (Vec::new(), Vec::new());
        for known in &self.review_now().await.0 {
            universes.extend(lacking_universe(known).map(|work| timeout(PATIENCE, work)));
            if known.is_double && known.process.is_none() {
                untied.extend(bridged_vm(known));
            }
        }
        // Our plugin and a bridge can prove to be in the same Studio.
        let pair = |vm: Vm| async move {
            let peer = timeout(PATIENCE, vm.plugin()).await.ok()?.ok()?;
            Some((vm, peer.window().id))
        };
        let pairs = join_all(untied.into_iter().map(pair));
        let (pairs, _) = tokio::join!(pairs, join_all(universes));
        let mut roster = self.roster.lock().await;
        for (vm, peer) in pairs.into_iter().flatten() {
            let mut by_plugin = roster.0.iter().filter(|it| it.is_by_plugin());
            let process =
                by_plugin.find_map(|it| it.process.clone().filter(|_| it.window.id == peer));
            let is_it = |it: &&mut Known| it.is_on(vm.link()) && it.window.id == vm.window.id;
            if let Some(known) = roster.0.iter_mut().find(is_it) {
                known.process = process;
            }
        }
        roster.0.iter().map(Known::sighting).collect()
    }

    /// Gives the open Studios time to find a controller or a bridge that has only just started.
    pub async fn gather(&self) {
        if self
            .bridges
            .plugins
            .windows()
            .await
            .is_ok_and(|it| !it.is_empty())
        {
            return;
        }
        let attached = self.bridges.attached();
        let bridged = attached.iter().filter(|it| it.link.lists_studios());
        join_all(bridged.map(|it| it.await_studio())).await;
    }

    /// Says whether a person is ending this process, whose exit is then no crash.
    pub async fn expect_exit(&self, process: &Process, is_expected: bool) {
        let mut roster = self.roster.lock().await;
        let is_it = |it: &&mut Known| it.process.as_ref() == Some(process);
        for known in roster.0.iter_mut().filter(is_it) {
            known.is_being_ended = is_expected;
        }
    }
}

fn is_due(known: &Known, depth: Depth) -> bool {
    let is_bridged = !known.is_by_plugin() && known.process.is_some() && known.is_open();
    known.is_watched() && (known.is_in_question() || (depth == Depth::Bridged && is_bridged))
}

pub(super) fn bridged_vm(known: &Known) -> Option<Vm> {
    match &known.way {
        Way::Bridge(link, _) if known.is_open() => edit_vm(&link.upgrade()?, &known.window),
        _ => None,
    }
}

/// The asking for a published place's experience, if a restart would need it and it is not known.
fn lacking_universe(known: &Known) -> Option<impl Future<Output = ()> + use<>> {
    let is_lacking = known.window.place_id != 0 && known.universe().is_none();
    let can_answer = known.is_watched() && known.state == State::Responding;
    if !(is_lacking && can_answer && known.process.is_some()) {
        return None;
    }
    let peer = match &known.way {
        Way::Plugin(peer) => Some(Arc::clone(peer)),
        Way::Bridge(..) => None,
    };
    let (vm, contact) = (bridged_vm(known), Arc::clone(&known.contact));
    Some(async move {
        match (peer, vm) {
            (Some(peer), _) => peer.prepare().await,
            (_, Some(vm)) => learn_universe(vm, contact).await,
            _ => {}
        }
    })
}
