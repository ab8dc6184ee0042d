//! placeguard's own binary: where it is to stay, and putting it there.

use std::env::consts::EXE_SUFFIX;
use std::fs::File;
use std::path::{Path, PathBuf};

use semver::Version;

use super::clients::known;
use super::entry::{Entry, Route};
use super::machine::{Machine, as_text, same_file};
use super::receipt::Receipt;
use super::search_path;
use super::version::{VERSION, this_version, version_of};
use crate::home::Home;
use crate::os;
use crate::problem::{Context, Problem, Result};

/// The binary that the clients are to start.
pub struct Program {
    pub file: String,
    /// This program, if `file` is not yet the same.
    source: Option<PathBuf>,
    /// That of the one which it replaces.
    earlier: Option<Version>,
}

impl Program {
    /// One on the `PATH` stays where it is. Any other may be in npx's cache or among the downloads,
    /// so it is copied: over the one that an earlier setup chose, or else to [`usual_place`].
    pub fn plan(home: &Home, machine: &Machine) -> Result<Self> {
        let (this, on_path) = (Path::new(&machine.program), search_path::programs());
        let file = match on_path.iter().find(|it| same_file(it, this)) {
            Some(lasting) => lasting.clone(),
            None => in_use(home, machine, &on_path).unwrap_or_else(|| usual_place(machine)),
        };
        let source = (!is_copy(&file, this)).then(|| this.to_owned());
        let earlier = source.as_ref().and_then(|_| version_of(&file));
        if let Some(later) = earlier.as_ref().filter(|it| **it > this_version()) {
            let file = file.display();
            let cause = format!("{file} is placeguard {later}, and this is the older {VERSION}.");
            return Err(Problem::new(cause).hint(format!("Run `{file} setup` instead.")));
        }
        Ok(Self {
            file: as_text(&file)?,
            source,
            earlier,
        })
    }

    /// What [`Self::install`] would do, in words.
    pub fn missing(&self) -> Option<String> {
        let file = &self.file;
        self.source.as_ref().map(|_| match &self.earlier {
            Some(earlier) => format!("Replace placeguard {earlier} at {file} with {VERSION}."),
            None => format!("Copy placeguard {VERSION} to {file}."),
        })
    }

    /// Gives the binary that it replaced. Clients that run it may need it until they have reconnected.
    pub fn install(&self) -> Result<Option<PathBuf>> {
        let Some(source) = &self.source else {
            return Ok(None);
        };
        let copied = os::copy_program(source, Path::new(&self.file));
        let copied = copied.context(format!("Cannot copy placeguard to {}", self.file));
        copied.map_err(|it| it.hint("Check that you may write to that folder, and try again."))
    }
}

/// Many tools install themselves in this folder, so it is often on the `PATH` already. Our
/// installers use it too.
pub fn usual_place(machine: &Machine) -> PathBuf {
    let folder = machine.user.join(".local").join("bin");
    folder.join(format!("placeguard{EXE_SUFFIX}"))
}

/// A link belongs to a package manager, and is not ours to replace.
pub fn is_plain_file(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|it| it.is_file())
}

/// The binary on the `PATH` that setup has had a client start.
fn in_use(home: &Home, machine: &Machine, on_path: &[PathBuf]) -> Option<PathBuf> {
    let receipts = Receipt::all(home).into_iter().flatten();
    let entries = receipts.filter_map(|receipt| {
        let client = known().clients.iter().find(|it| it.id == receipt.client)?;
        Some(Entry::in_text(client, &receipt.file, &receipt.after))
    });
    let gated = entries
        .flatten()
        .filter(|it| matches!(it.route(machine), Route::Gated));
    let mut files = gated.filter_map(|entry| entry.words().into_iter().next().map(PathBuf::from));
    files.find(|file| is_plain_file(file) && on_path.contains(file))
}

pub(super) fn is_copy(one: &Path, other: &Path) -> bool {
    let digest = |path| {
        let mut hasher = blake3::Hasher::new();
        hasher.update_reader(File::open(path).ok()?).ok()?;
        Some(hasher.finalize())
    };
    same_file(one, other) || digest(one).is_some_and(|it| Some(it) == digest(other))
}
