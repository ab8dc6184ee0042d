//! placeguard's own plugin: the loopback socket that it connects to, and the Studios behind it.

pub mod batch;
mod branches;
pub mod frames;
mod guest;
mod handshake;
mod host;
mod install;
mod line;
mod output;
mod peer;
mod playtest;

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use parking_lot::Mutex;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore, broadcast, mpsc};
use tokio::time::Instant;
use tokio_util::sync::{CancellationToken, DropGuard};

pub(super) use guest::Guest;
pub use handshake::{Socket, receive};
pub use install::{Install, studio_folder};
pub use peer::{GRACE, Peer};

use super::adapter::EDIT;
use super::app::{Ends, Pulse};
use crate::config::Config;
use crate::events::Events;
use crate::home::Home;
use crate::model::Window;
use crate::problem::{Context, Problem, Result};
use frames::Key;
use line::{Line, Reader, Writer};
use output::Output;

/// A plugin tries again at least once a second, so after this long every open Studio has called.
const GATHERING_TIME: Duration = Duration::from_millis(1300);
const HANDSHAKE_LIMIT: Duration = Duration::from_secs(10);
const MOST_HANDSHAKES: usize = 32;
const MOST_PRESSES: usize = 16;
const MOST_PUSHES: usize = 4096;
/// How often the home is checked for a plugin that has been installed or removed.
const WATCH_TIME: Duration = Duration::from_millis(500);

/// A button of the panel was pressed.
pub struct Press {
    pub peer: Arc<Peer>,
    pub act: String,
}

/// What a DataModel has sent unasked. Under the topic `peer`, that it has `joined` or `left`.
#[derive(Debug, Clone)]
pub struct Pushed {
    pub studio: Window,
    pub data_model: String,
    pub topic: String,
    pub text: String,
}

pub struct Hub {
    home: Home,
    patience: Duration,
    hang_after: Duration,
    listening: Mutex<Option<Listening>>,
    peers: Mutex<BTreeMap<String, Arc<Peer>>>,
    presses: mpsc::Sender<Press>,
    /// Boxed, since the channel takes all its room at once.
    pushes: broadcast::Sender<Box<Pushed>>,
    output: Arc<Output>,
    /// How clients know this hub's one Studio, if that is a [`Guest`].
    known_as: Option<Window>,
    /// Told when a Studio connects.
    pub arrivals: Notify,
    /// Told when a Studio's pulse changes, or a bridge lists other Studios than before.
    pub news: Notify,
}

struct Listening {
    install: Install,
    since: Instant,
    /// Ends the listener and its connections.
    _stop: DropGuard,
}

impl Hub {
    /// Listens for as long as the home has a plugin installed. A Studio that sends nothing for
    /// `call_timeout` loses its connection.
    pub fn start(
        home: &Home,
        config: &Config,
        events: Arc<Events>,
    ) -> (Arc<Self>, mpsc::Receiver<Press>) {
        let (presses, pressed) = mpsc::channel(MOST_PRESSES);
        let hub = Arc::new(Self {
            home: home.clone(),
            patience: config.call_timeout,
            // A silence must be noticed before it ends the connection.
            hang_after: config.hang_after.min(config.call_timeout * 3 / 4),
            listening: Mutex::default(),
            peers: Mutex::default(),
            presses,
            pushes: broadcast::Sender::new(MOST_PUSHES),
            output: Output::new(events),
            known_as: None,
            arrivals: Notify::new(),
            news: Notify::new(),
        });
        let watched = Arc::clone(&hub);
        tokio::spawn(async move {
            loop {
                let _ = watched.listen();
                tokio::time::sleep(WATCH_TIME).await;
            }
        });
        (hub, pressed)
    }

    /// Makes the listener match the install, and says since when it has, or why there is none.
    fn listen(self: &Arc<Self>) -> Result<Instant> {
        let install = Install::load(&self.home);
        let mut listening = self.listening.lock();
        let wanted = install.as_ref().ok().and_then(Option::as_ref);
        let pairing = |install: &Install| (install.port, install.secret.clone());
        listening.take_if(|old| Some(pairing(&old.install)) != wanted.map(pairing));
        if let Some(listening) = &*listening {
            return Ok(listening.since);
        }
        let install = install?.ok_or_else(|| {
            Problem::new("placeguard's plugin is not installed, and no bridge is in use.").hint(
                "Ask the user to run `placeguard setup --plugin` and restart Studio, or to \
                 set up a bridge.",
            )
        })?;
        let (listener, stop) = (bind(install.port)?, CancellationToken::new());
        let accept = Arc::clone(self).accept(listener, Key::new(&install.secret)?, stop.clone());
        tokio::spawn(stop.clone().run_until_cancelled_owned(accept));
        let started = Listening {
            install,
            since: Instant::now(),
            _stop: stop.drop_guard(),
        };
        Ok(listening.insert(started).since)
    }

