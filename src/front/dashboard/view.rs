//! Records, requests and reports in the shapes of `dashboard/types.d.ts`. Pre-states and packed
//! subtrees stay behind, since no key could be masked inside them.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::features::admin::requests::{Request, rest_of_call_words};
use crate::features::assets::held::HoldReport;
use crate::features::review::{self, Diff};
use crate::features::undo::{Conflict, Report};
use crate::journal::{Filter, Journal, order};
use crate::model::{self, Change, Field, Record};
use crate::policy::novelty::Novelty;
use crate::problem::Result;
use crate::text;

/// The rest of a longer list is left to the command line.
const MOST_CHANGES: usize = 5_000;

/// `hold` is the record that keeps this one's insert out of the place, if any does.
pub(super) fn record(journal: &Journal, record: &Record, hold: Option<&Record>) -> Result<Value> {
    let (intent, settlement) = (&record.intent, &record.settlement);
    Ok(json!({
        "id": record.id,
        "time": record.time,
        "client": intent.client,
        "bridge": intent.bridge,
        "place": intent.place,
        "tool": intent.tool,
        "arguments": arguments(&intent.arguments),
        "class": intent.class,
        "scope": intent.scope,
        "decision": intent.decision,
        "rule": intent.rule,
        "reason": intent.reason,
        "grants": intent.grants,
        "destinations": intent.preflight.as_ref().map(|preflight| &preflight.destinations),
        "outcome": settlement.outcome,
        "evidence": settlement.evidence,
        "error": settlement.error,
        "steps": journal.steps(record.id)?,
        "label": text::undo_label(intent),
        "has_changes": !settlement.changes.is_empty(),
        "undoable": settlement.undoable,
        "gaps": settlement.gaps,
        "resumes": intent.resumes,
        "undoes": intent.undoes,
        "undone_by": record.undone_by,
        "partly_undone_by": record.partly_undone_by,
        "reversal": reversal(journal, record.undone_by.unwrap_or(record.id))?,
        "hold": hold.map(self::hold),
    }))
}

/// As a diff shows them. What is no part of one, such as a DataStore's entry, is a plain list.
pub(super) fn record_changes(journal: &Journal, id: i64) -> Result<Value> {
    let (record, own) = (journal.existing(id)?, order::position(journal, id)?);
    let all = &record.settlement.changes;
    let diff = Diff::between(journal, (own.just_before(), own), None, None)?.pop();
    let Some(diff) = diff.filter(|it| !it.entries.is_empty()) else {
        return Ok(json!({ "list": changes(all, 0) }));
    };
    // A rule spells a path otherwise than a diff does.
    let standing = all.iter().filter(|it| !matches!(it, Change::Remove { .. }));
    let mut targets = Vec::from_iter(standing.map(Change::target));
    targets.dedup();
    let paths = targets.iter().take(MOST_CHANGES);
    let paths = Vec::from_iter(paths.map(|it| (it.to_string(), &it.path)));
    Ok(json!({ "outline": review::outline(&diff), "protectable": paths }))
}

/// What undoing record `id` comes to. That of an undo redoes its records, and that of a redo undoes them again.
fn reversal(journal: &Journal, id: i64) -> Result<Value> {
    let undone = |id: i64| -> Result<Vec<i64>> {
        let own = journal.list(&Filter {
            after_id: Some(id.saturating_sub(1)),
            before_id: Some(id.saturating_add(1)),
            ..Filter::default()
        })?;
        let earlier = own.into_iter().flat_map(|row| row.undoes);
        Ok(earlier.filter(|&earlier| earlier < id).collect())
    };
    // The oldest of a range is a write, unless the range began with an undo.
    let (mut redoes, mut records, mut next) = (false, 1, undone(id)?);
    while let Some(&oldest) = next.iter().min() {
        (redoes, records) = (!redoes, records.max(next.len()));
        next = undone(oldest)?;
    }
    Ok(json!({ "id": id, "redoes": redoes, "records": records }))
}

