//! Undoing an edit to a script that someone has edited since.

use std::ops::Range;

use diffy::{DiffOptions, Line};

use crate::model::{Change, Field, Value};

/// Some lines of the text that both sides started from, and what one side has in their place.
#[derive(PartialEq)]
struct Edit {
    lines: Range<usize>,
    new: String,
}

/// Makes an edit of a script start from another text, and gives the text that it then leaves.
/// `None` if the two edits overlap.
pub fn onto(change: &mut Change, now: &Value) -> Option<Value> {
    rebase(change, now, |base, now, wanted| {
        diffy::merge(base, now, wanted).ok()
    })
}

/// As [`onto`], and where the two overlap, the lines of `change` win.
pub(super) fn over(change: &mut Change, now: &Value) -> Option<Value> {
    rebase(change, now, |base, now, wanted| {
        Some(prefer(base, now, wanted))
    })
}

fn rebase(
    change: &mut Change,
    now: &Value,
    merge: impl Fn(&str, &str, &str) -> Option<String>,
) -> Option<Value> {
    let Change::Set {
        field: Field::Source,
        before,
        after,
        ..
    } = change
    else {
        return None;
    };
    // Not `as_str`, which would keep a whole copy of each version.
    let text = |value: &Value| (value.kind == "string").then(|| value.text.to_string());
    let merged = merge(&text(before)?, &text(now)?, &text(after)?)?;
    *before = now.clone();
    *after = Value::string(merged);
    Some(after.clone())
}

/// `base` with all the edits of `wanted`, and those of `now` that touch none of their lines.
fn prefer(base: &str, now: &str, wanted: &str) -> String {
    // With one more line ending, no last line differs only by its lack of one.
    let [base, now, wanted] = [base, now, wanted].map(|text| format!("{text}\n"));
    let (own, mut all) = (edits(&base, &wanted), edits(&base, &now));
    let overlap = |a: &Range<usize>, b: &Range<usize>| a.start < b.end && b.start < a.end;
    all.retain(|other| {
        !own.iter()
            .any(|it| it == other || overlap(&it.lines, &other.lines))
    });
    all.extend(own);
    all.sort_by_key(|edit| (edit.lines.start, edit.lines.end));

    let lines = Vec::from_iter(base.split_inclusive('\n'));
    let (mut merged, mut next) = (Vec::<&str>::new(), 0);
    for edit in &all {
        merged.extend(lines.get(next..edit.lines.start).unwrap_or_default());
        merged.push(&edit.new);
        next = edit.lines.end;
    }
    merged.extend(lines.get(next..).unwrap_or_default());
    let mut merged = merged.concat();
    merged.pop();
    merged
}

/// Lines that were replaced are paired in order, an edit each, so that one overlap costs one line.
fn edits(base: &str, text: &str) -> Vec<Edit> {
    let patch = DiffOptions::new()
        .set_context_len(0)
        .create_patch(base, text);
    let mut edits = Vec::new();
    for hunk in patch.hunks() {
        let old = hunk.old_range();
        // A range with no lines names the line before it.
        let start = old.start().saturating_sub(usize::from(!old.is_empty()));
        let end = start + old.len();
        let mut added = hunk.lines().iter().filter_map(|line| match line {
            Line::Delete(_) => None,
            Line::Insert(line) | Line::Context(line) => Some(*line),
        });
        edits.extend((start..end).map(|line| Edit {
            lines: line..line + 1,
            new: String::from_iter(added.next()),
        }));
        let new = String::from_iter(added);
        edits.extend((!new.is_empty()).then_some(Edit {
            lines: end..end,
            new,
        }));
    }
    edits
}

#[cfg(test)]
mod tests {
    use super::prefer;

    #[test]
    fn a_forced_merge_costs_only_the_lines_that_overlap() {
        let cases = [
            ("A b c d", "X b c D", "a b c d", "a b c D"),
            ("A b c", "X B c", "a b c", "a B c"),
            ("A b", "X b end", "a b", "a b end"),
            ("a B c", "top a B c", "a c", "top a c"),
            ("a c", "a x c", "a b c", "a x b c"),
            ("a c", "a b c d", "a b c", "a b c d"),
            ("a B c", "a c", "a b c", "a b c"),
            ("A", "A more", "a", "a more"),
        ];
        for (base, now, wanted, merged) in cases {
            let [base, now, wanted] = [base, now, wanted].map(|text| text.replace(' ', "\n"));
            let found = prefer(&base, &now, &wanted).replace('\n', " ");
            assert_eq!(found, merged, "{now}");
        }
    }
}
