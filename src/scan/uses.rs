//! Every global and member that a script names, for a caller with a list of its own.

use super::value::Value;
use super::walk::{self, Walk};
use super::{Analysis, How, Patterns, Use};
use crate::luau;
use crate::problem::{Context, Result};

/// Names that constants spell out count too.
pub fn uses(source: &str) -> Result<Vec<Use>> {
    let patterns = Patterns::built_in()?;
    let read = luau::read(source, |tree| {
        let start = Analysis {
            uses: Some(Vec::new()),
            ..Analysis::default()
        };
        walk::walk(tree, patterns, &start).uses.unwrap_or_default()
    });
    read.context("the source cannot be read")
}

impl Walk<'_> {
    pub fn note(&mut self, how: How, holder: &Value, name: Option<&str>) {
        if let (Some(uses), Some(name)) = (&mut self.found.uses, name) {
            uses.push(Use {
                line: self.line,
                how,
                name: name.to_owned(),
                holder: (holder.last().map(str::to_owned)).or_else(|| holder.library_name()),
                in_loop: self.loops > 0,
            });
        }
    }
}
