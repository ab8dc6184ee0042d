//! Brief writes go to our plugin together. Each has its own record, and they run in order.

use std::collections::BTreeSet;

use placeguard::features::admin::actions::{self, Action, Via};
use serde_json::{Value, json};

use super::trials::{COUNT_FRAMES, burst};
use crate::assets::held::backdoored;
use crate::assets::models::binary;
use crate::plugin::rig::{Installed, await_studio, run};
use crate::scenarios::rig::*;

const TRAIL: &str = "workspace:GetAttribute('Trail') or ''";

fn append(word: impl std::fmt::Display) -> String {
    format!("workspace:SetAttribute('Trail', ({TRAIL}) .. '{word} ')")
}

fn trail(words: impl IntoIterator<Item = usize>) -> String {
    words.into_iter().map(|word| format!("{word} ")).collect()
}

fn editing(switches: &[&str]) -> (Installed, Studio, Client) {
    let home = Installed::new("");
    home.ok(&["edit"]);
    let studio = home.open_in_real_time(&repository("fixtures/demo.rbxlx"), switches);
    let mut agent = home.client();
    await_studio(&mut agent);
    (home, studio, agent)
}

fn send(agent: &mut Client, codes: impl IntoIterator<Item = String>) -> Vec<u64> {
    let send = |code| agent.send_call("run", json!({ "code": code }));
    codes.into_iter().map(send).collect()
}

/// Takes the records back one at a time, which finds a conflict unless they are in the order of the runs.
fn undo_each(agent: &mut Client, count: usize) {
    for _ in 0..count {
        succeeded(agent.call("undo", json!({})));
    }
}

#[test]
fn a_burst_of_writes_shares_frames_and_keeps_its_order() {
    // Long frames, so that a busy machine does not decide the count.
    let (home, mut studio, mut agent) = editing(&["fps=20"]);
    studio.eval(COUNT_FRAMES);
    let write = |call| format!("{} return workspace:GetAttribute('Frame')", append(call));
    let frames = BTreeSet::from_iter(burst(None, &mut agent, (0..30).map(write)));
    assert!(frames.len() <= 20, "{frames:?}");
    assert_eq!(studio.eval(&format!("return {TRAIL}")), trail(0..30));
    assert_eq!(home.applied().len(), 30);
    undo_each(&mut agent, 5);
    assert_eq!(studio.eval(&format!("return {TRAIL}")), trail(0..25));
}

#[test]
fn a_hidden_wait_is_passed_by_nobody_however_long_it_is() {
    let (home, mut studio, mut agent) = editing(&[]);
    let before = studio.dump();
    let wait = |seconds| format!("getfenv()['ta' .. 'sk']['wa' .. 'it']({seconds})");
    let code = |call| match call {
        2 => format!("{} {}", wait(0.05), append(call)),
        4 => format!("{} {} error('no')", append("lost"), wait(0.05)),
        6 => format!("{} {}", wait(0.8), append(call)),
        _ => append(call),
    };
    for (call, id) in send(&mut agent, (0..10).map(code)).into_iter().enumerate() {
        let result = agent.wait(id);
        assert_eq!(result["isError"] == true, call == 4, "{}", text(&result));
    }
    let kept = trail((0..10).filter(|call| *call != 4));
    assert_eq!(studio.eval(&format!("return {TRAIL}")), kept);
    assert_eq!(home.applied().len(), 9);
    undo_each(&mut agent, 9);
    studio.is(&before);
}

#[test]
fn no_write_of_a_burst_starts_long_after_safe_mode_has_come_on() {
    let (home, mut studio, mut agent) = editing(&[]);
    let slow =
        "local began = os.clock() while os.clock() - began < 4 do end workspace.Door.Name = 'Slow'";
    let calls = send(&mut agent, [slow.to_owned(), append(1), append(2)]);
    until("all three are recorded", || {
        let is_pending = |row: &Value| row["outcome"] == "pending";
        (home.records().iter().filter(|row| is_pending(row)).count() == 3).then_some(())
    });
    home.ok(&["safe"]);
    for call in &calls[1..] {
        failed(&agent.wait(*call), "Safe mode");
    }
    assert_eq!(studio.eval(&format!("return {TRAIL}")), "");
}

