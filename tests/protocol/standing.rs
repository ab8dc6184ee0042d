//! Approving a kind of call for a time, judged by what reached the bridge.

use jiff::{SignedDuration, Timestamp};
use placeguard::model::{Outcome, Settlement};
use serde_json::{Value, json};

use super::rig::{RULES, Rig, tool, tools};
use crate::scenarios::rig::{QUICK, number_after, request_id};
use crate::support::client::{Client, text, until};

fn editing(config: &str) -> (Rig, Client) {
    let listed = [tools(), vec![tool("mystery"), tool("script")]].concat();
    let rig = Rig::scripted(json!({ "tools": listed }));
    let script = "[[rule]]\nbridge = 'generic'\ntool = 'script'\nclass = 'write'\nscope = 'external'\n\
                  once = true\nreason = 'Runs code.'\narguments = ['*']\n";
    rig.sandbox.write("rules.toml", format!("{RULES}{script}"));
    rig.configure(config);
    rig.run(&["edit"]);
    let client = rig.client("agent");
    (rig, client)
}

#[track_caller]
fn pending(client: &mut Client, tool: &str, arguments: Value) -> String {
    request_id(&client.call(tool, arguments)).to_string()
}

fn refusal(rig: &Rig, args: &[&str]) -> String {
    let output = rig.command(args).output().unwrap();
    assert!(!output.status.success(), "{args:?}");
    String::from_utf8(output.stderr).unwrap()
}

fn record(rig: &Rig, id: &Value) -> Value {
    serde_json::from_str(&rig.run(&["audit", "show", &id.to_string(), "--json"])).unwrap()
}

#[test]
fn a_kind_is_one_client_s_calls_of_one_tool_to_one_host() {
    let (rig, mut client) = editing(QUICK);
    let to = |url: &str| json!({ "to": { "url": url } });
    let id = pending(&mut client, "publish", to("https://a.example/1"));
    let words = "with any arguments whose URLs are at https://a.example";
    assert!(rig.run(&["approvals"]).contains(words));
    rig.run(&["approve", &id, "--for", "10m"]);
    for command in ["approvals", "status"] {
        assert!(rig.run(&[command]).contains(words));
    }
    let act = record(
        &rig,
        &rig.await_record(|row| row["tool"] == "approve")["id"],
    );
    assert_eq!(act["arguments"]["via"], "terminal");
    assert!(act["reason"].as_str().unwrap().contains(words));

    assert_eq!(
        text(&client.call("publish", to("https://a.example/2"))),
        "done"
    );
    let ran = record(
        &rig,
        &rig.await_record(|row| row["tool"] == "publish")["id"],
    );
    assert_eq!(
        (&ran["outcome"], &ran["decision"]),
        (&json!("done"), &json!("ask"))
    );
    let grant = ran["grants"][0].as_str().unwrap();
    assert!(
        grant.starts_with(&format!("standing approval {id}:")),
        "{grant}"
    );

    pending(&mut client, "publish", to("https://b.example/2"));
    pending(&mut client, "publish", to("b.example/2"));
    pending(&mut client, "script", to("https://a.example/2"));
    pending(
        &mut rig.client("agent"),
        "publish",
        to("https://a.example/3"),
    );
    assert_eq!(rig.called(), ["publish"]);
}

#[test]
fn a_kind_outlasts_the_connection_of_a_client_that_was_started_under_a_name() {
    let (rig, mut unnamed) = editing(QUICK);
    let named = |name| Client::start(rig.bridged(&["mcp", "--as", name]), "agent");
    let id = pending(&mut named("one"), "publish", json!({ "n": 1 }));
    rig.run(&["approve", &id, "--for", "10m"]);
    pending(&mut unnamed, "publish", json!({ "n": 2 }));
    pending(&mut named("two"), "publish", json!({ "n": 3 }));
    assert_eq!(
        text(&named("one").call("publish", json!({ "n": 4 }))),
        "done"
    );
    assert_eq!(rig.called(), ["publish"]);
}

#[test]
fn a_standing_approval_ends_by_deny_by_safe_mode_and_by_time() {
    let (rig, mut client) = editing(QUICK);
    let stands = || {
        let status: Value = serde_json::from_str(&rig.run(&["status", "--json"])).unwrap();
        status["standing"] != json!([])
    };
    for (round, ending) in ["deny", "safe", "time"].into_iter().enumerate() {
        let id = pending(&mut client, "publish", json!({ "round": round }));
        let time = if ending == "time" { "200ms" } else { "1h" };
        rig.run(&["approve", &id, "--for", time]);
        match ending {
            "deny" => assert!(stands() && rig.run(&["deny", &id]).contains("has ended")),
            "safe" => assert!(stands() && rig.run(&["safe"]).contains("has ended")),
            _ => until("it has run out", || (!stands()).then_some(())),
        }
        rig.run(&["edit"]);
        pending(&mut client, "publish", json!({ "after": ending }));
        if ending != "time" {
            pending(&mut client, "publish", json!({ "round": round }));
        }
    }
    assert!(rig.called().is_empty());
}

