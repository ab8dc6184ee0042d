//! The browser extension's WebSocket. It runs in the `placeguard extension` process, and is one more
//! MCP client of the controller.

mod admission;
mod files;
mod pairings;
mod relay;
mod state;

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use jiff::SignedDuration;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

pub use files::unpack;
pub use pairings::Pairings;
pub use state::Extension;

use super::one_time::OneTimeCode;
use super::socket::Channel;
use crate::home::Home;
use crate::problem::Result;
use crate::studio::BridgeSpec;

/// Time enough to load the extension first.
pub const CODE_LIFETIME: SignedDuration = SignedDuration::from_mins(10);

const MOST_SOCKETS: usize = 32;
const ADMISSION_LIMIT: Duration = Duration::from_secs(30);
const RETRY_PAUSE: Duration = Duration::from_millis(500);

impl Extension {
    /// Starts the bridge, listens, and gives the future that serves the port.
    pub async fn listen(
        home: &Home,
        bridge: BridgeSpec,
        port: u16,
    ) -> Result<(Arc<Self>, impl Future<Output = Infallible> + use<>)> {
        let (listener, port) = super::loopback::listen(port).await?;
        let front = Arc::new(Self {
            home: home.clone(),
            bridge,
            port,
            code: OneTimeCode::lasting(CODE_LIFETIME),
        });
        let channel = front.channel().await?;
        Ok((Arc::clone(&front), async move {
            tokio::select! {
                never = front.keep_bridge(channel) => never,
                never = front.accept(listener) => never,
            }
        }))
    }

    /// A browser stops its worker at will, and the bridge must not leave with it.
    async fn keep_bridge(&self, mut channel: Channel) -> Infallible {
        loop {
            while channel.lines.next().await.is_some() {}
            tokio::time::sleep(RETRY_PAUSE).await;
            channel = self.channel().await.unwrap_or(channel);
        }
    }

    async fn accept(self: &Arc<Self>, listener: TcpListener) -> Infallible {
        let mut sockets = JoinSet::new();
        loop {
            let accepted = listener.accept().await;
            while sockets.try_join_next().is_some() {}
            match accepted {
                Ok((stream, _)) if sockets.len() < MOST_SOCKETS => {
                    sockets.spawn(Arc::clone(self).serve(stream));
                }
                Ok(_) => {}
                Err(_) => tokio::time::sleep(RETRY_PAUSE).await,
            }
        }
    }

    /// However a socket ends, the worker opens another when it next needs one.
    async fn serve(self: Arc<Self>, stream: TcpStream) -> Option<()> {
        let admission = tokio::time::timeout(ADMISSION_LIMIT, admission::admit(&self, stream));
        let (socket, browser) = admission.await.ok()??;
        relay::converse(&self, socket, &browser).await
    }
}
