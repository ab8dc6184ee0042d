//! One Studio's playtest, as a call that the gate has let through may act on it.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::action::{Dm, MOST_PLAYERS};
use super::failure::no_peer;
use super::memory::Memory;
use crate::events::{Event, EventKind, Events};
use crate::features::calls::Served;
use crate::home::Home;
use crate::journal::JournalWriter;
use crate::kernel::Inquirer;
use crate::kernel::gate::{Checked, Gate, Lease, Location};
use crate::model::{Arguments, Decision, Intent, Outcome, SHELL_ENTRY, Settlement};
use crate::problem::{Problem, Result};
use crate::rpc::{Answer, object};
use crate::studio::adapter::EDIT;
use crate::studio::runtime::{Fault, Hello, Mutation, PlayMode, Query};
use crate::studio::{Attachment, Vm};

/// How long what `placeguard call` has started keeps the controller running.
const SHELL_TIME: Duration = Duration::from_mins(10);
const SHELL_POLL: Duration = Duration::from_secs(2);

/// Makes a call in a client's name, as that client would have sent it.
pub trait Dispatcher: Send + Sync {
    fn dispatch(
        self: Arc<Self>,
        bridge: Arc<Attachment>,
        entry: Option<String>,
        client: String,
        tool: String,
        arguments: Arguments,
    ) -> BoxFuture<'static, Answer>;
}

/// What all playtests share.
pub struct Playtests {
    pub home: Home,
    pub gate: Arc<Gate>,
    pub journal: Arc<JournalWriter>,
    pub events: Arc<Events>,
    pub dispatcher: Weak<dyn Dispatcher>,
    pub luau_deadline: Duration,
    /// By bridge and Studio.
    pub memories: Mutex<HashMap<(String, String), Arc<Memory>>>,
}

#[derive(Clone)]
pub struct Stage {
    pub playtests: Arc<Playtests>,
    /// A script that runs on must not keep its bridge running.
    pub attachment: Weak<Attachment>,
    pub entry: Option<String>,
    pub edit: Vm,
    pub memory: Arc<Memory>,
    pub checked: Checked,
    /// A read has none.
    lease: Option<Lease>,
    pub inquirer: Option<Inquirer>,
    pub cancel: CancellationToken,
}

#[derive(Default, Deserialize)]
pub struct Status {
    pub running: bool,
    /// Known only of a test that placeguard started.
    pub mode: Option<PlayMode>,
    /// Why Studio gave up the last test that placeguard started.
    pub problem: Option<String>,
    #[serde(skip)]
    pub peers: Vec<Dm>,
}

impl Playtests {
    pub(super) fn memory(&self, vm: &Vm) -> Arc<Memory> {
        let mut all = self.memories.lock();
        all.retain(|_, memory| Arc::strong_count(memory) > 1 || !memory.is_blank());
        let key = (vm.link().bridge.key.clone(), vm.window.id.clone());
        Arc::clone(all.entry(key).or_default())
    }
}

impl Status {
    pub fn has_server(&self) -> bool {
        self.peers.contains(&Dm::default())
    }

    pub fn clients(&self) -> impl Iterator<Item = &Dm> {
        self.peers.iter().filter(|dm| dm.client().is_some())
    }

    pub fn to_json(&self) -> Value {
        let mut body = object(json!({ "running": self.running }));
        body.extend(self.mode.map(|mode| ("mode".to_owned(), json!(mode))));
        body.insert("peers".to_owned(), json!(self.peers));
        if self.running && self.peers.is_empty() {
            body.insert("warning".to_owned(), no_peer().to_string().into());
        }
        body.into()
    }
}

impl Stage {
    pub async fn of(playtests: &Arc<Playtests>, served: &Served<'_>) -> Result<Self> {
        let call = served.call;
        let vm = match served.write {
            Some(_) => served.vm()?,
            None => {
                let found = call.resolve().await?;
                call.vm(found
                    .ok_or_else(|| Problem::new("No Studio is connected."))?
                    .window)?
            }
        };
        let edit = vm.in_data_model(EDIT)?;
        Ok(Self {
            playtests: Arc::clone(playtests),
            attachment: Arc::downgrade(&call.caller.attachment),
            entry: call.caller.entry.clone(),
            memory: playtests.memory(&edit),
            edit,
            checked: call.checked.clone(),
            lease: served.lease(),
            inquirer: served.write.as_ref().map(|write| write.inquirer.clone()),
            cancel: call.exchange.cancel.clone(),
        })
    }

    /// The call's lease, if it still holds.
    pub fn lease(&self) -> Result<&Lease> {
        let lease = self.own_lease()?;
        lease.test()?;
        Ok(lease)
    }

    /// The same, whether or not it holds: for ending what the call has begun.
    pub fn own_lease(&self) -> Result<&Lease> {
        self.lease.as_ref().ok_or_else(|| {
            Problem::new("This call counts as a read, so it cannot change a playtest.")
        })
    }

