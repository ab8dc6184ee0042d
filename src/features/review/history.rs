//! One instance over time: what happened to it, and how it was at a point.
//!
//! No index says what a subtree held or what it was called before, so both read the writes around
//! their point, and then all the rest unless those have settled it.

use std::cmp::Reverse;

use jiff::Timestamp;
use serde::Serialize;

use super::net::{self, Entry};
use super::{wording, writes};
use crate::features::recorded::fold::{Fold, former_name};
use crate::features::recorded::tree::{Id, Side, Tree};
use crate::features::undo::redone;
use crate::journal::order::{self, Position};
use crate::journal::{Direction, Journal, Summary};
use crate::model::{BridgeKind, Change, Field, PathPattern, Place, Record, ScriptPath, Target};
use crate::problem::{Problem, Result};
use crate::text;

/// Of what one record found changed.
const MOST_NAMED: usize = 3;

const CREATED: &str = "created";

/// How many writes are read first, on each side of a point.
const NEAREST: usize = 1_000;

/// What to look for.
pub struct Search<'a> {
    pub path: &'a ScriptPath,
    pub studio: Option<&'a str>,
}

#[derive(Debug, Serialize)]
pub struct History {
    pub place: Option<Place>,
    /// The last that it had.
    pub path: String,
    /// Newest first.
    pub events: Vec<Event>,
    /// Whether older writes may tell of it too. Only [`Search::recent_history`] leaves any out.
    #[serde(skip)]
    pub is_cut: bool,
}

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
        let undone = self
            .undone_by
            .map(|by| {
                format!(
                    " (undone by {})",
                    text::undo(by, &self.undo_partly_undone_by)
                )
            })
            .or(partly);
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
    fn is_origin(&self) -> bool {
        self.changes
            .first()
            .is_some_and(|it| it.starts_with(CREATED))
    }
}

#[derive(Debug, Serialize)]
pub struct Snapshot {
    pub place: Option<Place>,
    pub entries: Vec<Entry>,
    /// Whether other places have been written too.
    #[serde(skip)]
    pub has_others: bool,
}

/// A path as a person or an agent has typed it.
pub fn path(typed: &str) -> Result<ScriptPath> {
    Ok(pattern(typed)?.first())
}

pub fn pattern(typed: &str) -> Result<PathPattern> {
    PathPattern::parse(typed.trim(), BridgeKind::Native).ok_or_else(|| {
        Problem::new(format!(
            "`{}` is not the path of an instance.",
            text::shown(typed)
        ))
        .hint("Write it like Workspace.Map.Door, Workspace.Door#2 or 'Workspace[\"v1.2\"]'.")
    })
}

/// The position that lies `limit` writes from record `id`, unless the journal ends before that.
fn edge(
    journal: &Journal,
    id: i64,
    direction: Direction,
    limit: usize,
) -> Result<Option<Position>> {
    let write = journal.writes(None, direction, id).nth(limit).transpose()?;
    write.map(|it| order::position(journal, it.id)).transpose()
}

