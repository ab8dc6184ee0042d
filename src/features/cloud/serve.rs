//! The calls of `cloud` that leave nothing to undo: reads, messages, uploads and Luau.

use serde_json::json;

use super::client::{Api, Fault, Operation, Progress, json};
use super::request::{Action, Request};
use super::service::Cloud;
use crate::features::calls::failure;
use crate::kernel::Turn;
use crate::kernel::gate::WritePermit;
use crate::problem::{Context, Problem, Result};
use crate::rpc::{Answer, ToolResult};
use crate::studio::runtime::Experience;

const LONGEST_RESULT: usize = 90_000;

/// Sends a write that touches no entry.
pub(super) async fn send(
    cloud: &Cloud,
    api: &Api,
    permit: WritePermit<Request>,
    experience: Experience,
    turn: Option<Turn>,
) -> Result<Answer> {
    let ((request, lease), Experience { universe, place }) = (permit.open(), experience);
    let begun = match request.action {
        Action::Upload => match request.asset().await {
            Ok(asset) => (api.upload(&lease, universe, &request.name, &asset).await).map(Some),
            Err(problem) => return Ok(failure(&problem)),
        },
        Action::Luau => (api.run_luau(&lease, universe, place, &request.code).await).map(Some),
        Action::Publish => {
            let published = api.publish(&lease, universe, &request.topic, &request.value);
            published.await.map(|()| None)
        }
        // A rule takes this read for a write. It joins the queue itself if it has one to settle.
        _ => {
            drop(turn);
            let read = read(cloud, api, &request, experience).await;
            return Ok(read.unwrap_or_else(|problem| failure(&problem)));
        }
    };
    drop(turn);
    match begun {
        Ok(None) => Ok(shown(api, &json!({ "published": true }).to_string()).close()),
        Ok(Some(operation)) => {
            let progress = api.follow(&operation, cloud.wait).await;
            let progress = progress.unwrap_or_else(|why| operation.out_of_sight(&why));
            report(api, &progress)
        }
        Err(Fault {
            problem,
            may_be_done,
            ..
        }) if !may_be_done => Ok(failure(&problem)),
        Err(fault) => Err(fault.problem),
    }
}

pub(super) async fn read(
    cloud: &Cloud,
    api: &Api,
    request: &Request,
    experience: Experience,
) -> Result<Answer> {
    let Experience { universe, place } = experience;
    cloud.pending.settle(api).await;
    let (entry, paging) = (request.entry(universe), request.paging());
    let found = match request.action {
        Action::Info => api.info(universe, place).await?,
        Action::List if request.store.is_empty() => api.stores(universe, paging).await?,
        Action::List => api.entries(&entry.store, paging).await?,
        Action::Revisions => api.revisions(&entry, paging).await?,
        Action::Get => {
            let revision = Some(request.id.as_str()).filter(|id| !id.is_empty());
            let found = api.show(&entry, revision).await?;
            found.unwrap_or_else(|| json!({ "exists": false }).to_string())
        }
        Action::Status => {
            let operation = Operation::at(&request.id, universe, place)?;
            let progress = api.follow(&operation, cloud.wait).await?;
            return report(api, &progress);
        }
        _ => {
            return Err(Problem::new(
                "This action makes changes, so it cannot run as a read.",
            ));
        }
    };
    let found = json::compact(&found).context("Open Cloud's reply cannot be read")?;
    Ok(shown(api, &found).close())
}

fn report(api: &Api, progress: &Progress) -> Result<Answer> {
    let json = serde_json::to_string(progress).context("Cannot write JSON")?;
    let mut result = shown(api, &json);
    result.is_error = progress.has_failed();
    Ok(result.close())
}

/// As text alone: a client that parsed it as structured content would round its numbers.
pub(super) fn shown(api: &Api, json: &str) -> ToolResult {
    let json = api.key().scrub(json);
    let (start, rest) = json.split_at(json.floor_char_boundary(LONGEST_RESULT));
    let mut result = ToolResult::text(start);
    if !rest.is_empty() {
        result.push_text(format!(
            "The last {} bytes were cut off, so do not write this value back. Use `luau` to \
             read a large value in parts.",
            rest.len()
        ));
    }
    result
}