    /// Journals that the gate or the guard has stopped a program, after its call was let through.
    pub fn record_stop(&self, why: &str) {
        let record = self.lease.as_ref().map_or(0, Lease::record);
        let cause = format!("the code of record {record} was stopped: {why}");
        let intent = Intent {
            bridge: Some(self.edit.link().bridge.key.clone()),
            ..self.checked.refuse(Problem::new(cause)).intent
        };
        self.playtests
            .journal
            .log(intent, Settlement::bare(Outcome::Refused));
    }

    /// The controller leaves seconds after its last client, and with it go its playtest scripts and
    /// a headless Studio. From a shell, that would be before the next command.
    pub fn stay_for_shell(&self) {
        let from_shell = self.entry.as_deref() == Some(SHELL_ENTRY);
        let Some(attachment) = self.attachment.upgrade().filter(|_| from_shell) else {
            return;
        };
        let stage = self.clone();
        tokio::spawn(tokio::time::timeout(SHELL_TIME, async move {
            while !stage.peers().await.is_empty() {
                tokio::time::sleep(SHELL_POLL).await;
            }
            drop(attachment);
        }));
    }

    /// How many clients can be told apart by the ways that lead into this Studio.
    pub async fn most_clients(&self) -> usize {
        let by_bridge = self.edit.link().adapter().map(|it| it.most_clients());
        match (by_bridge, self.edit.plugin().await) {
            (_, Ok(plugin)) if !plugin.data_models().is_empty() => MOST_PLAYERS,
            (most, _) => most.ok().flatten().unwrap_or(MOST_PLAYERS),
        }
    }

    pub async fn vm(&self, dm: &Dm) -> Result<Vm> {
        if dm.client() > Some(1) && dm.client() > Some(self.most_clients().await) {
            let problem = Problem::new(format!("This bridge cannot send code to {dm}."));
            return Err(problem.hint(
                "placeguard's plugin can. Ask the user to run `placeguard setup --plugin`.",
            ));
        }
        self.edit.in_data_model(&dm.routed())
    }

    pub async fn step<T: DeserializeOwned>(&self, dm: &Dm, step: Mutation) -> Result<T, Fault> {
        let vm = self.vm(dm).await.map_err(Fault::NotRun)?;
        vm.step(self.own_lease().map_err(Fault::NotRun)?, step)
            .await
    }

    pub async fn ask<T: DeserializeOwned>(&self, dm: &Dm, query: Query<'_>) -> Result<T, Fault> {
        let vm = self.vm(dm).await.map_err(Fault::NotRun)?;
        vm.query(&query).await
    }

    pub async fn status(&self) -> Result<Status, Fault> {
        let peers = self.peers().await;
        let status: Status = match self.edit.query(&Query::PlaytestState).await {
            Ok(status) => status,
            // Roblox's bridge has no edit DataModel while a test runs.
            Err(_) if !peers.is_empty() => Status::default(),
            Err(fault) => return Err(fault),
        };
        Ok(Status {
            running: status.running || !peers.is_empty(),
            peers,
            ..status
        })
    }

    /// The DataModels that answer: the server, then the clients.
    pub async fn peers(&self) -> Vec<Dm> {
        let mut peers = Vec::new();
        if let Ok(plugin) = self.edit.plugin().await {
            plugin.settled().await;
            peers.extend(plugin.data_models().into_iter().map(Dm::from));
        }
        let adapter = self.edit.link().adapter();
        if !peers.is_empty() || !adapter.is_ok_and(|it| it.listing_tool().is_some()) {
            return peers;
        }
        let Ok(Hello { players, .. }) = self.ask(&Dm::default(), Query::Hello).await else {
            return peers;
        };
        peers.push(Dm::default());
        for dm in (1..=MOST_PLAYERS).map(Dm::of_client) {
            if peers.len() <= players && self.ask::<Hello>(&dm, Query::Hello).await.is_ok() {
                peers.push(dm);
            }
        }
        peers
    }

    /// Whether no rule of the user's asks about this client's `input` in that DataModel, or denies it.
    pub fn may_send_input(&self, dm: &Dm) -> bool {
        let (gate, own) = (&self.playtests.gate, self.checked.call());
        if own.tool == "input" {
            return true;
        }
        let arguments = json!({ "actions": [], "dm": dm });
        let checked = gate.check_own(&own.client, self.entry.as_deref(), "input", arguments);
        checked
            .place(&Location::Studio(self.edit.window.clone()))
            .is_ok()
            && checked.classification().floor == Decision::Allow
    }

    pub fn emit(&self, kind: EventKind, dm: &str, message: impl AsRef<str>, data: Value) {
        let event = Event::new(kind, message.as_ref()).at(&self.edit.window.id, dm);
        self.playtests.events.emit(event.with(data));
    }

    /// Where `events` goes on from, to hear of what follows.
    pub fn cursor(&self) -> Value {
        json!(self.playtests.events.now())
    }
}
