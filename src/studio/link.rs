//! The only way to a bridge. A client's tool call goes through with a permit, or not at all.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::{Value, json};

use super::adapter::{self, Adapter, Route};
use super::bridge::Bridge;
use super::connection::Connection;
use super::exchange::Exchange;
use super::memory::Memory;
use super::plugin::{Guest, Hub};
use super::runtime::Fault;
use super::spec::Launch;
use crate::kernel::gate::{Checked, Lease, ReadPermit, WritePermit};
use crate::model::{Arguments, BridgeKind, Window};
use crate::problem::{Problem, Result};
use crate::rpc::{self, Answer, Era, ErrorCode, ErrorData, Params, ToolResult, object, text_at};

/// The requests other than `tools/call` that go on to a bridge. None of them changes anything.
const RELAYED: [&str; 8] = [
    "completion/complete",
    "prompts/get",
    "prompts/list",
    "resources/list",
    "resources/read",
    "resources/subscribe",
    "resources/templates/list",
    "logging/setLevel",
];

/// The official bridge can hold a call back for 8 s while it looks for a Studio.
const LISTING_LIMIT: Duration = Duration::from_secs(15);

/// The official bridge waits ten minutes for a job.
const JOB_WAIT_LIMIT: Duration = Duration::from_secs(11 * 60);

/// A call has long been routed by now, and one that never answers must not hold up the others.
const ROUTING_TIME: Duration = Duration::from_secs(2);

/// A client's call, to go on as it was checked.
pub struct Forward {
    /// The Studio to pick first, in builds where a tool picks it.
    pub studio: Option<String>,
}

pub struct Link {
    pub bridge: Arc<Bridge>,
    pub(super) plugins: Arc<Hub>,
    /// Our plugin in the headless Studio, once a playtest has needed it there.
    pub(super) guest: tokio::sync::OnceCell<Guest>,
    /// How long a call may go unanswered.
    pub timeout: Duration,
    memories: Mutex<Memories>,
    /// The bridge's latest listing, and whether [`Self::new_listing`] has yet to give it.
    listing: Mutex<(Vec<Window>, bool)>,
    /// When [`Self::windows_since`] last asked which Studios are open, and the answer.
    asked: Mutex<Option<(Instant, Vec<Window>)>>,
    has_succeeded: AtomicBool,
    /// Held from picking a Studio until the call is on its way there, in builds where the pick is the bridge's state.
    switch: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct Memories {
    /// What a Studio permits can change, so nothing learnt outlives the connection.
    connection: Weak<Connection>,
    by_route: HashMap<(String, Route), Arc<Memory>>,
}

impl Link {
    pub fn new(bridge: Arc<Bridge>, plugins: Arc<Hub>, timeout: Duration) -> Arc<Self> {
        Arc::new(Self {
            bridge,
            plugins,
            guest: tokio::sync::OnceCell::new(),
            timeout,
            memories: Mutex::default(),
            listing: Mutex::default(),
            asked: Mutex::default(),
            has_succeeded: AtomicBool::default(),
            switch: tokio::sync::Mutex::default(),
        })
    }

    pub fn kind(&self) -> BridgeKind {
        let catalogue = self.bridge.catalogue();
        let kind = catalogue.borrow().as_ref().map(|catalogue| catalogue.kind);
        kind.unwrap_or(BridgeKind::Generic)
    }

    pub fn adapter(&self) -> Result<&'static dyn Adapter> {
        adapter::of(self.kind()).ok_or_else(|| {
            Problem::new(
                "placeguard can reach Studio only through Roblox's or chrrxs's bridge, \
                and this is a different one.",
            )
        })
    }

    fn tool(&self, name: &str) -> Option<Value> {
        let catalogue = self.bridge.catalogue();
        let catalogue = catalogue.borrow();
        let mut tools = catalogue.as_ref()?.tools.iter();
        tools
            .find(|tool| text_at(tool, "name") == Some(name))
            .cloned()
    }

