//! `audit prune`.

use insta::assert_snapshot;
use jiff::{SignedDuration, Timestamp};
use placeguard::journal::{Filter, Journal, Retention};
use placeguard::model::{Intent, Outcome, Record, Settlement};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::json;

use super::samples::{applied, edit, read, script_lines, store, upload, write};
use crate::scenarios::rig::{OFFICIAL, Rig, record_id, succeeded};
use crate::support::sandbox::{NOW, Sandbox};

fn days_ago(days: i64) -> Timestamp {
    NOW.parse::<Timestamp>().unwrap() - SignedDuration::from_hours(24 * days)
}

/// A version of one script each day, up to yesterday. Each is stored as a delta of the last.
fn daily_edits(journal: &Journal, days: i64) {
    let version = |day: i64| format!("{}-- day {day}\n", script_lines(40).concat());
    let record = |day| {
        let change = edit("Workspace.Main", &version(day + 1), &version(day));
        (days_ago(day), write("multi_edit"), applied(vec![change]))
    };
    journal
        .log(&Vec::from_iter((1..=days).rev().map(record)))
        .unwrap();
}

fn records(journal: &Journal) -> Vec<Record> {
    let rows = journal.list(&Filter::default()).unwrap();
    let record = |id| journal.record(id).unwrap().unwrap();
    rows.iter().rev().map(|row| record(row.id)).collect()
}

fn prune(journal: &Journal, since: Timestamp) -> i64 {
    let retention = Retention {
        since: Some(since),
        bytes: None,
    };
    let id = journal
        .prune(&journal.plan_prune(retention).unwrap())
        .unwrap();
    assert_eq!(journal.verify(None).unwrap().damage, None);
    id
}

fn bytes_on_disk(sandbox: &Sandbox) -> u64 {
    let length = |name| std::fs::metadata(sandbox.home.file(name)).map_or(0, |file| file.len());
    length("journal.db") + length("journal.db-wal")
}

