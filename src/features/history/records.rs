//! The records themselves: a page of them, or one.

use super::query::{BUDGET, DEFAULT_LIMIT, Query};
use crate::features::undo;
use crate::journal::{Filter, Journal, Summary};
use crate::model::Record;
use crate::problem::Result;
use crate::text;

pub(super) fn answer(journal: &Journal, query: Query) -> Result<String> {
    if let Some(id) = query.id {
        return Ok(detail(&journal.existing(id)?));
    }
    let limit = query.limit.unwrap_or(DEFAULT_LIMIT);
    let rows = journal.list(&Filter {
        since: query.since.as_deref().map(text::parse_since).transpose()?,
        before_id: query.before,
        hide_reads: query.tool.is_none(),
        client: query.client,
        tool: query.tool,
        target: query.target,
        limit: Some(limit + 1),
        ..Filter::default()
    })?;
    let mut page = String::new();
    for (index, row) in rows.iter().enumerate() {
        let line = line(row);
        if index == limit || page.len() + line.len() > BUDGET {
            return Ok(format!(
                "{page}There are more: pass before = {}.",
                row.id + 1
            ));
        }
        page.push_str(&line);
    }
    Ok(if page.is_empty() {
        "No records.".to_owned()
    } else {
        page
    })
}

fn line(row: &Summary) -> String {
    let undo = match (row.undone_by, row.partly_undone_by.last()) {
        (Some(by), _) => format!("undone by {}", text::undo(by, &row.undo_partly_undone_by)),
        (None, Some(by)) => format!("partly undone by {by}"),
        (None, None) => format!("undo {}", row.undoable),
    };
    let Summary {
        id,
        client,
        tool,
        outcome,
        summary,
        ..
    } = row;
    let line = format!(
        "{id} | {} | {client} | {tool} | {outcome} | {undo} | {summary}",
        text::when(row.time)
    );
    format!("{}\n", text::shown(&line))
}

fn detail(record: &Record) -> String {
    let (intent, settlement) = (&record.intent, &record.settlement);
    let mut lines = vec![format!(
        "Record {}: {} by {}, {}, undo {}.",
        record.id, intent.tool, intent.client, settlement.outcome, settlement.undoable
    )];
    let request =
        |call| format!("This is an approval request from record {call}, which lists any changes.");
    lines.extend(intent.resumes.map(request));
    let undo = record
        .undone_by
        .map(|by| text::undo(by, &record.undo_partly_undone_by));
    lines.extend(undo.map(|by| format!("Undone by record {by}.")));
    let parts = &record.partly_undone_by;
    lines
        .extend((!parts.is_empty()).then(|| format!("Partly undone by {}.", undo::records(parts))));
    lines.extend(
        [&intent.reason, &settlement.error]
            .into_iter()
            .flatten()
            .cloned(),
    );
    lines.extend(settlement.gaps.iter().cloned());
    lines.push(text::changes(&settlement.changes, false));
    let whole = text::mask(&lines.join("\n")).into_owned();
    if whole.len() <= BUDGET {
        return whole;
    }
    let (shown, _) = whole.split_at(whole.floor_char_boundary(BUDGET));
    format!(
        "{shown}\nThere is more: the user can run `placeguard audit show {}`.",
        record.id
    )
}