impl Search<'_> {
    fn not_found(&self, when: &str, similar: &[String]) -> Problem {
        let path = text::shown(&self.path.to_string());
        if similar.len() > 1 && self.path.steps().count() == 1 {
            let cause = format!("Several instances have had the name {path}.");
            let paths = text::shown(&similar.join(", "));
            return Problem::new(cause).hint(format!("Give its path, such as {paths}."));
        }
        let hint = match similar {
            [] => "placeguard only knows about instances that were changed through it. Start the \
                path with its service, like Workspace.Map.Door."
                .to_owned(),
            _ => format!("Did you mean {}?", text::shown(&similar.join(", "))),
        };
        Problem::new(format!("No record mentions {path}{when}.")).hint(hint)
    }

    /// A name alone will do if only one instance has had it.
    fn by_name(&self, tree: &Tree) -> Option<Id> {
        let mut namesakes =
            net::namesakes(tree, self.path.name()).filter(|_| self.path.steps().count() == 1);
        let is_alone = |id: &Id| {
            tree.path(*id, Side::Now)
                .path
                .last()
                .is_some_and(|own| own.count == 1)
        };
        namesakes
            .next()
            .filter(|id| is_alone(id) && namesakes.next().is_none())
    }

    /// Of what has that path now, or else had it last.
    pub fn history(&self, journal: &Journal) -> Result<History> {
        if let Some(start) = edge(journal, i64::MAX, Direction::Older, NEAREST)?
            && let Ok(history) = self.history_after(journal, Some(start))
            && !history.is_cut
        {
            return Ok(history);
        }
        self.history_after(journal, None)
    }

    /// As [`Self::history`], by the newest `limit` writes alone.
    pub fn recent_history(&self, journal: &Journal, limit: usize) -> Result<History> {
        let start = edge(journal, i64::MAX, Direction::Older, limit)?;
        self.history_after(journal, start)
    }

    fn history_after(&self, journal: &Journal, start: Option<Position>) -> Result<History> {
        let stretch = (start.unwrap_or_default(), Position::END);
        let mut similar = Vec::new();
        let places = writes::by_place(writes::between(journal, stretch, self.studio)?);
        for (rank, mut rows) in places.into_iter().enumerate() {
            rows.retain(writes::has_changes);
            let (mut fold, mut found) = (Fold::new(), None);
            for row in &rows {
                let record = journal.existing(row.id)?;
                fold.apply(&record, |tree| found = tree.find(self.path).or(found));
                found = fold.tree.find(self.path).or(found);
            }
            fold.tree.renumber();
            let tree = &fold.tree;
            let bearer = |side| net::bearers(tree, self.path, side).next();
            let found = found.or_else(|| bearer(Side::Now).or_else(|| bearer(Side::Start)));
            let Some(id) = found.or_else(|| self.by_name(tree)) else {
                similar.extend(net::similar(tree, self.path));
                continue;
            };
            let events = Subject { id, whole: tree }.events(journal, &rows)?;
            // Older writes may know it, another of its name, or that path in a place that comes first.
            let is_whole =
                events.last().is_some_and(Event::is_origin) && found.is_some() && rank == 0;
            return Ok(History {
                place: rows.last().and_then(|row| row.place.clone()),
                path: tree.path(id, Side::Now).to_string(),
                events,
                is_cut: start.is_some() && !is_whole,
            });
        }
        let when = start.map_or("", |_| " lately");
        Err(self.not_found(when, &similar))
    }

    /// The writes up to `point` say how they left it, and those after it how they found it.
    /// If `wants_text`, a script may come with nothing but its text.
    pub fn snapshot(
        &self,
        journal: &Journal,
        point: Position,
        wants_text: bool,
    ) -> Result<Snapshot> {
        let next = order::first_id_after(journal, point)?.unwrap_or(i64::MAX);
        let start = edge(journal, next, Direction::Older, NEAREST)?;
        let end = edge(journal, next, Direction::Newer, NEAREST)?;
        let near = (start.unwrap_or_default(), end.unwrap_or(Position::END));
        if start.or(end).is_some()
            && let Ok((snapshot, true)) = self.snapshot_within(journal, near, point, wants_text)
        {
            return Ok(snapshot);
        }
        let all = (Position::default(), Position::END);
        Ok(self.snapshot_within(journal, all, point, wants_text)?.0)
    }

    /// Also says whether the writes before the point have left nothing for older ones to tell.
    fn snapshot_within(
        &self,
        journal: &Journal,
        stretch: (Position, Position),
        point: Position,
        wants_text: bool,
    ) -> Result<(Snapshot, bool)> {
        let (mut similar, mut is_known) = (Vec::new(), false);
        let is_earlier =
            |row: &Summary| order::position(journal, row.id).is_ok_and(|it| it <= point);
        let mut places = writes::by_place(writes::between(journal, stretch, self.studio)?);
        // The place that was written last before the point comes first.
        places.sort_by_cached_key(|rows| {
            let last = rows.iter().rfind(|row| is_earlier(row));
            Reverse(last.and_then(|row| order::position(journal, row.id).ok()))
        });
        let has_others = places.len() > 1;
        for (rank, rows) in places.into_iter().enumerate() {
            let (earlier, later) = rows.split_at(rows.partition_point(is_earlier));
            let mut fold = Fold::new();
            writes::apply(&mut fold, journal, earlier)?;
            fold.tree.restart();
            let is_settled = rank == 0 && is_settled(&fold.tree, self.path, wants_text);
            writes::apply(&mut fold, journal, later)?;
            let tree = &fold.tree;
            let bearer = |side| net::bearers(tree, self.path, side).next();
            let found =
                bearer(Side::Start).or_else(|| bearer(Side::Now).or_else(|| self.by_name(tree)));
            is_known |= found.is_some();
            // What got that path only later is not what was asked for.
            let is_meant = |&id: &Id| {
                tree.exists(id, Side::Start)
                    && (bearer(Side::Start).is_some() || bearer(Side::Now).is_none())
            };
            if let Some(id) = found.filter(is_meant) {
                let snapshot = Snapshot {
                    place: rows.last().and_then(|row| row.place.clone()),
                    entries: net::snapshot(&fold.tree, id),
                    has_others,
                };
                return Ok((snapshot, is_settled));
            }
            similar.extend(net::similar(&fold.tree, self.path));
        }
        if is_known {
            let cause = format!(
                "There was no {} at that point.",
                text::shown(&self.path.to_string())
            );
            return Err(
                Problem::new(cause).hint("Run `placeguard log PATH` to see when it existed.")
            );
        }
        Err(self.not_found("", &similar))
    }
}

/// Whether the tree has all that there is to know of what has that path.
fn is_settled(tree: &Tree, path: &ScriptPath, wants_text: bool) -> bool {
    tree.find(path).is_some_and(|root| {
        let is_within = |id: &Id| tree.lineage(*id, Side::Now).any(|it| it == root);
        let mut nodes = tree.ids().filter(is_within).map(|id| tree.node(id));
        (wants_text && tree.node(root).values.contains_key(&Field::Source))
            || nodes.all(|node| node.has_all_values && node.has_all_children)
    })
}

/// An instance in the tree that all the records give. A second fold gives its nodes the same ids.
struct Subject<'a> {
    id: Id,
    whole: &'a Tree,
}

impl Subject<'_> {
    fn events(&self, journal: &Journal, rows: &[Summary]) -> Result<Vec<Event>> {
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
