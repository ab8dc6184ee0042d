//! What all the sockets of one `placeguard extension` share.

use jiff::Timestamp;

use crate::front::one_time::OneTimeCode;
use crate::front::socket::Channel;
use crate::home::Home;
use crate::problem::Result;
use crate::studio::BridgeSpec;

/// The name by which rules know every chat. No `--as` can spell it.
const ENTRY: &str = "(extension)";

pub struct Extension {
    pub(super) home: Home,
    pub(super) bridge: BridgeSpec,
    pub port: u16,
    pub(super) code: OneTimeCode,
}

impl Extension {
    /// What a person pastes into the extension's popup.
    pub fn code(&self) -> String {
        format!("{}-{}", self.port, self.code.issue(Timestamp::now()))
    }

    /// Returns when a code has been used.
    pub async fn paired(&self) {
        self.code.used.notified().await;
    }

    pub(super) async fn channel(&self) -> Result<Channel> {
        Channel::for_mcp(&self.home, self.bridge.clone(), ENTRY, false).await
    }
}
