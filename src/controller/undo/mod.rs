//! Taking records back. An undo is a write like any other: gated, recorded first, and read back.

pub(super) mod merge;
mod place;
mod report;
mod select;

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;

pub(super) use report::plain;
pub use report::{Conflict, Report, Status};
use select::Owner;
pub(super) use select::Selection;

use super::aim::aim_at;
use super::doubt::PendingWrite;
use super::pipeline::{CallContext, failure};
use super::queue::line_of;
use super::{Caller, Controller, PERSON, SHELL, recorded};
use crate::gate::{Checked, Modes, Schema, StudioSelector, Verdict};
use crate::model::{
    BridgeKind, Call, Change, Decision, EvidenceSource, Intent, Mode, Outcome, Record, Settlement,
    asks_dry_run, fresh_id,
};
use crate::outside::Keys;
use crate::problem::{Context, Problem, Result};
use crate::rpc::{Answer, object};
use crate::studio::Vm;
use crate::studio::runtime::{Applied, Apply, Fault, Fit};

/// How long an undo waits for the writes that are under way before it chooses its records.
const DRAIN_LIMIT: Duration = Duration::from_secs(30);

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Request {
    pub ids: Vec<i64>,
    pub since: Option<Timestamp>,
    pub client: Option<String>,
    pub studio: Option<String>,
    pub dry_run: bool,
    pub force: bool,
    pub partial: bool,
    /// Whether a person is known to be the one asking.
    pub attended: bool,
    /// The session that a person has confirmed to hold the records' unpublished place.
    pub confirmed: Option<String>,
    /// Those of the front that asks, for records of Open Cloud.
    pub keys: Keys,
}

impl Request {
    fn wants_latest(&self) -> bool {
        self.ids.is_empty() && self.since.is_none() && self.client.is_none()
    }
}

impl CallContext {
    /// The agent's tool: Edit mode, its own records, no force.
    pub(super) async fn undo(&self) -> Answer {
        let call = self.checked.call();
        if !Modes::in_force(&self.controller.home).any_edit()
            && !self.checked.awaits_place()
            && let Verdict::Deny(refusal) = self.checked.decide(Mode::Safe, None)
        {
            return self.refuse(refusal);
        }
        let ids = call
            .arguments
            .get("ids")
            .cloned()
            .map(serde_json::from_value)
            .transpose();
        let undo = async {
            let request = Request {
                ids: ids.context("Unreadable ids")?.unwrap_or_default(),
                dry_run: asks_dry_run(&call.arguments),
                keys: self.caller.keys.clone(),
                ..Request::default()
            };
            if let Some(answer) = self.undo_in_cloud(&request).await {
                return Ok(answer);
            }
            let undone = (self.controller).undo_as(&self.checked, &request, Some(&self.caller));
            Ok(undone.await?.answer())
        };
        undo.await.unwrap_or_else(|problem| failure(&problem))
    }
}

impl Controller {
    /// `placeguard undo`.
    pub async fn undo(self: &Arc<Self>, request: &Request) -> Result<Report> {
        self.undo_as(&self.check_undo(request)?, request, None)
            .await
    }

    /// A command's request as a call of the tool `undo`, whose rules bind a redo too.
    pub(super) fn check_undo(&self, request: &Request) -> Result<Checked> {
        if ((request.force && !request.dry_run) || request.confirmed.is_some()) && !request.attended
        {
            return Err(Problem::new(
                "Only a person can force an undo or confirm a place.",
            ));
        }
        let call = Call {
            client: if request.attended { PERSON } else { SHELL }.to_owned(),
            bridge: BridgeKind::Native,
            tool: "undo".to_owned(),
            arguments: object(json!({ "ids": request.ids, "dry_run": request.dry_run })),
        };
        let checked = self
            .gate
            .check(call, Some(&Schema::new(json!({}))), &self.gate.allowance());
        checked.map_err(|refusal| Problem::new(refusal.message))
    }

