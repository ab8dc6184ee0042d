//! A bridge's own write tool: read the targets, record, send, and read them again.

use serde_json::Value;

use super::approval::Question;
use super::doubt::{Ending, PendingWrite};
use super::pipeline::CallContext;
use super::write::{Attempt, Stop};
use crate::model::{EvidenceSource, Outcome, Receipt, Settlement, Undoable};
use crate::policy::Recording;
use crate::problem::{Problem, Result};
use crate::rpc::{Answer, ToolResult};
use crate::studio::runtime::{Added, Authority, Captured, Matching, Watch};
use crate::studio::{Link, Vm};
use crate::text;

const LONGEST_ERROR: usize = 500;

impl CallContext {
    pub(super) async fn send_recorded(
        &self,
        vm: &Vm,
        recording: &Recording,
        attempt: Attempt<'_>,
    ) -> Result<Answer, Stop> {
        let Attempt {
            cleared,
            mut intent,
            operation,
            mut turn,
            site,
        } = attempt;
        let watch = watch(recording).ok_or_else(|| {
            self.checked
                .refuse(Problem::new("its rule does not say what to watch."))
        })?;
        let fence = cleared.fence();
        let captured = vm
            .capture(&operation, &watch, cleared.grants(), &fence)
            .await;
        let (place, pre_state, gaps) = match captured.map_err(|fault| self.unreached(fault))? {
            Captured::Ready {
                place,
                pre_state,
                gaps,
            } => (place, pre_state, gaps),
            // Sent on, it could meet an instance that has appeared since, with nothing recorded.
            Captured::Missing { .. } => {
                let problem = Problem::new("no instance is at the path that this call names.");
                return Err(self
                    .checked
                    .refuse_by("pre-state", problem.hint("Check the path."))
                    .into());
            }
            Captured::Refused(problem) => {
                return Err(self.checked.refuse_by("pre-state", problem).into());
            }
            Captured::Forbidden { rule, problem } => {
                return Err(self.checked.refuse_by(&rule, problem).into());
            }
            Captured::Needs { need, .. } => {
                return Err(Stop::Needs(Question::for_need(&need, cleared.grants())));
            }
        };
        if site
            .place
            .as_ref()
            .is_none_or(|known| known.session != place.session)
        {
            return Err(Stop::OtherPlace);
        }
        intent.operation = Some(operation);
        intent.pre_state = Some(pre_state);
        let (id, permit) = self.record(site, cleared, &intent).await?;

        let mut doubt = PendingWrite::new(id, intent, Some(recording.clone()), gaps);
        let mut flight = self.launch(permit, Some(vm.window.id.clone()));
        let answer = match self.await_flight(flight.as_mut()).await {
            Some(Ok(answer)) => answer,
            Some(Err(problem)) => return Ok(self.doubt(vm, turn, doubt, &problem).await),
            None => {
                let answer = self.doubt(vm, turn, doubt.clone(), &self.abandoned()).await;
                let (vm, recording) = (vm.clone(), recording.clone());
                self.controller.await_late(doubt, async move {
                    let reply = ToolResult::open(&flight.await.ok()?);
                    finish(&vm, &recording, reply).await
                });
                return Ok(answer);
            }
        };
        let mut reply = ToolResult::open(&answer);
        if gave_up(self.link(), &reply) {
            return Ok(self
                .doubt(vm, turn, doubt, &Problem::new(reply.joined_text()))
                .await);
        }
        if job_of(recording, &reply).is_some() {
            let running = Problem::new(
                "The job goes on after the reply; its result is recorded when it ends.",
            );
            doubt.job = true;
            let settlement = self.controller.suspend(doubt.clone(), &running).await;
            let (vm, recording, first) = (vm.clone(), recording.clone(), reply.clone());
            self.controller
                .await_late(doubt, async move { finish(&vm, &recording, first).await });
            return Ok(self.noted(answer, reply, id, &settlement));
        }
        let ending = Ending::Replied {
            added: added(recording, [&reply]),
            error: error_of(&reply),
        };
        doubt.ending = Some(ending);
        let authority = Authority {
            record: id,
            ..Authority::default()
        };
        let settlement = match doubt.read_back(vm, Some(&authority)).await {
            Ok(settlement) => {
                self.conclude(vm, &doubt, settlement, EvidenceSource::ReadBack)
                    .await
            }
            Err(fault) => {
                self.controller
                    .suspend(
                        doubt.clone(),
                        &Problem::new(format!("It could not be read back. {fault}")),
                    )
                    .await
            }
        };
        if !self.scan_insert(vm, &doubt, &settlement, &mut reply).await {
            return Ok(reply.close());
        }
        let kept = self.hold_to_fence(&fence, &mut turn, (id, &settlement), &mut reply);
        if kept.await {
            self.review(vm, turn, id, &settlement, &mut reply).await;
        }
        Ok(self.noted(answer, reply, id, &settlement))
    }
}

