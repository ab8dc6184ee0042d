//! Rate limits, redirects and lost replies. No write is sent twice unless the first was refused.

use std::sync::mpsc::channel;

use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use super::server::{Server, Trick};
use super::{Live, player};
use crate::scenarios::rig::{failed, pending, record_id, succeeded, until};
use crate::support::client::WATCHDOG;

fn throttle(seconds: u32) -> Trick {
    Trick::Answer(429, format!("retry-after: {seconds}\r\n"), String::new())
}

#[test]
fn a_rate_limit_is_waited_out_while_that_is_safe() {
    let mut live = Live::new();
    live.put("p1", "1");
    live.server.trick("GET", throttle(0));
    assert_eq!(live.read(player("get", "p1", ""))["value"], 1);
    live.server.trick("GET", throttle(600));
    failed(&live.call(player("get", "p1", "")), "Try again in 600 s");

    live.server.trick("PATCH", throttle(0));
    live.write(player("increment", "p1", "1"));
    live.holds("p1", "2");
    assert_eq!(live.server.writes().len(), 2);

    // A delete has no condition, so what was read before a wait would prove nothing.
    live.server.trick("DELETE", throttle(0));
    failed(&live.approved(player("delete", "p1", "")), "not applied");
    live.holds("p1", "2");
}

#[test]
fn safe_mode_stops_a_write_that_waits_for_a_rate_limit() {
    let mut live = Live::new();
    let mut safe = live.rig.command(&["safe"]);
    let meanwhile = move || assert!(safe.output().unwrap().status.success());
    live.server
        .trick("POST", Trick::Throttle(Box::new(meanwhile)));
    failed(
        &live.approved(player("set", "p1", "1")),
        "Safe mode came on",
    );
    assert_eq!(live.server.writes().len(), 1);
}

#[test]
fn no_redirect_is_followed_and_a_message_in_doubt_is_not_sent_again() {
    let (mut live, elsewhere) = (Live::new(), Server::start());
    let location = format!("location: {}/\r\n", elsewhere.service.address);
    live.server
        .trick("GET", Trick::Answer(307, location, String::new()));
    failed(
        &live.call(json!({ "action": "info" })),
        "does not follow redirects",
    );
    assert!(elsewhere.service.received().is_empty());

    let message = json!({ "action": "publish", "topic": "t", "value": "m" });
    live.server
        .trick("POST", Trick::Answer(503, String::new(), String::new()));
    failed(&live.approved(message.clone()), "unknown: do not repeat");
    failed(&live.call(message), "do not repeat it");
    assert_eq!(live.server.writes().len(), 1);
}

#[test]
fn a_lost_reply_is_settled_by_reading_and_never_by_a_retry() {
    let mut live = Live::new();
    for key in ["ran", "lost", "blurred"] {
        live.put(key, "1");
    }
    live.server.trick("PATCH", Trick::LoseReply);
    let ran = record_id(&succeeded(live.approved(player("increment", "ran", "1"))));
    live.holds("ran", "2");
    assert_eq!(live.rig.record(ran)["undoable"], "partial");

    let [lost, blurred] = ["lost", "blurred"].map(|key| {
        live.server.trick("PATCH", Trick::LoseRequest);
        let result = live.approved(player("set", key, "2"));
        failed(&result, "unknown: do not repeat");
        record_id(&result)
    });
    live.put("blurred", "3");
    assert_eq!(live.server.writes().len(), 3);

    // Another controller, at a time when the lost request can no longer arrive.
    let Live {
        agent, rig, server, ..
    } = live;
    rig.crash(agent);
    let later = Timestamp::now() + SignedDuration::from_mins(2);
    let mut undo = rig.command(&["undo", &ran.to_string()]);
    let undone = undo.env("PLACEGUARD_TEST_NOW", later.to_string()).output();
    assert!(
        String::from_utf8(undone.unwrap().stdout)
            .unwrap()
            .contains("reply was lost")
    );
    assert_eq!(server.state().value("ran").unwrap(), "1");
    assert_eq!(rig.record(lost)["outcome"], "unchanged");
    assert_eq!(rig.record(blurred)["outcome"], "unknown");
    rig.refused(&["undo", &blurred.to_string()], "cannot be undone");
    assert_eq!(server.writes().len(), 4);
}

#[test]
fn a_write_that_a_dead_controller_sent_is_found_and_undone() {
    let mut live = Live::new();
    live.put("p1", "1");
    let ((arrive, arrived), (release, released)) = (channel(), channel::<()>());
    let hold = move |_: &mut _| {
        arrive.send(()).unwrap();
        let _ = released.recv();
    };
    live.server.trick("PATCH", Trick::Race(Box::new(hold)));
    let set = player("set", "p1", "2");
    live.approve("cloud", &set);
    live.agent.send_call("cloud", set);
    arrived.recv_timeout(WATCHDOG).unwrap();
    let Live {
        agent, rig, server, ..
    } = live;
    rig.crash(agent);
    drop(release);
    assert_eq!(server.state().value("p1").unwrap(), "2");
    rig.ok(&["undo"]);
    assert_eq!(server.state().value("p1").unwrap(), "1");
    assert_eq!(server.writes().len(), 2);
}

#[test]
fn an_entry_in_doubt_takes_no_other_write() {
    let mut live = Live::new();
    let second = player("set", "p1", "2");
    live.approve("cloud", &second);
    live.server.trick("POST", Trick::LoseRequest);
    failed(&live.approved(player("increment", "p1", "2")), "unknown");
    failed(&live.call(second), "does not know yet");
    assert_eq!(live.server.writes().len(), 1);
}

#[test]
fn a_read_that_a_rule_makes_ask_is_answered_while_a_write_is_in_doubt() {
    let mut live = Live::new();
    live.put("p1", "1");
    let rule = "[[rule]]\ntool = 'cloud'\nwhen.action = 'get'\ndecision = 'ask'\nreason = 'It is private.'";
    live.rig.sandbox.write("rules.toml", rule);
    live.server.trick("PATCH", Trick::LoseRequest);
    failed(&live.approved(player("set", "p1", "2")), "unknown");
    let get = player("get", "p1", "");
    let request = until("the rule is in force", || {
        let result = live.call(get.clone());
        (result["isError"] == true).then(|| pending(&result))
    });
    live.rig.ok(&["approve", &request]);
    assert_eq!(live.read(get)["value"], 1);
}
