//! Which writes a person has reviewed. It is a note for that person and no part of the history, so
//! it lies beside the journal. A mark that cannot be trusted is passed over: its task is then new.

use std::collections::BTreeMap;

use jiff::Timestamp;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::features::tasks::Task;
use crate::home::Home;
use crate::journal::Journal;
use crate::journal::order::{self, Position};
use crate::model::PERSON;
use crate::problem::{Context, Result};
use crate::text;

const FILE: &str = "reviewed.json";

/// Each names the last write that the page has shown, so that it marks none which came since.
#[derive(Deserialize)]
#[serde(rename_all = "lowercase", deny_unknown_fields)]
pub(super) enum Mark {
    /// That write's task, up to it.
    Reviewed(i64),
    /// That write's task, from its start.
    New(i64),
    /// That write, and all that ran before it.
    All(i64),
}

/// A record, by more than its id: a journal that was deleted by hand may give that out again.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
struct Write {
    id: i64,
    sent: Timestamp,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Verdict {
    write: Write,
    reviewed: bool,
}

#[derive(Default, Serialize, Deserialize)]
struct Stored {
    all: Option<Write>,
    /// The exceptions to `all`.
    tasks: Vec<Verdict>,
}

impl Stored {
    fn load(home: &Home) -> Self {
        let text = std::fs::read_to_string(home.file(FILE)).unwrap_or_default();
        serde_json::from_str(text.trim_start_matches(text::BOM)).unwrap_or_default()
    }
}

impl Write {
    /// `None` once it has been pruned, or its journal set aside.
    fn position(self, journal: &Journal) -> Option<Position> {
        let (position, sent) = order::sent(journal, self.id).ok()?;
        (sent == self.sent).then_some(position)
    }
}

pub(super) fn mark(home: &Home, journal: &Journal, mark: Mark) -> Result<()> {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _turn = ONE_AT_A_TIME.lock();
    let (Mark::Reviewed(id) | Mark::New(id) | Mark::All(id)) = mark;
    let (position, sent) = order::sent(journal, id)?;
    let (write, mut stored) = (Write { id, sent }, Stored::load(home));
    let is_all = matches!(mark, Mark::All(_));
    stored.tasks.retain(|old| {
        let stands = |own| own > position || (own < position && !is_all);
        old.write.position(journal).is_some_and(stands)
    });
    if is_all {
        let earlier = stored.all.and_then(|it| it.position(journal));
        if earlier.is_none_or(|it| it < position) {
            stored.all = Some(write);
        }
    } else {
        let reviewed = matches!(mark, Mark::Reviewed(_));
        stored.tasks.push(Verdict { write, reviewed });
    }
    let bytes = serde_json::to_vec(&stored).context("Cannot save which tasks are reviewed")?;
    home.write(FILE, &bytes)
}

pub(super) struct Reviewed {
    all: Position,
    tasks: BTreeMap<i64, Verdict>,
}

impl Reviewed {
    pub fn load(home: &Home, journal: &Journal) -> Self {
        let Stored { all, tasks } = Stored::load(home);
        Self {
            all: all.and_then(|it| it.position(journal)).unwrap_or_default(),
            tasks: tasks.into_iter().map(|it| (it.write.id, it)).collect(),
        }
    }

    /// The first of its writes that has not been reviewed. What the person did is not news to them.
    pub fn first_new(&self, journal: &Journal, task: &Task) -> Result<Option<i64>> {
        let (mut first, mut rest) = (None, task.records.iter().rev());
        while let Some(&id) = rest.next() {
            let verdict = self.tasks.get(&id);
            match verdict.filter(|it| it.write.position(journal).is_some()) {
                Some(verdict) if verdict.reviewed => break,
                Some(_) => return Ok(rest.next_back().copied().or(Some(id))),
                None if task.client == PERSON => {}
                None if task.start >= self.all => first = Some(id),
                None if task.end <= self.all => {}
                None if order::position(journal, id)? > self.all => first = Some(id),
                None => {}
            }
        }
        Ok(first)
    }
}
