//! `placeguard twin`

use std::process::Stdio;

use serde_json::{Value, json};

use super::{Desk, is_alive, lock_of, signal};
use crate::scenarios::rig::{succeeded, until};

#[test]
fn a_twin_is_told_from_a_namesake_that_connects_first_and_outlives_the_command() {
    let desk = Desk::new("");
    let mut agent = desk.client();
    let name = "-José's A & B $HOME.RBXLX";
    let (file, namesake) = (desk.place(name), desk.place(&format!("other/{name}")));
    let go = desk.file("go");
    let wait = format!("until [ -e '{}' ]; do sleep 0.05; done", go.display());
    let wait = format!("case \"$4\" in */other/*) ;; *) : >\"$4.begun\"; {wait} ;; esac");
    desk.stand_in("RobloxStudio", &desk.with_plugin(), &wait);
    let mut twin = desk.typed(&["twin", name, "--json"]);
    twin.env("PLACEGUARD_CLOUD_KEY", "not-for-studio");
    let twin = twin.stdout(Stdio::piped()).stderr(Stdio::null());
    let twin = twin.spawn().unwrap();
    until("it starts", || {
        file.with_added_extension("begun").metadata().ok()
    });

    let line = ["--task", "EditFile", "--localPlaceFile"];
    let mut other = desk.by_hand(&[&line[..], &[namesake.to_str().unwrap()]].concat());
    let first = desk.await_state(other.id().into(), "responding");
    std::fs::write(go, "").unwrap();
    let opened: Value = serde_json::from_slice(&twin.wait_with_output().unwrap().stdout).unwrap();

    let pid = opened["pid"].as_u64().unwrap();
    assert_ne!(opened["id"], first["id"]);
    assert_eq!(desk.noted("pids").lines().last().unwrap(), pid.to_string());
    let given = desk.noted("line");
    let given = Vec::from_iter(given.lines());
    assert_eq!(given[..3], line);
    assert_eq!(
        std::fs::canonicalize(given[3]).unwrap(),
        file.canonicalize().unwrap()
    );
    assert!(given[3].starts_with('/'));
    assert!(!desk.noted("variables").contains("not-for-studio"));
    assert_eq!(desk.records_of("twin")[0]["outcome"], "done");
    // The id is that process's: it answers while the other is stopped.
    signal(other.id().into(), "-STOP");
    succeeded(agent.call("run", json!({ "code": "return 1", "studio": opened["id"] })));
    assert!(is_alive(pid));
    desk.fails(
        &["twin", "--", name],
        &format!("already open, in the Studio with process id {pid}"),
    );
    other.kill().unwrap();
    other.wait().unwrap();
}

#[test]
fn what_cannot_be_opened_is_refused_before_anything_starts() {
    let desk = Desk::new("");
    desk.fails(&["twin", "missing.rbxl"], "Cannot open missing.rbxl");
    desk.place("model.rbxmx");
    desk.fails(&["twin", "model.rbxmx"], "is not a place file");
    std::fs::create_dir(desk.file("folder.rbxl")).unwrap();
    desk.fails(&["twin", "folder.rbxl"], "it is not a file");
    let lock = lock_of(&desk.place("a.rbxlx"));
    std::fs::write(&lock, "\u{feff}4000000\r\nRobloxStudioBeta\r\nOTHER-PC\r\n").unwrap();
    desk.fails(&["twin", "a.rbxlx"], "locked by a Studio on OTHER-PC.");
    std::fs::write(&lock, "").unwrap();
    desk.fails(&["twin", "a.rbxlx"], "If no Studio has it open, delete");
    std::fs::remove_file(lock).unwrap();
    desk.sandbox.write(
        "config.toml",
        "require_terminal = false\nstudio = '/no/such/studio'",
    );
    desk.fails(
        &["twin", "a.rbxlx"],
        "/no/such/studio, which is not a program",
    );
    assert_eq!(
        (desk.noted("pids"), desk.records_of("twin")),
        (String::new(), vec![])
    );
}

#[test]
fn a_studio_that_exits_or_never_connects_is_a_failure_on_the_record() {
    let desk = Desk::new("");
    let file = desk.place("a.rbxlx");
    // A lock whose pid has passed to a program that is not Studio is stale.
    std::fs::write(lock_of(&file), format!("{}\n", std::process::id())).unwrap();
    desk.stand_in("RobloxStudio", "", "exit 7");
    desk.fails(
        &["twin", "a.rbxlx", "--timeout", "1h"],
        "exited before it connected (exit status: 7)",
    );
    desk.stand_in("RobloxStudio", "", "");
    desk.fails(
        &["twin", "a.rbxlx", "--timeout", "200ms"],
        "has not connected in 200ms",
    );
    let pid = until("it has started", || desk.noted("pids").trim().parse().ok());
    until("it runs on", || {
        super::command_of(pid).filter(|it| it.contains("headless"))
    });
    let outcomes = desk
        .records_of("twin")
        .into_iter()
        .map(|it| it["outcome"].clone());
    assert_eq!(Vec::from_iter(outcomes), ["failed", "failed"]);
}

/// A Mac may have the real one in /Applications, which must not be started.
#[cfg(target_os = "linux")]
#[test]
fn the_installed_studio_is_found_as_windows_and_macos_keep_it() {
    use std::time::{Duration, SystemTime};

    let desk = Desk::new("");
    desk.sandbox
        .write("config.toml", "require_terminal = false");
    desk.place("a.rbxlx");
    desk.stand_in("", "", "echo \"$0\" >\"$STAND_IN.program\"; exit 0");
    let started = || {
        let mut twin = desk.typed(&["twin", "a.rbxlx"]);
        let output = twin
            .env("LOCALAPPDATA", desk.file("Local"))
            .output()
            .unwrap();
        (
            desk.noted("program"),
            String::from_utf8(output.stderr).unwrap(),
        )
    };
    let install = |path: &str, age: u64| {
        let file = desk.file(path);
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        // By another process: a file that ours has had open for writing may be too busy to run.
        let copied = std::process::Command::new("cp")
            .arg(super::script())
            .arg(&file)
            .status();
        assert!(copied.unwrap().success());
        let time = SystemTime::now() - Duration::from_secs(age);
        std::fs::File::open(file)
            .unwrap()
            .set_modified(time)
            .unwrap();
    };
    assert!(started().1.contains("Set `studio` in config.toml"));
    install(
        "Applications/RobloxStudio.app/Contents/MacOS/RobloxStudio",
        0,
    );
    assert!(started().0.ends_with("MacOS/RobloxStudio\n"));
    install("Local/Roblox/Versions/version-a/RobloxStudioBeta.exe", 900);
    install("Local/Roblox/Versions/version-b/RobloxStudioBeta.exe", 300);
    install("Local/Roblox/Versions/version-c/RobloxStudioBeta.exe", 600);
    install("Local/Roblox/Versions/version-d/RobloxPlayerBeta.exe", 0);
    assert!(started().0.ends_with("version-b/RobloxStudioBeta.exe\n"));
}
