//! Keeps one bridge running, and its catalogue of tools at hand while it is not.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::{Notify, broadcast, mpsc, watch};
use tokio_util::sync::CancellationToken;

use super::connection::{Connection, Notice};
use super::process::Process;
use super::spec::{BridgeSpec, Launch};
use crate::home::Home;
use crate::model::BridgeKind;
use crate::policy::{self, Catalogue};
use crate::problem::{Context, Problem, Result};
use crate::rpc::{Era, Params, object, text_at};

/// `npx` may have to download the bridge first.
const START_LIMIT: Duration = Duration::from_secs(90);
/// The official bridge holds `tools/list` back until Studio attaches, at times for good.
const LIST_PATIENCE: Duration = Duration::from_secs(3);
const LAST_RELISTING: Duration = Duration::from_secs(60);
const PING_LIMIT: Duration = Duration::from_secs(5);
const FIRST_BACKOFF: Duration = Duration::from_millis(250);
const LAST_BACKOFF: Duration = Duration::from_secs(15);
/// A bridge that ran this long was healthy, and is restarted at once.
const HEALTHY_AFTER: Duration = Duration::from_secs(10);
const MOST_PAGES: usize = 100;
const MOST_SUBSCRIPTIONS: usize = 10_000;

pub const TOOLS_CHANGED: &str = "notifications/tools/list_changed";

#[derive(Clone)]
enum State {
    Starting,
    Up {
        connection: Arc<Connection>,
        since: Instant,
    },
    /// The plugin alone, for which no process runs.
    Bare {
        since: Instant,
    },
    Down(Problem),
    Stopped,
}

pub struct Bridge {
    pub key: String,
    pub spec: BridgeSpec,
    home: Home,
    state: watch::Sender<State>,
    catalogue: watch::Sender<Option<Arc<Catalogue>>>,
    notices: broadcast::Sender<Notice>,
    /// The resources that any client has subscribed to. A new process is told them again.
    subscriptions: Mutex<BTreeSet<String>>,
    suspicion: Notify,
    stopping: CancellationToken,
}

impl Bridge {
    pub fn start(spec: BridgeSpec, home: &Home) -> Arc<Self> {
        let key = spec.key();
        let kept = Catalogue::load(home, &key).ok().flatten();
        let kept = kept.filter(|kept| !kept.is_provisional()).map(Arc::new);
        let bridge = Arc::new(Self {
            key,
            spec,
            home: home.clone(),
            state: watch::Sender::new(State::Starting),
            catalogue: watch::Sender::new(kept),
            notices: broadcast::Sender::new(256),
            subscriptions: Mutex::default(),
            suspicion: Notify::new(),
            stopping: CancellationToken::new(),
        });
        if bridge.spec.launch == Launch::Plugin {
            bridge.publish(bridge.catalogue_of(Vec::new(), &Value::Null));
            let since = Instant::now();
            bridge.state.send_replace(State::Bare { since });
        } else {
            tokio::spawn(Arc::clone(&bridge).supervise());
        }
        bridge
    }

    /// Ends the bridge's process tree for good.
    pub async fn stop(&self) {
        self.stopping.cancel();
        if self.spec.launch == Launch::Plugin {
            self.state.send_replace(State::Stopped);
        }
        let mut state = self.state.subscribe();
        let _ = state
            .wait_for(|state| matches!(state, State::Stopped))
            .await;
    }

    /// Waits while the bridge starts, and fails at once while it is down.
    pub(super) async fn connection(&self) -> Result<Arc<Connection>> {
        let mut state = self.state.subscribe();
        let settled = state
            .wait_for(|state| !matches!(state, State::Starting))
            .await;
        match settled.as_deref() {
            Ok(State::Up { connection, .. }) => Ok(Arc::clone(connection)),
            Ok(State::Down(problem)) => Err(problem.clone()),
            Ok(State::Bare { .. }) => Err(Problem::new("No bridge is in use.")),
            _ => Err(Problem::new("The bridge has been stopped.")),
        }
    }

    pub async fn ready(&self) -> Result<()> {
        match self.spec.launch {
            Launch::Plugin => Ok(()),
            _ => self.connection().await.map(drop),
        }
    }

