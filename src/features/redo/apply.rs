//! One redo: work out, in its turn, what the place lacks, and apply that.

use super::backlog::{Backlog, Pending};
use super::history::History;
use super::place::Reopened;
use super::plan::Plan;
use super::report::{Report, Status, which};
use super::rows;
use crate::features::undo::redone::{self, Redone};
use crate::features::undo::{Asker, Conflict, Request};
use crate::journal::JournalWriter;
use crate::kernel::gate::WritePermit;
use crate::kernel::{Attempt, Effect, Sending, Sent, Stop, Unsent, WriteTarget, restore};
use crate::model::{Decision, Grant, Record, Undoable, fresh_id};
use crate::problem::{Context, Problem, Result};
use crate::studio::runtime::{Applied, Mutation};

struct Replaying<'a> {
    journal: &'a JournalWriter,
    request: &'a Request,
    place: &'a Reopened,
    /// What is sent.
    pending: Vec<Pending>,
    report: Report,
}

pub(super) async fn redo(
    asker: &Asker<'_>,
    journal: &JournalWriter,
    request: &Request,
    place: &Reopened,
) -> Result<Report> {
    let mut replaying = Replaying {
        journal,
        request,
        place,
        pending: Vec::new(),
        report: Report::default(),
    };
    let written = asker
        .write(redone::TOOL, &WriteTarget::of(&place.open), &mut replaying)
        .await?;
    let Replaying {
        pending,
        mut report,
        ..
    } = replaying;
    let Some(written) = written else {
        return Ok(report);
    };
    let (id, applied) = restore::applied(redone::TOOL, written)?;
    // A person may have been at work since the plan was made.
    for (pending, fits) in pending.iter().zip(&applied.fits) {
        let pairs = pending.changes().iter().zip(fits);
        let late = pairs.filter_map(|(change, fit)| Conflict::of(pending.record.id, change, fit));
        report.conflicts.extend(late);
    }
    let is_whole = applied.remainder.is_empty() && report.conflicts.is_empty();
    report.status = match (applied.done, is_whole) {
        (false, _) => Status::Conflict,
        (true, false) => Status::Partial,
        (true, true) => Status::Redone,
    };
    (report.record, report.changes) = (Some(id), applied.receipt.changes);
    report.gaps.extend(applied.remainder);
    Ok(report)
}

impl Replaying<'_> {
    /// Fills in the report. `None` if that is all there is to do.
    async fn plan(&mut self) -> Result<Option<Plan>> {
        let (request, place, report) = (self.request, self.place, &mut self.report);
        let rows = rows::load(self.journal, request, rows::DEPTH).await?;
        let history = History::of(self.journal, place, rows).await?;
        if let Some(id) = request.ids.iter().find(|id| history.row(**id).is_none()) {
            let cause = format!(
                "Record {id} does not belong to {}. A redo works on one place at a time.",
                place.name()
            );
            return Err(Problem::new(cause).hint(format!("See `placeguard audit show {id}`.")));
        }
        let backlog = Backlog::of(&history, place.session(), &request.ids);
        let mut plan = Plan::of(place, backlog.pending.clone()).await?;
        let mut others = Vec::new();
        if let Some(chosen) = plan.choose(&history, &request.ids) {
            others.extend(
                plan.statuses()
                    .into_keys()
                    .filter(|id| !chosen.contains(id)),
            );
            let pending = backlog
                .pending
                .iter()
                .filter(|it| chosen.contains(&it.record.id));
            plan = Plan::of(place, pending.cloned().collect()).await?;
        }
        *report = Report {
            redoes: plan.statuses().into_keys().collect(),
            place: place.name().to_owned(),
            session: place.session().to_owned(),
            conflicts: plan.conflicts(),
            gaps: gaps(&history, &backlog, &plan, &others),
            ..Report::default()
        };
        if !(plan.has_effect() && (report.conflicts.is_empty() || request.partial)) {
            if !report.conflicts.is_empty() {
                report.status = Status::Conflict;
            }
            return Ok(None);
        }
        report.asks = asks(&history, &plan);
        if request.dry_run {
            (report.status, report.changes) = (Status::DryRun, plan.fitting());
            return Ok(None);
        }
        if !place.is_certain() && request.confirmed.as_deref() != Some(place.session()) {
            report.status = Status::Unconfirmed;
            return Ok(None);
        }
        if let Some(ask) = report.asks.first().filter(|_| !request.attended) {
            let cause = format!("Only the user can run this redo. {ask}");
            return Err(
                Problem::new(cause).hint("Ask the user to run this command in their own terminal.")
            );
        }
        Ok(Some(plan))
    }
}

