//! The one short note that a write's result gains.

use serde_json::Value;

use super::rojo;
use crate::kernel::{CallContext, Finding, receipt};
use crate::model::{Change, Field, Outcome, Settlement, Undoable};
use crate::problem::Problem;
use crate::rpc::{Answer, ToolResult};
use crate::studio::Tool;
use crate::{luau, text};

const MOST_SYNTAX_ERRORS: usize = 3;
const LONGEST_GAPS: usize = 400;

/// The key under which structured results carry the note.
const KEY: &str = "placeguard";

fn outcome(id: i64, settlement: &Settlement) -> String {
    let summary = text::summary(&settlement.changes);
    let mut note = match settlement.outcome {
        Outcome::Applied if settlement.changes.is_empty() => "applied.".to_owned(),
        Outcome::Applied => format!("applied: {summary}."),
        Outcome::Partial if settlement.changes.is_empty() => {
            let gaps = receipt::told(&settlement.gaps);
            return format!("placeguard record {id}, partly applied. {gaps}");
        }
        Outcome::Partial => format!("partly applied: {summary}."),
        Outcome::Unchanged => "not applied: nothing changed.".to_owned(),
        Outcome::Unknown => {
            "unknown: do not repeat this call. `history` will show whether it ran.".to_owned()
        }
        other => format!("{other}."),
    };
    if let Some(Change::Create { target, .. }) = settlement
        .changes
        .first()
        .filter(|_| settlement.changes.len() == 1)
    {
        note.push_str(&format!(" It is at {target}."));
    }
    if !settlement.gaps.is_empty() {
        let extent = if settlement.undoable == Undoable::None {
            "not"
        } else {
            "only partly"
        };
        let gaps = settlement.gaps.join(" ");
        note.push_str(&format!(
            " It can {extent} be undone: {}",
            text::shorten(&gaps, LONGEST_GAPS)
        ));
    }
    note.extend(
        settlement
            .changes
            .iter()
            .filter_map(syntax_error)
            .take(MOST_SYNTAX_ERRORS),
    );
    format!("placeguard record {id}, {note}")
}

fn syntax_error(change: &Change) -> Option<String> {
    let Change::Set {
        target,
        field: Field::Source,
        after,
        ..
    } = change
    else {
        return None;
    };
    let error = luau::check(after.as_str()?).err()?;
    Some(format!(
        " {target} does not compile: line {}: {}.",
        error.line, error.message
    ))
}

pub fn note(call: &CallContext, id: i64, settlement: &Settlement) -> String {
    outcome(id, settlement) + rojo::warning(call, &settlement.changes).as_str()
}

pub fn add_note(call: &CallContext, result: &mut ToolResult, note: &str) {
    add_line(call.tool.as_deref(), result, KEY, note);
}

/// Some clients show a model the structured result alone, so the note goes there too, under `key`,
/// unless that would break the tool's output schema.
pub fn add_line(tool: Option<&Tool>, result: &mut ToolResult, key: &str, note: &str) {
    result.push_text(note);
    let Some(Value::Object(structured)) = &result.structured else {
        return;
    };
    let mut noted = structured.clone();
    let earlier = noted
        .get(key)
        .and_then(Value::as_str)
        .map(|earlier| format!("{earlier} "));
    noted.insert(
        key.to_owned(),
        format!("{}{note}", earlier.unwrap_or_default()).into(),
    );
    let noted = Value::Object(noted);
    let schema = tool.and_then(|tool| tool.output.as_ref());
    if schema.is_none_or(|schema| schema.accepts(&noted)) {
        result.structured = Some(noted);
    }
}

/// An answer with a note, also where it is an error of the protocol. `reply` is it, opened.
pub fn with_note(call: &CallContext, answer: Answer, mut reply: ToolResult, note: &str) -> Answer {
    if let Err(mut error) = answer {
        error.message = format!("{}\n{note}", error.message).into();
        return Err(error);
    }
    add_note(call, &mut reply, note);
    reply.close()
}

/// Adds what the checks have found. Says whether the record's own note should follow.
pub fn add_findings(call: &CallContext, result: &mut ToolResult, findings: &[Finding]) -> bool {
    for finding in findings {
        let (Finding::Note(said) | Finding::Rejected(said) | Finding::Held(said)) = finding;
        result.is_error |= !matches!(finding, Finding::Note(_));
        add_note(call, result, said);
    }
    !matches!(findings.last(), Some(Finding::Held(_)))
}

/// The answer to a write whose own reply never came. One that applied is no failure.
pub fn answer_in_doubt(
    call: &CallContext,
    id: i64,
    cause: &Problem,
    settlement: &Settlement,
    findings: &[Finding],
) -> Answer {
    let text = format!("{}\n{}", cause.cause, note(call, id, settlement));
    let mut result = ToolResult::text(text.clone());
    let structured = serde_json::json!({ KEY: text });
    let schema = call.tool.as_ref().and_then(|tool| tool.output.as_ref());
    // A client refuses a success that does not fit the output schema.
    let fits = schema.is_none_or(|schema| schema.accepts(&structured));
    result.is_error = settlement.outcome != Outcome::Applied || !fits;
    result.structured = schema.filter(|_| fits).map(|_| structured);
    add_findings(call, &mut result, findings);
    result.close()
}
