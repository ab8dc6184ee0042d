//! Saving, snapshots and rollbacks, and the files that hold them.

use placeguard::features::skills::{By, Name, Skill, Store};
use serde_json::{Value, json};

use super::Bench;
use crate::scenarios::rig::failed;
use crate::support::sandbox::Sandbox;

#[test]
fn every_change_is_a_snapshot_and_a_rollback_is_reversible() {
    let mut bench = Bench::new();
    let act = |bench: &mut Bench, action: &str, snapshot: u32| {
        bench.data(json!({ "action": action, "name": "Count", "snapshot": snapshot }))
    };
    assert_eq!(bench.save("count", "return 1")["snapshot"], 1);
    assert_eq!(bench.save("count", "return 2")["snapshot"], 2);
    assert_eq!(bench.save("count", "return 2")["snapshot"], 2);
    act(&mut bench, "rollback", 0);
    assert_eq!(bench.value("count", json!({})), 1);
    act(&mut bench, "rollback", 0);
    assert_eq!(bench.value("count", json!({})), 2);

    // A person's edit is kept before an agent's save replaces it, even one that does not compile.
    bench.write("count", "return (");
    assert_eq!(bench.save("count", "return 3")["snapshot"], 6);
    assert_eq!(act(&mut bench, "get", 5)["source"], "return (");
    act(&mut bench, "rollback", 0);
    assert_eq!(bench.stored("count").unwrap(), "return (");

    act(&mut bench, "rollback", 1);
    act(&mut bench, "delete", 0);
    assert_eq!(bench.stored("count"), None);
    failed(
        &bench.run("count", json!({})),
        "Use `rollback` to bring it back",
    );
    act(&mut bench, "rollback", 0);
    assert_eq!(bench.stored("count").unwrap(), "return 1");
    let got = act(&mut bench, "get", 0);
    let told = |it: &Value| {
        format!(
            "{} {}",
            it["by"].as_str().unwrap(),
            it["deed"].as_str().unwrap()
        )
    };
    let history = Vec::from_iter(got["snapshots"].as_array().unwrap().iter().map(told));
    assert_eq!(history.len(), 10);
    assert_eq!(history[..2], ["agent rollback", "agent delete"]);
    assert_eq!(history[5], "(file) edit");

    for (call, saying) in [
        (
            json!({ "action": "rollback", "name": "count", "snapshot": 99 }),
            "no snapshot 99",
        ),
        (
            json!({ "action": "save", "name": "count", "source": "return (" }),
            "does not compile: line 1",
        ),
        (
            json!({ "action": "save", "name": "count", "source": "-- @permissions htp" }),
            "\"htp\" is not a permission",
        ),
        (
            json!({ "action": "save", "name": "count", "source": "return 4", "dry_run": true }),
            "can only be used with run",
        ),
        (
            json!({ "action": "save", "name": "count", "source": "-".repeat(300_000) }),
            "limit of 256 KiB",
        ),
        (
            json!({ "action": "save", "name": "../config", "source": "return 4" }),
            "cannot be a skill's name",
        ),
        (
            json!({ "action": "save", "name": "NUL", "source": "return 4" }),
            "a device",
        ),
        (
            json!({ "action": "save", "name": "remote_map", "source": "return 4" }),
            "is built in",
        ),
        (
            json!({ "action": "delete", "name": "nothing" }),
            "no skill named nothing",
        ),
        (json!({ "action": "get" }), "needs `name`"),
    ] {
        failed(&bench.call(call), saying);
    }

    bench.rig.ok(&["safe"]);
    for action in ["save", "delete", "rollback"] {
        let source = if action == "save" { "return 4" } else { "" };
        let call = json!({ "action": action, "name": "count", "source": source });
        failed(&bench.call(call), "Safe mode is on");
    }
    assert_eq!(bench.value("count", json!({})), 1);
    assert_eq!(act(&mut bench, "get", 0)["snapshots"], got["snapshots"]);
}

#[test]
fn saves_at_the_same_time_each_get_a_snapshot() {
    let sandbox = Sandbox::new();
    let (store, name) = (Store::of(&sandbox.home), "busy".parse::<Name>().unwrap());
    std::thread::scope(|scope| {
        for number in 0..8 {
            let skill = Skill::parse(&format!("return {number}")).unwrap();
            let (store, name) = (&store, &name);
            scope.spawn(move || store.save(name, &skill, By::Agent("agent")).unwrap());
        }
    });
    let snapshots = store.snapshots(&name, 100).unwrap();
    assert_eq!(snapshots[0].source, store.source(&name).unwrap());
    let mut sources = Vec::from_iter(snapshots.into_iter().filter_map(|it| it.source));
    sources.sort();
    assert_eq!(
        sources,
        Vec::from_iter((0..8).map(|number| format!("return {number}")))
    );
}

#[test]
fn a_header_is_read_as_people_write_it() {
    let expected =
        Skill::parse("-- @description Tidies.\n-- @permissions http, frame_loop\n").unwrap();
    assert_eq!(
        (&*expected.description, expected.permissions.len()),
        ("Tidies.", 2)
    );
    for header in [
        "\u{feff}--!strict\r\n\r\n-- @description Tidies. \r\n-- @permissions http frame_loop\r\n",
        "--- @Description: Tidies.\n--@permission HTTP\n\t-- @permissions: Frame_Loop,\n-- @within Tools\n",
        "--[[\n  Old.\n  @description Tidies.\n  @permissions http, frame_loop\n]]\n",
        "--[=[ @description Tidies. ]=]\n--[[ @permissions http, frame_loop ]]\n",
    ] {
        let read = Skill::parse(&format!("{header}local a\n-- @permissions remotes\n")).unwrap();
        assert_eq!(read.description, expected.description, "{header}");
        assert_eq!(read.permissions, expected.permissions, "{header}");
    }
}
