//! A generator's work is followed to its end, however long that takes and whatever restarts meanwhile.

use serde_json::{Value, json};

use crate::assets::held::backdoored;
use crate::assets::models::{file, inside};
use crate::scenarios::chrrxs_later::later_agent;
use crate::scenarios::rig::*;

const IMPATIENT_BRIDGE: Bridge = Bridge::Official(&["--wait-seconds", "0.1"]);
const WAIT: &str = "wait_job_finished";
const STATUS: &str = "get_request_status";
const MODEL: &str = "generate_model";
/// A dump leaves out what chrrxs has named, such as the folder in which a model arrives.
const CARTS: &str = "return #game:QueryDescendants('#Axle')";

/// Has Studio generate this, and not end until [`finish`].
fn slowly(rig: &Rig, studio: &mut Studio, xml: &str) {
    let model = rig.file("model.rbxmx");
    std::fs::write(&model, xml).unwrap();
    studio.eval(&format!(
        "Headless.generated([[{}]]) Headless.set('generation_ends', false)",
        model.display()
    ));
}

fn cart() -> String {
    file(&inside("Model", "Cart", &inside("Part", "Axle", "")))
}

fn finish(studio: &mut Studio) {
    studio.eval("Headless.set('generation_ends', true)");
}

fn mesh(is_async: bool) -> Value {
    json!({ "textPrompt": "Cart", "async": is_async })
}

/// Waits until the bridge has been asked twice more, and so has said that the job still runs.
fn still_runs(rig: &Rig, tool: &str, record: i64) {
    let so_far = rig.calls_of(tool).len();
    until("the bridge is asked again", || {
        (rig.calls_of(tool).len() >= so_far + 2).then_some(())
    });
    assert_eq!(rig.record(record)["outcome"], "unknown");
}

fn is_recorded_and_undone(rig: &Rig, studio: &mut Studio, record: i64, before: &str) {
    assert_eq!(rig.await_outcome(record, "applied")["undoable"], "full");
    assert_eq!(studio.eval(CARTS), "1");
    rig.ok(&["undo"]);
    assert_eq!(studio.eval(CARTS), "0");
    studio.is(before);
    let mut left = std::fs::read_dir(rig.sandbox.home.file("bridge-jobs")).unwrap();
    assert!(left.next().is_none());
}

#[test]
fn still_running_is_no_settlement() {
    let (rig, mut studio, mut agent) = Rig::new(IMPATIENT_BRIDGE).editing();
    for is_async in [true, false] {
        slowly(&rig, &mut studio, &cart());
        let before = studio.dump();
        let record = record_id(&succeeded(agent.call("generate_mesh", mesh(is_async))));
        still_runs(&rig, WAIT, record);
        rig.refused(&["undo"], "does not know yet");
        finish(&mut studio);
        is_recorded_and_undone(&rig, &mut studio, record, &before);
    }
}

#[test]
fn a_job_outlasts_its_client_its_bridge_and_its_controller() {
    let (rig, mut studio, mut agent) = Rig::new(IMPATIENT_BRIDGE).editing();
    slowly(&rig, &mut studio, &cart());
    let before = studio.dump();
    let record = record_id(&succeeded(agent.call("generate_mesh", mesh(true))));
    rig.order("one-at-a-time", "");
    rig.kill_bridge();
    still_runs(&rig, WAIT, record);
    rig.crash(agent);
    let agent = rig.agent("agent");
    still_runs(&rig, WAIT, record);
    drop(agent);
    // A bridge that nobody holds would be stopped before it had been asked this often.
    (0..5).for_each(|_| still_runs(&rig, WAIT, record));
    finish(&mut studio);
    is_recorded_and_undone(&rig, &mut studio, record, &before);
    assert_eq!(rig.calls_of("generate_mesh").len(), 1);
}

#[test]
fn a_backdoor_that_arrives_while_no_controller_runs_is_held_by_the_next() {
    let (rig, mut studio, mut agent) = Rig::new(IMPATIENT_BRIDGE).editing();
    slowly(&rig, &mut studio, &backdoored());
    let before = studio.dump();
    let record = record_id(&succeeded(agent.call("generate_mesh", mesh(true))));
    rig.ok(&["safe"]);
    rig.crash(agent);
    finish(&mut studio);
    until("it arrives", || (studio.dump() != before).then_some(()));
    let _agent = rig.agent("agent");
    until("it is held", || rig.rows(&["held", "--json"]).pop());
    until("it is taken out", || {
        rig.record(record)["undone_by"].as_i64()
    });
    studio.is(&before);
}

