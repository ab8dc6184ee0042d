//! A reopened place's records, and which of them its save holds.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use jiff::SignedDuration;
use tokio::time::Instant;

use super::place::Reopened;
use super::rows::Row;
use crate::features::undo::redone::lighten;
use crate::journal::{Journal, JournalWriter};
use crate::model::Record;
use crate::problem::{Context, Result};
use crate::studio::runtime::{Replayed, Saved};

/// How many writes before the range it looks at first. It goes on until it has found the save.
const FIRST_LOOK: usize = 48;
/// Unless a range asks for it, a session that ended this long before the next is left alone.
const LONGEST_BREAK: SignedDuration = SignedDuration::from_hours(1);

pub(super) struct History {
    /// All of the place's, oldest first.
    pub rows: Vec<Row>,
    /// Where each id is among them.
    positions: HashMap<i64, usize>,
    /// Those with changes that were looked at.
    pub records: BTreeMap<i64, Record>,
    /// The records of closed sessions that the save is older than.
    pub unsaved: BTreeSet<i64>,
    /// Those that it should hold, and that someone has taken back by hand.
    pub reverted: BTreeSet<i64>,
    /// What is not known to have changed nothing, and came after the save of its session.
    pub unrecorded: Vec<i64>,
}

pub(super) fn replayed(record: &Record) -> Replayed<'_> {
    Replayed {
        changes: &record.settlement.changes,
        forward: record.settlement.forward.as_deref(),
        named: false,
    }
}

/// The closed sessions' rows, as far back as they are of interest.
fn reach<'a>(rows: &'a [Row], session: &str) -> Vec<&'a Row> {
    let closed = rows.iter().filter(|row| row.place.session != session);
    let mut closed = Vec::from_iter(closed.filter(|row| row.has_changes() || row.is_unrecorded()));
    let first_asked = closed.iter().position(|row| row.in_range);
    let pairs = closed.iter().zip(closed.iter().skip(1));
    let breaks = pairs.enumerate().filter(|(_, (older, newer))| {
        older.place.session != newer.place.session
            && newer.sent.duration_since(older.sent) > LONGEST_BREAK
    });
    let starts = breaks.map(|(before, _)| before + 1);
    let start = starts.filter(|start| first_asked.is_none_or(|first| *start <= first));
    let start = start.max().unwrap_or(0);
    closed.split_off(start)
}

fn load(journal: &Journal, ids: Vec<i64>) -> Result<Vec<(i64, Record)>> {
    let each = (ids.into_iter()).map(|id| Ok((id, lighten(journal.existing(id)?))));
    each.collect()
}

impl History {
    pub async fn of(journal: &JournalWriter, place: &Reopened, rows: Vec<Row>) -> Result<History> {
        let (rows, session) = (place.own(rows)?, place.session());
        let closed = reach(&rows, session);
        let open = rows.iter().filter(|row| row.place.session == session);
        let open = Vec::from_iter(open.filter(|row| row.has_changes()));
        let asked = closed.iter().skip_while(|row| !row.in_range).count();
        let (mut records, mut further) = (BTreeMap::new(), FIRST_LOOK);
        loop {
            let start = closed.len().saturating_sub(asked + further);
            let window = closed.get(start..).unwrap_or_default();
            let ids = window.iter().chain(&open).filter(|row| row.has_changes());
            let ids = ids.map(|row| row.id());
            let ids = Vec::from_iter(ids.filter(|id| !records.contains_key(id)));
            records.extend(journal.run(|journal| load(journal, ids)).await?);

            let sessions = window.chunk_by(|one, next| one.place.session == next.place.session);
            let sessions = Vec::from_iter(sessions);
            let older = start > 0;
            let saves = survey(place, &sessions, &open, older, &records).await?;
            if older && saves.first().is_some_and(|oldest| !oldest.anchored) {
                further *= 4;
                continue;
            }
            let mut history = History {
                rows: rows.clone(),
                positions: rows.iter().map(Row::id).zip(0..).collect(),
                records,
                unsaved: BTreeSet::new(),
                reverted: BTreeSet::new(),
                unrecorded: Vec::new(),
            };
            for (own, saved) in sessions.into_iter().zip(saves) {
                history.add(own, &saved);
            }
            return Ok(history);
        }
    }
}

async fn survey(
    place: &Reopened,
    sessions: &[&[&Row]],
    open: &[&Row],
    older: bool,
    records: &BTreeMap<i64, Record>,
) -> Result<Vec<Saved>> {
    let of = |rows: &[&Row]| {
        let own = rows.iter().filter_map(|row| records.get(&row.id()));
        Vec::from_iter(own.map(replayed))
    };
    let (closed, open) = (
        Vec::from_iter(sessions.iter().map(|rows| of(rows))),
        of(open),
    );
    let limit = place.deadline.map(|it| it.duration_since(Instant::now()));
    let saves = (place.open.vm).survey(place.session(), &closed, &open, older, limit);
    let saves = saves.await;
    saves.context("Cannot compare the records with the place")
}

impl History {
    fn add(&mut self, session: &[&Row], saved: &Saved) {
        let mut position = 0;
        for row in session {
            match (row.has_changes(), position < saved.count) {
                (true, true) if saved.reverted.contains(&position) => {
                    self.reverted.insert(row.id());
                }
                (true, false) => {
                    self.unsaved.insert(row.id());
                }
                (false, false) => self.unrecorded.push(row.id()),
                (_, true) => {}
            }
            position += usize::from(row.has_changes());
        }
    }

    pub fn row(&self, id: i64) -> Option<&Row> {
        self.rows.get(*self.positions.get(&id)?)
    }

    pub fn is_wanted(&self, id: i64) -> bool {
        self.row(id).is_some_and(|row| row.wanted)
    }
}
