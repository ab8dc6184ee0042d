//! The `job` tool.

use futures_util::future::BoxFuture;
use serde::Deserialize;
use serde_json::json;

use super::running::Jobs;
use crate::features::calls::{Served, Tool, wait_time};
use crate::kernel::{CallContext, Routing};
use crate::model::Arguments;
use crate::problem::{Problem, Result};
use crate::rpc::{Answer, ToolResult};

impl Tool for Jobs {
    fn routing(&self, _: &Arguments) -> Routing {
        Routing {
            placeless: true,
            ..Routing::default()
        }
    }

    fn serve<'a>(&'a self, served: Served<'a>) -> BoxFuture<'a, Result<Answer>> {
        Box::pin(serve(self, served.call))
    }
}

const USUAL_WAIT: f64 = 30.0;

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Action {
    Status,
    Wait,
    List,
    Cancel,
}

#[derive(Deserialize)]
struct Query {
    action: Action,
    #[serde(default)]
    id: String,
    wait: Option<f64>,
}

async fn serve(jobs: &Jobs, call: &CallContext) -> Result<Answer> {
    let (query, own) = (call.parse::<Query>()?, jobs.of(call));
    if query.action == Action::List {
        let rows = Vec::from_iter(own.iter().map(|job| job.status()));
        return Ok(ToolResult::data(json!({ "jobs": rows })).close());
    }
    let job = own.iter().find(|job| job.id == query.id);
    let job = job.ok_or_else(|| match query.id.is_empty() {
        true => Problem::new("This action needs the job's `id`."),
        false => Problem::new("You have no job with that id.")
            .hint("`list` gives those that are kept, and `history` what became of any write."),
    })?;
    match query.action {
        Action::Status => return Ok(ToolResult::data(job.status()).close()),
        Action::Cancel => job.cancel()?,
        Action::Wait | Action::List => {}
    }
    let (wait, _busy) = (query.wait.unwrap_or(USUAL_WAIT), call.exchange.busy());
    let ended = tokio::time::timeout(wait_time(wait), job.answer()).await;
    Ok(ended.unwrap_or_else(|_| job.unfinished()))
}
