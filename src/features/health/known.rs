//! One Studio that the controller has met, by our plugin or by a bridge.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::state::{Facts, Life, State};
use crate::events::{Event, EventKind};
use crate::model::{BridgeKind, Window};
use crate::policy::StudioSelector;
use crate::studio::Link;
use crate::studio::adapter::EDIT;
use crate::studio::app::{Contact, Ends, Process, Pulse, Vitals};
use crate::studio::plugin::{GRACE, Peer};
use crate::text;

/// A crashing process can take this long to write its report. One that goes later was closed.
const DYING_TIME: Duration = Duration::from_secs(30);
const SAMPLE_TIME: Duration = Duration::from_millis(500);
/// A process is at work if it uses more than this fraction of a core.
const WORKING_SHARE: f64 = 0.1;
const LONGEST_NAME: usize = 100;

pub(super) enum Way {
    Plugin(Arc<Peer>),
    Bridge(Weak<Link>, BridgeKind),
}

pub(super) struct Known {
    pub way: Way,
    pub window: Window,
    pub contact: Arc<Mutex<Contact>>,
    pub process: Option<Process>,
    /// By a bridge: the processes that it could be.
    pub suspects: Vec<Process>,
    /// Those that it could be too, if they connect soon: chrrxs lists a Studio before it has a socket.
    pub unseen: Vec<Process>,
    /// By our plugin: the connection whose owner was looked up.
    pub traced: Option<Ends>,
    /// By a bridge: our plugin watches the same Studio, or a later one has replaced it.
    pub is_double: bool,
    pub is_being_ended: bool,
    pub state: State,
    pub is_undecided: bool,
    /// The connections of the clients that have been told of this state.
    pub told: Vec<String>,
    pub arrived: Instant,
    pub left: Option<Instant>,
    since: Timestamp,
    /// The states that it has been in since it last answered. Each makes one event.
    announced: Vec<State>,
    /// When its processor time was last read, what that was, and what it showed.
    sample: Option<(Instant, Duration, Life)>,
}

/// A Studio in `status`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Health {
    pub id: String,
    pub name: String,
    pub place_id: u64,
    pub state: State,
    pub since: Timestamp,
    pub pid: Option<u32>,
    pub file: Option<PathBuf>,
    /// `None` while it responds.
    pub problem: Option<String>,
}

/// A Studio, for `twin` and `restart`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Sighting {
    pub health: Health,
    /// `None` for our plugin.
    pub bridge: Option<BridgeKind>,
    pub is_connected: bool,
    pub is_double: bool,
    pub process: Option<Process>,
    pub suspects: Vec<u32>,
    pub universe: Option<u64>,
}

impl Health {
    /// Whether what a person typed is its name, its place id or its id.
    pub fn answers_to(&self, selector: &str) -> bool {
        let (id, name, place_id) = (&self.id, &self.name, self.place_id);
        StudioSelector::Studio { id, name, place_id }.is(selector)
    }

    /// Whether it has the name that Studio gives a place from this file.
    pub fn is_named_for(&self, file: &Path) -> bool {
        let names = [file.file_name(), file.file_stem()].into_iter().flatten();
        (names.filter_map(|name| name.to_str())).any(|name| self.answers_to(name))
    }
}

impl Known {
    pub fn new(way: Way, window: Window, contact: Arc<Mutex<Contact>>) -> Self {
        Self {
            way,
            window,
            contact,
            process: None,
            suspects: Vec::new(),
            unseen: Vec::new(),
            traced: None,
            is_double: false,
            is_being_ended: false,
            state: State::Responding,
            is_undecided: false,
            told: Vec::new(),
            arrived: Instant::now(),
            left: None,
            since: Timestamp::now(),
            announced: Vec::new(),
            sample: None,
        }
    }

    pub fn contact(&self) -> Contact {
        *self.contact.lock()
    }

    pub fn is_by_plugin(&self) -> bool {
        matches!(self.way, Way::Plugin(_))
    }

    pub fn is_on(&self, link: &Arc<Link>) -> bool {
        matches!(&self.way, Way::Bridge(own, _) if own.as_ptr() == Arc::as_ptr(link))
    }

    /// A bridge's Studio is not, if our plugin is in it or no Studio process could be behind it.
    pub fn is_watched(&self) -> bool {
        self.is_by_plugin() || !(self.is_double || self.suspects.is_empty())
    }

    /// A name proves nothing, but one that does not fit a process's file is a reason to doubt.
    pub fn could_be(&self, process: &Process) -> bool {
        (process.file.as_ref()).is_none_or(|file| self.health().is_named_for(file))
    }

    pub fn is_open(&self) -> bool {
        self.contact().is_connected && !self.state.is_over()
    }

    pub fn pid(&self) -> Option<u32> {
        self.process.as_ref().map(|process| process.pid)
    }

    fn file(&self) -> Option<&PathBuf> {
        self.process.as_ref()?.file.as_ref()
    }

