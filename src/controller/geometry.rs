//! The geometry rules for a bridge's own tools. Guarded Luau is held to them inside its call; a
//! tool's change is made before we see it, so rejecting that is an undo, with a record of its own.

use serde_json::json;

use super::pipeline::CallContext;
use super::queue::Turn;
use super::undo::{Request, Status};
use crate::config::Geometry;
use crate::model::Settlement;
use crate::problem::{Problem, Result};
use crate::rpc::ToolResult;
use crate::studio::Vm;

impl CallContext {
    pub(super) fn geometry_rule(&self) -> Geometry {
        let config = &self.controller.config;
        match self.is_native() {
            true => config.geometry,
            false => config.bridge_geometry,
        }
    }

    /// Adds what the rules find in record `id` to `reply`.
    pub(super) async fn review(
        &self,
        vm: &Vm,
        turn: Option<Turn>,
        id: i64,
        settlement: &Settlement,
        reply: &mut ToolResult,
    ) {
        let review = match vm.review(&settlement.changes, self.geometry_rule()).await {
            Ok(review) if review.sentences.is_empty() => return,
            Ok(review) => review,
            Err(fault) => {
                let note = format!("placeguard could not check the geometry rules. {fault}");
                return self.add_note(reply, &note);
            }
        };
        let mut note = format!("placeguard: {}", review.sentences.join(" "));
        if review.rejected {
            // An undo waits for its turn like any write.
            drop(turn);
            let ending = match self.take_back(id).await {
                Ok(undo) => format!("so record {undo} has undone it."),
                Err(problem) => format!("but it could not be undone: {}", problem.cause),
            };
            note = format!("{note} The user's geometry rules reject this edit, {ending}");
            reply.is_error = true;
        }
        self.add_note(reply, &note);
    }

    /// As the client's own call of `undo` would, but also in a protected subtree.
    pub(super) async fn take_back(&self, id: i64) -> Result<i64> {
        let (gate, client) = (&self.controller.gate, &self.checked.call().client);
        let checked = gate.check_own(client, "undo", json!({ "ids": [id] }))?;
        let checked = checked.unfenced();
        let request = Request {
            ids: vec![id],
            ..Request::default()
        };
        let undone = self
            .controller
            .undo_as(&checked, &request, Some(&self.caller));
        let report = undone.await?;
        (report.record.filter(|_| report.status == Status::Undone))
            .ok_or_else(|| Problem::new(report.describe(false)))
    }
}
