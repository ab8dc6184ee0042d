//! What the user's rules need from the controller: a call's place, a last look at what a bridge's
//! tool did, and a record of each change to the rules.

use std::sync::Arc;
use std::time::Duration;

use super::Controller;
use super::aim::{ResolvedStudio, aim_at};
use super::pipeline::CallContext;
use super::queue::Turn;
use crate::gate::{Refusal, StudioSelector};
use crate::model::{Class, Decision, Outcome, Settlement};
use crate::policy::ProtectedPaths;
use crate::rpc::ToolResult;
use crate::studio::Vm;

/// A call sees a saved file at once. This is for the journal, and for while no call comes.
const WATCH: Duration = Duration::from_millis(500);

impl Controller {
    /// A sentence for each protected path that fits nothing in a Studio, as a misspelt one would.
    pub(super) async fn idle_zones(&self, vm: &Vm) -> Vec<String> {
        let fence = self.gate.zones(aim_at(&vm.window));
        if fence.zones.is_empty() {
            return Vec::new();
        }
        let counts = vm.count_roots(&fence.clone()).await.unwrap_or_default();
        let idle = fence
            .zones
            .iter()
            .zip(counts)
            .filter(|&(_, count)| count == 0);
        let sentences = idle.map(|(zone, _)| {
            let (path, rule) = (&zone.path, &zone.source.rule);
            format!("Nothing is at {path}, which the rule {rule} protects. Check its spelling.")
        });
        sentences.collect()
    }

    pub(super) async fn keep_rules(self: Arc<Self>) {
        loop {
            for intent in self.gate.news() {
                let outcome = match intent.decision {
                    Decision::Allow => Outcome::Done,
                    _ => Outcome::Refused,
                };
                self.ledger.log(intent, Settlement::bare(outcome));
            }
            tokio::time::sleep(WATCH).await;
        }
    }
}

impl CallContext {
    /// Through a generic bridge nothing shows which place a call lands in.
    pub(super) fn aim<'a>(&self, destination: Option<&'a ResolvedStudio>) -> StudioSelector<'a> {
        match destination {
            Some(destination) => aim_at(&destination.window),
            None if self.link().adapter().is_err() => StudioSelector::Unknown,
            None => StudioSelector::Nowhere,
        }
    }

    /// Finds the Studio of a call that would otherwise need none, if a rule goes by place.
    pub(super) async fn place_for_rules(&self) -> Result<(), Box<Refusal>> {
        if !self.checked.awaits_place() {
            return Ok(());
        }
        if self.concerns_no_place() {
            return self.checked.place(StudioSelector::Nowhere);
        }
        let destination = self.patiently(self.destination()).await;
        let destination =
            destination.map_err(|problem| self.checked.refuse_by("studio", problem))?;
        self.checked.place(self.aim(destination.as_ref()))
    }

    /// Such as `history`, or the list of Studios, which must work while several are open.
    fn concerns_no_place(&self) -> bool {
        let (link, tool) = (self.link(), self.checked.call().tool.as_str());
        let lists = link
            .adapter()
            .is_ok_and(|adapter| adapter.listing_tool() == Some(tool));
        self.is_placeless() || (lists && self.checked.classification().class == Class::Read)
    }

    /// What an insert is called is known only afterwards. If record `id` has landed on a protected
    /// path, it is undone, which ends the turn. Says whether the record stands.
    pub(super) async fn hold_to_fence(
        &self,
        fence: &ProtectedPaths,
        turn: &mut Option<Turn>,
        (id, settlement): (i64, &Settlement),
        reply: &mut ToolResult,
    ) -> bool {
        let Some((zone, change)) = fence.breach(&settlement.changes) else {
            return true;
        };
        *turn = None;
        let ending = match self.take_back(id).await {
            Ok(undo) => format!("Record {undo} has undone it."),
            Err(problem) => format!("It could not be undone: {}", problem.cause),
        };
        let note = format!(
            "Blocked: this call changed {}, and a rule protects {}. {} {ending} (Rule: {})",
            change.target(),
            zone.path,
            zone.source.reason,
            zone.source.rule
        );
        reply.is_error = true;
        self.add_note(reply, &note);
        false
    }
}
