//! Applying records again that a reopened place lacks. A redo is data, as an undo is: it runs
//! nobody's code and sends no call again. It has an undo's rights, and is recorded like one.

mod backlog;
mod history;
mod lack;
mod place;
mod plan;
mod redone;
mod report;
mod rows;

use std::sync::Arc;

pub(super) use redone::take_back_once;
pub use report::{Missing, RedoStatus, Report, Status, which};

use self::backlog::{Backlog, Pending};
use self::history::History;
use self::place::Reopened;
use self::plan::Plan;
use self::redone::Redone;
use self::rows::Row;
use super::Controller;
use super::aim::{aim_at, list};
use super::doubt::PendingWrite;
use super::queue::line_of;
use super::undo::{Conflict, Request};
use crate::gate::Checked;
use crate::model::{Decision, Intent, Record, Undoable, fresh_id};
use crate::problem::{Context, Problem, Result};

impl Controller {
    /// `placeguard redo`. It never forces.
    pub async fn redo(self: &Arc<Self>, request: &Request) -> Result<Report> {
        let checked = self.check_undo(request)?;
        let rows = self.rows(request, rows::DEPTH).await?;
        let Some(place) = only(self.seek_reopened(&rows, request).await?)? else {
            return Ok(Report::default());
        };
        let line = line_of(&place.open.identity.place);
        let turn = self.queues.join(line)?.turn().await;
        self.reconcile_in(&place.open.vm, &turn).await;

        // Again, for the writes that had their turn first.
        let rows = self.rows(request, rows::DEPTH).await?;
        let history = self.history(&place, rows).await?;
        if let Some(id) = request.ids.iter().find(|id| history.row(**id).is_none()) {
            let cause = format!(
                "Record {id} is not of {}, and one redo is for one place.",
                place.name()
            );
            return Err(Problem::new(cause).hint(format!("See `placeguard audit show {id}`.")));
        }
        let backlog = Backlog::of(&history, place.session(), &request.ids);
        let mut plan = Plan::of(&place, backlog.pending.clone()).await?;
        let mut others = Vec::new();
        if let Some(chosen) = plan.choose(&history, &request.ids) {
            others.extend(
                plan.standings()
                    .into_keys()
                    .filter(|id| !chosen.contains(id)),
            );
            let pending = backlog
                .pending
                .iter()
                .filter(|it| chosen.contains(&it.record.id));
            plan = Plan::of(&place, pending.cloned().collect()).await?;
        }

        let mut report = Report {
            redoes: plan.standings().into_keys().collect(),
            place: place.name().to_owned(),
            session: place.session().to_owned(),
            conflicts: plan.conflicts(),
            gaps: gaps(&history, &backlog, &plan, &others),
            ..Report::default()
        };
        let goes_on = plan.has_effect() && (report.conflicts.is_empty() || request.partial);
        if !goes_on {
            if !report.conflicts.is_empty() {
                report.status = Status::Conflict;
            }
            return Ok(report);
        }
        report.asks = asks(&history, &plan);
        if request.dry_run {
            (report.status, report.changes) = (Status::DryRun, plan.fitting());
            return Ok(report);
        }
        if !place.is_certain() && request.confirmed.as_deref() != Some(place.session()) {
            report.status = Status::Unconfirmed;
            return Ok(report);
        }
        if let Some(ask) = report.asks.first().filter(|_| !request.attended) {
            let cause =
                format!("This redo is for a person to do, and stdin is not a terminal. {ask}");
            return Err(
                Problem::new(cause).hint("Ask the user to run this command in their own terminal.")
            );
        }
        self.apply_again(&checked, request, &place, plan, report)
            .await
    }

    async fn rows(&self, request: &Request, depth: usize) -> Result<Vec<Row>> {
        let request = request.clone();
        let rows = self.ledger.run(move |journal| {
            let rows = rows::recent(journal, &request, depth)?;
            (request.ids.iter()).try_for_each(|id| rows::check(journal, *id, &rows))?;
            Ok(rows)
        });
        rows.await
    }

    async fn apply_again(
        &self,
        checked: &Checked,
        request: &Request,
        place: &Reopened,
        mut plan: Plan,
        mut report: Report,
    ) -> Result<Report> {
        let (open, operation) = (&place.open, fresh_id());
        let intent = Intent {
            tool: redone::TOOL.to_owned(),
            bridge: Some(place.attachment.link.bridge.key.clone()),
            place: Some(open.destination.place(&open.vm, Some(&open.identity.place))),
            operation: Some(operation.clone()),
            arguments: serde_json::to_value(plan.settle()).context("Cannot write JSON")?,
            ..checked.intent(Decision::Allow)
        };
        let aim = aim_at(&open.destination.window);
        let cleared = self.clear_as(redone::TOOL, checked, request, aim)?;
        let (id, permit) = self.ledger.begin(cleared, &intent).await?;
        let records = Vec::from_iter(plan.pending.iter().map(Pending::replayed));
        let applied = (open.vm).redo(
            permit,
            place.session(),
            &operation,
            &records,
            request.partial,
        );
        let doubt = PendingWrite::new(id, intent, None, Vec::new());
        let applied = self.settle_undo(&open.vm, doubt, applied.await).await?;

        // A person may have been at work since the plan was made.
        for (pending, fits) in plan.pending.iter().zip(&applied.fits) {
            let pairs = pending.changes().iter().zip(fits);
            let late =
                pairs.filter_map(|(change, fit)| Conflict::of(pending.record.id, change, fit));
            report.conflicts.extend(late);
        }
        let is_whole = applied.remainder.is_empty() && report.conflicts.is_empty();
        report.status = match (applied.done, is_whole) {
            (false, _) => Status::Conflict,
            (true, false) => Status::Partial,
            (true, true) => Status::Redone,
        };
        report.record = Some(id);
        report.changes = applied.receipt.changes;
        report.gaps.extend(applied.remainder);
        Ok(report)
    }
}

fn only(mut places: Vec<Reopened>) -> Result<Option<Reopened>> {
    if places.len() < 2 {
        return Ok(places.pop());
    }
    let windows = places.iter().map(|it| it.open.destination.window.clone());
    Err(Problem::new(format!(
        "Several open places have been reopened, and one redo is for one place:{}",
        list(&Vec::from_iter(windows))
    ))
    .hint("Choose one with --studio."))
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
    record.intent.decision == Decision::Ask
        || !record.intent.grants.is_empty()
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
            "record {id} was being undone, by record {undo}, when Studio closed. To have it all the same: placeguard redo {id}"
        ));
    }
    for id in backlog.reverted.iter().filter(wanted) {
        gaps.push(format!(
            "record {id} is not in the place though a later one is, so it seems to have been taken back by hand. To have it all the same: placeguard redo {id}"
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
        gaps.push(format!("{}, which the place lacks too.", which(others)));
    }
    gaps
}
