//! `hotpatch` and `push`: changing a playtest while it runs.

use serde::Deserialize;
use serde_json::{Value, json};

use super::action::{Dm, Hotpatch};
use super::failure::Done;
use super::program::run_to_end;
use super::stage::Stage;
use crate::model::Arguments;
use crate::problem::Problem;
use crate::rpc::{ToolResult, object};
use crate::studio::runtime::{Performance, Query, Role};

const MODULE: &str = "A script that has required this module keeps the old one. \
    To restart such a script, hotpatch it with no `source`.";
const DISABLED: &str = "The script is disabled, so it has the new source and does not run.";

#[derive(Default, Deserialize)]
#[serde(default)]
struct Patched {
    /// It runs on the clients, and nothing was done on the server.
    elsewhere: bool,
    patched: Vec<String>,
    module: bool,
    disabled: bool,
}

#[derive(Deserialize)]
struct Packed {
    /// A model file in base64, and the names down to each root's parent.
    model: String,
    parents: Value,
}

pub async fn hotpatch(stage: &Stage, patch: &Hotpatch) -> Done {
    let cursor = stage.cursor();
    let arguments = json!({ "path": patch.path, "source": patch.source() });
    let mut left = vec![patch.dm.clone().unwrap_or_default()];
    let (mut rows, mut warning) = (Vec::new(), None);
    while let Some(dm) = left.pop() {
        let done = change(stage, &dm, Role::Hotpatch, &arguments).await?;
        let done: Patched = serde_json::from_value(done.into()).unwrap_or_default();
        if done.elsewhere && dm.client().is_none() {
            left = stage.peers().await;
            left.retain(|dm| dm.client().is_some() && patch.dm.is_none());
            left.reverse();
            if left.is_empty() {
                let problem = Problem::new(format!("{} runs on a client.", patch.path));
                let hint = "Leave out `dm`, in a playtest that has players.";
                return Err(problem.hint(hint).into());
            }
        }
        rows.extend((done.patched.iter()).map(|path| json!({ "dm": dm, "path": path })));
        warning = done
            .module
            .then_some(MODULE)
            .or(done.disabled.then_some(DISABLED));
    }
    let mut body = object(json!({ "patched": rows, "cursor": cursor }));
    body.extend(warning.map(|warning| ("warning".to_owned(), warning.into())));
    Ok(ToolResult::data(body.into()))
}

/// Has our plugin load the runtime in the server now, so that the first patch does not wait for that.
pub async fn warm_up(stage: &Stage) {
    if stage.edit.plugin().await.is_ok() {
        let _ = change(stage, &Dm::default(), Role::Test, &json!({})).await;
    }
}

pub async fn push(stage: &Stage, paths: &[String], dm: &Dm) -> Done {
    let cursor = stage.cursor();
    let packed = stage.edit.query(&Query::Pack { paths }).await;
    let Packed { model, parents } = packed?;
    let arguments = json!({ "paths": paths, "model": model, "parents": parents });
    let mut body = change(stage, dm, Role::Push, &arguments).await?;
    body.sort_keys();
    body.insert("cursor".to_owned(), cursor);
    Ok(ToolResult::data(body.into()))
}

async fn change(stage: &Stage, dm: &Dm, role: Role, arguments: &Value) -> Done<Arguments> {
    let performance = Performance {
        role,
        code: String::new(),
        arguments: arguments.clone(),
        name: None,
        limit: stage.playtests.luau_deadline,
    };
    Ok(run_to_end(stage, dm, performance).await?.0)
}
