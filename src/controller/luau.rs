//! A call that runs the caller's Luau behind the guard.

use super::doubt::{Ending as Learnt, PendingWrite};
use super::pipeline::{CallContext, failure};
use super::write::{Attempt, Stop};
use super::{preview, recorded, tools};
use crate::gate::{Permit, UNGUARDED};
use crate::model::{
    Decision, EvidenceSource, Intent, Outcome, Receipt, Settlement, asks_dry_run, fresh_id,
};
use crate::problem::Problem;
use crate::rpc::{Answer, ToolResult};
use crate::studio::adapter::Evaluation;
use crate::studio::runtime::{Ending, Fault, Need, Ran};
use crate::studio::{Guarded, Vm};

impl CallContext {
    /// Runs the code read-only.
    pub(super) async fn inspect(&self, permit: Permit) -> Answer {
        let operation = fresh_id();
        let deadline = self.controller.config.luau_deadline;
        let run = self.patiently(async {
            self.link().bridge.ready().await?;
            let vm = self.vm_unlisted()?;
            let guarded = vm
                .run(
                    permit,
                    None,
                    &operation,
                    deadline,
                    self.geometry_rule(),
                    &self.exchange,
                )
                .await;
            Ok((
                guarded.map_err(|fault| Problem::new(fault.to_string()))?,
                vm,
            ))
        });
        let (mut guarded, vm) = match run.await {
            Ok(ended) => ended,
            Err(problem) => {
                self.controller.ledger.log(
                    self.intent(Decision::Allow),
                    Settlement::bare(Outcome::Failed),
                );
                return failure(&problem);
            }
        };
        self.heed(&mut guarded.ran).await;
        if let Ending::Refused { line, what } | Ending::Needs(Need { line, what, .. }) =
            &guarded.ran.ending
        {
            return self.refuse(self.checked.refuse_in_safe_mode(&deed(*line, what)));
        }
        let intent = Intent {
            place: Some(guarded.ran.place.clone()),
            ..self.intent(Decision::Allow)
        };
        let result = self.result(&vm, guarded);
        let outcome = if result.is_error {
            Outcome::Failed
        } else {
            Outcome::Done
        };
        self.controller
            .ledger
            .log(intent, Settlement::bare(outcome));
        result.close()
    }

    /// Runs the code with leave to change the place, and records what it changed.
    pub(super) async fn run_guarded(&self, vm: &Vm, attempt: Attempt<'_>) -> Result<Answer, Stop> {
        let Attempt {
            cleared,
            mut intent,
            operation,
            turn,
            site,
        } = attempt;
        intent.operation = Some(operation.clone());
        let (id, permit) = self.record(site, cleared, &intent).await?;
        let may_edit = permit.may_edit();
        let doubt = PendingWrite::new(id, intent, None, Vec::new());

        let session = site
            .place
            .as_ref()
            .map(|place| place.session.clone())
            .filter(|id| !id.is_empty());
        let (runner, exchange) = (vm.clone(), self.exchange.clone());
        let deadline = self.controller.config.luau_deadline;
        let geometry = self.geometry_rule();
        let mut flight = Box::pin(async move {
            runner
                .run(
                    permit,
                    session.as_deref(),
                    &operation,
                    deadline,
                    geometry,
                    &exchange,
                )
                .await
        });
        let mut guarded = match self.await_flight(flight.as_mut()).await {
            Some(Ok(guarded)) => guarded,
            Some(Err(Fault::Lost(problem))) => {
                return Ok(self.doubt(vm, turn, doubt, &problem).await);
            }
            Some(Err(fault)) => {
                let unchanged = recorded::settlement(Receipt::default(), Some(fault.to_string()));
                self.conclude(vm, &doubt, unchanged, EvidenceSource::Reply)
                    .await;
                return match fault {
                    Fault::OtherPlace => Err(Stop::OtherPlace),
                    _ => Ok(ToolResult::error(format!("Not applied. {fault}")).close()),
                };
            }
            None => {
                let answer = self.doubt(vm, turn, doubt.clone(), &self.abandoned()).await;
                let late = async move { Some(Learnt::Ran(Box::new(flight.await.ok()?.ran))) };
                self.controller.await_late(doubt, late);
                return Ok(answer);
            }
        };
        let settlement = settlement(&doubt.intent, &guarded.ran);
        let settlement = preview::quieten(&doubt.intent, &guarded.ran, settlement);
        let settlement = self
            .conclude(vm, &doubt, settlement, EvidenceSource::Receipt)
            .await;
        self.heed(&mut guarded.ran).await;
        if let Some(question) = self.question_after(id, &doubt.intent, &guarded.ran, &settlement) {
            return Err(Stop::Needs(question));
        }
        // Code that a person approves in Safe mode is still read-only.
        if let (false, Ending::Refused { line, what }) = (may_edit, &guarded.ran.ending) {
            let refusal = self.checked.refuse_in_safe_mode(&deed(*line, what));
            return Ok(ToolResult::error(refusal.message).close());
        }
        let mut result = self.result(vm, guarded);
        if !self.scan_insert(vm, &doubt, &settlement, &mut result).await {
            return Ok(result.close());
        }
        // Code that only read, or that was rolled back whole, answers as it would have bare.
        if !matches!(settlement.outcome, Outcome::Unchanged | Outcome::Temporary) {
            self.add_note(&mut result, &self.note(id, &settlement));
        }
        Ok(result.close())
    }

