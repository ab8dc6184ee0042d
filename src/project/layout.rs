//! What the files stand for. It holds no script's text.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::formats::Values;
use super::names::{self, Dialect, Names, Role};
use super::patterns::Ignored;

/// What says where the files go. Its paths are from the root.
#[derive(Debug, Clone)]
pub enum Source {
    /// Folders, and the instance that each stands for. None holds another.
    Folders(Vec<(PathBuf, Names)>),
    Project(PathBuf),
}

/// A script, or an instance of which a project file or an `init.meta.json` has more to say than its name.
pub struct Node {
    /// The script's file, or else the file that tells of it.
    pub path: PathBuf,
    pub script: Option<Script>,
    /// Of an instance that is no script. With none, any will do.
    pub class: Option<String>,
    pub values: Values,
    /// Why it cannot be used.
    pub problem: Option<String>,
}

#[derive(Clone, Copy)]
pub struct Script {
    pub role: Role,
    pub dialect: Dialect,
    /// Whether its file stands for its folder.
    pub is_init: bool,
}

#[derive(Default)]
pub struct Layout {
    pub nodes: BTreeMap<Names, Node>,
    /// Each instance that may have children, and the folder for their files if there is one.
    pub folders: BTreeMap<Names, Option<PathBuf>>,
    /// What could not be read, and why. Nothing is known of what is inside these instances.
    pub unread: BTreeMap<Names, (PathBuf, String)>,
    /// Instances whose optional folder is missing, or that hold a broken project, whose name is thus unknown.
    pub(super) in_doubt: BTreeSet<Names>,
    /// The instances that Rojo makes of models and data, and their files.
    pub models: BTreeMap<Names, PathBuf>,
    /// What is read and not mirrored, and why.
    pub unmirrored: BTreeSet<(PathBuf, String)>,
    /// For new files.
    pub dialect: Dialect,
    pub(super) ignored: Ignored,
}

impl Node {
    pub(super) fn new(path: &Path) -> Self {
        Self {
            path: path.to_owned(),
            script: None,
            class: None,
            values: Values::default(),
            problem: None,
        }
    }
}

impl Layout {
    pub(super) fn add(&mut self, names: Names, node: Node) {
        match self.nodes.entry(names) {
            Entry::Vacant(entry) => drop(entry.insert(node)),
            Entry::Occupied(mut entry) => {
                let twin = shown(&node.path);
                entry.get_mut().problem =
                    Some(format!("{twin} is another file for the same script"));
            }
        }
    }

    pub fn script(&self, names: &[String]) -> Option<(&Node, Script)> {
        self.nodes
            .get(names)
            .and_then(|node| Some((node, node.script?)))
    }

    pub fn is_unread(&self, names: &[String]) -> bool {
        self.unread.contains_key(&[] as &[String])
            || names::ancestry(names).any(|at| self.unread.contains_key(at))
    }

    /// Whether a script may belong there although it has no file.
    pub fn is_unknown(&self, names: &[String]) -> bool {
        self.is_unread(names)
            || names::ancestry(names)
                .any(|at| self.models.contains_key(at) || self.in_doubt.contains(at))
    }

    /// Whether any node is at that path, or inside it.
    pub fn reaches(&self, names: &[String]) -> bool {
        names::within(&self.nodes, names).next().is_some()
    }

    /// The outermost instances that have a file or a folder.
    pub fn roots(&self) -> Vec<&Names> {
        let folders = self.folders.iter().filter(|(_, folder)| folder.is_some());
        let scripts = self.nodes.iter().filter(|(_, node)| node.script.is_some());
        let all = folders.map(|(at, _)| at).chain(scripts.map(|(at, _)| at));
        let mut roots = Vec::from_iter(BTreeSet::from_iter(all.filter(|at| !at.is_empty())));
        roots.dedup_by(|inner, outer| inner.starts_with(outer));
        roots
    }

    /// Where a script that has no file yet goes, if the project would read it there. One that holds
    /// other scripts becomes a folder.
    pub fn path_for(&self, names: &[String], role: Role, holds_scripts: bool) -> Option<PathBuf> {
        let (at, folder) = names::ancestry(names).find_map(|at| self.folders.get_key_value(at))?;
        let below = names.strip_prefix(at.as_slice())?;
        let (own, parents) = match below.split_last().filter(|_| !holds_scripts) {
            Some((own, parents)) => (Some(own.as_str()), parents),
            None => (None, below),
        };
        let mut path = folder.clone()?;
        path.extend(parents.iter().map(|name| names::escape(name)));
        path.push(names::file_for(own, role));
        let is_ignored = path.ancestors().any(|part| self.ignored.has(part));
        (!is_ignored).then_some(path)
    }
}

/// With `/` on every system.
pub fn shown(path: &Path) -> String {
    Vec::from_iter(path.iter().map(|part| part.to_string_lossy())).join("/")
}
