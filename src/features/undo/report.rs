//! What an undo did, would do, or could not do.

use serde::{Deserialize, Serialize};

use super::request::Request;
use super::step::Source;
use crate::model::{Change, Field, SharedText};
use crate::rpc::{Answer, ToolResult};
use crate::studio::runtime::Fit;
use crate::text;

const LONGEST_ANSWER: usize = 7000;

/// Each conflict in a script has two whole texts, and a range may have hundreds.
const MOST_EDIT_BYTES: usize = 4_000_000;

/// More records than this are counted, and not listed.
const MOST_LISTED: usize = 6;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Undone,
    /// Some of it was restored, and the rest is in `conflicts` and `gaps`.
    Partial,
    /// Nothing was changed, and it would fit.
    DryRun,
    /// Nothing was changed, because of later work.
    Conflict,
    /// Nothing was changed: a person must first say that the open place is the record's.
    Unconfirmed,
    /// Nothing was changed: it would no longer do what was shown. This report shows it again.
    Changed,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Report {
    pub status: Status,
    /// The records that it takes back, newest first.
    pub undoes: Vec<i64>,
    /// The undo's own record.
    pub record: Option<i64>,
    /// The name of the place, and the session that it is open in.
    pub place: String,
    pub session: String,
    pub changes: Vec<Change>,
    pub conflicts: Vec<Conflict>,
    /// The records that the conflicts name.
    #[serde(default)]
    pub later_records: Vec<LaterRecord>,
    /// What is not brought back.
    pub gaps: Vec<String>,
    /// What stays and needs something that goes, a sentence each.
    #[serde(default)]
    pub warnings: Vec<String>,
    /// Whether it was asked for only some paths of its records.
    #[serde(default)]
    pub is_part: bool,
    /// In a preview: names all that it would do. A request with it does that or nothing.
    #[serde(default)]
    pub plan: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct LaterRecord {
    pub id: i64,
    pub client: String,
    pub summary: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Conflict {
    pub record: i64,
    pub target: String,
    pub why: String,
    /// From what the record left to what is there now, for a script or a DataStore's entry.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub later_edit: Option<(SharedText, SharedText)>,
    /// The same for a value, or for what the record created.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub later_work: Vec<Change>,
    /// The records whose work is in its way. A person's own edits are in none.
    #[serde(default)]
    pub later_records: Vec<i64>,
    #[serde(skip)]
    pub source: Source,
    /// Whether force goes past it, and whether this undo does.
    #[serde(default)]
    pub forceable: bool,
    #[serde(default)]
    pub overwritten: bool,
}

impl Conflict {
    pub fn of(record: i64, change: &Change, fit: &Fit) -> Option<Self> {
        let Fit::Conflict {
            why,
            now,
            forceable,
            later,
        } = fit
        else {
            return None;
        };
        let mut conflict = Self {
            record,
            target: change.target().to_string(),
            why: why.clone(),
            later_work: later.clone(),
            forceable: *forceable,
            ..Self::default()
        };
        if let (
            Change::Set {
                target,
                field,
                before,
                ..
            },
            Some(now),
        ) = (change, now)
        {
            match field {
                Field::Source => {
                    conflict.later_edit = Some((before.text.clone(), now.text.clone()))
                }
                _ => conflict.later_work.push(Change::Set {
                    target: target.clone(),
                    field: field.clone(),
                    before: before.clone(),
                    after: now.clone(),
                }),
            }
        }
        Some(conflict)
    }

    pub(super) fn at(record: i64, change: &Change, source: &Source, fit: &Fit) -> Option<Self> {
        let conflict = Self::of(record, change, fit)?;
        let source = source.clone();
        Some(Self { source, ..conflict })
    }

    /// Keeps the texts of the first, and of as many more as a report has room for.
    pub fn abridge(conflicts: &mut [Self]) {
        let mut bytes = 0;
        for conflict in conflicts {
            if let Some((left, now)) = &conflict.later_edit {
                let is_full = bytes > MOST_EDIT_BYTES;
                bytes += left.len() + now.len();
                if is_full {
                    conflict.later_edit = None;
                    conflict.why += " (the differences are too long to show)";
                }
            }
        }
    }

    pub fn describe(&self, colour: bool) -> String {
        let Self {
            record,
            target,
            why,
            ..
        } = self;
        let edit = self.later_edit.as_ref();
        let diff = edit.map(|(left, now)| text::diff(left, now, colour));
        let kind = match self.overwritten {
            true => "Overwrites later work",
            false => "Conflict",
        };
        let work = text::changes(&self.later_work, colour);
        let work = String::from_iter(work.lines().map(|line| format!("  {line}\n")));
        let by = match self.later_records.as_slice() {
            [] => String::new(),
            ids => format!(" (see {})", records(ids)),
        };
        plain(format!("{kind} at {target} (record {record}): {why}{by}"))
            + &diff.unwrap_or_default()
            + &work
    }
}

impl Report {
    /// Names the plan that this report shows, and says whether it is to be carried out now.
    /// `digest` stands for all that it would write, overwrite and delete.
    pub fn admits(&mut self, request: &Request, digest: &str) -> bool {
        let hash = blake3::hash(format!("{:?} {digest}", self.undoes).as_bytes());
        self.plan = Some(format!("{:.16}", hash.to_hex().as_str()));
        if self.status == Status::DryRun && request.plan.is_some() && request.plan != self.plan {
            self.status = Status::Changed;
        }
        self.status == Status::DryRun && !request.dry_run
    }

    /// Whether `changes` are what it would do.
    pub fn is_preview(&self) -> bool {
        matches!(self.status, Status::DryRun | Status::Changed)
    }

    pub fn overwrites(&self) -> bool {
        self.conflicts.iter().any(|conflict| conflict.overwritten)
    }

    /// For an agent.
    pub fn brief(&self) -> String {
        text::shorten(&self.describe(false), LONGEST_ANSWER).into_owned()
    }

    pub fn answer(&self) -> Answer {
        let mut text = self.brief();
        if !self.later_records.is_empty() {
            text += "If that later work is yours, add its record to `ids` to undo it too. To keep \
                it, put the path of the conflict in `except`.";
        }
        let mut result = ToolResult::text(text);
        result.is_error = !matches!(self.status, Status::Undone | Status::DryRun);
        result.close()
    }

    /// The report for a terminal or an agent, escaped and masked.
    pub fn describe(&self, colour: bool) -> String {
        let diff = self
            .is_preview()
            .then(|| text::changes(&self.changes, colour));
        [
            self.headline(),
            diff.unwrap_or_default(),
            self.caveats(colour),
        ]
        .concat()
    }

    pub fn headline(&self) -> String {
        let all = records(&self.undoes);
        let which = if self.is_part {
            format!("part of {all}")
        } else {
            all.clone()
        };
        let summary = match self.changes.is_empty() {
            true => "nothing changed, because the place was already in that state".to_owned(),
            false => text::summary(&self.changes),
        };
        let forecast = text::forecast(&self.changes);
        let own = self
            .record
            .map(|id| format!(" This undo is record {id}."))
            .unwrap_or_default();
        plain(match self.status {
            Status::Undone => format!("Undid {which}: {summary}.{own}"),
            Status::Partial => format!("Undid part of {all}: {summary}.{own}"),
            Status::DryRun => format!("Undoing {which} would {forecast}."),
            Status::Changed => format!(
                "Nothing was undone, because the place has changed since the preview. Undoing {which} would now {forecast}."
            ),
            Status::Conflict => format!(
                "Cannot undo {which}. {}",
                left_behind(self.record, &self.changes)
            ),
            Status::Unconfirmed => format!(
                "{} is unpublished and has been reopened, so a person must confirm that it is \
                 the same place as in {which}. Nothing was changed.",
                self.place
            ),
        })
    }

    /// What conflicts, and what is not brought back.
    pub fn caveats(&self, colour: bool) -> String {
        let mut text = String::from_iter(self.conflicts.iter().map(|it| it.describe(colour)));
        for LaterRecord {
            id,
            client,
            summary,
        } in self.later_records.iter().take(MOST_LISTED)
        {
            text += &plain(format!("Record {id} is later work, by {client}: {summary}"));
        }
        let warnings = self
            .warnings
            .iter()
            .filter(|_| self.status != Status::Conflict);
        text.extend(warnings.map(|warning| plain(format!("Warning: {warning}"))));
        text.extend(
            self.gaps
                .iter()
                .map(|gap| plain(format!("Not restored: {gap}"))),
        );
        text
    }
}

/// Such as "record 41", "records 44, 41" or "351 records, from 12 to 362".
pub fn records(ids: &[i64]) -> String {
    match (ids, ids.iter().min().zip(ids.iter().max())) {
        ([id], _) => format!("record {id}"),
        (_, Some((first, last))) if ids.len() > MOST_LISTED => {
            format!("{} records, from {first} to {last}", ids.len())
        }
        _ => format!(
            "records {}",
            Vec::from_iter(ids.iter().map(i64::to_string)).join(", ")
        ),
    }
}

/// What an undo or a redo that did not go through has left. With a record, it was sent and rolled back.
pub fn left_behind(record: Option<i64>, changes: &[Change]) -> String {
    match record.filter(|_| !changes.is_empty()) {
        Some(id) => format!(
            "The attempt could not be fully rolled back. Record {id} lists the changes that remain: {}.",
            text::summary(changes)
        ),
        None => "Nothing was changed.".to_owned(),
    }
}

pub fn plain(line: String) -> String {
    format!("{}\n", text::shown(&line))
}
