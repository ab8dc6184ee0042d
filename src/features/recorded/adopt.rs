//! Brings a subtree of the [`Tree`] into line with a record's copy of it.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::copies::{Member, ModelFile, Packed};
use super::tree::{Held, Id, Side, Tree};
use super::values;
use crate::model::Field;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Event {
    /// The copy is what the record found. Where the tree differs, someone else has been at work.
    Removal,
    /// The copy is what the record left.
    Creation,
}

/// The values of one member, which wait until all that they may point at is in the tree.
pub(super) struct Copied {
    pub id: Id,
    pub values: BTreeMap<Field, Held>,
    lacks_attributes: bool,
}

/// Gives `root`, which held `count` instances, the descendants that its copy has.
pub(super) fn adopt(
    tree: &mut Tree,
    root: Id,
    count: u64,
    file: Option<&ModelFile>,
    packed: &Packed,
    event: Event,
) -> Vec<Copied> {
    let members = file.and_then(|file| file.members(packed.slot?));
    let members = members.unwrap_or_default();
    let is_whole = members.len() as u64 == count;
    let node = tree.node_mut(root);
    // What comes back with no copy is as it went.
    node.uncopied = (!is_whole && !node.has_all_children).then_some(count);
    // Positions count what Studio has left out of a removal's copy.
    let handles = packed.handles.iter();
    let handles = handles.filter(|_| is_whole || event == Event::Creation);
    let mut adoption = Adoption {
        handles: HashMap::from_iter(handles.map(|it| (it.position.wrapping_sub(1), &*it.handle))),
        ids: HashMap::from([(0, root)]),
        taken: HashSet::from([root]),
        members: &members,
        tree,
        event,
        is_whole,
    };
    for (position, member) in members.iter().enumerate() {
        if let Some(&id) = adoption.ids.get(&position) {
            adoption.children(id, member);
        }
    }
    let ids = adoption.ids;
    let copied = members.into_iter().enumerate().filter_map(|(at, member)| {
        let plain = member.values.into_iter();
        let plain = plain.map(|(field, value)| (field, Held::Plain(value)));
        let pointers = member.pointers.into_iter();
        let pointers = pointers
            .filter_map(|(field, to)| Some((field, Held::Pointer(tree.instance(*ids.get(&to)?)))));
        Some(Copied {
            id: *ids.get(&at)?,
            values: plain.chain(pointers).collect(),
            lacks_attributes: member.lacks_attributes,
        })
    });
    copied.collect()
}

struct Adoption<'a> {
    tree: &'a mut Tree,
    members: &'a [Member],
    /// Both go by a member's position.
    handles: HashMap<usize, &'a str>,
    ids: HashMap<usize, Id>,
    taken: HashSet<Id>,
    event: Event,
    is_whole: bool,
}

impl Adoption<'_> {
    fn children(&mut self, parent: Id, member: &Member) {
        let children = member.children.iter();
        let children = Vec::from_iter(children.filter_map(|&at| Some((at, self.members.get(at)?))));
        if self.event == Event::Removal {
            let mut counts = BTreeMap::<&str, u32>::new();
            for (_, child) in &children {
                *counts.entry(&child.name).or_default() += 1;
            }
            for (name, count) in counts {
                self.tree.namesakes(parent, name, count);
            }
        }
        for (at, child) in &children {
            self.take_by_handle(parent, *at, child);
        }
        let mut spare = self.tree.node(parent).children.clone();
        for namesakes in spare.values_mut() {
            namesakes.retain(|id| !self.taken.contains(id));
            namesakes.reverse();
        }
        let generation = self.tree.node(parent).now.generation;
        let mut found = Vec::new();
        for (at, child) in children {
            let id = self.ids.get(&at).copied().unwrap_or_else(|| {
                let id = self.take_spare(spare.get_mut(&child.name), child);
                let id = id.unwrap_or_else(|| self.tree.add(parent, &child.name, ""));
                if self.event == Event::Creation {
                    self.tree.node_mut(id).now.generation = generation;
                }
                id
            });
            self.tree.node_mut(id).class.clone_from(&child.class);
            self.tree.bind(id, self.handles.get(&at).copied());
            self.ids.insert(at, id);
            self.taken.insert(id);
            found.push((id, &child.name));
        }
        let gone = spare.into_values().flatten().filter(|_| self.is_whole);
        let mut leaving = Vec::from_iter(gone);
        for &id in leaving.iter().filter(|_| self.event == Event::Removal) {
            self.tree.note_outside(id);
        }
        leaving.extend(found.iter().map(|(id, _)| *id));
        self.tree.detach(&leaving);
        for (id, name) in found {
            self.tree.attach(id, parent, name, u32::MAX);
        }
        self.tree.node_mut(parent).has_all_children |= self.is_whole;
    }

    fn take_by_handle(&mut self, parent: Id, at: usize, child: &Member) {
        let Some(known) = self.tree.known(self.handles.get(&at).copied()) else {
            return;
        };
        let (id, tree) = (known.id, &mut *self.tree);
        let now = &tree.node(id).now;
        let is_here = now.parent == parent && now.name == child.name;
        // What has come back beside its replacement needs a node of its own.
        let is_in_use = !is_here && self.event == Event::Creation && tree.exists(id, Side::Now);
        let is_above = !is_here && tree.lineage(parent, Side::Now).any(|it| it == id);
        if is_in_use || is_above || !self.taken.insert(id) {
            return;
        }
        if !is_here && self.event == Event::Removal {
            tree.note_outside(id);
        }
        tree.node_mut(id).now.generation = known.generation;
        self.ids.insert(at, id);
    }

    /// The first of those namesakes that is of its class. They are listed last first.
    fn take_spare(&self, namesakes: Option<&mut Vec<Id>>, child: &Member) -> Option<Id> {
        let namesakes = namesakes?;
        let position = namesakes.iter().rposition(|&id| {
            let class = &self.tree.node(id).class;
            class.is_empty() || *class == child.class
        })?;
        Some(namesakes.remove(position))
    }
}

pub(super) fn fill(tree: &mut Tree, mut copied: Copied, event: Event) {
    let (id, node) = (copied.id, tree.node(copied.id));
    for field in node.values.keys() {
        let is_unread = copied.lacks_attributes && matches!(field, Field::Attribute(_));
        if !is_unread
            && !copied.values.contains_key(field)
            && let Some(default) = values::default(&node.class, field)
        {
            copied.values.insert(field.clone(), Held::Plain(default));
        }
    }
    for (field, value) in copied.values {
        match event {
            Event::Removal => tree.observe(id, &field, value),
            Event::Creation => tree.set(id, &field, value),
        }
    }
    tree.node_mut(id).has_all_values = !copied.lacks_attributes;
}
