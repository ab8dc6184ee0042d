//! Approving one engine member for the rest of one call.

use serde_json::{Value, json};

use crate::scenarios::rig::*;

on_both_bridges!(
    one_answer_pays_each_player_once,
    it_covers_no_other_store_method_or_call,
);

const STORES: &str = "local stores = game:GetService('DataStoreService')
local coins, gems = stores:GetDataStore('Coins'), stores:GetDataStore('Gems')\n";

const PAY: &str = "workspace.Door.Transparency = 1
for _, player in { 'a', 'b', 'c' } do coins:IncrementAsync(player, 100) end";

fn balances(studio: &mut Studio) -> String {
    let read = "return `{coins:GetAsync('a')} {coins:GetAsync('b')} {coins:GetAsync('c')}`";
    studio.eval(&format!("{STORES}{read}"))
}

/// The requests of paused calls, newest first.
fn requests(rig: &Rig) -> Vec<Value> {
    let rows = rig.records().into_iter();
    rows.filter(|row| row["resumes"].is_i64()).collect()
}

/// Waits until the call has gone on, and gives what the person was told.
fn approve(rig: &Rig, id: &str, flags: &[&str]) -> String {
    let said = rig.ok(&[&["approve", id], flags].concat());
    rig.await_outcome(id.parse().unwrap(), "done");
    said
}

/// Runs [`PAY`] with one answer, and gives the ids of the call and of its request.
fn pay(rig: &Rig, agent: &mut Client) -> (i64, String) {
    let code = format!("{STORES}{PAY}");
    let id = pending(&rig.luau(agent, &code));
    let said = approve(rig, &id, &["--rest-of-call"]);
    assert!(
        said.contains("These changes are in the place now"),
        "{said}"
    );
    assert!(said.contains("The call now continues."), "{said}");
    (record_id(&succeeded(rig.luau(agent, &code))), id)
}

fn one_answer_pays_each_player_once(bridge: Bridge) {
    let (rig, mut studio, mut agent) = Rig::with_config(bridge, QUICK).editing();
    let (call, _) = pay(&rig, &mut agent);
    assert_eq!(balances(&mut studio), "100 100 100");
    let asked = requests(&rig);
    assert_eq!(asked.len(), 1);
    assert_eq!(asked[0]["resumes"], call);
    assert_eq!(asked[0]["outcome"], "done");
    rig.ok(&["audit", "verify"]);
}

fn it_covers_no_other_store_method_or_call(bridge: Bridge) {
    let (rig, mut studio, mut agent) = Rig::with_config(bridge, QUICK).editing();
    let code = format!("{STORES}{PAY}\ngems:IncrementAsync('a', 1)\ncoins:SetAsync('a', 0)");
    let mut asks_about = |member: &str| {
        let id = pending(&rig.luau(&mut agent, &code));
        let request = rig.rows(&["approvals", &id, "--json"]).remove(0);
        assert_eq!(request["rest_of_call"], member);
        id
    };
    for store in ["Coins", "Gems"] {
        let id = asks_about(&format!("DataStore:IncrementAsync on {store:?}"));
        approve(&rig, &id, &["--rest-of-call"]);
    }
    let id = asks_about(r#"DataStore:SetAsync on "Coins""#);
    assert_eq!(balances(&mut studio), "100 100 100");
    approve(&rig, &id, &[]);
    succeeded(rig.luau(&mut agent, &code));

    pending_because(&rig.luau(&mut agent, &code), "Coins:IncrementAsync");
    assert_eq!(balances(&mut studio), "0 100 100");
}

#[test]
fn a_used_request_is_in_no_undo_s_way() {
    let config = format!("{QUICK}native_tools = true");
    let (rig, mut studio, mut agent) = Rig::with_config(OFFICIAL, &config).editing();
    let before = studio.dump();
    let (call, request) = pay(&rig, &mut agent);
    let history = text(&agent.call("history", json!({})));
    let approved = format!("approved for record {call}: Line 4 calls Coins:IncrementAsync");
    assert!(history.contains(&approved), "{history}");
    let hint = format!("To reverse that call, undo {call}.");
    rig.refused(&["undo", &request], &hint);

    for command in [&["undo"][..], &["undo", "--since", "1h"]] {
        let said = rig.run(&[command, &["--dry-run"]].concat()).0;
        assert!(said.contains(&format!("record {call}")), "{said}");
        assert!(!said.contains(&format!("record {request} ")), "{said}");
    }
    let undone = agent.call("undo", json!({}));
    assert!(
        text(&undone).contains(&format!("record {call}")),
        "{undone}"
    );
    studio.is(&before);
}

#[test]
fn a_call_that_was_approved_on_its_way_needs_a_person_to_be_redone() {
    let (rig, mut studio, mut agent) = Rig::with_config(OFFICIAL, QUICK).editing();
    let (saved, name) = (rig.file("demo.rbxl"), studio.eval("return game.Name"));
    studio.save(&saved);
    let (call, request) = pay(&rig, &mut agent);
    rig.close(studio, &mut agent, 0);
    let _reopened = rig.studio_on(&saved, &[&format!("name={name}")]);
    rig.await_studios(&mut agent, 1);
    let said = rig.run(&["redo", "--dry-run"]).0;
    let asks = format!("Needs a person: Record {call} ran with an approval.");
    assert!(said.contains(&asks), "{said}");
    assert!(!said.contains(&format!("ecord {request} ")), "{said}");
}

#[test]
fn a_request_ends_with_its_controller() {
    let (rig, mut studio, mut agent) = Rig::with_config(OFFICIAL, QUICK).editing();
    let id = pending(&rig.luau(&mut agent, &format!("{STORES}{PAY}")));
    rig.crash(agent);
    rig.refused(&["approve", &id], "its call has ended");
    assert_eq!(balances(&mut studio), "nil nil nil");
}

#[test]
fn the_client_s_prompt_offers_it_and_events_name_the_call() {
    let config = "approve_in_client = true\nnative_tools = true";
    let (rig, mut studio, _other) = Rig::with_config(OFFICIAL, config).editing();
    let mut command = rig.command(&["mcp", "--"]);
    command.args(rig.tapped_bridge());
    let mut agent = Client::spawn(command);
    agent.initialize("asked", json!({ "elicitation": {} }));
    let (tool, arguments) = rig.luau_call(&format!("{STORES}{PAY}"));
    let call = agent.send_call(tool, arguments);
    let asked = agent.receive("elicitation/create");
    let answer = "Approve for the rest of this call";
    let choices = &asked["params"]["requestedSchema"]["properties"]["answer"]["enum"];
    assert!(choices.as_array().unwrap().contains(&json!(answer)));
    let covers =
        format!(r#"With "{answer}", this call can use DataStore:IncrementAsync on "Coins""#);
    assert!(
        asked["params"]["message"]
            .as_str()
            .unwrap()
            .contains(&covers)
    );
    let chosen = json!({ "action": "accept", "content": { "answer": answer } });
    agent.reply(&asked, chosen);
    let call = record_id(&succeeded(agent.wait(call)));
    assert_eq!(balances(&mut studio), "100 100 100");

    let request = &requests(&rig)[0]["id"];
    let news = format!("Request {request} for record {call} (execute_luau): approved.");
    until(&news, || {
        let events = agent.call("events", json!({ "kinds": ["approval"] }));
        text(&events).contains(&news).then_some(())
    });
}
