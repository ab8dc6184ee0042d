//! Moves the large parts of an entry's JSON out to [`blobs`], and brings them back.
//!
//! `{"$text": hash}` stands for a string and `{"$json": hash}` for any other value. A real key that
//! starts with `$` gains a second one, so that no argument can pose as a reference.

use std::cell::RefCell;
use std::io::{self, Write};

use rusqlite::Connection;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_json::ser::{Formatter, Serializer};
use serde_json::value::RawValue;

use super::blobs::{self, Hash};
use super::fault::{Attempt, Fault};

/// Values of this many bytes or more are stored apart.
const LARGE: usize = 512;

/// The depth of an intent's or a settlement's fields in a body.
const FIELD_DEPTH: usize = 2;

/// serde_json writes any depth but reads only 128 levels, so deeper values are cut into pieces.
const DEEPEST: usize = 100;

/// It packs the text as that is written, since a [`Value`] of a large record takes ten times the room.
pub(super) fn pack(db: &Connection, body: &impl Serialize) -> Attempt<String> {
    let (packed, mut fault) = (RefCell::default(), None);
    let packer = Packer {
        db,
        packed: &packed,
        open: Vec::new(),
        is_key: false,
        fault: &mut fault,
    };
    let written = body.serialize(&mut Serializer::with_formatter(Sink(&packed), packer));
    fault.map_or(Ok(()), Err)?;
    written?;
    String::from_utf8(packed.into_inner()).map_err(|error| Fault::Damaged(error.to_string()))
}

struct Sink<'a>(&'a RefCell<Vec<u8>>);

impl Write for Sink<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_all(bytes).map(|()| bytes.len())
    }

    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.0.borrow_mut().extend_from_slice(bytes);
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Looks at each string, array and object as it ends.
struct Packer<'a> {
    db: &'a Connection,
    packed: &'a RefCell<Vec<u8>>,
    /// Where each that has not ended yet begins in `packed`.
    open: Vec<usize>,
    is_key: bool,
    fault: &'a mut Option<Fault>,
}

impl Packer<'_> {
    fn begin(&mut self, sign: u8) -> io::Result<()> {
        let mut packed = self.packed.borrow_mut();
        self.open.push(packed.len());
        packed.push(sign);
        Ok(())
    }

    fn end(&mut self, sign: u8) -> io::Result<()> {
        self.move_out(sign).map_err(|fault| {
            *self.fault = Some(fault);
            io::ErrorKind::Other.into()
        })
    }

    fn move_out(&mut self, sign: u8) -> Attempt<()> {
        let mut packed = self.packed.borrow_mut();
        packed.push(sign);
        let (start, depth) = (self.open.pop().unwrap_or_default(), self.open.len());
        let value = packed.get(start..).unwrap_or_default();
        let is_large = value.len() >= LARGE;
        if sign != b'"' {
            if (depth > 0 && depth.is_multiple_of(DEEPEST)) || (depth == FIELD_DEPTH && is_large) {
                let hash = blobs::store(self.db, value)?;
                refer(&mut packed, start, "$json", hash);
            }
        } else if self.is_key {
            if value.get(1) == Some(&b'$') {
                packed.insert(start + 1, b'$');
            }
        } else if is_large {
            let text: String = serde_json::from_slice(value)?;
            if text.len() >= LARGE {
                let hash = blobs::store(self.db, text.as_bytes())?;
                refer(&mut packed, start, "$text", hash);
            }
        }
        Ok(())
    }
}

macro_rules! signs {
    ($($hook:ident: $step:ident $sign:literal,)+) => {$(
        fn $hook<W: ?Sized + Write>(&mut self, _: &mut W) -> io::Result<()> {
            self.$step($sign)
        }
    )+};
}

impl Formatter for Packer<'_> {
    signs! {
        begin_string: begin b'"',
        end_string: end b'"',
        begin_array: begin b'[',
        end_array: end b']',
        begin_object: begin b'{',
        end_object: end b'}',
    }

    fn begin_object_key<W: ?Sized + Write>(&mut self, to: &mut W, first: bool) -> io::Result<()> {
        self.is_key = true;
        to.write_all(if first { b"" } else { b"," })
    }

    fn end_object_key<W: ?Sized + Write>(&mut self, _: &mut W) -> io::Result<()> {
        self.is_key = false;
        Ok(())
    }

    /// Its keys could pose as references.
    fn write_raw_fragment<W: ?Sized + Write>(&mut self, _: &mut W, _: &str) -> io::Result<()> {
        Err(io::Error::other("raw JSON cannot be packed"))
    }
}

