//! A client's call on its way, and which Studio it is for.

use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::caller::Caller;
use super::gate::{Checked, Location, Refusal};
use crate::model::{Arguments, BridgeKind, Class, Decision, Intent, Record, Scope, Window};
use crate::problem::{Context, Problem, Result};
use crate::studio::adapter::EDIT;
use crate::studio::locate::{ResolvedStudio, list};
use crate::studio::{Exchange, Link, Tool, Vm};

/// The argument with which our own tools name a Studio.
const OUR_ARGUMENT: &str = "studio";

/// A cancelled write is waited for this much longer, since its reply is the best evidence.
const CANCEL_GRACE: Duration = Duration::from_secs(2);

pub struct CallContext {
    pub caller: Arc<Caller>,
    pub checked: Checked,
    /// `None` for a tool that the bridge does not list.
    pub tool: Option<Arc<Tool>>,
    pub routing: Routing,
    pub exchange: Exchange,
    /// Asks guarded code to stop and roll back, while its reply is still waited for.
    pub interrupt: CancellationToken,
    /// The latest record of this call whose intent is on disk. Any earlier try was rolled back.
    pub(super) record: Mutex<Option<i64>>,
    /// The request that its paused code waits for.
    pub question: watch::Sender<Option<Arc<Record>>>,
    /// Its client has been told that it waits, and has not come back.
    pub is_unheard: AtomicBool,
    /// It has ended in a request, and runs when it is sent again with the approval.
    pub is_held: AtomicBool,
}

/// What the rules do not say of a call of one of our own tools.
#[derive(Debug, Clone, Copy, Default)]
pub struct Routing {
    /// It concerns no Studio, and so works with none or several open.
    pub placeless: bool,
    /// It reaches outside Studio, and yet is pointless without one.
    pub shows_studio: bool,
    /// It runs guarded code, which timed approvals then cover.
    pub guards: bool,
    /// It changes a playtest that runs, and plays no more of the place.
    pub patches: bool,
}

impl CallContext {
    pub fn new(
        caller: Arc<Caller>,
        checked: Checked,
        tool: Option<Arc<Tool>>,
        routing: Routing,
        exchange: Exchange,
    ) -> Self {
        Self {
            caller,
            checked,
            tool,
            routing,
            exchange,
            interrupt: CancellationToken::new(),
            record: Mutex::default(),
            question: watch::Sender::default(),
            is_unheard: AtomicBool::default(),
            is_held: AtomicBool::default(),
        }
    }

    pub fn link(&self) -> &Arc<Link> {
        &self.caller.attachment.link
    }

    pub fn is_native(&self) -> bool {
        self.checked.call().bridge == BridgeKind::Native
    }

    pub fn arguments(&self) -> &Arguments {
        &self.checked.call().arguments
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        T::deserialize(self.arguments()).context("Unreadable arguments")
    }

    pub fn intent(&self, decision: Decision) -> Intent {
        Intent {
            bridge: Some(self.link().bridge.key.clone()),
            ..self.checked.intent(decision)
        }
    }

    pub fn record(&self) -> Option<i64> {
        *self.record.lock()
    }

    /// Makes this call a repeat that has joined `first`.
    pub fn join(&self, first: &Self) {
        *self.record.lock() = first.record();
    }

    fn timeout(&self) -> Duration {
        self.checked.classification().timeout(self.link().timeout)
    }

