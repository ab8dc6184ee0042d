//! Starting a playtest, adding to it and stopping it. Each is over only once Studio shows it.

use std::sync::atomic::Ordering;
use std::time::Duration;

use serde::de::IgnoredAny;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::action::{Dm, MOST_PLAYERS, Seconds, Setup};
use super::stage::{Hello, Stage, Status, no_peer};
use super::{Done, Failure};
use crate::controller::SHELL_ENTRY;
use crate::events::EventKind;
use crate::problem::{Problem, Result};
use crate::rpc::{ToolResult, object};
use crate::studio::adapter::EDIT;
use crate::studio::runtime::{Fault, Mutation, PlayMode, Query};

/// Each client of a multiplayer test is a Studio of its own, and two have taken 24 s.
const MULTIPLAYER_TIME: Duration = Duration::from_secs(180);
const SOLO_TIME: Duration = Duration::from_secs(40);
const STOP_TIME: Duration = Duration::from_secs(30);
/// How much later than a bridge's plugin ours may come up in a playtest.
const PLUGIN_LAG: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(50);

/// How long what `placeguard call` has started keeps the controller running.
const SHELL_TIME: Duration = Duration::from_mins(10);
const SHELL_POLL: Duration = Duration::from_secs(2);

impl Setup {
    pub fn time_to_start(self) -> Duration {
        match self.mode() {
            PlayMode::Multiplayer => MULTIPLAYER_TIME,
            PlayMode::Play | PlayMode::Run => SOLO_TIME,
        }
    }
}

impl Stage {
    pub async fn start(&self, setup: Setup, timeout: Option<Seconds>) -> Done {
        let _transition = self.memory.transition.lock().await;
        let cursor = self.cursor();
        self.launch(setup).await?;
        let limit = Seconds::or(timeout, setup.time_to_start());
        let status = self.await_players(setup.clients(), limit).await?;
        self.stay_for_shell();
        self.warm_up().await;
        Ok(self.announce("started", status, cursor).await)
    }

    /// Has Studio start a test, and does not wait for it.
    pub async fn launch(&self, setup: Setup) -> Done<()> {
        if self.status().await?.running {
            let problem = Problem::new("A playtest is running already.");
            return Err(problem.hint("Use it, or `stop` it first.").into());
        }
        self.forget_controllers().await;
        self.require_leave()?;
        self.memory.launches.fetch_add(1, Ordering::Relaxed);
        self.controller.events.want();
        let (mode, players) = (setup.mode(), setup.clients());
        let started = self
            .edit
            .step(&self.permit, Mutation::Start { mode, players });
        let started = match started.await {
            // Roblox's sandbox keeps Luau from starting a test.
            Err(Fault::NotRun(problem)) if mode == PlayMode::Play => {
                let pressed = self.edit.press_play(&self.permit).await;
                pressed.unwrap_or(Err(Fault::NotRun(problem)))
            }
            started => started.map(|IgnoredAny| ()),
        };
        match started {
            // Whether it comes up will show.
            Ok(()) | Err(Fault::Lost(_)) => Ok(()),
            Err(fault) => Err(fault.into()),
        }
    }

    /// Waits until the server and that many players answer.
    pub async fn await_players(&self, players: usize, limit: Duration) -> Result<Status> {
        let deadline = Instant::now() + limit;
        loop {
            // Roblox's bridge has no DataModel at all for a moment.
            let status = self.status().await.ok();
            match status {
                Some(status) if self.is_complete(&status, players).await => {
                    if let Ok(plugin) = self.edit.plugin().await {
                        let has_all = |names: &[String]| names.len() >= status.peers.len();
                        plugin.await_data_models(PLUGIN_LAG, has_all).await;
                    }
                    return Ok(status);
                }
                Some(Status {
                    running: false,
                    problem,
                    ..
                }) => {
                    let why = problem.map_or(".".to_owned(), |why| format!(": {why}"));
                    return Err(Problem::new(format!(
                        "The playtest ended before it was up{why}"
                    )));
                }
                _ if self.cancel.is_cancelled() => {
                    return Err(Problem::new("The client cancelled the call."));
                }
                _ if Instant::now() < deadline => sleep(POLL).await,
                _ => return Err(incomplete(&status.unwrap_or_default(), players, limit)),
            }
        }
    }

    async fn is_complete(&self, status: &Status, players: usize) -> bool {
        if !status.has_server() || status.clients().count() < players.min(self.most_clients().await)
        {
            return false;
        }
        let hello = self.ask::<Hello>(&Dm::default(), Query::Hello).await;
        hello.is_ok_and(|hello| hello.players >= players)
    }

