//! The `observe` tool.

use serde_json::{Value, json};

use super::{Native, Served};
use crate::controller::pipeline::failure;
use crate::problem::{Problem, Result};
use crate::rpc::{Answer, ToolResult};
use crate::studio::runtime::Observed;
use crate::studio::screen::{self, Picture};

pub const TOOL: Native = Native::new("observe", |served| Box::pin(serve(served)));

async fn serve(served: Served<'_>) -> Result<Answer> {
    let what = served.permit.call().arguments.get("what");
    match what.and_then(Value::as_str) {
        Some("screenshot") => Box::pin(screenshot(served)).await,
        Some("windows") => Box::pin(windows()).await,
        _ => describe(served).await,
    }
}

async fn screenshot(served: Served<'_>) -> Result<Answer> {
    let (job, vm, wish) = (served.job, served.vm(), served.arguments()?);
    Ok(match job.screenshot(vm, served.permit, wish).await {
        Ok(shot) => {
            let mut result = ToolResult::text(json!(shot).to_string());
            result.push_image(shot.picture.base64(), Picture::MEDIA_TYPE);
            result.close()
        }
        Err(problem) => failure(&problem),
    })
}

async fn windows() -> Result<Answer> {
    let panes = screen::panes().await?;
    let listing = match panes.is_empty() {
        true => json!({ "note": screen::none_found().cause, "rows": [] }),
        false => json!({ "rows": panes }),
    };
    Ok(ToolResult::text(listing.to_string()).close())
}

async fn describe(served: Served<'_>) -> Result<Answer> {
    let (job, vm) = (served.job, served.vm()?);
    let observed = vm.observe(&served.permit.call().arguments).await;
    let Observed { mut seen, presses } =
        observed.map_err(|fault| Problem::new(fault.to_string()))?;
    // A Luau table has no order. The rows go last, so that `next` is read first.
    let rows = seen.remove("rows").unwrap_or_default();
    seen.sort_keys();
    let warnings = job.note_presses(presses).await;
    if !warnings.is_empty() {
        seen.insert("warnings".to_owned(), json!(warnings));
    }
    seen.insert("rows".to_owned(), rows);
    Ok(ToolResult::text(Value::Object(seen).to_string()).close())
}
