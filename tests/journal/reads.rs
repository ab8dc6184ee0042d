//! Plain reads, which are kept in blocks.

use jiff::{SignedDuration, Timestamp};
use placeguard::journal::{Filter, Journal, Retention, names, order, places};
use placeguard::model::{Class, Intent, Outcome, Place, Settlement};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::json;

use super::samples::{applied, create, read, script_lines, store, write};
use crate::support::sandbox::Sandbox;

type Finished = (Timestamp, Intent, Settlement);

fn second(n: i64) -> Timestamp {
    Timestamp::from_second(1_790_000_000 + n).unwrap()
}

/// An agent's look at a part, at some moment of second `n`.
fn look(n: i64, dice: &mut StdRng) -> Finished {
    let (house, part) = (dice.random_range(0..100), dice.random_range(0..100));
    let intent = Intent {
        arguments: json!({ "path": format!("Workspace.Map.House{house}.Part{part}") }),
        ..read("get_instance_properties")
    };
    let time = second(n) + SignedDuration::from_micros(dice.random_range(0..1_000_000));
    (time, intent, Settlement::bare(Outcome::Done))
}

fn place(name: &str) -> Option<Place> {
    let place = json!({ "name": name, "place_id": 1, "session": "s", "data_model": "edit" });
    serde_json::from_value(place).unwrap()
}

fn prune(journal: &Journal, since: Option<Timestamp>, bytes: Option<u64>) -> i64 {
    let plan = journal.plan_prune(Retention { since, bytes }).unwrap();
    journal.prune(&plan).unwrap();
    assert_eq!(journal.verify(None).unwrap().damage, None);
    journal.check_tail().unwrap();
    plan.records
}

#[test]
fn a_read_takes_a_few_bytes_and_every_earlier_head_stays_in_the_chain() {
    let sandbox = Sandbox::new();
    let (journal, mut dice) = (sandbox.journal(), StdRng::seed_from_u64(1));
    let looks = Vec::from_iter((0..10_000).map(|n| look(n, &mut dice)));
    let empty = journal.size().unwrap();
    journal.log(&looks[..3]).unwrap();
    let head = hex::decode(journal.verify(None).unwrap().head).unwrap();
    for batch in looks[3..].chunks(97) {
        journal.log(batch).unwrap();
    }

    let each = (journal.size().unwrap() - empty) as f64 / looks.len() as f64;
    println!("{each:.1} bytes a read");
    assert!(each < 30.0, "{each}");
    let verdict = journal.verify(head.as_slice().try_into().ok()).unwrap();
    assert_eq!((verdict.records, verdict.damage), (10_000, None));
}

