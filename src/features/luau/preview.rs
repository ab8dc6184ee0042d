//! The question that a guarded run pauses or ends in, with what the code has done.

use crate::kernel::gate::Lease;
use crate::kernel::{Question, receipt};
use crate::model::{Change, Preview, Settlement};
use crate::studio::runtime::{Ending, Need, Ran};

pub(super) fn question_of_pause(ran: &Ran) -> Option<Question> {
    let Ending::Paused(need) = &ran.ending else {
        return None;
    };
    let preview = ran.preview.clone().map(|changes| {
        let note = match (ran.rolled_back, changes.is_empty()) {
            (true, _) => "everything that the code did. It was rolled back, and approving applies \
                 exactly these changes."
                .to_owned(),
            (false, true) => format!(
                "the code has changed nothing in the place {}.",
                extent(need)
            ),
            (false, false) => format!(
                "what the code has done {}. These changes are in the place now, and denying \
                 rolls them back.",
                extent(need)
            ),
        };
        Preview::new(note, changes)
    });
    let removed = ran
        .preview
        .iter()
        .flatten()
        .filter_map(|change| match change {
            Change::Remove { target, subtree } => Some((target.clone(), subtree.count)),
            _ => None,
        });
    Some(
        Question::for_pause(need)
            .with_preview(preview)
            .removing(removed),
    )
}

fn extent(need: &Need) -> String {
    match need.line {
        Some(line) => format!("up to line {line}; what follows is not known"),
        None => "up to where it stopped".to_owned(),
    }
}

/// For code that could not wait, and for a dry run.
pub(super) fn question_after(
    lease: &Lease,
    ran: &Ran,
    settlement: &Settlement,
) -> Option<Question> {
    let (question, mut preview) = match &ran.ending {
        _ if lease.is_dry_run() => (Question::of_rule(lease.checked()), Some(of_dry_run(ran))),
        Ending::Needs(need) => {
            let preview = ran
                .preview
                .clone()
                .map(|changes| rolled_back(&extent(need), changes));
            (Question::for_need(need, lease.grants()), preview)
        }
        _ => return None,
    };
    if !settlement.changes.is_empty() {
        let id = lease.record();
        let note = format!("none. The dry run could not be fully rolled back: see record {id}.");
        preview = Some(Preview::new(note, Vec::new()));
    }
    Some(question.with_preview(preview))
}

fn of_dry_run(ran: &Ran) -> Preview {
    let none = |why: &str| Preview::new(format!("none. In a dry run {why}"), Vec::new());
    let (line, what) = match &ran.ending {
        Ending::Returned(_) => return rolled_back("in a dry run", ran.receipt.changes.clone()),
        Ending::Failed(_) => return none("the code ended in an error."),
        Ending::Deadline => return none("the code ran past its deadline."),
        Ending::Refused { line, what } => (line, what),
        Ending::Needs(need) | Ending::Paused(need) => (&need.line, &need.what),
    };
    let stop = receipt::action_at(*line, what);
    match ran.preview.clone() {
        Some(changes) => rolled_back(&format!("in a dry run, until {stop}"), changes),
        None => none(&format!("{stop}.")),
    }
}

/// `extent` reads like "up to line 3".
fn rolled_back(extent: &str, changes: Vec<Change>) -> Preview {
    let note = match changes.is_empty() {
        true => format!("the code changed nothing in the place {extent}."),
        false => format!("what the code did {extent}. It was rolled back."),
    };
    Preview::new(note, changes)
}
