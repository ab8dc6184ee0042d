//! The text that a bridge's editing tool is about to give a script. Wherever the result is in any
//! doubt there is none, since a wrong preview is worse than no preview.

use serde_json::Value;

use crate::model::Arguments;

pub(super) fn edited(before: &str, tool: &str, arguments: &Arguments) -> Option<String> {
    let text = |name| arguments.get(name).and_then(Value::as_str);
    let flag = |name| arguments.get(name).is_some_and(|flag| flag == true);
    match tool {
        "set_script_source" => text("source").map(str::to_owned),
        "multi_edit" => {
            let mut edits = arguments.get("edits")?.as_array()?.iter();
            edits.try_fold(before.to_owned(), |so_far, edit| {
                replaced(&so_far, edit.as_object()?)
            })
        }
        "edit_script_lines" => match arguments.get("edits").filter(|edits| !edits.is_null()) {
            Some(_) if text("old_string").is_some() => None,
            Some(edits) => {
                let edits = edits.as_array()?.iter().map(Value::as_object);
                all_at_once(before, &edits.collect::<Option<Vec<_>>>()?)
            }
            None => all_at_once(before, &[arguments]),
        },
        "insert_script_lines" => {
            let after = arguments.get("afterLine").map_or(Some(0), Value::as_u64)?;
            let after = usize::try_from(after).ok()?;
            spliced(before, after..after, text("newContent")?)
        }
        "delete_script_lines" => {
            let (first, last) = span(text("line_range")?)?;
            spliced(before, first - 1..last, "")
        }
        // A Lua pattern, or a limit that is shared among scripts, is not followed here.
        "find_and_replace_in_scripts" if !flag("usePattern") => {
            let (pattern, replacement) = (text("pattern")?, text("replacement")?);
            let plain = !pattern.is_empty() && !pattern.contains('\n') && !before.contains('\r');
            (plain && !arguments.contains_key("maxReplacements"))
                .then(|| replace_all(before, pattern, replacement, flag("caseSensitive")))?
        }
        _ => None,
    }
}

/// Edits that are each found in the text as it was, and that may not overlap.
fn all_at_once(before: &str, edits: &[&Arguments]) -> Option<String> {
    let locate = |edit: &'_ Arguments| {
        let text = |name| edit.get(name).and_then(Value::as_str);
        let old = text("old_string")?;
        let start = match text("line_range") {
            Some(range) => {
                let skipped = span(range)?.0 - 1;
                let lines = before.split_inclusive('\n').take(skipped);
                (skipped <= before.matches('\n').count()).then(|| lines.map(str::len).sum())?
            }
            None if old.is_empty() || before.matches(old).count() > 1 => return None,
            None => before.find(old)?,
        };
        let new = text("new_string")?.to_owned();
        (before.get(start..)?.starts_with(old)).then_some((start, start + old.len(), new))
    };
    let mut found = edits
        .iter()
        .map(|edit| locate(edit))
        .collect::<Option<Vec<_>>>()?;
    found.sort();
    let (mut after, mut from, mut last) = (String::new(), 0, None);
    for (start, end, new) in found {
        if last.replace(start) == Some(start) {
            return None;
        }
        after.extend([before.get(from..start)?, &new]);
        from = end;
    }
    Some(after + before.get(from..)?)
}

/// One edit of `old_string`, which must be there just once unless all are to go.
fn replaced(before: &str, edit: &Arguments) -> Option<String> {
    let text = |name| edit.get(name).and_then(Value::as_str);
    let (old, new) = (text("old_string")?, text("new_string")?);
    let all = edit.get("replace_all").is_some_and(|flag| flag == true);
    let found = before.matches(old).count();
    (!old.is_empty() && (found == 1 || (all && found > 1))).then(|| before.replace(old, new))
}

fn replace_all(before: &str, pattern: &str, replacement: &str, exact: bool) -> Option<String> {
    if exact {
        return Some(before.replace(pattern, replacement));
    }
    // Luau's `string.lower` knows only ASCII, and so every byte keeps its position.
    let (lower, pattern) = (before.to_ascii_lowercase(), pattern.to_ascii_lowercase());
    let (mut after, mut from) = (String::new(), 0);
    for (at, _) in lower.match_indices(&pattern) {
        after.extend([before.get(from..at)?, replacement]);
        from = at + pattern.len();
    }
    Some(after + before.get(from..)?)
}

/// `7` or `7-9`, counted from 1.
fn span(range: &str) -> Option<(usize, usize)> {
    let (first, last) = range.split_once('-').unwrap_or((range, range));
    let (first, last) = (first.trim().parse().ok()?, last.trim().parse().ok()?);
    (1 <= first && first <= last).then_some((first, last))
}

/// The tools that work by lines also turn every line ending into LF.
fn spliced(before: &str, gone: std::ops::Range<usize>, new: &str) -> Option<String> {
    let unix = |text: &str| text.replace("\r\n", "\n").replace('\r', "\n");
    let (before, new) = (unix(before), unix(new));
    let body = before.strip_suffix('\n');
    let mut lines: Vec<_> = body.unwrap_or(&before).split('\n').collect();
    lines.get(gone.clone())?;
    lines.splice(gone, new.lines());
    let mut after = lines.join("\n");
    if body.is_some() && !after.ends_with('\n') {
        after.push('\n');
    }
    Some(after)
}
