//! The skills that a person runs from the page. A run outlives the request that began it, so that
//! one which waits for an approval keeps its result, whatever the page shows meanwhile.

use std::collections::VecDeque;
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::{Value, json};
use tokio::sync::watch;

use crate::config::Config;
use crate::controller::{Probe, StudioStatus};
use crate::front::client::{self, flush_journal};
use crate::front::once;
use crate::front::socket::{Channel, Purpose};
use crate::home::Home;
use crate::journal::{self, Journal};
use crate::model::{Arguments, Outcome, SHELL_ENTRY};
use crate::problem::{Context, Problem, Result};
use crate::rpc::ToolResult;
use crate::studio::BridgeSpec;
use crate::studio::places::{self, PlaceChoice};

/// The client that they are recorded under.
const CLIENT: &str = "dashboard";
/// How many are listed, besides any older one that has not finished.
const KEPT: usize = 10;
const POLL: Duration = Duration::from_millis(200);

/// `Run` in `dashboard/types.d.ts`.
#[derive(Clone, Serialize)]
pub struct Run {
    time: Timestamp,
    call: Arguments,
    /// The name of the place that it runs in.
    place: Option<String>,
    #[serde(flatten)]
    progress: Progress,
}

#[derive(Clone, Serialize)]
#[serde(tag = "state", rename_all = "lowercase")]
enum Progress {
    Running,
    Waiting { request: i64 },
    Finished { failed: bool, text: String },
}

/// Newest first.
#[derive(Default)]
pub struct Runs(Mutex<VecDeque<watch::Receiver<Run>>>);

impl Run {
    fn is_finished(&self) -> bool {
        matches!(self.progress, Progress::Finished { .. })
    }
}

impl Runs {
    /// Returns once the run has finished, or waits for a person. It passes the gate as an agent's
    /// call does, on the bridge that was last used.
    pub async fn start(&self, home: &Home, mut call: Arguments) -> Result<Run> {
        let bridge = last_bridge(home)?;
        once::require_skills(&Config::load(home)?, &bridge)?;
        call.insert("action".to_owned(), "run".into());
        let place = aim(home, &bridge, &mut call).await?;
        let mut run = self.join_or_spawn(home, bridge, call, place);
        let news = run.wait_for(|run| !matches!(run.progress, Progress::Running));
        Ok(news.await.context("The run was interrupted")?.clone())
    }

    pub fn latest(&self) -> Vec<Run> {
        Vec::from_iter(self.0.lock().iter().map(|run| run.borrow().clone()))
    }

    pub fn unfinished(&self) -> usize {
        let runs = self.0.lock();
        runs.iter()
            .filter(|run| !run.borrow().is_finished())
            .count()
    }

    /// Two runs of one call would share a request, and both go on from its approval.
    fn join_or_spawn(
        &self,
        home: &Home,
        bridge: BridgeSpec,
        call: Arguments,
        place: Option<String>,
    ) -> watch::Receiver<Run> {
        let mut runs = self.0.lock();
        let is_same = |run: &Run| !run.is_finished() && run.call == call;
        if let Some(same) = runs.iter().find(|run| is_same(&run.borrow())) {
            return same.clone();
        }
        let (teller, run) = watch::channel(Run {
            time: journal::now(),
            call: call.clone(),
            place,
            progress: Progress::Running,
        });
        runs.push_front(run.clone());
        while runs.len() > KEPT && runs.back().is_some_and(|run| run.borrow().is_finished()) {
            runs.pop_back();
        }
        let home = home.clone();
        tokio::spawn(async move {
            let tell = |progress| teller.send_modify(|run| run.progress = progress);
            let ended = see_through(&home, bridge, call, &tell).await;
            flush_journal(&home).await;
            let (failed, text) = match ended {
                Ok(result) => (result.is_error, readable(&result)),
                Err(problem) => (true, problem.to_string()),
            };
            tell(Progress::Finished { failed, text });
        });
        run
    }
}

fn last_bridge(home: &Home) -> Result<BridgeSpec> {
    BridgeSpec::last_used(home)
        .map_err(|problem| problem.hint("Connect an MCP client to placeguard first."))
}

/// It starts the controller and the bridge if it must.
async fn open_studios(home: &Home, bridge: BridgeSpec) -> Result<Vec<StudioStatus>> {
    let probe: Probe = client::ask(home, &Purpose::Probe(bridge)).await?;
    Ok(probe.status.studios)
}

