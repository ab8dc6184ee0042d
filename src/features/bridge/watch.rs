//! What to read of the place around a bridge's tool.

use crate::policy::Recording;
use crate::studio::runtime::{Matching, Watch};

pub(super) fn watch(recording: &Recording) -> Option<Watch> {
    Some(match recording.clone() {
        Recording::Itself => return None,
        Recording::Source { path, may_create } => Watch::Source { path, may_create },
        Recording::Sources { under, matching } => Watch::Sources {
            under,
            matching: matching.map(|search| Matching {
                text: search.text,
                pattern: search.pattern,
                case_sensitive: search.case_sensitive,
            }),
        },
        Recording::Properties { path, values } => Watch::Properties {
            path,
            names: values.keys().cloned().collect(),
            values,
        },
        Recording::Subtree { path } => Watch::Subtree { path },
        Recording::Insertion { parent, model, .. } => Watch::Insertion { parent, model },
    })
}