#[test]
fn a_standing_approval_is_capped_and_is_not_for_what_may_run_any_code() {
    let (rig, mut client) = editing(QUICK);
    let id = pending(&mut client, "publish", json!({}));
    for time in ["61m", "0s", "100y"] {
        assert!(refusal(&rig, &["approve", &id, "--for", time]).contains("at most 1h"));
    }
    for tool in ["mystery", "script"] {
        let id = pending(&mut client, tool, json!({}));
        assert!(refusal(&rig, &["approve", &id, "--for", "1m"]).contains("`--for` does not work"));
    }
    assert!(!rig.run(&["status"]).contains("Standing"));
}

#[test]
fn calls_of_the_kind_that_wait_already_go_ahead_once_each() {
    let (rig, mut client) = editing("");
    let calls = [1, 2, 3].map(|n| client.send_call("publish", json!({ "n": n })));
    let listed = until("all of them wait", || {
        Some(rig.run(&["approvals", "--json"])).filter(|listed| listed.lines().count() == 3)
    });
    let id = number_after(&listed, "\"id\":").to_string();
    rig.run(&["approve", &id, "--for", "10m"]);
    for call in calls {
        assert_eq!(text(&client.wait(call)), "done");
    }
    assert_eq!(rig.called().len(), 3);
    assert_eq!(rig.run(&["approvals", "--json"]), "");
}

#[test]
fn an_agent_hears_that_its_earlier_request_was_denied_or_has_expired() {
    let (rig, mut client) = editing(QUICK);
    let id = pending(&mut client, "publish", json!({}));
    rig.run(&["deny", &id]);
    let again = text(&client.call("publish", json!({})));
    assert!(
        again.contains(&format!("denied its earlier request, {id}")),
        "{again}"
    );

    let (journal, id) = (
        rig.sandbox.journal(),
        number_after(&again, "placeguard approve "),
    );
    journal.withdraw(id).unwrap();
    let intent = journal.record(id).unwrap().unwrap().intent;
    let long_ago = Timestamp::now() - SignedDuration::from_mins(11);
    let old = journal
        .log(&[(long_ago, intent, Settlement::bare(Outcome::Waiting))])
        .unwrap()[0];
    let again = text(&client.call("publish", json!({})));
    assert!(
        again.contains(&format!("{old}, expired, which counts as a no")),
        "{again}"
    );
    assert!(refusal(&rig, &["approve", &old.to_string(), "--for", "1m"]).contains("has expired"));
    assert!(rig.called().is_empty());
}

/// Leaves the home as it is after `minutes` have passed and the clock has been set back as far.
fn set_clock_back(rig: &Rig, minutes: i64) {
    let stored = std::fs::read(rig.sandbox.home.file("clock.json")).unwrap_or(b"{}".into());
    let mut reading: Value = serde_json::from_slice(&stored).unwrap();
    reading["wall"] = json!(reading["wall"].as_i64().unwrap_or(0) + minutes * 60);
    let reading = reading.to_string();
    let home = &rig.sandbox.home;
    home.write("clock.json", reading.as_bytes()).unwrap();
}

#[test]
fn what_has_expired_stays_so_when_the_clock_is_set_back() {
    let rig = Rig::new();
    rig.configure(QUICK);
    let status = || rig.sandbox.json(&["status", "--json"]).remove(0);
    let outcome = |id: &str| record(&rig, &id.parse().unwrap())["outcome"].take();
    // The second round shows that what is granted after a step lasts its whole time.
    for round in 0..2 {
        rig.run(&["edit", "--for", "20m"]);
        rig.run(&["edit", "--studio", "Dev", "--for", "20m"]);
        let mut client = rig.client("agent");
        let [waiting, approved, standing] =
            [1, 2, 3].map(|n| pending(&mut client, "publish", json!({ "n": [round, n] })));
        rig.run(&["approve", &approved]);
        rig.run(&["approve", &standing, "--for", "20m"]);
        // A controller could renew the reading of the clock while the test changes it.
        drop(client);
        rig.sandbox.end_controller();

        set_clock_back(&rig, 5);
        let early = status();
        assert_eq!(early["mode"], "edit");
        assert_eq!(early["standing"].as_array().unwrap().len(), 1);
        assert_eq!(
            [outcome(&waiting), outcome(&approved)],
            ["waiting", "approved"]
        );

        set_clock_back(&rig, 16);
        let late = status();
        assert_eq!(
            [&late["mode"], &late["studios"]["dev"]["mode"]],
            ["safe"; 2]
        );
        assert_eq!(
            (&late["standing"], &late["waiting"]),
            (&json!([]), &json!(0))
        );
        assert_eq!([outcome(&waiting), outcome(&approved)], ["expired"; 2]);
        assert!(refusal(&rig, &["approve", &waiting]).contains("has expired"));
    }
}
