//! One `[[rule]]` of a rule file.

use std::collections::BTreeMap;
use std::num::NonZeroU64;
use std::time::Duration;

use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::allowance::Allowances;
use super::condition::{Condition, Fallible, items};
use super::protected::Source;
use super::recording::Template;
use super::scripts::{ReplacesScript, ShowsScript};
use super::subtree::Subtree;
use crate::config;
use crate::model::{Arguments, BridgeKind, Class, Decision, Scope};

pub const USER_FILE: &str = "rules.toml";

/// As a tool's name, any tool; among `arguments`, any argument.
pub(super) const ANY: &str = "*";

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Rule {
    /// None for every bridge. A built-in rule takes its file's.
    pub bridge: Option<BridgeKind>,
    #[serde(default, deserialize_with = "one_or_many")]
    pub tool: Vec<String>,
    /// Tells the rules of one tool apart.
    pub name: Option<String>,
    /// The rule matches if all of these hold…
    #[serde(default)]
    pub when: BTreeMap<String, Condition>,
    /// …and none of these.
    #[serde(default)]
    pub unless: BTreeMap<String, Condition>,
    /// In lower case. Empty for every client, and for every place.
    #[serde(default, deserialize_with = "selectors")]
    pub client: Vec<String>,
    #[serde(default, deserialize_with = "selectors")]
    pub place: Vec<String>,
    /// With one of these three, it matches only a call that turns out to do that.
    #[serde(default, deserialize_with = "subtrees")]
    pub subtree: Vec<Subtree>,
    pub removes: Option<NonZeroU64>,
    pub changes: Option<NonZeroU64>,

    pub class: Option<Class>,
    pub scope: Option<Scope>,
    /// The least that this rule demands, in any mode; or `allow`, which lifts an ask in Edit mode.
    pub decision: Option<Decision>,
    /// With `allow`: it approves these kinds of request, and leaves the call's own question.
    #[serde(default, deserialize_with = "kinds")]
    pub kinds: Allowances,
    pub reason: String,

    /// The arguments that the rule's author has seen, and for enums their values.
    #[serde(default)]
    pub arguments: Vec<String>,
    #[serde(default)]
    pub values: BTreeMap<String, Vec<Value>>,

    /// Arguments that hold a write back, and that a bridge which does not list them would ignore.
    #[serde(default)]
    pub only_if_listed: Vec<String>,

    /// It runs code outside the guard or changes the live game, so no approval for a time covers it.
    #[serde(default)]
    pub once: bool,
    /// How long it may go with no reply and no progress.
    #[serde(default, deserialize_with = "timeout")]
    pub timeout: Option<Duration>,

    pub record: Option<Template>,
    pub shows_script: Option<ShowsScript>,
    pub replaces_script: Option<ReplacesScript>,
    /// The argument that holds Luau.
    pub code: Option<String>,
    /// The arguments that name local files which the call reads.
    #[serde(default)]
    pub files: Vec<String>,
    #[serde(default)]
    pub files_or_urls: Vec<String>,
    /// The arguments that hold URLs, local paths that the call writes, and asset ids.
    #[serde(default)]
    pub urls: Vec<String>,
    #[serde(default)]
    pub outputs: Vec<String>,
    #[serde(default)]
    pub assets: Vec<String>,
    /// Its URLs may be on this computer.
    #[serde(default)]
    pub localhost: bool,
    #[serde(default)]
    pub starts_playtest: bool,
    pub control: Option<Control>,

    #[serde(default)]
    pub matches: Vec<Arguments>,
    #[serde(default)]
    pub not_matches: Vec<Arguments>,

    /// Its line in the user's file; none for a built-in rule.
    #[serde(skip)]
    pub user_line: Option<usize>,
}

/// What a call does to a playtest that outlasts it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Control {
    Start,
    /// And nothing else.
    Stop,
}

impl Rule {
    pub fn covers(&self, bridge: BridgeKind, tool: &str) -> bool {
        self.bridge.is_none_or(|own| own == bridge)
            && self.tool.iter().any(|own| own == tool || own == ANY)
    }

    pub fn is_conditional(&self) -> bool {
        !self.when.is_empty() || !self.unless.is_empty()
    }

    /// Whether only Studio can tell if it matches.
    pub fn is_fence(&self) -> bool {
        !self.subtree.is_empty() || self.sizes().next().is_some()
    }

    /// Whether it goes by more than a call's tool and arguments.
    pub fn has_context(&self) -> bool {
        self.is_fence() || !self.client.is_empty() || !self.place.is_empty()
    }

    /// Whether it is for `demand.rs` to apply.
    pub fn is_demand(&self) -> bool {
        self.has_context() || self.decision == Some(Decision::Allow)
    }

