//! A journal that is deleted or replaced while it is open, which only Unix allows.

use placeguard::journal::PinnedJournal;
use placeguard::model::{Outcome, Settlement};
use serde_json::{Value, json};

use super::samples::write;
use crate::protocol::rig::{Rig, steps};
use crate::scenarios::rig::{failed, succeeded};
use crate::support::client::{Client, until};
use crate::support::sandbox::Sandbox;

const ALL: [&str; 3] = ["journal.db", "journal.db-wal", "journal.db-shm"];
const LOST: &str = "was deleted or replaced";

fn delete(sandbox: &Sandbox, names: &[&str]) {
    for name in names {
        std::fs::remove_file(sandbox.home.file(name)).unwrap();
    }
}

/// A client in Edit mode that has made one write, and its controller.
fn editing() -> (Rig, Client, String) {
    let rig = Rig::new();
    rig.run(&["edit"]);
    let mut client = rig.client("agent");
    succeeded(client.call("poke", json!({})));
    let controller = rig.sandbox.controller().unwrap();
    (rig, client, controller)
}

fn await_successor(rig: &Rig, old: &str) {
    until("another controller runs", || {
        rig.sandbox.controller().filter(|new| new != old)
    });
}

/// The journal's records of writes, newest first.
fn pokes(rig: &Rig) -> Vec<Value> {
    rig.sandbox.json(&["audit", "--json", "--tool", "poke"])
}

#[test]
fn writes_are_refused_from_a_journal_s_deletion_until_there_is_a_new_one() {
    for names in [&ALL[..], &ALL[..1]] {
        let (rig, mut client, controller) = editing();
        let old = pokes(&rig)[0]["id"].to_string();
        delete(&rig.sandbox, names);

        failed(&client.call("poke", json!({})), LOST);
        succeeded(client.call("look", json!({})));
        assert_eq!(rig.called(), ["poke", "look"]);

        assert!(rig.run(&["audit"]).contains("Started a new journal"));
        await_successor(&rig, &controller);
        succeeded(client.call("poke", json!({})));
        assert_eq!(pokes(&rig).len(), 1);
        let shown = rig.sandbox.run(&["audit", "show", &old]);
        assert!(shown.contains("a journal that has been deleted"), "{shown}");
        let verdict = rig.run(&["audit", "verify"]);
        assert!(verdict.contains("in place of a deleted one"), "{verdict}");
    }
}

#[test]
fn a_log_that_is_deleted_alone_loses_no_record() {
    let (rig, mut client, controller) = editing();
    delete(&rig.sandbox, &["journal.db-wal"]);
    await_successor(&rig, &controller);
    succeeded(client.call("poke", json!({})));
    assert_eq!(pokes(&rig).len(), 2);
    rig.run(&["audit", "verify"]);
}

#[test]
fn a_deleted_home_gets_a_new_controller_in_safe_mode() {
    let (rig, mut client, controller) = editing();
    // In one step, since the next controller may start before a recursive removal has finished.
    let bin = tempfile::tempdir().unwrap();
    std::fs::rename(rig.sandbox.home.root(), bin.path().join("home")).unwrap();
    await_successor(&rig, &controller);

    failed(&client.call("poke", json!({})), "Safe mode is on");
    assert_eq!(rig.called(), ["poke"]);
    rig.await_record(|record| record["tool"] == "poke" && record["outcome"] == "refused");
}

#[test]
fn a_call_under_way_settles_no_record_of_the_journal_that_replaces_its_own() {
    let (rig, mut client, controller) = editing();
    let under_way = client.send_call("poke", steps(json!([{ "await_file": "go" }])));
    rig.await_received("tools/call", 2);
    let id = pokes(&rig)[0]["id"].as_i64().unwrap();

    let other = Sandbox::new();
    let refused = (
        jiff::Timestamp::now(),
        write("another's"),
        Settlement::bare(Outcome::Refused),
    );
    other.journal().log(&vec![refused; id as usize]).unwrap();
    delete(&rig.sandbox, &ALL);
    std::fs::rename(other.home.file(ALL[0]), rig.sandbox.home.file(ALL[0])).unwrap();
    rig.release("go");
    client.response(under_way);

    await_successor(&rig, &controller);
    assert_eq!(rig.sandbox.journal().steps(id).unwrap().len(), 1);
}

#[test]
fn a_record_is_kept_only_while_each_of_its_files_is_in_the_home() {
    for name in ALL {
        let sandbox = Sandbox::new();
        let journal = sandbox.journal();
        let recorded = journal.begin(&write("multi_edit")).unwrap();
        assert!(recorded.is_kept());

        delete(&sandbox, &[name]);
        sandbox.write(name, "another file of that name");
        assert!(!recorded.is_kept(), "{name}");
        let refusal = journal.begin(&write("multi_edit")).unwrap_err();
        assert!(refusal.cause.contains(LOST), "{refusal}");
    }
}

#[test]
fn closing_a_deleted_journal_leaves_the_next_one_whole() {
    let sandbox = Sandbox::new();
    let mut pinned = PinnedJournal::new(&sandbox.home);
    let first = pinned.open().unwrap().begin(&write("first")).unwrap().id();
    delete(&sandbox, &ALL);
    assert!(!pinned.watch().is_superseded());

    let next = sandbox.journal();
    let recorded = next.begin(&write("second")).unwrap();
    assert!(pinned.watch().is_superseded());
    assert!(pinned.open().unwrap_err().cause.contains(LOST));
    drop(pinned);

    assert!(recorded.is_kept() && recorded.id() > first);
    assert!(sandbox.run(&["audit"]).contains("second"));
}

#[test]
fn a_journal_behind_a_link_takes_writes() {
    let (sandbox, elsewhere) = (Sandbox::new(), Sandbox::new());
    drop(elsewhere.journal());
    std::os::unix::fs::symlink(elsewhere.home.file(ALL[0]), sandbox.home.file(ALL[0])).unwrap();
    let journal = sandbox.journal();
    assert!(journal.begin(&write("multi_edit")).unwrap().is_kept());
}
