//! placeguard's own binary: where it is to stay, and putting it there.

use std::env::consts::EXE_SUFFIX;
use std::path::{Path, PathBuf};

use semver::Version;

use super::binary::{is_copy, is_ours, version_of};
use super::clients::known;
use super::config_file;
use super::entry::{Entry, Route};
use super::machine::{Machine, as_text, same_file};
use super::receipt::Receipt;
use super::search_path;
use crate::home::Home;
use crate::model::{VERSION, this_version};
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
            return Err(Problem::new(cause).hint("Run `setup` with that one instead."));
        }
        if source.is_some() && file.symlink_metadata().is_ok() && !is_ours(&file) {
            let file = file.display();
            let cause =
                format!("placeguard would go in {file}, but a link or another program is there.");
            return Err(
                Problem::new(cause).hint("Move or uninstall that, and run this command again.")
            );
        }
        Ok(Self {
            file: as_text(&file)?,
            source,
            earlier,
        })
    }

    pub fn replaces_one(&self) -> bool {
        self.earlier.is_some()
    }

    /// What [`Self::install`] would do, in words.
    pub fn missing(&self) -> Option<String> {
        let file = &self.file;
        self.source.as_ref().map(|_| match &self.earlier {
            Some(earlier) => format!(
                "Replace placeguard {earlier} at {file} with {VERSION}, and restart it if it runs."
            ),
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
fn usual_place(machine: &Machine) -> PathBuf {
    let folder = machine.user.join(".local").join("bin");
    folder.join(format!("placeguard{EXE_SUFFIX}"))
}

/// The binary that a removal deletes.
pub fn installed(machine: &Machine) -> Option<PathBuf> {
    Some(usual_place(machine)).filter(|file| is_ours(file))
}

/// The binary on the `PATH` that setup has had a client start.
fn in_use(home: &Home, machine: &Machine, on_path: &[PathBuf]) -> Option<PathBuf> {
    let receipts = Receipt::all(home).into_iter().flatten();
    let mut files = receipts.flat_map(|receipt| started_by(&receipt, &receipt.after, machine));
    files.find(|file| on_path.contains(file) && is_ours(file))
}

/// For each config that an earlier setup changed and that still starts an older placeguard, what to do.
pub fn left_behind(home: &Home, machine: &Machine) -> Vec<String> {
    let receipts = Receipt::all(home).into_iter().flatten();
    let advice = receipts.filter_map(|receipt| {
        let text = config_file::read(&receipt.file).ok()??;
        // Only a program that setup wrote there is run: a project's file may have come with a repository.
        let ours = started_by(&receipt, &receipt.after, machine);
        let others = started_by(&receipt, &text, machine).into_iter();
        let others = others.filter(|it| ours.contains(it) && *it != Path::new(&machine.program));
        let older = others.filter_map(|it| version_of(&it)).find(|it| *it < this_version())?;
        Some(format!(
            "{} still starts placeguard {older}, which cannot read the upgraded history. Run `placeguard setup`, in that project's folder if it is a project's file.",
            receipt.file.display()
        ))
    });
    advice.collect()
}

/// The placeguards that a config with this text starts, of those that it names by their whole path.
fn started_by(receipt: &Receipt, text: &str, machine: &Machine) -> Vec<PathBuf> {
    let client = known().clients.iter().find(|it| it.id == receipt.client);
    let entries = client.map(|it| Entry::in_text(it, &receipt.file, text));
    let gated = entries
        .into_iter()
        .flatten()
        .filter(|it| matches!(it.route(machine), Route::Gated));
    let files = gated.filter_map(|entry| entry.words().into_iter().next().map(PathBuf::from));
    files.filter(|file| file.is_absolute()).collect()
}
