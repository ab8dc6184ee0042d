//! Our plugin in the headless Studio of `--place`, so that its playtests are reached as any are.
//! It has a port and a secret of its own, which are never on disk, and no other link lists it.

use std::net::Ipv4Addr;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::net::TcpListener;
use tokio::sync::{Notify, mpsc};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::frames::Key;
use super::install::BOOTSTRAP;
use super::{Hub, Peer};
use crate::model::Window;
use crate::problem::{Context, Result};
use crate::studio::runtime::wire::literal;

pub struct Guest {
    hub: Arc<Hub>,
    pairing: String,
    _stop: DropGuard,
}

impl Guest {
    /// What it pushes comes out of `main`, as from `window`.
    pub fn listen(main: &Hub, window: Window) -> Result<Self> {
        const DOING: &str = "Cannot listen for the headless Studio's plugin";
        let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).context(DOING)?;
        listener.set_nonblocking(true).context(DOING)?;
        let port = listener.local_addr().context(DOING)?.port();
        let listener = TcpListener::from_std(listener).context(DOING)?;
        let hub = Arc::new(Hub {
            home: main.home.clone(),
            patience: main.patience,
            hang_after: main.hang_after,
            listening: Mutex::default(),
            peers: Mutex::default(),
            // It has no panel.
            presses: mpsc::channel(1).0,
            pushes: main.pushes.clone(),
            output: Arc::clone(&main.output),
            known_as: Some(window),
            arrivals: Notify::new(),
            news: Notify::new(),
        });
        let secret = hex::encode(rand::random::<[u8; 32]>());
        let stop = CancellationToken::new();
        let accept = Arc::clone(&hub).accept(listener, Key::new(&secret)?, stop.clone());
        tokio::spawn(stop.clone().run_until_cancelled_owned(accept));
        Ok(Self {
            hub,
            pairing: format!("{port} {secret}"),
            _stop: stop.drop_guard(),
        })
    }

    /// The command that starts the plugin, unless it runs already.
    pub fn loader(&self) -> String {
        let (source, pairing) = (literal(BOOTSTRAP), &self.pairing);
        format!("Headless.plugin('placeguard', {source}, {{ Pairing = '{pairing}' }})")
    }

    pub fn peer(&self) -> Option<Arc<Peer>> {
        let mut peers = self.hub.peers().into_iter();
        peers.find(|peer| peer.line.borrow().is_some())
    }

    pub async fn arrival(&self) -> Arc<Peer> {
        loop {
            if let Some(peer) = self.peer() {
                // An arrival wakes one caller, who wakes the next.
                self.hub.arrivals.notify_one();
                return peer;
            }
            self.hub.arrivals.notified().await;
        }
    }
}
