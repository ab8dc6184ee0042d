//! What chrrxs has gained since 3.1.5: on a double with the later schemas, and on 3.1.5 itself,
//! which ignores the arguments that it does not know.

use serde_json::{Value, json};

use super::rig::*;
use crate::support::example;

const EDIT: &str = "edit_script_lines";

/// An agent whose bridge is the double, in front of the real 3.1.5.
pub fn later_agent(rig: &Rig) -> Client {
    let mut command = rig.command(&["mcp", "--", &example("tap")]);
    command.arg(rig.file("")).arg(node());
    command.arg(repository("tests/node/fixture/chrrxs-later.js"));
    command.args(rig.bare_bridge());
    Client::start(command, "agent")
}

/// In Safe mode.
fn open(rules: &str) -> (Rig, Studio, Client) {
    let rig = Rig::with_config(Bridge::Chrrxs, QUICK);
    rig.sandbox.write("rules.toml", rules);
    let (studio, mut agent) = (rig.studio(&[]), later_agent(&rig));
    rig.await_studios(&mut agent, 1);
    (rig, studio, agent)
}

/// One after the other, the second edit would find two matches.
fn swap(studio: &mut Studio, dry_run: bool) -> Value {
    studio.eval(&format!(
        "{COIN_SERVICE}.Source = 'local one = 1\\nlocal two = 2\\n'"
    ));
    let edits = json!([
        { "old_string": "one", "new_string": "two" },
        { "old_string": "local two", "new_string": "local one", "line_range": "2" },
    ]);
    json!({ "instancePath": COIN_SERVICE, "edits": edits, "dry_run": dry_run })
}

#[test]
#[ignore = "needs Node 22 and the chrrxs bridge"]
fn the_new_reads_pass_in_safe_mode_and_the_live_game_changes_only_with_an_approval() {
    let (rig, mut studio, mut agent) = open("");
    let preview = swap(&mut studio, true);
    let before = studio.dump();
    for (tool, arguments) in [
        (
            "search_objects",
            json!({ "query": "Door", "path": "game.Workspace", "maxResults": 5 }),
        ),
        (EDIT, preview),
        (
            "manage_monetization",
            json!({ "action": "list", "kind": "game_pass" }),
        ),
        ("manage_experience", json!({ "action": "get" })),
    ] {
        succeeded(agent.call(tool, arguments.clone()));
        assert_eq!(rig.calls_of(tool)[0]["params"]["arguments"], arguments);
    }
    let set = json!({ "instancePath": "game.Workspace.Door", "properties": { "Name": "Gate" }, "atomic": true, "dryRun": true });
    failed(&agent.call("set_properties", set), "Safe mode");
    studio.is(&before);

    let price = json!({ "action": "update", "kind": "game_pass", "id": 1, "price": 5 });
    failed(
        &agent.call("manage_monetization", price.clone()),
        "Safe mode",
    );
    rig.ok(&["edit"]);
    let request = pending_because(
        &agent.call("manage_monetization", price.clone()),
        "live game",
    );
    assert!(!rig.run(&["approve", &request, "--for", "10m"]).1);
    assert_eq!(rig.calls_of("manage_monetization").len(), 1);
    rig.ok(&["approve", &request]);
    succeeded(agent.call("manage_monetization", price));
    assert_eq!(rig.calls_of("manage_monetization").len(), 2);
}

#[test]
#[ignore = "needs Node 22 and the chrrxs bridge"]
fn a_batch_of_edits_is_recorded_and_undone_with_no_question() {
    let (rig, mut studio, mut agent) = open("");
    let batch = swap(&mut studio, false);
    let before = studio.dump();
    failed(&agent.call(EDIT, batch.clone()), "Safe mode");
    assert!(rig.calls_of(EDIT).is_empty());
    rig.ok(&["edit"]);
    let id = record_id(&succeeded(agent.call(EDIT, batch)));
    assert_eq!(
        studio.source(COIN_SERVICE),
        "local two = 1\nlocal one = 2\n"
    );
    assert_eq!(rig.record(id)["undoable"], "full");
    rig.ok(&["undo"]);
    studio.is(&before);
}

