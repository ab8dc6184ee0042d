//! The text of requests and replies. `plugin/runtime/wire.luau` is the other end.
//!
//! A request is one string of length-prefixed values, so no text in it is ever read as code, or by
//! Studio's `JSONDecode`. A reply is ASCII JSON behind its length and checksum. In both, targets
//! are numbers into a table of nodes, since thousands of them share most of their path. So are the
//! fields and values of changes, since a bulk edit has few. In a request, so are the pieces of long
//! texts, since the versions of a script share most of those.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Write as _;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

pub use super::unwire::{Reply, decode};
use crate::model::numbered::{self, Listed};
use crate::model::{Segment, Target};

/// JSON of more bytes than this is not made into one [`Value`], which would take ten times the room.
const PIECE: usize = 16 * 1024;

/// A field or a value of more bytes than this is not looked for among the earlier ones.
const MOST_SHARED: usize = 256;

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
        let (json, Listed { targets, pieces }) =
            numbered::writing(|| serde_json::to_string(request));
        let (mut nodes, mut members) = (Nodes::default(), String::new());
        (nodes.count, nodes.pieces) = (pieces.len(), pieces.len());
        for piece in pieces {
            write_text(&piece, &mut nodes.text);
        }
        nodes.listed = Vec::from_iter(targets.into_iter().map(|target| nodes.number(target)));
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
    count: usize,
    /// How many of the first are pieces of text.
    pieces: usize,
    text: String,
    segments: HashMap<(usize, Option<Segment>, Option<String>), usize>,
    /// The ancestors of the latest target, which are mostly those of the next.
    latest: Vec<(Segment, usize)>,
    /// The node of each target that was serialised as a number.
    listed: Vec<usize>,
    /// Fields and values, by their JSON.
    shared: HashMap<String, usize>,
}

/// A [`Change::Set`](crate::model::Change::Set) whose target is numbered.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Set<'a> {
    #[serde(rename = "kind")]
    _kind: &'a RawValue,
    target: Numbered,
    #[serde(borrow)]
    field: &'a RawValue,
    #[serde(borrow)]
    before: &'a RawValue,
    #[serde(borrow)]
    after: &'a RawValue,
}

#[derive(Deserialize)]
struct Numbered {
    #[serde(rename = "@")]
    number: usize,
}

impl Nodes {
    /// The number of `value`, if it is a target.
    fn target(&mut self, value: &Value) -> Option<usize> {
        if let Some(number) = value.get(numbered::NUMBER) {
            return self.listed.get(usize::deserialize(number).ok()?).copied();
        }
        let path = value.get("path").filter(|path| path.is_array())?;
        let path = Vec::<Segment>::deserialize(path).ok()?;
        let handle = value.get("handle").and_then(Value::as_str);
        let handle = handle.map(str::to_owned);
        Some(self.number(Target { path, handle }))
    }

    fn number(&mut self, Target { mut path, handle }: Target) -> usize {
        let own = path.pop();
        let pairs = self.latest.iter().zip(&path);
        let same = pairs.take_while(|((known, _), it)| known == *it).count();
        self.latest.truncate(same);
        let mut node = match self.latest.last() {
            Some(&(_, node)) => node,
            None => self.add(0, None, None),
        };
        for segment in path.into_iter().skip(same) {
            node = self.add(node, Some(segment.clone()), None);
            self.latest.push((segment, node));
        }
        match own {
            Some(_) => self.add(node, own, handle),
            None => node,
        }
    }

    fn add(&mut self, parent: usize, segment: Option<Segment>, handle: Option<String>) -> usize {
        let Self { count, text, .. } = self;
        let entry = self.segments.entry((parent, segment, handle));
        *entry.or_insert_with_key(|(_, segment, handle)| {
            match segment {
                None => text.push_str("[]"),
                Some(own) => {
                    let _ = write!(text, "r{parent},{},{};", own.index, own.count);
                    write_text(&own.name, text);
                    write_text(&own.class, text);
                    for optional in [&own.mark, handle] {
                        match optional {
                            Some(it) => write_text(it, text),
                            None => text.push('z'),
                        }
                    }
                }
            }
            *count += 1;
            *count
        })
    }

    fn share(&mut self, json: &RawValue) -> Option<usize> {
        if let Some(&known) = self.shared.get(json.get()) {
            return Some(known);
        }
        // The targets in it must come first.
        let mut text = String::new();
        let value = serde_json::from_str(json.get()).ok()?;
        write(&value, &mut text, Some(self));
        self.text += &text;
        self.count += 1;
        if json.get().len() <= MOST_SHARED {
            self.shared.insert(json.get().to_owned(), self.count);
        }
        Some(self.count)
    }

    /// The short form of `json`, if it is a change of a value.
    fn set(&mut self, json: &str) -> Option<String> {
        let json = Some(json).filter(|it| it.starts_with(r#"{"kind":"set","#))?;
        let set: Set = serde_json::from_str(json).ok()?;
        let target = *self.listed.get(set.target.number)?;
        let [field, before, after] = [set.field, set.before, set.after].map(|it| self.share(it));
        Some(format!("={target},{},{},{};", field?, before?, after?))
    }
}

fn write_in_pieces(json: &str, out: &mut String, nodes: &mut Nodes) -> serde_json::Result<()> {
    if let Some(set) = nodes.set(json) {
        out.push_str(&set);
        return Ok(());
    }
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
    let is_plain = |it: &Members| !it.contains_key("path") && !it.contains_key(numbered::PIECES);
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
                && let Some(numbers) = members.get(numbered::PIECES)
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