    pub(super) async fn undo_as(
        self: &Arc<Self>,
        checked: &Checked,
        request: &Request,
        agent: Option<&Caller>,
    ) -> Result<Report> {
        let _settling = self.settle_first(request).await?;
        self.settle_cloud_first(request).await;
        let chosen = self.choose(checked, request, agent).await?;
        if chosen.is_in_cloud() {
            return Box::pin(self.undo_in_cloud(checked, request, chosen)).await;
        }
        let Selection {
            records,
            passed_over,
        } = chosen.without_cloud(request)?;
        let (attachment, open, confirmed) = self.open_place(&records, request).await?;
        let (vm, session) = (&open.vm, open.identity.place.session.as_str());
        let mut report = Report {
            status: Status::Unconfirmed,
            undoes: records.iter().map(|record| record.id).collect(),
            record: None,
            place: open.destination.window.name.clone(),
            session: session.to_owned(),
            changes: Vec::new(),
            conflicts: Vec::new(),
            gaps: Vec::new(),
        };
        if !confirmed && !request.dry_run {
            return Ok(report);
        }
        report.gaps = records
            .iter()
            .flat_map(|record| record.settlement.gaps.clone())
            .chain(passed_over)
            .collect();

        let turn = self
            .queues
            .join(line_of(&open.identity.place))?
            .turn()
            .await;
        self.reconcile_in(vm, &turn).await;
        let reverse = |record: &Record| {
            record
                .settlement
                .changes
                .iter()
                .rev()
                .map(Change::reversed)
                .collect()
        };
        let mut steps: Vec<Vec<Change>> = records.iter().map(reverse).collect();
        let fits = merge::plan(vm, session, &mut steps)
            .await
            .context("Cannot compare the records with the place")?;
        (report.changes, report.conflicts) = report::sort(&records, &steps, &fits);
        let some_fits = request.partial && !report.changes.is_empty();
        if !report.conflicts.is_empty() && !request.force && !some_fits {
            return Ok(Report {
                status: Status::Conflict,
                changes: Vec::new(),
                gaps: Vec::new(),
                ..report
            });
        }
        if request.dry_run {
            return Ok(Report {
                status: Status::DryRun,
                ..report
            });
        }

        let operation = fresh_id();
        let intent = Intent {
            bridge: Some(attachment.link.bridge.key.clone()),
            place: Some(open.destination.place(vm, Some(&open.identity.place))),
            operation: Some(operation.clone()),
            arguments: json!({ "ids": report.undoes, "force": request.force, "partial": request.partial }),
            undoes: report.undoes.clone(),
            ..checked.intent(Decision::Allow)
        };
        let cleared = self.clear(checked, request, aim_at(&open.destination.window))?;
        let recorded = intent.clone();
        let permit = self
            .ledger
            .run(move |journal| cleared.record(journal, &recorded))
            .await?;
        let doubt = PendingWrite::new(
            permit.record().unwrap_or_default(),
            intent,
            None,
            Vec::new(),
        );
        let how = Apply {
            force: request.force,
            partial: request.partial,
        };
        let applied = vm.apply(permit, session, &operation, &steps, how).await;
        let applied = self.settle_undo(vm, doubt.clone(), applied).await?;

        (_, report.conflicts) = report::sort(&records, &steps, &applied.fits);
        report.status = match (applied.done, applied.remainder.is_empty()) {
            (false, _) => Status::Conflict,
            (true, false) => Status::Partial,
            (true, true) => Status::Undone,
        };
        report.record = Some(doubt.id);
        report.changes = applied.receipt.changes;
        report.gaps.extend(applied.remainder);
        Ok(report)
    }

    /// Chooses the records once the writes that came before this undo have ended: "the latest"
    /// may be one that is still running.
    pub(super) async fn choose(
        &self,
        checked: &Checked,
        request: &Request,
        agent: Option<&Caller>,
    ) -> Result<Selection> {
        let drain = async {
            if let Some(agent) = agent {
                drop(agent.attachment.admission.lock().await);
            }
            // A write passes through two lines: its window's, and then its place's.
            drop(self.queues.drain().await?);
            self.queues.drain().await
        };
        let _turns = match request.ids.is_empty() {
            true => tokio::time::timeout(DRAIN_LIMIT, drain)
                .await
                .map_err(|_| {
                    Problem::new("A write is still under way.")
                        .hint("Try again when it has ended, or name the record to undo.")
                })??,
            false => Vec::new(),
        };
        let owner = agent.map(|agent| Owner {
            client: checked.call().client.clone(),
            bridge: agent.attachment.link.bridge.key.clone(),
            written: agent.written.lock().clone(),
        });
        if let (Some(agent), Some(owner)) = (agent, &owner)
            && request.wants_latest()
            && owner.written.is_empty()
            && agent.attachment.link.windows().await?.len() > 1
        {
            return Err(Problem::new(
                "Several Studios are open, and this connection has written to none.",
            )
            .hint("Find the record with `history`, and name it in `ids`."));
        }
        let request = request.clone();
        self.ledger
            .run(move |journal| select::select(journal, &request, owner.as_ref()))
            .await
    }

