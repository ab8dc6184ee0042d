//! One question, and what the gate has to say about it.

use serde_json::json;

use super::{ALLOW, KEY, Scene, body, enabled, picture, respond};
use crate::events::screenshots::{BLUE, GREEN, RED, WHITE, quarters};
use crate::plugin::rig::Installed;
use crate::scenarios::rig::{OFFICIAL, Rig, failed, number_after, succeeded, text, until};
use crate::support::service::Service;

#[test]
fn look_does_not_exist_until_it_is_enabled() {
    let service = Service::start(respond);
    let off = Installed::new(&format!("[look]\naddress = '{}'", service.address));
    off.sandbox.write("look.key", KEY);
    off.ok(&["edit"]);
    let mut agent = off.client();
    assert!(
        !agent
            .request("tools/list", json!({}))
            .to_string()
            .contains(r#""name":"look""#)
    );
    failed(
        &agent.call("look", json!({ "question": "Well?" })),
        "no tool named look",
    );

    let on = enabled(&service, "", "");
    on.sandbox.write("look.key", KEY);
    on.ok(&["edit"]);
    let mut agent = on.client();
    assert!(
        agent
            .request("tools/list", json!({}))
            .to_string()
            .contains(r#""name":"look""#)
    );
    // None of these is put to a person.
    for (arguments, cause) in [
        (json!({ "question": "Well?" }), "no Studio is connected"),
        (json!({ "question": " " }), "needs a `question`"),
        (json!({ "question": "?".repeat(2001) }), "at most 2000"),
        (
            json!({ "question": "Well?", "to": "http://127.0.0.1:1" }),
            "schema",
        ),
        (
            json!({ "question": "Well?", "action": "watch", "calls": 101 }),
            "from 1 to 100",
        ),
        (
            json!({ "question": "Well?", "action": "watch", "every": -1 }),
            "from 0.1 to 3600",
        ),
    ] {
        failed(&agent.call("look", arguments), cause);
    }
    assert!(service.received().is_empty());
}

#[test]
fn no_picture_leaves_in_safe_mode_unapproved_or_against_a_rule() {
    let mut scene = Scene::new("");
    scene.rig.ok(&["safe"]);
    failed(&scene.ask("Colour?"), "Safe mode is on");

    scene.rig.ok(&["edit"]);
    let place = scene.studio.eval("return game.Name");
    let deny = format!(
        "[[rule]]\ntool = 'look'\nplace = '{place}'\ndecision = 'deny'\nreason = 'Secret.'"
    );
    scene
        .rig
        .sandbox
        .write("rules.toml", format!("{ALLOW}{deny}"));
    failed(&scene.ask("Colour?"), "Secret.");

    scene.rig.sandbox.write("rules.toml", "");
    let edit = json!({ "code": "workspace.Door.Name = 'Gate'" });
    succeeded(scene.agent.call("run", edit));
    let call = scene
        .agent
        .send_call("look", json!({ "question": "Colour?" }));
    let waiting = until("it waits", || {
        Some(scene.rig.ok(&["approvals"])).filter(|list| list.contains("look"))
    });
    assert!(
        waiting.contains("viewport") && waiting.contains(&scene.service.address),
        "{waiting}"
    );
    assert_eq!(scene.calls(), 0);
    let id = number_after(&waiting, "placeguard approve ");
    scene.rig.ok(&["approve", &id.to_string()]);
    let mut result = scene.agent.wait(call);
    if text(&result).contains("Pending") {
        result = scene.ask("Colour?");
    }
    assert_eq!(succeeded(result)["structuredContent"]["answer"], "White.");
    assert_eq!(scene.calls(), 1);

    // Having looked, one takes back the edit and not the look.
    succeeded(scene.agent.call("undo", json!({})));
    assert_eq!(scene.studio.eval("return workspace.Door.Name"), "Door");
}

#[test]
fn beside_a_bridge_one_can_ask_and_needs_events_to_watch() {
    let service = Service::start(respond);
    let address = &service.address;
    let config = format!("[look]\nenabled = true\nsize = 64\naddress = '{address}'");
    let rig = Rig::with_config(OFFICIAL, &config);
    rig.sandbox.write("rules.toml", ALLOW);
    rig.sandbox.write("look.key", KEY);
    rig.ok(&["edit"]);
    let (_studio, mut agent) = (rig.studio(&["test_card=true"]), rig.agent("agent"));
    rig.await_studios(&mut agent, 1);
    let result = succeeded(agent.call("look", json!({ "question": "Colour?" })));
    assert_eq!(result["structuredContent"]["answer"], "White.");
    let watch = json!({ "question": "Colour?", "action": "watch" });
    failed(&agent.call("look", watch), "native_tools = true");
    assert_eq!(service.received().len(), 1);
}

#[test]
fn the_api_gets_the_viewport_the_question_and_the_calling_clients_key() {
    let mut scene = Scene::new("model = 'some-model'");
    let filled = json!({ "question": "Colour?", "studio": "", "dm": "", "calls": 0 });
    let result = succeeded(scene.agent.call("look", filled));
    assert_eq!(result["structuredContent"]["answer"], "White.");
    let request = &scene.service.received()[0];
    assert_eq!(request.line, "POST /v1/messages HTTP/1.1");
    assert_eq!(request.headers["x-api-key"], KEY);
    assert_eq!(request.headers["anthropic-version"], "2023-06-01");
    assert_eq!(request.headers["content-type"], "application/json");
    let sent = body(request);
    assert!(sent["model"] == "some-model" && sent["max_tokens"].is_u64());
    let content = &sent["messages"][0]["content"];
    assert_eq!(content[1], json!({ "type": "text", "text": "Colour?" }));
    let image = picture(&content[0]);
    assert_eq!(
        (image.width(), quarters(&image)),
        (64, [RED, GREEN, BLUE, WHITE])
    );
    let record = &scene.records()[0];
    assert_eq!([&record["outcome"], &record["undoable"]], ["done", "none"]);

    // The controller has inherited the first client's key, which is not this one's.
    let mut other = scene.rig.client();
    failed(
        &other.call("look", json!({ "question": "Colour?" })),
        "look.key",
    );
    scene
        .rig
        .sandbox
        .write("look.key", "\u{feff}the-saved-key\r\n");
    succeeded(other.call("look", json!({ "question": "Colour?" })));
    assert_eq!(
        scene.service.received()[1].headers["x-api-key"],
        "the-saved-key"
    );
}

#[test]
fn whatever_the_service_says_is_one_call_and_shows_no_key() {
    let mut scene = Scene::new("");
    let echoed = succeeded(scene.ask("echo"));
    assert_eq!(
        echoed["structuredContent"]["answer"],
        r"It says [masked]\u{1b}[2J"
    );
    let cases = [
        (
            "401",
            "401: invalid x-api-key [masked]\nAsk the user to check the key.",
        ),
        ("429", "429: Slow down\nTry again in 7 s."),
        ("redirect", "answered 307"),
        ("nothing", "gave no answer"),
        ("garbage", "not in the format of Anthropic's API"),
        ("flood", "more than 1048576 bytes"),
    ];
    for (question, cause) in cases {
        let result = scene.ask(question);
        failed(&result, cause);
        assert!(!result.to_string().contains(KEY));
    }
    assert_eq!(scene.calls(), 1 + cases.len());

    let call = scene.agent.send_call("look", json!({ "question": "hang" }));
    until("it is sent", || {
        (scene.calls() == 2 + cases.len()).then_some(())
    });
    scene.rig.ok(&["safe"]);
    failed(&scene.agent.wait(call), "Safe mode came on");

    assert_eq!(scene.records().len(), scene.calls());
    assert!(!scene.rig.ok(&["audit", "export"]).contains(KEY));
    assert!(scene.has_stored(b"redirect") && !scene.has_stored(KEY.as_bytes()));
}

#[test]
fn a_silent_service_is_given_up() {
    let mut scene = Scene::new("timeout = '300ms'");
    failed(&scene.ask("hang"), "took too long");
}
