//! Text that shares its room with the texts that are like it.
//!
//! Each edit of a script is recorded with the whole text before and after. So a long text is held as
//! pieces, which are cut by their content, and the versions of a script then differ in only a few.

use std::cell::RefCell;
use std::collections::HashSet;
use std::fmt;
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use serde::ser::SerializeMap;
use serde::{Deserialize, Serialize, Serializer};

use super::numbered;

/// A piece ends with a line. It has more than the first of these in bytes, and ends soon after the second.
const SHORTEST_PIECE: usize = 512;
const LONGEST_PIECE: usize = 4096;

/// How many bytes of pieces a thread remembers, before it starts anew.
const MOST_RECENT: usize = 8 << 20;

thread_local! {
    static RECENT: RefCell<(HashSet<Arc<str>>, usize)> = RefCell::default();
}

/// It reads as a `str`, for which it makes and keeps a whole copy. Cloning, comparing, formatting and
/// serializing it do not.
#[derive(Clone, PartialEq, Eq, Deserialize)]
#[serde(from = "String")]
pub struct SharedText(Form);

/// Equal texts have the same form, and the same pieces.
#[derive(Clone, PartialEq, Eq)]
enum Form {
    Short(String),
    Long(Arc<Pieces>),
}

struct Pieces {
    list: Vec<Arc<str>>,
    joined: OnceLock<String>,
}

impl PartialEq for Pieces {
    fn eq(&self, other: &Self) -> bool {
        self.list == other.list
    }
}

impl Eq for Pieces {}

impl SharedText {
    pub fn len(&self) -> usize {
        match &self.0 {
            Form::Short(text) => text.len(),
            Form::Long(pieces) => pieces.list.iter().map(|it| it.len()).sum(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

/// The line that ends it is chosen by its length, so the pieces after an edit soon fall as they did before.
fn first_piece(text: &str) -> &str {
    let mut start = 0;
    let end = memchr::memchr_iter(b'\n', text.as_bytes()).find(|&end| {
        let length = end - std::mem::replace(&mut start, end);
        end >= LONGEST_PIECE || (end >= SHORTEST_PIECE && length % 16 == 1)
    });
    end.and_then(|end| text.get(..=end)).unwrap_or(text)
}

fn shared(piece: &str) -> Arc<str> {
    RECENT.with_borrow_mut(|(recent, bytes)| {
        if let Some(known) = recent.get(piece) {
            return Arc::clone(known);
        }
        let new = Arc::from(piece);
        if *bytes + piece.len() > MOST_RECENT {
            (*recent, *bytes) = Default::default();
        }
        if piece.len() <= MOST_RECENT {
            recent.insert(Arc::clone(&new));
            *bytes += piece.len();
        }
        new
    })
}

impl From<String> for SharedText {
    fn from(text: String) -> Self {
        if text.len() <= LONGEST_PIECE {
            return Self(Form::Short(text));
        }
        let (mut list, mut rest) = (Vec::new(), text.as_str());
        while !rest.is_empty() {
            let piece = first_piece(rest);
            list.push(shared(piece));
            rest = rest.get(piece.len()..).unwrap_or_default();
        }
        let joined = OnceLock::new();
        Self(Form::Long(Arc::new(Pieces { list, joined })))
    }
}

impl From<&str> for SharedText {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl Default for SharedText {
    fn default() -> Self {
        Self(Form::Short(String::new()))
    }
}

impl Deref for SharedText {
    type Target = str;

    fn deref(&self) -> &str {
        match &self.0 {
            Form::Short(text) => text,
            Form::Long(pieces) => match pieces.list.as_slice() {
                [only] => only,
                all => pieces.joined.get_or_init(|| all.concat()),
            },
        }
    }
}

impl PartialEq<&str> for SharedText {
    fn eq(&self, other: &&str) -> bool {
        **self == **other
    }
}

impl fmt::Display for SharedText {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Form::Short(text) => f.write_str(text),
            Form::Long(pieces) => pieces.list.iter().try_for_each(|it| f.write_str(it)),
        }
    }
}

impl fmt::Debug for SharedText {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.to_string(), f)
    }
}

impl Serialize for SharedText {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Form::Long(pieces) = &self.0 else {
            return serializer.serialize_str(self);
        };
        let Some(numbers) = numbered::numbers_of(&pieces.list) else {
            return serializer.collect_str(self);
        };
        let mut object = serializer.serialize_map(Some(1))?;
        object.serialize_entry(numbered::PIECES, &numbers)?;
        object.end()
    }
}

#[cfg(test)]
mod tests {
    use super::{SharedText, numbered};

    fn script() -> String {
        let line = |n: usize| format!("local é{n} = \"{}\"\r\n", "x".repeat(n * n % 37));
        (0..3000).map(line).collect()
    }

    #[test]
    fn a_text_of_any_shape_is_stored_and_read_as_it_was() {
        let shapes = ["", "a", &script(), &"é".repeat(9000), &"\n".repeat(9000)];
        for text in shapes {
            let shared = SharedText::from(text);
            let json = serde_json::to_string(&shared).unwrap();
            assert_eq!(json, serde_json::to_string(text).unwrap());
            assert_eq!(serde_json::from_str::<SharedText>(&json).unwrap(), shared);
            assert_eq!((&*shared, shared.is_empty()), (text, text.is_empty()));
            assert_ne!(SharedText::from(format!("{text}.")), shared);
        }
    }

    #[test]
    fn a_line_that_is_put_in_costs_only_the_pieces_around_it() {
        let script = script();
        let edited = script.replace("local é900 ", "-- new\nlocal é900 ");
        let texts = [script.as_str(), &edited].map(SharedText::from);
        let (json, listed) = numbered::writing(|| serde_json::to_string(&texts));
        let bytes = listed.pieces.concat().len() + json.unwrap().len();
        assert!((script.len()..script.len() + 8000).contains(&bytes));
        assert!(serde_json::to_string(&texts).unwrap().len() > 2 * script.len());
    }
}
