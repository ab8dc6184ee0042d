//! Lets a target pass through serde as a number, on its way to Studio and back.
//!
//! Anywhere else a target spells out its path, which thousands of them mostly share.

use std::cell::RefCell;

use serde::de::Error as _;
use serde::ser::SerializeMap as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Segment, Target};

/// A numbered target is an object with this key alone.
pub const NUMBER: &str = "@";

type Lookup = Box<dyn FnMut(usize) -> Option<Target>>;

thread_local! {
    static WRITTEN: RefCell<Option<Vec<Target>>> = RefCell::default();
    static LOOKUP: RefCell<Option<Lookup>> = RefCell::default();
}

/// Turns numbering off again, even after a panic.
struct Scope;

impl Drop for Scope {
    fn drop(&mut self) {
        WRITTEN.take();
        LOOKUP.take();
    }
}

/// Each target that `write` serialises becomes its position in the list that this gives.
pub fn writing<T>(write: impl FnOnce() -> T) -> (T, Vec<Target>) {
    let _scope = Scope;
    WRITTEN.set(Some(Vec::new()));
    (write(), WRITTEN.take().unwrap_or_default())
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
            let written = written.as_mut()?;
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
