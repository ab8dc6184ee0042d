//! The calls of `cloud` that leave nothing to undo: reads, messages, uploads and Luau.

use std::time::Duration;

use serde_json::json;

use super::no_studio;
use super::request::{Action, Request};
use crate::cloud::{Api, Fault, Leave, Operation, Progress, json};
use crate::controller::pipeline::{CallContext, failure};
use crate::controller::tools::Served;
use crate::problem::{Context, Problem, Result};
use crate::rpc::{Answer, ToolResult};
use crate::studio::runtime::Experience;

/// How long a call waits for a task or an upload to end. A client gives it up after a minute.
const LONGEST_WAIT: Duration = Duration::from_secs(30);
const LONGEST_RESULT: usize = 90_000;

pub(in crate::controller) async fn serve(served: Served<'_>) -> Result<Answer> {
    let (job, permit) = (served.job, &served.permit);
    let _keeps_its_own_time = job.exchange.busy();
    let request = Request::of(&permit.call().arguments)?;
    let api = match job.controller.cloud(&job.caller.keys) {
        Ok(api) => api,
        Err(problem) => return Ok(failure(&problem)),
    };
    let Some(write) = served.write else {
        return job.read_cloud(&api, &request).await;
    };
    let leave = Leave {
        permit,
        holds: &|| job.may_go_on(write.site),
    };
    let Experience { universe, place } = write.site.experience.ok_or_else(no_studio)?;
    let begun = match request.action {
        Action::Upload => match request.asset().await {
            Ok(asset) => (api.upload(leave, universe, &request.name, &asset).await).map(Some),
            Err(problem) => return Ok(failure(&problem)),
        },
        Action::Luau => (api.run_luau(leave, universe, place, &request.code).await).map(Some),
        Action::Publish => {
            let published = api.publish(leave, universe, &request.topic, &request.value);
            published.await.map(|()| None)
        }
        // A rule has made a read ask. It joins the line itself if it has a write to settle.
        _ => {
            drop(write.turn);
            let read = job.read_cloud(&api, &request).await;
            return Ok(read.unwrap_or_else(|problem| failure(&problem)));
        }
    };
    drop(write.turn);
    match begun {
        Ok(None) => Ok(shown(&api, &json!({ "published": true }).to_string()).close()),
        Ok(Some(operation)) => {
            let progress = api.follow(&operation, job.patience_in_cloud()).await;
            let progress = progress.unwrap_or_else(|why| operation.out_of_sight(&why));
            report(&api, &progress)
        }
        Err(Fault {
            problem,
            may_be_done,
            ..
        }) if !may_be_done => Ok(failure(&problem)),
        Err(fault) => Err(fault.problem),
    }
}

impl CallContext {
    async fn read_cloud(&self, api: &Api, request: &Request) -> Result<Answer> {
        let window = self.destination().await?.ok_or_else(no_studio)?.window;
        let Experience { universe, place } = self.experience(&self.vm(window)?).await?;
        self.controller.settle_cloud(api).await;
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
                let progress = api.follow(&operation, self.patience_in_cloud()).await?;
                return report(api, &progress);
            }
            _ => return Err(Problem::new("This action is no read.")),
        };
        let found = json::compact(&found).context("Open Cloud's reply cannot be read")?;
        Ok(shown(api, &found).close())
    }

    fn patience_in_cloud(&self) -> Duration {
        LONGEST_WAIT.min(self.controller.config.job_after)
    }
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
            "This is cut short by {} bytes. Do not write it back. `luau` can return a part of a large value.",
            rest.len()
        ));
    }
    result
}
