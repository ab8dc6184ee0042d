//! What the replies of Studio and of a bridge amount to in the journal.

use crate::model::{Evidence, EvidenceSource, Outcome, Receipt, Settlement, Undoable};
use crate::problem::Problem;
use crate::rpc::{Answer, ToolResult};
use crate::studio::runtime::{Applied, Ending, Fault, Fit, Ran};
use crate::text;

const LONGEST_TOLD: usize = 4000;

const RESIDUE: &str = "The dry run could not take everything back.";

/// The rule in the record of a dry run that was made for a preview.
pub const PREVIEW_RULE: &str = "(preview)";

/// `error` is what the call ended with, if it failed.
pub fn settlement(receipt: Receipt, error: Option<String>, source: EvidenceSource) -> Settlement {
    let Receipt {
        changes,
        gaps,
        notes,
        forward,
    } = receipt;
    let outcome = match (changes.is_empty() && gaps.is_empty(), &error) {
        (true, _) => Outcome::Unchanged,
        (false, Some(_)) => Outcome::Partial,
        (false, None) => Outcome::Applied,
    };
    let undoable = match (changes.is_empty(), gaps.is_empty()) {
        (true, _) => Undoable::None,
        (false, false) => Undoable::Partial,
        (false, true) => Undoable::Full,
    };
    let evidence = Some(Evidence {
        source,
        late: false,
    });
    Settlement {
        outcome,
        undoable,
        changes,
        gaps: [gaps, notes].concat(),
        forward,
        evidence,
        error,
    }
}

/// With a `source`, it has been looked into, and that is all there is to know.
pub fn unknown(why: &Problem, source: Option<EvidenceSource>) -> Settlement {
    Settlement {
        error: Some(why.cause.clone()),
        evidence: source.map(|source| Evidence {
            source,
            late: false,
        }),
        ..Settlement::bare(Outcome::Unknown)
    }
}

pub fn not_run(fault: &Fault) -> Settlement {
    settlement(
        Receipt::default(),
        Some(fault.to_string()),
        EvidenceSource::Reply,
    )
}

/// For a call that has only its reply to go by.
pub fn outcome_of(answer: &Answer) -> Outcome {
    match ToolResult::reports_error(answer) {
        true => Outcome::Failed,
        false => Outcome::Done,
    }
}

pub fn of_run(ran: &Ran, is_dry_run: bool) -> Settlement {
    let (receipt, error) = match error_of(&ran.ending) {
        // A dry run's receipt lists what it took back.
        None if is_dry_run && !ran.temporary => {
            let error = (!ran.residue.gaps.is_empty()).then(|| RESIDUE.to_owned());
            (ran.residue.clone(), error)
        }
        error => (ran.receipt.clone(), error),
    };
    let settled = settlement(receipt, error, EvidenceSource::Receipt);
    match ran.temporary {
        true => Settlement {
            error: settled.error,
            gaps: settled.gaps,
            evidence: settled.evidence,
            ..Settlement::bare(Outcome::Temporary)
        },
        false => settled,
    }
}

/// Only a restore without an error counts as having undone its records. This takes the receipt, which may be large.
pub(super) fn of_restore(applied: &mut Applied) -> Settlement {
    let error = Some(trouble(applied)).filter(|trouble| !applied.done || !trouble.is_empty());
    let receipt = std::mem::take(&mut applied.receipt);
    settlement(receipt, error, EvidenceSource::Receipt)
}

pub(super) fn trouble(applied: &Applied) -> String {
    let conflicts = applied.fits.iter().flatten().filter_map(|fit| match fit {
        Fit::Conflict { why, .. } if !applied.done => Some(why.clone()),
        _ => None,
    });
    Vec::from_iter(conflicts.chain(applied.remainder.iter().cloned())).join(" ")
}

/// `what` reads like "sets Workspace.Door.Anchored".
pub fn action_at(line: Option<u32>, what: &str) -> String {
    line.map_or_else(
        || format!("the code {what}"),
        |line| format!("line {line} {what}"),
    )
}

/// The gaps of a call that did not finish, as its client is told them.
pub fn told(gaps: &[String]) -> String {
    text::shorten(&gaps.join(" "), LONGEST_TOLD).into_owned()
}

/// For code that did not finish. `gaps` name what it did with approval.
pub fn already_done(gaps: &[String]) -> Option<String> {
    (!gaps.is_empty()).then(|| format!("This has already happened: {}", told(gaps)))
}

pub fn error_of(ending: &Ending) -> Option<String> {
    match ending {
        Ending::Returned(_) => None,
        Ending::Failed(error) => Some(error.clone()),
        Ending::Refused { line, what } => Some(format!(
            "Blocked: {}. The call was rolled back.",
            action_at(*line, what)
        )),
        Ending::Needs(need) | Ending::Paused(need) => Some(format!(
            "Rolled back to ask a person: {}.",
            action_at(need.line, &need.what)
        )),
        Ending::Deadline => Some(
            "Stopped: the code ran past its deadline, and was rolled back.\n\
             Do less in one call, or let long loops call task.wait()."
                .to_owned(),
        ),
    }
}