#[test]
fn a_write_that_safe_mode_interrupts_starts_none_behind_it() {
    let (home, mut studio, mut agent) = editing(&[]);
    let waits = format!("{} getfenv()['ta' .. 'sk']['wa' .. 'it'](20)", append(0));
    // With no process to start, that is well within the time for which the others wait.
    let safe = |studio: &mut Studio| {
        until("the first has begun", || {
            (studio.eval(&format!("return {TRAIL}")) == "0 ").then_some(())
        });
        actions::perform(
            &home.sandbox.home,
            Via::Terminal,
            &Action::Safe {
                studio: None,
                lock: false,
            },
        )
    };
    let calls = send(&mut agent, [waits, append(1), append(2)]);
    safe(&mut studio).unwrap();
    for call in calls {
        failed(&agent.wait(call), "Safe mode");
    }
    assert_eq!(studio.eval(&format!("return {TRAIL}")), "");
}

#[test]
fn writes_go_on_behind_one_that_pauses_for_a_person() {
    let (home, mut studio, mut agent) = editing(&[]);
    let store = "game:GetService('DataStoreService'):GetDataStore('Coins')";
    let asks = format!(
        "local store = {store} store['Set' .. 'Async'](store, 'a', 1) {}",
        append(3)
    );
    let calls = send(&mut agent, [append(0), asks, append(1), append(2)]);
    for call in [0, 2, 3] {
        succeeded(agent.wait(calls[call]));
    }
    home.ok(&["approve", &home.await_request().to_string()]);
    succeeded(agent.wait(calls[1]));
    assert_eq!(studio.eval(&format!("return {TRAIL}")), trail(0..4));
}

#[test]
fn no_write_comes_between_a_loaded_model_and_its_scan() {
    let (home, mut studio, mut agent) = editing(&[]);
    let bytes = binary(&backdoored())
        .into_iter()
        .map(|byte| format!("\\{byte}"));
    let keep = format!(
        "_G.cart = game:GetService('SerializationService')
            :DeserializeInstancesAsync(buffer.fromstring('{}'))[1]",
        String::from_iter(bytes)
    );
    succeeded(run(&mut agent, &keep));
    let copy = "local cart = workspace:FindFirstChild('Cart')
        workspace:SetAttribute('Trail', if cart then 'saw it' else 'clean')";
    let calls = send(
        &mut agent,
        ["_G.cart.Parent = workspace", copy].map(str::to_owned),
    );
    failed(&agent.wait(calls[0]), "Held: ");
    succeeded(agent.wait(calls[1]));
    assert_eq!(studio.eval(&format!("return {TRAIL}")), "clean");
    assert_eq!(home.ok(&["held", "--json"]).lines().count(), 1);
}

#[test]
fn a_burst_that_outlives_its_controller_is_settled_from_its_receipts() {
    let (home, mut studio, mut agent) = editing(&["fps=4"]);
    let before = studio.dump();
    send(&mut agent, (0..20).map(append));
    let pending = || {
        home.records()
            .into_iter()
            .filter(|row| row["outcome"] == "pending")
    };
    until("they are under way", || {
        (pending().count() > 1 || !home.applied().is_empty()).then_some(())
    });
    home.crash(agent);
    let _agent = home.client();
    until("each is settled", || {
        let is_open = |row: &Value| row["outcome"] == "pending" || row["outcome"] == "unknown";
        (!home.records().iter().any(is_open)).then_some(())
    });
    let count = home.applied().len();
    assert_eq!(studio.eval(&format!("return {TRAIL}")), trail(0..count));
    if count > 0 {
        home.ok(&["undo", "--since", "1h", "--yes"]);
    }
    studio.is(&before);
}
