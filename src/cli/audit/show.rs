//! `placeguard audit show`.

use std::process::ExitCode;

use serde_json::{Value, json};

use crate::cli::stdout::{fields, has_colour, json_line, print};
use crate::features::review::{self, Detail, Look, Status};
use crate::features::undo::records;
use crate::journal::{Journal, Step, no_such_record};
use crate::model::{Place, Preflight, Record, Undoable};
use crate::problem::{Context, Result};
use crate::text;

/// The pre-state is in the runtime's own words, and the changes repeat what matters of it.
const LONGEST_PRE_STATE: usize = 300;

/// With more instances than this, their values and sources would bury the record.
const MOST_OPENED: usize = 30;

pub fn run(journal: &Journal, id: i64, json: bool) -> Result<ExitCode> {
    let record = journal.record(id)?.ok_or_else(|| no_such_record(id))?;
    let steps = journal.steps(id)?;
    print(&if json {
        json_line(&shown(&record, &steps)?)?
    } else {
        describe(&record, &steps, has_colour())
    })?;
    Ok(ExitCode::SUCCESS)
}

/// A record as JSON, with its compensation. It is not yet masked.
pub fn shown(record: &Record, steps: &[Step]) -> Result<Value> {
    let mut shown = serde_json::to_value(record).context("Cannot write JSON")?;
    if let Some(parts) = shown.as_object_mut() {
        parts.shift_remove("forward");
        parts.insert(
            "compensation".to_owned(),
            json!(record.settlement.reversal()),
        );
        parts.insert("steps".to_owned(), json!(steps));
        let ours = parts.iter_mut().filter(|(name, _)| *name != "arguments");
        ours.for_each(|(_, part)| omit_packed_instances(part));
    }
    Ok(shown)
}

/// A copy of a subtree is base64, inside which no key could be masked.
fn omit_packed_instances(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(omit_packed_instances),
        Value::Object(fields) => {
            if let Some(Value::String(data)) = fields.get_mut("data") {
                *data = format!("[{} bytes omitted]", data.len());
            }
            fields.values_mut().for_each(omit_packed_instances);
        }
        _ => {}
    }
}

/// Every part of a record, for a person, with what it changed first. Escaped and masked.
pub fn describe(record: &Record, steps: &[Step], colour: bool) -> String {
    let (intent, settlement) = (&record.intent, &record.settlement);
    let mut out = heading(record, steps);
    let mut section = |title: &str, body: &str| {
        if !body.is_empty() {
            out += &format!("\n{title}\n");
            out.extend(body.lines().map(|line| format!("  {line}\n")));
        }
    };
    section(
        "Error",
        &text::escape_lines(&text::mask(settlement.error.as_deref().unwrap_or_default())),
    );
    section("Changes", &changes(record, colour));
    let gaps = settlement
        .gaps
        .iter()
        .map(|gap| format!("{}\n", text::shown(gap)));
    section("Not covered by an undo", &gaps.collect::<String>());
    let mut given = intent.arguments.clone();
    // The heading has them.
    if let Some(given) = given.as_object_mut().filter(|_| !intent.undoes.is_empty()) {
        given.shift_remove("ids");
    }
    section("Arguments", &arguments(given));
    let named = intent.preflight.as_ref().map(preflight);
    section("Preflight", &named.unwrap_or_default());
    section("Details", &details(record));
    out
}

/// As `diff` shows them, with what was added or removed opened.
fn changes(record: &Record, colour: bool) -> String {
    let changes = &record.settlement.changes;
    let entries = review::of_record(record);
    // A DataStore's entry is no instance.
    if entries.is_empty() || changes.iter().any(|it| it.entry_texts().is_some()) {
        return text::changes(changes, colour);
    }
    let (whole, changed) =
        entries.split_at(entries.partition_point(|it| it.status != Status::Changed));
    let page = |entries, detail| {
        let look = Look {
            detail,
            colour,
            outside_of: "placeguard",
        };
        review::render(entries, look)
    };
    let (id, rest) = (record.id, page(changed, Detail::Normal));
    match whole.len() > MOST_OPENED {
        true => format!(
            "{}{rest}To see inside: placeguard diff {id} {id} --only PATH",
            page(whole, Detail::Normal)
        ),
        false => page(whole, Detail::Open) + &rest,
    }
}

