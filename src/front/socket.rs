//! The controller's local socket. Each end proves that it can read the home before any of a
//! client's words, or its environment, cross it.

use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use hmac::{Hmac, KeyInit, Mac};
use interprocess::local_socket::tokio::{Listener, Stream, prelude::*};
use interprocess::local_socket::{GenericFilePath, ListenerOptions, Name};
use semver::Version;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::Sha256;
use tokio::io::AsyncWriteExt;

use crate::controller::{activity, nearby};
use crate::features::{doctor, undo};
use crate::home::Home;
use crate::model::{fresh_id, this_version};
use crate::os::{self, Detached, SocketReader, SocketWriter, split_socket};
use crate::outside::Service;
use crate::problem::{Context, Problem, Result};
use crate::rpc::{Line, Lines};
use crate::studio::BridgeSpec;

const ENDPOINT: &str = "controller.json";
/// Why the last controller could not start. It has no stderr to say so on.
const FAILURE: &str = "controller-failure.json";
const START_LIMIT: Duration = Duration::from_secs(20);
const PROOF_LIMIT: Duration = Duration::from_secs(10);
/// Until the other end has proved itself, it may send no more than this on a line.
const PROOF_BYTES: usize = 1024;

/// What a connection is for. It comes from our own command, never from an MCP client.
///
/// An upgrade needs `Stop` to be understood by the last release, and `Mcp` and `Serve` by the next.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    /// MCP follows. With `await_studio`, not before Studio has had time to find the bridge.
    Mcp {
        bridge: BridgeSpec,
        await_studio: bool,
        /// The name that the front was started under, by which rules know its client.
        entry: Option<String>,
    },
    /// Answered with the port on which MCP is served over HTTP until this connection closes.
    Serve {
        bridge: BridgeSpec,
        port: u16,
        entry: Option<String>,
    },
    Undo(undo::Request),
    Redo(undo::Request),
    /// Answered with what the reopened places lack. It may start a bridge.
    Missing(undo::Request),
    /// The same, as far as the running bridges can say at once.
    Glance,
    Doctor(doctor::Request),
    /// Answered with what this bridge lists, once it has had time to find Studio.
    Probe(BridgeSpec),
    Status,
    /// Answered with what this protected path fits in each open place.
    Fits(String),
    /// Answered with the parts around a change, if its place is open.
    Nearby(Box<nearby::Request>),
    /// A [`Question`](super::studios::Question) follows on each line, with this bridge running.
    Studios(BridgeSpec),
    Activity(activity::Request),
    /// Answered once the reads so far are in the journal.
    Flush,
    /// Answered once the bridges have stopped. The controller then exits.
    Stop,
}

/// Where the controller listens, in a file that only the user can read.
#[derive(Clone, Serialize, Deserialize)]
pub struct Endpoint {
    socket: PathBuf,
    token: String,
    pid: u32,
    /// Release 0.1.0 gives none.
    version: Option<Version>,
}

pub struct Channel {
    pub lines: Lines<SocketReader>,
    pub writer: SocketWriter,
    /// Whether the controller is of an earlier release than this program.
    pub is_older: bool,
}

impl Endpoint {
    /// Listens, and publishes where. The caller holds the home's lock.
    pub fn listen(home: &Home) -> Result<(Self, Listener)> {
        const DOING: &str = "Cannot open the controller's socket";
        // A controller that was killed has left its socket behind.
        Self::withdraw(home);
        let (socket, listener) = bind(home).context(DOING)?;
        let endpoint = Self {
            socket,
            token: fresh_id(),
            pid: std::process::id(),
            version: Some(this_version()),
        };
        home.write(ENDPOINT, &serde_json::to_vec(&endpoint).context(DOING)?)?;
        Ok((endpoint, listener))
    }

    pub fn withdraw(home: &Home) {
        #[cfg(unix)]
        let _ = std::fs::remove_file(home.file(SOCKET));
        if let Some(endpoint) = Self::published(home) {
            endpoint.abandon();
        }
        let _ = std::fs::remove_file(home.file(ENDPOINT));
    }

    /// Removes only what lies outside the home, which may be another controller's by now.
    pub fn abandon(&self) {
        #[cfg(unix)]
        if self.socket.to_string_lossy().starts_with(SHORT_FOLDER) {
            let _ = std::fs::remove_file(&self.socket);
            let _ = self.socket.parent().map(std::fs::remove_dir);
        }
    }

    fn published(home: &Home) -> Option<Self> {
        serde_json::from_slice(&std::fs::read(home.file(ENDPOINT)).ok()?).ok()
    }

    fn proof(&self, role: &str, challenge: &str) -> Result<Hmac<Sha256>> {
        let mac = Hmac::<Sha256>::new_from_slice(self.token.as_bytes()).context("Bad token")?;
        Ok(mac.chain_update(role).chain_update(challenge))
    }

    /// Both ends send a challenge, then answer the other's under their own role.
    async fn authenticate(&self, stream: Stream, role: &str, other: &str) -> Result<Channel> {
        let (reader, writer) = split_socket(stream).context("Cannot use the socket")?;
        let mut channel = Channel {
            lines: Lines::new(reader, PROOF_BYTES),
            writer,
            is_older: self.version < Some(this_version()),
        };
        let exchange = async {
            let ours = fresh_id();
            channel.send(&ours).await?;
            let theirs: String = channel.receive().await?;
            channel
                .send(&hex::encode(
                    self.proof(role, &theirs)?.finalize().into_bytes(),
                ))
                .await?;
            let proof = hex::decode(channel.receive::<String>().await?).unwrap_or_default();
            self.proof(other, &ours)?
                .verify_slice(&proof)
                .context("The other end is not placeguard's")
        };
        tokio::time::timeout(PROOF_LIMIT, exchange)
            .await
            .context("The other end is silent")??;
        channel.lines.set_limit(usize::MAX);
        Ok(channel)
    }

