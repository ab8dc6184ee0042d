//! As much of a place as some records tell of: as it was at their start, and as it is now.
//!
//! An instance is known by its handle. One whose handle is new, as all are in a new session, is the
//! one that has its path.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::values;
use crate::model::{Field, ScriptPath, Segment, SegmentData, Target, Value};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Id(usize);

pub(crate) const GAME: Id = Id(0);

/// Each that a path counts takes a node, and the count comes from a bridge.
const MOST_NAMESAKES: u32 = 1 << 20;

/// What is made anew in the place of its like keeps the node, and gets another generation.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Instance {
    pub id: Id,
    pub generation: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Side {
    Start,
    Now,
}

#[derive(Clone)]
pub(crate) struct Location {
    pub parent: Id,
    pub name: String,
    /// As in a [`Segment`]. Those of now are right after [`Tree::renumber`].
    pub index: u32,
    count: u32,
    pub generation: usize,
}

#[derive(Clone)]
pub(crate) enum Held {
    Plain(Value),
    Pointer(Instance),
}

pub(crate) struct Slot {
    pub start: Held,
    pub now: Held,
    /// A record found another value than the last one had left.
    pub outside: bool,
}

pub(crate) struct Node {
    /// Empty for a namesake that records have only counted.
    pub class: String,
    /// `None` if it was not in the place then.
    pub start: Option<Location>,
    /// Or where it was last.
    pub now: Location,
    pub former_names: Vec<String>,
    is_detached: bool,
    handle: Option<String>,
    /// By name, in order. A name that is listed has all of its bearers.
    pub children: BTreeMap<String, Vec<Id>>,
    pub has_all_children: bool,
    pub values: BTreeMap<Field, Slot>,
    /// Whether what `values` lacks has its default.
    pub has_all_values: bool,
    /// How many instances it held when it came or went with no whole copy.
    pub uncopied: Option<u64>,
    /// Its position among its siblings, before the first and after the last move among them.
    pub reordered: Option<(u32, u32)>,
    /// It came, went or moved with no record.
    pub outside: bool,
}

pub(crate) struct Tree {
    nodes: Vec<Node>,
    handles: HashMap<String, Instance>,
    /// The nodes of which something has been found to be the work of someone else, in that order.
    pub surprises: Vec<(Id, Option<Field>)>,
}

/// The old version of what a bridge's tool rewrote has its handle with a suffix.
fn stem(handle: &str) -> &str {
    handle.split('/').next().unwrap_or(handle)
}

/// A runtime gives each instance one handle, and all of its handles one prefix.
fn are_distinct(one: Option<&str>, other: Option<&str>) -> bool {
    let (one, other) = (one.map(stem), other.map(stem));
    let prefixes = [one, other].map(|it| Some(it?.split_once(':')?.0));
    one != other && matches!(prefixes, [Some(one), Some(other)] if one == other)
}

impl Tree {
    pub fn new() -> Self {
        let mut tree = Self {
            nodes: Vec::new(),
            handles: HashMap::new(),
            surprises: Vec::new(),
        };
        tree.add(GAME, "game", "DataModel");
        let game = tree.node_mut(GAME);
        (game.start, game.is_detached) = (Some(game.now.clone()), false);
        tree
    }

    #[expect(clippy::indexing_slicing, reason = "only `add` makes an id")]
    pub fn node(&self, id: Id) -> &Node {
        &self.nodes[id.0]
    }

    #[expect(clippy::indexing_slicing, reason = "only `add` makes an id")]
    pub fn node_mut(&mut self, id: Id) -> &mut Node {
        &mut self.nodes[id.0]
    }

    pub fn ids(&self) -> impl DoubleEndedIterator<Item = Id> + use<> {
        (0..self.nodes.len()).map(Id)
    }

    /// For an id from another fold of the same records: whether this one has got that far.
    pub fn has(&self, id: Id) -> bool {
        id.0 < self.nodes.len()
    }

    /// A new instance, which is not yet in the place.
    pub fn add(&mut self, parent: Id, name: &str, class: &str) -> Id {
        self.nodes.push(Node {
            class: class.to_owned(),
            start: None,
            now: Location {
                parent,
                name: name.to_owned(),
                index: 1,
                count: 1,
                generation: 0,
            },
            former_names: Vec::new(),
            is_detached: true,
            handle: None,
            children: BTreeMap::new(),
            has_all_children: false,
            values: BTreeMap::new(),
            has_all_values: false,
            uncopied: None,
            reordered: None,
            outside: false,
        });
        Id(self.nodes.len() - 1)
    }

