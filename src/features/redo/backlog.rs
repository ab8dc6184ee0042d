//! What is left to apply of the records that a save lacks, after undos, redos and later writes.

use std::collections::{BTreeSet, HashMap};

use super::history::{History, replayed};
use super::rows::Row;
use crate::features::undo::redone::Redone;
use crate::journal;
use crate::model::{Change, Field, Record};
use crate::studio::runtime::Replayed;

/// A record with only the changes that are still to be made.
#[derive(Clone)]
pub(super) struct Pending {
    pub record: Record,
    /// Where each of those stands among all of the record's.
    pub positions: Vec<usize>,
    named: bool,
}

/// One field of one instance, by a path that no namesake shares.
pub(super) type Slot = (String, String);

impl Pending {
    pub fn replayed(&self) -> Replayed<'_> {
        Replayed {
            named: self.named,
            ..replayed(&self.record)
        }
    }

    pub fn changes(&self) -> &[Change] {
        &self.record.settlement.changes
    }

    /// `keep` is told where the change stands among those that are here now.
    pub fn retain(&mut self, mut keep: impl FnMut(usize, &Change) -> bool) {
        let changes = std::mem::take(&mut self.record.settlement.changes);
        let pairs = changes.into_iter().zip(std::mem::take(&mut self.positions));
        let kept = pairs
            .enumerate()
            .filter(|(at, (change, _))| keep(*at, change));
        (self.record.settlement.changes, self.positions) = kept.map(|(_, pair)| pair).unzip();
    }

    fn session(&self) -> Option<&str> {
        session_of(&self.record)
    }
}

fn session_of(record: &Record) -> Option<&str> {
    let place = record.intent.place.as_ref();
    place.map(|place| place.session.as_str())
}

/// For a value that a later one replaces whole, as script text and terrain need not be.
pub(super) fn slot(change: &Change) -> Option<Slot> {
    let Change::Set { target, field, .. } = change else {
        return None;
    };
    let is_whole = match field {
        Field::Property(name) => name != "Name",
        Field::Attribute(_) | Field::Tag(_) => true,
        Field::Source | Field::Voxels(_) => false,
    };
    let is_plain = target.path.iter().all(|segment| segment.count == 1);
    (is_whole && is_plain).then(|| (target.to_string(), format!("{field:?}")))
}

#[derive(Default)]
pub(super) struct Backlog {
    /// Oldest first.
    pub pending: Vec<Pending>,
    /// Not in the place, though the save is newer. They are made again only if they are named.
    pub reverted: Vec<i64>,
    /// Records that an undo of unknown outcome was sent for, each with that undo.
    pub doubtful: Vec<(i64, i64)>,
}

impl Backlog {
    pub fn of(history: &History, session: &str, named: &[i64]) -> Self {
        let redos = standing_redos(history, session);
        let mut redone = HashMap::<i64, Vec<&Redone>>::new();
        for redo in &redos {
            for &id in &redo.ids {
                redone.entry(id).or_default().push(redo);
            }
        }
        let held = undone_by(history, |row| {
            let row = &row.summary;
            journal::is_hold(&row.client, &row.tool) && row.undone_by.is_none()
        });
        let in_doubt = undone_by(history, Row::is_unsettled);
        let mut backlog = Self::default();
        for row in &history.rows {
            let id = row.id();
            let is_reverted = history.reverted.contains(&id);
            let lacks = is_reverted || history.unsaved.contains(&id);
            let Some(record) = history.records.get(&id).filter(|_| lacks) else {
                continue;
            };
            let mut pending = Pending {
                record: record.clone(),
                positions: (0..record.settlement.changes.len()).collect(),
                named: named.contains(&id),
            };
            for redo in redone.get(&id).into_iter().flatten() {
                let (left, positions) = (redo.left.get(&id), pending.positions.clone());
                pending.retain(|at, _| {
                    let position = positions.get(at);
                    left.zip(position)
                        .is_some_and(|(left, it)| left.contains(it))
                });
            }
            if pending.positions.is_empty()
                || held.contains_key(&id)
                || stays_undone(history, record)
            {
                continue;
            }
            match in_doubt.get(&id) {
                Some(&undo) if !pending.named => backlog.doubtful.push((id, undo)),
                _ if is_reverted && !pending.named => {
                    backlog
                        .reverted
                        .extend(record.undone_by.is_none().then_some(id));
                }
                _ => backlog.pending.push(pending),
            }
        }
        drop_superseded(history, &mut backlog.pending);
        mark_remade(history, &mut backlog.pending);
        mark_repeats(&mut backlog.pending);
        let kept = ids_of(&backlog.pending);
        let out = history.unsaved.difference(&kept).copied();
        let out = out.filter(|id| !redone.contains_key(id)).collect();
        leave_out(&mut backlog.pending, out);
        backlog
    }
}

/// A redo that is undone frees its records while that Studio stays open. After that they count as undone.
fn standing_redos(history: &History, session: &str) -> Vec<Redone> {
    let is_freed = |record: &Record| {
        let undo = record.undone_by.and_then(|undo| history.row(undo));
        undo.is_some_and(|undo| undo.place.session == session)
    };
    let standing = history.records.values().filter(|record| !is_freed(record));
    standing.filter_map(Redone::of).collect()
}

