//! The text of requests and replies. `plugin/runtime/wire.luau` is the other end.
//!
//! A request is one string of length-prefixed values, so no text in it is ever read as code, or by
//! Studio's `JSONDecode`. A reply is ASCII JSON behind its length and checksum. In both, targets
//! are numbers into a table of nodes, since thousands of them share most of their path.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt::Write as _;
use std::io::Read as _;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::model::{Segment, SegmentData};

const MOST_UNPACKED: u64 = 1 << 30;

/// Encodes the nodes, then `request`.
pub fn encode(request: &Value) -> String {
    let mut nodes = Nodes::default();
    let mut body = String::new();
    write(request, &mut body, Some(&mut nodes));
    format!("[{}]{body}", nodes.text)
}

/// As [`encode`], for a client's data: nothing in it is taken for a target.
pub fn encode_plain(data: &Value) -> String {
    let mut text = "[]".to_owned();
    write(data, &mut text, None);
    text
}

#[derive(Default)]
struct Nodes {
    numbers: HashMap<(usize, Option<Segment>, Option<String>), usize>,
    text: String,
}

impl Nodes {
    /// The number of `value`, if it is a target.
    fn target(&mut self, value: &Value) -> Option<usize> {
        let path = value.get("path").filter(|path| path.is_array())?;
        let path = Vec::<Segment>::deserialize(path).ok()?;
        let handle = value.get("handle").and_then(Value::as_str);
        let mut node = self.add(0, None, None);
        let last = path.len();
        for (depth, segment) in (1..).zip(path) {
            node = self.add(node, Some(segment), handle.filter(|_| depth == last));
        }
        Some(node)
    }

    fn add(&mut self, parent: usize, segment: Option<Segment>, handle: Option<&str>) -> usize {
        let next = self.numbers.len() + 1;
        let key = (parent, segment, handle.map(str::to_owned));
        *self
            .numbers
            .entry(key)
            .or_insert_with_key(|(_, segment, _)| {
                let row = match segment {
                    None => json!([]),
                    Some(s) => json!([parent, s.name, s.class, s.index, s.count, s.mark, handle]),
                };
                write(&row, &mut self.text, None);
                next
            })
    }
}

fn write(value: &Value, out: &mut String, mut nodes: Option<&mut Nodes>) {
    let text = |text: &str, out: &mut String| {
        let _ = write!(out, "s{};{text}", text.len());
    };
    match value {
        Value::Null => out.push('z'),
        Value::Bool(value) => out.push(if *value { 't' } else { 'f' }),
        Value::Number(number) => {
            let _ = write!(out, "n{number};");
        }
        Value::String(string) => text(string, out),
        Value::Array(items) => {
            out.push('[');
            for item in items {
                write(item, out, nodes.as_deref_mut());
            }
            out.push(']');
        }
        Value::Object(members) => {
            if let Some(number) = nodes.as_deref_mut().and_then(|nodes| nodes.target(value)) {
                let _ = write!(out, "@{number};");
                return;
            }
            out.push('{');
            for (key, member) in members.iter().filter(|(_, member)| !member.is_null()) {
                text(key, out);
                write(member, out, nodes.as_deref_mut());
            }
            out.push('}');
        }
    }
}

/// `text` as a Luau string literal on one line.
pub fn literal(text: &str) -> String {
    let mut out = String::with_capacity(text.len() + 2);
    out.push('"');
    text.chars()
        .for_each(|character| escape(character, &mut out));
    out.push('"');
    out
}

/// `text` as literals of about `size` bytes each.
pub fn literals(text: &str, size: usize) -> Vec<String> {
    let mut pieces = Vec::new();
    let mut characters = text.chars().peekable();
    while characters.peek().is_some() {
        let mut piece = String::from('"');
        while let Some(character) = characters.next_if(|_| piece.len() < size.max(2)) {
            escape(character, &mut piece);
        }
        piece.push('"');
        pieces.push(piece);
    }
    pieces
}

