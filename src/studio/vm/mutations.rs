//! Everything that may change a place, or Studio, by way of a VM.

use std::time::Duration;

use serde::de::IgnoredAny;

use super::carrier::{Guarded, Reply, Vm};
use super::self_test;
use crate::config::Geometry;
use crate::gate::Permit;
use crate::model::{BridgeKind, Change, asks_dry_run};
use crate::problem::Problem;
use crate::rpc::{Answer, ToolResult};
use crate::studio::exchange::Exchange;
use crate::studio::runtime::{
    Applied, Apply, Authority, Carrier, Fault, Loan, Mutation, Replayed, Run,
};

const FACTS: &str = include_str!("../../../plugin/doctor/facts.luau");

fn authority(permit: &Permit) -> Result<Authority, Fault> {
    let refusal = || Fault::NotRun(Problem::new("This permit allows no change."));
    let (record, protected) = permit.record().zip(permit.fence()).ok_or_else(refusal)?;
    Ok(Authority {
        record,
        grants: permit.grants().to_vec(),
        protected,
    })
}

impl Vm {
    /// Sends any mutation. For [`Mutation::Run`], the reply may be [`Guarded`].
    pub async fn mutate<T: Reply>(
        &self,
        mutation: &Mutation,
        authority: &Authority,
        exchange: Option<&Exchange>,
    ) -> Result<T, Fault> {
        let run = match mutation {
            Mutation::Run { run, .. } => Some(run),
            _ => None,
        };
        let way = self.way_for(run, exchange).await?;
        let body = way.runtime().mutate(&way, mutation, authority).await?;
        Ok(way.reply(body))
    }

    /// [`Self::mutate`], with no more rights than the permit gives.
    pub async fn step<T: Reply>(&self, permit: &Permit, mutation: Mutation) -> Result<T, Fault> {
        self.mutate(&mutation, &authority(permit)?, None).await
    }

    /// It takes no permit, since it can only stop what had one.
    pub async fn interrupt(&self, operation: &str) -> Result<IgnoredAny, Fault> {
        let operation = operation.to_owned();
        let mutation = Mutation::Interrupt { operation };
        self.mutate(&mutation, &Authority::default(), None).await
    }

    pub async fn put_back(&self, loan: Loan) -> Result<IgnoredAny, Fault> {
        let mutation = Mutation::PutBack(loan);
        self.mutate(&mutation, &Authority::default(), None).await
    }

    pub async fn apply(
        &self,
        permit: Permit,
        session: &str,
        operation: &str,
        steps: &[Vec<Change>],
        how: Apply,
    ) -> Result<Applied, Fault> {
        let mutation = Mutation::Apply {
            session: session.to_owned(),
            operation: operation.to_owned(),
            steps: steps.to_vec(),
            how,
        };
        self.step(&permit, mutation).await
    }

    pub async fn redo(
        &self,
        permit: Permit,
        session: &str,
        operation: &str,
        records: &[Replayed<'_>],
        partial: bool,
    ) -> Result<Applied, Fault> {
        let mutation = Mutation::Redo {
            session: session.to_owned(),
            operation: operation.to_owned(),
            records: records.iter().map(Into::into).collect(),
            partial,
        };
        self.step(&permit, mutation).await
    }

    /// Runs the caller's code behind the guard, with no more rights than its permit gives.
    pub async fn run(
        &self,
        permit: Permit,
        session: Option<&str>,
        operation: &str,
        deadline: Duration,
        geometry: Geometry,
        exchange: &Exchange,
    ) -> Result<Guarded, Fault> {
        let (call, code) = (permit.call(), permit.guarded_code().unwrap_or_default());
        let run = |geometry| {
            Run::of(call, code, operation, session, deadline, geometry).map_err(Fault::NotRun)
        };
        let Ok(authority) = authority(&permit) else {
            return self
                .run_read_only(&run(Geometry::Off)?, Some(exchange))
                .await;
        };
        let ours = call.bridge == BridgeKind::Native;
        let mutation = Mutation::Run {
            run: run(geometry)?,
            dry_run: permit.is_dry_run() || (ours && asks_dry_run(&call.arguments)),
        };
        self.mutate(&mutation, &authority, Some(exchange)).await
    }

    /// Runs the code of our own `run` tool bare, which a person must have approved.
    pub async fn run_unguarded(
        &self,
        permit: Permit,
        exchange: &Exchange,
    ) -> Result<Answer, Problem> {
        let code = permit
            .call()
            .arguments
            .get("code")
            .and_then(|code| code.as_str());
        match code.filter(|_| permit.may_edit() && permit.guarded_code().is_none()) {
            Some(code) if self.needs_plugin() => {
                let plugin = self.plugin().await?;
                Ok(match plugin.run(self.data_model(), code.to_owned()).await {
                    Ok(Ok(value)) => ToolResult::text(value).close(),
                    Ok(Err(thrown)) => ToolResult::error(thrown).close(),
                    Err(Fault::Lost(problem)) => return Err(problem),
                    Err(fault) => ToolResult::error(fault.to_string()).close(),
                })
            }
            Some(code) => {
                self.send(self.arguments(code.to_owned()), Some(exchange))
                    .await
            }
            None => Err(Problem::new("This permit does not cover unguarded code.")),
        }
    }

    /// Runs the self-test's own chunk, which makes and removes a folder of scratch objects.
    pub async fn check_facts(&self, permit: Permit) -> Result<String, Fault> {
        authority(&permit)?;
        self.best_way().await?.evaluate(FACTS.to_owned()).await
    }

    /// Starts a solo test with the bridge's own tool, if it has one that works where Luau may not.
    pub async fn press_play(&self, permit: &Permit) -> Option<Result<(), Fault>> {
        let (tool, arguments) = self.adapter.play_button()?;
        let arguments = self.link.aimed(self.adapter, &self.window, arguments);
        let press = async {
            authority(permit)?;
            let call = self.link.call(tool, arguments, Some(&self.window.id), None);
            let answer = self.link.within(self.link.patience, call).await;
            let reply = ToolResult::open(&answer.map_err(Fault::Lost)?);
            match reply.is_error {
                true => Err(Fault::NotRun(Problem::new(reply.joined_text()))),
                false => Ok(()),
            }
        };
        Some(press.await)
    }

    /// Starts a solo playtest, tries the engine in it, and stops it. It gives a line for each fact.
    pub async fn check_playtest(&self, permit: Permit) -> Result<String, Fault> {
        authority(&permit)?;
        self_test::play(&*self.plugin().await.map_err(Fault::NotRun)?).await
    }
}
