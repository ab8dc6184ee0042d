//! One Studio whose plugin is connected, or was a moment ago.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::watch;

use super::branches::Playtest;
use super::line::{Line, Reply};
use crate::kernel::gate::Lease;
use crate::model::Window;
use crate::problem::{Problem, Result};
use crate::studio::adapter::EDIT;
use crate::studio::app::Contact;
use crate::studio::runtime::{Carrier, Dialect, Fault, Identity, Paths, Query, Results, Runtime};

/// How long a Studio that lost its connection stays listed, and its calls wait for the next one.
/// Were it dropped at once, a call that names no Studio could go to another that is open.
pub const GRACE: Duration = Duration::from_secs(3);

pub struct Peer {
    pub(super) window: Mutex<Window>,
    pub(super) line: watch::Sender<Option<Arc<Line>>>,
    pub(super) playtest: watch::Sender<Playtest>,
    pub(super) view: watch::Sender<String>,
    pub contact: Arc<Mutex<Contact>>,
    /// The id that the runtime has left in this Studio's `shared`.
    session: Mutex<Option<String>>,
}

/// Not public: whoever holds one can run any code in Studio.
struct Direct<'a>(&'a Peer);

impl Carrier for Direct<'_> {
    async fn evaluate(&self, code: String) -> Result<String, Fault> {
        self.0.evaluate(EDIT, code, None).await
    }
}

/// Reads the body of a `place` message.
pub(super) fn window(body: &str) -> Result<Window> {
    let mut words = body.splitn(3, ' ');
    let mut read = || {
        Some(Window {
            id: words.next().filter(|id| !id.is_empty())?.to_owned(),
            place_id: words.next()?.parse().ok()?,
            name: words.next()?.to_owned(),
            aliases: Vec::new(),
        })
    };
    read().ok_or_else(|| Problem::new("The plugin did not say which place it is in."))
}

impl Peer {
    pub(super) fn new(window: Window) -> Arc<Self> {
        Arc::new(Self {
            window: Mutex::new(window),
            line: watch::Sender::new(None),
            playtest: watch::Sender::default(),
            view: watch::Sender::default(),
            contact: Arc::default(),
            session: Mutex::default(),
        })
    }

    pub fn window(&self) -> Window {
        self.window.lock().clone()
    }

    /// Has the panel draw this, unless it does already.
    pub fn show(&self, view: String) {
        self.view
            .send_if_modified(|shown| std::mem::replace(shown, view) != *shown);
    }

    /// Whether it is connected now, and in the very Luau state that a bridge has reported.
    pub(super) fn holds(&self, session: &str) -> bool {
        self.line.borrow().is_some() && self.session.lock().as_deref() == Some(session)
    }

    /// Loads the runtime ahead of the first call, and learns the session and the experience from it.
    pub async fn prepare(&self) {
        let runtime = Runtime::new(Dialect {
            paths: Paths::Native,
            results: Results::Native,
        });
        let identity = (runtime
            .query::<Identity>(&Direct(self), &Query::Identify)
            .await)
            .ok();
        if let Some(identity) = &identity {
            self.contact.lock().published = Some((identity.place.place_id, identity.universe));
        }
        let lasting = identity.filter(|identity| identity.abilities.state);
        *self.session.lock() = lasting.map(|identity| identity.place.session);
    }

    /// Runs a chunk of ours. Those catch their own errors, so one that throws may have done anything.
    /// What follows a NUL is its data, as [`Carrier::takes_data`] says.
    pub(in crate::studio) async fn evaluate(
        &self,
        data_model: &str,
        code: String,
        lease: Option<&Lease>,
    ) -> Result<String, Fault> {
        let (code, data) = code.split_once('\0').unwrap_or((&code, ""));
        let line = self.line_to(data_model).await.map_err(Fault::NotRun)?;
        let ended = line
            .evaluate(code.to_owned(), data.to_owned(), lease)
            .await?;
        ended.map_err(|thrown| Fault::Lost(Problem::new(thrown)))
    }

    pub(in crate::studio) async fn run(
        &self,
        data_model: &str,
        code: String,
        lease: &Lease,
    ) -> Reply {
        let line = self.line_to(data_model).await.map_err(Fault::NotRun)?;
        line.evaluate(code, String::new(), Some(lease)).await
    }

    async fn line_to(&self, data_model: &str) -> Result<Arc<Line>> {
        let mut line = self.line.subscribe();
        let line = tokio::time::timeout(GRACE, line.wait_for(Option::is_some)).await;
        let line = line.ok().and_then(|line| line.ok()?.clone());
        let line = line.ok_or_else(|| Problem::new("The plugin is no longer connected."))?;
        if data_model == EDIT {
            return Ok(line);
        }
        let branch = self.branch_to(data_model).await;
        branch.ok_or_else(|| self.missing(data_model))
    }
}
