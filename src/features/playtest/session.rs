//! Starting a playtest, adding to it and stopping it. Each is over only once Studio shows it.

use std::sync::atomic::Ordering;
use std::time::Duration;

use serde::de::IgnoredAny;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::action::{Dm, MOST_PLAYERS, Seconds, Setup};
use super::failure::{Done, Failure, no_peer, not_running};
use super::stage::{Stage, Status};
use super::{patch, persisted};
use crate::events::EventKind;
use crate::problem::{Problem, Result};
use crate::rpc::{ToolResult, object};
use crate::studio::PLUGIN_LAG;
use crate::studio::adapter::EDIT;
use crate::studio::runtime::{Fault, Hello, Mutation, PlayMode, Query};

/// Each client of a multiplayer test is a Studio of its own, and two have taken 24 s.
const MULTIPLAYER_TIME: Duration = Duration::from_secs(180);
const SOLO_TIME: Duration = Duration::from_secs(40);
const STOP_TIME: Duration = Duration::from_secs(30);
const POLL: Duration = Duration::from_millis(50);

#[derive(Clone, Copy)]
pub enum Ender {
    Stop,
    /// A `test` ends the playtest that it began, whatever has happened since.
    OwnTest,
}

impl Setup {
    pub fn time_to_start(self) -> Duration {
        match self.mode() {
            PlayMode::Multiplayer => MULTIPLAYER_TIME,
            PlayMode::Play | PlayMode::Run => SOLO_TIME,
        }
    }
}

pub async fn start(stage: &Stage, setup: Setup, timeout: Option<Seconds>) -> Done {
    let _transition = stage.memory.transition.lock().await;
    let cursor = stage.cursor();
    launch(stage, setup).await?;
    let limit = Seconds::or(timeout, setup.time_to_start());
    let status = await_players(stage, setup.clients(), limit).await?;
    stage.stay_for_shell();
    patch::warm_up(stage).await;
    Ok(announce(stage, "started", status, cursor).await)
}

