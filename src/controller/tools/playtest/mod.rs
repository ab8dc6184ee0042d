//! `playtest` and `input`. `docs/playtests.md` describes them.

mod action;
mod controllers;
mod patch;
mod program;
mod restore;
mod session;
mod stage;
mod store;
mod test;

use std::time::Duration;

use serde_json::{Value, json};

pub(in crate::controller) use stage::Playtests;

use super::{Native, Served};
use crate::controller::luau::deed;
use crate::controller::queue::Turn;
use crate::problem::{Problem, Result};
use crate::rpc::{Answer, ToolResult};
use crate::studio::runtime::{Fault, Need, Performance, Role};
use action::Action;
use stage::Stage;

pub(super) const TOOL: Native = Native::new("playtest", |served| Box::pin(serve(served)))
    .prepared(|_, _, call| Box::pin(async move { Action::of(call)?.check() }))
    .guards();

pub(super) const INPUT: Native = Native::new("input", |served| Box::pin(serve(served)))
    .prepared(|_, _, call| Box::pin(async move { Action::of(call)?.check() }));

/// What an action of `input` may take beyond the seconds that it names: a few slow frames.
const TIME_FOR_AN_ACTION: Duration = Duration::from_secs(1);
const TIME_FOR_INPUT: Duration = Duration::from_secs(10);

/// Why an action gave no result.
enum Failure {
    Certain(Problem),
    /// The request was sent, and may have run.
    Unknown(Problem),
    /// The guard stopped its code for a person.
    Needs(Box<Need>),
}

type Done<T = ToolResult> = Result<T, Failure>;

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        Self::Certain(problem)
    }
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Lost(problem) => Self::Unknown(problem),
            Fault::NotRun(problem) => Self::Certain(problem),
            Fault::OtherPlace => Self::Certain(Problem::new(fault.to_string())),
        }
    }
}

async fn serve(mut served: Served<'_>) -> Result<Answer> {
    let job = served.job;
    let _busy = job.exchange.busy();
    let action = Action::of(served.permit.call())?;
    let turn = served.write.as_mut().and_then(|write| write.turn.take());
    let asked = served.write.as_ref().map(|write| write.need);
    let done = match Stage::of(served).await {
        // In a task of its own, so that a test is cleaned up even if its client has left.
        Ok(stage) => (tokio::spawn(stage.act(action, turn)).await)
            .unwrap_or_else(|error| Err(Failure::Unknown(Problem::new(error.to_string())))),
        Err(problem) => Err(problem.into()),
    };
    match done {
        Ok(result) => Ok(result.close()),
        Err(Failure::Certain(problem)) => Ok(ToolResult::error(problem.to_string()).close()),
        Err(Failure::Unknown(problem)) => Err(problem),
        Err(Failure::Needs(need)) => {
            let cause = format!("Stopped to ask a person: {}.", deed(need.line, &need.what));
            if let Some(asked) = asked {
                asked.get_or_init(|| *need);
            }
            Ok(ToolResult::error(cause).close())
        }
    }
}

impl Stage {
    async fn act(self, action: Action, turn: Option<Turn>) -> Done {
        match action {
            Action::Start { setup, timeout } => self.start(setup, timeout).await,
            Action::Stop { timeout } => self.stop(timeout).await,
            Action::Status => Ok(ToolResult::data(self.status().await?.to_json())),
            Action::AddPlayers { players, timeout } => self.add_players(players, timeout).await,
            Action::RunUntil(wait) => self.run_until(&wait).await,
            Action::Install(install) => self.install(install).await,
            Action::Uninstall { name, dm } => self.uninstall(&name, dm.as_ref()).await,
            Action::List => self.list(),
            Action::Hotpatch(patch) => self.hotpatch(&patch).await,
            Action::Push { paths, dm } => self.push(&paths, &dm).await,
            Action::Test(test) => self.test(&test, turn).await,
            Action::Input(input) => self.input(&input).await,
        }
    }

    async fn run_until(&self, wait: &action::RunUntil) -> Done {
        let performance = Performance {
            role: Role::Predicate,
            code: wait.code(),
            arguments: wait.args.clone(),
            name: None,
            limit: wait.limit(),
        };
        let (mut body, summary) = self.run_to_end(&wait.dm, performance).await?;
        body.sort_keys();
        body.insert("elapsed_ms".to_owned(), summary.duration_ms.into());
        if !summary.output.is_empty() {
            body.insert("output".to_owned(), summary.output.into());
        }
        let met = body.get("met") == Some(&Value::Bool(true));
        Ok(verdict(met, body.into()))
    }

    async fn input(&self, input: &action::Input) -> Done {
        let count = u32::try_from(input.actions.len()).unwrap_or(u32::MAX);
        let performance = Performance {
            role: Role::Input,
            code: String::new(),
            arguments: json!({ "actions": input.actions }),
            name: None,
            limit: input.duration() + TIME_FOR_INPUT + TIME_FOR_AN_ACTION * count,
        };
        let (body, _) = self.run_to_end(&input.dm, performance).await?;
        Ok(ToolResult::data(body.into()))
    }
}

/// Data that is an error unless `passed`, so that `placeguard call` exits with 1.
fn verdict(passed: bool, body: Value) -> ToolResult {
    let mut result = ToolResult::data(body);
    result.is_error = !passed;
    result
}
