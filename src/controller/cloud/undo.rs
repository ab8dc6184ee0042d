//! Taking back writes to entries. A person's undo needs no Studio; an agent's is a call of `cloud`,
//! and asks as any other write there.

use std::collections::HashSet;
use std::sync::Arc;

use serde_json::json;

use super::plan::{CAVEATS, Ending, Plan, content};
use super::{LINE, TOOL};
use crate::cloud::{Api, Entry, Leave, Step};
use crate::controller::Controller;
use crate::controller::aim::aim_at;
use crate::controller::pipeline::{CallContext, failure};
use crate::controller::undo::{Conflict, Report, Request, Selection, Status};
use crate::gate::{Checked, Schema, StudioSelector};
use crate::journal::{self, Filter, Journal};
use crate::model::{Call, Change, Decision, Intent, Outcome, Record, Scope, Settlement};
use crate::problem::{Problem, Result};
use crate::rpc::{Answer, object};
use crate::studio::adapter::Window;

/// How many of an entry's latest records are searched for the etag that it has now.
const LATEST_WRITES: usize = 20;

/// What an undo would write, and its report so far.
pub(super) struct Reversal {
    pub plan: Plan,
    pub report: Report,
}

/// One entry on its way back through the records, the newest first.
struct Rewind {
    step: Step,
    /// Whether what `step` wants now is placeguard's work, as far as the store can show.
    is_ours: bool,
}

fn is_in_cloud(record: &Record) -> bool {
    record.intent.scope == Some(Scope::External) && Plan::of(&record.intent).is_some()
}

impl Selection {
    pub(in crate::controller) fn is_in_cloud(&self) -> bool {
        self.records.iter().all(is_in_cloud)
    }

    /// A place and a DataStore cannot be written all or nothing. Of a range with both, this keeps
    /// the place's records.
    pub(in crate::controller) fn without_cloud(mut self, request: &Request) -> Result<Self> {
        for Record { id, .. } in self.records.extract_if(.., |record| is_in_cloud(record)) {
            let cause = format!("Record {id} is of a DataStore, which takes an undo of its own");
            if !request.ids.is_empty() {
                return Err(Problem::new(format!("{cause}.")));
            }
            self.passed_over.push(format!("{cause}: undo {id}."));
        }
        Ok(self)
    }
}

impl Reversal {
    pub fn ended(self, id: i64, settlement: Settlement, ending: &Ending) -> Report {
        let mut report = self.report;
        let altered = ending.taken.iter();
        let altered = altered.filter(|it| content(it.left.as_ref()) != it.step.wanted.as_deref());
        report.gaps.extend(altered.map(|taken| {
            let target = taken.step.entry.target(None);
            format!("Open Cloud stored {target} otherwise than it was sent. See `placeguard audit show {id}`.")
        }));
        if let (Some(problem), Some(step)) =
            (&ending.refusal, self.plan.steps.get(ending.taken.len()))
        {
            report.conflicts.push(Conflict {
                record: id,
                target: step.entry.target(None).to_string(),
                why: problem.cause.clone(),
                later_edit: None,
            });
        }
        report.status = match (&settlement.error, settlement.outcome) {
            (None, _) => Status::Undone,
            (Some(_), Outcome::Unchanged) => Status::Conflict,
            (Some(_), _) => Status::Partial,
        };
        (report.record, report.changes) = (Some(id), settlement.changes);
        report
    }
}

impl Controller {
    /// An undo must not pass over a write whose reply was lost.
    pub(in crate::controller) async fn settle_cloud_first(&self, request: &Request) {
        if let Ok(api) = self.cloud(&request.keys) {
            self.settle_cloud(&api).await;
        }
    }

    /// A person's undo, or anyone's dry run.
    pub(in crate::controller) async fn undo_in_cloud(
        self: &Arc<Self>,
        checked: &Checked,
        request: &Request,
        selection: Selection,
    ) -> Result<Report> {
        if !request.attended && !request.dry_run {
            let cause = "Undoing a write to a DataStore changes live data, which takes a person.";
            return Err(Problem::new(cause)
                .hint("Ask the user to run `placeguard undo` in their own terminal."));
        }
        let api = self.cloud(&request.keys)?;
        let turn = self.queues.join(LINE.to_owned())?.turn().await;
        let records = selection.records;
        let mut reversal = self.reversal(&api, &records, request).await?;
        if request.dry_run || reversal.report.status == Status::Conflict {
            reversal.report.gaps.extend(selection.passed_over);
            return Ok(reversal.report);
        }
        self.require_settled(&api, &reversal.plan, &turn).await?;
        let (newest, ids) = (records.first(), &reversal.report.undoes);
        let intent = Intent {
            bridge: newest.and_then(|record| record.intent.bridge.clone()),
            place: newest.and_then(|record| record.intent.place.clone()),
            scope: Some(Scope::External),
            arguments: json!({ "ids": ids, "force": request.force, "partial": request.partial }),
            pre_state: reversal.plan.pre_state()?,
            undoes: ids.clone(),
            ..checked.intent(Decision::Allow)
        };
        let aim = intent
            .place
            .as_ref()
            .map_or(StudioSelector::Unknown, |place| StudioSelector::Studio {
                id: place.studio.as_deref().unwrap_or_default(),
                name: &place.name,
                place_id: place.place_id,
            });
        let cleared = self.clear(checked, request, aim)?;
        let (id, permit) = self.ledger.begin(cleared, &intent).await?;
        let leave = Leave {
            permit: &permit,
            holds: &|| true,
        };
        let (settlement, ending) = self.send_plan(&api, leave, &reversal.plan).await;
        let ending = ending.ok_or_else(|| {
            let why = settlement.error.as_deref().unwrap_or_default();
            Problem::new(format!(
                "The undo was sent as record {id}, and its outcome is unknown. {why}"
            ))
            .hint(format!("See `placeguard audit show {id}`."))
        })?;
        reversal.report.gaps.extend(selection.passed_over);
        Ok(reversal.ended(id, settlement, &ending))
    }

