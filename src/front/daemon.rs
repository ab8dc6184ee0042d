//! The controller's process: it takes connections, and leaves soon after the last has closed.

use std::fs::{File, TryLockError};
use std::sync::Arc;
use std::time::{Duration, Instant};

use interprocess::local_socket::tokio::{Stream, prelude::*};
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use super::http;
use super::session::Session;
use super::socket::{Channel, Endpoint, Purpose};
use crate::controller::{self, BridgeStatus, Controller, activity};
use crate::features::health::Health;
use crate::home::{CONTROLLER_LOCK, Home};
use crate::model::VERSION;
use crate::os;
use crate::problem::{Context, Result};
use crate::rpc;
use crate::studio::{BridgeSpec, LINGER};

const SWEEP_TIME: Duration = Duration::from_millis(250);
/// The older one may have a place to save.
const TAKEOVER_LIMIT: Duration = Duration::from_secs(40);
/// How often freed memory goes back to the system.
const RELEASE_TIME: Duration = Duration::from_secs(2);

/// The answer to [`Purpose::Status`].
#[derive(Debug, Serialize, Deserialize)]
pub struct Running {
    pub pid: u32,
    pub version: String,
    pub bridges: Vec<BridgeStatus>,
    pub studios: Vec<Health>,
}

/// Runs the home's controller. If another that is no older has the home, it returns at once.
pub async fn run(home: &Home) -> Result<()> {
    const DOING: &str = "Cannot open the controller's lock";
    let lock_path = home.file(CONTROLLER_LOCK);
    let lock = File::create(&lock_path).context(DOING)?;
    if !claim(home, &lock).await? {
        return Ok(());
    }
    let locked = os::file_id(&lock_path).context(DOING)?;
    // Once the file is deleted, as with the whole home, another controller can start.
    let has_home = || os::file_id(&lock_path).is_ok_and(|id| id == locked);
    let log = std::sync::Mutex::new(home.log("controller.log"));
    tracing_subscriber::fmt()
        .with_writer(log)
        .with_max_level(tracing::Level::INFO)
        .init();

    let controller = Controller::start(home).await?;
    let (endpoint, listener) = Endpoint::listen(home)?;
    let mut connections = JoinSet::new();
    let mut sweeps = JoinSet::new();
    let mut last_used = Instant::now();
    let mut releases = tokio::time::interval(RELEASE_TIME);
    releases.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
    let leave = CancellationToken::new();
    let mut stopped = std::pin::pin!(leave.run_until_cancelled(told_to_stop()));
    loop {
        controller.clients.send_replace(connections.len());
        if sweeps.is_empty() {
            let controller = Arc::clone(&controller);
            sweeps.spawn(async move {
                tokio::time::sleep(SWEEP_TIME).await;
                controller.bridges.sweep().await
            });
        }
        tokio::select! {
            Ok(stream) = listener.accept() => drop(connections.spawn(serve(Arc::clone(&controller), endpoint.clone(), stream, leave.clone()))),
            Some(ended) = connections.join_next() => if ended.unwrap_or(true) { last_used = Instant::now() },
            Some(bridges_run) = sweeps.join_next() => {
                // Its clients start the next, which knows no record of the journal that has gone.
                if !has_home() || controller.journal.watch.is_superseded() {
                    break;
                }
                if !bridges_run.unwrap_or(true) && connections.is_empty() && last_used.elapsed() >= LINGER {
                    break;
                }
            }
            _ = releases.tick() => os::release_memory(),
            _ = &mut stopped => break,
        }
    }
    match has_home() {
        true => Endpoint::withdraw(home),
        false => endpoint.abandon(),
    }
    drop(listener);
    controller.stop().await;
    Ok(())
}

/// Takes the home's lock, from an older controller if need be, whose clients then reconnect to this one.
async fn claim(home: &Home, lock: &File) -> Result<bool> {
    let taking = async {
        let mut has_stopped_one = false;
        loop {
            match lock.try_lock() {
                Err(TryLockError::WouldBlock) => {}
                locked => return locked.map(|()| true),
            }
            // A client that loses its controller starts another at once, perhaps an older one again.
            match Channel::to_running(home).await {
                Some(mut holder) if holder.is_older => {
                    let _ = holder.ask::<()>(&Purpose::Stop).await;
                    has_stopped_one = true;
                }
                None if has_stopped_one => tokio::time::sleep(Duration::from_millis(1)).await,
                _ => return Ok(false),
            }
        }
    };
    let taken = tokio::time::timeout(TAKEOVER_LIMIT, taking).await;
    let taken = taken.unwrap_or(Ok(false));
    taken.context("Cannot lock placeguard's home")
}