    /// Whether something is amiss, and time or its process may yet show what.
    pub fn is_in_question(&self) -> bool {
        let is_recent = self.left.is_some_and(|left| left.elapsed() < DYING_TIME);
        match self.state {
            // One that is back gets a last look, which clears what its absence left behind.
            State::Responding => self.is_undecided || self.contact().pulse != Pulse::Beating,
            State::Lost => self.contact().is_connected || (is_recent && self.process.is_some()),
            state => state.is_silent(),
        }
    }

    /// Whether `other` is this Studio connected anew, or its place opened again.
    pub fn is_replaced_by(&self, other: &Self) -> bool {
        if self.is_double || self.is_open() || !other.is_open() || !other.is_watched() {
            return false;
        }
        if self.process.is_some() && self.process == other.process {
            return self.is_by_plugin() == other.is_by_plugin();
        }
        let (ours, theirs) = (&self.window, &other.window);
        let is_same_place = match (self.file(), other.file()) {
            (Some(ours), Some(theirs)) => ours == theirs,
            _ if ours.place_id != 0 => ours.place_id == theirs.place_id,
            _ => ours.name == theirs.name,
        };
        let has_gone = self.state.is_over() || self.state == State::Lost;
        has_gone && is_same_place && self.left.is_some_and(|left| left <= other.arrived)
    }

    /// Asks the system about its process, if it has one, and gives the event that is due.
    pub async fn examine(&mut self) -> Option<Event> {
        let (life, has_lock) = self.read_process().await;
        // After the wait, in which it may have answered.
        let contact = self.contact();
        let is_there = contact.is_connected && life != Life::Gone;
        self.left = (!is_there).then(|| self.left.unwrap_or_else(Instant::now));
        let facts = Facts {
            pulse: contact.pulse,
            life,
            has_lock,
            would_say_goodbye: self.is_by_plugin(),
            stays_away: self.left.is_some_and(|left| left.elapsed() >= GRACE),
            is_being_ended: self.is_being_ended,
        };
        self.is_undecided = facts.state().is_none();
        let state = facts.state().filter(|&state| state != self.state)?;
        (self.state, self.since) = (state, Timestamp::now());
        self.told.clear();
        if state == State::Responding {
            self.announced.clear();
            self.sample = None;
        } else if self.announced.contains(&state) {
            return None;
        } else {
            self.announced.push(state);
        }
        Some(self.event())
    }

    async fn read_process(&mut self) -> (Life, Option<bool>) {
        let Some(process) = self.process.clone() else {
            return (Life::Unknown, None);
        };
        let read = tokio::task::spawn_blocking(move || {
            let vitals = process.vitals();
            (vitals, process.file.as_ref().map(|it| process.holds(it)))
        });
        match read.await {
            Ok((Vitals::Gone, has_lock)) => (Life::Gone, has_lock),
            Ok((Vitals::Suspended, has_lock)) => (Life::Suspended, has_lock),
            Ok((Vitals::Running(used), has_lock)) => (self.measure(used), has_lock),
            Err(_) => (Life::Running, None),
        }
    }

    /// Only what it uses while it is silent counts.
    fn measure(&mut self, used: Duration) -> Life {
        let is_silent = self.contact().pulse == Pulse::Silent;
        let life = match self.sample.filter(|_| is_silent) {
            None => Life::Running,
            Some((then, _, life)) if then.elapsed() < SAMPLE_TIME => return life,
            Some((then, before, _)) => {
                match used.saturating_sub(before) > then.elapsed().mul_f64(WORKING_SHARE) {
                    true => Life::Working,
                    false => Life::Idle,
                }
            }
        };
        self.sample = is_silent.then(|| (Instant::now(), used, life));
        life
    }

    pub fn describe(&self) -> String {
        let name = text::shorten(&self.window.name, LONGEST_NAME);
        self.state.describe(&name, self.pid())
    }

    pub fn event(&self) -> Event {
        let data = json!({ "state": self.state, "name": self.window.name, "pid": self.pid() });
        let event = Event::new(EventKind::Studio, self.describe());
        event.at(&self.window.id, EDIT).with(data)
    }

    pub fn health(&self) -> Health {
        Health {
            id: self.window.id.clone(),
            name: self.window.name.clone(),
            place_id: self.window.place_id,
            state: self.state,
            since: self.since,
            pid: self.pid(),
            file: self.file().cloned(),
            problem: (self.state != State::Responding).then(|| self.describe()),
        }
    }

    /// The id of its place's experience, without which Studio opens no published place.
    pub fn universe(&self) -> Option<u64> {
        let (place_id, universe) = self.contact().published?;
        (place_id == self.window.place_id && place_id != 0 && universe != 0).then_some(universe)
    }

    pub fn sighting(&self) -> Sighting {
        Sighting {
            health: self.health(),
            bridge: match self.way {
                Way::Plugin(_) => None,
                Way::Bridge(_, kind) => Some(kind),
            },
            is_connected: self.is_open(),
            is_double: self.is_double,
            process: self.process.clone(),
            suspects: self.suspects.iter().map(|it| it.pid).collect(),
            universe: self.universe(),
        }
    }
}
