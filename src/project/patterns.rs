//! A project's `globIgnorePaths` and `syncRules`.

use std::path::{Path, PathBuf};

use globset::{Glob, GlobMatcher};

use super::formats::SyncRule;
use super::names::Role;

/// It is matched against paths from its project's folder.
#[derive(Debug, Clone)]
struct Pattern {
    base: PathBuf,
    glob: GlobMatcher,
}

/// Each with whether it ignores or takes back. The last that matches decides.
#[derive(Debug, Clone, Default)]
pub(super) struct Ignored(Vec<(Pattern, bool)>);

pub(super) struct Rule {
    include: Pattern,
    exclude: Option<Pattern>,
    suffix: Option<String>,
    usage: Usage,
}

#[derive(Clone, Copy)]
pub(super) enum Usage {
    Script(Role),
    Ignore,
    /// A model, text or data.
    Other,
}

impl Pattern {
    fn new(base: &Path, glob: &str) -> Result<Self, String> {
        let glob = Glob::new(glob).map_err(|error| error.to_string())?;
        let (base, glob) = (base.to_owned(), glob.compile_matcher());
        Ok(Self { base, glob })
    }

    fn matches(&self, path: &Path) -> bool {
        (path.strip_prefix(&self.base)).is_ok_and(|rest| self.glob.is_match(rest))
    }
}

impl Ignored {
    pub fn add(&mut self, base: &Path, globs: &[String]) -> Result<(), String> {
        for glob in globs {
            let taken_back = glob.strip_prefix('!');
            let pattern = Pattern::new(base, taken_back.unwrap_or(glob))?;
            self.0.push((pattern, taken_back.is_none()));
        }
        Ok(())
    }

    pub fn has(&self, path: &Path) -> bool {
        let last = self.0.iter().rfind(|(pattern, _)| pattern.matches(path));
        last.is_some_and(|(_, ignores)| *ignores)
    }
}

impl Rule {
    pub fn new(base: &Path, rule: SyncRule) -> Result<Self, String> {
        let usage = match rule.middleware.as_str() {
            "ignore" => Usage::Ignore,
            name => serde_json::from_value(name.into()).map_or(Usage::Other, Usage::Script),
        };
        Ok(Self {
            include: Pattern::new(base, &rule.pattern)?,
            exclude: rule
                .exclude
                .map(|glob| Pattern::new(base, &glob))
                .transpose()?,
            suffix: rule.suffix,
            usage,
        })
    }

    /// The name of the file's instance, and what that is.
    pub fn apply(&self, path: &Path) -> Option<(String, Usage)> {
        let is_excluded = self.exclude.as_ref().is_some_and(|it| it.matches(path));
        let path = Some(path).filter(|path| self.include.matches(path) && !is_excluded)?;
        let name = match &self.suffix {
            Some(suffix) => path.file_name()?.to_str()?.strip_suffix(suffix)?,
            None => path.file_stem()?.to_str()?,
        };
        Some((name.to_owned(), self.usage))
    }
}
