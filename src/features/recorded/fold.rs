//! Applies records to a [`Tree`], in the order in which they ran.
//!
//! A record is net, and its paths are those after the call. So all that it moves, renames or removes
//! leaves first, and then what it moves, renames or creates arrives, from the top down.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde::Deserialize;

use super::adopt::{Copied, Event, adopt, fill};
use super::copies::{Forward, Link, ModelFile, Order, Packed};
use super::touch::Touch;
use super::tree::{GAME, Held, Id, Instance, Side, Tree};
use crate::model::{Change, Field, Record, Segment, SegmentData, Subtree, Target, Value};

pub(crate) struct Fold {
    pub tree: Tree,
    /// What has been removed, by its parent.
    removed: HashMap<(Id, Likeness), Vec<Instance>>,
    generations: usize,
    /// Of the record that is being applied, by the position of the change.
    touches: HashMap<usize, Touch>,
}

/// How something that was removed is known again without its handle.
#[derive(PartialEq, Eq, Hash)]
enum Likeness {
    /// An undo brings back what has the same digest.
    Content(String),
    /// What takes the place of the only bearer of a name is compared with it.
    NameAndClass(String, String),
}

struct Removal {
    /// The position of its change in the record.
    at: usize,
    id: Id,
    count: u64,
    /// Whether no sibling had its name.
    was_alone: bool,
    packed: Packed,
}

enum Arrival<'a> {
    Moved(Id),
    Created(usize, &'a Subtree, Packed),
}

fn parsed<'a, T: Deserialize<'a> + Default>(json: Option<&'a serde_json::Value>) -> T {
    json.and_then(|it| T::deserialize(it).ok())
        .unwrap_or_default()
}

fn packed(subtree: &Subtree) -> Packed {
    Packed::deserialize(&subtree.state).unwrap_or_default()
}

/// The name that it had, if the change is one of its name.
pub(crate) fn former_name(change: &Change) -> Option<&str> {
    match change {
        Change::Set {
            field: Field::Property(name),
            before,
            ..
        } if name == "Name" => Some(&before.text),
        _ => None,
    }
}

/// The parent's path and the name, by which arrivals in one list of namesakes sort together.
fn list_of(target: &Target) -> (usize, Vec<(&str, u32)>, Option<&str>) {
    let mut path = Vec::from_iter(target.path.iter().map(|it| (it.name.as_str(), it.index)));
    let name = path.pop().map(|(name, _)| name);
    (path.len(), path, name)
}

impl Fold {
    pub fn new() -> Self {
        Self {
            tree: Tree::new(),
            removed: HashMap::new(),
            generations: 0,
            touches: HashMap::new(),
        }
    }

    /// `between` sees the tree once all that the record names in it has been found, before it changes.
    /// It gives what each change of the place concerns.
    pub fn apply(&mut self, record: &Record, between: impl FnOnce(&Tree)) -> Vec<Touch> {
        let changes = record.settlement.changes.iter();
        let changes = Vec::from_iter(changes.filter(|it| it.entry_texts().is_none()));
        let stored = record.settlement.forward.as_deref();
        let forward = stored.and_then(|it| Forward::deserialize(&it.rest).ok());
        let forward = forward.unwrap_or_default();
        for target in stored.iter().flat_map(|it| &it.earlier) {
            self.tree.locate(target);
        }
        let leavers = self.leavers(&changes);
        between(&self.tree);

        let (mut removals, mut arrivals, mut shifted) = (Vec::new(), Vec::new(), Vec::new());
        let homes = leavers
            .iter()
            .map(|it| Some(self.tree.node((*it)?).now.parent));
        let homes = Vec::from_iter(homes);
        for (at, (&change, &leaver)) in changes.iter().zip(&leavers).enumerate() {
            let target = change.target();
            match (change, leaver) {
                (Change::Create { subtree, .. }, _) if !target.path.is_empty() => {
                    let mut own = packed(subtree);
                    shifted.append(&mut own.order.shifted);
                    arrivals.push((target, Arrival::Created(at, subtree, own)));
                }
                (Change::Remove { subtree, .. }, Some(id)) => {
                    let mut own = packed(subtree);
                    shifted.append(&mut own.order.shifted);
                    let now = &self.tree.node(id).now;
                    let namesakes = self.tree.node(now.parent).children.get(&now.name);
                    let was_alone = namesakes.is_some_and(|all| all.len() == 1);
                    removals.push(Removal {
                        at,
                        id,
                        count: subtree.count,
                        was_alone,
                        packed: own,
                    });
                }
                (_, Some(id)) => arrivals.push((target, Arrival::Moved(id))),
                (_, None) => {}
            }
            if let (
                Change::Move {
                    order, from, to, ..
                },
                Some(id),
            ) = (change, leaver)
            {
                let mut order: Order = parsed(order.as_deref());
                shifted.append(&mut order.shifted);
                if from == to {
                    let own = &mut self.tree.node_mut(id).reordered;
                    *own = Some((own.map_or(order.was, |(was, _)| was), order.is));
                }
            }
        }
        for target in shifted.iter().map(|it| &it.target) {
            let known = self.tree.known(target.handle.as_deref());
            let known = known.filter(|_| target.path.last().is_some_and(|own| own.index > 0));
            arrivals.extend(known.map(|it| (target, Arrival::Moved(it.id))));
        }
        let mut leaving = HashSet::<Id>::from_iter(removals.iter().map(|it| it.id));
        arrivals.retain(|(_, it)| !matches!(it, Arrival::Moved(id) if !leaving.insert(*id)));
        self.tree.detach(&Vec::from_iter(leaving));

        let old = self.remove(&removals);
        let new = self.arrive(arrivals, &forward, !record.intent.undoes.is_empty());
        let links = removals.iter().flat_map(|it| &it.packed.links);
        let pointing_in = self.fill(old, links, Event::Removal);
        let links = forward.copies.iter().flat_map(|own| &own.links);
        for (holder, field, to) in self.fill(new, links, Event::Creation) {
            self.tree.set(holder, &field, to);
        }
        let mut touches = Vec::new();
        for (at, (&change, leaver)) in changes
            .iter()
            .zip(leavers.into_iter().zip(homes))
            .enumerate()
        {
            touches.push(match (self.touches.remove(&at), change, leaver) {
                (Some(touch), ..) => touch,
                (None, _, (Some(id), home)) => Touch::of_one(&self.tree, id, home),
                (
                    None,
                    Change::Set {
                        target,
                        field,
                        before,
                        after,
                    },
                    _,
                ) => self.set(target, field, before, after),
                (None, ..) => Touch::default(),
            });
        }
        for (holder, field, to) in pointing_in {
            self.tree.set(holder, &field, to);
        }
        touches
    }

