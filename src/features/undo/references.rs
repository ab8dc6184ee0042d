//! The references between what an undo of some instances takes and what it leaves.

use std::collections::{HashMap, HashSet};

use serde_json::{Map, Value, json};

use super::seats::Seats;
use crate::features::recorded::touch::Touch;
use crate::features::recorded::tree::{Held, Id, Instance, Side, Tree};
use crate::model::{Field, Target};

pub(super) struct References<'a> {
    tree: &'a Tree,
    /// How many references of what stays lead to each node. They are no later work.
    pointers: HashMap<Id, u64>,
    /// By either end: the links that an earlier undo could not make, since it brought back only the other.
    unmade: HashMap<Id, Vec<Value>>,
}

impl<'a> References<'a> {
    /// `returned` are those that earlier undos have taken back.
    pub fn of(tree: &'a Tree, seats: &Seats, chosen: &HashSet<Id>, returned: &HashSet<Id>) -> Self {
        let (mut pointers, mut unmade) = (HashMap::new(), HashMap::<_, Vec<_>>::new());
        for holder in tree.ids() {
            for (field, slot) in &tree.node(holder).values {
                if let Held::Pointer(to) = slot.now
                    && seats.has(holder)
                    && !chosen.contains(&holder)
                {
                    *pointers.entry(to.id).or_default() += 1;
                }
                let Held::Pointer(to) = slot.start else {
                    continue;
                };
                for (back, away) in [(holder, to.id), (to.id, holder)] {
                    if returned.contains(&back) && !seats.has(away) {
                        unmade
                            .entry(away)
                            .or_default()
                            .extend(link(tree, holder, field, to));
                    }
                }
            }
        }
        Self {
            tree,
            pointers,
            unmade,
        }
    }

    pub fn count_into(&self, ids: impl Iterator<Item = Id>) -> u64 {
        ids.filter_map(|id| self.pointers.get(&id)).sum()
    }

    /// Gives a subtree that comes back the links whose ends are both in `seats`.
    pub fn link(&self, state: &mut Map<String, Value>, touch: &Touch, seats: &Seats) {
        let is_away = |end: Option<&Value>| {
            let known = self
                .tree
                .known(end.and_then(|it| it.get("handle")?.as_str()));
            known.is_some_and(|it| !seats.has(it.id))
        };
        if let Some(Value::Array(links)) = state.get_mut("links") {
            links.extend(
                touch
                    .ids()
                    .filter_map(|id| self.unmade.get(&id))
                    .flatten()
                    .cloned(),
            );
            links.retain(|link| !is_away(link.get("holder")) && !is_away(link.get("to")));
        }
    }
}

/// As `Pack.Link`. A reference inside one copy has no handles, and needs none.
fn link(tree: &Tree, holder: Id, field: &Field, to: Instance) -> Option<Value> {
    let target = |id: Id| {
        let generation = tree.node(id).start.as_ref()?.generation;
        let handle = Some(tree.handle(Instance { id, generation })?.to_owned());
        Some(Target {
            handle,
            ..tree.path(id, Side::Start)
        })
    };
    let name = match field {
        Field::Property(name) => name.clone(),
        Field::Attribute(name) => format!("@{name}"),
        Field::Tag(_) | Field::Source | Field::Voxels(_) => return None,
    };
    Some(json!({ "holder": target(holder)?, "name": name, "to": target(to.id)? }))
}
