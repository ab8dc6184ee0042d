//! The folders that Studio's Script Sync mirrors. Studio itself copies a saved file into the place.

#[cfg(windows)]
mod registry;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::clients::known;
use super::gap::Gap;
use super::machine::Machine;

const RISK: &str = "a file that an agent saves there changes the place, even in Safe mode, and placeguard cannot undo it.";
const FIX: &str = "In Studio's Explorer, right-click what is synced and choose Script Sync > Stop Sync. `placeguard sync` does the same job, with undo.";

/// One instance that Studio syncs, with its descendants.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Root {
    file_path: PathBuf,
    /// Other settings may name files too.
    #[serde(rename = "scriptId")]
    _instance: IgnoredAny,
}

pub(super) fn gaps(machine: &Machine) -> Vec<Gap> {
    let Some(settings) = studio_settings(machine) else {
        return Vec::from_iter(guess(machine));
    };
    let mut folders = BTreeMap::<PathBuf, BTreeSet<PathBuf>>::new();
    let roots = settings.iter().flat_map(|text| roots_in(text));
    for root in roots.filter(|root| root.is_absolute() && root.exists()) {
        // On Windows, Studio mixes both kinds of slash.
        let root = PathBuf::from_iter(root.components());
        let folder = root.parent().unwrap_or(&root).to_owned();
        folders.entry(folder).or_default().insert(root);
    }
    let gap = |(folder, roots): (PathBuf, BTreeSet<PathBuf>)| {
        let names = roots.iter().filter_map(|root| root.file_name());
        let names = Vec::from_iter(names.map(|name| name.to_string_lossy())).join(", ");
        let way = folder.display().to_string();
        Gap {
            client: None,
            // Studio remembers every place, and an agent may never work on another.
            certain: roots.iter().any(|root| overlap(root, &machine.project)),
            finding: format!("Studio's Script Sync mirrors {names} in {way}: {RISK}"),
            way,
            fix: FIX.to_owned(),
        }
    };
    folders.into_iter().map(gap).collect()
}

/// Texts that hold Studio's lists, or `None` if Studio has no settings here, as under WSL.
fn studio_settings(machine: &Machine) -> Option<Vec<String>> {
    let facts = &known().script_sync;
    #[cfg(windows)]
    if let Some(texts) = registry::texts(&facts.registry, &facts.setting) {
        return Some(texts);
    }
    let file = machine.expand(&facts.preferences).pop()?;
    let settings = plist::Value::from_file(file).ok()?.into_dictionary()?;
    let lists = (settings.into_iter()).filter(|(name, _)| name.starts_with(&facts.setting));
    Some(lists.filter_map(|(_, list)| list.into_string()).collect())
}

fn roots_in(list: &str) -> impl Iterator<Item = PathBuf> {
    let roots: Vec<Root> = serde_json::from_str(list).unwrap_or_default();
    roots.into_iter().map(|root| root.file_path)
}

fn overlap(one: &Path, other: &Path) -> bool {
    let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let (one, other) = (real(one), real(other));
    one.starts_with(&other) || other.starts_with(&one)
}

fn guess(machine: &Machine) -> Option<Gap> {
    let (facts, folder) = (&known().script_sync, &machine.project);
    let fits = facts.signs.iter().any(|sign| folder.join(sign).is_dir());
    let way = folder.display().to_string();
    (fits && !folder.join(&facts.unless).exists()).then(|| Gap {
        client: None,
        certain: false,
        finding: format!(
            "{way} looks like a folder for Studio's Script Sync. If it is one, {RISK}"
        ),
        way,
        fix: FIX.to_owned(),
    })
}
