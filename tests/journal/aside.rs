//! A journal that is damaged, or has no room: reads go on, writes do not, and nothing is lost.

use placeguard::journal::SET_ASIDE;
use serde_json::json;

use super::samples::{applied, edit, script_lines, store, write};
use crate::scenarios::rig::{
    COIN_SERVICE, OFFICIAL, Rig, failed, record_id, repository, succeeded, text,
};
use crate::support::sandbox::Sandbox;

const ADD: &str = "Instance.new('Folder', workspace)";

type Harm = fn(&Sandbox, &mut Vec<u8>);

const BAD_HEADER: Harm = |_, bytes| bytes[..16].fill(b'x');
const BROKEN_CHAIN: Harm = |_, bytes| {
    let at = memchr::memmem::find(bytes, b"chrrxs.multi_edit").unwrap();
    bytes[at] = b'C';
};
const HARMS: [Harm; 5] = [
    BAD_HEADER,
    BROKEN_CHAIN,
    |_, bytes| bytes.truncate(bytes.len() / 2),
    |_, bytes| bytes.clear(),
    |sandbox, bytes| {
        let query = "SELECT rootpage FROM sqlite_schema WHERE name = 'entries'";
        let page: u32 = sandbox
            .database()
            .query_row(query, [], |row| row.get(0))
            .unwrap();
        bytes[(page as usize - 1) * 4096..][..4096].fill(0xFF);
    },
];

/// Adds three writes and then does harm. It gives the file before and after.
fn damage(sandbox: &Sandbox, harm: Harm) -> (Vec<u8>, Vec<u8>) {
    for lines in 1..=3 {
        let change = edit("Workspace.Main", "", &script_lines(40 * lines).concat());
        store(
            &sandbox.journal(),
            &write("multi_edit"),
            &applied(vec![change]),
        );
    }
    let sound = std::fs::read(sandbox.home.file("journal.db")).unwrap();
    let mut harmed = sound.clone();
    harm(sandbox, &mut harmed);
    sandbox.write("journal.db", &harmed);
    (sound, harmed)
}

#[test]
fn each_kind_of_damage_stops_writes_until_a_person_starts_anew_and_the_file_is_kept() {
    for harm in HARMS {
        let sandbox = Sandbox::new();
        let (_, harmed) = damage(&sandbox, harm);
        let verdict = sandbox.run(&["audit", "verify"]);
        assert!(
            verdict.ends_with(&format!("{SET_ASIDE}\n[exit 1]\n")),
            "{verdict}"
        );
        assert_eq!(
            sandbox.json(&["audit", "verify", "--json"])[0]["intact"],
            false
        );
        assert!(
            sandbox
                .run(&["audit", "reset", "--yes"])
                .contains("for a person")
        );
        sandbox.write("config.toml", "require_terminal = false");
        assert!(sandbox.run(&["edit"]).contains(SET_ASIDE));
        assert!(sandbox.run(&["safe"]).starts_with("Safe mode is on"));

        let report = sandbox
            .json(&["audit", "reset", "--yes", "--json"])
            .remove(0);
        let folder = std::path::Path::new(report["moved_to"].as_str().unwrap());
        assert!(std::fs::read(folder.join("journal.db")).unwrap() == harmed);
        assert!(sandbox.run(&["edit"]).starts_with("Edit mode is on"));
        assert!(
            sandbox
                .run(&["audit", "verify"])
                .contains("in place of a damaged one")
        );
        assert!(
            sandbox
                .run(&["audit", "reset", "--yes"])
                .contains("is intact, and stays")
        );
    }
}

#[test]
fn a_copy_that_is_put_back_takes_writes_once_it_verifies() {
    let sandbox = Sandbox::new();
    let (sound, _) = damage(&sandbox, BROKEN_CHAIN);
    sandbox.run(&["audit", "verify"]);
    assert!(
        sandbox
            .run(&["audit"])
            .contains("warning: The journal HOME/journal.db is damaged")
    );
    sandbox.write("journal.db", sound);
    assert!(sandbox.journal().begin(&write("multi_edit")).is_err());
    assert!(
        sandbox
            .run(&["audit", "verify"])
            .starts_with("The journal is intact: 3")
    );
    assert_eq!(
        sandbox.journal().begin(&write("multi_edit")).unwrap().id(),
        4
    );
}

#[test]
fn a_hash_that_the_chain_lacks_stops_no_writes() {
    let sandbox = Sandbox::new();
    assert!(
        sandbox
            .run(&["audit", "verify", "--expect", &"1".repeat(64)])
            .ends_with("[exit 1]\n")
    );
    assert!(sandbox.journal().begin(&write("multi_edit")).is_ok());
}

