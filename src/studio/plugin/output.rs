//! Studio's errors and log lines, and the comings and goings of its DataModels, as events.
//! `plugin/host/output.luau` is the other end.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::sync::{Arc, Weak};

use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::json;

use super::line::Line;
use super::{Peer, batch};
use crate::events::{Event, EventKind, Events};
use crate::model::Window;
use crate::studio::adapter::EDIT;

const CHUNK: &str = include_str!("../../../plugin/host/output.luau");

const MOST_SOURCES: usize = 64;
const MOST_ECHOES: usize = 256;
const KINDS: [EventKind; 2] = [EventKind::Log, EventKind::Error];

pub struct Output {
    events: Arc<Events>,
    heard: Mutex<Heard>,
}

#[derive(Default)]
struct Heard {
    /// The one that spoke last comes first.
    sources: VecDeque<Source>,
    /// The servers' latest lines, which a solo playtest repeats in its client.
    echoes: VecDeque<blake3::Hash>,
}

/// A listener in one DataModel, with a count for each of [`KINDS`].
#[derive(Default)]
struct Source {
    id: String,
    studio: String,
    data_model: String,
    passed: [u32; 2],
    made: [u32; 2],
}

impl Output {
    pub fn new(events: Arc<Events>) -> Arc<Self> {
        let heard = Mutex::default();
        Arc::new(Self { events, heard })
    }

    /// Once events are wanted, starts the listener in each DataModel that a connection reaches.
    pub(super) async fn tend(&self, peer: &Peer, edit: &Arc<Line>) -> Infallible {
        self.events.until_wanted().await;
        let stream = self.events.beginning();
        let start = |line: Arc<Line>, since: i64| {
            let data = format!("{stream} {since}");
            tokio::spawn(async move { line.evaluate(CHUNK.to_owned(), data, None).await });
        };
        start(Arc::clone(edit), self.events.began.as_second());
        let (mut playtest, mut started) = (peer.playtest.subscribe(), Vec::new());
        loop {
            let lines = playtest.borrow_and_update().lines();
            let before =
                std::mem::replace(&mut started, lines.iter().map(Arc::downgrade).collect());
            for line in lines {
                let is_it = |old: &Weak<Line>| old.as_ptr() == Arc::as_ptr(&line);
                if !before.iter().any(is_it) {
                    start(line, 0);
                }
            }
            if playtest.changed().await.is_err() {
                return std::future::pending().await;
            }
        }
    }

    /// Takes one batch. It stops at whatever it cannot read, and the numbers show that gap later.
    pub(super) fn hear(&self, studio: &str, data_model: &str, mut rest: &str) -> Option<()> {
        let (counts, id) = batch::take(&mut rest).ok()?;
        let (logs, errors) = counts.split_once(' ')?;
        let made = [logs.parse().ok()?, errors.parse().ok()?];
        let Heard { sources, echoes } = &mut *self.heard.lock();
        let known = sources.iter().position(|source| source.id == id);
        let known = known.and_then(|position| sources.remove(position));
        sources.truncate(MOST_SOURCES);
        sources.push_front(Source {
            id: id.get(..id.len().min(64))?.to_owned(),
            studio: studio.to_owned(),
            data_model: data_model.to_owned(),
            made,
            ..known.unwrap_or_default()
        });
        let source = sources.front_mut()?;
        while !rest.is_empty() {
            let ((head, text), (_, stack)) =
                (batch::take(&mut rest).ok()?, batch::take(&mut rest).ok()?);
            let [level, number, time] = *Vec::from_iter(head.split(' ')) else {
                return None;
            };
            let lane = usize::from(level == "error");
            let (kind, passed) = (*KINDS.get(lane)?, source.passed.get_mut(lane)?);
            let number: u32 = number.parse().ok()?;
            // One from before a reconnection has been counted as missed.
            let Some(skipped) = number.checked_sub(*passed).and_then(|n| n.checked_sub(1)) else {
                continue;
            };
            *passed = number;
            self.events.skip(kind, skipped);

            let mut data = serde_json::Map::new();
            if level == "warning" {
                data.insert("warning".to_owned(), json!(true));
            }
            if !stack.is_empty() {
                data.insert("stack".to_owned(), json!(stack.trim_end()));
            }
            let echo = blake3::hash(format!("{studio} {level} {text}").as_bytes());
            if data_model == "server" {
                echoes.truncate(MOST_ECHOES);
                echoes.push_front(echo);
            } else if data_model != EDIT && echoes.contains(&echo) {
                data.insert("also_on_server".to_owned(), json!(true));
            }
            let mut event = Event::new(kind, text).at(studio, data_model.replace('-', ":"));
            if !data.is_empty() {
                event = event.with(data.into());
            }
            let past = time.parse().ok().filter(|&second| second > 0);
            let past = past.and_then(|second| Timestamp::from_second(second).ok());
            event.time = past.unwrap_or(event.time);
            self.events.emit(event);
        }
        Some(())
    }

    /// `state` is `joined` or `left`.
    pub(super) fn note_peer(&self, studio: &Window, data_model: &str, state: &str) {
        if state == "left" {
            self.lose(&studio.id, data_model);
        }
        let dm = data_model.replace('-', ":");
        let message = match data_model {
            EDIT => format!("The Studio with {} {state}.", studio.name),
            _ => format!("{dm} {state}."),
        };
        let event = Event::new(EventKind::Peer, message).at(&studio.id, dm);
        self.events.emit(event.with(json!({ "state": state })));
    }

    /// Counts the lines that a DataModel had yet to send when it went.
    fn lose(&self, studio: &str, data_model: &str) {
        let sources = &mut self.heard.lock().sources;
        let is_it = |it: &&mut Source| it.studio == studio && it.data_model == data_model;
        for source in sources.iter_mut().filter(is_it) {
            for ((kind, passed), made) in KINDS.into_iter().zip(&mut source.passed).zip(source.made)
            {
                self.events.skip(kind, made.saturating_sub(*passed));
                *passed = made.max(*passed);
            }
        }
    }
}