#[test]
#[ignore = "needs Node 22 and the chrrxs bridge"]
fn the_preview_of_a_batch_is_its_result() {
    let (rig, mut studio, mut agent) =
        open("[[rule]]\ntool = 'edit_script_lines'\ndecision = 'ask'\nreason = 'Mine.'");
    rig.ok(&["edit"]);
    let request = request_id(&agent.call(EDIT, swap(&mut studio, false)));
    let preview = rig.record(request)["preview"].to_string();
    assert!(
        preview.contains(r"local two = 1\nlocal one = 2\n"),
        "{preview}"
    );
}

#[test]
#[ignore = "needs Node 22 and the chrrxs bridge"]
fn luau_in_wait_until_never_reaches_the_bridge() {
    let (rig, _studio, mut agent) = open("");
    for mode in ["safe", "edit"] {
        rig.ok(&[mode]);
        for tool in ["eval_server_runtime", "eval_client_runtime"] {
            for arguments in [
                json!({ "wait_until": "workspace.Door:Destroy()" }),
                json!({ "code": "return 1", "wait_until": "workspace.Door:Destroy()" }),
            ] {
                failed(&agent.call(tool, arguments), "Wait in `code` instead");
            }
            assert!(rig.calls_of(tool).is_empty());
        }
    }
    assert_eq!(rig.ok(&["approvals", "--json"]), "");
}

#[test]
#[ignore = "needs Node 22 and the chrrxs bridge"]
fn a_dry_run_that_an_older_bridge_would_ignore_is_not_sent() {
    let (rig, mut studio, mut agent) = Rig::with_config(Bridge::Chrrxs, QUICK).editing();
    let before = studio.dump();
    let edit = |name: &str, value: Value| json!({ "instancePath": COIN_SERVICE, "old_string": "RATE = 1", "new_string": "RATE = 5", name: value });
    let set = json!({ "instancePath": "game.Workspace.Door", "properties": { "Name": "Gate" }, "dryRun": true });
    for mode in ["safe", "edit"] {
        rig.ok(&[mode]);
        failed(
            &agent.call(EDIT, edit("dry_run", json!(true))),
            "has no `dry_run`",
        );
        failed(
            &agent.call(EDIT, edit("expected_revision", json!("1:1"))),
            "has no `expected_revision`",
        );
        failed(
            &agent.call("set_properties", set.clone()),
            "has no `dryRun`",
        );
    }
    assert!(rig.calls_of(EDIT).is_empty() && rig.calls_of("set_properties").is_empty());
    studio.is(&before);
    succeeded(agent.call(EDIT, edit("dry_run", json!(false))));
    assert!(studio.source(COIN_SERVICE).contains("RATE = 5"));
}

#[test]
#[ignore = "needs Node 22 and the chrrxs bridge"]
fn code_runs_in_the_client_that_its_id_names() {
    let (rig, mut studio, mut agent) = open("");
    rig.ok(&["edit"]);
    let start = json!({ "action": "start", "numPlayers": 2 });
    succeeded(agent.call("multiplayer_playtest", start));
    let listing = parsed(agent.call("get_connected_instances", json!({})));
    let members = listing["multiplayerGroups"][0]["instances"]
        .as_object()
        .unwrap();
    let id_of = |role: &str| members.keys().find(|id| id.ends_with(role)).unwrap();
    let code = "workspace:SetAttribute('Visited', true)";
    let visit = json!({ "code": code, "instance_id": id_of("client-2") });
    succeeded(agent.call("eval_client_runtime", visit));
    let visited = "return workspace:GetAttribute('Visited')";
    assert_eq!(studio.eval_in("client-2", visited), "true");
    assert_eq!(studio.eval_in("client-1", visited), "nil");

    let unclear = json!({ "code": code, "instance_id": id_of("server") });
    failed(&agent.call("execute_luau", unclear), "Add `target`");
    assert_eq!(studio.eval(visited), "nil");
}
