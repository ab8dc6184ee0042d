//! What the running controller can say of its bridges and their Studios.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::aim::aim_at;
use super::{Attachment, Controller};
use crate::gate::{Modes, StudioSelector};
use crate::model::{BridgeKind, Mode};
use crate::studio::Link;
use crate::studio::adapter::{EDIT, Window};

/// A person is waiting, and a Studio that is busy or in play may not answer.
const PATIENCE: Duration = Duration::from_secs(3);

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
    pub fn aim(&self) -> StudioSelector<'_> {
        StudioSelector::Studio {
            id: &self.id,
            name: &self.name,
            place_id: self.place_id,
        }
    }
}

impl Controller {
    pub async fn status(&self) -> Vec<BridgeStatus> {
        let modes = Modes::in_force(&self.home);
        let attached = self.attached();
        futures_util::future::join_all(
            attached
                .iter()
                .map(|attachment| bridge(self, attachment, &modes)),
        )
        .await
    }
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
            Err(_) => Err("It does not answer.".to_owned()),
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
            controller.idle_zones(&vm).await,
        ]
        .concat())
    };
    let probed = tokio::time::timeout(PATIENCE, probe).await;
    let shortfalls = match probed.unwrap_or_else(|_| Err("It does not answer.".to_owned())) {
        Ok(shortfalls) => shortfalls,
        Err(why) => vec![format!(
            "Its place is out of reach, so edits to it are refused. {why}"
        )],
    };
    StudioStatus {
        id: window.id.clone(),
        name: window.name.clone(),
        place_id: window.place_id,
        mode: modes.mode(aim_at(window)),
        locked: modes.is_locked(aim_at(window)),
        shortfalls,
    }
}