#[test]
fn a_controller_finds_damage_itself_serves_reads_and_writes_again_after_a_reset() {
    for (harm, least_id) in [(BAD_HEADER, 2), (BROKEN_CHAIN, 6)] {
        let rig = Rig::new(OFFICIAL);
        rig.ok(&["edit"]);
        let (_, harmed) = damage(&rig.sandbox, harm);
        let (mut studio, mut agent) = (rig.studio(&[]), rig.agent("agent"));
        rig.await_studios(&mut agent, 1);
        let before = studio.dump();

        let script = agent.call("script_read", json!({ "target_file": COIN_SERVICE }));
        assert!(text(&succeeded(script)).contains("RATE"));
        failed(&rig.luau(&mut agent, ADD), "placeguard audit reset");
        failed(
            &rig.replace(&mut agent, COIN_SERVICE, "RATE = 1", "RATE = 2"),
            "is damaged",
        );
        studio.is(&before);
        assert!(std::fs::read(rig.sandbox.home.file("journal.db")).unwrap() == harmed);

        rig.ok(&["audit", "reset", "--yes"]);
        rig.await_studios(&mut agent, 1);
        assert!(record_id(&succeeded(rig.luau(&mut agent, ADD))) >= least_id);
        rig.ok(&["undo"]);
        studio.is(&before);
        rig.ok(&["audit", "verify"]);
    }
}

/// A limit on the size of the controller's files stands in for the end of the disk.
#[cfg(unix)]
#[test]
fn with_no_room_on_the_disk_a_write_is_refused_and_reads_go_on() {
    use rand::{RngExt, SeedableRng};

    use crate::scenarios::rig::Client;

    let rig = Rig::new(OFFICIAL);
    let mut shell = std::process::Command::new("sh");
    let limited = r#"trap '' XFSZ; ulimit -f 1024; exec "$0" "$@""#;
    shell.args(["-c", limited, env!("CARGO_BIN_EXE_placeguard"), "mcp", "--"]);
    rig.environment(shell.args(rig.bare_bridge()));
    let (mut studio, mut agent) = (rig.studio(&[]), Client::start(shell, "agent"));
    rig.await_studios(&mut agent, 1);
    rig.ok(&["edit"]);
    let before = studio.dump();

    let mut dice = rand::rngs::StdRng::seed_from_u64(1);
    let noise: String = (0..160_000)
        .map(|_| format!("{:x}", dice.random::<u64>()))
        .collect();
    let refused = rig.replace(&mut agent, COIN_SERVICE, "RATE = 1", &noise);
    failed(&refused, "must record a change before it is made");
    studio.is(&before);
    succeeded(agent.call("script_read", json!({ "target_file": COIN_SERVICE })));

    // What fits is recorded, and so it runs.
    let id = record_id(&succeeded(rig.luau(&mut agent, ADD)));
    rig.await_outcome(id, "applied");
    rig.ok(&["audit", "verify"]);
}

/// The first release's journal, with the note that its `audit verify` leaves beside a damaged one.
fn marked_by_the_first_release(harm: Harm) -> (Sandbox, Vec<u8>) {
    let sandbox = Sandbox::attended();
    let mut bytes = std::fs::read(repository("fixtures/formats/0.1.0/journal.db")).unwrap();
    harm(&sandbox, &mut bytes);
    sandbox.write("journal.db", &bytes);
    sandbox.write("journal.damaged", "Record 8 was altered");
    (sandbox, bytes)
}

#[test]
fn a_damaged_journal_of_the_first_release_is_read_whole_and_left_as_it_is() {
    let sound = Sandbox::new();
    sound.take_journal(&repository("fixtures/formats/0.1.0/journal.db"));
    let (sandbox, harmed) = marked_by_the_first_release(|sandbox, bytes| {
        sandbox.write("journal.db", &bytes);
        let alter = "UPDATE entries SET hash = zeroblob(32) WHERE record = 8";
        sandbox.database().execute_batch(alter).unwrap();
        *bytes = std::fs::read(sandbox.home.file("journal.db")).unwrap();
    });
    for command in [
        "audit export",
        "audit --json",
        "audit --json --client agent",
        "audit show 8 --json",
        "log --json",
        "diff 7 --json",
    ] {
        let command = Vec::from_iter(command.split(' '));
        let expected = sound.json(&command);
        assert!(!expected.is_empty(), "{command:?}");
        assert_eq!(sandbox.json(&command), expected, "{command:?}");
    }
    let verdict = sandbox.run(&["audit", "verify"]);
    assert!(verdict.contains("Record 8 was altered"), "{verdict}");
    assert!(sandbox.run(&["edit"]).contains(SET_ASIDE));

    let report = sandbox.json(&["audit", "reset", "--yes", "--json"]);
    let folder = std::path::Path::new(report[0]["moved_to"].as_str().unwrap());
    assert!(std::fs::read(folder.join("journal.db")).unwrap() == harmed);
    assert!(sandbox.run(&["edit"]).starts_with("Edit mode is on"));
}

#[test]
fn an_older_journal_that_proves_sound_is_migrated_before_anything_is_added_to_it() {
    let (sandbox, _) = marked_by_the_first_release(|_, _| {});
    let early = sandbox.journal();
    assert_eq!(early.verify(None).unwrap().damage, None);
    let refused = early.begin(&write("run")).unwrap_err();
    assert!(refused.cause.contains("opened again"), "{refused}");

    assert!(sandbox.run(&["edit"]).starts_with("Edit mode is on"));
    // It would miss the reads that are added from now on.
    assert_eq!(early.last_id().unwrap_err(), refused);
    assert_eq!(sandbox.journal().verify(None).unwrap().damage, None);
}