    pub fn peers(&self) -> Vec<Arc<Peer>> {
        self.peers.lock().values().cloned().collect()
    }

    fn window_of(&self, peer: &Peer) -> Window {
        self.known_as.clone().unwrap_or_else(|| peer.window())
    }

    /// What is pushed from now on, by any Studio.
    pub fn pushes(&self) -> broadcast::Receiver<Box<Pushed>> {
        self.pushes.subscribe()
    }

    fn push(&self, peer: &Peer, data_model: &str, topic: &str, text: &str) {
        let studio = self.window_of(peer);
        match topic {
            "output" => {
                return self
                    .output
                    .hear(&studio.id, data_model, text)
                    .unwrap_or_default();
            }
            "peer" => self.output.note_peer(&studio, data_model, text),
            _ => {}
        }
        let _ = self.pushes.send(Box::new(Pushed {
            studio,
            data_model: data_model.to_owned(),
            topic: topic.to_owned(),
            text: text.to_owned(),
        }));
    }

    /// The Studios that are open now. The first to find a new listener must not pass for the only one.
    pub async fn windows(self: &Arc<Self>) -> Result<Vec<Window>> {
        let since = self.listening.lock().as_ref().map(|it| it.since);
        let gathered = since.map_or_else(|| self.listen(), Ok)? + GATHERING_TIME;
        if gathered > Instant::now() {
            tokio::time::sleep_until(gathered).await;
        }
        Ok(self.peers().iter().map(|peer| peer.window()).collect())
    }

    /// The Studio with this id, or with an empty id the only one.
    pub(super) async fn peer(self: &Arc<Self>, id: &str) -> Result<Arc<Peer>> {
        let windows = self.windows().await?;
        let id = match (id, windows.as_slice()) {
            (_, []) => {
                return Err(
                    Problem::new("No Studio is connected to placeguard's plugin.").hint(
                        "Ask the user to open the place in Studio. If it is already open, they \
                     should restart Studio, so that it loads the plugin.",
                    ),
                );
            }
            ("", [only]) => &only.id,
            (id, _) => id,
        };
        self.peers.lock().get(id).cloned().ok_or_else(|| {
            let cause = match id {
                "" => "Several Studios are open, and this call does not say which it is for.",
                _ => "No open Studio has that id.",
            };
            let rows = windows
                .iter()
                .map(|it| format!("\n  {}: {}", it.id, it.name));
            Problem::new(cause).hint(format!("Name one in `studio`:{}", String::from_iter(rows)))
        })
    }

    /// The plugin that shares a bridge's session. Only one Studio can: it is a random id, which
    /// the runtime keeps in that Studio's memory.
    pub(super) fn in_session(&self, session: &str) -> Option<Arc<Peer>> {
        let peers = self.peers.lock();
        peers.values().find(|peer| peer.holds(session)).cloned()
    }

    async fn accept(self: Arc<Self>, listener: TcpListener, secret: Key, stop: CancellationToken) {
        let handshakes = Arc::new(Semaphore::new(MOST_HANDSHAKES));
        while let Ok(slot) = Arc::clone(&handshakes).acquire_owned().await {
            let Ok((stream, _)) = listener.accept().await else {
                tokio::time::sleep(WATCH_TIME).await;
                continue;
            };
            let (hub, secret, stop) = (Arc::clone(&self), secret.clone(), stop.clone());
            tokio::spawn(async move {
                if let Err(problem) = hub.serve(stream, slot, &secret, &stop).await {
                    tracing::info!("A connection to the plugin's port ended. {problem}");
                }
            });
        }
    }

    async fn serve(
        &self,
        stream: TcpStream,
        slot: OwnedSemaphorePermit,
        secret: &Key,
        stop: &CancellationToken,
    ) -> Result<()> {
        let ends = stream.peer_addr().ok().zip(stream.local_addr().ok());
        let admitted = tokio::time::timeout(HANDSHAKE_LIMIT, handshake::admit(stream, secret));
        let (socket, key) = admitted
            .await
            .context("It did not identify itself in time")??;
        drop(slot);
        let ((outgoing, incoming), (sealer, opener)) = (socket.split(), frames::pair(key));
        let mut reader = Reader {
            frames: incoming,
            opener,
            patience: self.patience,
        };
        let writer = Writer {
            frames: outgoing,
            sealer,
            patience: self.hang_after,
            lifetime: line::RENEW_AFTER,
        };
        let (line, queued) = Line::new();
        let first = reader.next().await?;
        let peer = self.join(
            peer::window(batch::take(&mut first.as_str())?.1)?,
            &line,
            ends,
        );
        let prepare = async {
            peer.prepare().await;
            std::future::pending::<Infallible>().await
        };
        let ending = tokio::select! {
            ending = self.read(reader, &peer, &line) => ending,
            Err(problem) = writer.run(&line, queued, peer.view.subscribe()) => Err(problem),
            never = prepare => match never {},
            never = self.output.tend(&peer, &line) => match never {},
            () = line.ended.cancelled() => Err(Problem::new("The plugin has reconnected.")),
            () = stop.cancelled() => Ok(()),
        };
        self.leave(&peer, &line, ending.is_ok()).await;
        ending
    }

