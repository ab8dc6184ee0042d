//! What a feature hands to [`Kernel::write`](super::Kernel::write), and what it gets back.

use futures_util::future::BoxFuture;
use tokio_util::sync::CancellationToken;

use super::call::CallContext;
use super::gate::{Lease, ReadPermit, Refusal, WritePermit};
use super::inquiry::Inquirer;
use super::pending::{Ending, PendingWrite};
use super::question::Question;
use super::queue::{Ticket, Turn};
use super::target::WriteTarget;
use crate::model::{Grant, Intent, Preview, Record, Settlement};
use crate::policy::ProtectedPaths;
use crate::problem::{Problem, Result};
use crate::studio::runtime::Fault;

/// Who asks for a write. The kernel reads the mode itself.
#[derive(Clone, Copy)]
pub enum Actor<'a> {
    /// A client's call. Its arguments say where it goes, and it can wait for a person.
    Client(&'a CallContext),
    /// A shell with nobody at it. The mode and the rules bind it, and what would take a person is refused.
    Unattended(&'a WriteTarget, &'a CancellationToken),
    /// The same for an agent that takes back its own work.
    Agent(&'a WriteTarget, &'a CancellationToken, &'a CallContext),
    /// The caller vouches that a person asks. Safe mode does not bind them.
    Person(&'a WriteTarget, &'a CancellationToken),
    /// One more write of work that lasts, on the terms of its first.
    Lease(&'a WriteTarget, &'a Lease),
}

/// A change to a place or to the outside. Only `send` is given the means to make it.
pub trait Effect: Send {
    /// What the permit holds.
    type Payload: Send;
    type Reply: Send;

    /// Adds to a client's target, and to what a request for approval says.
    fn survey(
        &mut self,
        _: &mut WriteTarget,
        _: &mut Intent,
    ) -> impl Future<Output = Result<()>> + Send {
        async { Ok(()) }
    }

    /// What a person is shown with a question that asks for `grants`.
    fn preview(
        &mut self,
        _: &WriteTarget,
        _grants: &[Grant],
    ) -> impl Future<Output = Result<Option<Preview>, Stop>> + Send {
        async { Ok(None) }
    }

    /// Whether its preview is a dry run: a write of its own, which ends in the rule's question.
    fn rehearses(&self, _: &WriteTarget) -> bool {
        false
    }

    /// Whether it can go to Studio together with its neighbours in the queue.
    fn sharing(&self, _: &WriteTarget) -> impl Future<Output = Sharing> + Send {
        async { Sharing::Never }
    }

    fn try_reading(&mut self, _: ReadPermit, _: Trial<'_>) -> impl Future<Output = Tried> + Send {
        async { Tried::NeedsTurn }
    }

    /// Reads what it must in its turn, and completes the intent.
    fn prepare(
        &mut self,
        attempt: &mut Attempt,
    ) -> impl Future<Output = Result<Self::Payload, Stop>> + Send;

    /// Hands the permit to its transport, and finds out what that did.
    fn send(
        &mut self,
        permit: WritePermit<Self::Payload>,
        sending: &mut Sending,
    ) -> impl Future<Output = Sent<Self::Reply>> + Send;
}

pub enum Sharing {
    Never,
    /// It is likely to change nothing, and so is worth [`Effect::try_reading`].
    AsReader,
    /// It is likely to end at once. Its payload must name [`Turn::ahead`], for Studio to keep the order.
    AsBriefWrite,
}

/// One try of a call, with no right to write.
pub struct Trial<'a> {
    pub target: &'a WriteTarget,
    pub operation: &'a str,
    /// The trial just ahead in the queue. This one may run only where that has ended as a read.
    pub after: Option<&'a str>,
}

pub enum Tried {
    /// It is over, and the effect has its answer.
    Read(Settlement),
    /// It has not run, since the trial ahead may be a write.
    Behind,
    /// It has left no trace.
    NeedsTurn,
}