    fn result(&self, vm: &Vm, Guarded { ran, reply }: Guarded) -> ToolResult {
        let mut error = error_of(&ran.ending);
        if let (Some(error), Ending::Refused { .. }) = (&mut error, &ran.ending) {
            *error += &match self.is_native() && asks_dry_run(&self.checked.call().arguments) {
                true => "\nTo run all of it, send the call without `dry_run`.".to_owned(),
                false => format!(
                    "\nGuarded code may not do that. As a last resort, begin the code with the line \
                     {UNGUARDED}: a person must approve that, and it cannot be undone."
                ),
            };
        }
        let value = match (&error, &ran.ending) {
            (Some(error), _) => Err(error.as_str()),
            (None, Ending::Returned(value)) => Ok(value.as_deref()),
            (None, _) => Ok(None),
        };
        if self.is_native() {
            return self.run_result(value, &ran);
        }
        let output = &ran.output;
        let mut result = vm.unwrapped(reply, Evaluation { value, output });
        let warnings = [ran.report.warnings, ran.cut_short].concat();
        if !warnings.is_empty() {
            self.add_note(&mut result, &format!("placeguard: {}", warnings.join(" ")));
        }
        result
    }
}

pub(super) fn deed(line: Option<u32>, what: &str) -> String {
    line.map_or_else(
        || format!("the code {what}"),
        |line| format!("line {line} {what}"),
    )
}

fn error_of(ending: &Ending) -> Option<String> {
    match ending {
        Ending::Returned(_) => None,
        Ending::Failed(error) => Some(error.clone()),
        Ending::Refused { line, what } => Some(format!(
            "Blocked: {}. The call was rolled back.",
            deed(*line, what)
        )),
        Ending::Needs(need) => Some(format!(
            "Rolled back to ask a person: {}.",
            deed(need.line, &need.what)
        )),
        Ending::Deadline => Some(
            "Stopped: the code ran past its deadline, and was rolled back.\n\
             Do less in one call, or let long loops call task.wait()."
                .to_owned(),
        ),
    }
}

/// What a guarded run amounts to in the journal.
pub(super) fn settlement(intent: &Intent, ran: &Ran) -> Settlement {
    let error = error_of(&ran.ending);
    let mut receipt = ran.receipt.clone();
    if ran.temporary {
        return Settlement {
            error,
            gaps: receipt.gaps,
            ..Settlement::bare(Outcome::Temporary)
        };
    }
    // A dry run's receipt lists what it took back.
    let is_ours = tools::find(&intent.tool).is_some();
    let asked_for = is_ours && intent.arguments.as_object().is_some_and(asks_dry_run);
    if (asked_for || intent.rule == preview::DRY_RUN_RULE) && error.is_none() {
        receipt = Receipt::default();
    }
    recorded::settlement(receipt, error)
}
