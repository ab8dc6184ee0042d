//! Taking pictures and sending them, for as long as the gate would still let the call through.

use std::sync::Arc;
use std::time::Duration;

use crate::config::Shown;
use crate::controller::pipeline::CallContext;
use crate::controller::screenshot::{Shot, Wish};
use crate::controller::tools::Served;
use crate::gate::{Permit, TimedApproval};
use crate::model::Place;
use crate::problem::{Problem, Result};
use crate::studio::Vm;
use crate::vision::Model;

/// The mode and the rules are files, which tell nobody when they change.
const POLL: Duration = Duration::from_millis(100);

pub struct Lookout {
    pub vm: Vm,
    pub place: Option<Place>,
    pub permit: Arc<Permit>,
    model: Model,
    question: String,
}

impl Lookout {
    pub fn new(served: Served<'_>, question: String) -> Result<Self> {
        let CallContext {
            controller, caller, ..
        } = served.job;
        let write = served.write.as_ref();
        let write = write.ok_or_else(|| Problem::new("This permit sends nothing out."))?;
        Ok(Self {
            vm: served.vm()?,
            place: write.site.place.clone(),
            model: Model::find(&controller.config.look, &controller.home, &caller.keys)?,
            permit: Arc::new(served.permit),
            question,
        })
    }

    /// The outer error is the end of the call's leave. The inner one may pass.
    pub async fn picture(&self, job: &CallContext) -> Result<Result<Arc<Shot>>> {
        let settings = &job.controller.config.look;
        let wish = Wish {
            max_size: settings.size,
            viewport_only: settings.picture == Shown::Viewport,
            ..Wish::default()
        };
        let taking = async {
            let (vm, permit) = (Ok(self.vm.clone()), Arc::clone(&self.permit));
            let shot = job.screenshot(vm, permit, wish).await;
            // Afterwards, so that the picture is not of a Studio which came in the meantime.
            self.is_same_place(job).await.map(|()| shot)
        };
        self.while_allowed(job, taking).await?
    }

    pub async fn ask(&self, job: &CallContext, shot: &Shot) -> Result<String> {
        let _keeps_its_own_time = job.exchange.busy();
        let asking = self.model.ask(&self.question, &shot.picture);
        self.while_allowed(job, asking).await?
    }

    /// `work` does not begin unless it is allowed, and is dropped once it no longer is.
    pub async fn while_allowed<T>(
        &self,
        job: &CallContext,
        work: impl Future<Output = T>,
    ) -> Result<T> {
        let revoked = async {
            loop {
                if let Some(why) = self.objection(job) {
                    return Problem::new(why);
                }
                let pause = tokio::time::sleep(POLL);
                job.exchange.cancel.run_until_cancelled(pause).await;
            }
        };
        tokio::select! {
            biased;
            why = revoked => Err(why),
            done = work => Ok(done),
        }
    }

    fn objection(&self, job: &CallContext) -> Option<&'static str> {
        let controller = &job.controller;
        if job.exchange.cancel.is_cancelled() {
            Some("It was stopped.")
        } else if !controller.has_clients() {
            Some("No client is connected.")
        } else if controller.is_safe(&self.vm.window) {
            Some("Safe mode came on.")
        } else if controller.gate.check_again(&job.checked).is_err() {
            Some("The user's rules for this call have changed.")
        } else if !TimedApproval::still_grant(&controller.home, self.permit.grants()) {
            Some("Its standing approval has ended.")
        } else {
            None
        }
    }

    /// A place that is published or renamed keeps its Studio, and may come under other rules.
    async fn is_same_place(&self, job: &CallContext) -> Result<()> {
        let (open, own) = (job.link().windows().await?, &self.vm.window);
        let found = open.iter().find(|window| window.id == own.id);
        match found.map(|now| (&now.name, now.place_id) == (&own.name, own.place_id)) {
            Some(true) => Ok(()),
            Some(false) => Err(Problem::new("Its Studio holds another place now.")),
            None => Err(Problem::new("Its Studio has closed.")),
        }
    }
}
