//! The self-test's playtest. `plugin/doctor/playtest.luau` holds its steps.

use std::time::Duration;

use crate::kernel::gate::Lease;
use crate::problem::Problem;
use crate::studio::adapter::EDIT;
use crate::studio::plugin::Peer;
use crate::studio::runtime::Fault;

const STEPS: &str = include_str!("../../../plugin/doctor/playtest.luau");

/// For a start, a stop, and each DataModel's facts.
const STEP_LIMIT: Duration = Duration::from_secs(60);
/// As long as the largest part of the runtime may be.
const LONG_CODE: usize = 190_000;

async fn step(
    plugin: &Peer,
    data_model: &str,
    name: &str,
    lease: Option<&Lease>,
) -> Result<String, Fault> {
    let step = plugin.evaluate(data_model, format!("{STEPS}\0{name}"), lease);
    let silence = |_| Fault::Lost(Problem::new("Studio did not answer in time."));
    let ended = tokio::time::timeout(STEP_LIMIT, step).await;
    ended.map_err(silence)?
}

fn line(fact: &str, problem: Option<String>) -> String {
    let problem = problem.unwrap_or_default().replace(char::is_control, " ");
    format!("{fact}\t{problem}\n")
}

async fn facts(plugin: &Peer, data_model: &str, name: &str, lease: Option<&Lease>) -> String {
    let lines = step(plugin, data_model, name, lease).await;
    let fact = format!("The test's step `{name}` runs");
    lines.unwrap_or_else(|fault| line(&fact, Some(fault.to_string())))
}

async fn carries_long_text(plugin: &Peer) -> Option<String> {
    let text = "é€".repeat(LONG_CODE / 5);
    let echo = plugin.evaluate("server", format!("return '{text}'"), None);
    match tokio::time::timeout(STEP_LIMIT, echo).await {
        Ok(Ok(echoed)) => (echoed != text).then(|| "it came back altered".to_owned()),
        Ok(Err(fault)) => Some(fault.to_string()),
        Err(_) => Some("it never came back".to_owned()),
    }
}

/// Starts a solo playtest, tries the engine in it, and stops it. It gives a line for each fact.
pub async fn play(plugin: &Peer, lease: &Lease) -> Result<String, Fault> {
    step(plugin, EDIT, "start", Some(lease)).await?;
    let joined = plugin.await_data_models(STEP_LIMIT, |names| names.len() > 1);
    let missing = (!joined.await).then(|| plugin.missing("client-1").to_string());
    let mut lines = line("A playtest's server and client reach the plugin", missing);
    if plugin.reaches("server").await {
        let long = carries_long_text(plugin).await;
        lines += &line("Long code and a long reply cross between DataModels", long);
        lines += &facts(plugin, "server", "server", Some(lease)).await;
        lines += &facts(plugin, "client-1", "client", Some(lease)).await;
        // What it has started, it stops whatever has happened since. The reply may go down with the server.
        let _ = step(plugin, "server", "stop", None).await;
        lines += &facts(plugin, EDIT, "ended", None).await;
    }
    Ok(lines)
}
