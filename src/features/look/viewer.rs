//! Taking pictures and sending them, for as long as the call's lease holds.

use std::sync::Arc;

use tokio::sync::watch;

use super::model::Model;
use crate::config::{Look, Shown};
use crate::features::observe::{Camera, Shot, Sitting, Wish};
use crate::kernel::gate::{Lease, Revoked};
use crate::problem::{Problem, Result};
use crate::studio::Vm;

pub struct Viewer {
    pub vm: Vm,
    pub lease: Lease,
    pub camera: Arc<Camera>,
    /// How many clients the controller has.
    pub clients: watch::Receiver<usize>,
    pub settings: Look,
    pub model: Model,
    pub question: String,
}

impl Viewer {
    /// The outer error is the end of the lease. The inner one may pass.
    pub async fn picture(&self) -> Result<Result<Arc<Shot>>> {
        let wish = Wish {
            max_size: self.settings.size,
            viewport_only: self.settings.picture == Shown::Viewport,
            ..Wish::default()
        };
        let sitting = Sitting::new(
            self.vm.link(),
            self.lease.checked(),
            Ok(self.vm.clone()),
            None,
            wish,
        );
        let taking = async {
            let shot = self.camera.take(sitting).await;
            // Afterwards, so that the picture is not of a Studio which came in the meantime.
            self.is_same_place().await.map(|()| shot)
        };
        self.while_allowed(taking).await?
    }

    /// `lease` is that of the record which stands for this picture.
    pub async fn ask(&self, lease: &Lease, shot: &Shot) -> Result<String> {
        self.while_allowed(self.model.ask(lease, &self.question, &shot.picture))
            .await?
    }

    /// `work` does not begin unless it is allowed, and is dropped once it no longer is.
    pub async fn while_allowed<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        let mut clients = self.clients.clone();
        let why = tokio::select! {
            biased;
            revoked = self.lease.revoked() => match revoked {
                Revoked::Cancelled => "It was stopped.",
                Revoked::RulesChanged => "The user's rules for this call have changed.",
                Revoked::ApprovalEnded => "Its standing approval has ended.",
                Revoked::JournalLost => "Its journal has been removed.",
                Revoked::SafeMode => revoked.reason(),
            },
            _ = clients.wait_for(|count| *count == 0) => "No client is connected.",
            done = work => return Ok(done),
        };
        Err(Problem::new(why))
    }

    /// A place that is published or renamed keeps its Studio, and may come under other rules.
    async fn is_same_place(&self) -> Result<()> {
        let (open, own) = (self.vm.link().windows().await?, &self.vm.window);
        let found = open.iter().find(|window| window.id == own.id);
        match found.map(|now| (&now.name, now.place_id) == (&own.name, own.place_id)) {
            Some(true) => Ok(()),
            Some(false) => Err(Problem::new("Its Studio has a different place open now.")),
            None => Err(Problem::new("Its Studio has closed.")),
        }
    }
}
