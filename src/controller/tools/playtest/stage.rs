//! One Studio's playtest, as a call that the gate has let through may act on it.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::action::{Dm, MOST_PLAYERS};
use super::controllers::Installed;
use crate::controller::aim::aim_at;
use crate::controller::tools::Served;
use crate::controller::{Attachment, Controller};
use crate::events::{Event, EventKind};
use crate::gate::{Checked, Permit};
use crate::model::{Call, Decision};
use crate::problem::{Problem, Result};
use crate::rpc::object;
use crate::studio::Vm;
use crate::studio::adapter::EDIT;
use crate::studio::runtime::{Fault, Mutation, PlayMode, Query};

/// What the controller remembers of playtests, by bridge and Studio.
#[derive(Default)]
pub struct Playtests(Mutex<HashMap<(String, String), Arc<Memory>>>);

#[derive(Default)]
pub struct Memory {
    /// Held while a test starts or stops. Starting one before the last has settled can wedge Studio.
    pub transition: tokio::sync::Mutex<()>,
    pub launches: AtomicU64,
    pub controllers: Mutex<Vec<Arc<Installed>>>,
    /// The DataModels that have been given their persisted controllers. It is held while one is.
    pub restored: tokio::sync::Mutex<HashSet<Dm>>,
}

#[derive(Clone)]
pub struct Stage {
    pub controller: Arc<Controller>,
    /// A controller that runs on must not keep its bridge running.
    pub attachment: Weak<Attachment>,
    pub entry: Option<String>,
    pub edit: Vm,
    pub memory: Arc<Memory>,
    pub checked: Checked,
    pub permit: Arc<Permit>,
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

#[derive(Deserialize)]
pub struct Hello {
    pub players: usize,
}

impl Playtests {
    pub(super) fn of(&self, vm: &Vm) -> Arc<Memory> {
        let mut all = self.0.lock();
        all.retain(|_, memory| Arc::strong_count(memory) > 1 || !memory.is_blank());
        let key = (vm.link().bridge.key.clone(), vm.window.id.clone());
        Arc::clone(all.entry(key).or_default())
    }
}

impl Memory {
    fn is_blank(&self) -> bool {
        let restored = self.restored.try_lock();
        self.controllers.lock().is_empty() && restored.is_ok_and(|restored| restored.is_empty())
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

pub fn no_peer() -> Problem {
    Problem::new("A playtest is running, but nothing in it answers.").hint(
        "Ask the user to stop it in Studio, and to turn on \"Load User Plugins In Run Modes\" \
         (LoadUserPluginsInRunModes) in Studio's settings.",
    )
}

impl Stage {
    pub async fn of(served: Served<'_>) -> Result<Self> {
        let job = served.job;
        let vm = match served.permit.may_edit() {
            true => served.vm()?,
            false => {
                let found = job.destination().await?;
                let found = found.ok_or_else(|| Problem::new("No Studio is connected."))?;
                job.vm(found.window)?
            }
        };
        let edit = vm.in_data_model(EDIT)?;
        Ok(Self {
            controller: Arc::clone(&job.controller),
            attachment: Arc::downgrade(&job.caller.attachment),
            entry: job.caller.entry.clone(),
            memory: job.controller.playtests.of(&edit),
            edit,
            checked: job.checked.clone(),
            permit: Arc::new(served.permit),
            cancel: job.exchange.cancel.clone(),
        })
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
            let problem = Problem::new(format!("This bridge cannot pick {dm}."));
            return Err(problem.hint("placeguard's plugin can: `placeguard setup --plugin`."));
        }
        self.edit.in_data_model(&dm.routed())
    }

    pub async fn step<T: DeserializeOwned>(&self, dm: &Dm, step: Mutation) -> Result<T, Fault> {
        let vm = self.vm(dm).await.map_err(Fault::NotRun)?;
        vm.step(&self.permit, step).await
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
        let Ok(Hello { players }) = self.ask(&Dm::default(), Query::Hello).await else {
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
        let (gate, own) = (&self.controller.gate, self.checked.call());
        if own.tool == "input" {
            return true;
        }
        let call = Call {
            client: own.client.clone(),
            bridge: own.bridge,
            tool: "input".to_owned(),
            arguments: object(json!({ "actions": [], "dm": dm })),
        };
        let checked = gate.check_as(call, self.entry.as_deref(), None, &gate.allowance());
        checked.is_ok_and(|checked| {
            checked.place(aim_at(&self.edit.window)).is_ok()
                && checked.classification().floor == Decision::Allow
        })
    }

    pub fn emit(&self, kind: EventKind, dm: &str, message: impl AsRef<str>, data: Value) {
        let event = Event::new(kind, message.as_ref()).at(&self.edit.window.id, dm);
        self.controller.events.emit(event.with(data));
    }

    /// Where `events` goes on from, to hear of what follows.
    pub fn cursor(&self) -> Value {
        json!(self.controller.events.now())
    }
}
