//! What a walk through one script gathers.

use std::collections::BTreeSet;

use serde::Serialize;

use super::Hit;
pub use crate::model::DestinationKind;

/// How often one script is reported for one pattern.
const MOST_HITS: usize = 5;

#[derive(Debug, Clone, Default)]
pub struct Analysis {
    pub hits: Vec<Hit>,
    pub destinations: Vec<Destination>,
    /// The requires that end in a dotted name.
    pub(super) required: Vec<Required>,
    /// What it sets `Name` to, on anything that may hold an asset id.
    pub(super) names_given: BTreeSet<String>,
    /// Whether it sets `Enabled` or `Disabled` on anything.
    pub(super) enables: bool,
    /// Gathered only if the walk starts with a list.
    pub(super) uses: Option<Vec<Use>>,
}

/// Something outside the place that a script names.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Destination {
    pub line: u32,
    pub kind: DestinationKind,
    /// With `…` for what is only known at run time.
    pub name: String,
    /// Whether part of the name is unknown. For a service, whether it is anything but plain text.
    pub computed: bool,
}

#[derive(Debug, Clone)]
pub(super) struct Required {
    pub line: u32,
    pub shown: String,
    pub steps: Vec<String>,
    /// Whether the steps start at an instance, and whether that is the script itself.
    pub from_instance: bool,
    pub from_script: bool,
    /// Whether the first step is a class, and not a name.
    pub from_class: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum How {
    Global,
    /// It is read or called.
    Member,
    /// It is assigned, or is a key in a table, which may be one of properties.
    Set,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Use {
    pub line: u32,
    pub how: How,
    pub name: String,
    /// The last name of what it is a member of, such as `HttpService` or `task`.
    pub holder: Option<String>,
    /// Inside a `while` or a `repeat`.
    pub in_loop: bool,
}

impl Analysis {
    pub(super) fn hit(&mut self, pattern: &'static str, line: u32, detail: &str) {
        let earlier = || self.hits.iter().filter(|hit| hit.pattern == pattern);
        if earlier().count() < MOST_HITS && earlier().all(|hit| hit.line != Some(line)) {
            self.hits.push(Hit::new(pattern, Some(line), detail));
        }
    }

    /// A URL is met again at each step of a concatenation, and only the longest matters.
    pub(super) fn tidy(&mut self) {
        self.hits.sort_by_key(|hit| hit.line);
        self.destinations.sort();
        self.destinations.dedup_by(|later, earlier| {
            let extends =
                earlier.kind == DestinationKind::Url && later.name.starts_with(&earlier.name);
            let same = (later.line, later.kind) == (earlier.line, earlier.kind)
                && (extends || later.name == earlier.name);
            if same {
                std::mem::swap(later, earlier);
            }
            same
        });
    }
}
