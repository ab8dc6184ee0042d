//! Open Cloud on the one path. An entry's write is planned from a read ([`plan`]), recorded, sent
//! and read back ([`write`]); any other call is served plainly ([`serve`]).

mod doubt;
mod plan;
mod request;
mod serve;
mod undo;
mod write;

pub(super) use request::{keep_key_out, prepare};
pub(super) use serve::serve;

use super::Controller;
use super::pipeline::CallContext;
use super::write::WriteTarget;
use crate::cloud::Api;
use crate::outside::{Key, Keys, Service};
use crate::problem::{Context, Problem, Result};
use crate::studio::Vm;
use crate::studio::runtime::Experience;

pub(super) const TOOL: &str = "cloud";

/// The one line that all writes to Open Cloud wait in: several places share a universe.
pub(super) const LINE: &str = "cloud";

const KEY_FILE: &str = "cloud.key";

impl Controller {
    fn cloud_key(&self, keys: &Keys) -> Result<Key> {
        keys.get(Service::Cloud, &self.home.file(KEY_FILE))
    }

    fn cloud(&self, keys: &Keys) -> Result<Api> {
        let config = &self.config.cloud;
        if !config.enabled {
            return Err(Problem::new("Open Cloud is off.")
                .hint("Set `enabled = true` under `[cloud]` in config.toml."));
        }
        let key = self.cloud_key(keys)?;
        let address = config.address.clone();
        let address = address.map_or_else(|| "https://apis.roblox.com".parse(), Ok)?;
        Ok(Api::new(address, key))
    }
}

impl CallContext {
    /// The ids of the place that is open. The config speaks only for a place that has none.
    pub(super) async fn experience(&self, vm: &Vm) -> Result<Experience> {
        let own = vm.experience().await;
        let own = own.context("Studio does not say which experience is open")?;
        let config = &self.controller.config.cloud;
        match (config.universe_id, config.place_id) {
            _ if own.universe != 0 && own.place != 0 => Ok(own),
            (Some(universe), Some(place)) => Ok(Experience {
                universe: universe.get(),
                place: place.get(),
            }),
            _ => Err(Problem::new("the open place is not published, so it has no experience.").hint(
                "Ask the user to publish it, or to set both `universe_id` and `place_id` under `[cloud]` in config.toml.",
            )),
        }
    }

    /// Whether a write that has its permit may still be sent.
    fn may_go_on(&self, site: &WriteTarget) -> bool {
        let is_safe = |found: &super::aim::ResolvedStudio| self.controller.is_safe(&found.window);
        !self.exchange.cancel.is_cancelled() && !site.destination.as_ref().is_none_or(is_safe)
    }
}

fn no_studio() -> Problem {
    Problem::new("no Studio is connected, and Open Cloud is for the open place.")
        .hint("Ask the user to open the place in Studio, then send this call again.")
}
