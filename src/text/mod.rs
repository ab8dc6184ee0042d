//! Turns records into text that is safe to show: escaped, masked and of bounded size.

mod changes;
mod counts;
mod escape;
mod mask;
mod names;
mod preview;
mod saved;
mod size;
mod summary;
mod table;
mod time;

pub use changes::{ADDED, REMOVED, changes, diff, line_counts, paint, value};
pub use escape::{escape, escape_lines, json, shorten};
pub use mask::{mask, mask_json, mask_named, secrets};
pub use names::{place, quoted_name};
pub use saved::{BOM, plain, read_plain, read_within};
pub use size::{count, parse_size, size};
pub use summary::{and, forecast, headline, summary, undo, undo_label};
pub use table::table;
pub use time::{parse_duration, parse_since, when};

/// One line for a person: masked, and with no character that hides text or reorders it.
pub fn shown(line: &str) -> String {
    escape(&mask(line)).into_owned()
}

/// Enough of a hash to bind an approval to a text, or to name a file after one.
pub fn digest(text: &str) -> String {
    let hash = blake3::hash(text.as_bytes()).to_hex();
    hash.chars().take(16).collect()
}
