//! What the runtime answers.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::payloads::GrantData;
use super::wire;
use crate::model::{Arguments, Change, Grant, Place, Receipt, Target, Value};
use crate::problem::Problem;

/// A reply that is only a list.
#[derive(Debug, Deserialize)]
pub struct List<T> {
    pub list: Vec<T>,
}

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
pub struct Identity {
    pub place: Place,
    /// The id of the place's experience.
    #[serde(default)]
    pub universe: u64,
    pub abilities: Abilities,
}

/// What Luau may do through this carrier, as probed on scratch objects.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Abilities {
    /// `shared` or `_G` lasts from one call to the next, and only plugins can reach it.
    pub state: bool,
    pub loadstring: bool,
    pub serialize: bool,
    pub script_editor: bool,
    pub script_source: bool,
    pub parent_scripts: bool,
    pub reflection: bool,
}

impl Abilities {
    /// Which promises cannot be kept here, a sentence each.
    pub fn shortfalls(&self) -> Vec<String> {
        let all = [
            (
                self.state,
                "Studio cannot store anything between calls: if a write's reply is lost, its \
                 outcome stays unknown; undo finds instances only by path; and a call whose \
                 changes do not fit in one reply is rolled back.",
            ),
            (
                self.serialize,
                "Instances cannot be copied out of Studio: a removal cannot be undone once the \
                 place is closed.",
            ),
            (
                self.script_editor,
                "The script editor cannot be reached: unsaved drafts are not seen, and a \
                 script of 200,000 bytes or more cannot be restored.",
            ),
            (
                self.script_source || self.script_editor,
                "Scripts cannot be written: an edit to one could not be undone, so it is refused.",
            ),
            (
                self.parent_scripts,
                "A script's Parent cannot be set: moving or removing a script could not be \
                 undone, so it needs your approval.",
            ),
            (
                self.reflection,
                "Properties cannot be listed: undo checks only the common ones for later work, \
                 and repairs only the common references.",
            ),
        ];
        let missing = all.into_iter().filter(|(able, _)| !able);
        missing.map(|(_, sentence)| sentence.to_owned()).collect()
    }
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(from = "CaptureReply")]
pub enum Captured {
    Ready {
        place: Place,
        pre_state: serde_json::Value,
        gaps: Vec<String>,
    },
    /// The bridge will find nothing either.
    Missing { place: Place },
    /// The path is ambiguous, or the change could not be reversed.
    Refused(Problem),
    /// A rule of the user's protects its target, or denies a change of that size.
    Forbidden { rule: String, problem: Problem },
    /// A member rule says that this is no plain edit.
    Needs { place: Place, need: Need },
}

#[derive(Deserialize)]
struct CaptureReply {
    place: Place,
    pre_state: Option<serde_json::Value>,
    #[serde(default)]
    gaps: Vec<String>,
    need: Option<Need>,
    refused: Option<String>,
    hint: Option<String>,
    rule: Option<String>,
}

impl From<CaptureReply> for Captured {
    fn from(reply: CaptureReply) -> Self {
        let (place, gaps, hint) = (reply.place, reply.gaps, reply.hint);
        match (reply.refused, reply.need, reply.pre_state) {
            (Some(cause), ..) => match (reply.rule, Problem { cause, hint }) {
                (Some(rule), problem) => Self::Forbidden { rule, problem },
                (None, problem) => Self::Refused(problem),
            },
            (_, Some(need), _) => Self::Needs { place, need },
            (_, _, Some(pre_state)) => Self::Ready {
                place,
                pre_state,
                gaps,
            },
            _ => Self::Missing { place },
        }
    }
}

/// How one change of an undo compares with the place.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Fit {
    Fits,
    Already,
    Conflict {
        why: String,
        now: Option<Value>,
        /// Whether force goes past it.
        #[serde(default)]
        forceable: bool,
        /// In what is to be removed: what has been done since it was made.
        #[serde(default)]
        later: Vec<Change>,
    },
}

