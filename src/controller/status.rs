//! What the running controller can say of its bridges and their Studios.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::wiring::Controller;
use crate::kernel::gate::{Gate, Modes};
use crate::model::{BridgeKind, Mode, Window};
use crate::policy::StudioSelector;
use crate::studio::adapter::EDIT;
use crate::studio::{Attachment, Link, Vm};

/// A person is waiting, and a Studio that is busy or in play may not answer.
pub(super) const PATIENCE: Duration = Duration::from_secs(3);

#[derive(Debug, Serialize, Deserialize)]
pub struct BridgeStatus {
    pub key: String,
    pub command: String,
    pub kind: BridgeKind,
    /// Why it is not running, or cannot list its Studios.
    pub problem: Option<String>,
    pub studios: Vec<StudioStatus>,
    /// The names that its connected clients have declared.
    #[serde(default)]
    pub clients: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct StudioStatus {
    pub id: String,
    pub name: String,
    pub place_id: u64,
    pub mode: Mode,
    pub locked: bool,
    /// The promises that cannot be kept in it.
    pub shortfalls: Vec<String>,
}

impl StudioStatus {
    pub fn selector(&self) -> StudioSelector<'_> {
        StudioSelector::Studio {
            id: &self.id,
            name: &self.name,
            place_id: self.place_id,
        }
    }
}

pub async fn status(controller: &Controller) -> Vec<BridgeStatus> {
    let modes = Modes::in_force(&controller.home);
    let attached = controller.bridges.attached();
    futures_util::future::join_all(
        attached
            .iter()
            .map(|attachment| bridge(controller, attachment, &modes)),
    )
    .await
}

pub(super) async fn bridge(
    controller: &Controller,
    attachment: &Attachment,
    modes: &Modes,
) -> BridgeStatus {
    let link = &attachment.link;
    let windows = match link.bridge.uptime() {
        Err(problem) => Err(problem.cause),
        Ok(_) if link.adapter().is_err() => Ok(Vec::new()),
        Ok(_) => match tokio::time::timeout(PATIENCE, link.windows()).await {
            Ok(windows) => windows.map_err(|problem| problem.cause),
            Err(_) => Err("It is not responding.".to_owned()),
        },
    };
    let studios = windows
        .iter()
        .flatten()
        .map(|window| studio(controller, link, window, modes));
    BridgeStatus {
        key: link.bridge.key.clone(),
        command: link.bridge.spec.label(),
        kind: link.kind(),
        studios: futures_util::future::join_all(studios).await,
        problem: windows.err(),
        clients: attachment.clients(),
    }
}

async fn studio(
    controller: &Controller,
    link: &Arc<Link>,
    window: &Window,
    modes: &Modes,
) -> StudioStatus {
    let probe = async {
        let vm = link
            .adapter()
            .and_then(|adapter| link.vm(window.clone(), adapter.route_to(EDIT)));
        let vm = vm.map_err(|problem| problem.cause)?;
        let identity = vm.identify().await.map_err(|fault| fault.to_string())?;
        Ok([
            identity.abilities.shortfalls(),
            idle_zones(&controller.gate, &vm).await,
        ]
        .concat())
    };
    let probed = tokio::time::timeout(PATIENCE, probe).await;
    let shortfalls = match probed.unwrap_or_else(|_| Err("It is not responding.".to_owned())) {
        Ok(shortfalls) => shortfalls,
        Err(why) => vec![format!(
            "placeguard cannot reach its place, so agents cannot edit it. {why}"
        )],
    };
    StudioStatus {
        id: window.id.clone(),
        name: window.name.clone(),
        place_id: window.place_id,
        mode: modes.mode(window.into()),
        locked: modes.is_locked(window.into()),
        shortfalls,
    }
}

/// A sentence for each protected path that fits nothing in a Studio, as a misspelt one would.
async fn idle_zones(gate: &Gate, vm: &Vm) -> Vec<String> {
    let protected = gate.policy().zones((&vm.window).into());
    if protected.zones.is_empty() {
        return Vec::new();
    }
    let counts = vm.count_roots(&protected).await.unwrap_or_default();
    let idle = protected
        .zones
        .iter()
        .zip(counts)
        .filter(|&(_, count)| count == 0);
    let sentences = idle.map(|(zone, _)| {
        let (path, rule) = (&zone.path, &zone.source.rule);
        format!("The rule {rule} protects {path}, but nothing is at that path. Check its spelling.")
    });
    sentences.collect()
}
