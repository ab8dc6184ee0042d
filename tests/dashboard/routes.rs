//! What the routes answer, with no browser.

use placeguard::model::{Field, Outcome, Settlement};
use serde_json::{Value, json};

use super::{ARGUMENTS, Tab};
use crate::assets::held::hold_one;
use crate::journal::samples::{applied, create, edit, read, set, store, upload, write};
use crate::scenarios::rig::{OFFICIAL, Rig, record_id, repository, succeeded, until};
use crate::support::sandbox::Sandbox;

fn ids(page: &Value) -> Vec<i64> {
    let rows = page["rows"].as_array().unwrap().iter();
    rows.map(|row| row["id"].as_i64().unwrap()).collect()
}

#[test]
fn every_file_of_the_page_is_served_under_a_strict_policy() {
    let sandbox = Sandbox::attended();
    let (_process, tab) = Tab::open(sandbox.command(ARGUMENTS));
    for entry in std::fs::read_dir(repository("dashboard")).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        let response = tab.request(&format!("GET /{name}")).send();
        let served = [".html", ".js", ".css", ".svg"]
            .iter()
            .any(|end| name.ends_with(end));
        assert_eq!(response.status, if served { 200 } else { 404 }, "{name}");
        let policy = response.header("content-security-policy").unwrap();
        assert!(policy.contains("frame-ancestors 'none'") && !policy.contains("unsafe"));
    }
    assert_eq!(tab.request("GET /../Cargo.toml").send().status, 404);
}

#[test]
fn the_timeline_is_filtered_searched_and_paged_with_no_controller() {
    let sandbox = Sandbox::attended();
    let journal = sandbox.journal();
    let parts = vec![
        create("Workspace.Map.Übergang", 1),
        create("Workspace.Map.Wall", 1),
    ];
    store(&journal, &write("build"), &applied(parts));
    store(
        &journal,
        &read("get_tree"),
        &Settlement::bare(Outcome::Done),
    );
    store(
        &journal,
        &write("edit"),
        &applied(vec![edit("Scripts.Shop", "a\n", "b\n")]),
    );
    journal.ask(&upload("call")).unwrap();
    let (_process, tab) = Tab::open(sandbox.command(ARGUMENTS));

    for (mut query, expected) in [
        (json!({}), &[4, 3, 1][..]),
        (json!({ "reads": true }), &[4, 3, 2, 1]),
        (json!({ "client": "cursor" }), &[4]),
        (json!({ "tool": "get_tree" }), &[2]),
        (json!({ "outcomes": ["applied"] }), &[3, 1]),
        (json!({ "search": "SHOP claude" }), &[3]),
        (json!({ "search": "shop cursor" }), &[]),
        // No summary has that whole path.
        (json!({ "search": "game.workspace.map.ÜBER" }), &[1]),
        (json!({ "search": "% ' ? \"" }), &[]),
        (json!({ "search": "#2" }), &[2]),
        (json!({ "before": i64::MIN }), &[]),
    ] {
        query["limit"] = 10.into();
        let page = tab.ask("records", query.clone());
        assert_eq!(
            (ids(&page), &page["next"]),
            (expected.to_vec(), &Value::Null),
            "{query}"
        );
    }
    let first = tab.ask("records", json!({ "limit": 2 }));
    let second = tab.ask("records", json!({ "limit": 2, "before": first["next"] }));
    assert_eq!([ids(&first), ids(&second)], [vec![4, 3], vec![1]]);

    tab.refused("records", json!({ "since": "soon" }), "not a time");
    tab.refused("record", json!({ "id": 9 }), "no record 9");
    assert_eq!(tab.ask("connections", json!({}))["controller"], Value::Null);
    assert!(!sandbox.home.file("controller.lock").exists());
}

#[test]
fn a_search_looks_through_a_bounded_stretch_and_says_where_to_go_on() {
    let sandbox = Sandbox::attended();
    let journal = sandbox.journal();
    for name in ["Needle", "Needle", "Hay"] {
        store(&journal, &write("build"), &applied(vec![create(name, 1)]));
    }
    // The gaps stand for records that do not match. The second sits on the edge of a stretch.
    let spread = "UPDATE records SET id = 50000 * (id - 1) + 1";
    sandbox.database().execute(spread, []).unwrap();
    sandbox
        .database()
        .execute("DELETE FROM changed", [])
        .unwrap();
    let (_process, tab) = Tab::open(sandbox.command(ARGUMENTS));

    let search = |before: &Value| {
        tab.ask(
            "records",
            json!({ "search": "needle", "limit": 10, "before": before }),
        )
    };
    let pages = std::iter::successors(Some(search(&Value::Null)), |page| {
        (!page["next"].is_null()).then(|| search(&page["next"]))
    });
    let found: Vec<_> = pages.map(|page| ids(&page)).collect();
    assert_eq!(found, [vec![], vec![50_001], vec![1]]);
}

