//! Installs a place's persisted controllers in each playtest. Each is a call of the client that
//! persisted it, and so meets today's mode and rules, and has a record of its own.

use std::sync::Arc;
use std::time::Duration;

use serde_json::json;
use tokio::sync::broadcast::error::RecvError;

use super::action::Dm;
use super::stage::Stage;
use super::store::{FOLDER, Store, Stored};
use crate::controller::{Attachment, Caller, Controller};
use crate::events::{Event, EventKind};
use crate::rpc::{ToolResult, object};
use crate::studio::adapter::{EDIT, Window};
use crate::studio::{Exchange, Extras, Vm};

/// One that waits for a person must not hold up a start.
const PATIENCE: Duration = Duration::from_secs(10);

impl Stage {
    pub async fn restore(&self, peers: &[Dm]) {
        let Some(attachment) = self.attachment.upgrade() else {
            return;
        };
        for dm in peers {
            (self.controller.restore(&attachment, &self.edit, dm)).await;
        }
    }
}

impl Controller {
    /// Hears from our plugin of the playtests that a person starts.
    pub(in crate::controller) async fn keep_controllers(self: Arc<Self>) {
        let mut pushes = self.plugins.pushes();
        loop {
            let pushed = match pushes.recv().await {
                Ok(pushed) if pushed.topic == "peer" && pushed.data_model != EDIT => pushed,
                Ok(_) | Err(RecvError::Lagged(_)) => continue,
                Err(RecvError::Closed) => return,
            };
            if !self.home.file(FOLDER).exists() {
                continue;
            }
            let Some((attachment, edit)) = self.way_to(&pushed.studio).await else {
                continue;
            };
            let dm = Dm::from(pushed.data_model);
            if pushed.text == "joined" {
                self.restore(&attachment, &edit, &dm).await;
            } else {
                self.playtests.of(&edit).restored.lock().await.remove(&dm);
            }
        }
    }

    /// A bridge that reaches one of the plugin's Studios, if that has persisted controllers.
    async fn way_to(&self, studio: &Window) -> Option<(Arc<Attachment>, Vm)> {
        for attachment in self.attached() {
            let link = &attachment.link;
            let Ok(adapter) = link.adapter() else {
                continue;
            };
            for window in link.windows().await.unwrap_or_default() {
                let edit = link.vm(window, adapter.route_to(EDIT)).ok()?;
                let stored = Store::of(&self.home, &edit).load();
                if stored.is_ok_and(|stored| !stored.is_empty())
                    && (edit.plugin().await).is_ok_and(|peer| peer.window().id == studio.id)
                {
                    return Some((Arc::clone(&attachment), edit));
                }
            }
        }
        None
    }

    async fn restore(self: &Arc<Self>, attachment: &Arc<Attachment>, edit: &Vm, dm: &Dm) {
        let memory = self.playtests.of(edit);
        let mut restored = memory.restored.lock().await;
        let stored = Store::of(&self.home, edit).load();
        let stored = stored.inspect_err(|problem| self.tell(&edit.window, dm, &problem.cause));
        let mut stored = stored.unwrap_or_default();
        stored.retain(|stored| stored.dm == *dm);
        if stored.is_empty() || self.is_safe(&edit.window) || !restored.insert(dm.clone()) {
            return;
        }
        for stored in stored {
            // It has outlasted a new connection of the plugin.
            let runs = (memory.controllers.lock().iter())
                .any(|it| it.name == stored.name && it.dm == *dm && it.is_running());
            if !runs {
                let (attachment, window) = (Arc::clone(attachment), edit.window.clone());
                let call = tokio::spawn(Arc::clone(self).reinstall(attachment, window, stored));
                let _ = tokio::time::timeout(PATIENCE, call).await;
            }
        }
    }

    async fn reinstall(
        self: Arc<Self>,
        attachment: Arc<Attachment>,
        window: Window,
        stored: Stored,
    ) {
        let Ok(toolbox) = attachment.toolbox().await else {
            return;
        };
        let Some(tool) = toolbox.listed_as("playtest") else {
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
        let caller = Arc::new(Caller::new(&self, attachment).started_as(stored.entry));
        let (exchange, _unheard) = Exchange::new(Extras::default());
        let call = Arc::clone(&self).call_tool(
            caller,
            stored.client,
            tool.to_owned(),
            arguments,
            exchange,
        );
        let result = ToolResult::open(&call.await);
        if result.is_error {
            let (name, why) = (&stored.name, result.joined_text());
            let message = format!("The persisted controller {name} was not installed. {why}");
            self.tell(&window, &stored.dm, &message);
        }
    }

    fn tell(&self, window: &Window, dm: &Dm, message: &str) {
        let event = Event::new(EventKind::Error, message).at(&window.id, dm.to_string());
        self.events.emit(event);
    }
}
