//! Calls that wait for a person: waiting → approved → pending, each step at most once.

use jiff::Timestamp;

use super::body::{Body, Start};
use super::db::{Db, is_open};
use super::entry;
use super::fault::{Attempt, Fault};
use super::{Filter, Journal, Recorded, Summary, existing, now, present, search};
use crate::model::{Grant, Intent, Outcome, Record, Settlement};
use crate::problem::{Problem, Result};

/// What a person says to a request.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Answer {
    /// With a grant, the request gains that one too.
    Approve(Option<Grant>),
    Deny,
}

impl Journal {
    /// Records a call as `waiting`. Its `fingerprint` says which exact call an approval covers.
    pub fn ask(&self, intent: &Intent) -> Result<i64> {
        let waiting = Settlement::bare(Outcome::Waiting);
        let body = Body::opening(intent, &waiting, Timestamp::now());
        self.write(|db| entry::open(db, now(), body))
    }

    /// The newest record of this exact call that is still waiting or approved.
    pub fn request(&self, fingerprint: &str) -> Result<Option<Record>> {
        let filter = Filter {
            fingerprint: Some(fingerprint.to_owned()),
            outcomes: vec![Outcome::Waiting, Outcome::Approved],
            limit: Some(1),
            ..Filter::default()
        };
        self.read(|db| match search::list(db, &filter)?.first() {
            Some(found) => present(db, existing(db, found.id)?).map(Some),
            None => Ok(None),
        })
    }

    /// The ids of the requests that take an approval, oldest first.
    pub fn all_waiting(&self) -> Result<Vec<i64>> {
        let filter = Filter {
            outcomes: vec![Outcome::Waiting],
            ..Filter::default()
        };
        self.read(|db| {
            let mut ids = Vec::new();
            for row in search::list(db, &filter)?.iter().rev() {
                if row.resumes.map_or(Ok(true), |call| is_running(db, call))? {
                    ids.push(row.id);
                }
            }
            Ok(ids)
        })
    }

    /// The requests of paused calls that are still waiting or approved.
    pub fn open_pauses(&self) -> Result<Vec<Summary>> {
        let mut open = self.list(&Filter {
            outcomes: vec![Outcome::Waiting, Outcome::Approved],
            ..Filter::default()
        })?;
        open.retain(|request| request.resumes.is_some());
        Ok(open)
    }

    /// Whether the call of this record can still go on.
    pub fn is_running(&self, id: i64) -> Result<bool> {
        self.read(|db| is_running(db, id))
    }

    /// The request of that id, or why it takes no approval.
    pub fn waiting(&self, id: i64) -> Result<Record> {
        self.read(|db| {
            let asked = existing(db, id)?;
            match asked.outcome_now(db) {
                Outcome::Waiting => {
                    require_running(db, &asked.record)?;
                    present(db, asked)
                }
                outcome => Err(Fault::Refused(not_waiting(&asked.record, outcome))),
            }
        })
    }

    /// An answer. A denial also takes back an approval that is not yet used.
    pub fn answer(&self, id: i64, approve: bool) -> Result<Record> {
        let given = match approve {
            true => Answer::Approve(None),
            false => Answer::Deny,
        };
        self.write(|db| answer(db, id, given))
    }

    /// An answer with the record of the person's act, and with what `also` does: all or none.
    pub fn answer_as(
        &self,
        id: i64,
        given: Answer,
        deed: &Intent,
        also: impl FnOnce() -> Result<()>,
    ) -> Result<Record> {
        self.write(|db| {
            let answered = answer(db, id, given)?;
            let (time, done) = (now(), Settlement::bare(Outcome::Done));
            entry::open(db, time, Body::opening(deed, &done, time))?;
            also().map_err(Fault::Refused)?;
            Ok(answered)
        })
    }

    /// Uses an approval up. `None` if the record is not approved now, or is for another call.
    pub fn begin_approved(&self, id: i64, intent: &Intent) -> Result<Option<Recorded>> {
        self.write(|db| {
            let asked = existing(db, id)?;
            let same_call = asked.record.intent.fingerprint == intent.fingerprint;
            if asked.outcome_now(db) != Outcome::Approved || !same_call {
                return Ok(None);
            }
            let start = Start {
                place: intent.place.clone(),
                operation: intent.operation.clone(),
                pre_state: intent.pre_state.clone(),
            };
            entry::extend(db, asked, &Settlement::bare(Outcome::Pending), Some(start))?;
            Ok(Some(self.recorded(id, intent)))
        })
    }