    /// Gives up on `work` when the client cancels or the bridge falls silent.
    pub async fn with_timeout<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let ended = self.exchange.wait(pin!(work), self.timeout()).await;
        ended.unwrap_or_else(|| Err(self.abandoned()))
    }

    /// Waits for a write that has been sent. `None` means that the client must be answered now.
    pub async fn await_reply<F: Future + ?Sized>(
        &self,
        mut reply: Pin<&mut F>,
    ) -> Option<F::Output> {
        let ended = self.exchange.wait(reply.as_mut(), self.timeout()).await;
        if ended.is_none() && self.exchange.cancel.is_cancelled() {
            return tokio::time::timeout(CANCEL_GRACE, reply).await.ok();
        }
        ended
    }

    /// Studio runs what was sent together one after another. So its silence counts against `work`
    /// only once `reached` says that those ahead have ended.
    pub(super) async fn excused_until<T>(
        &self,
        reached: impl Future<Output = ()>,
        work: impl Future<Output = T>,
    ) -> T {
        let excuse = async {
            let busy = self.exchange.busy();
            reached.await;
            drop(busy);
            std::future::pending().await
        };
        tokio::select! {
            biased;
            done = work => done,
            never = excuse => never,
        }
    }

    /// Why a wait was given up.
    pub fn abandoned(&self) -> Problem {
        match self.exchange.cancel.is_cancelled() {
            true => Problem::new("The client cancelled the call."),
            false => self.link().silence(),
        }
    }

    pub(super) fn studio_argument(&self) -> Option<&'static str> {
        let adapter = self.link().adapter().ok()?;
        Some(match self.is_native() {
            true => OUR_ARGUMENT,
            false => adapter.studio_argument(),
        })
    }

    /// The Studio that the call names, or that its client picked earlier.
    pub fn named_studio(&self) -> Option<String> {
        let named = self.arguments().get(self.studio_argument()?);
        let named = named.and_then(|id| id.as_str()).map(str::to_owned);
        named.or_else(|| self.caller.chosen.lock().clone())
    }

    /// Whether the call is pointless without a Studio, unlike an upload or launching one.
    pub(super) fn needs_studio(&self) -> bool {
        let rule = self.checked.classification();
        rule.luau.is_some() || rule.recording.is_some()
    }

    /// Finds the one Studio that the call is for; `None` if it is for none.
    pub async fn resolve(&self) -> Result<Option<ResolvedStudio>> {
        self.resolve_since(Instant::now()).await
    }

    /// The same, by any listing that was asked for after `time`.
    pub(super) async fn resolve_since(&self, time: Instant) -> Result<Option<ResolvedStudio>> {
        let (link, scope) = (self.link(), self.checked.classification().scope);
        let Some(argument) = self.studio_argument().filter(|_| !self.routing.placeless) else {
            return match self.needs_studio() && !self.routing.placeless {
                true => link.adapter().map(|_| None),
                false => Ok(None),
            };
        };
        let takes_one = (self.tool.as_ref()).is_none_or(|tool| tool.input.declares(argument));
        let is_outside =
            !takes_one && scope == Some(Scope::External) && link.switching_tool().is_none();
        let manages = link.adapter()?.manages_studios(&self.checked.call().tool);
        if is_outside || (manages && self.named_studio().is_none()) {
            return Ok(None);
        }
        let acts_in_one =
            self.routing.shows_studio || self.is_native() && scope == Some(Scope::Session);
        let windows = link.windows_since(time).await?;
        let window = match (self.named_studio(), windows.as_slice()) {
            (Some(id), _) => {
                let named = |window: &&Window| window.id == id || window.aliases.contains(&id);
                windows.iter().find(named).ok_or_else(|| {
                    let problem = Problem::new(format!("no open Studio has the id {id:?}."));
                    match windows.as_slice() {
                        [] => problem,
                        _ => problem.hint(format!("These are open:{}", list(&windows))),
                    }
                })?
            }
            (None, [only]) => only,
            (None, []) if !self.needs_studio() && !acts_in_one => return Ok(None),
            (None, []) => {
                let cause = match link.is_plugin() {
                    true => "no Studio is connected to placeguard's plugin.",
                    false => "no Studio is connected to the bridge.",
                };
                return Err(Problem::new(cause)
                    .hint("Ask the user to open the place in Studio, then send this call again."));
            }
            (None, _) => {
                let how = match link.switching_tool() {
                    Some(tool) if !self.is_native() => format!("Pick one with {tool}"),
                    _ => format!("Name one in `{argument}`"),
                };
                let cause = "several Studios are open, and this call does not say which it is for.";
                return Err(Problem::new(cause).hint(format!("{how}:{}", list(&windows))));
            }
        };
        Ok(Some(ResolvedStudio::among(window.clone(), &windows)))
    }

    /// Through a generic bridge nothing shows which place a call lands in.
    pub fn location(&self, studio: Option<&ResolvedStudio>) -> Location {
        match studio {
            Some(studio) => Location::Studio(studio.window.clone()),
            None if self.link().adapter().is_err() => Location::Unknown,
            None => Location::Nowhere,
        }
    }

    /// Finds the Studio of a call that would otherwise need none, if a rule goes by place.
    pub(super) async fn place_for_rules(&self) -> Result<(), Box<Refusal>> {
        if !self.checked.awaits_place() {
            return Ok(());
        }
        // The list of Studios must work while several are open.
        let tool = self.checked.call().tool.as_str();
        let lists =
            (self.link().adapter()).is_ok_and(|adapter| adapter.listing_tool() == Some(tool));
        if self.routing.placeless || (lists && self.checked.classification().class == Class::Read) {
            return self.checked.place(&Location::Nowhere);
        }
        let studio = self.with_timeout(self.resolve()).await;
        let studio = studio.map_err(|problem| self.checked.refuse_by("studio", problem))?;
        self.checked.place(&self.location(studio.as_ref()))
    }

    /// The VM in which the call's code runs, or in which its write is watched.
    pub fn vm(&self, window: Window) -> Result<Vm> {
        let (adapter, call) = (self.link().adapter()?, self.checked.call());
        let route = match call.arguments.get("dm").and_then(|dm| dm.as_str()) {
            Some(data_model) if self.is_native() => adapter.route_to(&data_model.replace(':', "-")),
            _ if !self.is_native() && self.checked.classification().luau.is_some() => {
                adapter.route_of(call)?
            }
            _ => adapter.route_to(EDIT),
        };
        self.link().vm(window, route)
    }

    /// As [`Self::vm`], leaving it to the bridge to find the Studio: a read needs no more.
    pub fn vm_unlisted(&self) -> Result<Vm> {
        let id = self.named_studio().unwrap_or_default();
        self.vm(Window {
            name: id.clone(),
            id,
            ..Window::default()
        })
    }
}
