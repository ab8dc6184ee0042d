//! The text of requests and replies. `plugin/runtime/wire.luau` is the other end.
//!
//! A request is one string of length-prefixed values, so no text in it is ever read as code, or by
//! Studio's `JSONDecode`. A reply is ASCII JSON behind its length and checksum. In both, targets
//! are numbers into a table of nodes, since thousands of them share most of their path. In a request,
//! so are the pieces of long texts, since the versions of a script share most of those.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::fmt::Write as _;
use std::io::Read as _;
use std::ops::Range;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use crate::model::{Segment, SegmentData, SharedText};

const MOST_UNPACKED: u64 = 1 << 30;

/// JSON of more bytes than this is not made into one [`Value`], which would take ten times the room.
const PIECE: usize = 16 * 1024;

/// How a reply's reference to a target begins. Within a string, its quotes would be escaped.
const REFERENCE: &str = r#"{"@":"#;

/// A request, encoded once. What is said of its delivery can still change.
pub struct Message {
    nodes: String,
    /// Without the brace that ends them.
    members: String,
    envelope: Map<String, Value>,
}

impl Message {
    /// `request` is an object.
    pub fn of(request: &impl Serialize) -> serde_json::Result<Self> {
        let (mut nodes, mut members) = (Nodes::default(), String::new());
        let (json, pieces) = SharedText::numbering(|| serde_json::to_string(request));
        nodes.pieces = pieces.len();
        for piece in pieces {
            write_text(&piece, &mut nodes.text);
        }
        write_in_pieces(&json?, &mut members, &mut nodes)?;
        members.pop();
        Ok(Self {
            nodes: nodes.text,
            members,
            envelope: Map::new(),
        })
    }

    pub fn set(&mut self, key: &str, value: Value) {
        self.envelope.insert(key.to_owned(), value);
    }

    /// As [`encode`].
    pub fn encode(&self) -> String {
        let mut text = ["[", &self.nodes, "]", &self.members].concat();
        write_members(&self.envelope, &mut text, None);
        text + "}"
    }
}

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
    /// How many pieces of text come before the targets.
    pieces: usize,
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
        let next = self.pieces + self.numbers.len() + 1;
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

fn write_in_pieces(json: &str, out: &mut String, nodes: &mut Nodes) -> serde_json::Result<()> {
    let is_large = |start| json.len() > PIECE && json.starts_with(start);
    if is_large('[') {
        out.push('[');
        for item in serde_json::from_str::<Vec<&RawValue>>(json)? {
            write_in_pieces(item.get(), out, nodes)?;
        }
        out.push(']');
        return Ok(());
    }
    let members = is_large('{').then(|| serde_json::from_str::<Members>(json));
    // What may be a target or a text is written whole.
    let is_plain =
        |it: &Members| !it.contains_key("path") && !it.contains_key(SharedText::NUMBERED);
    let Some(members) = members.transpose()?.filter(is_plain) else {
        write(&serde_json::from_str(json)?, out, Some(nodes));
        return Ok(());
    };
    out.push('{');
    for (key, member) in members.iter().filter(|(_, it)| it.get() != "null") {
        write_text(key, out);
        write_in_pieces(member.get(), out, nodes)?;
    }
    out.push('}');
    Ok(())
}

type Members<'a> = BTreeMap<String, &'a RawValue>;

fn write_text(text: &str, out: &mut String) {
    let _ = write!(out, "s{};{text}", text.len());
}

fn write_members(members: &Map<String, Value>, out: &mut String, mut nodes: Option<&mut Nodes>) {
    for (key, member) in members.iter().filter(|(_, member)| !member.is_null()) {
        write_text(key, out);
        write(member, out, nodes.as_deref_mut());
    }
}