    /// Lets a paused call go on, and uses up the `request` that a person has approved for it. The
    /// call's record gains that one's grants, which this gives, and the `held` ones that it lacks.
    pub fn resume(&self, call: i64, request: Option<i64>, held: &[Grant]) -> Result<Vec<Grant>> {
        self.write(|db| {
            let mut granted = Vec::new();
            if let Some(id) = request {
                let asked = existing(db, id)?;
                if asked.outcome_now(db) != Outcome::Approved {
                    let cause = format!("approval {id} has been withdrawn or has expired.");
                    return Err(Fault::Refused(Problem::new(cause)));
                }
                granted.clone_from(&asked.record.intent.grants);
                entry::extend(db, asked, &Settlement::bare(Outcome::Done), None)?;
            }
            let (paused, pending) = (existing(db, call)?, Settlement::bare(Outcome::Pending));
            let intent = &paused.record.intent;
            let new = held.iter().filter(|grant| !intent.grants.contains(grant));
            let grants = granted.iter().chain(new).cloned().collect();
            let body = Body::settling(intent, &pending, Timestamp::now()).granting(grants);
            entry::extend_by(db, paused, body)?;
            Ok(granted)
        })
    }

    /// For Safe mode: an approval given in Edit mode must not wait for the next time that it is on.
    pub fn withdraw_approvals(&self) -> Result<()> {
        let unused = self.list(&Filter {
            outcomes: vec![Outcome::Approved],
            ..Filter::default()
        })?;
        unused.iter().try_for_each(|row| self.withdraw(row.id))
    }

    /// Cancels a request that a standing approval has made needless. False if it has an answer.
    pub fn supersede(&self, id: i64) -> Result<bool> {
        self.write(|db| {
            let asked = existing(db, id)?;
            let waits = asked.outcome_now(db) == Outcome::Waiting;
            if waits {
                let needless = Settlement {
                    error: Some("A standing approval covers it.".to_owned()),
                    ..Settlement::bare(Outcome::Cancelled)
                };
                entry::extend(db, asked, &needless, None)?;
            }
            Ok(waits)
        })
    }

    /// Cancels a record that is waiting or approved, and leaves any other as it is.
    pub fn withdraw(&self, id: i64) -> Result<()> {
        self.write(|db| {
            let asked = existing(db, id)?;
            if is_open(asked.outcome_now(db)) {
                entry::extend(db, asked, &Settlement::bare(Outcome::Cancelled), None)?;
            }
            Ok(())
        })
    }
}

fn answer(db: &Db, id: i64, given: Answer) -> Attempt<Record> {
    let asked = existing(db, id)?;
    let (outcome, grant) = match (asked.outcome_now(db), given) {
        (Outcome::Waiting, Answer::Approve(grant)) => {
            require_running(db, &asked.record)?;
            (Outcome::Approved, grant)
        }
        (Outcome::Waiting | Outcome::Approved, Answer::Deny) => (Outcome::Denied, None),
        (outcome, _) => return Err(Fault::Refused(not_waiting(&asked.record, outcome))),
    };
    let settlement = Settlement::bare(outcome);
    let body = Body::settling(&asked.record.intent, &settlement, Timestamp::now());
    let answered = entry::extend_by(db, asked, body.granting(Vec::from_iter(grant)))?;
    present(db, answered)
}

/// A controller that was killed leaves its records `pending` until the next one starts.
fn is_running(db: &Db, id: i64) -> Attempt<bool> {
    Ok(search::outcome(db, id)? == Some(Outcome::Pending) && db.home.has_controller())
}

/// The request of a paused call is good for that very run, and no other.
fn require_running(db: &Db, request: &Record) -> Attempt<()> {
    match request.intent.resumes {
        Some(call) if !is_running(db, call)? => Err(Fault::Refused(call_ended(request.id, call))),
        _ => Ok(()),
    }
}

fn call_ended(id: i64, call: i64) -> Problem {
    Problem::new(format!("Request {id} no longer needs an answer: its call has ended.")).hint(format!(
        "`placeguard audit show {call}` says what that call did. To run it again, ask the agent to send it again."
    ))
}

fn not_waiting(request: &Record, outcome: Outcome) -> Problem {
    let (id, listed) = (
        request.id,
        "`placeguard approvals` lists the waiting requests.",
    );
    let (state, hint) = match (outcome, request.intent.resumes) {
        (Outcome::Expired | Outcome::Cancelled, Some(call)) => return call_ended(id, call),
        (Outcome::Approved | Outcome::Done, Some(_)) => ("is already approved", listed),
        (Outcome::Approved, None) => (
            "is already approved",
            "If the agent no longer waits, ask it to send the call again.",
        ),
        (Outcome::Expired, _) => ("has expired", "Ask the agent to send the call again."),
        (Outcome::Denied, _) => ("was already denied", listed),
        (Outcome::Cancelled, _) => ("was cancelled", listed),
        _ => ("is not waiting for an answer", listed),
    };
    Problem::new(format!("Record {id} {state}.")).hint(hint)
}
