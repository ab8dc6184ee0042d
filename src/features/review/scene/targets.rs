//! How the records name what a diff lists.
//!
//! An entry's path may lead to another instance by now: `Part#3` does once `Part#1` has gone. A record's
//! target has a handle and marks, by which the runtime finds the very instance or none.

use std::collections::HashMap;

use super::super::fold::Fold;
use super::super::tree::Side;
use crate::journal::Journal;
use crate::model::{Change, Outcome, Target};
use crate::problem::Result;

/// By the path at the end of those records, each as the last of them named it.
pub(super) fn by_path(journal: &Journal, records: &[i64]) -> Result<HashMap<String, Target>> {
    let (mut fold, mut targets) = (Fold::new(), HashMap::new());
    for &id in records {
        let record = journal.existing(id)?;
        if !matches!(
            record.settlement.outcome,
            Outcome::Applied | Outcome::Partial
        ) {
            continue;
        }
        fold.apply(&record, |_| ());
        let changes = record.settlement.changes.iter();
        for change in changes.filter(|it| !matches!(it, Change::Remove { .. })) {
            let target = change.target();
            let known = fold.tree.known(target.handle.as_deref());
            targets.extend(known.map(|it| (it.id, target.clone())));
        }
    }
    let mut tree = fold.tree;
    tree.renumber();
    targets.retain(|&id, _| tree.exists(id, Side::Now));
    let spelled = |(id, target)| (tree.path(id, Side::Now).to_string(), target);
    Ok(targets.into_iter().map(spelled).collect())
}
