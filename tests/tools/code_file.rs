//! `run {code_file}`.

use std::fs;

use serde_json::{Value, json};

use super::Place;
use crate::scenarios::rig::{Client, failed, pending, record_id, succeeded, text};

fn run_file(agent: &mut Client, name: impl serde::Serialize) -> Value {
    agent.call("run", json!({ "code_file": name }))
}

#[test]
fn the_text_of_the_file_is_guarded_and_journalled() {
    let mut place = Place::safe("");
    let file = place.rig.file("workspace/Edit.LUAU");
    fs::write(
        &file,
        "\u{feff}-- Ü\r\nworkspace.Floor.Name = [[a\r\nb]]\r\n",
    )
    .unwrap();
    failed(
        &run_file(&mut place.agent, &file),
        "Safe mode is on, and line 2 sets",
    );
    place.rig.ok(&["edit"]);
    let id = record_id(&succeeded(run_file(&mut place.agent, "Edit.LUAU")));
    assert_eq!(place.holds("workspace['a\\nb'].ClassName"), "Part");
    assert_eq!(
        place.rig.record(id)["arguments"],
        json!({ "code_file": "Edit.LUAU", "code": "-- Ü\nworkspace.Floor.Name = [[a\nb]]\n" })
    );
}

#[test]
fn an_approval_is_for_the_text_that_was_shown() {
    let mut place = Place::editing("approval_wait = '0s'");
    let file = place.rig.file("workspace/bare.luau");
    let write = |name| {
        fs::write(
            &file,
            format!("--!unguarded\nworkspace.Floor.Name = '{name}'"),
        )
    };
    write("Approved").unwrap();
    let id = pending(&run_file(&mut place.agent, "bare.luau"));
    place.rig.ok(&["approve", &id]);

    write("Swapped").unwrap();
    failed(&run_file(&mut place.agent, "bare.luau"), "Pending");
    assert_eq!(place.holds("workspace.Floor.Name"), "Floor");
    write("Approved").unwrap();
    succeeded(run_file(&mut place.agent, "bare.luau"));
    assert_eq!(place.holds("workspace.Approved.ClassName"), "Part");
}

#[test]
fn only_luau_inside_the_clients_own_workspace_is_read() {
    let mut place = Place::safe("");
    let (rig, agent) = (&place.rig, &mut place.agent);
    let mut other = Place::agent_in(rig, "workspace-2");
    let outside = rig.file("workspace-2/secret.luau");
    fs::write(&outside, "return 'hunter2'").unwrap();
    fs::write(rig.file("workspace/.env"), "return 'hunter2'").unwrap();
    fs::write(rig.file("workspace/wide.luau"), b"\xff\xfer\0").unwrap();
    fs::create_dir(rig.file("workspace/folder.luau")).unwrap();

    let no_file = "is not a file in the workspace";
    failed(&run_file(agent, &outside), no_file);
    for name in [
        "../workspace-2/secret.luau",
        "../nothing.luau",
        "folder.luau",
    ] {
        failed(&run_file(agent, name), no_file);
    }
    failed(&run_file(agent, ".env"), "must be a .luau or .lua file");
    failed(&run_file(agent, "wide.luau"), "not UTF-8");
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(&outside, rig.file("workspace/out.luau")).unwrap();
        std::os::unix::fs::symlink(".env", rig.file("workspace/env.luau")).unwrap();
        failed(&run_file(agent, "out.luau"), no_file);
        failed(&run_file(agent, "env.luau"), "must be a .luau or .lua file");
    }
    let both = json!({ "code": "return 1", "code_file": "wide.luau" });
    failed(&agent.call("run", both), "either `code` or `code_file`");
    assert!(text(&run_file(&mut other, "secret.luau")).contains("hunter2"));
}

#[test]
fn a_configured_workspace_replaces_the_folder_and_never_holds_the_home() {
    let root = std::env::temp_dir();
    let mut place = Place::safe(&format!("workspace = '{}'", root.display()));
    let outside = place.rig.file("beside.luau");
    fs::write(&outside, "return 'read'").unwrap();
    let result = run_file(&mut place.agent, outside.strip_prefix(&root).unwrap());
    assert_eq!(result["structuredContent"]["value"], "read");

    place.rig.sandbox.write("own.luau", "return 1");
    let own = place.rig.sandbox.home.file("own.luau");
    failed(
        &run_file(&mut place.agent, own),
        "is not a file in the workspace",
    );
}
