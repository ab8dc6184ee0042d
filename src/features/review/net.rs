//! The difference between the two sides of a [`Tree`].

use std::collections::{BTreeMap, HashSet};

use serde::Serialize;

use crate::features::recorded::finder::Finder;
use crate::features::recorded::tree::{Held, Id, Side, Tree};
use crate::features::recorded::values;
use crate::model::{Field, PathPattern, ScriptPath, Target, Value};
use crate::text;

const MOST_SIMILAR: usize = 5;

/// In the order in which they are shown.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Added,
    Removed,
    Changed,
    /// Of no diff: it is listed as it was at one point.
    Present,
}

/// One instance. A list of them is a tree: those that follow with a greater `depth` came or went with it.
#[derive(Debug, Clone, Serialize)]
pub struct Entry {
    #[serde(skip)]
    pub(super) id: Id,
    /// `undone` or `partly undone`, if later undos have taken back some of its diff, and of this.
    #[serde(skip)]
    pub(super) undone: Option<&'static str>,
    pub status: Status,
    pub depth: usize,
    /// At the end; for what was removed, at the start.
    pub path: String,
    /// The same, by its steps.
    #[serde(skip)]
    pub target: Target,
    pub parent: String,
    pub name: String,
    pub class: String,
    /// The path at the start, if that of what was changed was another.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub former_path: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub former_parent: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub former_name: Option<String>,
    /// It was moved among its siblings.
    pub reordered: bool,
    /// It was removed, and another of its name and class was made.
    pub replaced: bool,
    /// It came, went or moved in no record.
    pub outside: bool,
    /// It was removed, but was not there at the start: someone else had put it there since. Its
    /// `path` is the last that it had.
    pub foreign: bool,
    /// Whether a copy told all of its values. Those that have their default are then left out.
    pub complete: bool,
    /// How many instances it held, if the journal has no whole copy of them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub uncopied: Option<u64>,
    pub values: Vec<Difference>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Difference {
    pub field: Field,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<Value>,
    /// A record found another value than the last one had left.
    pub outside: bool,
}

impl Difference {
    /// The latest value that it has.
    pub fn value(&self) -> Option<&Value> {
        self.after.as_ref().or(self.before.as_ref())
    }
}

impl Entry {
    pub fn source(&self) -> Option<&Difference> {
        self.values.iter().find(|it| it.field == Field::Source)
    }
}

/// Whose path was that, on that side. What has been removed goes by the last that it had.
pub(super) fn bearers(tree: &Tree, path: &ScriptPath, side: Side) -> impl Iterator<Item = Id> {
    tree.ids().rev().filter(move |&id| {
        (tree.location(id, side)).is_some_and(|own| own.name == path.name())
            && !tree.node(id).class.is_empty()
            && ScriptPath::of(&tree.path(id, side)) == *path
    })
}

/// What has or had that name, in any letter case.
pub(super) fn namesakes<'a>(tree: &'a Tree, name: &str) -> impl Iterator<Item = Id> + use<'a> {
    let name = name.to_lowercase();
    tree.ids().filter(move |&id| {
        let node = tree.node(id);
        let mut names = node.former_names.iter().chain([&node.now.name]);
        !node.class.is_empty() && names.any(|it| it.to_lowercase() == name)
    })
}

/// The paths that may have been meant, if nothing has that one on either side.
pub(super) fn similar(tree: &Tree, path: &ScriptPath) -> Vec<String> {
    let mut meant = bearers(tree, path, Side::Start).chain(bearers(tree, path, Side::Now));
    let most = meant.next().map_or(MOST_SIMILAR, |_| 0);
    let few = namesakes(tree, path.name()).take(most);
    few.map(|id| tree.path(id, Side::Now).to_string()).collect()
}

/// All that differs, or what is or was within `only`. What someone else has put there is `foreign`:
/// its removal is a loss, although neither side has it.
pub(super) fn difference(
    tree: &Tree,
    only: Option<&PathPattern>,
    foreign: &HashSet<Id>,
) -> Vec<Entry> {
    let sides = [Side::Start, Side::Now];
    let roots = only.map(|path| HashSet::<Id>::from_iter(Finder::of(tree).matching(path)));
    let status = |id| {
        let mut lineage = sides.iter().flat_map(|&side| tree.lineage(id, side));
        let is_meant = (roots.as_ref()).is_none_or(|roots| lineage.any(|it| roots.contains(&it)));
        match sides.map(|side| tree.exists(id, side)) {
            _ if !is_meant => None,
            [false, false] => (tree.lineage(id, Side::Now))
                .any(|it| foreign.contains(&it))
                .then_some(Status::Removed),
            [false, true] => Some(Status::Added),
            [true, false] => Some(Status::Removed),
            [true, true] => Some(Status::Changed),
        }
    };
    listed(tree, status)
}

/// An instance and its descendants, as they were at the start.
pub(super) fn snapshot(tree: &Tree, root: Id) -> Vec<Entry> {
    let is_within = |id| tree.lineage(id, Side::Start).any(|it| it == root);
    listed(tree, |id| is_within(id).then_some(Status::Present))
}

/// The side that says where it is.
fn side_of(tree: &Tree, id: Id, status: Status) -> Side {
    match status {
        _ if !tree.exists(id, Side::Start) => Side::Now,
        Status::Added | Status::Changed => Side::Now,
        Status::Removed | Status::Present => Side::Start,
    }
}

