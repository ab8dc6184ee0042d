//! `skills`. A skill that is run is read before the gate, and from then on the call is a `run` of
//! that text with those permissions. So they are what is checked, approved and journalled.

use futures_util::future::BoxFuture;
use serde::Deserialize;
use serde_json::{Value, json};

use super::name::Name;
use super::report::Details;
use super::skill::Skill;
use super::store::{By, Store};
use crate::features::calls::{Served, Tool};
use crate::home::Home;
use crate::kernel::gate::Lease;
use crate::kernel::{Caller, Routing};
use crate::model::{Arguments, Call};
use crate::policy::Permission;
use crate::problem::{Context, Problem, Result};
use crate::rpc::{Answer, ToolResult};

pub struct SkillsTool(pub Home);

impl Tool for SkillsTool {
    fn prepare<'a>(&'a self, _: &'a Caller, call: &'a mut Call) -> BoxFuture<'a, Result<()>> {
        Box::pin(prepare(&self.0, call))
    }

    /// A change goes by the mode of the agent's Studio, which may be in Edit mode alone.
    fn routing(&self, arguments: &Arguments) -> Routing {
        let action = arguments.get("action").and_then(Value::as_str);
        Routing {
            placeless: matches!(action, Some("list" | "get")),
            ..Routing::default()
        }
    }

    fn serve<'a>(&'a self, served: Served<'a>) -> BoxFuture<'a, Result<Answer>> {
        Box::pin(serve(&self.0, served))
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Action {
    List,
    Get,
    Save,
    Delete,
    Rollback,
    Run,
}

/// Some clients send an empty or zero value for an argument that they do not use.
#[derive(Deserialize)]
struct Request {
    action: Action,
    #[serde(default)]
    name: String,
    #[serde(default)]
    source: String,
    #[serde(default)]
    snapshot: u32,
    #[serde(default)]
    dry_run: bool,
}

impl Request {
    /// An argument that would be passed over in silence is refused.
    fn of(arguments: &Arguments) -> Result<Self> {
        let request = Self::deserialize(arguments).context("the arguments cannot be read")?;
        let is = |action| request.action == action;
        let stray = if !request.source.is_empty() && !is(Action::Save) {
            "`source` can only be used with save."
        } else if request.snapshot != 0 && !is(Action::Get) && !is(Action::Rollback) {
            "`snapshot` can only be used with get and rollback."
        } else if request.dry_run && !is(Action::Run) {
            "`dry_run` can only be used with run."
        } else if request.name.is_empty() && !is(Action::List) {
            "this action needs `name`."
        } else if request.source.is_empty() && is(Action::Save) {
            "save needs `source`."
        } else {
            return Ok(request);
        };
        Err(Problem::new(stray))
    }
}

async fn on_disk<T: Send + 'static>(
    home: &Home,
    work: impl FnOnce(Store) -> Result<T> + Send + 'static,
) -> Result<T> {
    let store = Store::of(home);
    let done = tokio::task::spawn_blocking(move || work(store)).await;
    done.context("the skills cannot be read")?
}

async fn prepare(home: &Home, call: &mut Call) -> Result<()> {
    let request = Request::of(&call.arguments)?;
    if request.action == Action::Run {
        let name: Name = request.name.parse()?;
        let skill = on_disk(home, move |store| store.runnable(&name)).await?;
        let mut put = |key: &str, value| call.arguments.insert(key.to_owned(), value);
        put("permissions", json!(skill.permissions));
        put("code", json!(skill.source));
    }
    Ok(())
}

async fn serve(home: &Home, served: Served<'_>) -> Result<Answer> {
    let call = served.call.checked.call();
    let (request, by) = (Request::of(&call.arguments)?, call.client.clone());
    let lease = served.lease();
    let work = move |store| {
        lease.as_ref().map_or(Ok(()), Lease::test)?;
        answer(&store, &request, By::Agent(&by))
    };
    Ok(match on_disk(home, work).await {
        Ok(data) => ToolResult::data(data).close(),
        Err(problem) => ToolResult::error(problem.to_string()).close(),
    })
}

fn answer(store: &Store, request: &Request, by: By) -> Result<Value> {
    let snapshot = Some(request.snapshot).filter(|number| *number != 0);
    let name = || request.name.parse::<Name>();
    let made = match request.action {
        Action::List => return Ok(json!({ "capsules": store.list()? })),
        Action::Get => return Ok(json!(store.details(&name()?, snapshot)?)),
        Action::Save => store.save(&name()?, &Skill::compiled(&request.source)?, by)?,
        Action::Delete => store.delete(&name()?, by)?,
        Action::Rollback => store.roll_back(&name()?, snapshot, by)?,
        Action::Run => {
            return Err(Problem::new(
                "A skill can only run as Luau that placeguard checks.",
            ));
        }
    };
    let details = store.details(&name()?, Some(made.number))?;
    Ok(json!({
        "name": details.summary.name,
        "snapshot": made.number,
        "deleted": details.summary.deleted,
        "permissions": details.summary.skill.permissions,
        "ungranted": details.summary.ungranted,
        "needs": details.needs,
        "warnings": warnings(&details),
    }))
}

fn warnings(details: &Details) -> Vec<String> {
    let (name, mut all) = (&details.summary.name, Vec::new());
    all.extend(details.summary.problem.clone());
    if !details.undeclared.is_empty() {
        all.push(format!(
            "It seems to need {}, and would be stopped there. Declare that in a `-- @permissions` line at the top.",
            Permission::list(details.undeclared.clone())
        ));
    }
    if !details.summary.ungranted.is_empty() {
        all.push(format!(
            "It runs once the user has run `placeguard skills grant {name}` in their own terminal."
        ));
    }
    all
}
