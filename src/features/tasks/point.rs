//! A point in the history, as a person writes it.

use std::fmt;
use std::str::FromStr;

use jiff::Timestamp;

use super::grouping::find;
use crate::journal::Journal;
use crate::journal::checkpoints::{self, Checkpoint};
use crate::journal::order::{self, Position};
use crate::problem::{Problem, Result};
use crate::text;

const LONGEST_NAME: usize = 60;

/// A checkpoint and a time are moments. A record and a task are work, which counts as part of the
/// stretch that it bounds: `diff 40` and `undo --to 40` include record 40, and `diff 40 42` includes
/// 42 as well, as `undo 40-42` does. Task 40 starts with record 40, so a stretch starts at the same
/// place whichever of the two a person had in mind.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Point {
    Checkpoint(String),
    /// Written `task:40`.
    Task(i64),
    Record(i64),
    Time(Timestamp),
}

impl Point {
    /// Where a stretch starts: just BEFORE a record or a task.
    pub fn resolve(&self, journal: &Journal) -> Result<Position> {
        Ok(self.bounds(journal)?.0)
    }

    /// Where a stretch ends, and what "as of" means: just AFTER a record or a task.
    pub fn resolve_end(&self, journal: &Journal) -> Result<Position> {
        Ok(self.bounds(journal)?.1)
    }

    /// When it was, for display.
    pub fn time(&self, journal: &Journal) -> Result<Timestamp> {
        Ok(match self {
            Self::Checkpoint(name) => named(journal, name)?.time,
            Self::Task(number) => find(journal, *number)?.time,
            Self::Record(id) => order::sent(journal, *id)?.1,
            Self::Time(time) => *time,
        })
    }

    /// The record with which a stretch from here starts. A time has none.
    pub fn first_record(&self, journal: &Journal) -> Result<Option<i64>> {
        Ok(match self {
            Self::Checkpoint(name) => Some(named(journal, name)?.record),
            Self::Task(number) => Some(find(journal, *number)?.number),
            Self::Record(id) => Some(*id),
            Self::Time(_) => None,
        })
    }

    fn bounds(&self, journal: &Journal) -> Result<(Position, Position)> {
        let moment = |position| (position, position);
        match self {
            Self::Checkpoint(name) => {
                order::position(journal, named(journal, name)?.record).map(moment)
            }
            Self::Task(number) => find(journal, *number).map(|task| (task.start, task.end)),
            Self::Record(id) => order::position(journal, *id).map(|it| (it.just_before(), it)),
            Self::Time(time) => order::at(journal, *time).map(moment),
        }
    }
}

impl FromStr for Point {
    type Err = Problem;

    /// Whatever is no id, task or time is a checkpoint's name.
    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim();
        let lower = text.to_lowercase();
        let task = lower.strip_prefix("task");
        let digits = task.map_or(text, |rest| rest.trim_start_matches([':', '-', ' ']));
        if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
            let time = text::parse_since(text);
            return Ok(time.map_or_else(|_| Self::Checkpoint(text.to_owned()), Self::Time));
        }
        let too_large = |_| Problem::new(format!("{digits} is too large for a record's id."));
        let number = digits.parse().map_err(too_large)?;
        Ok(task.map_or(Self::Record(number), |_| Self::Task(number)))
    }
}

impl fmt::Display for Point {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Checkpoint(name) => write!(f, "\"{}\"", text::shown(name)),
            Self::Task(number) => write!(f, "task {number}"),
            Self::Record(id) => write!(f, "record {id}"),
            Self::Time(time) => f.write_str(&text::when(*time)),
        }
    }
}

/// Names the present point, with a name that can be typed again and means nothing else.
pub fn checkpoint(journal: &Journal, name: Option<&str>) -> Result<Checkpoint> {
    let name = name.map(str::trim);
    if let Some(why) = name.and_then(unfit) {
        return Err(
            Problem::new(format!("That cannot be a checkpoint's name: {why}."))
                .hint("Choose a name like before-shop."),
        );
    }
    checkpoints::add(journal, name)
}

fn unfit(name: &str) -> Option<String> {
    if !(1..=LONGEST_NAME).contains(&name.chars().count()) {
        return Some(format!("a name must have 1 to {LONGEST_NAME} characters"));
    }
    let why = match name.parse() {
        Ok(Point::Checkpoint(_)) if text::shown(name) == name => return None,
        Ok(Point::Checkpoint(_)) => "it contains a secret key, or an invisible character",
        Ok(Point::Task(_)) => "it would be read as a task",
        Ok(Point::Time(_)) => "it would be read as a time",
        Ok(Point::Record(_)) | Err(_) => "it would be read as a record's id",
    };
    Some(why.to_owned())
}

fn named(journal: &Journal, name: &str) -> Result<Checkpoint> {
    checkpoints::find(journal, name)?.ok_or_else(|| {
        Problem::new(format!("There is no checkpoint \"{}\".", text::shown(name))).hint(
            "`placeguard checkpoint --list` lists them. A point can also be a task (task:40), a record (40) or a time (10m, 14:30).",
        )
    })
}
