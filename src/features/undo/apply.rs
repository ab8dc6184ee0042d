//! Taking records back in a place: compare them with it, and apply their reversal.

use serde_json::json;

use super::asker::Asker;
use super::cut::Cut;
use super::plan::{Plan, Planner};
use super::report::{Report, Status};
use super::request::Request;
use super::select::{Selection, nothing_to_undo};
use crate::kernel::gate::WritePermit;
use crate::kernel::{Attempt, Effect, Sending, Sent, Stop, Unsent, WriteTarget, restore};
use crate::model::fresh_id;
use crate::problem::{Context, Result};
use crate::studio::locate::OpenPlace;
use crate::studio::runtime::{Applied, Apply, Mutation};

struct Reversal<'a> {
    request: &'a Request,
    selection: &'a Selection,
    cut: &'a Cut,
    report: Report,
    /// What was sent, unless the runtime was told to do just that or nothing.
    sent: Option<Plan>,
}

/// `is_certain` says that the open place is known to be the records'.
pub(super) async fn undo(
    asker: &Asker<'_>,
    request: &Request,
    (selection, cut): (&Selection, &Cut),
    open: &OpenPlace,
    is_certain: bool,
) -> Result<Report> {
    let report = Report {
        status: Status::Unconfirmed,
        undoes: selection.records.iter().map(|record| record.id).collect(),
        record: None,
        place: open.studio.window.name.clone(),
        session: open.identity.place.session.clone(),
        changes: Vec::new(),
        conflicts: Vec::new(),
        later_records: Vec::new(),
        gaps: Vec::new(),
        warnings: cut.warnings.clone(),
        is_part: request.has_paths(),
        plan: None,
    };
    if !is_certain && !request.dry_run {
        return Ok(report);
    }
    let target = WriteTarget::of(open);
    let mut reversal = Reversal {
        request,
        selection,
        cut,
        report,
        sent: None,
    };
    let Some(written) = asker.write("undo", &target, &mut reversal).await? else {
        return Ok(reversal.report);
    };
    let (id, applied) = restore::applied("undo", written)?;
    if applied.outdated {
        reversal.plan(&target).await?;
        let mut report = reversal.report;
        if report.status == Status::DryRun {
            report.status = Status::Changed;
        }
        return Ok(report);
    }
    let mut report = reversal.report;
    report.status = match (applied.done, applied.remainder.is_empty()) {
        (false, _) => Status::Conflict,
        (true, false) => Status::Partial,
        (true, true) => Status::Undone,
    };
    for conflict in &mut report.conflicts {
        conflict.overwritten &= applied.done;
    }
    (report.record, report.changes) = (Some(id), applied.receipt.changes);
    report.gaps = [selection.gaps(), applied.remainder].concat();
    Ok(report)
}

impl Reversal<'_> {
    /// Fills in the report. `None` if that is all there is to do.
    async fn plan(&mut self, target: &WriteTarget) -> Result<Option<Plan>> {
        let (request, selection, report) = (self.request, self.selection, &mut self.report);
        let is_all_undone = selection.standing().is_empty();
        let effect = request.is_bound() || request.dry_run || request.partial || is_all_undone;
        let planner = Planner {
            vm: target.require_vm()?,
            session: target.session(),
            force: request.force,
            effect,
        };
        let plan = Plan::of(planner, &selection.records, self.cut.steps.clone()).await;
        let plan = plan.context("Cannot compare the records with the place")?;
        let (planned, conflicts) = (&plan.planned, plan.conflicts());
        if planned.changes.is_empty() && is_all_undone {
            return Err(nothing_to_undo());
        }
        let all_fits = conflicts.iter().all(|conflict| conflict.overwritten);
        report.conflicts = conflicts;
        if all_fits || (request.partial && !planned.changes.is_empty()) {
            (report.status, report.changes) = (Status::DryRun, planned.changes.clone());
            report.gaps = [selection.gaps(), planned.remainder.clone()].concat();
        } else {
            (report.status, report.changes, report.gaps) =
                (Status::Conflict, Vec::new(), Vec::new());
            for conflict in &mut report.conflicts {
                conflict.overwritten = false;
            }
        }
        let goes_on = match effect {
            true => report.admits(request, &planned.digest),
            false => report.status == Status::DryRun,
        };
        Ok(goes_on.then_some(plan))
    }
}

impl Effect for Reversal<'_> {
    type Payload = Mutation;
    type Reply = Applied;

    async fn prepare(
        &mut self,
        Attempt { target, intent, .. }: &mut Attempt,
    ) -> Result<Mutation, Stop> {
        let plan = self.plan(target).await?;
        let mut plan = plan.ok_or(Stop::Unsent(Unsent::Needless))?;
        let (&Request { force, partial, .. }, report) = (self.request, &self.report);
        intent.arguments = json!({ "ids": report.undoes, "force": force, "partial": partial });
        intent.undoes.clone_from(&report.undoes);
        intent.portions = Some(
            self.cut
                .portions(&self.selection.records, &report.conflicts),
        );
        if self.request.has_paths()
            && let Some(arguments) = intent.arguments.as_object_mut()
        {
            let paths = [
                ("only", &self.request.only),
                ("except", &self.request.except),
            ];
            arguments.extend(paths.map(|(name, paths)| (name.to_owned(), json!(paths))));
        }
        // The record says which pieces it leaves, so that must not change.
        let is_bound = self.request.is_bound() || (partial && self.cut.is_part);
        let shown = is_bound.then(|| plan.planned.digest.clone());
        let steps = plan.hand_over(&self.cut.steps);
        self.sent = (!is_bound).then_some(plan);
        Ok(Mutation::Apply {
            session: target.session().to_owned(),
            operation: intent.operation.insert(fresh_id()).clone(),
            steps,
            how: Apply { force, partial },
            shown,
        })
    }

    async fn send(
        &mut self,
        permit: WritePermit<Mutation>,
        sending: &mut Sending,
    ) -> Sent<Applied> {
        let sent = restore::send(permit, sending).await;
        // The plan is as large as the record that is about to be stored, so it goes first.
        if let (Some(plan), Sent::Settled(_, applied)) = (self.sent.take(), &sent) {
            // A person may have been at work since the plan was made.
            self.report.conflicts = plan.conflicts_met(&applied.fits, &self.cut.steps);
        }
        sent
    }
}
