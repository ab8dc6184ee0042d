//! The Studios that the controller has met, kept in step with our plugin's hub and the bridges.

use std::sync::Arc;
use std::time::Duration;

use super::known::{Known, Way};
use super::process_map;
use super::state::State;
use crate::events::Event;
use crate::model::Window;
use crate::studio::Link;
use crate::studio::app::{Census, Ends, Process, Pulse};
use crate::studio::plugin::Peer;

/// How long, and how many, of those that have gone are remembered.
const MEMORY: Duration = Duration::from_hours(1);
const MOST_GONE: usize = 32;
/// A Studio that a bridge lists has a connection to it within this time.
const CONNECTING_TIME: Duration = Duration::from_secs(4);

/// Oldest first.
#[derive(Default)]
pub(super) struct Roster(pub Vec<Known>);

impl Roster {
    pub fn meet_peers(&mut self, peers: Vec<Arc<Peer>>) {
        for peer in peers {
            let (window, contact) = (peer.window(), Arc::clone(&peer.contact));
            let is_it = |it: &&mut Known| {
                it.is_by_plugin()
                    && it.window.id == window.id
                    && (!it.state.is_over() || Arc::ptr_eq(&it.contact, &contact))
            };
            match self.0.iter_mut().find(is_it) {
                Some(known) => (known.way, known.contact) = (Way::Plugin(peer), contact),
                None => self.0.push(Known::new(Way::Plugin(peer), window, contact)),
            }
        }
        for known in &mut self.0 {
            if let Way::Plugin(peer) = &known.way {
                known.window = peer.window();
            }
        }
    }

    /// The connections of our plugin whose process has not been looked up.
    pub fn untraced(&self) -> Vec<Ends> {
        let ends = |known: &Known| {
            let contact = known.contact();
            (contact.ends).filter(|_| contact.is_connected && contact.ends != known.traced)
        };
        self.0.iter().filter_map(ends).collect()
    }

    /// Ties each to the process that holds its other end, by a census taken after it was made.
    pub fn trace(&mut self, untraced: &[Ends], census: &Census) {
        for known in &mut self.0 {
            let ends = known.contact().ends;
            if let Some(ends) = ends.filter(|ends| untraced.contains(ends)) {
                (known.traced, known.process) = (Some(ends), census.at(ends));
            }
        }
    }

    /// Takes a bridge's new listing, and a census that was taken after it.
    pub fn meet_windows(&mut self, link: &Arc<Link>, windows: Vec<Window>, census: &Census) {
        // An id that comes back after its Studio has gone is another's.
        let is_current =
            |it: &Known| it.is_on(link) && (it.contact().is_connected || !it.state.is_over());
        for known in self.0.iter().filter(|it| is_current(it)) {
            let is_listed = windows.iter().any(|window| window.id == known.window.id);
            let mut contact = known.contact.lock();
            contact.pulse = match (contact.is_connected, is_listed, contact.pulse) {
                (false, true, _) => Pulse::Beating,
                (_, false, Pulse::Beating) => Pulse::Cut,
                (.., pulse) => pulse,
            };
            contact.is_connected = is_listed;
        }
        for window in windows {
            let is_it = |it: &&mut Known| is_current(it) && it.window.id == window.id;
            if let Some(known) = self.0.iter_mut().find(is_it) {
                known.window = window;
                continue;
            }
            let way = Way::Bridge(Arc::downgrade(link), link.kind());
            let mut known = Known::new(way, window, Arc::default());
            known.contact.lock().is_connected = true;
            known.suspects = census.on_bridges();
            let others = census
                .studios
                .iter()
                .filter(|it| !known.suspects.contains(it));
            known.unseen = others.filter(|it| known.could_be(it)).cloned().collect();
            self.0.push(known);
        }
    }

    pub fn has_unseen(&self) -> bool {
        self.0.iter().any(|it| !it.unseen.is_empty())
    }

    /// Ties each Studio that a bridge lists to its process, where only one can be.
    pub fn tie(&mut self, links: &[Arc<Link>], census: &Census) {
        let connected = census.on_bridges();
        for known in &mut self.0 {
            let seen = known.unseen.extract_if(.., |it| connected.contains(it));
            known.suspects.extend(seen);
            if known.arrived.elapsed() > CONNECTING_TIME || known.process.is_some() {
                known.unseen.clear();
            }
        }
        for link in links {
            self.tie_on(link, census);
        }
    }

    fn tie_on(&mut self, link: &Arc<Link>, census: &Census) {
        let is_listed = |it: &&mut Known| it.is_on(link) && it.is_open();
        let listed = Vec::from_iter(self.0.iter_mut().filter(is_listed));
        let alive = |known: &&mut Known| match &known.process {
            Some(process) => vec![process.clone()],
            None => {
                let suspects = known.suspects.iter().chain(&known.unseen);
                Vec::from_iter(suspects.filter(|it| census.studios.contains(it)).cloned())
            }
        };
        let lists: Vec<Vec<Process>> = listed.iter().map(alive).collect();
        let deduced = process_map::deduce(&Vec::from_iter(lists.iter().map(Vec::as_slice)));
        for (known, process) in listed.into_iter().zip(deduced) {
            // An id that names a place can pass from one process to another.
            let is_lasting = (link.adapter()).is_ok_and(|it| it.names_one_window(&known.window.id));
            let fits = |it: &Process| known.suspects.contains(it) && known.could_be(it);
            let process = process.filter(|it| is_lasting && fits(it));
            known.process = known.process.take().or(process);
        }
    }

    /// Leaves to our plugin the Studios that it is in.
    pub fn mark_doubles(&mut self) {
        let by_plugin = self.0.iter().filter(|it| it.is_by_plugin());
        let taken = Vec::from_iter(by_plugin.filter_map(|it| it.process.clone()));
        for known in self.0.iter_mut().filter(|it| !it.suspects.is_empty()) {
            known.is_double |= match &known.process {
                Some(process) => taken.contains(process),
                None => (known.suspects.iter().chain(&known.unseen)).all(|it| taken.contains(it)),
            };
        }
    }

    /// Forgets those that have come back under another id, and gives the events that say so.
    pub fn drop_replaced(&mut self) -> Vec<Event> {
        let (mut events, mut at) = (Vec::new(), 0);
        while let Some(old) = self.0.get(at) {
            let Some(new) = self.0.iter().find(|new| old.is_replaced_by(new)) else {
                at += 1;
                continue;
            };
            events.extend((old.state != State::Responding).then(|| new.event()));
            if !old.contact().is_connected {
                self.0.remove(at);
            } else if let Some(listed) = self.0.get_mut(at) {
                // A bridge can go on listing it, and it must not then pass for new.
                listed.is_double = true;
            }
        }
        events
    }

    /// Forgets those of which there is no more to say. `links` are the bridges that still run.
    pub fn prune(&mut self, links: &[Arc<Link>]) {
        let mut gone = self.0.iter().filter(|it| !it.is_open()).count();
        self.0.retain(|known| {
            let has_way = known.is_by_plugin() || links.iter().any(|link| known.is_on(link));
            // A bridge can go on listing one that has gone, which must not then pass for new.
            if has_way && known.contact().is_connected {
                return true;
            }
            let is_news = match known.state {
                State::Closed | State::Ended => false,
                State::Crashed | State::Exited => true,
                _ => has_way && known.is_watched(),
            };
            let is_old = known.left.is_some_and(|left| left.elapsed() > MEMORY);
            let stays = is_news && (known.state.is_silent() || !is_old) && gone <= MOST_GONE;
            gone = gone.saturating_sub(usize::from(!stays));
            stays
        });
    }
}
