//! A Luau VM, and the ways into it: its bridge, or our plugin.

use std::sync::Arc;

use parking_lot::Mutex;
use serde::de::DeserializeOwned;

use crate::kernel::gate::Lease;
use crate::model::{Arguments, Place, Window};
use crate::problem::{Problem, Result};
use crate::rpc::{Answer, ToolResult};
use crate::studio::adapter::{Adapter, EDIT, Evaluation, Route};
use crate::studio::exchange::Exchange;
use crate::studio::link::Link;
use crate::studio::memory::Memory;
use crate::studio::plugin::{Guest, Peer};
use crate::studio::runtime::{Carrier, Fault, Identity, Query, Ran, Run, Runtime};

/// chrrxs refuses a second, different call under one of these. Wrapped code differs each time, so
/// it could never be sent again after a refusal or an approval. The controller honours it instead.
pub const OPERATION_ID: &str = "operation_id";

#[derive(Clone)]
pub struct Vm {
    pub(super) link: Arc<Link>,
    pub(super) adapter: &'static dyn Adapter,
    pub window: Window,
    route: Route,
    memory: Arc<Memory>,
}

/// A guarded run, with the bridge's reply to it.
pub struct Guarded {
    pub ran: Ran,
    pub reply: ToolResult,
}

/// What a caller makes of the runtime's reply, and of the bridge's own that held it.
pub trait Reply {
    type Body: DeserializeOwned;

    fn of(body: Self::Body, bridge: ToolResult) -> Self;
}

impl<T: DeserializeOwned> Reply for T {
    type Body = T;

    fn of(body: T, _: ToolResult) -> T {
        body
    }
}

impl Reply for Guarded {
    type Body = Ran;

    fn of(ran: Ran, reply: ToolResult) -> Self {
        Self { ran, reply }
    }
}

/// Not public: whoever holds one can run any code in Studio.
pub(super) struct Through<'a> {
    vm: &'a Vm,
    /// `None` goes through the bridge.
    plugin: Option<Arc<Peer>>,
    exchange: Option<&'a Exchange>,
    /// Tested before each chunk of a mutation.
    lease: Option<&'a Lease>,
    /// The arguments of the client's call, which go along with its wrapped code.
    sent: Arguments,
    reply: Mutex<ToolResult>,
}

impl Through<'_> {
    pub fn runtime(&self) -> &Runtime {
        self.vm.memory.runtime(self.plugin.is_some())
    }

    pub fn reply<T: Reply>(self, body: T::Body) -> T {
        T::of(body, self.reply.into_inner())
    }
}

impl Carrier for Through<'_> {
    fn takes_data(&self) -> bool {
        self.plugin.is_some()
    }

    fn within(&self) -> &str {
        self.vm.data_model().split('-').next().unwrap_or_default()
    }

    async fn evaluate(&self, code: String) -> Result<String, Fault> {
        let (vm, link) = (self.vm, &self.vm.link);
        if let Some(plugin) = &self.plugin {
            let reply = plugin.evaluate(vm.data_model(), code, self.lease);
            let reply = tokio::time::timeout(link.timeout, reply).await;
            let silence = |_| Fault::Lost(Problem::new("Studio did not answer in time."));
            return reply.map_err(silence)?;
        }
        link.bridge.ready().await.map_err(Fault::NotRun)?;
        let answer = link
            .within(link.timeout, vm.send(vm.arguments(code), None, self.lease))
            .await;
        vm.adapter.returned(&ToolResult::open(&answer?))
    }

    async fn fetch(&self, code: String) -> Result<String, Fault> {
        self.vm.through(self.plugin.clone()).evaluate(code).await
    }

    async fn evaluate_call(&self, code: String) -> Result<String, Fault> {
        if let Some(plugin) = &self.plugin {
            return plugin
                .evaluate(self.vm.data_model(), code, self.lease)
                .await;
        }

        let mut arguments = self.sent.clone();
        arguments.shift_remove(OPERATION_ID);
        arguments.extend(self.vm.arguments(code));
        let answer = self.vm.send(arguments, self.exchange, self.lease).await;
        let reply = ToolResult::open(&answer?);
        let returned = self.vm.adapter.returned(&reply);
        *self.reply.lock() = reply;
        returned
    }
}

impl Link {
    /// One Luau VM of a Studio. A window with an empty id is whichever the bridge picks.
    pub fn vm(self: &Arc<Self>, window: Window, route: Route) -> Result<Vm> {
        Ok(Vm {
            link: Arc::clone(self),
            adapter: self.adapter()?,
            memory: self.memory(&window, &route)?,
            window,
            route,
        })
    }
}

impl Vm {
    pub fn link(&self) -> &Arc<Link> {
        &self.link
    }

    pub fn data_model(&self) -> &str {
        &self.route.data_model
    }

    pub fn is_edit(&self) -> bool {
        self.route.data_model == EDIT
    }

