//! Luau that seems only to read goes to Studio together with its neighbours, also in Edit mode.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::plugin::rig::{Installed, await_studio};
use crate::scenarios::rig::*;

on_both_bridges!(
    hidden_writes_keep_their_order_through_a_bridge,
    a_read_waits_for_a_write_that_will_roll_back,
    safe_mode_stops_a_write_that_was_tried_as_a_read,
);

pub const COUNT_FRAMES: &str = "workspace:SetAttribute('Frame', 0)
    game:GetService('RunService').Heartbeat:Connect(function()
        workspace:SetAttribute('Frame', workspace:GetAttribute('Frame') + 1)
    end)";

const PRINTED: &str = "local lines = {}
    for _, line in game:GetService('LogService'):GetLogHistory() do
        table.insert(lines, line.message:match('^call (%d+)$'))
    end
    return table.concat(lines, ' ')";

/// Sends all of the code at once, by a bridge's tool or else by ours, and gives what each returned.
pub fn burst(
    bridge: Option<&Rig>,
    agent: &mut Client,
    codes: impl IntoIterator<Item = String>,
) -> Vec<String> {
    let send = |code: String| match bridge.map(|rig| rig.luau_call(&code)) {
        Some((tool, arguments)) => agent.send_call(tool, arguments),
        None => agent.send_call("run", json!({ "code": code })),
    };
    let calls = Vec::from_iter(codes.into_iter().map(send));
    let value = |result: Value| match bridge {
        Some(rig) => rig.value(&result),
        None => result["structuredContent"]["value"]
            .to_string()
            .replace('"', ""),
    };
    let results = calls.into_iter().map(|call| succeeded(agent.wait(call)));
    results.map(value).collect()
}

#[test]
fn a_burst_of_reads_shares_frames_and_is_journalled() {
    let home = Installed::new("");
    home.ok(&["edit"]);
    // Long frames, so that a busy machine does not decide the count.
    let mut studio = home.open_in_real_time(&repository("fixtures/demo.rbxlx"), &["fps=10"]);
    let mut agent = home.client();
    await_studio(&mut agent);
    studio.eval(COUNT_FRAMES);
    let read = "return workspace:GetAttribute('Frame')";
    let frames = BTreeSet::from_iter(burst(None, &mut agent, vec![read.to_owned(); 200]));
    assert!(frames.len() <= 40, "{frames:?}");
    until("each read has its record", || {
        let rows = home.records().into_iter();
        (rows.filter(|row| row["outcome"] == "unchanged").count() == 201).then_some(())
    });
}

#[test]
fn a_burst_shares_the_bridges_listings() {
    let (rig, _studio, mut agent) = Rig::new(OFFICIAL).editing_with(&[BRISK]);
    let listings = || rig.calls_of("list_roblox_studios").len();
    let before = listings();
    rig.order("hold-reply", "list_roblox_studios");
    let (tool, arguments) = rig.luau_call("return 1");
    let calls = [(); 40].map(|()| agent.send_call(tool, arguments.clone()));
    rig.await_hold();
    agent.request("ping", json!({}));
    rig.release("hold-reply");
    for call in calls {
        succeeded(agent.wait(call));
    }
    assert!(listings() - before < 20, "{}", listings() - before);
}

/// Every fifth call writes, in a way that its text does not show.
fn hidden_writes_keep_their_order(
    rig: &Rig,
    bridge: Option<&Rig>,
    studio: &mut Studio,
    agent: &mut Client,
) {
    let code = |call| match call % 5 {
        2 => format!("print('call {call}') workspace.Door['Reflectance'] += 1/16 return 0"),
        _ => format!("print('call {call}') return workspace.Door.Reflectance * 16"),
    };
    let before = studio.dump();
    let seen = burst(bridge, agent, (0..20).map(code));
    for (call, seen) in seen.iter().enumerate().filter(|(call, _)| call % 5 != 2) {
        assert_eq!(*seen, ((call + 2) / 5).to_string(), "call {call}");
    }
    let in_order = Vec::from_iter((0..20).map(|call| call.to_string()));
    assert_eq!(studio.eval(PRINTED), in_order.join(" "));
    assert_eq!(rig.applied().len(), 4);
    for _ in 0..4 {
        succeeded(agent.call("undo", json!({})));
    }
    studio.is(&before);
}

