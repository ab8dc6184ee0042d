//! `setup` run from a download: where the binary goes, an upgrade, and its removal.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::json;

use super::{CURSOR, Desk, PROGRAM, direct, said};
use crate::scenarios::rig::{failed, until};

const INSTALLED: &str = ".local/bin/placeguard";

/// A build of its own, by bytes that are added to its end.
fn download(desk: &Desk, name: &str, mark: &str) -> PathBuf {
    put_program(desk, name, &format!("cat '{PROGRAM}'; printf '{mark}'"))
}

fn script(desk: &Desk, name: &str, version: &str) -> PathBuf {
    let lines = format!("echo '#!/bin/sh'; echo 'echo placeguard {version}'");
    put_program(desk, name, &lines)
}

/// By another process: a test's child may inherit a file that this one writes, and it could not then be run.
fn put_program(desk: &Desk, name: &str, print: &str) -> PathBuf {
    let file = desk.file(name);
    std::fs::create_dir_all(file.parent().unwrap()).unwrap();
    let line = format!(r#"({print}) > "$0" && chmod +x "$0""#);
    assert!(said(Command::new("sh").args(["-c", &line]).arg(&file)).1);
    file
}

/// Runs `program` in place of the built binary, with only this folder of the user's on the `PATH`.
fn run(desk: &Desk, program: &Path, path: &str, args: &[&str]) -> (String, bool) {
    let (usual, mut command) = (desk.placeguard(args), Command::new(program));
    command.args(args).current_dir(desk.file("game"));
    for (name, value) in usual.get_envs() {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
    said(
        command
            .env("PATH", desk.file(path))
            .env("SHELL", "/bin/zsh"),
    )
}

#[track_caller]
fn set_up(desk: &Desk, program: &Path, path: &str, more: &[&str]) -> String {
    let (printed, succeeded) = run(desk, program, path, &[&["setup", "--yes"], more].concat());
    assert!(succeeded, "{printed}");
    printed
}

fn await_other_controller(desk: &Desk, old: &Option<String>) {
    until("another controller runs", || {
        desk.sandbox
            .controller()
            .filter(|it| Some(it) != old.as_ref())
    });
}

fn files_beside(file: &Path) -> usize {
    file.parent().unwrap().read_dir().unwrap().count()
}

#[test]
fn a_download_is_copied_to_a_lasting_place_and_removal_leaves_only_the_history() {
    let (desk, built) = (Desk::new(), Path::new(PROGRAM));
    let installed = desk.file(INSTALLED);
    desk.put_servers(CURSOR, json!({ "roblox": direct() }));
    let before = desk.text(CURSOR);
    let preview = set_up(&desk, built, "none", &["--dry-run"]);
    assert!(preview.contains("Copy placeguard") && !installed.exists());

    let printed = set_up(&desk, built, "none", &[]);
    assert_eq!(desk.servers(CURSOR)["roblox"]["command"], json!(installed));
    let next = printed.split_once("\nNext:\n").unwrap().1;
    assert!(next.contains("Restart Cursor.") && next.contains("`placeguard doctor`"));
    // The line that it gives does put the copy on the PATH.
    let line = next.lines().find(|line| line.contains(".zshrc")).unwrap();
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", &format!("{line}; . ~/.zshrc; command -v placeguard")]);
    let found = said(shell.env("HOME", desk.file("").components().as_path())).0;
    assert_eq!(Path::new(found.trim()), installed);

    let again = set_up(&desk, built, ".local/bin", &[]);
    assert!(again.contains("Nothing needs to change") && !again.contains("Next"));
    set_up(&desk, &installed, ".local/bin", &["--remove", "--plugin"]);
    assert!(installed.exists());
    set_up(
        &desk,
        &installed,
        ".local/bin",
        &["--remove", "--client", "cursor"],
    );
    assert!(!run(&desk, &installed, "none", &["setup", "--remove"]).1 && installed.exists());
    set_up(&desk, &installed, ".local/bin", &["--remove"]);
    assert_eq!((files_beside(&installed), desk.text(CURSOR)), (0, before));
    assert_eq!(desk.sandbox.json(&["audit", "--json"]).len(), 3);
}

#[test]
fn removal_keeps_what_a_client_still_starts() {
    let desk = Desk::new();
    let installed = download(&desk, INSTALLED, "");
    let chrrxs = desk.sandbox.home.file("chrrxs/index.js");
    desk.put(chrrxs.to_str().unwrap(), "");
    let own = json!({ "command": installed, "args": ["mcp", "--", "node", chrrxs] });
    desk.put_servers(CURSOR, json!({ "mine": own }));
    assert!(desk.remove().contains("still starts placeguard"));
    assert!(installed.exists() && chrrxs.exists());
}

#[test]
fn an_older_download_does_not_replace_a_newer_install_and_one_in_the_way_is_named() {
    let (desk, built) = (Desk::new(), Path::new(PROGRAM));
    desk.put(CURSOR, "{}");
    let newer = script(&desk, INSTALLED, "10.0.0");
    let (printed, succeeded) = run(&desk, built, "none", &["setup", "--yes"]);
    assert!(!succeeded && printed.contains("is placeguard 10.0.0"));
    assert!(desk.text(INSTALLED).contains("10.0.0") && desk.text(CURSOR) == "{}");

    std::fs::remove_file(newer).unwrap();
    script(&desk, "tools/placeguard", "0.1.0");
    let printed = set_up(&desk, built, "tools", &[]);
    assert!(printed.contains("tools/placeguard, which is version 0.1.0"));
    assert!(desk.text("tools/placeguard").contains("0.1.0"));
}

#[test]
fn an_upgrade_replaces_the_binary_in_use_and_a_connected_client_carries_on() {
    let desk = Desk::new();
    let old = download(&desk, "cargo/placeguard", "old");
    desk.put(CURSOR, "{}");
    set_up(&desk, &old, "cargo", &[]);
    set_up(&desk, &old, "cargo", &["--plugin", "plugins"]);
    let plugin = desk.file("game/plugins").read_dir().unwrap().next();
    let plugin = plugin.unwrap().unwrap().path();
    let current = std::fs::read(&plugin).unwrap();
    std::fs::write(&plugin, "an older one").unwrap();
    let mut entry = desk.servers(CURSOR)["Roblox_Studio"].take();
    assert_eq!(entry["command"], json!(old));
    let place = desk.put("place.rbxlx", include_bytes!("../../fixtures/demo.rbxlx"));
    let arguments = entry["args"].as_array_mut().unwrap();
    arguments.extend([json!("--place"), json!(place)]);
    let mut agent = desk.start(&entry);
    let mut luau = |code: &str| agent.call("run", json!({ "code": code }));
    desk.ok(&["edit"]);
    luau("workspace.Door.Name = 'Gate'");
    desk.ok(&["safe"]);
    let (config, controller) = (desk.text(CURSOR), desk.sandbox.controller());

    let printed = set_up(&desk, Path::new(PROGRAM), "cargo", &[]);
    assert!(printed.contains("Open clients reconnect"), "{printed}");
    assert!(said(Command::new("cmp").arg(PROGRAM).arg(&old)).1);
    assert_eq!(std::fs::read(plugin).unwrap(), current);
    assert_eq!((files_beside(&old), desk.text(CURSOR)), (1, config));
    assert!(!desk.file(INSTALLED).exists());
    await_other_controller(&desk, &controller);

    failed(&luau("workspace.Gate:Destroy()"), "Safe mode");
    desk.ok(&["undo", "--yes"]);
    // The client's own process still runs the file that is gone, and has to start the new one.
    desk.sandbox.kill_controller();
    until("the client is served again", || {
        let said = luau("return 'a ' .. workspace.Door.Name").to_string();
        said.contains("a Door").then_some(())
    });
}

#[test]
fn a_script_or_a_link_in_the_usual_place_is_neither_replaced_nor_deleted() {
    let (desk, built) = (Desk::new(), Path::new(PROGRAM));
    let in_the_way = script(&desk, INSTALLED, "0.1.0");
    let stays = || {
        let (printed, succeeded) = run(&desk, built, "none", &["setup", "--yes"]);
        assert!(!succeeded && printed.contains("a link or another program"));
        desk.remove();
        assert!(desk.text(INSTALLED).contains("0.1.0"));
    };
    stays();
    std::fs::rename(&in_the_way, desk.file("launcher")).unwrap();
    std::os::unix::fs::symlink(desk.file("launcher"), &in_the_way).unwrap();
    stays();
}

#[test]
fn a_config_that_an_upgrade_leaves_on_the_older_release_is_named() {
    let desk = Desk::new();
    let old = download(&desk, "cargo/placeguard", "");
    desk.put(CURSOR, "{}");
    set_up(&desk, &old, "cargo", &[]);
    script(&desk, "cargo/placeguard", "0.1.0");
    let printed = desk.does(&["setup", "--yes", "--client", "codex"]);
    assert!(printed.contains("mcp.json still starts placeguard 0.1.0"));
    assert!(!desk.set_up().contains("still starts"));
}

#[test]
fn a_newer_client_takes_over_from_an_older_controller_whose_clients_carry_on() {
    let (desk, _studio, mut first) = Desk::new().0.editing();
    let set_version = |version: serde_json::Value| {
        let file = desk.sandbox.home.file("controller.json");
        let mut endpoint: serde_json::Value =
            serde_json::from_slice(&std::fs::read(&file).unwrap()).unwrap();
        endpoint["version"] = version;
        desk.sandbox.write("controller.json", endpoint.to_string());
    };
    let controller = desk.sandbox.controller();
    set_version(json!("10.0.0"));
    let _second = desk.agent("second");
    assert_eq!(desk.sandbox.controller(), controller);

    set_version(json!(null));
    let _third = desk.agent("third");
    assert_ne!(desk.sandbox.controller(), controller);
    desk.await_studios(&mut first, 1);
    assert_eq!(desk.value(&desk.luau(&mut first, "return 6 * 7")), "42");
}
