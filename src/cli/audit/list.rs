//! `placeguard audit`, with no subcommand.

use std::process::ExitCode;

use serde::Serialize;

use super::missing::MissingWrites;
use crate::cli::progress;
use crate::cli::stdout::{json_line, print};
use crate::features::redo::RedoStatus;
use crate::features::review::Listing;
use crate::home::Home;
use crate::journal::{Journal, Summary};
use crate::model::{Outcome, Undoable};
use crate::problem::Result;
use crate::studio::places;
use crate::text;

const TABLE_ROWS: usize = 50;
const LONGEST_NAME: usize = 32;

const HEADERS: [&str; 7] = ["ID", "WHEN", "CLIENT", "TOOL", "OUTCOME", "UNDO", "CHANGE"];
const PLACE_COLUMN: usize = 3;

/// One line of `audit --json`.
#[derive(Serialize)]
struct Line<'a> {
    #[serde(flatten)]
    record: &'a Summary,
    #[serde(skip_serializing_if = "Option::is_none")]
    lacking: Option<RedoStatus>,
}

pub fn run(
    home: &Home,
    journal: &Journal,
    listing: Listing,
    all: bool,
    json: bool,
) -> Result<ExitCode> {
    if json {
        let mut missing = None;
        // A program gets every record that it asked for, reads included.
        super::paging::pages(journal, listing, |page| {
            if missing.is_none() && has_changes(page) {
                missing = Some(MissingWrites::at_a_glance(home));
            }
            print(&lines(
                page,
                missing.as_ref().unwrap_or(&MissingWrites::default()),
            )?)
        })?;
    } else {
        print(&progress::during("Reading the history", || {
            table(home, journal, listing, all)
        })?)?;
    }
    Ok(ExitCode::SUCCESS)
}

/// `audit --lacking`.
pub fn lacking(
    home: &Home,
    journal: &Journal,
    mut listing: Listing,
    json: bool,
) -> Result<ExitCode> {
    let missing = MissingWrites::in_full(home, listing.filter.since)?;
    let limit = listing.filter.limit.take();
    let mut records = match missing.oldest() {
        None => Vec::new(),
        Some(oldest) => {
            (listing.filter.after_id, listing.filter.hide_reads) = (Some(oldest - 1), true);
            listing.rows(journal)?
        }
    };
    records.retain(|record| missing.of(record.id).is_some());
    records.truncate(limit.unwrap_or(usize::MAX));
    print(&match (json, records.is_empty(), missing.oldest()) {
        (true, ..) => lines(&records, &missing)?,
        (false, false, _) => rows(&records, &missing) + &missing.closing(),
        (false, true, Some(_)) => format!("No record matches.\n{}", missing.closing()),
        (false, true, None) if missing.is_any_reopened() => {
            "The reopened place lacks nothing.\n".to_owned()
        }
        (false, true, None) => {
            "Nothing is missing: no Studio that agents changed has been closed since.\n".to_owned()
        }
    })?;
    Ok(ExitCode::SUCCESS)
}

fn has_changes(records: &[Summary]) -> bool {
    records
        .iter()
        .any(|record| record.undoable != Undoable::None)
}

fn lines(records: &[Summary], missing: &MissingWrites) -> Result<String> {
    let each = records.iter().map(|record| {
        let lacking = missing.of(record.id);
        json_line(&Line { record, lacking })
    });
    each.collect()
}

/// It has a column for the place if the records are of several.
fn rows(records: &[Summary], missing: &MissingWrites) -> String {
    let places = places::recorded(records.iter().filter_map(|it| it.place.as_ref()));
    let (mut headers, has_places) = (HEADERS.to_vec(), places.len() > 1);
    if has_places {
        headers.insert(PLACE_COLUMN, "PLACE");
    }
    let rows = records.iter().map(|record| {
        let mut cells = row(record, missing.mark(record.id)).to_vec();
        if has_places {
            let own = record.place.as_ref();
            let place =
                (places.iter()).find(|(it, _)| own.is_some_and(|own| places::is_same(it, own)));
            cells.insert(
                PLACE_COLUMN,
                place.map(|(_, it)| name(&it.name)).unwrap_or_default(),
            );
        }
        cells
    });
    text::table(&headers, rows)
}

fn table(home: &Home, journal: &Journal, mut listing: Listing, all: bool) -> Result<String> {
    let filter = &mut listing.filter;
    let limit = filter.limit.unwrap_or(TABLE_ROWS);
    filter.limit = Some(limit.saturating_add(1));
    filter.hide_reads = !all && filter.class.is_none() && filter.tool.is_none();
    let mut records = listing.rows(journal)?;
    if records.is_empty() {
        return nothing(journal, listing).map(str::to_owned);
    }
    let more = records.len() > limit;
    records.truncate(limit);
    let missing = match has_changes(&records) {
        true => MissingWrites::at_a_glance(home),
        false => MissingWrites::default(),
    };
    let mut table = rows(&records, &missing);
    if let Some(last) = records.last().filter(|_| more) {
        table += &format!("For older records, add --before {}.\n", last.id);
    }
    Ok(table + &missing.closing())
}

fn nothing(journal: &Journal, mut listing: Listing) -> Result<&'static str> {
    listing.filter.hide_reads = false;
    Ok(if journal.last_id()? == 0 {
        "The journal is empty.\n"
    } else if listing.rows(journal)?.is_empty() {
        "No record matches.\n"
    } else {
        "The only records are of calls that read. To list them, add --all.\n"
    })
}

fn name(name: &str) -> String {
    text::shorten(&text::mask(name), LONGEST_NAME).into_owned()
}

fn row(record: &Summary, mark: &str) -> [String; 7] {
    let mut change = record.summary.clone();
    if record.outcome == Outcome::Waiting {
        change = format!(
            "{}; placeguard approve {}",
            change.trim_end_matches('.'),
            record.id
        );
    }
    if let Some(undo) = record.undone_by {
        let undo = text::undo(undo, &record.undo_partly_undone_by);
        change += &format!(" (undone by {undo})");
    }
    if !record.partly_undone_by.is_empty() {
        let undos = Vec::from_iter(record.partly_undone_by.iter().map(i64::to_string));
        change += &format!(" (partly undone by {})", undos.join(", "));
    }
    match record.undoes.as_slice() {
        [] => {}
        [only] => change = format!("undoes {only}: {change}"),
        many => change = format!("undoes {} records: {change}", many.len()),
    }
    [
        record.id.to_string(),
        text::when(record.time),
        name(&record.client),
        name(&record.tool),
        record.outcome.to_string(),
        record.undoable.to_string(),
        format!("{mark}{change}"),
    ]
}
