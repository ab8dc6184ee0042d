//! A folder and a place that are kept alike, and one pass over them.

use std::collections::BTreeSet;

use super::base::Base;
use super::folder::{Folder, Scan};
use super::git;
use super::place::Place;
use super::report::{Event, Report};
use crate::front::client::flush_journal;
use crate::home::Home;
use crate::problem::{Context, Result};
use crate::project::names::Names;
use crate::project::shown;

/// How much one call carries, unless a single script is larger.
const BATCH_SCRIPTS: usize = 200;
const BATCH_BYTES: usize = 1 << 20;

#[derive(Debug, Clone, Copy)]
pub struct Options {
    pub pull: bool,
    pub hotpatch: bool,
    pub commit: bool,
    /// Settles every difference in favour of the side that is copied.
    pub overwrite: bool,
    /// Removes any number of scripts unasked.
    pub yes: bool,
}

pub struct Mirror {
    pub(super) home: Home,
    pub(super) folder: Folder,
    pub(super) place: Place,
    pub(super) options: Options,
    /// Whether every file has been compared with the place. After that, only saved ones are.
    pub(super) compared: bool,
    /// Scripts whose push was refused. They travel apart, so that they hold up no others.
    pub(super) refused: BTreeSet<Names>,
    /// Scripts that a person has agreed to remove, however many they are.
    pub removable: BTreeSet<Names>,
}

impl Mirror {
    pub fn start(home: &Home, folder: Folder, place: Place, options: Options) -> Result<Self> {
        if options.pull {
            let doing = format!("Cannot make {}", folder.root.display());
            std::fs::create_dir_all(&folder.root).context(doing)?;
        }
        folder.layout()?;
        if options.commit {
            git::require_nothing_staged(&folder.root)?;
        }
        Ok(Self {
            home: home.clone(),
            folder,
            place,
            options,
            compared: false,
            refused: BTreeSet::new(),
            removable: BTreeSet::new(),
        })
    }

    /// Compares the two sides, and copies what may be copied. `report` holds what was done even
    /// after an error.
    pub async fn pass(&mut self, report: &mut Report) -> Result<()> {
        let place = self.place.identity().await?;
        let mut base = Base::open(&self.home, &self.folder, &place)?;
        let ended = match self.options.pull {
            true => self.pull(&mut base, report).await,
            false => self.push(&mut base, report).await,
        };
        flush_journal(&self.home).await;
        base.save().and(ended)
    }
}

/// Says what cannot be used. What is not meant to be mirrored is said only the first time.
pub(super) fn account_for(scan: &Scan, base: &mut Base, report: &mut Report) {
    scan.troubles(report);
    for (path, why) in &scan.layout.unmirrored {
        say_once(base, report, shown(path), why);
    }
}

pub(super) fn say_once(base: &mut Base, report: &mut Report, subject: String, why: &str) {
    if base.ignored.insert(format!("{subject}: {why}")) {
        report.say(Event::Ignored, subject, why);
    }
}

pub(super) fn batches<T>(items: Vec<T>, size: impl Fn(&T) -> usize) -> Vec<Vec<T>> {
    let (mut batches, mut bytes) = (Vec::<Vec<T>>::new(), 0);
    for item in items {
        bytes += size(&item);
        match batches.last_mut() {
            Some(batch) if batch.len() < BATCH_SCRIPTS && bytes <= BATCH_BYTES => batch.push(item),
            _ => {
                bytes = size(&item);
                batches.push(vec![item]);
            }
        }
    }
    batches
}
