//! What the Review view's routes answer, with no browser.

use placeguard::model::{Change, Field, Intent, Place};
use serde_json::{Value, json};

use super::{ARGUMENTS, Tab};
use crate::journal::samples::{applied, create, edit, set, store, write};
use crate::scenarios::rig::{OFFICIAL, Rig, record_id, succeeded};
use crate::support::sandbox::Sandbox;

pub const KEY: &str = "sk-live-0123456789abcdefghijklmn";

/// A write by that client to that place. Two clients are never in one task.
pub fn stored(sandbox: &Sandbox, client: &str, place: &str, changes: Vec<Change>) -> i64 {
    let place = json!({ "name": place, "place_id": 0, "session": place, "data_model": "edit" });
    let intent = Intent {
        client: client.to_owned(),
        place: Some(serde_json::from_value::<Place>(place).unwrap()),
        ..write("run")
    };
    store(&sandbox.journal(), &intent, &applied(changes))
}

fn part(sandbox: &Sandbox, client: &str, place: &str) -> i64 {
    stored(sandbox, client, place, vec![create("Workspace.Part", 1)])
}

/// Each item, with a star if it is new.
fn listed(tab: &Tab, query: Value) -> String {
    let answer = tab.ask("tasks", query);
    let items = answer["items"].as_array().unwrap().iter();
    let items = items.map(|item| match item["checkpoint"]["name"].as_str() {
        Some(name) => name.to_owned(),
        None => {
            let star = if item["new"] == true { "*" } else { "" };
            format!("{}{star}", item["task"]["number"])
        }
    });
    let more = (answer["more"] == true).then(|| "…".to_owned());
    Vec::from_iter(items.chain(more)).join(" ")
}

fn all(tab: &Tab) -> String {
    listed(tab, json!({ "limit": 30 }))
}

/// A line for each row, as the page has them.
fn drawn(outline: &Value) -> String {
    let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let lines = list(&outline["rows"]).into_iter().map(|row| {
        let pairs = list(&row["headline"]).into_iter().map(|at| {
            let pair = &outline["values"][usize::try_from(at.as_u64().unwrap()).unwrap()];
            let [before, after] = ["before", "after"].map(|side| text(&pair[side]["text"]));
            format!("{} {before} → {after}", text(&pair["name"]))
        });
        let notes = [list(&row["notes"]), list(&row["warnings"])].concat();
        let own = ["status", "name", "about"].map(|key| text(&row[key]));
        let words = own.into_iter().chain(notes.iter().map(text)).chain(pairs);
        let indent = "  ".repeat(row["depth"].as_u64().unwrap().try_into().unwrap());
        indent + &Vec::from_iter(words.filter(|it| !it.is_empty())).join(" | ") + "\n"
    });
    lines.collect()
}

#[test]
fn tasks_are_listed_among_checkpoints_by_page_and_by_place() {
    let sandbox = Sandbox::attended();
    let (_process, tab) = Tab::open(sandbox.command(ARGUMENTS));
    assert_eq!(all(&tab), "");
    sandbox.run(&["checkpoint", "start"]);
    part(&sandbox, "a", "Town");
    part(&sandbox, "a", "Lobby");
    sandbox.run(&["checkpoint", "later"]);
    part(&sandbox, "a", "Town");

    assert_eq!(all(&tab), "5* later 3* 2* start");
    assert_eq!(listed(&tab, json!({ "limit": 2 })), "5* later 3* …");
    let lobby = json!({ "limit": 30, "studio": "Lobby" });
    assert_eq!(listed(&tab, lobby), "later 3* start");
    let places = &tab.ask("tasks", json!({ "limit": 0 }))["places"];
    assert_eq!(
        *places,
        json!(["Town", "Lobby"].map(|name| json!({ "studio": name, "name": name })))
    );

    let [town, lobby] =
        [(2, "Town"), (3, "Lobby")].map(|(id, name)| json!({ "record": id, "name": name }));
    for (wanted, places, records) in [
        (json!({ "task": 2 }), json!([town]), json!([2])),
        (json!({ "from": 1 }), json!([town, lobby]), json!([2, 5])),
        (
            json!({ "from": 1, "place": 3 }),
            json!([town, lobby]),
            json!([3]),
        ),
        (
            json!({ "from": 4, "studio": "Lobby" }),
            json!([]),
            Value::Null,
        ),
    ] {
        let answer = tab.ask("diff", wanted);
        assert_eq!(
            (&answer["places"], &answer["outline"]["records"]),
            (&places, &records)
        );
    }
    tab.refused("diff", json!({}), "either a task");
    tab.refused("diff", json!({ "task": 4 }), "no task 4");
    tab.refused("mark", json!({ "reviewed": 99 }), "99");
}