fn listed(tree: &Tree, status: impl Fn(Id) -> Option<Status>) -> Vec<Entry> {
    let named = tree.ids().filter(|&id| !tree.node(id).class.is_empty());
    let statuses = BTreeMap::from_iter(named.filter_map(|id| Some((id, status(id)?))));
    let (mut roots, mut children) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
    for (&id, &status) in &statuses {
        let parent = tree
            .location(id, side_of(tree, id, status))
            .map(|own| own.parent);
        match parent.filter(|it| status != Status::Changed && statuses.get(it) == Some(&status)) {
            Some(parent) => children.entry(parent).or_default().push(id),
            None => roots.extend(entry(tree, id, status, 0).map(|entry| (entry, id))),
        }
    }
    // A service comes before what is in it.
    let is_below = |entry: &Entry| entry.target.path.len() > 1;
    roots.sort_by(|(a, _), (b, _)| {
        (a.status, is_below(a), &a.parent).cmp(&(b.status, is_below(b), &b.parent))
    });
    let mut entries = Vec::new();
    for (root, id) in roots {
        let (status, mut open) = (root.status, Vec::new());
        let mut next = Some((Some(root), id, 0));
        while let Some((own, id, depth)) = next {
            entries.extend(own);
            let below = children.remove(&id).unwrap_or_default();
            open.extend(below.into_iter().rev().map(|child| (child, depth + 1)));
            next = (open.pop()).map(|(id, depth)| (entry(tree, id, status, depth), id, depth));
        }
    }
    entries
}

fn value(tree: &Tree, id: Id, field: &Field, held: &Held, side: Side) -> Value {
    let Held::Plain(value) = held else {
        return tree
            .pointee(held, side)
            .map_or_else(values::nil, |to| Value {
                to: Some(Box::new(tree.path(to, side))),
                ..values::plain("Instance", "")
            });
    };
    let node = tree.node(id);
    let names = node.start.iter().chain([&node.now]).map(|own| &own.name);
    names.fold(value.clone(), |value, name| {
        presentable(name, field, &value)
    })
}

/// A value of an instance of that name, without what the masking of text would miss.
pub(super) fn presentable(holder: &str, field: &Field, value: &Value) -> Value {
    match (value.kind.as_str(), field) {
        ("bytes" | "voxels", _) => values::plain(&value.kind, ""),
        // A StringValue goes by its own name.
        ("string", Field::Property(name)) if name == "Value" => {
            Value::string(text::mask_named(holder, &value.text))
        }
        _ => value.clone(),
    }
}

fn differences(tree: &Tree, id: Id, status: Status) -> Vec<Difference> {
    let node = tree.node(id);
    let each = node.values.iter().filter_map(|(field, slot)| {
        let (start, now) = ((&slot.start, Side::Start), (&slot.now, Side::Now));
        let own = if status == Status::Added { now } else { start };
        let is_unremarkable = match status {
            Status::Changed => tree.are_alike(start, now) && !slot.outside,
            _ if !node.has_all_values => false,
            _ => values::default(&node.class, field)
                .is_some_and(|default| tree.are_alike(own, (&Held::Plain(default), own.1))),
        };
        let of = |(held, side)| value(tree, id, field, held, side);
        (!is_unremarkable).then(|| Difference {
            field: field.clone(),
            before: (status != Status::Added).then(|| of(start)),
            after: matches!(status, Status::Added | Status::Changed).then(|| of(now)),
            outside: slot.outside,
        })
    });
    each.collect()
}

/// `None` if nothing about it has changed.
fn entry(tree: &Tree, id: Id, status: Status, depth: usize) -> Option<Entry> {
    let (node, side) = (tree.node(id), side_of(tree, id, status));
    let own = tree.location(id, side)?;
    let start = node.start.as_ref().filter(|_| status == Status::Changed);
    let former_parent = start.map(|it| it.parent).filter(|it| *it != own.parent);
    let former_name = start.map(|it| &it.name).filter(|it| **it != own.name);
    let is_new = |id| {
        let node = tree.node(id);
        (node.start.as_ref()).is_some_and(|start| start.generation != node.now.generation)
    };
    let replaced = start.is_some() && is_new(id) && !is_new(own.parent);
    let is_reordered = node.reordered.is_some_and(|(was, is)| was != is);
    let reordered = start.is_some() && former_parent.is_none() && is_reordered;
    let values = differences(tree, id, status);
    let is_elsewhere = former_parent.is_some() || former_name.is_some();
    let is_same = !(is_elsewhere || replaced || reordered || node.outside) && values.is_empty();
    if status == Status::Changed && is_same {
        return None;
    }
    let spelled = |id, side| Target::to_string(&tree.path(id, side));
    let target = tree.path(id, side);
    let path = target.to_string();
    Some(Entry {
        id,
        undone: None,
        status,
        depth,
        parent: spelled(own.parent, side),
        name: own.name.clone(),
        class: node.class.clone(),
        former_path: start
            .map(|_| spelled(id, Side::Start))
            .filter(|it| *it != path),
        former_parent: former_parent.map(|parent| spelled(parent, Side::Start)),
        former_name: former_name.cloned(),
        path,
        target,
        reordered,
        replaced,
        outside: node.outside,
        foreign: status == Status::Removed && side == Side::Now,
        complete: node.has_all_values,
        uncopied: node.uncopied.filter(|_| status != Status::Changed),
        values,
    })
}
