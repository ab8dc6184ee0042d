//! `placeguard undo` and the `undo` tool: choose the records, and find where they belong.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use serde::Deserialize;
use tokio_util::sync::CancellationToken;

use super::asker::Asker;
use super::choice::Choice;
use super::cut::Cut;
use super::place::open_place;
use super::report::{Conflict, Report, Status};
use super::request::Request;
use super::select::{self, Owner, Selection};
use super::{apply, blockers};
use crate::features::calls::{Tool, failure};
use crate::features::tasks;
use crate::home::Home;
use crate::journal::{Filter, Journal, JournalWriter, Summary, order};
use crate::kernel::{CallContext, Kernel};
use crate::model::{Outcome, Record, asks_dry_run};
use crate::outside::Keys;
use crate::problem::{Context, Problem, Result};
use crate::rpc::Answer;
use crate::studio::{Attachment, BridgeSpec, Bridges};

/// How long an undo waits for the writes that are under way before it chooses its records.
const DRAIN_LIMIT: Duration = Duration::from_secs(30);

/// Takes back the records of a service outside Studio.
pub trait OutsideUndo: Send + Sync {
    fn holds(&self, record: &Record) -> bool;

    /// Finds out what its writes did whose reply was lost, so that no undo passes over them.
    fn settle<'a>(&'a self, keys: &'a Keys) -> BoxFuture<'a, ()>;

    /// A person's undo, or anyone's dry run.
    fn undo<'a>(
        &'a self,
        asker: &'a Asker<'a>,
        request: &'a Request,
        selection: Selection,
    ) -> BoxFuture<'a, Result<Report>>;

    /// An agent's undo, which may have to wait for a person.
    fn ask<'a>(
        &'a self,
        asker: &'a Asker<'a>,
        call: &'a CallContext,
        records: &'a [Record],
    ) -> BoxFuture<'a, Result<Answer>>;
}

/// The arguments of the agent's tool.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Wanted {
    ids: Vec<i64>,
    task: Option<i64>,
    only: Option<Vec<Choice>>,
    except: Vec<Choice>,
}

pub struct Undo {
    pub home: Home,
    pub kernel: Arc<Kernel>,
    pub journal: Arc<JournalWriter>,
    pub bridges: Arc<Bridges>,
    pub outside: Arc<dyn OutsideUndo>,
}

impl Undo {
    /// `placeguard undo`.
    pub async fn run(&self, request: &Request, cancel: &CancellationToken) -> Result<Report> {
        let asker = Asker::of_command(&self.kernel, request, cancel)?;
        let (selection, _bridges) = self.choose(&asker, request).await?;
        self.undo(&asker, request, selection).await
    }

    /// Undoes the write of a call that its client has cancelled, and gives the undo's record.
    pub async fn roll_back(&self, call: &CallContext, id: i64) -> Result<i64> {
        let never = CancellationToken::new();
        let asker = Asker {
            checked: self
                .kernel
                .gate
                .check_rollback(&call.checked.call().client, id),
            cancel: &never,
            ..Asker::of_call(&self.kernel, call)
        };
        let request = Request {
            ids: vec![id],
            ..Request::default()
        };
        let (selection, _bridges) = self.choose(&asker, &request).await?;
        let report = self.undo(&asker, &request, selection).await?;
        (report.record.filter(|_| report.status == Status::Undone))
            .ok_or_else(|| Problem::new(report.describe(false)))
    }

    /// The agent's tool: Edit mode, its own records, no force.
    async fn answer_agent(&self, call: &CallContext) -> Result<Answer> {
        if let Some(refusal) = self.kernel.gate.refusal_anywhere(&call.checked) {
            return Err(self.kernel.refuse(Some(call), refusal).into());
        }
        let Wanted {
            ids,
            task,
            only,
            except,
        } = serde_json::from_value(call.arguments().clone().into())
            .context("Unreadable arguments")?;
        if only.as_ref().is_some_and(Vec::is_empty) {
            return Err(Problem::new("`only` is empty, so nothing was undone."));
        }
        let (ids, also) = match task {
            Some(number) => (
                self.journal
                    .run(move |journal| tasks::find(journal, number))
                    .await?
                    .records,
                ids,
            ),
            None => (ids, Vec::new()),
        };
        let request = Request {
            ids,
            ids_are_range: task.is_some(),
            also,
            only: only.unwrap_or_default(),
            except,
            dry_run: asks_dry_run(call.arguments()),
            keys: call.caller.keys.clone(),
            ..Request::default()
        };
        let asker = Asker::of_call(&self.kernel, call);
        let (selection, _bridges) = self.choose(&asker, &request).await?;
        match self.is_outside(&selection) && !request.dry_run && !request.has_paths() {
            true => self.outside.ask(&asker, call, &selection.records).await,
            false => Ok(self.undo(&asker, &request, selection).await?.answer()),
        }
    }

    fn is_outside(&self, selection: &Selection) -> bool {
        selection
            .records
            .iter()
            .all(|record| self.outside.holds(record))
    }

