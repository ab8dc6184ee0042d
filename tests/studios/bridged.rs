//! The same through a bridge, which names no process and has no heartbeat.

use placeguard::studio::app::Process;
use serde_json::json;

use super::{BLOCK, Desk, FREEZE, await_event, events, is_alive, lock_of, signal};
use crate::scenarios::rig::{Client, failed, succeeded, text, until};

fn bridged(config: &str) -> (Desk, Client) {
    let desk = Desk::new(&format!("native_tools = true\n{config}"));
    desk.stand_in("RobloxStudio", &desk.with_bridge(), "");
    let agent = desk.agent("agent");
    (desk, agent)
}

fn luau(studio: &str) -> serde_json::Value {
    json!({ "code": "return 1", "datamodel_type": "Edit", "studio_id": studio })
}

#[test]
fn with_a_bridge_alone_a_twin_is_found_and_its_crash_told_from_a_closing() {
    let (desk, mut agent) = bridged("");
    let (closing, first) = desk.twin("one/Same.rbxlx");
    let (crashing, second) = desk.twin("two/Same.rbxlx");
    assert_eq!(
        desk.await_studios(&mut agent, 2),
        [first.clone(), second.clone()]
    );

    signal(crashing, "-KILL");
    desk.await_studios(&mut agent, 1);
    failed(&agent.call("execute_luau", luau(&second)), "has crashed");
    assert_eq!(
        await_event(&mut agent, crashing, "crashed")["studio"],
        second
    );
    assert_eq!(desk.json(&["restart", "--yes"])["via"], "official");
    assert!(desk.noted("line").ends_with("/two/Same.rbxlx\n") && is_alive(closing));

    std::fs::remove_file(lock_of(&desk.file("one/Same.rbxlx"))).unwrap();
    signal(closing, "-TERM");
    assert_eq!(await_event(&mut agent, closing, "closed")["studio"], first);
}

#[test]
fn with_a_bridge_alone_a_hang_shows_when_a_call_goes_unanswered() {
    let (desk, mut agent) = bridged("call_timeout = '2s'");
    desk.freezing(&desk.with_bridge(), "a", BLOCK);
    let (pid, id) = desk.twin("Frozen.rbxlx");
    desk.ok(&["edit"]);
    until("the agent is told", || {
        let (tool, arguments) = desk.luau_call(FREEZE);
        let said = text(&agent.call(tool, arguments));
        said.contains("it may be frozen, or waiting at a dialog")
            .then_some(())
    });
    assert_eq!(await_event(&mut agent, pid, "hung")["studio"], id);
    desk.stand_in("RobloxStudio", &desk.with_bridge(), "");
    assert_eq!(desk.json(&["restart", "--yes"])["ended"], pid);
    assert!(!is_alive(pid));
}

#[test]
fn a_hang_is_over_when_studio_answers_though_the_bridge_could_list_nothing_meanwhile() {
    let (desk, mut agent) = bridged("call_timeout = '2s'");
    let (pid, id) = desk.twin("Stalled.rbxlx");
    desk.order("hold-call", "tools/call");
    agent.call("execute_luau", luau(&id));
    let count = |tool| desk.calls_of(tool).len();
    let listings = count("list_roblox_studios");
    until("it is sought", || {
        (count("list_roblox_studios") > listings).then_some(())
    });
    let questions = count("execute_luau");
    until("it is asked again", || {
        (count("execute_luau") > questions).then_some(())
    });
    until("it is reported", || events(&mut agent).pop());
    desk.release("hold-call");
    await_event(&mut agent, pid, "responding");
}

#[test]
fn beside_our_plugin_a_twin_gets_its_bridges_id_and_a_crash_is_told_once() {
    let (desk, mut agent) = bridged("");
    let both = format!("{} {}", desk.with_bridge(), desk.with_plugin());
    desk.stand_in("RobloxStudio", &both, "");
    let (pid, id) = desk.twin("Both.rbxlx");
    succeeded(agent.call("execute_luau", luau(&id)));
    until("the plugin has connected", || {
        let status = desk.json(&["status"]);
        let studios = status["controller"]["studios"].as_array()?;
        matches!(studios.as_slice(), [only] if only["id"] != id).then_some(())
    });
    signal(pid, "-KILL");
    await_event(&mut agent, pid, "crashed");
    desk.await_studios(&mut agent, 0);
    failed(&agent.call("execute_luau", luau(&id)), "has crashed");
    assert_eq!(events(&mut agent).len(), 1);
}

#[test]
fn a_process_that_has_not_connected_is_not_taken_for_the_studio_that_a_bridge_lists() {
    let (desk, mut agent) = bridged("");
    // The bridge lists a Studio that is no Studio process, while one that is has yet to connect.
    desk.stand_in("RobloxStudio", "", "");
    let line = "--task EditPlace --placeId 1 --universeId 2";
    let mut bystander = desk.by_hand(&Vec::from_iter(line.split(' ')));
    until("it runs", || Process::find(bystander.id()));
    let _listed = desk.studio(&[]);
    let id = desk.await_studios(&mut agent, 1).remove(0);
    desk.fails(
        &["restart", &id, "--yes"],
        "does not show which Studio process",
    );
    assert!(bystander.try_wait().unwrap().is_none());
    bystander.kill().unwrap();
    bystander.wait().unwrap();
}
