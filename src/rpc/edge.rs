//! Finding the id of a line that cannot be parsed.

use std::sync::LazyLock;

use regex_lite::Regex;
use serde_json::Value;

/// How much of each end of an over-long line is kept, to find its id.
pub(super) const EDGE: usize = 256;

/// SDKs write the id either first or last.
static EDGE_ID: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let id = r#""id"\s*:\s*(\d+|"[^"\\]*")"#;
    let version = r#""jsonrpc"\s*:\s*"2\.0""#;
    let method = r#""method"\s*:\s*"[^"\\]*""#;
    let first = format!(r"^\{{(?:\s*(?:{version}|{method})\s*,)*\s*{id}");
    let last = format!(r"{id}\s*(?:,\s*{version}\s*)?\}}\s*$");
    Regex::new(&format!("{first}|{last}")).ok()
});

/// The id of a message that cannot be parsed, without which its sender would wait in vain.
pub(super) fn edge_id(line: &[u8]) -> Option<Value> {
    let (head, rest) = line.split_at(line.len().min(EDGE));
    let (_, tail) = rest.split_at(rest.len().saturating_sub(EDGE));
    let edges = [head, tail].concat();
    let edges = String::from_utf8_lossy(&edges);
    let found = EDGE_ID.as_ref()?.captures(&edges)?;
    serde_json::from_str(found.get(1).or(found.get(2))?.as_str()).ok()
}