fn hidden_writes_keep_their_order_through_a_bridge(bridge: Bridge) {
    let (rig, mut studio, mut agent) = Rig::new(bridge).editing_with(&[BRISK]);
    hidden_writes_keep_their_order(&rig, Some(&rig), &mut studio, &mut agent);
}

#[test]
fn hidden_writes_keep_their_order_on_the_plugin() {
    let home = Installed::new("");
    home.ok(&["edit"]);
    let (mut studio, mut agent) = home.connected(&[]);
    hidden_writes_keep_their_order(&home, None, &mut studio, &mut agent);
}

fn a_read_waits_for_a_write_that_will_roll_back(bridge: Bridge) {
    let (rig, _studio, mut agent) = Rig::new(bridge).editing();
    let [write, read] = [
        "workspace.Door.Reflectance = 1 task.wait(0.5) error('no')",
        "return workspace.Door.Reflectance",
    ]
    .map(|code| {
        let (tool, arguments) = rig.luau_call(code);
        agent.send_call(tool, arguments)
    });
    assert_eq!(rig.value(&agent.wait(read)), "0");
    assert!(text(&agent.wait(write)).contains("rolled back"));
}

fn safe_mode_stops_a_write_that_was_tried_as_a_read(bridge: Bridge) {
    let (rig, mut studio, mut agent) = Rig::new(bridge).editing();
    let before = studio.dump();
    rig.order("hold-reply", "a hidden write");
    let (tool, arguments) = rig.luau_call("workspace.Door['Name'] = 'a hidden write'");
    let call = agent.send_call(tool, arguments);
    rig.await_hold();
    studio.is(&before);
    rig.ok(&["safe"]);
    rig.release("hold-reply");
    failed(&agent.wait(call), "Safe mode is on");
    studio.is(&before);
}

#[test]
fn what_a_trial_cannot_do_is_done_once_with_the_rights_of_edit_mode() {
    let home = Installed::new("");
    home.ok(&["edit"]);
    let (mut studio, mut agent) = home.connected(&[]);
    let codes = [
        "_G.count = 1",
        "_G.count += 1 workspace.Door['Reflectance'] = 1",
        "return _G.count",
        "print('call 1') game:GetService('RunService').Heartbeat:Wait() return 'waited'",
        "print('call 2') return select(2, pcall(function() workspace.Door['Reflectance'] = 0.5 return 'set' end))",
        "print('call 3') local door = workspace.Door door['SetAttribute'](door, 'Open', true) return door:GetAttribute('Open')",
    ];
    let seen = burst(None, &mut agent, codes.map(str::to_owned));
    assert_eq!(seen[2..], ["2", "waited", "set", "true"]);
    assert_eq!(studio.eval(PRINTED), "1 2 3");
    assert_eq!(home.applied().len(), 3);
}

#[test]
fn a_trial_does_not_time_out_while_those_ahead_of_it_run() {
    let (rig, mut studio, mut agent) =
        Rig::with_config(OFFICIAL, "call_timeout = '4s'\n").editing();
    let slow = "local began = os.clock() while os.clock() - began < 1.5 do end return 'read'";
    let hidden = "workspace.Door['Transparency'] = 0.5 return 'written'";
    let codes = [slow, slow, slow, slow, hidden].map(str::to_owned);
    assert_eq!(
        burst(Some(&rig), &mut agent, codes)[3..],
        ["read", "written"]
    );
    assert_eq!(studio.eval("return workspace.Door.Transparency"), "0.5");
}
