//! Taking back writes to entries. A person's undo needs no Studio; an agent's is a call of `cloud`,
//! and asks as any other write there.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use serde_json::json;

use super::client::Api;
use super::pending::QUEUE;
use super::plan::{Ending, Plan};
use super::reversal::Reversal;
use super::service::{Cloud, TOOL};
use super::write;
use crate::features::undo::{Asker, OutsideUndo, Report, Request, Selection};
use crate::kernel::gate::{Location, WritePermit};
use crate::kernel::{
    Attempt, CallContext, Effect, Routing, Sending, Sent, Stop, Unsent, WriteTarget, Written,
};
use crate::model::{Record, Scope, Window};
use crate::outside::Keys;
use crate::problem::{Problem, Result};
use crate::rpc::Answer;

impl OutsideUndo for Cloud {
    fn holds(&self, record: &Record) -> bool {
        record.intent.scope == Some(Scope::External) && Plan::of(&record.intent).is_some()
    }

    fn settle<'a>(&'a self, keys: &'a Keys) -> BoxFuture<'a, ()> {
        Box::pin(async {
            if let Ok(api) = self.api(keys) {
                self.pending.settle(&api).await;
            }
        })
    }

    fn undo<'a>(
        &'a self,
        asker: &'a Asker<'a>,
        request: &'a Request,
        selection: Selection,
    ) -> BoxFuture<'a, Result<Report>> {
        Box::pin(undo(self, asker, request, selection))
    }

    /// The call must pass the rules of both tools, in the Studio that its records were made from.
    fn ask<'a>(
        &'a self,
        asker: &'a Asker<'a>,
        call: &'a CallContext,
        records: &'a [Record],
    ) -> BoxFuture<'a, Result<Answer>> {
        Box::pin(async move {
            if !self.config.enabled {
                return Err(takes_a_person());
            }
            let (kernel, window) = (asker.kernel, window_of(call, records).await?);
            let ids = Vec::from_iter(records.iter().map(|record| record.id));
            let arguments = json!({ "action": "undo", "ids": ids, "studio": window.id });
            let allowed = kernel.would_allow(&call.checked, &Location::Studio(window));
            allowed.map_err(|unsent| asker.explain("undo", unsent))?;
            let (client, caller) = (&call.checked.call().client, Arc::clone(&call.caller));
            let checked = kernel
                .gate
                .check_own(client, caller.entry.as_deref(), TOOL, arguments);
            let call = CallContext::new(
                caller,
                checked,
                None,
                Routing::default(),
                call.exchange.clone(),
            );
            Ok(write::answer(self, kernel, &call).await)
        })
    }
}

fn takes_a_person() -> Problem {
    Problem::new("Undoing a write to a DataStore changes live data, so only the user can do it.")
        .hint("Ask the user to run `placeguard undo` in their own terminal.")
}

async fn undo(
    cloud: &Cloud,
    asker: &Asker<'_>,
    request: &Request,
    selection: Selection,
) -> Result<Report> {
    if !request.attended && !request.dry_run {
        return Err(takes_a_person());
    }
    let (api, records) = (cloud.api(&request.keys)?, selection.records.as_slice());
    let place = records
        .first()
        .and_then(|newest| newest.intent.place.clone());
    let mut effect = Reversing {
        cloud,
        api,
        request,
        records,
        reversal: None,
    };
    let written = asker
        .write("undo", &WriteTarget::outside(place, QUEUE), &mut effect)
        .await?;
    let mut reversal = effect.reversal.ok_or(Unsent::Needless)?;
    reversal.report.gaps.extend(selection.passed_over);
    match written {
        None => Ok(reversal.report),
        Some(Written {
            id,
            settlement,
            reply: Ok(Some(ending)),
            ..
        }) => Ok(reversal.ended(id, settlement, &ending)),
        Some(Written { id, settlement, .. }) => {
            let why = settlement.error.unwrap_or_default();
            Err(Problem::new(format!(
                "The undo was sent as record {id}, and its outcome is unknown. {why}"
            ))
            .hint(format!("See `placeguard audit show {id}`.")))
        }
    }
}

struct Reversing<'a> {
    cloud: &'a Cloud,
    api: Api,
    request: &'a Request,
    records: &'a [Record],
    reversal: Option<Reversal>,
}

impl Effect for Reversing<'_> {
    type Payload = Plan;
    type Reply = Option<Ending>;

    async fn prepare(&mut self, Attempt { intent, turn, .. }: &mut Attempt) -> Result<Plan, Stop> {
        let (cloud, request) = (self.cloud, self.request);
        let reversal = Reversal::of(&cloud.journal, &self.api, self.records, request).await?;
        let Reversal { plan, report } = self.reversal.insert(reversal);
        // Each step holds the etag that its write is conditional on.
        let digest = json!([plan.pre_state()?, report.changes, report.conflicts]).to_string();
        if !report.admits(request, &digest) {
            return Err(Stop::Unsent(Unsent::Needless));
        }
        cloud
            .pending
            .require_settled(&self.api, plan, turn.as_ref())
            .await?;
        intent.bridge = self
            .records
            .first()
            .and_then(|newest| newest.intent.bridge.clone());
        intent.arguments =
            json!({ "ids": report.undoes, "force": request.force, "partial": request.partial });
        (intent.scope, intent.pre_state) = (Some(Scope::External), plan.pre_state()?);
        intent.undoes.clone_from(&report.undoes);
        Ok(plan.clone())
    }

    async fn send(&mut self, permit: WritePermit<Plan>, _: &mut Sending) -> Sent<Option<Ending>> {
        self.cloud.pending.send(&self.api, permit).await
    }
}

async fn window_of(call: &CallContext, records: &[Record]) -> Result<Window> {
    let holds = |window: &Window, record: &Record| {
        record.intent.place.as_ref().is_some_and(|place| {
            let is_named = window.name == place.name && !place.beside.contains(&window.id);
            window.place_id == place.place_id && (place.place_id != 0 || is_named)
        })
    };
    let mut windows = call.link().windows().await?;
    windows.retain(|window| records.iter().all(|record| holds(window, record)));
    let first = records
        .first()
        .and_then(|it| it.intent.place.as_ref()?.studio.as_ref());
    windows.sort_by_key(|window| Some(&window.id) == first);
    windows.pop().ok_or_else(|| {
        Problem::new("The place that made this write is not open.")
            .hint("The user can run `placeguard undo`, which needs no Studio for a DataStore.")
    })
}
