//! Who gets a socket, and what can be done with one.

use std::path::Path;

use serde_json::{Value, json};

use super::worker::{ARGUMENTS, Front, ORIGIN};
use crate::protocol::rig::{Rig, modern};
use crate::scenarios::rig::{failed, repository, succeeded, until};
use crate::support::sandbox::Sandbox;

#[track_caller]
fn refused(answer: Option<Value>, saying: &str) {
    let answer = answer.unwrap();
    let cause = answer["refused"].as_str().unwrap_or_default();
    assert!(cause.contains(saying), "{answer}");
}

#[test]
fn only_a_terminal_serves_the_extension() {
    insta::assert_snapshot!(Sandbox::new().run(ARGUMENTS), @r"
    error: Serving the browser extension is for a person to do, and this command was not typed in a terminal.
    Ask the user to run this command in their own terminal.
    [exit 1]
    ");
}

#[test]
fn the_whole_extension_is_unpacked_with_access_to_each_profile_s_site() {
    let rig = Rig::new();
    let front = Front::start(rig.bridged(ARGUMENTS));
    let (source, unpacked) = (repository("extension"), Path::new(&front.folder));
    let mut paths = vec![source.clone()];
    while let Some(path) = paths.pop() {
        if let Ok(entries) = std::fs::read_dir(&path) {
            paths.extend(entries.map(|entry| entry.unwrap().path()));
        } else if !path.ends_with("types.d.ts") && !path.ends_with("tsconfig.json") {
            let copy = std::fs::read(unpacked.join(path.strip_prefix(&source).unwrap()));
            assert!(copy.ok() == std::fs::read(&path).ok(), "{path:?}");
        }
    }
    let read = |name| std::fs::read_to_string(unpacked.join(name)).unwrap();
    let (manifest, profiles) = (read("manifest.json"), read("profiles.js"));
    let calls = profiles.split("profile(\"").skip(1);
    let hosts: Vec<_> = calls.map(|call| call.split('"').nth(2).unwrap()).collect();
    assert_eq!(hosts.len(), 8);
    for host in hosts {
        assert!(manifest.contains(&format!("https://{host}/*")), "{host}");
    }
}

#[test]
fn only_a_paired_extension_gets_a_socket() {
    let rig = Rig::new();
    let mut front = Front::start(rig.bridged(ARGUMENTS));
    for headers in [
        &[][..],
        &[("origin", "https://chat.example")],
        &[("origin", "null")],
        &[("origin", ORIGIN), ("host", "rebound.example")],
    ] {
        assert!(front.dial_with(headers).is_none(), "{headers:?}");
    }
    let edit = || json!({ "mode": "edit" });
    refused(front.dial().request("mode", edit()), "did not understand");
    refused(front.dial().say(json!({ "code": "0" })), "wrong");
    let pairing = front.pair();
    refused(Some(front.pair()), "used");

    let file = std::fs::read_to_string(rig.sandbox.home.file("extension-pairings.json")).unwrap();
    let stored: Value = serde_json::from_str(&file).unwrap();
    assert!(!file.contains(pairing["token"].as_str().unwrap()));
    for token in [&json!(""), &stored["key"], &stored["browsers"][0]] {
        let mut worker = front.dial();
        refused(worker.say(json!({ "token": token })), "not paired");
        assert_eq!(worker.request("mode", edit()), None);
    }
    let mut proved = front.dial();
    assert!(proved.say(json!({ "challenge": "a" })).unwrap()["proof"].is_string());
    refused(proved.request("mode", edit()), "did not understand");
    let other = front.dial_with(&[("origin", "chrome-extension://another")]);
    let token = json!({ "token": pairing["token"] });
    refused(other.unwrap().say(token.clone()), "not paired");
    assert_eq!(rig.sandbox.mode(), "safe");

    let mut worker = front.connect(&pairing);
    worker.request("mode", edit()).unwrap();
    assert_eq!(rig.sandbox.mode(), "edit");
    let id = rig.await_record(|record| record["tool"] == "edit")["id"].to_string();
    assert!(rig.run(&["audit", "show", &id]).contains("extension"));

    rig.run(&["extension", "--unpair"]);
    assert_eq!(worker.request("ping", json!({})), None);
    refused(front.dial().say(token), "not paired");
    while !front.process.next_line().contains("has been paired") {}
}

#[test]
fn nothing_on_the_extension_s_socket_approves() {
    let rig = Rig::new();
    rig.configure("approval_wait = '100ms'\napprove_in_client = true");
    rig.run(&["edit"]);
    let front = Front::start(rig.bridged(ARGUMENTS));
    let mut worker = front.connect(&front.pair());

    let asked = modern(json!({ "name": "publish", "site": "(person)" }));
    let answer = worker.request("tools/call", asked).unwrap();
    failed(&answer["result"], "Pending");
    let request = rig.await_record(|record| record["outcome"] == "waiting");
    assert_eq!(request["client"], "person");
    for (method, params) in [
        ("approve", json!({ "id": request["id"] })),
        ("mode", json!({ "mode": "edit", "unlock": true })),
        ("resources/read", json!({ "uri": "any" })),
    ] {
        assert!(worker.request(method, params).unwrap()["error"].is_object());
    }
    let status = worker.request("status", json!({})).unwrap();
    assert_eq!(status["result"]["waiting"], 1);
    assert!(rig.called().is_empty() && rig.received("resources/read").is_empty());
}

#[test]
fn the_extension_s_socket_has_limits_and_outlives_the_controller() {
    let rig = Rig::new();
    rig.configure("[limits]\ncalls_per_second = 1\nburst = 2");
    let front = Front::start(rig.bridged(ARGUMENTS));
    let pairing = front.pair();

    let huge = json!({ "name": "look", "arguments": { "text": "x".repeat(5 << 20) } });
    assert_eq!(front.connect(&pairing).request("tools/call", huge), None);
    assert!(rig.called().is_empty());
    let mut worker = front.connect(&pairing);
    until("a flood is refused", || {
        (worker.call("look", json!({}))["isError"] == true).then_some(())
    });

    rig.kill_controller();
    until("the socket closes with the controller", || {
        worker.request("ping", json!({})).is_none().then_some(())
    });
    succeeded(front.connect(&pairing).call("look", json!({})));
}
