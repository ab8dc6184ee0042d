//! The changes that take back some of a created or removed subtree. `plugin/runtime/restore/pieces.luau`
//! fills them in from the record's copy.

use std::collections::HashMap;

use serde_json::{Map, Value, json};

use super::references::References;
use super::seats::Seats;
use super::step::CREATED;
use crate::features::recorded::touch::Touch;
use crate::features::recorded::tree::{Id, Instance, Side, Tree};
use crate::model::{Change, Record, Subtree, Target};

pub(super) struct Pieces<'a> {
    pub tree: &'a Tree,
    pub record: &'a Record,
    pub change: &'a Change,
    pub touch: &'a Touch,
    /// For each member, what is in the place for it as this record's step begins.
    pub seated: &'a [Option<Instance>],
    /// The place as that step ends.
    pub seats: &'a Seats,
    pub references: &'a References<'a>,
}

impl Pieces<'_> {
    pub fn whole(&self) -> Change {
        let mut change = self.change.reversed();
        if let Change::Create { subtree, .. } = &mut change {
            self.references
                .link(&mut subtree.state, self.touch, self.seats);
        }
        if let Change::Remove { subtree, .. } = &mut change {
            self.references.excuse(&mut subtree.state, self.touch.ids());
        }
        change
    }

    /// A change for each connected group of those members, with the group.
    pub fn of(&self, taken: &[usize]) -> Vec<(Change, Vec<usize>)> {
        let (Change::Create { subtree, .. } | Change::Remove { subtree, .. }) = self.change else {
            return Vec::new();
        };
        let (mut groups, mut group_of) = (Vec::<Vec<usize>>::new(), HashMap::<Id, usize>::new());
        for (&at, member) in taken
            .iter()
            .filter_map(|at| Some((at, self.touch.members.get(*at)?)))
        {
            let number = group_of
                .get(&member.parent)
                .copied()
                .unwrap_or(groups.len());
            group_of.insert(member.instance.id, number);
            match groups.get_mut(number) {
                Some(group) => group.push(at),
                None => groups.push(vec![at]),
            }
        }
        let mut whole = Some(self.describe(subtree, taken));
        let piece = |group: Vec<usize>| Some((self.piece(&group, whole.take())?, group));
        groups.into_iter().filter_map(piece).collect()
    }

    /// The first of a subtree's pieces holds what they share.
    fn piece(&self, group: &[usize], whole: Option<Value>) -> Option<Change> {
        let members = &self.touch.members;
        let (&at, ids) = (
            group.first()?,
            group.iter().filter_map(|&at| members.get(at)),
        );
        let root = members.get(at)?;
        let target = Target {
            handle: self.tree.handle(root.instance).map(str::to_owned),
            ..self.tree.path(root.instance.id, Side::Now)
        };
        let mut state = Map::from_iter(whole.map(|whole| ("whole".to_owned(), whole)));
        state.insert(
            "piece".to_owned(),
            json!({ "position": at + 1, "name": root.name }),
        );
        state.insert("pointers".to_owned(), 0.into());
        self.references
            .excuse(&mut state, ids.map(|it| it.instance.id));
        let subtree = Subtree {
            count: group.len() as u64,
            state,
        };
        Some(match self.change {
            Change::Create { .. } => Change::Remove { target, subtree },
            _ => Change::Create { target, subtree },
        })
    }

    fn describe(&self, subtree: &Subtree, taken: &[usize]) -> Value {
        let mut whole = subtree.state.clone();
        self.references.link(&mut whole, self.touch, self.seats);
        let mut root = self.change.target().clone();
        let is_creation = matches!(self.change, Change::Create { .. });
        let mut roles = Vec::from_iter(
            self.seated
                .iter()
                .map(|it| if it.is_some() { STAYS } else { ABSENT }),
        );
        for &at in taken {
            // What is not there cannot go.
            if let Some(role) = roles
                .get_mut(at)
                .filter(|role| !is_creation || **role == STAYS)
            {
                *role = TAKEN;
            }
        }
        let handles = self.seated.iter().map(|it| self.tree.handle((*it)?));
        let known = handles.zip(1..).filter_map(|(handle, position)| {
            Some(json!({ "position": position, "handle": handle? }))
        });
        if is_creation {
            let copies = self
                .record
                .settlement
                .forward
                .as_deref()
                .and_then(|it| it.rest.get("copies")?.as_array());
            let is_own = |copy: &&Value| {
                copy.get("handle").and_then(Value::as_str) == root.handle.as_deref()
            };
            let slot = copies
                .into_iter()
                .flatten()
                .find(is_own)
                .and_then(|it| it.get("slot"));
            whole.extend([
                ("file".to_owned(), json!(CREATED)),
                ("slot".to_owned(), json!(slot)),
            ]);
        } else if let Some(own) = root.path.last_mut() {
            // If it is back and its handle is dead, only a name of its own shows which it is.
            (own.index, own.count, own.mark) = (1, 1, None);
        }
        whole.extend([
            ("count".to_owned(), json!(subtree.count)),
            ("root".to_owned(), json!(root)),
            ("known".to_owned(), known.collect()),
            ("roles".to_owned(), json!(String::from_iter(roles))),
        ]);
        Value::Object(whole)
    }
}

// What becomes of a member, as `pieces.luau` reads it.
const TAKEN: char = 't';
const STAYS: char = 's';
const ABSENT: char = 'a';