    pub fn location(&self, id: Id, side: Side) -> Option<&Location> {
        match side {
            Side::Start => self.node(id).start.as_ref(),
            Side::Now => Some(&self.node(id).now),
        }
    }

    /// Itself and its ancestors below `game`. What has been removed has those that it had last.
    pub fn lineage(&self, id: Id, side: Side) -> impl Iterator<Item = Id> {
        let parent = move |&id: &Id| Some(self.location(id, side)?.parent);
        std::iter::successors(Some(id), parent).take_while(|&id| id != GAME)
    }

    pub fn exists(&self, id: Id, side: Side) -> bool {
        match side {
            Side::Start => self.node(id).start.is_some(),
            Side::Now => self.lineage(id, side).all(|it| !self.node(it).is_detached),
        }
    }

    pub fn path(&self, id: Id, side: Side) -> Target {
        let segments = self.lineage(id, side).filter_map(|id| {
            let own = self.location(id, side)?;
            Some(Segment::from(SegmentData {
                name: own.name.clone(),
                class: self.node(id).class.clone(),
                index: own.index,
                count: own.count,
                mark: None,
            }))
        });
        let mut path = Vec::from_iter(segments);
        path.reverse();
        Target { path, handle: None }
    }

    /// As [`Self::path`] for now, without a [`Self::renumber`] first.
    pub fn present_path(&self, id: Id) -> Target {
        let mut target = self.path(id, Side::Now);
        for (segment, id) in target
            .path
            .iter_mut()
            .rev()
            .zip(self.lineage(id, Side::Now))
        {
            let parent = self.node(self.node(id).now.parent);
            let namesakes = || {
                parent
                    .children
                    .get(&segment.name)
                    .into_iter()
                    .flatten()
                    .zip(1..)
            };
            if let Some((_, index)) = namesakes().find(|(it, _)| **it == id) {
                let count = namesakes().last().map_or(index, |(_, count)| count);
                (segment.index, segment.count) = (index, count);
            }
        }
        target
    }

    /// The side whose path a diff prints.
    pub fn listed(&self, id: Id) -> Side {
        match !self.exists(id, Side::Now) && self.exists(id, Side::Start) {
            true => Side::Start,
            false => Side::Now,
        }
    }

    /// The nodes that a record has named, and not only counted.
    pub fn named(&self) -> impl Iterator<Item = Id> {
        self.ids()
            .filter(|&id| id != GAME && !self.node(id).class.is_empty())
    }

    /// What has that path now.
    pub fn find(&self, path: &ScriptPath) -> Option<Id> {
        let found = path.steps().try_fold(GAME, |parent, (name, index)| {
            let namesakes = self.node(parent).children.get(name)?;
            namesakes.get(index.checked_sub(1)? as usize).copied()
        });
        found.filter(|&id| !self.node(id).class.is_empty())
    }

    pub fn instance(&self, id: Id) -> Instance {
        let generation = self.node(id).now.generation;
        Instance { id, generation }
    }

    pub fn known(&self, handle: Option<&str>) -> Option<Instance> {
        self.handles.get(stem(handle?)).copied()
    }

    /// The latest that a record has given it.
    pub fn handle(&self, instance: Instance) -> Option<&str> {
        let handle = self.node(instance.id).handle.as_deref();
        handle.filter(|_| self.known(handle) == Some(instance))
    }

    pub fn bind(&mut self, id: Id, handle: Option<&str>) {
        if let Some(handle) = handle.map(stem) {
            self.handles.insert(handle.to_owned(), self.instance(id));
            self.node_mut(id).handle = Some(handle.to_owned());
        }
    }

    pub fn note_outside(&mut self, id: Id) {
        self.node_mut(id).outside = true;
        self.surprises.push((id, None));
    }

