//! `placeguard restart`

use placeguard::studio::app::Process;

use super::{Desk, await_event, has_event, is_alive, lock_of, script, signal};
use crate::scenarios::rig::{failed, until};

#[test]
fn a_restart_ends_only_the_hung_studio_and_reopens_its_file() {
    let desk = Desk::new("hang_after = '300ms'");
    let mut agent = desk.client();
    let (other, _) = desk.twin("kept/Game.rbxlx");
    let (hung, id) = desk.twin("hung/Game.rbxlx");
    signal(hung, "-STOP");
    await_event(&mut agent, hung, "paused");
    desk.fails(
        &["restart", "Game", "--yes"],
        "Several Studios could be meant.",
    );
    desk.fails(&["restart", &id], "There is a question to answer");
    desk.fails(
        &["restart", &id, "--yes", "--file", "kept/Game.rbxlx"],
        "does not have",
    );
    assert!(is_alive(hung) && desk.records_of("restart").is_empty());

    let again = desk.json(&["restart", &id, "--yes"]);
    assert!(!is_alive(hung) && is_alive(other));
    assert_eq!(again["ended"], hung);
    assert!(again["id"] != id && is_alive(again["pid"].as_u64().unwrap()));
    assert!(desk.noted("line").ends_with("/hung/Game.rbxlx\n"));
    let record = desk.record(again["record"].as_i64().unwrap());
    assert_eq!(
        [&record["client"], &record["outcome"]],
        ["(person)", "done"]
    );
    assert_eq!(record["arguments"]["pid"], hung);
    await_event(&mut agent, hung, "ended");
    assert!(!has_event(&mut agent, "crashed"));
}

#[test]
fn a_crashed_published_place_is_reopened_by_its_ids() {
    let desk = Desk::new("");
    let _agent = desk.client();
    let line = "--task EditPlace --placeId 74265016723074 --universeId 7127583708";
    let mut studio = desk.by_hand(&Vec::from_iter(line.split(' ')));
    desk.await_state(studio.id().into(), "responding");
    desk.await_windows(1);
    // This is refused, but not before the experience has been asked for.
    desk.fails(
        &["restart", "74265016723074"],
        "There is a question to answer",
    );
    studio.kill().unwrap();
    studio.wait().unwrap();
    desk.await_state(studio.id().into(), "crashed");
    std::fs::remove_file(desk.file("stand-in.line")).unwrap();

    let again = desk.json(&["restart", "--yes"]);
    assert!(again["ended"].is_null() && again["place_id"] == 74_265_016_723_074_u64);
    assert_eq!(desk.noted("line").trim().replace('\n', " "), line);
    assert!(!desk.ok(&["status"]).contains("crashed"));
    desk.fails(&["restart", "--yes"], "has not seen any Studio crash");
}

#[test]
fn after_save_as_and_a_crash_the_old_file_is_not_reopened() {
    let desk = Desk::new("");
    let _agent = desk.client();
    let (pid, _) = desk.twin("old.rbxlx");
    let (old, new) = (desk.file("old.rbxlx"), desk.place("new.rbxlx"));
    std::fs::rename(lock_of(&old), lock_of(&new)).unwrap();
    signal(pid, "-KILL");
    desk.await_state(pid, "exited");
    desk.fails(&["restart", "--yes"], "Name it with --file.");
    desk.json(&["restart", "--yes", "--file", "new.rbxlx"]);
    assert!(desk.noted("line").ends_with("/new.rbxlx\n"));
}

#[test]
fn naming_a_file_never_ends_a_published_place_of_the_same_name() {
    let desk = Desk::new("");
    let _agent = desk.client();
    let line = "--task EditPlace --placeId 1 --universeId 2";
    let mut published = desk.by_hand(&Vec::from_iter(line.split(' ')));
    let studio = desk.await_state(published.id().into(), "responding");
    let name = studio["name"].as_str().unwrap();
    let file = format!("{}.rbxlx", name.trim_end_matches(".rbxlx"));
    desk.place(&file);
    desk.fails(&["restart", &file, "--yes"], "Nothing was ended.");
    assert!(published.try_wait().unwrap().is_none());
    published.kill().unwrap();
    published.wait().unwrap();
}

#[test]
fn a_studio_that_hung_before_the_controller_started_is_found_by_its_file() {
    let desk = Desk::new("");
    let file = desk.place("a.rbxlx");
    let mut hung = desk.by_hand(&[
        "--task",
        "EditFile",
        "--localPlaceFile",
        file.to_str().unwrap(),
    ]);
    let pid = u64::from(hung.id());
    until("it runs", || Process::find(hung.id()));
    signal(pid, "-STOP");
    assert_eq!(desk.json(&["restart", "a.rbxlx", "--yes"])["ended"], pid);
    assert!(hung.wait().unwrap().code().is_none());
}

#[test]
fn a_process_that_is_not_proven_to_be_that_studio_is_never_ended() {
    let desk = Desk::new("");
    let _agent = desk.client();
    let (studio, _) = desk.twin("real.rbxlx");
    desk.stand_in("Impostor", &desk.with_plugin(), "");
    let file = desk.place("fake.rbxlx");
    let mut impostor = desk.by_hand(&[
        "--task",
        "EditFile",
        "--localPlaceFile",
        file.to_str().unwrap(),
    ]);
    desk.await_windows(2);
    let unproven = "does not show which Studio process has fake";
    desk.fails(&["restart", "fake", "--yes"], unproven);
    desk.fails(
        &["restart", &impostor.id().to_string(), "--yes"],
        "No Studio is known as",
    );
    // Any program can write a lock.
    std::fs::write(lock_of(&file), format!("{studio}\n")).unwrap();
    desk.fails(
        &["restart", "fake.rbxlx", "--yes", "--file", "fake.rbxlx"],
        unproven,
    );

    // As when a pid has passed on between the question and the answer.
    let real = Process::find(studio.try_into().unwrap()).unwrap();
    let earlier = Process {
        started: real.started - 1,
        ..real.clone()
    };
    let now = jiff::Timestamp::now().as_second().unsigned_abs();
    let others = (real.started..=now).map(|started| Process {
        pid: impostor.id(),
        started,
        file: None,
    });
    let runtime = tokio::runtime::Runtime::new().unwrap();
    for process in others.chain([earlier]) {
        assert_eq!(runtime.block_on(process.end()), Ok(false));
    }
    assert!(is_alive(studio) && impostor.try_wait().unwrap().is_none());
    assert!(desk.records_of("restart").is_empty());
    impostor.kill().unwrap();
    impostor.wait().unwrap();
}

#[test]
fn only_a_person_at_a_terminal_starts_or_ends_a_studio() {
    let desk = Desk::new("");
    let mut agent = desk.client();
    let (pid, id) = desk.twin("a.rbxlx");
    desk.place("b.rbxlx");
    for mode in ["safe", "edit"] {
        desk.sandbox
            .write("config.toml", "require_terminal = false");
        desk.ok(&[mode]);
        desk.sandbox
            .write("config.toml", format!("studio = '{}'", script().display()));
        desk.fails(&["twin", "b.rbxlx"], "is for a person to do");
        desk.fails(&["restart", &id, "--yes"], "is for a person to do");
        for tool in ["twin", "restart"] {
            failed(
                &agent.call(tool, serde_json::json!({})),
                "There is no tool named",
            );
        }
    }
    assert!(is_alive(pid));
    assert_eq!(desk.noted("pids").lines().count(), 1);
}
