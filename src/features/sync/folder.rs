//! The files' side: which folders stand for which instances, and reading and writing below the root.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Component, Path, PathBuf};

use super::names::{self, Class, Names};
use crate::luau::MAX_SOURCE;
use crate::os;
use crate::problem::{Context, Problem, Result};
use crate::text::BOM;

/// The services that hold a game's scripts.
const SERVICES: [&str; 14] = [
    "Workspace",
    "ReplicatedFirst",
    "ReplicatedStorage",
    "ServerScriptService",
    "ServerStorage",
    "StarterGui",
    "StarterPack",
    "StarterPlayer",
    "Lighting",
    "SoundService",
    "Teams",
    "Chat",
    "TextChatService",
    "TestService",
];

const LINK: &str = "a symbolic link is never followed";

#[derive(Debug, Clone)]
pub struct Folder {
    pub root: PathBuf,
    /// Folders below the root, and the instance that each stands for. None holds another.
    pub mounts: Vec<(PathBuf, Names)>,
}

pub struct File {
    /// From the root.
    pub path: PathBuf,
    pub class: Class,
    /// As it was saved, or why it cannot be used.
    pub saved: Result<String, String>,
}

#[derive(Default)]
pub struct Scan {
    pub files: BTreeMap<Names, File>,
    /// Linked folders. Nothing is known of what is in them.
    pub links: Vec<(PathBuf, Names)>,
}

impl Folder {
    /// With nothing in `watch`, each service has a folder of its name.
    pub fn new(root: &Path, watch: &BTreeMap<String, String>) -> Result<Self> {
        let mut mounts: Vec<(PathBuf, Names)> = Vec::new();
        for (folder, instance) in watch {
            let wrong = |why: &str| Problem::new(format!("The profile's `{folder}` {why}."));
            let path = PathBuf::from(folder.replace('\\', "/").trim_start_matches("./"));
            let is_plain = |part: Component| matches!(part, Component::Normal(_));
            if path.as_os_str().is_empty() || !path.components().all(is_plain) {
                return Err(wrong("must be a folder below its `folder`, with no `..`"));
            }
            let dotted = instance.strip_prefix("game.").unwrap_or(instance);
            let names: Names = dotted.split('.').map(str::to_owned).collect();
            let service = names.first().map_or("", String::as_str);
            if !SERVICES.contains(&service) || names.iter().any(String::is_empty) {
                return Err(wrong("must name an instance in a service").hint(services()));
            }
            if mounts.iter().any(|(other, at)| {
                path.starts_with(other)
                    || other.starts_with(&path)
                    || names.starts_with(at)
                    || at.starts_with(&names)
            }) {
                return Err(wrong("overlaps another of its folders"));
            }
            mounts.push((path, names));
        }
        if mounts.is_empty() {
            mounts.extend(SERVICES.map(|name| (name.into(), vec![name.to_owned()])));
        }
        let root = std::path::absolute(root).context(format!("Cannot use {}", root.display()))?;
        Ok(Self { root, mounts })
    }

    pub fn nothing_found(&self) -> Problem {
        let folders = self.mounts.iter().map(|(folder, _)| shown(folder));
        Problem::new(format!("{} has no script to push.", self.root.display())).hint(format!(
            "Put .luau files below {}, or get the place's with --pull.",
            Vec::from_iter(folders).join(", ")
        ))
    }

    pub fn scan(&self) -> Result<Scan> {
        // Or every script would seem to have been deleted.
        std::fs::read_dir(&self.root).context(format!("Cannot read {}", self.root.display()))?;
        let (mut scan, mut left) = (Scan::default(), self.mounts.clone());
        while let Some((folder, names)) = left.pop() {
            if self.has_link(&folder) {
                scan.links.push((folder, names));
                continue;
            }
            let doing = format!("Cannot read {}", shown(&folder));
            let entries = match std::fs::read_dir(self.root.join(&folder)) {
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                entries => entries.context(&doing)?,
            };
            for entry in entries {
                let entry = entry.context(&doing)?;
                let name = entry.file_name().to_string_lossy().into_owned();
                let path = folder.join(entry.file_name());
                let below =
                    |own: Option<String>| Names::from_iter(names.iter().cloned().chain(own));
                if name.starts_with('.') {
                    continue;
                } else if entry.path().is_dir() {
                    left.push((path, below(Some(names::unescape(&name)))));
                } else if let Some((own, class)) = names::of_file(&name) {
                    let saved = self.read(&path).map_err(|error| error.to_string());
                    scan.add(below(own), File { path, class, saved });
                }
            }
        }
        Ok(scan)
    }

