//! What the tool, the command line and the dashboard show of skills.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::Serialize;

use super::{Deed, Name, Need, Skill, Store, built_in, preflight};
use crate::policy::Permissions;
use crate::problem::{Problem, Result};

const MOST_SNAPSHOTS: usize = 20;

#[derive(Debug, Clone, Default, Serialize)]
pub struct Summary {
    pub name: String,
    #[serde(flatten)]
    pub skill: Skill,
    pub built_in: bool,
    /// Declared, and not granted. It does not run while there are any.
    #[serde(skip_serializing_if = "Permissions::is_empty")]
    pub ungranted: Permissions,
    /// Only its snapshots are left.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub deleted: bool,
    /// Why its file cannot be used.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Details {
    #[serde(flatten)]
    pub summary: Summary,
    pub needs: Vec<Need>,
    /// Needed by the look of the text, and not declared.
    pub undeclared: Permissions,
    /// The latest, newest first.
    pub snapshots: Vec<Entry>,
    pub source: Option<String>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Entry {
    pub snapshot: u32,
    pub time: Timestamp,
    pub by: String,
    pub deed: Deed,
}

impl Summary {
    fn unusable(name: String, problem: &Problem) -> Self {
        Self {
            name,
            problem: Some(problem.to_string()),
            ..Self::default()
        }
    }
}

impl Details {
    /// Of text that need not be in the store.
    pub fn of(mut summary: Summary) -> Self {
        let source = Some(summary.skill.source.clone()).filter(|_| !summary.deleted);
        let needs = match Skill::compiled(source.as_deref().unwrap_or_default()) {
            _ if summary.deleted || summary.problem.is_some() => Ok(Vec::new()),
            compiled => compiled.and_then(|skill| preflight(&skill.source)),
        };
        let needs = needs.unwrap_or_else(|problem| {
            summary.problem = Some(problem.to_string());
            Vec::new()
        });
        let needed: Permissions = needs.iter().map(|need| need.permission).collect();
        Self {
            undeclared: &needed - &summary.skill.permissions,
            summary,
            needs,
            snapshots: Vec::new(),
            source,
        }
    }
}

impl Store {
    /// The user's own, then the built-in ones. One bad file hides no other.
    pub fn list(&self) -> Result<Vec<Summary>> {
        let (mut own, mut unusable) = (BTreeSet::from_iter(self.remembered()?), Vec::new());
        for (name, file) in self.files()? {
            let problem = match name {
                Ok(name) if Self::is_built_in(&name) => {
                    Problem::new(format!("{name} is the name of a built-in skill."))
                }
                Ok(name) => {
                    own.insert(name);
                    continue;
                }
                Err(problem) => problem,
            };
            let shown = file.file_name().unwrap_or_default().to_string_lossy();
            let problem = problem.hint("Rename the file.");
            unusable.push(Summary::unusable(shown.into_owned(), &problem));
        }
        own.retain(|name| !Self::is_built_in(name));
        let summary = |name: Name| match self.source(&name) {
            Ok(source) => self.summary(&name, source),
            Err(problem) => Summary::unusable(name.to_string(), &problem),
        };
        let own = own.into_iter().map(summary).chain(unusable);
        Ok(own.chain(built_in::names().map(summary)).collect())
    }

    /// A skill as it is now, or as it was in a snapshot.
    pub fn details(&self, name: &Name, snapshot: Option<u32>) -> Result<Details> {
        let source = match snapshot {
            Some(number) => self.snapshot(name, number)?.source,
            None => self.source(name)?,
        };
        let snapshots = self.snapshots(name, MOST_SNAPSHOTS)?;
        if source.is_none() && snapshots.is_empty() {
            return Err(self.missing(name));
        }
        let snapshots = snapshots.into_iter().map(|snapshot| Entry {
            snapshot: snapshot.number,
            time: snapshot.time,
            by: snapshot.by,
            deed: snapshot.deed,
        });
        Ok(Details {
            snapshots: snapshots.collect(),
            ..Details::of(self.summary(name, source))
        })
    }

    fn summary(&self, name: &Name, source: Option<String>) -> Summary {
        let mut summary = Summary {
            name: name.to_string(),
            built_in: Self::is_built_in(name),
            deleted: source.is_none(),
            ..Summary::default()
        };
        let Some(source) = source else {
            return summary;
        };
        let read = Skill::parse(&source).and_then(|it| Ok((self.ungranted(name, &it)?, it)));
        match read {
            Ok(read) => (summary.ungranted, summary.skill) = read,
            Err(problem) => {
                (summary.problem, summary.skill.source) = (Some(problem.to_string()), source);
            }
        }
        summary
    }
}
