//! Walking from any record along the writes that have changed something, or may have.

use jiff::Timestamp;
use rusqlite::{Connection, Row, params};

use super::body::timestamp;
use super::fault::Attempt;
use super::origin::LASTING;
use super::prompts::Prompt;
use crate::model::Place;
use crate::problem::Result;

const PAGE: usize = 64;

/// As much of a write as says which task it belongs to.
#[derive(Debug, Clone)]
pub struct WriteRow {
    pub id: i64,
    pub time: Timestamp,
    pub client: String,
    pub place: Option<Place>,
    /// Whether it went to a service, such as a DataStore.
    pub is_outside: bool,
    pub prompt: Option<Prompt>,
    /// The name that its client was started under, where it declared another.
    pub entry: Option<String>,
}

#[derive(Debug, Clone, Copy)]
pub enum Direction {
    Older,
    Newer,
}

/// All from `beyond` on, given a way to read the [`page`] beyond an id.
pub(super) fn walk(
    beyond: i64,
    page_beyond: impl Fn(i64) -> Result<Vec<WriteRow>>,
) -> impl Iterator<Item = Result<WriteRow>> {
    let (mut next, mut page) = (Some(beyond), Vec::new().into_iter());
    std::iter::from_fn(move || {
        if page.len() == 0 {
            let rows = match page_beyond(next.take()?) {
                Ok(rows) => rows,
                Err(problem) => return Some(Err(problem)),
            };
            next = rows.get(PAGE - 1).map(|last| last.id);
            page = rows.into_iter();
        }
        page.next().map(Ok)
    })
}

pub(super) fn page(
    db: &Connection,
    client: Option<&str>,
    direction: Direction,
    beyond: i64,
) -> Attempt<Vec<WriteRow>> {
    let (index, whose) = match client {
        Some(_) => (
            "records_by_client_without_reads",
            "client = ?2 COLLATE NOCASE",
        ),
        None => ("records_without_reads", "?2 IS NULL"),
    };
    let (side, order) = match direction {
        Direction::Older => ("<", "DESC"),
        Direction::Newer => (">", "ASC"),
    };
    let query = format!(
        "SELECT id, time, client, place, scope IS 'external', {}, {} FROM records INDEXED BY {index}
            WHERE only_read = 0 AND id {side} ?1 AND {whose} AND outcome IN ('{}')
                AND class NOT IN ('read', 'admin') AND scope IS NOT 'session'
            ORDER BY id {order} LIMIT {PAGE}",
        super::search::of_origin("prompt"),
        super::search::of_origin("entry"),
        LASTING.map(|outcome| outcome.to_string()).join("', '"),
    );
    db.prepare_cached(&query)?
        .query_and_then(params![beyond, client], write_row)?
        .collect()
}

fn write_row(row: &Row) -> Attempt<WriteRow> {
    let (place, prompt): (Option<String>, Option<String>) = (row.get(3)?, row.get(5)?);
    Ok(WriteRow {
        id: row.get(0)?,
        time: timestamp(row.get(1)?)?,
        client: row.get(2)?,
        place: place.as_deref().map(serde_json::from_str).transpose()?,
        is_outside: row.get(4)?,
        entry: row.get(6)?,
        prompt: prompt.as_deref().map(serde_json::from_str).transpose()?,
    })
}