/// By record, the first of those rows that takes it back.
fn undone_by(history: &History, counts: impl Fn(&Row) -> bool) -> HashMap<i64, i64> {
    let undos = history.rows.iter().rev().filter(|row| counts(row));
    let pairs = undos.flat_map(|undo| undo.summary.undoes.iter().map(|&id| (id, undo.id())));
    pairs.collect()
}

/// Whether it is undone, and no undo that is applied along with it would see to that.
fn stays_undone(history: &History, record: &Record) -> bool {
    let comes_along = |undo: i64| {
        let undo = history.records.get(&undo);
        undo.is_some_and(|it| {
            history.unsaved.contains(&it.id) && session_of(it) == session_of(record)
        })
    };
    record.undone_by.is_some_and(|undo| !comes_along(undo))
}

/// The writes that stand, without the undos and redos.
fn fresh(history: &History) -> impl Iterator<Item = &Record> {
    history.records.values().filter(|record| {
        record.undone_by.is_none()
            && record.intent.undoes.is_empty()
            && Redone::of(record).is_none()
    })
}

fn ids_of(pending: &[Pending]) -> BTreeSet<i64> {
    pending.iter().map(|it| it.record.id).collect()
}

/// Equal for two changes that made the very same thing under the same names.
fn likeness(change: &Change) -> Option<(Vec<String>, String)> {
    let Change::Create { target, subtree } = change else {
        return None;
    };
    let names = target.path.iter().map(|segment| segment.name.clone());
    Some((names.collect(), subtree.state.get("digest")?.to_string()))
}

/// An agent that misses its work after a crash does it again. Once that has been changed or moved,
/// only the journal shows that it is the same, so the runtime is told which record made it.
fn mark_remade(history: &History, pending: &mut [Pending]) {
    let (lacking, mut made) = (ids_of(pending), HashMap::<_, Vec<&Record>>::new());
    for record in fresh(history).filter(|it| !lacking.contains(&it.id)) {
        for likeness in record.settlement.changes.iter().filter_map(likeness) {
            made.entry(likeness).or_default().push(record);
        }
    }
    for Pending { record, .. } in pending.iter_mut().filter(|it| !it.named) {
        let (id, session) = (record.id, session_of(record).map(str::to_owned));
        let is_later = |it: &mut &Record| it.id > id && session_of(it) != session.as_deref();
        for change in &mut record.settlement.changes {
            let makers = likeness(change).and_then(|likeness| made.get_mut(&likeness));
            let maker = makers.and_then(|makers| makers.pop_if(is_later));
            if let (Some(maker), Change::Create { subtree, .. }) = (maker, change) {
                subtree.state.insert("remade".to_owned(), maker.id.into());
            }
        }
    }
}

/// The same, where another crash has lost the repeat too: it is the later one that gives way.
fn mark_repeats(pending: &mut [Pending]) {
    let mut first = HashMap::new();
    for Pending { record, named, .. } in pending {
        let maker = (record.id, session_of(record).map(str::to_owned));
        for change in &mut record.settlement.changes {
            let (Some(likeness), Change::Create { subtree, .. }) = (likeness(change), change)
            else {
                continue;
            };
            let (id, session) = first.entry(likeness).or_insert_with(|| maker.clone());
            if *session != maker.1 && !*named {
                subtree.state.insert("repeats".to_owned(), (*id).into());
            }
        }
    }
}

/// A later session may have set a value again without ever having seen what this one gave it.
fn drop_superseded(history: &History, pending: &mut Vec<Pending>) {
    let mut last: HashMap<(Slot, Option<String>), (i64, String)> = HashMap::new();
    for it in pending.iter() {
        for change in it.changes() {
            if let (Some(slot), Change::Set { after, .. }) = (slot(change), change) {
                let key = (slot, it.session().map(str::to_owned));
                last.insert(key, (it.record.id, after.to_string()));
            }
        }
    }
    let mut found: HashMap<Slot, Vec<(&Record, String)>> = HashMap::new();
    for record in fresh(history) {
        for change in &record.settlement.changes {
            if let (Some(slot), Change::Set { before, .. }) = (slot(change), change) {
                found
                    .entry(slot)
                    .or_default()
                    .push((record, before.to_string()));
            }
        }
    }
    let lacking = ids_of(pending);
    last.retain(|(slot, session), (id, left)| {
        let mut sets = found.get(slot).into_iter().flatten();
        let next = sets.find(|(it, _)| it.id > *id && session_of(it) != session.as_deref());
        // Only a write that is applied along with these can need the value that they leave.
        next.is_some_and(|(it, found)| found != left || !lacking.contains(&it.id))
    });
    for it in pending.iter_mut().filter(|it| !it.named) {
        let session = it.session().map(str::to_owned);
        it.retain(|_, change| {
            slot(change).is_none_or(|slot| !last.contains_key(&(slot, session.clone())))
        });
    }
    pending.retain(|it| !it.positions.is_empty());
}

/// Takes records out, and with them each undo that is then left with nothing to take back.
pub(super) fn leave_out(pending: &mut Vec<Pending>, mut out: BTreeSet<i64>) {
    pending.retain(|it| {
        let (id, undoes) = (it.record.id, &it.record.intent.undoes);
        if !undoes.is_empty() && undoes.iter().all(|undone| out.contains(undone)) {
            out.insert(id);
        }
        !out.contains(&id)
    });
}
