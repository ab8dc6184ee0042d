//! What one script's text shows by itself.

use super::{Analysis, Hit, Patterns, layout, walk};
use crate::luau;

/// The longest script that is read, in bytes. Its tree takes some hundred times that in memory.
pub const MAX_SCRIPT: usize = 4 << 20;

/// Source that cannot be read gives the finding `unreadable`.
pub fn analyse(source: &str, patterns: &'static Patterns) -> Analysis {
    let read = match source.len() > MAX_SCRIPT {
        true => Err((1, format!("it is over {} MiB", MAX_SCRIPT >> 20))),
        false => luau::read(source, |tree| {
            let mut analysis = walk::walk(tree, patterns, &Analysis::default());
            layout::check(source, patterns, &mut analysis);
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
