//! Every message to the runtime. `plugin/runtime/protocol.luau` is the other end.
//!
//! Each variant's comment names its reply.

use serde::Serialize;
use serde_json::Value;

use super::nearby::Wanted;
use super::payloads::{
    Added, Apply, Deed, Exposure, Loan, Performance, PlayMode, RedoRecord, Replayed, Resumption,
    Rewritten, Run, Watch, grants_as_data,
};
use crate::config::Geometry;
use crate::model::{Arguments, Change, Forward, Grant, Target};
use crate::policy::ProtectedPaths;

/// A request that cannot change the place, and so needs no permit.
///
/// One that names a `session` fails with `Fault::OtherPlace` in any other.
#[derive(Debug, Clone, Copy, Serialize)]
#[serde(tag = "query", rename_all = "snake_case")]
pub enum Query<'a> {
    /// Which place this is, and what the carrier allows: `Identity`.
    Identify,
    /// Reads what a bridge's tool is about to change: `Captured`.
    Capture {
        operation: &'a str,
        watch: &'a Watch,
        #[serde(serialize_with = "grants_as_data")]
        grants: &'a [Grant],
        protected: &'a ProtectedPaths,
    },
    /// How many instances each protected path fits: `List<u64>`.
    Roots { protected: &'a ProtectedPaths },
    /// Compares the place with what `Capture` read: `Receipt`. A staged model stays where it lies.
    ReadBack {
        operation: &'a str,
        pre_state: &'a Value,
        added: &'a Added,
    },
    /// What [`Mutation::Apply`] would do now: `Planned`. `forwards` may hold a step's
    /// `Receipt::forward`, whose copies show the later work in what that step removes.
    Plan {
        session: &'a str,
        steps: &'a [&'a [Change]],
        force: bool,
        /// Whether `Planned::changes` and its digest are wanted, which can be as large as the steps.
        effect: bool,
        forwards: &'a [Option<&'a Forward>],
    },
    /// What became of a run, an undo or a redo whose reply did not arrive: `Kept`. Code that is
    /// paused has lost its controller then, and ends.
    Receipt {
        session: &'a str,
        operation: &'a str,
    },
    /// Describes a part of the place: `Observed`. A mistake in the arguments is `Fault::NotRun`.
    Observe { arguments: &'a Arguments },
    /// Where some parts are now, and their neighbours: `Nearby`. It is the one view that names a
    /// session, so no client can ask for it.
    #[serde(rename = "observe")]
    Nearby {
        session: &'a str,
        arguments: &'a Wanted,
    },
    /// Holds changes that are already made to the geometry rules: `Review`.
    Review {
        changes: &'a [&'a Change],
        rule: Geometry,
    },
    /// `Experience`.
    Experience,
    /// These instances with their descendants, less any that have left the place: `List<Node>`.
    Tree {
        session: &'a str,
        roots: &'a [&'a Target],
    },
    /// `Scripts`. The `deeds` are in the order in which they were done.
    Scripts {
        deeds: &'a [Deed],
        edits: &'a [&'a Target],
    },
    /// What Roblox says of an asset: `Listing`.
    Listing { asset: u64 },
    /// How much of each closed session the place holds: `List<Saved>`. `closed` has the records of
    /// those sessions, and `open` those of this one, all oldest first. It fails after `seconds`.
    Survey {
        session: &'a str,
        closed: &'a [Vec<Replayed<'a>>],
        open: &'a [Replayed<'a>],
        /// Whether there are older records. The first session's count then holds only if it is anchored.
        older: bool,
        seconds: Option<f64>,
    },
    /// How these would fit in a redo, oldest first: `Replay`.
    Replay {
        session: &'a str,
        records: &'a [Replayed<'a>],
    },
    /// Has the engine take a picture of the viewport: `Exposure`.
    Shoot,
    /// Reads that picture, at no more than `longest` pixels a side: `Pixels`.
    Develop {
        #[serde(flatten)]
        exposure: &'a Exposure,
        longest: u32,
    },
    /// Runs the caller's code behind the guard, which refuses every write: `Ran`.
    Run(&'a Run),
    /// The same, for code that may write and seems not to: `TrialEnd`. It ends without a trace where
    /// it would write or wait, and does not start unless the trial `after` has ended as a read.
    Trial {
        #[serde(flatten)]
        run: &'a Run,
        after: Option<&'a str>,
    },
    /// Lets such code go on with the modules that it waits for: `Ran`.
    Supply {
        operation: &'a str,
        modules: &'a [Rewritten],
    },
    /// In the edit DataModel: whether a playtest runs.
    PlaytestState,
    /// In the edit DataModel: copies of these instances, and where they are.
    Pack { paths: &'a [String] },
    /// Which DataModel this is, and who is playing: `Hello`.
    Hello,
    /// In a playtest: its first errors.
    Errors,
}

/// A request that may change the place, or Studio. It owns its data, so that a permit can own it.
#[derive(Debug, Clone, Serialize)]
#[serde(tag = "mutation", rename_all = "snake_case")]
pub enum Mutation {
    /// Runs the caller's code behind the guard: `Ran`. A dry run is rolled back, and its receipt
    /// lists what would have changed.
    Run {
        #[serde(flatten)]
        run: Run,
        dry_run: bool,
    },
    /// Answers paused code: `Ran`. With no answer it keeps waiting, and the reply is empty.
    Resume {
        operation: String,
        #[serde(flatten)]
        answer: Resumption,
    },
    /// Undoes: `Applied`. Each step is all of one record's changes, reversed, the newest first.
    Apply {
        session: String,
        operation: String,
        steps: Vec<Vec<Change>>,
        how: Apply,
        /// A `Planned::digest`. If the plan has another by now, nothing is written.
        shown: Option<String>,
    },
    /// Applies records again, oldest first: `Applied`. With `partial`, as much as fits.
    Redo {
        session: String,
        operation: String,
        records: Vec<RedoRecord>,
        partial: bool,
    },
    /// As [`Query::ReadBack`], after moving what was added to the workspace: `Receipt`. A staging
    /// folder that the call made is removed if that leaves it empty.
    Unstage {
        operation: String,
        pre_state: Value,
        added: Added,
    },
    /// Points the camera at an instance, until `PutBack` or for 20 s: `Loan`.
    Frame {
        path: String,
    },
    PutBack(Loan),
    /// Has a guarded run end, and roll back, as soon as it waits.
    Interrupt {
        operation: String,
    },
    /// In the edit DataModel. It does not wait for the playtest to come up.
    Start {
        mode: PlayMode,
        players: usize,
    },
    /// In the server. It does not wait for the playtest to end.
    Finish,
    /// In the server.
    AddPlayers {
        players: usize,
    },
    /// In the server: ends the playtest after this long, or once `program` is no longer visited.
    Fuse {
        program: String,
        seconds: f64,
    },
    /// Renews a program's lease, or ends it, and waits up to `wait` seconds for `News`.
    Visit {
        program: String,
        /// How many of its notes have arrived.
        after: usize,
        wait: f64,
        halt: bool,
        /// A person has agreed to what it asks.
        approved: bool,
    },
    /// In a playtest: starts a program, and gives the `News` of it up to its first wait.
    Perform {
        #[serde(rename = "operation")]
        program: String,
        #[serde(flatten)]
        performance: Performance,
        may_send_input: bool,
    },
}

/// What a mutation may do. It comes from the permit, never from the caller.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Authority {
    /// The id of the write's record.
    pub record: i64,
    #[serde(serialize_with = "grants_as_data")]
    pub grants: Vec<Grant>,
    /// The user's rules that still bind it, given those grants.
    pub protected: ProtectedPaths,
}
