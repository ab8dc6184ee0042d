//! The Skills view: its routes, and its page in real Chromium.

use serde_json::{Value, json};

use super::{ARGUMENTS, Tab};
use crate::scenarios::rig::*;
use crate::support::person::Person;
use crate::support::sandbox::Sandbox;

const RAISE: &str =
    "-- @description <b>Raises</b> the door.\n-- @permissions transform\n-- @arg to  Its height
workspace.Door.Position = Vector3.new(0, args.to, 0)";

#[test]
#[ignore = "needs Node 22 and Chromium"]
fn a_person_grants_runs_and_rolls_back_a_skill_from_chromium() {
    let mut person = Person::playing("dashboard.js", &[]);
    let rig = Rig::with_config(OFFICIAL, "native_tools = true");
    let mut dashboard = Client::spawn(rig.command(ARGUMENTS));
    person.does("logIn", dashboard.next_line().into());
    let (rig, mut studio, mut agent) = rig.editing();
    let save = json!({ "action": "save", "name": "raise", "source": RAISE });
    succeeded(agent.call("skills", save));
    let before = studio.dump();

    person.does("grantSkill", Value::Null);
    person.does(
        "runSkill",
        json!({ "button": "Dry run", "saying": "Workspace.Door" }),
    );
    studio.is(&before);
    person.does(
        "runSkill",
        json!({ "button": "Run", "saying": "placeguard record" }),
    );
    assert_eq!(studio.eval("return workspace.Door.Position.Y"), "40");
    assert_eq!(rig.applied()[0]["client"], "dashboard");
    rig.ok(&["undo"]);
    rig.ok(&["safe"]);
    person.does(
        "runSkill",
        json!({ "button": "Run", "saying": "Safe mode is on" }),
    );
    studio.is(&before);

    let file = rig.sandbox.home.file("skills/raise.luau");
    std::fs::write(&file, "return 'edited'").unwrap();
    person.does("snapshotAndRollBack", Value::Null);
    assert_eq!(std::fs::read_to_string(file).unwrap(), RAISE);
    person.leaves();
}

#[test]
fn a_skill_that_has_changed_since_it_was_shown_is_granted_nothing() {
    let sandbox = Sandbox::attended();
    let (_process, tab) = Tab::open(sandbox.command(ARGUMENTS));
    let save = |source: &str| {
        sandbox
            .home
            .write("skills/raise.luau", source.as_bytes())
            .unwrap()
    };
    let grant = || {
        let seen = tab.ask("skill", json!({ "name": "raise" }))["seen"].take();
        json!({ "name": "raise", "act": "grant", "permissions": ["transform"], "seen": seen })
    };
    save(RAISE);
    let stale = grant();
    save(&RAISE.replace("Door", "Baseplate"));
    tab.refused("skill_act", stale, "has changed since it was shown");
    assert!(!sandbox.home.file("skills/grants.json").exists());
    assert_eq!(
        tab.ask("skill_act", grant())["said"],
        "raise is granted transform."
    );
}
