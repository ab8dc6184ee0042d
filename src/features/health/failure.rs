//! Telling an agent whose call has failed what has become of Studio.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio::time::timeout;

use super::known::Known;
use super::monitor::{FIRST_PAUSE, Monitor, PATIENCE, bridged_vm, census};
use super::state::State;
use crate::features::calls::with_note;
use crate::kernel::CallContext;
use crate::rpc::{Answer, ToolResult};
use crate::studio::Vm;
use crate::studio::app::{Contact, Pulse};
use crate::studio::plugin::Hub;

/// In bytes. A longer result comes from a Studio that works.
const LONGEST_FAILURE: usize = 8 * 1024;
/// How long a failure waits for the system to show why Studio has gone quiet.
const DECIDING_TIME: Duration = Duration::from_millis(1500);
const MOST_TOLD: usize = 64;

/// The answer of a call that began at `began`. A failure gains a note if a Studio is in trouble.
pub async fn explain(
    monitor: &Monitor,
    call: &CallContext,
    answer: Answer,
    began: Instant,
) -> Answer {
    if call.routing.placeless || call.link().place_file().is_some() {
        return answer;
    }
    let is_long = matches!(&answer, Ok(result) if result.get().len() > LONGEST_FAILURE);
    if is_long || !ToolResult::reports_error(&answer) {
        meet_bridges_studios(call);
        return answer;
    }
    let Some(note) = Box::pin(trouble(monitor, call, began.elapsed())).await else {
        return answer;
    };
    let reply = ToolResult::open(&answer);
    with_note(call, answer, reply, &note)
}

/// Reads never have a bridge list its Studios, so that is done once, after the first.
fn meet_bridges_studios(call: &CallContext) {
    if call.link().is_first_success() && call.link().lists_studios() {
        let link = Arc::clone(call.link());
        tokio::spawn(async move {
            if !census().await.on_bridges().is_empty() {
                let _ = link.windows().await;
            }
        });
    }
}

async fn trouble(monitor: &Monitor, call: &CallContext, took: Duration) -> Option<String> {
    let link = call.link();

    if link.lists_studios() && took >= monitor.hang_after.min(link.timeout) {
        probe_bridges_studios(monitor, call).await;
    }
    let concerns = |it: &Known| it.is_watched() && (it.is_by_plugin() || it.is_on(link));
    let is_unclear = |it: &Known| concerns(it) && it.is_undecided && it.process.is_some();
    let began = Instant::now();
    let mut roster = monitor.review_now().await;
    while roster.0.iter().any(is_unclear) && began.elapsed() < DECIDING_TIME {
        drop(roster);
        tokio::time::sleep(FIRST_PAUSE).await;
        roster = monitor.review_now().await;
    }
    let (named, client) = (call.named_studio(), &call.caller.connection);
    let is_well = |it: &Known| it.state == State::Responding && it.is_open();
    let has_another = roster.0.iter().any(|it| concerns(it) && is_well(it));
    let mut notes = Vec::new();
    for known in roster.0.iter_mut().filter(|it| concerns(it)) {
        // Beside a Studio that works, most failures have other causes, and once is enough.
        let is_named = named.as_ref() == Some(&known.window.id);
        let is_new = !known.told.contains(client);
        if known.state != State::Responding && (is_new || is_named || !has_another) {
            known.told.insert(0, client.clone());
            known.told.dedup();
            known.told.truncate(MOST_TOLD);
            notes.push(known.describe());
        }
    }
    (!notes.is_empty()).then(|| notes.join("\n"))
}

/// A bridge has no heartbeat, so after a call that failed slowly each Studio gets a quick question.
async fn probe_bridges_studios(monitor: &Monitor, call: &CallContext) {
    let link = call.link();
    let is_well =
        |it: &&Known| it.is_on(link) && it.is_watched() && it.contact().pulse == Pulse::Beating;
    let mut verdicts = Vec::new();
    for known in monitor.review_now().await.0.iter().filter(is_well) {
        let (told, verdict) = oneshot::channel();
        let (plugins, contact) = (
            Arc::clone(&monitor.bridges.plugins),
            Arc::clone(&known.contact),
        );
        bridged_vm(known).map(|vm| tokio::spawn(probe_studio(plugins, vm, contact, told)));
        verdicts.push(verdict);
    }
    join_all(verdicts).await;
}

/// Asks until it answers or is no longer listed. `told` is dropped at the first finding.
async fn probe_studio(
    plugins: Arc<Hub>,
    vm: Vm,
    contact: Arc<Mutex<Contact>>,
    told: oneshot::Sender<()>,
) {
    let mut told = Some(told);
    let patience = PATIENCE.min(vm.link().timeout / 2);
    let feel = |pulse| {
        contact.lock().pulse = pulse;
        plugins.news.notify_one();
    };
    loop {
        let mut asked = std::pin::pin!(vm.identify());
        let (is_prompt, answer) = match timeout(patience, &mut asked).await {
            Ok(answer) => (true, answer),
            Err(_) => {
                feel(Pulse::Silent);
                told.take();
                (false, asked.await)
            }
        };
        if answer.is_ok() {
            return feel(Pulse::Beating);
        }
        let windows = timeout(PATIENCE, vm.link().windows()).await;
        // If the bridge cannot say, it may still be there, and nothing else would clear its silence.
        let windows = windows.ok().and_then(Result::ok);
        match windows.is_none_or(|all| all.iter().any(|it| it.id == vm.window.id)) {
            // A prompt refusal, as in a playtest, is an answer too.
            true if is_prompt => return feel(Pulse::Beating),
            true => {}
            false => return,
        }
    }
}
