//! `diff --html`: the file, and what Chromium makes of it. `tests/node/report.js` looks at the page.

use serde_json::{Value, json};

use super::scene::{PARTS, report};
use crate::scenarios::rig::*;
use crate::support::person::Person;

const KEY: &str = "sk-live-0123456789abcdefghijklmn";
const HOSTILE: &str = "</script><!--<script><img src=//127.0.0.1:9/x>";

/// Along X: one added, one removed, one raised and one recoloured, on a floor.
fn worked_in() -> (Rig, Studio, Client) {
    let (rig, mut studio, mut agent) = Rig::new(OFFICIAL).editing();
    studio.eval(&format!(
        "{PARTS} part('Floor', workspace, V(3000, -8, 0), V(2048, 16, 2048))
        for n, name in {{ 'Gone', 'Lift', 'Wall' }} do part(name, workspace, V(3000 + n * 10, 2, 0)) end"
    ));
    rig.ok(&["checkpoint", "start"]);
    let hostile = format!("{HOSTILE}\\u{{2028}}\\u{{202e}}");
    let code = format!(
        "{PARTS} part('{hostile}', model('Shop', workspace), V(3000, 2, 0))
        part('{KEY}', workspace.Shop, V(3000, 2, 1))
        workspace.Gone:Destroy()
        workspace.Lift.CFrame += V(0, 9, 0)
        workspace.Wall.Color = Color3.new(1, 0, 0)
        {COIN_SERVICE}.Source ..= '\\nprint(\"{hostile}\", \"{KEY}\")'"
    );
    let home = rig.file("someone");
    let prompt = format!("{HOSTILE}\u{202e} {KEY} {}", home.join("a").display());
    let mut hook = Client::spawn(rig.command(&["hook", "--as", "agent"]));
    hook.send_line(&json!({ "prompt": prompt }).to_string());
    hook.close();
    succeeded(rig.luau(&mut agent, &code));
    (rig, studio, agent)
}

#[test]
fn a_report_holds_no_key_and_no_path_of_the_machine() {
    let (rig, _studio, mut agent) = worked_in();
    let (file, home) = (rig.file("Report.HTML"), rig.file("someone"));
    let note = format!(
        "workspace:SetAttribute('From', [[{}]])",
        home.join("a").display()
    );
    succeeded(rig.luau(&mut agent, &note));
    let mut command = rig.command(&["diff", "--html", file.to_str().unwrap()]);
    command.env("HOME", &home).env("USERPROFILE", &home);
    assert!(command.output().unwrap().status.success());
    let page = std::fs::read_to_string(&file).unwrap();
    let folder = file
        .parent()
        .unwrap()
        .file_name()
        .unwrap()
        .to_str()
        .unwrap();
    assert!(page.contains("CoinService") && page.contains("From"));
    for text in [KEY, folder, "<!--", "<img"] {
        assert!(!page.contains(text), "{text}");
    }

    let nowhere = rig.file("missing").join("report.html");
    rig.refused(
        &["diff", "--html", nowhere.to_str().unwrap()],
        "Cannot write",
    );
    let place = rig.file("Town.rbxl");
    rig.refused(
        &["diff", "--html", place.to_str().unwrap()],
        "must end in .html",
    );
    assert!(!place.exists());
}

#[test]
fn each_place_has_its_own_section_and_neighbours() {
    let (rig, mut first, mut agent) = Rig::new(OFFICIAL).editing();
    let mut second = rig.studio(&["place_id=77"]);
    first.eval(&format!("{PARTS} part('One', workspace, V(3000, 1, 0))"));
    second.eval(&format!("{PARTS} part('Two', workspace, V(3000, 2, 0))"));
    for id in rig.await_studios(&mut agent, 2) {
        let (tool, mut arguments) =
            rig.luau_call(&format!("{PARTS} part('New', workspace, V(3009, 1, 0))"));
        arguments[rig.studio_argument()] = id.into();
        succeeded(agent.call(tool, arguments));
    }
    let data = report(&rig, &["1h"]);
    let places = data["places"].as_array().unwrap().iter();
    let height = |place: &Value| place["scene"]["layers"][1]["frames"][1].to_string();
    let mut heights = Vec::from_iter(places.map(height));
    heights.sort();
    assert_eq!(heights, ["1.0", "2.0"]);
}

#[test]
#[ignore = "needs Node 22 and Chromium"]
fn a_report_is_looked_at_in_chromium() {
    let mut person = Person::playing("report.js", &[]);
    let (rig, _studio, _agent) = worked_in();
    report(&rig, &[]);
    person.does("open", json!(rig.file("report.html")));
    person.does("readText", HOSTILE.into());
    for step in [
        "seeColours",
        "pick",
        "steer",
        "loseTheContext",
        "doWithoutWebGl",
        "seeManyParts",
    ] {
        person.does(step, Value::Null);
    }
    person.leaves();
}
