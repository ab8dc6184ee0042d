//! What one client has seen of the scripts that it has read.

mod path;
mod text;

use std::collections::VecDeque;

pub use self::path::{PathPattern, ScriptPath};
pub use self::text::{Excerpt, Outline, SeenText};
use super::{Change, Field};

/// Past either of these, the scripts that were read longest ago are forgotten.
const MOST_SCRIPTS: usize = 256;
const MOST_BYTES: usize = 8 << 20;

/// A `studio` is a Studio's id. One that is not known stands for any.
#[derive(Debug, Default)]
pub struct SeenScripts(VecDeque<Entry>);

#[derive(Debug)]
struct Entry {
    studio: Option<String>,
    path: ScriptPath,
    text: SeenText,
    bytes: usize,
}

impl Entry {
    fn is_in(&self, studio: Option<&str>) -> bool {
        (self.studio.as_deref().zip(studio)).is_none_or(|(own, other)| own == other)
    }
}

impl SeenScripts {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether some script was read in a Studio other than this one.
    pub fn has_others(&self, studio: Option<&str>) -> bool {
        self.0.iter().any(|entry| !entry.is_in(studio))
    }

    /// A place that is opened again gets a new id, so what was read in a closed Studio counts in any.
    pub fn outlive(&mut self, is_open: impl Fn(&str) -> bool) {
        for entry in &mut self.0 {
            entry.studio.take_if(|id| !is_open(id));
        }
    }

    pub fn all(&self, studio: Option<&str>) -> impl Iterator<Item = (&ScriptPath, &SeenText)> {
        let own = self.0.iter().filter(move |entry| entry.is_in(studio));
        own.map(|entry| (&entry.path, &entry.text))
    }

    /// Forgets a script, and gives what was seen of it last.
    pub fn take(&mut self, studio: Option<&str>, path: &ScriptPath) -> Option<SeenText> {
        let is_it = |entry: &Entry| entry.path == *path && entry.is_in(studio);
        let latest = self.0.remove(self.0.iter().rposition(is_it)?)?;
        self.0.retain(|entry| !is_it(entry));
        Some(latest.text)
    }

    pub fn put(&mut self, studio: Option<&str>, path: ScriptPath, text: SeenText) {
        self.take(studio, &path);
        self.0.push_back(Entry {
            studio: studio.map(str::to_owned),
            path,
            bytes: text.bytes(),
            text,
        });
        let mut bytes: usize = self.0.iter().map(|entry| entry.bytes).sum();
        while (bytes > MOST_BYTES || self.0.len() > MOST_SCRIPTS)
            && let Some(oldest) = self.0.pop_front()
        {
            bytes -= oldest.bytes;
        }
    }

    pub fn read(&mut self, studio: Option<&str>, path: ScriptPath, excerpt: Excerpt) {
        let earlier = self.take(studio, &path).unwrap_or_default();
        self.put(studio, path, earlier.with(excerpt));
    }

    /// The client knows what it has done itself. That makes it no reader of a script.
    pub fn wrote(&mut self, studio: Option<&str>, changes: &[Change]) {
        let (mut edits, changes) = (Vec::new(), if self.is_empty() { &[] } else { changes });
        for change in changes {
            let is_arrival = match change {
                Change::Create { .. } | Change::Move { .. } => true,
                Change::Set {
                    field: Field::Property(name),
                    ..
                } => name == "Name",
                Change::Set {
                    field: Field::Source,
                    before,
                    after,
                    target,
                } => {
                    edits.push((ScriptPath::of(target), before, after));
                    false
                }
                Change::Set { .. } | Change::Remove { .. } => false,
            };
            // What was read at that path was another script.
            if is_arrival {
                let root = ScriptPath::of(change.target());
                (self.0).retain(|entry| !(entry.is_in(studio) && entry.path.is_within(&root)));
            }
        }
        for (path, before, after) in edits {
            if let Some(seen) = self.take(studio, &path)
                && let Some((before, after)) = before.as_str().zip(after.as_str())
            {
                self.put(studio, path, seen.edited(before, after));
            }
        }
    }
}
