//! Things that change while a call waits.

use serde_json::json;

use super::rig::*;

on_both_bridges!(
    an_approved_write_does_not_land_in_a_studio_that_has_replaced_its_own,
    safe_mode_stops_a_write_whose_pre_state_is_being_read,
    undo_takes_back_the_write_that_was_still_running,
    an_agent_does_not_undo_the_write_of_another_window_of_its_name,
    a_studio_that_does_not_answer_holds_up_no_other,
);

const LOOKS: &str = "return `{workspace.Door.Transparency} {workspace.Door.Reflectance}`";

fn an_approved_write_does_not_land_in_a_studio_that_has_replaced_its_own(bridge: Bridge) {
    let (rig, dev, mut agent) = Rig::new(bridge).editing();
    rig.ok(&["safe", "--studio", "22", "--lock"]);
    let (tool, arguments) = rig.luau_call("--!unguarded\nworkspace.Door:Destroy()");
    let call = agent.send_call(tool, arguments);
    let request = rig.await_request();
    rig.close(dev, &mut agent, 0);
    let mut live = rig.studio(&["name=Live", "place_id=22"]);
    rig.await_studios(&mut agent, 1);
    let before = live.dump();
    rig.ok(&["approve", &request.to_string()]);
    failed(&agent.wait(call), "was closed or replaced by another");
    live.is(&before);
}

fn safe_mode_stops_a_write_whose_pre_state_is_being_read(bridge: Bridge) {
    let (rig, mut studio, mut agent) = Rig::new(bridge).editing();
    let before = studio.dump();
    rig.order("hold-reply", "ServerScriptService.CoinService");
    let (tool, arguments) = rig.replace_call(COIN_SERVICE, "RATE = 1", "RATE = 5");
    let call = agent.send_call(tool, arguments);
    rig.await_hold();
    rig.ok(&["safe"]);
    rig.release("hold-reply");
    failed(&agent.wait(call), "Safe mode is on");
    assert!(rig.calls_of(tool).is_empty());
    studio.is(&before);
}

fn undo_takes_back_the_write_that_was_still_running(bridge: Bridge) {
    let (rig, mut studio, mut agent) = Rig::with_config(bridge, "luau_deadline = '10m'").editing();
    succeeded(rig.luau(&mut agent, "workspace.Door.Transparency = 0.5"));
    let held =
        "workspace.Door.Reflectance = 0.5 repeat task.wait() until workspace:GetAttribute('Go')";
    let (tool, held) = rig.luau_call(held);
    let calls = [
        agent.send_call(tool, held),
        agent.send_call("undo", json!({})),
    ];
    until("it has begun", || {
        (studio.eval(LOOKS) == "0.5 0.5").then_some(())
    });
    studio.eval("workspace:SetAttribute('Go', true)");
    for call in calls {
        succeeded(agent.wait(call));
    }
    assert_eq!(studio.eval(LOOKS), "0.5 0");

    // Nothing shows when a shell's undo has arrived. A slow machine only makes this half weaker.
    let (tool, slow) = rig.luau_call("workspace.Door.Reflectance = 0.5; task.wait(1.5)");
    agent.send_call(tool, slow);
    until("it has begun", || {
        (studio.eval(LOOKS) == "0.5 0.5").then_some(())
    });
    rig.ok(&["undo"]);
    assert_eq!(studio.eval(LOOKS), "0.5 0");
}

fn an_agent_does_not_undo_the_write_of_another_window_of_its_name(bridge: Bridge) {
    let (rig, mut studio, mut agent) = Rig::new(bridge).editing();
    succeeded(rig.luau(&mut agent, "workspace.Door.Transparency = 0.5"));
    succeeded(rig.luau(&mut rig.agent("agent"), "workspace.Door.Reflectance = 0.5"));
    succeeded(agent.call("undo", json!({})));
    assert_eq!(studio.eval(LOOKS), "0 0.5");
    failed(&agent.call("undo", json!({})), "nothing to undo");
}

fn a_studio_that_does_not_answer_holds_up_no_other(bridge: Bridge) {
    let (rig, _silent, mut agent) = Rig::new(bridge).editing();
    let silent = rig.await_studios(&mut agent, 1).remove(0);
    let mut studio = rig.studio(&[]);
    let other = rig
        .await_studios(&mut agent, 2)
        .into_iter()
        .find(|id| *id != silent)
        .unwrap();
    let (tool, mut arguments) = rig.luau_call("workspace.Door.Transparency = 0.5");
    rig.order("hold-call", &silent);
    arguments[rig.studio_argument()] = silent.into();
    agent.send_call(tool, arguments.clone());
    rig.await_hold();
    arguments[rig.studio_argument()] = other.into();
    succeeded(agent.call(tool, arguments));
    assert_eq!(studio.eval(LOOKS), "0.5 0");
}
