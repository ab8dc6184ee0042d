//! The parts that queries and mutations are made of.

use std::time::Duration;

use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Value, json};

use super::wire;
use crate::config::Geometry;
use crate::model::{
    Arguments, BridgeKind, Call, Change, Forward, Grant, Outline, ScriptPath, SeenText, Target,
};
use crate::policy::Allowance;
use crate::policy::{Permission, Permissions, Withheld};
use crate::problem::Problem;

/// The JSON Schema of the arguments of `Query::Observe`.
pub const OBSERVE_SCHEMA: &str = include_str!("observe.schema.json");

const DEFAULT_LABEL: &str = "Luau from an agent";

/// A [`Grant`] as the runtime takes and gives it: as data, where the journal has a sentence.
#[derive(Serialize, Deserialize)]
#[serde(remote = "Grant", rename_all = "lowercase")]
pub(super) enum GrantData {
    Once(String),
    Size {
        verb: String,
        count: u64,
    },
    Timed {
        id: i64,
        covers: String,
    },
    #[serde(rename = "rest_of_call")]
    RestOfCall {
        covers: String,
    },
    #[serde(skip)]
    Allowed {
        kind: String,
        rule: Option<String>,
    },
    #[serde(skip)]
    OwnWork {
        count: u64,
    },
}

pub(super) fn grants_as_data<S: Serializer>(grants: &[Grant], to: S) -> Result<S::Ok, S::Error> {
    #[derive(Serialize)]
    #[serde(untagged)]
    enum Data<'a> {
        Plain(#[serde(with = "GrantData")] &'a Grant),
        Methods { methods: Vec<String>, by: String },
    }
    to.collect_seq(grants.iter().filter_map(|grant| match grant {
        Grant::Allowed { kind, rule } => Some(Data::Methods {
            methods: Allowance::named(kind)?.methods().collect(),
            by: (rule.as_ref()).map_or(format!("`--allow {kind}`"), |rule| format!("rule {rule}")),
        }),
        // It has had its say in the limits that come with the grants.
        Grant::OwnWork { .. } => None,
        grant => Some(Data::Plain(grant)),
    }))
}

fn seconds<S: Serializer>(duration: &Duration, to: S) -> Result<S::Ok, S::Error> {
    to.serialize_f64(duration.as_secs_f64())
}

fn encoded<S: Serializer>(data: &Value, to: S) -> Result<S::Ok, S::Error> {
    to.serialize_str(&wire::encode_plain(data))
}

/// The caller's code, to run behind the guard. Its rights come from the message that holds it.
#[derive(Debug, Clone, Serialize)]
pub struct Run {
    /// It travels rewritten, as a part of the chunk.
    #[serde(skip)]
    pub code: String,
    pub operation: String,
    pub session: Option<String>,
    #[serde(serialize_with = "seconds")]
    pub deadline: Duration,
    pub extras: Option<Extras>,
    pub scripts: Option<ScriptWatch>,
    /// Nobody is there to answer. Code that has made edits is then rolled back to ask, if it can be.
    pub away: bool,
    pub ahead: Option<Ahead>,
    /// For a bridge's own Luau tool, the arguments of the call, which go along with the wrapped code.
    #[serde(skip)]
    pub bridge_arguments: Option<Arguments>,
}

impl Run {
    /// Code alone, for whichever place is open.
    pub fn new(code: &str, operation: &str, deadline: Duration) -> Self {
        Self {
            code: code.to_owned(),
            operation: operation.to_owned(),
            session: None,
            deadline,
            extras: None,
            scripts: None,
            away: false,
            ahead: None,
            bridge_arguments: None,
        }
    }

    /// The run of `code` for `call`, under a bridge's Luau tool or one of ours.
    pub fn of(
        call: &Call,
        code: &str,
        operation: &str,
        session: Option<&str>,
        deadline: Duration,
        geometry: Geometry,
    ) -> Result<Self, Problem> {
        Ok(Self {
            session: session.map(str::to_owned),
            extras: Extras::of(call, geometry)?,
            bridge_arguments: (call.bridge != BridgeKind::Native).then(|| call.arguments.clone()),
            ..Self::new(code, operation, deadline)
        })
    }
}

/// The operations of the runs that were under way as a write was sent. It runs only after all of
/// them, and only soon. `plugin/runtime/chain.luau` sees to that.
#[derive(Debug, Clone, Serialize)]
pub struct Ahead {
    pub first: String,
    pub last: String,
}

/// Has a run say which scripts it has shown, and end before it overwrites text that is not `known`.
#[derive(Debug, Clone, Serialize)]
pub struct ScriptWatch {
    pub known: Vec<KnownScript>,
    /// The code gives `UpdateSourceAsync` a function that ignores the old text.
    pub blind: bool,
    /// What the code prints reaches the client.
    pub prints: bool,
}

/// An [`Outline`] of what the client has seen, with a digest for its text.
#[derive(Debug, Clone, Serialize)]
pub struct KnownScript {
    steps: ScriptPath,
    digest: String,
    spans: Option<Vec<(usize, usize)>>,
    count: Option<(usize, usize)>,
}

