//! Holds the first calls to a chrrxs bridge until Studio has found it. A client starts the bridge
//! and calls at once, while the plugin looks for one only every few seconds. Roblox's bridge waits
//! by itself.

use std::time::{Duration, Instant};

use super::attachment::RECONNECT_TIME;
use super::pipeline::CallContext;
use crate::gate::{Modes, Verdict};
use crate::model::{BridgeKind, Class, Mode};

/// By this age of a bridge, every open Studio has looked for it.
const GATHERING_TIME: Duration = Duration::from_secs(6);

/// A finished wait for Studio.
#[derive(Clone, Copy)]
pub(super) struct Wait {
    ended: Instant,
    /// Whether no Studio was there at first.
    was_needed: bool,
}

impl CallContext {
    pub(super) async fn await_first_studio(&self) {
        let link = self.link();
        if link.kind() != BridgeKind::Chrrxs || !self.is_for_a_studio() {
            return;
        }
        // The lock is fair, so calls leave in the order in which they came.
        let last = &self.caller.attachment.first_wait;
        let is_old = link.bridge.uptime().is_ok_and(|age| age >= RECONNECT_TIME);
        if is_old && last.try_lock().is_ok() {
            return;
        }
        let waiting = Box::pin(async {
            let came = Instant::now();
            if !self.is_refused_anywhere() {
                self.wait_in_turn(&mut *last.lock().await, came).await;
            }
        });
        self.exchange.cancel.run_until_cancelled(waiting).await;
    }

    async fn wait_in_turn(&self, last: &mut Option<Wait>, came: Instant) -> Option<()> {
        let (attachment, bridge) = (&self.caller.attachment, &self.link().bridge);
        bridge.ready().await.ok()?;
        let age = bridge.uptime().ok().filter(|&age| age < RECONNECT_TIME)?;
        // An older wait was for an earlier process.
        if last.is_none_or(|wait| wait.ended.elapsed() > age) {
            let was_needed = attachment.await_studio().await;
            let ended = Instant::now();
            *last = Some(Wait { ended, was_needed });
        }
        // The first Studio to come may be the wrong one, and must not pass for the only one.
        let was_held = last.is_some_and(|wait| wait.was_needed && came < wait.ended);
        if was_held && (self.named_studio().is_some() || self.may_write()) {
            tokio::time::sleep(GATHERING_TIME.saturating_sub(bridge.uptime().ok()?)).await;
        }
        Some(())
    }

    fn is_for_a_studio(&self) -> bool {
        if self.is_native() {
            return !self.is_placeless();
        }
        let (Ok(adapter), Some(tool)) = (self.link().adapter(), &self.tool) else {
            return false;
        };
        let name = self.checked.call().tool.as_str();
        let takes_one = tool.input.declares(adapter.studio_argument());
        adapter.listing_tool() == Some(name) || (takes_one && !adapter.manages_studios(name))
    }

    fn may_write(&self) -> bool {
        self.checked.classification().class != Class::Read
            && Modes::in_force(&self.controller.home).any_edit()
    }

    fn is_refused_anywhere(&self) -> bool {
        let is_denied = matches!(self.checked.decide(Mode::Safe, None), Verdict::Deny(_));
        is_denied && !self.checked.awaits_place() && !self.may_write()
    }
}
