//! Cuts records down to the changes of some instances.
//!
//! An instance that is chosen has all of its changes taken back, in every record, and any other has none.
//! Two things widen or narrow the choice: what comes back needs its parent, and so does what stays.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::choice::Marks;
use super::dangling;
use super::earlier::EarlierParts;
use super::pieces::Pieces;
use super::references::References;
use super::report::Conflict;
use super::request::Request;
use super::seats::Seats;
use super::select::Selection;
use super::step::{Source, Step};
use crate::features::recorded::fold::Fold;
use crate::features::recorded::touch::Touch;
use crate::features::recorded::tree::{Id, Side, Tree};
use crate::journal::{Journal, order};
use crate::model::{Change, Portion, Record, Target, Units};
use crate::problem::{Problem, Result};

/// What an undo is to do.
pub(super) struct Cut {
    /// The last record first. Of those that it leaves whole, there is none.
    pub steps: Vec<Step>,
    pub warnings: Vec<String>,
    pub earlier: EarlierParts,
    /// Whether it leaves anything of its records out.
    pub is_part: bool,
}

/// A record, with what its changes concern.
struct Folded<'a> {
    record: &'a Record,
    touches: Vec<Touch>,
    /// What an undo that is not among the records has taken back.
    undone: Units,
    is_selected: bool,
}

/// One change of such a record.
struct Own<'a> {
    at: usize,
    change: &'a Change,
    touch: &'a Touch,
    units: Range<u64>,
}

impl Cut {
    pub fn of(journal: &Journal, request: &Request, selection: &Selection) -> Result<Self> {
        let earlier = EarlierParts::of(journal, &selection.records)?;
        let selected = HashSet::<i64>::from_iter(selection.records.iter().map(|it| it.id));
        let undone = |record: &Record| earlier.units(record.id, |undo| !selected.contains(&undo));
        if !request.has_paths()
            && selection
                .records
                .iter()
                .all(|it| undone(it) == Units::default())
        {
            let steps = selection.records.iter().map(Step::whole).collect();
            return Ok(Self {
                steps,
                warnings: Vec::new(),
                earlier,
                is_part: false,
            });
        }

        let beside = selection.beside.iter().map(|&id| journal.existing(id));
        let beside = beside.collect::<Result<Vec<_>>>()?;
        let placed = selection
            .records
            .iter()
            .chain(&beside)
            .map(|it| Ok((order::position(journal, it.id)?, it)));
        let mut placed = placed.collect::<Result<Vec<_>>>()?;
        placed.sort_by_key(|(position, _)| *position);
        // The paths are those of a diff of the records that were asked for.
        let last_named = placed
            .iter()
            .rposition(|(_, it)| !request.also.contains(&it.id));

        let (mut fold, mut marks, mut records) = (Fold::new(), None, Vec::new());
        for (at, (_, record)) in placed.into_iter().enumerate() {
            let is_selected = selected.contains(&record.id);
            let is_gone = |undo| {
                !is_selected && !selection.beside.contains(&undo) && !selected.contains(&undo)
            };
            records.push(Folded {
                record,
                touches: fold.apply(record, |_| ()),
                undone: match record.undone_by.is_some_and(is_gone) {
                    true => Units::from_iter(Units::of_each(&record.settlement.changes)),
                    false => undone(record),
                },
                is_selected,
            });
            if Some(at) == last_named {
                fold.tree.renumber();
                marks = Some(Marks::of(&fold.tree, &request.only, &request.except)?);
            }
        }
        fold.tree.renumber();
        records.reverse();
        let tree = &fold.tree;
        let chosen = marks.map_or_else(|| tree.ids().collect(), |marks| marks.chosen(tree));
        let mut cutter = Cutter::new(tree, &records, chosen);
        let found = cutter.seats.clone();
        let steps = records
            .iter()
            .filter(|it| it.is_selected)
            .map(|it| cutter.step(it));
        let mut steps = steps.collect::<Result<Vec<_>>>()?;
        steps.retain(|step| !step.changes.is_empty() || !request.has_paths());
        let mut warnings = dangling::warnings(tree, &cutter.chosen, &found, &cutter.seats);
        warnings.splice(0..0, dangling::held(tree, &cutter.held));
        Ok(Self {
            steps,
            warnings,
            earlier,
            is_part: true,
        })
    }

    /// What the undo's record is to say that it takes of `records`, if it leaves those conflicts.
    pub fn portions(&self, records: &[Record], conflicts: &[Conflict]) -> Vec<Portion> {
        let left = conflicts.iter().filter(|it| !it.overwritten);
        let key = |record, source: &Source| {
            (
                record,
                source.change,
                source.members.as_ref().and_then(|it| it.first().copied()),
            )
        };
        let left = HashSet::<_>::from_iter(left.map(|it| key(it.record, &it.source)));
        let undone = HashSet::<i64>::from_iter(records.iter().map(|it| it.id));
        let portion = |(record, step): (&Record, &Step)| {
            let all = Units::of_each(&record.settlement.changes);
            let taken = step
                .sources
                .iter()
                .filter(|it| !left.contains(&key(record.id, it)));
            let taken = Vec::from_iter(taken.filter_map(|it| Some(it.units(all.get(it.change)?))));
            let units = Units::from_iter(taken.iter().flat_map(Units::ranges));
            let earlier = self
                .earlier
                .units(record.id, |undo| !undone.contains(&undo));
            let both = Units::from_iter(units.ranges().chain(earlier.ranges()));
            let is_last = all.iter().all(|own| both.covers(own));
            let is_whole = all.iter().all(|own| units.covers(own));
            (!is_whole).then_some(Portion {
                record: record.id,
                units,
                is_last,
            })
        };
        records
            .iter()
            .zip(&self.steps)
            .filter_map(portion)
            .collect()
    }
}

