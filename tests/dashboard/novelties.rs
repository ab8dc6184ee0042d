//! Accepting what is new at a bridge.

use serde_json::{Value, json};

use super::{ARGUMENTS, Tab};
use crate::protocol::drift::{drifted, listed};
use crate::support::client::Client;
use crate::support::person::Person;

#[test]
fn accepting_one_thing_confirms_no_other_change_to_the_rules() {
    let (rig, mut client) = drifted();
    let (_process, tab) = Tab::open(rig.command(ARGUMENTS));
    rig.sandbox.write("config.toml", "");
    let rules = std::fs::read_to_string(rig.sandbox.home.file("rules.toml")).unwrap();
    rig.sandbox.write(
        "rules.toml",
        rules.replace("\"area.x\"", "\"area.x\", \"area.y\""),
    );
    let answer = json!({ "bridge": "generic", "name": "find.limit", "choice": "read" });
    tab.refused("accept", answer.clone(), "has not been confirmed");
    rig.sandbox.write("rules.toml", rules);
    tab.ask("accept", answer.clone());
    assert_eq!(
        listed(&mut client)["inputSchema"]["properties"]["limit"]["type"],
        "number"
    );
    tab.refused("accept", answer, "not one of the new tools");
}

#[test]
#[ignore = "needs Node 22 and Chromium"]
fn a_person_accepts_a_new_argument_from_chromium() {
    let mut person = Person::playing("dashboard.js", &[]);
    let (rig, mut client) = drifted();
    let mut dashboard = Client::spawn(rig.command(ARGUMENTS));
    person.does("logIn", dashboard.next_line().into());
    person.does("acceptLimit", Value::Null);
    assert_eq!(
        listed(&mut client)["inputSchema"]["properties"]["limit"]["type"],
        "number"
    );
}
