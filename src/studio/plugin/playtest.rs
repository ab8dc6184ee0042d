//! A Studio's play DataModels, as its edit copy of the plugin reports them.
//! `plugin/host/relay.luau` is the other end.

use std::sync::Arc;
use std::time::Duration;

use super::branches::Playtest;
use super::line::Line;
use super::{Hub, Peer, batch};
use crate::problem::{Context, Problem, Result};

/// The edit copy stops waiting for a silent DataModel before this, unless Studio is frozen.
const SETTLING_LIMIT: Duration = Duration::from_secs(10);

impl Peer {
    /// The play DataModels that can be reached now: `server`, then each `client-N`.
    pub fn data_models(&self) -> Vec<String> {
        self.playtest.borrow().names()
    }

    /// Waits out the moment, after a new connection, in which [`Self::data_models`] is incomplete.
    pub async fn settled(&self) {
        self.until(SETTLING_LIMIT, |playtest| playtest.settled)
            .await;
    }

    /// Whether they came to be as `wanted` within `limit`. A lost connection does not pass for their end.
    pub async fn await_data_models(
        &self,
        limit: Duration,
        wanted: impl Fn(&[String]) -> bool,
    ) -> bool {
        self.until(limit, |playtest| {
            playtest.settled && wanted(&playtest.names())
        })
        .await
    }

    pub async fn reaches(&self, data_model: &str) -> bool {
        self.branch_to(data_model).await.is_some()
    }

    /// What to say when a DataModel is not there.
    pub fn missing(&self, data_model: &str) -> Problem {
        let spell = |name: &str| name.replace('-', ":");
        let present = self.data_models();
        if present.is_empty() {
            return Problem::new("No playtest is connected to placeguard's plugin.").hint(
                "Start one first. If one is running, ask the user to turn on \"Load User Plugins In Run Modes\" \
                 (LoadUserPluginsInRunModes) in Studio's settings, and to start it again.",
            );
        }
        Problem::new(format!("The playtest has no {}.", spell(data_model)))
            .hint(format!("It has: {}.", spell(&present.join(", "))))
    }

    pub(super) async fn branch_to(&self, data_model: &str) -> Option<Arc<Line>> {
        let known = |playtest: &Playtest| playtest.settled || playtest.line(data_model).is_some();
        self.until(SETTLING_LIMIT, known).await;
        self.playtest.borrow().line(data_model)
    }

    async fn until(&self, limit: Duration, holds: impl Fn(&Playtest) -> bool) -> bool {
        let mut playtest = self.playtest.subscribe();
        let held = tokio::time::timeout(limit, playtest.wait_for(holds)).await;
        matches!(held, Ok(Ok(_)))
    }
}

impl Hub {
    pub(super) fn hear_of_playtest(
        &self,
        peer: &Peer,
        line: &Line,
        kind: &str,
        number: &str,
        text: &str,
    ) -> Result<()> {
        let number: u32 = number.parse().context("A message had a bad number")?;
        let known = peer.playtest.borrow().branches.get(&number).cloned();
        match (kind, known) {
            ("awaited", _) => peer.playtest.send_modify(|it| it.settled = number == 0),
            ("joined", None) => {
                let branch = (text.to_owned(), line.branch(number));
                peer.playtest
                    .send_modify(|it| drop(it.branches.insert(number, branch)));
                self.push(peer, text, "peer", "joined");
            }
            ("left", Some((name, branch))) => {
                branch.ended.cancel();
                peer.playtest
                    .send_modify(|it| drop(it.branches.remove(&number)));
                self.push(peer, &name, "peer", "left");
            }
            ("from", Some((name, branch))) => {
                let mut rest = text;
                while !rest.is_empty() {
                    let (head, text) = batch::take(&mut rest)?;
                    // It answers and pushes. It cannot press a button, or speak for the place.
                    match head.split_once(' ') {
                        Some(("push", topic)) => self.push(peer, &name, topic, text),
                        Some((ending, id)) => branch.resolve(ending, id, text),
                        None => {}
                    }
                }
            }
            _ => {
                return Err(Problem::new(
                    "The plugin sent a message for an unknown DataModel.",
                ));
            }
        }
        Ok(())
    }

    /// Branches end with their connection. The next one reports them anew.
    pub(super) fn forget_playtest(&self, peer: &Peer) {
        for name in peer.playtest.send_replace(Playtest::default()).names() {
            self.push(peer, &name, "peer", "left");
        }
    }
}
