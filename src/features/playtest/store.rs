//! A place's persisted playtest scripts. They are kept in the home, never in the place.

use std::io::ErrorKind;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::action::Dm;
use crate::home::Home;
use crate::model::Place;
use crate::problem::{Context, Problem, Result};
use crate::studio::Vm;
use crate::text::digest;

pub const FOLDER: &str = "controllers";
const MOST_STORED: usize = 32;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Stored {
    pub name: String,
    pub dm: Dm,
    pub code: String,
    pub args: Value,
    /// Who installed it. It is installed again as that client's call.
    pub client: String,
    pub entry: Option<String>,
}

pub struct Store<'a> {
    home: &'a Home,
    name: String,
}

impl<'a> Store<'a> {
    /// An unpublished place has no id, and a name proves nothing. Its store lasts while it stays open.
    pub fn of(home: &'a Home, vm: &Vm) -> Self {
        let place = match (vm.located(Place::default()).file, vm.window.place_id) {
            (Some(file), _) => format!("file-{}", digest(&file)),
            (None, 0) => format!("studio-{}", digest(&vm.window.id)),
            (None, id) => format!("place-{id}"),
        };
        let name = format!("{FOLDER}/{place}.json");
        Self { home, name }
    }

    pub fn load(&self) -> Result<Vec<Stored>> {
        let path = self.home.file(&self.name);
        let doing = format!("Cannot read {}", path.display());
        let stored = match std::fs::read_to_string(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            text => serde_json::from_str(text.context(&doing)?.trim_start_matches('\u{feff}')),
        };
        let stored = stored.context(&doing);
        stored.map_err(|problem| problem.hint("Ask the user to fix that file, or to delete it."))
    }

    pub fn put(&self, new: Stored) -> Result<()> {
        let mut all = self.load()?;
        let is_full = all.len() >= MOST_STORED;
        match (all.iter_mut()).find(|old| old.name == new.name && old.dm == new.dm) {
            Some(old) => *old = new,
            None if is_full => {
                let cause =
                    format!("This place has {MOST_STORED} persisted playtest scripts already.");
                return Err(Problem::new(cause).hint("Uninstall some."));
            }
            None => all.push(new),
        }
        self.save(&all)
    }

    /// Says how many it removed.
    pub fn remove(&self, unwanted: impl Fn(&Stored) -> bool) -> Result<usize> {
        let (removed, kept): (Vec<_>, Vec<_>) = self.load()?.into_iter().partition(unwanted);
        if !removed.is_empty() {
            self.save(&kept)?;
        }
        Ok(removed.len())
    }

    fn save(&self, all: &[Stored]) -> Result<()> {
        const DOING: &str = "Cannot store the place's playtest scripts";
        match all {
            [] => std::fs::remove_file(self.home.file(&self.name)).context(DOING),
            _ => (self.home).update(&self.name, &serde_json::to_vec_pretty(all).context(DOING)?),
        }
    }
}