    /// How long the bridge has been up, or why it is not.
    pub fn uptime(&self) -> Result<Duration> {
        match &*self.state.borrow() {
            State::Up { since, .. } | State::Bare { since } => Ok(since.elapsed()),
            State::Down(problem) => Err(problem.clone()),
            State::Starting => Err(Problem::new("The bridge is starting.")),
            State::Stopped => Err(Problem::new("The bridge has been stopped.")),
        }
    }

    /// The last catalogue seen, from an earlier run until this one gives its own.
    pub fn catalogue(&self) -> watch::Receiver<Option<Arc<Catalogue>>> {
        self.catalogue.subscribe()
    }

    pub fn notices(&self) -> broadcast::Receiver<Notice> {
        self.notices.subscribe()
    }

    /// Notes a subscription for later processes, and says whether it is new.
    pub(super) fn keep_subscription(&self, uri: &str) -> Result<bool> {
        let mut subscriptions = self.subscriptions.lock();
        if subscriptions.len() >= MOST_SUBSCRIPTIONS && !subscriptions.contains(uri) {
            return Err(Problem::new(format!(
                "The limit is {MOST_SUBSCRIPTIONS} subscriptions."
            )));
        }
        Ok(subscriptions.insert(uri.to_owned()))
    }

    /// Reports a call that timed out. The bridge is restarted if it then ignores a ping too.
    pub fn suspect(&self) {
        self.suspicion.notify_one();
    }

    async fn supervise(self: Arc<Self>) {
        let mut backoff = Duration::ZERO;
        loop {
            let started = Instant::now();
            let problem = self.run_once().await;
            if self.stopping.is_cancelled() {
                break;
            }
            let first_crash = backoff.is_zero();
            backoff = if started.elapsed() > HEALTHY_AFTER {
                Duration::ZERO
            } else {
                (backoff * 2).clamp(FIRST_BACKOFF, LAST_BACKOFF)
            };
            tracing::warn!(bridge = self.key, pause = ?backoff, "{}", problem.cause);
            // After a first crash, calls wait for the restart. After more, they hear why not.
            if !first_crash && !backoff.is_zero() {
                self.state.send_replace(State::Down(problem));
            }
            let pause = tokio::time::sleep(backoff);
            if self.stopping.run_until_cancelled(pause).await.is_none() {
                break;
            }
        }
        self.state.send_replace(State::Stopped);
    }

    /// Runs the process once, and says why it ended.
    async fn run_once(&self) -> Problem {
        let (mut process, stdin, stdout) = match Process::start(&self.spec, &self.home) {
            Ok(started) => started,
            Err(problem) => {
                self.state.send_replace(State::Down(problem.clone()));
                return problem;
            }
        };
        let (sender, notices) = mpsc::unbounded_channel();
        let connection = Connection::new(stdin, sender);
        let mut reader = tokio::spawn(Arc::clone(&connection).read(stdout));
        let fault = tokio::select! {
            () = self.stopping.cancelled() => None,
            _ = &mut reader => None,
            // Its last replies may still be in the pipe.
            () = async {
                process.exited().await;
                tokio::time::sleep(Duration::from_millis(100)).await;
            } => None,
            Err(fault) = self.serve(&connection, notices) => Some(fault.cause),
        };
        let was_up = matches!(*self.state.borrow(), State::Up { .. });
        if was_up {
            self.state.send_replace(State::Starting);
        }
        connection.hang_up();
        let ending = process.stop().await;
        reader.abort();

        let what = if was_up { "stopped" } else { "did not start" };
        let fault = fault.map(|fault| format!(" {fault}.")).unwrap_or_default();
        let problem = Problem::new(format!(
            "The bridge `{}` {what}.{fault} {ending}",
            self.spec.label()
        ));
        connection.fail(&problem);
        if !was_up {
            self.state.send_replace(State::Down(problem.clone()));
        }
        problem
    }

