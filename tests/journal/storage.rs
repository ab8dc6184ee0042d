//! What goes in comes out, exactly, and takes little room.

use placeguard::journal::{Filter, now};
use placeguard::model::{Intent, Outcome, Settlement};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::samples::{applied, edit, read, script_lines, store, write};
use crate::scenarios::rig::repository;
use crate::support::sandbox::Sandbox;

#[test]
fn a_write_is_pending_on_disk_before_it_settles_and_keeps_each_step() {
    let sandbox = Sandbox::new();
    let intent = write("set_script_source");
    let id = sandbox.journal().begin(&intent).unwrap().id();
    assert_eq!(
        sandbox.journal().outcome(id).unwrap(),
        Some(Outcome::Pending)
    );

    let settlement = applied(vec![edit("Workspace.Main", "a\r\n", "b\0")]);
    sandbox
        .journal()
        .settle(id, &Settlement::bare(Outcome::Unknown))
        .unwrap();
    sandbox.journal().settle(id, &settlement).unwrap();

    let record = sandbox.journal().record(id).unwrap().unwrap();
    assert_eq!((record.intent, record.settlement), (intent, settlement));
    let steps = sandbox.journal().steps(id).unwrap();
    let outcomes = Vec::from_iter(steps.iter().map(|step| step.outcome));
    assert_eq!(
        outcomes,
        [Outcome::Pending, Outcome::Unknown, Outcome::Applied]
    );
    assert_eq!(sandbox.journal().record(id + 1).unwrap(), None);
    assert!(
        sandbox
            .journal()
            .settle(id + 1, &Settlement::bare(Outcome::Done))
            .is_err()
    );
}

fn any_json() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<i64>().prop_map(Value::from),
        any::<u64>().prop_map(Value::from),
        any::<f64>().prop_map(Value::from),
        any::<String>().prop_map(Value::from),
        (any::<String>(), 0..80usize)
            .prop_map(|(text, times)| format!("{text}\n").repeat(times).into()),
        Just("0".repeat(64).into()),
    ];
    leaf.prop_recursive(5, 40, 5, |inner| {
        let key = r"\${0,3}(text|json|a|)";
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..5).prop_map(Value::from),
            prop::collection::vec((key, inner), 0..4).prop_map(Value::from_iter),
        ]
    })
}

#[test]
fn any_arguments_come_back_exactly_even_those_that_look_like_references() {
    let sandbox = Sandbox::new();
    let journal = sandbox.journal();
    let config = ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    };
    proptest!(config, |(arguments in any_json())| {
        let id = journal.begin(&Intent { arguments: arguments.clone(), ..write("tool") }).unwrap().id();
        let stored = journal.record(id).unwrap().unwrap().intent.arguments;
        prop_assert_eq!(stored.to_string(), arguments.to_string());
    });
    assert_eq!(journal.verify(None).unwrap().damage, None);
}

#[test]
fn arguments_nested_past_the_json_parsers_limit_come_back() {
    let sandbox = Sandbox::new();
    let arguments = (0..140).fold(json!(1), |inner, _| json!([inner]));
    let intent = Intent {
        arguments,
        ..write("tool")
    };
    let id = sandbox.journal().begin(&intent).unwrap().id();
    assert_eq!(
        sandbox.journal().record(id).unwrap().unwrap().intent,
        intent
    );
}

#[test]
fn a_thousand_edits_of_a_100_kb_script_stay_small_and_exact() {
    let sandbox = Sandbox::new();
    let journal = sandbox.journal();
    let mut lines = script_lines(2_100);
    let mut versions = vec![lines.concat()];
    assert!(versions.concat().len() > 100_000);
    for n in 0..1_000 {
        let before = lines.concat();
        *lines.get_mut(n * 37 % 2_100).unwrap() = format!("local edited = {n}\n");
        let after = lines.concat();
        let intent = Intent {
            arguments: json!({ "source": after }),
            pre_state: Some(json!([{ "v": before }])),
            ..write("set_script_source")
        };
        store(
            &journal,
            &intent,
            &applied(vec![edit("Workspace.Main", &before, &after)]),
        );
        versions.push(after);
    }
    for (id, pair) in (1..).zip(versions.windows(2)).step_by(13) {
        let expected = edit(
            "Workspace.Main",
            pair.first().unwrap(),
            pair.last().unwrap(),
        );
        assert!(journal.record(id).unwrap().unwrap().settlement.changes == [expected]);
    }
    drop(journal);
    let bytes = std::fs::metadata(sandbox.home.file("journal.db"))
        .unwrap()
        .len();
    println!("{bytes} bytes");
    assert!(bytes < 4_000_000, "{bytes} bytes");
}

#[test]
fn a_second_version_of_a_huge_script_costs_little() {
    let sandbox = Sandbox::new();
    let before = script_lines(100_000).concat();
    let after = format!("-- new\n{before}");
    let settlement = applied(vec![edit("Workspace.Main", &before, &after)]);
    let id = store(&sandbox.journal(), &write("set_script_source"), &settlement);
    assert!(sandbox.journal().record(id).unwrap().unwrap().settlement == settlement);
    let query = "SELECT length(data) FROM blobs WHERE base IS NOT NULL";
    let delta: i64 = sandbox
        .database()
        .query_row(query, [], |row| row.get(0))
        .unwrap();
    assert!(delta < 10_000, "{delta} bytes");
}

#[test]
fn writers_that_create_and_share_the_file_get_dense_ids_and_one_chain() {
    let sandbox = Sandbox::new();
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                let journal = sandbox.journal();
                let done = || {
                    (
                        now(),
                        read("get_place_info"),
                        Settlement::bare(Outcome::Done),
                    )
                };
                for _ in 0..10 {
                    store(&journal, &write("set_properties"), &applied(Vec::new()));
                    journal.log(&[done(), done()]).unwrap();
                }
            });
        }
    });
    let listed = sandbox.journal().list(&Filter::default()).unwrap();
    assert!(listed.iter().map(|record| record.id).eq((1..=120).rev()));
    assert_eq!(sandbox.journal().verify(None).unwrap().damage, None);
}

#[test]
fn a_new_journal_has_the_tables_of_each_release_s() {
    let tables = |sandbox: &Sandbox| -> String {
        drop(sandbox.journal());
        let query = "SELECT group_concat(sql, char(10) ORDER BY name) FROM sqlite_schema";
        let database = sandbox.database();
        database.query_row(query, [], |row| row.get(0)).unwrap()
    };
    for release in ["0.1.0", "0.2.0"] {
        let released = Sandbox::new();
        released.take_journal(&repository(&format!(
            "fixtures/formats/{release}/journal.db"
        )));
        assert_eq!(tables(&Sandbox::new()), tables(&released));
    }
}