pub(super) fn watch(recording: &Recording) -> Option<Watch> {
    Some(match recording.clone() {
        Recording::Itself => return None,
        Recording::Source { path, may_create } => Watch::Source { path, may_create },
        Recording::Sources { under, matching } => Watch::Sources {
            under,
            matching: matching.map(|search| Matching {
                text: search.text,
                pattern: search.pattern,
                case_sensitive: search.case_sensitive,
            }),
        },
        Recording::Properties { path, values } => Watch::Properties {
            path,
            names: values.keys().cloned().collect(),
            values,
        },
        Recording::Subtree { path } => Watch::Subtree { path },
        Recording::Insertion { parent, model, .. } => Watch::Insertion { parent, model },
    })
}

fn gave_up(link: &Link, reply: &ToolResult) -> bool {
    link.adapter().is_ok_and(|adapter| adapter.gave_up(reply))
}

/// Follows a reply to the end of the job that it began, if it began one.
async fn finish(vm: &Vm, recording: &Recording, reply: ToolResult) -> Option<Ending> {
    let report = match job_of(recording, &reply) {
        Some(job) => vm.link().await_job(&vm.window, &job).await.ok()?,
        None => reply.clone(),
    };
    (!gave_up(vm.link(), &report)).then(|| Ending::Replied {
        added: added(recording, [&reply, &report]),
        error: error_of(&report),
    })
}

fn error_of(reply: &ToolResult) -> Option<String> {
    reply
        .is_error
        .then(|| text::shorten(&reply.joined_text(), LONGEST_ERROR).into_owned())
}

fn job_of(recording: &Recording, reply: &ToolResult) -> Option<String> {
    let Recording::Insertion { job: Some(key), .. } = recording else {
        return None;
    };
    strings_under(&reply.json()?, std::slice::from_ref(key), false).pop()
}

/// What the bridge says it inserted.
fn added<const N: usize>(recording: &Recording, replies: [&ToolResult; N]) -> Added {
    let Recording::Insertion { paths, tags, .. } = recording else {
        return Added::default();
    };
    let replies = Value::Array(replies.iter().filter_map(|reply| reply.json()).collect());
    Added {
        paths: strings_under(&replies, paths, false),
        tags: strings_under(&replies, tags, false),
    }
}

/// The strings, alone or in lists, that any of `keys` holds at any depth.
fn strings_under(value: &Value, keys: &[String], wanted: bool) -> Vec<String> {
    match value {
        Value::String(text) if wanted => vec![text.clone()],
        Value::Array(items) => items
            .iter()
            .flat_map(|item| strings_under(item, keys, wanted))
            .collect(),
        Value::Object(members) => {
            let inner =
                |(key, value): (&String, &Value)| strings_under(value, keys, keys.contains(key));
            members.iter().flat_map(inner).collect()
        }
        _ => Vec::new(),
    }
}

/// What a receipt amounts to, given the error that the call ended with, if any.
pub(super) fn settlement(receipt: Receipt, error: Option<String>) -> Settlement {
    let Receipt {
        changes,
        gaps,
        forward,
    } = receipt;
    let outcome = match (changes.is_empty() && gaps.is_empty(), &error) {
        (true, _) => Outcome::Unchanged,
        (false, Some(_)) => Outcome::Partial,
        (false, None) => Outcome::Applied,
    };
    let undoable = match (changes.is_empty(), gaps.is_empty()) {
        (true, _) => Undoable::None,
        (false, false) => Undoable::Partial,
        (false, true) => Undoable::Full,
    };
    Settlement {
        outcome,
        undoable,
        changes,
        gaps,
        forward,
        evidence: None,
        error,
    }
}
