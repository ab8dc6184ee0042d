//! Taking records back in a place: compare them with it, and apply their reversal.

use serde_json::json;

use super::asker::Asker;
use super::merge;
use super::report::{self, Report, Status};
use super::request::Request;
use super::select::Selection;
use crate::kernel::gate::WritePermit;
use crate::kernel::{Attempt, Effect, Sending, Sent, Stop, Unsent, WriteTarget, restore};
use crate::model::{Change, Record, fresh_id};
use crate::problem::{Context, Result};
use crate::studio::locate::OpenPlace;
use crate::studio::runtime::{Applied, Apply, Mutation};

struct Reversal<'a> {
    request: &'a Request,
    records: &'a [Record],
    /// Each record's changes, reversed, and merged with later edits where they must be.
    steps: Vec<Vec<Change>>,
    report: Report,
}

/// `is_certain` says that the open place is known to be the records'.
pub(super) async fn undo(
    asker: &Asker<'_>,
    request: &Request,
    selection: Selection,
    open: &OpenPlace,
    is_certain: bool,
) -> Result<Report> {
    let Selection {
        records,
        passed_over,
    } = selection;
    let mut report = Report {
        status: Status::Unconfirmed,
        undoes: records.iter().map(|record| record.id).collect(),
        record: None,
        place: open.studio.window.name.clone(),
        session: open.identity.place.session.clone(),
        changes: Vec::new(),
        conflicts: Vec::new(),
        gaps: Vec::new(),
    };
    if !is_certain && !request.dry_run {
        return Ok(report);
    }
    let gaps = records
        .iter()
        .flat_map(|record| record.settlement.gaps.clone());
    report.gaps = gaps.chain(passed_over).collect();
    let steps = records
        .iter()
        .map(|record| record.settlement.reversal())
        .collect();
    let mut reversal = Reversal {
        request,
        records: &records,
        steps,
        report,
    };
    let written = asker
        .write("undo", &WriteTarget::of(open), &mut reversal)
        .await?;
    let Reversal {
        steps, mut report, ..
    } = reversal;
    let Some(written) = written else {
        return Ok(report);
    };
    let (id, applied) = restore::applied("undo", written)?;
    (_, report.conflicts) = report::sort(&records, &steps, &applied.fits);
    report.status = match (applied.done, applied.remainder.is_empty()) {
        (false, _) => Status::Conflict,
        (true, false) => Status::Partial,
        (true, true) => Status::Undone,
    };
    (report.record, report.changes) = (Some(id), applied.receipt.changes);
    report.gaps.extend(applied.remainder);
    Ok(report)
}

impl Effect for Reversal<'_> {
    type Payload = Mutation;
    type Reply = Applied;

    async fn prepare(
        &mut self,
        Attempt { target, intent, .. }: &mut Attempt,
    ) -> Result<Mutation, Stop> {
        let (
            &Request {
                force,
                partial,
                dry_run,
                ..
            },
            report,
        ) = (self.request, &mut self.report);
        let fits = merge::plan(target.require_vm()?, target.session(), &mut self.steps).await;
        let fits = fits.context("Cannot compare the records with the place")?;
        (report.changes, report.conflicts) = report::sort(self.records, &self.steps, &fits);
        let some_fits = partial && !report.changes.is_empty();
        if !report.conflicts.is_empty() && !force && !some_fits {
            (report.status, report.changes, report.gaps) =
                (Status::Conflict, Vec::new(), Vec::new());
            return Err(Stop::Unsent(Unsent::Needless));
        }
        if dry_run {
            report.status = Status::DryRun;
            return Err(Stop::Unsent(Unsent::Needless));
        }
        intent.arguments = json!({ "ids": report.undoes, "force": force, "partial": partial });
        intent.undoes.clone_from(&report.undoes);
        Ok(Mutation::Apply {
            session: target.session().to_owned(),
            operation: intent.operation.insert(fresh_id()).clone(),
            steps: self.steps.clone(),
            how: Apply { force, partial },
        })
    }

    async fn send(
        &mut self,
        permit: WritePermit<Mutation>,
        sending: &mut Sending,
    ) -> Sent<Applied> {
        restore::send(permit, sending).await
    }
}
