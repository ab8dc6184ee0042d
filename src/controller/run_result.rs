//! The result of `run`, and of a capsule.

use serde_json::{Value, json};

use super::pipeline::CallContext;
use crate::model::{Change, asks_dry_run};
use crate::rpc::{ToolResult, object};
use crate::studio::runtime::Ran;
use crate::text;

const LONGEST_DIFF: usize = 6000;

impl CallContext {
    pub(super) fn run_result(&self, value: Result<Option<&str>, &str>, ran: &Ran) -> ToolResult {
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
        if asks_dry_run(&self.checked.call().arguments) && value.is_ok() {
            let report = json!({
                "summary": text::summary(changes),
                "changes": text::shorten(&text::changes(changes, false), LONGEST_DIFF),
                "gaps": ran.receipt.gaps,
            });
            put("dry_run", report);
        }
        let mut result = ToolResult::data(body.into());
        result.is_error = value.is_err();
        result
    }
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