/// A write whose turn it is.
pub struct Attempt {
    pub target: WriteTarget,
    pub intent: Intent,
    pub turn: Option<Turn>,
    /// The request that a person has approved.
    pub approval: Option<Record>,
    pub(super) grants: Vec<Grant>,
    /// Whether a person has answered its rule's question: for this call, or for a time.
    pub(super) is_answered: bool,
    pub(super) is_rehearsal: bool,
    /// The person has said that they are not there to answer.
    pub is_away: bool,
}

/// A write whose intent is on disk.
pub struct Sending {
    pub target: WriteTarget,
    pub inquirer: Inquirer,
    pub pending: PendingWrite,
    /// Other writes to the place wait until this is dropped.
    pub turn: Option<Turn>,
}

/// What an effect knows of its write.
pub enum Sent<R> {
    Settled(Settlement, R),
    /// It has done nothing, and could not wait for a person. Once they agree, it starts again.
    Asks(Settlement, Question),
    /// It certainly did not run. [`Fault::Lost`] belongs under `Unknown`.
    NotRun(Fault),
    /// Nothing shows yet what it did. `late` is a reply that may still come.
    Unknown {
        why: Problem,
        reply: Option<R>,
        late: Option<BoxFuture<'static, Option<Ending>>>,
    },
}

/// Why an attempt ended before its write.
pub enum Stop {
    /// The kernel journals it.
    Refused(Box<Refusal>),
    /// A person must allow more.
    Ask(Question),
    /// A timed approval has come to cover it while it waited.
    Again,
    /// It was sent with the writes ahead, and did not run. It has kept its place in the queue.
    Behind(Ticket),
    /// Studio is not the one that we knew.
    OtherPlace,
    Unsent(Unsent),
}

/// Why [`Kernel::write`](super::Kernel::write) has changed nothing.
pub enum Unsent {
    /// In this mode the call only reads, and may do so.
    Reads(ReadPermit),
    /// The effect found nothing to write.
    Needless,
    /// A rule asks, and this actor cannot wait for a person.
    NeedsPerson,
    SafeMode(Problem),
    /// It was sent, or about to be, and did not run.
    NotRun(Problem),
    Stopped(Problem),
}

/// A write that was sent, as the journal now has it.
pub struct Written<R> {
    pub id: i64,
    pub settlement: Settlement,
    /// Or why none came.
    pub reply: Result<R>,
    /// What the checks that follow a write have to say.
    pub findings: Vec<Finding>,
}

/// What a check has to tell the write's client. No check runs after one that has rejected it.
pub enum Finding {
    Note(String),
    Rejected(String),
    /// As `Rejected`, and it says all that there is to say of the record.
    Held(String),
}

impl Attempt {
    /// What a person has let this write do.
    pub fn grants(&self) -> &[Grant] {
        &self.grants
    }

    pub fn protected(&self, call: &CallContext) -> ProtectedPaths {
        call.checked.classification().protected.less(&self.grants)
    }
}

impl<R> Sent<R> {
    pub fn unknown(why: Problem) -> Self {
        let (reply, late) = (None, None);
        Self::Unknown { why, reply, late }
    }
}

impl<R> From<Fault> for Sent<R> {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Lost(why) => Self::unknown(why),
            fault => Self::NotRun(fault),
        }
    }
}

impl From<Box<Refusal>> for Stop {
    fn from(refusal: Box<Refusal>) -> Self {
        Self::Refused(refusal)
    }
}

impl From<Problem> for Stop {
    fn from(problem: Problem) -> Self {
        Self::Unsent(Unsent::Stopped(problem))
    }
}

impl From<Unsent> for Problem {
    fn from(unsent: Unsent) -> Self {
        match unsent {
            Unsent::SafeMode(problem) | Unsent::Stopped(problem) => problem,
            Unsent::NotRun(problem) => Self::new(format!("Not applied. {problem}")),
            Unsent::NeedsPerson => {
                Self::new("One of the user's rules says that only a person may do this.")
            }
            Unsent::Reads(_) | Unsent::Needless => Self::new("This call changes nothing."),
        }
    }
}