    /// Tells of a test that is up, and gives it the place's persisted controllers.
    pub async fn announce(&self, deed: &str, status: Status, cursor: Value) -> ToolResult {
        let body = status.to_json();
        self.emit(EventKind::Playtest, EDIT, deed, body.clone());
        self.restore(&status.peers).await;
        let (mut body, controllers) = (object(body), self.controllers());
        if !controllers.is_empty() {
            body.insert("controllers".to_owned(), controllers.into());
        }
        body.insert("cursor".to_owned(), cursor);
        ToolResult::data(body.into())
    }

    pub async fn add_players(&self, players: Option<usize>, timeout: Option<Seconds>) -> Done {
        let _transition = self.memory.transition.lock().await;
        let (cursor, server, players) = (self.cursor(), Dm::default(), players.unwrap_or(1));
        if let Some(PlayMode::Play | PlayMode::Run) = self.require_playtest().await?.mode {
            let problem = Problem::new("Only a multiplayer playtest takes more players.");
            return Err(problem
                .hint("Stop it, and start one with `players`.")
                .into());
        }
        let present = self.ask::<Hello>(&server, Query::Hello).await?.players;
        if present + players > MOST_PLAYERS {
            let cause = format!("A playtest takes {MOST_PLAYERS} players, and has {present}.");
            return Err(Problem::new(cause).into());
        }
        self.require_leave()?;
        let IgnoredAny = self.step(&server, Mutation::AddPlayers { players }).await?;
        let limit = Seconds::or(timeout, MULTIPLAYER_TIME);
        let status = self.await_players(present + players, limit).await?;
        Ok(self.announce("players added", status, cursor).await)
    }

    /// A running test whose server answers.
    pub async fn require_playtest(&self) -> Done<Status> {
        match self.status().await? {
            status if status.has_server() => Ok(status),
            Status { running: true, .. } => Err(no_peer().into()),
            _ => Err(not_running().into()),
        }
    }

    pub async fn stop(&self, timeout: Option<Seconds>) -> Done {
        let _transition = self.memory.transition.lock().await;
        self.require_leave()?;
        let stopped = self.end(timeout).await?;
        Ok(ToolResult::data(
            json!({ "running": false, "stopped": stopped }),
        ))
    }

    /// Ends the test, and says whether there was one.
    pub async fn end(&self, timeout: Option<Seconds>) -> Done<bool> {
        let limit = Seconds::or(timeout, STOP_TIME);
        let deadline = Instant::now() + limit;
        let (mut was_running, mut asked) = (false, false);
        loop {
            let is_late = was_running && Instant::now() >= deadline;
            let status = match self.status().await {
                Ok(Status { running: false, .. }) => break,
                Ok(status) => status,
                Err(_) if was_running => Status::default(),
                Err(fault) => return Err(fault.into()),
            };
            was_running = true;
            if !asked && status.has_server() {
                // The server may well be gone before it answers.
                let finished = self
                    .step::<IgnoredAny>(&Dm::default(), Mutation::Finish)
                    .await;
                asked = !matches!(finished, Err(Fault::NotRun(_)));
            }
            if is_late {
                self.emit(EventKind::Playtest, EDIT, "stuck", status.to_json());
                return Err(Failure::Certain(match asked || status.has_server() {
                    true => stuck(limit),
                    false => no_peer(),
                }));
            }
            sleep(POLL).await;
        }
        self.forget_controllers().await;
        if was_running {
            self.emit(
                EventKind::Playtest,
                EDIT,
                "stopped",
                json!({ "running": false }),
            );
        }
        Ok(was_running)
    }

    /// The controller leaves seconds after its last client, and with it go its controllers and a
    /// headless Studio. From a shell, that would be before the next command.
    pub fn stay_for_shell(&self) {
        let from_shell = self.entry.as_deref() == Some(SHELL_ENTRY);
        let Some(attachment) = self.attachment.upgrade().filter(|_| from_shell) else {
            return;
        };
        let stage = self.clone();
        tokio::spawn(tokio::time::timeout(SHELL_TIME, async move {
            while !stage.peers().await.is_empty() {
                sleep(SHELL_POLL).await;
            }
            drop(attachment);
        }));
    }
}

pub fn not_running() -> Problem {
    Problem::new("No playtest is running.").hint("Start one with `playtest`, action `start`.")
}

fn stuck(limit: Duration) -> Problem {
    Problem::new(format!(
        "The playtest is stuck: Studio has not ended it after {}.",
        humantime::format_duration(limit)
    ))
    .hint("Ask the user to stop it in Studio. Starting another meanwhile can wedge Studio.")
}

fn incomplete(status: &Status, players: usize, limit: Duration) -> Problem {
    if status.peers.is_empty() {
        return no_peer();
    }
    Problem::new(format!(
        "After {}, {} of {players} clients answer. The playtest is running.",
        humantime::format_duration(limit),
        status.clients().count(),
    ))
    .hint("`status` shows when the rest have come.")
}
