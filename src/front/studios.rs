//! What `twin` and `restart` ask of the controller. It only watches: the command, which a person
//! has run, is what starts and ends a process.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::socket::{Channel, Purpose};
use crate::controller::Controller;
use crate::features::health::Sighting;
use crate::home::Home;
use crate::problem::Result;
use crate::studio::BridgeSpec;
use crate::studio::app::Process;

/// Each is answered with the Studios as they then are.
#[derive(Serialize, Deserialize)]
pub enum Question {
    Now,
    /// Once the open Studios have had time to connect.
    Gathered,
    /// Whether this process is being ended on purpose.
    Ending(Process, bool),
}

/// The controller and the bridge run for as long as this is held.
pub struct StudioWatcher(Channel);

impl StudioWatcher {
    pub async fn post(home: &Home, bridge: BridgeSpec) -> Result<Self> {
        let mut channel = Channel::to_controller(home).await?;
        channel.ask::<()>(&Purpose::Studios(bridge)).await?;
        Ok(Self(channel))
    }

    pub async fn ask(&mut self, question: &Question) -> Result<Vec<Sighting>> {
        self.0.send(question).await?;
        self.0.receive().await
    }
}

pub(super) async fn host(
    controller: Arc<Controller>,
    mut channel: Channel,
    bridge: BridgeSpec,
) -> Result<()> {
    let attachment = controller.bridges.attach(bridge).await;
    // Another way may still lead to Studio, so a bridge that cannot start is no failure yet.
    let _ = attachment.toolbox().await;
    channel.send(&Result::<_>::Ok(())).await?;
    while let Ok(question) = channel.receive().await {
        match question {
            Question::Now => {}
            Question::Gathered => controller.health.gather().await,
            Question::Ending(process, is_so) => {
                controller.health.expect_exit(&process, is_so).await
            }
        }
        channel.send(&controller.health.survey().await).await?;
    }
    Ok(())
}
