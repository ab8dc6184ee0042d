//! Installs a place's persisted scripts in each playtest. Each is a call of the client that
//! persisted it, and so meets today's mode and rules, and has a record of its own.

use std::sync::Arc;
use std::time::Duration;

use serde_json::json;
use tokio::sync::broadcast::error::RecvError;

use super::action::Dm;
use super::stage::{Playtests, Stage};
use super::store::{FOLDER, Store, Stored};
use crate::events::{Event, EventKind};
use crate::kernel::gate::Modes;
use crate::model::{Mode, Window};
use crate::rpc::{ToolResult, object};
use crate::studio::adapter::EDIT;
use crate::studio::{Attachment, Bridges, Vm};

/// One that waits for a person must not hold up a start.
const PATIENCE: Duration = Duration::from_secs(10);

pub async fn restore_all(stage: &Stage, peers: &[Dm]) {
    let Some(attachment) = stage.attachment.upgrade() else {
        return;
    };
    for dm in peers {
        restore(&stage.playtests, &attachment, &stage.edit, dm).await;
    }
}

/// Hears from our plugin of the playtests that a person starts.
pub async fn keep_scripts(playtests: Arc<Playtests>, bridges: Arc<Bridges>) {
    let mut pushes = bridges.plugins.pushes();
    loop {
        let pushed = match pushes.recv().await {
            Ok(pushed) if pushed.topic == "peer" && pushed.data_model != EDIT => pushed,
            Ok(_) | Err(RecvError::Lagged(_)) => continue,
            Err(RecvError::Closed) => return,
        };
        if !playtests.home.file(FOLDER).exists() {
            continue;
        }
        let Some((attachment, edit)) = way_to(&playtests, &bridges, &pushed.studio).await else {
            continue;
        };
        let dm = Dm::from(pushed.data_model);
        if pushed.text == "joined" {
            restore(&playtests, &attachment, &edit, &dm).await;
        } else {
            playtests.memory(&edit).restored.lock().await.remove(&dm);
        }
    }
}

/// A bridge that reaches one of the plugin's Studios, if that has persisted scripts.
async fn way_to(
    playtests: &Playtests,
    bridges: &Bridges,
    studio: &Window,
) -> Option<(Arc<Attachment>, Vm)> {
    for attachment in bridges.attached() {
        let link = &attachment.link;
        let Ok(adapter) = link.adapter() else {
            continue;
        };
        for window in link.windows().await.unwrap_or_default() {
            let edit = link.vm(window, adapter.route_to(EDIT)).ok()?;
            let stored = Store::of(&playtests.home, &edit).load();
            if stored.is_ok_and(|stored| !stored.is_empty())
                && (edit.plugin().await).is_ok_and(|peer| peer.window().id == studio.id)
            {
                return Some((Arc::clone(&attachment), edit));
            }
        }
    }
    None
}

async fn restore(playtests: &Arc<Playtests>, attachment: &Arc<Attachment>, edit: &Vm, dm: &Dm) {
    let memory = playtests.memory(edit);
    let mut restored = memory.restored.lock().await;
    let stored = Store::of(&playtests.home, edit).load();
    let stored = stored.inspect_err(|problem| tell(playtests, &edit.window, dm, &problem.cause));
    let mut stored = stored.unwrap_or_default();
    stored.retain(|stored| stored.dm == *dm);
    let is_safe = Modes::in_force(&playtests.home).mode((&edit.window).into()) == Mode::Safe;
    if stored.is_empty() || is_safe || !restored.insert(dm.clone()) {
        return;
    }
    for stored in stored {
        // It has outlasted a new connection of the plugin.
        let runs = (memory.scripts.lock().iter())
            .any(|it| it.name == stored.name && it.dm == *dm && it.is_running());
        if !runs {
            let (attachment, window) = (Arc::clone(attachment), edit.window.clone());
            let call = tokio::spawn(reinstall(Arc::clone(playtests), attachment, window, stored));
            let _ = tokio::time::timeout(PATIENCE, call).await;
        }
    }
}

async fn reinstall(
    playtests: Arc<Playtests>,
    attachment: Arc<Attachment>,
    window: Window,
    stored: Stored,
) {
    let Ok(toolbox) = attachment.toolbox().await else {
        return;
    };
    let Some((tool, dispatcher)) = toolbox
        .listed_as("playtest")
        .zip(playtests.dispatcher.upgrade())
    else {
        return;
    };
    let arguments = object(json!({
        "action": "install",
        "name": stored.name,
        "dm": stored.dm,
        "code": stored.code,
        "args": stored.args,
        "studio": window.id,
    }));
    let call = dispatcher.dispatch(
        attachment,
        stored.entry,
        stored.client,
        tool.to_owned(),
        arguments,
    );
    let result = ToolResult::open(&call.await);
    if result.is_error {
        let (name, why) = (&stored.name, result.joined_text());
        let message = format!("The persisted playtest script {name} was not installed. {why}");
        tell(&playtests, &window, &stored.dm, &message);
    }
}

fn tell(playtests: &Playtests, window: &Window, dm: &Dm, message: &str) {
    let event = Event::new(EventKind::Error, message).at(&window.id, dm.to_string());
    playtests.events.emit(event);
}
