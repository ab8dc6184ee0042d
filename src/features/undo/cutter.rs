//! Cuts records down to the changes of some instances.
//!
//! An instance that is chosen has all of its changes taken back, in every record, and any other has none.
//! Two things widen or narrow the choice: what comes back needs its parent, and so does what stays.

use std::collections::{BTreeSet, HashMap, HashSet};

use serde_json::json;

use super::folded::{Folded, Own};
use super::pieces::Pieces;
use super::references::References;
use super::seats::Seats;
use super::step::{Source, Step};
use crate::features::recorded::tree::{Id, Side, Tree};
use crate::model::{Change, Record, Target};
use crate::problem::{Problem, Result};

pub(super) struct Cutter<'a> {
    tree: &'a Tree,
    pub seats: Seats,
    pub chosen: HashSet<Id>,
    /// Those that were chosen, and stay as they are for the sake of what they hold.
    pub held: BTreeSet<Id>,
    references: References<'a>,
    /// Those whose way back leads through a parent that stays away, each with the parent that it has meanwhile.
    astray: HashMap<Id, Target>,
}

impl<'a> Cutter<'a> {
    pub fn new(tree: &'a Tree, records: &[Folded], mut chosen: HashSet<Id>) -> Self {
        let mut seats = Seats::at_end(tree);
        let mut returned = HashSet::new();
        for record in records {
            record.reverse(&mut seats, |own, at, _| record.is_undone(own, at));
            for own in record.changes() {
                for (at, member) in own.touch.members.iter().enumerate() {
                    returned.extend(record.is_undone(&own, at).then_some(member.instance.id));
                }
            }
        }

        let mut holders = HashSet::new();
        for id in seats.ids().filter(|id| !chosen.contains(id)) {
            let mut above = seats.parent(id);
            while let Some(parent) = above.filter(|&parent| holders.insert(parent)) {
                above = seats.parent(parent);
            }
        }
        let is_new = |id: Id| {
            let start = tree.node(id).start.as_ref().map(|it| it.generation);
            seats
                .instance(id)
                .is_some_and(|it| Some(it.generation) != start)
        };
        let held = BTreeSet::from_iter(
            holders
                .into_iter()
                .filter(|&id| is_new(id) && chosen.remove(&id)),
        );

        let mut open = Vec::from_iter(chosen.iter().copied());
        while let Some(id) = open.pop() {
            let needed = tree.node(id).start.as_ref().map(|it| it.parent);
            open.extend(needed.filter(|&parent| !seats.has(parent) && chosen.insert(parent)));
        }
        let references = References::of(tree, &seats, &chosen, &returned);
        Self {
            tree,
            seats,
            chosen,
            held,
            references,
            astray: HashMap::new(),
        }
    }

    /// The records come the last first.
    pub fn step(&mut self, record: &Folded) -> Result<Step> {
        let (mut before, mut namesakes, chosen) = (HashMap::new(), HashMap::new(), &self.chosen);
        for own in record.changes() {
            let seated = own.touch.ids().map(|id| self.seats.instance(id));
            before.insert(own.at, Vec::from_iter(seated));
            let removed = own
                .touch
                .members
                .iter()
                .filter(|_| matches!(own.change, Change::Remove { .. }));
            for parent in removed.map(|member| member.parent) {
                namesakes
                    .entry(parent)
                    .or_insert_with(|| self.seats.namesakes(self.tree, parent));
            }
        }
        let wanted = |own: &Own, at, id| chosen.contains(&id) && !record.is_undone(own, at);
        let (mut taken, blocked) = record.reverse(&mut self.seats, wanted);
        self.held.extend(blocked);
        let mut changes = Vec::new();
        for own in record.changes() {
            let (Some(members), Some(seated)) = (taken.remove(&own.at), before.remove(&own.at))
            else {
                continue;
            };
            let pieces = Pieces {
                tree: self.tree,
                record: record.record,
                change: own.change,
                touch: own.touch,
                seated: &seated,
                seats: &self.seats,
                references: &self.references,
            };
            let source = |members| Source {
                change: own.at,
                members,
            };
            if members.len() == own.touch.members.len() {
                changes.push((pieces.whole(), source(None)));
            } else if own.touch.is_copied {
                let each = pieces.of(&members).into_iter();
                changes.extend(each.map(|(change, members)| (change, source(Some(members)))));
            } else {
                return Err(self.uncut(record.record, &own));
            }
        }
        let mut sets = Vec::new();
        for (change, source) in &mut changes {
            let root = source.members.as_ref().and_then(|it| it.first()).copied();
            let Some(touch) = record.touches.get(source.change) else {
                continue;
            };
            let Some(member) = touch.members.get(root.unwrap_or(0)) else {
                continue;
            };
            self.reroute(
                change,
                member.instance.id,
                touch.other.unwrap_or(member.parent),
            );
            match change {
                // The runtime takes any more of that name for this one, come back by other means.
                Change::Create { subtree, .. } => {
                    let now = namesakes
                        .get(&member.parent)
                        .and_then(|it| it.get(member.name.as_str()));
                    let left = subtree.state.get("namesakes").and_then(|it| it.as_u64());
                    subtree.state.insert(
                        "namesakes".to_owned(),
                        left.max(now.copied()).unwrap_or(0).into(),
                    );
                }
                Change::Move { .. } if self.is_at_start(member.instance.id) => {
                    let each = self.references.after_move(member.instance.id).into_iter();
                    sets.extend(each.map(|set| (set, source.clone())));
                }
                _ => {}
            }
        }
        changes.append(&mut sets);
        Ok(Step::of(record.record, changes))
    }

    fn is_at_start(&self, id: Id) -> bool {
        self.seats.parent(id) == self.tree.node(id).start.as_ref().map(|it| it.parent)
    }

    /// `home` is the parent that it goes back to.
    fn reroute(&mut self, change: &mut Change, id: Id, home: Id) {
        match change {
            Change::Move {
                from, to, order, ..
            } => {
                if let Some(actual) = self.astray.remove(&id) {
                    *from = actual;
                }
                // A parent that was made anew, and is held, stands for the one that it replaced.
                let is_replaced = self
                    .tree
                    .known(to.handle.as_deref())
                    .is_some_and(|it| !self.seats.holds(it));
                if self.held.contains(&home)
                    && is_replaced
                    && self
                        .tree
                        .known(from.handle.as_deref())
                        .is_some_and(|it| it.id == home)
                {
                    (*to, *order) = (from.clone(), None);
                } else if !self.seats.has(home) {
                    (*to, *order) = (from.clone(), None);
                    self.astray.insert(id, from.clone());
                }
            }
            Change::Create { target, subtree } if !self.seats.has(home) => {
                let service = Target {
                    path: target.path.iter().take(1).cloned().collect(),
                    handle: None,
                };
                subtree.state.remove("order");
                subtree.state.insert("parent".to_owned(), json!(service));
                subtree.state.insert("astray".to_owned(), true.into());
                self.astray.insert(id, service);
            }
            Change::Remove { subtree, .. } if self.astray.remove(&id).is_some() => {
                subtree.state.remove("parent");
                subtree.state.insert("astray".to_owned(), true.into());
            }
            _ => {}
        }
    }

    fn uncut(&self, record: &Record, own: &Own) -> Problem {
        let root = own.touch.ids().next();
        let path = root
            .map(|id| self.tree.path(id, Side::Now).to_string())
            .unwrap_or_default();
        let cause = format!(
            "Record {} has no complete copy of {path}, so part of it cannot be undone separately.",
            record.id
        );
        Problem::new(cause).hint(format!("Choose all of {path}, or none of it."))
    }
}
