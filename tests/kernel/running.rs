//! Safe mode stops guarded code that is running, and the code is rolled back.

use serde_json::{Value, json};

use crate::plugin::rig::{Installed, await_studio};
use crate::scenarios::rig::*;

/// Only code that nothing stops meets this deadline.
const CONFIG: &str = "luau_deadline = '20s'\njob_after = '10m'\nnative_tools = true\n";

const BUILD: &str = "workspace.Door.Transparency = 0.5
    local wall = Instance.new('Folder', workspace) wall.Name = 'Wall'
    while true do Instance.new('Folder', wall) task.wait(0.05) end";

const IS_BUILDING: &str =
    "local wall = workspace:FindFirstChild('Wall') return wall and #wall:GetChildren() > 1";

fn is_stopped(rig: &Rig, mut studio: Studio, mut agent: Client, call: (&str, Value)) {
    let (before, (tool, arguments)) = (studio.dump(), call);
    let call = agent.send_call(tool, arguments);
    until("it is building", || {
        (studio.eval(IS_BUILDING) == "true").then_some(())
    });
    rig.ok(&["safe"]);
    failed(&agent.wait(call), "Safe mode");
    studio.eval("task.wait(0.2)");
    studio.is(&before);
    let record = rig.records().into_iter().find(|it| it["tool"] == tool);
    assert_eq!(record.unwrap()["outcome"], "unchanged");
}

fn by_plugin(code: &str) {
    let home = Installed::new(CONFIG);
    let (studio, mut agent) = (crate::events::studio(&home, &[]), home.client());
    await_studio(&mut agent);
    home.ok(&["edit"]);
    is_stopped(&home, studio, agent, ("run", json!({ "code": code })));
}

#[test]
fn code_that_came_by_our_plugin_is_stopped() {
    by_plugin(BUILD);
}

#[test]
fn code_that_catches_errors_and_has_threads_of_its_own_is_stopped() {
    by_plugin(&format!(
        "task.spawn(function() while true do pcall(function() {BUILD} end) task.wait() end end)
        while true do pcall(task.wait) end"
    ));
}

#[test]
#[ignore = "needs Node 22 and the chrrxs bridge"]
fn code_that_came_by_chrrxs_is_stopped() {
    let (rig, studio, agent) = Rig::with_config(Bridge::Chrrxs, CONFIG).editing();
    is_stopped(&rig, studio, agent, rig.luau_call(BUILD));
}

/// That bridge runs one chunk at a time, so no word can follow the code through it.
#[test]
fn code_that_came_by_robloxs_bridge_is_stopped_through_our_plugin() {
    let home = Installed::new(CONFIG);
    let plugin = ["--plugin", home.plugin.to_str().unwrap()];
    let studio = home.studio_given(&[&home], &repository("fixtures/demo.rbxlx"), &plugin);
    let mut agent = home.agent("agent");
    home.await_studios(&mut agent, 1);
    until("the plugin is known to be in that Studio", || {
        let chunks = home.calls_of("execute_luau").len();
        await_studio(&mut agent);
        (home.calls_of("execute_luau").len() == chunks).then_some(())
    });
    home.ok(&["edit"]);
    is_stopped(&home, studio, agent, home.luau_call(BUILD));
}

#[test]
fn code_goes_on_when_safe_mode_comes_on_for_another_studio() {
    let home = Installed::new("luau_deadline = '10m'\njob_after = '10m'\n");
    let (mut studio, mut agent) = (crate::events::studio(&home, &[]), home.client());
    await_studio(&mut agent);
    home.ok(&["edit"]);
    let code = BUILD.replace("while true", "while not workspace:GetAttribute('Enough')");
    let call = agent.send_call("run", json!({ "code": code }));
    until("it is building", || {
        (studio.eval(IS_BUILDING) == "true").then_some(())
    });
    home.ok(&["safe", "--studio", "Live"]);
    studio.eval("task.wait(0.5) workspace:SetAttribute('Enough', true)");
    succeeded(agent.wait(call));
    assert_eq!(studio.eval(IS_BUILDING), "true");
}
