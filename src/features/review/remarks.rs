//! What a reader of a diff must know about its records.

use serde::Serialize;

use super::diff::Diff;
use super::writes::Gap;

#[derive(Debug, Serialize)]
pub struct Remark<'a> {
    pub words: &'static str,
    /// Never empty.
    pub records: &'a [i64],
}

pub fn remarks(diff: &Diff) -> Vec<Remark<'_>> {
    let gaps = diff.gaps.iter().map(|(gap, ids)| {
        let words = match gap {
            Gap::Unrecorded => "Ran with no record of the changes",
            Gap::Unknown => "Sent, and the outcome is not known",
            Gap::Partial => "May have changed more than was recorded",
            Gap::External => "Reached something outside the place",
        };
        (words, ids)
    });
    let all = gaps.chain([
        ("Shown here, and undone since", &diff.undone),
        ("Left out, as the work of others", &diff.left_out),
    ]);
    all.filter(|(_, records)| !records.is_empty())
        .map(|(words, records)| Remark { words, records })
        .collect()
}
