//! The journal's rows that bear on a redo.

use jiff::Timestamp;

use crate::features::undo::Request;
use crate::journal::{self, Filter, Journal, JournalWriter, Summary, order};
use crate::model::{Class, Decision, Outcome, Place, Scope, Undoable};
use crate::problem::{Problem, Result};
use crate::studio::adapter::EDIT;

/// How many records that are no reads it looks at before a request's range, and in it.
pub(super) const DEPTH: usize = 5_000;
const PAGE: usize = 300;

/// A call that may have changed a place, outside any playtest.
#[derive(Clone)]
pub(super) struct Row {
    pub summary: Summary,
    pub place: Place,
    position: order::Position,
    pub sent: Timestamp,
    /// Whether the request's ids or its time take it in. With neither, none is.
    pub in_range: bool,
    /// Whether the request asks for it, should the place lack it.
    pub wanted: bool,
}

impl Row {
    pub fn id(&self) -> i64 {
        self.summary.id
    }

    pub fn has_changes(&self) -> bool {
        self.summary.undoable != Undoable::None
    }

    pub fn is_unsettled(&self) -> bool {
        matches!(self.summary.outcome, Outcome::Pending | Outcome::Unknown)
    }

    /// Whether it may have changed the place in ways that its record does not hold.
    pub fn is_unrecorded(&self) -> bool {
        let ran = match self.summary.outcome {
            Outcome::Applied | Outcome::Partial => true,
            Outcome::Done | Outcome::Failed => self.summary.decision == Decision::Ask,
            _ => self.is_unsettled(),
        };
        ran && !self.has_changes() && self.summary.scope != Some(Scope::External)
    }
}

/// Open Cloud's records name no session.
fn place_of(row: &Summary) -> Option<&Place> {
    let writes = !matches!(row.class, Class::Read | Class::Admin) && row.resumes.is_none();
    let lasts = row.scope != Some(Scope::Session) && row.decision != Decision::Deny;
    let place = row.place.as_ref().filter(|_| writes && lasts);
    place.filter(|place| place.data_model == EDIT && !place.session.is_empty())
}

/// As [`recent`]. It fails if a record that was asked for cannot be redone.
pub(super) async fn load(
    journal: &JournalWriter,
    request: &Request,
    depth: usize,
) -> Result<Vec<Row>> {
    let request = request.clone();
    let rows = journal.run(move |journal| {
        let rows = recent(journal, &request, depth)?;
        (request.ids.iter()).try_for_each(|id| check(journal, *id, &rows))?;
        Ok(rows)
    });
    rows.await
}

/// Those in the request's range, and those among the `depth` records before it, oldest first.
fn recent(journal: &Journal, request: &Request, depth: usize) -> Result<Vec<Row>> {
    let mut filter = Filter {
        hide_reads: true,
        limit: Some(PAGE),
        ..Filter::default()
    };
    let start = request.start(journal)?;
    let first = start.map(|start| order::first_id_after(journal, start));
    let first = first.transpose()?.flatten();
    let has_range = start.is_some() || !request.ids.is_empty();
    let (mut rows, mut within, mut beyond) = (Vec::new(), 0, 0);

    while beyond < depth {
        let page = journal.list(&filter)?;
        let Some(last) = page.last() else { break };
        filter.before_id = Some(last.id);
        for summary in page {
            let is_past = first.is_none_or(|first| summary.id < first)
                && request.ids.iter().all(|id| summary.id < *id);
            beyond += usize::from(is_past);

            let Some(place) = place_of(&summary).cloned() else {
                continue;
            };
            let (position, sent) = order::sent(journal, summary.id)?;
            let in_range =
                request.ids.contains(&summary.id) || start.is_some_and(|start| position > start);
            let client = request.client.as_ref();
            let is_clients = client.is_none_or(|name| name.eq_ignore_ascii_case(&summary.client));
            within += usize::from(!is_past);
            rows.push(Row {
                summary,
                place,
                position,
                sent,
                in_range,
                wanted: is_clients && (in_range || !has_range),
            });
        }
        if within > DEPTH {
            let cause =
                format!("That covers more than {DEPTH} writes, which is too many for one redo.");
            return Err(Problem::new(cause).hint("Give a later time with --since."));
        }
    }
    rows.sort_by_key(|row| row.position);
    Ok(rows)
}

/// Says why a record that was asked for by its id cannot be redone in any place.
fn check(journal: &Journal, id: i64, rows: &[Row]) -> Result<()> {
    let record = journal.record(id)?;
    let record = record.ok_or_else(|| journal::no_such_record(id))?;
    let row = rows.iter().find(|row| row.id() == id);
    let why = match (record.undone_by, record.settlement.outcome, row) {
        (Some(by), ..) => {
            return Err(
                Problem::new(format!("Record {id} has been undone, by record {by}."))
                    .hint(format!("To have it back, run `placeguard undo {by}`.")),
            );
        }
        (_, _, Some(row)) if row.has_changes() => return Ok(()),
        (_, Outcome::Temporary, _) => {
            "it only changed a playtest, and those changes ended with the playtest".to_owned()
        }
        (_, Outcome::Unknown | Outcome::Pending, _) => {
            "placeguard does not know what it did".to_owned()
        }
        (_, outcome, _) => {
            format!("it has no recorded changes to a place (its outcome is {outcome})")
        }
    };
    Err(
        Problem::new(format!("Record {id} cannot be redone: {why}."))
            .hint(format!("See `placeguard audit show {id}`.")),
    )
}