#[test]
fn a_mark_covers_the_writes_that_were_shown_and_outlives_the_command() {
    let sandbox = Sandbox::attended();
    let (process, tab) = Tab::open(sandbox.command(ARGUMENTS));
    let first_new = |tab: &Tab| tab.ask("tasks", json!({ "limit": 30 }))["first_new"].clone();
    for client in ["a", "b", "(person)"] {
        part(&sandbox, client, "Town");
    }
    assert_eq!(all(&tab), "3 2* 1*");
    tab.ask("mark", json!({ "reviewed": 1 }));
    assert_eq!((all(&tab), first_new(&tab)), ("3 2* 1".into(), json!(2)));

    part(&sandbox, "a", "Town");
    tab.ask("mark", json!({ "all": 3 }));
    assert_eq!((all(&tab), first_new(&tab)), ("1* 3 2".into(), json!(4)));
    tab.ask("mark", json!({ "reviewed": 4 }));
    tab.ask("mark", json!({ "new": 2 }));

    drop(process);
    let (_process, tab) = Tab::open(sandbox.command(ARGUMENTS));
    assert_eq!(all(&tab), "1 3 2*");
    tab.ask("mark", json!({ "new": 4 }));
    assert_eq!((all(&tab), first_new(&tab)), ("1* 3 2*".into(), json!(1)));
    tab.ask("mark", json!({ "all": 4 }));
    assert_eq!((all(&tab), first_new(&tab)), ("1 3 2".into(), Value::Null));

    let saved = std::fs::read_to_string(sandbox.home.file("reviewed.json")).unwrap();
    sandbox.write("reviewed.json", format!("\u{feff}{saved}\r\n"));
    assert_eq!(all(&tab), "1 3 2");
    sandbox.write("reviewed.json", "{");
    assert_eq!(all(&tab), "1* 3 2*");
    tab.ask("mark", json!({ "reviewed": 2 }));
    assert_eq!(all(&tab), "1* 3 2");
}

#[test]
fn no_mark_hides_what_comes_after_a_prune_a_reset_or_another_journal() {
    let sandbox = Sandbox::attended();
    let (_process, tab) = Tab::open(sandbox.command(ARGUMENTS));
    for command in ["audit prune --older-than 0s --yes", "audit reset --yes"] {
        tab.ask("mark", json!({ "all": part(&sandbox, "a", "Town") }));
        tab.ask("mark", json!({ "reviewed": part(&sandbox, "b", "Town") }));
        assert!(!all(&tab).contains('*'));
        if command.contains("reset") {
            sandbox.write("journal.db", [b'x'; 4096]);
        }
        let mut emptying = sandbox.command(&Vec::from_iter(command.split(' ')));
        let output = emptying.env_remove("PLACEGUARD_TEST_NOW").output().unwrap();
        assert!(output.status.success(), "{output:?}");
        let id = part(&sandbox, "a", "Town");
        assert_eq!(all(&tab), format!("{id}*"), "{command}");
    }

    let sent = "2020-01-01T00:00:00Z";
    let stale = json!({ "id": part(&sandbox, "b", "Town"), "sent": sent });
    let marks = json!({ "all": stale, "tasks": [{ "write": stale, "reviewed": true }] });
    sandbox.write("reviewed.json", marks.to_string());
    assert_eq!(all(&tab).matches('*').count(), 2);
}

#[test]
fn a_last_line_has_not_changed_because_another_follows_it() {
    let sandbox = Sandbox::attended();
    let (_process, tab) = Tab::open(sandbox.command(ARGUMENTS));
    for (before, after, expected) in [
        ("a", "a\nb", " a\n+b\n"),
        ("a\r\nb", "a\r\nb\r\nc", " a\n b\n+c\n"),
        ("a\r\nb", "a", " a\n-b\n"),
        ("a", "a\n", "-a\n\\ No newline at end of file\n+a\n"),
    ] {
        let from = stored(&sandbox, "a", "Town", vec![edit("Shop", before, after)]);
        let answer = tab.ask("diff", json!({ "from": from }));
        let diff = answer["outline"]["rows"][0]["source"]["diff"].as_str();
        assert_eq!(diff.unwrap().split_once('\n').unwrap().1, expected);
    }
}

#[test]
fn a_diff_hides_keys() {
    let sandbox = Sandbox::attended();
    let password = Field::Attribute("Password".to_owned());
    let changes = vec![
        edit("Scripts.Shop", "local a\n", &format!("local a = '{KEY}'\n")),
        set("Workspace.Door", password, "string", "", "hunter2hunter2"),
        create(&format!("Workspace.{KEY}.{KEY}"), 1),
    ];
    let task = stored(&sandbox, "a", KEY, changes);
    let (_process, tab) = Tab::open(sandbox.command(ARGUMENTS));
    for (route, request) in [
        ("diff", json!({ "task": task })),
        ("summary", json!({ "task": task })),
        ("tasks", json!({ "limit": 1 })),
    ] {
        let answer = tab.ask(route, request).to_string();
        assert!(answer.contains("[masked]"), "{answer}");
        assert!(
            !answer.contains(KEY) && !answer.contains("hunter2"),
            "{answer}"
        );
    }
}

