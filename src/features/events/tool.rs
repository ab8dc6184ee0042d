//! The `events` tool, and the same stream for a subscriber.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::events::{Cursor, EventKind, Events, Filter, Page};
use crate::features::calls::{Served, Tool, wait_time};
use crate::kernel::gate::Gate;
use crate::kernel::{CallContext, Kernel};
use crate::model::Outcome;
use crate::problem::{Problem, Result};
use crate::rpc::{Answer, ToolResult};
use crate::studio::plugin::Hub;

/// Leaves room under the 8 KB past which some clients move a result to a file.
const PAGE: usize = 7000;
const PUSHED_PAGE: usize = 256 * 1024;

const NO_OUTPUT: &str = "No Studio with placeguard's plugin is connected, so no errors or log \
    lines arrive here. To read them, call `observe` with what = logs.";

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

#[derive(Clone)]
pub struct EventsTool {
    pub events: Arc<Events>,
    pub plugins: Arc<Hub>,
}

/// What one call of `events` asked for.
struct Reading {
    tool: EventsTool,
    cursor: Cursor,
    filter: Filter,
    wait: Duration,
}

/// A call of `events` that does not end.
pub struct Subscription {
    gate: Arc<Gate>,
    call: CallContext,
    reading: Reading,
}

impl Tool for EventsTool {
    fn serve<'a>(&'a self, Served { call, .. }: Served<'a>) -> BoxFuture<'a, Result<Answer>> {
        Box::pin(async move {
            let (mut reading, _busy) =
                (Reading::open(self, call, PAGE).await?, call.exchange.busy());
            let next = self.events.next(&mut reading.cursor, &reading.filter);
            let page = tokio::time::timeout(reading.wait, next).await;
            Ok(ToolResult::text(reading.reply(call, page.unwrap_or_default())).close())
        })
    }
}

impl EventsTool {
    /// It passes the gate, and is logged, as this one call.
    pub async fn subscribe(&self, kernel: &Kernel, call: CallContext) -> Result<Subscription> {
        let asks = || {
            call.checked
                .refuse(Problem::new("a rule needs the user's approval for this, and a subscription cannot wait for one."))
        };
        let permit = kernel
            .reads
            .permit(&call)
            .await
            .and_then(|permit| permit.ok_or_else(asks));
        let permit = permit.map_err(|refusal| kernel.refuse(Some(&call), refusal))?;
        let open = |_| async {
            let reading = Reading::open(self, &call, PUSHED_PAGE).await;
            let outcome = if reading.is_ok() {
                Outcome::Done
            } else {
                Outcome::Failed
            };
            Ok((reading, outcome, None))
        };
        let reading = kernel.reads.run(&call, permit, open).await??;
        Ok(Subscription {
            gate: Arc::clone(&kernel.gate),
            call,
            reading,
        })
    }
}

impl Reading {
    async fn open(tool: &EventsTool, call: &CallContext, most_bytes: usize) -> Result<Self> {
        let (events, query) = (&tool.events, call.parse::<Query>()?);
        let cursor = match query.cursor.as_str() {
            "" => events.beginning(),
            cursor => cursor.parse()?,
        };
        let filter = Filter {
            kinds: query.kinds,
            studios: studios(call).await?,
            most_bytes,
            ..Filter::default()
        };
        events.want();
        // The headless Studio of `--place` loads the plugin when it is first needed.
        if call.link().place_file().is_some() {
            call.vm_unlisted()?.plugin().await?;
        }
        Ok(Self {
            tool: tool.clone(),
            cursor,
            filter,
            wait: wait_time(query.wait.unwrap_or_default()),
        })
    }

    fn reply(&self, call: &CallContext, page: Page) -> String {
        let kinds = &self.filter.kinds;
        let wants_output = kinds.is_empty()
            || kinds.contains(&EventKind::Error)
            || kinds.contains(&EventKind::Log);
        let has_plugin =
            call.link().place_file().is_some() || !self.tool.plugins.peers().is_empty();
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
async fn studios(call: &CallContext) -> Result<Option<Vec<String>>> {
    if call.named_studio().is_none() && !call.checked.bars_a_place() {
        return Ok(None);
    }
    let studio = call.resolve().await?;
    let placed = call.checked.place(&call.location(studio.as_ref()));
    placed.map_err(|refusal| Problem::new(refusal.message))?;
    let Some(studio) = studio else {
        return Ok(Some(Vec::new()));
    };
    // Beside a bridge, the plugin has an id of its own for the same Studio.
    let plugin = call.vm(studio.window.clone())?.plugin().await;
    let ids = plugin.map(|plugin| plugin.window().id).into_iter();
    Ok(Some(ids.chain([studio.window.id]).collect()))
}

impl Subscription {
    /// What is there now, which may be nothing but a cursor.
    pub fn first(&mut self) -> String {
        let Reading {
            tool,
            cursor,
            filter,
            ..
        } = &mut self.reading;
        let page = tool.events.read(cursor, filter);
        self.reading.reply(&self.call, page)
    }

    /// Dropping it loses nothing. It fails once the user's rules say otherwise of it.
    pub async fn next(&mut self) -> Result<String> {
        let Reading {
            tool,
            cursor,
            filter,
            ..
        } = &mut self.reading;
        let page = tool.events.next(cursor, filter).await;
        if !self.gate.still_holds(&self.call.checked) {
            return Err(Problem::new(
                "The user's rules have changed. Subscribe again.",
            ));
        }
        Ok(self.reading.reply(&self.call, page))
    }
}