#[test]
fn a_prune_says_what_goes_and_leaves_the_rest_exact_and_verifiable() {
    let sandbox = Sandbox::attended();
    let journal = sandbox.journal();
    let lost = (
        days_ago(40),
        write("multi_edit"),
        Settlement::bare(Outcome::Unknown),
    );
    journal.log(&[lost]).unwrap();
    daily_edits(&journal, 3);
    let (before, head) = (records(&journal), journal.verify(None).unwrap().head);
    let run = |args: &[&str]| {
        let printed = sandbox.run(&[&["audit", "prune", "--older-than", "36h"], args].concat());
        let sizes = regex_lite::Regex::new(r"[\d.]+ KB").unwrap();
        sizes.replace_all(&printed, "SIZE").into_owned()
    };

    assert_snapshot!(run(&["--dry-run"]), @r"
    This would prune 2 records, up to record 3.
    2 writes could no longer be undone: 3, 2.
    It keeps 1 older record, still unfinished, waiting or held: 1.
    The journal takes SIZE.
    ");
    assert!(run(&[]).contains("pass --yes"));
    assert_eq!(records(&journal), before);
    assert_snapshot!(run(&["--yes"]), @r"
    Pruned 2 records, up to record 3.
    2 writes can no longer be undone: 3, 2.
    It keeps 1 older record, still unfinished, waiting or held: 1.
    The journal went from SIZE to SIZE. This is record 5.
    ");

    assert_eq!(
        records(&journal)[..2],
        [before[0].clone(), before[3].clone()]
    );
    let verified = sandbox.run(&["audit", "verify", "--expect", &head]);
    assert_snapshot!(verified.split("Head").next().unwrap(), @r"
    The journal is intact: 3 records.
    Record 5 (14:05:00) pruned those up to 3, except 1 of them.
    ");
    assert_snapshot!(sandbox.run(&["audit", "show", "2"]), @r"
    error: Record 2 was pruned, and can no longer be shown or undone.
    See `placeguard audit show 5`.
    [exit 1]
    ");
    assert!(run(&["--yes"]).starts_with("There is nothing to prune."));
}

#[test]
fn a_prune_needs_a_person_a_bound_and_a_sound_journal() {
    let sandbox = Sandbox::new();
    daily_edits(&sandbox.journal(), 3);
    let everything = ["audit", "prune", "--older-than", "0s", "--yes"];
    assert!(sandbox.run(&everything).contains("is for a person to do"));
    sandbox.write("config.toml", "require_terminal = false");
    assert!(
        sandbox
            .run(&["audit", "prune", "--yes"])
            .contains("--older-than")
    );
    assert!(
        sandbox
            .run(&["audit", "prune", "--max-size", "500"])
            .contains("with its unit")
    );

    let forgery = "UPDATE entries SET time = time + 1 WHERE seq = 1";
    sandbox.database().execute_batch(forgery).unwrap();
    assert!(
        sandbox
            .run(&everything)
            .contains("Nothing was pruned: the journal is damaged")
    );
    assert_eq!(records(&sandbox.journal()).len(), 3);
}

#[test]
fn what_is_unsettled_waiting_or_held_stays_and_no_id_is_used_again() {
    let sandbox = Sandbox::new();
    let (journal, done) = (sandbox.journal(), applied(Vec::new()));
    let undo = |client: &str, tool, of| {
        let intent = Intent {
            client: client.to_owned(),
            undoes: vec![of],
            ..write(tool)
        };
        store(&journal, &intent, &done)
    };
    let pending = journal.begin(&write("multi_edit")).unwrap().id();
    let waiting = journal.ask(&upload("a")).unwrap();
    let inserted = store(&journal, &write("insert_asset"), &done);
    let held = undo("(placeguard)", "hold", inserted);
    let other = store(&journal, &write("insert_asset"), &done);
    undo("(person)", "undo", undo("(placeguard)", "hold", other));

    let own = prune(&journal, Timestamp::MAX);
    let ids = || Vec::from_iter(records(&journal).iter().map(|record| record.id));
    assert_eq!(ids(), [pending, waiting, inserted, held, 8]);
    assert_eq!(
        journal.record(inserted).unwrap().unwrap().undone_by,
        Some(held)
    );

    journal.settle(pending, &done).unwrap();
    journal.answer(waiting, false).unwrap();
    undo("(person)", "undo", held);
    assert_eq!(prune(&journal, Timestamp::MAX), own + 2);
    assert_eq!(ids(), [own + 2]);
}

#[test]
fn records_whose_entries_interleave_survive_any_series_of_prunes() {
    let sandbox = Sandbox::new();
    let (journal, mut dice) = (sandbox.journal(), StdRng::seed_from_u64(1));
    let mut open = Vec::new();
    for round in 0..12 {
        for step in 0..12 {
            let text = format!("{}-- {round} {step}", script_lines(20).concat());
            if open.is_empty() || dice.random_bool(0.55) {
                let mut intent = write("multi_edit");
                intent.arguments = json!({ "texts": vec![&text; 9], "$text": "no reference" });
                open.push(journal.begin(&intent).unwrap().id());
            } else {
                let id = open.swap_remove(dice.random_range(0..open.len()));
                journal
                    .settle(id, &applied(vec![edit("Main", &text, "")]))
                    .unwrap();
            }
        }
        let mut expected = records(&journal);
        let cut = expected[dice.random_range(0..expected.len())].clone();
        expected.retain(|record| record.time >= cut.time || open.contains(&record.id));
        prune(&journal, cut.time);
        if round % 4 == 3 {
            journal.compact().unwrap();
        }
        assert_eq!(records(&journal).split_last().unwrap().1, expected);
        journal.check_tail().unwrap();
    }
}

#[test]
fn records_that_go_without_a_prune_to_say_so_are_found_missing() {
    for (tampering, expected) in [
        (
            "DELETE FROM entries WHERE record = 3; DELETE FROM records WHERE id = 3",
            "Record 3 is missing.",
        ),
        (
            "DELETE FROM entries WHERE record = 5; DELETE FROM records WHERE id = 5",
            "Record 1 is missing.",
        ),
        (
            "UPDATE entries SET body = replace(body, '\"through\":2', '\"through\":1') WHERE record = 5",
            "Record 2 is missing.",
        ),
    ] {
        let sandbox = Sandbox::new();
        daily_edits(&sandbox.journal(), 4);
        prune(&sandbox.journal(), days_ago(2));
        sandbox.database().execute_batch(tampering).unwrap();
        let damage = sandbox.journal().verify(None).unwrap().damage;
        assert_eq!(damage.unwrap().what, expected, "{tampering}");
    }
}

#[test]
fn a_prune_by_size_gives_the_space_back() {
    let sandbox = Sandbox::attended();
    let (journal, mut dice) = (sandbox.journal(), StdRng::seed_from_u64(1));
    let mut record = |_| {
        let noise: String = (0..2_000)
            .map(|_| format!("{:x}", dice.random::<u64>()))
            .collect();
        let change = edit("Workspace.Main", "", &noise);
        (days_ago(1), write("multi_edit"), applied(vec![change]))
    };
    journal
        .log(&Vec::from_iter((0..150).map(&mut record)))
        .unwrap();
    assert!(bytes_on_disk(&sandbox) > 2_000_000);

    let report = sandbox.json(&["audit", "prune", "--max-size", "1MB", "--yes", "--json"]);
    let left = bytes_on_disk(&sandbox);
    assert!((600_000..=1_000_000).contains(&left), "{left}: {report:?}");
    assert_eq!(journal.verify(None).unwrap().damage, None);
}

#[test]
fn a_prune_of_many_records_works_beside_a_controller() {
    let rig = Rig::new(OFFICIAL);
    let done = (
        days_ago(400),
        read("get_place_info"),
        Settlement::bare(Outcome::Done),
    );
    rig.sandbox.journal().log(&vec![done; 5_001]).unwrap();
    let (rig, mut studio, mut agent) = rig.editing();
    let mut add = || {
        record_id(&succeeded(
            rig.luau(&mut agent, "Instance.new('Folder', workspace)"),
        ))
    };
    let old = add();

    rig.ok(&["audit", "prune", "--older-than", "0s", "--yes"]);
    let before = studio.dump();
    assert!(add() > old + 1);
    rig.refused(&["undo", &old.to_string()], "was pruned");
    rig.ok(&["undo"]);
    studio.is(&before);
    rig.refused(&["undo"], "nothing to undo");
    rig.ok(&["audit", "verify"]);
}

#[test]
fn the_text_of_a_pruned_record_is_no_longer_in_the_file() {
    let sandbox = Sandbox::new();
    let record = |day| {
        let intent = Intent {
            reason: Some(format!("a private remark of day {day}.")),
            ..write("multi_edit")
        };
        (days_ago(day), intent, Settlement::bare(Outcome::Done))
    };
    sandbox.journal().log(&[9, 8, 7, 6, 1].map(record)).unwrap();
    let remarks = || {
        let bytes = std::fs::read(sandbox.home.file("journal.db")).unwrap();
        let text = String::from_utf8_lossy(&bytes).into_owned();
        [9, 8, 7, 6, 1].map(|day| text.contains(&format!("remark of day {day}.")))
    };
    assert_eq!(remarks(), [true; 5]);
    prune(&sandbox.journal(), days_ago(2));
    assert_eq!(remarks(), [false, false, false, false, true]);
}