fn choices_among(studios: &[StudioStatus]) -> Vec<PlaceChoice> {
    places::choices(&Vec::from_iter(studios.iter().map(StudioStatus::selector)))
}

/// The places that a skill can run in.
pub async fn choices(home: &Home) -> Result<Vec<PlaceChoice>> {
    Ok(choices_among(
        &open_studios(home, last_bridge(home)?).await?,
    ))
}

/// Binds a call to the Studio that has the chosen place open now, or to the only one, and names
/// that place. A window's id may not last from the form to the run, so the page sends none.
async fn aim(home: &Home, bridge: &BridgeSpec, call: &mut Arguments) -> Result<Option<String>> {
    let studios = open_studios(home, bridge.clone()).await?;
    let chosen = call.get("studio").and_then(Value::as_str);
    let mut fitting = (studios.iter().zip(choices_among(&studios)))
        .filter(|(studio, _)| chosen.is_none_or(|chosen| studio.selector().is(chosen)));
    match (fitting.next(), fitting.next(), chosen) {
        (Some((studio, choice)), None, _) => {
            call.insert("studio".to_owned(), studio.id.clone().into());
            Ok(Some(choice.name))
        }
        (None, _, Some(_)) => Err(Problem::new("That place is no longer open.")
            .hint("Open it in Studio, or close this and choose another.")),
        // The gate says that there is no Studio, or which there are.
        _ => Ok(None),
    }
}

/// Does what "Pending" tells an agent to do. The one connection keeps the controller from leaving.
async fn see_through(
    home: &Home,
    bridge: BridgeSpec,
    call: Arguments,
    tell: &impl Fn(Progress),
) -> Result<ToolResult> {
    let mut channel = Channel::for_mcp(home, bridge, SHELL_ENTRY, true).await?;
    let (params, mut sent) = (json!({ "name": "skills", "arguments": call }), 0);
    loop {
        sent += 1;
        let answer = channel.request(sent, CLIENT, "tools/call", params.clone());
        let result = ToolResult::open(&answer.await?);
        let pending = once::pending_request(&once::plain(&result));
        let Some(request) = pending.filter(|_| result.is_error) else {
            return Ok(result);
        };
        tell(Progress::Waiting { request });
        tokio::select! {
            answered = await_answer(home, request) => answered?,
            () = async { while channel.lines.next().await.is_some() {} } => {
                let cause = "placeguard's controller stopped while this run was waiting for your approval.";
                return Err(Problem::new(cause).hint("Run `placeguard audit` to see whether it ran."));
            }
        }
        tell(Progress::Running);
    }
}

/// Returns once the same call again would go on with the run, and fails if it would begin another.
async fn await_answer(home: &Home, id: i64) -> Result<()> {
    loop {
        tokio::time::sleep(POLL).await;
        let home = home.clone();
        let look = move || Journal::open(&home)?.existing(id);
        let request = tokio::task::spawn_blocking(look).await;
        let request = request.context("The run was interrupted")??;
        match (request.settlement.outcome, request.intent.resumes) {
            (Outcome::Waiting, _) => {}
            // A paused call keeps its result for the repeat, however it has ended.
            (Outcome::Approved, None) | (_, Some(_)) => return Ok(()),
            (outcome, None) => {
                let cause = format!("It did not continue, because request {id} is now {outcome}.");
                return Err(Problem::new(cause).hint("Run it again to get a new request."));
            }
        }
    }
}

/// What a run printed and returned, and then its other facts and its note.
fn readable(result: &ToolResult) -> String {
    let whole = once::plain(result);
    let Some(Value::Object(data)) = &result.structured else {
        return whole;
    };
    let shown = |value: &Value| match value {
        Value::String(text) => match serde_json::from_str::<Value>(text) {
            Ok(table) if table.is_object() || table.is_array() => format!("{table:#}"),
            _ => text.clone(),
        },
        other => other.to_string(),
    };
    let body = json!(data);
    let places = [
        "/output",
        "/value",
        "/error",
        "/warnings",
        "/dry_run/summary",
        "/dry_run/changes",
    ];
    let found = places.iter().filter_map(|place| body.pointer(place));
    let items = found.flat_map(|it| {
        it.as_array()
            .map_or(std::slice::from_ref(it), Vec::as_slice)
    });
    // The first line is the same data, as JSON.
    let notes = whole.lines().skip(1).map(str::to_owned);
    Vec::from_iter(items.map(shown).chain(notes)).join("\n")
}
