//! The result of guarded code.

use serde_json::{Value, json};

use crate::features::calls::add_note;
use crate::kernel::CallContext;
use crate::kernel::gate::UNGUARDED;
use crate::kernel::receipt::{already_done, error_of};
use crate::model::{Change, Receipt, asks_dry_run};
use crate::problem::Problem;
use crate::rpc::{ToolResult, object};
use crate::studio::adapter::Evaluation;
use crate::studio::runtime::{Ending, Ran};
use crate::studio::{Guarded, Vm};
use crate::text;

const ROLLED_BACK: &str = "The code failed, so its changes to the place were rolled back.";
const LONGEST_DIFF: usize = 6000;

fn run_result(call: &CallContext, value: Result<Option<&str>, &str>, ran: &Ran) -> ToolResult {
    let mut body = object(match value {
        Ok(Some(value)) => json!({ "ok": true, "value": value }),
        Ok(None) => json!({ "ok": true }),
        Err(error) => json!({ "ok": false, "error": error }),
    });
    let mut put = |key: &str, value| body.insert(key.to_owned(), value);
    put("output", json!(ran.output));
    let changes = &ran.receipt.changes;
    if !changes.is_empty() {
        put("changes", counts(changes));
    }
    put("duration_ms", json!(ran.report.duration_ms));
    let warnings = [ran.report.warnings.as_slice(), &ran.cut_short].concat();
    if !warnings.is_empty() {
        put("warnings", json!(warnings));
    }
    if asks_dry_run(&call.checked.call().arguments) && value.is_ok() {
        let report = json!({
            "summary": format!("It would {}", text::forecast(changes)),
            "changes": text::shorten(&text::changes(changes, false), LONGEST_DIFF),
            "gaps": ran.receipt.gaps,
        });
        put("dry_run", report);
    }
    let mut result = ToolResult::data(body.into());
    result.is_error = value.is_err();
    result
}

/// `created` and `removed` count descendants too; `set` counts fields.
fn counts(changes: &[Change]) -> Value {
    let (mut created, mut removed, mut moved, mut set) = (0_u64, 0_u64, 0, 0);
    for change in changes {
        match change {
            Change::Create { subtree, .. } => created = created.saturating_add(subtree.count),
            Change::Remove { subtree, .. } => removed = removed.saturating_add(subtree.count),
            Change::Move { .. } => moved += 1,
            Change::Set { .. } => set += 1,
        }
    }
    json!({ "created": created, "removed": removed, "reparented": moved, "set": set })
}

/// For paused code that got no approval. Outside a playtest, its record's note says what has happened.
pub(super) fn stopped(mut why: Problem, ran: &Ran) -> ToolResult {
    let Receipt { changes, gaps, .. } = &ran.receipt;
    let mut said = vec![why.cause];
    said.extend(match (changes.is_empty(), ran.rolled_back) {
        (false, _) => Some("Not all of its edits were rolled back.".to_owned()),
        (true, _) if ran.temporary => Some("What it had changed in the playtest stays.".to_owned()),
        (true, true) => Some("Its edits to the place were rolled back.".to_owned()),
        (true, false) => Some("Nothing in the place was changed.".to_owned()),
    });
    said.extend(already_done(gaps).filter(|_| ran.temporary));
    why.cause = said.join(" ");
    ToolResult::error(why.to_string())
}

/// What the client gets: as `run` answers, or as its bridge would have.
pub(super) fn result(
    call: &CallContext,
    vm: &Vm,
    Guarded { mut ran, reply }: Guarded,
) -> ToolResult {
    // The other endings say so themselves.
    if ran.rolled_back && matches!(ran.ending, Ending::Failed(_)) && ran.receipt.changes.is_empty()
    {
        ran.report.warnings.push(ROLLED_BACK.to_owned());
    }
    let mut error = error_of(&ran.ending);
    // Elsewhere its record's note says so.
    if error.is_some() && ran.temporary {
        ran.report.warnings.extend(already_done(&ran.receipt.gaps));
    }
    if let (Some(error), Ending::Refused { .. }) = (&mut error, &ran.ending) {
        *error += &match call.is_native() && asks_dry_run(&call.checked.call().arguments) {
            true => "\nTo run all of it, send the call without `dry_run`.".to_owned(),
            false => format!(
                "\nplaceguard does not allow that in code that it checks. As a last resort, \
                 begin the code with the line {UNGUARDED}: the user must approve that, and it \
                 cannot be undone."
            ),
        };
    }
    let value = match (&error, &ran.ending) {
        (Some(error), _) => Err(error.as_str()),
        (None, Ending::Returned(value)) => Ok(value.as_deref()),
        (None, _) => Ok(None),
    };
    if call.is_native() {
        return run_result(call, value, &ran);
    }
    let output = &ran.output;
    let mut result = vm.unwrapped(reply, Evaluation { value, output });
    let warnings = [ran.report.warnings, ran.cut_short].concat();
    if !warnings.is_empty() {
        add_note(
            call,
            &mut result,
            &format!("placeguard: {}", warnings.join(" ")),
        );
    }
    result
}