    /// For an agent, whose records these are. They may have been undone while it waited.
    pub(super) async fn reversal_of(
        &self,
        api: &Api,
        ids: &[i64],
        universe: u64,
    ) -> Result<Reversal> {
        let ids = ids.to_vec();
        let load = |journal: &Journal, id| match journal
            .record(id)?
            .ok_or_else(|| journal::no_such_record(id))?
        {
            record if record.undone_by.is_none() => Ok(record),
            _ => Err(Problem::new(format!(
                "record {id} has been undone already."
            ))),
        };
        let all = move |journal: &Journal| ids.into_iter().map(|id| load(journal, id)).collect();
        let records: Vec<Record> = self.ledger.run(all).await?;
        let plans = records.iter().filter_map(|record| Plan::of(&record.intent));
        if (plans.flat_map(|plan| plan.steps)).any(|step| step.entry.store.universe != universe) {
            return Err(
                Problem::new("the open place is of another experience than the record.")
                    .hint("The user can run `placeguard undo`."),
            );
        }
        self.reversal(api, &records, &Request::default()).await
    }

    /// Compares each entry with what its records left.
    async fn reversal(&self, api: &Api, records: &[Record], request: &Request) -> Result<Reversal> {
        let (mut rewinds, mut conflicts) = (Vec::<Rewind>::new(), Vec::new());
        for record in records {
            let steps = Plan::of(&record.intent).unwrap_or_default().steps;
            for change in record.settlement.changes.iter().rev() {
                let mut entries = steps.iter().map(|step| &step.entry);
                let entry = entries.find(|entry| entry.target(None).path == change.target().path);
                let entry = entry.ok_or_else(|| Problem::new("The record names no such entry."))?;
                if !rewinds.iter().any(|rewind| rewind.step.entry == *entry) {
                    rewinds.push(self.rewind(api, entry, change).await?);
                }
                let own = rewinds.iter_mut().filter(|it| it.step.entry == *entry);
                conflicts.extend(own.filter_map(|it| it.pass(record.id, change, request.force)));
            }
        }
        let differs = |step: &Step| content(step.found.as_ref()) != step.wanted.as_deref();
        let steps = rewinds.into_iter().map(|rewind| rewind.step);
        let left_out = conflicts.iter().filter(|_| !request.force);
        let mut plan = Plan {
            steps: steps.filter(differs).collect(),
            left_out: left_out
                .map(|it| format!("{}: {}", it.target, it.why))
                .collect(),
        };
        let mut gaps = Vec::from_iter(records.iter().flat_map(|it| it.settlement.gaps.clone()));
        // These say how an undo is made, and not what it leaves out. Its own record has them.
        gaps.retain(|gap| !CAVEATS.contains(&gap.as_str()));
        let goes_on = plan.left_out.is_empty() || (request.partial && !plan.steps.is_empty());
        if !goes_on {
            plan.steps.clear();
            gaps.clear();
        }
        let place = records.first().and_then(|it| it.intent.place.as_ref());
        let report = Report {
            status: if goes_on {
                Status::DryRun
            } else {
                Status::Conflict
            },
            undoes: records.iter().map(|record| record.id).collect(),
            record: None,
            place: place.map(|place| place.name.clone()).unwrap_or_default(),
            session: String::new(),
            changes: plan.foreseen(),
            conflicts,
            gaps,
        };
        Ok(Reversal { plan, report })
    }

