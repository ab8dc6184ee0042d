//! What taking back writes to entries would write, given what those hold now.

use std::collections::HashSet;

use super::client::{Api, Entry, Step};
use super::plan::{CAVEATS, Ending, Plan, content};
use crate::features::undo::{Conflict, Report, Request, Status};
use crate::journal::{self, Filter, Journal, JournalWriter};
use crate::model::{Change, Outcome, Record, Settlement};
use crate::problem::{Problem, Result};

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

impl Reversal {
    pub fn ended(self, id: i64, settlement: Settlement, ending: &Ending) -> Report {
        let mut report = self.report;
        let altered = ending.taken.iter();
        let altered = altered.filter(|it| content(it.left.as_ref()) != it.step.wanted.as_deref());
        report.gaps.extend(altered.map(|taken| {
            let target = taken.step.entry.target(None);
            format!(
                "Open Cloud stored a different value in {target} than was sent. See \
                `placeguard audit show {id}`."
            )
        }));
        if let (Some(problem), Some(step)) =
            (&ending.refusal, self.plan.steps.get(ending.taken.len()))
        {
            report.conflicts.push(Conflict {
                record: id,
                target: step.entry.target(None).to_string(),
                why: problem.cause.clone(),
                ..Conflict::default()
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

    /// For an agent, whose records these are. They may have been undone while it waited.
    pub(super) async fn of_agent(
        journal: &JournalWriter,
        api: &Api,
        ids: &[i64],
        universe: u64,
    ) -> Result<Self> {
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
        let records: Vec<Record> = journal.run(all).await?;
        let plans = records.iter().filter_map(|record| Plan::of(&record.intent));
        if (plans.flat_map(|plan| plan.steps)).any(|step| step.entry.store.universe != universe) {
            return Err(Problem::new(
                "the record belongs to a different experience than the open place.",
            )
            .hint("The user can run `placeguard undo`."));
        }
        Self::of(journal, api, &records, &Request::default()).await
    }

    /// Compares each entry with what its records left.
    pub async fn of(
        journal: &JournalWriter,
        api: &Api,
        records: &[Record],
        request: &Request,
    ) -> Result<Self> {
        let (mut rewinds, mut conflicts) = (Vec::<Rewind>::new(), Vec::new());
        for record in records {
            let steps = Plan::of(&record.intent).unwrap_or_default().steps;
            for change in record.settlement.changes.iter().rev() {
                let mut entries = steps.iter().map(|step| &step.entry);
                let entry = entries.find(|entry| entry.target(None).path == change.target().path);
                let entry =
                    entry.ok_or_else(|| Problem::new("The record does not include that entry."))?;
                if !rewinds.iter().any(|rewind| rewind.step.entry == *entry) {
                    rewinds.push(Rewind::of(journal, api, entry, change).await?);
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
            later_records: Vec::new(),
            warnings: Vec::new(),
            is_part: false,
            undoes: records.iter().map(|record| record.id).collect(),
            record: None,
            place: place.map(|place| place.name.clone()).unwrap_or_default(),
            session: String::new(),
            changes: plan.foreseen(),
            conflicts,
            gaps,
            plan: None,
        };
        Ok(Self { plan, report })
    }
}

impl Rewind {
    /// `newest` is the first change that the entry goes back through.
    async fn of(
        journal: &JournalWriter,
        api: &Api,
        entry: &Entry,
        newest: &Change,
    ) -> Result<Self> {
        let found = api.read(entry).await?;
        let is_ours = match found.as_ref().and_then(|found| found.etag.as_ref()) {
            None => true,
            Some(etag) if newest.target().handle.as_ref() == Some(etag) => true,
            // A later write and its undo bring the value back, under a new etag.
            Some(etag) => {
                let entry = entry.clone();
                let etags = journal.run(move |journal| etags_of_undos(journal, &entry));
                etags.await?.contains(etag)
            }
        };
        let step = Step {
            entry: entry.clone(),
            wanted: content(found.as_ref()).map(str::to_owned),
            found,
            add: None,
        };
        Ok(Self { step, is_ours })
    }

    /// Goes back through one change, unless that conflicts and is not forced.
    fn pass(&mut self, record: i64, change: &Change, force: bool) -> Option<Conflict> {
        let (before, after) = change.entry_texts()?;
        let now = self.step.wanted.clone().unwrap_or_default();
        if now == before {
            return None;
        }
        let conflict = (now != after || !self.is_ours).then(|| Conflict {
            later_records: Vec::new(),
            source: Default::default(),
            record,
            target: change.target().to_string(),
            why: match now.as_str() {
                "" => "It has been deleted since.",
                now if now == after => "It has been written since, with the same value.",
                _ => "It has been written since.",
            }
            .to_owned(),
            later_edit: Some((after.into(), now.into())),
            later_work: Vec::new(),
            forceable: true,
            overwritten: force,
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
