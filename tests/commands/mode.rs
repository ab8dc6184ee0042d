use std::sync::Barrier;

use insta::assert_snapshot;
use placeguard::features::admin::actions::{self, Action, Via};
use placeguard::journal::RightsLock;

use crate::support::client::until;
use crate::support::sandbox::Sandbox;

#[test]
fn safe_is_the_default_and_raising_it_needs_a_terminal() {
    let sandbox = Sandbox::new();
    assert_snapshot!(sandbox.run(&["edit"]), @"
    error: Switching to Edit mode is for a person to do, and this command was not typed in a terminal.
    Ask the user to run this command in their own terminal.
    [exit 1]
    ");
    assert_eq!(sandbox.mode(), "safe");
    assert_snapshot!(sandbox.run(&["safe"]), @"Safe mode is on: agents can read, and change nothing.");
}

#[test]
fn each_change_of_mode_is_stored_and_journalled() {
    let sandbox = Sandbox::attended();
    assert_snapshot!(sandbox.run(&["edit", "--for", "15m"]), @"Edit mode is on, for 15m.");
    assert_eq!(sandbox.mode(), "edit");
    sandbox.run(&["safe"]);
    assert_eq!(sandbox.mode(), "safe");
    assert_snapshot!(sandbox.run(&["audit"]), @"
    ID  WHEN      CLIENT    TOOL  OUTCOME  UNDO  CHANGE
    2   14:05:00  (person)  safe  done     none  Safe mode is on: agents can read, and change nothing.
    1   14:05:00  (person)  edit  done     none  Edit mode is on, for 15m.
    ");
}

#[test]
fn edit_mode_ends_when_its_time_is_up() {
    let sandbox = Sandbox::attended();
    assert_snapshot!(sandbox.run(&["edit", "--for", "200ms"]), @"Edit mode is on, for 200ms.");
    until("the mode is Safe", || {
        (sandbox.mode() == "safe").then_some(())
    });
    assert!(sandbox.run(&["edit", "--for", "soon"]).contains("[exit 2]"));
}

#[test]
fn a_lock_outlasts_safe_and_needs_its_own_word_to_lift() {
    let sandbox = Sandbox::attended();
    sandbox.run(&["safe", "--studio", "Live", "--lock"]);
    sandbox.run(&["safe"]);
    sandbox.run(&["edit", "--studio", "Dev"]);
    assert_snapshot!(sandbox.run(&["edit", "--studio", "LIVE"]), @"
    error: LIVE is locked to Safe mode.
    Add --unlock to remove the lock.
    [exit 1]
    ");
    let status = sandbox.run(&["status"]);
    assert!(
        status.starts_with("Mode: Safe\n  dev: Edit\n  live: locked to Safe\n"),
        "{status}"
    );
}

#[test]
fn a_damaged_mode_file_means_safe_and_status_says_so() {
    let sandbox = Sandbox::attended();
    for file in ["mode.json", "locks.json"] {
        sandbox.run(&["edit"]);
        sandbox.write(file, "{");
        assert_eq!(sandbox.mode(), "safe");
        assert!(
            sandbox
                .run(&["status"])
                .contains(&format!("Problem: Cannot read HOME/{file}"))
        );
    }
}

#[test]
fn safe_works_with_a_broken_config_and_a_damaged_journal() {
    let sandbox = Sandbox::attended();
    sandbox.run(&["edit"]);
    sandbox.write("config.toml", "=");
    sandbox.write(
        "journal.db",
        "not a database, and long enough to have been one's header".repeat(9),
    );
    assert!(sandbox.run(&["safe"]).starts_with("Safe mode is on"));
    assert_eq!(sandbox.mode(), "safe");
}

#[test]
fn a_studio_set_to_safe_stays_so_through_safe_and_edit() {
    let sandbox = Sandbox::attended();
    sandbox.run(&["safe", "--studio", "Live"]);
    sandbox.run(&["edit", "--studio", "Dev"]);
    sandbox.run(&["safe"]);
    assert_snapshot!(sandbox.run(&["edit"]), @"
    Edit mode is on, until `placeguard safe`.
    warning: these stay in Safe mode until you name them with --studio: live.
    ");
    assert_eq!(
        sandbox.json(&["status", "--json"])[0]["studios"],
        serde_json::json!({ "live": { "mode": "safe" } })
    );
}

#[test]
fn a_studio_whose_time_has_run_out_follows_the_next_general_edit() {
    let sandbox = Sandbox::attended();
    sandbox.run(&["edit", "--studio", "Dev", "--for", "1ms"]);
    sandbox.run(&["edit", "--studio", "Test", "--for", "1h"]);
    let studios = || sandbox.json(&["status", "--json"])[0]["studios"].clone();
    until("its time is up", || {
        (studios()["dev"]["mode"] == "safe").then_some(())
    });
    assert_snapshot!(sandbox.run(&["edit"]), @"Edit mode is on, until `placeguard safe`.");
    let studios = studios();
    assert!(studios["dev"].is_null() && studios["test"]["until"].is_string());
}

#[test]
fn when_edit_and_safe_race_the_last_record_is_the_mode() {
    let sandbox = Sandbox::attended();
    let journal = sandbox.journal();
    let edit = Action::Edit {
        studio: None,
        duration: None,
        unlock: false,
        allow: Default::default(),
        away: false,
    };
    let safe = Action::Safe {
        studio: None,
        lock: false,
    };
    for round in 0..40 {
        let start = Barrier::new(2);
        std::thread::scope(|scope| {
            for act in [&edit, &safe] {
                scope.spawn(|| {
                    start.wait();
                    let done = actions::perform(&sandbox.home, Via::Terminal, act).unwrap();
                    assert_eq!(done.warning, None);
                });
            }
        });
        let last = journal.existing(journal.last_id().unwrap()).unwrap();
        assert_eq!(sandbox.mode(), last.intent.tool, "round {round}");
    }
}

#[test]
fn safe_works_beside_a_change_of_mode_that_is_stuck() {
    let sandbox = Sandbox::attended();
    sandbox.run(&["edit"]);
    let turn = RightsLock::take(&sandbox.home).unwrap();
    let said = sandbox.run(&["safe"]);
    assert!(
        said.contains("took effect, but could not be saved in the history"),
        "{said}"
    );
    assert_eq!(sandbox.mode(), "safe");
    drop(turn);
}

#[test]
fn an_edit_that_cannot_be_stored_is_recorded_as_failed() {
    let sandbox = Sandbox::attended();
    std::fs::create_dir(sandbox.home.file("mode.json")).unwrap();
    assert!(sandbox.run(&["edit"]).contains("Cannot write"));
    assert_eq!(sandbox.json(&["audit", "--json"])[0]["outcome"], "failed");
}
