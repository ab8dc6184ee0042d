//! Many edits of one script, taken back as one.
//!
//! Each edit's record holds two whole texts, so a long range of them fits neither in memory nor in
//! a request. Where each edit began with what the one before had left, the texts between do not matter.

use std::collections::HashMap;

use super::redone::Redone;
use super::request::Request;
use crate::journal::Journal;
use crate::model::{Change, Field, Record, Target};
use crate::problem::Result;

/// Up to this many bytes of scripts, each edit stays a step of its own, which a conflict can name.
const MOST_APART: usize = 4 << 20;

/// Gathers the records of an undo, the last to have run first.
pub(super) struct Joined {
    pub records: Vec<Record>,
    is_on: bool,
    bytes: usize,
    /// By a script's session and handle: the positions of the record and the change that undo its edits.
    edits: HashMap<(String, String), (usize, usize)>,
}

impl Joined {
    pub fn new(journal: &Journal, request: &Request, ids: &[i64]) -> Result<Self> {
        // An undo of a part, or of what a part has left, must say what it takes of each record.
        let mut is_on = !request.partial && !request.has_paths();
        for &id in ids {
            is_on = is_on && journal.partial_undos(id)?.is_empty();
        }
        Ok(Self {
            records: Vec::new(),
            is_on,
            bytes: 0,
            edits: HashMap::new(),
        })
    }

    pub fn push(&mut self, mut record: Record) {
        // The records that a redo stands for may yet be emptied.
        self.is_on &= Redone::of(&record).is_none();
        let changes = &record.settlement.changes;
        self.bytes += changes.iter().map(script_bytes).sum::<usize>();
        let stands = record.undone_by.is_none();
        if self.is_on && self.bytes > MOST_APART && stands && changes.iter().all(is_plain) {
            self.join(&mut record);
        } else {
            self.edits.clear();
        }
        self.records.push(record);
    }

    fn join(&mut self, record: &mut Record) {
        let Some(place) = &record.intent.place else {
            return self.edits.clear();
        };
        let changes = &mut record.settlement.changes;
        for change in std::mem::take(changes) {
            if let (Some(handle), 1..) = (&change.target().handle, script_bytes(&change)) {
                // These hold the texts once more, and an undo in a place reads neither.
                (record.intent.arguments, record.intent.pre_state) = Default::default();
                let script = (place.session.clone(), handle.clone());
                let later = self.edits.get(&script).and_then(|&(record, at)| {
                    self.records.get_mut(record)?.settlement.changes.get_mut(at)
                });
                if later.is_some_and(|later| extend_back(later, &change)) {
                    continue;
                }
                self.edits
                    .insert(script, (self.records.len(), changes.len()));
            }
            changes.push(change);
        }
    }
}

fn script_bytes(change: &Change) -> usize {
    match change {
        Change::Set {
            field: Field::Source,
            before,
            after,
            ..
        } => before.text.len() + after.text.len(),
        _ => 0,
    }
}

/// Whether it does the same before an edit of a script as after it. Among namesakes, an instance
/// may be known by the texts that it holds.
fn is_plain(change: &Change) -> bool {
    let is_unique = |target: &Target| target.path.iter().all(|segment| segment.count == 1);
    let Change::Set {
        target,
        field,
        before,
        after,
    } = change
    else {
        return false;
    };
    let renames = matches!(field, Field::Property(name) if name == "Name");
    !renames && before.to.is_none() && after.to.is_none() && is_unique(target)
}

/// Makes `later` start from where `earlier` did, if it followed on from that.
fn extend_back(later: &mut Change, earlier: &Change) -> bool {
    match (later, earlier) {
        (Change::Set { before: start, .. }, Change::Set { before, after, .. })
            if *start == *after =>
        {
            start.clone_from(before);
            true
        }
        _ => false,
    }
}
