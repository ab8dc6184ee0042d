//! Safe and Edit: the general mode, modes for single Studios, and places locked to Safe.
//!
//! They live in two small files and not in the journal, so that going back to Safe needs no more than the
//! removal of one file, which works on a full disk and beside a locked database.

use std::collections::BTreeMap;
use std::io::ErrorKind;

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::home::Home;
use crate::journal::Setback;
use crate::model::Mode;
use crate::os;
use crate::policy::{Allowances, StudioSelector};
use crate::problem::{Context, Problem, Result};

const GRANTS: &str = "mode.json";
const LOCKS: &str = "locks.json";

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Setting {
    pub mode: Mode,
    /// When Edit falls back to Safe.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub until: Option<Timestamp>,
    /// The kinds of request that are approved for as long as this Edit mode lasts.
    #[serde(default, skip_serializing_if = "Allowances::is_empty")]
    pub allow: Allowances,
    /// Nobody is there to answer, so no call waits for that.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub away: bool,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Grants {
    general: Setting,
    /// By a place's name in lower case, its id, or a Studio's id.
    #[serde(default)]
    studios: BTreeMap<String, Setting>,
    /// That of the clock by which the time limits are given.
    #[serde(default, skip_serializing_if = "Setback::is_zero")]
    setback: Setback,
}

#[derive(Debug, Default)]
pub struct Modes {
    grants: Grants,
    locks: Vec<String>,
}

impl Setting {
    /// The setting with its time limit applied.
    pub fn now(self) -> Self {
        match self.until {
            Some(until) if until <= Timestamp::now() => Self::default(),
            _ => self,
        }
    }
}

impl Grants {
    /// A clock that has been set back takes the time limits with it.
    fn rebased(mut self, home: &Home) -> Self {
        let (then, now) = (self.setback, Setback::of(home));
        for setting in self.studios.values_mut().chain([&mut self.general]) {
            setting.until = setting.until.map(|until| now.rebase(until, then));
        }
        self.setback = now;
        self
    }

    fn is_timed(&self) -> bool {
        let mut settings = self.studios.values().chain([&self.general]);
        settings.any(|setting| setting.until.is_some())
    }
}

impl Modes {
    pub fn load(home: &Home) -> Result<Self> {
        let grants: Grants = read(home, GRANTS)?;
        Ok(Self {
            grants: match grants.is_timed() {
                true => grants.rebased(home),
                false => grants,
            },
            locks: read(home, LOCKS)?,
        })
    }

    /// The modes to enforce. Files that cannot be read mean Safe everywhere.
    pub fn in_force(home: &Home) -> Self {
        Self::load(home).unwrap_or_default()
    }

    pub fn general(&self) -> Setting {
        self.grants.general.now()
    }

    pub fn studios(&self) -> impl Iterator<Item = (&str, Setting)> {
        let studios = self.grants.studios.iter();
        studios.map(|(selector, setting)| (selector.as_str(), setting.now()))
    }

    pub fn locks(&self) -> &[String] {
        &self.locks
    }

    pub fn is_locked(&self, selected: StudioSelector) -> bool {
        self.locks.iter().any(|selector| selected.is(selector))
    }

    pub fn any_edit(&self) -> bool {
        let mut settings = self
            .studios()
            .map(|(_, setting)| setting)
            .chain([self.general()]);
        settings.any(|setting| setting.mode == Mode::Edit)
    }

    pub fn mode(&self, selected: StudioSelector) -> Mode {
        self.setting(selected).mode
    }

    /// A Studio's own setting beats the general one, and Safe beats Edit where several fit. Of
    /// several Edit modes, it is the one that lasts longest, and it allows what all of them do.
    pub fn setting(&self, selected: StudioSelector) -> Setting {
        let unknown = matches!(selected, StudioSelector::Unknown);
        let fitting = self
            .studios()
            .filter(|(selector, _)| unknown || selected.is(selector));
        let own = Vec::from_iter(fitting.map(|(_, setting)| setting));
        let is_locked = self.is_locked(selected) || (unknown && !self.locks.is_empty());
        if is_locked || own.iter().any(|setting| setting.mode == Mode::Safe) {
            return Setting::default();
        }
        let longest = (own.iter())
            .max_by_key(|setting| setting.until.unwrap_or(Timestamp::MAX))
            .map(|&longest| Setting {
                allow: own.iter().fold(longest.allow, |all, it| all.and(it.allow)),
                ..longest
            });
        longest
            .filter(|_| !unknown)
            .unwrap_or_else(|| self.general())
    }

