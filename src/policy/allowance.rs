//! `policy/allow.toml`: the kinds of request that a person can approve in advance.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::permissions::Members;
use crate::model::Grant;

/// The file's head explains each key.
#[derive(Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Allowance {
    pub name: String,
    pub lets: String,
    #[serde(default)]
    members: Members,
    pub(super) answers: Option<Cause>,
    #[serde(default)]
    with_tool: bool,
}

/// What a check can ask about.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    NewDestination,
    FreeAsset,
    BigRemoval,
}

/// A set of kinds. It is stored as their names.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Vec<String>", into = "Vec<String>")]
pub struct Allowances(u64);

impl Allowance {
    /// A table that cannot be read allows nothing.
    pub fn all() -> &'static [Self] {
        #[derive(Deserialize)]
        struct Table {
            kind: Vec<Allowance>,
        }
        static ALL: LazyLock<Vec<Allowance>> = LazyLock::new(|| {
            let table = toml::from_str::<Table>(include_str!("../../policy/allow.toml"));
            table.map(|table| table.kind).unwrap_or_default()
        });
        &ALL
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        let is_it = |kind: &&Self| kind.name.eq_ignore_ascii_case(name.trim());
        Self::all().iter().find(is_it)
    }

    pub fn answering(cause: Cause) -> Option<&'static Self> {
        Self::all().iter().find(|it| it.answers == Some(cause))
    }

    /// `member` is in the guard's words: `DataStore:GetAsync on "Coins"`.
    pub fn covering(member: &str) -> Option<&'static Self> {
        let method = member.split(' ').next()?;
        let has_it = |kind: &&Self| kind.methods().any(|own| own == method);
        Self::all().iter().find(has_it)
    }

    /// Each like `DataStore:GetAsync`.
    pub fn methods(&self) -> impl Iterator<Item = String> {
        self.members.iter().flat_map(|(class, names)| {
            (names.split_whitespace()).map(move |name| format!("{class}:{name}"))
        })
    }

    pub fn of(grant: &Grant) -> Option<&'static Self> {
        match grant {
            Grant::Allowed { kind, .. } => Self::named(kind),
            _ => None,
        }
    }

    pub fn is_among(&self, grants: &[Grant]) -> bool {
        grants.iter().any(|grant| Self::of(grant) == Some(self))
    }
}

impl Cause {
    pub fn is_allowed_by(self, grants: &[Grant]) -> bool {
        Allowance::answering(self).is_some_and(|kind| kind.is_among(grants))
    }
}

impl Allowances {
    fn those(is_in: impl Fn(&Allowance) -> bool) -> Self {
        let kinds = Allowance::all().iter().zip(0..u64::BITS);
        Self(kinds.map(|(kind, bit)| u64::from(is_in(kind)) << bit).sum())
    }

    /// What an `allow` rule that names no kinds brings with it.
    pub(super) fn with_tool() -> Self {
        Self::those(|kind| kind.with_tool)
    }

    pub fn iter(self) -> impl Iterator<Item = &'static Allowance> {
        let kinds = Allowance::all().iter().zip(0..u64::BITS);
        kinds.filter_map(move |(kind, bit)| (self.0 >> bit & 1 == 1).then_some(kind))
    }

    pub fn is_empty(&self) -> bool {
        self.0 == 0
    }

    pub fn has(self, name: &str) -> bool {
        self.iter().any(|kind| kind.name == name)
    }

    /// Those that are in both.
    #[must_use]
    pub fn and(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    /// The grant of each, from `rule` or else from the mode.
    pub fn grants(self, rule: Option<&str>) -> impl Iterator<Item = Grant> {
        self.iter().map(move |kind| Grant::Allowed {
            kind: kind.name.clone(),
            rule: rule.map(str::to_owned),
        })
    }
}

impl TryFrom<Vec<String>> for Allowances {
    type Error = String;

    fn try_from(names: Vec<String>) -> Result<Self, String> {
        let kinds = names.iter().map(|name| {
            Allowance::named(name).ok_or_else(|| {
                let all = Vec::from(Self(u64::MAX)).join(", ");
                format!("{name:?} is not a kind of request. The kinds are {all}")
            })
        });
        let kinds = kinds.collect::<Result<Vec<_>, _>>()?;
        Ok(Self::those(|kind| kinds.contains(&kind)))
    }
}

impl From<Allowances> for Vec<String> {
    fn from(kinds: Allowances) -> Self {
        kinds.iter().map(|kind| kind.name.clone()).collect()
    }
}
