//! The Review view in real Chromium. `tests/node/review.js` plays the person.

use placeguard::model::Field;
use serde_json::{Value, json};

use super::ARGUMENTS;
use super::review::stored;
use crate::journal::samples::{create, edit, set};
use crate::review::day::{Day, PROMPTS};
use crate::scenarios::rig::{Client, OFFICIAL, Rig, succeeded};
use crate::support::person::Person;
use crate::support::sandbox::Sandbox;

#[test]
#[ignore = "needs Node 22, Chromium and the chrrxs bridge"]
fn a_person_reviews_the_day_in_chromium_and_keeps_what_was_good() {
    let mut person = Person::playing("review.js", &[]);
    let mut day = Day::work();
    let mut dashboard = Client::spawn(day.rig.command(ARGUMENTS));
    person.does("logIn", dashboard.next_line().into());
    person.does("seeTheDay", json!(PROMPTS));

    let records = day.rig.applied().len();
    person.does("dropTheLighting", PROMPTS[1].into());
    assert_eq!(day.rig.applied().len(), records + 1);
    person.does("pickAPart", PROMPTS[2].into());
    let fix = day.tasks[3][0];
    person.does("undoTheShop", json!({ "title": PROMPTS[2], "fix": fix }));
    person.does("bringBackTheFountain", PROMPTS[4].into());
    assert_eq!(day.dump(), day.wanted());
    person.leaves();
}

#[test]
#[ignore = "needs Node 22 and Chromium"]
fn an_undo_takes_what_is_ticked_and_no_more() {
    let mut person = Person::playing("review.js", &[]);
    let (rig, mut studio, mut agent) = Rig::new(OFFICIAL).editing();
    studio.eval(
        "local yard = Instance.new('Folder', workspace) yard.Name = 'Yard'
        for _, name in { 'Crate', 'Barrel', 'Gate' } do Instance.new('Part', yard).Name = name end",
    );
    let start = studio.dump();
    rig.ok(&["checkpoint", "start"]);
    let kept = "workspace.Yard.Gate.Transparency = 1 workspace.Yard.Gate.Parent = workspace";
    succeeded(rig.luau(&mut agent, kept));
    let wanted = studio.dump();
    let dropped = "workspace.Yard.Crate:Destroy() workspace.Yard.Barrel.Anchored = true
        local park = Instance.new('Folder', workspace)
        park.Name, workspace.Yard.Parent = 'Park', park";
    succeeded(rig.luau(&mut agent, dropped));

    let mut dashboard = Client::spawn(rig.command(ARGUMENTS));
    person.does("logIn", dashboard.next_line().into());
    person.does("undoTheParkByKeyboard", Value::Null);
    studio.is(&wanted);
    person.does("goBack", "start".into());
    studio.is(&start);
    person.leaves();
}

#[test]
#[ignore = "needs Node 22 and Chromium"]
fn the_page_follows_the_journal_and_keeps_text_as_text() {
    const NAME: &str = "<img src=x onerror=alert(1)>";
    let mut person = Person::playing("review.js", &[]);
    let sandbox = Sandbox::attended();
    let mut dashboard = Client::spawn(sandbox.command(ARGUMENTS));
    person.does("logIn", dashboard.next_line().into());
    person.does("see", "No tasks yet".into());

    let source = |word: &str| {
        let filler = "text\r\n".repeat(8);
        format!(
            "--[=[ ]]\r\n{filler}local {word}\r\n]=]\r\nreturn `a{{f({{ 1 }})}}b`, '--\u{202e}'\r\n"
        )
    };
    let changes = vec![
        edit("Scripts.Shop", &source("old"), &source("new")),
        create(&format!("Workspace.{NAME}"), 1),
    ];
    stored(&sandbox, "a", "Town", changes);
    person.does("readTheScript", NAME.into());
    person.does("markWhileTicking", Value::Null);
    stored(&sandbox, "a", "Town", vec![create("Workspace.Later", 1)]);
    person.does("seeWhatIsNew", Value::Null);

    let parts = (0..300).map(|n| {
        let (path, field) = (
            format!("Workspace.Map.Part{n}"),
            Field::Property("Color".into()),
        );
        set(&path, field, "Color3", "0, 0, 0", "1, 0, 0")
    });
    stored(&sandbox, "b", "Lobby", parts.collect());
    person.does("openManyParts", Value::Null);
    person.leaves();
}