    fn set(&mut self, target: &Target, field: &Field, before: &Value, after: &Value) -> Touch {
        let id = self.tree.locate(target).id;
        let (before, after) = (self.held(before), self.held(after));
        let pointee = match after {
            Held::Pointer(to) => Some(to.id),
            Held::Plain(_) => None,
        };
        self.tree.observe(id, field, before);
        self.tree.set(id, field, after);
        Touch::of_one(&self.tree, id, pointee)
    }

    /// Gives `root`, which the change at that position has created or removed, the members of its copy.
    fn adopt(
        &mut self,
        (at, root, count): (usize, Id, u64),
        file: Option<&ModelFile>,
        packed: &Packed,
        event: Event,
    ) -> Vec<Copied> {
        let copied = adopt(&mut self.tree, root, count, file, packed, event);
        let ids = copied.iter().map(|it| it.id).collect();
        let touch = Touch::of_subtree(&self.tree, root, count, ids);
        self.touches.insert(at, touch);
        copied
    }

    fn held(&mut self, value: &Value) -> Held {
        match &value.to {
            Some(target) => Held::Pointer(self.tree.locate(target)),
            None => Held::Plain(value.clone()),
        }
    }

    /// For each change, the instance that it takes from its parent or from its name.
    fn leavers(&mut self, changes: &[&Change]) -> Vec<Option<Id>> {
        let (mut names, mut parents) = (HashMap::new(), HashMap::new());
        for change in changes {
            let Target { path, handle } = change.target();
            names.extend(former_name(change).map(|name| ((path, handle), name)));
            if let Change::Move { from, .. } = change {
                parents.insert((path, handle), from.path.as_slice());
            }
        }
        let leaver = |change: &&Change| {
            let Target { path, handle } = change.target();
            let (own, above) = path.split_last()?;
            let (rank, others) = match change {
                Change::Move { rank, .. } => (*rank, 0),
                Change::Remove { subtree, .. } => {
                    let number = |name| u32::try_from(subtree.state.get(name)?.as_u64()?).ok();
                    (number("rank"), number("namesakes").unwrap_or(0))
                }
                _ => former_name(change).map(|_| (None, 0))?,
            };
            if let Some(known) = self.tree.known(handle.as_deref()) {
                return Some(known.id);
            }
            // The record has no `forward`, so its changes must tell where this was.
            let (key, index) = ((path, handle), rank.unwrap_or(1));
            let mut path = parents.get(&key).unwrap_or(&above).to_vec();
            path.push(Segment::from(SegmentData {
                name: names.get(&key).map_or(&*own.name, |it| it).to_owned(),
                index,
                count: index.max(others.saturating_add(1)),
                ..SegmentData::clone(own)
            }));
            let handle = handle.clone();
            Some(self.tree.locate(&Target { path, handle }).id)
        };
        changes.iter().map(leaver).collect()
    }

    fn remove(&mut self, removals: &[Removal]) -> Vec<Copied> {
        let files = removals.iter().filter_map(|Removal { packed: own, .. }| {
            Some((own.file.as_ref()?, ModelFile::read(own.data.as_ref()?)?))
        });
        let (files, mut copied) = (HashMap::<_, _>::from_iter(files), Vec::new());
        for Removal {
            at,
            id,
            count,
            was_alone,
            packed: own,
        } in removals
        {
            let file = own.file.as_ref().and_then(|name| files.get(name));
            copied.extend(self.adopt((*at, *id, *count), file, own, Event::Removal));
            let tree = &self.tree;
            let node = tree.node(*id);
            let by_name = Likeness::NameAndClass(node.now.name.clone(), node.class.clone());
            let by_name = (*was_alone && node.uncopied.is_none()).then_some(by_name);
            let by_content = Likeness::Content(own.digest.clone());
            for likeness in by_name.into_iter().chain([by_content]) {
                let list = self.removed.entry((node.now.parent, likeness));
                list.or_default().push(tree.instance(*id));
            }
        }
        copied
    }

