//! The references between what an undo of some instances takes and what it leaves.

use std::collections::{HashMap, HashSet};

use serde_json::{Map, Value, json};

use super::seats::Seats;
use crate::features::recorded::touch::Touch;
use crate::features::recorded::tree::{Held, Id, Instance, Side, Tree};
use crate::features::recorded::values;
use crate::model::{self, Change, Field, Target};

pub(super) struct References<'a> {
    tree: &'a Tree,
    /// The references of what stays that lead to each node, as `later.luau` spells them. They are no later work.
    pointers: HashMap<Id, Vec<String>>,
    /// By either end: the links that an earlier undo could not make, since it brought back only the other.
    unmade: HashMap<Id, Vec<Value>>,
    /// By a child that has been moved out: the references to it of the parent that has come back without it.
    inward: HashMap<Id, Vec<Change>>,
}

impl<'a> References<'a> {
    /// `returned` are those that earlier undos have taken back.
    pub fn of(tree: &'a Tree, seats: &Seats, chosen: &HashSet<Id>, returned: &HashSet<Id>) -> Self {
        let (mut pointers, mut unmade) = (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
        let mut inward = HashMap::<_, Vec<_>>::new();
        for holder in tree.ids() {
            for (field, slot) in &tree.node(holder).values {
                if let Held::Pointer(to) = slot.now
                    && seats.has(holder)
                    && !chosen.contains(&holder)
                {
                    let spelled =
                        key(field).map(|key| format!("{key} {}", tree.node(holder).now.name));
                    pointers.entry(to.id).or_default().extend(spelled);
                }
                let Held::Pointer(to) = slot.start else {
                    continue;
                };
                let is_child = tree
                    .node(to.id)
                    .start
                    .as_ref()
                    .is_some_and(|it| it.parent == holder);
                let is_out = seats.parent(to.id).is_some_and(|parent| parent != holder);
                if is_child
                    && is_out
                    && returned.contains(&holder)
                    && !tree.exists(holder, Side::Now)
                {
                    inward
                        .entry(to.id)
                        .or_default()
                        .extend(pointing(tree, holder, field, to.id));
                }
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
            inward,
        }
    }

    /// Tells the runtime which references into a subtree that goes are no reason to keep it.
    pub fn excuse(&self, state: &mut Map<String, Value>, members: impl Iterator<Item = Id>) {
        let all = members.filter_map(|id| self.pointers.get(&id)).flatten();
        state.insert("excused".to_owned(), all.cloned().collect());
    }

    /// What to set once that instance has moved back. The engine drops a primary part that is outside its model.
    pub fn after_move(&mut self, id: Id) -> Vec<Change> {
        self.inward.remove(&id).unwrap_or_default()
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
            let unmade =
                Vec::from_iter(touch.ids().filter_map(|id| self.unmade.get(&id)).flatten());
            // An earlier undo may have renamed or moved an end, so that the record's own path for it is stale.
            let ends = |link: &Value| {
                ["/holder/handle", "/name", "/to/handle"].map(|it| link.pointer(it).cloned())
            };
            let renewed = HashSet::<_>::from_iter(unmade.iter().map(|link| ends(link)));
            links.retain(|link| !renewed.contains(&ends(link)));
            links.extend(unmade.into_iter().cloned());
            links.retain(|link| !is_away(link.get("holder")) && !is_away(link.get("to")));
        }
    }
}

fn at_start(tree: &Tree, id: Id) -> Option<Target> {
    let generation = tree.node(id).start.as_ref()?.generation;
    let handle = Some(tree.handle(Instance { id, generation })?.to_owned());
    Some(Target {
        handle,
        ..tree.path(id, Side::Start)
    })
}

/// As the runtime names a reference.
fn key(field: &Field) -> Option<String> {
    match field {
        Field::Property(name) => Some(name.clone()),
        Field::Attribute(name) => Some(format!("@{name}")),
        Field::Tag(_) | Field::Source | Field::Voxels(_) => None,
    }
}

/// As `Pack.Link`. A reference inside one copy has no handles, and needs none.
fn link(tree: &Tree, holder: Id, field: &Field, to: Instance) -> Option<Value> {
    Some(
        json!({ "holder": at_start(tree, holder)?, "name": key(field)?, "to": at_start(tree, to.id)? }),
    )
}

fn pointing(tree: &Tree, holder: Id, field: &Field, to: Id) -> Option<Change> {
    Some(Change::Set {
        target: at_start(tree, holder)?,
        field: field.clone(),
        before: values::nil(),
        after: model::Value {
            to: Some(Box::new(at_start(tree, to)?)),
            ..values::plain("Instance", "")
        },
    })
}