fn write(value: &Value, out: &mut String, mut nodes: Option<&mut Nodes>) {
    match value {
        Value::Null => out.push('z'),
        Value::Bool(value) => out.push(if *value { 't' } else { 'f' }),
        Value::Number(number) => {
            let _ = write!(out, "n{number};");
        }
        Value::String(string) => write_text(string, out),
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
            if nodes.as_ref().is_some_and(|nodes| nodes.pieces > 0)
                && let Some(numbers) = members.get(SharedText::NUMBERED)
            {
                out.push('+');
                return write(numbers, out, None);
            }
            out.push('{');
            write_members(members, out, nodes);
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

/// A whole body, of which no [`Value`] is made.
pub struct Reply {
    /// With its targets spelled out.
    json: Vec<u8>,
    /// The members that name no target.
    head: Map<String, Value>,
}

impl Reply {
    pub fn parse(body: &str) -> Result<Self, String> {
        let json = match body.strip_prefix('z') {
            Some(packed) => Cow::Owned(unpack(packed).map_err(|error| error.to_string())?),
            None => Cow::Borrowed(body.as_bytes()),
        };
        let (reply, rows): (&RawValue, Vec<Row>) =
            serde_json::from_slice(&json).map_err(|error| error.to_string())?;
        let members: Members = serde_json::from_str(reply.get()).unwrap_or_default();
        let plain = (members.into_iter()).filter(|(_, it)| references(it.get()).next().is_none());
        let head = plain.filter_map(|(key, it)| Some((key, serde_json::from_str(it.get()).ok()?)));
        Ok(Self {
            head: head.collect(),
            json: expand(reply.get(), rows)?,
        })
    }

    /// A member that names no target.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.head.get(key)
    }

    pub fn read<T: DeserializeOwned>(self) -> serde_json::Result<T> {
        drop(self.head);
        serde_json::from_slice(&self.json)
    }
}

/// Decodes a whole body, and spells out its targets.
pub fn decode(body: &str) -> Result<Value, String> {
    Reply::parse(body)?
        .read()
        .map_err(|error| error.to_string())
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

/// Where each reference to a target is, with the number of its row.
fn references(json: &str) -> impl Iterator<Item = (Range<usize>, usize)> {
    memchr::memmem::find_iter(json.as_bytes(), REFERENCE).filter_map(|start| {
        let rest = json.get(start + REFERENCE.len()..)?;
        let (digits, after) = rest.split_at(rest.find(|it: char| !it.is_ascii_digit())?);
        let end = json.len() - after.strip_prefix('}')?.len();
        Some((start..end, digits.parse().ok()?))
    })
}

/// A row, with its parts as JSON.
struct Node {
    parent: usize,
    segment: String,
    handle: Option<String>,
}

fn expand(json: &str, rows: Vec<Row>) -> Result<Vec<u8>, &'static str> {
    let node = |(parent, name, class, index, count, mark, handle): Row| {
        let segment = SegmentData {
            name,
            class,
            index,
            count,
            mark,
        };
        Node {
            parent,
            segment: serde_json::to_string(&segment).unwrap_or_default(),
            handle: handle.map(|handle| Value::from(handle).to_string()),
        }
    };
    let nodes = Vec::from_iter(rows.into_iter().map(node));
    let (mut out, mut done) = (String::new(), 0);
    for (place, number) in references(json) {
        out.extend(json.get(done..place.start));
        spell(number, &nodes, &mut out).ok_or("it names a target that it does not list")?;
        if out.len() as u64 > MOST_UNPACKED {
            return Err("its paths are too long");
        }
        done = place.end;
    }
    out.extend(json.get(done..));
    Ok(out.into_bytes())
}

/// Writes a row as a [`Target`](crate::model::Target).
fn spell(number: usize, nodes: &[Node], out: &mut String) -> Option<()> {
    let (mut at, mut path) = (number, Vec::new());
    while at > 0 {
        let node = nodes.get(at - 1)?;
        path.push(node.segment.as_str());
        at = (node.parent < at).then_some(node.parent)?;
    }
    path.reverse();
    out.extend([r#"{"path":["#, &path.join(","), "]"]);
    let own = number.checked_sub(1).and_then(|at| nodes.get(at));
    if let Some(handle) = own.and_then(|own| own.handle.as_deref()) {
        out.extend([r#","handle":"#, handle]);
    }
    out.push('}');
    Some(())
}