#[test]
fn reads_among_writes_are_listed_and_shown_as_they_were_logged_through_any_prunes() {
    let sandbox = Sandbox::new();
    let (journal, mut dice) = (sandbox.journal(), StdRng::seed_from_u64(2));
    let mut logged: Vec<(i64, Finished)> = Vec::new();
    for round in 0..4 {
        for batch in 0..12 {
            let mut call = |_| {
                let n = 100 * round + 8 * batch + dice.random_range(0..20);
                let (time, mut intent, mut settlement) = look(n, &mut dice);
                match dice.random_range(0..40) {
                    0 => intent.client = "Visitor".to_owned(),
                    1 => settlement.outcome = Outcome::Failed,
                    2 => {
                        intent.arguments =
                            json!({ "code": script_lines(20 + n as u64 % 3).concat() })
                    }
                    3 => (intent.class, intent.tool) = (Class::Luau, "run".to_owned()),
                    4 => intent.arguments = json!({ "$text": "a b\nc" }),
                    5..9 => (intent, settlement) = (write("run"), applied(vec![create("Wall", 1)])),
                    // A prune keeps this one, and so leaves several gaps.
                    9 => (intent, settlement) = (write("run"), Settlement::bare(Outcome::Unknown)),
                    _ => {}
                }
                (time, intent, settlement)
            };
            let calls = Vec::from_iter((0..1 + 3 * batch).map(&mut call));
            logged.extend(journal.log(&calls).unwrap().into_iter().zip(calls));
        }
        let cut = second(60 * round + 10);
        let first = logged.iter().find(|(_, it)| it.0 >= cut).unwrap().0;
        let before = logged.len();
        logged.retain(|(id, it)| *id >= first || it.2.outcome == Outcome::Unknown);
        assert_eq!(
            prune(&journal, Some(cut), None),
            (before - logged.len()) as i64
        );
        if round == 3 {
            journal.compact().unwrap();
        }
        let own = journal.existing(journal.last_id().unwrap()).unwrap();
        logged.push((own.id, (own.time, own.intent, own.settlement)));
    }

    for (id, call) in &logged {
        let record = journal.existing(*id).unwrap();
        assert_eq!(&(record.time, record.intent, record.settlement), call);
    }
    let all = journal.list(&Filter::default()).unwrap();
    assert!(
        all.iter()
            .map(|row| row.id)
            .eq(logged.iter().rev().map(|it| it.0))
    );
    for _ in 0..60 {
        let mut some = |one_in| {
            dice.random_ratio(1, one_in)
                .then(|| dice.random_range(0..900))
        };
        let filter = Filter {
            since: some(3).map(|n| second(n / 2)),
            before_id: some(3),
            after_id: some(4),
            words: Vec::from_iter(some(5).map(|n| format!("HOUSE{}", n % 10))),
            client: some(4).map(|n| ["visitor", "CURSOR"][n as usize % 2].to_owned()),
            client_or_entry: some(6).map(|_| "cursor".to_owned()),
            tool: some(4).map(|_| "Run".to_owned()),
            class: some(5).map(|n| [Class::Read, Class::Luau][n as usize % 2]),
            outcomes: some(5).map_or(Vec::new(), |_| vec![Outcome::Failed, Outcome::Applied]),
            limit: some(2).map(|n| n as usize % 40),
            ..Filter::default()
        };
        let is = |wanted: &Option<String>, name: &str| {
            wanted
                .as_ref()
                .is_none_or(|it| it.eq_ignore_ascii_case(name))
        };
        let expected = all.iter().filter(|row| {
            filter.since.is_none_or(|since| row.time >= since)
                && filter.before_id.is_none_or(|id| row.id < id)
                && filter.after_id.is_none_or(|id| row.id > id)
                && (filter.words.iter()).all(|word| row.summary.to_uppercase().contains(word))
                && is(&filter.client, &row.client)
                && is(&filter.client_or_entry, &row.client)
                && is(&filter.tool, &row.tool)
                && filter.class.is_none_or(|class| row.class == class)
                && (filter.outcomes.is_empty() || filter.outcomes.contains(&row.outcome))
        });
        let expected = Vec::from_iter(expected.take(filter.limit.unwrap_or(usize::MAX)).cloned());
        assert!(journal.list(&filter).unwrap() == expected, "{filter:?}");
    }
}

#[test]
fn a_read_has_its_position_its_names_and_its_place_until_it_is_pruned() {
    let sandbox = Sandbox::new();
    let journal = sandbox.journal();
    let built = Intent {
        place: place("Town"),
        ..write("Build")
    };
    let first = store(&journal, &built, &applied(vec![create("Wall", 1)]));
    let seen = Intent {
        place: place("Lobby"),
        ..read("build")
    };
    let done = Settlement::bare(Outcome::Done);
    let id = journal.log(&[(second(0), seen, done.clone())]).unwrap()[0];

    assert_eq!(
        (journal.last_id().unwrap(), journal.last_entry().unwrap()),
        (id, 3)
    );
    assert_eq!(journal.outcome(id).unwrap(), Some(Outcome::Done));
    assert!(
        journal
            .settle(id, &done)
            .unwrap_err()
            .cause
            .contains("only read")
    );
    let start = order::position(&journal, first).unwrap();
    assert_eq!(
        order::after(&journal, start, &Filter::default()).unwrap()[0].id,
        id
    );
    assert_eq!(names::clients(&journal).unwrap(), ["claude-code", "cursor"]);
    assert_eq!(names::tools(&journal).unwrap().len(), 1);
    let known = || {
        Vec::from_iter(
            places::after(&journal, 0)
                .unwrap()
                .into_iter()
                .map(|it| it.name),
        )
    };
    assert_eq!(known(), ["Lobby", "Town"]);

    assert_eq!(prune(&journal, Some(Timestamp::MAX), None), 2);
    assert_eq!(names::clients(&journal).unwrap(), ["(person)"]);
    assert!(known().is_empty());
}

#[test]
fn a_prune_by_size_counts_the_code_that_reads_have_sent() {
    let sandbox = Sandbox::new();
    let (journal, mut dice) = (sandbox.journal(), StdRng::seed_from_u64(3));
    let call = |n| {
        let (time, mut intent, settlement) = look(n, &mut dice);
        let noise = (0..1_000).map(|_| format!("{:x}", dice.random::<u64>()));
        intent.arguments = json!({ "code": String::from_iter(noise) });
        (time, intent, settlement)
    };
    journal.log(&Vec::from_iter((0..200).map(call))).unwrap();

    prune(&journal, None, Some(1_000_000));
    journal.compact().unwrap();
    assert!((600_000..=1_000_000).contains(&journal.size().unwrap()));
    assert_eq!(journal.verify(None).unwrap().damage, None);
}