    pub async fn accept(&self, stream: Stream) -> Result<Channel> {
        self.authenticate(stream, "controller", "client").await
    }
}

impl Channel {
    /// Connects to the home's controller, if one runs.
    pub async fn to_running(home: &Home) -> Option<Self> {
        let endpoint = Endpoint::published(home)?;
        let stream = Stream::connect(name(&endpoint.socket).ok()?).await.ok()?;
        endpoint
            .authenticate(stream, "client", "controller")
            .await
            .ok()
    }

    /// Connects to the home's controller, and starts one if none runs or if that one is older.
    pub async fn to_controller(home: &Home) -> Result<Self> {
        let program = os::this_program().context("Cannot find placeguard's own program")?;
        Self::to_controller_of(program, home).await
    }

    /// The same, where `program` is a copy of this one.
    pub async fn to_controller_of(program: &Path, home: &Home) -> Result<Self> {
        let deadline = Instant::now() + START_LIMIT;
        let mut started: Option<Detached> = None;
        while Instant::now() < deadline {
            if let Some(channel) = Self::to_running(home).await.filter(|it| !it.is_older) {
                return Ok(channel);
            }
            match started.as_mut().map(Detached::status) {
                Some(Ok(None)) => tokio::time::sleep(Duration::from_millis(3)).await,
                Some(Ok(Some(status))) if status.code() == Some(1) => return Err(failure(home)),
                // Ours found another starting, or stopping.
                Some(_) => {
                    started = None;
                    tokio::time::sleep(Duration::from_millis(50)).await;
                }
                None => started = Some(spawn_controller(program, home)?),
            }
        }
        let log = home.file("logs").join("controller.log");
        Err(
            Problem::new("placeguard's background process did not start.")
                .hint(format!("See {}.", log.display())),
        )
    }

    /// Says what the connection is for, and gives the controller's answer.
    pub async fn ask<T: DeserializeOwned>(&mut self, purpose: &Purpose) -> Result<T> {
        self.send(purpose).await?;
        self.receive::<Result<T>>().await?
    }

    pub async fn send(&mut self, value: &impl Serialize) -> Result<()> {
        let line = serde_json::to_string(value).context("Cannot write to the controller")? + "\n";
        self.writer
            .write_all(line.as_bytes())
            .await
            .context("placeguard's background process has stopped")
    }

    pub async fn receive<T: DeserializeOwned>(&mut self) -> Result<T> {
        let Some(Line::Text(line)) = self.lines.next().await else {
            return Err(Problem::new("placeguard's background process has stopped.")
                .hint("`placeguard audit` shows what it had done."));
        };
        serde_json::from_slice(&line).map_err(|error| {
            Problem::new(format!(
                "Another version of placeguard is running in the background: {error}"
            ))
            .hint("Run `placeguard setup` to upgrade it.")
        })
    }
}

fn name(socket: &Path) -> io::Result<Name<'_>> {
    socket.to_fs_name::<GenericFilePath>()
}

#[cfg(unix)]
const SOCKET: &str = "controller.sock";
/// Not under `$TMPDIR`, which can be as long as any home.
#[cfg(unix)]
const SHORT_FOLDER: &str = "/tmp/placeguard-socket-";

/// A socket file in the home. Where the home cannot hold one, most often because macOS allows a
/// socket's path only 103 bytes, it goes into a new private folder.
#[cfg(unix)]
fn bind(home: &Home) -> io::Result<(PathBuf, Listener)> {
    use std::os::unix::fs::DirBuilderExt;
    let bind_in = |folder: &Path| {
        let socket = folder.join(SOCKET);
        // Dropping it must not remove the socket of a later controller.
        let options = ListenerOptions::new().reclaim_name(false);
        let listener = options.name(name(&socket)?).create_tokio()?;
        io::Result::Ok((socket, listener))
    };
    bind_in(home.root()).or_else(|_| {
        let folder = PathBuf::from(format!("{SHORT_FOLDER}{}", fresh_id()));
        std::fs::DirBuilder::new().mode(0o700).create(&folder)?;
        bind_in(&folder)
    })
}

/// A named pipe, under a new name that nobody can have taken beforehand.
#[cfg(windows)]
fn bind(_home: &Home) -> io::Result<(PathBuf, Listener)> {
    use interprocess::os::windows::local_socket::ListenerOptionsExt;
    let pipe = PathBuf::from(format!(r"\\.\pipe\placeguard-{}", fresh_id()));
    let listener = ListenerOptions::new()
        .name(name(&pipe)?)
        .security_descriptor(os::user_only()?)
        .create_tokio()?;
    Ok((pipe, listener))
}

fn spawn_controller(program: &Path, home: &Home) -> Result<Detached> {
    let arguments = ["controller".as_ref(), home.root().as_os_str()];
    Detached::spawn(program, &arguments, &Service::VARIABLES)
        .context("Cannot start placeguard's background process")
}

/// Leaves word, for the command that started this controller, of how it ended.
pub fn report(home: &Home, ending: &Result<()>) {
    match ending.as_ref().map_err(serde_json::to_vec) {
        Err(Ok(problem)) => drop(home.write(FAILURE, &problem)),
        _ => drop(std::fs::remove_file(home.file(FAILURE))),
    }
}

fn failure(home: &Home) -> Problem {
    let told = std::fs::read(home.file(FAILURE)).unwrap_or_default();
    serde_json::from_slice(&told).unwrap_or_else(|_| {
        Problem::new("placeguard's background process could not start.")
            .hint("Run `placeguard controller` to see why.")
    })
}
