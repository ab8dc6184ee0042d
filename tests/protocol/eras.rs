//! Clients and bridges of both eras, in each pairing.

use serde_json::{Value, json};

use super::rig::{Rig, modern, question, steps};
use crate::support::client::{Client, text, until};

const ASKED: &str = "elicitation/create";
const UPDATED: &str = "notifications/resources/updated";

fn each_bridge(test: impl Fn(&Rig)) {
    for modern in [false, true] {
        test(&Rig::scripted(json!({ "modern": modern })));
    }
}

fn answer() -> Value {
    json!({ "action": "accept", "content": { "word": "yes" } })
}

fn asking(tool: &str) -> Value {
    json!({ "name": tool, "arguments": steps(json!([question("Which?")])) })
}

/// The call with which a modern client answers `asked`.
fn retry(mut call: Value, asked: &Value) -> Value {
    let (key, request) = asked["inputRequests"]
        .as_object()
        .unwrap()
        .iter()
        .next()
        .unwrap();
    assert_eq!(request["params"]["message"], "Which?");
    call["inputResponses"] = json!({ key: answer() });
    call["requestState"] = asked["requestState"].clone();
    modern(call)
}

fn error_code(client: &mut Client, method: &str, params: Value) -> Value {
    let id = client.send(method, params);
    client.response(id)["error"]["code"].take()
}

#[test]
fn early_probes_are_answered_and_kept_from_a_bridge_that_would_die_of_them() {
    let rig = Rig::scripted(json!({ "on_start": [{ "await_file": "go" }] }));
    let mut client = rig.silent_client();
    let discovery = client.request("server/discover", json!({}));
    assert!(
        discovery["supportedVersions"]
            .as_array()
            .unwrap()
            .contains(&json!("2026-07-28"))
    );
    assert_eq!(
        client.request("logging/setLevel", json!({ "level": "info" })),
        json!({})
    );

    rig.release("go");
    client.initialize("agent", json!({}));
    assert_eq!(text(&client.call("look", json!({}))), "done");
    assert_eq!(rig.processes("started"), 1);
    assert!(rig.received("server/discover").is_empty());
}

#[test]
fn a_legacy_client_gets_its_own_revision_if_there_is_one() {
    let rig = Rig::new();
    let mut client = rig.silent_client();
    let revisions = [
        ("2024-11-05", "2024-11-05"),
        ("2025-06-18", "2025-06-18"),
        ("2026-07-28", "2025-11-25"),
    ];
    for (asked, given) in revisions {
        let greeting = client.request("initialize", json!({ "protocolVersion": asked }));
        assert_eq!(greeting["protocolVersion"], given);
    }
}

#[test]
fn a_modern_client_gets_modern_results_from_either_bridge() {
    each_bridge(|rig| {
        let mut client = rig.silent_client();
        let listing = client.request("tools/list", modern(json!({})));
        assert_eq!(
            (&listing["ttlMs"], &listing["cacheScope"]),
            (&json!(0), &json!("private"))
        );
        let result = client.request("tools/call", modern(json!({ "name": "look" })));
        assert_eq!(
            (text(&result).as_str(), &result["resultType"]),
            ("done", &json!("complete"))
        );
        rig.await_record(|record| record["client"] == "modern");

        assert_eq!(error_code(&mut client, "ping", modern(json!({}))), -32601);
        let future =
            json!({ "_meta": { "io.modelcontextprotocol/protocolVersion": "2099-01-01" } });
        assert_eq!(error_code(&mut client, "tools/list", future), -32022);
    });
}

#[test]
fn either_bridge_s_question_reaches_a_legacy_client_as_a_request() {
    each_bridge(|rig| {
        let mut client = rig.client("agent");
        let id = client.send("tools/call", asking("look"));
        let asked = client.receive(ASKED);
        assert_eq!(asked["params"]["message"], "Which?");
        client.reply(&asked, answer());
        assert_eq!(text(&client.wait(id)), answer().to_string());
    });
}

#[test]
fn either_bridge_s_question_reaches_a_modern_client_as_a_result_good_for_one_use() {
    each_bridge(|rig| {
        let mut client = rig.silent_client();
        let asked = client.request("tools/call", modern(asking("look")));
        assert_eq!(asked["resultType"], "input_required");

        assert_eq!(
            error_code(&mut client, "tools/call", retry(asking("poke"), &asked)),
            -32602
        );
        let mut altered = retry(asking("look"), &asked);
        altered["arguments"]["unchecked"] = true.into();
        assert_eq!(
            text(&client.request("tools/call", altered.clone())),
            answer().to_string()
        );
        assert_eq!(error_code(&mut client, "tools/call", altered), -32602);
        assert!(!rig.transcript().contains("poke") && !rig.transcript().contains("unchecked"));
    });
}

#[test]
fn a_client_is_not_asked_what_it_cannot_answer() {
    each_bridge(|rig| {
        let mut client = Client::start(rig.bridged(&["mcp"]), "plain");
        let id = client.send("tools/call", asking("look"));
        assert!(
            client
                .response(id)
                .to_string()
                .contains("does not offer elicitation")
        );
        assert_eq!(client.unread(), [] as [Value; 0]);
    });
}