impl KnownScript {
    pub fn new(path: &ScriptPath, seen: &SeenText) -> Self {
        let Outline { text, spans, count } = seen.outline();
        Self {
            steps: path.clone(),
            digest: wire::checksum(&text),
            spans,
            count,
        }
    }
}

/// What paused code is told.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Resumption {
    /// A person has agreed to what it asks.
    pub approved: bool,
    /// One for each source that it waits for.
    pub modules: Option<Vec<Rewritten>>,
    /// Why it must end, and roll back.
    pub stop: Option<String>,
}

/// A module's text as the guard runs it, or "line: message" if it does not compile.
#[derive(Debug, Clone, Serialize)]
pub struct Rewritten {
    pub text: Option<String>,
    pub error: Option<String>,
}

/// What a guarded run has beyond the guard.
#[derive(Debug, Clone, Serialize)]
pub struct Extras {
    geometry: Geometry,
    /// `args`, encoded. With it, the code gets `S` too.
    arguments: Option<String>,
    step: Option<Step>,
    /// The permissions that a skill lacks.
    withheld: Option<Vec<Withheld>>,
}

/// The step that a run makes in Studio's own history.
#[derive(Debug, Clone, Serialize)]
struct Step {
    /// The runtime adds the record's id, since Studio reports an undo by its name alone.
    label: String,
    labelled: bool,
}

impl Extras {
    pub(super) fn checks_geometry(&self) -> bool {
        self.geometry != Geometry::Off
    }

    pub(super) fn is_skills(&self) -> bool {
        self.withheld.is_some()
    }

    /// `None` for a bridge's Luau with no geometry rule, which then takes none of this code along.
    /// Read-only code moves nothing, so it is given `Geometry::Off`.
    fn of(call: &Call, geometry: Geometry) -> Result<Option<Self>, Problem> {
        if call.bridge != BridgeKind::Native {
            return Ok((geometry != Geometry::Off).then_some(Self {
                geometry,
                arguments: None,
                step: None,
                withheld: None,
            }));
        }
        let skill = (call.tool == "skills").then(|| {
            let name = call.arguments.get("name").and_then(Value::as_str);
            let held = call.arguments.get("permissions");
            let held = held.and_then(|held| Permissions::deserialize(held).ok());
            (name.unwrap_or_default(), held.unwrap_or_default())
        });
        let unlabelled = match &skill {
            Some((name, _)) => format!("Skill {name}"),
            None => DEFAULT_LABEL.to_owned(),
        };
        let withheld = skill.map(|(_, held)| Permission::all_but(&held));
        let label = call.arguments.get("undo_label").and_then(Value::as_str);
        let label = label.map(|label| label.replace(char::is_control, " "));
        let label = label.as_deref().map(str::trim).filter(|it| !it.is_empty());
        let arguments = call.arguments.get("args");
        Ok(Some(Self {
            geometry,
            withheld: withheld.transpose()?,
            arguments: Some(wire::encode_plain(arguments.unwrap_or(&json!({})))),
            step: Some(Step {
                label: label.unwrap_or(&unlabelled).to_owned(),
                labelled: label.is_some(),
            }),
        }))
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

/// What the bridge says it inserted. Nothing else that appeared is the call's.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Added {
    pub paths: Vec<String>,
    pub tags: Vec<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Apply {
    /// Overwrites later work. It never guesses at a target.
    pub force: bool,
    /// Applies what fits, and leaves the rest.
    pub partial: bool,
}

/// An instance that was created, or else moved out of `from`.
#[derive(Debug, Clone, Serialize)]
pub struct Deed {
    pub target: Target,
    pub from: Option<Target>,
}

/// A record, or the part of one that is left to do.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct Replayed<'a> {
    pub changes: &'a [Change],
    pub forward: Option<&'a Forward>,
    /// A person has asked for this very record, so something that only looks like its work is not it.
    pub named: bool,
}

/// A [`Replayed`] that owns its data.
#[derive(Debug, Clone, Serialize)]
pub struct RedoRecord {
    changes: Vec<Change>,
    forward: Option<Forward>,
    named: bool,
}

impl From<&Replayed<'_>> for RedoRecord {
    fn from(record: &Replayed<'_>) -> Self {
        Self {
            changes: record.changes.to_vec(),
            forward: record.forward.cloned(),
            named: record.named,
        }
    }
}

/// Where the camera was before it was moved.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Loan {
    was: Value,
}

/// A picture that the engine holds.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Exposure {
    picture: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PlayMode {
    Play,
    Run,
    Multiplayer,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Predicate,
    Script,
    Test,
    Input,
    Hotpatch,
    Push,
}

/// What runs behind the guard in a playtest.
#[derive(Debug, Clone, Serialize)]
pub struct Performance {
    pub role: Role,
    /// Empty where the runtime has the code.
    #[serde(skip)]
    pub code: String,
    #[serde(serialize_with = "encoded")]
    pub arguments: Value,
    /// A program of this name that runs already is ended first.
    pub name: Option<String>,
    #[serde(rename = "seconds", serialize_with = "seconds")]
    pub limit: Duration,
}
