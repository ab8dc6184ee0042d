//! Our runtime in one Luau VM of one Studio, carried there by a bridge or by our plugin.

mod across;
mod playtest;
mod reach;
mod redo;
mod screen;
mod self_test;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::Mutex;

use super::adapter::{Adapter, EDIT, Evaluation, Route, Window};
use super::exchange::Exchange;
use super::link::Link;
use super::plugin::Peer;
use super::runtime::{
    Added, Applied, Apply, Captured, Carrier, Extras, Fault, Fit, Identity, Kept, Observed, Ran,
    Review, Rights, Run, Runtime, Watch,
};
use super::runtime::{Deed, Experience, Listing, Scripts};
use crate::config::Geometry;
use crate::gate::{Cleared, Permit};
use crate::model::{Arguments, BridgeKind, Change, Place, Receipt, Target, fresh_id};
use crate::policy::ProtectedPaths;
use crate::problem::Problem;
use crate::rpc::{Answer, ToolResult};
use crate::scan::Node;

/// chrrxs refuses a second, different call under one of these. Wrapped code differs each time, so
/// it could never be sent again after a refusal or an approval. The controller honours it instead.
pub const OPERATION_ID: &str = "operation_id";

const FACTS: &str = include_str!("../../plugin/doctor/facts.luau");

/// What is known of a VM between calls.
pub(super) struct Memory {
    runtime: Runtime,
    /// The same runtime by way of the plugin, which has none of the bridge's limits.
    by_plugin: Runtime,
    plugin_was_last: AtomicBool,
    identity: Mutex<Option<Arc<Identity>>>,
}

impl Memory {
    pub(super) fn new(adapter: &dyn Adapter) -> Self {
        Self {
            runtime: Runtime::new(adapter.dialect()),
            by_plugin: Runtime::new(adapter.dialect()),
            plugin_was_last: AtomicBool::default(),
            identity: Mutex::default(),
        }
    }

    fn runtime(&self, by_plugin: bool) -> &Runtime {
        if by_plugin {
            &self.by_plugin
        } else {
            &self.runtime
        }
    }
}

#[derive(Clone)]
pub struct Vm {
    link: Arc<Link>,
    adapter: &'static dyn Adapter,
    pub window: Window,
    route: Route,
    memory: Arc<Memory>,
}

/// A guarded run, with the bridge's reply to it.
pub struct Guarded {
    pub ran: Ran,
    pub reply: ToolResult,
}

/// Not public: whoever holds one can run any code in Studio.
struct Through<'a> {
    vm: &'a Vm,
    /// `None` goes through the bridge.
    plugin: Option<Arc<Peer>>,
    exchange: Option<&'a Exchange>,
    /// The arguments of the client's call, which go along with its wrapped code.
    sent: Arguments,
    fence: Option<ProtectedPaths>,
    reply: Mutex<ToolResult>,
}

impl Through<'_> {
    fn runtime(&self) -> &Runtime {
        let (memory, by_plugin) = (&self.vm.memory, self.plugin.is_some());
        memory.plugin_was_last.store(by_plugin, Ordering::Relaxed);
        memory.runtime(by_plugin)
    }
}

impl Carrier for Through<'_> {
    fn takes_data(&self) -> bool {
        self.plugin.is_some()
    }

    fn is_playtest(&self) -> bool {
        !self.vm.is_edit()
    }

    fn fence(&self) -> Option<&ProtectedPaths> {
        self.fence.as_ref()
    }

    async fn evaluate(&self, code: String) -> Result<String, Fault> {
        let (vm, link) = (self.vm, &self.vm.link);
        if let Some(plugin) = &self.plugin {
            let reply = plugin.evaluate(vm.data_model(), code);
            let reply = tokio::time::timeout(link.patience, reply).await;
            let silence = |_| Fault::Lost(Problem::new("Studio did not answer in time."));
            return reply.map_err(silence)?;
        }
        link.bridge.ready().await.map_err(Fault::NotRun)?;
        let answer = link
            .within(link.patience, vm.send(vm.arguments(code), None))
            .await;
        vm.adapter
            .returned(&ToolResult::open(&answer.map_err(Fault::Lost)?))
    }

    async fn evaluate_call(&self, code: String) -> Result<String, Fault> {
        if let Some(plugin) = &self.plugin {
            return plugin.evaluate(self.vm.data_model(), code).await;
        }
        self.vm.link.bridge.ready().await.map_err(Fault::NotRun)?;
        let mut arguments = self.sent.clone();
        arguments.shift_remove(OPERATION_ID);
        arguments.extend(self.vm.arguments(code));
        let answer = self.vm.send(arguments, self.exchange).await;
        let reply = ToolResult::open(&answer.map_err(Fault::Lost)?);
        let returned = self.vm.adapter.returned(&reply);
        *self.reply.lock() = reply;
        returned
    }
}

fn require_edit(permit: &Permit) -> Result<(), Fault> {
    match permit.may_edit() {
        true => Ok(()),
        false => Err(Fault::NotRun(Problem::new("This permit allows no change."))),
    }
}