    async fn undo(
        &self,
        asker: &Asker<'_>,
        request: &Request,
        mut selection: Selection,
    ) -> Result<Report> {
        if self.is_outside(&selection) {
            if selection.standing().is_empty() {
                return Err(select::nothing_to_undo());
            }
            if request.has_paths() {
                return Err(Problem::new(
                    "These records changed a DataStore, so they cannot be filtered by instance path.",
                ));
            }
            return self.outside.undo(asker, request, selection).await;
        }
        // A place and a DataStore cannot be written all or nothing, so of a range this keeps the place's.
        let standing = selection.standing();
        for Record { id, .. } in selection
            .records
            .extract_if(.., |record| self.outside.holds(record))
            .filter(|record| standing.contains(&record.id))
        {
            let cause = format!("Record {id} changed a DataStore, so it must be undone separately");
            if !request.only.is_empty() {
                continue;
            } else if request.names_records() {
                return Err(Problem::new(format!("{cause}.")));
            }
            selection.passed_over.push(format!("{cause}: undo {id}."));
        }
        let (_bridge, open, is_certain) =
            open_place(&self.bridges, &selection.records, request).await?;
        let own = request.clone();
        let cut = move |journal: &Journal| Ok((Cut::of(journal, &own, &mut selection)?, selection));
        let (cut, mut selection) = self.journal.run(cut).await?;
        let taken = BTreeSet::from_iter(cut.steps.iter().map(|step| step.record));
        selection
            .records
            .retain(|record| taken.contains(&record.id));
        for record in &mut selection.records {
            // Only the cut has needed these, and they are as many as the changes.
            if let Some(forward) = &mut record.settlement.forward {
                forward.earlier = Vec::new();
            }
        }
        if taken.is_empty() {
            return Err(Problem::new(
                "There is nothing left to undo at those paths.",
            ));
        }
        let mut report = apply::undo(asker, request, (&selection, &cut), &open, is_certain).await?;
        if report.conflicts.is_empty() {
            return Ok(report);
        }
        Conflict::abridge(&mut report.conflicts);
        self.journal
            .run(move |journal| {
                // The undo may have been made, and its report must not be lost over a hint.
                let _ = blockers::name(journal, &mut report);
                Ok(report)
            })
            .await
    }

    /// Chooses the records once the writes that came before this undo have ended: "the latest"
    /// may be one that is still running. With them come the bridges that it had to start.
    async fn choose(
        &self,
        asker: &Asker<'_>,
        request: &Request,
    ) -> Result<(Selection, Vec<Arc<Attachment>>)> {
        let started = self.settle_first(request).await?;
        self.outside.settle(&request.keys).await;
        let drain = async {
            if let Some(call) = asker.call {
                drop(call.caller.attachment.arrival.lock().await);
            }
            // A write passes through two queues: its window's, and then its place's.
            drop(self.kernel.queues.drain().await?);
            self.kernel.queues.drain().await
        };
        let busy = |_| {
            Problem::new("A write is still running.")
                .hint("Try again when it has finished, or give the id of the record to undo.")
        };
        let _turns = match request.ids.is_empty() {
            true => tokio::time::timeout(DRAIN_LIMIT, drain)
                .await
                .map_err(busy)??,
            false => Vec::new(),
        };
        let owner = asker.call.map(|call| Owner {
            client: call.checked.call().client.clone(),
            bridge: call.link().bridge.key.clone(),
            written: if request.ids.is_empty() {
                call.caller.written()
            } else {
                BTreeSet::new()
            },
        });
        if let (Some(call), Some(owner)) = (asker.call, &owner)
            && request.wants_latest()
            && owner.written.is_empty()
            && call.link().windows().await?.len() > 1
        {
            return Err(Problem::new(
                "Several Studios are open, and you have changed none of them since you connected.",
            )
            .hint("Find the record with `history`, and give its id in `ids`."));
        }
        let request = request.clone();
        let selection = self
            .journal
            .run(move |journal| select::select(journal, &request, owner.as_ref()));
        Ok((selection.await?, started))
    }

    /// After a crash the latest write may still be in doubt, and an undo must not pass over it.
    /// The bridges that this starts run for as long as they are held.
    async fn settle_first(&self, request: &Request) -> Result<Vec<Arc<Attachment>>> {
        let (own, mut held) = (request.clone(), Vec::new());
        let doubtful = self.journal.run(move |journal| doubtful(journal, &own));
        for row in doubtful.await? {
            let concerned = request.ids.is_empty() || request.ids.contains(&row.id);
            let Some(key) = row
                .bridge
                .as_ref()
                .filter(|_| concerned && self.kernel.settler.is_unsettled(row.id))
            else {
                continue;
            };
            let attachment = self
                .bridges
                .attach(BridgeSpec::recall(&self.home, key)?)
                .await;
            attachment.await_studio().await;
            held.push(attachment);
            self.kernel.settler.look_into(row.id).await;
            if self.kernel.settler.is_unsettled(row.id) && request.wants_latest() {
                return Err(Problem::new(format!(
                    "placeguard does not know yet what the latest write (record {}) did.",
                    row.id
                ))
                .hint("Try again in a moment, or give the id of the record to undo."));
            }
        }
        Ok(held)
    }
}

/// The writes that an undo may be for, and that may be in doubt.
fn doubtful(journal: &Journal, request: &Request) -> Result<Vec<Summary>> {
    let mut filter = Filter {
        outcomes: vec![Outcome::Unknown],
        ..Filter::default()
    };
    if request.wants_latest() {
        filter.outcomes.extend([Outcome::Applied, Outcome::Partial]);
        filter.limit = Some(1);
    }
    match request.start(journal)? {
        Some(start) => order::after(journal, start, &filter),
        None => journal.list(&filter),
    }
}

impl Tool for Undo {
    /// The records say which Studio it is for, and not its arguments.
    fn answer<'a>(&'a self, _: &'a Kernel, call: &'a CallContext) -> BoxFuture<'a, Answer> {
        Box::pin(async {
            self.answer_agent(call)
                .await
                .unwrap_or_else(|problem| failure(&problem))
        })
    }
}