#[test]
fn the_dashboard_masks_keys_and_sends_no_packed_instances() {
    const KEY: &str = "0123456789abcdef";
    let sandbox = Sandbox::attended();
    let journal = sandbox.journal();
    let mut intent = upload("call");
    intent.arguments = json!({ "apiKey": KEY, "headers": { "token": KEY } });
    intent.pre_state = Some(json!({ "data": "cGFja2Vk" }));
    let changes = vec![
        edit("Scripts.Shop", "", &format!("local apiKey = \"{KEY}\"\n")),
        set(
            "Workspace.Door",
            Field::Attribute("Secret".into()),
            "string",
            KEY,
            KEY,
        ),
        create("Workspace.Hut", 3),
    ];
    let id = store(&journal, &intent, &applied(changes));
    journal.ask(&intent).unwrap();
    let (_process, tab) = Tab::open(sandbox.command(ARGUMENTS));

    for (route, body, masks) in [
        ("record", json!({ "id": id }), 2),
        ("changes", json!({ "id": id }), 3),
        ("approvals", json!({}), 2),
    ] {
        let answer = tab.ask(route, body).to_string();
        assert!(
            !answer.contains(KEY) && !answer.contains("cGFja2Vk"),
            "{answer}"
        );
        assert_eq!(answer.matches("[masked]").count(), masks, "{answer}");
    }
}

#[test]
fn safe_mode_can_be_had_beside_a_damaged_journal() {
    let sandbox = Sandbox::attended();
    sandbox.write("mode.json", r#"{ "general": { "mode": "edit" } }"#);
    sandbox.write("journal.db", "This is not a database. ".repeat(100));
    let (_process, tab) = Tab::open(sandbox.command(ARGUMENTS));
    assert_eq!(tab.ask("state", json!({}))["general"]["mode"], "edit");
    assert!(
        tab.ask("problems", json!({}))
            .to_string()
            .contains("journal.db")
    );
    assert!(tab.ask("act", json!({ "act": "safe" }))["warning"].is_string());
    assert!(!sandbox.home.file("mode.json").exists());
}

#[test]
fn the_dashboard_lists_clients_and_outlives_the_controller() {
    let (rig, mut studio, mut agent) = Rig::new(OFFICIAL).editing();
    let before = studio.dump();
    let id = record_id(&succeeded(
        rig.luau(&mut agent, "workspace.Door.Name = 'Gate'"),
    ));
    let (_process, tab) = Tab::open(rig.command(ARGUMENTS));
    let await_clients = |names: Value| {
        until("the clients are listed", || {
            let answer = tab.post("connections", json!({})).send().message()?;
            (answer["controller"]["bridges"][0]["clients"] == names).then_some(())
        });
    };
    let other = rig.agent("other");
    await_clients(json!(["agent", "other"]));
    drop(other);
    await_clients(json!(["agent"]));

    rig.kill_controller();
    until("Studio is back", || {
        (rig.luau(&mut agent, "return 1")["isError"] != true).then_some(())
    });
    assert_eq!(tab.ask("undo", json!({ "ids": [id] }))["status"], "undone");
    studio.is(&before);
}

#[test]
fn a_held_insert_is_shown_with_its_findings_and_released_or_discarded() {
    let (rig, mut studio, mut agent) = Rig::new(OFFICIAL).editing();
    let before = studio.dump();
    let [first, second] = [(); 2].map(|()| hold_one(&rig, &mut studio, &mut agent));
    let (_process, tab) = Tab::open(rig.command(ARGUMENTS));
    let held = || tab.ask("approvals", json!({}))["held"].take();
    let shown = held()[0].take();
    let place = "Workspace.Cart.Seat.Drive";
    let finding = format!("require-unproven at {place}:2");
    assert_eq!(shown["findings"][1]["name"], finding);
    assert_eq!(shown["scripts"][0]["name"], place);

    tab.ask("act", json!({ "act": "discard", "id": first }));
    studio.is(&before);
    assert_eq!(
        tab.ask("undo", json!({ "ids": [second] }))["status"],
        "undone"
    );
    assert_eq!(
        studio.eval(&format!("return game.{place}.ClassName")),
        "ModuleScript"
    );
    assert_eq!(held(), json!([]));
}

#[test]
fn a_journal_that_takes_the_place_of_a_damaged_one_is_shown_at_once() {
    let sandbox = Sandbox::attended();
    let wall = applied(vec![create("Workspace.Wall", 1)]);
    store(&sandbox.journal(), &write("build"), &wall);
    let (_process, tab) = Tab::open(sandbox.command(ARGUMENTS));
    let newest = || tab.ask("records", json!({ "limit": 1 }))["rows"][0]["tool"].take();
    assert_eq!(newest(), "build");

    sandbox.write("journal.db", [b'x'; 4096]);
    let problems = tab.ask("problems", json!({})).to_string();
    assert!(problems.contains("audit reset"), "{problems}");
    let printed = sandbox.run(&["audit", "reset", "--yes"]);
    assert!(printed.starts_with("A new journal"), "{printed}");
    assert_eq!(newest(), "reset");
    assert_eq!(tab.ask("problems", json!({})), json!([]));
}