#[test]
fn a_generator_has_its_own_time() {
    let bridge = Bridge::Official(&["--job-seconds", "5"]);
    let (rig, mut studio, mut agent) = Rig::with_config(bridge, "call_timeout = '3s'").editing();
    let before = studio.dump();
    let result = succeeded(agent.call("generate_mesh", mesh(false)));
    assert!(text(&result).contains("applied: "), "{result}");
    assert_eq!(studio.eval("return workspace.Cart.Body.Name"), "Body");
    rig.ok(&["undo"]);
    studio.is(&before);
}

#[test]
#[ignore = "needs Node 22 and the chrrxs bridge"]
fn a_model_that_chrrxs_has_stopped_waiting_for_is_recorded() {
    let (rig, mut studio, mut agent) = Rig::new(Bridge::Chrrxs).editing();
    slowly(&rig, &mut studio, &cart());
    let before = studio.dump();
    let result = agent.call(MODEL, json!({ "prompt": "a cart", "timeout_ms": 500 }));
    failed(&result, "do not repeat");
    still_runs(&rig, STATUS, record_id(&result));
    finish(&mut studio);
    is_recorded_and_undone(&rig, &mut studio, record_id(&result), &before);
}

/// chrrxs marks its models in no way, so once it has restarted, one is as likely a person's.
fn a_forgotten_job_takes_nothing(meanwhile: impl FnOnce(&mut Studio)) {
    let rig = Rig::new(Bridge::Chrrxs);
    let rules = "[[rule]]\ntool = 'generate_model'\ntimeout = '6s'\nreason = 'Soon.'";
    rig.sandbox.write("rules.toml", rules);
    rig.order("one-at-a-time", "");
    let (mut studio, mut agent) = (rig.studio(&[]), later_agent(&rig));
    rig.await_studios(&mut agent, 1);
    rig.ok(&["edit"]);
    slowly(&rig, &mut studio, &cart());
    studio.eval("Instance.new('Folder', game.ServerStorage).Name = '__MCPGeneratedModels'");
    let job = json!({ "prompt": "a cart", "async": true });
    let record = record_id(&succeeded(agent.call(MODEL, job)));
    still_runs(&rig, STATUS, record);
    assert!(rig.calls_of(STATUS)[0]["params"]["arguments"]["wait_ms"].is_u64());
    rig.crash(agent);
    meanwhile(&mut studio);
    until("it arrives", || (studio.eval(CARTS) == "1").then_some(()));

    let _agent = later_agent(&rig);
    let settled = until("it has been looked into", || {
        Some(rig.record(record)).filter(|it| it["evidence"].is_string())
    });
    assert_eq!(settled["outcome"], "unknown");
    let gaps = settled["gaps"].to_string();
    assert!(gaps.contains("__MCPGeneratedModels."), "{gaps}");
    for undo in [&["undo"][..], &["undo", &record.to_string(), "--yes"]] {
        assert!(!rig.run(undo).1);
    }
    assert_eq!(studio.eval(CARTS), "1");
}

#[test]
#[ignore = "needs Node 22 and the chrrxs bridge"]
fn a_person_s_model_is_not_taken_for_that_of_a_job_that_chrrxs_has_forgotten() {
    a_forgotten_job_takes_nothing(|studio| {
        studio.eval(
            "local own = Instance.new('Model', game.ServerStorage.__MCPGeneratedModels)
            own.Name, Instance.new('Part', own).Name = 'MyCart', 'Axle'",
        );
    });
}

#[test]
#[ignore = "needs Node 22 and the chrrxs bridge"]
fn the_model_of_a_job_that_chrrxs_has_forgotten_is_named_and_left_alone() {
    a_forgotten_job_takes_nothing(finish);
}

#[test]
fn an_undo_with_no_client_finds_a_job_that_ended_while_no_controller_ran() {
    let (rig, mut studio, mut agent) = Rig::new(IMPATIENT_BRIDGE).editing();
    slowly(&rig, &mut studio, &cart());
    let before = studio.dump();
    succeeded(agent.call("generate_mesh", mesh(true)));
    rig.order("one-at-a-time", "");
    rig.crash(agent);
    finish(&mut studio);
    until("it arrives", || (studio.eval(CARTS) == "1").then_some(()));
    until("it is undone", || rig.run(&["undo"]).1.then_some(()));
    studio.is(&before);
}
