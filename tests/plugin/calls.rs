//! An agent on the plugin alone.

use serde_json::json;

use super::rig::{Installed, await_studio, run, value};
use crate::scenarios::rig::{QUICK, Rig, failed, pending, record_id, succeeded, text, until};

const EDIT: &str = "workspace.Door.Transparency = 0.5
    Instance.new('Folder', workspace).Name = 'New'
    game.ServerScriptService.CoinService:Destroy()";

#[test]
fn an_agent_reads_edits_and_undoes_and_nothing_of_ours_is_left() {
    let home = Installed::new("");
    let untouched = Rig::studio_with(&home, &[], &demo(), &[]).dump();
    let (mut studio, mut agent) = home.connected(&[]);
    let tools = agent.request("tools/list", json!({}));
    let names = tools["tools"].as_array().unwrap().iter();
    let names: Vec<_> = names.map(|tool| &tool["name"]).collect();
    assert_eq!(names[..4], ["history", "undo", "run", "observe"]);
    let tree = succeeded(agent.call("observe", json!({ "what": "tree", "path": "Workspace" })));
    assert!(text(&tree).contains("Door"));
    failed(&run(&mut agent, EDIT), "Safe mode is on");
    studio.is(&untouched);

    home.ok(&["edit"]);
    let id = record_id(&succeeded(run(&mut agent, EDIT)));
    assert_eq!(studio.eval("return workspace.Door.Transparency"), "0.5");
    assert!(!studio.dump().contains("placeguard"));
    assert_eq!(home.record(id)["undoable"], "full");
    succeeded(agent.call("undo", json!({})));
    studio.is(&untouched);

    // After a crash, the command starts a controller, and the plugin finds that one.
    succeeded(run(&mut agent, EDIT));
    home.crash(agent);
    home.ok(&["undo"]);
    studio.is(&untouched);
}

fn demo() -> std::path::PathBuf {
    crate::scenarios::rig::repository("fixtures/demo.rbxlx")
}

#[test]
fn a_playtests_copy_opens_no_socket_and_keeps_no_secret() {
    let home = Installed::new("");
    let _agent = home.client();
    for data_model in ["data_model=server", "data_model=client"] {
        let switches = [data_model, "plugin_debugging=true"];
        let mut playtest = home.open(&["--set", switches[0], "--set", switches[1]]);
        playtest.eval("task.wait(5)");
        assert_eq!(playtest.effects(), 0);
        let dump = playtest.dump();
        assert!(dump.contains("Pairing") && !dump.contains(&home.secret));
    }
    let mut playtest = home.open(&["--set", "data_model=server"]);
    playtest.is(&Rig::studio_with(&home, &[], &demo(), &["data_model=server"]).dump());
}

#[test]
fn long_text_crosses_in_pieces_both_ways() {
    let home = Installed::new(QUICK);
    home.ok(&["edit"]);
    let (_studio, mut agent) = home.connected(&[]);
    let long = "é€😀".repeat(100_000);
    let code = format!("--!unguarded\nreturn '{long}' .. tostring(plugin) .. tostring(script)");
    home.ok(&["approve", &pending(&run(&mut agent, &code))]);
    assert!(text(&succeeded(run(&mut agent, &code))) == format!("{long}nilnil"));
}

#[test]
fn a_reply_over_the_limit_fails_its_call_alone() {
    let home = Installed::new(QUICK);
    home.ok(&["edit"]);
    let (_studio, mut agent) = home.connected(&[]);
    let code = "--!unguarded\nreturn string.rep('x', 128 * 1024 * 1024)";
    home.ok(&["approve", &pending(&run(&mut agent, code))]);
    failed(&run(&mut agent, code), "too large for the plugin to send");
    assert_eq!(value(&mut agent, "return 1"), "1");
}

#[test]
fn it_works_where_there_is_no_loadstring() {
    let home = Installed::new("");
    home.ok(&["edit"]);
    let (mut studio, mut agent) = home.connected(&["--set", "loadstring=false"]);
    let before = studio.dump();
    succeeded(run(&mut agent, EDIT));
    assert_eq!(value(&mut agent, "return workspace.New.Name"), "New");
    succeeded(agent.call("undo", json!({})));
    studio.is(&before);
}

#[test]
fn with_two_studios_a_call_must_name_one_and_a_lock_follows_a_new_name() {
    let home = Installed::new("");
    home.ok(&["edit"]);
    let mut first = home.open(&["--set", "name=A"]);
    let mut second = home.open(&["--set", "name=B"]);
    let before = first.dump();
    let mut agent = home.client();
    let ids = home.await_windows(2);
    failed(&run(&mut agent, EDIT), "several Studios are open");
    failed(&agent.call("observe", json!({ "what": "status" })), &ids[1]);
    succeeded(agent.call("run", json!({ "code": EDIT, "studio": ids[1] })));
    first.is(&before);
    assert_eq!(second.eval("return workspace.Door.Transparency"), "0.5");

    home.ok(&["safe", "--studio", "Live", "--lock"]);
    first.eval("game.Name = 'Live'");
    until("the name arrives", || {
        home.ok(&["status"]).find("Live (unpublished")
    });
    let call = json!({ "code": EDIT, "studio": ids[0] });
    failed(&agent.call("run", call), "Safe mode is on");

    first.0.close();
    home.await_windows(1);
    assert_eq!(value(&mut agent, "return game.Name"), "B");
    let playtest = json!({ "code": "return 1", "dm": "server" });
    failed(
        &agent.call("run", playtest),
        "Load User Plugins In Run Modes",
    );
}

#[test]
fn a_studio_is_reached_only_from_the_home_that_installed_its_plugin() {
    let (ours, theirs) = (Installed::new(""), Installed::new(""));
    assert_ne!(ours.plugin.file_name(), theirs.plugin.file_name());
    let _studio = ours.open(&[]);
    let (mut agent, mut other) = (ours.client(), theirs.client());
    await_studio(&mut agent);
    failed(&run(&mut other, "return 1"), "No Studio is connected");
}
