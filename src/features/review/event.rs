//! What each record did to one instance, in words.

use jiff::Timestamp;
use serde::Serialize;

use super::{net, wording};
use crate::features::recorded::fold::{Fold, former_name};
use crate::features::recorded::tree::{Id, Side, Tree};
use crate::features::undo::redone;
use crate::journal::{Journal, Summary};
use crate::model::{Change, Record, ScriptPath, Target};
use crate::problem::Result;
use crate::text;

/// Of what one record found changed.
const MOST_NAMED: usize = 3;

const CREATED: &str = "created";

/// What one record did to an instance or inside it.
#[derive(Debug, Serialize)]
pub struct Event {
    pub id: i64,
    pub time: Timestamp,
    pub client: String,
    pub undoes: Vec<i64>,
    pub undone_by: Option<i64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub partly_undone_by: Vec<i64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub undo_partly_undone_by: Vec<i64>,
    /// Escaped and masked, as `outside` is.
    pub changes: Vec<String>,
    /// What the record found changed, since the last one, by no record.
    pub outside: Vec<String>,
}

impl Event {
    /// What it did, in one line.
    pub fn deed(&self) -> Option<String> {
        let undo = if self.undoes.is_empty() { "" } else { "undo: " };
        // That part may be another instance's. If it is this one's, the undo has an event too.
        let partly =
            (self.partly_undone_by.last()).map(|by| format!(" (record partly undone by {by})"));
        let undo_of_it = self
            .undone_by
            .map(|by| text::undo(by, &self.undo_partly_undone_by));
        let undone = undo_of_it.map(|by| format!(" (undone by {by})")).or(partly);
        let (changes, undone) = (self.changes.join("; "), undone.unwrap_or_default());
        (!changes.is_empty()).then(|| format!("{undo}{changes}{undone}"))
    }

    /// What it found, in one line.
    pub fn finding(&self) -> Option<String> {
        let mut what = Vec::from_iter(self.outside.iter().take(MOST_NAMED).map(String::as_str));
        what.extend(self.outside.get(MOST_NAMED).map(|_| "…"));
        (!what.is_empty())
            .then(|| format!("someone changed {} outside placeguard", what.join(", ")))
    }

    /// Whether the instance began with it.
    pub(super) fn is_origin(&self) -> bool {
        self.changes
            .first()
            .is_some_and(|it| it.starts_with(CREATED))
    }
}

/// An instance in the tree that all the records give. A second fold gives its nodes the same ids.
pub(super) struct Subject<'a> {
    pub id: Id,
    pub whole: &'a Tree,
}

impl Subject<'_> {
    pub fn events(&self, journal: &Journal, rows: &[Summary]) -> Result<Vec<Event>> {
        let (mut fold, mut events) = (Fold::new(), Vec::new());
        for row in rows {
            let (record, mut before) = (journal.existing(row.id)?, None);
            fold.apply(&record, |tree| before = self.path(tree));
            let changes = deeds(&record, before.as_ref(), self.path(&fold.tree).as_ref());
            let surprises = std::mem::take(&mut fold.tree.surprises);
            let tree = &fold.tree;
            // What a crash has lost is nobody's work.
            let surprises = surprises.into_iter().filter(|(id, _)| {
                row.tool != redone::TOOL && tree.lineage(*id, Side::Now).any(|it| it == self.id)
            });
            let mut outside = Vec::from_iter(surprises.map(|(id, field)| {
                let path = text::shown(&tree.path(id, Side::Now).to_string());
                field.map_or_else(
                    || path.clone(),
                    |it| format!("{} of {path}", wording::label(&it)),
                )
            }));
            outside.dedup();
            if !(changes.is_empty() && outside.is_empty()) {
                events.push(Event {
                    id: row.id,
                    time: row.time,
                    client: row.client.clone(),
                    undoes: row.undoes.clone(),
                    undone_by: row.undone_by,
                    partly_undone_by: row.partly_undone_by.clone(),
                    undo_partly_undone_by: row.undo_partly_undone_by.clone(),
                    changes,
                    outside,
                });
            }
        }
        events.reverse();
        Ok(events)
    }

    /// Where it is so far, if in the place. Until a record names it, it goes with its ancestors.
    fn path(&self, tree: &Tree) -> Option<Target> {
        let mut lineage = self.whole.lineage(self.id, Side::Start).enumerate();
        let known = lineage.find(|(_, id)| tree.has(*id));
        let mut start = self.whole.path(self.id, Side::Start);
        let Some((below, ancestor)) = known else {
            return self.whole.exists(self.id, Side::Start).then_some(start);
        };
        let mut target = tree.present_path(ancestor);
        let rest = start.path.len().saturating_sub(below);
        target.path.extend(start.path.drain(rest..));
        tree.exists(ancestor, Side::Now).then_some(target)
    }
}

