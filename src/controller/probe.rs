//! Tries a bridge for `placeguard doctor`. Nothing is recorded, and no call is made on the place.

use serde::{Deserialize, Serialize};

use super::status::{self, BridgeStatus};
use super::wiring::Controller;
use crate::kernel::gate::Modes;
use crate::model::BridgeKind;
use crate::problem::Result;
use crate::rpc::text_at;
use crate::studio::{BridgeSpec, RECONNECT_TIME};

#[derive(Debug, Serialize, Deserialize)]
pub struct Probe {
    pub status: BridgeStatus,
    pub tools: usize,
    /// As the bridge gives it.
    pub version: Option<String>,
}

pub async fn probe(controller: &Controller, spec: BridgeSpec) -> Result<Probe> {
    let attachment = controller.bridges.attach(spec).await;
    let link = &attachment.link;
    link.bridge.ready().await?;
    let mut catalogue = link.bridge.catalogue();
    // Roblox's server lists nothing until Studio has found it.
    let listed = catalogue.wait_for(|it| {
        let catalogue = it.as_ref();
        catalogue.is_some_and(|it| it.kind != BridgeKind::Generic || !it.tools.is_empty())
    });
    let patience = RECONNECT_TIME.saturating_sub(link.bridge.uptime()?);
    drop(tokio::time::timeout(patience, listed).await);
    // Our plugin's listener has a shorter wait of its own.
    if !link.is_plugin() {
        attachment.await_studio().await;
    }
    let catalogue = catalogue.borrow().clone();
    let server = catalogue
        .as_ref()
        .and_then(|it| it.greeting.get("serverInfo"));
    let version = server.and_then(|it| text_at(it, "version"));
    Ok(Probe {
        version: version.map(str::to_owned),
        tools: catalogue.as_ref().map_or(0, |it| it.tools.len()),
        status: status::bridge(controller, &attachment, &Modes::in_force(&controller.home)).await,
    })
}