    /// Another DataModel of the same Studio: `edit`, `server` or `client-N`.
    pub fn in_data_model(&self, data_model: &str) -> Result<Self> {
        let route = self.adapter.route_to(data_model);
        self.link.vm(self.window.clone(), route)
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

    /// The reply that the bridge would have given had the code not been wrapped.
    pub fn unwrapped(&self, reply: ToolResult, ended: Evaluation) -> ToolResult {
        self.adapter.unwrapped(&self.route, reply, ended)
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
        let identity = Arc::new(
            way.runtime()
                .query::<Identity>(&way, &Query::Identify)
                .await?,
        );
        *self.memory.identity.lock() = Some(Arc::clone(&identity));
        Ok(identity)
    }

    /// Lets the runtime drop a receipt that the journal now holds.
    pub fn forget(&self, operation: &str) {
        self.memory.forget(operation);
    }

    /// Sends any query. Those with more to them have a method of their own.
    pub async fn query<T: DeserializeOwned>(&self, query: &Query<'_>) -> Result<T, Fault> {
        let way = self.best_way().await?;
        way.runtime().query(&way, query).await
    }

    pub(super) fn arguments(&self, code: String) -> Arguments {
        self.link.with_studio(
            self.adapter,
            &self.window,
            self.adapter.evaluation(&self.route, code),
        )
    }

    pub(super) async fn send(
        &self,
        arguments: Arguments,
        exchange: Option<&Exchange>,
        lease: Option<&Lease>,
    ) -> Result<Answer, Fault> {
        self.link
            .call(
                &self.route.tool,
                arguments,
                Some(&self.window.id),
                exchange,
                lease,
            )
            .await
    }

    fn through(&self, plugin: Option<Arc<Peer>>) -> Through<'_> {
        Through {
            vm: self,
            plugin,
            exchange: None,
            lease: None,
            sent: Arguments::new(),
            reply: Mutex::default(),
        }
    }

    /// Our plugin in this very Studio. The headless Studio is given it now, if it has none.
    pub async fn plugin(&self) -> Result<Arc<Peer>> {
        if self.link.is_plugin() {
            return self.link.plugins.peer(&self.window.id).await;
        }
        if self.link.place_file().is_some() {
            // Boxed, to keep it out of the task of every other call.
            return Box::pin(self.guest()).await;
        }
        self.plugin_beside().await.ok_or_else(|| {
            Problem::new(
                "This needs placeguard's plugin, and placeguard cannot confirm that it \
                is running in that Studio.",
            )
            .hint(
                "Ask the user to run `placeguard setup --plugin` and restart Studio. If the \
                 plugin is already installed, this bridge cannot tell which Studio it is in: \
                 use `placeguard mcp --no-bridge` instead.",
            )
        })
    }

    /// Whether the plugin is the only way in.
    pub(super) fn needs_plugin(&self) -> bool {
        self.link.is_plugin() || (self.link.place_file().is_some() && !self.is_edit())
    }

    /// Whether our own work goes by the plugin now.
    pub async fn takes_plugin(&self) -> bool {
        self.best_way().await.is_ok_and(|way| way.plugin.is_some())
    }

    /// The link's own way: its bridge, or the plugin if no bridge leads there.
    async fn usual_way(&self) -> Result<Through<'_>, Fault> {
        Ok(self.through(match self.needs_plugin() {
            true => Some(self.plugin().await.map_err(Fault::NotRun)?),
            false => None,
        }))
    }

    /// The way for our own work: the plugin wherever it is proven to be in this very DataModel.
    pub(super) async fn best_way(&self) -> Result<Through<'_>, Fault> {
        match self.plugin_beside().await {
            Some(plugin) if self.is_edit() || plugin.reaches(self.data_model()).await => {
                Ok(self.through(Some(plugin)))
            }
            _ => self.usual_way().await,
        }
    }

    /// Roblox applies its own permissions to its bridge's Luau, so that never leaves its bridge.
    pub(super) async fn way_for<'a>(
        &'a self,
        run: Option<&Run>,
        exchange: Option<&'a Exchange>,
        lease: Option<&'a Lease>,
    ) -> Result<Through<'a>, Fault> {
        let sent = run.and_then(|run| run.bridge_arguments.clone());
        let way = match sent {
            Some(_) => self.usual_way().await?,
            None => self.best_way().await?,
        };
        Ok(Through {
            exchange,
            lease,
            sent: sent.unwrap_or_default(),
            ..way
        })
    }

    pub(super) async fn plugin_beside(&self) -> Option<Arc<Peer>> {
        let (link, plugins) = (&self.link, &self.link.plugins);
        if self.adapter.listing_tool().is_none() || plugins.peers().is_empty() {
            return None;
        }
        // The proof lies in the edit DataModel, since a game can forge anything in its own.
        let route = match self.is_edit() {
            true => self.route.clone(),
            false => self.adapter.route_to(EDIT),
        };
        // A read leaves the choice to the bridge, so what is known of "its" Studio may be stale.
        let [window] = match self.window.id.is_empty() {
            true => link.windows().await.ok()?.try_into().ok()?,
            false => [self.window.clone()],
        };
        if !self.adapter.names_one_window(&window.id) {
            return None;
        }
        let identity = link.vm(window, route).ok()?.identity_by_bridge().await;
        plugins.in_session(&identity.ok()?.place.session)
    }

    async fn guest(&self) -> Result<Arc<Peer>> {
        let link = &self.link;
        let guest = link.guest.get_or_try_init(|| async {
            let window = link.windows().await?.pop().unwrap_or_default();
            Guest::listen(&link.plugins, window)
        });
        let guest = guest.await?;
        if let Some(peer) = guest.peer() {
            return Ok(peer);
        }
        let edit = self.in_data_model(EDIT)?;
        let loaded = edit.through(None).evaluate(guest.loader()).await;
        loaded.map_err(|fault| Problem::new(fault.to_string()))?;
        Ok(link
            .within(link.timeout, async { Ok(guest.arrival().await) })
            .await?)
    }
}