/// Has Studio start a test, and does not wait for it.
pub async fn launch(stage: &Stage, setup: Setup) -> Done<()> {
    if stage.status().await?.running {
        let problem = Problem::new("A playtest is running already.");
        return Err(problem.hint("Use it, or `stop` it first.").into());
    }
    stage.memory.forget_scripts().await;
    let lease = stage.lease()?;
    stage.memory.launches.fetch_add(1, Ordering::Relaxed);
    stage.playtests.events.want();
    let (mode, players) = (setup.mode(), setup.clients());
    let started = stage.edit.step(lease, Mutation::Start { mode, players });
    let started = match started.await {
        // Roblox's sandbox keeps Luau from starting a test.
        Err(Fault::NotRun(problem)) if mode == PlayMode::Play => {
            let pressed = stage.edit.press_play(lease).await;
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
pub async fn await_players(stage: &Stage, players: usize, limit: Duration) -> Result<Status> {
    let deadline = Instant::now() + limit;
    loop {
        // Roblox's bridge has no DataModel at all for a moment.
        let status = stage.status().await.ok();
        match status {
            Some(status) if is_complete(stage, &status, players).await => {
                if let Ok(plugin) = stage.edit.plugin().await {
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
                    "The playtest ended before it had finished starting{why}"
                )));
            }
            _ if stage.cancel.is_cancelled() => {
                return Err(Problem::new("The client cancelled the call."));
            }
            _ if Instant::now() < deadline => sleep(POLL).await,
            _ => return Err(incomplete(&status.unwrap_or_default(), players, limit)),
        }
    }
}

async fn is_complete(stage: &Stage, status: &Status, players: usize) -> bool {
    if !status.has_server() || status.clients().count() < players.min(stage.most_clients().await) {
        return false;
    }
    let hello = stage.ask::<Hello>(&Dm::default(), Query::Hello).await;
    hello.is_ok_and(|hello| hello.players >= players)
}

/// Tells of a test that is up, and gives it the place's persisted scripts.
pub async fn announce(stage: &Stage, deed: &str, status: Status, cursor: Value) -> ToolResult {
    let body = status.to_json();
    stage.emit(EventKind::Playtest, EDIT, deed, body.clone());
    persisted::restore_all(stage, &status.peers).await;
    let (mut body, scripts) = (object(body), stage.memory.listed_scripts());
    if !scripts.is_empty() {
        body.insert("controllers".to_owned(), scripts.into());
    }
    body.insert("cursor".to_owned(), cursor);
    ToolResult::data(body.into())
}

pub async fn add_players(stage: &Stage, players: Option<usize>, timeout: Option<Seconds>) -> Done {
    let _transition = stage.memory.transition.lock().await;
    let (cursor, server, players) = (stage.cursor(), Dm::default(), players.unwrap_or(1));
    if let Some(PlayMode::Play | PlayMode::Run) = require_playtest(stage).await?.mode {
        let problem = Problem::new("Players can only be added to a multiplayer playtest.");
        return Err(problem
            .hint("Stop it, and start one with `players`.")
            .into());
    }
    let present = stage.ask::<Hello>(&server, Query::Hello).await?.players;
    if present + players > MOST_PLAYERS {
        let cause = format!(
            "A playtest can have at most {MOST_PLAYERS} players, and this one has {present}."
        );
        return Err(Problem::new(cause).into());
    }
    stage.lease()?;
    let IgnoredAny = stage
        .step(&server, Mutation::AddPlayers { players })
        .await?;
    let limit = Seconds::or(timeout, MULTIPLAYER_TIME);
    let status = await_players(stage, present + players, limit).await?;
    Ok(announce(stage, "players added", status, cursor).await)
}

/// A running test whose server answers.
pub async fn require_playtest(stage: &Stage) -> Done<Status> {
    match stage.status().await? {
        status if status.has_server() => Ok(status),
        Status { running: true, .. } => Err(no_peer().into()),
        _ => Err(not_running().into()),
    }
}

pub async fn stop(stage: &Stage, timeout: Option<Seconds>) -> Done {
    let launches = || stage.memory.launches.load(Ordering::Relaxed);
    let (before, _transition) = (launches(), stage.memory.transition.lock().await);
    // Safe mode does not end the lease of a client that stops its own playtest.
    if !stage.lease()?.ends_in_safe_mode() && launches() != before {
        let problem = Problem::new("That playtest has ended, and another has been started since.");
        return Err(problem.into());
    }
    let stopped = end(stage, timeout, Ender::Stop).await?;
    Ok(ToolResult::data(
        json!({ "running": false, "stopped": stopped }),
    ))
}

/// Ends the test, and says whether there was one.
pub async fn end(stage: &Stage, timeout: Option<Seconds>, ender: Ender) -> Done<bool> {
    let limit = Seconds::or(timeout, STOP_TIME);
    let deadline = Instant::now() + limit;
    let (mut was_running, mut asked) = (false, false);
    loop {
        let is_late = was_running && Instant::now() >= deadline;
        let status = match stage.status().await {
            Ok(Status { running: false, .. }) => break,
            Ok(status) => status,
            Err(_) if was_running => Status::default(),
            Err(fault) => return Err(fault.into()),
        };
        was_running = true;
        if !asked && status.has_server() {
            // The server may well be gone before it answers.
            let server = stage.vm(&Dm::default()).await?;
            let finished: Result<IgnoredAny, _> = match ender {
                Ender::Stop => server.step(stage.lease()?, Mutation::Finish).await,
                Ender::OwnTest => server.wind_down(stage.own_lease()?, Mutation::Finish).await,
            };
            asked = !matches!(finished, Err(Fault::NotRun(_)));
        }
        if is_late {
            stage.emit(EventKind::Playtest, EDIT, "stuck", status.to_json());
            return Err(Failure::Certain(match asked || status.has_server() {
                true => stuck(limit),
                false => no_peer(),
            }));
        }
        sleep(POLL).await;
    }
    stage.memory.forget_scripts().await;
    if was_running {
        stage.emit(
            EventKind::Playtest,
            EDIT,
            "stopped",
            json!({ "running": false }),
        );
    }
    Ok(was_running)
}

fn stuck(limit: Duration) -> Problem {
    Problem::new(format!(
        "The playtest is stuck: Studio has not ended it after {}.",
        humantime::format_duration(limit)
    ))
    .hint("Ask the user to stop it in Studio. Starting another before then can freeze Studio.")
}

fn incomplete(status: &Status, players: usize, limit: Duration) -> Problem {
    if status.peers.is_empty() {
        return no_peer();
    }
    Problem::new(format!(
        "The playtest is running, but after {} only {} of {players} clients have joined.",
        humantime::format_duration(limit),
        status.clients().count(),
    ))
    .hint("Use the action `status` to see when the rest have joined.")
}