/// Reads 1 and 2, a write, and reads 4 and 5.
fn around_a_write() -> Sandbox {
    let sandbox = Sandbox::new();
    let mut dice = StdRng::seed_from_u64(4);
    let mut calls = Vec::from_iter((0..5).map(|n| look(n, &mut dice)));
    calls[2] = (second(2), write("build"), applied(vec![create("Wall", 1)]));
    calls[3].1.place = place("Town");
    sandbox.journal().log(&calls).unwrap();
    sandbox
}

fn edit_lines(sandbox: &Sandbox, edit: impl FnOnce(&mut Vec<String>)) {
    let database = sandbox.database();
    let data = database.query_row("SELECT data FROM read_blocks", [], |row| {
        row.get::<_, Vec<u8>>(0)
    });
    let text = String::from_utf8(zstd::decode_all(&data.unwrap()[..]).unwrap()).unwrap();
    let mut lines = Vec::from_iter(text.split_inclusive('\n').map(str::to_owned));
    edit(&mut lines);
    let data = zstd::encode_all(lines.concat().as_bytes(), 1).unwrap();
    database
        .execute("UPDATE read_blocks SET data = ?", [data])
        .unwrap();
}

#[track_caller]
fn damage(sandbox: &Sandbox) -> String {
    sandbox.journal().verify(None).unwrap().damage.unwrap().what
}

#[test]
fn verify_names_a_read_that_was_touched() {
    let misplaced = |id| format!("Record {id} was altered, or is misplaced among the reads.");
    for (tampering, expected) in [
        ("DELETE FROM read_blocks", "Record 1 is missing.".to_owned()),
        (
            "DELETE FROM entries; DELETE FROM records",
            "Record 3 is missing.".to_owned(),
        ),
        (
            "UPDATE read_blocks SET hash = zeroblob(32)",
            "Record 5 was altered (entry 5).".to_owned(),
        ),
        (
            "UPDATE read_blocks SET data = x'00'",
            "The file is damaged: the reads from record 1 on cannot be read.".to_owned(),
        ),
        ("UPDATE read_blocks SET latest = 0", misplaced(1)),
        ("UPDATE read_kinds SET client = 'nobody'", misplaced(1)),
        ("DELETE FROM blocks_by_kind", misplaced(1)),
        ("DELETE FROM read_places", misplaced(4)),
        (
            "INSERT INTO undos VALUES (3, 4, 1)",
            "Record 4 was altered in the journal's index.".to_owned(),
        ),
    ] {
        let sandbox = around_a_write();
        sandbox.database().execute_batch(tampering).unwrap();
        assert_eq!(damage(&sandbox), expected, "{tampering}");
    }

    let sandbox = around_a_write();
    edit_lines(&sandbox, |lines| lines[1] = lines[1].replace("Map", "Nap"));
    assert!(sandbox.journal().check_tail().is_err());
    assert_eq!(damage(&sandbox), "Record 2 was altered (entry 2).");
}

#[test]
fn a_write_cannot_be_hidden_among_the_reads_though_the_chain_stays_whole() {
    let sandbox = around_a_write();
    let database = sandbox.database();
    let entry = database.query_row("SELECT time, body, hash FROM entries", [], |row| {
        row.try_into()
    });
    let (time, body, hash): (i64, String, Vec<u8>) = entry.unwrap();
    edit_lines(&sandbox, |lines| {
        let step = |line: &String| line.split(' ').nth(2).unwrap().parse::<i64>().unwrap();
        let (own, next) = (time - step(&lines[0]) - step(&lines[1]), step(&lines[2]));
        let rest = lines[2].splitn(4, ' ').last().unwrap();
        let check = u16::from_be_bytes([hash[0], hash[1]]);
        lines[2] = format!("1 1 {own} 2 {check}  {body}\n1 1 {} {rest}", next - own);
    });
    let rest = "DELETE FROM entries; DELETE FROM records; DELETE FROM changed;
        UPDATE read_blocks SET count = 5; INSERT INTO blocks_by_kind VALUES (2, 1);
        INSERT INTO read_kinds VALUES (2, 'claude-code', 'build', 'write', 'applied')";
    database.execute_batch(rest).unwrap();

    sandbox.journal().check_tail().unwrap();
    assert_eq!(
        damage(&sandbox),
        "Record 3 was altered, or is misplaced among the reads."
    );
}