    async fn serve(
        &self,
        connection: &Arc<Connection>,
        mut notices: mpsc::UnboundedReceiver<Notice>,
    ) -> Result<std::convert::Infallible> {
        let greeting = tokio::time::timeout(START_LIMIT, connection.greet()).await;
        let greeting = greeting.context("It did not answer when placeguard connected")??;
        connection.listen(json!({
            "toolsListChanged": true, "promptsListChanged": true, "resourcesListChanged": true,
        }));
        for uri in self.subscriptions.lock().iter() {
            connection.subscribe(uri);
        }
        let stale = Notify::new();
        let listed = Notify::new();
        let provisional = Mutex::new(None);
        let refresh = async {
            loop {
                let list = async {
                    let mut pause = FIRST_BACKOFF;
                    loop {
                        let listing = list_tools(connection).await;
                        let listing = listing.map(|tools| self.catalogue_of(tools, &greeting));
                        let listing = match listing {
                            // An open Studio attaches in a moment, and the first client waits for that.
                            Ok(fresh)
                                if fresh.is_provisional() && self.catalogue.borrow().is_none() =>
                            {
                                *provisional.lock() = Some(fresh);
                                break;
                            }
                            listing => listing.map(|fresh| self.publish(fresh)),
                        };
                        listed.notify_one();
                        let Err(problem) = listing else { break };
                        tracing::warn!(bridge = self.key, "{problem}");
                        tokio::time::sleep(pause).await;
                        pause = (pause * 2).min(LAST_RELISTING);
                    }
                    std::future::pending::<()>().await;
                };
                // A change gives up on a listing that is still held back, and asks again.
                tokio::select! { () = list => {}, () = stale.notified() => {} }
            }
        };
        let relay = async {
            while let Some(notice) = notices.recv().await {
                if notice.method == TOOLS_CHANGED {
                    stale.notify_one();
                } else if notice.method != "notifications/subscriptions/acknowledged" {
                    let _ = self.notices.send(notice);
                }
            }
            std::future::pending::<()>().await;
        };
        let open = async {
            let _ = tokio::time::timeout(LIST_PATIENCE, listed.notified()).await;
            if self.catalogue.borrow().is_none() {
                let fresh = provisional.lock().take();
                self.publish(fresh.unwrap_or_else(|| self.catalogue_of(Vec::new(), &greeting)));
            }
            self.state.send_replace(State::Up {
                connection: Arc::clone(connection),
                since: Instant::now(),
            });
            std::future::pending::<()>().await;
        };
        tokio::select! {
            () = refresh => {}
            () = relay => {}
            () = open => {}
            () = self.hangs(connection) => {}
        }
        Err(Problem::new("It stopped responding"))
    }

    async fn hangs(&self, connection: &Connection) {
        let method = match connection.era() {
            Era::Legacy => "ping",
            Era::Modern => "server/discover",
        };
        loop {
            self.suspicion.notified().await;
            let ping = connection.request(method, Params::new(), None);
            if tokio::time::timeout(PING_LIMIT, ping).await.is_err() {
                return;
            }
        }
    }

    fn catalogue_of(&self, tools: Vec<Value>, greeting: &Value) -> Catalogue {
        let kind = policy::detect(tools.iter().filter_map(|tool| text_at(tool, "name")));
        let mut fresh = Catalogue {
            key: self.key.clone(),
            kind,
            tools,
            greeting: greeting.clone(),
        };
        // The headless Studio's own tools carry our runtime, and are no client's to call.
        if !matches!(self.spec.launch, Launch::Command(_)) {
            fresh.kind = BridgeKind::Native;
            fresh.tools.clear();
        }
        fresh
    }

    fn publish(&self, fresh: Catalogue) {
        self.catalogue.send_if_modified(|kept| {
            if let Some(old) = kept {
                // With Studio closed, the official bridge lists nothing, or its routing tools alone.
                let mere_part = fresh.tools.iter().all(|tool| old.tools.contains(tool));
                if old.kind == BridgeKind::Official && mere_part && fresh.tools.len() <= 2 {
                    return false;
                }
                if old.tools == fresh.tools && old.greeting == fresh.greeting {
                    return false;
                }
            }
            if !fresh.is_provisional()
                && let Err(problem) = fresh.save(&self.home)
            {
                tracing::warn!("{problem}");
            }
            *kept = Some(Arc::new(fresh));
            true
        });
    }
}

async fn list_tools(connection: &Connection) -> Result<Vec<Value>> {
    const DOING: &str = "Cannot list the bridge's tools";
    let mut tools = Vec::new();
    let mut params = Params::new();
    for _ in 0..MOST_PAGES {
        let page = connection.request("tools/list", params, None).await?;
        let page = page.map_err(|error| error.message).context(DOING)?;
        let mut page: Params = serde_json::from_str(page.get()).context(DOING)?;
        if let Some(Value::Array(listed)) = page.remove("tools") {
            tools.extend(listed);
        }
        match page.remove("nextCursor") {
            Some(Value::String(cursor)) => params = object(json!({ "cursor": cursor })),
            _ => break,
        }
    }
    Ok(tools)
}
