//! Lets targets and long texts pass through serde as numbers, between here and Studio.
//!
//! Anywhere else a target spells out its path, which thousands of them mostly share, and a text is whole.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use serde::de::Error as _;
use serde::ser::SerializeMap as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Segment, Target};

/// A numbered target is an object with this key alone.
pub const NUMBER: &str = "@";
/// A long text is an object with this key alone, which lists its pieces.
pub const PIECES: &str = "numbered pieces";

/// What the numbers in a message stand for.
pub struct Listed {
    /// From 0.
    pub targets: Vec<Target>,
    /// From 1, and each once.
    pub pieces: Vec<Arc<str>>,
}

#[derive(Default)]
struct Written {
    targets: Vec<Target>,
    pieces: HashMap<Arc<str>, usize>,
}

type Lookup = Box<dyn FnMut(usize) -> Option<Target>>;

thread_local! {
    static WRITTEN: RefCell<Option<Written>> = RefCell::default();
    static LOOKUP: RefCell<Option<Lookup>> = RefCell::default();
}

/// Turns numbering off again, even after a panic, since no record may be stored as numbers.
struct Scope;

impl Drop for Scope {
    fn drop(&mut self) {
        WRITTEN.take();
        LOOKUP.take();
    }
}

/// Numbers each target and each long text that `write` serialises.
pub fn writing<T>(write: impl FnOnce() -> T) -> (T, Listed) {
    let _scope = Scope;
    WRITTEN.set(Some(Written::default()));
    let result = write();
    let Written { targets, pieces } = WRITTEN.take().unwrap_or_default();
    let mut pieces = Vec::from_iter(pieces);
    pieces.sort_unstable_by_key(|(_, number)| *number);
    let pieces = pieces.into_iter().map(|(piece, _)| piece).collect();
    (result, Listed { targets, pieces })
}

/// `None` outside [`writing`].
pub(super) fn numbers_of(pieces: &[Arc<str>]) -> Option<Vec<usize>> {
    WRITTEN.with_borrow_mut(|written| {
        let numbers = &mut written.as_mut()?.pieces;
        Some(Vec::from_iter(pieces.iter().map(|piece| {
            let next = numbers.len() + 1;
            *numbers.entry(Arc::clone(piece)).or_insert(next)
        })))
    })
}

/// Each numbered target that `read` deserialises is looked up.
pub fn reading<T>(
    lookup: impl FnMut(usize) -> Option<Target> + 'static,
    read: impl FnOnce() -> T,
) -> T {
    let _scope = Scope;
    LOOKUP.set(Some(Box::new(lookup)));
    read()
}

impl Serialize for Target {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let number = WRITTEN.with_borrow_mut(|written| {
            let written = &mut written.as_mut()?.targets;
            written.push(self.clone());
            Some(written.len() - 1)
        });
        let mut map = to.serialize_map(None)?;
        if let Some(number) = number {
            map.serialize_entry(NUMBER, &number)?;
            return map.end();
        }
        map.serialize_entry("path", &self.path)?;
        if let Some(handle) = &self.handle {
            map.serialize_entry("handle", handle)?;
        }
        map.end()
    }
}

#[derive(Deserialize)]
struct Spelling {
    path: Option<Vec<Segment>>,
    handle: Option<String>,
    #[serde(rename = "@")]
    number: Option<usize>,
}

impl<'de> Deserialize<'de> for Target {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let Spelling {
            path,
            handle,
            number,
        } = Spelling::deserialize(from)?;
        match (path, number) {
            (Some(path), _) => Ok(Self { path, handle }),
            (None, None) => Err(D::Error::missing_field("path")),
            (None, Some(number)) => LOOKUP
                .with_borrow_mut(|lookup| lookup.as_mut()?(number))
                .ok_or_else(|| D::Error::custom("it names a target that it does not list")),
        }
    }
}
