//! One instance over time: what happened to it, and how it was at a point.
//!
//! No index says what a subtree held or what it was called before, so both read the writes around
//! their point, up to a limit.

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
use crate::model::{Change, Place, Record, ScriptPath, Target};
use crate::problem::{Problem, Result};
use crate::text;

const MOST_SIMILAR: usize = 5;

/// What to look for, and how far.
pub struct Search<'a> {
    pub path: &'a ScriptPath,
    pub studio: Option<&'a str>,
    /// How many writes it reads on each side of its point.
    pub limit: usize,
}

#[derive(Debug, Serialize)]
pub struct History {
    pub place: Option<Place>,
    /// The last that it had.
    pub path: String,
    /// Newest first.
    pub events: Vec<Event>,
    /// Whether the journal has writes that were not read.
    pub truncated: bool,
}

/// What one record did to an instance or inside it.
#[derive(Debug, Serialize)]
pub struct Event {
    pub id: i64,
    pub time: Timestamp,
    pub client: String,
    pub undoes: Vec<i64>,
    pub undone_by: Option<i64>,
    /// Escaped and masked, as `outside` is.
    pub changes: Vec<String>,
    /// What the record found changed, since the last one, by no record.
    pub outside: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Snapshot {
    pub place: Option<Place>,
    pub entries: Vec<Entry>,
    /// Whether other places have been written too.
    #[serde(skip)]
    pub has_others: bool,
    pub truncated: bool,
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
    fn not_found(&self, when: &str, truncated: bool, similar: Vec<String>) -> Problem {
        let path = text::shown(&self.path.to_string());
        let among = match truncated {
            true => format!("None of the nearest {} writes", self.limit),
            false => "No record".to_owned(),
        };
        let hint = match (similar.is_empty(), truncated) {
            (false, _) => format!("Records know {}.", text::shown(&similar.join(", "))),
            (true, true) => "Add --all to read every write.".to_owned(),
            (true, false) => "The journal knows only what has been changed through placeguard. Write the path from its service, like Workspace.Map.Door.".to_owned(),
        };
        Problem::new(format!("{among} tells of {path}{when}.")).hint(hint)
    }

    /// What has or had its name, in any letter case.
    fn namesakes<'a>(&self, tree: &'a Tree) -> impl Iterator<Item = Id> + 'a {
        let name = self.path.name().to_lowercase();
        tree.ids().filter(move |&id| {
            let node = tree.node(id);
            let mut names = node.former_names.iter().chain([&node.now.name]);
            !node.class.is_empty() && names.any(|it| it.to_lowercase() == name)
        })
    }

    fn similar(&self, tree: &Tree) -> Vec<String> {
        let few = self.namesakes(tree).take(MOST_SIMILAR);
        few.map(|id| tree.path(id, Side::Now).to_string()).collect()
    }

    /// A name alone will do if only one instance has had it.
    fn by_name(&self, tree: &Tree) -> Option<Id> {
        let mut namesakes = self
            .namesakes(tree)
            .filter(|_| self.path.steps().count() == 1);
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
        let start = edge(journal, i64::MAX, Direction::Older, self.limit)?;
        let stretch = (start.unwrap_or_default(), Position::END);
        let mut similar = Vec::new();
        for mut rows in writes::by_place(writes::between(journal, stretch, self.studio)?) {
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
                similar.extend(self.similar(tree));
                continue;
            };
            return Ok(History {
                place: rows.last().and_then(|row| row.place.clone()),
                path: tree.path(id, Side::Now).to_string(),
                events: Subject { id, whole: tree }.events(journal, &rows)?,
                truncated: start.is_some(),
            });
        }
        Err(self.not_found("", start.is_some(), similar))
    }

    /// The writes up to `point` say how they left it, and those after it how they found it.
    pub fn snapshot(&self, journal: &Journal, point: Position) -> Result<Snapshot> {
        let next = order::first_id_after(journal, point)?.unwrap_or(i64::MAX);
        let start = edge(journal, next, Direction::Older, self.limit)?;
        let end = edge(journal, next, Direction::Newer, self.limit)?;
        let stretch = (start.unwrap_or_default(), end.unwrap_or(Position::END));
        let (truncated, mut similar, mut is_known) = (start.or(end).is_some(), Vec::new(), false);
        let is_earlier =
            |row: &Summary| order::position(journal, row.id).is_ok_and(|it| it <= point);
        let mut places = writes::by_place(writes::between(journal, stretch, self.studio)?);
        // The place that was written last before the point comes first.
        places.sort_by_cached_key(|rows| {
            let last = rows.iter().rfind(|row| is_earlier(row));
            Reverse(last.and_then(|row| order::position(journal, row.id).ok()))
        });
        let has_others = places.len() > 1;
        for rows in places {
            let (earlier, later) = rows.split_at(rows.partition_point(is_earlier));
            let mut fold = Fold::new();
            writes::apply(&mut fold, journal, earlier)?;
            fold.tree.restart();
            writes::apply(&mut fold, journal, later)?;
            if let Some(id) = net::bearers(&fold.tree, self.path, Side::Start).next() {
                return Ok(Snapshot {
                    place: rows.last().and_then(|row| row.place.clone()),
                    entries: net::snapshot(&fold.tree, id),
                    has_others,
                    truncated,
                });
            }
            is_known |= net::bearers(&fold.tree, self.path, Side::Now)
                .next()
                .is_some();
            similar.extend(self.similar(&fold.tree));
        }
        if is_known {
            let cause = format!(
                "There was no {} at that point.",
                text::shown(&self.path.to_string())
            );
            return Err(Problem::new(cause).hint("`placeguard log PATH` says when there was."));
        }
        Err(self.not_found(" at that point", truncated, similar))
    }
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
        "created"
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
            let verb = match old.split_last().zip(new.split_last()) {
                Some(((_, old), (_, new))) if old == new => "renamed",
                _ => "moved",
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
                said.extend(with("removed and made anew", after, is_creation));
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
