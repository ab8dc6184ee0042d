//! What one pass has to say, a line each.

use std::fmt;

use serde::Serialize;

use crate::project::names::Names;

/// In the order in which they are printed: what was done, what is left as it is for a good reason,
/// and what should have been mirrored and was not.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Event {
    Watching,
    Renamed,
    Pushed,
    Removed,
    HotPatched,
    Pulled,
    Committed,
    Ignored,
    Kept,
    Held,
    Conflict,
    Skipped,
    Failed,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize)]
pub struct Line {
    pub event: Event,
    /// A file from the root, or else an instance.
    pub subject: String,
    pub detail: Option<String>,
    pub record: Option<i64>,
}

#[derive(Default)]
pub struct Report {
    lines: Vec<Line>,
    /// Scripts whose files are gone, and that are too many to remove unasked.
    pub held: Vec<Names>,
}

impl Event {
    pub fn is_done(self) -> bool {
        self < Self::Ignored
    }

    pub fn is_trouble(self) -> bool {
        self > Self::Kept
    }
}

impl Line {
    pub fn new(event: Event, subject: impl Into<String>) -> Self {
        Self {
            event,
            subject: subject.into(),
            detail: None,
            record: None,
        }
    }
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.event == Event::Watching {
            return write!(f, "Watching {}. Ctrl+C stops.", self.subject);
        }
        self.event.serialize(&mut *f)?;
        if !self.subject.is_empty() {
            write!(f, " {}", self.subject)?;
        }
        match (&self.detail, self.event.is_done()) {
            (Some(detail), true) => write!(f, " ({detail})")?,
            (Some(detail), false) => write!(f, ": {detail}")?,
            (None, _) => {}
        }
        self.record.map_or(Ok(()), |id| write!(f, " (record {id})"))
    }
}

impl Report {
    pub(super) fn add(&mut self, line: Line) {
        self.lines.push(line);
    }

    pub(super) fn say(
        &mut self,
        event: Event,
        subject: impl Into<String>,
        detail: impl fmt::Display,
    ) {
        let detail = Some(detail.to_string());
        self.add(Line {
            detail,
            ..Line::new(event, subject)
        });
    }

    pub(super) fn conflict(&mut self, subject: String) {
        let both = "the file and the place both have changes. Make them alike, or pick a side with --once --overwrite";
        self.say(Event::Conflict, subject, both);
    }

    pub(super) fn other_class(&mut self, subject: String, class: impl fmt::Display) {
        self.say(
            Event::Skipped,
            subject,
            format!(
                "it is a {class} in the place, which does not fit this file. Rename one of the two"
            ),
        );
    }

    pub fn lines(&mut self) -> Vec<Line> {
        self.lines.sort_by_key(|line| line.event);
        std::mem::take(&mut self.lines)
    }
}
