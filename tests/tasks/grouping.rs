//! Which writes make a task, and what a point means.

use jiff::{SignedDuration, Timestamp};
use placeguard::features::tasks::{self, Point};
use placeguard::journal::order;
use placeguard::model::{Intent, Outcome, Place, Settlement};
use serde_json::json;

use super::listed;
use crate::journal::samples::{applied, create, read, store, upload, write};
use crate::scenarios::rig::repository;
use crate::support::sandbox::Sandbox;

type Finished = (Timestamp, Intent, Settlement);

fn made(second: i64, client: &str, place: &str, part: &str) -> Finished {
    let intent = Intent {
        client: client.to_owned(),
        place: Some(Place {
            name: place.to_owned(),
            session: format!("session of {place}"),
            ..Place::default()
        }),
        ..write("run")
    };
    let time = Timestamp::UNIX_EPOCH + SignedDuration::from_secs(1_700_000_000 + second);
    let change = create(&format!("Workspace.{part}"), 1);
    (time, intent, applied(vec![change]))
}

fn holding(records: &[Finished]) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.journal().log(records).unwrap();
    sandbox
}

#[test]
fn a_pause_starts_a_task_which_its_label_or_its_changes_name() {
    let mut labelled = made(400, "codex", "Town", "Till");
    labelled.1.arguments = json!({ "undo_label": "Build the\u{1b} shop", "code": "-".repeat(500) });
    let looked = (labelled.0, read("observe"), Settlement::bare(Outcome::Done));
    let sandbox = holding(&[
        made(0, "codex", "Town", "Wall"),
        made(180, "codex", "Town", "Roof"),
        made(361, "codex", "Town", "Shop"),
        looked,
        labelled,
        // The clock has been set back.
        made(-900, "codex", "Town", "Lamp"),
    ]);
    assert_eq!(
        listed(&sandbox),
        [
            "[1, 2] Added Wall and Roof in Workspace",
            "[3, 5] Build the\\u{1b} shop",
            "[6] Added Workspace.Lamp"
        ]
    );
}

#[test]
fn two_clients_or_two_places_at_once_are_never_one_task() {
    let turns = [("codex", "Town"), ("gemini", "Town"), ("codex", "Lobby")];
    // More than a page of each.
    let all = (0..450).zip(turns.iter().cycle());
    let all = all.map(|(second, (client, place))| made(second, client, place, "Part"));
    let sandbox = holding(&Vec::from_iter(all));
    let journal = sandbox.journal();

    let found = tasks::list(&journal, 9, None).unwrap();
    assert_eq!(found.len(), 3);
    for (task, number) in found.iter().zip([3, 2, 1]) {
        assert_eq!(task.records, Vec::from_iter((number..=450).step_by(3)));
        assert_eq!(tasks::find(&journal, number).unwrap(), *task);
        assert!(task.title.ends_with(", and 140 more writes"), "{task:?}");
    }
    assert_eq!(tasks::list(&journal, 2, None).unwrap(), found[..2]);
    assert_eq!(tasks::list(&journal, 9, Some("Town")).unwrap(), found[1..]);
    assert_eq!(tasks::latest(&journal, Some("Nowhere")).unwrap(), None);
    let refusal = tasks::find(&journal, 5).unwrap_err().cause;
    assert_eq!(refusal, "There is no task 5. Record 5 is part of task 2.");
}

#[test]
fn a_task_keeps_its_number_when_an_earlier_request_is_approved() {
    let sandbox = Sandbox::new();
    let (journal, asked) = (sandbox.journal(), upload("same call"));
    let change = applied(vec![create("Workspace.Sign", 1)]);
    let request = journal.ask(&asked).unwrap();
    let first = store(&journal, &asked, &change);
    assert_eq!(tasks::find(&journal, first).unwrap().records, [first]);

    journal.answer(request, true).unwrap();
    drop(journal.begin_approved(request, &asked).unwrap().unwrap());
    journal.settle(request, &change).unwrap();
    let task = tasks::find(&journal, first).unwrap();
    assert_eq!(task.records, [first, request]);
}

#[test]
fn a_record_or_a_task_is_part_of_the_stretch_that_it_bounds() {
    let sandbox = holding(&[0, 900, 910, 1800].map(|at| made(at, "codex", "Town", "Part")));
    let journal = sandbox.journal();
    tasks::checkpoint(&journal, Some("Done")).unwrap();
    let between = |text: &str| {
        let point: Point = text.parse().unwrap();
        let later = |position| {
            let rows = order::after(&journal, position, &Default::default()).unwrap();
            rows.last().map(|row| row.id)
        };
        [point.resolve(&journal), point.resolve_end(&journal)].map(|it| later(it.unwrap()))
    };
    assert_eq!(between("2"), [Some(2), Some(3)]);
    for task in ["task:2", "Task 2", "task2"] {
        assert_eq!(between(task), [Some(2), Some(4)]);
    }
    assert_eq!(between("2023-11-14T22:30:00Z"), [Some(4), Some(4)]);
    assert_eq!(between(" done "), [None, None]);
    assert!("99999999999999999999".parse::<Point>().is_err());
}

#[test]
fn each_write_in_a_journal_of_the_first_release_is_in_one_task() {
    let (sandbox, release) = (Sandbox::new(), repository("fixtures/formats/0.1.0"));
    sandbox.take_journal(&release.join("journal.db"));
    let exported = std::fs::read_to_string(release.join("records.jsonl")).unwrap();
    let records = exported.lines().map(|it| serde_json::from_str(it).unwrap());
    let writes = records.filter(|it: &serde_json::Value| it["outcome"] == "applied");
    let writes = Vec::from_iter(writes.map(|it| it["id"].as_i64().unwrap()));

    let all = tasks::list(&sandbox.journal(), 100, None).unwrap();
    let mut grouped = Vec::from_iter(all.iter().flat_map(|task| task.records.clone()));
    grouped.sort_unstable();
    assert_eq!(grouped, writes);
    assert!((2..writes.len()).contains(&all.len()), "{all:#?}");
}
