//! Which entries of a diff have been taken back by undos that came after it.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::net::{self, Entry, Status};
use crate::features::recorded::fold::Fold;
use crate::features::recorded::tree::Id;
use crate::journal::{Journal, Summary};
use crate::model::Field;
use crate::problem::Result;

/// `fold` has applied `rows`, and gave `entries`. If all of the rows are undone, a remark says so
/// once, and nothing is marked.
pub(super) fn mark(
    entries: &mut [Entry],
    mut fold: Fold,
    foreign: &HashSet<Id>,
    journal: &Journal,
    rows: &[Summary],
) -> Result<()> {
    let undos = (rows.iter()).flat_map(|row| row.undone_by.iter().chain(&row.partly_undone_by));
    let mut undos = BTreeSet::from_iter(undos.copied());
    for row in rows {
        undos.remove(&row.id);
    }
    if undos.is_empty() || rows.iter().all(|row| row.undone_by.is_some()) {
        return Ok(());
    }
    for id in undos {
        let undo = journal.existing(id)?;
        // Some of what it took back is in the place again.
        if undo.undone_by.is_some() || !undo.partly_undone_by.is_empty() {
            return Ok(());
        }
        fold.apply(&undo, |_| ());
    }
    fold.tree.renumber();
    let left = net::difference(&fold.tree, None, foreign);
    let left = HashMap::<_, _>::from_iter(left.iter().map(|it| (it.id, it)));
    for entry in entries {
        entry.undone = verdict(entry, left.get(&entry.id).copied());
    }
    Ok(())
}

/// `left` is the same instance in the diff that has the undos too.
fn verdict(entry: &Entry, left: Option<&Entry>) -> Option<&'static str> {
    let left = left.filter(|it| it.status == entry.status);
    if entry.status != Status::Changed {
        return left.is_none().then_some("undone");
    }
    let (all, left) = (aspects(entry), left.map(aspects).unwrap_or_default());
    match all.iter().filter(|it| !left.contains(it)).count() {
        0 => None,
        gone if gone == all.len() => Some("undone"),
        _ => Some("partly undone"),
    }
}

/// One way in which an instance can have changed.
#[derive(PartialEq)]
enum Aspect<'a> {
    Parent,
    Name,
    Order,
    Identity,
    Value(&'a Field),
}

fn aspects(entry: &Entry) -> Vec<Aspect<'_>> {
    let own = [
        entry.former_parent.as_ref().map(|_| Aspect::Parent),
        entry.former_name.as_ref().map(|_| Aspect::Name),
        entry.reordered.then_some(Aspect::Order),
        entry.replaced.then_some(Aspect::Identity),
    ];
    let values = entry.values.iter().filter(|it| it.before != it.after);
    let values = values.map(|it| Aspect::Value(&it.field));
    own.into_iter().flatten().chain(values).collect()
}