pub(super) fn hold(record: &Record) -> Value {
    let evidence = HoldReport::deserialize(&record.intent.arguments).ok();
    let (findings, scripts) = evidence.map(|it| (it.findings, it.scripts)).unzip();
    let findings = findings.iter().flatten().map(|finding| {
        let name = format!("{} at {}", finding.pattern, finding.location());
        json!({ "name": name, "text": format!("{}\n{}", finding.reason, finding.detail).trim_end() })
    });
    let scripts = scripts.iter().flatten();
    let scripts = scripts.map(|it| json!({ "name": it.path, "text": text::mask(&it.text) }));
    json!({
        "id": record.id,
        "time": record.time,
        "summary": text::summary(&record.settlement.reversal()),
        "reason": record.intent.reason,
        "findings": Vec::from_iter(findings),
        "scripts": Vec::from_iter(scripts),
    })
}

pub(super) fn novelty(new: &Novelty) -> Value {
    json!({ "bridge": new.bridge, "name": new.name(), "kind": new.kind(), "description": new.description })
}

pub(super) fn request(request: &Request) -> Value {
    let preview = request.preview.as_ref().map(|preview| {
        json!({ "note": preview.note, "counts": preview.counts, "changes": changes(&preview.changes, preview.omitted) })
    });
    json!({
        "id": request.id,
        "time": request.time,
        "expires": request.expires,
        "client": request.client,
        "place": request.place,
        "tool": request.tool,
        "arguments": arguments(&request.further_arguments()),
        "rule": request.rule,
        "reason": request.reason,
        "grants": request.further_grants(),
        "kind": request.kind,
        "rest_of_call": request.rest_of_call.as_deref().map(rest_of_call_words),
        "pause": request.pause(),
        "preview": preview,
    })
}

pub(super) fn report(report: &Report) -> Value {
    let conflict = |conflict: &Conflict| {
        let edit = conflict.later_edit.as_ref();
        json!({
            "record": conflict.record,
            "target": conflict.target,
            "why": conflict.why,
            "diff": edit.map(|(left, now)| review::script_diff(left, now)),
            "later_work": changes(&conflict.later_work, 0),
            "later_records": conflict.later_records,
            "forceable": conflict.forceable,
            "overwritten": conflict.overwritten,
        })
    };
    json!({
        "status": report.status,
        "headline": report.headline().trim_end(),
        "undoes": report.undoes,
        "place": report.place,
        "session": report.session,
        "changes": changes(&report.changes, 0),
        "conflicts": Vec::from_iter(report.conflicts.iter().map(conflict)),
        "later_records": report.later_records,
        "gaps": report.gaps,
        "warnings": report.warnings,
        "plan": report.plan,
    })
}

/// Masked here, while each value still goes by its name.
fn arguments(arguments: &Value) -> Vec<Value> {
    let mut arguments = arguments.clone();
    text::mask_json(&mut arguments);
    let each = arguments.as_object().into_iter().flatten();
    each.map(|(name, value)| {
        let text = value
            .as_str()
            .map_or_else(|| format!("{value:#}"), str::to_owned);
        json!({ "name": name, "text": text })
    })
    .collect()
}

fn changes(changes: &[Change], omitted: usize) -> Value {
    let shown: Vec<_> = changes.iter().take(MOST_CHANGES).map(change).collect();
    json!({ "left_out": omitted + changes.len() - shown.len(), "shown": shown })
}

fn change(change: &Change) -> Value {
    let path = &change.target().path;
    if let Some((before, after)) = change.entry_texts() {
        return json!({ "kind": "script", "path": path, "diff": review::script_diff(before, after) });
    }
    match change {
        Change::Set {
            field,
            before,
            after,
            ..
        } => match (field, before.as_str(), after.as_str()) {
            (Field::Source, Some(before), Some(after)) => {
                json!({ "kind": "script", "path": path, "diff": review::script_diff(before, after) })
            }
            // Under these keys, `text::mask_json` masks the values by the name of their field.
            _ => json!({
                "kind": "set", "path": path, "field": field,
                "before": value(before), "after": value(after),
            }),
        },
        Change::Create { subtree, .. } => {
            json!({ "kind": "create", "path": path, "count": subtree.count })
        }
        Change::Remove { subtree, .. } => {
            json!({ "kind": "remove", "path": path, "count": subtree.count })
        }
        Change::Move { from, to, .. } => {
            json!({ "kind": "move", "path": path, "from": from.to_string(), "to": to.to_string() })
        }
    }
}

fn value(value: &model::Value) -> Value {
    let text = value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned);
    json!({ "type": value.kind, "value": text })
}