fn escape(character: char, out: &mut String) {
    match character {
        '"' => out.push_str("\\\""),
        '\\' => out.push_str("\\\\"),
        '\n' => out.push_str("\\n"),
        control if control.is_ascii_control() => {
            let _ = write!(out, "\\{:03}", u32::from(control));
        }
        other => out.push(other),
    }
}

/// The same sum as `Text.digest`. It catches accidents, and is no defence against forgery.
pub fn checksum(text: &str) -> String {
    let (mut first, mut second) = (text.len() as u64, 1);
    for word in text.as_bytes().chunks(4) {
        let word = word
            .iter()
            .rfold(0, |sum, &byte| sum << 8 | u64::from(byte));
        first = (first * 1_000_003 + word) % 4_294_967_291;
        second = (second * 999_331 + word) % 4_294_967_279;
    }
    format!("{first:08x}{second:08x}")
}

/// A reply as it arrived: `placeguard LENGTH CHECKSUM HELD BODY`.
#[derive(Debug)]
pub struct Frame<'a> {
    pub length: usize,
    pub checksum: &'a str,
    /// Whether Studio holds the whole body for us to fetch.
    pub held: bool,
    pub body: &'a str,
}

impl<'a> Frame<'a> {
    pub fn parse(reply: &'a str) -> Option<Self> {
        let mut parts = reply.strip_prefix("placeguard ")?.splitn(4, ' ');
        Some(Self {
            length: parts.next()?.parse().ok()?,
            checksum: parts.next()?,
            held: parts.next()? == "held",
            body: parts.next()?,
        })
    }

    /// Whether `body` is all that this frame announced.
    pub fn announces(&self, body: &str) -> bool {
        body.len() == self.length && checksum(body) == self.checksum
    }
}

/// Parent, name, class, index, count, mark, handle. A parent comes before its children; 0 is `game`.
type Row = (
    usize,
    String,
    String,
    u32,
    u32,
    Option<String>,
    Option<String>,
);

/// Decodes a whole body, and spells out its targets.
pub fn decode(body: &str) -> Result<Value, String> {
    let json = match body.strip_prefix('z') {
        Some(packed) => Cow::Owned(unpack(packed).map_err(|error| error.to_string())?),
        None => Cow::Borrowed(body.as_bytes()),
    };
    let (mut value, rows): (Value, Vec<Row>) =
        serde_json::from_slice(&json).map_err(|error| error.to_string())?;
    expand(&mut value, &rows).ok_or("it names a target that it does not list")?;
    Ok(value)
}

/// A body over the carrier's limit comes compressed, if Studio can do that.
fn unpack(packed: &str) -> std::io::Result<Vec<u8>> {
    let bytes = BASE64_STANDARD
        .decode(packed)
        .map_err(std::io::Error::other)?;
    let mut json = Vec::new();
    zstd::Decoder::new(bytes.as_slice())?
        .take(MOST_UNPACKED)
        .read_to_end(&mut json)?;
    Ok(json)
}

fn expand(value: &mut Value, rows: &[Row]) -> Option<()> {
    if let Some(number) = value.get("@").and_then(Value::as_u64) {
        *value = target(usize::try_from(number).ok()?, rows)?;
        return Some(());
    }
    match value {
        Value::Array(items) => items.iter_mut().try_for_each(|item| expand(item, rows)),
        Value::Object(members) => members.values_mut().try_for_each(|item| expand(item, rows)),
        _ => Some(()),
    }
}

fn target(number: usize, rows: &[Row]) -> Option<Value> {
    let mut target = crate::model::Target {
        path: Vec::new(),
        handle: None,
    };
    let mut at = number;
    while at > 0 {
        let (parent, name, class, index, count, mark, handle) = rows.get(at - 1)?.clone();
        if at == number {
            target.handle = handle;
        }
        target.path.push(Segment::from(SegmentData {
            name,
            class,
            index,
            count,
            mark,
        }));
        at = (parent < at).then_some(parent)?;
    }
    target.path.reverse();
    serde_json::to_value(target).ok()
}