fn names(target: &Target) -> Vec<&str> {
    target.path.iter().map(|it| it.name.as_str()).collect()
}

/// What a record did to the instance that had those paths before and after it.
fn deeds(record: &Record, before: Option<&Target>, after: Option<&Target>) -> Vec<String> {
    let changes = &record.settlement.changes;
    let with = |verb: &str, own: &Target, is_kind: fn(&Change) -> bool| {
        let own = names(own);
        let mut roots = changes.iter().filter(|it| is_kind(it)).map(Change::target);
        let root = roots.find(|root| own.starts_with(&names(root)))?;
        Some(text::shown(&match root.path.len() == own.len() {
            true => verb.to_owned(),
            false => format!("{verb} with {root}"),
        }))
    };
    let is_creation = |it: &Change| matches!(it, Change::Create { .. });
    let is_removal = |it: &Change| matches!(it, Change::Remove { .. });
    let made = if record.intent.undoes.is_empty() {
        CREATED
    } else {
        "brought back"
    };
    let Some(after) = after else {
        let removed = before.map(|own| with("removed", own, is_removal));
        return Vec::from_iter(removed.map(|it| it.unwrap_or_else(|| "removed".to_owned())));
    };
    let mut said = Vec::from_iter(match before {
        None => with(made, after, is_creation),
        Some(before) if names(before) == names(after) => None,
        Some(before) => {
            let (old, new) = (names(before), names(after));
            let is_move = |it: &Change| matches!(it, Change::Move { target, .. } if new.starts_with(&names(target)));
            let verb = match old.split_last().zip(new.split_last()) {
                Some(((_, old), (_, new))) if old == new => "renamed",
                _ if changes.iter().any(is_move) => "moved",
                _ => "new path",
            };
            Some(text::shown(&format!("{verb}: {before} → {after}")))
        }
    });
    let own = ScriptPath::of(after);
    let is_within = |target: &Target| ScriptPath::of(target).is_within(&own);
    let mut inside = Vec::new();
    for change in changes {
        let is_itself = ScriptPath::of(change.target()) == own;
        match change {
            Change::Set {
                field,
                before,
                after,
                ..
            } if is_itself => {
                let is_said = former_name(change).is_some();
                let [before, after] =
                    [before, after].map(|it| net::presentable(own.name(), field, it));
                said.extend((!is_said).then(|| wording::change(field, &before, &after)));
            }
            Change::Move { from, to, .. } if is_itself && from == to => {
                said.push("moved among its siblings".to_owned());
            }
            Change::Create { .. }
                if before.is_some_and(|it| with("", it, is_removal).is_some())
                    && own.is_within(&ScriptPath::of(change.target())) =>
            {
                said.extend(with("removed and made again", after, is_creation));
            }
            _ if is_itself => {}
            Change::Move { from, .. } if is_within(from) => inside.push(change.clone()),
            _ if is_within(change.target()) => inside.push(change.clone()),
            _ => {}
        }
    }
    said.dedup();
    said.extend((!inside.is_empty()).then(|| text::summary(&inside)));
    said
}