impl Effect for Replaying<'_> {
    type Payload = Mutation;
    type Reply = Applied;

    async fn prepare(&mut self, Attempt { intent, .. }: &mut Attempt) -> Result<Mutation, Stop> {
        let mut plan = self.plan().await?.ok_or(Stop::Unsent(Unsent::Needless))?;
        redone::TOOL.clone_into(&mut intent.tool);
        intent.arguments = serde_json::to_value(plan.settle()).context("Cannot write JSON")?;
        self.pending = plan.pending;
        Ok(Mutation::Redo {
            session: self.place.session().to_owned(),
            operation: intent.operation.insert(fresh_id()).clone(),
            records: self
                .pending
                .iter()
                .map(|it| (&it.replayed()).into())
                .collect(),
            partial: self.request.partial,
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

/// An approval was for one use, so what needed one needs a person again.
fn asks(history: &History, plan: &Plan) -> Vec<String> {
    let approved = plan
        .pending
        .iter()
        .filter(|it| it.record.undone_by.is_none());
    let approved = approved.filter(|it| was_approved(history, &it.record));
    let approved = approved.map(|Pending { record, .. }| match Redone::of(record) {
        None => format!("Record {} ran with an approval.", record.id),
        Some(_) => format!(
            "Record {} redid what may have needed an approval.",
            record.id
        ),
    });
    plan.replay.asks.iter().cloned().chain(approved).collect()
}

/// A redo's record holds the changes of others. One that was not looked at may have been approved.
fn was_approved(history: &History, record: &Record) -> bool {
    let redone = Redone::of(record).unwrap_or_default().ids;
    let mut redone = redone.iter().map(|id| history.records.get(id));
    let is_answer = |it: &Grant| !matches!(it, Grant::Allowed { .. } | Grant::OwnWork { .. });
    record.intent.decision == Decision::Ask
        || record.intent.grants.iter().any(is_answer)
        || redone.any(|it| it.is_none_or(|it| was_approved(history, it)))
}

/// `others` are the records that the place lacks, and that were not asked for.
fn gaps(history: &History, backlog: &Backlog, plan: &Plan, others: &[i64]) -> Vec<String> {
    let wanted = |id: &&i64| history.is_wanted(**id);
    let mut gaps = Vec::new();
    for row in history
        .unrecorded
        .iter()
        .filter(wanted)
        .filter_map(|id| history.row(*id))
    {
        let row = &row.summary;
        gaps.push(format!(
            "record {} ({}, {}) does not say what it changed.",
            row.id, row.tool, row.outcome
        ));
    }
    for (id, undo) in backlog.doubtful.iter().filter(|(id, _)| wanted(&id)) {
        gaps.push(format!(
            "record {id} was being undone, by record {undo}, when Studio closed. To redo it \
             anyway: placeguard redo {id}"
        ));
    }
    for id in backlog.reverted.iter().filter(wanted) {
        gaps.push(format!(
            "record {id} is missing from the place but a later one is there, so it was \
             probably undone by hand. To redo it anyway: placeguard redo {id}"
        ));
    }
    for Pending { record, .. } in &plan.pending {
        if record.settlement.undoable == Undoable::Partial && record.undone_by.is_none() {
            gaps.push(format!(
                "whatever record {0} did beyond its recorded changes. See `placeguard audit show {0}`.",
                record.id
            ));
        }
    }
    if !others.is_empty() {
        gaps.push(format!("{}, also missing from the place.", which(others)));
    }
    gaps
}
