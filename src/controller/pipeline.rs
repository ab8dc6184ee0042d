//! The way of every tool call, from whichever front: check it, and hand it to its feature.

use std::path::PathBuf;
use std::sync::{Arc, LazyLock};
use std::time::Instant;

use futures_util::future::BoxFuture;

use super::first_call::await_first_studio;
use super::tools::Entry;
use crate::features::bridge;
use crate::features::calls::{failure, is_command};
use crate::features::cloud::CloudTool;
use crate::features::events::{EventsTool, Subscription};
use crate::features::health::{self, Monitor};
use crate::features::jobs::{Jobs, PausedCalls};
use crate::features::luau::Guard;
use crate::features::playtest::Dispatcher;
use crate::kernel::{CallContext, Caller, Kernel};
use crate::model::{Arguments, BridgeKind, Call};
use crate::outside::Keys;
use crate::problem::{Problem, Result};
use crate::rpc::{Answer, Schema};
use crate::studio::{Attachment, Exchange, Extras, Tool};

/// For arguments that fitted their own schema before their tool added to them.
static PREPARED: LazyLock<Schema> = LazyLock::new(|| Schema::new(serde_json::json!({})));

pub struct Pipeline {
    pub(super) kernel: Arc<Kernel>,
    pub(super) tools: Vec<Entry>,
    pub(super) guard: Guard,
    pub(super) jobs: Arc<Jobs>,
    pub(super) paused: Arc<PausedCalls>,
    pub(super) health: Arc<Monitor>,
    pub(super) cloud: Arc<CloudTool>,
    pub(super) events: EventsTool,
    pub(super) workspace: Option<PathBuf>,
}

impl Pipeline {
    pub async fn call_tool(
        self: Arc<Self>,
        caller: Arc<Caller>,
        client: String,
        name: String,
        arguments: Arguments,
        exchange: Exchange,
    ) -> Answer {
        let call = match self.check(caller, client, name, arguments, exchange).await {
            Ok(call) => call,
            Err(problem) => return failure(&problem),
        };
        // A command waits as long as it takes.
        let waits = is_command(&call.caller);
        let own = self.own_tool(call.checked.call());
        let may_be_a_job = !waits && own.is_some_and(|entry| entry.may_be_a_job);
        let may_pause = call.checked.guarded_code().is_some() || call.routing.guards;
        if !may_be_a_job && !may_pause {
            return self.run(&call).await;
        }
        let (jobs, paused, call) = (
            Arc::clone(&self.jobs),
            Arc::clone(&self.paused),
            Arc::new(call),
        );
        let running = Arc::clone(&call);
        let mut work: BoxFuture<'static, Answer> =
            Box::pin(async move { self.run(&running).await });
        if may_pause {
            work = Box::pin(paused.run(Arc::clone(&call), work));
        }
        match may_be_a_job {
            true => Box::pin(jobs.run(call, work)).await,
            false => work.await,
        }
    }

    /// A call of `events` that does not end.
    pub async fn subscribe(
        &self,
        caller: Arc<Caller>,
        client: String,
        arguments: Arguments,
    ) -> Result<Subscription> {
        let toolbox = caller.attachment.toolbox().await?;
        let name = toolbox.listed_as("events").ok_or_else(|| {
            Problem::new(
                "Events are turned off, because placeguard's own tools are off for this bridge.",
            )
            .hint("Set `native_tools = true` in config.toml.")
        })?;
        let exchange = Exchange::new(Extras::default()).0;
        let call = self
            .check(caller, client, name.to_owned(), arguments, exchange)
            .await?;
        self.events.subscribe(&self.kernel, call).await
    }

    fn own_tool(&self, call: &Call) -> Option<&Entry> {
        let entry = self.tools.iter().find(|entry| entry.name == call.tool);
        entry.filter(|_| call.bridge == BridgeKind::Native)
    }

    /// Checks all that does not depend on the mode.
    async fn check(
        &self,
        caller: Arc<Caller>,
        client: String,
        name: String,
        arguments: Arguments,
        exchange: Exchange,
    ) -> Result<CallContext> {
        let (bridge, tool) = find_tool(&caller, &name).await?;
        let name = tool.as_ref().map_or(name, |tool| tool.name.clone());
        let mut call = Call {
            client,
            bridge,
            tool: name,
            arguments,
        };
        let (own, mut schema) = (self.own_tool(&call), tool.as_ref().map(|tool| &tool.input));
        let mut prepared = self.cloud.keep_key_out(&caller, &mut call);
        if let (Some(own), Ok(())) = (own, &prepared)
            && schema.is_some_and(|schema| schema.accepts(&call.arguments.clone().into()))
        {
            prepared = own.tool.prepare(&caller, &mut call).await;
            schema = Some(&*PREPARED);
        }
        let routing = own
            .map(|own| own.tool.routing(&call.arguments))
            .unwrap_or_default();
        let checked =
            self.kernel
                .gate
                .check(call, caller.entry.as_deref(), schema, &caller.rate_limit);
        let checked = checked.and_then(|checked| match prepared {
            Ok(()) => Ok(checked),
            Err(problem) => Err(checked.refuse_by("code", problem)),
        });
        match checked {
            Ok(checked) => Ok(CallContext::new(caller, checked, tool, routing, exchange)),
            Err(mut refusal) => {
                refusal.intent.bridge = Some(caller.attachment.link.bridge.key.clone());
                Err(self.kernel.refuse(None, refusal).into())
            }
        }
    }

    async fn run(&self, call: &CallContext) -> Answer {
        self.health.note_use();
        let (kernel, began) = (&*self.kernel, Instant::now());
        await_first_studio(kernel, call).await;
        let answer = match self.own_tool(call.checked.call()) {
            _ if call.checked.guarded_code().is_some() => {
                Box::pin(self.guard.answer(kernel, call)).await
            }
            Some(own) => own.tool.answer(kernel, call).await,
            None => bridge::answer(kernel, call).await,
        };
        health::explain(&self.health, call, answer, began).await
    }
}

impl Dispatcher for Pipeline {
    fn dispatch(
        self: Arc<Self>,
        bridge: Arc<Attachment>,
        entry: Option<String>,
        client: String,
        tool: String,
        arguments: Arguments,
    ) -> BoxFuture<'static, Answer> {
        let rate_limit = Arc::new(self.kernel.gate.rate_limit());
        let caller = Caller::new(
            bridge,
            rate_limit,
            self.workspace.clone(),
            entry,
            Keys::default(),
        );
        let exchange = Exchange::new(Extras::default()).0;
        Box::pin(self.call_tool(Arc::new(caller), client, tool, arguments, exchange))
    }
}

/// A call is held to what the bridge lists now, not to what it listed in an earlier run.
async fn find_tool(caller: &Caller, name: &str) -> Result<(BridgeKind, Option<Arc<Tool>>)> {
    let (attachment, entry) = (&caller.attachment, caller.entry.as_deref());
    let ours = attachment.toolbox().await?.tool(name, entry);
    if ours.is_none_or(|tool| tool.owner != BridgeKind::Native) {
        attachment.link.bridge.ready().await?;
    }
    let toolbox = attachment.toolbox().await?;
    let tool = toolbox.tool(name, entry);
    // The headless Studio's own tools are not listed, and no approval may reach them.
    if tool.is_none() && toolbox.catalogue.kind == BridgeKind::Native {
        return Err(Problem::new(format!("There is no tool named {name}.")));
    }
    Ok((
        tool.as_ref()
            .map_or(toolbox.catalogue.kind, |tool| tool.owner),
        tool,
    ))
}
