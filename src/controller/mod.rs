//! The one process that owns the gate, the journal, the bridges and the write queues.

pub mod activity;
pub mod acts;
mod aim;
mod approval;
mod attachment;
mod call_off;
pub mod capsules;
mod cloud;
mod code_file;
mod concerns;
pub mod doctor;
mod doubt;
mod fingerprint;
mod first_call;
mod geometry;
mod handles;
pub mod held;
mod inserts;
mod kind;
mod ledger;
mod locate;
mod luau;
mod mode_watch;
mod news;
mod note;
mod order;
mod ownership;
mod panel;
mod pipeline;
mod preflight;
mod presses;
mod preview;
mod probe;
mod prompt;
mod queue;
mod reach;
mod reconcile;
mod recorded;
pub mod redo;
mod repeat;
mod rojo;
mod rules;
mod run_result;
mod screenshot;
mod status;
pub mod studios;
mod toolbox;
mod tools;
pub mod undo;
pub mod waiting;
mod write;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use parking_lot::Mutex;

pub use attachment::{Attachment, Caller};
pub use probe::Probe;
pub use status::{BridgeStatus, StudioStatus};
pub use toolbox::Toolbox;
pub use tools::Subscription;

use crate::config::Config;
use crate::events::Events;
use crate::gate::Gate;
use crate::home::Home;
use crate::problem::Result;
use crate::studio::BridgeSpec;
use crate::studio::plugin::Hub;

/// How long a bridge, and then the controller, outlives its last client.
pub const LINGER: Duration = Duration::from_secs(3);

/// The client of a record that a person made. No agent can take this name.
pub const PERSON: &str = "(person)";

/// The client of an undo from a command line that no person is known to be at.
const SHELL: &str = "(shell)";

/// The name by which rules know the calls of a command or of the dashboard. No `--as` can spell it.
pub const SHELL_ENTRY: &str = "(call)";

pub struct Controller {
    pub home: Home,
    pub config: Config,
    pub events: Arc<Events>,
    gate: Gate,
    handles: handles::Jobs,
    ledger: ledger::JournalWriter,
    shots: screenshot::Shots,
    watches: tools::Watches,
    /// How many fronts and commands are connected.
    clients: AtomicUsize,
    plugins: Arc<Hub>,
    health: studios::Watch,
    attachments: Mutex<HashMap<String, Arc<Attachment>>>,
    /// Held while a bridge stops, so that its successor finds its port free.
    stopping: tokio::sync::Mutex<()>,
    playtests: tools::Playtests,
    queues: queue::Queues,
    unsettled: reconcile::Unsettled,
    mentions: preflight::Cache,
}

impl Controller {
    /// Only one may run for a home: it takes every `pending` record for a dead controller's.
    pub async fn start(home: &Home) -> Result<Arc<Self>> {
        let config = Config::load(home)?;
        let events = Arc::<Events>::default();
        let (plugins, presses) = Hub::start(home, &config, Arc::clone(&events));
        let controller = Arc::new(Self {
            home: home.clone(),
            gate: Gate::load(home, &config)?,
            config,
            events,
            handles: handles::Jobs::default(),
            ledger: ledger::JournalWriter::open(home)?,
            shots: screenshot::Shots::default(),
            watches: tools::Watches::default(),
            clients: AtomicUsize::default(),
            plugins,
            health: studios::Watch::default(),
            attachments: Mutex::default(),
            stopping: tokio::sync::Mutex::default(),
            playtests: tools::Playtests::default(),
            queues: queue::Queues::default(),
            unsettled: reconcile::Unsettled::default(),
            mentions: preflight::Cache::default(),
        });
        controller.adopt_unsettled().await?;
        tokio::spawn(Arc::clone(&controller).keep_reconciling());
        tokio::spawn(Arc::clone(&controller).keep_mode_news());
        tokio::spawn(Arc::clone(&controller).keep_rules());
        tokio::spawn(Arc::clone(&controller).keep_studios());
        tokio::spawn(Arc::clone(&controller).keep_controllers());
        tokio::spawn(Arc::clone(&controller).keep_panels(presses));
        Ok(controller)
    }

    /// The running bridge for a spec, started if need be. It runs for as long as this is held.
    pub async fn attach(self: &Arc<Self>, spec: BridgeSpec) -> Arc<Attachment> {
        let _no_bridge_is_stopping = self.stopping.lock().await;
        // A client must not be left with the bridge that an undo started without its secrets.
        let lesser = |key: &String, running: &mut Arc<Attachment>| {
            running.link.bridge.spec.recalled
                && !spec.recalled
                && *key == spec.key()
                && Arc::strong_count(running) == 1
        };
        let replaced = self.attachments.lock().extract_if(lesser).next();
        if let Some((_, replaced)) = replaced {
            replaced.link.bridge.stop().await;
        }
        let mut attachments = self.attachments.lock();
        let attachment = attachments.entry(spec.key());
        let attachment = Arc::clone(attachment.or_insert_with(|| Attachment::start(self, spec)));
        self.unsettled.nudge();
        attachment
    }

    pub fn count_clients(&self, connected: usize) {
        self.clients.store(connected, Ordering::Relaxed);
    }

    fn has_clients(&self) -> bool {
        self.clients.load(Ordering::Relaxed) > 0
    }

    fn attached(&self) -> Vec<Arc<Attachment>> {
        self.attachments.lock().values().cloned().collect()
    }

    /// Stops the bridges that nobody has held for [`LINGER`], and says whether any still runs.
    pub async fn sweep(&self) -> bool {
        let _stopping = self.stopping.lock().await;
        let idle = |_: &String, attachment: &mut Arc<Attachment>| {
            Attachment::idle_for(attachment) >= LINGER
        };
        let idle: Vec<_> = self.attachments.lock().extract_if(idle).collect();
        for (_, attachment) in idle {
            attachment.link.bridge.stop().await;
        }
        !self.attachments.lock().is_empty()
    }

    /// Returns once the calls so far have been offered to the journal.
    pub async fn flush(&self) {
        self.ledger.flush().await;
    }

    /// Whether the home has a journal other than the one whose ids this controller knows.
    pub fn is_superseded(&self) -> bool {
        self.ledger.watch.is_superseded()
    }

    pub async fn stop(&self) {
        let attachments = self.attached();
        let stops = attachments
            .iter()
            .map(|attachment| attachment.link.bridge.stop());
        futures_util::future::join_all(stops).await;
        self.ledger.flush().await;
    }
}