    fn arrive(
        &mut self,
        mut arrivals: Vec<(&Target, Arrival)>,
        forward: &Forward,
        is_undo: bool,
    ) -> Vec<Copied> {
        let file = forward.data.as_deref().and_then(ModelFile::read);
        let copies = forward.copies.iter().map(|own| (&own.handle, own));
        let (copies, mut copied) = (HashMap::<_, _>::from_iter(copies), Vec::new());
        arrivals.sort_by_key(|(target, _)| target.path.last().map(|own| own.index));
        let mut lists = BTreeMap::<_, Vec<_>>::new();
        for arrival in arrivals {
            lists.entry(list_of(arrival.0)).or_default().push(arrival);
        }
        for list in lists.values() {
            let Some((first, above)) = list.first().and_then(|it| it.0.path.split_last()) else {
                continue;
            };
            let parent = self.tree.at(above);
            let arriving = u32::try_from(list.len()).unwrap_or(u32::MAX);
            if let [(_, Arrival::Created(..))] = list.as_slice() {
                self.notice_loss(parent, first);
            }
            (self.tree).make_room(parent, &first.name, first.count.saturating_sub(arriving));
            for (target, arrival) in list {
                let own = target.path.last().unwrap_or(first);
                let (at, subtree, state) = match arrival {
                    Arrival::Created(at, subtree, state) => (*at, subtree, state),
                    Arrival::Moved(id) => {
                        self.tree.attach(*id, parent, &own.name, own.index);
                        continue;
                    }
                };
                let copy = copies.get(&target.handle).copied().unwrap_or(state);
                let by_content = is_undo.then(|| Likeness::Content(state.digest.clone()));
                let is_comparable = own.count == 1 && file.is_some() && copy.slot.is_some();
                let id = self.created(parent, target, own, by_content, is_comparable);
                self.tree.attach(id, parent, &own.name, own.index);
                self.tree.bind(id, target.handle.as_deref());
                let root = (at, id, subtree.count);
                copied.extend(self.adopt(root, file.as_ref(), copy, Event::Creation));
            }
        }
        copied
    }

    /// What is created as the only one of its name shows that an earlier one has gone.
    fn notice_loss(&mut self, parent: Id, new: &Segment) {
        let namesakes = self.tree.node(parent).children.get(&new.name);
        if let Some(&[id]) = namesakes.map(Vec::as_slice)
            && new.count == 1
            && parent != GAME
        {
            self.tree.detach(&[id]);
            self.tree.note_outside(id);
            let likeness =
                Likeness::NameAndClass(new.name.clone(), self.tree.node(id).class.clone());
            let list = self.removed.entry((parent, likeness)).or_default();
            list.push(self.tree.instance(id));
        }
    }

    /// The node for a created root, which is that of what it brings back or replaces.
    fn created(
        &mut self,
        parent: Id,
        target: &Target,
        own: &Segment,
        by_content: Option<Likeness>,
        is_comparable: bool,
    ) -> Id {
        let is_gone = |it: &Instance| !self.tree.exists(it.id, Side::Now);
        let mut recall = |likeness| {
            let list = self.removed.get_mut(&(parent, likeness))?;
            std::iter::from_fn(|| list.pop()).find(is_gone)
        };
        let known = self.tree.known(target.handle.as_deref()).filter(is_gone);
        let found = known.or_else(|| recall(by_content?)).or_else(|| {
            let by_name = Likeness::NameAndClass(own.name.clone(), own.class.clone());
            let id = is_comparable.then(|| recall(by_name))??.id;
            self.generations += 1;
            let generation = self.generations;
            Some(Instance { id, generation })
        });
        let Some(Instance { id, generation }) = found else {
            return self.tree.add(parent, &own.name, &own.class);
        };
        self.tree.detach(&[id]);
        self.tree.node_mut(id).now.generation = generation;
        id
    }

    /// Gives the copies their values, and returns the links that something else holds.
    fn fill<'a>(
        &mut self,
        copied: Vec<Copied>,
        links: impl Iterator<Item = &'a Link>,
        event: Event,
    ) -> Vec<(Id, Field, Held)> {
        let mut copied = BTreeMap::from_iter(copied.into_iter().map(|it| (it.id, it)));
        let mut others = Vec::new();
        for link in links {
            let holder = self.tree.locate(&link.holder).id;
            let to = Held::Pointer(self.tree.locate(&link.to));
            match copied.get_mut(&holder) {
                Some(own) => drop(own.values.insert(link.field(), to)),
                None => others.push((holder, link.field(), to)),
            }
        }
        (copied.into_values()).for_each(|own| fill(&mut self.tree, own, event));
        others
    }
}