    /// `newest` is the first change that the entry goes back through.
    async fn rewind(&self, api: &Api, entry: &Entry, newest: &Change) -> Result<Rewind> {
        let found = api.read(entry).await?;
        let is_ours = match found.as_ref().and_then(|found| found.etag.as_ref()) {
            None => true,
            Some(etag) if newest.target().handle.as_ref() == Some(etag) => true,
            // A later write and its undo bring the value back, under a new etag.
            Some(etag) => {
                let entry = entry.clone();
                let etags = self
                    .ledger
                    .run(move |journal| etags_of_undos(journal, &entry));
                etags.await?.contains(etag)
            }
        };
        let step = Step {
            entry: entry.clone(),
            wanted: content(found.as_ref()).map(str::to_owned),
            found,
            add: None,
        };
        Ok(Rewind { step, is_ours })
    }
}

impl Rewind {
    /// Goes back through one change, unless that conflicts and is not forced.
    fn pass(&mut self, record: i64, change: &Change, force: bool) -> Option<Conflict> {
        let (before, after) = change.entry_texts()?;
        let now = self.step.wanted.clone().unwrap_or_default();
        if now == before {
            return None;
        }
        let conflict = (now != after || !self.is_ours).then(|| Conflict {
            record,
            target: change.target().to_string(),
            why: match now.as_str() {
                "" => "It has been deleted since.",
                now if now == after => "It has been written since, with the same value.",
                _ => "It has been written since.",
            }
            .to_owned(),
            later_edit: Some((after.to_owned(), now)),
        });
        if conflict.is_none() || force {
            self.step.wanted = Some(before.to_owned()).filter(|text| !text.is_empty());
            self.is_ours = true;
        }
        conflict
    }
}

fn etags_of_undos(journal: &Journal, entry: &Entry) -> Result<HashSet<String>> {
    let path = entry.target(None).path;
    let names = Vec::from_iter(path.iter().map(|segment| segment.name.as_str()));
    let filter = Filter {
        target: Some(names.join(".")),
        limit: Some(LATEST_WRITES),
        ..Filter::default()
    };
    let mut etags = HashSet::new();
    let rows = journal.list(&filter)?.into_iter();
    for row in rows.filter(|row| !row.undoes.is_empty()) {
        let changes = journal.record(row.id)?.map(|it| it.settlement.changes);
        let targets = changes.iter().flatten().map(Change::target);
        etags.extend(
            targets
                .filter(|it| it.path == path)
                .filter_map(|it| it.handle.clone()),
        );
    }
    Ok(etags)
}

impl CallContext {
    /// `None` if the agent's `undo` is not of entries, or changes nothing.
    pub(in crate::controller) async fn undo_in_cloud(&self, request: &Request) -> Option<Answer> {
        let controller = &self.controller;
        if !controller.config.cloud.enabled || request.dry_run {
            return None;
        }
        controller.settle_cloud_first(request).await;
        let chosen = controller.choose(&self.checked, request, Some(&self.caller));
        let records = chosen.await.ok().filter(Selection::is_in_cloud)?.records;
        let answer = Box::pin(self.ask_to_undo(request, &records)).await;
        Some(answer.unwrap_or_else(|problem| failure(&problem)))
    }

    /// The call must pass the rules of both tools, in the Studio that its records were made from.
    async fn ask_to_undo(&self, request: &Request, records: &[Record]) -> Result<Answer> {
        let (controller, window) = (&self.controller, self.window_of(records).await?);
        controller.clear(&self.checked, request, aim_at(&window))?;
        let ids = Vec::from_iter(records.iter().map(|record| record.id));
        let call = Call {
            tool: TOOL.to_owned(),
            arguments: object(json!({ "action": "undo", "ids": ids, "studio": window.id })),
            ..self.checked.call().clone()
        };
        let (caller, any) = (&self.caller, Schema::new(json!({})));
        let checked = (controller.gate).check_as(
            call,
            caller.entry.as_deref(),
            Some(&any),
            &caller.allowance,
        );
        let job = CallContext {
            controller: Arc::clone(controller),
            caller: Arc::clone(caller),
            checked: checked.map_err(|refusal| Problem::new(refusal.message))?,
            tool: None,
            exchange: self.exchange.clone(),
            sent: parking_lot::Mutex::default(),
        };
        Ok(job.write().await)
    }

    async fn window_of(&self, records: &[Record]) -> Result<Window> {
        let holds = |window: &Window, record: &Record| {
            record.intent.place.as_ref().is_some_and(|place| {
                let is_named = window.name == place.name && !place.beside.contains(&window.id);
                window.place_id == place.place_id && (place.place_id != 0 || is_named)
            })
        };
        let mut windows = self.link().windows().await?;
        windows.retain(|window| records.iter().all(|record| holds(window, record)));
        let first = records
            .first()
            .and_then(|it| it.intent.place.as_ref()?.studio.as_ref());
        windows.sort_by_key(|window| Some(&window.id) == first);
        windows.pop().ok_or_else(|| {
            Problem::new("The place that this was written from is not open.")
                .hint("The user can run `placeguard undo`, which needs no Studio for a DataStore.")
        })
    }
}
