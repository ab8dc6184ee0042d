//! Calls that outlast their client's patience.

use serde_json::{Value, json};

use super::{Reader, connected};
use crate::plugin::rig::{Installed, run};
use crate::scenarios::rig::{
    Client, OFFICIAL, Rig, Studio, failed, parsed, record_id, succeeded, text, until,
};

const CONFIG: &str = "job_after = '1ms'\nluau_deadline = '10m'\nnative_tools = true\n";

/// It edits, and then waits for a person.
const SLOW: &str = "Instance.new('Part', workspace).Name = 'Half'
    while not game.Lighting:GetAttribute('Go') do task.wait() end
    return 'finished'";

fn start(agent: &mut Client, code: &str) -> Value {
    let handle = parsed(run(agent, code));
    assert_eq!(handle["state"], "running");
    handle["job"].clone()
}

fn job(agent: &mut Client, action: &str, id: &Value) -> Value {
    agent.call("job", json!({ "action": action, "id": id, "wait": 45 }))
}

fn await_half(studio: &mut Studio) {
    until("the edit is half done", || {
        (studio.eval("return workspace:FindFirstChild('Half')") != "nil").then_some(())
    });
}

#[test]
fn a_long_call_goes_on_behind_a_handle_and_gives_its_own_result() {
    let rig = Installed::new(CONFIG);
    let (mut studio, mut agent) = connected(&rig, &[]);
    rig.ok(&["edit"]);
    let id = start(&mut agent, SLOW);
    await_half(&mut studio);
    let unfinished = agent.call("job", json!({ "action": "wait", "id": id, "wait": 0 }));
    assert!(text(&succeeded(unfinished)).contains("do not send it again"));

    let mut other = Client::start(rig.command(&["mcp", "--no-bridge"]), "other");
    failed(&job(&mut other, "cancel", &id), "no job with that id");
    assert_eq!(parsed(job(&mut other, "list", &id))["jobs"], json!([]));
    failed(&agent.call("job", json!({ "action": "wait" })), "`id`");

    // It outlives its client's connection.
    drop(agent);
    let mut agent = rig.client();
    assert_eq!(parsed(job(&mut agent, "status", &id))["state"], "running");
    studio.eval("game.Lighting:SetAttribute('Go', true)");
    let result = succeeded(job(&mut agent, "wait", &id));
    assert_eq!(result["structuredContent"]["value"], "finished");
    assert_eq!(rig.record(record_id(&result))["outcome"], "applied");
    failed(&job(&mut agent, "cancel", &id), "ended already");

    let broken = start(&mut agent, "task.wait(0.1); error('wrong')");
    failed(&job(&mut agent, "wait", &broken), "code:1: wrong");
    let jobs = parsed(job(&mut agent, "list", &id))["jobs"].take();
    assert_eq!([&jobs[0]["state"], &jobs[1]["state"]], ["failed", "done"]);
    let told = Reader::of(&mut agent, &["job"]).events;
    let told = Vec::from_iter(told.iter().map(|event| event["data"]["state"].clone()));
    assert_eq!(told, ["running", "done", "running", "failed"]);

    let printed = rig.ok(&["call", "run", r#"{"code": "task.wait(0.1); return 7"}"#]);
    assert!(printed.contains(r#""value":"7""#), "{printed}");
}

#[test]
fn cancelling_stops_an_edit_and_rolls_it_back_and_one_in_line_never_runs() {
    let rig = Installed::new(CONFIG);
    let (mut studio, mut agent) = connected(&rig, &[]);
    rig.ok(&["edit"]);
    let before = studio.dump();
    let first = start(&mut agent, SLOW);
    await_half(&mut studio);
    let second = start(&mut agent, "workspace.Door.Name = 'Ran'");
    let cancelled = text(&succeeded(job(&mut agent, "cancel", &second)));
    assert_eq!(cancelled, "Cancelled. Nothing was changed.");

    // Stopping one's own call takes no rights.
    rig.ok(&["safe"]);
    let cancelled = text(&succeeded(job(&mut agent, "cancel", &first)));
    assert!(cancelled.contains("was rolled back"), "{cancelled}");
    assert_eq!(
        parsed(job(&mut agent, "status", &first))["state"],
        "cancelled"
    );
    studio.is(&before);
    assert!(rig.applied().is_empty());
}

#[test]
fn an_edit_that_had_applied_is_undone_but_only_in_edit_mode() {
    let (rig, mut studio, mut agent) = Rig::with_config(OFFICIAL, CONFIG).editing();
    let before = studio.dump();
    let cancel_when_applied = |agent: &mut Client, studio: &mut Studio, mode| {
        rig.order("hold-reply", "Half");
        let id = start(agent, "Instance.new('Part', workspace).Name = 'Half'");
        await_half(studio);
        rig.ok(&[mode]);
        agent.call("job", json!({ "action": "cancel", "id": id, "wait": 0 }));
        assert_eq!(parsed(job(agent, "status", &id))["state"], "cancelling");
        rig.release("hold-reply");
        job(agent, "wait", &id)
    };
    let undone = cancel_when_applied(&mut agent, &mut studio, "edit");
    assert!(text(&succeeded(undone)).contains("has undone that"));
    studio.is(&before);
    let kept = cancel_when_applied(&mut agent, &mut studio, "safe");
    failed(&kept, "not rolled back");
    assert_ne!(studio.dump(), before);
}

#[test]
fn a_cancelled_job_names_what_no_rollback_takes_back() {
    let rig = Installed::new(CONFIG);
    let (mut studio, mut agent) = connected(&rig, &[]);
    rig.ok(&["edit"]);
    let save = "game:GetService('DataStoreService'):GetDataStore('S'):SetAsync('k', 1)";
    let id = start(&mut agent, &format!("{save}\n{SLOW}"));
    let asked = Reader::of(&mut agent, &["approval"]).until(&mut agent, "waiting");
    rig.ok(&["approve", &asked["data"]["id"].to_string()]);
    await_half(&mut studio);
    let cancelled = text(&job(&mut agent, "cancel", &id));
    assert!(
        cancelled.contains("rolled back. With approval"),
        "{cancelled}"
    );
    assert_eq!(
        studio.eval("return workspace:FindFirstChild('Half')"),
        "nil"
    );
    let saves = "local count = 0
        for _, effect in Headless.effects() do count += if effect.kind == 'datastore-write' then 1 else 0 end
        return count";
    assert_eq!(studio.eval(saves), "1");
}

#[test]
fn a_bridges_call_never_becomes_a_job() {
    let (rig, _studio, mut agent) = Rig::with_config(OFFICIAL, CONFIG).editing();
    let result = rig.luau(&mut agent, "task.wait(0.2); return 'its own'");
    assert_eq!(rig.value(&result), "its own");
    assert_eq!(
        parsed(job(&mut agent, "list", &json!("")))["jobs"],
        json!([])
    );
}

#[test]
fn a_playtests_start_that_is_slow_to_end_has_nothing_to_roll_back() {
    let (rig, _studio, mut agent) = Rig::with_config(OFFICIAL, CONFIG).editing();
    rig.order("hold-call", "s8;mutations5;start");
    let id = parsed(agent.call("playtest", json!({ "action": "start" })))["job"].take();
    rig.await_hold();
    let cancelled = text(&succeeded(job(&mut agent, "cancel", &id)));
    assert!(
        cancelled.contains("is unknown. What it had done in a playtest"),
        "{cancelled}"
    );
}
