//! Reads the body of a reply, in which targets, fields and values are numbers. See [`wire`](super::wire).

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::{Read as _, Write as _};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde::de::{DeserializeOwned, Error as _};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::model::{Segment, SegmentData, Target, numbered};

const MOST_UNPACKED: usize = 1 << 30;
/// Of all the paths of one reply.
const MOST_SEGMENTS: usize = 32_000_000;

/// How a target begins, and a change of a value. Within a string, their quotes would be escaped.
const TARGET: &str = r#"{"@":"#;
const SET: &str = r#"{"@=":"#;
const EITHER: &str = r#"{"@"#;

/// How `Forward::earlier` begins.
const EARLIER: &str = r#""earlier":["#;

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

struct Node {
    parent: usize,
    segment: Segment,
    handle: Option<String>,
}

struct Targets {
    nodes: Vec<Node>,
    /// How many segments have been given out.
    given: usize,
}

impl Targets {
    fn new(rows: Vec<Row>) -> Self {
        let node = |(parent, name, class, index, count, mark, handle): Row| Node {
            parent,
            segment: Segment::unshared(SegmentData {
                name,
                class,
                index,
                count,
                mark,
            }),
            handle,
        };
        let nodes = rows.into_iter().map(node).collect();
        Self { nodes, given: 0 }
    }

    fn get(&mut self, number: usize) -> Option<Target> {
        let (mut at, mut path) = (number, Vec::new());
        while at > 0 {
            let node = self.nodes.get(at - 1)?;
            path.push(node.segment.clone());
            at = (node.parent < at).then_some(node.parent)?;
        }
        path.reverse();
        path.shrink_to_fit();
        self.given += path.len();
        let own = number.checked_sub(1).and_then(|at| self.nodes.get(at));
        let handle = own.and_then(|own| own.handle.clone());
        (self.given <= MOST_SEGMENTS).then_some(Target { path, handle })
    }
}

/// A whole body, of which no [`Value`] is made.
pub struct Reply {
    /// Its targets are spelled out, but for the many that are sure to be read as a [`Target`].
    json: Vec<u8>,
    targets: Targets,
    /// The members that name no target.
    head: Map<String, Value>,
}

impl Reply {
    pub fn parse(body: &str) -> Result<Self, String> {
        Self::expanded(body, true).map_err(|error| error.to_string())
    }

    fn expanded(body: &str, is_typed: bool) -> serde_json::Result<Self> {
        let json = match body.strip_prefix('z') {
            Some(packed) => Cow::Owned(unpack(packed).map_err(serde_json::Error::io)?),
            None => Cow::Borrowed(body.as_bytes()),
        };
        let (reply, rows, shared): (&RawValue, Vec<Row>, Vec<&RawValue>) =
            serde_json::from_slice(&json)?;
        let members: BTreeMap<String, &RawValue> =
            serde_json::from_str(reply.get()).unwrap_or_default();
        let plain = (members.into_iter()).filter(|(_, it)| find(it.get(), EITHER).is_none());
        let head = plain.filter_map(|(key, it)| Some((key, serde_json::from_str(it.get()).ok()?)));
        let mut expansion = Expansion {
            out: Vec::new(),
            targets: Targets::new(rows),
            shared,
            is_typed,
        };
        expansion.all(reply.get())?;
        Ok(Self {
            head: head.collect(),
            json: expansion.out,
            targets: expansion.targets,
        })
    }

    /// A member that names no target.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.head.get(key)
    }

    pub fn read<T: DeserializeOwned>(self) -> serde_json::Result<T> {
        drop(self.head);
        let mut targets = self.targets;
        let lookup = move |number| targets.get(number);
        numbered::reading(lookup, || serde_json::from_slice(&self.json))
    }
}

/// Decodes a whole body, and spells out all its targets.
pub fn decode(body: &str) -> Result<Value, String> {
    let value = Reply::expanded(body, false).and_then(Reply::read);
    value.map_err(|error| error.to_string())
}

/// A body over the carrier's limit comes compressed, if Studio can do that.
fn unpack(packed: &str) -> std::io::Result<Vec<u8>> {
    let bytes = BASE64_STANDARD
        .decode(packed)
        .map_err(std::io::Error::other)?;
    let mut json = Vec::new();
    zstd::Decoder::new(bytes.as_slice())?
        .take(MOST_UNPACKED as u64)
        .read_to_end(&mut json)?;
    Ok(json)
}

fn find(json: &str, start: &str) -> Option<usize> {
    memchr::memmem::find(json.as_bytes(), start.as_bytes())
}

/// What `json` holds between `start` and the next closing brace, and what follows that.
fn enclosed<'a, T: DeserializeOwned>(json: &'a str, start: &str) -> Option<(T, &'a str)> {
    let (inside, after) = json.strip_prefix(start)?.split_once('}')?;
    Some((serde_json::from_str(inside).ok()?, after))
}

struct Expansion<'a> {
    out: Vec<u8>,
    targets: Targets,
    shared: Vec<&'a RawValue>,
    /// Whether changes will be read as such.
    is_typed: bool,
}

impl Expansion<'_> {
    fn all(&mut self, json: &str) -> serde_json::Result<()> {
        let (mut done, mut is_earlier) = (0, false);
        for at in memchr::memmem::find_iter(json.as_bytes(), EITHER) {
            let (Some(before), Some(rest)) = (json.get(done..at), json.get(at..)) else {
                continue;
            };
            self.out.extend_from_slice(before.as_bytes());
            let after = if let Some((number, after)) = enclosed(rest, TARGET) {
                is_earlier = before.ends_with(EARLIER) || (is_earlier && before == ",");
                self.target(number, is_earlier)?;
                after
            } else if let Some((numbers, after)) = enclosed(rest, SET) {
                self.set(numbers)?;
                after
            } else {
                rest
            };
            done = json.len() - after.len();
            if self.out.len() > MOST_UNPACKED {
                return Err(serde_json::Error::custom("its paths are too long"));
            }
        }
        let rest = json.get(done..).unwrap_or_default();
        self.out.extend_from_slice(rest.as_bytes());
        Ok(())
    }

    fn target(&mut self, number: usize, may_be_numbered: bool) -> serde_json::Result<()> {
        if may_be_numbered && self.is_typed {
            return write!(self.out, "{TARGET}{number}}}").map_err(serde_json::Error::io);
        }
        let target = self.targets.get(number).ok_or_else(unlisted)?;
        serde_json::to_writer(&mut self.out, &target)
    }

    fn set(&mut self, [target, field, before, after]: [usize; 4]) -> serde_json::Result<()> {
        self.out.extend_from_slice(br#"{"kind":"set","target":"#);
        self.target(target, true)?;
        let keys = [r#","field":"#, r#","before":"#, r#","after":"#];
        for (key, number) in keys.into_iter().zip([field, before, after]) {
            let piece = number.checked_sub(1).and_then(|at| self.shared.get(at));
            let piece = piece.ok_or_else(unlisted)?.get();
            self.out.extend_from_slice(key.as_bytes());
            self.out.extend_from_slice(piece.as_bytes());
        }
        self.out.push(b'}');
        Ok(())
    }
}

fn unlisted() -> serde_json::Error {
    serde_json::Error::custom("it names something that it does not list")
}