    /// Makes sure that `parent` has `count` children of that name, and gives them.
    pub fn namesakes(&mut self, parent: Id, name: &str, count: u32) -> &mut Vec<Id> {
        let above = self.node(parent);
        let listed = above.children.get(name).map(Vec::len);
        let (is_news, was_there) = (
            listed.is_some() || above.has_all_children,
            above.start.as_ref().map(|it| it.generation),
        );
        let generation = above.now.generation;
        let mut found = Vec::new();
        for index in (1..=count.min(MOST_NAMESAKES)).skip(listed.unwrap_or(0)) {
            let id = self.add(parent, name, "");
            let node = self.node_mut(id);
            (node.now.index, node.now.count, node.is_detached) = (index, count, false);
            node.now.generation = generation;
            if is_news {
                self.note_outside(id);
            } else if was_there == Some(generation) {
                node.start = Some(node.now.clone());
            }
            found.push(id);
        }
        let children = &mut self.node_mut(parent).children;
        let namesakes = children.entry(name.to_owned()).or_default();
        namesakes.extend(found);
        namesakes
    }

    /// Takes them from their parents.
    pub fn detach(&mut self, ids: &[Id]) {
        let mut lists = BTreeSet::new();
        for &id in ids.iter().filter(|&&id| id != GAME) {
            let node = self.node_mut(id);
            if !std::mem::replace(&mut node.is_detached, true) {
                lists.insert((node.now.parent, node.now.name.clone()));
            }
        }
        for (parent, name) in lists {
            if let Some(mut left) = self.node_mut(parent).children.remove(&name) {
                left.retain(|&id| !self.node(id).is_detached);
                self.node_mut(parent).children.insert(name, left);
            }
        }
    }

    /// Puts it among the children of that name, as the `index`th. It must be in no such list.
    pub fn attach(&mut self, id: Id, parent: Id, name: &str, index: u32) {
        let namesakes = self.namesakes(parent, name, 0);
        let position = namesakes.len().min(index.saturating_sub(1) as usize);
        namesakes.insert(position, id);
        let count = u32::try_from(namesakes.len()).unwrap_or(u32::MAX);
        let node = self.node_mut(id);
        (node.now.parent, node.is_detached) = (parent, false);
        (node.now.index, node.now.count) = (index.max(1), count);
        if node.now.name != name {
            let former = std::mem::replace(&mut node.now.name, name.to_owned());
            node.former_names.push(former);
        }
    }

    /// Before some arrive: `parent` has just `others` children of that name.
    pub fn make_room(&mut self, parent: Id, name: &str, others: u32) {
        let namesakes = self.namesakes(parent, name, others);
        // Services may share a name and still each count as the only one.
        if others == 0 && parent != GAME {
            // Nothing says where they went, so their changes go by the path that they had.
            for id in std::mem::take(namesakes) {
                self.note_outside(id);
            }
        }
    }

    fn child(&mut self, parent: Id, segment: &Segment, handle: Option<&str>) -> Id {
        let (name, count) = (&segment.name, segment.count.max(1));
        self.namesakes(parent, name, count);
        let listed = self.node(parent).children.get(name);
        let namesakes = listed.map_or(&[][..], Vec::as_slice);
        let fits = |id: &&Id| {
            let node = self.node(**id);
            (node.class.is_empty() || node.class == segment.class)
                && (namesakes.len() == 1 || !are_distinct(node.handle.as_deref(), handle))
        };
        let at_index = namesakes.get(segment.index.saturating_sub(1) as usize);
        let found = at_index
            .filter(fits)
            .or_else(|| namesakes.iter().find(fits));
        let id = found.copied().unwrap_or_else(|| {
            let id = self.add(parent, name, "");
            self.make_room(parent, name, count - 1);
            self.attach(id, parent, name, segment.index);
            match parent {
                GAME => self.node_mut(id).start = Some(self.node(id).now.clone()),
                _ => self.note_outside(id),
            }
            id
        });
        self.node_mut(id).class.clone_from(&segment.class);
        id
    }

    pub fn at(&mut self, path: &[Segment]) -> Id {
        let step = |parent, segment| self.child(parent, segment, None);
        path.iter().fold(GAME, step)
    }

