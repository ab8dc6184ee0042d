//! The `events` tool, and the same stream for a subscriber.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Native, Served, patience};
use crate::controller::pipeline::CallContext;
use crate::controller::{Caller, Controller};
use crate::events::{Cursor, EventKind, Filter, Page};
use crate::gate::Verdict;
use crate::model::{Arguments, Decision, Mode, Outcome, Settlement};
use crate::problem::{Context, Problem, Result};
use crate::rpc::{Answer, ToolResult};
use crate::studio::{Exchange, Extras};

pub const TOOL: Native = Native::new("events", |served| Box::pin(serve(served))).never_a_job();

/// Leaves room under the 8 KB past which some clients move a result to a file.
const PAGE: usize = 7000;
const PUSHED_PAGE: usize = 256 * 1024;

const NO_OUTPUT: &str = "No Studio with placeguard's plugin is connected, so no errors or log \
                         lines arrive here. `observe` with what = logs reads them.";

#[derive(Deserialize)]
struct Query {
    #[serde(default)]
    cursor: String,
    #[serde(default)]
    kinds: Vec<EventKind>,
    wait: Option<f64>,
}

#[derive(Serialize)]
struct Reply {
    cursor: Cursor,
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<&'static str>,
    #[serde(flatten)]
    page: Page,
}

/// What one call of `events` asked for.
struct Reading {
    cursor: Cursor,
    filter: Filter,
    wait: Duration,
}

/// A call of `events` that does not end.
pub struct Subscription {
    job: CallContext,
    reading: Reading,
}

async fn serve(Served { job, .. }: Served<'_>) -> Result<Answer> {
    let mut reading = Reading::open(job, PAGE).await?;
    let (events, _busy) = (&job.controller.events, job.exchange.busy());
    let next = events.next(&mut reading.cursor, &reading.filter);
    let page = tokio::time::timeout(reading.wait, next).await;
    Ok(ToolResult::text(reading.reply(job, page.unwrap_or_default())).close())
}

impl Reading {
    async fn open(job: &CallContext, most_bytes: usize) -> Result<Self> {
        let (events, arguments) = (&job.controller.events, &job.checked.call().arguments);
        let query: Query =
            serde_json::from_value(arguments.clone().into()).context("Unreadable arguments")?;
        let cursor = match query.cursor.as_str() {
            "" => events.beginning(),
            cursor => cursor.parse()?,
        };
        let filter = Filter {
            kinds: query.kinds,
            studios: studios(job).await?,
            most_bytes,
            ..Filter::default()
        };
        events.want();
        // The headless Studio of `--place` loads the plugin when it is first needed.
        if job.link().place_file().is_some() {
            job.vm_unlisted()?.plugin().await?;
        }
        Ok(Self {
            cursor,
            filter,
            wait: patience(query.wait.unwrap_or_default()),
        })
    }

    fn reply(&self, job: &CallContext, page: Page) -> String {
        let kinds = &self.filter.kinds;
        let wants_output = kinds.is_empty()
            || kinds.contains(&EventKind::Error)
            || kinds.contains(&EventKind::Log);
        let has_plugin =
            job.link().place_file().is_some() || !job.controller.plugins.peers().is_empty();
        let reply = Reply {
            cursor: self.cursor,
            note: (wants_output && !has_plugin).then_some(NO_OUTPUT),
            page,
        };
        json!(reply).to_string()
    }
}

/// The ids of the one Studio that the call is for. Where a rule keeps it from some place, it gets
/// only the Studio that it was checked for.
async fn studios(job: &CallContext) -> Result<Option<Vec<String>>> {
    if job.named_studio().is_none() && !job.checked.bars_a_place() {
        return Ok(None);
    }
    let destination = job.destination().await?;
    let placed = job.checked.place(job.aim(destination.as_ref()));
    placed.map_err(|refusal| Problem::new(refusal.message))?;
    let Some(destination) = destination else {
        return Ok(Some(Vec::new()));
    };
    // Beside a bridge, the plugin has an id of its own for the same Studio.
    let plugin = job.vm(destination.window.clone())?.plugin().await;
    let ids = plugin.map(|plugin| plugin.window().id).into_iter();
    Ok(Some(ids.chain([destination.window.id]).collect()))
}

impl Controller {
    /// It passes the gate, and is logged, as one call of `events` with these arguments.
    pub async fn subscribe(
        self: Arc<Self>,
        caller: Arc<Caller>,
        client: String,
        arguments: Arguments,
    ) -> Result<Subscription> {
        let refused = |answer| Problem::new(ToolResult::open(&answer).joined_text());
        let toolbox = caller.attachment.toolbox().await?;
        let name = toolbox.listed_as(TOOL.name).ok_or_else(|| {
            Problem::new("Events are not offered beside a bridge.")
                .hint("Set `native_tools = true` in config.toml.")
        })?;
        let exchange = Exchange::new(Extras::default()).0;
        let job = self.admit(caller, client, name.to_owned(), arguments, exchange);
        let job = job.await.map_err(refused)?;
        let placed = job.place_for_rules().await;
        let refusal = match placed.map(|()| job.checked.decide(Mode::Safe, None)) {
            Ok(Verdict::Read(_)) => {
                let reading = Reading::open(&job, PUSHED_PAGE).await?;
                let done = Settlement::bare(Outcome::Done);
                job.controller.ledger.log(job.intent(Decision::Allow), done);
                return Ok(Subscription { job, reading });
            }
            Ok(Verdict::Deny(refusal)) | Err(refusal) => refusal,
            Ok(_) => (job.checked).refuse(Problem::new("a subscription cannot wait for a person.")),
        };
        Err(refused(job.refuse(refusal)))
    }
}

impl Subscription {
    /// What is there now, which may be nothing but a cursor.
    pub fn first(&mut self) -> String {
        let Reading { cursor, filter, .. } = &mut self.reading;
        let page = self.job.controller.events.read(cursor, filter);
        self.reading.reply(&self.job, page)
    }

    /// Dropping it loses nothing. It fails once the user's rules say otherwise of it.
    pub async fn next(&mut self) -> Result<String> {
        let (controller, Reading { cursor, filter, .. }) =
            (&self.job.controller, &mut self.reading);
        let page = controller.events.next(cursor, filter).await;
        let changed = |_| Problem::new("The user's rules have changed. Subscribe again.");
        let checked = &self.job.checked;
        controller.gate.check_again(checked).map_err(changed)?;
        Ok(self.reading.reply(&self.job, page))
    }
}
