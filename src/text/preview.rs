//! Cuts a preview down to what is worth storing and showing.

use super::counts::counts;
use super::summary::forecast;
use crate::model::{Change, Field, Preview};

/// A preview is stored with its request and drawn often, so it lists no more changes than this.
const MOST_CHANGES: usize = 200;

/// No surface cuts a list that is this short.
const MOST_UNCOUNTED: usize = 8;

impl Preview {
    pub(crate) fn new(note: impl Into<String>, mut changes: Vec<Change>) -> Self {
        let summary = match changes.is_empty() {
            true => String::new(),
            false => format!("It would {}", forecast(&changes)),
        };
        let counts = match changes.len() > MOST_UNCOUNTED {
            true => counts(&changes),
            false => Vec::new(),
        };
        let omitted = changes.len().saturating_sub(MOST_CHANGES);
        // A long list must not push a script or a removal out of sight.
        if omitted > 0 {
            changes.sort_by_key(|change| match change {
                Change::Set { field, .. } if *field == Field::Source => 0,
                Change::Remove { .. } => 1,
                _ => 2,
            });
            changes.truncate(MOST_CHANGES);
        }
        for change in &mut changes {
            if let Change::Create { subtree, .. } | Change::Remove { subtree, .. } = change {
                subtree.state.clear();
            }
        }
        Self {
            note: note.into(),
            changes,
            omitted,
            summary,
            counts,
        }
    }
}
