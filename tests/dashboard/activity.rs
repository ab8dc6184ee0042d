//! The Activity view.

use serde_json::json;

use super::{ARGUMENTS, Tab};
use crate::plugin::rig::{Installed, await_studio};
use crate::scenarios::rig::*;
use crate::support::person::Person;

#[test]
#[ignore = "needs Node 22 and Chromium"]
fn activity_tells_each_event_once_with_its_time_and_its_detail_in_chromium() {
    let mut person = Person::playing("timeline.js", &[]);
    let rig = Installed::new(QUICK);
    let place = repository("fixtures/coins/game.rbxlx");
    let (mut studio, mut agent) = (rig.open_in_real_time(&place, &[]), rig.client());
    await_studio(&mut agent);
    rig.ok(&["edit"]);
    // Nobody wants events yet.
    let ask = "[[rule]]\ntool = 'run'\ndecision = 'ask'\nreason = 'Ask me.'";
    rig.sandbox.write("rules.toml", ask);
    let id = request_id(&agent.call("run", json!({ "code": "return 1" })));
    rig.ok(&["deny", &id.to_string()]);
    let denied = rig.sandbox.journal().steps(id).unwrap()[1].time;

    succeeded(agent.call("playtest", json!({ "action": "start", "players": 1 })));
    let code = "ctx.assert('scores', false, 'gained 0 of 1')";
    let install = json!({ "action": "install", "name": "check", "dm": "server", "code": code });
    succeeded(agent.call("playtest", install));
    // As a solo playtest repeats it, but heard from the client first.
    for dm in ["client-1", "server"] {
        studio.eval_in(dm, "task.spawn(error, 'twice')");
    }
    studio.eval_in("client-1", "task.spawn(error, 'after the echo')");

    let mut dashboard = Client::spawn(rig.sandbox.command(ARGUMENTS));
    person.does("logIn", dashboard.next_line().into());
    person.does("seeActivity", json!(denied));
    person.leaves();
}

#[test]
fn watching_activity_does_not_keep_the_controller_from_leaving() {
    let rig = Rig::new(OFFICIAL);
    let agent = rig.agent("agent");
    let (_process, tab) = Tab::open(rig.command(ARGUMENTS));
    let watch = || {
        let since = json!({ "since": { "cursor": null, "kinds": [] } });
        tab.post("activity", since).send().message()
    };
    assert!(watch().unwrap()["page"].is_object());
    drop(agent);
    until("the controller has left", || {
        watch()?.is_null().then_some(())
    });
}
