//! What one script's text shows by itself.

use serde::Serialize;

use super::{Hit, Patterns, Use, layout, walk};
use crate::luau;
pub use crate::model::DestinationKind;

/// The longest script that is read, in bytes. Its tree takes some hundred times that in memory.
pub const MAX_SCRIPT: usize = 4 << 20;
/// How often one script is reported for one pattern.
const MOST_HITS: usize = 5;

#[derive(Debug, Clone, Default)]
pub struct Analysis {
    pub hits: Vec<Hit>,
    pub destinations: Vec<Destination>,
    /// The requires that end in a dotted name.
    pub(super) required: Vec<Required>,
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
}

impl Analysis {
    pub(super) fn hit(&mut self, pattern: &'static str, line: u32, detail: &str) {
        let earlier = || self.hits.iter().filter(|hit| hit.pattern == pattern);
        if earlier().count() < MOST_HITS && earlier().all(|hit| hit.line != Some(line)) {
            self.hits.push(Hit::new(pattern, Some(line), detail));
        }
    }

    /// A URL is met again at each step of a concatenation, and only the longest matters.
    fn tidy(&mut self) {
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

/// Source that cannot be read gives the finding `unreadable`.
pub fn analyse(source: &str, patterns: &'static Patterns) -> Analysis {
    let read = match source.len() > MAX_SCRIPT {
        true => Err((1, format!("it is over {} MiB", MAX_SCRIPT >> 20))),
        false => luau::read(source, |tree| {
            let mut analysis = walk::walk(tree, patterns, &Analysis::default());
            layout::check(tree, patterns, &mut analysis);
            analysis
        })
        .map_err(|error| (error.line, error.message)),
    };
    let mut analysis = read.unwrap_or_else(|(line, why)| Analysis {
        hits: vec![Hit::new("unreadable", Some(line), &why)],
        ..Analysis::default()
    });
    analysis.tidy();
    analysis
}

/// The same, for a script that a person may be shown with its keys masked.
pub(super) fn analyse_to_show(source: &str, patterns: &'static Patterns) -> Analysis {
    let mut analysis = analyse(source, patterns);
    if source.len() <= MAX_SCRIPT
        && let Some(line) = luau::masked_line(source)
    {
        analysis.hit("masked-code", u32::try_from(line).unwrap_or(u32::MAX), "");
        analysis.tidy();
    }
    analysis
}
