//! Which records an undo takes back, and in what order.

use std::collections::BTreeSet;

use super::request::Request;
use super::{range, redone};
use crate::journal::{self, Filter, Journal, Summary, order};
use crate::model::{Change, Class, Decision, Outcome, Record, Scope, Undoable};
use crate::policy::StudioSelector;
use crate::problem::{Problem, Result};
use crate::text;

/// An approved write keeps the id of its request, so the latest to run is looked for among these.
const LATEST_CANDIDATES: usize = 50;

const UNORDERED: &str = "placeguard 0.1.0 did not record the order of children, so a restored \
    instance may end up after its siblings.";

/// The agent that asks. Two windows of one client share its name, so the name is not enough.
#[derive(Clone)]
pub(super) struct Owner {
    pub client: String,
    pub bridge: String,
    /// The writes of this very connection. If it has made any, "the latest" is one of these.
    pub written: BTreeSet<i64>,
}

pub struct Selection {
    /// The last to have run first.
    pub records: Vec<Record>,
    /// The writes in the range that cannot be undone, a sentence each.
    pub passed_over: Vec<String>,
    /// The other writes to that place in the range, which a diff of it shows too.
    pub(super) beside: Vec<i64>,
}

impl Owner {
    fn owns(&self, client: &str, bridge: Option<&String>) -> bool {
        client == self.client && bridge == Some(&self.bridge)
    }
}

impl Selection {
    /// The ids of those whose work stands: they are not undone, and undo nothing but older work.
    pub(super) fn standing(&self) -> BTreeSet<i64> {
        let links = self.records.iter();
        range::standing(links.map(|it| (it.id, it.undone_by, it.intent.undoes.as_slice())))
    }

    /// What taking them back leaves, whatever the place holds.
    pub(super) fn gaps(&self) -> Vec<String> {
        let own = self.records.iter().flat_map(|it| &it.settlement.gaps);
        let mut gaps = Vec::from_iter(own.chain(&self.passed_over).cloned());
        let mut changes = self.records.iter().flat_map(|it| &it.settlement.changes);
        gaps.extend(
            changes
                .any(Change::lacks_position)
                .then(|| UNORDERED.to_owned()),
        );
        gaps
    }
}

pub(super) fn nothing_to_undo() -> Problem {
    Problem::new("There is nothing to undo.").hint("`placeguard audit` lists what was recorded.")
}

pub(super) fn select(
    journal: &Journal,
    request: &Request,
    owner: Option<&Owner>,
) -> Result<Selection> {
    let (ids, rows) = match request.names_records() {
        true => (in_order(journal, request.ids.iter().copied())?, Vec::new()),
        false if request.wants_latest() => (latest(journal, request, owner)?, Vec::new()),
        false => all_matching(journal, request, owner)?,
    };
    let ids = match request.also.is_empty() || ids.is_empty() {
        true => ids,
        false => in_order(journal, ids.into_iter().chain(request.also.iter().copied()))?,
    };
    let load = |id| {
        let record = redone::lighten(journal.existing(id)?);
        match request.is_range() && !request.names_records() && !request.also.contains(&id) {
            true => Ok(record),
            false => check(record, request, owner),
        }
    };
    let mut records: Vec<_> = ids.iter().copied().map(load).collect::<Result<_>>()?;
    if records.is_empty() {
        return Err(nothing_to_undo());
    }
    redone::undo_once(journal, &mut records)?;
    let sentence = |row| format!("A write in that range, {}", cannot_be_undone(row));
    let lost = rows
        .iter()
        .filter(|it| it.undoable == Undoable::None && is_meant(it, request, owner));
    let ids = BTreeSet::from_iter(ids);
    let own = rows
        .iter()
        .find(|row| ids.contains(&row.id))
        .filter(|_| request.is_range());
    let beside = rows.iter().filter(|row| {
        let is_there = own.is_some_and(|own| range::are_of_one_place(own, row));
        is_there && row.undoable != Undoable::None && !ids.contains(&row.id)
    });
    Ok(Selection {
        records,
        passed_over: lost.map(sentence).collect(),
        beside: beside.map(|row| row.id).collect(),
    })
}

fn cannot_be_undone(row: &Summary) -> String {
    let Summary {
        id, tool, outcome, ..
    } = row;
    format!("record {id} ({tool}, {outcome}), cannot be undone.")
}

/// The last to have run first.
fn in_order(journal: &Journal, ids: impl Iterator<Item = i64>) -> Result<Vec<i64>> {
    let placed = ids.map(|id| Ok((order::position(journal, id)?, id)));
    let placed: BTreeSet<_> = placed.collect::<Result<_>>()?;
    Ok(placed.into_iter().rev().map(|(_, id)| id).collect())
}

fn filter(request: &Request, owner: Option<&Owner>) -> Filter {
    Filter {
        client: owner.map(|owner| owner.client.clone()),
        client_or_entry: request.client.clone(),
        before_id: request.ids.iter().max().map(|id| id.saturating_add(1)),
        outcomes: vec![
            Outcome::Applied,
            Outcome::Partial,
            Outcome::Unknown,
            Outcome::Done,
            Outcome::Failed,
        ],
        hide_reads: true,
        ..Filter::default()
    }
}

fn is_meant(row: &Summary, request: &Request, owner: Option<&Owner>) -> bool {
    // Undoing a hold releases its insert, which nobody means who does not name it.
    let is_hold = journal::is_hold(&row.client, &row.tool);
    !is_hold && is_lasting(row) && in_studio(row, request) && is_own(row, owner)
}

