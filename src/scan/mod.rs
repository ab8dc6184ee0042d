//! Looks for backdoors in a tree of instances, and for what its scripts reach outside the place.
//!
//! It reads text and runs nothing. `policy/scan.toml` has the patterns, and `docs/reference/assets.md` what they miss.

mod analysis;
mod calls;
mod classes;
mod code;
mod expression;
mod file;
mod finding;
mod fold;
mod instances;
mod layout;
mod literal;
mod modules;
mod narrow;
mod patterns;
mod uses;
mod value;
mod walk;

pub use analysis::{Analysis, Destination, DestinationKind, How, Use};
pub use classes::{is_a, is_script};
pub use code::{MAX_SCRIPT, analyse};
pub use file::tree_of;
pub use finding::{Finding, Hit, Node, Severity};
pub use patterns::Patterns;
pub use uses::uses;

use crate::problem::Result;

/// All that is found in a tree, the suspicious first.
pub fn scan(nodes: &[Node]) -> Result<Vec<Finding>> {
    let patterns = Patterns::built_in()?;
    let tree = instances::Tree::new(nodes, patterns);
    let mut findings = Vec::new();
    for (index, hits) in tree.hits() {
        let path = tree.path(index);
        findings.extend(
            hits.iter()
                .filter_map(|hit| judge(patterns, (index, &path), hit, &hits)),
        );
    }
    findings.sort_by_key(|finding| finding.severity);
    Ok(findings)
}

/// `beside` is all that was met in the same instance.
fn judge(
    patterns: &Patterns,
    (node, path): (usize, &str),
    hit: &Hit,
    beside: &[Hit],
) -> Option<Finding> {
    let has = |names: &[String]| {
        let named = |other: &Hit| names.iter().any(|name| name == other.pattern);
        beside.iter().any(named)
    };
    let (severity, reason) = match patterns.get(hit.pattern) {
        Some(pattern) if !pattern.only_with.is_empty() && !has(&pattern.only_with) => return None,
        Some(pattern) if has(&pattern.suspicious_with) => (Severity::Suspicious, &*pattern.reason),
        Some(pattern) => (pattern.severity, &*pattern.reason),
        None => (Severity::Suspicious, "No rule describes it."),
    };
    Some(Finding {
        severity,
        pattern: hit.pattern.to_owned(),
        path: path.to_owned(),
        line: hit.line,
        detail: hit.detail.clone(),
        reason: reason.to_owned(),
        node,
    })
}
