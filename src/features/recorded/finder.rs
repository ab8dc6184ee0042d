//! Finds the nodes of a [`Tree`] by their paths, in a time that does not grow with the tree.

use std::collections::{BTreeSet, HashMap};

use super::tree::{GAME, Id, Side, Tree};
use crate::model::PathPattern;

/// A parent on one side, a name, and perhaps a position among the children of that name.
type Step<'a> = (Side, Id, &'a str, Option<u32>);

pub(crate) struct Finder<'a> {
    tree: &'a Tree,
    children: HashMap<Step<'a>, Vec<Id>>,
}

impl<'a> Finder<'a> {
    pub fn of(tree: &'a Tree) -> Self {
        let mut children = HashMap::<_, Vec<_>>::new();
        for id in tree.ids().filter(|&id| id != GAME) {
            for side in [Side::Start, Side::Now] {
                let Some(own) = tree.location(id, side) else {
                    continue;
                };
                for index in [None, Some(own.index)] {
                    let step = (side, own.parent, own.name.as_str(), index);
                    children.entry(step).or_default().push(id);
                }
            }
        }
        Self { tree, children }
    }

    fn at(&self, path: &PathPattern, side: Side) -> BTreeSet<Id> {
        path.steps().fold([GAME].into(), |parents, (name, index)| {
            let steps = parents.into_iter().map(|it| (side, it, name, index));
            let found = steps.filter_map(|step| self.children.get(&step));
            found.flatten().copied().collect()
        })
    }

    /// What a diff lists under that path, or else what once had it.
    pub fn matching(&self, path: &PathPattern) -> Vec<Id> {
        let tree = self.tree;
        let [start, now] = [Side::Start, Side::Now].map(|side| self.at(path, side));
        let ever = start
            .union(&now)
            .filter(|&&id| !tree.node(id).class.is_empty());
        let is_listed = |&id: &Id| match tree.listed(id) {
            Side::Start => start.contains(&id),
            Side::Now => now.contains(&id) && tree.exists(id, Side::Now),
        };
        let (listed, former): (Vec<_>, _) = ever.copied().partition(is_listed);
        if listed.is_empty() { former } else { listed }
    }
}