impl Vm {
    pub(super) fn new(
        link: Arc<Link>,
        adapter: &'static dyn Adapter,
        window: Window,
        route: Route,
        memory: Arc<Memory>,
    ) -> Self {
        Self {
            link,
            adapter,
            window,
            route,
            memory,
        }
    }

    pub fn link(&self) -> &Arc<Link> {
        &self.link
    }

    pub fn data_model(&self) -> &str {
        &self.route.data_model
    }

    pub fn is_edit(&self) -> bool {
        self.route.data_model == EDIT
    }

    fn arguments(&self, code: String) -> Arguments {
        self.link.aimed(
            self.adapter,
            &self.window,
            self.adapter.evaluation(&self.route, code),
        )
    }

    async fn send(
        &self,
        arguments: Arguments,
        exchange: Option<&Exchange>,
    ) -> Result<Answer, Problem> {
        self.link
            .call(&self.route.tool, arguments, Some(&self.window.id), exchange)
            .await
    }

    fn through(&self, plugin: Option<Arc<Peer>>) -> Through<'_> {
        Through {
            vm: self,
            plugin,
            exchange: None,
            sent: Arguments::new(),
            fence: None,
            reply: Mutex::default(),
        }
    }

    /// Which place this is, and what the runtime may do there. It is asked once, and every later
    /// request names the session, so that a Studio that has been swapped refuses it.
    pub async fn identity(&self) -> Result<Arc<Identity>, Fault> {
        let known = self.memory.identity.lock().clone();
        match known {
            Some(identity) => Ok(identity),
            None => self.identify().await,
        }
    }

    pub async fn identify(&self) -> Result<Arc<Identity>, Fault> {
        self.identify_by(self.usual_way().await?).await
    }

    async fn identity_by_bridge(&self) -> Result<Arc<Identity>, Fault> {
        let known = self.memory.identity.lock().clone();
        match known {
            Some(identity) => Ok(identity),
            None => self.identify_by(self.through(None)).await,
        }
    }

    async fn identify_by(&self, way: Through<'_>) -> Result<Arc<Identity>, Fault> {
        let identity = Arc::new(way.runtime().identify(&way).await?);
        *self.memory.identity.lock() = Some(Arc::clone(&identity));
        Ok(identity)
    }

    /// A place as the runtime reported it, with what only the bridge knows of it.
    pub fn located(&self, mut place: Place) -> Place {
        if !self.window.id.is_empty() {
            place.name.clone_from(&self.window.name);
            place.studio = Some(self.window.id.clone());
        }
        place.file = self
            .link
            .place_file()
            .map(|file| file.display().to_string());
        place
    }

    pub async fn capture(
        &self,
        operation: &str,
        watch: &Watch,
        cleared: &Cleared,
    ) -> Result<Captured, Fault> {
        let (mut way, grants) = (self.best_way().await?, cleared.grants());
        way.fence = Some(cleared.fence());
        way.runtime().capture(&way, operation, watch, grants).await
    }

    pub async fn count_roots(&self, fence: ProtectedPaths) -> Result<Vec<u64>, Fault> {
        let mut way = self.best_way().await?;
        way.fence = Some(fence);
        way.runtime().count_roots(&way).await
    }

    pub async fn read_back(
        &self,
        operation: &str,
        pre_state: &serde_json::Value,
        added: &Added,
    ) -> Result<Receipt, Fault> {
        let way = self.best_way().await?;
        way.runtime()
            .read_back(&way, operation, pre_state, added)
            .await
    }

    /// A capture for a preview. No write follows it, so no fence need stop it.
    pub async fn peek(&self, watch: &Watch, grants: &[String]) -> Result<Captured, Fault> {
        let (way, operation) = (self.best_way().await?, fresh_id());
        way.runtime().capture(&way, &operation, watch, grants).await
    }

    pub async fn plan(&self, session: &str, steps: &[Vec<Change>]) -> Result<Vec<Vec<Fit>>, Fault> {
        let way = self.best_way().await?;
        way.runtime().plan(&way, session, steps).await
    }

    pub async fn receipt(&self, session: &str, operation: &str) -> Result<Kept, Fault> {
        let way = self.best_way().await?;
        way.runtime().receipt(&way, session, operation).await
    }

    /// It takes no permit, since it can only stop what had one.
    pub async fn interrupt(&self, operation: &str) -> Result<(), Fault> {
        let way = self.best_way().await?;
        way.runtime().interrupt(&way, operation).await
    }

    /// Lets the runtime drop a receipt that the journal now holds.
    pub fn forget(&self, operation: &str) {
        let by_plugin = self.memory.plugin_was_last.load(Ordering::Relaxed);
        self.memory.runtime(by_plugin).forget(operation);
    }

    pub async fn observe(&self, permit: Permit) -> Result<Observed, Fault> {
        let arguments = &permit.call().arguments;
        match across::Span::of(arguments).map_err(Fault::NotRun)? {
            Some(span) => Box::pin(self.observe_across(span, arguments)).await,
            None => self.observe_here(arguments).await,
        }
    }

    async fn observe_here(&self, arguments: &Arguments) -> Result<Observed, Fault> {
        let way = self.best_way().await?;
        way.runtime().observe(&way, arguments).await
    }

    pub async fn review(&self, changes: &[Change], rule: Geometry) -> Result<Review, Fault> {
        let way = self.best_way().await?;
        way.runtime().review(&way, changes, rule).await
    }

    pub async fn tree(&self, session: &str, roots: &[&Target]) -> Result<Vec<Node>, Fault> {
        let way = self.best_way().await?;
        way.runtime().tree(&way, session, roots).await
    }

    pub async fn scripts(&self, deeds: &[Deed], edits: &[&Target]) -> Result<Scripts, Fault> {
        let way = self.best_way().await?;
        way.runtime().scripts(&way, deeds, edits).await
    }

    pub async fn experience(&self) -> Result<Experience, Fault> {
        let way = self.best_way().await?;
        way.runtime().experience(&way).await
    }

    pub async fn listing(&self, asset: u64) -> Result<Listing, Fault> {
        let way = self.best_way().await?;
        way.runtime().listing(&way, asset).await
    }

    pub async fn apply(
        &self,
        permit: Permit,
        session: &str,
        operation: &str,
        steps: &[Vec<Change>],
        how: Apply,
    ) -> Result<Applied, Fault> {
        require_edit(&permit)?;
        let mut way = self.best_way().await?;
        way.fence = permit.fence();
        way.runtime()
            .apply(&way, session, operation, steps, how)
            .await
    }

    /// Runs the caller's code behind the guard, with no more rights than its permit gives.
    pub async fn run(
        &self,
        permit: Permit,
        session: Option<&str>,
        operation: &str,
        deadline: Duration,
        geometry: Geometry,
        exchange: &Exchange,
    ) -> Result<Guarded, Fault> {
        let call = permit.call();
        let ours = call.bridge == BridgeKind::Native;
        let rights = match call.arguments.get("dry_run") {
            _ if !permit.may_edit() => Rights::ReadOnly,
            _ if permit.is_dry_run() => Rights::DryRun,
            Some(dry_run) if ours && dry_run == true => Rights::DryRun,
            _ => Rights::Edit,
        };
        // Roblox applies its own permissions to its bridge's Luau, so that never leaves its bridge.
        let way = match ours {
            true => self.best_way().await?,
            false => self.usual_way().await?,
        };
        let through = Through {
            exchange: Some(exchange),
            fence: permit.fence(),
            sent: if ours {
                Arguments::new()
            } else {
                call.arguments.clone()
            },
            ..way
        };
        let request = Run {
            code: permit.guarded_code().unwrap_or_default(),
            rights,
            operation,
            session,
            grants: permit.grants(),
            deadline,
        };
        let extras = Extras::of(call, permit.record(), geometry).map_err(Fault::NotRun)?;
        let ran = through
            .runtime()
            .run_with(&through, request, extras)
            .await?;
        let reply = through.reply.into_inner();
        Ok(Guarded { ran, reply })
    }

    /// Runs the code of our own `run` tool bare, which a person must have approved.
    pub async fn run_unguarded(
        &self,
        permit: Permit,
        exchange: &Exchange,
    ) -> Result<Answer, Problem> {
        let code = permit
            .call()
            .arguments
            .get("code")
            .and_then(|code| code.as_str());
        match code.filter(|_| permit.may_edit() && permit.guarded_code().is_none()) {
            Some(code) if self.needs_plugin() => {
                let plugin = self.plugin().await?;
                Ok(match plugin.run(self.data_model(), code.to_owned()).await {
                    Ok(Ok(value)) => ToolResult::text(value).close(),
                    Ok(Err(thrown)) => ToolResult::error(thrown).close(),
                    Err(Fault::Lost(problem)) => return Err(problem),
                    Err(fault) => ToolResult::error(fault.to_string()).close(),
                })
            }
            Some(code) => {
                self.send(self.arguments(code.to_owned()), Some(exchange))
                    .await
            }
            None => Err(Problem::new("This permit does not cover unguarded code.")),
        }
    }

    /// Runs the self-test's own chunk, which makes and removes a folder of scratch objects.
    pub async fn check_facts(&self, permit: Permit) -> Result<String, Fault> {
        require_edit(&permit)?;
        self.best_way().await?.evaluate(FACTS.to_owned()).await
    }

    /// Whether our own work goes by the plugin now.
    pub async fn takes_plugin(&self) -> bool {
        self.best_way().await.is_ok_and(|way| way.plugin.is_some())
    }

    /// The reply that the bridge would have given had the code not been wrapped.
    pub fn unwrapped(&self, reply: ToolResult, ended: Evaluation) -> ToolResult {
        self.adapter.unwrapped(&self.route, reply, ended)
    }
}