    pub fn objects(&self) -> bool {
        matches!(self.decision, Some(Decision::Ask | Decision::Deny))
    }

    pub fn sizes(&self) -> impl Iterator<Item = (&'static str, u64)> + use<> {
        let sizes = [("removes", self.removes), ("changes", self.changes)].into_iter();
        sizes.filter_map(|(verb, count)| Some((verb, count?.get())))
    }

    /// The threshold that it puts in place of the built-in one.
    pub fn own_size(&self) -> Option<u64> {
        let size = self.removes.map(NonZeroU64::get);
        size.filter(|_| self.decision == Some(Decision::Ask))
    }

    /// Without what it says of a tool's class and arguments.
    pub fn decision_alone(&self) -> Self {
        Self {
            class: None,
            scope: None,
            arguments: Vec::new(),
            values: BTreeMap::new(),
            ..self.clone()
        }
    }

    /// `chrrxs.selection.get` for a built-in rule; `rules.toml:12`, or `user.NAME`, for the user's.
    pub fn id(&self, bridge: BridgeKind, tool: &str) -> String {
        match (self.user_line, &self.name) {
            (None, None) => format!("{bridge}.{tool}"),
            (None, Some(name)) => format!("{bridge}.{tool}.{name}"),
            (Some(line), None) => format!("{USER_FILE}:{line}"),
            (Some(_), Some(name)) => format!("user.{name}"),
        }
    }

    /// What it decides and why, if it decides.
    pub fn source(&self, bridge: BridgeKind, tool: &str) -> Option<Source> {
        // More words follow it in a refusal.
        let reason = self.reason.trim();
        let stop = if reason.ends_with(char::is_alphanumeric) {
            "."
        } else {
            ""
        };
        Some(Source {
            rule: self.id(bridge, tool),
            reason: format!("{reason}{stop}"),
            decision: self.decision?,
        })
    }

    pub fn applies(&self, arguments: &Arguments) -> Fallible<bool> {
        // Every condition is evaluated, so that one that fails is never hidden by another.
        let mut applies = true;
        for (conditions, wanted) in [(&self.when, true), (&self.unless, false)] {
            for (path, condition) in conditions {
                applies &= condition.holds(arguments, path)? == wanted;
            }
        }
        Ok(applies)
    }

    /// The lists of arguments whose values are checked before a call is sent.
    pub fn checked(&self) -> [&Vec<String>; 5] {
        [
            &self.files,
            &self.files_or_urls,
            &self.urls,
            &self.outputs,
            &self.assets,
        ]
    }

    pub fn has_checks(&self) -> bool {
        self.starts_playtest || self.checked().iter().any(|list| !list.is_empty())
    }
}

fn timeout<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Duration>, D::Error> {
    config::timeout(input).map(Some)
}

fn one_or_many<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<String>, D::Error> {
    let value = Value::deserialize(input)?;
    let names = items(&value)
        .iter()
        .map(|name| name.as_str().map(str::to_owned));
    names
        .collect::<Option<Vec<_>>>()
        .filter(|names| !names.is_empty())
        .ok_or_else(|| Error::custom("expected a tool's name, or a list of names"))
}

/// One word or number, or a list of them, in lower case.
pub(super) fn words(value: &Value) -> Option<Vec<String>> {
    let words = items(value).iter().map(|item| match item {
        Value::String(word) if !word.trim().is_empty() => Some(word.trim().to_lowercase()),
        number => number.as_u64().map(|id| id.to_string()),
    });
    words.collect()
}

/// An empty list would read as "none" and mean "all". Place 0 is every unpublished one, and fits none.
fn selectors<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<String>, D::Error> {
    let fits_none = |word: &String| word == "0" || word.contains(ANY);
    words(&Value::deserialize(input)?)
        .filter(|words| !words.is_empty() && !words.iter().any(fits_none))
        .ok_or_else(|| {
            Error::custom("expected a name, an id or a list of them; for all, leave the key out")
        })
}

fn kinds<'de, D: Deserializer<'de>>(input: D) -> Result<Allowances, D::Error> {
    let names = one_or_many(input);
    let names = names.map_err(|_| Error::custom("expected a kind, or a list of kinds"))?;
    Allowances::try_from(names).map_err(Error::custom)
}

fn subtrees<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<Subtree>, D::Error> {
    let paths = one_or_many(input);
    let paths = paths.map_err(|_| Error::custom("expected a path, or a list of paths"))?;
    let subtrees = paths.iter().map(|path| Subtree::parse(path));
    subtrees.collect::<Result<_, _>>().map_err(Error::custom)
}