fn heading(record: &Record, steps: &[Step]) -> String {
    let (intent, settlement) = (&record.intent, &record.settlement);
    let steps = steps
        .iter()
        .map(|step| format!("{} {}", step.outcome, text::when(step.time)));
    fields([
        ("Record", record.id.to_string()),
        ("Label", text::undo_label(intent).unwrap_or_default()),
        ("Client", intent.client.clone()),
        ("Tool", intent.tool.clone()),
        (
            "Place",
            intent.place.as_ref().map(place).unwrap_or_default(),
        ),
        ("When", Vec::from_iter(steps).join(" → ")),
        ("Outcome", settlement.outcome.to_string()),
        ("Reason", intent.reason.clone().unwrap_or_default()),
        (
            "Asked by",
            (intent.resumes).map_or_else(String::new, |call| format!("record {call}")),
        ),
        (
            "Grants",
            Vec::from_iter(intent.grants.iter().map(ToString::to_string)).join(", "),
        ),
        (
            "Undoes",
            String::from_iter((!intent.undoes.is_empty()).then(|| records(&intent.undoes))),
        ),
        ("Undo", undo(record)),
    ])
}

fn undo(record: &Record) -> String {
    let (id, undoable) = (record.id, record.settlement.undoable);
    match record.undone_by {
        Some(undo) => format!(
            "{undoable}; undone by record {}",
            text::undo(undo, &record.undo_partly_undone_by)
        ),
        None if !record.partly_undone_by.is_empty() => format!(
            "{undoable}; partly undone by {}; to take back the rest: placeguard undo {id}",
            records(&record.partly_undone_by)
        ),
        None if undoable == Undoable::None || record.settlement.changes.is_empty() => {
            undoable.to_string()
        }
        None => format!("{undoable}; to take it back: placeguard undo {id}"),
    }
}

fn details(record: &Record) -> String {
    let intent = &record.intent;
    let scope = intent.scope.map(|scope| format!(", {scope}"));
    let evidence = record.settlement.evidence.map(|it| it.to_string());
    fields([
        (
            "Class",
            format!("{}{}", intent.class, scope.unwrap_or_default()),
        ),
        (
            "Decision",
            format!("{}, by rule {}", intent.decision, intent.rule),
        ),
        ("Known from", evidence.unwrap_or_default()),
        ("Bridge", intent.bridge.clone().unwrap_or_default()),
        ("Operation", intent.operation.clone().unwrap_or_default()),
        (
            "Before",
            intent.pre_state.clone().map(pre_state).unwrap_or_default(),
        ),
    ])
}

fn place(place: &Place) -> String {
    let id = match (&place.file, place.place_id) {
        (Some(file), _) => file.clone(),
        (None, 0) => "unpublished".to_owned(),
        (None, id) => format!("place {id}"),
    };
    let window = place.studio.as_ref().map(|id| format!(", Studio {id}"));
    format!(
        "{} ({id}), {} DataModel{}",
        place.name,
        place.data_model,
        window.unwrap_or_default()
    )
}

/// Never shortened: a person may approve the call on the strength of this.
fn arguments(mut arguments: Value) -> String {
    text::mask_json(&mut arguments);
    let Value::Object(arguments) = arguments else {
        return if arguments.is_null() {
            String::new()
        } else {
            text::json(&arguments)
        };
    };
    let mut out = String::new();
    for (name, value) in &arguments {
        out += &text::escape(name);
        match value.as_str().filter(|text| text.contains('\n')) {
            // The bar keeps a line of the text from passing for a part of the record.
            Some(block) => {
                out += ":\n";
                out.extend(
                    block
                        .lines()
                        .map(|line| format!("  | {}\n", text::escape_lines(line))),
                );
            }
            None => out += &format!(": {}\n", text::json(value)),
        }
    }
    out
}

fn preflight(preflight: &Preflight) -> String {
    let rows = preflight.destinations.iter().map(|named| {
        let location = format!("{}:{}", named.script, named.line);
        [named.kind.noun(), &named.name, &location].map(|cell| text::mask(cell).into_owned())
    });
    let table = text::table(&["KIND", "NAME", "WHERE"], rows);
    let found = preflight.destinations.len() + preflight.omitted;
    let read = format!(
        "{} in {}. {}",
        text::count(found as u64, "destination"),
        text::count(preflight.scripts as u64, "script"),
        preflight.incomplete.as_deref().unwrap_or_default()
    );
    let table = if found > 0 { table.as_str() } else { "" };
    format!("{}\n{table}", text::shown(read.trim_end()))
}

fn pre_state(mut state: Value) -> String {
    omit_packed_instances(&mut state);
    text::mask_json(&mut state);
    text::shorten(&text::json(&state), LONGEST_PRE_STATE).into_owned()
}