    fn has_link(&self, path: &Path) -> bool {
        let mut parts = path.ancestors().filter(|part| !part.as_os_str().is_empty());
        parts.any(|part| self.root.join(part).is_symlink())
    }

    fn read(&self, path: &Path) -> io::Result<String> {
        let path = self.root.join(path);
        let kind = std::fs::symlink_metadata(&path)?;
        if !kind.is_file() {
            let why = if kind.is_symlink() {
                LINK
            } else {
                "it is no plain file"
            };
            return Err(io::Error::other(why));
        }
        let mut bytes = Vec::new();
        let file = std::fs::File::open(&path)?;
        file.take(MAX_SOURCE as u64 + 1).read_to_end(&mut bytes)?;
        if bytes.len() > MAX_SOURCE {
            return Err(io::Error::other(format!(
                "it is over {} MiB",
                MAX_SOURCE >> 20
            )));
        }
        String::from_utf8(bytes).map_err(|_| io::Error::other("it is not UTF-8 text"))
    }

    /// Where a script that has no file yet goes. One that holds other scripts becomes a folder.
    pub fn path_for(&self, names: &[String], class: Class, holds_scripts: bool) -> Option<PathBuf> {
        self.mounts.iter().find_map(|(folder, at)| {
            let below = names.strip_prefix(at.as_slice())?;
            let (own, parents) = match below.split_last().filter(|_| !holds_scripts) {
                Some((own, parents)) => (Some(own.as_str()), parents),
                None => (None, below),
            };
            let mut path = folder.clone();
            path.extend(parents.iter().map(|name| names::escape(name)));
            Some(path.join(names::file_for(own, class)))
        })
    }

    /// Never writes over a file.
    pub fn create(&self, path: &Path, text: &str) -> io::Result<()> {
        if self.has_link(path) {
            return Err(io::Error::other(LINK));
        }
        let path = self.root.join(path);
        std::fs::create_dir_all(path.parent().unwrap_or(&self.root))?;
        std::fs::File::create_new(path)?.write_all(text.as_bytes())
    }

    /// Copies what a file holds to a file beside it, and gives the path of that.
    pub fn set_aside(&self, path: &Path, saved: &str) -> io::Result<PathBuf> {
        let mark = blake3::hash(saved.as_bytes()).to_hex();
        let copy = path.with_added_extension(format!("{:.8}.orig", mark.as_str()));
        if !self.read(&copy).is_ok_and(|kept| kept == saved) {
            self.create(&copy, saved)?;
        }
        Ok(copy)
    }

    /// Replaces a file that still holds `saved`, and keeps its style and its rights.
    pub fn replace(&self, path: &Path, saved: &str, text: &str) -> io::Result<()> {
        if self.has_link(path) || self.read(path)? != saved {
            return Err(io::Error::other("it was saved meanwhile"));
        }
        let path = self.root.join(path);
        let rights = std::fs::metadata(&path)?.permissions();
        if rights.readonly() {
            return Err(io::Error::other("it is read-only"));
        }
        os::replace_file(&path, in_style_of(saved, text).as_bytes())?;
        std::fs::set_permissions(&path, rights)
    }
}

impl Scan {
    fn add(&mut self, names: Names, file: File) {
        match self.files.entry(names) {
            Entry::Vacant(entry) => drop(entry.insert(file)),
            Entry::Occupied(mut entry) => {
                let twin = shown(&file.path);
                entry.get_mut().saved = Err(format!("{twin} stands for the same script"));
            }
        }
    }

    pub fn is_linked(&self, names: &[String]) -> bool {
        self.links.iter().any(|(_, at)| names.starts_with(at))
    }

    /// A line for each file and folder that cannot be used.
    pub fn troubles(&self) -> impl Iterator<Item = String> {
        let links = self.links.iter().map(|(path, _)| (path, LINK));
        let files = self.files.values();
        let files =
            files.filter_map(|file| Some((&file.path, file.saved.as_ref().err()?.as_str())));
        (links.chain(files)).map(|(path, why)| format!("skipped {}: {why}", shown(path)))
    }
}

/// `text` with the byte-order mark and the line ends of `saved`.
fn in_style_of(saved: &str, text: &str) -> String {
    let mut styled = match saved.contains("\r\n") {
        true => text.replace('\n', "\r\n"),
        false => text.to_owned(),
    };
    if saved.starts_with(BOM) {
        styled.insert(0, BOM);
    }
    styled
}

fn services() -> String {
    format!("These are {}.", SERVICES.join(", "))
}

/// With `/` on every system.
pub fn shown(path: &Path) -> String {
    Vec::from_iter(path.iter().map(|part| part.to_string_lossy())).join("/")
}