async fn told_to_stop() {
    #[cfg(unix)]
    if let Ok(mut signal) =
        tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())
    {
        signal.recv().await;
        return;
    }
    std::future::pending().await
}

/// Says whether the connection was a use of the controller. One that only watches must not keep it
/// running, since the next reads the config afresh.
async fn serve(
    controller: Arc<Controller>,
    endpoint: Endpoint,
    stream: Stream,
    leave: CancellationToken,
) -> bool {
    let (cancel, mut is_use) = (CancellationToken::new(), true);
    let served = async {
        let mut channel = endpoint.accept(stream).await?;
        match channel.receive().await {
            Ok(Purpose::Mcp {
                bridge,
                await_studio,
                entry,
            }) => converse(controller, channel, bridge, await_studio, entry).await,
            Ok(Purpose::Serve {
                bridge,
                port,
                entry,
            }) => http::host(controller, channel, bridge, port, entry).await,
            Ok(Purpose::Undo(request)) => {
                let report = until_hang_up(
                    &mut channel,
                    &cancel,
                    controller.undo.run(&request, &cancel),
                )
                .await;
                controller.journal.flush().await;
                channel.send(&report).await
            }
            Ok(Purpose::Redo(request)) => {
                let report = until_hang_up(
                    &mut channel,
                    &cancel,
                    controller.redo.run(&request, &cancel),
                )
                .await;
                controller.journal.flush().await;
                channel.send(&report).await
            }
            Ok(Purpose::Missing(request)) => {
                channel.send(&controller.redo.missing(&request).await).await
            }
            Ok(Purpose::Glance) => {
                channel
                    .send(&Result::<_>::Ok(controller.redo.glance().await))
                    .await
            }
            Ok(Purpose::Doctor(request)) => {
                let report = until_hang_up(
                    &mut channel,
                    &cancel,
                    controller.doctor.run(request, &cancel),
                )
                .await;
                channel.send(&report).await
            }
            Ok(Purpose::Probe(bridge)) => {
                channel
                    .send(&controller::probe(&controller, bridge).await)
                    .await
            }
            Ok(Purpose::Status) => {
                let running = Running {
                    pid: std::process::id(),
                    version: VERSION.to_owned(),
                    bridges: controller::status(&controller).await,
                    studios: controller.health.health().await,
                };
                channel.send(&Result::<_>::Ok(running)).await
            }
            Ok(Purpose::Fits(path)) => {
                let fits = controller::fits(&controller, &path).await;
                channel.send(&Result::<_>::Ok(fits)).await
            }
            Ok(Purpose::Nearby(request)) => {
                let live = controller::nearby::answer(&controller, &request).await;
                channel.send(&live).await
            }
            Ok(Purpose::Studios(bridge)) => super::studios::host(controller, channel, bridge).await,
            Ok(Purpose::Activity(request)) => {
                is_use = false;
                channel.send(&activity::answer(&controller, request)).await
            }
            Ok(Purpose::Flush) => {
                controller.journal.flush().await;
                channel.send(&Result::<_>::Ok(())).await
            }
            Ok(Purpose::Stop) => {
                controller.stop().await;
                let sent = channel.send(&Result::<_>::Ok(())).await;
                leave.cancel();
                sent
            }
            Err(problem) => channel.send(&Result::<()>::Err(problem)).await,
        }
    };
    if let Err(problem) = served.await {
        tracing::info!("A connection ended early: {}", problem.cause);
    }
    is_use
}

/// Cancels a command's work once the command has gone, and still waits for that to end.
async fn until_hang_up<T>(
    channel: &mut Channel,
    cancel: &CancellationToken,
    work: impl Future<Output = T>,
) -> T {
    let mut work = Box::pin(work);
    tokio::select! {
        ended = &mut work => return ended,
        _ = channel.lines.next() => cancel.cancel(),
    }
    work.await
}

async fn converse(
    controller: Arc<Controller>,
    mut channel: Channel,
    bridge: BridgeSpec,
    await_studio: bool,
    entry: Option<String>,
) -> Result<()> {
    let caller = controller.caller(bridge, entry).await;
    if await_studio {
        caller.attachment.await_studio().await;
    }
    channel.send(&Result::<_>::Ok(())).await?;

    let (mut lines, writer) = (channel.lines, channel.writer);
    let session = Session::new(Arc::clone(&controller), caller);
    let (sink, outgoing) = mpsc::unbounded_channel();
    let read = async {
        while let Some(line) = lines.next().await {
            match line.parse() {
                Ok(message) => session.receive(message, &sink),
                Err(owed) => drop(sink.send(*owed)),
            }
        }
    };
    tokio::select! {
        () = read => {}
        () = rpc::write_lines(outgoing, writer) => {}
        () = session.announce(sink.clone()) => {}
    }
    session.close();
    Ok(())
}