    /// A person may undo in Safe mode. An agent, or a shell with no person at it, may not.
    pub(super) fn clear(
        &self,
        checked: &Checked,
        request: &Request,
        aim: StudioSelector,
    ) -> Result<crate::gate::Cleared> {
        self.clear_as("undo", checked, request, aim)
    }

    /// The same, for the command `tool`.
    pub(super) fn clear_as(
        &self,
        tool: &str,
        checked: &Checked,
        request: &Request,
        aim: StudioSelector,
    ) -> Result<crate::gate::Cleared> {
        let mode = match request.attended {
            true => Mode::Edit,
            false => Modes::in_force(&self.home).mode(aim),
        };
        // A person is not kept out of what they have protected.
        let checked = match request.attended {
            true => checked.unfenced(),
            false => checked.clone(),
        };
        let placed = checked.place(aim);
        match placed.map_or_else(Verdict::Deny, |()| checked.decide(mode, None)) {
            Verdict::Write(cleared) => Ok(cleared),
            Verdict::Deny(refusal) => {
                let intent = Intent {
                    tool: tool.to_owned(),
                    ..refusal.intent
                };
                self.ledger.log(intent, Settlement::bare(Outcome::Refused));
                let deed = if tool == "undo" { "an undo" } else { "a redo" };
                Err(match (checked.call().client.as_str(), mode) {
                    (SHELL, Mode::Safe) => Problem::new(format!(
                        "In Safe mode {deed} is for a person to do, and stdin is not a terminal."
                    ))
                    .hint("Ask the user to run this command in their own terminal."),
                    _ => Problem::new(refusal.message),
                })
            }
            Verdict::Ask | Verdict::Read(_) => {
                Err(Problem::new("A rule leaves undoing to a person.")
                    .hint(format!("Ask the user to run `placeguard {tool}`.")))
            }
        }
    }

    pub(super) async fn settle_undo(
        &self,
        vm: &Vm,
        doubt: PendingWrite,
        applied: Result<Applied, Fault>,
    ) -> Result<Applied> {
        let id = doubt.id;
        let deed = if doubt.intent.undoes.is_empty() {
            "redo"
        } else {
            "undo"
        };
        match applied {
            Ok(applied) => {
                self.conclude(
                    vm,
                    &doubt,
                    settlement(&applied),
                    EvidenceSource::Receipt,
                    false,
                )
                .await;
                Ok(applied)
            }
            Err(Fault::Lost(problem)) => {
                self.suspend(doubt, &problem).await;
                Err(Problem::new(format!(
                    "The {deed} was sent as record {id}, and its outcome is unknown. {}",
                    problem.cause
                ))
                .hint(format!(
                    "See `placeguard audit show {id}` once Studio answers again."
                )))
            }
            Err(fault) => {
                let unchanged = recorded::settlement(Default::default(), Some(fault.to_string()));
                self.conclude(vm, &doubt, unchanged, EvidenceSource::Reply, false)
                    .await;
                Err(Problem::new(format!("The {deed} did not run. {fault}")))
            }
        }
    }
}

/// What an applied undo amounts to in the journal. Only one without an error counts as having
/// undone its records.
pub(super) fn settlement(applied: &Applied) -> Settlement {
    let conflicts = applied.fits.iter().flatten().filter_map(|fit| match fit {
        Fit::Conflict { why, .. } if !applied.done => Some(why.clone()),
        _ => None,
    });
    let trouble: Vec<_> = conflicts.chain(applied.remainder.iter().cloned()).collect();
    let error = (!applied.done || !trouble.is_empty()).then(|| trouble.join(" "));
    recorded::settlement(applied.receipt.clone(), error)
}
