//! A diff as a page of text: its heading, its entries, and what must be said beside them.

use serde::Serialize;

use super::diff::Diff;
use super::render::{Detail, Look, render};
use super::writes::Gap;
use crate::features::undo::records;
use crate::model::PathPattern;
use crate::text::{count, shown};

/// Why the entries are not the whole story of those records.
#[derive(Debug, Serialize)]
pub struct Remark {
    pub words: &'static str,
    pub records: Vec<i64>,
}

impl Diff {
    /// Like "3 tasks, 11 writes".
    pub fn extent(&self) -> String {
        let writes = count(self.records.len() as u64, "write");
        match self.tasks.len() {
            ..2 => writes,
            several => format!("{several} tasks, {writes}"),
        }
    }

    /// What its records are, for a change that is in none of them.
    pub(super) fn outside_of(&self) -> &'static str {
        match (self.left_out.is_empty(), self.tasks.len()) {
            (true, _) => "placeguard",
            (false, ..2) => "this task",
            (false, _) => "these tasks",
        }
    }

    pub fn remarks(&self) -> Vec<Remark> {
        let gaps = self.gaps.iter().map(|(gap, ids)| match gap {
            Gap::Unrecorded => ("Ran with no record of the changes", ids),
            Gap::Unfinished => ("Not finished, so any changes are not shown yet", ids),
            Gap::Unknown => ("Sent, and the outcome is not known", ids),
            Gap::Partial => ("Recorded in part, or cannot be undone exactly", ids),
            Gap::External => ("Reached something outside the place", ids),
        });
        let all = gaps.chain([
            ("Shown here, and undone since", &self.undone),
            ("Shown here, and partly undone since", &self.partly_undone),
            ("Left out, because others made them", &self.left_out),
        ]);
        let remark = |(words, ids): (_, &Vec<_>)| Remark {
            words,
            records: ids.clone(),
        };
        all.filter(|(_, ids)| !ids.is_empty()).map(remark).collect()
    }

    /// `what` reads like `since "before-shop"`, and `only` is the path that the diff was made for.
    pub fn page(
        &self,
        what: &str,
        detail: Detail,
        colour: bool,
        only: Option<&PathPattern>,
    ) -> String {
        let look = Look {
            detail,
            colour,
            outside_of: self.outside_of(),
        };
        let body = match (self.entries.is_empty(), only) {
            (false, _) => render(&self.entries, look),
            (true, None) => "The records add up to no change.\n".to_owned(),
            (true, Some(path)) if self.similar.is_empty() => {
                format!("No change to {}.\n", shown(&path.to_string()))
            }
            (true, Some(path)) => {
                let (path, similar) = (shown(&path.to_string()), shown(&self.similar.join(", ")));
                format!("These records do not mention {path}. Did you mean {similar}?\n")
            }
        };
        let line = |it: Remark| format!("! {}: {}.\n", it.words, records(&it.records));
        let remarks = String::from_iter(self.remarks().into_iter().map(line));
        let gap = if remarks.is_empty() { "" } else { "\n" };
        let place = shown(self.place.as_ref().map_or("No place", |it| &it.name));
        format!("{place}, {what}: {}\n\n{body}{gap}{remarks}", self.extent())
    }
}
