//! How a record names an instance.

use std::cell::RefCell;
use std::collections::HashSet;
use std::fmt;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// How many segments a thread remembers, before it starts anew.
const MOST_RECENT: usize = 4096;

thread_local! {
    static RECENT: RefCell<HashSet<Arc<SegmentData>>> = RefCell::default();
}

/// An instance: by its handle while the same Studio stays open, and by its path after that.
///
/// The paths in a receipt describe the place as the call left it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Target {
    /// From the service down. Empty for `game` itself.
    pub path: Vec<Segment>,
    pub handle: Option<String>,
}

/// One step of a path. The thousands of targets of a record share those of their ancestors.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "SegmentData")]
pub struct Segment(Arc<SegmentData>);

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SegmentData {
    pub name: String,
    pub class: String,
    /// Its position, from 1, among the siblings of its name. 0 once it has left the place.
    pub index: u32,
    /// How many siblings bore that name, itself included.
    pub count: u32,
    /// A digest of its content, which tells it from those siblings when the handle is dead.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mark: Option<String>,
}

/// Shares an equal segment that was made a short while ago, if there is one.
impl From<SegmentData> for Segment {
    fn from(data: SegmentData) -> Self {
        RECENT.with_borrow_mut(|recent| {
            if let Some(known) = recent.get(&data) {
                return Self(Arc::clone(known));
            }
            if recent.len() >= MOST_RECENT {
                recent.clear();
            }
            let new = Arc::new(data);
            recent.insert(Arc::clone(&new));
            Self(new)
        })
    }
}

impl Segment {
    /// For a caller that shares its segments itself.
    pub fn unshared(data: SegmentData) -> Self {
        Self(Arc::new(data))
    }
}

impl Deref for Segment {
    type Target = SegmentData;

    fn deref(&self) -> &SegmentData {
        &self.0
    }
}

/// It changes a copy, and so no other path.
impl DerefMut for Segment {
    fn deref_mut(&mut self) -> &mut SegmentData {
        Arc::make_mut(&mut self.0)
    }
}

/// A dotted path, for display alone: names may hold dots, and may repeat.
impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.path.is_empty() {
            return f.write_str("game");
        }
        for (depth, segment) in self.path.iter().enumerate() {
            let plain = !segment.name.is_empty()
                && segment
                    .name
                    .chars()
                    .all(|c| c.is_alphanumeric() || c == '_');
            match (plain, depth) {
                (true, 0) => f.write_str(&segment.name)?,
                (true, _) => write!(f, ".{}", segment.name)?,
                (false, _) => write!(f, "[{:?}]", segment.name)?,
            }
            if segment.count > 1 {
                write!(f, "#{}", segment.index)?;
            }
        }
        Ok(())
    }
}
