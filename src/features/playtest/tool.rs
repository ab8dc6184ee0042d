//! `playtest` and `input`.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use serde_json::{Value, json};

use super::action::{self, Action};
use super::failure::{Done, Failure, verdict};
use super::program::run_to_end;
use super::stage::{Playtests, Stage};
use super::{patch, scripts, session, test};
use crate::features::calls::{Served, Tool};
use crate::kernel::receipt::action_at;
use crate::kernel::{Caller, Routing, Turn};
use crate::model::{Arguments, Call};
use crate::problem::{Problem, Result};
use crate::rpc::{Answer, ToolResult};
use crate::studio::runtime::{Performance, Role};

/// What an action of `input` may take beyond the seconds that it names: a few slow frames.
const TIME_FOR_AN_ACTION: Duration = Duration::from_secs(1);
const TIME_FOR_INPUT: Duration = Duration::from_secs(10);

/// Both tools. Only `playtest` runs a client's code.
pub struct PlaytestTool {
    pub playtests: Arc<Playtests>,
    pub guards: bool,
}

impl Tool for PlaytestTool {
    fn prepare<'a>(&'a self, _: &'a Caller, call: &'a mut Call) -> BoxFuture<'a, Result<()>> {
        Box::pin(async { Action::of(call)?.check() })
    }

    fn routing(&self, arguments: &Arguments) -> Routing {
        // A start that also carries a `source` must not pass for a patch.
        let text = |name: &str| arguments.get(name)?.as_str();
        let patches = self.guards && text("action") == Some("hotpatch") && text("source").is_some();
        Routing {
            guards: self.guards,
            patches,
            ..Routing::default()
        }
    }

    fn serve<'a>(&'a self, served: Served<'a>) -> BoxFuture<'a, Result<Answer>> {
        Box::pin(serve(&self.playtests, served))
    }
}

async fn serve(playtests: &Arc<Playtests>, mut served: Served<'_>) -> Result<Answer> {
    let _busy = served.call.exchange.busy();
    let action = Action::of(served.call.checked.call())?;
    let turn = served.write.as_mut().and_then(|write| write.turn.take());
    let asked = served.write.as_ref().map(|write| write.need);
    let done = match Stage::of(playtests, &served).await {
        // In a task of its own, so that a test is cleaned up even if its client has left.
        Ok(stage) => (tokio::spawn(act(stage, action, turn)).await)
            .unwrap_or_else(|error| Err(Failure::Unknown(Problem::new(error.to_string())))),
        Err(problem) => Err(problem.into()),
    };
    match done {
        Ok(result) => Ok(result.close()),
        Err(Failure::Certain(problem)) => Ok(ToolResult::error(problem.to_string()).close()),
        Err(Failure::Unknown(problem)) => Err(problem),
        Err(Failure::Needs(need)) => {
            let cause = format!(
                "Stopped to ask for the user's approval: {}.",
                action_at(need.line, &need.what)
            );
            if let Some(asked) = asked {
                asked.get_or_init(|| *need);
            }
            Ok(ToolResult::error(cause).close())
        }
    }
}

async fn act(stage: Stage, action: Action, turn: Option<Turn>) -> Done {
    match action {
        Action::Start { setup, timeout } => session::start(&stage, setup, timeout).await,
        Action::Stop { timeout } => session::stop(&stage, timeout).await,
        Action::Status => Ok(ToolResult::data(stage.status().await?.to_json())),
        Action::AddPlayers { players, timeout } => {
            session::add_players(&stage, players, timeout).await
        }
        Action::RunUntil(wait) => run_until(&stage, &wait).await,
        Action::Install(install) => scripts::install(&stage, install).await,
        Action::Uninstall { name, dm } => scripts::uninstall(&stage, &name, dm.as_ref()).await,
        Action::List => scripts::list(&stage),
        Action::Hotpatch(patch) => patch::hotpatch(&stage, &patch).await,
        Action::Push { paths, dm } => patch::push(&stage, &paths, &dm).await,
        Action::Test(test) => test::test(&stage, &test, turn).await,
        Action::Input(actions) => input(&stage, &actions).await,
    }
}

async fn run_until(stage: &Stage, wait: &action::RunUntil) -> Done {
    let performance = Performance {
        role: Role::Predicate,
        code: wait.code(),
        arguments: wait.args.clone(),
        name: None,
        limit: wait.limit(),
    };
    let (mut body, summary) = run_to_end(stage, &wait.dm, performance).await?;
    body.sort_keys();
    body.insert("elapsed_ms".to_owned(), summary.duration_ms.into());
    if !summary.output.is_empty() {
        body.insert("output".to_owned(), summary.output.into());
    }
    let met = body.get("met") == Some(&Value::Bool(true));
    Ok(verdict(met, body.into()))
}

async fn input(stage: &Stage, input: &action::Input) -> Done {
    let count = u32::try_from(input.actions.len()).unwrap_or(u32::MAX);
    let performance = Performance {
        role: Role::Input,
        code: String::new(),
        arguments: json!({ "actions": input.actions }),
        name: None,
        limit: input.duration() + TIME_FOR_INPUT + TIME_FOR_AN_ACTION * count,
    };
    let (body, _) = run_to_end(stage, &input.dm, performance).await?;
    Ok(ToolResult::data(body.into()))
}