/// What an undo would do.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
pub struct Planned {
    #[serde(deserialize_with = "with_repeats")]
    pub fits: Vec<Vec<Fit>>,
    /// From the place as it is to the place as it would be, if all that can go ahead did.
    pub changes: Vec<Change>,
    /// As [`Applied::remainder`].
    pub remainder: Vec<String>,
    /// Of the changes and the conflicts, with all that is overwritten or deleted.
    pub digest: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
pub struct Applied {
    /// False when a conflict, or a write that the engine refused, left the place as it was.
    pub done: bool,
    /// Nothing was written, because the plan is no longer the one that was shown.
    #[serde(default)]
    pub outdated: bool,
    #[serde(deserialize_with = "with_repeats")]
    pub fits: Vec<Vec<Fit>>,
    pub receipt: Receipt,
    /// What was not restored, a sentence each.
    pub remainder: Vec<String>,
}

#[derive(Debug, Deserialize)]
#[serde(tag = "trial", content = "ran", rename_all = "snake_case")]
pub enum TrialEnd<R = Ran> {
    Read(Box<R>),
    Behind,
    NeedsTurn,
}

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
pub struct Ran {
    pub place: Place,
    pub ending: Ending,
    /// After a rollback, what could not be rolled back. Its gaps name every grant that was used.
    pub receipt: Receipt,
    /// What the code had changed when it stopped for a person.
    #[serde(default)]
    pub preview: Option<Vec<Change>>,
    /// Whether it had changed the place before it was rolled back.
    #[serde(default)]
    pub rolled_back: bool,
    /// What a dry run could not take back.
    #[serde(default)]
    pub residue: Receipt,
    /// What the code printed. The carrier's own `print` and `warn` got it too.
    pub output: Vec<String>,
    /// The threads, connections and tweens that ended with the call, a sentence each.
    pub cut_short: Vec<String>,
    /// It ran in a playtest, where nothing is recorded.
    pub temporary: bool,
    #[serde(default)]
    pub report: Report,
    /// With a `ScriptWatch`: the scripts whose whole text it has returned or printed.
    #[serde(default)]
    pub shown: Vec<ScriptText>,
    /// The script that it ended for: its text is not as the client has seen it.
    #[serde(default)]
    pub unseen: Option<ScriptText>,
}

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
pub struct ScriptText {
    pub target: Target,
    /// Left out where the reply has no room for it.
    pub text: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Ending {
    /// `None` for nil.
    Returned(#[serde(deserialize_with = "text_or_false")] Option<String>),
    /// As the bridge would word it, with the caller's line numbers.
    Failed(String),
    /// `what` reads like "sets Workspace.Door.Anchored".
    Refused {
        line: Option<u32>,
        what: String,
    },
    /// It could not wait for a person, and may start again once they agree.
    Needs(Need),
    /// It has not ended: it waits for a person, until `Mutation::Resume`.
    Paused(Need),
    Deadline,
}

/// Something that waits for a person.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
pub struct Need {
    /// What lets the call past it, once a person has agreed.
    #[serde(with = "GrantData")]
    pub grant: Grant,
    pub what: String,
    pub why: String,
    pub line: Option<u32>,
    /// What a standing approval for it would cover, if there may be one.
    #[serde(default)]
    pub member: Option<String>,
}

/// What a run with `Extras` says besides its ending.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
pub struct Report {
    pub duration_ms: u64,
    pub warnings: Vec<String>,
    pub presses: Vec<Press>,
}

/// One of our steps was undone, or redone, in Studio's own history.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
pub struct Press {
    pub record: i64,
    pub operation: String,
    pub redo: bool,
    /// In Unix seconds.
    pub time: i64,
}

/// What Studio knows of an operation whose reply did not arrive.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(from = "KeptReply")]
pub enum Kept {
    Finished(Finished),
    Running,
    /// The runtime now refuses that operation, should it arrive late.
    NeverStarted,
    Unknowable,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Finished {
    Ran(Box<Ran>),
    Applied(Applied),
}

#[derive(Deserialize)]
struct KeptReply {
    status: String,
    ran: Option<Box<Ran>>,
    applied: Option<Applied>,
}

impl From<KeptReply> for Kept {
    fn from(reply: KeptReply) -> Self {
        match (reply.status.as_str(), reply.ran, reply.applied) {
            (_, Some(ran), _) => Self::Finished(Finished::Ran(ran)),
            (_, _, Some(applied)) => Self::Finished(Finished::Applied(applied)),
            ("running", ..) => Self::Running,
            ("never", ..) => Self::NeverStarted,
            _ => Self::Unknowable,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct Observed {
    #[serde(deserialize_with = "with_rows_split")]
    pub seen: Arguments,
    pub presses: Vec<Press>,
}

/// What the geometry rules make of a change that is already made.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
pub struct Review {
    pub sentences: Vec<String>,
    pub rejected: bool,
}

/// Every script of a place.
#[derive(Debug, Deserialize)]
pub struct Scripts {
    pub scripts: Vec<Script>,
    /// Each text once.
    pub texts: Vec<String>,
    /// The positions of the edits whose script cannot be found. It may be there under another name.
    pub lost: Vec<usize>,
}

#[derive(Debug, Deserialize)]
pub struct Script {
    pub path: String,
    /// Its position in `texts`, unless it cannot be read.
    pub text: Option<usize>,
    /// Whether one of the deeds created it.
    pub made: bool,
    /// The positions of the edits that were made to it.
    #[serde(default)]
    pub edits: Vec<usize>,
}

/// What Roblox says of an asset. What it leaves out counts against the asset.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Listing {
    pub name: String,
    pub creator: String,
    /// In Robux.
    pub price: f64,
    /// Whether anyone may take it.
    pub free: bool,
    /// Whether it belongs to who is signed in, or to the experience's owner.
    pub own: bool,
    /// Whether the place is part of an experience, which can be granted permissions.
    pub published: bool,
}

/// What a DataModel says of itself.
#[derive(Debug, Deserialize)]
pub struct Hello {
    pub players: usize,
    /// It differs for each playtest.
    pub mark: String,
    /// Whether it has a place's id or an experience's.
    pub has_id: bool,
}

/// Both are 0 for a place that was never published.
#[derive(Debug, Clone, Copy, Deserialize)]
pub struct Experience {
    pub universe: u64,
    pub place: u64,
}

/// Rows of red, green and blue bytes, in base64.
#[derive(Debug, Deserialize)]
pub struct Pixels {
    pub width: u32,
    pub height: u32,
    pub pixels: String,
}

/// How much of a closed session the place holds.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
pub struct Saved {
    /// The save was made after this many of its records.
    pub count: usize,
    /// The positions of those among them that someone has taken back by hand.
    pub reverted: Vec<usize>,
    /// Whether they have left a trace. If not, the save may be older than all of them.
    pub anchored: bool,
}

/// What a redo would do with one record.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
pub struct Prospect {
    pub fits: Vec<Fit>,
    /// For each change: whether it fits, is not in the place, and is not superseded by a later one.
    pub lasting: Vec<bool>,
    /// Whether the record holds too little to be applied.
    pub lost: bool,
}

impl AsMut<[Fit]> for Prospect {
    fn as_mut(&mut self) -> &mut [Fit] {
        &mut self.fits
    }
}

/// Reads the steps of a plan, in which `restore/repeats.luau` has left each long text only once.
fn with_repeats<'de, D, Step>(deserializer: D) -> Result<Vec<Step>, D::Error>
where
    D: serde::Deserializer<'de>,
    Step: Deserialize<'de> + AsMut<[Fit]>,
{
    let mut steps = Vec::<Step>::deserialize(deserializer)?;
    let mut earlier = Vec::<&Value>::new();
    for fit in steps.iter_mut().flat_map(AsMut::as_mut) {
        let Fit::Conflict { now: Some(now), .. } = fit else {
            continue;
        };
        if now.kind == "repeat" {
            let first = now.text.parse().ok().and_then(|at: usize| earlier.get(at));
            let first = first.ok_or_else(|| serde::de::Error::custom("it repeats no value"))?;
            now.clone_from(first);
        }
        earlier.push(now);
    }
    Ok(steps)
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
pub struct Replay {
    #[serde(deserialize_with = "with_repeats")]
    pub records: Vec<Prospect>,
    /// What a member rule leaves to a person, a sentence each.
    pub asks: Vec<String>,
}

#[derive(Debug, Clone, Default, Deserialize)]
pub struct News {
    #[serde(deserialize_with = "each_encoded")]
    pub notes: Vec<Note>,
    #[serde(default, deserialize_with = "encoded")]
    pub ended: Option<Summary>,
    /// What it waits for a person to agree to.
    #[serde(default, deserialize_with = "encoded")]
    pub asks: Option<Need>,
    /// The DataModel has no such program.
    #[serde(default)]
    pub unknown: bool,
}

/// An assertion whose result has changed, or with no `ok` a milestone.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Note {
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ok: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
}

#[derive(Debug, Clone, Deserialize)]
pub struct Summary {
    pub ending: Ending,
    /// It was told to end, or its lease ran out.
    pub halted: bool,
    /// Every assertion that failed, whether or not it was noted.
    pub failures: u64,
    /// The notes that found no room.
    pub dropped: u32,
    /// What it did with approval, a sentence each.
    pub gaps: Vec<String>,
    /// Its last lines.
    pub output: Vec<String>,
    pub duration_ms: u64,
}

/// The rows travel as one text, a line each.
fn with_rows_split<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Arguments, D::Error> {
    let mut seen = Arguments::deserialize(from)?;
    if let Some(rows) = seen.get_mut("rows") {
        let lines = rows.as_str().unwrap_or_default().split_terminator('\n');
        *rows = lines.collect();
    }
    Ok(seen)
}

/// A Luau table cannot hold nil, so the runtime writes `false`.
fn text_or_false<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Option<String>, D::Error> {
    Ok(match serde_json::Value::deserialize(from)? {
        serde_json::Value::String(text) => Some(text),
        _ => None,
    })
}

/// The board holds only strings, so what is on it is a reply within the reply.
fn decode<T: DeserializeOwned, E: serde::de::Error>(text: &str) -> Result<T, E> {
    serde_json::from_value(wire::decode(text).map_err(E::custom)?).map_err(E::custom)
}

fn encoded<'de, D: serde::Deserializer<'de>, T: DeserializeOwned>(from: D) -> Result<T, D::Error> {
    decode(&String::deserialize(from)?)
}

fn each_encoded<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Vec<Note>, D::Error> {
    let texts = Vec::<String>::deserialize(from)?;
    texts.iter().map(|text| decode(text)).collect()
}
