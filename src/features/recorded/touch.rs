//! Which nodes of a [`Tree`] one change concerns.

use super::tree::{GAME, Id, Instance, Tree};

/// An instance, as a change left it. What was removed is as the change found it.
#[derive(Clone)]
pub(crate) struct Member {
    pub instance: Instance,
    pub parent: Id,
    pub name: String,
}

#[derive(Clone, Default)]
pub(crate) struct Touch {
    /// The change's target, and then all that came or went with it. A parent comes before its children.
    pub members: Vec<Member>,
    /// Whether the record has a copy of just these, in this order.
    pub is_copied: bool,
    /// For a move, the parent that it left. For a reference, what it was pointed at.
    pub other: Option<Id>,
}

impl Member {
    fn of(tree: &Tree, id: Id) -> Self {
        let now = &tree.node(id).now;
        Self {
            instance: tree.instance(id),
            parent: now.parent,
            name: now.name.clone(),
        }
    }
}

impl Touch {
    pub(super) fn of_one(tree: &Tree, id: Id, other: Option<Id>) -> Self {
        Self {
            members: Vec::from_iter((id != GAME).then(|| Member::of(tree, id))),
            is_copied: false,
            other,
        }
    }

    /// `root` holds `count` instances, of which a copy has `copied`.
    pub(super) fn of_subtree(tree: &Tree, root: Id, count: u64, mut copied: Vec<Id>) -> Self {
        let is_copied = copied.len() as u64 == count;
        if !is_copied {
            copied.clear();
            let mut open = vec![root];
            while let Some(id) = open.pop() {
                copied.push(id);
                open.extend(tree.node(id).children.values().flatten());
            }
        }
        Self {
            members: Vec::from_iter(copied.into_iter().map(|id| Member::of(tree, id))),
            is_copied,
            other: None,
        }
    }

    pub fn ids(&self) -> impl Iterator<Item = Id> {
        self.members.iter().map(|member| member.instance.id)
    }
}