impl Folded<'_> {
    /// In the order in which to take them back.
    fn changes(&self) -> impl Iterator<Item = Own<'_>> {
        let changes = &self.record.settlement.changes;
        let each = changes
            .iter()
            .zip(&self.touches)
            .zip(Units::of_each(changes))
            .enumerate();
        each.rev().map(|(at, ((change, touch), units))| Own {
            at,
            change,
            touch,
            units,
        })
    }

    /// Whether that member's part in the change has been taken back before.
    fn is_undone(&self, own: &Own, member: usize) -> bool {
        let unit = own.units.start + member as u64;
        self.undone.covers(&if own.touch.is_copied {
            unit..unit + 1
        } else {
            own.units.clone()
        })
    }

    /// Takes back, on the seats, each member's part that `wanted` says. Gives those, by the position of the change.
    fn reverse(
        &self,
        seats: &mut Seats,
        wanted: impl Fn(&Own, usize, Id) -> bool,
    ) -> HashMap<usize, Vec<usize>> {
        let mut changes = Vec::from_iter(self.changes());
        // What was moved into a new instance leaves it first. What has replaced another makes room for it.
        changes.sort_by_key(|own| match own.change {
            Change::Set { .. } | Change::Move { .. } => 0,
            Change::Create { .. } => 1,
            Change::Remove { .. } => 2,
        });
        let mut taken = HashMap::<_, Vec<_>>::new();
        for own in &changes {
            let mut members = Vec::from_iter(own.touch.members.iter().enumerate());
            members.retain(|(at, member)| wanted(own, *at, member.instance.id));
            if matches!(own.change, Change::Create { .. }) {
                members.reverse();
            }
            for (at, member) in members {
                let id = member.instance.id;
                match own.change {
                    Change::Set { .. } => {}
                    Change::Move { .. } => {
                        seats.shift(id, own.touch.other.unwrap_or(member.parent))
                    }
                    Change::Create { .. } if seats.is_empty(id) => seats.remove(id),
                    Change::Remove { .. } if !seats.has(id) => seats.restore(member),
                    Change::Create { .. } | Change::Remove { .. } => continue,
                }
                taken.entry(own.at).or_default().push(at);
            }
        }
        taken
            .values_mut()
            .for_each(|members| members.sort_unstable());
        taken
    }
}

struct Cutter<'a> {
    tree: &'a Tree,
    seats: Seats,
    chosen: HashSet<Id>,
    /// Those that were chosen, and stay as they are for the sake of what they hold.
    held: Vec<Id>,
    references: References<'a>,
    /// Those that cannot move back, since an earlier undo has removed the parent that they passed through.
    /// Each with the parent that it has instead.
    astray: HashMap<Id, Target>,
}

impl<'a> Cutter<'a> {
    fn new(tree: &'a Tree, records: &[Folded], mut chosen: HashSet<Id>) -> Self {
        let (mut seats, mut parents) = (Seats::at_end(tree), HashMap::<_, Vec<_>>::new());
        let mut returned = HashSet::new();
        for record in records {
            record.reverse(&mut seats, |own, at, _| record.is_undone(own, at));
            for own in record.changes() {
                for (at, member) in own.touch.members.iter().enumerate() {
                    returned.extend(record.is_undone(&own, at).then_some(member.instance.id));
                    let former = own
                        .touch
                        .other
                        .filter(|_| matches!(own.change, Change::Move { .. }));
                    let all = parents.entry(member.instance.id).or_default();
                    all.extend([member.parent].into_iter().chain(former));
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
        let mut held = Vec::from_iter(
            holders
                .into_iter()
                .filter(|&id| is_new(id) && chosen.remove(&id)),
        );
        held.sort_unstable();

        let mut open = Vec::from_iter(chosen.iter().copied());
        while let Some(id) = open.pop() {
            let needed = parents.remove(&id).into_iter().flatten();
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

    fn step(&mut self, record: &Folded) -> Result<Step> {
        let (before, chosen) = (&mut HashMap::new(), &self.chosen);
        for own in record.changes() {
            let seated = own.touch.ids().map(|id| self.seats.instance(id));
            before.insert(own.at, Vec::from_iter(seated));
        }
        let wanted = |own: &Own, at, id| chosen.contains(&id) && !record.is_undone(own, at);
        let mut taken = record.reverse(&mut self.seats, wanted);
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
        for (change, source) in &mut changes {
            let root = source.members.as_ref().and_then(|it| it.first()).copied();
            if let Some(touch) = record.touches.get(source.change)
                && let Some(member) = touch.members.get(root.unwrap_or(0))
            {
                self.reroute(change, member.instance.id, touch.other);
            }
        }
        Ok(Step::of(record.record, changes))
    }

    /// `home` is the parent that a move goes back to.
    fn reroute(&mut self, change: &mut Change, id: Id, home: Option<Id>) {
        match change {
            Change::Move {
                from, to, order, ..
            } => {
                if let Some(actual) = self.astray.remove(&id) {
                    *from = actual;
                }
                if home.is_some_and(|it| !self.seats.has(it)) {
                    (*to, *order) = (from.clone(), None);
                    self.astray.insert(id, from.clone());
                }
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
            "Record {} has no whole copy of {path}, so a part of it cannot be taken back alone.",
            record.id
        );
        Problem::new(cause).hint(format!("Choose all of {path}, or none of it."))
    }
}
