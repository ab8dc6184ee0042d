//! What a panel shows. `plugin/host/panel.luau` draws it.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::json;

use crate::features::admin::requests::{Labels, Request};
use crate::journal::{Filter, Journal, Summary};
use crate::kernel::gate::{Modes, TimedApproval};
use crate::model::{Mode, Outcome, Place, Undoable, VERSION, Window};
use crate::policy::StudioSelector;
use crate::problem::Result;
use crate::text;

/// The panel has this many rows.
const WAITING_ROWS: usize = 3;
const RECENT_ROWS: usize = 8;
const LONGEST_NOTICE: usize = 4000;

/// The button for `actions::USUAL_TIMED_APPROVAL`.
const FOR_A_TIME: &str = "For 10 min";
const REST_OF_CALL: &str = "Rest of call";
const LABELS: Labels = Labels {
    rest_of_call: REST_OF_CALL,
    for_a_time: FOR_A_TIME,
};

#[derive(Default)]
pub struct Lists {
    waiting: Vec<Row>,
    unlisted: usize,
    recent: Vec<Row>,
}

#[derive(Serialize)]
struct Row {
    id: i64,
    text: String,
    /// What each of its buttons sends.
    acts: BTreeMap<&'static str, String>,
}

impl Lists {
    pub fn read(journal: &Journal) -> Result<Self> {
        let waiting = journal.all_waiting()?;
        let recent = journal.list(&Filter {
            outcomes: vec![Outcome::Applied, Outcome::Partial, Outcome::Unknown],
            limit: Some(RECENT_ROWS),
            ..Filter::default()
        })?;
        let oldest = waiting.iter().take(WAITING_ROWS);
        let oldest = oldest.filter_map(|&id| journal.record(id).transpose());
        Ok(Self {
            waiting: oldest
                .map(|record| record.map(|record| request(&record.into())))
                .collect::<Result<_>>()?,
            unlisted: waiting.len().saturating_sub(WAITING_ROWS),
            recent: recent.iter().map(write).collect(),
        })
    }
}

pub fn draw(
    window: &Window,
    modes: &Modes,
    timed: &[TimedApproval],
    notice: &str,
    lists: &Result<Lists>,
) -> String {
    let selected = StudioSelector::from(window);
    let mode = modes.mode(selected);
    let mut status = vec![
        format!("Connected to placeguard {VERSION}."),
        match mode {
            _ if modes.is_locked(selected) => "This place is locked to Safe mode.",
            Mode::Safe => "Safe mode: agents can only read.",
            Mode::Edit => "Edit mode: agents can change the place.",
        }
        .to_owned(),
        "This switch applies to every open Studio.".to_owned(),
    ];
    status.extend(
        modes
            .studios()
            .map(|(studio, setting)| format!("{studio} has its own mode: {}.", setting.mode)),
    );
    status.extend(timed.iter().map(|timed| {
        let (id, until) = (timed.id, text::when(timed.until));
        let words = &timed.kind.words;
        format!("Approval {id} lasts until {until}, or until you press Safe: {words}.")
    }));
    let empty = Lists::default();
    let lists = lists.as_ref().unwrap_or_else(|problem| {
        status.push(problem.cause.clone());
        &empty
    });
    if lists.unlisted > 0 {
        status.push(format!(
            "{} more waiting for your approval.",
            lists.unlisted
        ));
    }
    json!({
        "status": plain(status.iter().map(String::as_str)),
        "mode": mode,
        "notice": text::shorten(&plain(notice.lines()), LONGEST_NOTICE),
        "waiting": lists.waiting,
        "recent": lists.recent,
    })
    .to_string()
}

fn plain<'a>(lines: impl IntoIterator<Item = &'a str>) -> String {
    let lines = lines.into_iter().map(text::shown);
    lines.collect::<Vec<_>>().join("\n")
}

fn within(place: Option<&Place>) -> String {
    place.map_or(String::new(), |place| format!(" in {}", place.name))
}

/// What cannot be read here whole is approved in a terminal.
fn request(request: &Request) -> Row {
    let id = request.id;
    let (text, whole) = request.card(&format!("{id} needs your approval"), &LABELS);
    let mut acts = BTreeMap::from([("Deny", format!("deny {id}"))]);
    if whole {
        acts.insert("Approve", format!("approve {id}"));
    }
    if whole && request.rest_of_call.is_some() {
        acts.insert(REST_OF_CALL, format!("approve-call {id}"));
    }
    if whole && request.kind.is_some() {
        acts.insert(FOR_A_TIME, format!("approve-kind {id}"));
    }
    Row { id, text, acts }
}

fn write(row: &Summary) -> Row {
    let id = row.id;
    let state = match (row.undone_by, row.undoable) {
        (Some(by), _) => format!("undone by {by}"),
        (None, Undoable::Full) => row.outcome.to_string(),
        (None, undoable) => format!("{}, undo {undoable}", row.outcome),
    };
    let place = within(row.place.as_ref());
    let head = format!(
        "{id} {} {}: {}{place} ({state})",
        text::when(row.time),
        row.client,
        row.tool
    );
    let can_undo = row.undone_by.is_none() && row.undoable != Undoable::None;
    Row {
        id,
        text: plain([head.as_str(), &row.summary]),
        acts: BTreeMap::from_iter(can_undo.then(|| ("Undo", format!("undo {id}")))),
    }
}
