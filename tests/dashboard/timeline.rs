//! The Timeline and the Skills view with two places open.

use serde_json::{Value, json};

use super::{ARGUMENTS, Tab};
use crate::scenarios::rig::*;
use crate::support::person::Person;
use crate::support::sandbox::Sandbox;

const STAMP: &str = "-- @arg version  Its version
workspace:SetAttribute('Version', args.version)";

#[test]
#[ignore = "needs Node 22 and Chromium"]
fn a_person_finds_undoes_and_runs_in_one_of_two_places_from_chromium() {
    let mut person = Person::playing("timeline.js", &[]);
    let rig = Rig::with_config(OFFICIAL, "native_tools = true");
    let mut command = rig.command(&["mcp", "--as", "cursor", "--"]);
    command.args(rig.tapped_bridge());
    let mut agent = Client::start(command, "cursor-vscode");
    let mut dev = rig.studio(&["name=Dev"]);
    let dev_id = rig.await_studios(&mut agent, 1).remove(0);
    let mut live = rig.studio(&["name=Live", "place_id=22"]);
    let mut ids = rig.await_studios(&mut agent, 2);
    ids.retain(|id| *id != dev_id);
    rig.ok(&["edit"]);
    succeeded(agent.call(
        "skills",
        json!({ "action": "save", "name": "stamp", "source": STAMP, "studio": dev_id }),
    ));
    let mut run =
        |studio: &str, code: &str| agent.call("run", json!({ "code": code, "studio": studio }));

    let before = dev.dump();
    let [built, _, renamed] = [
        "local bank = Instance.new('Model') bank.Name = 'Bank'
        for _, name in { 'Vault', 'Vault2' } do Instance.new('Part', bank).Name = name end
        Instance.new('Script', bank.Vault).Source = 'local code = 1234'
        bank.Vault.Anchored, bank.Parent = true, workspace",
        "workspace.Bank.Vault2.Anchored = true",
        "workspace.Bank.Vault.Name = 'Safe'",
    ]
    .map(|code| record_id(&succeeded(run(&dev_id, code))));
    let in_live = record_id(&succeeded(run(
        &ids[0],
        "workspace.Door.Transparency = 0.5",
    )));
    failed(
        &run(&dev_id, "workspace.Door.Name = 'Gate' error('boom')"),
        "boom",
    );
    let failed = in_live + 1;
    let (after, faded) = (dev.dump(), live.dump());

    let mut dashboard = Client::spawn(rig.command(ARGUMENTS));
    person.does("logIn", dashboard.next_line().into());
    person.does(
        "filter",
        json!({ "failed": failed, "vault": [renamed, built], "inLive": in_live }),
    );
    person.does("loseOnePoll", Value::Null);

    person.does("undoAllSince", json!({ "id": built, "place": "Dev" }));
    dev.is(&before);
    live.is(&faded);
    let undo = rig.rows(&["audit", "--json", "--tool", "undo"])[0]["id"].take();
    person.does("lookInside", undo);
    person.does("reverse", json!({ "id": renamed, "label": "Redo all 3" }));
    dev.is(&after);
    let redo = rig.rows(&["audit", "--json", "--tool", "undo"])[0]["id"].take();
    person.does("reverse", json!({ "id": redo, "label": "Undo all 3" }));
    dev.is(&before);

    let mut write = |code| {
        record_id(&succeeded(
            agent.call("run", json!({ "code": code, "studio": dev_id })),
        ))
    };
    let id = write("workspace.Door.Transparency, workspace.Door.Reflectance = 0.5, 0.5");
    let later = write("workspace.Door.Transparency = 0.75");
    let meet = |choice: &str, confirm, done| json!({ "id": id, "later": later, "choice": choice, "confirm": confirm, "done": done });
    person.does(
        "meetLaterWork",
        meet(
            &format!("Keep record {later}…"),
            "Undo all but the conflicts",
            "partly undone by",
        ),
    );
    assert_eq!(
        dev.eval("return `{workspace.Door.Transparency} {workspace.Door.Reflectance}`"),
        "0.75 0"
    );
    person.does("seePartlyUndone", id.into());
    assert!(rig.ok(&["audit"]).contains("(partly undone by "));
    assert!(
        rig.ok(&["audit", "show", &id.to_string()])
            .contains("to take back the rest")
    );
    person.does(
        "meetLaterWork",
        meet(
            &format!("Undo record {later} too…"),
            "Undo 2 records",
            "undone by",
        ),
    );
    until("both are undone", || {
        (!rig.record(later)["undone_by"].is_null()).then_some(())
    });
    dev.is(&before);

    person.does("runSkill", Value::Null);
    assert_eq!(
        live.eval("return `v{workspace:GetAttribute('Version')}`"),
        "v1.10"
    );
    dev.is(&before);
    rig.ok(&["skills", "delete", "stamp"]);
    person.does("bringBack", Value::Null);
    assert!(rig.sandbox.home.file("skills/stamp.luau").exists());

    live.eval("workspace.Door:Destroy()");
    person.does("findNoWayToOverwrite", in_live.into());
    assert!(!rig.sandbox.home.file("mode.json").exists());
    person.does("narrow", Value::Null);
    person.leaves();
}

#[test]
fn bringing_a_skill_back_twice_leaves_it_back() {
    let sandbox = Sandbox::attended();
    let file = sandbox.home.file("skills/stamp.luau");
    sandbox
        .home
        .write("skills/stamp.luau", STAMP.as_bytes())
        .unwrap();
    sandbox.run(&["skills", "delete", "stamp"]);
    assert!(!file.exists());
    let (_process, tab) = Tab::open(sandbox.command(ARGUMENTS));
    for _ in 0..2 {
        tab.ask("skill_act", json!({ "name": "stamp", "act": "restore" }));
        assert_eq!(std::fs::read_to_string(&file).unwrap(), STAMP);
    }
}
