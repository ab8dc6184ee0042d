//! What setup means to do, which is shown first and carried out afterwards.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::clients::Client;
use super::entry::{Entry, Route};
use super::gap::Gap;
use super::machine::Machine;
use super::receipt::{Receipt, short_hash};
use super::{config_file, preview};
use crate::home::Home;
use crate::problem::{Problem, Result};

#[derive(Default)]
pub struct Plan {
    pub changes: Vec<Change>,
    /// Receipts for files in which nothing of ours is left.
    pub(super) spent: Vec<PathBuf>,
    /// The entries that a removal leaves.
    pub(super) kept: Vec<Entry>,
    /// The entries that need no change, since they pass placeguard already.
    pub gated: Vec<String>,
    pub notes: Vec<String>,
    /// What cannot be done. The rest goes ahead.
    pub problems: Vec<Problem>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Add,
    Wrap,
    /// It passed placeguard already, but by another path, or to another chrrxs.
    Update,
    /// It cannot be wrapped, so the client is told not to start it.
    Deny,
    /// The client is to run `placeguard hook` for each prompt.
    Hook,
    Restore,
    Remove,
}

/// A change to one file. A text of `None` is no file.
pub struct Change {
    pub client: &'static Client,
    pub file: PathBuf,
    /// By the entry's name.
    pub actions: Vec<(String, Action)>,
    /// The entries and plugins that will no longer reach Studio ungated, as a `Gap` names them.
    pub(super) closes: Vec<String>,
    pub(super) old: Option<String>,
    pub(super) new: Option<String>,
    pub(super) old_receipt: Option<Receipt>,
    pub(super) new_receipt: Option<Receipt>,
}

impl Plan {
    pub(super) fn take(&mut self, change: Result<Change>) {
        let change = change.and_then(|it| config_file::require_writable(&it.file).map(|()| it));
        match change {
            Ok(change) => self.changes.push(change),
            Err(problem) => self.problems.push(problem),
        }
    }

    pub fn closes(&self, gap: &Gap) -> bool {
        let mut changes = self.changes.iter();
        changes.any(|change| change.closes.contains(&gap.way))
    }

    pub fn keeps_placeguard(&self, machine: &Machine) -> bool {
        let mut routes = self.kept.iter().map(|entry| entry.route(machine));
        routes.any(|route| matches!(route, Route::Gated | Route::GatedOtherwise))
    }

    pub fn keeps_a_program_in(&self, folder: &Path) -> bool {
        let mut words = self.kept.iter().flat_map(Entry::words);
        words.any(|word| Path::new(&word).starts_with(folder))
    }

    pub fn drop_spent_receipts(&self, home: &Home) -> Result<()> {
        let mut files = self.spent.iter();
        files.try_for_each(|file| Receipt::store(home, file, None))
    }
}

impl Change {
    /// Those of the file once it has changed.
    pub(super) fn entries(&self) -> Vec<Entry> {
        let text = self.new.as_deref().unwrap_or_default();
        Entry::in_text(self.client, &self.file, text)
    }

    pub fn diff(&self, colour: bool) -> String {
        let [old, new] = [&self.old, &self.new].map(|it| it.as_deref().unwrap_or_default());
        preview::diff(old, new, colour)
    }

    /// Makes the change, and gives the backup of the file that was there.
    pub fn apply(&self, home: &Home) -> Result<Option<PathBuf>> {
        let backup = self.old.as_deref().map(|text| self.back_up(home, text));
        let backup = backup.transpose()?;
        let note = |receipt: &Option<Receipt>| Receipt::store(home, &self.file, receipt.as_ref());
        // In this order, a crash never leaves a change of ours without its receipt.
        if self.new_receipt.is_some() {
            note(&self.new_receipt)?;
        }
        config_file::replace(&self.file, self.old.as_deref(), self.new.as_deref())
            .inspect_err(|_| drop(note(&self.old_receipt)))?;
        if let (None, Some(receipt)) = (&self.new_receipt, &self.old_receipt) {
            // Only an empty folder goes.
            let _ = receipt.folders.iter().try_for_each(std::fs::remove_dir);
            note(&None)?;
        }
        Ok(backup)
    }

    /// In the home, which is private: beside a project's file, a copy of its keys could be committed.
    fn back_up(&self, home: &Home, text: &str) -> Result<PathBuf> {
        let extension = self.file.extension().unwrap_or_default().display();
        let (client, hash) = (&self.client.id, short_hash(text.as_bytes()));
        let name = format!("{client}-{hash}.{extension}");
        home.update(&format!("backups/{name}"), text.as_bytes())?;
        Ok(home.file("backups").join(name))
    }
}