    /// The instance that a record names. If it is not where the records left it, it is put there.
    pub fn locate(&mut self, target: &Target) -> Instance {
        let Some((own, above)) = target.path.split_last() else {
            return self.instance(GAME);
        };
        let handle = target.handle.as_deref();
        let Some(known) = self.known(handle) else {
            let id = match own.index {
                0 => self.add(GAME, &own.name, &own.class),
                _ => {
                    let parent = self.at(above);
                    self.child(parent, own, handle)
                }
            };
            self.bind(id, handle);
            return self.instance(id);
        };
        if own.index == 0 {
            return known;
        }
        let (id, parent) = (known.id, self.at(above));
        let namesakes = self.node(parent).children.get(&own.name);
        if namesakes.and_then(|all| all.get(own.index as usize - 1)) != Some(&id) {
            let last = self.path(id, Side::Now).path;
            let names = last.iter().map(|it| &it.name);
            if !self.exists(id, Side::Now) || names.ne(target.path.iter().map(|it| &it.name)) {
                self.note_outside(id);
            }
            self.detach(&[id]);
            // Again, in case that the way there led through it.
            let parent = self.at(above);
            self.make_room(parent, &own.name, own.count.saturating_sub(1));
            self.attach(id, parent, &own.name, own.index);
        }
        self.node_mut(id).now.generation = known.generation;
        self.namesakes(parent, &own.name, own.count);
        known
    }

    /// What a reference points at, unless that is not in the place.
    pub fn pointee(&self, held: &Held, side: Side) -> Option<Id> {
        let Held::Pointer(Instance { id, generation }) = *held else {
            return None;
        };
        (self.exists(id, side) && self.location(id, side)?.generation == generation).then_some(id)
    }

    /// A reference to what is not in the place is nil, as it is in a saved file.
    pub fn are_alike(&self, one: (&Held, Side), other: (&Held, Side)) -> bool {
        match (one.0, other.0) {
            (Held::Plain(one), Held::Plain(other)) => values::alike(one, other),
            (Held::Plain(it), _) | (_, Held::Plain(it)) if it.kind != "nil" => false,
            _ => self.pointee(one.0, one.1) == self.pointee(other.0, other.1),
        }
    }

    pub fn set(&mut self, id: Id, field: &Field, value: Held) {
        let node = self.node_mut(id);
        if let Some(slot) = node.values.get_mut(field) {
            slot.now = value;
            return;
        }
        let default = node
            .has_all_values
            .then(|| values::default(&node.class, field));
        let slot = Slot {
            start: default.flatten().map_or_else(|| value.clone(), Held::Plain),
            now: value,
            outside: false,
        };
        node.values.insert(field.clone(), slot);
    }

    /// As [`Self::set`], for a value that a record found there.
    pub fn observe(&mut self, id: Id, field: &Field, found: Held) {
        let left = self.node(id).values.get(field).map(|slot| slot.now.clone());
        self.set(id, field, found);
        let Some(slot) = self.node(id).values.get(field) else {
            return;
        };
        let left = left.as_ref().unwrap_or(&slot.start);
        // A pivot follows its model's parts, which is no change of its own.
        let follows = matches!(field, Field::Property(name) if name == "WorldPivot");
        if !follows && !self.are_alike((left, Side::Now), (&slot.now, Side::Now)) {
            self.surprises.push((id, Some(field.clone())));
            if let Some(slot) = self.node_mut(id).values.get_mut(field) {
                slot.outside = true;
            }
        }
    }

    /// Brings each path's positions among namesakes up to date.
    pub fn renumber(&mut self) {
        for parent in self.ids().skip(1) {
            let children = std::mem::take(&mut self.node_mut(parent).children);
            for namesakes in children.values() {
                let count = u32::try_from(namesakes.len()).unwrap_or(u32::MAX);
                for (&id, index) in namesakes.iter().zip(1..) {
                    let now = &mut self.node_mut(id).now;
                    (now.index, now.count) = (index, count);
                }
            }
            self.node_mut(parent).children = children;
        }
    }

    /// Takes the present for the start.
    pub fn restart(&mut self) {
        self.renumber();
        for id in self.ids() {
            let exists = self.exists(id, Side::Now);
            let node = self.node_mut(id);
            node.start = exists.then(|| node.now.clone());
            (node.outside, node.reordered) = (false, None);
            for slot in node.values.values_mut() {
                (slot.start, slot.outside) = (slot.now.clone(), false);
            }
        }
    }
}
