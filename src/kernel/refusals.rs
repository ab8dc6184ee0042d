//! Journalling a call that was stopped, and what its client is then told.

use std::sync::Arc;

use super::call::CallContext;
use super::effect::Unsent;
use super::gate::Refusal;
use crate::journal::JournalWriter;
use crate::model::{Outcome, Settlement};
use crate::problem::Problem;

pub(super) struct Refusals(pub Arc<JournalWriter>);

impl Refusals {
    /// For a call that has no record yet.
    pub fn log(&self, call: Option<&CallContext>, mut refusal: Box<Refusal>) -> Unsent {
        if let Some(call) = call {
            refusal.intent.bridge = Some(call.link().bridge.key.clone());
        }
        let unsent = unsent_by(&refusal);
        (self.0).log(refusal.intent, Settlement::bare(Outcome::Refused));
        unsent
    }

    /// Settles a call that was recorded, and then not sent.
    pub async fn withhold(&self, id: i64, refusal: Box<Refusal>) -> Unsent {
        let unsent = Settlement {
            error: refusal.intent.reason.clone(),
            ..Settlement::bare(Outcome::Unchanged)
        };
        let _ = self.0.settle(id, &unsent).await;
        unsent_by(&refusal)
    }
}

fn unsent_by(refusal: &Refusal) -> Unsent {
    let problem = Problem::new(refusal.message.clone());
    match refusal.by_safe_mode {
        true => Unsent::SafeMode(problem),
        false => Unsent::Stopped(problem),
    }
}