    /// The commands that lift a Studio's locks and its own Safe modes, if it has any. Each must go.
    pub fn lifting(&self, selected: StudioSelector) -> Option<String> {
        let locks = self.locks.iter().map(|name| (name.as_str(), " --unlock"));
        let own = self.studios().filter(|(name, setting)| {
            setting.mode == Mode::Safe && !self.locks.iter().any(|locked| locked == name)
        });
        let commands = (locks.chain(own.map(|(name, _)| (name, ""))))
            .filter(|(name, _)| selected.is(name) || matches!(selected, StudioSelector::Unknown))
            .map(|(name, unlock)| format!("`placeguard edit --studio {}{unlock}`", argument(name)));
        Some(Vec::from_iter(commands).join(" and ")).filter(|all| !all.is_empty())
    }

    /// Takes back every grant. A Studio that was set to Safe stays so, since anyone may do this.
    pub fn make_safe(home: &Home) -> Result<()> {
        let mut studios = read::<Grants>(home, GRANTS).unwrap_or_default().studios;
        studios.retain(|_, setting| setting.mode == Mode::Safe);
        let kept = Grants {
            studios,
            ..Grants::default()
        };
        if !kept.studios.is_empty() && write(home, GRANTS, &kept).is_ok() {
            return Ok(());
        }
        os::remove_file(&home.file(GRANTS)).context("Cannot switch to Safe mode")
    }

    pub fn set(home: &Home, studio: Option<&str>, setting: Setting) -> Result<()> {
        let grants: Grants = read(home, GRANTS).unwrap_or_default();
        let mut grants = grants.rebased(home);
        match studio {
            Some(selector) => drop(grants.studios.insert(selector.to_lowercase(), setting)),
            None => {
                // A time limit that has run out is no wish that its Studio stay in Safe mode.
                grants.studios.retain(|_, own| own.now() == *own);
                for own in grants.studios.values_mut() {
                    (own.allow, own.away) = Default::default();
                }
                grants.general = setting;
            }
        }
        write(home, GRANTS, &grants)
    }

    /// The Studio then follows the general mode.
    pub fn unset(home: &Home, selector: &str) -> Result<()> {
        let mut grants: Grants = read(home, GRANTS)?;
        grants.studios.remove(&selector.to_lowercase());
        write(home, GRANTS, &grants)
    }

    pub fn set_lock(home: &Home, selector: &str, locked: bool) -> Result<()> {
        let selector = selector.to_lowercase();
        let mut locks: Vec<String> = read(home, LOCKS)?;
        locks.retain(|other| *other != selector);
        locks.extend(locked.then_some(selector));
        write(home, LOCKS, &locks)
    }
}

/// A place's name as every shell takes it for text. One that some shell would not is left to the person.
fn argument(name: &str) -> String {
    let has_only = |marks: &str| {
        name.chars()
            .all(|c| c.is_alphanumeric() || marks.contains(c))
    };
    match (has_only("._-:"), has_only("._-: '()[]+,")) {
        (true, _) => name.to_owned(),
        (false, true) => format!("\"{name}\""),
        (false, false) => "NAME".to_owned(),
    }
}

fn read<T: DeserializeOwned + Default>(home: &Home, name: &str) -> Result<T> {
    let path = home.file(name);
    let parsed = match std::fs::read(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(T::default()),
        Err(error) => Err(error.to_string()),
        Ok(bytes) => serde_json::from_slice(&bytes).map_err(|error| error.to_string()),
    };
    parsed.map_err(|error| {
        Problem::new(format!("Cannot read {}: {error}", path.display()))
            .hint("Safe mode is on everywhere until that file is fixed or deleted.")
    })
}

fn write(home: &Home, name: &str, value: &impl Serialize) -> Result<()> {
    home.write(
        name,
        &serde_json::to_vec_pretty(value).context("Cannot store the mode")?,
    )
}