#[test]
fn a_legacy_bridge_s_question_is_refused_when_it_could_be_another_client_s() {
    let rig = Rig::new();
    let (mut asker, mut bystander) = (rig.client("asker"), rig.client("bystander"));
    let later = |file| steps(json!([{ "await_file": file }, question("Secret?")]));
    let refusals = || rig.transcript().matches("cannot tell which client").count();
    let waited = asker.send_call("look", later("first"));
    let cancelled = asker.send_call("look", later("second"));
    rig.await_received("tools/call", 2);
    let id = bystander.send_call("look", steps(json!([{ "await_file": "last" }])));
    rig.await_received("tools/call", 3);

    rig.release("first");
    asker.wait(waited);
    assert_eq!(refusals(), 1);
    // The bridge ignores the cancellation, and asks when only the bystander still waits.
    asker.cancel(cancelled);
    rig.await_received("notifications/cancelled", 1);
    rig.await_record(|record| record["outcome"] == "failed");
    rig.release("second");
    until("it is refused", || (refusals() == 2).then_some(()));

    rig.release("last");
    bystander.wait(id);
    assert_eq!(bystander.unread(), [] as [Value; 0]);
}

#[test]
fn an_answer_lets_a_write_go_on_only_while_edit_mode_lasts() {
    each_bridge(|rig| {
        let mut client = rig.client("agent");
        for (mode, is_passed_on) in [("safe", false), ("edit", true)] {
            rig.run(&["edit"]);
            let id = client.send("tools/call", asking("poke"));
            let asked = client.receive(ASKED);
            rig.run(&[mode]);
            client.reply(&asked, answer());
            client.response(id);
            assert_eq!(rig.transcript().contains("accept"), is_passed_on);
        }
    });
}

#[test]
fn a_question_is_withdrawn_with_its_call() {
    each_bridge(|rig| {
        let mut client = rig.client("agent");
        let id = client.send("tools/call", asking("look"));
        let asked = client.receive(ASKED);
        client.cancel(id);
        let withdrawn = client.receive("notifications/cancelled");
        assert_eq!(withdrawn["params"]["requestId"], asked["id"]);

        client.reply(&asked, answer());
        client.call("look", json!({}));
        assert!(!rig.transcript().contains("accept"));
    });
}

#[test]
fn the_time_that_a_person_takes_to_answer_is_not_the_bridge_s_silence() {
    let rig = Rig::new();
    rig.configure(r#"call_timeout = "2s""#);
    let mut client = rig.client("agent");
    let id = client.send("tools/call", asking("look"));
    let asked = client.receive(ASKED);
    // A later call's timeout shows that the first one's has passed as well.
    let silent = client.call("look", steps(json!([{ "await_file": "never" }])));
    assert_eq!(silent["isError"], true);
    client.reply(&asked, answer());
    assert_eq!(text(&client.wait(id)), answer().to_string());
}

#[test]
fn each_client_hears_the_log_at_its_own_level() {
    let log = |level| json!({ "send": { "method": "notifications/message", "params": { "level": level } } });
    let call = json!({ "name": "look", "arguments": steps(json!([log("info"), log("error")])) });
    let heard = |client: &mut Client, params: Value| -> Vec<Value> {
        client.request("tools/call", params);
        client
            .notifications()
            .iter()
            .map(|note| note["params"]["level"].clone())
            .collect()
    };
    each_bridge(|rig| {
        let (mut keen, mut calm) = (rig.client("keen"), rig.client("calm"));
        keen.request("logging/setLevel", json!({ "level": "info" }));
        assert_eq!(heard(&mut keen, call.clone()), ["info", "error"]);
        calm.request("logging/setLevel", json!({ "level": "error" }));
        assert_eq!(heard(&mut calm, call.clone()), ["error"]);
        assert_eq!(
            error_code(&mut calm, "logging/setLevel", json!({ "level": "loud" })),
            -32602
        );
        // A legacy bridge has one level, and the calm client must not raise it.
        assert!(
            rig.received("logging/setLevel")
                .iter()
                .all(|set| set["params"]["level"] == "info")
        );

        let (mut client, mut call) = (rig.silent_client(), modern(call.clone()));
        assert_eq!(heard(&mut client, call.clone()), [] as [Value; 0]);
        call["_meta"]["io.modelcontextprotocol/logLevel"] = "debug".into();
        assert_eq!(heard(&mut client, call), ["info", "error"]);
        assert!(rig.transcript().contains(r#"evel":"debug""#));
    });
}

#[test]
fn subscribers_of_both_eras_hear_of_their_resource_even_after_a_restart() {
    each_bridge(|rig| {
        let (mut legacy, mut listener) = (rig.client("legacy"), rig.silent_client());
        legacy.request("resources/subscribe", json!({ "uri": "a://watched" }));
        let wanted = json!({ "resourceSubscriptions": ["a://watched"], "unheardOf": true });
        let id = listener.send(
            "subscriptions/listen",
            modern(json!({ "notifications": wanted })),
        );
        let agreed = listener.receive("notifications/subscriptions/acknowledged");
        assert_eq!(
            agreed["params"]["notifications"],
            json!({ "resourceSubscriptions": ["a://watched"] })
        );

        legacy.call("look", steps(json!([{ "exit": 1 }])));
        legacy.call("look", json!({}));
        assert!(
            rig.transcript()
                .rsplit("started")
                .next()
                .unwrap()
                .contains("a://watched")
        );
        rig.announce(UPDATED, json!({ "uri": "a://other" }));
        rig.announce(UPDATED, json!({ "uri": "a://watched" }));
        assert_eq!(
            legacy.receive(UPDATED)["params"],
            json!({ "uri": "a://watched" })
        );
        let keys = json!({ "io.modelcontextprotocol/subscriptionId": id });
        assert_eq!(
            listener.receive(UPDATED)["params"],
            json!({ "uri": "a://watched", "_meta": keys })
        );

        legacy.request("resources/unsubscribe", json!({ "uri": "a://watched" }));
        rig.announce(UPDATED, json!({ "uri": "a://watched" }));
        rig.announce("notifications/prompts/list_changed", json!({}));
        assert_eq!(
            legacy.take(|_| true)["method"],
            "notifications/prompts/list_changed"
        );
        assert_eq!(listener.take(|_| true)["method"], UPDATED);
    });
}
