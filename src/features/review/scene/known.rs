//! What a diff's records know of an instance, and its entry does not say.

use std::collections::HashMap;

use super::super::writes;
use super::told::{Told, is_part};
use crate::features::recorded::fold::Fold;
use crate::features::recorded::tree::{Held, Node, Side};
use crate::features::recorded::values;
use crate::journal::{Filter, Journal};
use crate::model::{Change, Target};
use crate::problem::Result;

#[derive(Default)]
pub(super) struct Known {
    /// As the last record named it. An entry's path may lead to another instance by now, as `Part#3`
    /// does once `Part#1` has gone. By a target the runtime finds the very instance, or none.
    pub target: Option<Target>,
    /// At the end. A part that was made anew has a whole copy, and its entry only what differs.
    pub told: Told,
}

/// By the path at the end of those records.
pub(super) fn by_path(journal: &Journal, records: &[i64]) -> Result<HashMap<String, Known>> {
    let rows = journal.list(&Filter {
        after_id: records.iter().min().map(|id| id.saturating_sub(1)),
        before_id: records.iter().max().map(|id| id.saturating_add(1)),
        hide_reads: true,
        ..Filter::default()
    })?;
    let mut rows = HashMap::<_, _>::from_iter(rows.into_iter().map(|row| (row.id, row)));
    let rows = Vec::from_iter(records.iter().filter_map(|id| rows.remove(id)));
    let (mut fold, mut targets) = (Fold::new(), HashMap::new());
    writes::apply(&mut fold, journal, &rows)?;
    let tree = fold.tree;
    for &id in records {
        for change in journal.existing(id)?.settlement.changes {
            let known = tree.known(change.target().handle.as_deref());
            let known = known.filter(|_| !matches!(change, Change::Remove { .. }));
            targets.extend(known.map(|it| (it.id, change.target().clone())));
        }
    }
    let present = tree.ids().filter(|&id| tree.exists(id, Side::Now));
    let each = present.filter_map(|id| {
        let (node, target) = (tree.node(id), targets.remove(&id));
        let told = (node.start.is_some() && is_part(&node.class)).then(|| told(node));
        (target.is_some() || told.is_some()).then(|| {
            let told = told.unwrap_or_default();
            (tree.path(id, Side::Now).to_string(), Known { target, told })
        })
    });
    Ok(each.collect())
}

fn told(node: &Node) -> Told {
    Told::of(&node.class, |field| {
        match node.values.get(field).map(|slot| &slot.now) {
            Some(Held::Plain(value)) => Some(value.clone()),
            _ => values::default(&node.class, field).filter(|_| node.has_all_values),
        }
    })
}
