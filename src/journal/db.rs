//! A connection, with the clock by which its requests and approvals age.

use std::cell::RefCell;
use std::ops::{Deref, RangeInclusive};
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use rusqlite::Connection;

use super::block::Block;
use super::clock::Setback;
use crate::home::Home;
use crate::model::Outcome;

/// How long a request waits for an answer, and then how long an approval waits to be used.
pub const APPROVAL_LIFETIME: SignedDuration = SignedDuration::from_mins(10);

/// A start further in the future than this means that the clock was set back unnoticed.
const CLOCK_SLACK: SignedDuration = SignedDuration::from_mins(1);

#[derive(Debug)]
pub(super) struct Db {
    connection: Connection,
    pub home: Home,
    /// The block of reads that was last looked into.
    pub last_block: RefCell<Option<Arc<Block>>>,
}

impl Deref for Db {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        &self.connection
    }
}

impl Db {
    pub fn new(connection: Connection, home: &Home) -> Self {
        Self {
            connection,
            home: home.clone(),
            last_block: RefCell::default(),
        }
    }

    /// A time of the wall clock, as the start of a request or an approval is stored.
    pub fn steady(&self, time: Timestamp) -> Timestamp {
        Setback::of(&self.home).steady(time)
    }

    /// The starts, in microseconds, of the requests and approvals that still hold. It goes by the
    /// system's clock, which no environment variable moves.
    pub fn fresh(&self) -> RangeInclusive<i64> {
        let now = self.steady(Timestamp::now()).as_microsecond();
        now - APPROVAL_LIFETIME.as_micros() as i64..=now + CLOCK_SLACK.as_micros() as i64
    }

    /// Expiry needs no entry, and so no running process: it is applied whenever a record is read.
    pub fn aged(&self, outcome: Outcome, since: Option<Timestamp>) -> Outcome {
        let holds = || since.is_some_and(|since| self.fresh().contains(&since.as_microsecond()));
        if is_open(outcome) && !holds() {
            Outcome::Expired
        } else {
            outcome
        }
    }
}

pub(super) fn is_open(outcome: Outcome) -> bool {
    matches!(outcome, Outcome::Waiting | Outcome::Approved)
}