    fn join(&self, window: Window, line: &Arc<Line>, ends: Option<Ends>) -> Arc<Peer> {
        let mut peers = self.peers.lock();
        let peer = peers.entry(window.id.clone()).or_insert_with(|| {
            let peer = Peer::new(window.clone());
            self.push(&peer, EDIT, "peer", "joined");
            peer
        });
        *peer.window.lock() = window;
        self.forget_playtest(peer);
        if let Some(old) = peer.line.send_replace(Some(Arc::clone(line))) {
            old.ended.cancel();
        }
        peer.contact.lock().ends = ends;
        self.feel(peer, Pulse::Beating, true);
        self.arrivals.notify_one();
        Arc::clone(peer)
    }

    fn feel(&self, peer: &Peer, pulse: Pulse, is_connected: bool) {
        let mut contact = peer.contact.lock();
        (contact.pulse, contact.is_connected) = (pulse, is_connected);
        self.news.notify_one();
    }

    /// The next batch. A Studio that works answers each heartbeat, so a long wait is news.
    async fn hear(&self, reader: &mut Reader, peer: &Peer, line: &Line) -> Result<String> {
        let feel = |pulse| (!line.ended.is_cancelled()).then(|| self.feel(peer, pulse, true));
        let mut next = std::pin::pin!(reader.next());
        if let Ok(batch) = tokio::time::timeout(self.hang_after, &mut next).await {
            return batch;
        }
        feel(Pulse::Silent);
        let batch = next.await?;
        feel(Pulse::Beating);
        Ok(batch)
    }

    /// Returns `Ok` when the plugin says that Studio is closing the place.
    async fn read(&self, mut reader: Reader, peer: &Arc<Peer>, line: &Line) -> Result<()> {
        loop {
            let messages = self.hear(&mut reader, peer, line).await?;
            if line.ended.is_cancelled() {
                return Err(Problem::new("The plugin has reconnected."));
            }
            let mut rest = messages.as_str();
            while !rest.is_empty() {
                let (head, text) = batch::take(&mut rest)?;
                match (head, head.split_once(' ')) {
                    (_, Some((kind @ ("joined" | "left" | "from" | "awaited"), number))) => {
                        self.hear_of_playtest(peer, line, kind, number, text)?;
                    }
                    (_, Some(("push", topic))) => self.push(peer, EDIT, topic, text),
                    (_, Some((ending, id))) => line.resolve(ending, id, text),
                    ("place", _) => *peer.window.lock() = peer::window(text)?,
                    ("press", _) => {
                        let (peer, act) = (Arc::clone(peer), text.to_owned());
                        let _ = self.presses.try_send(Press { peer, act });
                    }
                    ("bye", _) => return Ok(()),
                    _ => {
                        return Err(Problem::new(
                            "The plugin sent a message of an unknown kind.",
                        ));
                    }
                }
            }
        }
    }

    async fn leave(&self, peer: &Arc<Peer>, line: &Arc<Line>, for_good: bool) {
        line.ended.cancel();
        let is_ours = |current: &mut Arc<Line>| Arc::ptr_eq(current, line);
        let take = |current: &mut Option<_>| current.take_if(is_ours).is_some();
        if peer.line.send_if_modified(take) {
            let before = peer.contact.lock().pulse;
            let pulse = match before {
                _ if for_good => Pulse::Closed,
                Pulse::Silent => Pulse::Silent,
                _ => Pulse::Cut,
            };
            self.feel(peer, pulse, false);
            self.forget_playtest(peer);
        }
        if !for_good {
            let mut next = peer.line.subscribe();
            let back = tokio::time::timeout(peer::GRACE, next.wait_for(Option::is_some));
            if back.await.is_ok() {
                return;
            }
        }
        let gone = |other: &Arc<Peer>| Arc::ptr_eq(other, peer) && peer.line.borrow().is_none();
        let removed = self.peers.lock().extract_if(.., |_, it| gone(it)).count();
        if removed > 0 {
            self.push(peer, EDIT, "peer", "left");
        }
    }
}

fn bind(port: u16) -> Result<TcpListener> {
    let bound = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, port)).and_then(|listener| {
        listener.set_nonblocking(true)?;
        TcpListener::from_std(listener)
    });
    bound.map_err(|error| {
        Problem::new(format!("Cannot listen for the plugin on port {port}: {error}.")).hint(
            "For another port, ask the user to run `placeguard setup --remove --plugin`, then `placeguard setup --plugin`, and to restart Studio.",
        )
    })
}