    /// The tool that picks the Studio for later calls, if this build works that way.
    pub fn switching_tool(&self) -> Option<&'static str> {
        let name = adapter::of(self.kind())?.switching_tool()?;
        self.tool(name).map(|_| name)
    }

    /// Whether there is no bridge, and our plugin is the only way to a Studio.
    pub fn is_plugin(&self) -> bool {
        self.bridge.spec.launch == Launch::Plugin
    }

    /// Whether it is a bridge that can say which Studios are open.
    pub fn lists_studios(&self) -> bool {
        adapter::of(self.kind()).is_some_and(|adapter| adapter.listing_tool().is_some())
    }

    /// What the bridge last listed, if that has changed since this was last asked.
    pub fn new_listing(&self) -> Option<Vec<Window>> {
        let (windows, is_new) = &mut *self.listing.lock();
        std::mem::take(is_new).then(|| windows.clone())
    }

    /// The id of the Studio in the bridge's latest listing, if that has just one.
    pub fn only_listed(&self) -> Option<String> {
        match self.listing.lock().0.as_slice() {
            [only] => Some(only.id.clone()),
            _ => None,
        }
    }

    /// To be asked after each call that succeeds.
    pub fn is_first_success(&self) -> bool {
        !self.has_succeeded.swap(true, Ordering::Relaxed)
    }

    /// The Studios that are open now.
    pub async fn windows(&self) -> Result<Vec<Window>> {
        let windows = match self.is_plugin() {
            true => self.plugins.windows().await?,
            false => self.bridge_windows().await?,
        };
        let is_open = |id: &String| id.is_empty() || windows.iter().any(|window| window.id == *id);
        let mut memories = self.memories.lock();
        memories.by_route.retain(|(id, _), _| is_open(id));
        Ok(windows)
    }

    /// The Studios that were open at some moment after `time`. One listing so serves a whole burst.
    pub async fn windows_since(&self, time: Instant) -> Result<Vec<Window>> {
        if let Some((_, windows)) = self.asked.lock().as_ref().filter(|(at, _)| *at > time) {
            return Ok(windows.clone());
        }
        let (at, windows) = (Instant::now(), self.windows().await?);
        *self.asked.lock() = Some((at, windows.clone()));
        Ok(windows)
    }

    async fn bridge_windows(&self) -> Result<Vec<Window>> {
        let connection = self.bridge.connection().await?;
        let adapter = self.adapter()?;
        let windows = match adapter.listing_tool() {
            Some(tool) => {
                let listing = self.call(tool, Arguments::new(), None, None, None);
                let listing = ToolResult::open(&self.within(LISTING_LIMIT, listing).await?);
                if listing.is_error && !adapter.gave_up(&listing) {
                    let answer = listing.joined_text();
                    return Err(Problem::new(format!(
                        "The bridge cannot list its Studios: {answer}"
                    )));
                }
                let windows = adapter.windows(&listing.json().unwrap_or_default());
                let mut latest = self.listing.lock();
                if latest.0 != windows {
                    *latest = (windows.clone(), true);
                    self.plugins.news.notify_one();
                }
                windows
            }
            None => Vec::from_iter(self.place_file().map(|file| {
                Window {
                    id: "headless".to_owned(),
                    name: file
                        .file_stem()
                        .unwrap_or_default()
                        .to_string_lossy()
                        .into_owned(),
                    ..Window::default()
                }
            })),
        };
        let mut memories = self.memories.lock();
        if !std::ptr::eq(memories.connection.as_ptr(), Arc::as_ptr(&connection)) {
            memories.connection = Arc::downgrade(&connection);
            memories.by_route.clear();
        }
        Ok(windows)
    }

    pub fn place_file(&self) -> Option<&std::path::Path> {
        match &self.bridge.spec.launch {
            Launch::Place { file, .. } => Some(file),
            Launch::Command(_) | Launch::Plugin => None,
        }
    }

    pub(super) fn memory(&self, window: &Window, route: &Route) -> Result<Arc<Memory>> {
        let dialect = self.adapter()?.dialect();
        let mut memories = self.memories.lock();
        let memory = memories.by_route.entry((window.id.clone(), route.clone()));
        Ok(Arc::clone(
            memory.or_insert_with(|| Arc::new(Memory::new(dialect))),
        ))
    }

    /// Sends a client's read as it came, and waits with no deadline.
    pub async fn read(
        &self,
        permit: ReadPermit,
        to: Forward,
        exchange: &Exchange,
    ) -> Result<Answer, Fault> {
        self.forward(permit.checked(), to, exchange, None).await
    }

    /// Sends a client's write as it came, and waits with no deadline.
    pub async fn send(
        &self,
        permit: WritePermit<Forward>,
        exchange: &Exchange,
    ) -> Result<Answer, Fault> {
        let (to, lease) = permit.open();
        self.forward(lease.checked(), to, exchange, Some(&lease))
            .await
    }

    async fn forward(
        &self,
        checked: &Checked,
        to: Forward,
        exchange: &Exchange,
        lease: Option<&Lease>,
    ) -> Result<Answer, Fault> {
        if checked.guarded_code().is_some() {
            return Err(Fault::NotRun(Problem::new(
                "placeguard does not send Luau to Studio without checking it.",
            )));
        }
        let (call, studio) = (checked.call(), to.studio.as_deref());
        self.call(
            &call.tool,
            call.arguments.clone(),
            studio,
            Some(exchange),
            lease,
        )
        .await
    }

    /// Passes on a request that is no tool call.
    pub async fn relay(&self, method: &str, params: Params, exchange: &Exchange) -> Answer {
        if !RELAYED.contains(&method) {
            let cause = format!("placeguard does not forward {method}.");
            return Err(ErrorData::new(ErrorCode::METHOD_NOT_FOUND, cause, None));
        }
        let failed = |problem: Problem| ErrorData::internal_error(problem.to_string(), None);
        let connection = self.bridge.connection().await.map_err(failed)?;
        if method == "logging/setLevel" {
            connection.lower_log_level(exchange);
            return rpc::raw(&Params::new());
        }
        if let ("resources/subscribe", Some(Value::String(uri))) = (method, params.get("uri")) {
            let is_new = self.bridge.keep_subscription(uri).map_err(failed)?;
            if connection.era() == Era::Modern {
                is_new.then(|| connection.subscribe(uri));
                return rpc::raw(&Params::new());
            }
        }
        let request = std::pin::pin!(connection.request(method, params, Some(exchange)));
        match exchange.wait(request, self.timeout).await {
            Some(answer) => answer.map_err(failed)?,
            None => Err(failed(self.silence())),
        }
    }

    /// Asks after a job that a recorded call began. The bridge may wait for its end, or may not.
    pub async fn ask_after_job(&self, window: &Window, job: &str) -> Result<ToolResult> {
        let adapter = self.adapter()?;
        let name = adapter.job_tool().unwrap_or_default();
        let tool = self.tool(name).unwrap_or_default();
        let takes = |name: &str| {
            tool.pointer(&format!("/inputSchema/properties/{name}"))
                .is_some()
        };
        // The argument has had several names; it is the required one that does not name a Studio.
        let required = tool
            .pointer("/inputSchema/required")
            .and_then(Value::as_array);
        let mut required = required.into_iter().flatten().filter_map(Value::as_str);
        let argument = required.find(|name| *name != adapter.studio_argument());
        let argument =
            argument.ok_or_else(|| Problem::new("The bridge has no tool to wait for a job."))?;
        let mut arguments = object(json!({ argument: job }));
        if let Some((wait, time)) = adapter.job_wait().filter(|(wait, _)| takes(wait)) {
            arguments.insert(wait.to_owned(), time.into());
        }
        if takes(adapter.studio_argument()) {
            arguments = self.with_studio(adapter, window, arguments);
        }
        let report = self.call(name, arguments, Some(&window.id), None, None);
        Ok(ToolResult::open(
            &self.within(JOB_WAIT_LIMIT, report).await?,
        ))
    }

    /// Our own call's arguments, with the Studio named wherever the bridge takes that.
    pub(super) fn with_studio(
        &self,
        adapter: &dyn Adapter,
        window: &Window,
        mut arguments: Arguments,
    ) -> Arguments {
        if !window.id.is_empty()
            && adapter.listing_tool().is_some()
            && self.switching_tool().is_none()
        {
            arguments.insert(
                adapter.studio_argument().to_owned(),
                window.id.clone().into(),
            );
        }
        arguments
    }

    /// Every tool call leaves here. A write's `lease` is tested once all waiting is over.
    pub(super) async fn call(
        &self,
        tool: &str,
        arguments: Arguments,
        studio: Option<&str>,
        exchange: Option<&Exchange>,
        lease: Option<&Lease>,
    ) -> Result<Answer, Fault> {
        let connection = &self.bridge.connection().await.map_err(Fault::NotRun)?;
        let leased = exchange
            .zip(lease)
            .map(|(exchange, lease)| exchange.under(lease));
        let exchange = leased.as_ref().or(exchange);
        let request = |tool: &str, arguments: Arguments, exchange| {
            let extras = Option::map(exchange, |exchange: &Exchange| &exchange.extras);
            let mut params = extras
                .map(|extras| extras.params.clone())
                .unwrap_or_default();
            params.insert("name".to_owned(), tool.into());
            params.insert("arguments".to_owned(), arguments.into());
            async move {
                Fault::unless_held(lease)?;
                let answer = connection.request("tools/call", params, exchange);
                answer.await.map_err(Fault::Lost)
            }
        };
        let studio = studio.filter(|id| !id.is_empty());
        let Some((studio, switch)) = studio.and_then(|id| Some((id, self.switching_tool()?)))
        else {
            return request(tool, arguments, exchange).await;
        };
        let held = self.switch.lock().await;
        let adapter = self.adapter().map_err(Fault::NotRun)?;
        let choice = object(json!({ adapter.studio_argument(): studio }));
        let switched = request(switch, choice, None).await?;
        if ToolResult::reports_error(&switched) {
            return Ok(switched);
        }
        let mut call = std::pin::pin!(request(tool, arguments, exchange));
        if let Ok(answer) = tokio::time::timeout(ROUTING_TIME, &mut call).await {
            return answer;
        }
        drop(held);
        call.await
    }

    pub(super) async fn within<T>(
        &self,
        limit: Duration,
        work: impl Future<Output = Result<T, Fault>>,
    ) -> Result<T, Fault> {
        tokio::time::timeout(limit, work)
            .await
            .unwrap_or_else(|_| Err(Fault::Lost(self.silence())))
    }

    /// What to say of a call that went unanswered. It also has the bridge checked for a hang.
    pub fn silence(&self) -> Problem {
        if self.is_plugin() {
            return Problem::new("Studio did not answer in time.");
        }
        self.bridge.suspect();
        Problem::new("The bridge did not answer in time.")
    }
}
