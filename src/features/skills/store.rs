//! The skills in the home, their snapshots and their grants. `docs/internals/formats.md` has the format.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Name, Skill, built_in, read_source};
use crate::home::Home;
use crate::journal;
use crate::policy::{Permission, Permissions};
use crate::problem::{Context, Problem, Result};

const FOLDER: &str = "skills";
const GRANTS: &str = "skills/grants.json";
const EXTENSIONS: [&str; 2] = ["luau", "lua"];

/// For a change that was made to the file itself.
const BY_HAND: By = By::Person("(file)");

/// Who makes a change, with the name that its snapshot gets.
#[derive(Debug, Clone, Copy)]
pub enum By<'a> {
    Person(&'a str),
    /// Its change ends the skill's grants, or it could run any code with them.
    Agent(&'a str),
}

/// Nothing is kept in memory, so a person's editor and every process see the same.
#[derive(Debug, Clone)]
pub struct Store(Home);

/// A skill's state after one change.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Snapshot {
    /// From 1. It is the name of the file, and not in it.
    #[serde(skip)]
    pub number: u32,
    pub time: Timestamp,
    pub by: String,
    pub deed: Deed,
    /// `None` if the skill was deleted.
    pub source: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Deed {
    Save,
    Delete,
    Rollback,
    /// The file was found changed.
    Edit,
}

impl Store {
    pub fn of(home: &Home) -> Self {
        Self(home.clone())
    }

    pub fn is_built_in(name: &Name) -> bool {
        built_in::source(name).is_some()
    }

    /// Each Luau file in the folder, with its name or why it has none.
    pub(super) fn files(&self) -> Result<Vec<(Result<Name>, PathBuf)>> {
        let named = |file: PathBuf| {
            let stem = file.file_stem()?.to_string_lossy();
            let extension = file.extension()?;
            let is_luau = (EXTENSIONS.iter()).any(|it| extension.eq_ignore_ascii_case(it));
            // macOS leaves a `._NAME` beside each file on some disks.
            (is_luau && !stem.starts_with('.') && file.is_file())
                .then(|| (stem.parse(), file.clone()))
        };
        let mut files = entries(&self.0.file(FOLDER))?;
        files.sort();
        Ok(files.into_iter().filter_map(named).collect())
    }

    /// The file of one of the user's own skills.
    pub fn file(&self, name: &Name) -> Result<Option<PathBuf>> {
        let files = self.files()?.into_iter();
        let mut own = files.filter(|(own, _)| own.as_ref() == Ok(name));
        match (own.next(), own.next()) {
            (Some((_, first)), Some((_, second))) => Err(Problem::new(format!(
                "{} and {} are both the skill {name}.",
                first.display(),
                second.display()
            ))
            .hint("Rename one of them.")),
            (first, _) => Ok(first.map(|(_, file)| file)),
        }
    }

    /// A skill's text as it is now.
    pub fn source(&self, name: &Name) -> Result<Option<String>> {
        match built_in::source(name) {
            Some(source) => Ok(Some(source.to_owned())),
            None => self.file(name)?.map(|file| read_source(&file)).transpose(),
        }
    }

    pub fn skill(&self, name: &Name) -> Result<Skill> {
        let source = self.source(name)?.ok_or_else(|| self.missing(name))?;
        Skill::parse(&source).map_err(|problem| Problem {
            cause: format!("skill {name}, {}", problem.cause),
            ..problem
        })
    }

    /// A skill that has been granted all that it declares.
    pub fn runnable(&self, name: &Name) -> Result<Skill> {
        let skill = self.skill(name)?;
        let lacking = self.ungranted(name, &skill)?;
        if lacking.is_empty() {
            return Ok(skill);
        }
        let lacking = Permission::list(lacking);
        let cause = format!("skill {name} declares {lacking}, which the user has not granted it.");
        Err(Problem::new(cause).hint(format!(
            "Ask the user to run `placeguard skills grant {name}` in their own terminal."
        )))
    }

    pub(super) fn missing(&self, name: &Name) -> Problem {
        let has_history = self.numbers(name).is_ok_and(|all| !all.is_empty());
        Problem::new(format!("there is no skill named {name}.")).hint(match has_history {
            true => "It was deleted. Use `rollback` to bring it back.",
            false => "Use `list` to see the skills.",
        })
    }

    /// Gives the new snapshot, or the latest if it has this very text.
    pub fn save(&self, name: &Name, skill: &Skill, by: By) -> Result<Snapshot> {
        self.change(name, by, Deed::Save, |_| Ok(Some(skill.source.clone())))
    }

    pub fn delete(&self, name: &Name, by: By) -> Result<Snapshot> {
        self.change(name, by, Deed::Delete, |latest| {
            let source = latest.and_then(|latest| latest.source.as_ref());
            source.map(|_| None).ok_or_else(|| self.missing(name))
        })
    }

    /// Goes back to a snapshot, by default the one before the latest. That makes a new one, so a
    /// second rollback reverses the first.
    pub fn roll_back(&self, name: &Name, to: Option<u32>, by: By) -> Result<Snapshot> {
        self.change(name, by, Deed::Rollback, |latest| {
            latest.ok_or_else(|| self.missing(name))?;
            let number = to.or(self.numbers(name)?.get(1).copied());
            let number = number
                .ok_or_else(|| Problem::new(format!("skill {name} has no earlier snapshot.")))?;
            Ok(self.snapshot(name, number)?.source)
        })
    }

    /// Makes sure that the text as it is now is in a snapshot, and gives that.
    pub fn keep(&self, name: &Name) -> Result<Snapshot> {
        self.change(name, BY_HAND, Deed::Edit, |latest| {
            Ok(latest.ok_or_else(|| self.missing(name))?.source.clone())
        })
    }

    /// `next` is given the snapshot of the present state, and answers with the new text.
    fn change(
        &self,
        name: &Name,
        by: By,
        deed: Deed,
        next: impl FnOnce(Option<&Snapshot>) -> Result<Option<String>>,
    ) -> Result<Snapshot> {
        refuse_built_in(name)?;
        let _locked = self.lock()?;
        let file = self.file(name)?;
        let present = file.as_deref().map(read_source).transpose()?;
        let mut latest = self.snapshots(name, 1)?.pop();
        if latest.as_ref().and_then(|latest| latest.source.as_ref()) != present.as_ref() {
            latest = Some(self.append(name, BY_HAND, Deed::Edit, present.clone())?);
        }
        let source = next(latest.as_ref())?;
        if let Some(latest) = latest.filter(|_| source == present) {
            return Ok(latest);
        }
        // A grant is for one skill, and not for the next that takes its name.
        if present.is_none() || source.is_none() || matches!(by, By::Agent(_)) {
            self.regrant(name, |granted| granted.clear())?;
        }
        let snapshot = self.append(name, by, deed, source)?;
        let file = file.unwrap_or_else(|| self.0.file(&format!("{FOLDER}/{name}.luau")));
        match &snapshot.source {
            Some(source) => {
                let own = file.file_name().unwrap_or_default().to_string_lossy();
                self.0
                    .write(&format!("{FOLDER}/{own}"), source.as_bytes())?;
            }
            None => {
                std::fs::remove_file(&file).context(format!("Cannot remove {}", file.display()))?;
            }
        }
        Ok(snapshot)
    }

    fn append(
        &self,
        name: &Name,
        (By::Person(by) | By::Agent(by)): By,
        deed: Deed,
        source: Option<String>,
    ) -> Result<Snapshot> {
        let latest = self.numbers(name)?.first().copied().unwrap_or_default();
        let snapshot = Snapshot {
            number: latest.saturating_add(1),
            time: journal::now(),
            by: by.to_owned(),
            deed,
            source,
        };
        self.write(&snapshot_file(name, snapshot.number), &snapshot)?;
        Ok(snapshot)
    }

    /// Newest first.
    fn numbers(&self, name: &Name) -> Result<Vec<u32>> {
        let files = entries(&self.0.file(&format!("{FOLDER}/snapshots/{name}")))?;
        let number = |file: &PathBuf| {
            file.file_name()?
                .to_str()?
                .strip_suffix(".json")?
                .parse()
                .ok()
        };
        let mut numbers: Vec<u32> = files.iter().filter_map(number).collect();
        numbers.sort_unstable_by(|a, b| b.cmp(a));
        Ok(numbers)
    }

    /// Newest first.
    pub fn snapshots(&self, name: &Name, most: usize) -> Result<Vec<Snapshot>> {
        let numbers = self.numbers(name)?.into_iter().take(most);
        numbers.map(|number| self.snapshot(name, number)).collect()
    }

    pub fn snapshot(&self, name: &Name, number: u32) -> Result<Snapshot> {
        let snapshot: Option<Snapshot> = self.read(&snapshot_file(name, number))?;
        let none = || Problem::new(format!("skill {name} has no snapshot {number}."));
        snapshot
            .map(|it| Snapshot { number, ..it })
            .ok_or_else(none)
    }

    /// The names that have snapshots, whether or not they still have a file.
    pub(super) fn remembered(&self) -> Result<Vec<Name>> {
        let folders = entries(&self.0.file(&format!("{FOLDER}/snapshots")))?;
        let name = |folder: &PathBuf| folder.file_name()?.to_str()?.parse().ok();
        Ok(folders.iter().filter_map(name).collect())
    }

    /// What a skill declares, and may not yet use. A built-in one has all that it declares.
    pub fn ungranted(&self, name: &Name, skill: &Skill) -> Result<Permissions> {
        if Self::is_built_in(name) || skill.permissions.is_empty() {
            return Ok(Permissions::new());
        }
        Ok(&skill.permissions - &self.granted(name)?)
    }

    pub fn granted(&self, name: &Name) -> Result<Permissions> {
        Ok(self.grants()?.remove(name).unwrap_or_default())
    }

    /// The caller vouches that a person asked for it, who had `seen` the skill with that digest.
    pub fn grant(&self, name: &Name, permissions: &Permissions, seen: &str) -> Result<()> {
        refuse_built_in(name)?;
        let _locked = self.lock()?;
        let skill = self.skill(name)?;
        if skill.digest() != seen {
            let cause = format!("skill {name} has changed since it was shown.");
            return Err(Problem::new(cause).hint("Nothing was granted. Look at it again."));
        }
        let undeclared = permissions - &skill.permissions;
        if !undeclared.is_empty() {
            let undeclared = Permission::list(undeclared);
            let cause = format!("skill {name} does not declare {undeclared}.");
            return Err(Problem::new(cause).hint("Add it to the `-- @permissions` line first."));
        }
        self.regrant(name, |granted| granted.extend(permissions))
    }

    pub fn revoke(&self, name: &Name, permissions: &Permissions) -> Result<()> {
        refuse_built_in(name)?;
        let _locked = self.lock()?;
        self.regrant(name, |granted| *granted = &*granted - permissions)
    }

    fn grants(&self) -> Result<BTreeMap<Name, Permissions>> {
        Ok(self.read(GRANTS)?.unwrap_or_default())
    }

    fn regrant(&self, name: &Name, change: impl FnOnce(&mut Permissions)) -> Result<()> {
        let before = self.grants()?;
        let mut grants = before.clone();
        change(grants.entry(name.clone()).or_default());
        grants.retain(|_, granted| !granted.is_empty());
        match grants == before {
            true => Ok(()),
            false => self.write(GRANTS, &grants),
        }
    }

    /// Held until the file is dropped, against every other process and thread.
    fn lock(&self) -> Result<File> {
        let folder = self.0.file(FOLDER);
        let lock = || {
            std::fs::create_dir_all(&folder)?;
            let file = File::create(folder.join(".lock"))?;
            file.lock().map(|()| file)
        };
        lock().context(format!("Cannot lock {}", folder.display()))
    }

    fn read<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        let file = self.0.file(name);
        let text = match std::fs::read_to_string(&file) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            read => read.context(format!("Cannot read {}", file.display()))?,
        };
        serde_json::from_str(text.trim_start_matches('\u{feff}'))
            .context(format!("{} is damaged", file.display()))
            .map_err(|problem| problem.hint("Fix that file, or remove it."))
    }

    fn write(&self, name: &str, value: &impl Serialize) -> Result<()> {
        let text = serde_json::to_string_pretty(value).context("Cannot write JSON")?;
        self.0.write(name, (text + "\n").as_bytes())
    }
}

fn snapshot_file(name: &Name, number: u32) -> String {
    format!("{FOLDER}/snapshots/{name}/{number}.json")
}

fn refuse_built_in(name: &Name) -> Result<()> {
    match Store::is_built_in(name) {
        true => Err(Problem::new(format!(
            "skill {name} is built in, so it cannot be changed."
        ))
        .hint("Save a copy under another name.")),
        false => Ok(()),
    }
}

/// A folder that is not there is empty.
fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let listed = match std::fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        listed => listed.and_then(|all| all.map(|entry| Ok(entry?.path())).collect()),
    };
    listed.context(format!("Cannot list {}", folder.display()))
}
