//! The facts about this computer that say where files are, as a plain value.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::home::{Home, chosen_home};
use crate::os;
use crate::problem::{Context, Problem, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum System {
    Windows,
    Macos,
    Linux,
}

#[derive(Debug, Clone)]
pub struct Machine {
    pub system: System,
    /// The user's folder, `~`.
    pub user: PathBuf,
    /// Those of the clients' variables that are set.
    pub variables: BTreeMap<String, PathBuf>,
    /// The working folder.
    pub project: PathBuf,
    /// This program, or its lasting copy, by its absolute path: a client that starts from an icon has no useful `PATH`.
    pub program: String,
    /// placeguard's home, if a client would not find it untold.
    pub chosen_home: Option<String>,
}

impl Machine {
    pub fn here(home: &Home) -> Result<Self> {
        let variable = |name: &str| std::env::var_os(name).filter(|value| !value.is_empty());
        let names = super::clients::known().variables.keys();
        let names = names.map(|key| variable_name(key));
        let chosen_home = chosen_home().map(|_| as_text(home.root()));
        let program = os::this_program().context("Cannot find placeguard's own program")?;
        Ok(Self {
            system: match std::env::consts::OS {
                "windows" => System::Windows,
                "macos" => System::Macos,
                _ => System::Linux,
            },
            user: std::env::home_dir()
                .ok_or_else(|| Problem::new("Cannot find your user folder."))?,
            variables: names
                .filter_map(|name| Some((name.to_owned(), variable(name)?.into())))
                .collect(),
            project: std::env::current_dir().context("Cannot read the working folder")?,
            program: as_text(program)?,
            chosen_home: chosen_home.transpose()?,
        })
    }

    /// The paths that a pattern of `policy/clients.toml` stands for.
    pub fn expand(&self, pattern: &str) -> Vec<PathBuf> {
        let mut parts = pattern.split('/');
        let roots = match parts.next().unwrap_or_default() {
            "~" => vec![self.user.clone()],
            first => match first.strip_prefix('$') {
                Some(name) => self.variable(name),
                None => vec![self.project.join(first)],
            },
        };
        parts.fold(roots, |folders, part| {
            let inside = folders.iter().map(|folder| match part.strip_suffix('*') {
                Some(start) => children(folder, start),
                None => vec![folder.join(part)],
            });
            inside.flatten().collect()
        })
    }

    fn variable(&self, key: &str) -> Vec<PathBuf> {
        let default = super::clients::known().variables.get(key);
        match self.variables.get(variable_name(key)) {
            Some(value) => vec![self.project.join(value)],
            None => default.map(|path| self.expand(path)).unwrap_or_default(),
        }
    }

    pub fn is_this_program(&self, command: &str) -> bool {
        let command = Path::new(command);
        command.is_absolute() && same_file(command, Path::new(&self.program))
    }
}

fn variable_name(key: &str) -> &str {
    key.split_once(':').map_or(key, |(name, _)| name)
}

fn children(folder: &Path, start: &str) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let fitting = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(start));
    let mut paths = Vec::from_iter(fitting.map(|entry| entry.path()));
    paths.sort();
    paths
}

pub(super) fn same_file(one: &Path, other: &Path) -> bool {
    one == other || matches!((one.canonicalize(), other.canonicalize()), (Ok(a), Ok(b)) if a == b)
}

pub(super) fn as_text(path: &Path) -> Result<String> {
    path.to_str().map(str::to_owned).ok_or_else(|| {
        Problem::new(format!(
            "{} cannot be named in a config, since it is not Unicode.",
            path.display()
        ))
    })
}
