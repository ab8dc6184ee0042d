//! Where each instance of a [`Tree`] is, while an undo of some of them goes back through the records.

use std::collections::{HashMap, HashSet};

use crate::features::recorded::touch::Member;
use crate::features::recorded::tree::{GAME, Id, Instance, Side, Tree};

#[derive(Clone)]
pub(super) struct Seats {
    /// The parent and the generation of each that is in the place.
    seats: HashMap<Id, (Id, usize)>,
    children: HashMap<Id, HashSet<Id>>,
}

impl Seats {
    /// As the records leave the place.
    pub fn at_end(tree: &Tree) -> Self {
        let mut seats = Self {
            seats: HashMap::new(),
            children: HashMap::new(),
        };
        for id in tree
            .ids()
            .filter(|&id| id != GAME && tree.exists(id, Side::Now))
        {
            seats.put(tree.instance(id), tree.node(id).now.parent);
        }
        seats
    }

    pub fn ids(&self) -> impl Iterator<Item = Id> {
        self.seats.keys().copied()
    }

    pub fn has(&self, id: Id) -> bool {
        id == GAME || self.seats.contains_key(&id)
    }

    pub fn instance(&self, id: Id) -> Option<Instance> {
        let &(_, generation) = self.seats.get(&id)?;
        Some(Instance { id, generation })
    }

    /// Whether that very instance is there, and not one that has replaced it.
    pub fn holds(&self, instance: Instance) -> bool {
        self.instance(instance.id) == Some(instance)
    }

    pub fn parent(&self, id: Id) -> Option<Id> {
        Some(self.seats.get(&id)?.0)
    }

    pub fn is_empty(&self, id: Id) -> bool {
        self.children.get(&id).is_none_or(HashSet::is_empty)
    }

    /// How many children of each name it has. One that has been renamed counts under its first name and its last.
    pub fn namesakes<'a>(&self, tree: &'a Tree, parent: Id) -> HashMap<&'a str, u64> {
        let mut counts = HashMap::new();
        for node in self
            .children
            .get(&parent)
            .into_iter()
            .flatten()
            .map(|&id| tree.node(id))
        {
            let first = node.start.as_ref().filter(|it| it.name != node.now.name);
            for own in first.into_iter().chain([&node.now]) {
                *counts.entry(own.name.as_str()).or_default() += 1;
            }
        }
        counts
    }

    pub fn remove(&mut self, id: Id) {
        if let Some((parent, _)) = self.seats.remove(&id) {
            self.children.entry(parent).or_default().remove(&id);
        }
    }

    pub fn restore(&mut self, member: &Member) {
        self.put(member.instance, member.parent);
    }

    pub fn shift(&mut self, id: Id, parent: Id) {
        if let Some(instance) = self.instance(id) {
            self.put(instance, parent);
        }
    }

    fn put(&mut self, Instance { id, generation }: Instance, parent: Id) {
        self.remove(id);
        self.seats.insert(id, (parent, generation));
        self.children.entry(parent).or_default().insert(id);
    }
}
