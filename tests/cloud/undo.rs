//! Taking back writes to entries, and never someone else's.

use std::sync::mpsc::channel;

use serde_json::json;

use super::server::Trick;
use super::{Live, player, score};
use crate::scenarios::rig::{failed, number_after, record_id, succeeded, text};

const EXACT: &str = r#"{"big":9007199254740993,"huge":123456789012345678901234567890,"name":"é\n","tenth":0.10000000000000000555}"#;

#[test]
fn an_undo_restores_every_digit_with_no_studio_and_can_be_undone() {
    let mut live = Live::new();
    live.put("p1", EXACT);
    let original = live.server.state().latest("p1");
    assert!(text(&live.call(player("get", "p1", ""))).contains(EXACT));

    // What is on disk as the write arrives.
    let (mut audit, (tell, told)) = (live.rig.command(&["audit", "show", "--json"]), channel());
    let set = player("set", "p1", r#"{"big":9007199254740995}"#);
    let id = live.approve("cloud", &set);
    let look = move |_: &mut _| {
        tell.send(audit.arg(id.to_string()).output().unwrap())
            .unwrap()
    };
    live.server.trick("PATCH", Trick::Race(Box::new(look)));
    succeeded(live.call(set));
    let then = String::from_utf8(told.recv().unwrap().stdout).unwrap();
    for part in [
        r#""outcome":"pending""#,
        "123456789012345678901234567890",
        "users/7",
    ] {
        assert!(then.contains(part), "{then}");
    }
    let record = live.rig.record(id);
    let found = ["outcome", "undoable", "evidence"].map(|name| &record[name]);
    assert_eq!(found, ["applied", "full", "read-back"]);
    let shown = live.rig.ok(&["audit", "show", &id.to_string()]);
    assert!(
        shown.contains("-    \"big\": 9007199254740993,\n"),
        "{shown}"
    );

    let Live {
        agent,
        studio,
        rig,
        server,
    } = live;
    drop(studio);
    rig.ok(&["safe"]);
    rig.crash(agent);
    assert!(
        rig.ok(&["undo", "--dry-run"])
            .contains("+    \"big\": 9007199254740993")
    );
    assert_eq!(server.writes().len(), 1);
    let undo = number_after(&rig.ok(&["undo"]), "is record ");
    assert_eq!(server.state().latest("p1"), original);
    rig.refused(&["undo", &id.to_string()], "undone already");
    rig.ok(&["undo", &undo.to_string()]);
    assert_eq!(
        server.state().value("p1").unwrap(),
        r#"{"big":9007199254740995}"#
    );
    rig.ok(&["audit", "verify"]);
}

#[test]
fn undoing_walks_back_through_a_creation_a_change_and_a_delete() {
    let mut live = Live::new();
    let created = live.write(player("set", "p1", "1"));
    live.write(player("increment", "p1", "1"));
    let deleted = live.write(player("delete", "p1", ""));
    for id in [created, deleted] {
        let record = live.rig.record(id);
        assert_eq!(record["undoable"], "partial");
        assert!(
            record["gaps"]
                .to_string()
                .contains("no condition on a delete")
        );
    }
    for value in [Some("2"), Some("1"), None] {
        live.rig.ok(&["undo"]);
        assert_eq!(live.server.state().value("p1").as_deref(), value);
    }
    live.rig.refused(&["undo"], "nothing to undo");
}

#[test]
fn someones_later_write_to_an_entry_is_a_conflict() {
    let mut live = Live::new();
    live.put("p1", "1");
    let id = live.write(player("set", "p1", "2")).to_string();
    let race = Trick::Race(Box::new(|state| state.put("p1", "2")));
    live.server.trick("PATCH", race);
    live.rig.refused(&["undo", &id], "etag does not match");
    live.holds("p1", "2");
    live.rig.refused(&["undo", &id], "with the same value");
    live.put("p1", "3");
    live.rig.refused(&["undo", &id], "+  \"value\": 3");
    failed(&live.agent.call("undo", json!({})), "written since");
    assert_eq!(live.server.writes().len(), 2);

    let forced = number_after(&live.rig.ok(&["undo", &id, "--force"]), "is record ");
    live.holds("p1", "1");
    live.undo(forced);
    live.holds("p1", "3");

    let created = live.write(player("set", "p2", "1")).to_string();
    live.put("p2", "9");
    live.rig.refused(&["undo", &created], "written since");
    live.holds("p2", "9");
}

#[test]
fn a_write_never_replaces_what_it_did_not_read() {
    let mut live = Live::new();
    live.put("old", "1");
    for (method, key) in [("PATCH", "old"), ("POST", "new")] {
        let race = Trick::Race(Box::new(move |state| state.put(key, "7")));
        live.server.trick(method, race);
        failed(&live.approved(player("increment", key, "1")), "not applied");
        live.holds(key, "7");
    }
    let mut stale = player("set", "old", "2");
    stale["etag"] = json!("e1");
    failed(&live.call(stale), "changed since it had that etag");

    // A write between the reply and the read-back is not the record's.
    let later = Trick::Race(Box::new(|state| state.put("old", "9")));
    let race = Trick::Race(Box::new(|state| state.trick("GET", later)));
    live.server.trick("PATCH", race);
    let id = live.write(player("set", "old", "8"));
    assert_eq!(live.rig.record(id)["evidence"], "reply");
    live.rig.refused(&["undo"], "written since");
    live.holds("old", "9");
}

#[test]
fn an_approval_covers_only_the_value_that_it_showed() {
    let mut live = Live::new();
    live.put("p1", "1");
    let set = player("set", "p1", "2");
    live.approve("cloud", &set);
    live.put("p1", r#"{"m":null,"t":"numeric","v":"inf"}"#);
    failed(&live.call(set.clone()), "has changed since request");
    assert!(live.server.writes().is_empty());
    // Nothing shows that the service would read its stand-in for `inf` back as a number.
    let id = live.write(set);
    assert_eq!(live.rig.record(id)["undoable"], "partial");
}

#[test]
fn a_step_with_no_condition_is_compared_again_when_its_turn_comes() {
    let mut live = Live::new();
    live.put("old", "1");
    live.write(player("set", "new", "1"));
    live.write(player("set", "old", "2"));
    let race = Trick::Race(Box::new(|state| state.put("new", "9")));
    live.server.trick("PATCH", race);
    live.rig
        .refused(&["undo", "--since", "1h", "--yes"], "Undid part");
    live.holds("old", "1");
    live.holds("new", "9");
}

#[test]
fn the_undo_of_an_ordered_increment_keeps_one_that_came_just_before() {
    let mut live = Live::new();
    live.server.state().put_score("ann", 10);
    let race = Trick::Race(Box::new(|state| state.put_score("ann", 15)));
    live.server.trick("POST", race);
    let id = live.write(score("increment", "ann", "1"));
    assert!(
        live.rig.record(id)["gaps"]
            .to_string()
            .contains("no condition")
    );
    let undo = live.undo(id);
    assert_eq!(live.server.state().score("ann").unwrap(), "15");
    live.server.state().put_score("ann", 20);
    live.rig
        .refused(&["undo", &undo.to_string()], "written since");
}

#[test]
fn an_agents_undo_of_an_entry_asks_and_takes_only_its_own() {
    let mut live = Live::new();
    live.put("p1", "1");
    let id = live.write(player("set", "p1", "2"));
    let mut other = live.rig.agent("other");
    failed(&other.call("undo", json!({ "ids": [id] })), "not yours");
    succeeded(live.agent.call("undo", json!({ "dry_run": true })));
    let undo = live.approve("undo", &json!({}));
    live.holds("p1", "2");
    succeeded(live.agent.call("undo", json!({})));
    live.holds("p1", "1");
    assert_eq!(live.rig.record(id)["undone_by"], undo);

    let redo = json!({ "ids": [undo] });
    live.studio.eval("game:SetUniverseId(5)");
    failed(&live.agent.call("undo", redo), "a different experience");

    // A shell with no terminal is no person, in either mode.
    let config = std::fs::read_to_string(live.rig.sandbox.home.file("config.toml")).unwrap();
    let config = config.replace("require_terminal = false", "");
    live.rig.sandbox.write("config.toml", config);
    live.rig
        .refused(&["undo", &undo.to_string()], "only the user can do it");
    live.holds("p1", "1");
}

#[test]
fn a_range_takes_the_place_first_and_then_its_entries_together() {
    let mut live = Live::new();
    for key in ["p1", "p2"] {
        live.put(key, "0");
    }
    let first = live.write(player("set", "p1", "1"));
    let edit = live
        .rig
        .luau(&mut live.agent, "workspace:SetAttribute('A', 1)");
    live.write(player("set", "p1", "2"));
    live.write(player("set", "p2", "3"));
    let both = [first, record_id(&edit)].map(|id| id.to_string());
    live.rig.refused(
        &["undo", "--yes", &both[0], &both[1]],
        "must be undone separately",
    );

    let range = ["undo", "--since", "1h", "--yes"];
    assert!(
        live.rig
            .ok(&range)
            .contains(&format!("Record {first} changed a DataStore"))
    );
    assert_eq!(
        live.studio.eval("return workspace:GetAttribute('A')"),
        "nil"
    );
    live.put("p2", "4");
    live.rig.refused(&range, "Nothing was changed");
    live.holds("p1", "2");
    live.rig
        .refused(&[&range[..], &["--partial"]].concat(), "Undid part");
    live.holds("p1", "0");
    live.holds("p2", "4");
}

#[test]
fn a_404_from_a_wrong_address_or_universe_undoes_nothing() {
    let mut live = Live::new();
    let id = live.write(player("set", "p1", "1"));
    let missing = |body: &str| Trick::Answer(404, String::new(), body.to_owned());
    let undo = ["undo", &id.to_string()];
    for body in ["", "<h1>Not Found</h1>", r#"{"errors":[{"code":0}]}"#] {
        live.server.trick("GET", missing(body));
        live.rig.refused(&undo, "404");
    }
    for _ in ["the entry", "its universe"] {
        live.server.trick("GET", missing(r#"{"code":"NOT_FOUND"}"#));
    }
    live.rig
        .refused(&undo, "Cannot tell whether this entry exists");
    assert!(live.rig.record(id)["undone_by"].is_null());
    live.holds("p1", "1");
    live.undo(id);
    assert_eq!(live.server.state().value("p1"), None);
}

#[test]
fn a_delete_that_leaves_the_entry_is_no_undo() {
    let mut live = Live::new();
    let id = live.write(player("set", "p1", "1"));
    let nod = Trick::Answer(200, String::new(), String::new());
    live.server.trick("DELETE", nod);
    live.rig.refused(&["undo"], "the entry is still there");
    assert!(live.rig.record(id)["undone_by"].is_null());
    live.holds("p1", "1");
}

#[test]
fn an_approved_undo_writes_only_what_it_showed() {
    let mut live = Live::new();
    live.server.state().put_score("ann", 10);
    live.write(score("set", "ann", "20"));
    live.server.state().put_score("ann", 10);
    live.approve("undo", &json!({}));
    live.server.state().put_score("ann", 20);
    failed(&live.agent.call("undo", json!({})), "has changed since");
    assert_eq!(live.server.state().score("ann").unwrap(), "20");
}

#[test]
fn undo_walks_past_a_write_that_the_game_has_taken_back() {
    let mut live = Live::new();
    for key in ["p1", "p2"] {
        live.put(key, "1");
        live.write(player("set", key, "2"));
    }
    live.put("p2", "1");
    assert!(live.rig.ok(&["undo"]).contains("already in that state"));
    live.rig.ok(&["undo"]);
    live.holds("p1", "1");
    assert_eq!(live.server.writes().len(), 3);
}