#[test]
fn a_task_opens_to_a_tree_in_which_like_changes_share_a_row() {
    let (rig, mut studio, mut agent) = Rig::new(OFFICIAL).editing();
    let make = "local function make(class, name, parent)
        local it = Instance.new(class) it.Name, it.Parent = name, parent return it
    end ";
    studio.eval(&format!(
        "{make} local plaza = make('Folder', 'Plaza', make('Folder', 'v1.2', workspace))
        for n = 1, 4 do make('Part', `Brick{{n}}`, plaza).Transparency = n % 2 / 2 end
        local old = make('Folder', 'Old', workspace)
        make('Script', 'Splash', make('Model', 'Fountain', make('Folder', 'Yard', old))).Source = 'print(1)'"
    ));
    let task = record_id(&succeeded(rig.luau(
        &mut agent,
        &format!(
            "{make} local plaza = workspace['v1.2'].Plaza
            for _, it in plaza:GetChildren() do it.Transparency = 1 end
            plaza.Brick4.Position += Vector3.yAxis
            workspace.Old.Yard.Fountain:Destroy()
            workspace.Old.Name = 'Park'
            local shop = make('Folder', 'Old', workspace)
            for n = 1, 3 do make('Part', 'Coin', shop).Color = Color3.new(1, 0, 0) end
            workspace.Door.Parent = shop"
        ),
    )));
    let (_process, tab) = Tab::open(rig.command(ARGUMENTS));
    let outline = &tab.ask("diff", json!({ "task": task }))["outline"];
    let summary = tab.ask("summary", json!({ "task": task }));
    insta::assert_snapshot!(format!("{summary}\n{}", drawn(outline)), @r#"
    "Added Old. Removed Fountain. Changed Park, Door and 4 parts in Plaza."
    Workspace
      ["v1.2"].Plaza
        changed | 3 parts | Brick1, Brick2, Brick3 | Transparency various → 1
          changed | Brick1 | Part | Transparency 0.5 → 1
          changed | Brick2 | Part | Transparency 0 → 1
          changed | Brick3 | Part | Transparency 0.5 → 1
        changed | Brick4 | Part | moved 1 stud up | Transparency 0 → 1
      added | Old | Folder | 3 parts
        added | 3 parts | Coin
          added | Coin#1 | Part
          added | Coin#2 | Part
          added | Coin#3 | Part
        changed | Door | Part | moved here from Workspace
      changed | Park | Folder | renamed from Old
        Yard
          removed | Fountain | Model | 1 script
            removed | Splash | Script | 1 line
    "#);
    let values = outline["values"].as_array().unwrap();
    let colour = values.iter().find(|it| it["name"] == "Color").unwrap();
    assert_eq!(colour["after"]["colours"], json!([[255, 0, 0]]));
    let rows = outline["rows"].as_array().unwrap();
    let script = rows.iter().find(|it| it["name"] == "Splash").unwrap();
    assert_eq!(script["source"]["before"], "print(1)");

    let second = record_id(&succeeded(
        rig.luau(&mut agent, "workspace.Park.Name = 'Green'"),
    ));
    let undone = || tab.ask("diff", json!({ "task": task }))["task"]["undone"].clone();
    assert_eq!(undone(), Value::Null);
    rig.ok(&["undo", &second.to_string()]);
    assert_eq!(undone(), "partly undone");
    rig.ok(&["undo", &task.to_string()]);
    assert_eq!(undone(), "undone");
}

#[test]
fn the_rows_that_an_undo_took_back_are_marked() {
    let (rig, _studio, mut agent) = Rig::new(OFFICIAL).editing();
    let mut write = |code| record_id(&succeeded(rig.luau(&mut agent, code))).to_string();
    let task = write(
        "for _, name in { 'A', 'B', 'C' } do Instance.new('Folder', workspace).Name = name end
        workspace.Coins.Coin3:Destroy()
        workspace.Door.Transparency = 0.5",
    );
    let second = write("workspace.Door.Name = 'Gate'");
    let (_process, tab) = Tab::open(rig.command(ARGUMENTS));
    let marks = || {
        let answer = tab.ask("diff", json!({ "task": task.parse::<i64>().unwrap() }));
        let rows = answer["outline"]["rows"].as_array().unwrap().iter();
        let mark = |row: &Value| {
            Some(format!(
                "{} {}",
                row["name"].as_str()?,
                row["undone"].as_str()?
            ))
        };
        let mut marks = Vec::from_iter(rows.filter_map(mark));
        marks.sort();
        marks.join(", ")
    };
    assert_eq!(marks(), "");
    rig.ok(&["undo", &second]);
    assert_eq!(marks(), "Gate partly undone");
    rig.ok(&[
        "undo",
        &task,
        "--except",
        "Workspace.A",
        "--except",
        "Workspace.C",
        "--yes",
    ]);
    assert_eq!(marks(), "B undone, Coin3 undone, Gate undone");
    rig.ok(&["undo", &task]);
    assert_eq!(marks(), "");
}
