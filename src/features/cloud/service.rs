//! What every use of Open Cloud needs: the key, the experience, and the writes still in doubt.

use std::sync::Arc;
use std::time::Duration;

use super::client::Api;
use super::pending::PendingWrites;
use crate::config::{self, Config};
use crate::home::Home;
use crate::journal::JournalWriter;
use crate::kernel::Queues;
use crate::outside::{Key, Keys, Service};
use crate::problem::{Context, Problem, Result};
use crate::studio::Vm;
use crate::studio::runtime::Experience;

pub(super) const TOOL: &str = "cloud";

const KEY_FILE: &str = "cloud.key";
/// A client gives a call up after a minute.
const LONGEST_WAIT: Duration = Duration::from_secs(30);

pub struct Cloud {
    pub(super) home: Home,
    pub(super) config: config::Cloud,
    pub(super) journal: Arc<JournalWriter>,
    pub(super) pending: PendingWrites,
    /// How long a call waits for a task or an upload to end.
    pub(super) wait: Duration,
}

impl Cloud {
    pub fn new(
        home: &Home,
        config: &Config,
        journal: Arc<JournalWriter>,
        queues: Arc<Queues>,
    ) -> Self {
        Self {
            home: home.clone(),
            config: config.cloud.clone(),
            pending: PendingWrites {
                journal: Arc::clone(&journal),
                queues,
            },
            journal,
            wait: LONGEST_WAIT.min(config.job_after),
        }
    }

    pub(super) fn key(&self, keys: &Keys) -> Result<Key> {
        keys.get(Service::Cloud, &self.home.file(KEY_FILE))
    }

    pub(super) fn api(&self, keys: &Keys) -> Result<Api> {
        if !self.config.enabled {
            return Err(Problem::new("Open Cloud is off.")
                .hint("Set `enabled = true` under `[cloud]` in config.toml."));
        }
        let key = self.key(keys)?;
        let address = self.config.address.clone();
        let address = address.map_or_else(|| "https://apis.roblox.com".parse(), Ok)?;
        Ok(Api::new(address, key))
    }

    /// The ids of the place that is open. The config speaks only for a place that has none.
    pub(super) async fn experience(&self, vm: Option<&Vm>) -> Result<Experience> {
        let own = vm.ok_or_else(no_studio)?.experience().await;
        let own = own.context("Studio does not say which experience is open")?;
        match (self.config.universe_id, self.config.place_id) {
            _ if own.universe != 0 && own.place != 0 => Ok(own),
            (Some(universe), Some(place)) => Ok(Experience { universe: universe.get(), place: place.get() }),
            _ => Err(Problem::new("the open place is not published, so it has no experience.").hint(
                "Ask the user to publish it, or to set both `universe_id` and `place_id` under `[cloud]` in config.toml.",
            )),
        }
    }
}

fn no_studio() -> Problem {
    Problem::new("no Studio is connected, and `cloud` works on the open place's experience.")
        .hint("Ask the user to open the place in Studio, then send this call again.")
}
