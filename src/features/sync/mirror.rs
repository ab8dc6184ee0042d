//! A folder and a place that are kept alike, and one pass over them.

use std::collections::BTreeSet;

use super::base::Base;
use super::folder::Folder;
use super::git;
use super::names::{self, Names};
use super::place::Place;
use crate::front::client::flush_journal;
use crate::home::Home;
use crate::problem::{Context, Result};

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
}

/// What one pass has to say, a line each.
#[derive(Default)]
pub struct Report {
    pub done: Vec<String>,
    /// What is left as it is for a good reason.
    pub kept: Vec<String>,
    /// What should have been mirrored, and was not.
    pub troubles: Vec<String>,
}

impl Mirror {
    pub async fn start(
        home: &Home,
        folder: Folder,
        mut place: Place,
        options: Options,
    ) -> Result<Self> {
        if options.pull {
            let doing = format!("Cannot make {}", folder.root.display());
            std::fs::create_dir_all(&folder.root).context(doing)?;
        }
        folder.scan()?;
        if options.commit {
            git::require_nothing_staged(&folder.root)?;
        }
        place.require_tools().await?;
        Ok(Self {
            home: home.clone(),
            folder,
            place,
            options,
            compared: false,
            refused: BTreeSet::new(),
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

pub(super) fn conflict(subject: &str) -> String {
    format!(
        "conflict {subject}: the file and the place both have changes. \
        Make them alike, or pick a side with --once --overwrite"
    )
}

pub(super) fn other_class(subject: &str, class: names::Class) -> String {
    format!("skipped {subject}: it is a {class:?} in the place")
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
