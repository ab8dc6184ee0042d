//! The bridges that are running. Each runs for as long as somebody holds it, and a little longer.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::Notify;

use super::attachment::Attachment;
use super::bridge::Bridge;
use super::link::Link;
use super::plugin::Hub;
use super::spec::BridgeSpec;
use super::toolbox::{self, OwnTools};
use crate::home::Home;
use crate::journal::JournalWriter;
use crate::model::{BridgeKind, Class, Decision, Intent, Outcome, Settlement};
use crate::policy::Catalogue;
use crate::problem::Result;

/// How long a bridge, and then the controller, outlives its last client.
pub const LINGER: Duration = Duration::from_secs(3);

pub struct Bridges {
    pub plugins: Arc<Hub>,
    pub attached_one: Notify,
    home: Home,
    journal: Arc<JournalWriter>,
    own_tools: Arc<OwnTools>,
    call_timeout: Duration,
    by_key: Mutex<HashMap<String, Arc<Attachment>>>,
    /// Held while a bridge stops, so that its successor finds its port free.
    stopping: tokio::sync::Mutex<()>,
}

impl Bridges {
    pub fn new(
        home: &Home,
        journal: Arc<JournalWriter>,
        plugins: Arc<Hub>,
        own_tools: OwnTools,
        call_timeout: Duration,
    ) -> Self {
        Self {
            plugins,
            attached_one: Notify::new(),
            home: home.clone(),
            journal,
            own_tools: Arc::new(own_tools),
            call_timeout,
            by_key: Mutex::default(),
            stopping: tokio::sync::Mutex::default(),
        }
    }

    /// The running bridge for a spec, started if need be. It runs for as long as this is held.
    pub async fn attach(&self, spec: BridgeSpec) -> Arc<Attachment> {
        let _no_bridge_is_stopping = self.stopping.lock().await;
        // A client must not be left with the bridge that an undo started without its secrets.
        let lesser = |key: &String, running: &mut Arc<Attachment>| {
            running.link.bridge.spec.recalled
                && !spec.recalled
                && *key == spec.key()
                && Arc::strong_count(running) == 1
        };
        let replaced = self.by_key.lock().extract_if(lesser).next();
        if let Some((_, replaced)) = replaced {
            replaced.link.bridge.stop().await;
        }
        let mut by_key = self.by_key.lock();
        let attachment = Arc::clone(by_key.entry(spec.key()).or_insert_with(|| self.start(spec)));
        self.attached_one.notify_one();
        attachment
    }

    fn start(&self, spec: BridgeSpec) -> Arc<Attachment> {
        let bridge = Bridge::start(spec, &self.home);
        tokio::spawn(journal_changes(
            Arc::clone(&self.journal),
            bridge.catalogue(),
        ));
        let link = Link::new(bridge, Arc::clone(&self.plugins), self.call_timeout);
        Attachment::new(link, Arc::clone(&self.own_tools))
    }

    pub fn running(&self, key: &str) -> Option<Arc<Attachment>> {
        self.by_key.lock().get(key).cloned()
    }

    pub fn attached(&self) -> Vec<Arc<Attachment>> {
        self.by_key.lock().values().cloned().collect()
    }

    /// A record's own bridge, unless the user has since moved to another command of its kind.
    pub fn spec_for(&self, key: Option<&str>) -> Result<BridgeSpec> {
        let key = key.unwrap_or_default();
        if let Some(running) = self.running(key) {
            return Ok(running.link.bridge.spec.clone());
        }
        let kind = |key: &str| Some(Catalogue::load(&self.home, key).ok()??.kind);
        match BridgeSpec::last_used(&self.home) {
            Ok(last) if kind(key) != Some(BridgeKind::Native) && kind(&last.key()) == kind(key) => {
                Ok(last)
            }
            _ => BridgeSpec::recall(&self.home, key),
        }
    }

    /// Stops the bridges that nobody has held for [`LINGER`], and says whether any still runs.
    pub async fn sweep(&self) -> bool {
        let _stopping = self.stopping.lock().await;
        let idle = |_: &String, it: &mut Arc<Attachment>| Attachment::idle_for(it) >= LINGER;
        let idle: Vec<_> = self.by_key.lock().extract_if(idle).collect();
        for (_, attachment) in idle {
            attachment.link.bridge.stop().await;
        }
        !self.by_key.lock().is_empty()
    }

    pub async fn stop(&self) {
        let attached = self.attached();
        futures_util::future::join_all(attached.iter().map(|it| it.link.bridge.stop())).await;
    }
}

/// A tool that changes under its name is how a bridge could mislead an agent, so it is recorded.
async fn journal_changes(
    journal: Arc<JournalWriter>,
    mut catalogue: tokio::sync::watch::Receiver<Option<Arc<Catalogue>>>,
) {
    let mut old = catalogue.borrow_and_update().clone();
    while catalogue.changed().await.is_ok() {
        let new = catalogue.borrow_and_update().clone();
        if let (Some(old), Some(new)) = (&old, &new) {
            let lines = toolbox::differences(&old.tools, &new.tools);
            let only_in = |these: &[Value], those: &[Value]| -> Vec<Value> {
                these
                    .iter()
                    .filter(|tool| !those.contains(tool))
                    .cloned()
                    .collect()
            };
            let intent = Intent {
                bridge: Some(new.key.clone()),
                reason: Some(lines.join("; ")),
                arguments: json!({
                    "before": only_in(&old.tools, &new.tools),
                    "after": only_in(&new.tools, &old.tools),
                }),
                ..Intent::new(
                    "(bridge)",
                    "tools",
                    Class::Admin,
                    Decision::Allow,
                    "catalogue",
                )
            };
            if !lines.is_empty() {
                journal.log(intent, Settlement::bare(Outcome::Done));
            }
        }
        old = new;
    }
}
