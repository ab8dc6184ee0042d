//! A reader's place in the stream.

use std::fmt;
use std::str::FromStr;

use crate::problem::Problem;

/// Log lines and errors come in floods, so each has a lane in which it crowds out only its own.
pub(super) const LANES: usize = 3;

/// It counts what came before it in each lane, so that a gap can be measured exactly.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Cursor {
    /// Differs from one run of the controller to the next.
    pub(super) stream: u32,
    pub(super) passed: [u64; LANES],
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:08x}", self.stream)?;
        (self.passed.iter()).try_for_each(|count| write!(f, "-{count}"))
    }
}

impl FromStr for Cursor {
    type Err = Problem;

    fn from_str(text: &str) -> Result<Self, Problem> {
        let read = || {
            let mut words = text.trim().splitn(LANES + 1, '-');
            let stream = u32::from_str_radix(words.next()?, 16).ok()?;
            let counts: Option<Vec<u64>> = words.map(|word| word.parse().ok()).collect();
            let passed = counts?.try_into().ok()?;
            Some(Self { stream, passed })
        };
        read().ok_or_else(|| {
            Problem::new("That `cursor` did not come from `events`.")
                .hint("Send the `cursor` of an earlier reply unchanged, or leave it out.")
        })
    }
}

impl serde::Serialize for Cursor {
    fn serialize<S: serde::Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        output.collect_str(self)
    }
}
