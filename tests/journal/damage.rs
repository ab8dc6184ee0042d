//! A file that is altered, locked, foreign or too new.

use placeguard::journal::{Filter, Journal};

use super::samples::{applied, edit, script_lines, store, write};
use crate::support::sandbox::Sandbox;

/// Three writes of two entries each. The second holds large values.
fn three_writes() -> Sandbox {
    let sandbox = Sandbox::new();
    for text in ["a".to_owned(), script_lines(40).concat(), "c".to_owned()] {
        let change = edit("Workspace.Main", &text, &format!("{text}!"));
        store(
            &sandbox.journal(),
            &write("multi_edit"),
            &applied(vec![change]),
        );
    }
    sandbox
}

#[test]
fn verify_names_the_first_record_that_was_touched() {
    let in_index = "Record 2 was altered in the journal's index.";
    for (tampering, expected) in [
        (
            "UPDATE entries SET body = replace(body, 'claude', 'cursor') WHERE seq >= 3",
            "Record 2 was altered (entry 3).",
        ),
        (
            "UPDATE entries SET time = time + 1 WHERE seq = 4",
            "Record 2 was altered (entry 4).",
        ),
        (
            "UPDATE entries SET hash = x'00' WHERE seq = 6",
            "Record 3 was altered (entry 6).",
        ),
        (
            "DELETE FROM entries WHERE record = 1",
            "Record 1 is missing.",
        ),
        (
            "DELETE FROM entries WHERE record = 2; DELETE FROM records WHERE id = 2",
            "Record 2 is missing.",
        ),
        (
            "DELETE FROM entries WHERE record = 3",
            "Record 3 is missing.",
        ),
        (
            "DELETE FROM entries WHERE seq = 3",
            "Record 2 lacks an entry (entry 3).",
        ),
        (
            "DELETE FROM entries WHERE seq = 4",
            "Record 2 lacks an entry (entry 4).",
        ),
        (
            "DELETE FROM entries WHERE seq = 6",
            "Record 3 lacks an entry (entry 6).",
        ),
        (
            "DELETE FROM blobs WHERE base IS NULL",
            "Record 2 was altered: a stored value is missing.",
        ),
        (
            "UPDATE blobs SET base = hash",
            "Record 2 was altered: a stored value is missing.",
        ),
        (
            "UPDATE blobs SET size = size - 1",
            "Record 2 was altered: a stored value does not match its hash.",
        ),
        (
            "UPDATE blobs SET data = x'00'",
            "Record 2 was altered: a stored value does not match its hash.",
        ),
        ("UPDATE records SET only_read = 1 WHERE id = 2", in_index),
        (
            "UPDATE records SET summary = 'nothing' WHERE id = 2",
            in_index,
        ),
        ("DELETE FROM records WHERE id = 2", in_index),
        ("DELETE FROM changed WHERE rowid = 2", in_index),
        (
            "DELETE FROM seconds",
            "Record 1 was altered in the journal's index.",
        ),
        ("INSERT INTO undos VALUES (1, 2, 1)", in_index),
        ("INSERT INTO undos VALUES (1, 9, 1)", "Record 9 is missing."),
    ] {
        let sandbox = three_writes();
        assert_eq!(sandbox.journal().verify(None).unwrap().damage, None);
        sandbox.database().execute_batch(tampering).unwrap();
        let damage = sandbox.journal().verify(None).unwrap().damage;
        assert_eq!(
            damage.map(|damage| damage.what).as_deref(),
            Some(expected),
            "{tampering}"
        );
    }
}

#[test]
fn a_damaged_value_is_never_returned_and_no_new_record_leans_on_it() {
    let sandbox = three_writes();
    sandbox
        .database()
        .execute_batch("UPDATE blobs SET size = size - 1")
        .unwrap();
    let journal = sandbox.journal();
    assert!(journal.record(2).unwrap_err().cause.contains("is damaged"));

    let text = script_lines(40).concat();
    let settlement = applied(vec![edit("Workspace.Main", &format!("{text}?"), &text)]);
    let id = store(&journal, &write("multi_edit"), &settlement);
    assert_eq!(journal.record(id).unwrap().unwrap().settlement, settlement);
}

#[test]
fn while_another_program_holds_the_lock_reads_go_on_and_a_write_fails_with_the_reason() {
    let sandbox = three_writes();
    let other = sandbox.database();
    other.execute_batch("BEGIN EXCLUSIVE").unwrap();

    let journal = sandbox.journal();
    assert_eq!(journal.list(&Filter::default()).unwrap().len(), 3);
    let problem = journal.begin(&write("multi_edit")).unwrap_err();
    assert_eq!(
        sandbox.without_home(&problem.cause),
        "The journal HOME/journal.db is locked by another program."
    );

    other.execute_batch("ROLLBACK").unwrap();
    assert_eq!(journal.begin(&write("multi_edit")).unwrap().id(), 4);
}

#[test]
fn a_file_that_we_cannot_use_is_named_and_left_alone() {
    let (newer, foreign, garbage) = (three_writes(), Sandbox::new(), Sandbox::new());
    newer
        .database()
        .execute_batch("PRAGMA user_version = 99")
        .unwrap();
    foreign
        .database()
        .execute_batch("CREATE TABLE notes (text)")
        .unwrap();
    garbage.write("journal.db", "not a database at all ".repeat(50));

    for (sandbox, expected) in [
        (newer, "has format 99, from a newer placeguard."),
        (foreign, "is damaged: it is another program's database."),
        (garbage, "is damaged: file is not a database."),
    ] {
        let bytes = || std::fs::read(sandbox.home.file("journal.db")).unwrap();
        let before = bytes();
        let cause = Journal::open(&sandbox.home).unwrap_err().cause;
        assert!(cause.ends_with(expected), "{cause}");
        assert!(bytes() == before);
    }
}
