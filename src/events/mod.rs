//! One sequenced, bounded stream of what happens. `docs/reference/events.md` describes it.
//!
//! Readers hold only a cursor, so a slow one costs no memory and holds up nobody.

mod cursor;
mod event;

use std::collections::VecDeque;
use std::sync::Arc;

use jiff::Timestamp;
use parking_lot::Mutex;
use serde::Serialize;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

pub use cursor::Cursor;
use cursor::LANES;
pub use event::{Event, EventKind};

pub const KEPT_PER_LANE: usize = 1000;

/// What an event's other fields take in JSON, roughly.
const ENVELOPE: usize = 120;

pub struct Events {
    pub began: Timestamp,
    stream: u32,
    lanes: Mutex<[Lane; LANES]>,
    emitted: Notify,
    wanted: CancellationToken,
}

#[derive(Default)]
struct Lane {
    /// Each with the count of those before it, skipped ones included.
    kept: VecDeque<(u64, Arc<Event>)>,
    count: u64,
}

#[derive(Debug, Clone)]
pub struct Filter {
    /// None means all but [`EventKind::Log`].
    pub kinds: Vec<EventKind>,
    /// Leaves out the events of every Studio that has none of these ids.
    pub studios: Option<Vec<String>>,
    pub most: usize,
    /// A page has at least one event, however large.
    pub most_bytes: usize,
}

#[derive(Debug, Default, Serialize)]
pub struct Page {
    /// How many were dropped before they could be read, in the lanes that the filter reads.
    pub missed: u64,
    /// The cursor was of an earlier controller, whose events are gone.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub restarted: bool,
    /// The page is full, and further events are there already.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub more: bool,
    pub events: Vec<Arc<Event>>,
}

fn lane_of(kind: EventKind) -> usize {
    match kind {
        EventKind::Log => 0,
        EventKind::Error => 1,
        _ => 2,
    }
}

impl Default for Filter {
    fn default() -> Self {
        Self {
            kinds: Vec::new(),
            studios: None,
            most: usize::MAX,
            most_bytes: usize::MAX,
        }
    }
}

impl Filter {
    fn reads(&self, lane: usize) -> bool {
        match self.kinds.as_slice() {
            [] => lane != lane_of(EventKind::Log),
            kinds => kinds.iter().any(|&kind| lane_of(kind) == lane),
        }
    }

    fn takes(&self, event: &Event) -> bool {
        let place = self.studios.as_ref().zip(event.studio.as_ref());
        (self.kinds.is_empty() || self.kinds.contains(&event.kind))
            && place.is_none_or(|(studios, studio)| studios.contains(studio))
    }
}

impl Page {
    pub fn is_empty(&self) -> bool {
        self.events.is_empty() && self.missed == 0 && !self.restarted
    }
}

impl Default for Events {
    fn default() -> Self {
        Self {
            began: Timestamp::now(),
            stream: rand::random(),
            lanes: Mutex::default(),
            emitted: Notify::new(),
            wanted: CancellationToken::new(),
        }
    }
}

impl Events {
    pub fn emit(&self, event: Event) {
        let mut lanes = self.lanes.lock();
        let seq = (lanes.iter()).fold(1_u64, |sum, lane| sum.saturating_add(lane.count));
        if let Some(lane) = lanes.get_mut(lane_of(event.kind)) {
            if lane.kept.len() == KEPT_PER_LANE {
                lane.kept.pop_front();
            }
            let event = Arc::new(Event { seq, ..event });
            lane.kept.push_back((lane.count, event));
            lane.count = lane.count.saturating_add(1);
        }
        self.emitted.notify_waiters();
    }

    /// Counts events that were dropped where they arose.
    pub fn skip(&self, kind: EventKind, count: u32) {
        if let Some(lane) = self.lanes.lock().get_mut(lane_of(kind)) {
            lane.count = lane.count.saturating_add(count.into());
        }
        self.emitted.notify_waiters();
    }

    /// Starts the sources that cost something, for the rest of the controller's life.
    pub fn want(&self) {
        self.wanted.cancel();
    }

    pub async fn until_wanted(&self) {
        self.wanted.cancelled().await;
    }

    /// Before the first event.
    pub fn beginning(&self) -> Cursor {
        Cursor {
            stream: self.stream,
            passed: [0; LANES],
        }
    }

    /// After the latest event.
    pub fn now(&self) -> Cursor {
        Cursor {
            stream: self.stream,
            passed: self.lanes.lock().each_ref().map(|lane| lane.count),
        }
    }

    /// What has come since `cursor`, oldest first. It moves the cursor past that.
    pub fn read(&self, cursor: &mut Cursor, filter: &Filter) -> Page {
        let lanes = self.lanes.lock();
        let mut page = Page::default();
        let is_ahead = |(passed, lane): (&u64, &Lane)| *passed > lane.count;
        if cursor.stream != self.stream || cursor.passed.iter().zip(&*lanes).any(is_ahead) {
            (*cursor, page.restarted) = (self.beginning(), true);
        }
        let mut unread = Vec::new();
        for (number, (lane, passed)) in lanes.iter().zip(&mut cursor.passed).enumerate() {
            if !filter.reads(number) {
                *passed = lane.count;
            }
            let first = lane.kept.partition_point(|(before, _)| before < passed);
            unread.extend(lane.kept.range(first..).map(|kept| (number, kept)));
        }
        unread.sort_unstable_by_key(|(_, (_, event))| event.seq);

        let mut bytes = 0_usize;
        for (number, (before, event)) in unread {
            if filter.takes(event) {
                bytes += ENVELOPE + event.message.len() + event.data.to_string().len();
                let is_full = page.events.len() >= filter.most || bytes > filter.most_bytes;
                if is_full && !page.events.is_empty() {
                    page.more = true;
                    return page;
                }
                page.events.push(Arc::clone(event));
            }
            if let Some(passed) = cursor.passed.get_mut(number) {
                page.missed += before - *passed;
                *passed = before + 1;
            }
        }
        for (lane, passed) in lanes.iter().zip(&mut cursor.passed) {
            page.missed += lane.count - std::mem::replace(passed, lane.count);
        }
        page
    }

    /// As [`Self::read`], once there is something to tell. Dropping it loses nothing.
    pub async fn next(&self, cursor: &mut Cursor, filter: &Filter) -> Page {
        loop {
            let emitted = self.emitted.notified();
            let page = self.read(cursor, filter);
            if !page.is_empty() {
                return page;
            }
            emitted.await;
        }
    }
}