/// Puts a reference in the place of all from `start` on.
fn refer(packed: &mut Vec<u8>, start: usize, kind: &str, hash: Hash) {
    packed.truncate(start);
    packed.extend(format!(r#"{{"{kind}":"{}"}}"#, hex::encode(hash)).bytes());
}

/// If a field of `object` is stored apart, takes it out and gives its JSON, which is still packed.
pub(super) fn lift(db: &Connection, object: &mut Value, field: &str) -> Attempt<Option<Vec<u8>>> {
    let hash = object.get(field).and_then(|it| it.get("$json"));
    let json = hash.map(|hash| follow(db, hash)).transpose()?;
    if let (Some(_), Some(fields)) = (&json, object.as_object_mut()) {
        fields.shift_remove(field);
    }
    Ok(json)
}

/// Reads a packed list an item at a time, so that it is never one [`Value`].
pub(super) fn items<T: DeserializeOwned>(db: &Connection, list: &[u8]) -> Attempt<Vec<T>> {
    let items: Vec<&RawValue> = serde_json::from_slice(list)?;
    items.iter().map(|item| read(db, item.get())).collect()
}

pub(super) fn read<T: DeserializeOwned>(db: &Connection, json: &str) -> Attempt<T> {
    if memchr::memmem::find(json.as_bytes(), b"\"$").is_none() {
        return Ok(serde_json::from_str(json)?);
    }
    let mut value = serde_json::from_str(json)?;
    unpack(db, &mut value)?;
    Ok(serde_json::from_value(value)?)
}

pub(super) fn unpack(db: &Connection, value: &mut Value) -> Attempt<()> {
    if let Some(hash) = value.get("$text") {
        let text = String::from_utf8(follow(db, hash)?);
        *value = Value::String(text.map_err(|error| Fault::Damaged(error.to_string()))?);
    } else if let Some(hash) = value.get("$json") {
        *value = serde_json::from_slice(&follow(db, hash)?)?;
        unpack(db, value)?;
    } else if let Value::Array(items) = value {
        for item in items {
            unpack(db, item)?;
        }
    } else if let Value::Object(fields) = value {
        for field in fields.values_mut() {
            unpack(db, field)?;
        }
        restore_dollar_keys(fields);
    }
    Ok(())
}

/// Every value that some packed JSON refers to, directly or through another.
pub(super) fn references(db: &Connection, json: &[u8]) -> Attempt<Vec<Hash>> {
    let (mut found, mut open) = (Vec::new(), vec![json.to_vec()]);
    while let Some(json) = open.pop() {
        // A real key has two `$`, and a quote within a string has a backslash.
        for (start, holds_more) in [(r#"{"$text":""#, false), (r#"{"$json":""#, true)] {
            for at in memchr::memmem::find_iter(&json, start) {
                let digits = json.get(at + start.len()..).unwrap_or_default();
                let hash = named(digits.split(|&byte| byte == b'"').next())?;
                found.push(hash);
                if holds_more {
                    open.push(blobs::load(db, &hash)?);
                }
            }
        }
    }
    Ok(found)
}

fn follow(db: &Connection, reference: &Value) -> Attempt<Vec<u8>> {
    blobs::load(db, &named(reference.as_str().map(str::as_bytes))?)
}

fn named(digits: Option<&[u8]>) -> Attempt<Hash> {
    let mut hash = Hash::default();
    hex::decode_to_slice(digits.unwrap_or_default(), &mut hash)
        .map_err(|_| Fault::Damaged("a reference is no hash".into()))?;
    Ok(hash)
}

fn restore_dollar_keys(fields: &mut serde_json::Map<String, Value>) {
    if fields.keys().any(|key| key.starts_with('$')) {
        let restored = |key: String| key.strip_prefix('$').map(str::to_owned).unwrap_or(key);
        *fields = std::mem::take(fields)
            .into_iter()
            .map(|(key, field)| (restored(key), field))
            .collect();
    }
}
