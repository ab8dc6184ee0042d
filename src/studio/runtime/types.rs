//! What the runtime is asked, and what it answers.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::model::{Arguments, Change, Place, Receipt, Value};
use crate::policy::ProtectedPaths;
use crate::problem::Problem;

/// A way to run Luau in one DataModel of one Studio.
///
/// Our chunks catch their own errors. So when a bridge answers that it could not compile or load
/// one, that is [`Fault::NotRun`], and the runtime then finds out whether it was too long.
pub trait Carrier: Sync {
    /// Runs a chunk in Studio and gives the one string that it returns, perhaps cut short.
    fn evaluate(&self, code: String) -> impl Future<Output = Result<String, Fault>> + Send;

    /// The same, for a chunk that runs the caller's code. One call can take several, as when the
    /// code requires a module; the last one holds all that it printed.
    fn evaluate_call(&self, code: String) -> impl Future<Output = Result<String, Fault>> + Send {
        self.evaluate(code)
    }

    /// Whether a chunk may be followed by a NUL and a text, which it gets as `...`. Then many
    /// requests are the same chunk, and Studio compiles it once.
    fn takes_data(&self) -> bool {
        false
    }

    /// Whether it was aimed at a playtest. Code that may not ask `IsEdit` cannot always tell.
    fn is_playtest(&self) -> bool {
        false
    }

    /// The user's rules that bind the writes which go this way.
    fn fence(&self) -> Option<&ProtectedPaths> {
        None
    }
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    /// It certainly did not run.
    #[error("{0}")]
    NotRun(Problem),
    /// It may have run.
    #[error("{0}")]
    Lost(Problem),
    /// The session is not the expected one. Nothing ran.
    #[error("Studio has another place open, or has reopened this one")]
    OtherPlace,
}

/// The habits of a bridge that the runtime has to share.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Dialect {
    pub paths: Paths,
    pub results: Results,
}

/// How a bridge resolves a path string.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Paths {
    Chrrxs,
    Official,
    /// As chrrxs's, and `Door#2` is the second sibling of that name.
    Native,
}

/// How a bridge turns a returned value, or an error, into text.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Results {
    Chrrxs,
    Official,
    Native,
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
                "Studio keeps nothing between calls: a write whose reply is lost stays unknown, \
                 undo finds instances by path alone, and a call whose record does not fit in one \
                 reply is rolled back.",
            ),
            (
                self.serialize,
                "Instances cannot be copied out of Studio: a removal cannot be undone once the \
                 place is closed.",
            ),
            (
                self.script_editor,
                "The script editor is out of reach: unsaved drafts are not seen, and a script of \
                 200,000 bytes or more cannot be restored.",
            ),
            (
                self.script_source || self.script_editor,
                "Scripts cannot be written: an edit to one could not be undone, so it is refused.",
            ),
            (
                self.parent_scripts,
                "Scripts cannot be parented: moving or removing one could not be undone, so it \
                 waits for a person.",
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

/// What a bridge's tool is about to change. Paths are as the caller wrote them.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Watch {
    /// With `may_create`, the tool makes missing folders and the script, even when it then fails.
    Source { path: String, may_create: bool },
    /// Every script at or under a path; the empty path is the whole place.
    Sources {
        under: String,
        matching: Option<Matching>,
    },
    /// `values` are the intended ones by name, as far as known. Member rules look at them.
    Properties {
        path: String,
        names: Vec<String>,
        values: Arguments,
    },
    /// An existing instance that the tool rewrites or replaces.
    Subtree { path: String },
    /// `model` is the model file in base64, if the call carries it. Member rules look into it.
    Insertion {
        parent: String,
        model: Option<String>,
    },
}

/// Narrows a watch to the scripts that a search would find.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Matching {
    pub text: String,
    /// Whether `text` is a Lua pattern.
    pub pattern: bool,
    pub case_sensitive: bool,
}

#[derive(Debug, Clone, PartialEq)]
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

/// What the bridge says it inserted. Nothing else that appeared is the call's.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Added {
    pub paths: Vec<String>,
    pub tags: Vec<String>,
    /// Moves what was added out of its staging folder, and removes that folder if it is left empty.
    pub move_to_workspace: bool,
}

/// How one change of an undo compares with the place.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Fit {
    Fits,
    Already,
    Conflict { why: String, now: Option<Value> },
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Apply {
    /// Overwrites later work. It never guesses at a target.
    pub force: bool,
    /// Applies what fits, and leaves the rest.
    pub partial: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
pub struct Applied {
    /// False when a conflict, or a write that the engine refused, left the place as it was.
    pub done: bool,
    pub fits: Vec<Vec<Fit>>,
    pub receipt: Receipt,
    /// What was not restored, a sentence each.
    pub remainder: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Rights {
    ReadOnly,
    Edit,
    /// Runs as `Edit`, and rolls back. The receipt lists what would have changed.
    DryRun,
}

#[derive(Debug, Clone, Copy)]
pub struct Run<'a> {
    pub code: &'a str,
    pub rights: Rights,
    pub operation: &'a str,
    pub session: Option<&'a str>,
    pub grants: &'a [String],
    pub deadline: Duration,
}

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
pub struct Ran {
    pub place: Place,
    pub ending: Ending,
    /// After a rollback, what could not be rolled back. Its gaps name every grant that was used.
    pub receipt: Receipt,
    /// What the code had changed when it stopped for a person. All of it was rolled back.
    #[serde(default)]
    pub preview: Option<Vec<Change>>,
    /// What the code printed. The carrier's own `print` and `warn` got it too.
    pub output: Vec<String>,
    /// The threads, connections and tweens that ended with the call, a sentence each.
    pub cut_short: Vec<String>,
    /// It ran in a playtest, where nothing is recorded.
    pub temporary: bool,
    #[serde(default)]
    pub report: super::Report,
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
    Needs(Need),
    Deadline,
}

/// Something that waits for a person.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
pub struct Need {
    /// The member with its actual arguments. Passing it in `grants` allows exactly that, once.
    pub grant: String,
    pub what: String,
    pub why: String,
    pub line: Option<u32>,
    /// What a standing approval for it would cover, if there may be one.
    #[serde(default)]
    pub member: Option<String>,
}

/// What Studio knows of an operation whose reply did not arrive.
#[derive(Debug, Clone, PartialEq, Eq)]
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

/// A Luau table cannot hold nil, so the runtime writes `false`.
fn text_or_false<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Option<String>, D::Error> {
    Ok(match serde_json::Value::deserialize(from)? {
        serde_json::Value::String(text) => Some(text),
        _ => None,
    })
}
