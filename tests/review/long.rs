//! `log PATH` and `show` where what they need lies behind more writes than they read at first.

use placeguard::journal::now;
use placeguard::model::{Change, Field};

use super::stored::in_place;
use crate::journal::samples::{applied, create, edit, set};
use crate::support::sandbox::Sandbox;

const BETWEEN: usize = 1_100;

/// A write for each change, with many to other parts between the two lists.
fn journal(old: Vec<Change>, new: Vec<Change>) -> Sandbox {
    let others = (0..BETWEEN).map(|n| create(&format!("Workspace.Tree{n}"), 1));
    let changes = old.into_iter().chain(others).chain(new);
    let records = changes.map(|it| (now(), in_place("Town", "run"), applied(vec![it])));
    let sandbox = Sandbox::new();
    sandbox.journal().log(&Vec::from_iter(records)).unwrap();
    sandbox
}

#[test]
fn what_lies_far_back_is_found_and_what_is_near_is_read_alone() {
    let property = |path, name: &str, before, after| {
        set(
            path,
            Field::Property(name.to_owned()),
            "string",
            before,
            after,
        )
    };
    let old = vec![
        edit("Old", "first\n", "second\n"),
        property("Workspace.Vault", "Material", "Wood", "Metal"),
        property("Workspace.Safe", "Name", "Vault", "Safe"),
    ];
    let new = vec![
        property("Workspace.Safe", "CollisionGroup", "Default", "Doors"),
        edit("New", "a\n", "b\n"),
        create("Workspace.Sign", 1),
    ];
    let sandbox = journal(old, new);
    let ids = |path| {
        let events = sandbox.json(&["log", path, "--json"])[0]["events"].take();
        Vec::from_iter(
            events
                .as_array()
                .unwrap()
                .iter()
                .map(|it| it["id"].as_u64().unwrap()),
        )
    };
    let late = BETWEEN as u64 + 4;
    assert_eq!(ids("Workspace.Safe"), [late, 3, 2]);
    assert_eq!(ids("Workspace.Vault"), [late, 3, 2]);
    assert_eq!(sandbox.run(&["show", "Old"]), "second\n");
    assert_eq!(sandbox.run(&["show", "New", "--at", "1"]), "a\n");
    let safe = sandbox.run(&["show", "Workspace.Safe"]);
    assert!(safe.contains("Metal") && safe.contains("Doors"), "{safe}");

    // A record that cannot be read shows that it was not.
    let spoil = "UPDATE entries SET body = '{}' WHERE record = 1";
    sandbox.database().execute(spoil, []).unwrap();
    assert_eq!(ids("Workspace.Sign"), [late + 2]);
    assert_eq!(sandbox.run(&["show", "New"]), "b\n");
    assert!(sandbox.run(&["log", "Workspace.Safe"]).contains("[exit 1]"));
}
