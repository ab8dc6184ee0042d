//! `policy/permissions.toml`: which members of the engine each permission of a skill covers.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::LazyLock;

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

use crate::problem::{Context, Problem, Result};

const TABLE: &str = include_str!("../../policy/permissions.toml");

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "snake_case")]
#[value(rename_all = "snake_case")]
pub enum Permission {
    Http,
    Datastore,
    Remotes,
    DynamicCode,
    Transform,
    FrameLoop,
}

pub type Permissions = BTreeSet<Permission>;

/// By class, names separated by white space.
pub type Members = BTreeMap<String, String>;

/// The file's head explains each key.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Coverage {
    /// Reads on from "It lets a skill".
    #[serde(skip_serializing)]
    pub lets: String,
    pub methods: Members,
    pub properties: Members,
    pub events: Members,
    pub changes: Members,
    pub globals: String,
    foreign: bool,
    pub waits: Option<u32>,
}

/// What `plugin/runtime/tools/permissions.luau` stops a skill at.
#[derive(Debug, Clone, Serialize)]
pub struct Withheld {
    name: Permission,
    #[serde(flatten)]
    coverage: &'static Coverage,
}

impl Permission {
    pub fn all() -> impl Iterator<Item = Self> {
        Self::value_variants().iter().copied()
    }

    pub fn coverage(self) -> Result<&'static Coverage> {
        static ALL: LazyLock<Result<BTreeMap<Permission, Coverage>>> =
            LazyLock::new(|| toml::from_str(TABLE).context("policy/permissions.toml is not valid"));
        let coverage = ALL.as_ref().map_err(Problem::clone)?.get(&self);
        coverage.ok_or_else(|| Problem::new(format!("policy/permissions.toml lacks {self}.")))
    }

    /// Like `http, transform`.
    pub fn list(permissions: impl IntoIterator<Item = Self>) -> String {
        let names: Vec<_> = permissions.into_iter().map(|it| it.to_string()).collect();
        names.join(", ")
    }

    pub fn all_but(held: &Permissions) -> Result<Vec<Withheld>> {
        let lacking = Self::all().filter(|name| !held.contains(name));
        let withheld = |name: Self| name.coverage().map(|coverage| Withheld { name, coverage });
        lacking.map(withheld).collect()
    }
}

impl fmt::Display for Permission {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
