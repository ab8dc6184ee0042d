//! A call's earlier tries: it must not run twice by accident.

use jiff::SignedDuration;

use super::gate::{Checked, Refusal};
use super::settle::Settler;
use crate::journal::{self, Filter, Journal, Summary, order};
use crate::model::{Intent, Outcome, Record};
use crate::problem::{Problem, Result};
use crate::studio::OPERATION_ID;

/// For this long, the same call again is taken for a retry.
const RETRY_TIME: SignedDuration = SignedDuration::from_mins(10);

/// An agent that never heard how a write ended tends to send it again.
pub(super) async fn refuse(
    settler: &Settler,
    checked: &Checked,
    intent: &Intent,
) -> Result<(), Box<Refusal>> {
    let fingerprint = intent.fingerprint.clone();
    let earlier = settler
        .journal
        .run(|journal| last_run(journal, fingerprint))
        .await;
    let earlier = earlier.map_err(|problem| checked.refuse_by("journal", problem))?;
    let Some(Record {
        id,
        intent: first,
        settlement,
        undone_by: None,
        ..
    }) = earlier
    else {
        return Ok(());
    };
    let outcome = settlement.outcome;
    if outcome == Outcome::Pending {
        let cause = format!("this same call is paused as record {id}, and waits for a person.");
        let problem =
            Problem::new(cause).hint("To get its result, send it exactly as you first did.");
        return Err(checked.refuse_by("repeat", problem));
    }
    let operation = intent.arguments.get(OPERATION_ID);
    let same_operation = operation.is_some() && operation == first.arguments.get(OPERATION_ID);
    let unheard = settlement.evidence.is_some_and(|evidence| evidence.late);
    let what = match outcome {
        Outcome::Unknown => "whose outcome is unknown: do not repeat it".to_owned(),
        _ if unheard || same_operation => format!("and it did run ({outcome})"),
        _ => return Ok(()),
    };
    let (hint, final_word) = match (settler.is_unsettled(id), same_operation) {
        (true, _) => ("`history` will show what became of it.", true),
        (false, true) => (
            "To do it a second time on purpose, use a new operation_id.",
            true,
        ),
        (false, false) => (
            "Check the place. To do it a second time on purpose, send it once more.",
            false,
        ),
    };
    let problem =
        Problem::new(format!("this same call was sent as record {id}, {what}.")).hint(hint);
    let mut refusal = checked.refuse_by("repeat", problem);
    // With the fingerprint, this refusal is what the next repeat finds, and so that one runs.
    refusal.intent.fingerprint = intent.fingerprint.clone().filter(|_| !final_word);
    Err(refusal)
}

fn is_paused(journal: &Journal, call: &Summary) -> Result<bool> {
    let is_its = |request: &Summary| request.resumes == Some(call.id);
    Ok(call.outcome == Outcome::Pending && journal.open_pauses()?.iter().any(is_its))
}

/// The newest record of this call, if it ran or may have, or is paused.
fn last_run(journal: &Journal, fingerprint: Option<String>) -> Result<Option<Record>> {
    let filter = Filter {
        fingerprint,
        since: Some(journal::now() - RETRY_TIME),
        limit: Some(1),
        ..Filter::default()
    };
    let ran = [
        Outcome::Unknown,
        Outcome::Applied,
        Outcome::Partial,
        Outcome::Done,
    ];
    match order::list(journal, &filter)?.first() {
        Some(row) if ran.contains(&row.outcome) || is_paused(journal, row)? => {
            journal.record(row.id)
        }
        _ => Ok(None),
    }
}