/// Undoing again walks further back; it does not redo.
fn is_standing_write(row: &Summary) -> bool {
    row.undoable != Undoable::None && row.undoes.is_empty() && row.undone_by.is_none()
}

/// The last write to have run that still stands, if there is one.
fn latest(journal: &Journal, request: &Request, owner: Option<&Owner>) -> Result<Vec<i64>> {
    let mut filter = Filter {
        limit: Some(LATEST_CANDIDATES),
        ..filter(request, owner)
    };
    let mut rows = Vec::new();
    let latest = loop {
        let page = journal.list(&filter)?;
        filter.before_id = page.last().map(|row| row.id);
        rows.extend(page.into_iter().filter(|it| is_meant(it, request, owner)));
        let standing = rows.iter().filter(|row| is_standing_write(row));
        match in_order(journal, standing.map(|row| row.id))?.first() {
            Some(id) => break *id,
            None if filter.before_id.is_none() => return Ok(Vec::new()),
            None => {}
        }
    };
    // Whoever types `undo` means the last thing that they saw happen, not the one before. But
    // someone who has undone something since has already been told.
    let is_undo = |row: &Summary| !row.undoes.is_empty() && row.undoable != Undoable::None;
    let untold = rows.iter().take_while(|row| !is_undo(row));
    for row in untold.filter(|row| row.undoable == Undoable::None) {
        if order::position(journal, row.id)? > order::position(journal, latest)? {
            let cause = format!("The latest write, {}", cannot_be_undone(row));
            return Err(
                Problem::new(cause).hint(format!("To undo the write before it, undo {latest}."))
            );
        }
    }
    Ok(vec![latest])
}

/// The records to take back for a range or a client, and all that they were chosen from.
fn all_matching(
    journal: &Journal,
    request: &Request,
    owner: Option<&Owner>,
) -> Result<(Vec<i64>, Vec<Summary>)> {
    let filter = filter(request, owner);
    let is_meant = |row: &Summary| is_meant(row, request, owner);
    Ok(match request.start(journal)? {
        Some(start) => {
            let mut rows = order::after(journal, start, &filter)?;
            let among = BTreeSet::from_iter(&request.ids);
            rows.retain(|row| !request.ids_are_range || among.contains(&row.id));
            (range::records(journal, start, &rows, is_meant)?, rows)
        }
        None => {
            let rows = journal.list(&filter)?;
            let standing = rows
                .iter()
                .filter(|it| is_meant(it) && is_standing_write(it));
            (in_order(journal, standing.map(|row| row.id))?, rows)
        }
    })
}

/// Playtests, input, a `look` and changes of mode leave nothing that anyone would expect back. Nor
/// does the request of a paused call, whose changes are in that call's record.
fn is_lasting(row: &Summary) -> bool {
    let approved = row.decision == Decision::Ask && row.class != Class::Read && row.tool != "look";
    let read_back = !matches!(row.outcome, Outcome::Done | Outcome::Failed);
    row.resumes.is_none() && row.scope != Some(Scope::Session) && (read_back || approved)
}

fn is_own(row: &Summary, owner: Option<&Owner>) -> bool {
    owner.is_none_or(|owner| {
        let written_here =
            owner.written.is_empty() || owner.written.contains(&row.id) || !row.undoes.is_empty();
        owner.owns(&row.client, row.bridge.as_ref()) && written_here
    })
}

fn in_studio(row: &Summary, request: &Request) -> bool {
    let (Some(selector), Some(place)) = (&request.studio, &row.place) else {
        return true;
    };
    StudioSelector::of(place).is(selector)
}

fn check(record: Record, request: &Request, owner: Option<&Owner>) -> Result<Record> {
    let (id, settlement) = (record.id, &record.settlement);
    if journal::is_hold(&record.intent.client, &record.intent.tool) && !request.attended {
        let cause = format!(
            "Record {id} took a suspicious insert out of the place, and only the user can release it."
        );
        return Err(Problem::new(cause).hint(format!(
            "Ask the user to review it with `placeguard held {id}`."
        )));
    }
    if owner.is_some_and(|owner| !owner.owns(&record.intent.client, record.intent.bridge.as_ref()))
    {
        return Err(Problem::new(format!("Record {id} is not yours."))
            .hint(format!("The user can run `placeguard undo {id}`.")));
    }
    if let Some(call) = record.intent.resumes {
        let cause = format!(
            "Record {id} is only an approval request from record {call}, and has no changes of its own."
        );
        return Err(Problem::new(cause).hint(format!("To reverse that call, undo {call}.")));
    }
    if let Some(by) = record.undone_by {
        let parts = &record.undo_partly_undone_by;
        let hint = match parts.last() {
            Some(part) => format!("To take out what record {part} brought back, undo {part}."),
            None => format!("To redo it, undo {by}."),
        };
        let by = text::undo(by, parts);
        let cause = format!("Record {id} has been undone already, by record {by}.");
        return Err(Problem::new(cause).hint(hint));
    }
    if settlement.changes.is_empty() {
        let why = match settlement.outcome {
            Outcome::Unknown | Outcome::Pending => {
                "placeguard does not know yet what it did".to_owned()
            }
            _ if !settlement.gaps.is_empty() => {
                settlement.gaps.join(" ").trim_end_matches('.').to_owned()
            }
            outcome => {
                format!("it has no recorded changes to the place (its outcome is {outcome})")
            }
        };
        return Err(
            Problem::new(format!("Record {id} cannot be undone: {why}."))
                .hint(format!("See `placeguard audit show {id}`.")),
        );
    }
    Ok(record)
}
